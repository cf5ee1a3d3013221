"""Each kind of question, from a frame and from the command, at 100, 100k and 10M rows.

The peers are scikit-learn, SciPy and NumPy on the frame's columns, with no intervals.
A threshold comes with 1,000 replicates, and the peer's with none. The command reads Parquet.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, softmax
from scipy.stats import ttest_rel
from sklearn import metrics as sk

import rocsweep as rs
from benchmarks.corners import SIZES, usual
from benchmarks.harness import COMMAND, duration, process, row, timed, wanted
from rocsweep.cli.show import as_flag


def table(size):
    """Rare positives and float32 scores, which no other suite has together."""
    random = np.random.default_rng(7)
    y, k = np.arange(size) % 13 == 0, np.arange(size) % 4
    logits = (random.gumbel(size=size) + 2 * y - 2).astype("f4")
    z = (random.normal(size=(size, 4)) + np.eye(4)[k]).astype("f4")
    words = pl.Series(["cat", "dog", "Bird.", "fish", "I cannot say"])
    return pl.DataFrame(
        {
            "y": y,
            "a": expit(logits),
            "b": expit(logits + random.normal(size=size).astype("f4")),
            "k": k,
            **{f"z{at}": own for at, own in enumerate(z.T)},
            "animal": words.gather(k),
            "answer": words.gather(np.where(random.random(size) < 0.8, k, 4)),
            "old": random.integers(0, 3, size) / 2,
            "new": random.integers(0, 3, size) / 2,
            "age": random.integers(18, 90, size),
            "day": np.datetime64("2026-01-01") + np.arange(size) * 28 // size,
            "user": np.arange(size) // 20,
        }
    )


def sliced(d, by):
    return [usual(each["y"], each["a"]) for each in (d, *d.with_columns(by=by).partition_by("by"))]


def of_logits(d):
    p = softmax(d.select("^z.$").to_numpy().astype(float), 1)
    sk.classification_report(d["k"], p.argmax(1)), sk.log_loss(d["k"], p)
    return sk.roc_auc_score(d["k"], p, multi_class="ovr")


def cut(d):
    """The threshold of the best Youden's J."""
    fpr, tpr, thresholds = sk.roc_curve(d["y"], d["a"])
    return thresholds[(tpr - fpr).argmax()]


def weekly_cuts(d):
    first, *_ = map(cut, d.with_columns(by=d["day"].dt.week()).partition_by("by"))
    return first


def grey_zone(d):
    _, tpr, thresholds = sk.roc_curve(d["y"], d["a"], drop_intermediate=False)
    return thresholds[(tpr >= 0.9).argmax()]


def gains(d):
    order = d["y"].to_numpy()[np.argsort(-d["a"].to_numpy())]
    return order.cumsum()[len(d) // 10 - 1] / order.sum()


ONE, PAIR = {"truth": "y", "score": "a"}, {"truth": "y", "score": ["a", "b"]}
# The function, its arguments, the metric of the first row that is checked, and the peer.
FEATURES = {
    "Two models compared": (
        "evaluate",
        PAIR,
        "auc",
        lambda d: (usual(d["y"], d["a"]), usual(d["y"], d["b"]))[0],
    ),
    "Logits of 4 classes": ("evaluate", {"truth": "k", "logits": "z*"}, "auc_macro", of_logits),
    "Text answers, some invalid": (
        "evaluate",
        {"truth": "animal", "predicted": "answer"},
        "accuracy",
        lambda d: sk.classification_report(d["animal"], d["answer"], output_dict=True)["accuracy"],
    ),
    "Two sets of marks": (
        "evaluate",
        {"correct": ["old", "new"]},
        "accuracy",
        lambda d: (ttest_rel(d["old"], d["new"]), d["old"].mean())[1],
    ),
    "Slices by week": (
        "evaluate",
        {**ONE, "by": "day:week"},
        "auc",
        lambda d: sliced(d, d["day"].dt.week())[0],
    ),
    "A scan in quartiles": (
        "evaluate",
        {**ONE, "scan": "age"},
        "auc",
        lambda d: sliced(d, d["age"].rank("ordinal") * 4 // (len(d) + 1))[0],
    ),
    "The gains preset": ("evaluate", {**ONE, "preset": "gains"}, "recall@10%", gains),
    "A threshold for each week": (
        "threshold",
        {**ONE, "by": "day:week", "separately": True},
        "threshold",
        weekly_cuts,
    ),
    "A grey zone": (
        "threshold",
        {**ONE, "grey_zone": True, "at_least": {"sensitivity": 0.9, "specificity": 0.9}},
        "threshold",
        grey_zone,
    ),
}


def as_flags(arguments):
    for name, given in arguments.items():
        each = [f"{x}={y}" for x, y in given.items()] if isinstance(given, dict) else given
        for value in each if isinstance(each, list) else [each]:
            yield from as_flag(name, value)


def run():
    with tempfile.TemporaryDirectory() as folder:
        frames = {Path(folder, f"{size}.parquet"): table(size) for size in SIZES}
        for path, frame in frames.items():
            frame.write_parquet(path)
        for work, (name, arguments, metric, peer) in FEATURES.items():
            if not wanted(work):
                continue
            flags, times = list(as_flags(arguments)), []
            for path, frame in frames.items():
                calls = (
                    partial(getattr(rs, name), frame, **arguments),
                    partial(process, COMMAND, name, path, *flags),
                    partial(peer, frame),
                )
                each, (ours, _, theirs) = timed(calls, 1 if len(frame) > 10**6 else 2)
                np.testing.assert_allclose(
                    ours.table.filter(metric=metric)["value"][0], theirs, 1e-5, err_msg=work
                )
                times.append(each)
            python, command, peers = np.transpose(times)
            row(
                work,
                " / ".join(map(duration, python)),
                "the command " + " / ".join(map(duration, command)),
                " / ".join(f"{each:.1f}x" for each in peers / python),
                "1x from 100k",
                min((peers / python)[1:]) >= 1,
            )
