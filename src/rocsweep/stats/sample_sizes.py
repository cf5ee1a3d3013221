"""The number of cases that a study needs, for the intervals that rocsweep gives."""

from collections.abc import Callable
from math import exp, sqrt

import numpy as np

from rocsweep.stats import limits
from rocsweep.stats.distributions import critical, normal_quantile
from rocsweep.stats.limits import Estimated
from rocsweep.stats.sweep_errors import typical_size_of_auc

_SPREADS = (0.5, 1, 2)  # of the positives' scores, over that of the negatives'


def _least(enough: Callable[[float], bool]) -> float:
    """The least size that is enough, by bisection of its logarithm."""
    low, high = 1.0, 1e30
    for _ in range(60):
        middle = sqrt(low * high)
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def for_proportion(expected: float, margin: float, level: float) -> float:
    z = np.array([-1, 1]) * critical(level)
    return _least(lambda n: bool(np.ptp(limits.wilson(expected, n, z)) <= 2 * margin))


def _auc_variance(auc: float, positives: float, negatives: float, spread: float) -> float:
    """That of normal scores, in which each class's part is a bivariate normal integral."""

    def of_placements(correlation: float) -> float:
        last = np.arcsin(correlation)
        angles = last * (np.arange(32) + 0.5) / 32
        return float(last * np.exp(-(deviate**2) / (1 + np.sin(angles))).mean() / (2 * np.pi))

    deviate, own = normal_quantile(auc), spread**2 / (1 + spread**2)
    return of_placements(own) / positives + of_placements(1 - own) / negatives


def _auc_limits(auc: float, m: float, n: float, spread: float, level: float) -> list[float]:
    estimated = Estimated(auc, _auc_variance(auc, m, n, spread))
    curve = limits.score(estimated, typical_size_of_auc(m, n), (0, 1))
    return list(curve.at(np.array([-1, 1]) * critical(level)))


def for_auc_margin(auc: float, margin: float, ratio: float, level: float) -> float:
    """The positives that estimate an AUC within a margin, with `ratio` negatives for each."""

    def enough(m: float, spread: float) -> bool:
        low, high = _auc_limits(auc, m, m * ratio, spread, level)
        return high - low <= 2 * margin

    return _least(lambda m: all(enough(m, spread) for spread in _SPREADS))


def for_auc_power(auc: float, power: float, ratio: float, level: float) -> float:
    """The positives that show an AUC to be above 0.5, in a two-sided test."""

    def enough(m: float, spread: float) -> bool:
        unlucky = auc - normal_quantile(power) * sqrt(_auc_variance(auc, m, m * ratio, spread))
        return unlucky > 0.5 and _auc_limits(unlucky, m, m * ratio, spread, level)[0] > 0.5

    return _least(lambda m: all(enough(m, spread) for spread in _SPREADS))


def buderer(expected: float, margin: float, level: float) -> float:
    """For a symmetric interval: Buderer (1996), Academic Emergency Medicine 3:895."""
    return float(critical(level) ** 2 * expected * (1 - expected) / margin**2)


def obuchowski(auc: float, margin: float | None, power: float, ratio: float, level: float) -> float:
    """For a symmetric interval: Obuchowski (1994), with the paper's rounded constants."""

    def deviation(area: float) -> float:
        a = 1.414 * normal_quantile(area)
        return sqrt(0.0099 * exp(-(a**2) / 2) * (5 * a**2 + 8 + (a**2 + 8) / ratio))

    if margin is not None:
        return float(critical(level) * deviation(auc) / margin) ** 2
    reach = critical(level) * deviation(0.5) + normal_quantile(power) * deviation(auc)
    return float(reach / (auc - 0.5)) ** 2
