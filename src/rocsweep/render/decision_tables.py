"""Tables to decide by: the bands of a score, its gains, and a threshold for each slice or label."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import isnan

from rocsweep.render.grids import Cell, Grid, Writer, pivot
from rocsweep.results import wording
from rocsweep.results.estimates import Estimate
from rocsweep.results.result import Result
from rocsweep.results.standings import best_first
from rocsweep.results.table import OUT_OF_BAG, TEST, THRESHOLD, Part


def _shown(write: Writer, models: list[str]) -> list[str]:
    """The best first, and on a screen no more than two."""
    return [x for x in best_first(write.result) if x in models][: 2 if write.view.brief else None]


def bands(write: Writer) -> Iterator[Grid]:
    result, digits = write.result, write.view.digits

    def cell(found: Estimate, usual: int) -> Cell:
        text, low, high = (
            "" if isnan(x) else wording.number(x, usual if digits is None else digits)
            for x in (found.value, found.low, found.high)
        )
        limits = (low, high) if result.options.interval else ("", "")
        return Cell(text or "n/a", *limits, number=found.value)

    for model in _shown(write, result.banded):
        rows = [
            [
                Cell(x.name),
                *(Cell(wording.tally(n), number=n) for n in (x.positives, x.negatives)),
                cell(x.risk, 3),
                cell(x.lr, 2),
            ]
            for x in result.bands_of(model)
        ]
        section = "Bands" + " on the test data" * bool(result.test)
        yield Grid(section, model, ["", "pos", "neg", "risk", "likelihood ratio"], rows)


def gains_metrics(result: Result) -> dict[str, tuple[str, float]]:
    """Of the gains preset: what each metric measures, and at what percentage of the cases."""
    metrics = [x for x in result.metrics if not x.per_class] if result.preset == "gains" else []
    found = {x.name: re.fullmatch(r"(\w+)@([\d.]+)%", x.key) for x in metrics}
    return {name: (x[1], float(x[2])) for name, x in found.items() if x}


def gains(write: Writer) -> Iterator[Grid]:
    names = gains_metrics(write.result)
    table = write.result.estimates.overall.of_metrics(*names)
    write = (
        replace(write, view=replace(write.view, digits=3)) if write.view.digits is None else write
    )
    for model in _shown(write, table.models):
        rows = sorted(table.of_models(model), key=lambda row: names[row.metric][1])
        cells = ((f"top {names[x.metric][1]:g}%", names[x.metric][0], write.value(x)) for x in rows)
        yield Grid("Gains", model, *pivot(cells))


def thresholds(write: Writer) -> Iterator[Grid]:
    """Beside each stands what it gives on new data. The tables of slices have apparent values."""
    table = write.result.estimates
    chosen = table.of_metrics(THRESHOLD)
    if not (chosen := chosen.about(Part.SLICE) or chosen.per_class(True)):
        return
    tested = write.result.test is not None
    parts = (Part.SLICE_TEST, Part.TEST) if tested else (Part.SLICE_OUT_OF_BAG, Part.OUT_OF_BAG)
    new = table.about(parts[0]) if chosen.groups else table.about(parts[1]).per_class(True)
    where = "on the test data" if tested else "to expect on new data (out-of-bag)"
    new = new.of_metrics(*new.metrics[: 2 if write.view.brief else None])
    for model in _shown(write, chosen.models):
        headings, rows = pivot(
            (
                str(x.label or x.group).removesuffix(f", {TEST if tested else OUT_OF_BAG}"),
                write.title(x.metric),
                write.value(x),
            )
            for x in (*chosen.of_models(model), *new.of_models(model))
        )
        kept = rows[: write.view.most_rows]
        captions = [f"The values are those {where}."] * bool(new)
        captions += [f"{len(kept)} of {len(rows):,} are shown."] * (len(kept) < len(rows))
        yield Grid("Thresholds", model, headings, kept, captions)
