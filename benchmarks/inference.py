"""Intervals, comparisons and slices."""

import numpy as np
import pauc
import polars as pl
import polars_ds
import rapidstats
from fairlearn.metrics import MetricFrame
from MLstatkit import Delong_test
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import rocsweep as rs
from benchmarks.binary import small_file
from benchmarks.harness import race, sample, short, within


def bootstrap(size):
    truth, p, _ = sample(size)

    def ours():
        found = rs.evaluate(
            truth=truth, score=p, metrics="auc", interval="bootstrap", replicates=1000
        )["auc"]
        return found.low, found.high

    peer = {
        "rapidstats": lambda: rapidstats.Bootstrap(1000, method="percentile", seed=0).roc_auc(
            truth, p
        )[::2]
    }
    race(f"1,000 bootstrap AUCs, {short(size)}", ours, peer, 20, 0.15 / size**0.5)


def scan():
    """Twenty columns of twelve values, on two models."""
    y, a, logits = sample(10**6)
    random = np.random.default_rng(3)
    b = expit(logits + random.normal(0, 0.5, 10**6))
    columns = {f"x{at}": random.integers(12, size=10**6) for at in range(20)}
    data = {
        "data": pl.DataFrame({"y": y, "a": a, "b": b, **columns}),
        "truth": "y",
        "score": ["a", "b"],
    }
    within(
        "Scan of 20 columns, 1M, two models",
        lambda: rs.evaluate(**data, scan="x*"),
        "no scan",
        lambda: rs.evaluate(**data),
        10,
    )

    def fairlearn():
        frames = (
            MetricFrame(metrics=roc_auc_score, y_true=y, y_pred=p, sensitive_features=columns[x])
            for p in (a, b)
            for x in ("x0", "x1")
        )
        return np.sort(np.concatenate([each.by_group.to_numpy() for each in frames]))

    def ours():
        rows = rs.evaluate(**data, scan=["x0", "x1"], metrics="auc").table.drop_nulls("group")
        return np.sort(rows["value"].to_numpy())

    race("Two of those columns, beside bare AUCs", ours, {"Fairlearn": fairlearn}, 10)


def run():
    truth, p, _ = sample(10**7)
    bootstrap(10**4)
    bootstrap(10**5)
    y, a, logits = sample(10**6)
    b = logits + np.random.default_rng(1).normal(0, 0.03, 10**6)
    peers = {
        "MLstatkit": lambda: Delong_test(y.astype(int), a, b)[1],
        "pauc": lambda: (
            pauc.compare(pauc.ROC(y, a, direction="<"), pauc.ROC(y, b, direction="<")).p_value
        ),
    }
    race(
        "Paired DeLong, 1M",
        lambda: (
            rs.evaluate(truth=y, score={"a": a, "b": b}, metrics="auc", interval="delong")
            .comparisons["p"]
            .item()
        ),
        peers,
        15,
    )
    size = 5 * 10**6
    frame = pl.DataFrame(
        {
            "y": truth[:size].astype(np.uint32),
            "s": p[:size],
            "g": np.random.default_rng(2).integers(10_000, size=size),
        }
    )
    race(
        "AUC in 10,000 slices of 5M rows",
        lambda: rs.evaluate(
            frame, truth="y", score="s", by="g", metrics="auc", interval=None
        ).table["value"][1:],
        {
            "polars-ds": lambda: (
                frame.group_by("g").agg(auc=polars_ds.query_roc_auc("y", "s")).sort("g")["auc"]
            )
        },
        5,
    )
    scan()
    small_file("The default command on a small CSV")
