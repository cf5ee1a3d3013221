"""Puts the parts of a column end to end, and makes them fit to be stored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError
from rocsweep.core.scores import joined
from rocsweep.core.types import Array, Label
from rocsweep.readers.codes import factorise, recode
from rocsweep.readers.columns import Column
from rocsweep.readers.places import EndToEnd, Place, position
from rocsweep.readers.text import is_null


def portable(column: Column, place: Place = position) -> Column:
    """With only the levels that it uses, in few bytes, and with a `place` that holds no rows."""
    values, levels = column.values, column.levels
    if levels is not None:
        used = tally(values, len(levels)) > 0
        levels = [level for level, kept in zip(levels, used, strict=True) if kept]
        values = recode(values, used.cumsum() - 1).astype(
            np.min_scalar_type(len(levels)), copy=False
        )
    elif values.dtype.kind in "iu" and 0 <= np.bitwise_or.reduce(values, axis=None) < 256:
        values = values.astype(np.uint8, copy=False)
    return replace(column, values=values, levels=levels, place=place)


def stacked(parts: Sequence[Column]) -> Column:
    """Rows of a part with no `repeats`, beside one that has them, stand for none."""
    first, place = parts[0], EndToEnd((x.place for x in parts), (len(x.values) for x in parts))
    if len({each.values.shape[1:] for each in parts}) > 1:
        raise InputError(
            f"The lists in {first.name!r} differ in length. Give each row as many numbers."
        )
    if all(each.levels is None for each in parts):
        values, levels = joined([each.values for each in parts]), None
    else:
        values, levels = _among_all_levels(parts)

    def filled(each: Sequence[Array | None], kind: type) -> Array | None:
        if all(own is None for own in each):
            return None
        whole: Array = np.zeros(len(values), kind)
        for start, own in zip(place.starts, each, strict=False):
            if own is not None:
                whole[start : start + len(own)] = own
        return whole

    periods = any(each.periods for each in parts)
    order = list(dict.fromkeys(level for each in parts for level in each.order or ()))
    return replace(
        first,
        values=values,
        levels=levels,
        missing=filled([each.missing for each in parts], np.bool_),
        place=place,
        order=(sorted(order, key=str) if periods else order) or None,
        repeats=filled([each.repeats for each in parts], np.float64),
        periods=periods,
    )


def _among_all_levels(parts: Sequence[Column]) -> tuple[Array, list[Label]]:
    places: dict[Label, int] = {}

    def codes(part: Column) -> Array:
        own, levels = part.values, part.levels
        if levels is None:
            own, numbers = factorise(own)
            levels = numbers.tolist()
        known = (None if is_null(level) else level for level in levels)
        return recode(own, np.array([places.setdefault(x, len(places)) for x in known], np.intp))

    return np.concatenate(list(map(codes, parts))), list(places)
