"""Areas and tallies of PyTorch and CuPy arrays, on the GPU that holds them.

A function here returns None when the input is anything but plainly valid. The caller then takes
the path on the host, which has all the checks and their messages.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.blocks import Steps, Totals
from rocsweep.core.types import Array, Label
from rocsweep.metrics.reductions import Area
from rocsweep.readers.columns import check_alignment, to_numpy

# An array on a device, and the module of functions for it. Their libraries share no types.
Tensor: TypeAlias = Any
Namespace: TypeAlias = Any
_MOST_CLASSES = 4096  # whose pairs are tallied in one table


def on_gpu(values: Tensor) -> bool:
    """Of PyTorch and CuPy. All other libraries and devices are copied to the host."""
    return getattr(values, "is_cuda", False) is True or type(values).__module__ == "cupy"


def _together(leader: Tensor, *others: Tensor) -> tuple[Namespace, list[Tensor]]:
    """The namespace, and the arrays on the leader's device without their gradients."""
    from array_api_compat import array_namespace, device

    xp = array_namespace(leader)
    held = (x if x is None or on_gpu(x) else to_numpy(x).copy() for x in (leader, *others))
    plain = (each.detach() if hasattr(each, "detach") else each for each in held)
    return xp, [each if each is None else xp.asarray(each, device=device(leader)) for each in plain]


def _is_numeric(values: Tensor) -> bool:
    if values is None or on_gpu(values):
        return True
    return not np.ma.is_masked(values) and to_numpy(values).dtype.kind in "biuf"


def _vector(xp: Namespace, values: Tensor) -> Tensor:
    return xp.reshape(values, (-1,)) if values.ndim == 2 and values.shape[1] == 1 else values


def _widened(xp: Namespace, scores: Tensor) -> Tensor:
    """Half-precision and boolean scores as float32, which holds them exactly."""
    narrow = scores.dtype == xp.bool or (
        xp.isdtype(scores.dtype, "real floating") and xp.finfo(scores.dtype).bits < 32
    )
    return xp.astype(scores, xp.float32) if narrow else scores


def _vectors(
    output: Tensor, truth: Tensor, weight: Tensor
) -> tuple[Namespace, Tensor, Tensor, Tensor] | None:
    """The namespace, then the three as vectors of one length on the output's device."""
    if not (_is_numeric(truth) and _is_numeric(weight)):
        return None
    check_alignment([("truth", truth), ("weight", weight)])
    xp, arrays = _together(output, truth, weight)
    output, truth, weight = (each if each is None else _vector(xp, each) for each in arrays)
    shapes = {tuple(each.shape) for each in (output, truth, weight) if each is not None}
    if output.ndim != 1 or len(shapes) > 1 or not output.shape[0]:
        return None
    if weight is not None:
        weight = xp.astype(weight, xp.float64)
        if not (float(xp.min(weight)) >= 0 and 1e-120 < float(xp.max(weight)) < 1e120):
            return None
    return xp, output, truth, weight


class _Side(NamedTuple):
    """One class's scores in rising order, with the running sum of their weights."""

    scores: Tensor
    below: Tensor = None

    @classmethod
    def of(cls, xp: Namespace, rows: Tensor, scores: Tensor, weight: Tensor) -> "_Side":
        if weight is None:
            return cls(xp.sort(scores[rows], stable=False))
        rows = rows & (weight > 0)
        order = xp.argsort(own := scores[rows], stable=False)
        return cls(own[order], xp.cumulative_sum(weight[rows][order], include_initial=True))

    @property
    def total(self) -> float:
        return float(self.scores.shape[0] if self.below is None else self.below[-1])

    def from_on(self, xp: Namespace, at: Tensor) -> Tensor:
        """The tally from each of these positions up."""
        return self.total - (xp.astype(at, xp.float64) if self.below is None else self.below[at])


def _area(xp: Namespace, positives: _Side, negatives: _Side, area: Area) -> float:
    """From a step for each distinct score that a positive has, lowest first."""
    own = positives.scores
    first = xp.concat([xp.ones_like(own[:1], dtype=xp.bool), own[1:] != own[:-1]])
    (starts,) = xp.nonzero(first)
    scores, totals = own[starts], Totals(positives.total, negatives.total, math.nan)
    tp = positives.from_on(xp, starts)
    fp, above = (
        negatives.from_on(xp, xp.searchsorted(negatives.scores, scores, side=x))
        for x in ("left", "right")
    )
    pos = tp - xp.concat([tp[1:], xp.zeros_like(tp[:1])])
    earned, possible = area.partial(Steps(pos, fp - above, tp, fp, totals, lambda: scores))
    return float(area.finish([(float(earned), float(possible))], totals).value)


def area_of(
    truth: Tensor, score: Tensor, positive: Label, weight: Tensor, area: Area
) -> float | None:
    if isinstance(positive, str) or (vectors := _vectors(score, truth, weight)) is None:
        return None
    xp, scores, labels, weights = vectors
    if (actual := _positives(xp, labels, positive)) is None:
        return None
    scores = _widened(xp, scores)
    sides = [_Side.of(xp, rows, scores, weights) for rows in (actual, ~actual)]
    if bool(xp.any(xp.isnan(scores))) or not all(side.total for side in sides):
        return None
    return _area(xp, sides[0], sides[1], area)


