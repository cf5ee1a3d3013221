"""The whole of `evaluate`."""

import numpy as np
import scors
from catboost.utils import eval_metric
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

import rocsweep as rs
from benchmarks.classes import labels, probabilities
from benchmarks.harness import race, sample, short, within


def values(names, **arguments):
    result = rs.evaluate(**arguments)
    return [result[name].value for name in names.split()]


def one_model():
    truth, p, _ = sample(10**7)
    within(
        "The default, 10M",
        lambda: rs.evaluate(truth=truth, score=p),
        "one sort",
        lambda: np.sort(p),
        2,
    )
    race(
        "The default, 10M, beside a bare AUC",
        lambda: values("auc", truth=truth, score=p),
        {
            "CatBoost": lambda: eval_metric(truth, p, "AUC"),
            "scors": lambda: scors.roc_auc(truth, p),
        },
        1,
        1e-6,
    )
    y, s = truth[:1000], p[:1000]

    def four_calls():
        said = s >= 0.5
        areas = sk.roc_auc_score(y, s), sk.average_precision_score(y, s)
        return (
            *areas,
            sk.precision_recall_fscore_support(y, said)[2][1],
            sk.matthews_corrcoef(y, said),
        )

    race(
        "The default, 1,000",
        lambda: values("auc average_precision f1 mcc", truth=y, score=s),
        {"scikit-learn's four calls": four_calls},
        8,
    )


def several_models():
    truth, p, logits = sample(2 * 10**6)
    random = np.random.default_rng(1)
    models = {f"m{at}": expit(logits + random.normal(size=len(p))) for at in range(20)}
    for many, most in ((2, 4), (20, 40)):
        some = dict(list(models.items())[:many])
        within(
            f"{many} models compared, 2M",
            lambda some=some: rs.evaluate(truth=truth, score=some),
            "one model",
            lambda: rs.evaluate(truth=truth, score=p),
            most,
        )


def calibration():
    truth, p, _ = sample(5 * 10**6)

    def peer():
        calibration_curve(truth, p, n_bins=10)
        fit = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(logit(p)[:, None], truth)
        return sk.brier_score_loss(truth, p), sk.log_loss(truth, p), fit.coef_.item()

    race(
        "The calibration preset, 5M",
        lambda: values(
            "brier log_loss calibration_slope", truth=truth, score=p, preset="calibration"
        ),
        {"scikit-learn": peer},
        4,
        1e-3,
    )


def many_labels(size=10**5, width=200):
    random = np.random.default_rng(2)
    truth = random.random((size, width)) < 0.1
    p = expit(random.normal(size=truth.shape) + 2 * truth - 2)

    def loop():
        columns = zip(np.ascontiguousarray(truth.T), np.ascontiguousarray(p.T), strict=True)
        return np.mean([scors.roc_auc(*each) for each in columns])

    work = f"The default, {short(size)} x {width} labels"
    race(
        work,
        lambda: values("auc_macro", truth=truth, probabilities=p),
        {"a loop of scors' AUCs": loop},
        1,
        1e-6,
        3,
    )


def many_classes():
    truth, _ = labels(50_000, 1000)
    p = probabilities(truth, 1000)

    def peer():
        return sk.top_k_accuracy_score(truth, p, k=1), sk.log_loss(truth, p)

    race(
        "The default, 50k x 1,000 classes",
        lambda: values("accuracy log_loss", truth=truth, probabilities=p),
        {"scikit-learn's top-k and log loss": peer},
        6,
        rounds=3,
    )


def run():
    for work in (one_model, several_models, calibration, many_labels, many_classes):
        work()
