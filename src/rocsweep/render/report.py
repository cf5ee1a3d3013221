"""A result as one self-contained HTML page, or as a table for a notebook."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from math import isnan
from typing import TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rocsweep.metrics.tasks import Task
from rocsweep.metrics.titles import title_of
from rocsweep.render import layout, methods, references, saving
from rocsweep.render.grids import Grid, View, Writer, visible
from rocsweep.results.result import Result
from rocsweep.results.table import OUT_OF_BAG, TEST, THRESHOLD, Part

_TITLES: dict[Task, str] = {
    "binary": "Classifier",
    "classes": "Classifier",
    "labels": "Multi-label",
    "marks": "Benchmark",
    "ranking": "Search",
}
_KEY_NUMBERS = 4
MOST_ROWS = 2000  # in one table
_PAPER_WIDTH = 5  # columns of numbers
_OPEN = ("Leaderboard", "Most confident")  # the sections, beside the first, that are not folded

Item = TypeVar("Item")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("rocsweep.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
    )
    environment.filters["metric"] = title_of
    environment.filters["breakable"] = _breakable
    environment.filters["for_paper"] = _for_paper
    return environment


def _breakable(text: str) -> Markup:
    """A long name may break after an underscore, in place of anywhere."""
    return Markup("_<wbr>").join(visible(text).split("_"))


def _for_paper(grid: Grid) -> list[Grid]:
    """A table that is too wide for a page, as several with the same first column."""
    starts = range(1, len(grid.headings), _PAPER_WIDTH)

    def part(cells: Sequence[Item], start: int) -> list[Item]:
        return [cells[0], *cells[start : start + _PAPER_WIDTH]]

    return [
        replace(grid, headings=part(grid.headings, at), rows=[part(row, at) for row in grid.rows])
        for at in (starts if len(starts) > 1 else ())
    ]


def _sections(page: layout.Page) -> list[tuple[str, list[Grid]]]:
    return [(name, list(own)) for name, own in groupby(page.grids, lambda grid: grid.section)]


def notebook_table(result: Result) -> str:
    page = layout.page(result, layout.brief())
    return _templates().get_template("notebook.html").render(page=page, sections=_sections(page))


def _without_folders(result: Result, text: str) -> str:
    """A report is passed on, and the folders of its input are nobody else's business."""
    for path in sorted(
        re.split(r", | and ", result.description.source or ""), key=len, reverse=True
    ):
        if folder := path[: max(path.rfind("/"), path.rfind("\\")) + 1]:
            text = text.replace(folder, "")
    return text


def _key_numbers(write: Writer, leader: str) -> dict[str, object]:
    """Of a threshold, those that new data will give."""
    result = write.result
    own = result.estimates.of_models(leader).per_class(False)
    rows = (
        own.measured.of_groups(TEST)
        if result.test
        else own.about(Part.OUT_OF_BAG).of_groups(OUT_OF_BAG)
    )
    rows = rows or own.about(Part.ALL)
    defined = [row for row in rows if not isnan(row.value) and row.metric != THRESHOLD]
    defined.sort(key=lambda row: row.metric != result.headline)
    about = f" of {leader}" if len(result.models) > 1 else ""
    if result.test is not None and rows.groups:
        about += " on the test data"
    elif result.rule is not None and result.summaries[leader].decides:
        about += (
            " to expect on new data (out-of-bag)"
            if rows.groups
            else " on the data that chose the threshold, which are optimistic"
        )
    numbers = [(row.metric, write.value(row)) for row in defined[:_KEY_NUMBERS]]
    return {"leader": leader, "numbers": numbers, "numbers_about": about and f"Values{about}"}


def write_report(result: Result, path: str | os.PathLike[str], view: View | None = None) -> None:
    from rocsweep.render import explorer, figures
    from rocsweep.render.figures.style import foremost

    saving.check_replaces_only_a_page(path)
    view = replace(view or View(), most_rows=MOST_ROWS, private=partial(_without_folders, result))
    page, featured = layout.page(result, view), figures.featured(result)

    def pictures(drawings: Iterable[figures.Drawing]) -> list[tuple[str, Markup]]:
        drawn = (figures.rendered(result, each, "svg") for each in drawings)
        return [(each.caption, Markup(b64encode(each.content).decode())) for each in drawn]

    explored = foremost(result, result.models, figures.MOST_MODELS) * (
        "thresholds" in figures.kinds(result)
    )
    others = [each for each in figures.drawings(result) if each not in featured]
    sections, paragraph = _sections(page), methods.paragraph(result)
    html = (
        _templates()
        .get_template("report.html")
        .render(
            _key_numbers(Writer(result, view), result.leaders[0]),
            title="Choice of threshold"
            if result.rule
            else f"{_TITLES[result.description.task]} evaluation",
            page=page,
            sections=sections,
            open=[
                name for at, (name, _) in enumerate(sections) if at == 0 or name.startswith(_OPEN)
            ],
            paper_width=_PAPER_WIDTH,
            featured=pictures(featured),
            figures=pictures(sorted(others, key=lambda each: each.model is not None)),
            explorers=[explorer.explorer(result, name) for name in explored],
            facts=[(name, view.private(value)) for name, value in methods.facts(result)],
            metrics=result.metrics,
            methods=paragraph,
            references=references.cited_in(paragraph),
        )
    )
    saving.write(path, html.encode())
