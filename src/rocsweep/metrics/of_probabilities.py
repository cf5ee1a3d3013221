"""Metrics that take a score at its word, as the probability of being positive."""

from dataclasses import replace

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.counts import tally
from rocsweep.core.ordering import pick
from rocsweep.core.parts import Parts
from rocsweep.core.probability import normal_below
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.averages import BINS, Average, Forecasts, mean_of, ratio_of_means
from rocsweep.metrics.catalogue import Declarer, Section
from rocsweep.metrics.kinds import FROM_ZERO, UNBOUNDED, FittedMetric, MeanMetric, Need, Rows
from rocsweep.metrics.of_counts import ONE_CLASS
from rocsweep.metrics.recalibration import recalibration

SECTION = Section("probabilities", "These need scores from 0 to 1, or logits.")
of_each_row = Declarer(SECTION, MeanMetric)
fitted = Declarer(SECTION, FittedMetric)

PROBABILITIES = Need.SCORES | Need.PROBABILITIES


def surprise(p: Array) -> Array:
    """The log loss of giving probability `p` to what happened."""
    with np.errstate(divide="ignore"):
        return -np.log(p, dtype=np.float64)


def surprise_of_odds(log_odds: Array) -> Array:
    """The same from the log-odds, which is finite however sure the mistake was."""
    return np.asarray(np.logaddexp(0, -log_odds, dtype=np.float64))


@of_each_row("brier", better="lower", needs=PROBABILITIES)
def brier(rows: Rows) -> Array:
    """The mean squared difference between the probability and the outcome.

    For one bounded number that rewards both ranking and calibration.
    """
    return np.square(np.subtract(rows.probability, rows.truth, dtype=np.float64))


@of_each_row("log_loss", range=FROM_ZERO, better="lower", needs=PROBABILITIES)
def log_loss(rows: Rows) -> Array:
    """The mean of minus the log of the probability given to what happened.

    When confident mistakes must cost dearly. One certain mistake makes it infinite.
    """
    if rows.logits:
        return surprise_of_odds(np.where(rows.truth, rows.score, -rows.score))
    return surprise(np.abs(np.subtract(~rows.truth, rows.probability, dtype=np.float64)))


@fitted("normalized_entropy", range=FROM_ZERO, better="lower")
def normalized_entropy(rows: Parts[Forecasts]) -> Average:
    """The log loss over that of always predicting the prevalence.

    For click models, to compare across base rates. Below 1, the model helps.
    """
    rate = column(mean_of(rows, lambda f: f.truth))

    def loss(f: Forecasts) -> Array:
        score = f.p if f.log_odds is None else f.log_odds
        return log_loss(Rows(f.truth, score, np.empty(0), {}, f.p, logits=f.log_odds is not None))

    ratio = ratio_of_means(rows, loss, lambda f: surprise(np.where(f.truth, rate, 1 - rate)))
    return replace(ratio, undefined=ONE_CLASS)


@fitted("oe_ratio", range=FROM_ZERO, better=None)
def observed_over_expected(rows: Parts[Forecasts]) -> Average:
    """The number of positives over the sum of the probabilities.

    To validate a risk model: 1 is ideal, and less means that the risks are too high.
    """
    ratio = ratio_of_means(rows, lambda f: f.truth, lambda f: f.p.astype(np.float64, copy=False))
    return replace(ratio, undefined="every probability is 0")


@fitted("ece", better="lower")
def expected_calibration_error(rows: Parts[Forecasts]) -> Average:
    """The mean gap between predicted and observed rates, in ten bins of equal width.

    To say how far the probabilities are off. Noise alone makes it positive.
    """

    def error(f: Forecasts) -> Array:
        return np.asarray(np.subtract(f.truth, f.p, dtype=np.float64))

    def sums(f: Forecasts) -> tuple[Array, Array, Numbers]:
        each, bins, square = error(f), f.bins, f.design.square_or_mass
        squares = tally(bins, BINS, each**2 if square is None else each**2 * square)
        return tally(bins, BINS, f.weighted(each)), squares, f.design.amounts(bins.shape[-1]).mass

    gaps, squares, total = rows.total(sums)
    value = np.abs(gaps).sum(-1) / total

    def noise() -> tuple[Numbers, Numbers]:
        """Noise adds most to the size of a gap that is truly near 0, and nothing to a clear one."""
        se = np.sqrt(squares)
        seen = np.nan_to_num(np.abs(gaps) / se)

        def added(gap: Array) -> Array:
            excess = np.sqrt(2 / np.pi) * np.exp(-(gap**2) / 2) - 2 * gap * normal_below(-gap)
            return np.asarray((se * excess).sum(-1) / total)

        return added(seen + 0.5), added(np.maximum(seen - 1.5, 0))

    return Average(
        value, lambda f: pick(np.sign(gaps), f.bins) * error(f) - value[..., None], bias=noise
    )


@fitted("calibration_slope", range=UNBOUNDED, better=None)
def calibration_slope(rows: Parts[Forecasts]) -> Average:
    """The slope of a logistic regression of the outcome on the logit of the probability.

    To find overconfidence: 1 is ideal, and less means that the probabilities are too extreme.
    """
    return recalibration(rows, free_slope=True)


@fitted("calibration_intercept", range=UNBOUNDED, better=None)
def calibration_intercept(rows: Parts[Forecasts]) -> Average:
    """The intercept of that regression with the slope fixed at 1.

    To find a shift in base rate: 0 is ideal, and less means that the probabilities are too high.
    """
    return recalibration(rows, free_slope=False)
