"""Intervals, comparisons and slices."""

import numpy as np
import pauc
import polars as pl
import polars_ds
import rapidstats
from MLstatkit import Delong_test

import rocsweep as rs
from benchmarks.binary import auc_peers, small_file
from benchmarks.harness import race, sample, short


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


def run():
    truth, p, _ = sample(10**7)
    work = "Default `evaluate` with intervals, 10M, beside a bare AUC"
    race(work, lambda: rs.evaluate(truth=truth, score=p)["auc"].value, auc_peers(truth, p), 1, 1e-6)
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
        lambda: rs.evaluate(truth=y, score={"a": a, "b": b}, metrics="auc").comparisons["p"].item(),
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
    small_file("The default command on a small CSV")
