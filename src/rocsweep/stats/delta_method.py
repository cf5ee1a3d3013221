"""The error of a metric of a two-by-two table, by the delta method.

A row's influence is the formula's slope in the row's cell, less the mean slope. The variance is the
sum of the squared influences, each times its row's squared weight.
"""

from collections.abc import Callable

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.kinds import CountMetric
from rocsweep.metrics.ratio import Proportion, Ratio, Tally, gradient
from rocsweep.stats import limits, table_limits
from rocsweep.stats.limits import Estimated, Limits, Range
from rocsweep.stats.statistic import Jump, RowInfluence, SamplingError
from rocsweep.stats.tables import Tables

Formula = Callable[[Counts], Ratio]


def _by_cell(amounts: Counts, each: Counts | Array) -> Array:
    """Their products. An empty cell adds nothing, whatever its slope."""
    own = np.array(amounts)
    return np.where(own > 0, own * np.asarray(each), 0)


def centred(slopes: Counts, counts: Counts, *, within_classes: bool) -> Counts:
    """The slopes shifted to a mean of zero: overall or, if their sizes are fixed, in each class."""
    tp, fp, fn, tn = _by_cell(counts, slopes)
    if within_classes:
        pos, neg = np.nan_to_num([(tp + fn) / counts.positives, (fp + tn) / counts.negatives])
    else:
        pos = neg = (tp + fp + fn + tn) / counts.total
    return Counts(slopes.tp - pos, slopes.fp - neg, slopes.fn - pos, slopes.tn - neg)


def trials(formula: Formula, tables: Tables) -> Numbers:
    """The effective size of a proportion's denominator, or else of the two classes together."""
    ratio = formula(tables.counts)
    if isinstance(ratio, Proportion):
        return ratio.of**2 / formula(tables.squares).of
    positives, negatives = tables.class_sizes
    overall = tables.counts.total**2 / tables.squares.total
    return np.fmin(2 / (1 / positives + 1 / negatives), overall)


def _linearised(formula: Formula, tables: Tables, restated: bool) -> tuple[Counts, Numbers]:
    """The influence of a row in each cell, and the variance."""
    slopes = gradient(lambda c: formula(c).value, tables.counts)
    cells = centred(slopes, tables.counts, within_classes=restated)
    return cells, np.add.reduce(_by_cell(tables.squares, np.square(np.array(cells))))


def largest_jump(slopes: Counts, weights: Counts) -> Numbers:
    """How far a value with these slopes moves if one case of either class is decided otherwise."""
    positive = np.abs(slopes.tp - slopes.fn) * np.maximum(weights.tp, weights.fn)
    negative = np.abs(slopes.fp - slopes.tn) * np.maximum(weights.fp, weights.tn)
    return np.asarray(np.fmax(positive, negative))


def table_jump(formula: Formula, tables: Tables) -> Jump:
    def most() -> Numbers:
        slopes = gradient(lambda c: formula(c).value, tables.smoothed().counts)
        return largest_jump(slopes, tables.case_weights)

    return Jump(most)


def table_error(
    metric: CountMetric,
    tables: Tables,
    to_rows: Callable[[Counts], RowInfluence] | None = None,
    *,
    restated: bool = False,
) -> SamplingError:
    """`to_rows` gives each row its cell's value; `restated` says that the prevalence was set."""
    formula, (lowest, highest) = metric.formula, metric.range
    ratio, size = formula(tables.counts), trials(formula, tables)
    cells, variance = _linearised(formula, tables, restated)
    estimated, exact = Estimated(ratio.value, variance), None

    def of_rates() -> Limits:
        rates = table_limits.rates(tables, restated=restated)
        return table_limits.of_rates(lambda c: formula(c).value, tables.counts, rates)

    moved = restated and depends_on_prevalence(formula) and not isinstance(ratio, Tally)
    if isinstance(ratio, Proportion) and not moved:
        bounds: Range = metric.range
        if isinstance(ratio, Tally):
            ceiling, size = _ceiling(formula, tables) if restated else (ratio.of, size)
            bounds = lowest, ceiling
        own = limits.score(estimated, size, bounds, "wilson")
        if (uneven := _unevenly_weighted(formula, tables)).any():
            own = own.unless(uneven, of_rates())
        exact = limits.exact(estimated, size, bounds)
    elif np.isfinite(lowest) and np.isinf(highest):
        own = limits.logarithmic(_off_the_edge(metric, estimated, tables, restated), lowest)
        if tables.weighted:
            own = own.widened(of_rates())
    elif metric.predictive:
        own = limits.logistic(_off_the_edge(metric, estimated, tables, restated))
    else:
        own = of_rates()
    influence = None if to_rows is None else to_rows(cells)
    return SamplingError(
        variance, size, own, influence, cells=cells, jump=table_jump(formula, tables), exact=exact
    )


def _ceiling(formula: Formula, tables: Tables) -> tuple[Numbers, Numbers]:
    """The mass and size of a tally's own class, which bounds it if the prevalence is known."""
    side = 0 if formula(Counts(1, 0, 1, 0)).part else 1
    return (tables.counts.positives, tables.counts.negatives)[side], tables.class_sizes[side]


def _unevenly_weighted(formula: Formula, tables: Tables) -> Array:
    """Whether the cells of a proportion's denominator differ in what their cases weigh."""
    if not tables.weighted:
        return np.array(False)
    weights = np.array(tables.case_weights)
    cells, total, square = (formula(Counts(*weights**power)).of for power in (0, 1, 2))
    return np.asarray(cells * square > total**2 * (1 + 1e-9))


def _off_the_edge(
    metric: CountMetric, estimated: Estimated, tables: Tables, restated: bool
) -> Estimated:
    """The estimate or, where it is at an end of its range, that of the smoothed table."""
    (value, variance), (lowest, highest) = estimated, metric.range
    inside = (value > lowest) & (value < highest) & (variance > 1e-24)
    if np.all(inside):
        return estimated
    half = tables.smoothed()
    smoothed = metric.formula(half.counts).value, _linearised(metric.formula, half, restated)[1]
    return Estimated(*np.where(inside, np.array(estimated), np.array(smoothed)))


def depends_on_prevalence(formula: Formula) -> bool:
    """Whether twice as many positives, of the same kind, would change the value."""
    some, more = (formula(Counts(5.0 * k, 3.0, 2.0 * k, 11.0).floats()).value for k in (1, 2))
    return abs(float(some - more)) > 1e-9
