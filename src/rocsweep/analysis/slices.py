"""Measures each slice or fold. Small ones of similar size are padded and measured as a batch."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from rocsweep.analysis.folds import add_means
from rocsweep.analysis.measure import measure
from rocsweep.analysis.setup import Analysis
from rocsweep.core import threads
from rocsweep.core.ordering import rows_by_group
from rocsweep.core.types import Array
from rocsweep.progress import progress
from rocsweep.results.remarks import MOST_COMPARED
from rocsweep.results.table import Part, Place, ResultRows
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.sample import RowSample, Sample
from rocsweep.stats import unpaired
from rocsweep.stats.unpaired import Side


def measure_all(analysis: Analysis) -> ResultRows:
    """The rows for all the data, and then those of each grouping."""
    rows, position = measure(analysis, analysis.dataset.models, Place(), analysis.pairs), 1
    for grouping in analysis.dataset.groupings:
        rows.extend(_measure_groups(analysis, grouping, position))
        position += len(grouping.labels) + 1
    return rows


def _measure_groups(analysis: Analysis, grouping: Grouping, first: int) -> ResultRows:
    folds, size = grouping.role == "fold", len(grouping.labels)
    part, pairs = (Part.FOLD, []) if folds else (Part.SLICE, analysis.pairs)
    compared, groups = not folds and 2 <= size <= MOST_COMPARED, grouping.samples
    if groups:
        rows = ResultRows()
        for at, (label, models) in enumerate(zip(grouping.labels, groups, strict=True)):
            rows.extend(measure(analysis, models, Place(first + at, part, label), pairs))
    else:
        slicer = _Slicer(analysis, grouping)
        rows = slicer.measure(first, part, pairs)
        groups = [slicer.alone(at) for at in range(size)] if compared else []
    if folds:
        label = "mean of folds" if "mean" in grouping.labels else "mean"
        add_means(analysis, rows, Place(first + size, Part.MEAN_OF_FOLDS, label))
    elif compared:
        for name in analysis.dataset.models:
            samples = [models[name] for models in groups]
            _compare_groups(analysis, rows, Place(first + size), name, samples, grouping.labels)
    return rows


class _Slicer:
    """Takes each group's rows from samples that have them."""

    def __init__(self, analysis: Analysis, grouping: Grouping) -> None:
        self.analysis, self.grouping = analysis, grouping
        self.order, self.starts = rows_by_group(grouping.codes, len(grouping.labels))
        self.sizes = np.diff(self.starts)
        self.models = {
            name: x for name, x in analysis.dataset.models.items() if isinstance(x, RowSample)
        }

    def alone(self, group: int) -> Mapping[str, Sample]:
        rows = self.order[self.starts[group] : self.starts[group + 1]]
        return {name: sample.take(rows) for name, sample in self.models.items()}

    def padded(self, groups: Array) -> Mapping[str, Sample]:
        """The first group is the largest. Any rows will do as padding, since they count for 0."""
        offsets = np.arange(self.sizes[groups[0]])
        rows = self.order.take(self.starts[groups, None] + offsets, mode="wrap")
        present = offsets < self.sizes[groups, None]
        taken = {name: sample.take(rows) for name, sample in self.models.items()}
        return {name: sample.under(sample.design.only(present)) for name, sample in taken.items()}

    def batches(self) -> Iterator[Array]:
        """Groups of similar size, as many as fit in a few blocks once they are padded."""
        read = self.analysis.dataset.description
        several = isinstance(read, ClassifierInput) and read.task in ("classes", "labels")
        width = len(read.classes) if several and isinstance(read, ClassifierInput) else 1
        room = (
            0
            if self.analysis.options.interval == "bootstrap"
            else 2 * threads.BLOCK // min(width, 64)
        )
        order, start = np.argsort(-self.sizes, kind="stable"), 0
        while start < len(order):
            longest = self.sizes[order[start]]
            groups = order[start : start + max(room // longest, 1)]
            groups = groups[self.sizes[groups] * 2 >= longest]
            start += len(groups)
            yield groups

    def measure(self, first: int, part: Part, pairs: Sequence[tuple[str, str]]) -> ResultRows:
        labels, rows = np.array(self.grouping.labels, object), ResultRows()

        def measure_batch(groups: Array) -> ResultRows:
            advance(int(self.sizes[groups].sum()))
            which = groups if len(groups) > 1 else groups[0]
            models = self.padded(groups) if len(groups) > 1 else self.alone(groups[0])
            return measure(self.analysis, models, Place(first + which, part, labels[which]), pairs)

        with progress(f"Slices by {self.grouping.name}", len(self.order)) as advance:
            for batch in threads.each(measure_batch, list(self.batches())):
                rows.extend(batch)
        return rows


def _compare_groups(
    analysis: Analysis,
    rows: ResultRows,
    place: Place,
    model: str,
    samples: Sequence[Sample],
    labels: Sequence[str],
) -> None:
    """Compare every pair of one model's slices."""
    metrics = [metric for metric in analysis.metrics if not metric.per_class]
    statistics = [sample.estimate(metrics, analysis.detail(paired=False)) for sample in samples]
    pairs = list(combinations(range(len(samples)), 2))
    for at, metric in enumerate(metrics):
        sides = [
            Side(own[at], x.cases, (x.design, x.strata) if isinstance(x, RowSample) else None)
            for x, own in zip(samples, statistics, strict=True)
        ]
        for a, b in pairs:
            found = unpaired.compare(sides[a], sides[b], metric, analysis.options)
            rows.add_comparison(place, (labels[a], labels[b]), metric.name, found, model=model)
