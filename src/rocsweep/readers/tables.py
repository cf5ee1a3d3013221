"""Reads the columns that are needed from the parts of one table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import polars as pl

from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.readers import cells, formats, paths
from rocsweep.readers.columns import Column, Wanted, check_not_ids
from rocsweep.readers.fields import flattened
from rocsweep.readers.files import FileOptions
from rocsweep.readers.frames import PEEK, NamedColumns, differing_twins
from rocsweep.readers.lists import as_cells
from rocsweep.readers.names import locate, matches
from rocsweep.readers.places import EndToEnd, Place
from rocsweep.readers.sheet import Sheet, SheetRows, reading
from rocsweep.readers.text import FEW_VALUES, is_number

FILE = "file"  # the column that names each row's file, where there are several


@dataclass(frozen=True)
class Stacked(Note):
    files: int

    def __str__(self) -> str:
        return f"{self.files:,} files were stacked, as parts of one table."


class SeriesRows(NamedTuple):
    """Some rows, with a column for each one wanted, and a way to say where a row came from."""

    series: list[pl.Series]
    place: Place


class Part(NamedTuple):
    sheet: Sheet
    constants: Mapping[str, str | None] = {}  # columns that its path gives it


class Table(NamedColumns):
    """Files or a lazy frame, read whole or in batches."""

    def __init__(self, parts: Sequence[Part], source: str | None = None) -> None:
        self.parts, first = parts, parts[0].sheet
        self.names = [*first.names, *(x for x in parts[0].constants if not matches(x, first.names))]
        self.numbered, self.source = first.numbered, source or first.name
        self.notes = [Stacked(len(parts))] if len(parts) > 1 else []
        self._note([note for part in parts for note in part.sheet.notes])

    @classmethod
    def of_files(cls, data: object, names: Sequence[object], options: FileOptions) -> Self:
        if isinstance(data, str | os.PathLike) and paths.is_delta_table(data):
            return cls([Part(formats.open_delta(os.fspath(data), names))])
        files = paths.find(data)
        if options.sheet is not None:
            formats.check_has_sheets(files)
        constants = [paths.partition_of(file.name) for file in files]
        if len(files) > 1:
            for own, name in zip(
                constants, paths.short_names([x.name for x in files]), strict=True
            ):
                own.setdefault(FILE, name)
        keys = dict.fromkeys(key for own in constants for key in own)
        inside = [name for name in names if not matches(name, list(keys))]
        parts = [
            Part(formats.open_sheet(file, inside, options), keys | own)
            for file, own in zip(files, constants, strict=True)
        ]
        return cls(parts, listing((part.sheet.name for part in parts), 3))

    @classmethod
    def of_lazy(cls, frame: pl.LazyFrame, names: Sequence[object]) -> Self:
        return cls([Part(Sheet.of("the lazy frame", flattened(frame, names)))])

    def _note(self, notes: Sequence[Note]) -> None:
        """Keep the first of each kind, since a thousand parts may have the same."""
        for note in notes:
            if type(note) not in map(type, self.notes):
                self.notes.append(note)

    @cached_property
    def estimated_rows(self) -> int:
        return sum(part.sheet.estimated_rows() for part in self.parts)

    @cached_property
    def _lists(self) -> pl.DataFrame:
        """In each column of lists, the length of the longest of the first few."""
        sheet = self.parts[0].sheet
        with reading(sheet.name):
            kinds = sheet.frame.collect_schema()
            lists = [x for x, kind in kinds.items() if isinstance(kind, pl.List | pl.Array)]
            sizes = (pl.col(x).cast(pl.List(kinds[x].inner)).list.len().max() for x in lists)  # type: ignore[attr-defined]
            return sheet.frame.head(100).select(sizes).collect() if lists else pl.DataFrame()

    def width(self, name: Label) -> int:
        places = map(str, matches(name, self.parts[0].sheet.names))
        return max((self._lists[x].item() or 1 for x in places if x in self._lists), default=1)

    def peek(self) -> Mapping[str, Sequence[object]]:
        sheet = self.parts[0].sheet
        with reading(sheet.name):
            return dict(
                zip(
                    sheet.names,
                    map(pl.Series.to_list, sheet.frame.head(PEEK).collect()),
                    strict=False,
                )
            )

    def read(self, wanted: Sequence[Wanted]) -> list[Column]:
        return self.keyed(wanted, ())[0]

    def keyed(
        self, wanted: Sequence[Wanted], ids: Sequence[Wanted]
    ) -> tuple[list[Column], list[pl.Series], Place]:
        series, place = self.rows([*wanted, *ids])
        for values, each in zip(series, wanted, strict=False):
            if each.classes:
                check_not_ids(values, values.name)
        return self._columns(SeriesRows(series, place), wanted), series[len(wanted) :], place

    def batches(
        self, wanted: Sequence[Wanted], ids: Sequence[Wanted], size: int
    ) -> Iterator[tuple[list[Column], list[pl.Series], Place]]:
        def emptied() -> tuple[list[Column], list[pl.Series], Place]:
            rows, held[:] = _stacked(held), []
            return self._columns(rows, wanted), rows.series[len(wanted) :], rows.place

        held: list[SeriesRows] = []
        for part in self.parts:
            for rows in self._of_part(part, [*wanted, *ids], size):
                held.append(rows)
                if sum(len(each.series[0]) for each in held) >= 0.9 * size:
                    yield emptied()
        if any(len(each.series[0]) for each in held):
            yield emptied()

    def rows(self, wanted: Sequence[Wanted]) -> SeriesRows:
        found = _stacked(
            [each for part in self.parts for each in self._of_part(part, wanted, None)]
        )
        if not len(found.series[0]):
            raise InputError(f"There are no rows below the header in {self.source}.")
        return found

    def _columns(self, rows: SeriesRows, wanted: Sequence[Wanted]) -> list[Column]:
        first, columns = self.parts[0].sheet, []
        for series, each in zip(rows.series, wanted, strict=False):
            column = as_cells(series, each, rows.place)
            captions = (first.captions.get(at) for at in matches(each.name, first.names))
            columns.append(replace(column, captions=next(captions, None)))
        return columns

    def _of_part(
        self, part: Part, wanted: Sequence[Wanted], size: int | None
    ) -> Iterator[SeriesRows]:
        sheet, constants = part
        places = [
            []
            if each.name in constants and not matches(each.name, sheet.names)
            else locate(each.name, sheet.names, sheet.name)
            for each in wanted
        ]
        at = list(dict.fromkeys(x for own in places for x in own)) or [0]
        as_text = {
            x for own, each in zip(places, wanted, strict=True) for x in own if not each.numeric
        }
        numeric = {x for own in places for x in own} - as_text
        for rows in [sheet.read(at, numeric)] if size is None else sheet.batches(at, numeric, size):
            self._note(rows.notes)
            series = [_series(part, rows, *each) for each in zip(wanted, places, strict=True)]
            yield SeriesRows(series, rows.place)


def _series(part: Part, rows: SheetRows, wanted: Wanted, at: Sequence[int]) -> pl.Series:
    name = str(wanted.name)
    if at:
        series, *twins = (rows.frame[str(each)] for each in at)
        if not all(map(series.equals, twins)):
            raise differing_twins(name, part.sheet.name)
    else:
        series = pl.repeat(part.constants[name], len(rows.frame), dtype=pl.String, eager=True)
    series = series.alias(name)
    if series.dtype == pl.String and (wanted.numeric or (wanted.binned and _many_numbers(series))):
        return cells.numbers(series, rows.place, rows.decimal_mark)
    return series


def _many_numbers(texts: pl.Series) -> bool:
    some = texts.drop_nulls().head(PEEK).unique().to_list()
    return 2 * sum(map(is_number, some)) > len(some) and texts.n_unique() > FEW_VALUES


def _stacked(parts: Sequence[SeriesRows]) -> SeriesRows:
    parts = [part for part in parts if len(part.series[0])] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    place = EndToEnd((x.place for x in parts), (len(x.series[0]) for x in parts))

    def stack(pieces: Sequence[pl.Series]) -> pl.Series:
        try:
            return pl.concat(
                [each.to_frame() for each in pieces], how="vertical_relaxed"
            ).to_series()
        except pl.exceptions.PolarsError as error:
            kinds = listing(dict.fromkeys(str(each.dtype) for each in pieces))
            raise InputError(
                f"The parts hold {pieces[0].name!r} as {kinds}. Save them all alike."
            ) from error

    return SeriesRows(list(map(stack, zip(*(part.series for part in parts), strict=True))), place)
