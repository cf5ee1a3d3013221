"""Confusion matrices, and the metrics of the whole matrix."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rocsweep.core.counts import Cells, Counts, cross, one_against_rest, tabulate
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.lazy import cached_property
from rocsweep.core.parts import AtHand
from rocsweep.core.types import Array
from rocsweep.metrics import of_classes as declared
from rocsweep.metrics.averages import Predictions
from rocsweep.samples.multilabel import LabelSample
from rocsweep.samples.one_vs_rest import ClassColumns
from rocsweep.sklearn import targets
from rocsweep.sklearn.targets import one_of, positions, undefined


@dataclass(frozen=True)
class Pair:
    """Truth and predictions, as codes among `classes` or as indicator matrices."""

    truth: Array
    predicted: Array
    classes: Array
    weight: Array | None

    @classmethod
    def of(cls, y_true: object, y_pred: object, sample_weight: object) -> "Pair":
        a, b = targets.target(y_true, "y_true"), targets.target(y_pred, "y_pred")
        targets.same_length(a.codes, b.codes)
        if a.codes.shape != b.codes.shape or (a.classes.dtype.kind == "U") != (
            b.classes.dtype.kind == "U"
        ):
            raise InputError(
                "Classification metrics can't handle a mix of kinds of target in y_true and y_pred."
            )
        weight = targets.weights(sample_weight, a.codes)
        if a.multilabel or (
            a.classes.dtype == b.classes.dtype and np.array_equal(a.classes, b.classes)
        ):
            return cls(a.codes, b.codes, a.classes, weight)
        classes = np.union1d(a.classes, b.classes)
        return cls(a.among(classes), b.among(classes), classes, weight)

    @property
    def multilabel(self) -> bool:
        return self.truth.ndim == 2

    def typed(self, tallies: Array) -> Array:
        whole = self.weight is None or self.weight.dtype.kind == "i"
        return tallies.astype(np.int64 if whole else np.float64, copy=False)

    @cached_property
    def cells(self) -> Cells:
        if self.multilabel:
            raise InputError(
                "multilabel-indicator is not supported. Give one class for each sample."
            )
        return cross(self.truth, self.predicted, len(self.classes), targets.floats(self.weight))

    def cells_of(self, labels: ArrayLike | None) -> tuple[Cells, int]:
        """The cells among the given labels, in their order, and the number of labels."""
        truth, predicted, mass = self.cells
        if labels is None:
            return self.cells, len(self.classes)
        labels = np.asarray(labels)
        place = positions(self.classes, labels)
        if not (place[self.truth] >= 0).any():
            raise InputError("At least one label specified must be in y_true.")
        kept = (place[truth] >= 0) & (place[predicted] >= 0)
        return Cells(place[truth[kept]], place[predicted[kept]], mass[kept]), len(labels)

    def tables(self, labels: ArrayLike | None = None, *, samplewise: bool = False) -> Counts:
        """The table of each label or, `samplewise`, of each sample."""
        if not self.multilabel:
            if samplewise:
                raise InputError(
                    "Samplewise metrics are not available outside of multilabel classification."
                )
            # One more class, with no rows, stands for every label that is not in the data.
            truth, predicted, mass = self.cells
            counts = one_against_rest(truth, predicted, len(self.classes) + 1, mass)
            chosen = slice(-1) if labels is None else positions(np.asarray(labels), self.classes)
            return Counts(*np.array(counts)[:, chosen])
        truth, predicted = self.truth, self.predicted
        if labels is not None:
            if (positions(labels := np.asarray(labels), self.classes) < 0).any():
                raise InputError(f"All labels must be columns, from 0 to {len(self.classes) - 1}.")
            truth, predicted = truth[:, labels], predicted[:, labels]
        if samplewise:
            counts = tabulate(truth, predicted)
            return (
                counts if self.weight is None else Counts(*(cell * self.weight for cell in counts))
            )
        design = SamplingDesign(count=targets.floats(self.weight))
        return LabelSample(
            range(truth.shape[1]), ClassColumns(truth, predicted=predicted), design
        ).tables.counts


def accuracy_score(
    y_true: object, y_pred: object, *, normalize: bool = True, sample_weight: object = None
) -> float:
    """The share, or number, of samples that are predicted exactly."""
    pair = Pair.of(y_true, y_pred, sample_weight)
    if pair.multilabel:
        rows = Predictions(
            pair.truth, pair.predicted, None, 0, SamplingDesign(targets.floats(pair.weight))
        )
        total = len(pair.truth) if pair.weight is None else pair.weight.sum()
        share = float(declared.subset_accuracy(AtHand(rows)).value)
        return float(
            share if normalize else round(share * total) if pair.weight is None else share * total
        )
    ratio = declared.accuracy().ratio(pair.tables())
    return float(ratio.value if normalize else ratio.part)


def balanced_accuracy_score(
    y_true: object, y_pred: object, *, sample_weight: object = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes in `y_true`; `adjusted` moves chance to 0."""
    pair = Pair.of(y_true, y_pred, sample_weight)
    ratio = declared.balanced_accuracy().ratio(_class_tables(pair))
    if ratio.of < len(pair.classes):
        warnings.warn("y_pred contains classes not in y_true", stacklevel=2)
    with np.errstate(all="ignore"):
        return float((ratio.part - 1) / np.float64(ratio.of - 1) if adjusted else ratio.value)


