"""Decides whether several columns are one model or many, and one-hot truth or several labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.probability import sum_to_one, within_unit
from rocsweep.core.types import Array
from rocsweep.prepare.class_names import classes_of
from rocsweep.prepare.indicators import indicators
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.numbers import as_matrix, as_scores
from rocsweep.prepare.request import LabelRules, Request
from rocsweep.prepare.selection import Model, spread
from rocsweep.readers.columns import Column


@dataclass(frozen=True)
class OneHot(Note):
    def __str__(self) -> str:
        return "The truth has one label in each row, so it was read as one-hot classes."


@dataclass(frozen=True)
class ModelEach(Note):
    names: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{listing(self.names, 4)} are not named after classes, so each is a model; if they "
            "are one model's, list their `classes`."
        )


def for_columns(models: Sequence[Model[Column]], width: int) -> list[Model[Column]]:
    """The models, beside a truth of several columns, or of none."""

    def several(model: Model[Column]) -> bool:
        classes = any(len(column.levels or ()) > 2 for column in model.group.columns)
        return width == 0 or (model.kind == "predicted" and classes)

    return _arranged(models, several)


def for_labels(
    models: Sequence[Model[Column]], truth: Labels, rules: LabelRules
) -> tuple[list[Model[Column]], list[Note]]:
    """The models, beside a truth of one column."""
    notes: list[Note] = []

    def several(model: Model[Column]) -> bool:
        many = len(truth.classes) > 2
        if model.kind == "predicted":
            return True
        if model.kind == "score":
            return not (many and not rules.positives and _named_after(model, truth))
        if (
            many
            or rules.classes is not None
            or _named_after(model, truth)
            or not _rise_together(model)
        ):
            return False
        notes.append(ModelEach(tuple(model.group.names)))
        return True

    return _arranged(models, several), notes


def _arranged(
    models: Sequence[Model[Column]], several: Callable[[Model[Column]], bool]
) -> list[Model[Column]]:
    """A lone column is a model, and so is a column of lists. `several` judges any others."""
    found: list[Model[Column]] = []
    for model in models:
        columns = model.group.columns
        plainly = len(columns) == 1 or any(column.values.ndim == 2 for column in columns)
        found += model.separated() if model.separable and (plainly or several(model)) else [model]
    return [replace(model, group=spread(model.group)) for model in found]


@np.errstate(all="ignore")
def _rise_together(model: Model[Column]) -> bool:
    """Two models do, and the columns of one model's two classes move against each other."""
    first, second = (as_scores(column)[0].values[:100_000] for column in model.group.columns[:2])
    return bool(np.mean(first * second) > first.mean() * second.mean())


def _named_after(model: Model[Column], truth: Labels) -> bool:
    try:
        classes_of(model.group.names, truth.classes, truth.column.captions)
    except InputError:
        return False
    return model.group.named


def is_one_hot(truth: Array, models: Sequence[Model[Column]], request: Request) -> bool:
    """Whether each row has one label, and no model says that it could have had more."""
    if request.threshold is not None or (truth.sum(-1) != 1).any():
        return False
    return all(map(_chooses_one, models))


def _chooses_one(model: Model[Column]) -> bool:
    if model.kind == "logits" or len(model.group.columns) == 1:
        return True
    if model.kind == "predicted":
        return bool((indicators(model.group.columns)[0].sum(-1) <= 1).all())
    matrix, missing = as_matrix(model.group)
    matrix = matrix if missing is None else matrix[~missing.any(-1)]
    if not matrix.size or sum_to_one(matrix):
        return True
    low, high = matrix.min(), matrix.max()
    return model.kind == "probabilities" and low < 0 and not within_unit(low, high)  # logits
