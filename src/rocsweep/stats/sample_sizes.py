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


def _auc_covariance(
    aucs: tuple[float, float], positives: float, negatives: float, spread: float, rho: float = 1
) -> float:
    """That of normal scores, in which each class's part is a bivariate normal integral."""

    def of_placements(correlation: float) -> float:
        last = np.arcsin(correlation)
        angles = last * (np.arange(32) + 0.5) / 32
        exponent = (a**2 + b**2 - 2 * a * b * np.sin(angles)) / (2 * np.cos(angles) ** 2)
        return float(last * np.exp(-exponent).mean() / (2 * np.pi))

    (a, b), own = map(normal_quantile, aucs), spread**2 / (1 + spread**2)
    return of_placements(rho * own) / positives + of_placements(rho * (1 - own)) / negatives


def _auc_limits(auc: float, m: float, n: float, spread: float, level: float) -> list[float]:
    estimated = Estimated(auc, _auc_covariance((auc, auc), m, n, spread))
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
        unlucky = auc - normal_quantile(power) * sqrt(
            _auc_covariance((auc, auc), m, m * ratio, spread)
        )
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


def discordance(old: float, new: float, correlation: float) -> tuple[float, float]:
    """The shares of cases in which only the old test is right, and only the new one."""
    both = min(old * new + correlation * sqrt(old * (1 - old) * new * (1 - new)), old, new)
    return old - both, new - both


def for_two_proportions(
    lost: float, gained: float, slack: float, power: float, level: float
) -> float:
    """The pairs that show a difference to be above `-slack`, by the score test.

    Nam (1997), Biometrics 53:1422. With no slack it is Connor's (1987) size for McNemar's test.
    One more case of either kind allows for the steps in which a small study's result moves.
    """
    gap = gained - lost
    b, c = -(gained + lost) - slack * (2 + lost - gained), lost * slack * (1 + slack)
    lost_at_null = (sqrt(max(b**2 - 8 * c, 0)) - b) / 4
    at_null, as_expected = 2 * lost_at_null - slack * (1 + slack), gained + lost - gap**2
    reach = critical(level) * sqrt(at_null) + normal_quantile(power) * sqrt(as_expected)
    return float((reach / (gap + slack)) ** 2 + 1 / (gap + slack))


def for_two_aucs(
    aucs: tuple[float, float], correlation: float, ratio: float, reach: float, slack: float
) -> float:
    """The positives at which the gain, plus `slack`, is `reach` standard errors.

    `correlation` is that of normal scores within each class.
    """

    def variance(spread: float) -> float:
        old, new = (_auc_covariance((x, x), 1, ratio, spread) for x in aucs)
        return old + new - 2 * _auc_covariance(aucs, 1, ratio, spread, correlation)

    gap = aucs[1] - aucs[0] + slack
    return (reach / gap) ** 2 * max(map(variance, _SPREADS)) + 1 / gap
