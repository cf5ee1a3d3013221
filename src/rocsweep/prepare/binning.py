"""Turns numbers into bands and times into periods, so that rows can be sliced by them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import pairwise
from math import inf

import numpy as np

from rocsweep.core.errors import InputError, listing
from rocsweep.core.parts import AtHand, Parts
from rocsweep.core.types import Array, Label
from rocsweep.prepare.labels import distinct, is_blank
from rocsweep.prepare.numbers import as_scores
from rocsweep.readers.codes import factorise, recode
from rocsweep.readers.columns import Column
from rocsweep.readers.text import FEW_VALUES, is_number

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
        with suppress(ValueError):
            return column, partial(in_bands, edges=sorted(set(map(float, how.split(",")))))
    return name, None


def unknown(name: Label) -> InputError:
    return InputError(
        f"{name!r} names no way to slice. After the colon, give one of {listing(_PERIODS)}, or the "
        "edges of bands, as in age:40,65."
    )


def in_bands(column: Column, edges: Sequence[float]) -> Column:
    if column.values.dtype.kind == "M":
        raise InputError(f"{column.name!r} holds times. Slice it by one of {listing(_PERIODS)}.")
    scores, missing = as_scores(column, "Bands need numbers.")
    values = scores.values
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


def _distinct_hours(column: Column) -> tuple[Array, list[datetime], Array]:
    """Each row's position among the times, those times, and the missing rows."""
    hours = _hours(column)
    missing = np.isnat(hours)
    if missing.all():
        return np.zeros(len(hours), np.intp), [], missing
    codes, found = factorise(np.where(missing, hours[missing.argmin()], hours).view(np.int64))
    return codes, found.view("M8[h]").astype("M8[s]").tolist(), missing


def _fitting_period(times: Sequence[datetime]) -> str:
    """The shortest that gives few of them."""
    at_midnight = not any(time.hour for time in times)
    few = (
        x
        for x in list(_PERIODS)[at_midnight:]
        if len(set(map(_PERIODS[x], times))) <= _MOST_PERIODS
    )
    return next(few, "year")


def in_periods(column: Column, period: str | None) -> Column:
    """With no `period`, one that fits."""
    codes, times, missing = _distinct_hours(column)
    if not times:
        return Column(column.name, codes, [None], missing, column.place, repeats=column.repeats)
    name = _PERIODS[period or _fitting_period(times)]
    names, places = np.unique(list(map(name, times)), return_inverse=True)
    codes, gaps = recode(codes, places), missing if missing.any() else None
    return Column(
        column.name, codes, names.tolist(), gaps, column.place, repeats=column.repeats, periods=True
    )


def period_for(column: Column) -> str:
    return _fitting_period(_distinct_hours(column)[1])


def holds_times(column: Column) -> bool:
    known = [each for each in (column.levels or ())[:20] if not is_blank(each)]
    return column.values.dtype.kind == "M" or bool(known and all(map(_hour, known)))


def holds_measurements(column: Column) -> bool:
    """Whether it has more than a few values, and all are numbers."""
    if column.captions or column.order:
        return False
    if column.levels is None and len(np.unique(column.values[:2000])) > FEW_VALUES + 1:
        return True
    levels = distinct(column, inf).levels
    return len(levels) > FEW_VALUES and all(is_blank(x) or is_number(str(x)) for x in levels)


def finite_values(column: Column) -> Array:
    scores, missing = as_scores(column)
    held = np.isfinite(scores.values) & (True if missing is None else ~missing)
    return scores.values if held.all() else scores.values[held]


def for_scan(column: Column) -> Column:
    """Times in periods, and numbers in quartiles unless they are few."""
    if holds_times(column):
        few = column.periods and len(column.levels or ()) <= FEW_VALUES
        return column if few else in_periods(column, None)
    if not holds_measurements(column):
        return column
    held = finite_values(column)
    return in_bands(column, quartiles(AtHand(held), len(held), lambda x: np.partition(held, x)[x]))


def quartiles(values: Parts[Array], size: int, in_order: Callable[[Array], Array]) -> list[float]:
    """The edges of four bands. `in_order` gives the values at some places, counted from 0."""
    least, *edges = in_order(np.ceil(np.arange(4) / 4 * (size - 1)).astype(np.intp))
    if least in edges:  # A value that fills whole quartiles, such as 0, becomes a band of its own.
        (following,) = in_order(np.array([values.total(lambda x: np.count_nonzero(x == least))]))
        edges = [following if edge == least else edge for edge in edges]

    def short(edge: float) -> float:
        """With few digits, though enough that hardly a row changes its band."""
        for digits in (range(2, 5), range(5, 18)):
            tries = [float(f"{edge:.{each}g}") for each in digits]
            exact, *below = values.total(partial(_below, edges=[edge, *tries]))
            if near := [
                x for x, rows in zip(tries, below, strict=True) if abs(rows - exact) <= size / 200
            ]:
                return near[0]
        return edge

    return sorted(set(map(short, set(map(float, edges)))))


def _below(values: Array, edges: Sequence[float]) -> list[int]:
    return [int(np.count_nonzero(values < edge)) for edge in edges]
