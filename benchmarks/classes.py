"""Many classes, and `rocsweep.sklearn`."""

import sys
from functools import partial

import numpy as np
import scors
from scipy.special import softmax
from sklearn import metrics as sk

import rocsweep as rs
from benchmarks.harness import peak_megabytes, race, row, sample, short, wanted
from rocsweep import sklearn as ours

MANY = """import numpy as np, rocsweep as rs
random = np.random.default_rng(0)
truth, other = random.integers(60_000, size=(2, 10**6))
print(rs.evaluate(truth=truth, predicted=np.where(random.random(10**6) < 0.7, truth, other)))"""


def words(report):
    return [float(word) for word in report.split() if word[0].isdigit()]


def labels(size, classes):
    random = np.random.default_rng(0)
    truth, other = random.integers(classes, size=(2, size))
    return truth, np.where(random.random(size) < 0.7, truth, other)


def probabilities(truth, classes):
    return softmax(
        np.random.default_rng(1).normal(size=(len(truth), classes)) + 2 * np.eye(classes)[truth],
        axis=1,
    )


def drop_in(work, name, target, *arguments, **options):
    mine, theirs = (partial(getattr(module, name), *arguments, **options) for module in (ours, sk))
    compare = {"compare": words} if name == "classification_report" else {}
    race(work, mine, {"scikit-learn": theirs}, target, rounds=3, **compare)


def every_function(size):
    truth, p, _ = sample(size)
    truth, ten = truth.astype(np.int64), labels(size, 10)[0]
    scored = (
        "roc_curve",
        "roc_auc_score",
        "precision_recall_curve",
        "average_precision_score",
        "det_curve",
        "log_loss",
        "brier_score_loss",
    )
    for name in (name for name in ours.__all__ if name != "scorer"):
        arguments = (truth, p if name in scored else (p >= 0.5).astype(np.int64))
        arguments = {
            "auc": (np.sort(p), p),
            "top_k_accuracy_score": (ten, probabilities(ten, 10)),
        }.get(name, arguments)
        target = 2 if name.endswith("_loss") and size > 1000 else 5
        drop_in(
            f"`{name}`, {short(size)}",
            name,
            target,
            *arguments,
            **({"beta": 2} if name == "fbeta_score" else {}),
        )


def run():
    truth, said = labels(5 * 10**6, 100)
    names = np.array([f"class_{at}" for at in range(100)])
    drop_in(
        "`classification_report`, 5M, 100 integer classes", "classification_report", 50, truth, said
    )
    drop_in("The same, string classes", "classification_report", 20, names[truth], names[said])
    truth = truth[: 10**5]
    p = probabilities(truth, 100)
    loop = {
        "a loop over scors": lambda: np.mean(
            [scors.roc_auc(truth == k, np.ascontiguousarray(p[:, k])) for k in range(100)]
        )
    }
    race("One-against-rest AUC, 100k x 100", lambda: rs.auc_ovr(truth, p), loop, 3)
    drop_in("The same by `roc_auc_score`", "roc_auc_score", 20, truth, p, multi_class="ovr")
    if wanted(work := "Peak memory, 60,000 classes, 1M rows"):
        peak = peak_megabytes(sys.executable, "-c", MANY)
        row(work, f"{peak:.0f} MB", "", "", "under 500 MB", peak < 500)
    every_function(1000)
    every_function(10**6)
