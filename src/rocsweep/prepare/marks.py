"""Samples of rows that were marked already."""

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.prepare.answers import WRONG_OR_DROP, InvalidAnswers
from rocsweep.prepare.checking import CheckedRows
from rocsweep.prepare.models import Built, ModelReading, Problem, built
from rocsweep.prepare.numbers import as_scores
from rocsweep.prepare.scores import only_zero_and_one
from rocsweep.samples.marks import MarkColumns, MarkSample


def samples_of(rows: CheckedRows) -> tuple[Problem, dict[str, Built]]:
    rules, found = rows.request.rules, {}
    if rules.declared or rules.exclude is not None:
        raise InputError(
            "Marks have no classes, so `classes`, `positive`, `exclude` and `background` do not "
            "apply. Leave them out."
        )
    for name, model in rows.models.items():
        if len(model.group.columns) > 1:
            raise InputError(f"{name!r} has several numbers in each row. Give one mark for each.")
        (column,), gaps = model.group.columns, rows.new_filter()
        scores, missing = as_scores(column)
        marks = scores.values.astype(np.float64, copy=False)
        marks = marks if missing is None else np.where(missing, 0, marks)
        if scores.low < 0 or scores.high > 1:
            bad = (marks < 0) | (marks > 1)
            raise column.refuse(
                bad, "must hold marks from 0 to 1, but has", "Divide them by the full mark."
            )
        reading = ModelReading(gaps)
        if missing is not None and rules.missing_wrong:
            note = InvalidAnswers.of(name, {None: column.rows_in(missing)})
            reading = ModelReading(gaps, [note], invalid=note.rows)
        else:
            gaps.missing(column, missing, WRONG_OR_DROP)
        found[name] = MarkColumns(marks, rows.numbers), reading
    partial = any(not only_zero_and_one(held.mark) for held, _ in found.values())
    return Problem("marks", ()), {
        name: built(name, MarkSample(held, rows.design, partial), reading)
        for name, (held, reading) in found.items()
    }
