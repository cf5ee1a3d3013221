"""Designs for what follows a threshold: bands, calibration, corrected rates and paired plans."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

import rocsweep as rs
from benchmarks.audit import batches
from benchmarks.audit.tally import Limits, Row, by_sample, row


def _limits(estimates):
    return Limits(*np.array([(each.low, each.high) for each in estimates]).T)


@dataclass(frozen=True)
class Bands:
    """Thresholds fixed in advance, on normal scores."""

    gap: float
    positives: int
    negatives: int

    def __str__(self):
        return f"bands, gap {self.gap}, {self.positives} + {self.negatives}"

    def run(self, random, effort, usual):
        size, cuts = self.positives + self.negatives, np.array([-0.5, 0.8, 2])
        share, tables = self.positives / size, []
        for _ in range(int(1000 * effort)):
            truth = random.random(size) < share
            score = random.normal(size=size) + self.gap * truth
            tables.append(
                rs.evaluate(truth=truth, score=score, threshold=cuts, metrics="auc").bands()
            )
        ill, well = (np.diff([0, *ndtr(cuts - x), 1]) for x in (self.gap, 0))
        held = share * ill + (1 - share) * well
        found = []
        for name, true in {"share": held, "risk": share * ill / held, "lr": ill / well}.items():
            ends = np.array([x.select(f"{name}_low", f"{name}_high").to_numpy() for x in tables])
            for at, value in enumerate(true):
                found += row(
                    ("decisions", str(self)), f"{name} {at}", value, Limits(*ends[:, at].T)
                )[:1]
        return found


@dataclass(frozen=True)
class Apart:
    """A threshold for each of several slices or labels, or the two of a grey zone."""

    kind: str
    size: int  # of each slice
    gap: float = 1.5

    def __str__(self):
        return f"thresholds for {self.kind}, {self.size} cases each, gap {self.gap}"

    def run(self, random, effort, usual):
        truths, estimates = {}, {}
        for seed in range(int(300 * effort)):
            truth = random.random((self.size, 3)) < 0.3
            score = random.normal(size=truth.shape) + self.gap * truth
            for name, (true, found) in self._once(truth, score, {"replicates": 200, "seed": seed}):
                truths.setdefault(name, []).append(true)
                estimates.setdefault(name, []).append(found)
        about = "decisions", str(self)
        return [
            x
            for name in truths
            for x in row(about, name, np.array(truths[name]), _limits(estimates[name]))
        ]

    def _once(self, truth, score, options):
        if self.kind == "a grey zone":
            floors = {"sensitivity": 0.95, "specificity": 0.9}
            result = rs.threshold(
                truth=truth[:, 0], score=score[:, 0], at_least=floors, grey_zone=True, **options
            )
            groups = {x: f"{x}, out-of-bag" for x in ("rule-out", "rule-in")}
            cuts = {x: result.group(x)["threshold"].value for x in groups}
        elif self.kind == "slices":
            by = np.tile(["a", "b", "c"], len(truth))
            result = rs.threshold(
                truth=truth.ravel(), score=score.ravel(), by=by, separately=True, **options
            )
            groups, own = {"one": "a, out-of-bag", "all": "out-of-bag"}, result.thresholds["score"]
            cuts = {"one": own["a"], "all": list(own.values())}
        else:
            metrics = ["sensitivity_macro", "specificity_macro"]
            result = rs.threshold(truth=truth, score=score, metrics=metrics, **options)
            groups, cuts = {"all": "out-of-bag"}, {"all": list(result.thresholds["score"].values())}
        for name, group in groups.items():
            at, suffix = np.array(cuts[name]), "_macro" * (self.kind == "labels")
            for metric, true in (("sensitivity", ndtr(self.gap - at)), ("specificity", ndtr(at))):
                yield f"{metric}, {name}", (true.mean(), result.group(group)[metric + suffix])


@dataclass(frozen=True)
class Calibration:
    """The smooth curve's band, at a few risks."""

    size: int
    centre: float
    slope: float
    clustered: bool = False

    def __str__(self):
        return (
            f"calibration curve, {self.size} around {self.centre}, slope {self.slope}"
            + ", clusters" * self.clustered
        )

    def run(self, random, effort, usual):
        points, ends = self.centre + np.array([-1, 0, 1.5]), []
        cluster = np.arange(self.size) // 5 if self.clustered else None
        for _ in range(int(1000 * effort)):
            odds, luck = random.normal(self.centre, 1.3, self.size), random.random(self.size)
            if self.clustered:
                odds, luck = (
                    odds[cluster],
                    np.where(random.random(self.size) < 0.7, luck[cluster], luck),
                )
            data = {"truth": luck < expit(self.slope * odds), "logits": odds, "cluster": cluster}
            curve = rs.evaluate(**data, metrics="brier", interval=None).calibration_curve()
            ends.append(
                [np.interp(points, logit(curve["predicted"]), curve[x]) for x in ("low", "high")]
                if len(curve)
                else np.full((2, 3), np.nan)
            )
        return [
            row(
                ("decisions", str(self)), f"at {expit(x):.2f}", expit(self.slope * x), Limits(*own)
            )[0]
            for x, own in zip(points, np.transpose(ends), strict=True)
        ]


