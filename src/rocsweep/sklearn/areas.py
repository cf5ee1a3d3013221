"""Areas under curves, for two classes, many classes or many labels."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rocsweep.core import threads
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.ordering import by_class
from rocsweep.core.scores import Scores
from rocsweep.core.scratch import scratch
from rocsweep.core.types import Array
from rocsweep.metrics import CLASSES
from rocsweep.metrics import of_scores as declared
from rocsweep.metrics.reductions import Area, reduce
from rocsweep.samples.multiclass import ClassSample
from rocsweep.samples.one_vs_rest import ClassColumns
from rocsweep.samples.sample import Detail
from rocsweep.sklearn import targets
from rocsweep.sklearn.targets import InvalidParameterError, one_of

_AVERAGES = (None, "micro", "macro", "weighted", "samples")
_AUC, _AVERAGE_PRECISION = declared.auc(), declared.average_precision()


def _area(area: Area, truth: Array, scores: Scores, weight: Array | None) -> Array:
    """One area, or one for each line of a batch. An undefined average precision is 0."""
    value = np.asarray(reduce(scores.sweep(truth, SamplingDesign(weight)), [area])[0].value)
    if (blank := np.isnan(value)).any():
        if area is not _AVERAGE_PRECISION:
            targets.undefined(
                "Only one class is present in y_true. ROC AUC score is not defined in that case."
            )
            return value
        warnings.warn(
            "No positive class found in y_true, recall is set to one for all thresholds.",
            stacklevel=3,
        )
        return np.where(blank, 0, value)
    return value


def _averaged(
    area: Area, truth: Array, scores: Scores, average: str | None, weight: Array | None
) -> Any:
    """`truth` is an indicator matrix, or each row's class."""
    values, bounds = scores.values, (scores.low, scores.high)
    if values.ndim != 2 or (truth.ndim == 2 and truth.shape != values.shape):
        raise InputError("y_score needs a column for each class or label of y_true.")
    size = values.shape[1]
    if average in ("micro", "samples"):
        truth = truth if truth.ndim == 2 else np.equal.outer(truth, np.arange(size))
        if average == "micro":
            pooled = None if weight is None else weight.repeat(size)
            return float(_area(area, truth.ravel(), Scores(values.ravel(), bounds), pooled))
        each, shares = (
            _area(area, truth, Scores(np.ascontiguousarray(values), bounds), None),
            weight,
        )
    else:
        columns = by_class(values)

        def one(k: int) -> tuple[Array, float]:
            actual = truth == k if truth.ndim == 1 else np.ascontiguousarray(truth[:, k])
            support = np.count_nonzero(actual) if weight is None else weight[actual].sum()
            return _area(area, actual, Scores(columns[k], bounds), weight), float(support)

        each, support = np.array(threads.each(one, range(size), values.size), np.float64).T
        shares = support if average == "weighted" else None
    if average is None:
        return each
    if shares is None:
        return float(each.mean())
    return (
        float(np.where(shares > 0, each * shares, 0).sum() / shares.sum()) if shares.any() else 0.0
    )


