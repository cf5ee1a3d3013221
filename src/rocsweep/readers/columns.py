"""Brings a list, array, series or tensor into one form, without copying where that is possible."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from rocsweep.core.errors import InputError, counted, listing, quoted
from rocsweep.core.types import Array, Label
from rocsweep.readers.codes import factorise, factorise_objects, recode, two_levels
from rocsweep.readers.places import Place, Taken, position
from rocsweep.readers.text import TIMES, is_null, readable

MOST_CLASSES = 500_000


class Wanted(NamedTuple):
    """A column that is to be read."""

    name: Label
    numeric: bool
    classes: bool = False  # it names classes or groups, so it cannot be a column of ids
    lists: bool = False  # its cells may hold lists
    binned: bool = False  # numbers and times are to stay so, to be cut into bands and periods
    then: "Callable[[Column], Column] | None" = None  # what is done with it once it is read


@dataclass(slots=True)
class Column:
    """Numbers or, with `levels`, positions in that list. NaN among numbers is missing too."""

    name: str
    values: Array
    levels: list[Label] | None = None
    missing: Array | None = None
    place: Place = position
    order: Sequence[Label] | None = None  # of its levels, if it has one of its own
    captions: Mapping[Label, str] | None = None  # what its codes stand for, as in SPSS
    repeats: Array | None = None  # the rows that each value stands for, in a summary
    periods: bool = False  # its levels are times

    def take(self, rows: Array) -> "Column":
        """Some rows, which errors still name by their place among all."""
        missing = (
            None if self.missing is None or not self.missing[rows].any() else self.missing[rows]
        )
        return replace(
            self,
            values=self.values[rows],
            missing=missing,
            place=Taken(self.place, rows),
            repeats=None if self.repeats is None else self.repeats[rows],
        )

    def refuse(self, bad: Array, problem: str, remedy: str) -> InputError:
        """The error for the rows marked in `bad`."""
        rows = np.flatnonzero(bad)
        values = self.values[rows[:3]].tolist()
        shown = values if self.levels is None else [self.levels[code] for code in values]
        cells = [
            f"{quoted(x)} in {self.place(int(row))}" for x, row in zip(shown, rows, strict=False)
        ]
        more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
        return InputError(f"{self.name!r} {problem}: {'; '.join(cells)}{more}. {remedy}")

    def rows_in(self, marked: Array) -> int:
        return int(np.count_nonzero(marked) if self.repeats is None else self.repeats[marked].sum())

    def refuse_missing(self, missing: Array, remedy: str = "leave such rows out") -> InputError:
        return InputError(
            f"{self.name!r} has {counted(self.rows_in(missing), 'missing value')}, the first in "
            f"{self.place(int(missing.argmax()))}. Fill in what is missing, or {remedy}."
        )


def _has_mask(data: object) -> bool:
    return hasattr(data, "filled") and np.ma.is_masked(data)


def to_numpy(data: Any) -> Array:
    """Any array-like as an array, tensors that need gradients or hold bfloat16 included.

    A masked cell becomes NaN or None.
    """
    if type(data) is np.ndarray and data.dtype.isbuiltin == 1:
        return data
    if _has_mask(data):
        numeric = data.dtype.kind in "biuf"
        data = np.where(data.mask, np.nan if numeric else None, data.data)
    elif hasattr(data, "detach"):
        data = data.detach().cpu()
        if data.is_floating_point() and data.element_size() < 4:
            data = data.float()
    elif hasattr(data, "__cuda_array_interface__") and hasattr(data, "get"):
        data = data.get()
    elif hasattr(data, "toarray"):
        data = data.toarray()
    elif (
        hasattr(data, "to_device")
        and not hasattr(data, "sharding")
        and not isinstance(data, np.ndarray | np.generic)
    ):
        data = np.from_dlpack(data, device="cpu")
    found = np.asarray(data)
    small = found.dtype.name.startswith(("bfloat", "float8"))  # as JAX and TensorFlow have them
    return found.astype(np.float32) if small else found


def as_column(data: Any, name: str) -> Column:
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind in "biuf":
        return Column(name, data)
    if isinstance(data, str | bytes | dict | set) or not hasattr(data, "__len__"):
        if isinstance(data, Iterable) and not isinstance(data, str | bytes | dict | set):
            return as_column(list(data), name)
        hint = " To name a column, pass the data too." if isinstance(data, str) else ""
        raise InputError(f"{name!r} must hold a value for each row, but is {quoted(data)}.{hint}")
    if hasattr(data, "factorize") and not isinstance(data.dtype, np.dtype):
        return _from_pandas(data, name)
    arrow = hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")
    if arrow and not hasattr(data, "iloc") and not hasattr(data, "columns"):
        import polars as pl

        from rocsweep.readers.polars_columns import from_polars

        column = from_polars(data if isinstance(data, pl.Series) else pl.Series(data), name)
        if getattr(getattr(data, "type", None), "ordered", False):
            chunks = getattr(data, "chunks", [data])
            column.order = list(
                dict.fromkeys(x for each in chunks for x in each.dictionary.to_pylist())
            )
        return column
    try:
        return _from_sequence(data, name)
    except (TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{name!r} must hold one plain value for each row ({error}).") from error


def _from_sequence(data: Any, name: str) -> Column:
    listed = isinstance(data, list | tuple)
    if listed and data and isinstance(data[0], str):
        return coded(name, *factorise_objects(data))
    values = to_numpy(data)
    if values.ndim == 2 and values.shape[1] == 1:
        values, listed = values[:, 0], False
    if values.ndim != 1:
        raise InputError(
            f"{name!r} has the shape {values.shape}, but needs one value for each row. Pick one "
            "column, such as `p[:, 1]`."
        )
    if values.dtype.kind in "biuf":
        if _has_mask(data):  # Large integers must not become floats.
            return Column(name, data.data.ravel(), missing=data.mask.ravel())
        return Column(name, values)
    if not listed and (found := two_levels(values)):
        return Column(name, *found)
    if listed or values.dtype.kind in "OT":  # NumPy would turn a list's NaN into the text "nan".
        return coded(name, *factorise_objects(data if listed else values))
    codes, levels = factorise(values)
    kinds = {"S": "U", "M": "M8[us]", "m": "m8[us]"}  # Finer times would be listed as integers.
    return coded(name, codes, levels.astype(kinds.get(levels.dtype.kind, levels.dtype)).tolist())


def as_times(data: Any) -> Array | None:
    """Dates and times as their own clock shows them, if that is the column's type."""
    kind = getattr(data, "dtype", getattr(data, "type", None))
    if getattr(kind, "kind", None) == "M" and not hasattr(kind, "pyarrow_dtype"):  # NumPy or pandas
        return np.asarray(data.dt.tz_localize(None) if hasattr(data, "dt") else data)
    if not str(kind).lower().startswith(("date", "timestamp")):
        return None
    import polars as pl

    series = pl.Series(data)
    return (series if series.dtype == pl.Date else series.dt.replace_time_zone(None)).to_numpy()