@dataclass(frozen=True)
class TrueRates:
    sensitivity: float
    specificity: float
    each: int  # labelled cases in each class
    new: int
    rate: float

    def __str__(self):
        return (
            f"true rate {self.rate} in {self.new}, test {self.sensitivity}/{self.specificity} on "
            f"{self.each}"
        )

    def run(self, random, effort, usual):
        found, plain, each = [], [], self.each
        flags = self.rate * self.sensitivity + (1 - self.rate) * (1 - self.specificity)
        for _ in range(int(1000 * effort)):
            tp, tn, flagged = random.binomial(
                [each, each, self.new], [self.sensitivity, self.specificity, flags]
            )
            result = rs.evaluate(
                counts=(tp, each - tn, each - tp, tn), metrics="sensitivity,specificity"
            )
            found.append(result.true_rate(flagged, self.new))
            # The usual interval takes sensitivity and specificity as known.
            seen = flagged / self.new
            ends = seen + np.array([-1.96, 1.96]) * np.sqrt(seen * (1 - seen) / self.new)
            plain.append((ends + tn / each - 1) / ((tp + tn) / each - 1))
        return row(
            ("decisions", str(self)),
            "true rate",
            self.rate,
            _limits(found),
            Limits(*np.transpose(plain)),
        )


@dataclass(frozen=True)
class PairedPlans:
    """A study of two tests, of the size that `plan` gives for 80% power."""

    metric: str
    old: float
    new: float
    correlation: float
    no_worse: float | None = None
    ratio: float = 1
    spread: float = 1

    def __str__(self):
        return (
            f"{self.old} against {self.new}, correlation {self.correlation}, slack {self.no_worse}"
        )

    def run(self, random, effort, usual):
        aim = {"correlation": self.correlation, "no_worse": self.no_worse, "ratio": self.ratio}
        plan, samples = (
            rs.plan(**{self.metric: (self.old, self.new)}, power=0.8, **aim),
            int(1500 * effort),
        )
        truth = np.tile(np.arange(plan.total) < plan.positives, (samples, 1))
        if self.metric == "auc":
            a, noise = random.normal(size=(2, *truth.shape)) * np.where(truth, self.spread, 1)
            b = self.correlation * a + (1 - self.correlation**2) ** 0.5 * noise
            old, new = (
                x + ndtri(y) * np.hypot(1, self.spread) * truth
                for x, y in ((a, self.old), (b, self.new))
            )
        else:
            spread = np.sqrt(self.old * (1 - self.old) * self.new * (1 - self.new))
            both, luck = self.old * self.new + self.correlation * spread, random.random(truth.shape)
            old, new = (luck < self.old) * 1.0, ((luck < both) | (luck > 1 - self.new + both)) * 1.0
        data = {"truth": truth, "score": {"new": new, "old": old}}
        (_, compared), _ = batches.evaluate(data, metrics=self.metric, threshold=0.5)
        power = np.mean(by_sample(compared, self.metric)[0] > -(self.no_worse or 0))
        unused = np.nan, np.nan, np.nan, False
        return [Row("plan", "plans", str(self), self.metric, power / 0.8, np.nan, samples, *unused)]


def designs():
    return [
        Bands(1.5, 40, 120), Bands(2, 200, 1000),
        Apart("slices", 120), Apart("slices", 400, 1), Apart("labels", 150), Apart("labels", 80, 2),
        Apart("a grey zone", 200), Apart("a grey zone", 600, 1),
        Calibration(200, -1, 1), Calibration(2000, -3, 0.8),
        Calibration(500, 0, 0.6, True), Calibration(1000, -1.5, 1, True),
        TrueRates(0.85, 0.99, 100, 3000, 0.015), TrueRates(0.9, 0.7, 50, 1000, 0.6),
        TrueRates(0.95, 0.95, 25, 200, 0.2), TrueRates(0.75, 0.9, 300, 100, 0.9),
        PairedPlans("sensitivity", 0.8, 0.9, 0), PairedPlans("sensitivity", 0.7, 0.9, 0.4),
        PairedPlans("sensitivity", 0.9, 0.9, 0.5, 0.05),
        PairedPlans("sensitivity", 0.95, 0.96, 0.2, 0.1),
        PairedPlans("auc", 0.75, 0.85, 0.5), PairedPlans("auc", 0.8, 0.9, 0.8, None, 4, 2),
        PairedPlans("auc", 0.9, 0.9, 0.7, 0.05),
        PairedPlans("auc", 0.85, 0.87, 0.3, 0.05, 0.4, 0.5),
    ]  # fmt: skip
