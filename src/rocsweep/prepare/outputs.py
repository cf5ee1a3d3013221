"""Reads each model's columns against a truth that has one class in each row."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.scores import Scores
from rocsweep.core.types import Array, Label
from rocsweep.prepare.answers import Answers, read_answers
from rocsweep.prepare.checking import CheckedRows
from rocsweep.prepare.classes import check_no_surplus, with_columns
from rocsweep.prepare.indicators import indicator, indicators
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.models import ModelReading
from rocsweep.prepare.numbers import as_matrix
from rocsweep.prepare.positives import positive_label, with_declared, with_second_class
from rocsweep.prepare.request import SCORED, LabelRules, listed
from rocsweep.prepare.scores import of_classes, only_zero_and_one, read_scores, settled
from rocsweep.prepare.selection import Model
from rocsweep.readers.columns import Column
from rocsweep.samples.sample import Units


class ScoreOutput(NamedTuple):
    scores: Scores
    units: Units
    reading: ModelReading


class MatrixOutput(NamedTuple):
    matrix: Array  # with a column for each class in turn
    units: Units
    reading: ModelReading


ModelOutput = Answers | ScoreOutput | MatrixOutput


def read_outputs(rows: CheckedRows, labels: Labels) -> tuple[Labels, dict[str, ModelOutput]]:
    """The labels among all the classes, of which columns may declare more; and the outputs."""
    rules = rows.request.rules
    wide = {
        name: model.group for name, model in rows.models.items() if len(model.group.columns) > 1
    }
    for name in wide:
        _check_may_be_wide(name, rows)
    labels, orders = with_columns(with_declared(labels, rules), wide, rules.classes)
    if len(labels.classes) == 1 and not rows.request.scored:
        labels = with_second_class(labels, rules, next(iter(rows.models.values())).group.columns[0])
    positive = labels.finder.find(positive_label(labels, rules)) if rules.positives else None
    outputs: dict[str, ModelOutput] = {}
    for name, model in rows.models.items():
        if model.kind not in SCORED:
            column = (
                _of_one_hot(model, labels, orders[name]) if name in wide else model.group.columns[0]
            )
            outputs[name] = read_answers(name, column, labels, positive, rules, rows.new_filter())
        elif name in wide:
            outputs[name] = _matrix(name, rows, labels, orders[name])
        else:
            outputs[name] = _scores(name, rows)
    answers = (each for each in outputs.values() if isinstance(each, Answers))
    if not rows.request.partial:
        check_excluded(labels, rules, [label for each in answers for label in each.excluded])
    return labels, outputs


def _check_may_be_wide(name: str, rows: CheckedRows) -> None:
    model = rows.models[name]
    if model.kind == "score" and len(model.group.columns) == 2 and not rows.request.per_class:
        raise InputError(
            f"{name!r} has 2 columns, but needs one value for each row. Pick one column, such as "
            "`p[:, 1]`; pass a column for each class as `probabilities` or `logits`; or pass "
            "several models as a dict."
        )
    for column in model.group.columns if model.kind == "predicted" else ():
        indicator(column)  # which refuses all but one-hot columns


def check_excluded(labels: Labels, rules: LabelRules, predicted: Collection[Label]) -> None:
    """What is left in `exclude` is not in the truth, and so must be among the predictions."""
    for label in listed(rules.exclude):
        if label not in predicted:
            raise InputError(
                f"{label!r} is to be excluded, but the labels are {labels.described()}."
            )


def _of_one_hot(model: Model[Column], labels: Labels, order: Sequence[int]) -> Column:
    columns = model.group.columns
    has, missing = indicators([columns[at] for at in order])
    codes = np.where(has.sum(-1) == 1, has.argmax(-1), len(order))
    gaps = None if missing is None else np.asarray(missing.any(-1))
    levels, first = [*labels.classes, "not one class"], columns[0]
    return Column(model.name, codes, levels, gaps, first.place, repeats=first.repeats)


def _scores(name: str, rows: CheckedRows) -> ScoreOutput:
    model, gaps = rows.models[name], rows.new_filter()
    (column,) = model.group.columns
    scores, missing, units = read_scores(column, model.kind, rows.request.rules.levels)
    gaps.missing(column, missing)
    units, notes = settled(
        name, model.kind, units, scores.low, scores.high, only_zero_and_one(scores.values)
    )
    return ScoreOutput(scores, units, ModelReading(gaps, notes))


def _matrix(name: str, rows: CheckedRows, labels: Labels, order: list[int]) -> MatrixOutput:
    model, gaps = rows.models[name], rows.new_filter()
    matrix, cells = as_matrix(model.group)
    if cells is not None:
        for column, missing in zip(model.group.columns, cells.T, strict=True):
            gaps.missing(column, missing)
        incomplete = cells.any(-1)
        matrix[incomplete] = matrix[incomplete.argmin()]  # so that they look like the others
    matrix = matrix if order == sorted(order) else matrix[:, order]
    if model.group.named and rows.request.rules.classes is None:
        check_no_surplus(labels, [model.group.columns[at].name for at in order], matrix)
    matrix, units, notes = of_classes(name, model.kind, matrix)
    return MatrixOutput(matrix, units, ModelReading(gaps, notes))
