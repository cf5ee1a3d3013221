"""Tells probabilities from other scores, and turns logits into them without saturating."""

import math

import numpy as np

from rocsweep.core import threads
from rocsweep.core.types import Array, Numbers

_SLACK = 1e-3  # how far rounding may have taken a probability beyond 0 or 1


def within_unit(low: float, high: float) -> bool:
    """Whether scores of this range can be probabilities."""
    return -_SLACK * high <= low and high <= 1 + _SLACK


def sum_to_one(scores: Array) -> bool:
    """Whether each row is of probabilities that sum to 1, give or take rounding to two decimals."""
    slack = min(0.005 * scores.shape[-1], 0.1) + 1e-6

    def extremes(rows: Array) -> list[float]:
        return [-rows.min(), rows.max(), np.abs(np.einsum("...k->...", rows) - 1).max()]

    lowest, high, off = np.max(threads.in_rows(extremes, scores), axis=0)
    return bool(within_unit(-lowest, high) and off <= slack)


@np.errstate(over="ignore")
def sigmoid(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds.astype(np.float64))))


def softmax_log_odds(logits: Array) -> Array:
    """The log-odds of each class against the rest, under the softmax of its row.

    They are in the order of the probabilities, but stay apart where those would round to 0 or 1.
    """

    def log_sum(rows: Array) -> Array:
        top = np.maximum(rows.max(-1, keepdims=True), -1e308)
        return np.asarray(top + np.log(np.exp(rows - top).sum(-1, keepdims=True)))

    @np.errstate(all="ignore")
    def convert(rows: slice) -> None:
        z = logits[rows].astype(np.float64)
        z -= z.max(-1, keepdims=True)
        each, top = np.exp(z), z == 0
        found[rows] = z - np.log(each.sum(-1, keepdims=True) - each)
        # Beside a lone leader, the others' share would be lost in that subtraction.
        alone = top & (top.sum(-1, keepdims=True) == 1)
        np.copyto(found[rows], -log_sum(np.where(top, -np.inf, z)), where=alone)

    if logits.shape[1] == 2:
        lead = np.subtract(logits[:, 1], logits[:, 0], dtype=np.float64)
        return np.column_stack([0 - lead, lead])
    found, height = np.empty(logits.shape), max(threads.BLOCK // logits.shape[1], 1)
    threads.each(convert, [slice(at, at + height) for at in range(0, len(logits), height)])
    return found


def normal_below(z: Numbers) -> Array:
    """The standard normal distribution function, without the wait for SciPy."""
    return np.asarray(np.frompyfunc(math.erfc, 1, 1)(-z / math.sqrt(2)) / 2, float)
