"""Fisher's randomisation test of a paired difference of means, and an interval that agrees."""

import numpy as np

from rocsweep.core.types import Array
from rocsweep.stats.differences import Difference
from rocsweep.stats.distributions import critical
from rocsweep.stats.paired import Paired
from rocsweep.stats.uncertainty import IntervalOptions

_ROUNDING = 1e-12


@np.errstate(all="ignore")
def randomised(paired: Paired, options: IntervalOptions) -> Difference:
    """The usual interval of two means, with its critical value from the randomisation."""
    seen = np.abs(paired.difference)
    by_row = paired.rows.total(paired.by_row)  # Queries are always in one part.
    p, just_clear = np.transpose([_test(*each, options) for each in zip(by_row, seen, strict=True)])
    # The standard error by which the interval measures the way to zero.
    se = np.sqrt(np.maximum(paired.student_variance, paired.typical_jump * seen))
    never_clear = np.fmax(critical(options.level, paired.df), 1.001 * seen / se)
    found = paired.of_means(np.where(np.isfinite(just_clear), just_clear / se, never_clear))
    return found._replace(p=p, method="randomisation").within(paired.metric)


def _test(differences: Array, seen: float, options: IntervalOptions) -> tuple[float, float]:
    """The p-value, and a sum that lies between those that are clear and those that are not."""
    sums = np.sort(_flipped(differences, options))
    p = 1 - np.searchsorted(sums, np.append(sums, seen) - _ROUNDING) / len(sums)
    first = np.searchsorted(-p[:-1], options.level - 1, side="right")
    return p[-1], sums[first - 1 : first + 1].mean() if first < len(sums) else np.inf


def _flipped(differences: Array, options: IntervalOptions) -> Array:
    """The size of the sum under all patterns of signs, or under random ones and the one seen."""
    differences = np.sort(differences[np.abs(differences) > 1e-15 / len(differences) ** 0.5])
    size, total = len(differences), differences.sum()
    exhaustive = size < 60 and 2**size <= options.replicates
    draws = 2**size if exhaustive else options.replicates
    random, batch = np.random.default_rng(options.seed), 2**22 // max(size, 1) + 1
    sums = [] if exhaustive else [np.array([total])]
    for start in range(0, draws, batch):
        patterns = np.arange(start, min(start + batch, draws))
        if exhaustive:
            flips: Array = (patterns[:, None] >> np.arange(size)) & 1
        else:
            bits = random.integers(256, size=(len(patterns), (size + 7) // 8), dtype=np.uint8)
            flips = np.unpackbits(bits, axis=1, count=size)
        sums.append(total - 2 * (flips @ differences))
    return np.asarray(np.abs(np.concatenate(sums)))
