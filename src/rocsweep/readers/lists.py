"""Cells that hold lists: a number for each class, or one answer."""

import re
from collections.abc import Sized
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from rocsweep.core.errors import InputError, quoted
from rocsweep.core.types import Label
from rocsweep.readers.columns import Column, Wanted, as_column, as_times
from rocsweep.readers.places import Place, position
from rocsweep.readers.text import MISSING_TEXT, folded

if TYPE_CHECKING:
    import polars as pl

_ONE_ANSWER = re.compile(r"""\s*\[+\s*(?:'([^']*)'|"([^"]*)"|([-+]?[\d.][\d.e+-]*|))\s*\]+\s*""")
_ONE_HOT = re.compile(r"\s*\[\s*([01]\.?0?[\s,]*)+\]")
_NUMBERS = re.compile(r"\s*(?:tensor\(|array\()?\[+\s*[-+]?(?:[\d.]|inf|nan)[\d\s.,eEinfa+-]*\]")


def is_vector(kind: "pl.Struct") -> bool:
    """Whether it is how MLlib stores a vector."""
    return [each.name for each in kind.fields] == ["type", "size", "indices", "values"]


def as_cells(data: Any, wanted: Wanted, place: Place = position) -> Column:
    """A column, whose values are a matrix if it may hold lists and they are of several numbers."""
    name = str(wanted.name)
    if wanted.lists and (series := _nested(data, name)) is not None:
        return replace(_of_lists(series, name, place), place=place)
    if wanted.binned and (times := as_times(data)) is not None:
        return Column(name, times, place=place)
    column = replace(as_column(data, name), place=place)
    texts = [each for each in column.levels or () if isinstance(each, str)] if wanted.lists else []
    if not any("]" in each for each in texts):
        return column
    lists = _NUMBERS if wanted.numeric else _ONE_HOT  # A class may well be called "[0, 10]".
    if all(lists.match(each) or folded(each) in MISSING_TEXT for each in texts):
        return _of_text(column)
    return replace(column, levels=list(map(_one_answer, column.levels or ())))


def _one_answer(level: Label) -> Label:
    found = _ONE_ANSWER.fullmatch(level) if isinstance(level, str) else None
    return "".join(found.groups("")) if found else level


def _nested(data: Any, name: str) -> "pl.Series | None":
    """The column as Polars has it, if its cells are lists."""
    kind = getattr(data, "dtype", getattr(data, "type", None))
    if hasattr(kind, "is_nested"):
        return cast("pl.Series", data) if data.dtype.is_nested() else None
    if getattr(kind, "num_fields", 0):  # Polars 1 misreads Arrow's lists, unless in a table.
        import polars as pl
        import pyarrow as pa

        return pl.DataFrame(pa.table({name: data})).to_series()
    objects = isinstance(data, list | tuple) or getattr(kind, "kind", None) == "O"
    if not objects or not any(map(_is_list, islice(data, 100))):
        return None
    import polars as pl

    try:
        return pl.Series(name, list(map(_plain_list, data)), strict=False)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(f"{name!r} mixes lists and other values. Give one kind.") from error


def _is_list(cell: object) -> bool:
    return (
        isinstance(cell, Sized)
        and not isinstance(cell, str | bytes)
        and getattr(cell, "ndim", 1) > 0
    )


def _plain_list(cell: Any) -> object:
    """An array, a tensor or one of MLlib's vectors as a list; and pandas' NaN as None."""
    if isinstance(cell, float):
        return None
    cell = cell.toArray() if hasattr(cell, "toArray") else cell
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _of_lists(series: "pl.Series", name: str, place: Place) -> Column:
    import polars as pl

    if isinstance(series.dtype, pl.Struct) and is_vector(series.dtype):
        return _of_vectors(series, name)
    if not isinstance(series.dtype, pl.List | pl.Array):
        return as_column(series, name)
    series = series.cast(pl.List(series.dtype.inner))
    sizes = series.list.len().fill_null(0).to_numpy()
    if sizes.max(initial=0) <= 1:
        return _of_lists(series.list.first(), name, place)
    full, width = sizes > 0, sizes.max()
    items = series.filter(full).explode()
    if (sizes[full] < width).any() or not (items.dtype.is_numeric() or items.dtype == pl.Boolean):
        row = int(sizes.argmax())
        raise InputError(
            f"{name!r} has {quoted(series[row].to_list())} in {place(row)}. Every list must hold "
            f"one answer, or a number for each class. For the first item, name {name + '.0'!r}."
        )
    values = np.full(
        (len(series), width), np.nan, np.float32 if items.dtype == pl.Float32 else float
    )
    values[full] = items.to_numpy().reshape(-1, width)
    return Column(name, values)


def _of_vectors(series: "pl.Series", name: str) -> Column:
    """A sparse vector, of type 0, lists only the entries that are not zero."""
    import polars as pl

    dense = pl.int_ranges(pl.col("values").list.len(), dtype=pl.Int32)
    parts = series.struct.unnest().with_row_index("row")
    width = parts.select(pl.coalesce("size", pl.col("values").list.len()).max()).item()
    entries = parts.select("row", "values", at=pl.when(type=1).then(dense).otherwise("indices"))
    entries = entries.explode("values", "at").drop_nulls()
    values = np.zeros((len(series), width or 1))
    values[entries["row"].to_numpy(), entries["at"].to_numpy()] = entries["values"].to_numpy()
    values[series.is_null().to_numpy()] = np.nan
    return Column(name, values)


def _of_text(column: Column) -> Column:
    """Lists of numbers as Python, NumPy or PyTorch print them."""
    import polars as pl

    text = pl.Series(
        [x if isinstance(x, str) else None for x in column.levels or ()], dtype=pl.String
    )
    items = text.str.extract(r"\[([^\[\]]*)\]").str.extract_all(r"[^\s,]+")
    lists = items.cast(pl.List(pl.Float64), strict=False).gather(column.values)
    if column.missing is not None:
        lists = pl.select(pl.when(pl.Series(~column.missing)).then(lists)).to_series()
    return replace(_of_lists(lists, column.name, column.place), place=column.place)
