"""Brings a Polars series into the form of a `Column`."""

import numpy as np
import polars as pl

from rocsweep.core import threads
from rocsweep.core.errors import InputError
from rocsweep.core.scores import EXACT
from rocsweep.core.types import Array
from rocsweep.readers.codes import factorise_objects, recode, two_levels
from rocsweep.readers.columns import Column, as_column, coded


def from_polars(series: pl.Series, name: str) -> Column:
    if hasattr(series.dtype, "ext_storage"):
        series = series.ext.storage()
    missing = series.is_null().to_numpy() if series.null_count() else None
    if series.dtype.is_nested():
        raise InputError(f"{name!r} holds {series.dtype} values, but needs one value for each row.")
    if series.dtype.is_decimal() or series.dtype in (pl.Null, pl.Int128):
        floats = series.cast(pl.Float64)  # Long ids would be rounded to the same few.
        series = series.cast(pl.String) if (floats.abs() >= EXACT).any() else floats
    if series.dtype.is_temporal():
        distinct = series.unique().sort(nulls_last=True)
        codes = (series.rank("dense") - 1).fill_null(len(distinct) - 1).to_numpy()
        return coded(name, codes, distinct.to_list())
    if series.dtype == pl.Object:
        return coded(name, *factorise_objects(series.to_list()))
    if series.dtype == pl.Binary:
        return as_column([_as_text(each) for each in series.to_list()], name)
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        filled = series if missing is None else series.fill_null(strategy="zero")
        return Column(name, _numbers(filled), missing=missing)
    if series.dtype == pl.String and missing is None and (found := two_levels(series)):
        return Column(name, *found)
    if not isinstance(series.dtype, pl.Categorical | pl.Enum):
        codes, distinct = factorise_text(series.cast(pl.String))
        return Column(name, codes, distinct.to_list() or [None], missing)
    # Categories may be shared with other columns, so only those in use are listed.
    distinct = series.unique().drop_nulls()
    physical = distinct.to_physical().to_numpy()
    table = np.zeros(int(physical.max(initial=0)) + 1, np.intp)
    table[np.sort(physical)] = np.arange(len(physical))
    codes = recode(series.to_physical().fill_null(0).to_numpy(), table)
    levels = distinct.gather(physical.argsort()).cast(pl.String).to_list()
    order = series.dtype.categories.to_list() if isinstance(series.dtype, pl.Enum) else None
    return Column(name, codes, levels or [None], missing, order=order)


def _numbers(series: pl.Series) -> Array:
    """Polars would join its chunks on one thread, and in small pages, which take long to get."""
    if series.n_chunks() == 1 or len(series) < 4 * threads.BLOCK:
        return series.to_numpy()
    chunks = series.get_chunks()
    kind, ends = chunks[0][:0].to_numpy().dtype, np.cumsum(list(map(len, chunks)))
    if kind.kind in "iu" and all(
        x.to_numpy().view(f"u{kind.itemsize}").max(initial=0) < 128 for x in chunks
    ):
        kind = np.dtype(np.int8)
    values = np.empty(len(series), kind)

    def copy(at: int) -> None:
        values[ends[at] - len(chunks[at]) : ends[at]] = chunks[at].to_numpy()

    threads.each(copy, range(len(chunks)))
    return values


def factorise_text(texts: pl.Series) -> tuple[Array, pl.Series]:
    """Each row's position among the distinct texts, or 0 if it has none; and those texts."""
    rows = texts.to_frame().lazy()
    distinct = rows.unique(maintain_order=True).drop_nulls().collect(engine="streaming").to_series()
    if len(distinct) == len(texts):
        return np.arange(len(texts)), distinct
    codes = rows.select(pl.first().cast(pl.Enum(distinct)).to_physical().fill_null(0))
    return codes.collect(engine="streaming").to_series().to_numpy(), distinct


def _as_text(content: bytes | None) -> str | None:
    """Text as it is, and other bytes, such as a UUID's, in hexadecimal."""
    if content is None:
        return None
    return (
        content.decode() if content.isascii() and content.decode().isprintable() else content.hex()
    )
