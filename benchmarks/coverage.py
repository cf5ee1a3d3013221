"""Prints the coverage of the default 95% intervals: `python -m benchmarks.coverage`."""

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

import rocsweep as rs

SAMPLES = 4000
METRICS = ("auc", "average_precision", "f1", "mcc")
# Positives, negatives, the true AUC, and the spread of the positives' scores; the negatives' is 1.
DESIGNS = [
    (20, 20, 0.6, 1), (20, 20, 0.8, 1), (20, 20, 0.95, 1), (22, 35, 0.94, 1), (50, 50, 0.75, 1),
    (50, 50, 0.9, 2), (20, 200, 0.8, 1), (20, 200, 0.95, 1), (20, 200, 0.9, 2), (200, 20, 0.9, 1),
    (100, 1000, 0.85, 1), (500, 500, 0.99, 1),
]  # fmt: skip


def true_values(share, mean, spread, threshold):
    """From the normal distributions themselves."""
    recall = (np.arange(10**6) + 0.5) / 10**6
    alarms = (1 - share) * ndtr(spread * ndtri(recall) - mean)
    tp, fp = share * ndtr((mean - threshold) / spread), (1 - share) * ndtr(-threshold)
    fn, tn = share - tp, 1 - share - fp
    return (
        ndtr(mean / np.hypot(1, spread)),
        np.mean(share * recall / (share * recall + alarms)),
        2 * tp / (2 * tp + fp + fn),
        (tp * tn - fp * fn) / np.sqrt(share * (1 - share) * (tp + fp) * (fn + tn)),
    )


def coverage(positives, negatives, auc, spread, fixed, interval="auto"):
    random, size = (
        np.random.default_rng([positives, negatives, round(100 * auc)]),
        positives + negatives,
    )
    share, mean = positives / size, ndtri(auc) * np.hypot(1, spread)
    rows = np.arange(SAMPLES * size)
    truth = rows % size < positives if fixed else random.random(len(rows)) < share
    score = random.normal(size=len(rows)) * np.where(truth, spread, 1) + mean * truth
    threshold = mean / (1 + spread)  # where sensitivity equals specificity
    result = rs.evaluate(
        truth=truth,
        score=score,
        threshold=threshold,
        by=rows // size,
        metrics=METRICS,
        interval=interval,
    )
    samples = result.table.drop_nulls("group")
    return [
        100
        * samples.filter(metric=name)
        .select(pl.lit(true).is_between("low", "high").fill_null(False).mean())
        .item()
        for name, true in zip(METRICS, true_values(share, mean, spread, threshold), strict=True)
    ]


if __name__ == "__main__":
    print(
        "| Positives | Negatives | True AUC | Spread | AUC | Average precision | F1 | MCC | AUC "
        "by `delong` |"
    )
    print("| --- " * 9 + "|")
    for design in DESIGNS:
        both = [
            [*coverage(*design, fixed), coverage(*design, fixed, "delong")[0]]
            for fixed in (True, False)
        ]
        cells = [f"{fixed:.1f} / {drawn:.1f}" for fixed, drawn in zip(*both, strict=True)]
        print("|", " | ".join(map(str, [*design, *cells])), "|", flush=True)
