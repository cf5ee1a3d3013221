"""Lab values that were typed as a limit, such as `<0.3` or `>100`."""

import re
from dataclasses import replace
from math import inf, nextafter

import numpy as np

from rocsweep.core.errors import counted
from rocsweep.prepare.numbers import with_numbers
from rocsweep.readers.columns import Column

_LIMIT = re.compile(r"([<>≤≥])=?([-+]?[\d.]+(?:e[-+]?\d+)?)")


def within_limits(column: Column) -> tuple[Column, tuple[str, ...]]:
    """Cells such as `<0.3` get the nearest number beyond the limit, if no measured one is."""
    if not any(isinstance(x, str) and x.strip()[:1] in "<>≤≥" for x in column.levels or ()):
        return column, ()
    parsed = with_numbers(column)
    levels, used = list(parsed.levels or ()), set(np.unique(column.values).tolist())
    ends: dict[int, dict[int, float]] = {-1: {}, 1: {}}
    for at in used:
        if found := _LIMIT.fullmatch(str(levels[at])):
            ends[-1 if found[1] in "<≤" else 1][at] = float(found[2])
    for side, limits in ends.items():
        if not limits:
            continue
        limit = side * min(side * each for each in limits.values())
        others = {at: x for at in used - limits.keys() if isinstance(x := levels[at], int | float)}
        beyond = [at for at, x in (others | ends[-side]).items() if side * (x - limit) > 0]
        if beyond:
            raise column.refuse(
                np.isin(column.values, list(limits)),
                f"has {counted(np.isin(column.values, beyond).sum(), 'value')} "
                f"{'below' if side < 0 else 'above'} {limit:g}, so these limits cannot be ranked",
                "Replace them with numbers, or write those values as the same limit.",
            )
        for at in limits:
            levels[at] = nextafter(limit, side * inf)
    cells = sorted(
        {str((column.levels or ())[at]).strip() for limits in ends.values() for at in limits}
    )
    return replace(parsed, levels=levels), tuple(cells)