def _class_tables(pair: Pair) -> Counts:
    truth, predicted, mass = pair.cells
    return one_against_rest(truth, predicted, len(pair.classes), mass).floats()


def matthews_corrcoef(y_true: object, y_pred: object, *, sample_weight: object = None) -> float:
    """The Matthews correlation coefficient, or 0 where it is undefined."""
    value = float(declared.mcc().ratio(_class_tables(Pair.of(y_true, y_pred, sample_weight))).value)
    return value if np.isfinite(value) else 0.0


def cohen_kappa_score(
    y1: object,
    y2: object,
    *,
    labels: ArrayLike | None = None,
    weights: str | None = None,
    sample_weight: object = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Cohen's kappa, plain or with `"linear"` or `"quadratic"` weights."""
    one_of("weights", weights, None, "linear", "quadratic")
    (truth, predicted, mass), size = Pair.of(y1, y2, sample_weight).cells_of(labels)
    with np.errstate(all="ignore"):
        if weights is None:
            value = (
                declared.kappa()
                .ratio(one_against_rest(truth, predicted, size, mass).floats())
                .value
            )
        else:
            formula = declared.kappa_linear if weights == "linear" else declared.kappa_quadratic
            value = formula(
                AtHand(Predictions(truth, predicted, None, size, SamplingDesign(count=mass)))
            ).value
    if np.isfinite(value):
        return float(value)
    undefined(f"Cohen's kappa is undefined, and is set to {replace_undefined_by}.")
    return replace_undefined_by


def confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    labels: ArrayLike | None = None,
    sample_weight: object = None,
    normalize: str | None = None,
) -> Array:
    """A row for each true class and a column for each predicted one."""
    one_of("normalize", normalize, None, "true", "pred", "all")
    pair = Pair.of(y_true, y_pred, sample_weight)
    (truth, predicted, mass), size = pair.cells_of(labels)
    matrix = pair.typed(np.zeros((size, size)))
    matrix[truth, predicted] = mass
    if size == 1:
        warnings.warn(
            "A single label was found in 'y_true' and 'y_pred'. Pass all in `labels`.", stacklevel=2
        )
    if normalize is None:
        return matrix
    totals = matrix.sum({"true": 1, "pred": 0}.get(normalize), keepdims=True)
    shares = np.zeros(matrix.shape)
    np.divide(matrix, totals, out=shares, where=totals > 0)
    return shares


def multilabel_confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    sample_weight: object = None,
    labels: ArrayLike | None = None,
    samplewise: bool = False,
) -> Array:
    """`[[tn, fp], [fn, tp]]` for each label, or for each sample."""
    pair = Pair.of(y_true, y_pred, sample_weight)
    c = pair.tables(labels, samplewise=samplewise)
    return pair.typed(np.stack([c.tn, c.fp, c.fn, c.tp], axis=-1).reshape(-1, 2, 2))
