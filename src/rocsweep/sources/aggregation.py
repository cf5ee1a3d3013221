"""Builds a dataset from a source's summary, sweeps and sums, in one way for every such source.

Each combination of labels is treated as one row, so classes and slices are settled by the code that
settles them in memory.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.metrics.kinds import MeanMetric
from rocsweep.prepare.assembly import assemble, describe
from rocsweep.prepare.checking import CheckedRows, check
from rocsweep.prepare.groups import groupings
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.models import ModelReading, no_values
from rocsweep.prepare.numbers import reversed_scores
from rocsweep.prepare.outputs import check_excluded
from rocsweep.prepare.positives import two_classes, with_declared
from rocsweep.prepare.request import SCORED
from rocsweep.prepare.scores import settled
from rocsweep.prepare.thresholds import cut_of, given_thresholds, lower_models
from rocsweep.readers.codes import factorise_objects
from rocsweep.readers.columns import Column, Wanted, coded
from rocsweep.samples.aggregated import AggregatedSample, BinnedSample
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.sample import Sample, Units
from rocsweep.sources.batches import (
    Batch,
    BatchSummary,
    Combination,
    Failing,
    NeedsRows,
    RunKey,
    Span,
    without_amounts,
)
from rocsweep.sources.source import (
    AggregatingSource,
    StoredSource,
    Sums,
    SweepRequest,
    Swept,
    added,
)
from rocsweep.stats.means import MeanSums
from rocsweep.stats.tables import Tables
from rocsweep.stats.uncertainty import IntervalOptions


def aggregate(source: AggregatingSource, options: IntervalOptions) -> Dataset[Sample]:
    try:
        _refuse_what_needs_rows(source, options)
        summary = source.summarise()
    except NeedsRows as what:
        message = f"The {source.engine} engine does not support {what}. {source.remedy}."
        raise InputError(message) from None
    if not summary.tallies:
        raise InputError(
            f"No rows are left to evaluate in {source.planned.source}. Check the columns named."
        )
    rows, combinations = _as_rows(source, summary)
    if summary.scored:
        return _of_scores(source, summary, rows, combinations)
    return assemble(rows, source.engine)


def _refuse_what_needs_rows(source: AggregatingSource, options: IntervalOptions) -> None:
    planned, request = source.planned, source.request
    groups = [planned.truth, *(model.group for model in planned.models)]
    asked = {
        "`cluster`": request.columns.cluster is not None,
        "`scan`": request.columns.scan is not None,
        "`id`": request.columns.id is not None,
        "`prevalence`": request.rules.prevalence is not None,
        "the bootstrap": options.interval == "bootstrap",
        "a column for each class or label": any(len(group.columns) > 1 for group in groups),
        "an array in place of a column's name": any(
            isinstance(x, Column) for x in planned.columns()
        ),
        "hard predictions beside scores": request.scored
        and any(x.kind not in SCORED for x in planned.models),
        "a metric of a column beside hard predictions": request.numbers and not request.scored,
    }
    for what, given in asked.items():
        if given:
            raise NeedsRows(what)


def _as_rows(
    source: AggregatingSource, summary: BatchSummary
) -> tuple[CheckedRows, list[Combination]]:
    """A row for each combination that is used, which counts for as much as all its rows do."""
    sizes, cases, mass, square = np.array(list(summary.tallies.values())).T
    if not (np.isfinite(square).all() and square.min() > 1e-280):
        raise InputError("The weights are too small or too large to be squared. Rescale them.")
    planned, found = source.planned, list(summary.tallies)
    values, likes = iter(zip(*found, strict=True)), iter(summary.columns)

    def place(row: int) -> str:
        return summary.places.get(found[row], f"some rows of {planned.source}")

    def filled(wanted: Column | Wanted) -> Column:
        column = coded(str(wanted.name), *factorise_objects(next(values)))
        like = next(likes, column)
        return replace(
            column,
            place=place,
            repeats=sizes,
            order=like.order,
            captions=like.captions,
            periods=like.periods,
        )

    loaded = replace(without_amounts(planned), notes=[*summary.notes, *planned.notes]).map(filled)
    rows = check(loaded, source.request)
    kept = np.arange(len(found)) if rows.kept is None else rows.kept
    # A combination acts as so many rows of one weight as give it the same mass and squared weight.
    weighted = SamplingDesign(square / mass, mass**2 / square, observed=cases)
    design = weighted if "weight" in planned.others else SamplingDesign(count=cases)
    counts = replace(
        rows.counts,
        used=int(sizes[kept].sum()),
        observations=int(cases[kept].sum()),
        left_out=summary.left_out + Counter(rows.counts.left_out),
    )
    rows = replace(rows, design=design.take(kept), counts=counts, names=planned.names)
    return rows, [found[at] for at in kept]


class _Model(NamedTuple):
    """What is known of a model's scores before they are swept."""

    span: Span
    units: Units
    lower: bool
    threshold: float | None
    reading: ModelReading


