"""A sample in which each row has any set of labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import flags
from rocsweep.core.counts import Counts, tabulate
from rocsweep.core.errors import InputError, listing
from rocsweep.core.lazy import cached_property
from rocsweep.core.ordering import by_class
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.averages import mean
from rocsweep.samples.one_vs_rest import OneVsRest
from rocsweep.samples.sample import Answers, Cuts
from rocsweep.stats.statistic import RowInfluence
from rocsweep.stats.tables import Tables


@dataclass(frozen=True)
class LabelSample(OneVsRest):
    """The truth and any hard predictions hold an indicator for each label."""

    threshold: float | None = None
    cuts: Cuts = ()

    @property
    def strata(self) -> Array:
        return np.zeros(self.rows.truth.shape[:-1], np.bool_)

    @property
    def decides(self) -> bool:
        return self.rows.predicted is not None or self.threshold is not None

    @property
    def stated_threshold(self) -> float | None:
        return self.threshold

    @cached_property
    def predicted(self) -> Array | None:
        if self.rows.scores is None or self.threshold is None:
            return self.rows.predicted
        return flags(self.rows.scores, self.threshold)

    def at_each(self, cuts: Mapping[str, float]) -> "LabelSample":
        """The model with a threshold for each label."""
        labels = list(map(str, self.classes))
        if odd := sorted(set(labels) ^ set(cuts)):
            raise InputError(
                f"The thresholds and the labels differ in {listing(map(repr, odd), 5)}. Give one "
                f"threshold for each of {listing(labels, 8)}."
            )

        def cut(part: LabelSample) -> LabelSample:
            scores = part.rows.scores
            assert scores is not None
            said = np.stack([flags(scores[..., k], cuts[x]) for k, x in enumerate(labels)], axis=-1)
            rows = replace(part.rows, predicted=said)
            return replace(part, rows=rows, threshold=None, cuts=tuple(cuts.items()))

        return self.changed(cut)

    def cases_by_class(self) -> Numbers:
        if self.rows.known is None:
            return super().cases_by_class()
        if self.stored is not None:
            return self.parts.total(LabelSample.cases_by_class)
        count = 1 if self.design.count is None else self.design.count[..., None]
        return np.asarray((self.rows.known * count).sum(-2))

    def knowing(self, known: Array) -> Self:
        """Only these labels of each row. A row with none is absent."""
        known = known if self.rows.known is None else known & self.rows.known
        some = np.asarray(known.any(-1))
        design = self.design if some.all() else self.design.only(some)
        return replace(self, rows=replace(self.rows, known=known), design=design)

    def _shared_with(self, other: Self) -> Self:
        return self if other.rows.known is None else self.knowing(other.rows.known)

    def failing(self, cells: Array) -> Self:
        """The model as wrong as it can be on the marked labels of each row."""
        rows = self.rows
        if rows.scores is None:
            assert rows.predicted is not None
            return replace(
                self, rows=replace(rows, predicted=np.where(cells, ~rows.truth, rows.predicted))
            )
        worst = np.where(cells, np.where(rows.truth, -np.inf, np.inf), rows.scores)
        said = None if rows.predicted is None else np.where(cells, ~rows.truth, rows.predicted)
        return replace(self, rows=replace(rows, scores=worst, predicted=said))

    def answers(self) -> Answers | None:
        truth, said, scores, known = (
            self.rows.truth,
            self.predicted,
            self.rows.scores,
            self.rows.known,
        )
        if said is None:
            return None
        wrong = (truth != said) & (True if known is None else known)

        def describe(row: int) -> dict[str, object]:
            return {
                name: np.flatnonzero(x[row]).tolist()
                for name, x in (("truth", truth), ("predicted", said))
            }

        if scores is None or self.threshold is None:
            return Answers(wrong.any(-1), wrong.sum(-1), describe)
        return Answers(
            wrong.any(-1),
            (np.abs(scores - self.threshold)).max(-1, where=wrong, initial=0),
            describe,
        )

    def indicators(self, codes: Array, classes: slice) -> Array:
        return by_class(codes[..., classes])

    def of_own_classes(self, values: Array) -> Array:
        truth, known = self.rows.truth, self.rows.known
        return _summed(truth if known is None else truth & known, values)

    @cached_property
    def tables(self) -> Tables:
        if self.stored is not None:
            return self.parts.total(lambda part: part.tables)
        said = np.zeros_like(self.rows.truth) if self.predicted is None else self.predicted
        truth, flagged, known = by_class(self.rows.truth), by_class(said), self.rows.known

        def table(k: int, mass: Array | None) -> Array:
            if known is not None:
                mass = known[..., k] * (1.0 if mass is None else mass)
            return np.array(tabulate(truth[k], flagged[k], mass))

        def count(mass: Array | None) -> Counts:
            each = [table(k, mass) for k in range(len(self.classes))]
            return Counts(*np.stack(each, axis=-1)).floats()

        counts = count(self.design.mass)
        return Tables(counts, counts if self.design.square is None else count(self.design.square))

    def error_of_cells(self, slopes: Counts) -> tuple[Numbers, RowInfluence]:
        tp, fp, fn, tn = map(np.asarray, slopes)

        def each_row(part: LabelSample) -> Array:
            truth, said, known = part.rows.truth, part.predicted, part.rows.known
            assert said is not None
            truth, said = (truth, said) if known is None else (truth & known, said & known)
            cleared = tn.sum(-1, keepdims=True) if known is None else _summed(known, tn)
            changes = _summed(truth, fn - tn) + _summed(said, fp - tn)
            return np.asarray(cleared + changes + _summed(truth & said, tp - fn - fp + tn))

        influence = mean(self.parts, each_row).deviation
        return self.variance(influence), influence


def _summed(marked: Array, values: Array) -> Array:
    """For each row, the sum of the values of the labels that it has marked."""
    sums = threads.in_rows(
        lambda rows: np.einsum("...ik,...k->...i", rows.astype(float), values), marked
    )
    return np.concatenate(sums, -1)
