"""Each metric against scikit-learn, statsmodels, SciPy or its plain definition."""

from itertools import permutations

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from scipy import special, stats
from sklearn import metrics as sk
from support import close, names, rows, sample, value

import rocsweep as rs

# For tp = 19, fp = 10, fn = 1 and tn = 90, worked by hand.
BY_HAND = {
    "tp": 19,
    "fp": 10,
    "fn": 1,
    "tn": 90,
    "accuracy": 109 / 120,
    "error_rate": 11 / 120,
    "recall": 0.95,
    "specificity": 0.9,
    "fpr": 0.1,
    "fnr": 0.05,
    "precision": 19 / 29,
    "npv": 90 / 91,
    "f1": 38 / 49,
    "f2": 95 / 109,
    "f0.5": 23.75 / 34,
    "balanced_accuracy": 0.925,
    "mcc": 1700 / (20 * 100 * 29 * 91) ** 0.5,
    "kappa": 3400 / 4720,
    "jaccard": 19 / 30,
    "youden": 0.85,
    "closest_topleft": 0.0125**0.5,
    "lr_positive": 9.5,
    "lr_negative": 0.05 / 0.9,
    "odds_ratio": 171,
    "prevalence": 1 / 6,
    "alert_rate": 29 / 120,
    "lift": 114 / 29,
    "net_benefit@0.2": 16.5 / 120,
}


@pytest.mark.parametrize("name", [*names("counts"), "f2", "f0.5"])
def test_a_count_metric_matches_the_value_worked_by_hand(name):
    assert rs.Confusion.from_counts(tp=19, fp=10, fn=1, tn=90)[name] == close(BY_HAND[name])


@pytest.mark.parametrize("weighted", [False, True])
@given(data=rows())
def test_areas_and_curves_match_scikit_learn(weighted, data):
    truth, score = data
    weight = np.arange(1.0, len(truth) + 1) ** 0.5 if weighted else None
    sweep, theirs = rs.sweep(truth, score, weight=weight), {"sample_weight": weight}
    assert rs.auc(truth, score, weight=weight) == close(sk.roc_auc_score(truth, score, **theirs))
    assert sweep["gini"] == close(2 * sweep["auc"] - 1)
    assert rs.average_precision(truth, score, weight=weight) == close(
        sk.average_precision_score(truth, score, **theirs)
    )
    assert sweep["auc@fpr=0.3"] == close(sk.roc_auc_score(truth, score, max_fpr=0.3, **theirs))
    fpr, tpr, thresholds = sk.roc_curve(truth, score, drop_intermediate=False, **theirs)
    assert np.array([sweep.roc().x, sweep.roc().y, sweep.roc().thresholds]) == close(
        np.array([fpr, tpr, thresholds])
    )
    precision, recall, _ = sk.precision_recall_curve(truth, score, **theirs)
    assert sweep.pr().y[1:] == close(precision[-2::-1])
    assert sweep["recall@fpr=0.25"] == close(tpr[fpr <= 0.25 + 1e-13].max())
    assert sweep["sensitivity@specificity=0.75"] == sweep["recall@fpr=0.25"]
    assert sweep["specificity@sensitivity=0.5"] == close(1 - fpr[tpr >= 0.5 - 1e-13].min())
    assert sweep["precision@recall=0.5"] == close(precision[recall >= 0.5 - 1e-13].max())
    assert sweep["eer"] == close(np.interp(1, fpr + tpr, fpr), 1e-9)


@given(rows())
def test_ks_matches_scipy(data):
    truth, score = data
    assert rs.sweep(truth, score)["ks"] == close(
        stats.ks_2samp(score[truth], score[~truth], method="asymp").statistic
    )


@given(rows(least=3, most=6))
def test_ties_at_the_cut_give_the_mean_over_all_orders(data):
    truth, score = data
    orders = [np.array(order) for order in permutations(range(len(truth)))]
    found = np.mean(
        [truth[o][np.argsort(-score[o], kind="stable")].cumsum() for o in orders], axis=0
    )
    sweep, positives = rs.sweep(truth, score), truth.sum()
    assert [sweep["precision@2"], sweep["recall@3"]] == close([found[1] / 2, found[2] / positives])
    assert sweep["r_precision"] == close(found[positives - 1] / positives)


