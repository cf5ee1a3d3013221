"""The calibration curves and the decision curve of a model whose scores are probabilities."""

from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import Counts, tally
from rocsweep.core.probability import sigmoid
from rocsweep.core.types import Array
from rocsweep.metrics import BINARY
from rocsweep.metrics.averages import BINS
from rocsweep.metrics.of_counts import net_benefit
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.sample import Detail
from rocsweep.stats.distributions import critical
from rocsweep.stats.intervals import interval
from rocsweep.stats.uncertainty import IntervalOptions

NEEDS = BINARY["ece"]  # These curves need of a sample what this metric does.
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
    f, rate = sample.forecasts, BINARY["precision"]
    bins, rates = f.bins, []
    mass, total = (tally(bins, BINS, amount) for amount in (f.mass, f.mass * f.p))
    held = np.flatnonzero(mass)
    for at in held:  # The rate in a bin is the precision of flagging that bin.
        (found,) = sample.predicting(bins == at).estimate([rate], Detail.ERROR)
        limits = interval(found, rate, IntervalOptions(level=level))
        rates.append((found.value, limits.low, limits.high))
    observed, low, high = np.array(rates, np.float64).T
    n = tally(bins, BINS, f.design.count)[held].astype(np.int64)
    return Reliability(total[held] / mass[held], observed, low, high, n)


def _spline(x: Array, knots: Array) -> Array:
    """The terms of a cubic spline that is straight beyond its outer knots (Harrell, 2015)."""
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    terms = [np.ones(len(x)), x]
    for knot, cube in zip(knots[:-2], cubes, strict=False):
        ends = cubes[-1] * (knots[-2] - knot) - cubes[-2] * (knots[-1] - knot)
        terms.append((cube + ends / (knots[-1] - knots[-2])) / np.ptp(knots) ** 2)
    return np.array(terms)


def _fit(terms: Array, truth: Array, mass: Array) -> tuple[Array, Array] | None:
    """A logistic regression's coefficients and inverse information, if it has a solution."""
    coefficients = np.zeros(len(terms))
    for _ in range(30):
        risk = sigmoid(coefficients @ terms)
        inverse = np.linalg.pinv((terms * (mass * risk * (1 - risk))) @ terms.T, hermitian=True)
        coefficients += (step := inverse @ (terms @ (mass * (truth - risk))))
        if np.abs(step).max() < 1e-7:
            return (coefficients, inverse) if np.abs(coefficients).max() < 1e3 else None
    return None


def smooth(sample: BinarySample, level: float) -> Smooth:
    """A logistic regression of the outcome on a spline of the log-odds, with four knots."""
    f = sample.forecasts
    held = f.mass > 0
    p, design = (
        f.p[held].astype(np.float64).clip(1e-9, 1 - 1e-9),
        f.design.take(np.flatnonzero(held)),
    )
    truth, mass, x = f.truth[held], f.mass[held], np.log(p / (1 - p))
    first, *inner, last = np.quantile(
        x, [0.01, 0.05, 0.35, 0.65, 0.95, 0.99], weights=mass, method="inverted_cdf"
    )
    knots = np.unique(inner)
    terms = _spline(x, knots)
    if first == last or (found := _fit(terms, truth, mass)) is None:
        return Smooth(*np.empty((4, 0)))
    coefficients, inverse = found
    risk, reach = sigmoid(coefficients @ terms), critical(level)
    if design.cluster is None:
        square = mass if design.square is None else design.square
        # Under weights that follow the outcome, only the residuals seen give the variance.
        spread = risk * (1 - risk) if design.weight is None else (truth - risk) ** 2
        middle = (terms * (square * spread)) @ terms.T
    else:
        codes, size = design.cluster_codes, int(design.clusters)
        sums = np.array(
            [tally(codes, int(codes.max()) + 1, x * mass * (truth - risk)) for x in terms]
        )
        middle, reach = sums @ sums.T * size / (size - 1), critical(level, size - 1)
    grid = np.linspace(first, last, 100)
    along = _spline(grid, knots)
    se = np.sqrt(np.einsum("ik,ij,jk->k", along, inverse @ middle @ inverse, along).clip(0))
    fitted = coefficients @ along
    return Smooth(*map(sigmoid, (grid, fitted, fitted - reach * se, fitted + reach * se)))


def risks_held(sample: BinarySample) -> Array:
    """The share of the cases in each of 200 equal bins of probability."""
    f = sample.forecasts
    return tally(np.minimum((f.p * 200).astype(np.intp), 199), 200, f.mass / f.mass.sum())


def decision_curve(sample: BinarySample) -> DecisionCurve:
    """Vickers and Elkin (2006), Medical Decision Making 26:565."""
    f = sample.forecasts
    rare = f.design.mean(f.truth) < 0.05
    risks = np.append(np.arange(1, 10) / 1000, _RISKS) if rare else _RISKS
    reached = risks.astype(f.p.dtype).searchsorted(f.p, "right")
    tp, fp = (
        tally(reached, len(risks) + 1, f.mass * side)[::-1].cumsum()[::-1]
        for side in (f.truth, ~f.truth)
    )
    acting, treating_all = (
        Counts(tp[1:], fp[1:], tp[0] - tp[1:], fp[0] - fp[1:]),
        Counts(tp[0], fp[0], 0, 0),
    )
    own, of_all = (np.asarray(net_benefit(table, risks).value) for table in (acting, treating_all))
    return DecisionCurve(risks, own, of_all, np.zeros(len(risks)))
