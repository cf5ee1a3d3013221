"""Ids that came in a file or a frame, held by Polars."""

from dataclasses import dataclass
from os.path import commonprefix
from typing import Any, Self

import numpy as np
import polars as pl

from rocsweep.core import threads
from rocsweep.core.errors import InputError, quoted
from rocsweep.core.types import Array
from rocsweep.readers.codes import factorise
from rocsweep.readers.ids import Ids, IntegerIds
from rocsweep.readers.polars_columns import factorise_text
from rocsweep.readers.text import is_null


@dataclass(frozen=True)
class PolarsIds(Ids):
    series: pl.Series

    @classmethod
    def converted(cls, ids: Ids) -> "PolarsIds":
        if isinstance(ids, IntegerIds):
            return cls(pl.Series(ids.numbers).cast(pl.String))
        return cls(pl.Series(ids.texts(), dtype=pl.String))

    def __len__(self) -> int:
        return len(self.series)

    def texts(self, stop: int | None = None) -> list[str]:
        return self.series[:stop].to_list()

    def take(self, rows: Array) -> Self:
        if self.series.n_chunks() == 1 or not len(rows) or (rows[1:] < rows[:-1]).any():
            return type(self)(self.series.gather(rows))
        # Polars would first copy all its chunks into one.
        chunks = self.series.get_chunks()
        starts = np.cumsum([0, *map(len, chunks)])
        parts = np.split(rows, rows.searchsorted(starts[1:-1]))
        gathered = [
            chunk.gather((own - start).astype(np.uint32))
            for chunk, own, start in zip(chunks, parts, starts, strict=False)
        ]
        return type(self)(pl.concat(gathered, rechunk=True))

    def hashes(self, rows: slice) -> Array:
        return self.series[rows].hash().to_numpy().view(np.int64)

    def equals(self, other: Self) -> Array:
        return (self.series == other.series).to_numpy()

    def ranks(self) -> Array:
        return self.series.rank("dense").to_numpy().astype(np.intp) - 1

    def positions_in(self, known: Self) -> Array:
        places = known.series.to_frame("id").with_row_index("at")
        found = self.series.to_frame("id").join(places, "id", how="left", maintain_order="left")
        return found["at"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)

    def leading_bytes(self) -> Array | None:
        """The first seven after those that all the ids share."""
        shared = len(commonprefix([str(self.series.min()), str(self.series.max())]))
        start = pl.first().str.slice(shared, 8).str.pad_end(8, "\0").cast(pl.Binary)
        numbers = start.bin.reinterpret(dtype=pl.UInt64, endianness="big")
        found = (
            self.series.to_frame().lazy().select(numbers).collect(engine="streaming").to_series()
        )
        # Letters of several bytes give no number.
        return None if found.null_count() else (found.to_numpy() >> 8).view(np.int64)

    def descending_within(self, keys: Array, scores: Array) -> Array:
        frame = pl.DataFrame({"key": keys, "score": scores + 0.0, "id": self.series})
        order = pl.arg_sort_by("key", "score", "id", descending=[False, True, True])
        return frame.select(order).to_series().to_numpy()


def as_text(series: pl.Series) -> pl.Series:
    """Ids as text, so that 7 and "7" are the same id."""
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise InputError(f"Ids must be text or numbers, but one is {quoted(series[0])}.")
    if series.dtype.is_float() and ((series := series.fill_nan(None)) % 1 == 0).all():
        series = series.cast(pl.Int64)
    return series.cast(pl.String)


def as_ids(series: pl.Series) -> Ids:
    """None may be missing."""
    whole = series.dtype.is_integer() and series.dtype not in (pl.UInt64, pl.Int128)
    return IntegerIds(series.to_numpy()) if whole else PolarsIds(as_text(series))


def numbered(series: pl.Series) -> tuple[Array, Ids]:
    """Each row's position among the distinct ids, and those ids. None may be missing."""
    if series.dtype.is_integer() and isinstance(ids := as_ids(series), IntegerIds):
        codes, numbers = factorise(ids.numbers)
        return codes, IntegerIds(numbers)
    if series.dtype == pl.String and series[:1000].rle().len() <= 500:
        # The rows come in groups, so only the first of each needs looking up.
        sizes, firsts = series.rle().struct.unnest()
        codes, texts = factorise_text(firsts)
        return codes.astype(np.int32).repeat(sizes.to_numpy()), PolarsIds(texts)
    if not isinstance(series.dtype, pl.Categorical):
        codes, texts = factorise_text(as_text(series))
        return codes.astype(np.int32), PolarsIds(texts)
    distinct, physical = series.unique(), series.to_physical()
    used = distinct.to_physical().to_numpy()
    table, codes = np.zeros(used.max(initial=0) + 1, np.int32), np.empty(len(series), np.int32)
    table[used] = np.arange(len(used))
    threads.in_blocks(
        lambda rows: table.take(physical[rows].to_numpy(), out=codes[rows], mode="wrap"), len(codes)
    )
    return codes, PolarsIds(distinct.cast(pl.String))


def as_series(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "iloc"):  # Polars needs pyarrow for all but NumPy's and Python's types.
        if getattr(values.dtype, "storage", None) == "pyarrow":
            return pl.Series(values)
        values = values.to_numpy()
        values = values.tolist() if values.dtype == object else values
    try:
        return pl.Series(values)
    except (TypeError, OverflowError):  # ids of mixed types
        return pl.Series([None if is_null(x) else str(x) for x in values])
