"""Each small-sample correction and p-value, against its published formula or a peer."""

import numpy as np
import pytest
from scipy import stats
from support import close, pairwise_auc, sample

import rocsweep as rs


def test_the_bootstraps_p_is_two_sided():
    truth, score = sample(300)
    other = score + np.random.default_rng(5).normal(0, 0.1, 300)
    result = rs.evaluate(
        truth=truth, score={"a": score, "b": other}, metrics="auc", interval="bootstrap"
    )
    random, sides = np.random.default_rng(1), [np.flatnonzero(truth), np.flatnonzero(~truth)]
    gaps = []
    for _ in range(2000):
        rows = np.concatenate([random.choice(side, len(side)) for side in sides])
        gaps.append(pairwise_auc(truth[rows], score[rows]) - pairwise_auc(truth[rows], other[rows]))
    theirs = 2 * min(np.mean(np.array(gaps) <= 0), np.mean(np.array(gaps) >= 0))
    assert 0.15 < theirs < 0.85
    assert result.comparisons["p"].item() == pytest.approx(theirs, rel=0.2)


def test_the_mean_of_folds_has_the_correction_of_nadeau_and_bengio():
    recalls, k = np.array([0.5, 0.55, 0.45, 0.6, 0.4]), 5
    said = np.concatenate([np.arange(1000) < 1000 * recall for recall in recalls])
    result = rs.evaluate(truth=[1] * 5000, predicted=said, fold=np.arange(5000) // 1000)
    test_over_training = 1 / (k - 1)
    se = np.sqrt((1 / k + test_over_training) * recalls.var(ddof=1))
    found = result.group("mean")["recall"]
    assert [found.se, found.high] == close([se, 0.5 + stats.t.ppf(0.975, k - 1) * se])


def test_few_clusters_are_compared_by_students_t():
    """With clusters of one size, the test is as strict as the paired t test on their means."""
    truth, a = sample(80)
    b = np.clip(a + np.random.default_rng(1).normal(0, 0.2, 80), 0, 1)
    result = rs.evaluate(
        truth=truth, score={"a": a, "b": b}, cluster=np.arange(80) // 10, metrics="brier"
    )
    means = [((p - truth) ** 2).reshape(8, 10).mean(1) for p in (a, b)]
    assert result.comparisons["se"].item() == pytest.approx(stats.sem(means[0] - means[1]), 0.01)
    assert result.comparisons["p"].item() == pytest.approx(stats.ttest_rel(*means).pvalue, 0.02)


def test_the_interval_of_ece_reaches_zero_for_a_calibrated_model():
    random = np.random.default_rng(0)
    p = random.random(300 * 200)
    result = rs.evaluate(
        truth=random.random(len(p)) < p, score=p, by=np.arange(len(p)) // 300, metrics="ece"
    )
    rows = result.table.drop_nulls("group")
    assert rows["value"].min() > 0.01
    assert (rows["low"] == 0).mean() > 0.93


@pytest.mark.parametrize("metric", ["brier", "log_loss", "ece"])
def test_the_bootstrap_of_probabilities_sees_every_row(metric):
    """Merged steps would round the probabilities, which these metrics take at their word."""
    random = np.random.default_rng(0)
    p = np.append(np.full(2500, 0.5), 1 - 10.0 ** -random.uniform(1, 9, 2500))
    truth = np.append(random.random(2500) < 0.5, random.random(2500) < 0.99)
    data = {"truth": truth, "score": p, "metrics": metric, "interval": "bootstrap"}
    # Weights of one change nothing, but are always resampled row by row.
    found, by_row = rs.evaluate(**data), rs.evaluate(**data, weight=np.ones(5000))
    assert found[metric].se == close(by_row[metric].se, 1e-9)
