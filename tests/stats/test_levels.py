"""A quick seeded simulation for each mechanism that holds intervals and tests to their level.

Each true value is known in closed form. benchmarks/audit has the full set.
"""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, ndtr, ndtri

import rocsweep as rs

GAP = ndtri(0.85) * 2**0.5  # between normal classes with an AUC of 0.85
GRID = (np.arange(20_000) + 0.5) / 20_000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def classes(positives, negatives, samples=1000):
    return np.tile(np.arange(positives + negatives) < positives, (samples, 1))


def each_sample(truth, metric, **data):
    """The limits of one model and of the pair, where every row of `truth` is a sample."""

    def flat(values):
        if isinstance(values, dict):
            return {name: flat(each) for name, each in values.items()}
        if not isinstance(values, np.ndarray):
            return values
        return (
            values.reshape(truth.size, -1)
            if values.ndim == 3
            else np.broadcast_to(values, truth.shape).ravel()
        )

    by = np.arange(len(truth)).repeat(truth.shape[1])
    result = rs.evaluate(truth=truth.ravel(), by=by, metrics=metric, **flat(data))
    own = result.table.drop_nulls("group").filter(model=result.models[0])
    return own, result.comparisons.drop_nulls("group")


def covers(rows, true):
    return rows.select(pl.lit(float(true)).is_between("low", "high")).to_series().mean()


def twins(random, truth, gap=GAP):
    shared, a, b = 0.5**0.5 * random.normal(size=(3, *truth.shape))
    return {"a": gap * truth + shared + a, "b": gap * truth + shared + b}


def test_an_empty_cell_is_allowed_for_at_a_stated_prevalence(random):
    truth = classes(50, 50)
    said = {x: random.random(truth.shape) < np.where(truth, 0.9, 0.02) for x in "ab"}
    own, pair = each_sample(truth, "f1", predicted=said, prevalence=0.01)
    assert covers(own, 2 * 0.009 / (0.01 + 0.009 + 0.99 * 0.02)) > 0.93
    assert covers(pair, 0) > 0.935


def test_average_precision_allows_for_its_optimism_and_says_so(random):
    truth = classes(200, 200, 300)
    found, alarms = 0.01 * (1 - GRID), 0.99 * ndtr(-ndtri(GRID) - GAP)
    own, _ = each_sample(truth, "ap", score=twins(random, truth), prevalence=0.01)
    assert covers(own, np.mean(found / (found + alarms))) > 0.93
    assert own["note"].str.contains("too high").fill_null(False).mean() > 0.8


def test_few_discordant_cases_do_not_pass_the_gate(random):
    truth = classes(20, 200)
    old = random.random(truth.shape) < np.where(truth, 0.9, 0.02)
    new = old & ~(truth & (random.random(truth.shape) < 0.05 / 0.9))
    _, pair = each_sample(truth, "f1", predicted={"new": new, "old": old})
    loss = 2 * 17 / (20 + 17 + 4) - 2 * 18 / (20 + 18 + 4)
    assert (pair["low"] >= loss).mean() < 0.04


@pytest.mark.parametrize(
    ("metric", "sizes", "true"),
    [
        ("recall@fpr=0.01", (50, 50), ndtr(GAP + ndtri(0.01))),
        ("specificity@sensitivity=0.95", (30, 300), ndtr(GAP + ndtri(0.05))),
        ("eer", (20, 200), ndtr(-GAP / 2)),
        ("ks", (30, 300), 2 * ndtr(GAP / 2) - 1),
    ],
)
def test_a_threshold_that_the_data_set_is_allowed_for(random, metric, sizes, true):
    truth = classes(*sizes)
    own, pair = each_sample(truth, metric, score=twins(random, truth))
    assert covers(own, true) > 0.93
    assert covers(pair, 0) > 0.93


def test_too_few_cases_to_place_a_threshold_are_named():
    truth = np.arange(100) < 50
    found = rs.evaluate(truth=truth, score=np.arange(100) % 60, metrics="recall@fpr=0.01")
    assert found["recall@fpr=0.01"].note == "placing this threshold takes 299 negatives"


