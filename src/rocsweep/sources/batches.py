"""Reduces one batch of rows to sorted runs, and to a summary whose size does not grow with them.

Nothing is decided here. Labels stay as they were spelt, and what they mean is settled once, from
the summary of all the batches.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.ordering import rows_by_group
from rocsweep.core.scores import Scores
from rocsweep.core.types import Array, Label
from rocsweep.prepare.checking import checked_amounts
from rocsweep.prepare.labels import Distinct, distinct, is_blank, plain_labels
from rocsweep.prepare.numbers import as_scores, reversed_scores
from rocsweep.prepare.request import SCORED, Request
from rocsweep.prepare.row_filter import RowFilter
from rocsweep.prepare.scores import Scored, only_zero_and_one, read_scores
from rocsweep.prepare.selection import LoadedColumns, Selection, by_name
from rocsweep.prepare.thresholds import lower_models
from rocsweep.readers.codes import combined
from rocsweep.readers.columns import Column, Wanted
from rocsweep.samples.description import AmountRole, Reason
from rocsweep.samples.sample import Units
from rocsweep.sources.ranges import SortedRun

Item = TypeVar("Item", bound=Column | Wanted)

# A value for each column of `without_amounts`. One of numbers has only 0, or None if it is missing.
Combination: TypeAlias = tuple[Label, ...]
MOST_COMBINATIONS, MOST_WITH_SCORES = 200_000, 500


class Failing(NamedTuple):
    """The rows of a combination that has no scores, if they had the worst for this class."""

    combination: Combination
    positive: bool


RunKey: TypeAlias = Combination | Failing


class NeedsRows(InputError):
    """What only the engine in memory can do, named as `aggregation` will complete it."""


def without_amounts(selection: Selection[Item]) -> Selection[Item]:
    others = selection.others
    return replace(
        selection, others={x: others[x] for x in others if x not in get_args(AmountRole)}
    )


class Span(NamedTuple):
    """What a model's scores in some rows are like, on the user's scale."""

    low: float
    high: float
    only_zero_and_one: bool = False

    @classmethod
    def around(cls, spans: Sequence["Span"]) -> "Span":
        lows, highs, hard = zip(*spans, strict=True)
        return cls(min(lows), max(highs), all(hard))


@dataclass
class BatchSummary:
    scored: bool
    # For each combination that occurs: its rows, cases, mass and squared weight.
    tallies: dict[Combination, Array] = field(default_factory=dict)
    spans: dict[tuple[str, Combination], Span] = field(default_factory=dict)  # by model
    units: dict[str, Units] = field(default_factory=dict)
    places: dict[Combination, str] = field(
        default_factory=dict
    )  # of a row of each that lacks a value
    columns: Sequence[Column] = ()  # with no rows, but with their orders and captions
    left_out: Counter[Reason] = field(default_factory=Counter)
    notes: list[Note] = field(default_factory=list)

    def add(self, other: "BatchSummary") -> None:
        for combination, sums in other.tallies.items():
            self.tallies[combination] = self.tallies.get(combination, 0) + sums
        for key, span in other.spans.items():
            self.spans[key] = Span.around([span, self.spans.get(key, span)])
        if any(self.units.setdefault(name, each) != each for name, each in other.units.items()):
            raise NeedsRows("`levels` that only some rows of a model have")
        self.places, self.columns = other.places | self.places, self.columns or other.columns
        self.left_out += other.left_out
        check_size(len(self.tallies), scored=self.scored)


def check_size(combinations: int, *, scored: bool) -> None:
    if combinations > (most := MOST_WITH_SCORES if scored else MOST_COMBINATIONS):
        raise InputError(
            f"The labels and slices make more than {most:,} combinations, which is the limit "
            "outside memory. Check `truth`, or use fewer slices."
        )


@dataclass(frozen=True)
class Batch:
    """Rows, each with its position among the combinations."""

    codes: Array
    combinations: list[Combination]
    design: SamplingDesign
    scores: Mapping[str, Scored]
    numbers: Mapping[str, Array]
    columns: Sequence[Column]
    left_out: Counter[Reason]


def batch_of(loaded: LoadedColumns, request: Request) -> Batch:
    if any(column.values.ndim > 1 for column in loaded.columns()):
        raise NeedsRows("a column for each class or label")
    rows = RowFilter(request.rules.drop_missing)
    design, _ = checked_amounts(loaded, rows, whole=False)
    loaded = without_amounts(loaded)
    if (kept := rows.kept()) is not None:
        if not len(kept):
            return Batch(kept, [], design.take(kept), {}, {}, (), rows.left_out)
        loaded, design = loaded.map(lambda column: column.take(kept)), design.take(kept)
    models, parts, scores, numbers = (
        by_name(loaded.models),
        [*map(_labels, loaded.truth.columns)],
        {},
        {},
    )
    for name, model in models.items():
        (column,) = model.group.columns
        if model.kind in SCORED:
            scores[name] = read_scores(column, model.kind, request.rules.levels)
            if scores[name].units.limits:
                raise NeedsRows(f"limits such as {scores[name].units.limits[0]!r}")
        parts.append(_presence(scores[name].missing) if name in scores else _labels(column))
    parts += [_labels(column) for group in loaded.others.values() for column in group.columns]
    for name, group in loaded.numbers.items():
        own, missing = as_scores(group.columns[0])
        numbers[name] = own.values
        parts.append(_presence(missing))
    codes, found = combined(parts, lambda size: check_size(size, scored=bool(scores)))
    return Batch(codes, found, design, scores, numbers, list(loaded.columns()), rows.left_out)


def _labels(column: Column) -> Distinct:
    plain = plain_labels(column)
    return distinct(column) if plain is None else Distinct(plain.codes, list(plain.classes))


def _presence(missing: Array | None) -> Distinct:
    return Distinct(np.zeros(1, np.uint8), [0]) if missing is None else Distinct(missing, [0, None])


class LabelledRun(NamedTuple):
    model: str
    key: RunKey
    run: SortedRun


def summarise(batch: Batch, request: Request) -> tuple[BatchSummary, list[LabelledRun]]:
    """The batch's summary, and runs for each model and combination."""
    summary = BatchSummary(request.scored, left_out=batch.left_out)
    codes, found, design = batch.codes, batch.combinations, batch.design
    if not found:
        return summary, []
    sizes, amounts = tally(codes, len(found)), (design.count, design.mass, design.square_or_mass)
    sums = np.array(
        [sizes, *(sizes if x is None else tally(codes, len(found), x) for x in amounts)], np.float64
    )
    first_rows = np.zeros(len(found), np.intp)
    if any(is_blank(value) for each in found for value in each):
        first_rows[codes[::-1]] = np.arange(len(codes))[::-1]
    for at in np.flatnonzero(sizes).tolist():
        summary.tallies[found[at]] = summary.tallies.get(found[at], 0) + sums[:, at]
        if any(map(is_blank, found[at])):
            summary.places.setdefault(found[at], batch.columns[0].place(int(first_rows[at])))
    summary.columns = [
        Column(x.name, np.empty(0), order=x.order, captions=x.captions, periods=x.periods)
        for x in batch.columns
    ]
    summary.units = {name: each.units for name, each in batch.scores.items()}
    if not summary.scored:
        return summary, []
    members = _members(codes, len(found))
    lower = lower_models(request, list(batch.scores))

    def sort(task: tuple[str, Combination, Array]) -> tuple[list[LabelledRun], Span | None]:
        model, combination, own = task
        output, missing, _ = batch.scores[model]
        if missing is not None and missing[own[0]]:
            runs = (
                LabelledRun(
                    model,
                    Failing(combination, side),
                    SortedRun.of(np.full(len(own), worst), design.take(own)),
                )
                for side, worst in ((True, -inf), (False, inf))
            )
            return list(runs), None
        scores = Scores(output.values.take(own))
        span = Span(scores.low, scores.high, only_zero_and_one(scores))
        held = reversed_scores(scores, model) if model in lower else scores
        return [LabelledRun(model, combination, SortedRun.of(held.values, design.take(own)))], span

    tasks = [
        (model, combination, own)
        for model in batch.scores
        for combination, own in zip(found, members, strict=True)
        if len(own)
    ]
    sorted_runs = threads.each(sort, tasks)
    for (model, combination, _), (_, span) in zip(tasks, sorted_runs, strict=True):
        if span is not None:
            summary.spans[model, combination] = Span.around(
                [span, summary.spans.get((model, combination), span)]
            )
    return summary, [run for runs, _ in sorted_runs for run in runs]


def _members(codes: Array, groups: int) -> list[Array]:
    if groups <= 4:
        return [np.flatnonzero(codes == at) for at in range(groups)]
    order, starts = rows_by_group(codes, groups)
    return np.split(order, starts[1:-1])
