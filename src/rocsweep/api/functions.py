"""One call from arrays to a number, a sweep or a confusion matrix."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rocsweep.core.counts import cross, tabulate
from rocsweep.core.errors import InputError
from rocsweep.core.rises import Rises
from rocsweep.core.types import Array, Label, Numbers
from rocsweep.metrics import CLASSES, of_scores
from rocsweep.metrics.reductions import Area, reduce
from rocsweep.prepare import arrays
from rocsweep.prepare.indicators import zero_one
from rocsweep.prepare.positives import positive_class
from rocsweep.results.confusion import Confusion
from rocsweep.results.number import as_number
from rocsweep.results.sweep import Sweep
from rocsweep.samples.one_vs_rest import OneVsRest
from rocsweep.samples.sample import Detail
from rocsweep.sources import device
from rocsweep.stats.class_means import mean_of_classes

_AUC, _AVERAGE_PRECISION = of_scores.auc(), of_scores.average_precision()


def _area(truth: object, score: object, positive: Label, weight: object, area: Area) -> Numbers:
    if (
        device.on_gpu(score)
        and (found := device.area_of(truth, score, positive, weight, area)) is not None
    ):
        return found
    actual, scores, design, _ = arrays.scored(truth, score, positive, weight)
    weighted = design.mass is not None
    blocks = (
        Rises(scores.ordering, actual, design.mass).blocks if weighted else scores.sweep(actual)
    )
    return reduce(blocks, [area])[0].value


def auc(truth: object, score: object, *, positive: Label = None, weight: object = None) -> float:
    """The area under the ROC curve: the chance that a positive outscores a negative.

    Args:
        truth: The true class of each row.
        score: A number for each row, higher meaning more positive.
        positive: The positive class. Booleans, 0/1 and -1/+1 need none.
        weight: The rows' relative weights.

    Returns:
        The area or, with a warning, NaN if only one class is present.

    >>> auc([0, 1, 0, 1], [1, 4, 8, 8])
    0.625
    """
    found = _area(truth, score, positive, weight, _AUC)
    return as_number(max(float(found), 0), "auc", _AUC.undefined)


def auc_ovr(
    truth: object,
    scores: object,
    *,
    classes: Sequence[Label] | None = None,
    weight: object = None,
    average: str | None = "macro",
) -> Any:
    """The AUC of each class against the rest.

    Args:
        truth: The true class of each row.
        scores: A column for each class. Each is ranked as it is.
        classes: Each column's class, unless the columns are named after theirs or column k is k's.
        weight: The rows' relative weights.
        average: `"macro"`, `"weighted"` or None. A class with no rows is left out of an average.

    Returns:
        The average or, with none, a dict by class.

    >>> auc_ovr([0, 1, 2, 2], [[8, 1, 1], [3, 4, 3], [2, 2, 6], [1, 5, 4]], average=None)
    {0: 1.0, 1: 0.6666666666666666, 2: 1.0}
    """
    if average not in ("macro", "weighted", None):
        raise InputError(f"`average` is {average!r}. Choose 'macro', 'weighted' or None.")
    names, values, sizes = _each_class(truth, scores, classes, weight)
    if average is None:
        return dict(zip(names, values.tolist(), strict=True))
    with np.errstate(invalid="ignore"):
        value, _ = mean_of_classes(values, sizes if average == "weighted" else 1.0)
    return as_number(value, "auc_ovr", _AUC.undefined)


def _each_class(
    truth: object, scores: object, classes: Sequence[Label] | None, weight: object
) -> tuple[Sequence[Label], Array, Numbers]:
    """The classes, their AUCs and their sizes."""
    from rocsweep.prepare.assembly import assemble
    from rocsweep.prepare.checking import check
    from rocsweep.prepare.planning import Planner
    from rocsweep.prepare.request import Columns, LabelRules, Request

    if (
        device.on_gpu(scores)
        and classes is None
        and (found := device.each_class(truth, scores, weight, _AUC))
    ):
        return range(len(found[0])), *found
    columns = Columns(truth=truth, score={"scores": scores}, weight=weight)
    request = Request(columns, LabelRules(classes=classes), per_class=True)
    rows = check(Planner(request).plan().filled([]), request)
    if len(rows.models["scores"].group.columns) == 1:
        raise InputError("`scores` needs a column for each class. For one column, use `auc`.")
    (sample,) = assemble(rows).models.values()
    assert isinstance(sample, OneVsRest)
    (areas,) = sample.estimate([CLASSES["auc"]], Detail.VALUE)
    return sample.classes, np.asarray(areas.value), sample.tables.counts.positives


def average_precision(
    truth: object, score: object, *, positive: Label = None, weight: object = None
) -> float:
    """The mean, over the positives, of the precision at each one's score.

    Args:
        truth: The true class of each row.
        score: A number for each row, higher meaning more positive.
        positive: The positive class. Booleans, 0/1 and -1/+1 need none.
        weight: The rows' relative weights.

    Returns:
        The mean or, with a warning, NaN if there are no positives.

    >>> average_precision(["ham", "spam", "ham", "spam"], [1, 2, 1, 0], positive="spam")
    0.75
    """
    found = _area(truth, score, positive, weight, _AVERAGE_PRECISION)
    return as_number(found, "average_precision", _AVERAGE_PRECISION.undefined)


def sweep(truth: object, score: object, *, positive: Label = None, weight: object = None) -> Sweep:
    """Sort the scores once, for any number of curves, areas and thresholds.

    Args:
        truth: The true class of each row.
        score: A number for each row, higher meaning more positive.
        positive: The positive class. Booleans, 0/1 and -1/+1 need none.
        weight: The rows' relative weights.

    Returns:
        A sweep, which later changes to the arrays do not affect.

    >>> sweep([0, 1, 0, 1], [1, 4, 8, 8]).roc().y.tolist()
    [0.0, 0.5, 1.0, 1.0]
    """
    actual, scores, design, classes = arrays.scored(truth, score, positive, weight)
    blocks = scores.sweep(actual, design, indexed=weight is not None)
    blocks.detach()
    return Sweep(blocks, classes, weighted=weight is not None)


def confusion(
    truth: object,
    predicted: object,
    *,
    positive: Label = None,
    weight: object = None,
    classes: Sequence[Label] | None = None,
) -> Confusion:
    """Tally true against predicted class.

    Args:
        truth: The true class of each row.
        predicted: The predicted class of each row.
        positive: Of two classes, the positive one. Booleans, 0/1 and -1/+1 need none.
        weight: The rows' weights, which are added up in place of the rows.
        classes: The order of the classes. It may add absent ones.

    Returns:
        The matrix, which gives any metric of hard predictions by name.

    >>> confusion([0, 1, 1], [0, 1, 0])["recall"]
    0.5
    >>> confusion(list("abca"), list("abcc"))["accuracy"]
    0.75
    """
    if device.on_gpu(predicted) and (cells := device.cells(truth, predicted, weight)):
        table = confusion(*cells[:2], positive=positive, weight=cells[2], classes=classes)
        return replace(
            table, cells=table.cells._replace(mass=table.cells.mass.astype(cells[2].dtype))
        )
    actual, said, design = arrays.aligned(truth, predicted, "predicted", weight)
    plain = zero_one(actual, positive) if classes is None else None
    if plain is not None and (flagged := zero_one(said, positive)) is not None:
        names = [False, True] if plain is actual.values else [0, 1]
        return Confusion.of(tabulate(plain, flagged, design.mass), names)
    labels, said_codes = arrays.numbered_alike(actual, said, design, classes)
    if positive is None and (len(labels.classes) > 2 or classes is not None):
        tallies = cross(labels.codes, said_codes, len(labels.classes), design.mass)
        return Confusion(labels.classes, tallies, False)
    at, found = positive_class(labels, positive)
    return Confusion.of(tabulate(labels.codes == at, said_codes == at, design.mass), found)