def _models(
    summary: BatchSummary, rows: CheckedRows, combinations: Sequence[Combination]
) -> dict[str, _Model]:
    kinds = {name: model.kind for name, model in rows.models.items()}
    given, lower = (
        given_thresholds(rows.request, list(kinds)),
        lower_models(rows.request, list(kinds)),
    )
    models = {}
    for name, model in rows.models.items():
        (column,), gaps = model.group.columns, rows.new_filter()
        gaps.missing(column, column.missing)
        if not (
            spans := [summary.spans[name, x] for x in combinations if (name, x) in summary.spans]
        ):
            raise no_values(name)
        low, high, hard = span = Span.around(spans)
        units, notes = settled(name, model.kind, summary.units.get(name, Units()), low, high, hard)
        units = rows.request.units(units, model.kind)
        cut = cut_of(given.get(name), model.kind, units, low, high, lower=name in lower)
        models[name] = _Model(
            span, units, name in lower, cut.threshold, ModelReading(gaps, notes, cut.why)
        )
    return models


def _of_scores(
    source: AggregatingSource,
    summary: BatchSummary,
    rows: CheckedRows,
    combinations: Sequence[Combination],
) -> Dataset[Sample]:
    models, rules = _models(summary, rows, combinations), rows.request.rules
    assert isinstance(rows.truth, Labels)
    check_excluded(rows.truth, rules, set())
    problem, _ = two_classes(with_declared(rows.truth, rules), rules)
    assert problem.positives is not None
    sides = list(zip(combinations, problem.positives.tolist(), strict=True))
    divisions = groupings(rows.groups)
    parts = [sides] + [
        [sides[row] for row in np.flatnonzero(division.codes == at)]
        for division in divisions
        for at in range(len(division.labels))
    ]

    def request(
        name: str, part: Sequence[tuple[Combination, bool]], *, failing: bool = False
    ) -> SweepRequest:
        keys: dict[RunKey, bool] = {x: side for x, side in part if (name, x) in summary.spans}
        keys |= {Failing(x, side): side for x, side in part if failing and x not in keys}
        return SweepRequest(name, keys, models[name].threshold)

    lacking = [name for name, model in models.items() if model.reading.gaps.out is not None]
    requests = [request(name, part) for part in parts for name in models]
    requests += [request(name, sides, failing=True) for name in lacking]
    summer = _Summer(source, models, dict(sides)) if isinstance(source, StoredSource) else None

    def sample(asked: SweepRequest, swept: Swept | None) -> AggregatedSample:
        (low, high, _), units, lower, _, _ = models[asked.model]
        nothing = Counts(*np.zeros(4))
        kind = (
            AggregatedSample
            if swept is None or swept.lossy is None
            else partial(BinnedSample, lossy=swept.lossy)
        )
        return kind(
            swept.blocks if swept else None,
            swept.at_threshold if swept else Tables(nothing, nothing),
            source.engine,
            (-high, -low) if lower else (low, high),
            None if summer is None else partial(summer.sums, asked),
            threshold=asked.threshold,
            cut_by_default=models[asked.model].reading.why != "given",
            lower=lower,
            units=units,
        )

    samples = map(sample, requests, source.sweeps(requests))
    whole = {name: next(samples) for name in models}
    divided = [
        replace(
            division, samples=[{name: next(samples) for name in models} for _ in division.labels]
        )
        for division in divisions
    ]
    with_failures = {name: replace(next(samples), sums=None) for name in lacking}
    readings = {name: model.reading for name, model in models.items()}
    return Dataset(describe(rows, problem, readings, source.engine), whole, divided, with_failures)


@dataclass
class _Summer:
    """Sums metrics' numbers by model and combination, so that one pass serves all the samples."""

    source: StoredSource
    models: Mapping[str, _Model]
    positive: Mapping[Combination, bool]
    _found: dict[tuple[MeanMetric, ...], Sums] = field(default_factory=dict)

    def sums(self, asked: SweepRequest, metrics: Sequence[MeanMetric]) -> list[MeanSums]:
        if (key := tuple(metrics)) not in self._found:
            self._found[key] = self.source.total(
                partial(_sum_batch, self.models, self.positive, key)
            )
        found = self._found[key]
        return [
            sum(
                (found.get((asked.model, each, at), MeanSums()) for each in asked.positive),
                MeanSums(),
            )
            for at in range(len(metrics))
        ]


@np.errstate(all="ignore")
def _sum_batch(
    models: Mapping[str, _Model],
    positive: Mapping[Combination, bool],
    metrics: Sequence[MeanMetric],
    batch: Batch,
) -> Sums:
    codes, found = batch.codes, batch.combinations
    used = np.array([each in positive for each in found], np.bool_)[codes]
    if not used.any():
        return {}
    truth = np.array([positive.get(each, False) for each in found])[codes]
    parts: list[Sums] = []
    for name, (_, units, lower, threshold, _) in models.items():
        scores = batch.scores[name].scores
        columns = BinaryColumns(
            truth, batch.numbers, scores=reversed_scores(scores, name) if lower else scores
        )
        sample = BinarySample(columns, batch.design, threshold=threshold, lower=lower, units=units)
        sample = sample if used.all() else sample.take(np.flatnonzero(used))
        for at, metric in enumerate(metrics):
            by_group = MeanSums.by_group(
                sample.each_row(metric), sample.design, codes[used], len(found)
            )
            parts += [{(name, each, at): own} for each, own in zip(found, by_group, strict=True)]
    return added(parts)
