"""Measures each group of rows. Small ones of similar size are padded and measured as a batch."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rocsweep.analysis.comparison import Pair
from rocsweep.analysis.measure import measure
from rocsweep.analysis.setup import Analysis
from rocsweep.analysis.watch import Watch
from rocsweep.core import threads
from rocsweep.core.ordering import rows_by_group
from rocsweep.core.types import Array
from rocsweep.progress import progress
from rocsweep.results.table import Place, ResultRows
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.dividing import divided
from rocsweep.samples.sample import RowSample, Sample


def each_group(
    analysis: Analysis,
    grouping: Grouping,
    first: Place,
    pairs: Sequence[Pair] = (),
    watch: Watch | None = None,
) -> ResultRows:
    if grouping.stored is None:
        return _Slicer(analysis, grouping).measure(first, pairs, watch)
    rows = ResultRows()
    for at, models in enumerate(divided(with_rows(analysis), grouping)):
        place = Place(first.position + at, first.part, grouping.labels[at])
        rows.extend(measure(analysis, models, place, pairs, watch))
    return rows


def with_rows(analysis: Analysis) -> dict[str, RowSample]:
    return {name: x for name, x in analysis.dataset.models.items() if isinstance(x, RowSample)}


class _Slicer:
    """Takes each group's rows from samples that have them."""

    def __init__(self, analysis: Analysis, grouping: Grouping) -> None:
        self.analysis, self.grouping = analysis, grouping
        self.order, self.starts = rows_by_group(grouping.codes, len(grouping.labels))
        self.sizes = np.diff(self.starts)
        self.models = with_rows(analysis)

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

    def measure(self, first: Place, pairs: Sequence[Pair], watch: Watch | None) -> ResultRows:
        labels, rows = np.array(self.grouping.labels, object), ResultRows()

        def measure_batch(groups: Array) -> ResultRows:
            advance(int(self.sizes[groups].sum()))
            which = groups if len(groups) > 1 else groups[0]
            models = self.padded(groups) if len(groups) > 1 else self.alone(groups[0])
            return measure(
                self.analysis,
                models,
                Place(first.position + which, first.part, labels[which]),
                pairs,
                watch,
            )

        with progress(f"Slices by {self.grouping.name}", len(self.order)) as advance:
            for batch in threads.each(measure_batch, list(self.batches())):
                rows.extend(batch)
        return rows
