"""P-values that allow for the other comparisons of their family."""

import numpy as np

from rocsweep.core.types import Array


def holm(p: Array, families: Array) -> Array:
    """Holm's (1979) adjustment within each family. NaN is no test, and stays NaN."""
    adjusted = np.full(len(p), np.nan)
    if not len(tested := np.flatnonzero(~np.isnan(p))):
        return adjusted
    order = tested[np.lexsort([p[tested], families[tested]])]
    for rows in np.split(order, np.flatnonzero(np.diff(families[order])) + 1):
        adjusted[rows] = np.maximum.accumulate(p[rows] * np.arange(len(rows), 0, -1))
    return adjusted.clip(max=1)
