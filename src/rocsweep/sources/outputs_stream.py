"""A stream of probabilities, logits or hard predictions, of any number of classes or labels.

Batches are read as `evaluate` reads arrays. What they mean is decided later, for all together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError, counted, listing
from rocsweep.core.types import Array
from rocsweep.prepare.assembly import assemble
from rocsweep.prepare.checking import check, checked_amounts
from rocsweep.prepare.labels import as_labels, distinct
from rocsweep.prepare.numbers import as_matrix
from rocsweep.prepare.planning import Planner
from rocsweep.prepare.request import Columns, LabelRules, Output, Request
from rocsweep.prepare.row_filter import RowFilter
from rocsweep.prepare.selection import ColumnGroup, LoadedColumns, end_to_end, spread
from rocsweep.readers.codes import combinations, factorise
from rocsweep.readers.columns import Column
from rocsweep.readers.stacking import portable
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import AmountRole, Role
from rocsweep.samples.sample import RowSample

_HEAVIEST = 1e100  # The squares of weights must add up.


_Columns = tuple[str, ...] | int  # their names or, if those say nothing, their number


class _Form(NamedTuple):
    """What every batch of a stream must have in common."""

    kind: Output
    models: tuple[str, ...]  # if there are several
    outputs: tuple[_Columns, ...]
    truth: _Columns

    def __str__(self) -> str:
        def said(each: _Columns) -> str:
            return counted(each, "column") if isinstance(each, int) else listing(map(repr, each), 4)

        models = f" of {said(self.models)}" if self.models else ""
        outputs = "; ".join(map(said, self.outputs))
        return f"`{self.kind}`{models} in {outputs}, and truth in {said(self.truth)}"


class _Rows(NamedTuple):
    """Some rows, each of which may stand for several."""

    loaded: LoadedColumns  # the truth and the output, with a matrix as one column of lists
    sums: Array  # for each row, of those that it stands for: cases, weight and squared weight

    @property
    def size(self) -> int:
        return int(self.sums.shape[1])

    @property
    def kind(self) -> Output:
        return self.loaded.models[0].kind

    @property
    def groups(self) -> list[ColumnGroup[Column]]:
        return [self.loaded.truth, *(model.group for model in self.loaded.models)]

    @property
    def form(self) -> _Form:
        def columns(group: ColumnGroup[Column]) -> _Columns:
            first, *others = group.columns
            return (
                tuple(group.names)
                if others and group.named
                else len(group.columns) * first.values[0].size
            )

        truth, *outputs = map(columns, self.groups)
        names = tuple(model.name for model in self.loaded.models)
        return _Form(self.kind, names if len(names) > 1 else (), tuple(outputs), truth)

    def tallied(self) -> "_Rows":
        """A row for each combination of truth and prediction."""
        columns = [distinct(x).codes for group in self.groups for x in spread(group).columns]
        codes, cells = factorise(combinations(columns, self.size)[0])
        rows = np.empty(len(cells), np.intp)
        rows[codes] = np.arange(self.size)
        sums = np.array([tally(codes, len(cells), each) for each in self.sums])
        return _Rows(self.loaded.map(lambda column: portable(column.take(rows))), sums)


def _joined(parts: Sequence[_Rows]) -> _Rows:
    return _Rows(end_to_end([x.loaded for x in parts]), np.hstack([x.sums for x in parts]))


def _copied(group: ColumnGroup[Column]) -> ColumnGroup[Column]:
    if group.matrix is not None:
        name = group.names[0].removesuffix("[:, 0]")
        return ColumnGroup([Column(name, np.array(group.matrix))], named=False)
    return replace(
        group, columns=[portable(replace(x, values=x.values.copy())) for x in group.columns]
    )


def _check_complete(group: ColumnGroup[Column], request: Request, *, labels: bool) -> None:
    first, *others = columns = (group := spread(group)).columns
    if labels and not others:
        gaps = [as_labels(first, request.rules.declared).missing]
    else:
        gaps = [] if (cells := as_matrix(group)[1]) is None else list(cells.T)
    for column, missing in zip(columns, gaps, strict=False):
        if missing is not None and missing.any():
            raise column.refuse_missing(missing)


@dataclass
class OutputsStream:
    """Scores are kept. Hard predictions are tallied, so they take no more room as rows come."""

    parts: list[_Rows] = field(default_factory=list)
    rows: int = 0
    waiting: int = 0  # rows that have not been tallied with the first part
    weighted: bool = False

    @classmethod
    def of(cls, request: Request) -> "OutputsStream":
        """One batch, checked."""
        loaded = Planner(request).plan().filled([])
        size = len(next(loaded.columns()).values)
        weight = checked_amounts(loaded, RowFilter(drop_missing=False), whole=False)[0].weight
        if weight is not None and weight.max() > _HEAVIEST:
            raise InputError(f"`weight` reaches {weight.max():.3g}. Keep it within {_HEAVIEST:g}.")
        _check_complete(loaded.truth, request, labels=True)
        for model in loaded.models:
            _check_complete(model.group, request, labels=not request.scored)
        models = [replace(model, group=_copied(model.group)) for model in loaded.models]
        own = replace(loaded, truth=_copied(loaded.truth), models=models, others={})
        sums = (
            np.broadcast_to(1.0, (3, size))
            if weight is None
            else np.array([weight > 0, weight, weight**2])
        )
        return cls([_Rows(own, sums)], size, size, weight is not None)

    def merge(self, other: "OutputsStream") -> None:
        new = other.parts[0].form
        if self.parts and (first := self.parts[0].form) != new:
            raise InputError(f"This is {new}, but earlier rows were {first}. Keep to one.")
        self.parts += other.parts
        self.rows, self.weighted = self.rows + other.rows, self.weighted or other.weighted
        self.waiting += sum(each.size for each in other.parts)
        # Tallying takes time for every combination so far, so it waits for as many new rows.
        if new.kind == "predicted" and self.waiting >= self.parts[0].size:
            self.parts, self.waiting = [_joined(self.parts).tallied()], 0

    def dataset(self, rules: LabelRules, threshold: float | None) -> Dataset[RowSample]:
        """The rows so far. Later batches do not change it."""
        rows = _joined(self.parts)
        amounts: dict[AmountRole, Array] = {"weight": rows.sums[1]} if self.weighted else {}
        loaded, kind = rows.loaded, rows.kind
        request = Request(Columns(**{"truth": "truth", kind: kind}), rules, threshold)
        if not request.scored:
            loaded, amounts = _with_counts(rows.tallied(), weighted=self.weighted)
        others: dict[Role, ColumnGroup[Column]] = {
            role: ColumnGroup([Column(role, each)]) for role, each in amounts.items()
        }
        return assemble(check(replace(loaded, others=others), request))


def _with_counts(rows: _Rows, *, weighted: bool) -> tuple[LoadedColumns, dict[AmountRole, Array]]:
    n, mass, square = rows.sums
    if not weighted:
        return rows.loaded, {"count": n}
    # One heavy row and n - 1 light ones have the same sums as the rows of the cell had.
    mean, others = mass / np.maximum(n, 1), np.maximum(n - 1, 0)
    deviation = np.sqrt(np.maximum(square / np.maximum(n, 1) - mean**2, 0))
    light = np.maximum(mean - deviation / np.sqrt(np.maximum(others, 1)), 0)
    return end_to_end([rows.loaded] * 2), {
        "weight": np.concatenate([mass - light * others, light]),
        "count": np.concatenate([n - others, others]),
    }
