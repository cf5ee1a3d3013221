"""Columns that sort rows into slices, folds or clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Array
from rocsweep.prepare.labels import Labels, as_labels
from rocsweep.readers.codes import combined, factorise, recode
from rocsweep.readers.columns import Column
from rocsweep.readers.text import MISSING_TEXT
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.description import GroupRole

MOST_GROUPS = 100_000
MISSING = "(missing)"
MOST_VALUES = 200  # in a column that is scanned


@dataclass(frozen=True)
class NotScanned(Note):
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"The scan passed over {listing(self.columns)}, with one value or over {MOST_VALUES}."
        )


def slices(column: Column) -> Labels:
    """A missing value is a slice of its own, the last."""
    found = as_labels(column, groups=True, most=MOST_GROUPS)
    if found.missing is not None:
        codes = np.where(found.missing, len(found.classes), found.codes)
        found = replace(found, codes=codes, classes=[*found.classes, MISSING], missing=None)
    return found if column.order is None and not column.periods else found.only_used()


def scanned(columns: Sequence[Column]) -> tuple[list[Labels], list[Note]]:
    """The columns are in their bands or periods already."""
    found = [slices(each) for each in columns if len(each.levels or ()) <= MOST_VALUES]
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


def clusters(column: Column) -> tuple[Array, Array, Array | None]:
    """Each row's position among the ids, those ids, and the missing rows. Letter case matters."""
    values, missing = column.values, column.missing
    if column.levels is None:
        if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
            missing = blank if missing is None else missing | blank
        return *factorise(values), missing
    ids = np.strings.strip(np.array(list(map(str, column.levels)), np.dtypes.StringDType()))
    blanks = [form for text in MISSING_TEXT for form in (text, text.upper())]
    if (blank := np.isin(ids, np.array(blanks, ids.dtype))).any():
        missing = recode(values, blank) | (False if missing is None else missing)
    # Numbered in order, so that a seeded bootstrap does not depend on the order of the rows. The
    # shorter come first, so that whole numbers have one order as text and as numbers.
    ids, places = np.unique(ids, return_inverse=True)
    order = np.strings.str_len(ids).argsort(kind="stable")
    return recode(values, order.argsort()[places]), ids[order], missing