def test_chosen_thresholds_are_compared_on_the_goal_and_allow_for_the_choice(random):
    truth, clear = np.arange(250) < 50, []
    for _ in range(80):
        result = rs.threshold(
            truth=truth, score=twins(random, truth), at_least={"sensitivity": 0.9}, replicates=100
        )
        assert "specificity" in result.verdicts[-1]
        clear.append("a clear difference" in result.verdicts[-1])
    assert np.mean(clear) < 0.1


def test_one_giant_cluster_leaves_few_degrees_of_freedom(random):
    cluster, truth = np.append(np.zeros(200, int), np.arange(4, 204) // 4), classes(400, 0, 500)
    own, shared = random.normal(size=(2, 2, *truth.shape))
    score = dict(zip("ab", 0.7**0.5 * own + 0.3**0.5 * shared[..., cluster], strict=True))
    own, pair = each_sample(
        truth, "recall", score=score, threshold=-1, cluster=cluster, positive=True
    )
    assert covers(own, ndtr(1)) > 0.93
    assert covers(pair, 0) > 0.935


@pytest.mark.parametrize(("metric", "true"), [("recall", ndtr(1.5)), ("auc", ndtr(3 / 2**0.5))])
def test_an_unseen_heavy_row_is_allowed_for(random, metric, true):
    """All flagged rows were labelled, and one in twenty of the others."""
    truth, score = np.append(GRID > 0, np.tile(GRID < 0, 5)), ndtri(np.tile(GRID, 6))
    score += 3 * truth - 1.5
    weight = np.where(score >= 0, 1, 20.0)
    rows = random.choice(len(truth), (500, 200), p=1 / weight / (1 / weight).sum())
    own, _ = each_sample(truth[rows], metric, score=score[rows], weight=weight[rows], threshold=0)
    assert covers(own, true) > 0.93


def test_rare_classes_are_jackknifed(random):
    shares = 1 / np.arange(1, 31) / np.sum(1 / np.arange(1, 31))
    truth = random.choice(30, (400, 300), p=shares)
    guesses = {x: random.choice(30, truth.shape, p=shares) for x in "ab"}
    said = {x: np.where(random.random(truth.shape) < 0.7, truth, guesses[x]) for x in "ab"}
    own, pair = each_sample(truth, "f1_macro", predicted=said)
    assert covers(own, np.mean(0.7 + 0.3 * shares)) > 0.92
    assert covers(pair, 0) > 0.935


def test_the_bootstrap_lets_the_classes_vary(random):
    p, everywhere = expit(-3 + 1.5 * random.normal(size=(150, 300))), expit(-3 + 1.5 * ndtri(GRID))
    truth = random.random(p.shape) < p
    own, _ = each_sample(truth, "brier", score=p, interval="bootstrap", replicates=200)
    assert own["se"].mean() == pytest.approx(own["value"].std(), rel=0.15)
    assert covers(own, np.mean(everywhere * (1 - everywhere))) > 0.91


def test_few_hard_queries_are_covered(random):
    ranks = random.choice([1, 2, 9], (300, 25), p=[0.04, 0.06, 0.9])
    lists = {1: [0], 2: [1, 0], 9: [1]}
    found = [rs.rank([[0]] * 25, [lists[x] for x in each], metrics="mrr")["mrr"] for each in ranks]
    assert np.mean([each.low <= 0.07 <= each.high for each in found]) > 0.93


def test_small_slices_are_compared_by_newcombes_interval():
    """Example (c) of Newcombe (1998), Statistics in Medicine 17:873, which Wilson's limits give."""
    said = np.append(np.arange(7) < 6, np.arange(7) < 2)
    result = rs.evaluate(truth=[1] * 14, predicted=said, by=np.arange(14) // 7, metrics="recall")
    assert result.comparisons["low", "high"].row(0) == pytest.approx((0.0582, 0.8062), abs=0.05)


def test_likelihood_ratios_are_compared_by_their_ratio():
    truth, at = np.arange(300) < 100, np.arange(300)
    said = {name: (at < 85) | (at >= 300 - alarms) for name, alarms in (("a", 3), ("b", 30))}
    result = rs.evaluate(truth=truth, predicted=said, metrics="lr_positive")
    assert result.comparisons["ratio"].item() == pytest.approx(10)
    assert "by a factor of 10.00" in result.verdicts[0]
    assert "a clear difference" in result.verdicts[0]


@pytest.mark.parametrize("interval", ["auto", "exact", "delong", "bootstrap"])
@pytest.mark.parametrize("design", ["plain", "weight", "cluster"])
def test_every_p_value_agrees_with_its_interval(random, interval, design):
    truth = classes(25, 40, 30 if interval == "bootstrap" else 200)
    score = twins(random, truth)
    score["b"] += 0.7 * truth
    data = {
        "weight": random.lognormal(size=truth.shape),
        "cluster": np.arange(65) % 13,
        "plain": None,
    }
    metrics = "auc,ap,recall,f1,lr_positive,dor,ks,recall@fpr=0.1"
    more = {} if design == "plain" else {design: data[design]}
    _, rows = each_sample(
        truth, metrics, score=score, threshold=1, interval=interval, replicates=200, **more
    )
    rows = rows.drop_nulls("p")
    clear = (rows["low"] > 0) | (rows["high"] < 0)
    assert 0.02 < clear.mean() < 0.9
    assert rows.filter(clear != (rows["p"] < 0.05)).is_empty()


@pytest.mark.parametrize("test", ["t", "randomisation"])
def test_so_does_that_of_two_runs(random, test):
    for _ in range(60):
        ranks = random.integers(0, [[2], [4]], (2, int(random.integers(3, 25))))
        runs = {
            name: [[*range(1, x + 1), 0] for x in own]
            for name, own in zip("ab", ranks, strict=True)
        }
        result = rs.rank([[0]] * ranks.shape[1], runs, metrics="mrr", test=test, replicates=300)
        low, high, p = result.comparisons["low", "high", "p"].row(0)
        assert (low > 0 or high < 0) == (p < 0.05)


def test_adjusted_p_values_allow_for_the_slices(random):
    from statsmodels.stats.multitest import multipletests

    truth = classes(30, 30, 20)
    score = twins(random, truth)
    _, rows = each_sample(truth, "auc", score={"a": score["a"] + truth, "b": score["b"]})
    assert rows["p_adjusted"].to_numpy() == pytest.approx(
        multipletests(rows["p"], method="holm")[1]
    )


def test_identical_scores_pass_the_gate_and_identical_answers_need_enough_cases():
    truth = np.arange(100) % 2 == 0
    gate = {"baseline": "old", "no_worse": {"accuracy": 0.01}}
    assert rs.evaluate(truth=truth, score=dict.fromkeys(("old", "new"), truth * 0.9), **gate).gate

    def check(size):
        said = dict.fromkeys(("old", "new"), np.ones(size, bool))
        return rs.evaluate(truth=np.arange(size) % 2, predicted=said, **gate).gate.checks[0]

    needed = check(100).needed
    assert f"{needed} cases" in str(check(100))
    assert [check(needed - 1).status, check(needed).status] == ["inconclusive", "pass"]


def test_one_cluster_gives_no_interval_and_says_what_it_takes():
    halves = np.arange(18) // 9
    found = rs.evaluate(truth=[0, 1] * 9, score=np.arange(18), cluster=halves, by=halves).group(0)[
        "auc"
    ]
    assert np.isnan([found.low, found.high]).all()
    assert found.note == "an interval needs at least 2 clusters"


def test_a_plan_gives_its_power_though_the_positives_are_more_spread(random):
    plan = rs.plan(auc=0.8, power=0.8, ratio=10)
    truth = classes(plan.positives, plan.negatives)
    score = random.normal(size=truth.shape) * (1 + truth) + truth * ndtri(0.8) * 5**0.5
    own, _ = each_sample(truth, "auc", score=score)
    assert 0.78 < (own["low"] > 0.5).mean() < 0.9
