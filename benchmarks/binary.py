"""Two classes."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import polars_ds
import rapidstats.metrics as rapidstats
import scors
from catboost.utils import eval_metric
from sklearn import metrics as sk

import rocsweep as rs
from benchmarks.harness import COMMAND, process, race, row, sample, script, short, values, wanted

EXAMPLE = Path(__file__).parent.parent / "examples/breast_cancer.csv"
PANDAS = """import sys, pandas as pd
from catboost.utils import eval_metric
from sklearn.metrics import roc_auc_score
data = pd.read_csv(sys.argv[1])
print(roc_auc_score(data[sys.argv[2]] == sys.argv[3], data[sys.argv[4]]))"""


def auc_peers(truth, score):
    frame = pl.DataFrame({"y": truth.astype(np.uint32), "s": score})
    return {
        "scors": lambda: scors.roc_auc(truth, score),
        "rapidstats": lambda: rapidstats.roc_auc(truth, score),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item(),
        "scikit-learn": lambda: sk.roc_auc_score(truth, score),
    }


def auc(work, truth, score, target, yardstick=None):
    race(work, lambda: rs.auc(truth, score), auc_peers(truth, score), target, 1e-6)
    if yardstick is not None:
        race(
            "The same, beside one sort",
            lambda: rs.auc(truth, score),
            {"np.sort": lambda: np.sort(yardstick)},
            1,
            None,
        )


def small_file(work, *options):
    roles = ("--truth", "diagnosis", "--positive", "malignant", "--score", "logistic", *options)
    peer = {
        "pandas and scikit-learn": lambda: script(
            PANDAS, EXAMPLE, "diagnosis", "malignant", "logistic"
        )
    }

    def ours():
        return float(process(COMMAND, "evaluate", EXAMPLE, *roles).split("\nauc")[1].split()[0])

    race(work, ours, peer, 2, 5e-4)


def run():
    truth, p, logits = sample(10**7)
    rare, rare_p, rare_logits = sample(10**7, 0.01)
    auc("AUC, 10M float64, 30% positive, boolean", truth, p, 10, p)
    auc("AUC, 10M float64, 1% positive, int64", rare.astype(np.int64), rare_p, 10, p)
    auc(
        "AUC, 10M float32 logits, 30% positive, int64",
        truth.astype(np.int64),
        logits.astype("f4"),
        10,
        p,
    )
    auc("AUC, 10M float32 logits, 1% positive, boolean", rare, rare_logits.astype("f4"), 10, p)
    for size, target in ((10**6, 5), (10**5, 3), (1000, 1)):
        auc(f"AUC, {short(size)}", truth[:size], p[:size], target)
    auc("AUC, 10M rounded to three decimals", truth, p.round(3), 3)
    peers = {
        "scors": lambda: scors.average_precision(truth, p),
        "rapidstats": lambda: rapidstats.average_precision(truth, p),
        "scikit-learn": lambda: sk.average_precision_score(truth, p),
    }
    race("Average precision, 10M", lambda: rs.average_precision(truth, p), peers, 6, 1e-6)
    weight = np.random.default_rng(1).random(10**7)
    peers = {
        "scors": lambda: scors.roc_auc(truth, p, weights=weight),
        "rapidstats": lambda: rapidstats.roc_auc(truth, p, weight),
        "CatBoost": lambda: eval_metric(truth, p, "AUC", weight=weight),
        "scikit-learn": lambda: sk.roc_auc_score(truth, p, sample_weight=weight),
    }
    race("Weighted AUC, 10M", lambda: rs.auc(truth, p, weight=weight), peers, 4, 1e-6)

    def curve():
        found = rs.sweep(truth, p).roc()
        return found.x, found.y, found.thresholds

    race(
        "The whole ROC curve, 10M",
        curve,
        {"scikit-learn": lambda: sk.roc_curve(truth, p, drop_intermediate=False)},
        10,
    )
    said, names = p >= 0.5, ("tp", "fp", "fn", "tn", "precision", "npv", "mcc", "tpr", "fpr")
    frame = pl.DataFrame({"y": truth, "p": said})

    def read(table, get):
        return [get(table, name) for name in names]

    peers = {
        "rapidstats": lambda: read(rapidstats.confusion_matrix(truth, said), getattr),
        "polars-ds": lambda: read(
            frame.select(polars_ds.query_confusion_matrix("y", "p")).item(), dict.get
        ),
    }
    race(
        "Confusion matrix and metrics, 10M",
        lambda: read(rs.confusion(truth, said), rs.Confusion.__getitem__),
        peers,
        5,
        compare=lambda found: found[:4],
    )
    small_file("The command on a small CSV, no intervals", "--interval", "none")
    if wanted(work := "The command on 10M rows of CSV"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "large.csv")
            pl.DataFrame({"y": np.where(truth, "yes", "no"), "s": p}).write_csv(path)
            roles = ("--truth", "y", "--positive", "yes", "--score", "s", "-m", "auc")
            peer = {"pandas and scikit-learn": lambda: script(PANDAS, path, "y", "yes", "s")}
            race(work, lambda: values("evaluate", path, *roles), peer, 5)
    for kind, score in (("float64", p), ("float32", logits.astype("f4"))):
        if wanted(work := f"Extra memory for an AUC, 10M {kind}"):
            tracemalloc.start()
            rs.auc(truth, score)
            peak, given = tracemalloc.get_traced_memory()[1], truth.nbytes + score.nbytes
            tracemalloc.stop()
            row(
                work,
                f"{peak / 1e6:.0f} MB",
                f"input {given / 1e6:.0f} MB",
                f"{peak / given:.2f}",
                "at most 1.25",
                peak <= 1.25 * given,
            )
