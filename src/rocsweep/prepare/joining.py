"""Joins tables that hold the truth and the models for the same rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rocsweep.core.errors import InputError, counted, listing
from rocsweep.core.machine import check_polars
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Label
from rocsweep.prepare.labels import differing_rows
from rocsweep.prepare.matching_ids import Keys, Some, check_same_size, check_unique, read_with_ids
from rocsweep.prepare.request import SCORED, Request
from rocsweep.prepare.selection import ColumnGroup, Item, LoadedColumns, Selection
from rocsweep.prepare.shares import Share
from rocsweep.readers.columns import Column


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


class Faults(NamedTuple):
    """How a table differs from the anchor, which is the first."""

    rows: int
    repeated: Some = Some()
    lacking: Some = Some()
    added: Some = Some()
    differing: Mapping[tuple[str, str, str], Some] = {}  # by role, column and the earlier table


def joined(shares: Sequence[Share], ids: Sequence[Label], request: Request) -> LoadedColumns:
    check_polars()
    parts, keys = [], []
    for table, planned in shares:
        columns, own = read_with_ids(table, planned.wanted, ids)
        parts.append(planned.filled(columns))
        keys.append(own)
    loaded, faults = aligned(parts, keys)
    return replace(loaded, notes=on_joining(shares, ids, faults, request), ids=keys[0].named)


def side_by_side(parts: Sequence[Selection[Item]]) -> Selection[Item]:
    """A column that several tables have is taken from the first."""
    return Selection(
        parts[0].truth,
        [model for part in parts for model in part.models],
        {role: group for part in reversed(parts) for role, group in part.others.items()},
        {name: group for part in reversed(parts) for name, group in part.numbers.items()},
        listing((part.source for part in parts), 3),
    )


def aligned(
    parts: Sequence[LoadedColumns], keys: Sequence[Keys]
) -> tuple[LoadedColumns, list[Faults]]:
    """The anchor says which rows there are."""
    anchor, found = keys[0], [parts[0]]
    faults = [Faults(anchor.size, anchor.repeated())]
    for part, own in zip(parts[1:], keys[1:], strict=True):
        rows, lacking, added, (in_anchor, repeated) = anchor.match(own)
        if in_anchor.rows:
            faults[0] = Faults(anchor.size, in_anchor)
        found.append(part if rows is None else part.map(partial(_aligned, rows=rows)))
        differing = dict(_differing(found, anchor, lacking)) if anchor.size else {}
        faults.append(Faults(own.size, repeated, anchor.some(lacking), own.some(added), differing))
    return side_by_side(found), faults


def on_joining(
    shares: Sequence[Share], ids: Sequence[Label], faults: Sequence[Faults], request: Request
) -> list[Note]:
    """What is to be said, unless a fault is to be refused."""
    anchor, notes = shares[0].table.source, list[Note]()
    if len(shares) > 1:
        notes.append(Joined(tuple(ids), anchor if shares[0].planned.truth.columns else None))
    for share, own in zip(shares, faults, strict=True):
        source = share.table.source
        check_unique(source, own.repeated)
        if not ids:
            check_same_size((anchor, faults[0].rows), (source, own.rows))
        if own.lacking.rows == faults[0].rows:
            raise InputError(
                f"{anchor} and {source} have no id in common: the first has {own.lacking} and the "
                f"second {own.added}. Write both alike or, if their rows are in the same order, "
                'pair them with `id="row"`.'
            )
        _check_unmatched(anchor, share, own, request)
        _check_agreement(source, own)
        notes += [IdsAdded(source, own.added.rows, anchor)] if own.added.rows else []
    return notes + [note for each in shares for note in (*each.table.notes, *each.planned.notes)]


def _check_unmatched(anchor: str, share: Share, faults: Faults, request: Request) -> None:
    rules, hard = request.rules, all(model.kind not in SCORED for model in share.planned.models)
    found = [
        f"{verb} {counted(some.rows, 'id')} ({some})"
        for verb, some in (("lacks", faults.lacking), ("adds", faults.added))
        if some.rows
    ]
    if found and not rules.drop_missing and not (rules.missing_wrong and hard):
        wrong = "count what it lacks as wrong with `missing_wrong`, " * (
            hard and faults.lacking.rows > 0
        )
        raise InputError(
            f"Beside {anchor}, {share.table.source} {' and '.join(found)}. Check the step that "
            f"wrote it, {wrong}or leave those rows out with `drop_missing`."
        )


def _check_agreement(source: str, faults: Faults) -> None:
    for (role, name, earlier), some in faults.differing.items():
        hint = f" If the second holds predictions there, name {name!r} in `predicted` too."
        raise InputError(
            f"{earlier} and {source} disagree on {name!r} in {counted(some.rows, 'row')} ({some}). "
            f"Check that they are of the same cases.{hint if role == 'truth' else ''}"
        )


def _aligned(column: Column, rows: Array) -> Column:
    """The column in the anchor's order, with a missing value where it has no row."""
    column, absent = column.take(rows), rows < 0
    if absent.any() and column.values.ndim == 2:
        column.values[absent] = np.nan
    elif absent.any():
        column.missing = absent if column.missing is None else column.missing | absent
    return column


def _differing(
    parts: Sequence[LoadedColumns], keys: Keys, lacking: Array
) -> Iterator[tuple[tuple[str, str, str], Some]]:
    """Columns that the last table shares with an earlier one must say the same of each row."""
    *earlier, last = parts
    for role, group in _shared(last).items():
        first = next((each for each in earlier if role in _shared(each)), None)
        if first is None:
            continue
        for theirs, own in zip(_shared(first)[role].columns, group.columns, strict=False):
            if len(rows := np.setdiff1d(differing_rows(theirs, own), lacking)):
                yield (role, own.name, str(first.source)), keys.some(rows)


def _shared(part: LoadedColumns) -> dict[str, ColumnGroup[Column]]:
    return {
        "truth": part.truth,
        **{str(role): x for role, x in part.others.items() if role != "scan"},
        **part.numbers,
    }
