"""The logistic regression of the outcome on the logit of its probability, by Newton's method."""

from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core.blocks import column
from rocsweep.core.counts import tally
from rocsweep.core.design import Amounts, SamplingDesign
from rocsweep.core.parts import AtHand, Parts
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.averages import Average, Forecasts

NO_FIT = "a probability is exactly 0 or 1, or the logistic fit has no finite solution"
_MANY = 20_000  # cases, from which a fit starts at that of their bins
_BINS, _PER_UNIT = 4096, 64  # of the logit


@dataclass(frozen=True)
class _Line:
    """`logit(outcome) = a + b logit(p)`, and the information that the rows have on it."""

    a: Numbers
    b: Numbers
    centre: Numbers
    information: Numbers = np.nan  # on the line's height at the centre
    spread: Numbers = np.nan  # on its slope
    moved: Numbers = np.inf  # by the last step

    def risk(self, f: Forecasts) -> Array:
        odds = np.asarray(np.exp(f.logit * -column(self.b) - column(self.a)))
        odds += 1
        return np.asarray(np.reciprocal(odds, odds))

    def sums(self, f: Forecasts) -> Array:
        risk, offset = self.risk(f), f.logit - column(self.centre)
        error, curvature = f.weighted(f.truth - risk), f.weighted(risk * (1 - risk))
        pulled = curvature * offset
        products = (np.einsum("...i,...i->...", x, offset) for x in (error, pulled))
        return np.array([error.sum(-1), curvature.sum(-1), pulled.sum(-1), *products])

    def stepped(self, rows: Parts[Forecasts], *, free_slope: bool) -> "_Line":
        error, information, off_centre, tilt, second = rows.total(self.sums)
        shift, rise = off_centre / information, error / information
        centre, spread = self.centre + shift, second - off_centre * shift
        if not free_slope:  # A full step can overshoot from far away.
            return _Line(
                self.a + np.clip(rise, -2, 2), self.b, centre, information, spread, abs(rise)
            )
        turn = (tilt - error * shift) / np.where(spread > 1e-24 * information, spread, np.nan)
        a, b = self.a + rise - turn * centre, self.b + turn
        return _Line(a, b, centre, information, spread, abs(rise) + abs(turn))

    def fitted(self, rows: Parts[Forecasts], *, free_slope: bool) -> "_Line":
        """Each step squares the error, so that after a small one hardly any is left."""
        line = self
        for _ in range(60):
            line = line.stepped(rows, free_slope=free_slope)
            if not np.any(line.moved >= 1e-7):
                return line
        return replace(line, moved=np.where(line.moved < 1e-7, 0, np.nan))


def _binned(rows: Parts[Forecasts]) -> Forecasts:
    """A row for each class in each narrow bin of the logit, at the mean of the rows there."""

    def sums(f: Forecasts) -> list[Array]:
        bins = (f.logit * _PER_UNIT + _BINS / 2).clip(0, _BINS - 1).astype(np.intp) * 2 + f.truth
        return [tally(bins, 2 * _BINS, each) for each in (f.design.mass, f.weighted(f.logit))]

    mass, summed = rows.total(sums)
    held = np.flatnonzero(mass)
    return Forecasts(
        held % 2 == 1, np.empty(0), SamplingDesign(mass[held]), summed[held] / mass[held]
    )


def recalibration(rows: Parts[Forecasts], *, free_slope: bool) -> Average:
    """The slope `b` or, with that fixed at 1, the intercept `a`."""

    def sums(f: Forecasts) -> tuple[Numbers, Amounts, bool]:
        design = f.design
        return (
            f.weighted(f.logit).sum(-1),
            design.amounts(f.truth.shape[-1]),
            design.weight is not None,
        )

    summed, (mass, _, cases), weighted = rows.total(sums)
    line = _Line(0.0, float(not free_slope), np.where(np.isfinite(summed), summed / mass, np.nan))
    if np.ndim(summed) == 0 and cases > _MANY and np.isfinite(summed):
        start = line.fitted(AtHand(_binned(rows)), free_slope=free_slope)
        line = line if np.isnan(start.moved) else start
    line = line.fitted(rows, free_slope=free_slope)
    fits = np.isfinite(line.moved + line.centre) & (line.information > 1e-12 * mass)
    value = np.where(fits, line.b if free_slope else line.a, np.nan)[()]
    centre, information, spread = map(column, (line.centre, line.information, line.spread))

    def lever(f: Forecasts) -> Numbers:
        """How far the value moves for each unit of a row's error."""
        return (f.logit - centre) / spread if free_slope else 1 / information

    def deviation(f: Forecasts) -> Array:
        """Leaving out a row with a share h of the information moves the fit 1 / (1 - h) as far."""
        risk, own = line.risk(f), lever(f)
        leverage = risk * (1 - risk) * (1 / information + own**2 * spread if free_slope else own)
        leverage = leverage if f.design.weight is None else leverage * f.design.weight
        return np.asarray((f.truth - risk) * own * column(mass) / (1 - np.minimum(leverage, 0.9)))

    def weights(f: Forecasts) -> list[tuple[Numbers, Numbers]]:
        assert f.design.weight is not None
        return [f.design.only(x).sums(f.design.weight) for x in (f.truth, ~f.truth)]

    def expected_variance() -> Numbers:
        """Each row might have had the other outcome, and then the other class's weight."""
        positive, negative = (column(total / of) for total, of in rows.total(weights))

        def variance(f: Forecasts) -> Numbers:
            risk, own = line.risk(f), f.design.weight / np.where(f.truth, positive, negative)
            either = (1 - risk) * positive + risk * negative
            return f.design.sums(np.nan_to_num(lever(f) ** 2 * risk * (1 - risk) * either * own))[0]

        return rows.total(variance)

    return Average(
        value, deviation, NO_FIT, expected_variance=expected_variance if weighted else None
    )
