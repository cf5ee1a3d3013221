"""CSV and TSV files, with any separator."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from io import StringIO
from itertools import islice
from typing import Self, cast

import polars as pl

from rocsweep.core.errors import InputError
from rocsweep.core.scores import EXACT
from rocsweep.readers import cells, quotes
from rocsweep.readers.files import File
from rocsweep.readers.sheet import RAGGED, SheetRows, reading
from rocsweep.readers.typed import HEADER_WITHIN, Header, TypedSheet, check_is_header, find_header

_OVERFLOW = "overflow"  # the column that catches cells beyond the header
WHOLE_LINES = "\x1f"  # a separator that no line has


@dataclass(frozen=True, kw_only=True)
class DelimitedSheet(TypedSheet):
    file: File = field()
    separator: str
    skip: int  # the lines of `file` above the data
    ragged: bool  # rows may be longer than the header
    known_encoding: bool  # so `file` is meant to be UTF-8 throughout by now
    decimal_mark: Callable[[], cells.Mark]  # of the whole file, found once it is needed

    def _of(self, file: File, skip: int) -> Self:
        frame = _scan(file, self.separator, skip, len(self.names))
        return replace(self, file=file, skip=skip, frame=frame)

    def estimated_rows(self) -> int:
        return self.file.size * (self.file.head.count(b"\n") + 1) // len(self.file.head)

    def batches(
        self, at: Sequence[int], numeric: Collection[int], size: int
    ) -> Iterator[SheetRows]:
        """Polars' own batches of CSV keep hundreds of megabytes in flight."""
        before = 0
        for chunk in self.file.chunks(skip=self.skip, quoted=True):
            piece = self._of(File(self.name, b"-\n" + chunk), 1)
            yield replace(piece, before=before).read(at, numeric)
            before += chunk.count(b"\n")

    def read(self, at: Sequence[int], numeric: Collection[int]) -> SheetRows:
        """Numbers are parsed directly if they all can be. Otherwise they stay text."""
        mark = self.decimal_mark() if numeric else None
        with reading(self.name):
            some = self._as_it_is(at, () if mark == "," else numeric)
            if some is not None and not quotes.hide_rows(
                self.file, self.separator, self.skip, len(some)
            ):
                return self._checked(some)._replace(decimal_mark=mark)
            # The text may leave UTF-8, or have a stray quotation mark, only far down.
            text = self.file.decoded("utf-8" if self.known_encoding else None)
            mended = self._of(quotes.mended(text, self.separator, self.skip), self.skip)
            rows = mended._checked(mended._collect(at, ()))
        return rows._replace(decimal_mark=mark, notes=[*text.notes, *rows.notes])

    def _as_it_is(self, at: Sequence[int], floats: Collection[int]) -> pl.DataFrame | None:
        with suppress(pl.exceptions.ComputeError):
            some = self._collect(at, floats)
            ends = (end for x in floats for end in (some[str(x)].min(), some[str(x)].max()))
            if not any(abs(cast(float, end or 0)) >= EXACT for end in ends):  # or they were rounded
                return some
        return self._as_it_is(at, ()) if floats else None

    def _collect(self, at: Sequence[int], floats: Collection[int]) -> pl.DataFrame:
        frame = _scan(self.file, self.separator, self.skip, len(self.names), floats)
        some = frame.select(*map(str, at), pl.col(_OVERFLOW).is_not_null()).collect()
        if some[_OVERFLOW].any():  # It may hold only spaces.
            return some.with_columns(
                frame.select(pl.col(_OVERFLOW).str.strip_chars() != "").collect()
            )
        return some

    def _checked(self, some: pl.DataFrame) -> SheetRows:
        if some[_OVERFLOW].any() and not self.ragged:
            raise InputError(
                f"There are more cells than headings in {self.place(some[_OVERFLOW].arg_true()[0])}"
                ". If a cell holds the separator, as a decimal comma does, put it in quotation "
                "marks."
            )
        return self._data_rows(some.drop(_OVERFLOW))


def _scan(
    file: File, separator: str, skip: int, width: int, floats: Collection[int] = ()
) -> pl.LazyFrame:
    schema = {str(at): pl.Float64() if at in floats else pl.String() for at in range(width)}
    # Polars does not look for surplus cells in a row unless it reads every column.
    return pl.scan_csv(
        file.content,
        separator=separator,
        has_header=False,
        skip_lines=skip,
        schema={**schema, _OVERFLOW: pl.String()},
        raise_if_empty=False,
        **RAGGED,
        glob=False,
    )


def first_rows(file: File, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first few rows, and the number of the line that each one ends on."""
    head = file.head
    if len(head) > 10_000 and head.count(b"\n") < 3:  # a header of thousands of columns
        head = file.read()[: 1 << 24]
    text = head.decode("utf-8-sig", errors="ignore")
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):  # An unclosed quote may outgrow a cell.
        stream = StringIO(text, newline="")
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, quoting=quoting)
        with suppress(csv.Error):
            read = [(row, reader.line_num) for row in islice(reader, HEADER_WITHIN)]
            return [row for row, _ in read], [line for _, line in read]
    return [[""]], [1]


def _header(file: File, separator: str, wanted: Sequence[object], header: bool | None) -> Header:
    """Its `rows` are lines of the file."""
    rows, lines = first_rows(file, separator)
    found = find_header(rows, wanted, header)
    above = [0, *lines][found.rows]
    below = list(filter(None, rows[found.rows : -1]))
    # R's write.table gives its row names no heading.
    shifted = below and all(len(row) == len(found.names) + 1 and row[-1].strip() for row in below)
    quoted = file.head.split(b"\n", above)[-1].startswith(b'"')
    if shifted and len({row[0] for row in below}) == len(below) and (separator != "," or quoted):
        found = found._replace(names=["", *found.names])
    return found._replace(rows=above)


def likely_separator(file: File, wanted: Sequence[object], header: bool | None) -> str:
    """The one under which the wanted names appear.

    The names settle what statistics cannot: in `a;0,5` either mark could be the separator.
    """
    if declared := re.match(rb'(\xef\xbb\xbf)?"?sep=(.)', file.head):
        return declared[2].decode(errors="replace")

    def merit(separator: str) -> tuple[int, bool, int]:
        found = _header(file, separator, wanted, header)
        if header is False:  # A comma within a few cells separates nothing.
            return 0, False, found.regular
        return found.found, len(found.names) > 1 and separator != " ", found.regular

    return max(";\t,| ", key=merit)


def open_delimited(
    file: File, separator: str, wanted: Sequence[object], header: bool | None, encoding: str | None
) -> DelimitedSheet:
    if separator == " " and re.search(rb"(?m)^ |  | \r?$", file.head):  # columns that are lined up
        file = replace(file, content=re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", file.read()))
    found = _header(file, separator, wanted, header)
    if header is None:
        check_is_header(file.name, found, wanted)
    widths = {len(row) for row in first_rows(file, separator)[0][found.rows : -1] if row}
    last = file.tail().decode(errors="ignore").rstrip(f"\r\n {separator}").rpartition("\n")[2]
    sheet = DelimitedSheet(
        name=file.name,
        names=found.names,
        frame=_scan(file, separator, found.rows, len(found.names)),
        numbered=header is False,
        notes=file.notes,
        lines=found.rows,
        file=file,
        separator=separator,
        skip=found.rows,
        ragged=header is False and separator == " " and len(widths) > 1,
        known_encoding=bool(encoding or file.notes),
        decimal_mark=cache(partial(cells.decimal_mark, file, separator)),
    )
    return sheet.ending_in([cell.strip('"') for cell in last.split(separator)])
