"""The metrics that average a number for each sample: two losses and top-k accuracy."""

import warnings
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from rocsweep.core import threads
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.parts import AtHand
from rocsweep.core.types import Array
from rocsweep.metrics import of_classes as classes
from rocsweep.metrics import of_probabilities as probabilities
from rocsweep.metrics.averages import Predictions
from rocsweep.metrics.kinds import Rows
from rocsweep.sklearn import targets
from rocsweep.sklearn.targets import InvalidParameterError, Target, one_of


def _probabilities(
    y_true: object, y_proba: object, sample_weight: object, labels: ArrayLike | None
) -> tuple[Target, Array, SamplingDesign]:
    truth = targets.target(y_true, "y_true")
    scores = targets.scores(y_proba, "y_proba", truth.codes)
    if scores.low < 0 or scores.high > 1:
        raise InputError(
            f"y_proba runs from {scores.low} to {scores.high}. Give probabilities from 0 to 1."
        )
    p = scores.values
    if (
        p.ndim == 2
        and np.abs(np.einsum("ij->i", p) - 1).max() > np.sqrt(np.finfo(p.dtype).eps) + 1e-8
    ):
        warnings.warn(
            "The y_prob values do not sum to one. Make sure to pass probabilities.", stacklevel=3
        )
    if truth.multilabel and (truth.codes.shape != p.shape or labels is not None):
        raise InputError("An indicator matrix needs y_proba of the same shape, and no labels.")
    return truth, p, SamplingDesign(targets.floats(targets.weights(sample_weight, truth.codes)))


def _total(each: Array, design: SamplingDesign, *, normalize: bool) -> float:
    total = (
        each.sum(dtype=np.float64)
        if design.weight is None
        else np.einsum("i,i", each, design.weight)
    )
    return float(
        total / (len(each) if design.weight is None else design.weight.sum())
        if normalize
        else total
    )


def log_loss(
    y_true: object,
    y_proba: object = None,
    *,
    normalize: bool = True,
    sample_weight: object = None,
    labels: ArrayLike | None = None,
    y_pred: object = "deprecated",
) -> float:
    """The mean, or sum, of minus the log of the true class's probability, which is clipped."""
    if not isinstance(y_pred, str):
        if y_proba is not None:
            raise InputError("Cannot use both y_pred and y_proba. Use y_proba only.")
        warnings.warn("`y_pred` was renamed to `y_proba`.", FutureWarning, stacklevel=2)
        y_proba = y_pred
    truth, p, design = _probabilities(y_true, y_proba, sample_weight, labels)
    eps = np.finfo(p.dtype).eps
    if truth.multilabel:
        each = (probabilities.surprise(np.clip(p, eps, 1 - eps)) * truth.codes).sum(1)
        return _total(each, design, normalize=normalize)
    size = p.shape[1] if p.ndim == 2 else 2
    codes = targets.column_classes(truth, labels, size, ordered=False)
    each = np.empty(len(codes))

    def fill(rows: slice) -> None:
        if p.ndim == 1:
            own = np.abs(np.subtract(codes[rows] == 0, p[rows], dtype=p.dtype))
        else:
            own = Predictions(codes[rows], codes[rows], p[rows], size).own()
        each[rows] = probabilities.surprise(np.clip(own, eps, 1 - eps))

    threads.in_blocks(fill, len(codes))
    return _total(each, design, normalize=normalize)


def brier_score_loss(
    y_true: object,
    y_proba: object,
    *,
    sample_weight: object = None,
    pos_label: object = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared error of the probabilities; halved, by default, for two classes."""
    one_of("scale_by_half", scale_by_half, "auto", True, False)
    truth, p, design = _probabilities(y_true, y_proba, sample_weight, labels)
    if truth.multilabel:
        value = design.mean(np.square(truth.codes - p).sum(1))
    elif p.ndim == 2:
        codes = targets.column_classes(truth, labels, p.shape[1], ordered=False)
        value = classes.brier(AtHand(Predictions(codes, codes, p, p.shape[1], design))).value
    elif len(truth.classes) > 2:
        raise InputError("y_true has more than two classes, so y_proba needs a column for each.")
    else:
        if (
            pos_label is None
            and truth.classes.dtype.kind != "U"
            and set(truth.classes.tolist()) - {0, 1}
            and truth.classes.tolist() != [-1]
        ):
            pos_label = truth.classes[-1]
        actual = truth.equals(targets.positive_label(truth, pos_label))
        value = 2 * design.mean(probabilities.brier(Rows(actual, p, actual, {}, p)))
    halved = p.ndim == 1 or p.shape[1] == 2 if scale_by_half == "auto" else scale_by_half
    return float(value / 2 if halved else value)


def top_k_accuracy_score(
    y_true: object,
    y_score: object,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: object = None,
    labels: ArrayLike | None = None,
) -> float:
    """The share, or number, of samples whose class is among the top k. Later classes win ties."""
    if not isinstance(k, Integral) or k < 1:
        raise InvalidParameterError(f"k is {k!r}. Give a whole number from 1 up.")
    truth = targets.target(y_true, "y_true")
    scores = targets.scores(y_score, "y_score", truth.codes)
    values, design = (
        scores.values,
        SamplingDesign(targets.floats(targets.weights(sample_weight, truth.codes))),
    )
    size = values.shape[1] if values.ndim == 2 else 2
    if truth.multilabel or (values.ndim == 2 and size == 2):
        raise InputError("Give one class for each sample and, for two classes, one score.")
    codes = targets.column_classes(truth, labels, size)
    if k >= size:
        targets.undefined(
            f"'k' ({k}) is at least the number of classes ({size}), so the score is perfect."
        )
    if values.ndim == 1:
        cut = 0.5 if scores.low >= 0 and scores.high <= 1 else 0
        hits = ((values > cut) == codes) | (k > 1)
    else:
        own = Predictions(codes, codes, values, size).own()
        above, level = classes.rivals(values, own)
        tied = np.flatnonzero(level > 1)
        above[tied] += (
            (values[tied] == own[tied, None]) & (np.arange(size) > codes[tied, None])
        ).sum(1)
        hits = above < k
    return _total(hits, design, normalize=normalize)
