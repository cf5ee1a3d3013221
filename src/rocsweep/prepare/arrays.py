"""The short path for arrays passed directly: truth, one score or prediction, and weights."""

from collections.abc import Sequence

import numpy as np

from rocsweep.core.design import SamplingDesign
from rocsweep.core.scores import Scores
from rocsweep.core.types import Array, Label
from rocsweep.prepare.answers import check_same_terms
from rocsweep.prepare.classes import declared
from rocsweep.prepare.indicators import zero_one
from rocsweep.prepare.labels import Labels, exact_labels, in_order
from rocsweep.prepare.numbers import as_amounts, as_scores, checked_design
from rocsweep.prepare.positives import positive_class
from rocsweep.readers.columns import Column, as_column, check_alignment, check_lengths

_UNWEIGHTED = SamplingDesign()


def aligned(
    truth: object, other: object, name: str, weight: object, *, whole: bool = True
) -> tuple[Column, Column, SamplingDesign]:
    """Two columns of equal length and their weights, less the rows of no weight."""
    columns = [as_column(truth, "truth"), as_column(other, name)]
    if weight is not None:
        columns.append(as_column(weight, "weight"))
    check_lengths(columns)
    if weight is not None or hasattr(truth, "iloc"):
        check_alignment([("truth", truth), (name, other), ("weight", weight)])
    if weight is None:
        return columns[0], columns[1], _UNWEIGHTED
    weights, missing = as_amounts(columns[2], "weight")
    if missing is not None:
        raise columns[2].refuse_missing(missing)
    design, absent = checked_design(SamplingDesign(weights), whole=whole)
    if absent is None or absent.all() or not absent.any():
        return columns[0], columns[1], design
    rows = np.flatnonzero(~absent)
    return columns[0].take(rows), columns[1].take(rows), design.take(rows)


def complete_labels(column: Column, design: SamplingDesign) -> Labels:
    """Labels with none missing, and without the classes of rows that `aligned` dropped."""
    labels = exact_labels(column)
    if labels.missing is not None:
        raise column.refuse_missing(labels.missing)
    return labels if design.weight is None else labels.take(np.arange(len(design.weight)))


def numbered_alike(
    actual: Column, said: Column, design: SamplingDesign, classes: Sequence[Label] | None
) -> tuple[Labels, Array]:
    """The truth among the classes of both columns, and the predictions' positions among those."""
    truth, predicted = (complete_labels(each, design) for each in (actual, said))
    union = in_order({*truth.classes, *predicted.classes})
    if not set(predicted.classes) <= set(truth.classes) and len(union) > 2:
        check_same_terms(said.name, predicted.sizes(), truth, declared=classes is not None)
    place = {label: at for at, label in enumerate(union)}
    truth, predicted = (x.among(union, [place[y] for y in x.classes]) for x in (truth, predicted))
    if classes is not None:
        truth, predicted = declared(truth, classes), declared(predicted, classes)
    return truth, predicted.codes


def scored(
    truth: object, score: object, positive: Label, weight: object, *, whole: bool = True
) -> tuple[Array, Scores, SamplingDesign, list[Label]]:
    """Boolean truth, scores, weights, and the names of the negative and the positive class."""
    labelled, numbered, design = aligned(truth, score, "score", weight, whole=whole)
    scores, missing = as_scores(numbered)
    if missing is not None:
        raise numbered.refuse_missing(missing)
    if (actual := zero_one(labelled, positive)) is not None:
        return actual, scores, design, [False, True] if actual is labelled.values else [0, 1]
    labels = complete_labels(labelled, design)
    at, classes = positive_class(labels, positive)
    return labels.codes == at, scores, design, classes
