import csv
import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest
from rich.console import Console
from support import sample

import rocsweep as rs
from rocsweep.render import exports, saving, terminal

HOSTILE = ["=1+1", "[red]x[/red]", "a|b*c*<img src=x>", "\x1b[2J\x07", "$\\frac{$", "阳性é"]
MARGINS = ("--truth", "y", "--score", "f")


def hostile():
    truth, score = sample(60)
    labels = [HOSTILE[int(each)] for each in truth]
    return rs.evaluate(
        truth=labels, positive=HOSTILE[1], score=dict.fromkeys(HOSTILE, score), by=HOSTILE * 10
    )


def test_the_json_is_strict_and_is_to_dict(command, examples):
    done = command(
        "evaluate", examples / "margins.csv", *MARGINS, "--threshold", 9, "--format", "json"
    )
    document = json.loads(done.out, parse_constant=pytest.fail)
    assert (
        document
        == rs.evaluate(examples / "margins.csv", truth="y", score="f", threshold=9.0).to_dict()
    )
    assert (
        " ".join(document["results"][0])
        == "model group class metric threshold value se low high method n note"
    )
    assert (document["format"], document["confusion"]) == (1, {"f": [[12, 0], [11, 0]]})


def test_csv_holds_the_rows_and_keeps_formulas_as_text():
    rows = list(csv.DictReader(io.StringIO(exports.as_csv(hostile().table))))
    assert {row["model"] for row in rows} == {
        "'=1+1",
        "\ufffd[2J\ufffd",
        *HOSTILE[1:3],
        *HOSTILE[4:],
    }
    assert exports.as_csv(pl.DataFrame({"class": ["-1", "-1+2", "@a"], "x": -0.5})).split()[1:] == [
        "-1,-0.5",
        "'-1+2,-0.5",
        "'@a,-0.5",
    ]


def test_markdown_keeps_text_as_text():
    from markdown_it import MarkdownIt

    page = MarkdownIt("commonmark").enable("table").render(hostile().to_markdown())
    assert "<th>a|b*c*&lt;img src=x&gt;</th>" in page
    assert ">average_precision</t" in page
    assert not any(tag in page for tag in ("<img", "<em>", "<a "))


def test_the_terminal_keeps_text_as_text_within_80_columns():
    from rich.cells import cell_len

    text = str(hostile())
    assert "[red]x[/red]" in text
    assert "\\x1b[2J" in text
    assert "\x1b" not in text
    assert max(map(cell_len, text.splitlines())) <= 80


def test_a_terminal_gets_a_curve_and_a_pipe_plain_ascii(command, examples):
    assert command("evaluate", examples / "margins.csv", *MARGINS).out.isascii()
    console = Console(file=io.StringIO(), width=80, force_terminal=True)
    console.print(
        terminal.result(rs.evaluate(examples / "margins.csv", truth="y", score="f"), decorated=True)
    )
    assert sum("\u2800" < c <= "\u28ff" for c in console.file.getvalue()) > 20


def test_a_notebook_gets_an_escaped_table():
    page = hostile()._repr_html_()
    assert "<table>" in page
    assert "<img" not in page


def test_a_confusion_matrix_names_its_axes():
    text = repr(rs.confusion(["ill", "well", "ill"], ["ill", "ill", "ill"], positive="ill"))
    assert text.split() == [
        "Confusion",
        "matrix",
        "predicted",
        "ill",
        "predicted",
        "well",
        "actually",
        "ill",
        "2",
        "0",
        "actually",
        "well",
        "1",
        "0",
    ]


@pytest.mark.parametrize(
    ("bar", "status"),
    [("auc=0.4", 0), ("auc=0.99", 1), ("auc=0.7", 3), ("auc", 2), ("recall@fpr=0.5=0.1", 0)],
)
@pytest.mark.parametrize("kind", ["table", "csv", "markdown"])
def test_the_exit_status_follows_the_gate(command, examples, bar, status, kind):
    assert (
        command(
            "evaluate", examples / "margins.csv", *MARGINS, "--at-least", bar, "--format", kind
        ).status
        == status
    )


def test_messages_name_options_as_they_are_typed(command, examples):
    done = command(
        "evaluate", examples / "breast_cancer.csv", "--truth", "diagnosis", "--score", "forest"
    )
    assert done.err.endswith("Say which is the positive class with --positive.\n")


@pytest.mark.parametrize("name", ["evaluate", "threshold", "rank", "plan", "metrics"])
def test_help_shows_examples(command, name):
    done = command(name, "--help")
    assert done.status == 0
    assert f"rocsweep {name}" in done.out.partition("Examples")[2]


@pytest.mark.parametrize("name", ["evaluate", "threshold", "rank", "plan"])
def test_every_python_argument_is_an_option(name):
    from inspect import signature

    from rocsweep.cli.commands import application

    options = {each.name for each in application().commands[name].params}
    assert options >= set(signature(getattr(rs, name)).parameters)


def test_a_closed_pipe_prints_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "rocsweep", "metrics"],
        stdout=writer,
        stderr=subprocess.PIPE,
        check=False,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_a_long_bootstrap_shows_progress_and_stops_on_ctrl_c(examples):
    import pty
    import signal

    ours, theirs = pty.openpty()
    arguments = [
        "--truth",
        "fraud",
        "--score",
        "rules",
        "--score",
        "current",
        "--interval",
        "bootstrap",
        "--replicates",
        "1000000",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "rocsweep", "evaluate", examples / "fraud.parquet", *arguments],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    ) as child:
        os.close(theirs)
        seen = b""
        while b"Resampling" not in seen:
            seen += os.read(ours, 4096)
        child.send_signal(signal.SIGINT)
        assert child.wait(20) == 130
    assert b"Traceback" not in os.read(ours, 65536)
    os.close(ours)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(path, _):
        path.touch()
        raise OSError(28, "No space left on device")

    (tmp_path / "report.html").write_text("old")
    monkeypatch.setattr("pathlib.Path.write_bytes", full)
    with pytest.raises(rs.InputError, match="No space left"):
        saving.write(tmp_path / "report.html", b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_report_never_replaces_data(command, tmp_path):
    (tmp_path / "data.csv").write_text("y,f\n0,1\n1,2\n")
    assert (
        command(
            "evaluate", tmp_path / "data.csv", *MARGINS, "--report", tmp_path / "data.csv"
        ).status
        == 2
    )
    assert (tmp_path / "data.csv").read_text() == "y,f\n0,1\n1,2\n"


def test_two_bars_for_one_metric_are_refused(command, examples):
    bars = ("--at-least", "auc=0.999", "--at-least", "auc=0.1")
    assert command("evaluate", examples / "margins.csv", *MARGINS, *bars).status == 2
