"""Tables of cases: confusion matrices, the worst mistakes, and the queries that got worse."""

from collections.abc import Iterator
from math import isnan

import numpy as np

from rocsweep.metrics.kinds import Need
from rocsweep.render.grids import Cell, Grid, Writer
from rocsweep.render.model_tables import LEADERBOARD_FROM
from rocsweep.results import wording
from rocsweep.results.confusion import INVALID, Confusion
from rocsweep.results.run_curves import RunCurves
from rocsweep.results.standings import best_first

MOST_MATRIX_CLASSES = 12
_CONFUSIONS = 5  # that a screen lists in place of a larger matrix


def confusion(
    table: Confusion, title: str = "", normalize: str | None = None, most: int | None = 10
) -> Grid:
    if len(table.classes) > MOST_MATRIX_CLASSES:
        rows = [
            [Cell(str(a)), Cell(str(b)), Cell(wording.tally(n), number=n)]
            for a, b, n in table.most_confused(most or len(table.cells.mass))
        ]
        return Grid("Most confused", title, ["actual", "predicted", "cases"], rows, words=True)
    matrix = table.matrix if normalize is None else table.normalized(normalize)

    def shown(value: float) -> Cell:
        if normalize is None:
            return Cell(wording.tally(value))
        return Cell("-" if isnan(value) else wording.number(value, 2))

    order = [1, 0] if table.binary else list(range(len(table.classes)))
    corner, actual, said = (
        ("", "actually ", "predicted ") if table.binary else ("actual \\ predicted", "", "")
    )
    rows = [
        [Cell(f"{actual}{table.classes[t]}"), *map(shown, matrix[t, order].tolist())] for t in order
    ]
    headings = [corner, *(f"{said}{table.classes[k]}" for k in order)]
    if (invalid := table.invalid).any():
        shares = {None: 1, "row": table.sizes, "column": invalid.sum(), "all": table.sizes.sum()}
        with np.errstate(invalid="ignore"):
            last = map(shown, (invalid / shares[normalize]).tolist())
        rows, headings = (
            [[*row, x] for row, x in zip(rows, last, strict=True)],
            [*headings, INVALID],
        )
    return Grid("Confusion matrix", title, headings, rows)


def confusions(write: Writer) -> Iterator[Grid]:
    """Only where some metric depends on them and there is room, or they were asked for."""
    result, view = write.result, write.view
    used = any(Need.DECISIONS in each.needs for each in result.metrics)
    if view.normalize is None and (not used or (view.brief and result.groupings)):
        return
    shown = (result.test or result).summaries
    tables = {x: own for x in best_first(result) if (own := shown[x].confusion) is not None}

    def title(name: str) -> str:
        model = result.summaries[name]
        own = name * (len(result.models) > 1) if model.threshold is None else f"{name} {model.cut}"
        return f"{own} on the test data".strip() if result.test else own

    if view.normalize is not None or len(tables) == 1 or result.description.task != "binary":
        for name in list(tables)[: 1 if view.brief and view.normalize is None else None]:
            yield confusion(
                tables[name],
                title(name),
                view.normalize,
                _CONFUSIONS if view.brief else view.most_rows,
            )
    elif tables and not (view.brief and len(tables) >= LEADERBOARD_FROM):
        rows = [
            [
                Cell(title(name)),
                *(
                    Cell(wording.tally(n), number=n)
                    for n in table.matrix[::-1, ::-1].ravel().tolist()
                ),
            ]
            for name, table in tables.items()
        ]
        yield Grid(
            "Confusion matrices", "", ["", "true pos", "false neg", "false pos", "true neg"], rows
        )


def mistakes(write: Writer) -> Iterator[Grid]:
    result, n = write.result, write.view.mistakes
    if n is None:
        return
    cases = result.worst_cases(n)
    hidden = {
        "row" if any("where" in x or len(x) > 5 for x in cases) else "",
        "model" * (len(result.models) == 1),
    }
    headings = [x for x in dict.fromkeys(key for case in cases for key in case) if x not in hidden]

    def cell(value: object) -> Cell:
        if isinstance(value, float):
            return Cell(f"{value:.4g}", number=value)
        return Cell(
            ", ".join(map(str, value))
            if isinstance(value, list)
            else write.view.private(str(value))
        )

    rows = [[cell(case.get(x, "")) for x in headings] for case in cases]
    title = "" if result.baseline is None else f"right in {result.baseline}, and now wrong"
    headings = ["row, from 0" if x == "row" else x for x in headings]
    yield Grid("Most confident mistakes", title, headings or [""], rows, words=True)


def worse_queries(write: Writer) -> Iterator[Grid]:
    """Of each run against the baseline or, with none, of the best one against the next."""
    result, most = write.result, write.view.most_rows
    if not isinstance(result.curves, RunCurves) or write.view.brief:
        return
    for new, old in result.curves.rivals:
        metric = result.curves.default_metric
        lost = result.curves.losses((new, old), metric)
        rows = [
            [
                Cell(query),
                *(Cell(wording.number(x, write.view.digits or 3), number=x) for x in (a, b, a - b)),
            ]
            for query, a, b in lost[:most]
        ]
        cut = [f"The {len(rows):,} that lost most, of {len(lost):,}."] * (len(rows) < len(lost))
        title = f"{metric} of {new} against {old}"
        yield Grid("Queries that got worse", title, ["query", new, old, "difference"], rows, cut)
