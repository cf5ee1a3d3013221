"""Sweeps unweighted rows with one sort of plain values, each score carrying its row's label.

A key is a float with its score's sign, the bits of the score's magnitude moved up by one, and the
label in the lowest bit. So keys sort as their scores do, and two scores tie exactly when their keys
differ in no other bit. Scores are first scaled into [-1, 1] by a power of two, which is exact and
frees the top bit of the exponent.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import Sorted, Steps, Totals
from rocsweep.core.types import Array, Numbers

_UNSIGNED: dict[Any, Any] = {np.dtype(np.float32): np.uint32, np.dtype(np.float64): np.uint64}
_SUBNORMAL = 5e-324
_RAMP = np.arange(2.0 * threads.BLOCK + 1)


def _ramp(length: int) -> Array:
    """1.0, 2.0, ... `length`."""
    return _RAMP[1 : length + 1] if length < len(_RAMP) else np.arange(1.0, length + 1)


def sweep(truth: Array, scores: Array, low: float, high: float) -> Sorted | None:
    """Sweep scores that lie in [low, high], or return None if keys cannot hold them exactly."""
    largest = max(-low, high)
    # A library built for fast maths can make the processor take the smallest keys for zero.
    if scores.dtype not in _UNSIGNED or largest > 1e37 or _SUBNORMAL * 2 == 0:
        return None
    exponent = math.frexp(largest)[1] if largest > 1 else 0
    keys = np.empty(len(scores), _UNSIGNED[scores.dtype])
    try:
        threads.in_blocks(
            lambda rows: _pack(truth[rows], scores[rows], exponent, low < 0, keys[rows]), len(keys)
        )
    except FloatingPointError:
        return None
    threads.sort_in_place(keys.view(scores.dtype))
    return Sorted.of(threads.each(lambda part: _Keys(part, exponent), _cut(keys, scores.dtype)))


def _pack(truth: Array, scores: Array, exponent: int, signed: bool, keys: Array) -> None:
    if exponent:
        with np.errstate(under="raise"):
            scores = np.multiply(scores, 2.0**-exponent, out=keys.view(scores.dtype))
    if signed:
        np.add(scores, 0.0, out=keys.view(scores.dtype))  # -0.0 becomes 0.0
        keys += keys & _magnitude(keys)
    else:
        bits = scores.view(keys.dtype)
        np.add(bits, bits, out=keys)  # The sign of -0.0 is carried out.
    keys |= truth


def _unpack(keys: Array, exponent: int) -> Array:
    magnitude = keys & _magnitude(keys)
    scores: Array = ((keys ^ magnitude) | (magnitude >> 1)).view(f"f{keys.itemsize}")
    return scores * 2.0**exponent if exponent else scores


def _magnitude(keys: Array) -> int:
    """Every bit but the sign."""
    return (1 << (8 * keys.itemsize - 1)) - 1


def _cut(keys: Array, dtype: Any) -> list[Array]:
    """Cut sorted keys into blocks, highest first. A tie across a cut becomes a block of its own."""
    if len(keys) <= threads.BLOCK:
        return [keys]
    marks = keys[threads.BLOCK :: threads.BLOCK] | 1
    twins, ordered = (marks.view(dtype), (marks ^ 1).view(dtype)), keys.view(dtype)
    starts = ordered.searchsorted(np.minimum(*twins), "left")
    stops = ordered.searchsorted(np.maximum(*twins), "right")
    edges = {0, len(keys), *starts.tolist(), *stops[stops - starts > threads.BLOCK // 2].tolist()}
    return [keys[start:stop] for start, stop in pairwise(sorted(edges))][::-1]


class _Keys:
    """A part of a sweep held as ascending keys, and laid out as steps only while it is read."""

    __slots__ = ("exponent", "keys", "labels", "negatives", "positives")

    def __init__(self, keys: Array, exponent: int) -> None:
        self.keys, self.exponent = keys, exponent
        labels = keys.astype(np.uint8)
        labels &= 1
        self.labels = labels.view(np.bool_)
        self.positives = int(np.count_nonzero(self.labels))
        self.negatives = len(keys) - self.positives

    def steps(self, tp: Numbers, fp: Numbers, totals: Totals, rises: bool) -> Steps:
        keys, labels = self.keys, self.labels
        starts: Any  # where each step's keys start, highest step first
        if keys.item(0) ^ keys.item(-1) <= 1:
            starts = [0]
            pos, neg = np.full(1, float(self.positives)), np.full(1, float(self.negatives))
            tp, fp = tp + pos, fp + neg
        elif np.count_nonzero(differs := (keys[1:] ^ keys[:-1]) > 1) < len(differs):
            starts = np.concatenate(([True], differs)).nonzero()[0][::-1]
            rows = np.subtract(float(len(keys)), starts)
            hits = labels[::-1].cumsum(dtype=np.int32)[::-1][starts].astype(np.float64)
            rows -= hits
            pos, neg, tp, fp = _increments(hits), _increments(rows), tp + hits, fp + rows
        elif rises:
            starts = labels.nonzero()[0][::-1]
            hits = _ramp(len(starts))
            fp = np.subtract(fp + len(keys), starts)
            fp -= hits
            return Steps(1.0, 0.0, tp + hits, fp, totals, lambda: self._scores(starts))
        else:
            starts = slice(None, None, -1)
            pos = labels[starts].astype(np.float64)
            hits = pos.cumsum()
            neg, tp, fp = 1 - pos, tp + hits, fp + _ramp(len(keys)) - hits
        return Steps(pos, neg, tp, fp, totals, lambda: self._scores(starts))

    def _scores(self, starts: Any) -> Array:
        return _unpack(self.keys, self.exponent)[starts]


def _increments(running: Array) -> Array:
    steps = running.copy()
    steps[1:] -= running[:-1]
    return steps
