"""The short path for arrays passed directly: truth, one score or prediction, and weights."""

from collections.abc import Sequence
from typing import Any

from rocsweep.core.design import Design
from rocsweep.core.scores import Scores
from rocsweep.core.types import Array, Label
from rocsweep.inputs.columns import Column, as_column, check_alignment, check_lengths
from rocsweep.inputs.labels import Labels, as_labels, positive_class, zero_one
from rocsweep.inputs.numbers import as_amounts, as_scores, checked_design

_UNWEIGHTED = Design()


def aligned(
    truth: Any, other: Any, name: str, weight: Any, *, whole: bool = True
) -> tuple[Column, Column, Design]:
    """Two columns of equal length, and their weights: as given, unless these are the
    `whole` data.
    """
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
    return columns[0], columns[1], checked_design(Design(weights))[0] if whole else Design(weights)


def weighted_labels(
    columns: Sequence[Column], design: Design
) -> tuple[Labels, Design, Array | None]:
    """Labels with none missing. Rows of no weight are dropped, so that their classes go too."""
    labels = as_labels(columns)
    for column, missing in zip(columns, labels.missing, strict=True):
        if missing is not None:
            raise column.refuse_missing(missing)
    if design.weight is None or design.weight.all() or not design.weight.any():
        return labels, design, None
    rows = design.weight.nonzero()[0]
    return labels.take(rows), design.take(rows), rows


def scored(
    truth: Any, score: Any, positive: Label, weight: Any, *, whole: bool = True
) -> tuple[Array, Scores, Design, list[Label]]:
    """Boolean truth, scores, weights, and the names of the negative and the positive class."""
    labelled, numbered, design = aligned(truth, score, "score", weight, whole=whole)
    scores, missing = as_scores(numbered)
    if missing is not None:
        raise numbered.refuse_missing(missing)
    if (actual := zero_one(labelled, positive)) is not None:
        return actual, scores, design, [False, True] if actual is labelled.values else [0, 1]
    labels, design, rows = weighted_labels([labelled], design)
    at, classes = positive_class(labels, positive)
    return labels.codes[0] == at, scores if rows is None else scores.take(rows), design, classes