def roc_auc_score(
    y_true: object,
    y_score: object,
    *,
    average: str | None = "macro",
    sample_weight: object = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """The area under the ROC curve. Of two classes, the greater label is the positive one."""
    one_of("average", average, *_AVERAGES)
    one_of("multi_class", multi_class, "raise", "ovr", "ovo")
    if max_fpr is not None and not 0 < max_fpr <= 1:
        raise InvalidParameterError(f"max_fpr is {max_fpr!r}. Give a rate above 0 and at most 1.")
    truth = targets.target(y_true, "y_true")
    scores = targets.scores(y_score, "y_score", truth.codes)
    weight = targets.floats(targets.weights(sample_weight, truth.codes))
    area = _AUC if max_fpr in (None, 1) else declared.partial_auc(max_fpr or 1)
    columns = scores.values.shape[1] if scores.values.ndim == 2 else 1
    if truth.multilabel:
        return _averaged(area, truth.codes, scores, average, weight)
    if len(truth.classes) <= 2 and columns == 1:
        return float(_area(area, truth.codes == 1, scores, weight))
    if len(truth.classes) == 1 and columns == 2:
        return float(_area(area, truth.codes == 1, Scores(scores.values[:, 1]), weight))
    if columns <= 2:
        raise InputError(
            "y_score needs one score for each sample of two classes, or a column for each of more."
        )
    if area is not _AUC or multi_class == "raise":
        raise InputError(
            "For several classes, multi_class must be in ('ovo', 'ovr'), and max_fpr None."
        )
    if np.abs(np.einsum("ij->i", scores.values) - 1).max() > 1e-5 + 1e-8:
        raise InputError(
            "Target scores need to be probabilities for multiclass roc_auc: each row must sum to 1."
        )
    if average == "samples" or (multi_class == "ovo" and average == "micro"):
        raise InputError(f"average={average!r} is not available with multi_class={multi_class!r}.")
    if multi_class == "ovo" and average is None:
        raise NotImplementedError("average=None is not implemented for multi_class='ovo'.")
    codes = targets.column_classes(truth, labels, columns)
    if multi_class == "ovr":
        return _averaged(area, codes, scores, average, weight)
    if weight is not None:
        raise InputError("sample_weight is not supported for multiclass one-vs-one ROC AUC.")
    model = ClassSample(range(columns), ClassColumns(codes, predicted=codes, scores=scores.values))
    return float(model.estimate([CLASSES[f"auc_ovo_{average}"]], Detail.VALUE)[0].value)


def average_precision_score(
    y_true: object,
    y_score: object,
    *,
    average: str | None = "macro",
    pos_label: object = 1,
    sample_weight: object = None,
) -> Any:
    """The mean precision at the positives' scores."""
    one_of("average", average, *_AVERAGES)
    truth = targets.target(y_true, "y_true")
    scores = targets.scores(y_score, "y_score", truth.codes)
    weight = targets.floats(targets.weights(sample_weight, truth.codes))
    if truth.multilabel or len(truth.classes) > 2:
        if pos_label != 1 or scores.values.shape[1:] != (len(truth.classes),):
            raise InputError(
                "For several classes or labels, give a column of y_score for each, "
                "and no pos_label."
            )
        return _averaged(_AVERAGE_PRECISION, truth.codes, scores, average, weight)
    if scores.values.ndim > 1 or (
        len(truth.classes) == 2 and pos_label not in truth.classes.tolist()
    ):
        raise InputError(
            f"Give one score for each sample, and a pos_label from {truth.classes.tolist()}."
        )
    return float(_area(_AVERAGE_PRECISION, truth.equals(pos_label), scores, weight))


def auc(x: Any, y: Any) -> float:
    """The area under any points, by the trapezoidal rule. `x` must only rise or only fall."""
    x, y = (np.squeeze(np.asarray(values, np.float64)) for values in (x, y))
    if x.ndim != 1 or x.shape != y.shape or len(x) < 2:
        raise InputError("x and y must be vectors of the same length, with at least 2 points.")

    def trapezoids(rows: slice) -> tuple[float, float, float]:
        after = slice(rows.start + 1, rows.stop + 1)
        widths = np.subtract(x[after], x[rows], scratch(x[rows].shape))
        least, most = widths[widths.argmin()], widths[widths.argmax()]
        return sum(np.einsum("i,i", widths, y[each]) for each in (rows, after)), least, most

    doubled, least, most = zip(*threads.in_blocks(trapezoids, len(x) - 1), strict=True)
    if min(least) < 0 < max(most):
        raise InputError("x is neither increasing nor decreasing. Sort the points first.")
    return float(sum(doubled) / (-2 if min(least) < 0 else 2))
