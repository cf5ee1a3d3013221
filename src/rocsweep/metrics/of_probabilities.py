"""Metrics that take a score at its word, as the probability of being positive."""

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.counts import tally
from rocsweep.core.ordering import pick
from rocsweep.core.probability import normal_below
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.averages import BINS, Average, Forecasts
from rocsweep.metrics.catalogue import Declarer, Section
from rocsweep.metrics.kinds import FROM_ZERO, UNBOUNDED, FittedMetric, MeanMetric, Need, Rows
from rocsweep.metrics.of_counts import ONE_CLASS

SECTION = Section("probabilities", "These need scores from 0 to 1, or logits.")
mean_of = Declarer(SECTION, MeanMetric)
fitted = Declarer(SECTION, FittedMetric)

PROBABILITIES = Need.SCORES | Need.PROBABILITIES
NO_FIT = "a probability is exactly 0 or 1, or the logistic fit has no finite solution"


def surprise(p: Array) -> Array:
    """The log loss of giving probability `p` to what happened."""
    with np.errstate(divide="ignore"):
        return -np.log(p, dtype=np.float64)


def surprise_of_odds(log_odds: Array) -> Array:
    """The same from the log-odds, which is finite however sure the mistake was."""
    return np.asarray(np.logaddexp(0, -log_odds, dtype=np.float64))


@mean_of("brier", better="lower", needs=PROBABILITIES)
def brier(rows: Rows) -> Array:
    """The mean squared difference between the probability and the outcome.

    For one bounded number that rewards both ranking and calibration.
    """
    return np.square(np.subtract(rows.probability, rows.truth, dtype=np.float64))


@mean_of("log_loss", range=FROM_ZERO, better="lower", needs=PROBABILITIES)
def log_loss(rows: Rows) -> Array:
    """The mean of minus the log of the probability given to what happened.

    When confident mistakes must cost dearly. One certain mistake makes it infinite.
    """
    if rows.logits:
        return surprise_of_odds(np.where(rows.truth, rows.score, -rows.score))
    return surprise(np.abs(np.subtract(~rows.truth, rows.probability, dtype=np.float64)))


@fitted("normalized_entropy", range=FROM_ZERO, better="lower")
def normalized_entropy(f: Forecasts) -> Average:
    """The log loss over that of always predicting the prevalence.

    For click models, to compare across base rates. Below 1, the model helps.
    """
    score = f.p if f.log_odds is None else f.log_odds
    loss = log_loss(Rows(f.truth, score, np.empty(0), {}, f.p, logits=f.log_odds is not None))
    rate = column(f.design.mean(f.truth))
    return _ratio_of_means(loss, surprise(np.where(f.truth, rate, 1 - rate)), f, ONE_CLASS)


@fitted("oe_ratio", range=FROM_ZERO, better=None)
def observed_over_expected(f: Forecasts) -> Average:
    """The number of positives over the sum of the probabilities.

    To validate a risk model: 1 is ideal, and less means that the risks are too high.
    """
    return _ratio_of_means(f.truth, f.p.astype(np.float64), f, "every probability is 0")


def _ratio_of_means(above: Array, below: Array, f: Forecasts, undefined: str) -> Average:
    scale = f.design.mean(below)
    value = np.where(scale > 0, f.design.mean(above) / scale, np.nan)[()]
    return Average(value, lambda: (above - column(value) * below) / column(scale), undefined)


