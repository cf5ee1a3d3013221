"""The calibration curves and the decision curve of a model whose scores are probabilities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import Counts, tally
from rocsweep.core.parts import Parts
from rocsweep.core.probability import sigmoid
from rocsweep.core.thinning import reaching
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import BINARY
from rocsweep.metrics.averages import BINS, Forecasts
from rocsweep.metrics.of_counts import net_benefit, prevalence
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.sample import Detail
from rocsweep.stats.distributions import critical
from rocsweep.stats.intervals import interval
from rocsweep.stats.uncertainty import IntervalOptions

NEEDS = BINARY["ece"]  # These curves need of a sample what this metric does.
_RATE = BINARY["precision"]
# The shares of the rows above the start of the smooth curve, its knots and its end.
_ABOVE = np.array([0.99, 0.95, 0.65, 0.35, 0.05, 0.01])
_RISKS = np.arange(1, 100) / 100


class Reliability(NamedTuple):
    """An entry for each bin of probability that holds rows."""

    predicted: Array
    observed: Array
    low: Array
    high: Array
    n: Array


class Smooth(NamedTuple):
    """Over the middle 98% of the probabilities. It is empty if no curve can be fitted."""

    predicted: Array
    observed: Array
    low: Array
    high: Array


class DecisionCurve(NamedTuple):
    threshold: Array
    net_benefit: Array
    treat_all: Array
    treat_none: Array


def reliability(sample: BinarySample, level: float) -> Reliability:
    def sums(part: BinarySample) -> list[Array]:
        f = part.forecasts
        return [tally(f.bins, BINS, amount) for amount in (f.mass, f.mass * f.p, f.design.count)]

    def rate_in(at: int) -> tuple[Numbers, ...]:
        """That is the precision of flagging the bin."""
        flagging = sample.changed(lambda part: part.predicting(part.forecasts.bins == at))
        (found,) = flagging.estimate([_RATE], Detail.ERROR)
        limits = interval(found, _RATE, IntervalOptions(level=level))
        return found.value, limits.low, limits.high

    mass, total, n = sample.parts.total(sums)
    held = np.flatnonzero(mass)
    observed, low, high = np.array(list(map(rate_in, held.tolist())), np.float64).T
    return Reliability(total[held] / mass[held], observed, low, high, n[held].astype(np.int64))


def _spline(x: Array, knots: Array) -> Array:
    """The terms of a cubic spline that is straight beyond its outer knots (Harrell, 2015)."""
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    terms = [np.ones(len(x)), x]
    for knot, cube in zip(knots[:-2], cubes, strict=False):
        ends = cubes[-1] * (knots[-2] - knot) - cubes[-2] * (knots[-1] - knot)
        terms.append((cube + ends / (knots[-1] - knots[-2])) / np.ptp(knots) ** 2)
    return np.array(terms)


def _log_odds(p: Array) -> Array:
    p = p.astype(np.float64).clip(1e-9, 1 - 1e-9)
    return np.asarray(np.log(p / (1 - p)))


def _fit(
    rows: Parts[Forecasts], terms: Callable[[Forecasts], Array], size: int
) -> tuple[Array, Array] | None:
    """A logistic regression's coefficients and inverse information, if it has a solution."""
    coefficients = np.zeros(size)

    def sums(f: Forecasts) -> tuple[Array, Array]:
        risk = sigmoid(coefficients @ (own := terms(f)))
        return (own * f.weighted(risk * (1 - risk))) @ own.T, own @ f.weighted(f.truth - risk)

    for _ in range(30):
        information, pull = rows.total(sums)
        inverse = np.linalg.pinv(information, hermitian=True)
        coefficients += (step := inverse @ pull)
        if np.abs(step).max() < 1e-7:
            return (coefficients, inverse) if np.abs(coefficients).max() < 1e3 else None
    return None


def smooth(sample: BinarySample, level: float) -> Smooth:
    """A logistic regression of the outcome on a spline of the log-odds, with four knots."""
    assert sample.blocks is not None
    marks = reaching(sample.blocks, _ABOVE * (1 + 1e-12), lambda c: c.flagged)
    first, *inner, last = _log_odds(sigmoid(marks) if sample.units.logits else marks)
    knots, rows = np.unique(inner), sample.parts.map(lambda part: part.forecasts)
    terms = rows.remembered(lambda f: _spline(_log_odds(f.p), knots))
    if first == last or (found := _fit(rows, terms, max(len(knots), 2))) is None:
        return Smooth(*np.empty((4, 0)))
    (coefficients, inverse), reach = found, critical(level)

    def of_rows(f: Forecasts) -> Array:
        own, square = terms(f), f.design.square_or_mass
        risk = sigmoid(coefficients @ own)
        # Under weights that follow the outcome, only the residuals seen give the variance.
        spread = risk * (1 - risk) if f.design.weight is None else (f.truth - risk) ** 2
        return np.asarray((own * (spread if square is None else square * spread)) @ own.T)

    def by_cluster(f: Forecasts) -> Array:
        own, codes = terms(f), f.design.cluster_codes
        error = f.weighted(f.truth - sigmoid(coefficients @ own))
        return np.array([tally(codes, int(codes.max()) + 1, x) for x in (f.mass, *(own * error))])

    if sample.design.cluster is None:
        middle = rows.total(of_rows)
    else:
        masses, sums = np.split(rows.total(by_cluster), [1])
        size = int(np.count_nonzero(masses))
        middle, reach = sums @ sums.T * size / (size - 1), critical(level, size - 1)
    grid = np.linspace(first, last, 100)
    along = _spline(grid, knots)
    se = np.sqrt(np.einsum("ik,ij,jk->k", along, inverse @ middle @ inverse, along).clip(0))
    fitted = coefficients @ along
    return Smooth(*map(sigmoid, (grid, fitted, fitted - reach * se, fitted + reach * se)))


def risks_held(sample: BinarySample) -> Array:
    """The share of the cases in each of 200 equal bins of probability."""
    rows = sample.parts.map(lambda part: part.forecasts)
    held = rows.total(lambda f: tally(np.minimum((f.p * 200).astype(np.intp), 199), 200, f.mass))
    return np.asarray(held / held.sum())


def decision_curve(sample: BinarySample) -> DecisionCurve:
    """Vickers and Elkin (2006), Medical Decision Making 26:565."""
    rare = prevalence(sample.tables.counts).value < 0.05
    risks = np.append(np.arange(1, 10) / 1000, _RISKS) if rare else _RISKS

    def sums(part: BinarySample) -> list[Array]:
        f = part.forecasts
        reached = risks.astype(f.p.dtype).searchsorted(f.p, "right")
        return [tally(reached, len(risks) + 1, f.mass * side) for side in (f.truth, ~f.truth)]

    tp, fp = (each[::-1].cumsum()[::-1] for each in sample.parts.total(sums))
    acting, treating_all = (
        Counts(tp[1:], fp[1:], tp[0] - tp[1:], fp[0] - fp[1:]),
        Counts(tp[0], fp[0], 0, 0),
    )
    own, of_all = (np.asarray(net_benefit(table, risks).value) for table in (acting, treating_all))
    return DecisionCurve(risks, own, of_all, np.zeros(len(risks)))
