"""Tables as people type them: a header to be found, and rows that are not data to be left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import polars as pl

from rocsweep.core.errors import InputError, quoted
from rocsweep.core.note import Note
from rocsweep.readers.names import matches
from rocsweep.readers.places import BelowHeader, Place, Taken
from rocsweep.readers.sheet import Sheet, SheetRows, numbers_for, reading
from rocsweep.readers.text import is_number, trimmed

HEADER_WITHIN = 50  # rows
_TOTAL = re.compile(
    r"((grand )?totals?|totale|totaal|sum|summe|gesamt|итого|合计|总计|合計):?", re.I
)


@dataclass(frozen=True)
class RepeatedHeader(Note):
    sheet: str

    def __str__(self) -> str:
        return f"The header is repeated within {self.sheet}; those rows were left out."


@dataclass(frozen=True)
class TotalRow(Note):
    sheet: str
    word: str

    def __str__(self) -> str:
        return f"The last row of {self.sheet} starts with {self.word!r}, and was left out."


class Header(NamedTuple):
    found: int  # of the wanted names
    regular: int  # rows that have the usual number of cells
    names: list[str]
    rows: int  # above the data


def is_data(row: Sequence[str]) -> bool:
    """Whether it is not empty, a comment as NumPy writes them, or Excel's `sep=` line."""
    return any(map(str.strip, row)) and not " ".join(row).startswith(("# ", "sep="))


def find_header(
    rows: Sequence[Sequence[str]], wanted: Sequence[object], header: bool | None
) -> Header:
    """The first row with most of the wanted names or, failing that, the first full row."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widths = Counter(width for width in filled if width > 1).most_common(1)
    usual, regular = widths[0] if widths else (1, 0)
    if header is False:
        first = next((at for at, row in enumerate(rows) if is_data(row)), 0)
        return Header(0, regular, numbers_for(max(map(len, rows[first:]))), first)
    merit = [
        (sum(bool(matches(name, row)) for name in wanted), width >= usual - (usual > 2))
        for row, width in zip(rows, filled, strict=True)
    ]
    best = max(range(len(rows)), key=merit.__getitem__)
    return Header(merit[best][0], regular, [name.strip() for name in rows[best]], best + 1)


def check_is_header(name: str, found: Header, wanted: Sequence[object]) -> None:
    """Where the user has not said, refuse to take a row of data for the header."""
    by_number = all(str(each).isdecimal() for each in wanted)
    if wanted and (by_number or (not found.found and any(map(is_number, found.names)))):
        raise InputError(
            f"It is unclear whether {quoted(' '.join(found.names))} is the header of {name}. If it "
            "is data, give `header=False` and number the columns from 1; otherwise `header=True`."
        )


@dataclass(frozen=True, kw_only=True)
class TypedSheet(Sheet):
    """All its cells are text."""

    lines: int  # above the data
    before: int = 0  # the rows above it, if it is a piece of a file
    total: tuple[str, str] | None = None  # the column and the word that mark a row of totals

    @property
    def place(self) -> Place:
        return BelowHeader(self.name, self.lines, self.before)

    def ending_in(self, last: Sequence[str]) -> Self:
        """Given its last row, which is one of totals if it says so and no other row does."""
        at, word = next(((str(at), x) for at, x in enumerate(last) if x.strip()), ("", ""))
        if not _TOTAL.fullmatch(word.strip()) or int(at) >= len(self.names):
            return self
        with reading(self.name):
            same = self.frame.select((pl.col(at) == word).sum()).collect(engine="streaming").item()
        if same != 1:
            return self
        return replace(self, total=(at, word), notes=[*self.notes, TotalRow(self.name, word)])

    def read(self, at: Sequence[int], numeric: Collection[int]) -> SheetRows:
        with reading(self.name):
            return self._data_rows(self.frame.select(map(str, at)).collect())

    def batches(
        self, at: Sequence[int], numeric: Collection[int], size: int
    ) -> Iterator[SheetRows]:
        yield self.read(at, numeric)

    def _data_rows(self, some: pl.DataFrame) -> SheetRows:
        """Whole rows are read only if these columns suggest that some are not data."""
        if (
            self.total is None
            and not all(map(_may_be_empty, sorted(some, key=_is_text)))
            and not self._may_be_header(some)
        ):
            return SheetRows(some, self.place)
        marks = self._marks()
        for row in marks["names"].arg_true()[:100] if self._may_be_header(some) else ():
            self._check_order(row)
        kept = (~(marks["empty"] | marks["header"] | marks["total"])).arg_true()
        notes = [RepeatedHeader(self.name)] if marks["header"].any() else []
        return SheetRows(some[kept], Taken(self.place, kept.to_numpy()), notes)

    def _marks(self) -> pl.DataFrame:
        """Whether each row is empty, the header, the totals, or made of the header's names."""
        names = [trimmed(name) for name in self.names]
        cells = [pl.nth(at).str.strip_chars('\ufeff" \t').fill_null("") for at in range(len(names))]
        empty = pl.all_horizontal(cell == "" for cell in cells)
        header = pl.all_horizontal(cell == name for cell, name in zip(cells, names, strict=True))
        return self.frame.select(
            # In a lone column, an empty row above the last value is a missing value.
            empty=empty if len(cells) > 1 else empty.cum_min(reverse=True).cast(pl.Boolean),
            header=header & (not self.numbered),
            total=pl.col(self.total[0]).eq_missing(self.total[1]) if self.total else False,
            names=pl.all_horizontal(cell.is_in(names) for cell in cells) & ~header & ~empty,
        ).collect()

    def _may_be_header(self, some: pl.DataFrame) -> bool:
        if self.numbered or not all(map(_is_text, some)):
            return False
        return bool(some[:, -1].is_in([*self.names, "\ufeff" + self.names[0]]).any())

    def _check_order(self, row: int) -> None:
        cells = self.frame.slice(row, 1).collect().row(0)[: len(self.names)]
        if sorted(trimmed(cell or "") for cell in cells) == sorted(map(trimmed, self.names)):
            raise InputError(
                f"The header comes again, in another order, in {self.place(row)}. Keep the parts "
                "in files of their own, and name them with a glob."
            )


def _is_text(cells: pl.Series) -> bool:
    return cells.dtype == pl.String


def _may_be_empty(cells: pl.Series) -> bool:
    """Cells of spaces alone sort before all that is visible."""
    return cells.null_count() > 0 or (_is_text(cells) and str(cells.min()) < "!")