@pytest.mark.parametrize("seed", range(3))
def test_probability_metrics_match_scikit_learn_and_statsmodels(seed):
    truth, p = sample(500, seed)
    result = rs.evaluate(truth=truth, score=p, preset="calibration")
    assert result["brier"].value == close(sk.brier_score_loss(truth, p))
    assert result["log_loss"].value == close(sk.log_loss(truth, p))
    bins = (p * 10).astype(int)
    assert result["ece"].value == close(
        sum(abs((truth - p)[bins == b].sum()) for b in range(10)) / 500
    )
    logit, family = special.logit(p), sm.families.Binomial()
    slope = sm.GLM(truth, sm.add_constant(logit), family).fit(tol=1e-13)
    shift = sm.GLM(truth, np.ones(500), family, offset=logit).fit(tol=1e-13)
    for name, fit in (("calibration_slope", slope), ("calibration_intercept", shift)):
        each = fit.model.score_obs(fit.params) @ np.linalg.inv(fit.model.hessian(fit.params))
        left_out = each[:, -1] / (1 - fit.get_hat_matrix_diag())  # as in the HC3 variance
        known = [fit.params[-1], np.linalg.norm(left_out)]
        assert [result[name].value, result[name].se] == close(known, 1e-6)


@pytest.mark.parametrize("factor", [0.05, 5, 12])
def test_the_calibration_slope_is_found_for_badly_scaled_probabilities(factor):
    truth, p = sample(2000, gap=0.6)
    logit = np.clip(special.logit(p) * factor, -30, 30)
    theirs = sm.Logit(truth, sm.add_constant(logit)).fit(disp=False).params[1]
    assert value("calibration_slope", truth=truth, score=special.expit(logit)) == close(
        theirs, 1e-3
    )


def test_reliability_and_decision_curves_match_their_definitions():
    from sklearn.calibration import calibration_curve

    truth, p = sample(1000)
    result = rs.evaluate(truth=truth, score=p)
    observed, predicted = calibration_curve(truth, p, n_bins=10)
    assert (
        close(np.array([observed, predicted]))
        == result.reliability().select("observed", "predicted").to_numpy().T
    )
    for risk, benefit, treat_all, _ in result.decision_curve().gather_every(7).iter_rows():
        worth = np.where(truth, 1, -risk / (1 - risk))
        assert [benefit, treat_all] == close([(worth * (p >= risk)).mean(), worth.mean()])


@pytest.mark.parametrize("weighted", [False, True])
def test_several_classes_match_scikit_learn(weighted):
    random = np.random.default_rng(0)
    truth = random.integers(0, 5, 400)
    p = special.softmax(random.normal(size=(400, 5)) + 1.5 * np.eye(5)[truth], axis=1)
    said, w = p.argmax(1), {"sample_weight": random.random(400) if weighted else None}
    theirs = {
        "accuracy": sk.accuracy_score(truth, said, **w),
        "error_rate": sk.zero_one_loss(truth, said, **w),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, said, **w),
        "mcc": sk.matthews_corrcoef(truth, said, **w),
        "kappa": sk.cohen_kappa_score(truth, said, **w),
        "kappa_linear": sk.cohen_kappa_score(truth, said, weights="linear", **w),
        "kappa_quadratic": sk.cohen_kappa_score(truth, said, weights="quadratic", **w),
        "accuracy@2": sk.top_k_accuracy_score(truth, p, **w),
        "log_loss": sk.log_loss(truth, p, **w),
        "brier": sk.brier_score_loss(truth, p, **w),
    }
    for average in ("macro", "micro", "weighted"):
        theirs[f"f1_{average}"] = sk.f1_score(truth, said, average=average, **w)
        theirs[f"auc_{average}"] = sk.roc_auc_score(
            truth, p, multi_class="ovr", average=average, **w
        )
    result = rs.evaluate(
        truth=truth, probabilities=p, weight=w["sample_weight"], metrics=list(theirs)
    )
    assert {name: result[name].value for name in theirs} == close(theirs)
    assert rs.auc_ovr(truth, p, weight=w["sample_weight"]) == close(theirs["auc_macro"])
    table = rs.confusion(truth, said, weight=w["sample_weight"])
    assert table["kappa_linear"] == close(theirs["kappa_linear"])
    assert table.normalized("column") == close(
        sk.confusion_matrix(truth, said, normalize="pred", **w)
    )


def test_several_labels_match_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.random((300, 4)) < 0.3
    p = special.expit(random.normal(size=(300, 4)) + 2 * truth - 1)
    said = p >= 0.5
    theirs = {
        "hamming_loss": sk.hamming_loss(truth, said),
        "subset_accuracy": sk.accuracy_score(truth, said),
    }
    for average in ("macro", "micro", "weighted"):
        theirs[f"f1_{average}"] = sk.f1_score(truth, said, average=average)
        theirs[f"ap_{average}"] = sk.average_precision_score(truth, p, average=average)
    result = rs.evaluate(truth=truth, score=p, metrics=[*theirs, "recall"])
    assert {name: result[name].value for name in theirs} == close(theirs)
    assert [each.value for each in result["recall"].values()] == close(
        sk.recall_score(truth, said, average=None)
    )
