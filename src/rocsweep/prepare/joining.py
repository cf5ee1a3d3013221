"""Joins tables that hold the truth and the models for the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rocsweep.core.errors import InputError, counted, listing
from rocsweep.core.machine import check_polars
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Label
from rocsweep.prepare.labels import differing_rows
from rocsweep.prepare.matching_ids import Keys, Matched, read_with_ids
from rocsweep.prepare.planning import names_in
from rocsweep.prepare.request import SCORED, Request
from rocsweep.prepare.selection import ColumnGroup, LoadedColumns, Selection
from rocsweep.prepare.shares import Share, shares_of
from rocsweep.readers.columns import Column
from rocsweep.readers.files import FileOptions
from rocsweep.readers.names import matches


@dataclass(frozen=True)
class Joined(Note):
    ids: tuple[Label, ...]  # none, if by position
    truth: str | None  # the table that it is from

    def __str__(self) -> str:
        how = f"Joined on {listing(self.ids)}" if self.ids else "Paired by position"
        return f"{how}, with the truth from {self.truth}." if self.truth else f"{how}."


@dataclass(frozen=True)
class IdsAdded(Note):
    source: str
    rows: int
    anchor: str

    def __str__(self) -> str:
        return (
            f"Left out {counted(self.rows, 'row')} of {self.source} whose id is not in "
            f"{self.anchor}."
        )


def joined(data: Mapping[str, object], request: Request, options: FileOptions) -> LoadedColumns:
    """The first table that has the truth says which rows there are."""
    check_polars()
    shares, ids = shares_of(data, request, options), names_in(request.columns.id)
    by_position = ids == ["row"] and not all(matches("row", each.table.names) for each in shares)

    def load(share: Share) -> tuple[LoadedColumns, Keys]:
        columns, keys = read_with_ids(share.table, share.planned.wanted, [] if by_position else ids)
        return share.planned.filled(columns), keys

    first, keys = load(shares[0])
    keys.check_unique()
    parts, notes = [first], list[Note]()
    for part, own in map(load, shares[1:]):
        matched = keys.match(own)
        notes += _on_unmatched(keys, own, matched, part, request)
        parts.append(
            part if matched.rows is None else part.map(partial(_aligned, rows=matched.rows))
        )
        _check_agreement(parts, keys, matched.lacking)
    how = Joined(() if by_position else tuple(ids), first.source if first.truth.columns else None)
    notes += [note for each in shares for note in (*each.table.notes, *each.planned.notes)]
    return Selection(
        first.truth,
        [model for part in parts for model in part.models],
        {role: group for part in reversed(parts) for role, group in part.others.items()},
        {name: group for part in reversed(parts) for name, group in part.numbers.items()},
        listing((part.source for part in parts), 3),
        [how, *notes],
        keys.named,
    )


def _on_unmatched(
    keys: Keys, own: Keys, matched: Matched, part: LoadedColumns, request: Request
) -> list[Note]:
    rules, hard = request.rules, all(model.kind not in SCORED for model in part.models)
    if len(matched.lacking) == keys.size:
        raise InputError(
            f"{keys.source} and {own.source} have no id in common: the first has "
            f"{keys.shown(matched.lacking)} and the second {own.shown(matched.added)}. Write both "
            'alike or, if their rows are in the same order, pair them with `id="row"`.'
        )
    faults = [
        f"{verb} {counted(len(rows), 'id')} ({ids.shown(rows)})"
        for verb, rows, ids in (("lacks", matched.lacking, keys), ("adds", matched.added, own))
        if len(rows)
    ]
    if faults and not rules.drop_missing and not (rules.missing_wrong and hard):
        wrong = "count what it lacks as wrong with `missing_wrong`, " * (
            hard and len(matched.lacking) > 0
        )
        raise InputError(
            f"Beside {keys.source}, {own.source} {' and '.join(faults)}. Check the step that wrote "
            f"it, {wrong}or leave those rows out with `drop_missing`."
        )
    return [IdsAdded(own.source, len(matched.added), keys.source)] if len(matched.added) else []


def _aligned(column: Column, rows: Array) -> Column:
    """The column in the anchor's order, with a missing value where it has no row."""
    column, absent = column.take(rows), rows < 0
    if absent.any() and column.values.ndim == 2:
        column.values[absent] = np.nan
    elif absent.any():
        column.missing = absent if column.missing is None else column.missing | absent
    return column


def _check_agreement(parts: Sequence[LoadedColumns], keys: Keys, lacking: Array) -> None:
    """Columns that the last table shares with an earlier one must say the same of each row."""
    *earlier, last = parts
    for role, group in _shared(last).items():
        first = next((each for each in earlier if role in _shared(each)), None)
        if first is None:
            continue
        for theirs, own in zip(_shared(first)[role].columns, group.columns, strict=False):
            if len(rows := np.setdiff1d(differing_rows(theirs, own), lacking)):
                hint = (
                    f" If the second holds predictions there, name {own.name!r} in `predicted` too."
                )
                raise InputError(
                    f"{first.source} and {last.source} disagree on {own.name!r} in "
                    f"{counted(len(rows), 'row')} ({keys.shown(rows)}). Check that they are of the "
                    f"same cases.{hint if role == 'truth' else ''}"
                )


def _shared(part: LoadedColumns) -> dict[str, ColumnGroup[Column]]:
    return {
        "truth": part.truth,
        **{str(role): x for role, x in part.others.items() if role != "scan"},
        **part.numbers,
    }
