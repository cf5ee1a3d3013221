"""Designs of two classes: the shape of the scores, the sizes, and how rows were sampled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr, ndtri

from benchmarks.audit.batches import rows_of, true_values

OF_COUNTS = "accuracy sensitivity specificity precision f1 mcc youden lr_positive net_benefit@0.2"
OF_SCORES = """auc average_precision auc@fpr=0.2 recall@fpr=0.01 recall@fpr=0.1
specificity@sensitivity=0.9 precision@recall=0.8 eer ks r_precision
brier log_loss ece calibration_slope calibration_intercept oe_ratio normalized_entropy
precision@10% recall@10% lift@10%"""
RESAMPLED = "auc average_precision precision f1 recall@fpr=0.1 brier ece"
_GRID = (np.arange(100_000) + 0.5) / 100_000


def latent(shape, gap, truth, share):
    """The score at this share of the way up its class. The two classes meet at about 0."""
    normal = ndtri(share)
    if shape == "skewed":
        return (-np.log1p(-share) - 1) * np.where(truth, 1.5, 1) + gap * (truth - 0.5)
    if shape == "spread":
        return normal * np.where(truth, 2, 1) + gap * np.where(truth, 1.08, -0.5)
    if shape == "bimodal":  # 15% of the positives look like negatives, or lower.
        low = ndtri(np.minimum(share / 0.15, 1 - 1e-12)) - 1
        high = ndtri(np.maximum((share - 0.15) / 0.85, 1e-12)) + 1.3 * gap
        return np.where(truth, np.where(share < 0.15, low, high), normal) - gap / 2
    score = normal + gap * (truth - 0.5)
    return np.clip(np.floor(score), -3, 2) + 0.5 if shape == "ordinal" else score


def cluster_sizes(kind, rows):
    if kind == "zipf clusters":  # 40 of them, of which the largest has about 30% of the rows
        shares = np.arange(1, 41) ** -1.2
    elif kind == "one giant cluster":
        shares = np.array([50] + [1] * 50)
    else:
        shares = np.ones(
            {"10 clusters": 10, "patients": rows // 4, "even clusters": rows // 4}[kind]
        )
    sizes = np.maximum(np.floor(rows * shares / shares.sum()), 1).astype(int)
    sizes[0] += rows - sizes.sum()
    return sizes


@dataclass(frozen=True)
class Design:
    shape: str
    auc: float  # which the shape would have if it were normal
    positives: int
    negatives: int
    sampling: str = "plain"
    rival: str = "equal"  # `b` is "equal", "better", or "nested": `a` with some misses mended
    correlation: float = 0.5
    interval: str = "auto"

    def __str__(self):
        sampling = "" if self.sampling == "plain" else f", {self.sampling}"
        sizes = f"{self.positives} + {self.negatives}"
        return f"{self.shape} {self.auc}, {sizes}{sampling}; {self.rival} {self.correlation}"

    @property
    def family(self):
        if self.interval == "bootstrap":
            return "bootstrap"
        words = {
            "weights": "weights",
            "cluster": "clusters",
            "patients": "clusters",
            "prevalence": "prevalence",
        }
        return next((name for word, name in words.items() if word in self.sampling), "two classes")

    @property
    def prevalence(self):
        return float(self.sampling.split()[1]) if self.family == "prevalence" else None

    def scores(self, truth, a, b):
        """Both models' probabilities, from each one's normal deviates."""
        gap = ndtri(self.auc) * 2**0.5
        first = latent(self.shape, gap, truth, ndtr(a))
        if self.rival == "nested":  # A quarter of the positives that `a` misses are found.
            second = np.where(truth & (first < 0) & (b > 0.674), -first, first) * 1.01
        else:
            second = latent(self.shape, gap + 0.35 * (self.rival == "better"), truth, ndtr(b))
        return {"a": expit(0.9 * first), "b": expit(0.9 * second)}

    def _cell_weights(self):
        """Of tp, fp, fn and tn, where the chance of being sampled depends on the cell."""
        by_cell = {"weights by class": [1, 30, 1, 30], "weights by flag": [1, 1, 20, 20]}
        return np.array(by_cell.get(self.sampling, [1, 1, 1, 1]), float)

    def population(self):
        """Quantiles of each class, and the share of the positives."""
        truth, share = np.repeat([True, False], len(_GRID)), np.tile(_GRID, 2)
        other = ndtri((np.arange(len(share)) * 0.6180339887498949 + 0.3) % 1)
        scores = self.scores(truth, ndtri(share), other if self.rival == "nested" else ndtri(share))
        cells = 2 * (scores["a"] < 0.5) + ~truth
        sampled = [np.mean(1 / self._cell_weights()[cells[side]]) for side in (truth, ~truth)]
        odds = self.positives / sampled[0] / (self.negatives / sampled[1])
        return truth, share, scores, cells, self.prevalence or odds / (1 + odds)

    def draw(self, random, samples):
        truth, share, _, cells, prevalence = self.population()
        shape, data = (samples, self.positives + self.negatives), {}
        chances = np.where(truth, prevalence, 1 - prevalence) / self._cell_weights()[cells]
        rows = random.choice(len(truth), shape, p=chances / chances.sum())
        if self.prevalence:  # The sizes of the classes are then fixed.
            rows = rows % len(_GRID) + len(_GRID) * (np.arange(shape[1]) >= self.positives)
        y, a, noise = truth[rows], ndtri(share[rows]), random.normal(size=shape)
        if self.family == "clusters":
            sizes = cluster_sizes(self.sampling, shape[1])
            cluster = np.arange(len(sizes)).repeat(sizes)
            if self.sampling == "patients":  # All of a patient's rows have one class.
                y = y[:, cluster]
            effects = random.normal(size=(2, 2, samples, len(sizes)))[..., cluster]
            own = random.normal(size=(2, *shape))
            a, noise = 0.3**0.5 * np.where(y, *effects) + 0.7**0.5 * own
            data["cluster"] = np.broadcast_to(cluster, shape)
        if "weights by" in self.sampling:
            data["weight"] = self._cell_weights()[cells[rows]]
        elif self.family == "weights":
            data["weight"] = random.lognormal(
                0, {"mild weights": 0.5, "heavy weights": 1.5}[self.sampling], shape
            )
        b = self.correlation * a + (1 - self.correlation**2) ** 0.5 * noise
        return data | {
            "truth": y,
            "score": self.scores(y, a, noise if self.rival == "nested" else b),
        }

    def is_regular(self, metric):
        calm = self.sampling in ("plain", "mild weights", "even clusters", "patients")
        smooth = self.shape != "ordinal" and self.rival != "nested" and self.auc <= 0.9
        return (
            calm and smooth and min(self.positives, self.negatives) >= 100 and "0.01" not in metric
        )

    def run(self, random, effort, usual):
        truth, _, scores, _, prevalence = self.population()
        metrics = (RESAMPLED if self.family == "bootstrap" else f"{OF_COUNTS} {OF_SCORES}").split()
        truths = true_values(metrics, truth=truth, score=scores, prevalence=prevalence)
        rows = self.positives + self.negatives
        samples = 400 if self.interval == "bootstrap" else int(np.clip(1e6 // rows, 600, 2000))
        return rows_of(
            (self.family, str(self)),
            self.draw(random, int(samples * effort)),
            truths,
            random,
            usual=usual,
            # Rankings that agree in all but a few cases are a design that is not covered.
            compared=lambda name: self.rival != "nested" or name in OF_COUNTS.split(),
            regular=self.is_regular,
            prevalence=self.prevalence,
            interval=self.interval,
            replicates=500,
        )


def designs():
    """Each size and way of sampling twice, with shapes, strengths and rivals dealt at random."""
    random = np.random.default_rng(0)
    sizes = [
        (20, 20),
        (20, 200),
        (200, 20),
        (50, 50),
        (30, 300),
        (20, 2000),
        (100, 100),
        (100, 1000),
        (150, 300),
        (500, 500),
        (2000, 2000),
    ]
    plans = [(size, "plain") for size in sizes] * 2
    for sampling in ("mild weights", "heavy weights", "weights by class", "weights by flag"):
        plans += [((50, 200), sampling), ((200, 600), sampling)]
    for sampling in (
        "even clusters",
        "patients",
        "10 clusters",
        "zipf clusters",
        "one giant cluster",
    ):
        plans += [((60, 180), sampling), ((320, 480), sampling)]
    for sampling in ("prevalence 0.01", "prevalence 0.1"):
        plans += [((50, 50), sampling), ((200, 200), sampling), ((100, 1000), sampling)]
    found = []
    for at, (size, sampling) in enumerate([*plans, *[(size, "plain") for size in sizes[1:9:2]]]):
        for _ in range(2):
            shape = random.choice(["normal", "normal", "skewed", "bimodal", "spread", "ordinal"])
            auc, correlation = (
                random.choice([0.62, 0.8, 0.9, 0.97]),
                random.choice([0.3, 0.7, 0.95]),
            )
            rival = random.choice(["equal", "equal", "better", "better", "nested"])
            interval = "auto" if at < len(plans) else "bootstrap"
            found.append(
                Design(
                    str(shape),
                    float(auc),
                    *size,
                    sampling,
                    str(rival),
                    float(correlation),
                    interval,
                )
            )
    return found