@fitted("ece", better="lower")
def expected_calibration_error(f: Forecasts) -> Average:
    """The mean gap between predicted and observed rates, in ten bins of equal width.

    To say how far the probabilities are off. Noise alone makes it positive.
    """
    error, bins, total = f.truth - f.p.astype(np.float64), f.bins, f.mass.sum(-1)
    gaps = tally(bins, BINS, error * f.mass)
    value = np.abs(gaps).sum(-1) / total

    def noise() -> tuple[Numbers, Numbers]:
        """Noise adds most to the size of a gap that is truly near 0, and nothing to a clear one."""
        square = f.mass if f.design.square is None else f.design.square
        se = np.sqrt(tally(bins, BINS, error**2 * square))
        seen = np.nan_to_num(np.abs(gaps) / se)

        def added(gap: Array) -> Array:
            excess = np.sqrt(2 / np.pi) * np.exp(-(gap**2) / 2) - 2 * gap * normal_below(-gap)
            return np.asarray((se * excess).sum(-1) / total)

        return added(seen + 0.5), added(np.maximum(seen - 1.5, 0))

    return Average(value, lambda: pick(np.sign(gaps), bins) * error - value[..., None], bias=noise)


@fitted("calibration_slope", range=UNBOUNDED, better=None)
def calibration_slope(f: Forecasts) -> Average:
    """The slope of a logistic regression of the outcome on the logit of the probability.

    To find overconfidence: 1 is ideal, and less means that the probabilities are too extreme.
    """
    return _recalibration(f, free_slope=True)


@fitted("calibration_intercept", range=UNBOUNDED, better=None)
def calibration_intercept(f: Forecasts) -> Average:
    """The intercept of that regression with the slope fixed at 1.

    To find a shift in base rate: 0 is ideal, and less means that the probabilities are too high.
    """
    return _recalibration(f, free_slope=False)


def _recalibration(f: Forecasts, *, free_slope: bool) -> Average:
    """Fit `logit(outcome) = a + b logit(p)` by Newton's method, and return `b` or `a`."""
    share = f.mass / f.mass.sum(-1, keepdims=True)
    odds = (
        surprise(1 - f.p.astype(np.float64)) - surprise(f.p) if f.log_odds is None else f.log_odds
    )
    logit = np.where(share > 0, odds.astype(np.float64), 0)

    def total(values: Array) -> Array:
        return np.asarray((share * values).sum(-1, keepdims=True))

    a: Numbers = 0.0
    b: Numbers = float(not free_slope)
    for _ in range(60):
        risk = 1 / (1 + np.exp(-(a + b * logit)))
        error, curvature = f.truth - risk, risk * (1 - risk)
        pull = error / total(curvature)
        if free_slope:
            centre = total(curvature * logit) / total(curvature)
            turn = error * (logit - centre) / total(curvature * (logit - centre) ** 2)
            step = total(turn)
            a, b = a + total(pull) - step * centre, b + step
        else:
            step = np.clip(total(pull), -2, 2)  # A full step can overshoot from far away.
            a = a + step
        settled = np.abs(step) + np.abs(total(pull)) < 1e-10
        if (settled | np.isnan(step)).all():
            break
    fits = settled & (total(curvature) > 1e-12) & np.isfinite(total(logit))
    value = np.where(fits, b if free_slope else a, np.nan)[..., 0][()]

    def deviation() -> Array:
        """Leaving out a row with a share h of the information moves the fit 1 / (1 - h) as far."""
        leverage = 1 / total(curvature)
        if free_slope:
            leverage = leverage + (logit - centre) ** 2 / total(curvature * (logit - centre) ** 2)
        weight = 1 if f.design.weight is None else f.design.weight
        leverage = leverage * curvature * weight / f.mass.sum(-1, keepdims=True)
        return np.asarray((turn if free_slope else pull) / (1 - np.minimum(leverage, 0.9)))

    def expected_variance() -> Numbers:
        """Each row might have had the other outcome, and then the other class's weight."""
        assert f.design.weight is not None
        weight, design = f.design.weight, f.design
        positive, negative = (column(design.only(x).mean(weight)) for x in (f.truth, ~f.truth))
        either = (1 - risk) * positive + risk * negative
        lever = (turn if free_slope else pull) / error
        each = lever**2 * curvature * either * weight / np.where(f.truth, positive, negative)
        return np.asarray(design.mean(np.nan_to_num(each)) / f.mass.sum(-1))

    weighted = f.design.weight is not None
    return Average(
        value, deviation, NO_FIT, expected_variance=expected_variance if weighted else None
    )
