"""A result as JSON, CSV, Markdown, or trec_eval's three columns."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rocsweep.metrics.kinds import Traits
from rocsweep.render.grids import Cell, visible
from rocsweep.render.layout import Page
from rocsweep.results.gate import Gate
from rocsweep.results.result import Result
from rocsweep.results.table import EstimateTable, Part
from rocsweep.samples.description import RankingInput

if TYPE_CHECKING:
    import polars as pl


def as_json(document: Mapping[str, object]) -> str:
    """Each row of a table has a line, which is several times quicker than indenting its keys."""

    def entry(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            rows = ",\n".join(f"  {json.dumps(row, allow_nan=False)}" for row in value)
            return f"[\n{rows}\n]"
        return json.dumps(value, indent=2, allow_nan=False)

    entries = ",\n".join(f"{json.dumps(key)}: {entry(value)}" for key, value in document.items())
    return "{\n  " + entries.replace("\n", "\n  ") + "\n}"


def as_csv(table: "pl.DataFrame") -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    import polars as pl

    text = pl.col(pl.String).str.replace_all(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd")
    formula = text.str.contains(r"^\s*[=+@-]|^\t") & ~text.str.contains(r"^[+-]?[0-9]+(\.[0-9]+)?$")
    safe = pl.when(formula).then(text.str.replace("^", "'")).otherwise(text)
    return table.with_columns(safe, pl.col(pl.Float64).fill_nan(None)).write_csv().rstrip("\n")


def escaped(text: object) -> str:
    """Text that Markdown shows as it is. An underscore within a word means nothing there."""
    marks = (
        r"[\\`*\[\]|&~$]|<(?![=\d])|(?<![^\W_])_|_(?![^\W_])|^[#>+]|^-(?![\d.])|:(?=//)|(?<=www)\."
    )
    return re.sub(marks, r"\\\g<0>", visible(text))


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(cell: Cell) -> str:
    text = f"**{escaped(cell.text)}**" if cell.best else escaped(cell.text)
    within = [f"{cell.low} to {cell.high}" if cell.low else "", cell.of]
    mark = f" {escaped(cell.mark)}" if cell.mark else ""
    return text + (f" ({'; '.join(filter(None, within))})" if any(within) else "") + mark


def as_markdown(page: Page) -> str:
    """The gate comes first, as a pull request's reader wants it."""
    parts = [*map(escaped, [page.summary, *page.reading])]
    parts += [f"**{escaped(each)}**" for each in page.verdicts]
    if page.gate is not None:
        parts += [f"### Gate: {page.gate.status}", _bullets(gate_lines(page.gate))]
    for grid in page.grids:
        parts.append(f"### {escaped(grid.full_title)}")
        parts.append(
            markdown_table([*map(escaped, grid.headings)], ([*map(_cell, x)] for x in grid.rows))
        )
        parts += map(escaped, grid.captions)
    return "\n\n".join([*parts, _bullets(page.remarks)]).rstrip()


def _bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(each)}" for each in sentences)


def gate_lines(gate: Gate | None) -> list[str]:
    if gate is None:
        return []
    return [
        *(f"Gate, {check.status}: {check}" for check in gate.checks),
        *filter(None, [gate.caveat]),
    ]


def trec_line(metric: Traits, query: str, value: float) -> str:
    shown = query if query.isprintable() else visible(query)
    return f"{metric.trec or metric.key:22}\t{shown}\t{value:.{0 if metric.total else 4}f}"


def as_trec(result: Result) -> str:
    """Measure, query and value. Each run's means follow its `runid` line."""
    read, metrics, lines = result.description, {each.name: each for each in result.metrics}, []
    assert isinstance(read, RankingInput)

    def add(rows: EstimateTable) -> None:
        for row in rows:
            metric, query = metrics[row.metric], "all" if row.group is None else row.group
            if row.group is None or metric.trec_per_query:
                lines.append(trec_line(metric, query, row.value))

    for name, run in read.runs.items():
        rows = result.estimates.of_models(name)
        add(rows.about(Part.QUERY))
        lines.append(f"{'runid':22}\tall\t{visible(run.tag or name)}")
        add(rows.about(Part.ALL))
    return "\n".join(lines)
