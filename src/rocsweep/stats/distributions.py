"""The normal and t distributions. SciPy is slow to import, so only t loads it."""

import math
from functools import lru_cache

import numpy as np

from rocsweep.core.probability import normal_below
from rocsweep.core.types import Numbers

USUAL_Z = 1.959963984540054  # of a 95% interval
MANY_DF = 2000  # Beyond this, t's limits are within 0.06% of the normal ones.


@lru_cache
def normal_quantile(share: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf(share)


def critical(level: float, df: Numbers = math.inf) -> Numbers:
    """The number of standard errors on each side that holds `level` of the distribution."""
    if np.isinf(df).all():
        return normal_quantile((1 + level) / 2)
    from scipy.special import stdtrit

    return np.asarray(stdtrit(df, (1 + level) / 2))


def two_sided_p(statistic: Numbers, df: Numbers = math.inf) -> Numbers:
    if np.isinf(df).all():
        return 2 * normal_below(-np.abs(statistic))
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(df, -np.abs(statistic)))
