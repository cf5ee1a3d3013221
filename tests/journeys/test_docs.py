"""The manual's examples run, and print what it shows. `...` stands for lines left out."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_commands_print_what_is_shown(page, command, elsewhere):
    for block in blocks(page, "console"):
        for example in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            line, _, shown = example.partition("\n")
            done = command(*shlex.split(line)[1:])
            assert doctest.OutputChecker().check_output(shown, done.err + done.out, FLAGS), (
                done.err + done.out
            )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "pycon")], ids=lambda page: page.name
)
def test_python_examples_print_what_is_shown(page, elsewhere):
    if ">>> import torch" in page.read_text():
        pytest.importorskip("torch")
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


def test_the_readmes_first_command_is_the_one_whose_output_it_shows(command, elsewhere):
    line = next(x for x in blocks(PAGES[0], "sh")[0].splitlines() if "rocsweep evaluate" in x)
    done = command(*shlex.split(line.partition("rocsweep ")[2]))
    assert doctest.OutputChecker().check_output(blocks(PAGES[0], "text")[0], done.out, FLAGS), (
        done.out
    )


def test_the_metric_reference_is_made_from_the_declarations(command):
    assert command("metrics", "--format", "markdown").out in (ROOT / "docs/metrics.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
