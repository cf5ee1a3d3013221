"""One table of a file, or a lazy frame, whose columns can be read whole or a little at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import polars as pl

from rocsweep.core.errors import InputError
from rocsweep.core.machine import check_polars
from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.readers.cells import Mark
from rocsweep.readers.files import File
from rocsweep.readers.places import Place, Within

# Rows may be longer or shorter than a schema. Polars 1 allows that unasked.
RAGGED: dict[str, Any] = {"truncate_ragged_lines": True}
if not pl.__version__.startswith("1."):
    RAGGED |= {"missing_columns": "insert", "extra_columns": "ignore"}


class SheetRows(NamedTuple):
    """Some columns, named by their positions, and a way to say where a row came from."""

    frame: pl.DataFrame
    place: Place
    notes: Sequence[Note] = ()
    decimal_mark: Mark = None  # of the numbers that are still text


@dataclass(frozen=True, kw_only=True)
class Sheet:
    name: str
    names: Sequence[str]
    frame: pl.LazyFrame  # its columns are named by position: "0", "1" ...
    numbered: bool = False  # it has no header, so the names are "1", "2" ...
    notes: Sequence[Note] = ()
    captions: Mapping[int, Mapping[Label, str]] = field(default_factory=dict)  # of columns' codes
    seekable: bool = False  # any slice of its rows is quick to read
    file: File | None = None  # which may be a temporary copy, and must last as long as the frame

    @classmethod
    def of(cls, name: str, frame: pl.LazyFrame) -> Self:
        check_polars()
        return cls(name=name, names=frame.collect_schema().names(), frame=by_position(frame))

    def estimated_rows(self) -> int:
        with reading(self.name):
            return int(self.frame.select(pl.len()).collect().item())

    @property
    def place(self) -> Place:
        return Within(self.name)

    def read(self, at: Sequence[int], numeric: Collection[int]) -> SheetRows:
        """The columns at these positions. Those that are `numeric` may still come as text."""
        with reading(self.name):
            return SheetRows(self.frame.select(map(str, at)).collect(), self.place)

    def batches(
        self, at: Sequence[int], numeric: Collection[int], size: int
    ) -> Iterator[SheetRows]:
        with reading(self.name), TemporaryDirectory(prefix="rocsweep-") as folder:
            frame = self.frame.select(map(str, at))
            if not self.seekable:  # Each slice would run the query from its start.
                frame.sink_parquet(copy := Path(folder, "rows"), compression="lz4")
                frame = pl.scan_parquet(copy, glob=False)
            for start in count(0, size):
                if (batch := frame.slice(start, size).collect()).is_empty():
                    return
                yield SheetRows(batch, Within(self.name, start))


def by_position(frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.select(pl.nth(at).alias(str(at)) for at in range(len(frame.collect_schema())))


def numbers_for(width: int) -> list[str]:
    """The names of columns that have no header."""
    return [str(at + 1) for at in range(width)]


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a reader's failure into one message."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise malformed(name, error) from error


def malformed(name: str, error: BaseException) -> InputError:
    reason = str(error).split("\n")[0][:200].rstrip(". ")
    return InputError(f"{name} is malformed or cut short ({reason}). Save it again.")
