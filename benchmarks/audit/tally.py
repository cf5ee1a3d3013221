"""Counts how often intervals hold the truth, and judges that against the targets."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

ALLOWANCE = 2.5  # standard errors of simulation
COVER, ALARMS, PASSES, MOST_COVER = 0.93, 0.065, 0.04, 0.975


class Limits(NamedTuple):
    """For each sample. Where there is no interval, they are NaN."""

    low: np.ndarray
    high: np.ndarray

    def holds(self, truth):
        """Those that lie above the truth, hold it, and lie below it, of all that there are."""
        given = ~np.isnan(self.low)
        above, below = (self.low > truth + 1e-9)[given], (self.high < truth - 1e-9)[given]
        return above.mean(), 1 - (above | below).mean(), below.mean(), int(given.sum())


@dataclass(frozen=True)
class Row:
    # "interval", "test" (of no difference), "gate" (whose margin is the true difference), "bar"
    # (a gate at the true value) or "plan"
    kind: str
    family: str
    design: str
    metric: str
    rate: float  # of cover, of false alarms, or of passes
    usual: float  # the same by the usual practice
    samples: int
    cover: float
    width: float
    power: float
    regular: bool  # 100 cases a class, with nothing extreme

    def beyond(self, target, rate=None):
        """By how many standard errors of simulation the rate lies above a target."""
        return ((self.rate if rate is None else rate) - target) / np.sqrt(
            target * (1 - target) / self.samples
        )

    @property
    def shortfall(self):
        if self.kind == "plan":  # whose rate is what was achieved over what was promised
            return (1 - self.rate) / np.sqrt(0.25 / self.samples)
        if self.kind == "interval":
            return -self.beyond(COVER)
        return self.beyond(ALARMS if self.kind == "test" else PASSES)

    @property
    def misses(self):
        return self.shortfall > ALLOWANCE or (
            self.kind == "gate" and -self.beyond(COVER, self.cover) > ALLOWANCE
        )

    @property
    def too_wide(self):
        return (
            self.regular and self.kind != "bar" and self.beyond(MOST_COVER, self.cover) > ALLOWANCE
        )


def row(
    about, metric, truth, ours, usual=None, *, compared=False, lower_is_better=False, regular=False
):
    """`about` is the family and the design. A comparison is of the worse model with the better."""

    def rate(limits, kind):
        above, inside, below, _ = limits.holds(truth)
        return {"interval": inside, "test": 1 - inside}.get(
            kind, below if lower_is_better else above
        )

    null = compared and np.all(np.abs(truth) < 1e-9)
    with np.errstate(all="ignore"):
        if not np.isfinite(truth).all() or np.isnan(ours.low).mean() > 0.5:
            return []
        _, cover, _, samples = ours.holds(truth)
        width = float(np.nanmedian(ours.high - ours.low))
        power = 1 - ours.holds(0)[1] if compared else np.nan
    others = usual is not None and not np.isnan(usual.low).all()
    return [
        Row(
            kind,
            *about,
            metric,
            rate(ours, kind),
            rate(usual, kind) if others else np.nan,
            samples,
            cover,
            width,
            power,
            regular,
        )
        for kind in (["test"] if null else ["gate"] if compared else ["interval", "bar"])
    ]


def by_sample(table, metric, *columns, **equal):
    """Columns of a result in which each sample was a slice."""
    rows = table.filter(pl.col("group").is_not_null(), metric=metric, **equal)
    if "a" in rows.columns:
        rows = rows.filter(pl.col("model").is_null())
    rows = rows.sort(pl.col("group").cast(pl.Int64))
    return [rows[name].to_numpy().astype(float) for name in columns or ("low", "high")]


def percentiles(replicates):
    """The plain percentile interval, from a row of replicates for each sample."""
    return Limits(*np.nanquantile(replicates, [0.025, 0.975], axis=-1, method="nearest"))