def _positives(xp: Namespace, labels: Tensor, positive: Label) -> Tensor:
    """Whether each row is, if the labels are booleans or two whole numbers."""
    name = 1 if positive is None else positive
    if labels.dtype == xp.bool:
        return None if name not in (0, 1) else labels if name else ~labels
    low, high = float(xp.min(labels)), float(xp.max(labels))
    plain = low.is_integer() and high.is_integer() and name in (low, high)
    if not plain or (positive is None and (low, high) not in ((0, 1), (-1, 1))):
        return None
    own, other = (int(high), int(low)) if name == high else (int(low), int(high))
    actual = labels == own
    nothing_between = high - low == 1 and xp.isdtype(labels.dtype, "integral")
    two = nothing_between or bool(xp.all(actual | (labels == other)))
    return actual if two else None


def cells(truth: Tensor, predicted: Tensor, weight: Tensor) -> tuple[Array, Array, Array] | None:
    """The distinct pairs of true and predicted label, and the tally of each."""
    if (vectors := _vectors(predicted, truth, weight)) is None:
        return None
    xp, said, actual, weights = vectors
    both = (actual, said)
    ends = [float(end(_widened(xp, each))) for each in both for end in (xp.min, xp.max)]
    low, width = min(ends), max(ends) - min(ends) + 1
    if not (all(map(float.is_integer, ends)) and width <= _MOST_CLASSES and abs(low) < 2**31):
        return None
    true, said = whole = [xp.astype(each, xp.int64, copy=False) for each in both]
    if any(a is not b and bool(xp.any(a != b)) for a, b in zip(whole, both, strict=True)):
        return None
    counts = to_numpy(xp.bincount(true * int(width) + said - int(low * (width + 1)), weights))
    found = counts.nonzero()[0]
    kind = np.bool_ if actual.dtype == xp.bool and low >= 0 and low + width <= 2 else np.int64
    true, said = np.array(np.divmod(found, int(width))) + int(low)
    return true.astype(kind), said.astype(kind), counts[found]


def each_class(
    truth: Tensor, scores: Tensor, weight: Tensor, area: Area
) -> tuple[Array, Array] | None:
    """Each class's area against the rest, and its size. Class k has column k."""
    if not _is_numeric(truth):
        return None
    xp, (scores, labels) = _together(scores, truth)
    if (
        scores.ndim != 2
        or tuple(labels.shape) != scores.shape[:1]
        or not xp.isdtype(labels.dtype, "integral")
    ):
        return None
    (rows, size), scores, labels = scores.shape, _widened(xp, scores), xp.astype(labels, xp.int64)
    if (
        not rows
        or int(xp.min(labels)) < 0
        or int(xp.max(labels)) >= size
        or bool(xp.any(xp.isnan(scores)))
    ):
        return None
    if weight is not None:
        check_alignment([("truth", truth), ("weight", weight)])
        found = [area_of(labels == k, scores[:, k], None, weight, area) for k in range(size)]
        return (
            None
            if None in found
            else (np.array(found), np.bincount(to_numpy(labels), to_numpy(weight).ravel()))
        )
    numbers = xp.cumulative_sum(xp.ones_like(labels)) - 1
    own = xp.take(xp.reshape(scores, (-1,)), numbers * size + labels)
    order = xp.argsort(own)
    order = xp.take(order, xp.argsort(xp.take(labels, order), stable=True))  # by class, then score
    own, labels = xp.take(own, order), xp.take(labels, order)
    start, stop = (xp.searchsorted(labels, labels, side=side) for side in ("left", "right"))
    columns = xp.reshape(xp.sort(xp.permute_dims(scores, (1, 0)), axis=1, stable=False), (-1,))

    def above(values: Tensor, first: Tensor, last: Tensor, *, strictly: bool) -> Tensor:
        """How many of the sorted `values[first:last]` reach each row's own score, by bisection."""
        low, high = first, last
        for _ in range(rows.bit_length()):
            middle = (low + high) // 2
            seen = xp.take(values, xp.minimum(middle, last - 1))
            under = (seen <= own if strictly else seen < own) & (low < high)
            low, high = xp.where(under, middle + 1, low), xp.where(under, high, middle)
        return xp.astype(last - low, xp.float64)

    tp, tp_before = (above(own, start, stop, strictly=x) for x in (False, True))
    flagged, before = (
        above(columns, labels * rows, (labels + 1) * rows, strictly=x) for x in (False, True)
    )
    positives, fp = xp.astype(stop - start, xp.float64), flagged - tp
    totals = Totals(positives, rows - positives, float(rows))
    # Each row gets the credit of its own step in its own class's sweep.
    pos, neg = tp - tp_before, fp - (before - tp_before)
    credit = area.credit(Steps(pos, neg, tp, fp, totals, lambda: own))
    classes, each = to_numpy(labels), to_numpy(credit.value)
    sizes = np.bincount(classes, minlength=size)
    with np.errstate(invalid="ignore"):
        return np.bincount(classes, each, size) / sizes, sizes
