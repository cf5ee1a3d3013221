"""Samples of rows that each have any set of labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core.errors import InputError, counted, listing
from rocsweep.core.note import Note
from rocsweep.core.scores import extent
from rocsweep.core.types import Array, Label
from rocsweep.prepare import classes as settle
from rocsweep.prepare.answers import WRONG_OR_DROP, InvalidAnswers
from rocsweep.prepare.checking import CheckedRows, Indicators
from rocsweep.prepare.indicators import indicators
from rocsweep.prepare.models import Built, ModelReading, Problem, no_values
from rocsweep.prepare.numbers import as_matrix
from rocsweep.prepare.request import SCORED
from rocsweep.prepare.row_filter import DROP
from rocsweep.prepare.scores import settled
from rocsweep.prepare.spellings import Finder
from rocsweep.prepare.thresholds import Cut, cut_of, given_thresholds, several_cuts
from rocsweep.samples.multilabel import LabelSample
from rocsweep.samples.one_vs_rest import ClassColumns
from rocsweep.samples.sample import Units


@dataclass(frozen=True)
class LabelGaps(Note):
    missing: tuple[tuple[Label, int], ...]

    def __str__(self) -> str:
        each = listing((f"{label} lacks {counted(n, 'row')}" for label, n in self.missing), 6)
        return f"Each label keeps the rows that have its truth: {each}."


def samples_of(rows: CheckedRows, truth: Indicators) -> tuple[Problem, dict[str, Built]]:
    rules = rows.request.rules
    if rules.lower or rules.exclude or rules.levels:
        raise InputError(
            "`lower`, `levels` and `exclude` do not apply to several labels. Leave them out."
        )
    labels = settle.label_names(truth.group, rules.classes)
    background = settle.positions(Finder(labels), rules.background, "background")
    columns = ClassColumns(truth.has, rows.numbers, known=truth.known)
    bare = LabelSample(labels, columns, rows.design, background=background)
    given = given_thresholds(
        rows.request, [x for x, own in rows.models.items() if own.kind in SCORED], labels
    )
    models = {name: _of_model(name, rows, truth, bare, given.get(name)) for name in rows.models}
    return Problem("labels", labels, background=[labels[at] for at in background]), models


def _of_model(
    name: str, rows: CheckedRows, truth: Indicators, bare: LabelSample, given: object
) -> Built:
    model, reading = rows.models[name], ModelReading(rows.new_filter(), _on_gaps(bare, rows))
    order = settle.label_columns(model.group, truth.group)
    if model.kind in SCORED:
        matrix, missing = as_matrix(model.group)
        low, high = extent(matrix.ravel("K"))
        units, notes = settled(name, model.kind, Units(logits=model.kind == "logits"), low, high)
        cuts = several_cuts(given, units, low, high) if isinstance(given, Mapping) else {}
        cut = Cut(None, None) if cuts else cut_of(given, model.kind, units, low, high)
        held = replace(bare.rows, scores=matrix[:, order])
        sample = replace(bare, rows=held, threshold=cut.threshold, units=units)
        sample = sample.at_each(cuts) if cuts else sample
        reading = replace(reading, notes=[*reading.notes, *notes], why=cut.why)
    else:
        matrix, missing = indicators(model.group.columns)
        sample = replace(bare, rows=replace(bare.rows, predicted=matrix[:, order]))
    if missing is not None:  # A prediction is needed only where there is a truth.
        missing = missing[:, order] & (True if truth.known is None else truth.known)
    if missing is None or not missing.any():
        return Built(sample, reading)
    hard = model.kind not in SCORED
    if hard and rows.request.rules.missing_wrong:
        note = InvalidAnswers.of(name, {None: int(_rows_with(missing, rows).sum())})
        reading = replace(reading, notes=[*reading.notes, note], invalid=note.rows)
        return Built(sample.failing(missing), reading)
    for at, own in zip(np.arange(missing.shape[1])[order], missing.T, strict=True):
        reading.gaps.refuse_missing(model.group.columns[at], own, WRONG_OR_DROP if hard else DROP)
    return _without_cells(name, sample, reading, missing)


def _without_cells(name: str, sample: LabelSample, reading: ModelReading, missing: Array) -> Built:
    partial = sample.knowing(~missing)
    assert partial.rows.known is not None
    answered = np.asarray(partial.rows.known.any(-1))
    if not answered.any():
        raise no_values(name)
    reading.gaps.leave_out(~answered, "missing")
    reading = replace(reading, partly=np.asarray(missing.any(-1)))
    return Built(partial, reading, sample.failing(missing))


def _rows_with(cells: Array, rows: CheckedRows) -> Array:
    """For each label."""
    return np.asarray(cells.sum(0) if rows.repeats is None else rows.repeats @ cells, np.int64)


def _on_gaps(sample: LabelSample, rows: CheckedRows) -> list[Note]:
    known = sample.rows.known
    if known is None or known.all():
        return []
    gaps = zip(sample.classes, _rows_with(~known, rows).tolist(), strict=True)
    return [LabelGaps(tuple((label, n) for label, n in gaps if n))]
