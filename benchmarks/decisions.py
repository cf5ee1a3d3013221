"""Thresholds and reports."""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_curve

import rocsweep as rs
from benchmarks.harness import (
    COMMAND,
    duration,
    process,
    race,
    row,
    sample,
    script,
    timed,
    values,
    wanted,
)

DISPLAY = """import sys, pandas as pd, matplotlib.pyplot as plt
from sklearn.metrics import RocCurveDisplay
data, (figure, ax) = pd.read_parquet(sys.argv[1]), plt.subplots()
print([float(RocCurveDisplay.from_predictions(data["y"], data[x], ax=ax).roc_auc) for x in "ab"])
figure.savefig(sys.argv[2])"""


def run():
    for size in (50_000, 10**6):
        _designs(size)
    truth, p, logits = sample(10**7)

    def peer():
        precision, recall, thresholds = precision_recall_curve(truth, p)
        return thresholds[np.argmax(2 * precision * recall / (precision + recall + 1e-300))]

    def ours():
        return rs.threshold(truth=truth, score=p, maximize="f1", interval=None)["threshold"].value

    race("The best F1 threshold, 10M", ours, {"scikit-learn": peer}, 8)
    with tempfile.TemporaryDirectory() as folder:
        noisy = 1 / (1 + np.exp(-logits - np.random.default_rng(1).normal(size=10**7)))
        frame, small, large = (
            pl.DataFrame({"y": truth, "a": p, "b": noisy}),
            Path(folder, "small"),
            Path(folder, "large"),
        )
        frame[: 10**5].write_parquet(small)
        frame[: 10**6].write_parquet(large)
        if wanted(work := "The default `threshold` command, 100k"):
            calls = [
                lambda path=path: process(
                    COMMAND, "threshold", path, "--truth", "y", "--score", "a"
                )
                for path in (small, large)
            ]
            (short, long), _ = timed(calls)
            row(work, duration(short), "", "", "within 2 s", short <= 2)
            row(
                "The same, 1M",
                duration(long),
                f"100k {duration(short)}",
                f"{long / short:.1f}",
                "at most 10",
                long <= 10 * short,
            )
        page, roles = Path(folder, "report.html"), ("--truth", "y", "--score", "a", "--score", "b")
        display = {"RocCurveDisplay": lambda: script(DISPLAY, large, Path(folder, "roc.png"))}
        if race(
            "A report on 1M rows and two models, fresh process",
            lambda: values("evaluate", large, *roles, "--report", page)[::8],
            display,
            0.5,
        ):
            size = page.stat().st_size / 1e6
            row("Its size", f"{size:.2f} MB", "", "", "under 3 MB", size < 3)


def _designs(size):
    """The default replicates with each kind of design, against plain rows."""
    truth, p, _ = sample(size)
    random = np.random.default_rng(2)
    amounts = random.lognormal(size=size)
    designs = {
        "weights": {"weight": amounts},
        "a cost column": {"fp_cost": 1, "fn_cost": amounts},
        "a prevalence": {"prevalence": 0.01},
        "clusters": {"cluster": random.integers(size // 10, size=size)},
    }
    for name, design in designs.items():
        if wanted(work := f"`threshold` with {name}, {size:,} rows"):
            calls = [partial(rs.threshold, truth=truth, score=p, **x) for x in (design, {})]
            (ours, plain), _ = timed(calls, rounds=3)
            tracemalloc.start()
            calls[0]()
            peak, most = tracemalloc.get_traced_memory()[1] / 1e6, 10 if name == "clusters" else 3
            tracemalloc.stop()
            row(
                work,
                f"{duration(ours)}, {peak:.0f} MB",
                f"plain {duration(plain)}",
                f"{ours / plain:.1f}",
                f"at most {most}; 500 MB",
                ours <= most * plain and peak < 500,
            )
