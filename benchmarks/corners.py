"""Untuned inputs, at 100, 100k and 10M rows.

The last column has the growth in time, and in NumPy's and Python's peak memory, from 1M to 10M
rows.
"""

import os
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scors
from sklearn import metrics as sk

import rocsweep as rs
from benchmarks.binary import PANDAS
from benchmarks.classes import labels, probabilities
from benchmarks.harness import duration, flat, row, sample, script, timed, values, wanted
from benchmarks.ranking import collection, nested, ours, theirs

SIZES = (100, 10**5, 10**7)
CORNERS = {}


def corner(work, peer):
    """Registers a function from a size to our call and the peer's."""
    return lambda make: CORNERS.setdefault(work, (peer, make))


def auc_of(work, labelled=lambda y: y, scored=lambda s: s, positive=None):
    """The peer's time includes turning the columns into the arrays that it takes."""

    @corner(f"AUC: {work}", "scors")
    def make(size):
        truth, score, _ = sample(size)
        truth, score = labelled(truth), scored(score)

        def peer():
            return scors.roc_auc(
                np.asarray(truth if positive is None else truth == positive),
                np.ascontiguousarray(score),
            )

        return lambda: rs.auc(truth, score, positive=positive), peer


def text(truth):
    return np.where(truth, "malignant", "benign")


auc_of("NumPy strings", text, positive="malignant")
auc_of("Python strings", lambda y: text(y).astype(object), positive="malignant")
auc_of("pandas strings", lambda y: pd.Series(text(y)), pd.Series, "malignant")
auc_of("pandas categories", lambda y: pd.Series(text(y), dtype="category"), pd.Series, "malignant")
auc_of("Polars strings", lambda y: pl.Series(text(y)), pl.Series, "malignant")
auc_of("Arrow columns", pa.array, pa.array)
auc_of("lists", np.ndarray.tolist, np.ndarray.tolist)
auc_of("sorted scores", scored=np.sort)
auc_of("constant scores", scored=np.ones_like)
auc_of("scores with infinities", scored=lambda s: np.where(s < 0.1, -np.inf, np.log(s)))


@corner("AUC: one thread", "scors")
def one_thread(size):
    truth, score, _ = sample(size)

    def alone():
        os.environ["ROCSWEEP_THREADS"] = "1"
        found = rs.auc(truth, score)
        del os.environ["ROCSWEEP_THREADS"]
        return found

    return alone, lambda: scors.roc_auc(truth, score)


def usual(truth, score, **weight):
    """What the default `evaluate` gives, less its intervals."""
    said = score >= 0.5
    for metric in (sk.accuracy_score, sk.precision_recall_fscore_support, sk.matthews_corrcoef):
        metric(truth, said, **weight)
    sk.average_precision_score(truth, score, **weight)
    return sk.roc_auc_score(truth, score, **weight)


@corner("`evaluate`: weights and 10 slices", "scikit-learn, no intervals")
def weighted_slices(size):
    (truth, score, _), weight, by = (
        sample(size),
        np.random.default_rng(1).random(size),
        np.arange(size) * 10 // size,
    )

    def peer():
        return [
            usual(truth[own], score[own], sample_weight=weight[own])
            for own in (slice(None), *(by == k for k in range(10)))
        ]

    return lambda: rs.evaluate(truth=truth, score=score, weight=weight, by=by).table.filter(
        metric="auc"
    )["value"], peer


def models(work, many, **options):
    @corner(f"`evaluate`: {work}", "scikit-learn, no intervals")
    def make(size):
        truth, score, _ = sample(size)
        each = {
            str(at): (score + np.random.default_rng(at).random(size)) / 2
            for at in range(1, many + 1)
        }
        given = {name: column(size) for name, column in options.items()}
        return (
            lambda: rs.evaluate(truth=truth, score=each, **given).table.filter(metric="auc")[
                "value"
            ],
            lambda: [usual(truth, own) for own in each.values()],
        )


