"""Measures and compares the models on one set of rows, or on a batch of sets."""

from collections.abc import Mapping, Sequence

import numpy as np

from rocsweep.analysis.cautions import first_of, on_interval, on_value
from rocsweep.analysis.comparison import Measured, Pair, compare
from rocsweep.analysis.setup import Analysis
from rocsweep.analysis.watch import Watch
from rocsweep.core import threads
from rocsweep.core.blocks import column
from rocsweep.core.note import Note
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.results.table import Part, Place, ResultRows
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.resampling import replicates
from rocsweep.samples.sample import RowSample, Sample
from rocsweep.stats import percentiles
from rocsweep.stats.differences import Difference
from rocsweep.stats.intervals import Interval, interval
from rocsweep.stats.statistic import Statistic


def measure(
    analysis: Analysis,
    models: Mapping[str, Sample],
    place: Place,
    pairs: Sequence[Pair],
    watch: Watch | None = None,
) -> ResultRows:
    """`watch` keeps what it takes to compare these slices, or their classes, with the rest."""
    rows = ResultRows()
    measured = _estimated(analysis, models, together=bool(pairs) and analysis.same_rows)
    for name, (sample, statistics, draws) in measured.items():
        for at, (metric, statistic) in enumerate(zip(analysis.metrics, statistics, strict=True)):
            limits, notes = interval(statistic, metric, analysis.options), [statistic.note]
            if draws is not None and statistic.error is not None:
                level = analysis.options.level
                limits = percentiles.interval(draws[at], statistic.value, metric, limits, level)
                notes.append(percentiles.undefined_replicates(draws[at]))
            note = first_of([*on_value(statistic), *notes, *on_interval(statistic, limits)])
            _record(rows, analysis, place, name, sample, metric, statistic, limits, note)
            if watch is not None:
                watch.keep(name, metric, place, statistic)
    if not pairs:
        return rows
    if analysis.same_rows:
        by_pair = compare(analysis, measured, pairs)
    else:
        by_pair = [_on_shared_rows(analysis, models, pair) for pair in pairs]
    for at, metric in enumerate(analysis.metrics):
        for (a, b), found in zip(pairs, by_pair, strict=True) if not metric.per_class else ():
            tally = models[a].head_to_head(models[b], metric) if place.part is Part.ALL else None
            rows.add_comparison(place, (a, b), metric.name, found[at], head_to_head=tally)
    return rows


def _estimated(
    analysis: Analysis, models: Mapping[str, Sample], *, together: bool
) -> dict[str, Measured]:
    """Models that are measured `together` share their rows, and so their replicates."""
    metrics, detail = analysis.metrics, analysis.detail(paired=together)
    samples = list(models.values())
    # Each pass over stored rows takes all the memory that there is to take.
    size = min(x.strata.size if isinstance(x, RowSample) and not x.stored else 0 for x in samples)
    found = threads.each(lambda sample: sample.estimate(metrics, detail), samples, size)
    statistics = dict(zip(models, found, strict=True))
    draws: dict[str, list[Array]] = {}
    if analysis.options.interval == "bootstrap":
        # A model may lack every row of a slice.
        able = {name: x for name, x in models.items() if isinstance(x, RowSample) and x.cases}
        for names in [list(able)] if together and able else [[name] for name in able]:
            drawn, own = [able[name] for name in names], [statistics[name] for name in names]
            draws |= zip(names, replicates(drawn, own, metrics, analysis.options), strict=True)
    return {name: Measured(x, statistics[name], draws.get(name)) for name, x in models.items()}


def _on_shared_rows(
    analysis: Analysis, models: Mapping[str, Sample], pair: Pair
) -> list[Difference]:
    """Compare two models on the rows that both have."""
    a, b = (models[name] for name in pair)
    assert isinstance(a, RowSample)
    assert isinstance(b, RowSample)
    both = {pair[0]: a.shared_with(b), pair[1]: b.shared_with(a)}
    return compare(analysis, _estimated(analysis, both, together=True), [pair])[0]


def _record(
    rows: ResultRows,
    analysis: Analysis,
    place: Place,
    model: str,
    sample: Sample,
    metric: Metric,
    statistic: Statistic,
    limits: Interval,
    note: Note | Array | None,
) -> None:
    value, n, labels = statistic.value, sample.cases, None
    undefined, nothing = np.isnan(value), np.array(None)
    se, low, high, _ = limits
    if undefined.any():
        se, low, high = (np.where(undefined, np.nan, each) for each in (se, low, high))
    if statistic.per_class:
        read = analysis.dataset.description
        assert isinstance(read, ClassifierInput)
        labels = np.array([str(label) for label in read.classes], object)
        place, n = (
            Place(column(place.position), place.part, column(place.group)),
            sample.cases_by_class(),
        )
    rows.add_estimate(
        place,
        model,
        metric.name,
        value,
        n,
        Interval(se, low, high, np.where(np.isnan(low), nothing, np.asarray(limits.method))),
        label=labels,
        threshold=sample.threshold_for(metric),
        note=note,
    )
