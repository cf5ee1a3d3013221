"""What a score in each of several bands says: its risk, and its likelihood ratio."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rocsweep.core.blocks import flags
from rocsweep.core.errors import InputError
from rocsweep.core.types import Array
from rocsweep.metrics import BINARY
from rocsweep.results import wording
from rocsweep.results.estimates import Estimate
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.sample import Detail
from rocsweep.stats.intervals import interval
from rocsweep.stats.uncertainty import IntervalOptions

RULE_OUT, RULE_IN, GREY_ZONE = "rule-out", "rule-in", "grey zone"
MOST_LEVELS = 12  # A score with no more values is a rating.
# What each is, of a test that is positive in just the one band.
_METRICS = [BINARY[name] for name in ("alert_rate", "precision", "lr_positive")]


class Band(NamedTuple):
    name: str
    positives: float
    negatives: float
    share: Estimate
    risk: Estimate
    lr: Estimate

    def record(self) -> dict[str, object]:
        found: dict[str, object] = {
            "band": self.name,
            "positives": self.positives,
            "negatives": self.negatives,
        }
        for name, x in (("share", self.share), ("risk", self.risk), ("lr", self.lr)):
            found |= {name: x.value, f"{name}_low": x.low, f"{name}_high": x.high}
        return found


def levels_of(sample: BinarySample) -> list[float]:
    """The values of a rating, or none if the score is finer."""
    if len(np.unique(sample.scores.values[:1000])) > MOST_LEVELS:
        return []
    assert sample.blocks is not None
    by_block = sample.blocks.map(lambda s: s.scores()[s.pos + s.neg > 0][: MOST_LEVELS + 1])
    present = np.concatenate(by_block)
    return present[::-1].tolist() if len(present) <= MOST_LEVELS else []


def _written(sample: BinarySample, held: float) -> str:
    return wording.score(sample.turned(held), sample.units.levels)


def _between(sample: BinarySample, edges: Sequence[float]) -> list[str]:
    """Each band holds the threshold at its less positive end."""
    texts = [_written(sample, each) for each in edges]
    short, reached = (">", "<=") if sample.lower else ("<", ">=")
    names = [f"{short} {texts[0]}", *(f"{a} to {short} {b}" for a, b in pairwise(texts))]
    names.append(f"{reached} {texts[-1]}")
    if RULE_OUT not in dict(sample.cuts):
        return names
    roles = [RULE_OUT, *[GREY_ZONE] * (len(edges) - 1), RULE_IN]
    return [f"{role}: {name}" for role, name in zip(roles, names, strict=True)]


def bands_of(sample: BinarySample, level: float) -> list[Band]:
    """From the least positive: between its thresholds or, of a rating, at each level."""
    held = [] if sample.decides else [sample.turned(value) for _, value in sample.cuts]
    if levels := [] if held else levels_of(sample):
        edges, names = levels[1:], [_written(sample, each) for each in levels]
    elif held or sample.threshold is not None:
        # Where one threshold could meet both floors, there is no grey zone.
        met = RULE_OUT in dict(sample.cuts) and held[0] >= held[1]
        edges = sorted(set(held[:1] if met else held or [sample.threshold or 0]))
        names = _between(sample, edges)
    else:
        raise InputError(
            f"Bands need a list of thresholds, or a score with at most {MOST_LEVELS} values."
        )
    options = IntervalOptions(level=level)

    def codes(part: BinarySample) -> Array:
        return sum(
            (flags(part.scores.values, x) for x in edges), np.zeros(len(part.strata), np.intp)
        )

    band_of = sample.parts.remembered(codes)

    def band(at: int, name: str) -> Band:
        own = sample.changed(lambda part: part.predicting(band_of(part) == at))
        found = []
        for metric, statistic in zip(_METRICS, own.estimate(_METRICS, Detail.ERROR), strict=True):
            found.append(Estimate.within(statistic.value, interval(statistic, metric, options)))
        seen = own.as_seen.tables.counts
        return Band(name, float(seen.tp), float(seen.fp), *found)

    return [band(at, name) for at, name in enumerate(names)]
