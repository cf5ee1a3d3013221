"""The errors of the values that are read off one sweep."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core.blocks import Blocks, Steps
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.reductions import Area, SweepReduction, SweepValue
from rocsweep.stats import limits, step_influence
from rocsweep.stats.delta_method import table_jump, trials
from rocsweep.stats.limits import Estimated
from rocsweep.stats.moving_threshold import Point, points
from rocsweep.stats.statistic import RowInfluence, SamplingError, Statistic, Undefined
from rocsweep.stats.step_influence import ByStep, Spread, StepInfluence
from rocsweep.stats.tables import Tables
from rocsweep.stats.variance import unbiased

# Gives each row the influence of its step on each value.
StepsToRows = Callable[[Sequence[ByStep]], Sequence[RowInfluence]]


class Reading(NamedTuple):
    reduction: SweepReduction
    found: SweepValue
    range: tuple[float, float]

    @property
    def value(self) -> Numbers:
        return np.asarray(np.clip(self.found.value, *self.range))[()]

    def statistic(self, error: SamplingError | None = None, note: Array | None = None) -> Statistic:
        return Statistic(self.value, Undefined(self.reduction.undefined), error, note=note)


def with_errors(
    readings: Sequence[Reading],
    blocks: Blocks,
    tables: Tables,
    to_rows: StepsToRows | None,
    *,
    restated: bool,
) -> list[Statistic]:
    """`restated` says that the prevalence was set. All variances take one pass together."""

    def influence(reading: Reading, place: Area | Point) -> StepInfluence:
        if isinstance(place, Area):
            return step_influence.of_area(place, reading.value, tables, fixed=restated)
        return StepInfluence(place.influence(), restated)

    def finish(
        reading: Reading, place: Area | Point, spread: Spread, by_row: RowInfluence | None
    ) -> Statistic:
        if isinstance(place, Area):
            return reading.statistic(_of_area(reading, place, spread, tables, by_row))
        variance, formula = spread.of_positives + spread.of_negatives, place.reduction.formula
        own, of_jumps = place.limits(blocks, reading.value, restated=restated)
        error = SamplingError(
            variance,
            trials(formula, place.tables),
            own,
            by_row,
            jump=table_jump(formula, place.tables),
            bias=place.bias(reading.value, variance),
            unshared=of_jumps,
        )
        return reading.statistic(error, place.note())

    tables = tables._replace(unseen=_unseen_weight(blocks, tables))
    read = [(x, y.table) for x, y, _ in readings if not isinstance(x, Area) and y.table]
    located = iter(points(blocks, read, tables) if read else ())
    places = [x if isinstance(x, Area) else next(located) for x, _, _ in readings]
    influences = list(map(influence, readings, places))
    spreads = step_influence.spreads(blocks, influences, keep=to_rows is not None)
    by_row = [None] * len(spreads) if to_rows is None else to_rows([x.by_step for x in spreads])
    return list(map(finish, readings, places, spreads, by_row))


def _unseen_weight(blocks: Blocks, tables: Tables) -> Numbers:
    """What a positive would weigh below all those in the sample, where that is clearly more.

    Where rows with low scores were sampled more thinly, the few positives among them weigh much,
    and often none is drawn. The negatives show by how much.
    """
    if not tables.weighted:
        return 0.0

    def read(s: Steps) -> list[Array]:
        below = s.tp - s.pos >= s.totals.positives * (1 - 1e-12)
        return [(each * below).sum(-1) for each in (s.neg, (s.squares or (s.pos, s.neg))[1])]

    mass, square = np.sum(blocks.map(read), axis=0)
    others = (tables.squares.negatives - square) / (tables.counts.negatives - mass)
    times = square / mass / others
    return np.where((times > 3) & (others > 0), tables.class_weights[0] * times, 0)


def typical_size_of_auc(positives: Numbers, negatives: Numbers) -> Numbers:
    """The constants were set on the tuning half of benchmarks/audit.

    However large the other class is, a small one may have missed its hard cases.
    """
    fewer = np.minimum(positives, negatives)
    return np.asarray(np.minimum(2.5 / (1 / positives + 1 / negatives), fewer + fewer**2 / 70))


def _of_area(
    reading: Reading, area: Area, spread: Spread, tables: Tables, rows: RowInfluence | None
) -> SamplingError:
    m, n = tables.class_sizes
    variance = spread.of_positives * unbiased(m) + spread.of_negatives * unbiased(n)
    m, n = tables.cautious_sizes
    size = typical_size_of_auc(m, n) if area.within_classes else np.minimum(1.5 * m, n)
    method, delong = ("delong-score", variance) if area.within_classes else ("score", None)
    # The bias is a share of what the value falls short by, so taking it out adds to the spread.
    grown = 1 + np.nan_to_num(3 * spread.bias.least / (reading.range[1] - reading.value), posinf=0)
    own = limits.score(Estimated(reading.value, variance * grown**2), size, reading.range, method)
    return SamplingError(variance, size, own, rows, bias=spread.bias, delong=delong)
