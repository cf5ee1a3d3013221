"""Turns numbers into bands and times into periods, so that rows can be sliced by them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import pairwise

import numpy as np

from rocsweep.core.errors import InputError, listing
from rocsweep.core.types import Array, Label
from rocsweep.prepare.labels import is_blank
from rocsweep.prepare.numbers import as_scores
from rocsweep.readers.codes import factorise, recode
from rocsweep.readers.columns import Column
from rocsweep.readers.text import FEW_VALUES

Binning = Callable[[Column], Column]

# How each period is named, so that the names sort in time order.
_PERIODS: dict[str, Callable[[datetime], str]] = {
    "hour": "{:%Y-%m-%d %H}:00".format,
    "day": "{:%Y-%m-%d}".format,
    "week": "{:%G-W%V}".format,
    "month": "{:%Y-%m}".format,
    "quarter": lambda time: f"{time.year}-Q{(time.month + 2) // 3}",
    "year": "{:%Y}".format,
}
_MOST_PERIODS = 24  # that a scan makes, unless they are years
_TIME = re.compile(r"\s*(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T\s]+(\d\d?):\d\d[\d\s:.Z+UTC-]*)?\s*")
_EDGES = re.compile(r"\s*[-+]?\.?\d[\d.e+-]*\s*(,\s*[-+]?\.?\d[\d.e+-]*\s*)*")


def split(name: Label) -> tuple[Label, Binning | None]:
    """The column and what to do with it, from a name such as `ts:week` or `age:40,65`."""
    column, colon, how = str(name).rpartition(":")
    if colon and (period := how.strip().lower()) in _PERIODS:
        return column, partial(in_periods, period=period)
    if colon and _EDGES.fullmatch(how):
        return column, partial(in_bands, edges=how)
    return name, None


def unknown(name: Label) -> InputError:
    return InputError(
        f"{name!r} names no way to slice. After the colon, give one of {listing(_PERIODS)}, or the "
        "edges of bands, as in age:40,65."
    )


def in_bands(column: Column, edges: str) -> Column:
    try:
        numbers = sorted(set(map(float, edges.split(","))))
    except ValueError:
        raise unknown(f"{column.name}:{edges}") from None
    if column.values.dtype.kind == "M":
        raise InputError(f"{column.name!r} holds times. Slice it by one of {listing(_PERIODS)}.")
    scores, missing = as_scores(column, "Bands need numbers.")
    return _banded(column, scores.values, missing, numbers)


def _banded(column: Column, values: Array, missing: Array | None, edges: Sequence[float]) -> Column:
    texts = [f"{edge:.15g}" for edge in edges]
    inner = (f"{low} to under {high}" for low, high in pairwise(texts))
    names: list[Label] = [f"under {texts[0]}", *inner, f"{texts[-1]} and over"]
    codes = np.array(edges, values.dtype if values.dtype.kind == "f" else float).searchsorted(
        values, "right"
    )
    return Column(column.name, codes, names, missing, column.place, order=names)


def _hours(column: Column) -> Array:
    """Times as the clock showed them where they were written, to the hour."""
    if column.values.dtype.kind == "M":
        return column.values.astype("M8[h]")
    remedy = "Periods need dates or times with the year first, such as 2026-03-31 14:05."
    if column.levels is None:
        raise InputError(f"{column.name!r} holds numbers. {remedy}")
    hours = np.array(list(map(_hour, column.levels)), "M8[h]")
    bad = np.isnat(hours) & ~np.array(list(map(is_blank, column.levels)))
    rows = recode(column.values, bad) & (True if column.missing is None else ~column.missing)
    if rows.any():
        raise column.refuse(rows, "has cells that are no such times", remedy)
    found: Array = hours[column.values]
    return (
        found
        if column.missing is None
        else np.where(column.missing, np.datetime64("NaT", "h"), found)
    )


def _hour(text: Label) -> datetime | None:
    if (found := _TIME.fullmatch(str(text))) is None:
        return None
    year, month, day, hour = map(int, found.groups(0))
    try:
        return datetime(year, month, day, hour)
    except ValueError:
        return None


def in_periods(column: Column, period: str | None) -> Column:
    """With no `period`, the shortest that gives few of them."""
    hours = _hours(column)
    missing = np.isnat(hours)
    if missing.all():
        return Column(column.name, np.zeros(len(hours), np.intp), [None], missing, column.place)
    codes, distinct = factorise(np.where(missing, hours[missing.argmin()], hours).view(np.int64))
    times = distinct.view("M8[h]").astype("M8[s]").tolist()
    at_midnight = not any(time.hour for time in times)
    for each in [period] if period else list(_PERIODS)[at_midnight:]:
        names, places = np.unique(list(map(_PERIODS[each], times)), return_inverse=True)
        if len(names) <= _MOST_PERIODS:
            break
    codes, gaps = recode(codes, places), missing if missing.any() else None
    return Column(column.name, codes, names.tolist(), gaps, column.place, periods=True)


def for_scan(column: Column) -> Column:
    """Times in periods, and numbers in quartiles unless they are few."""
    values, levels = column.values, column.levels
    known = [each for each in (levels or ())[:20] if not is_blank(each)]
    if values.dtype.kind == "M" or (known and all(map(_hour, known))):
        return (
            column
            if column.periods and len(levels or ()) <= FEW_VALUES
            else in_periods(column, None)
        )
    if levels is not None or column.captions:
        return column
    if len(np.unique(values[:2000])) <= FEW_VALUES and len(factorise(values)[1]) <= FEW_VALUES:
        return column
    scores, missing = as_scores(column)
    held = scores.values if missing is None else scores.values[~missing]
    if not len(held := held[np.isfinite(held)]):
        return replace(column, missing=missing)
    quartiles = np.quantile(held, [0.25, 0.5, 0.75], method="higher")
    # A value that fills whole quartiles, such as 0, becomes a band of its own.
    edges = [
        held.min(where=held > x, initial=held.max()) if x == held.min() else x for x in quartiles
    ]
    return _banded(column, scores.values, missing, _rounded(sorted(set(map(float, edges))), held))


def _rounded(edges: Sequence[float], values: Array) -> list[float]:
    """With few digits, though enough that hardly a row changes its band."""
    below = [np.count_nonzero(values < edge) for edge in edges]

    def short(edge: float, rows: int) -> float:
        tries = (float(f"{edge:.{digits}g}") for digits in range(2, 18))
        return next(
            x for x in tries if abs(np.count_nonzero(values < x) - rows) <= len(values) / 200
        )

    return sorted(set(map(short, edges, map(int, below))))
