"""Designs that take a call for each sample: slices, queries, chosen thresholds and plans."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import ndtr, ndtri

import rocsweep as rs
from benchmarks.audit import batches, two_classes
from benchmarks.audit.tally import Limits, Row, by_sample, row


def _limits(rows):
    return Limits(*np.array(rows, float).T)


def _compared(result, metric):
    rows = result.comparisons.filter(pl.col("group").is_null(), metric=metric)
    return rows.select("low", "high").row(0)


@dataclass(frozen=True)
class Slices:
    """Two slices from one population."""

    shape: str
    auc: float
    sizes: tuple[tuple[int, int], tuple[int, int]]

    def __str__(self):
        return f"{self.shape} {self.auc}, " + " against ".join(f"{m} + {n}" for m, n in self.sizes)

    def run(self, random, effort, usual):
        metrics = ["auc", "sensitivity", "specificity", "youden", "lr_positive", "recall@fpr=0.1"]
        truth = np.concatenate([np.arange(m + n) < m for m, n in self.sizes])
        by, found, plain = np.repeat(["a", "b"], [m + n for m, n in self.sizes]), [], []
        for _ in range(int(1000 * effort)):
            score = two_classes.latent(
                self.shape, ndtri(self.auc) * 2**0.5, truth, random.random(len(by))
            )
            data = {"truth": truth, "score": score, "threshold": 0, "by": by}
            result = rs.evaluate(**data, metrics=metrics).comparisons
            found.append(result.filter(a="a", b="b").select("low", "high").rows())
            if usual:
                result = rs.evaluate(**data, metrics="auc", interval="delong").comparisons
                plain.append(result.filter(a="a", b="b").select("low", "high").row(0))
        regular = np.min(self.sizes) >= 100
        return [
            each
            for at, name in enumerate(metrics)
            for each in row(
                ("slices", str(self)),
                name,
                0,
                _limits([own[at] for own in found]),
                _limits(plain) if plain and name == "auc" else None,
                compared=True,
                regular=regular,
            )
        ]


_RANKS = {  # the chances of a query's one relevant document at ranks 1 to 10, and beyond
    "hard": [0.04, 0.03, 0.03, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01, 0.01, 0.8],
    "middling": [0.35, 0.2, 0.1, 0.07, 0.05, 0.03, 0.02, 0.02, 0.01, 0.01, 0.14],
    "easy": [0.9, 0.04, 0.02, 0.01, 0, 0, 0, 0, 0, 0, 0.03],
}
_GAINS = {
    "success@1": np.eye(11)[0],
    "mrr@10": np.append(1 / np.arange(1, 11), 0),
    "ndcg@10": np.append(1 / np.log2(np.arange(2, 12)), 0),
}


@dataclass(frozen=True)
class Queries:
    """The run `a` is `b` with some queries drawn again, and some of them lost altogether."""

    difficulty: str
    queries: int
    redrawn: float
    lost: float

    def __str__(self):
        return (
            f"{self.queries} {self.difficulty} queries; {self.redrawn:.0%} differ, "
            f"{self.lost:.0%} lost"
        )

    def run(self, random, effort, usual):
        chances, shape = _RANKS[self.difficulty], (int(1500 * effort), self.queries)
        b, again = random.choice(11, (2, *shape), p=chances)
        a = np.where(random.random(shape) < self.redrawn, again, b)
        a = np.where(random.random(shape) < self.lost, 10, a)
        lists = [[*range(1, at + 1), 0] for at in range(11)]
        results = [
            rs.rank(
                [[0]] * shape[1],
                {"a": [lists[x] for x in first], "b": [lists[x] for x in second]},
                metrics=list(_GAINS),
            )
            for first, second in zip(a, b, strict=True)
        ]
        about, regular, found = (
            ("queries", str(self)),
            self.queries >= 100 and self.difficulty == "middling",
            [],
        )
        for name, gain in _GAINS.items():
            own = _limits([(each["a"][name].low, each["a"][name].high) for each in results])
            both, whole = (
                _limits([_compared(each, name) for each in results]),
                np.dot(chances, gain),
            )
            found += row(
                about, name, whole * (1 - self.lost), own, _student(gain[a]), regular=regular
            )
            found += row(
                about,
                name,
                -whole * self.lost,
                both,
                _student(gain[a] - gain[b]),
                compared=True,
                regular=regular and self.redrawn > 0.2,
            )
        return found


def _student(values):
    reach = stats.t.ppf(0.975, values.shape[1] - 1) * stats.sem(values, axis=1)
    return Limits(values.mean(1) - reach, values.mean(1) + reach)


@dataclass(frozen=True)
class Thresholds:
    """Two equal models, each cut for a goal."""

    auc: float
    positives: int
    negatives: int
    correlation: float
    sensitivity: float | None  # the floor; with none, the goal is Youden's J

    def __str__(self):
        goal = f"sensitivity {self.sensitivity}" if self.sensitivity else "Youden's J"
        return (
            f"normal {self.auc}, {self.positives} + {self.negatives}, for {goal}; equal "
            f"{self.correlation}"
        )

    def run(self, random, effort, usual):
        gap, rows = ndtri(self.auc) * 2**0.5, self.positives + self.negatives
        truth, goal = (
            np.arange(rows) < self.positives,
            self.sensitivity and {"sensitivity": self.sensitivity},
        )
        metrics, results, fixed = ["sensitivity", "specificity", "youden"], [], []
        for seed in range(int(500 * effort)):
            a, noise = random.normal(size=(2, rows))
            b = self.correlation * a + (1 - self.correlation**2) ** 0.5 * noise
            data = {
                "truth": truth,
                "score": {"a": a + gap * truth, "b": b + gap * truth},
                "metrics": metrics,
            }
            results.append(rs.threshold(**data, at_least=goal, replicates=200, seed=seed))
            if usual:  # as if the thresholds had been fixed in advance
                fixed.append(rs.evaluate(**data, threshold=results[-1].input["thresholds"]))
        cuts = [each["a"]["threshold"] for each in results]
        at, about = np.array([each.value for each in cuts]), ("thresholds", str(self))
        best = gap - ndtri(self.sensitivity) if self.sensitivity else gap / 2
        found = row(about, "threshold", best, _limits([(each.low, each.high) for each in cuts]))[:1]
        for name, true in zip(
            metrics, (ndtr(gap - at), ndtr(at), ndtr(gap - at) + ndtr(at) - 1), strict=True
        ):
            new, seen = (
                [each.group(x)["a"][name] for each in results] for x in ("out-of-bag", None)
            )
            new, seen = (_limits([(each.low, each.high) for each in own]) for own in (new, seen))
            found += row(about, f"{name}, out-of-bag", true, new, seen)
            both, plain = (
                own and _limits([_compared(each, name) for each in own]) for own in (results, fixed)
            )
            found += row(about, name, 0, both, plain or None, compared=True)
        return found


@dataclass(frozen=True)
class Plans:
    """A study of the size that `plan` gives, judged by the interval that `evaluate` prints."""

    metric: str
    value: float
    margin: float | None = None
    power: float | None = None
    ratio: float = 1
    spread: float = 1  # of the positives' scores

    def __str__(self):
        aim = f"margin {self.margin}" if self.margin else f"power {self.power}"
        return f"{self.value}, {aim}, ratio {self.ratio}, spread {self.spread}"

    def run(self, random, effort, usual):
        plan = rs.plan(
            **{self.metric: self.value}, margin=self.margin, power=self.power, ratio=self.ratio
        )

        def achieved(m, n):
            truth = np.tile(np.arange(m + n) < m, (samples, 1))
            gap = ndtri(self.value) * (
                np.hypot(1, self.spread) if self.metric == "auc" else self.spread
            )
            score = random.normal(size=truth.shape) * np.where(truth, self.spread, 1) + gap * truth
            (table, _), _ = batches.evaluate(
                {"truth": truth, "score": score}, metrics=self.metric, threshold=0
            )
            low, high = by_sample(table, self.metric)
            return (
                np.mean(low > 0.5) / self.power
                if self.power
                else self.margin / np.mean((high - low) / 2)
            )

        samples = int(3000 * effort)
        textbook = achieved(*(int(np.ceil(x)) for x in plan.textbook.values())) if usual else np.nan
        ours = achieved(plan.positives, plan.negatives)
        return [
            Row(
                "plan",
                "plans",
                str(self),
                self.metric,
                ours,
                textbook,
                samples,
                np.nan,
                np.nan,
                np.nan,
                False,
            )
        ]


def designs():
    return [
        Slices("normal", 0.95, ((20, 200), (200, 1000))),
        Slices("spread", 0.9, ((25, 50), (300, 300))),
        Slices("normal", 0.6, ((10, 40), (10, 40))),
        Slices("skewed", 0.8, ((10, 100), (12, 30))),
        Slices("skewed", 0.8, ((100, 200), (150, 100))),
        Slices("bimodal", 0.9, ((120, 120), (100, 400))),
        Queries("hard", 25, 0.5, 0), Queries("hard", 50, 0.3, 0.2),
        Queries("easy", 25, 0, 0.06), Queries("easy", 50, 1, 0),
        Queries("middling", 20, 1, 0), Queries("middling", 30, 0.1, 0.05),
        Queries("easy", 50, 0.2, 0.04), Queries("hard", 100, 0.1, 0),
        Queries("middling", 100, 0.5, 0.1), Queries("middling", 250, 0.4, 0.05),
        Thresholds(0.85, 50, 200, 0.5, 0.9), Thresholds(0.9, 30, 300, 0.3, 0.95),
        Thresholds(0.8, 200, 1000, 0.9, 0.8), Thresholds(0.75, 150, 150, 0.7, 0.9),
        Thresholds(0.8, 30, 60, 0.5, None), Thresholds(0.92, 25, 200, 0.8, None),
        Thresholds(0.7, 300, 300, 0.9, None), Thresholds(0.85, 150, 600, 0.4, None),
        Plans("auc", 0.6, power=0.8),
        Plans("auc", 0.7, power=0.9, ratio=2),
        Plans("auc", 0.8, power=0.8, ratio=10, spread=2),
        Plans("auc", 0.75, power=0.8, ratio=0.3, spread=0.5),
        Plans("auc", 0.85, margin=0.05),
        Plans("auc", 0.95, margin=0.04, ratio=4, spread=1.5),
        Plans("sensitivity", 0.9, margin=0.05),
        Plans("sensitivity", 0.98, margin=0.03),
    ]  # fmt: skip
