"""The scores in order, with the tallies at each: every curve and area comes from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from typing import NoReturn, TypeVar

import numpy as np

from rocsweep.core.blocks import Blocks, Sorted, Steps
from rocsweep.core.counts import Counts
from rocsweep.core.errors import InputError
from rocsweep.core.thinning import Histogram, fused, gather_steps, histogram, merged, spread, thin
from rocsweep.core.types import Array, Label
from rocsweep.metrics import BINARY
from rocsweep.metrics.kinds import CountMetric, SweepMetric, TwoClassMetric, as_count_metric
from rocsweep.metrics.reductions import reduce
from rocsweep.results.confusion import Confusion
from rocsweep.results.curve import Curve
from rocsweep.results.number import as_number
from rocsweep.samples.bands import Band, band, of_independent_rows
from rocsweep.samples.two_classes import TwoClassSample

Out = TypeVar("Out")

_STORED_WHOLE = 3000  # cases, up to which a pickled result keeps every step


class _ThinnedOnly(Blocks):
    """What a pickled result keeps of a long sweep."""

    def __init__(self, kept: Blocks, shares: Histogram) -> None:
        self.totals, self.kept, self.histogram = kept.totals, kept, shares

    def map(self, read: Callable[[Steps], Out], *, rises: bool = False) -> list[Out]:
        raise InputError("A pickled result keeps only a thinned sweep. Use `sweep.thinned()`.")


def _no_clusters() -> NoReturn:
    raise InputError("Bands need the clusters, which a pickled result does not keep.")


@dataclass(frozen=True, eq=False)
class Sweep:
    """A model's scores, sorted once. Index it by the name of a metric of scores.

    >>> import rocsweep as rs
    >>> sweep = rs.sweep([0, 1, 0, 1], [1, 4, 8, 8])
    >>> sweep["auc"], sweep.at(4)["recall"]
    (0.625, 1.0)
    """

    blocks: Blocks
    classes: Sequence[Label]  # the negative and the positive one
    weighted: bool = False
    lower: bool = False  # the blocks hold negated scores, so the rule is `score <= threshold`
    prevalence: float | None = None  # that the tallies are restated for
    clustered: Callable[[], TwoClassSample] | None = None  # the rows, if bands need them
    whole: Blocks | None = None  # that these blocks were thinned from
    _thinned: dict[int, "Sweep"] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str | TwoClassMetric) -> float:
        metric = BINARY[name]
        if not isinstance(metric, SweepMetric):
            way = (
                f'sweep.at(0.5)["{metric.name}"]' if isinstance(metric, CountMetric) else "evaluate"
            )
            raise InputError(
                f"{metric.name} depends on more than the order of the scores. Use `{way}`."
            )
        reduction = metric.formula()
        value = np.clip(reduce(self.blocks, [reduction])[0].value, *metric.range)
        return as_number(value, metric.name, reduction.undefined)

    def at(self, threshold: float) -> Confusion:
        """The confusion matrix at a threshold.

        Args:
            threshold: Rows with `score >= threshold` are predicted positive.
        """
        if not isinstance(threshold, Real):
            raise InputError(f"The threshold is {threshold!r}. Give a number.")
        table, _ = self.blocks.tables_at(-threshold if self.lower else threshold)
        return Confusion.of(table if self.weighted else Counts(*map(int, table)), self.classes)

    def roc(self) -> Curve:
        """Recall against the false positive rate."""
        return self.curve("fpr", "tpr")

    def pr(self) -> Curve:
        """Precision against recall. Precision is undefined at the first point."""
        return self.curve("recall", "precision")

    def curve(self, x: str | CountMetric, y: str | CountMetric) -> Curve:
        """One count metric against another, at every threshold.

        Args:
            x: A count metric, or `"threshold"`.
            y: Another.
        """
        axes = [
            None if each == "threshold" else as_count_metric(BINARY[each], "be an axis of a curve")
            for each in (x, y)
        ]
        thresholds, *values = self.points([metric for metric in axes if metric is not None])
        across, up = (thresholds if metric is None else values.pop(0) for metric in axes)
        x_name, y_name = ("threshold" if metric is None else metric.name for metric in axes)
        stepped = axes[0] is not None and axes[1] is not None and axes[1].steps_along(axes[0])
        return Curve(
            across, up, thresholds, x_name, y_name, stepped, partial(self._band, axes[0], axes[1])
        )

    def _band(self, x: CountMetric | None, y: CountMetric | None, level: float) -> Band:
        if x is None or y is None:
            raise InputError("A band needs a metric on each axis, and not the threshold.")
        if self.clustered is not None:
            return band(self.clustered(), x, y, level)
        return band(of_independent_rows(self.whole or self.blocks, self.prevalence), x, y, level)

    @property
    def has_bands(self) -> bool:
        return self.clustered is not _no_clusters

    @np.errstate(all="ignore")
    def points(self, metrics: Sequence[CountMetric]) -> list[Array]:
        """The thresholds, from one that flags nothing on down, and each metric's value at them.

        Args:
            metrics: Count metrics.
        """

        def values(s: Steps) -> list[Array]:
            counts = s.counts
            return [s.scores(), *(np.asarray(metric.formula(counts).value) for metric in metrics)]

        nothing = self.blocks.totals.table(np.float64(0), np.float64(0))
        origin = [metric.formula(nothing).value for metric in metrics]
        thresholds, *columns = gather_steps(self.blocks, values, [np.inf, *origin])
        if thresholds[1] == np.inf:
            thresholds[0] = np.nan  # No score is at or above NaN.
        return [0 - thresholds if self.lower else thresholds, *columns]

    def thinned(self, points: int = 400) -> "Sweep":
        """A shorter sweep, for drawing. Each step that is kept has its exact counts.

        Args:
            points: About a sixth of the steps to keep.
        """
        if points not in self._thinned:
            self._thinned[points] = self.around(points)
        return self._thinned[points]

    def around(
        self, points: int, ranks: Array | None = None, threshold: float | None = None
    ) -> "Sweep":
        """A thinned sweep that also keeps some chosen steps.

        Args:
            points: As for `thinned`.
            ranks: Keep the steps at which so many cases are flagged.
            threshold: Keep its step. It is on the scale where higher is more positive.
        """
        whole = self.blocks.kept if isinstance(self.blocks, _ThinnedOnly) else self.blocks
        steps = thin(whole, spread(points, 1 / float(whole.totals.cases)), ranks, threshold)
        return replace(self, blocks=steps.blocks(), whole=self.whole or whole)

    def stored(self) -> "Sweep":
        """The sweep as a pickled result keeps it, in a size that does not grow with the rows."""
        blocks = self.blocks
        if isinstance(blocks, Sorted) and (self.whole or blocks.totals.cases <= _STORED_WHOLE):
            blocks = fused(blocks)
        else:
            blocks = _ThinnedOnly(self.thinned().blocks, histogram(blocks))
        return replace(self, blocks=blocks, clustered=self.clustered and _no_clusters, whole=None)

    @cached_property
    def histogram(self) -> Histogram:
        """Rising bin edges, and the shares of the positives and of the negatives in each bin."""
        blocks = self.blocks
        edges, shares = blocks.histogram if isinstance(blocks, _ThinnedOnly) else histogram(blocks)
        return Histogram(-edges[::-1], shares[:, ::-1]) if self.lower else Histogram(edges, shares)

    def __add__(self, other: "Sweep") -> "Sweep":
        """The sweep of both data sets together."""
        if not isinstance(other, Sweep):
            return NotImplemented
        if self.classes[1] != other.classes[1] or self.lower != other.lower:
            raise InputError(
                f"These sweeps differ in direction or in the positive class ({self.classes[1]!r} "
                f"and {other.classes[1]!r}), so they cannot be added."
            )
        both = merged([self.blocks, other.blocks])
        return Sweep(both, self.classes, self.weighted or other.weighted, self.lower)

    def __radd__(self, other: int) -> "Sweep":
        """Lets `sum` start from 0."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        positives, negatives, _ = self.blocks.totals
        return (
            f"Sweep({positives:,.10g} {self.classes[1]!r}, {negatives:,.10g} {self.classes[0]!r})"
        )
