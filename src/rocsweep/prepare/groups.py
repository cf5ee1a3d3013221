"""Columns that sort rows into slices, folds or clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core import threads
from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Array
from rocsweep.prepare.binning import for_scan
from rocsweep.prepare.labels import Labels, as_labels
from rocsweep.readers.codes import combined, factorise, recode
from rocsweep.readers.columns import Column
from rocsweep.readers.text import MISSING_TEXT
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.description import GroupRole

MOST_GROUPS = 100_000
MISSING = "(missing)"
_MOST_SCANNED, _MOST_VALUES = 500, 200  # columns, and values in each


@dataclass(frozen=True)
class NotScanned(Note):
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"The scan passed over {listing(self.columns)}, with one value or over {_MOST_VALUES}."
        )


def slices(column: Column) -> Labels:
    """A missing value is a slice of its own, the last."""
    found = as_labels(column, groups=True, most=MOST_GROUPS)
    if found.missing is not None:
        codes = np.where(found.missing, len(found.classes), found.codes)
        found = replace(found, codes=codes, classes=[*found.classes, MISSING], missing=None)
    return found if column.order is None and not column.periods else found.only_used()


def scanned(columns: Sequence[Column]) -> tuple[list[Labels], list[Note]]:
    if len(columns) > _MOST_SCANNED:
        raise InputError(f"`scan` has {len(columns):,} columns. Name at most {_MOST_SCANNED}.")
    binned = threads.each(for_scan, columns)
    found = [slices(each) for each in binned if len(each.levels or ()) <= _MOST_VALUES]
    found = [each for each in found if len(each.classes) > 1]
    used = {each.column.name for each in found}
    passed_over = tuple(each.name for each in columns if each.name not in used)
    return found, [NotScanned(passed_over)] if passed_over else []


def groupings(columns: Mapping[GroupRole, Sequence[Labels]]) -> list[Grouping]:
    """Each column of a scan is a grouping of its own."""
    titled = "scan" in columns or sum(map(len, columns.values())) > 1
    found = (
        _grouping(role, own, titled=titled)
        for role, parts in columns.items()
        for own in ([[each] for each in parts] if role == "scan" else [parts])
    )
    return list({(each.role == "fold", *each.labels): each for each in found}.values())


def _grouping(role: GroupRole, parts: Sequence[Labels], *, titled: bool) -> Grouping:
    """The combinations of several columns that occur. `titled` puts column names in the labels."""
    names = [part.column.name for part in parts]
    texts = [
        [f"{name}={label}" if titled else str(label) for label in part.titles]
        for name, part in zip(names, parts, strict=True)
    ]

    def check_size(groups: int) -> None:
        if groups > MOST_GROUPS:
            raise InputError(f"`{role}` makes more than {MOST_GROUPS:,} groups. Use fewer columns.")

    columns = [(part.codes, own) for part, own in zip(parts, texts, strict=True)]
    codes, labels = combined(columns, check_size)
    return Grouping(
        role,
        ", ".join(names),
        [", ".join(map(str, each)) for each in labels],
        codes,
        periods=len(parts) == 1 and parts[0].column.periods,
    )


def clusters(column: Column) -> tuple[Array, Array | None]:
    """A code for each row's cluster, and the missing rows. Ids differ if their case does."""
    values, missing = column.values, column.missing
    if column.levels is None:
        if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
            missing = blank if missing is None else missing | blank
        return factorise(values)[0], missing
    ids = np.strings.strip(np.array(list(map(str, column.levels)), np.dtypes.StringDType()))
    blanks = [form for text in MISSING_TEXT for form in (text, text.upper())]
    if (blank := np.isin(ids, np.array(blanks, ids.dtype))).any():
        missing = recode(values, blank) | (False if missing is None else missing)
    # Numbered in sorted order, so that a seeded bootstrap does not depend on the order of rows.
    return recode(values, np.unique(ids, return_inverse=True)[1]), missing