models(
    "clusters, two models compared",
    2,
    cluster=lambda size: np.random.default_rng(0).integers(size // 4, size=size),
)
models("20 models compared", 20)


@corner("`evaluate`: probabilities of 5 classes", "scikit-learn, no intervals")
def classes(size):
    p = probabilities(truth := labels(size, 5)[0], 5)

    def peer():
        sk.classification_report(truth, p.argmax(1)), sk.log_loss(truth, p)
        return sk.roc_auc_score(truth, p, multi_class="ovr")

    return lambda: rs.evaluate(truth=truth, probabilities=p)["auc_macro"].value, peer


@corner("`confusion`: pandas strings, 100 classes", "scikit-learn")
def confusion(size):
    truth, said = (
        pd.Series(pl.Series(each).cast(str).str.zfill(3).to_pandas()) for each in labels(size, 100)
    )
    return lambda: rs.confusion(truth, said).matrix, lambda: sk.confusion_matrix(
        truth.to_numpy("U3"), said.to_numpy("U3")
    )


@corner("`sweep`: weighted precision-recall curve", "scikit-learn")
def curve(size):
    (truth, score, _), weight = sample(size), np.random.default_rng(1).random(size)
    return (
        lambda: rs.sweep(truth, score, weight=weight).pr().y[:0:-1],
        lambda: sk.precision_recall_curve(truth, score, sample_weight=weight)[0][:-1],
    )


@corner("`threshold`: a cost for each row, no out-of-bag", "scikit-learn")
def costs(size):
    (truth, score, _), amount = sample(size), np.random.default_rng(1).random(size) * 9

    def peer():
        _, fp, fn, _, _ = sk.confusion_matrix_at_thresholds(
            truth, score, sample_weight=np.where(truth, amount, 1)
        )
        return (fp + fn).min() / size

    return (
        lambda: (
            rs.threshold(truth=truth, score=score, fp_cost=1, fn_cost=amount, interval=None)[
                "cost"
            ].value
        ),
        peer,
    )


@corner("`rank`: frames with heavy ties", "pytrec_eval on dicts")
def ranking(size):
    qrels, run = collection(size // 50, 50, 10)
    run = run.with_columns(pl.col("score").round())
    dicts = nested(qrels), nested(run)
    return lambda: ours(qrels, run), lambda: theirs(*dicts)


@corner("The default command on a CSV", "pandas and scikit-learn")
def command(size):
    (truth, score, _), folder = sample(size), tempfile.TemporaryDirectory()
    pl.DataFrame({"y": text(truth), "s": score}).write_csv(Path(folder.name, "data.csv"))
    roles = ("--truth", "y", "--positive", "malignant", "--score", "s")
    return lambda: values("evaluate", Path(folder.name, "data.csv"), *roles)[0], lambda: script(
        PANDAS, Path(folder.name, "data.csv"), "y", "malignant", "s"
    )


def peak(call):
    tracemalloc.start()
    call()
    found = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return found


def run():
    for work, (peer, make) in CORNERS.items():
        if not wanted(work):
            continue
        times = []
        for size in SIZES:
            calls = make(size)
            both, answers = timed(calls, 1 if size == SIZES[-1] else 3)
            np.testing.assert_allclose(*map(flat, answers), 1e-6, err_msg=work)
            times.append(both)
        (large,), memory = timed(calls[:1], 1)[0], peak(calls[0])
        times[-1][0] = large = min(large, times[-1][0])
        calls = make(10**6)
        growth = (
            f"time {large / timed(calls[:1], 2)[0][0]:.0f}x, memory {memory / peak(calls[0]):.0f}x"
        )
        ratios = [their / our for our, their in times]
        row(
            work,
            " / ".join(duration(our) for our, _ in times),
            peer,
            " / ".join(f"{x:.1f}x" for x in ratios),
            f"1x; {growth}",
            min(ratios) >= 1,
        )
