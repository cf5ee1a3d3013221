"""Sweeps unweighted rows with one sort of plain values, each score carrying its row's label.

A key is a float with its score's sign, the bits of the score's magnitude moved up by one, and the
label in the lowest bit. So keys sort as their scores do, and two scores tie exactly when their keys
differ in no other bit. Scores are first scaled into [-1, 1] by a power of two, which is exact and
frees the top bit of the exponent.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import Sorted, Steps, Totals, skipped_between
from rocsweep.core.ordering import Ordering
from rocsweep.core.scratch import scratch
from rocsweep.core.types import Array, Numbers

_UNSIGNED: dict[np.dtype, np.dtype] = {
    np.dtype("f4"): np.dtype("u4"),
    np.dtype("f8"): np.dtype("u8"),
}
_ONE = np.ones((), np.uint8)
_EACH, _NONE = np.ones(()), np.zeros(())  # tallies that hold for every step of a block
_SUBNORMAL = 5e-324
_RAMP = np.arange(3.0 * threads.BLOCK)
_RAMP.flags.writeable = False


def _ramp(length: int) -> Array:
    """1.0, 2.0, ... `length`."""
    return _RAMP[1 : length + 1] if length < len(_RAMP) else np.arange(1.0, length + 1)


def sweep(truth: Array, scores: Array, low: float, high: float) -> Sorted | None:
    """Sweep scores that lie in [low, high], or return None if keys cannot hold them exactly."""
    largest, kind = max(-low, high), scores.dtype
    # A library built for fast maths can make the processor take the smallest keys for zero.
    if kind not in _UNSIGNED or largest > 1e37 or _SUBNORMAL * 2 == 0:
        return None
    exponent, signed = math.frexp(largest)[1] if largest > 1 else 0, low < 0
    try:
        if len(scores) <= threads.BLOCK:
            keys = _pack(truth, scores, exponent, signed)
            keys.view(kind).sort()
            return Sorted.of([_Keys(keys, exponent, int(np.count_nonzero(truth)))])
        if (
            len(scores) > 4 * threads.BLOCK
            and len(np.unique(scores[:: len(scores) // 4096 + 1])) < 2048
        ):
            return _of_few_scores(truth, scores, exponent, signed)
        keys, direction = np.empty(len(scores), _UNSIGNED[kind]), _direction(scores)
        truth, scores = truth[:: direction or 1], scores[:: direction or 1]
        threads.in_blocks(
            lambda rows: _pack(truth[rows], scores[rows], exponent, signed, keys[rows]), len(keys)
        )
    except FloatingPointError:
        return None
    if not direction:  # Keys without a sign order as integers do, which are quicker to partition.
        threads.sort_in_place(keys.view(kind), None if signed else f"i{kind.itemsize}")
    return Sorted.of(threads.each(lambda part: _Keys(part, exponent), _cut(keys, kind)))


def _direction(scores: Array) -> int:
    """1 if the scores already rise, -1 if they fall, and otherwise 0."""
    for direction in (1, -1):
        ordered = scores[::direction]
        if all((part[1:] >= part[:-1]).all() for part in (ordered[:32], ordered)):
            return direction
    return 0


def _of_few_scores(truth: Array, scores: Array, exponent: int, signed: bool) -> Sorted:
    """Where nearly every row ties with others, each stretch is counted while it is in cache."""

    def counted(rows: slice) -> tuple[Array, Array]:
        keys = _pack(truth[rows], scores[rows], exponent, signed)
        keys.view(scores.dtype).sort()
        ends = np.append((keys[1:] != keys[:-1]).nonzero()[0], len(keys) - 1)
        return keys[ends], _increments(ends + 1)

    keys, count = map(np.concatenate, zip(*threads.in_blocks(counted, len(scores)), strict=True))
    return Ordering(_unpack(keys, exponent)).sweep(keys & 1 == 1, count)


def _pack(
    truth: Array, scores: Array, exponent: int, signed: bool, out: Array | None = None
) -> Array:
    keys: Array = np.empty(len(scores), _UNSIGNED[scores.dtype]) if out is None else out
    if exponent:
        with np.errstate(under="raise"):
            scores = np.multiply(scores, 2.0**-exponent, out=keys.view(scores.dtype))
    if signed:
        np.add(scores, 0.0, out=keys.view(scores.dtype))  # -0.0 becomes 0.0
        keys += keys & _magnitude(keys)
    else:
        bits = scores.view(keys.dtype)
        np.add(bits, bits, keys)  # The sign of -0.0 is carried out.
    keys |= truth
    return keys


def _unpack(keys: Array, exponent: int) -> Array:
    magnitude = keys & _magnitude(keys)
    scores: Array = ((keys ^ magnitude) | (magnitude >> 1)).view(f"f{keys.itemsize}")
    return scores * 2.0**exponent if exponent else scores


def _magnitude(keys: Array) -> int:
    """Every bit but the sign."""
    return (1 << (8 * keys.itemsize - 1)) - 1


def _cut(keys: Array, dtype: np.dtype) -> list[Array]:
    """Cut sorted keys into blocks, highest first. A tie across a cut becomes a block of its own."""
    size = threads.BLOCK * (2 if len(keys) > 8 * threads.BLOCK else 1)
    marks = keys[size::size] | 1
    twins, ordered = (marks.view(dtype), (marks ^ 1).view(dtype)), keys.view(dtype)
    starts = ordered.searchsorted(np.minimum(*twins), "left")
    stops = ordered.searchsorted(np.maximum(*twins), "right")
    edges = {0, len(keys), *starts.tolist(), *stops[stops - starts > threads.BLOCK // 2].tolist()}
    return [keys[start:stop] for start, stop in pairwise(sorted(edges))][::-1]


class _Keys:
    """A part of a sweep held as ascending keys, and laid out as steps only while it is read."""

    __slots__ = ("exponent", "keys", "negatives", "positives")

    def __init__(self, keys: Array, exponent: int, positives: int | None = None) -> None:
        self.keys, self.exponent = keys, exponent
        self.positives = int(np.count_nonzero(_labels(keys))) if positives is None else positives
        self.negatives = len(keys) - self.positives

    def steps(self, tp: Numbers, fp: Numbers, totals: Totals, rises: bool) -> Steps:
        keys, labels = self.keys, _labels(self.keys)
        pos: Array
        neg: Array
        starts: Array | slice  # where each step's keys start, highest step first
        skipped = None
        if keys.item(0) ^ keys.item(-1) <= 1:  # The whole block is one tie.
            starts = slice(1)
            pos, neg = np.full(1, float(self.positives)), np.full(1, float(self.negatives))
            hits, alarms = tp + pos, fp + neg
        elif (gaps := _gaps(keys)).item(gaps.argmin()) <= 1:
            starts, hits = _tied(gaps, labels, rises)
            alarms = np.subtract(float(len(keys)), starts, scratch(starts.shape))
            alarms -= hits
            pos, neg = _increments(hits), _increments(alarms)
            hits += tp
            alarms += fp
        elif rises:  # A step for each positive.
            starts = labels.nonzero()[0][::-1]
            pos, neg, ramp = _EACH, _NONE, _ramp(len(starts))
            skipped = partial(_skipped, starts, len(keys), tp)
            alarms = scratch(starts.shape)
            alarms[:] = starts
            np.subtract(fp + len(keys), alarms, alarms)
            alarms -= ramp
            hits = np.add(ramp, tp, scratch(starts.shape)) if tp else ramp
        else:  # A step for each row.
            starts = slice(None, None, -1)
            pos, neg, hits, alarms = (scratch(keys.shape) for _ in range(4))
            pos[:], hits[:] = (
                labels[starts],
                labels[starts].cumsum(dtype=np.int32, out=scratch(keys.shape, np.int32)),
            )
            np.subtract(1, pos, neg)
            np.subtract(_ramp(len(keys)), hits, alarms)
            hits += tp
            alarms += fp
        return Steps(
            pos,
            neg,
            hits,
            alarms,
            totals,
            lambda: _unpack(keys, self.exponent)[starts],
            None,
            skipped,
        )


def _skipped(starts: Array, rows: int, tp: Numbers) -> tuple[Array, Array]:
    negatives = skipped_between(np.subtract(rows, starts, scratch(starts.shape)), 1, rows)
    return negatives, _ramp(len(negatives)) + (tp - 1)


def _labels(keys: Array) -> Array:
    labels = keys.astype(np.uint8)
    labels &= _ONE
    return labels.view(np.bool_)


def _gaps(keys: Array) -> Array:
    """The bits in which neighbours differ. They tie if that is none but the label's."""
    gaps = scratch((len(keys) - 1,), keys.dtype)
    np.bitwise_xor(keys[1:], keys[:-1], gaps)
    return gaps


def _tied(gaps: Array, labels: Array, rises: bool) -> tuple[Array, Array]:
    """Where the steps start, highest first, and the positives down to each."""
    new = np.empty(len(labels), np.bool_)
    new[0] = True
    np.greater(gaps, 1, out=new[1:])
    if rises:  # Two steps that are each a lone negative need no edge between them.
        lone = new & ~labels
        lone[:-1] &= new[1:]
        new[1:] &= ~(lone[1:] & lone[:-1])
    starts = new.nonzero()[0][::-1]
    running = labels[::-1].cumsum(dtype=np.int32, out=scratch(labels.shape, np.int32))
    return starts, running.take(len(labels) - 1 - starts, mode="wrap").astype(np.float64)


def _increments(running: Array) -> Array:
    steps = scratch(running.shape, running.dtype)
    steps[0] = running[0]
    np.subtract(running[1:], running[:-1], steps[1:])
    return steps
