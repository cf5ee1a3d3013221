"""Sweeps arrays on the GPU that holds them, through the array API standard.

A function here returns None when the input is anything but plainly valid. The caller then takes
the path on the host, which has all the checks and their messages.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from rocsweep.core.blocks import Blocks, Sorted, Steps, Totals
from rocsweep.core.counts import Counts
from rocsweep.core.design import SamplingDesign
from rocsweep.core.scores import Scores
from rocsweep.core.types import Array, Label
from rocsweep.metrics.reductions import Area, reduce
from rocsweep.readers.columns import to_numpy

Out = TypeVar("Out")
# An array on a device, and the module of functions for it. Their libraries share no types.
Tensor: TypeAlias = Any
Namespace: TypeAlias = Any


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
    """One class's scores in rising order, with their weights and the running sum of those."""

    scores: Tensor
    weight: Tensor = None
    below: Tensor = None

    @classmethod
    def of(cls, xp: Namespace, rows: Tensor, scores: Tensor, weight: Tensor) -> "_Side":
        if weight is None:
            return cls(xp.sort(scores[rows], stable=False))
        rows = rows & (weight > 0)
        order = xp.argsort(own := scores[rows], stable=False)
        weight = xp.take(weight[rows], order)
        return cls(xp.take(own, order), weight, xp.cumulative_sum(weight, include_initial=True))

    @property
    def total(self) -> float:
        return float(self.scores.shape[0] if self.below is None else self.below[-1])

    def above(self, xp: Namespace, scores: Tensor, side: str) -> Tensor:
        """The tally at or above each score ("left"), or strictly above it ("right")."""
        at = xp.searchsorted(self.scores, scores, side=side)
        return self.total - (
            xp.astype(at, xp.float64) if self.below is None else xp.take(self.below, at)
        )


class OnDevice(Blocks):
    """Areas and tables are computed on the device. Everything else uses a copy on the host."""

    def __init__(self, xp: Namespace, positives: _Side, negatives: _Side) -> None:
        self.xp, self.sides = xp, (positives, negatives)
        cases = positives.scores.shape[0] + negatives.scores.shape[0]
        self.totals = Totals(*np.array([positives.total, negatives.total, cases], np.float64))

    def map(self, read: Callable[[Steps], Out], *, rises: bool = False) -> list[Out]:
        if not rises:
            return self.on_host.map(read)
        # A step for each distinct score that a positive has, highest first.
        xp, own = self.xp, self.sides[0].scores
        last = xp.concat([own[1:] != own[:-1], xp.ones_like(own[:1], dtype=xp.bool)])
        scores = xp.flip(own[last])
        tp, fp = (side.above(xp, scores, "left") for side in self.sides)
        pos = tp - xp.concat([xp.zeros_like(tp[:1]), tp[:-1]])
        neg = fp - self.sides[1].above(xp, scores, "right")
        steps = Steps(pos, neg, tp, fp, Totals(*map(float, self.totals)), lambda: scores)
        return [_floats(read(steps))]

    def table_at(self, threshold: float) -> Counts:
        xp, cells = self.xp, []
        for side in self.sides:
            scores = side.scores
            if not xp.isdtype(scores.dtype, "real floating"):
                return self.on_host.table_at(threshold)
            flagged = int(xp.count_nonzero(scores >= threshold))
            cleared = scores.shape[0] - flagged
            cells.append(
                float(flagged) if side.below is None else side.total - float(side.below[cleared])
            )
        return self.totals.table(*cells)

    @cached_property
    def on_host(self) -> Sorted:
        scores = [to_numpy(side.scores) for side in self.sides]
        weights = [to_numpy(side.weight) for side in self.sides if side.weight is not None]
        truth = np.repeat([True, False], [len(each) for each in scores])
        design = SamplingDesign(np.concatenate(weights) if weights else None)
        return Scores(np.concatenate(scores)).sweep(truth, design, indexed=bool(weights))


def _floats(found: Any) -> Any:
    return (
        type(found)(map(_floats, found))
        if isinstance(found, tuple | list)
        else np.float64(float(found))
    )


def sweep(
    truth: Tensor, score: Tensor, positive: Label, weight: Tensor
) -> tuple[Blocks, list[Label]] | None:
    """The sweep, and the names of the negative and the positive class."""
    if isinstance(positive, str) or (vectors := _vectors(score, truth, weight)) is None:
        return None
    xp, scores, labels, weights = vectors
    scores = _widened(xp, scores)
    name = 1 if positive is None else positive
    classes: list[Label]
    if labels.dtype == xp.bool:
        actual, classes = labels if name else ~labels, [not name, bool(name)]
    else:
        low, high = float(xp.min(labels)), float(xp.max(labels))
        if not (low < high and name in (low, high) and low.is_integer() and high.is_integer()):
            return None
        if not bool(xp.all((labels == int(low)) | (labels == int(high)))):
            return None
        actual, classes = labels == int(name), [int(low + high - name), int(name)]
    if (
        (positive is None and classes[0] not in (0, -1))
        or name != classes[1]
        or bool(xp.any(xp.isnan(scores)))
    ):
        return None
    sides = [_Side.of(xp, rows, scores, weights) for rows in (actual, ~actual)]
    return (OnDevice(xp, *sides), classes) if all(side.total for side in sides) else None


def cells(truth: Tensor, predicted: Tensor, weight: Tensor) -> tuple[Array, Array, Array] | None:
    """The distinct pairs of true and predicted label, and the tally of each."""
    if (vectors := _vectors(predicted, truth, weight)) is None:
        return None
    xp, said, actual, weights = vectors
    both = (actual, said)
    whole = [xp.astype(each, xp.int64) for each in both]
    if not all(bool(xp.all(xp.astype(a, b.dtype) == b)) for a, b in zip(whole, both, strict=True)):
        return None
    low = min(int(xp.min(each)) for each in whole)
    if (width := max(int(xp.max(each)) for each in whole) - low + 1) > 2**31:
        return None
    pairs = (whole[0] - low) * width + (whole[1] - low)
    found, counts = xp.unique_counts(pairs)
    if weights is not None:
        running = xp.cumulative_sum(xp.take(weights, xp.argsort(pairs)), include_initial=True)
        ends = xp.take(running, xp.cumulative_sum(counts, include_initial=True))
        counts = ends[1:] - ends[:-1]
    kind = np.bool_ if actual.dtype == xp.bool and low >= 0 and low + width <= 2 else np.int64
    true, said = np.array(np.divmod(to_numpy(found), width)) + low
    return true.astype(kind), said.astype(kind), to_numpy(counts)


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
        swept = [sweep(labels == k, scores[:, k], None, weight) for k in range(size)]
        found = [(reduce(b, [area])[0].value, b.totals.positives) for b, _ in filter(None, swept)]
        return tuple(np.array(found).T) if len(found) == size else None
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
