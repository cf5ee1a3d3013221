"""What sets rows apart when it is decided what they mean: labels, missing values and extremes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.types import Array
from rocsweep.prepare.indicators import indicators, zero_one
from rocsweep.prepare.labels import distinct
from rocsweep.prepare.numbers import as_matrix, as_scores
from rocsweep.prepare.request import SCORED, Request
from rocsweep.prepare.scores import read_scores
from rocsweep.prepare.selection import (
    MOST_MODELS,
    ColumnGroup,
    LoadedColumns,
    Model,
    spread,
)
from rocsweep.readers.codes import recode
from rocsweep.readers.columns import Column, side_by_side
from rocsweep.samples.description import AmountRole

ORDINARY = 50  # rows that are kept as witnesses, though nothing sets them apart


@dataclass
class Traits:
    """What tells rows apart, and which of them are witnesses."""

    request: Request
    codes: list[Array] = field(default_factory=list)
    witnesses: list[int] = field(default_factory=list)
    complete: bool = True  # rows with the same codes are alike to every metric

    def of_all(self, loaded: LoadedColumns) -> None:
        truth = spread(loaded.truth)
        self.labels(truth.columns, by_position=True)
        for model in loaded.models:
            lists = any(column.values.ndim > 1 for column in model.group.columns)
            alone = model.kind == "predicted" and len(truth.columns) == 1
            for each in model.separated() if model.separable and (lists or alone) else [model]:
                self.model(replace(each, group=spread(each.group)))
        for role, group in loaded.others.items():
            if role in get_args(AmountRole):
                values = self.numbers(group)
                self.codes += (
                    [values == 0] if role in ("weight", "count") and not values.all() else []
                )
                self.complete &= role in ("weight", "count")
            else:
                self.codes += map(_codes, group.columns)
                self.complete &= role in ("by", "fold")
        for group in loaded.numbers.values():
            self.numbers(group)
            self.complete = False

    def model(self, model: Model[Column]) -> None:
        if model.kind == "predicted":
            self.labels(model.group.columns, by_position=False)
            return
        self.complete, columns = False, model.group.columns
        if len(columns) > 1 and model.kind != "score":
            self.matrix(*as_matrix(model.group))
        elif model.kind not in SCORED:
            self.numbers(model.group)
        else:
            read = [read_scores(x, model.kind, self.request.rules.levels) for x in columns]
            for column, (scores, missing, units) in zip(columns, read, strict=True):
                self.column(scores.values, missing)
                if units.limits:
                    kinds = [str(level).strip() in units.limits for level in column.levels or ()]
                    self.codes.append(recode(column.values, np.cumsum(kinds) * kinds))
            if len(read) > 1:
                gaps = side_by_side([each.missing for each in read], len(columns[0].values))
                self.matrix(np.array([each.scores.values for each in read]).T, gaps)

    def labels(self, columns: Sequence[Column], *, by_position: bool) -> None:
        """Of several indicators, only how many a row has matters, and which if it has just one."""
        try:
            has, missing = indicators(columns) if len(columns) > 1 else (None, None)
        except InputError:
            has = None
        if has is None:
            self.codes += map(_codes, columns)
            return
        self.complete, many = False, np.minimum(has.sum(-1), 2)
        self.codes.append(
            np.where(many == 1, has.argmax(-1) + 2, many // 2) if by_position else many
        )
        self.gaps(missing)

    def numbers(self, group: ColumnGroup[Column]) -> Array:
        scores, missing = as_scores(group.columns[0])
        self.column(scores.values, missing)
        return scores.values

    def column(self, values: Array, missing: Array | None) -> None:
        rows = None if missing is None else np.flatnonzero(~missing)
        self.codes += [] if missing is None else [missing]
        self.extremes(values if rows is None else values[rows], rows)

    def matrix(self, values: Array, missing: Array | None) -> None:
        self.gaps(missing)
        rows = None if missing is None else np.flatnonzero(~missing.any(-1))
        whole = values if rows is None else values[rows]
        with np.errstate(invalid="ignore"):
            for each in (whole.min(-1), whole.max(-1), whole.sum(-1)):
                self.extremes(each, rows)
        for at in range(values.shape[1]) if values.shape[1] <= MOST_MODELS else ():
            rows = None if missing is None else np.flatnonzero(~missing[:, at])
            self.extremes(values[:, at] if rows is None else values[rows, at], rows)

    def extremes(self, values: Array, rows: Array | None) -> None:
        """The least, the greatest, and one that is neither 0 nor 1."""
        if len(values):
            found = [values.argmin(), values.argmax()]
            if np.isin(values[:ORDINARY], (0, 1)).all():
                found.append(((values != 0) & (values != 1)).argmax())
            else:
                found.append(np.isin(values[:ORDINARY], (0, 1)).argmin())
            self.witnesses += map(int, found if rows is None else rows[found])

    def gaps(self, missing: Array | None) -> None:
        if missing is not None:
            codes, some = np.zeros(len(missing), np.intp), missing.any(-1)
            packed = np.packbits(missing[some], axis=-1)
            codes[some] = np.unique(packed, axis=0, return_inverse=True)[1].ravel() + 1
            self.codes.append(codes)


def _codes(column: Column) -> Array:
    return distinct(column).codes if (plain := zero_one(column)) is None else plain
