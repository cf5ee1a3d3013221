"""Arranges a result as findings, tables and remarks, in the order that every format keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rocsweep.core.errors import counted
from rocsweep.render import case_tables, decision_tables, group_tables, model_tables
from rocsweep.render.grids import Grid, View, Writer
from rocsweep.results import wording
from rocsweep.results.gate import Gate
from rocsweep.results.result import Result
from rocsweep.samples.description import ClassifierInput, RankingInput

_ROWS_ON_SCREEN = 12


def summary(result: Result) -> str:
    """What was read, in a line."""
    read = result.description
    if isinstance(read, RankingInput):
        queries = counted(read.queries, "judged query", "judged queries")
        what = f"{queries}, {counted(len(result.models), 'run')}"
    else:
        what = _rows_and_classes(read)
    return what if read.source in (None, "the data", "the qrels") else f"{read.source}, {what}"


def _rows_and_classes(read: ClassifierInput) -> str:
    what = counted(read.rows.used, "row")
    if read.rows.observations != read.rows.used:
        what += f" for {counted(read.rows.observations, 'case')}"
    if read.clusters is not None:
        what += f" in {counted(read.clusters, 'cluster')}"
    if read.class_sizes is None:
        return (
            f"{what}, {len(read.classes):,} {read.task}" if read.classes else f"{what} with marks"
        )
    negatives, positives = (
        f"{wording.tally(size)} {label if isinstance(label, str) else f'labelled {label}'}"
        for size, label in zip(read.class_sizes, read.classes, strict=True)
    )
    weighted = ", by weight" if "weight" in read.columns else ""
    return f"{what}{weighted}: {positives} (positive) and {negatives}"


@dataclass(frozen=True)
class Page:
    """A result in words and grids, ready for any format."""

    summary: str
    reading: Sequence[str]  # what was decided in reading the input
    verdicts: Sequence[str]
    grids: Sequence[Grid]
    remarks: Sequence[str]
    gate: Gate | None


def brief(view: View | None = None) -> View:
    return replace(view or View(), brief=True, most_rows=_ROWS_ON_SCREEN)


def page(result: Result, view: View) -> Page:
    write = Writer(result, view)
    grids = [
        *model_tables.values(write),
        *decision_tables.thresholds(write),
        *decision_tables.bands(write),
        *decision_tables.gains(write),
        *group_tables.classes(write),
        *model_tables.comparisons(write),
        *case_tables.confusions(write),
        *group_tables.slices(write),
        *group_tables.folds(write),
        *case_tables.worse_queries(write),
        *case_tables.mistakes(write),
    ]
    reading, remarks = (list(map(view.spell, each)) for each in (result.reading, result.remarks))
    return Page(
        view.private(summary(result)),
        list(map(view.private, reading)),
        result.verdicts,
        grids,
        remarks,
        result.gate,
    )
