"""Which slices, folds and cuts are measured, and what each is compared with."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from rocsweep.analysis.folds import add_means
from rocsweep.analysis.groups import each_group, with_rows
from rocsweep.analysis.measure import measure
from rocsweep.analysis.setup import Analysis
from rocsweep.analysis.watch import Watch
from rocsweep.metrics.kinds import Need
from rocsweep.results.table import Part, Place, ResultRows, group_name
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.dividing import divided
from rocsweep.samples.sample import Sample
from rocsweep.stats import unpaired
from rocsweep.stats.uncertainty import IntervalOptions
from rocsweep.stats.unpaired import Side

_MOST_CLASSES = 10_000  # that are each compared with the rest
MOST_COMPARED = 8  # Up to this many slices, every pair is compared.


class Measurements(NamedTuple):
    rows: ResultRows
    against_rest: ResultRows


def measure_all(analysis: Analysis) -> Measurements:
    """The rows for all the data, and then those of each grouping."""
    read, level = analysis.dataset.description, analysis.options.level
    per_class = [
        each for each in analysis.metrics if each.per_class and each.better and not each.total
    ]
    if isinstance(read, ClassifierInput) and (
        len(read.classes) > _MOST_CLASSES or analysis.chosen_apart
    ):
        per_class = []
    watch = Watch(sorted(per_class, key=lambda each: each.rate_among != "positives")[:1], level)
    found = Measurements(
        measure(analysis, analysis.dataset.models, Place(), analysis.pairs, watch), ResultRows()
    )
    found.rows.extend(measure_cuts(analysis, analysis.dataset.models, Place(0.25, Part.CUT)))
    if isinstance(read, ClassifierInput):
        watch.add_to(found.against_rest, Part.CLASS, read.classes, 0)
    for grouping, first in _positions(analysis):
        if grouping.role == "fold":
            found.rows.extend(_measure_folds(analysis, grouping, first))
            continue
        if analysis.chosen_apart:
            found.rows.extend(each_group(analysis, grouping, Place(first, Part.SLICE)))
            continue
        watch = Watch(analysis.watched, level)
        searched = grouping.role == "scan" and analysis.by_default and analysis.watched
        own = replace(analysis, metrics=searched) if searched else analysis
        found.rows.extend(_measure_groups(own, grouping, first, watch))
        watch.add_to(found.against_rest, Part.SLICE, grouping.labels, first)
        if grouping.role == "by" and 2 <= len(grouping.labels) <= MOST_COMPARED:
            _compare_groups(analysis, found.rows, grouping, Place(first + len(grouping.labels)))
    return found


def measure_cuts(analysis: Analysis, models: Mapping[str, Sample], place: Place) -> ResultRows:
    """The models that have bands, at each of the thresholds between those."""
    rows, metrics = ResultRows(), [x for x in analysis.metrics if Need.DECISIONS in x.needs]
    for name, sample in models.items():
        if isinstance(sample, BinarySample) and not sample.decides:
            for label, threshold in sample.cuts:
                own = place._replace(group=group_name(label, place.group))
                cut = {name: sample.at(sample.turned(threshold))}
                rows.extend(measure(replace(analysis, metrics=metrics), cut, own, []))
    return rows


def measure_slices(analysis: Analysis, part: Part, suffix: str) -> ResultRows:
    """The slices of `by`, with no tests, as groups whose names end in `suffix`."""
    rows = ResultRows()
    for grouping, first in _positions(analysis):
        if grouping.role == "by":
            named = replace(grouping, labels=[group_name(x, suffix) for x in grouping.labels])
            rows.extend(each_group(analysis, named, Place(first, part)))
    return rows


def measure_for_gate(analysis: Analysis) -> ResultRows:
    """The gate's metrics in each slice, at the level that allows for the number of checks."""
    wanted = [each for each in analysis.requirements if not each.metric.total]
    sliced = [each for each in _positions(analysis) if each[0].role != "fold"]
    rows, read = ResultRows(), analysis.dataset.description
    if not wanted or not sliced or analysis.options.interval is None:
        return rows
    classes = len(read.classes) if isinstance(read, ClassifierInput) else 1
    checks = sum(classes if each.metric.per_class else 1 for each in wanted)
    checks *= sum(len(grouping.labels) for grouping, _ in sliced)
    checks *= len(analysis.dataset.models) - (analysis.baseline is not None)
    # Replicates do not reach so far into the tails.
    interval = "auto" if analysis.options.interval == "bootstrap" else analysis.options.interval
    options = IntervalOptions(interval=interval, level=1 - (1 - analysis.options.level) / checks)
    metrics = list({each.metric.name: each.metric for each in wanted}.values())
    strict = replace(analysis, metrics=metrics, options=options, randomise=False)
    for grouping, first in sliced:
        rows.extend(_measure_groups(strict, grouping, first, None))
    return rows


def _positions(analysis: Analysis) -> Iterator[tuple[Grouping, int]]:
    """Each grouping, and where its rows start in a result."""
    position = 1
    for grouping in analysis.dataset.groupings:
        yield grouping, position
        position += len(grouping.labels) + 1


def _measure_folds(analysis: Analysis, grouping: Grouping, first: int) -> ResultRows:
    rows = _measure_groups(analysis, grouping, first, None)
    label = "mean of folds" if "mean" in grouping.labels else "mean"
    add_means(analysis, rows, Place(first + len(grouping.labels), Part.MEAN_OF_FOLDS, label))
    return rows


def _measure_groups(
    analysis: Analysis, grouping: Grouping, first: int, watch: Watch | None
) -> ResultRows:
    part, pairs = (Part.FOLD, []) if grouping.role == "fold" else (Part.SLICE, analysis.pairs)
    return each_group(analysis, grouping, Place(first, part), pairs, watch)


def _compare_groups(analysis: Analysis, rows: ResultRows, grouping: Grouping, place: Place) -> None:
    """Compare every pair of each model's slices."""
    labels, metrics = grouping.labels, [each for each in analysis.metrics if not each.per_class]

    def sides(sample: Sample) -> list[Side]:
        found = sample.estimate(metrics, analysis.detail(paired=False))
        return [Side(each, sample.cases) for each in found]

    for model, sample in with_rows(analysis).items():
        by_group = [sides(own[model]) for own in divided({model: sample}, grouping)]
        for at, metric in enumerate(metrics):
            for a, b in combinations(range(len(labels)), 2):
                found = unpaired.compare(by_group[a][at], by_group[b][at], metric, analysis.options)
                rows.add_comparison(place, (labels[a], labels[b]), metric.name, found, model=model)
