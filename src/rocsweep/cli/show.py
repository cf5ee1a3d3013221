"""Sends results to standard output and files, and messages to standard error."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import get_terminal_size
from typing import TYPE_CHECKING

from rocsweep.metrics.catalogue import Section
from rocsweep.render import exports, latex, layout, saving
from rocsweep.render.grids import View, visible
from rocsweep.results.documents import plain
from rocsweep.results.result import Result

if TYPE_CHECKING:  # Output for other programs does not wait for Rich.
    from rich.console import RenderableType

    from rocsweep.api.plan import Plan


@dataclass(frozen=True)
class Output:
    """Where a result goes, and in what form."""

    format: str = "table"
    digits: int | None = None
    mistakes: int | None = None
    normalize: str | None = None
    report: Path | None = None
    figures: Path | None = None
    figure_format: str = "svg"

    def __post_init__(self) -> None:
        if self.report is not None:  # before the work, and not after it
            saving.check_replaces_only_a_page(self.report)


def as_flag(name: str, value: object = True) -> list[str]:
    flag = name.replace("_", "-")
    return (
        [f"--no-{flag}"]
        if value is False
        else [f"--{flag}"]
        if value is True
        else [f"--{flag}", str(value)]
    )


def with_flags(message: str) -> str:
    """Spell the arguments that a message names, such as `header=False`, as options."""

    def spell(found: re.Match[str]) -> str:
        return " ".join(as_flag(found[1], found[3] or found[2] != "False"))

    return re.sub(r'`([a-z_]+)(?:=(True|False)|="(\w+)")?`', spell, message)


def tell(message: str) -> None:
    print(visible(with_flags(message)), file=sys.stderr)


def _width() -> int:
    return min(max(get_terminal_size().columns, 40), 120) if sys.stdout.isatty() else 80


def _text(parts: "RenderableType") -> None:
    from rich.console import Console

    from rocsweep.render import terminal

    if sys.stdout.isatty():
        Console(width=_width(), highlight=False).print(parts)
    else:
        print(terminal.as_text(parts))


def _records(rows: Sequence[object]) -> None:
    import polars as pl

    print(exports.as_csv(pl.DataFrame(rows, infer_schema_length=None)))


def result(found: Result, output: Output) -> int:
    """Write the files, print the result, and return the exit status."""
    view = View(output.normalize, with_flags, output.digits, output.mistakes)
    if output.report is not None:
        from rocsweep.render.report import write_report

        write_report(found, output.report, view)
        tell(f"Wrote {output.report}")
    if output.figures is not None:
        from rocsweep.render.figures import write_figures

        names = write_figures(found, output.figures, output.figure_format)
        tell(f"Wrote {', '.join(names)} to {output.figures}")
    if output.format == "table":
        from rocsweep.render import terminal

        decorated = sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf")
        _text(terminal.result(found, decorated=decorated, width=_width(), view=view))
    elif output.format == "json":
        asked = (
            {}
            if output.mistakes is None
            else {"mistakes": plain(found.worst_cases(output.mistakes))}
        )
        print(exports.as_json(found.to_dict() | asked))
    elif output.format == "latex":
        print(latex.as_latex(layout.page(found, view)))
    elif output.format == "csv" and output.mistakes is not None:
        lists = (
            {x: str(y) if isinstance(y, list) else y for x, y in row.items()}
            for row in found.worst_cases(output.mistakes)
        )
        _records(list(lists))
    elif output.format == "markdown":
        print(exports.as_markdown(layout.page(found, view)))
    else:
        for sentence in found.reading:
            tell(sentence)
        print(exports.as_csv(found.table) if output.format == "csv" else exports.as_trec(found))
        for note in [*found.verdicts, *found.remarks, *exports.gate_lines(found.gate)]:
            tell(note)
    return 0 if found.gate is None else found.gate.exit_code


def plan(found: "Plan", output: Output) -> int:
    document = found.to_dict()
    if output.format == "json":
        print(exports.as_json(document))
    elif output.format == "csv":
        _records([{x: document[x] for x in ("aim", "positives", "negatives", "total", "method")}])
    else:
        from rich.text import Text

        _text(Text(str(found)))
    return 0


def metrics(sections: Sequence[Section], output: Output) -> int:
    from rocsweep.render import glossary

    entries = [entry._asdict() for section in sections for entry in glossary.entries(section)]
    if output.format == "table":
        _text(glossary.for_terminal(sections))
    elif output.format == "json":
        print(exports.as_json({"format": 1, "metrics": entries}))
    elif output.format == "csv":
        _records(entries)
    else:
        print(glossary.as_markdown(sections))
    return 0


def lines(found: Sequence[str], _: Output) -> int:
    sys.stdout.writelines(f"{line}\n" for line in found)
    return 0