def coded(name: str, codes: Array, levels: list[Label]) -> Column:
    absent = np.array(list(map(is_null, levels)), np.bool_)
    levels = [x.item() if isinstance(x, np.generic) else x for x in levels]
    column = Column(name, codes, levels, recode(codes, absent) if absent.any() else None)
    times = [x for x, gone in zip(levels, absent, strict=True) if not gone and isinstance(x, TIMES)]
    if times and len(times) + absent.sum() == len(levels) and len(set(map(type, times))) == 1:
        column.levels = [
            None if gone else readable(x) for x, gone in zip(levels, absent, strict=True)
        ]
        column.order = list(map(readable, sorted(times)))
        column.periods = isinstance(times[0], date)
    return column


def _from_pandas(data: Any, name: str) -> Column:
    if data.dtype.kind in "biuf" and hasattr(data.dtype, "numpy_dtype"):
        missing = np.asarray(data.isna())
        values = data.to_numpy(
            data.dtype.numpy_dtype, na_value=False if data.dtype.kind == "b" else 0
        )
        return Column(name, values, missing=missing if missing.any() else None)
    codes, levels = data.factorize(use_na_sentinel=False)
    column = coded(name, codes, levels.tolist())
    if getattr(data.dtype, "ordered", False):
        column.order = data.dtype.categories.tolist()
    return column


def side_by_side(missing: Sequence[Array | None], rows: int) -> Array | None:
    """The missing cells of several columns, or None if there are none."""
    if all(each is None for each in missing):
        return None
    return np.array([np.zeros(rows, np.bool_) if each is None else each for each in missing]).T


def too_many_values(name: str, most: int) -> InputError:
    return InputError(
        f"{name!r} has more than {most:,} distinct values, so it looks like ids or scores. Name a "
        "column of classes or groups instead."
    )


def check_not_ids(values: Any, name: str) -> None:
    """Refuse a long column of ids by its first rows, since numbering them all would be slow."""
    if hasattr(values, "__len__") and len(values) > 2 * MOST_CLASSES:
        for size in (100, 10_000, MOST_CLASSES + 1):
            first = getattr(values, "iloc", values)[:size]
            if np.ndim(next(iter(first))) or len(as_column(first, name).levels or ()) < size:
                return
        raise too_many_values(name, MOST_CLASSES)


def check_alignment(named: Sequence[tuple[str, Any]]) -> None:
    """Refuse pandas objects whose indexes differ: pairing them by position could be wrong."""
    indexed = [(name, data.index) for name, data in named if hasattr(data, "iloc")]
    for name, index in indexed[1:]:
        if len(index) == len(indexed[0][1]) and not index.equals(indexed[0][1]):
            raise InputError(
                f"{indexed[0][0]!r} and {name!r} have different pandas indexes, so it is unclear "
                "which rows belong together. Align them with `reindex`, or pass `.to_numpy()` to "
                "pair them by position."
            )


def check_lengths(columns: Sequence[Column]) -> None:
    rows = len(columns[0].values)
    for column in columns:
        if len(column.values) != rows:
            lengths = listing(f"{each.name!r} has {len(each.values):,}" for each in columns)
            raise InputError(f"The numbers of rows differ: {lengths}. Give one value for each row.")
    if not rows:
        raise InputError(f"{columns[0].name!r} has no rows, so there is nothing to evaluate.")
