"""Numbers the classes in a column of labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple, Self

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import counted, listing, quoted
from rocsweep.core.lazy import cached_property
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Label
from rocsweep.prepare.spellings import Finder, merged
from rocsweep.readers.codes import factorise, recode
from rocsweep.readers.columns import MOST_CLASSES, Column, too_many_values
from rocsweep.readers.text import MISSING_TEXT, is_null, meaning, trimmed, without_point


class Distinct(NamedTuple):
    """A column as positions among its own distinct values, of which None is the missing one."""

    codes: Array
    levels: list[Label]


def distinct(column: Column, most: float = MOST_CLASSES) -> Distinct:
    values, levels, missing = column.values, column.levels, column.missing
    if levels is None:
        if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
            missing = blank if missing is None else missing | blank
        if missing is not None:
            values = np.where(missing, 0 if missing.all() else values[missing.argmin()], values)
        values, found = factorise(values)
        if len(found) > most:
            raise too_many_values(column.name, int(most))
        levels = [] if missing is not None and missing.all() else found.tolist()
    elif len(levels) > most:
        raise too_many_values(column.name, int(most))
    levels = [None if is_null(x) else x for x in levels]
    if missing is None:
        return Distinct(values, levels)
    return Distinct(np.where(missing, np.intp(len(levels)), values), [*levels, None])


def is_blank(label: Label, blanks: Collection[str] = MISSING_TEXT) -> bool:
    return label is None or (isinstance(label, str) and trimmed(label).casefold() in blanks)


@dataclass(frozen=True)
class Labels:
    """Each row's position among the classes. A missing value has the position 0."""

    column: Column
    codes: Array
    classes: Sequence[Label]
    missing: Array | None = None
    notes: Sequence[Note] = field(default=())

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.classes, self.column.captions)

    @property
    def titles(self) -> list[Label]:
        """What the classes are called, which for codes with captions is not what they are."""
        captions = self.column.captions or {}
        titles = [captions.get(label, label) for label in self.classes]
        return titles if len(set(titles)) == len(titles) else list(self.classes)

    def sizes(self, rows: Array | None = None) -> dict[Label, int]:
        """The number of rows in each class, among the marked ones; the largest class first."""
        counts = self.column.repeats
        for marks in (rows, None if self.missing is None else ~self.missing):
            counts = counts if marks is None else marks * (1 if counts is None else counts)
        sizes, titles = tally(self.codes, max(len(self.classes), 1), counts), self.titles
        return {titles[at]: int(sizes[at]) for at in np.argsort(-sizes, kind="stable") if sizes[at]}

    def described(self) -> str:
        return listing(
            f"{quoted(label)} ({counted(n, 'row')})" for label, n in self.sizes().items()
        )

    def among(self, classes: Sequence[Label], places: Sequence[int] | Array) -> Self:
        """The same rows, where each class now has its place among other `classes`."""
        return replace(self, codes=recode(self.codes, np.array(places, np.intp)), classes=classes)

    def take(self, rows: Array) -> Self:
        """Only these rows, none of them missing, and only the classes that they have."""
        some = replace(
            self, column=self.column.take(rows), codes=self.codes.take(rows), missing=None
        )
        return some.only_used()

    def only_used(self) -> Self:
        used = tally(self.codes, len(self.classes)) > 0
        classes = [label for label, kept in zip(self.classes, used, strict=True) if kept]
        return self.among(classes, np.maximum(used.cumsum() - 1, 0))


def _in_order(label: Label) -> tuple[int, float, str, str]:
    """Numbers by value, and then text whatever its case."""
    known = meaning(label)
    if isinstance(known, int | float):
        return 0, known, "", str(label)
    return 1, 0, str(known), str(label)


def in_order(classes: Collection[Label]) -> list[Label]:
    numbers = [label for label in classes if isinstance(label, int | float)]
    return list(sorted(numbers) if len(numbers) == len(classes) else sorted(classes, key=_in_order))


def as_labels(
    column: Column,
    declared: Collection[Label] = (),
    *,
    groups: bool = False,
    most: float = MOST_CLASSES,
) -> Labels:
    """Text such as `NA` is missing, unless it is `declared` or names one of some `groups`."""
    found = distinct(column, most)
    blanks = {""} if groups else set(MISSING_TEXT) - {str(x).casefold() for x in declared}
    spellings = [each for each in dict.fromkeys(found.levels) if not is_blank(each, blanks)]

    def rows() -> dict[Label, float]:
        sizes = tally(found.codes, len(found.levels), column.repeats)
        return dict(zip(found.levels, sizes.tolist(), strict=True))

    names, notes = merged(spellings, rows, declared, groups=groups)
    return replace(_numbered(column, found, names), notes=notes)


def exact_labels(column: Column) -> Labels:
    """With no spellings merged, for functions that have no way to say so."""
    found = distinct(column)
    return _numbered(column, found, {x: without_point(x) for x in found.levels if x is not None})


def _numbered(column: Column, found: Distinct, names: dict[Label, Label]) -> Labels:
    own = [names[each] for each in column.order or () if each in names]
    classes = list(dict.fromkeys([*own, *in_order(set(names.values()))]))
    position = {label: at for at, label in enumerate(classes)}
    table = np.array([position[names[x]] if x in names else -1 for x in found.levels], np.intp)
    missing = recode(found.codes, table < 0) if (table < 0).any() else None
    missing = missing if missing is not None and missing.any() else None
    return Labels(column, recode(found.codes, np.maximum(table, 0)), classes, missing)


def differing_rows(a: Column, b: Column) -> Array:
    """Where two columns say different things, however each one spells them."""
    if a.levels is None and b.levels is None and a.missing is None and b.missing is None:
        if a.values.shape != b.values.shape:
            return np.arange(len(a.values))
        apart = (a.values != b.values) & ~(np.isnan(a.values) & np.isnan(b.values))
        return np.flatnonzero(apart.reshape(len(apart), -1).any(-1))
    first, second = (as_labels(each, most=inf) for each in (a, b))
    same = first.finder.find_all(second.classes)
    table = [same.get(label, -2) for label in second.classes]
    codes = [first.codes, np.array(table or [0])[second.codes]]
    for at, each in enumerate((first, second)):
        codes[at] = (
            codes[at] if each.missing is None else np.where(each.missing, np.intp(-1), codes[at])
        )
    return np.flatnonzero(codes[0] != codes[1])
