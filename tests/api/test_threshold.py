import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from support import close, rows, sample, table

import rocsweep as rs

GOALS = {
    "youden": ({}, lambda tp, fp, fn, tn: tp / (tp + fn) - fp / (fp + tn)),
    "f2": ({"maximize": "f2"}, lambda tp, fp, fn, tn: 5 * tp / (5 * tp + 4 * fn + fp)),
    "floor": (
        {"at_least": {"sensitivity": 0.75}},
        lambda tp, fp, fn, tn: tn if tp >= 3 * fn else -np.inf,
    ),
    "ceiling": ({"at_most": {"fpr": 0.5}}, lambda tp, fp, fn, tn: tp if fp <= tn else -np.inf),
    "budget": ({"budget": 3}, lambda tp, fp, fn, tn: tp if tp + fp <= 3 else -np.inf),
    "costs": ({"fp_cost": 1, "fn_cost": 3}, lambda tp, fp, fn, tn: -fp - 3 * fn),
}


@pytest.mark.parametrize("goal", GOALS)
@given(data=rows())
def test_the_choice_matches_a_brute_force_search(tiny_blocks, goal, data):
    (truth, score), (options, merit) = data, GOALS[goal]
    best = max(merit(*table(truth, score, each)) for each in score)
    if best == -np.inf:
        with pytest.raises(rs.InputError, match="best attainable"):
            rs.threshold(truth=truth, score=score, **options)
        return
    result = rs.threshold(truth=truth, score=score, interval=None, **options)
    tp, fp, fn, tn = found = table(truth, score, result["threshold"].value)
    assert result["threshold"].value in score
    assert merit(*found) == close(best)
    assert result.confusion().matrix.tolist() == [[tn, fp], [fn, tp]]
    rivals = [table(truth, score, each) for each in score]
    assert not any(r[0] >= tp and r[1] <= fp and r != found and merit(*r) >= best for r in rivals)


@given(rows(), st.integers(0, 99))
def test_costs_for_each_row_match_a_brute_force_search(tiny_blocks, data, seed):
    (truth, score), amount = data, np.random.default_rng(seed).integers(0, 20, len(data[0]))
    costs = [np.where(truth, amount * (score < each), 4 * (score >= each)).mean() for each in score]
    assert rs.threshold(truth=truth, score=score, fp_cost=4, fn_cost=amount, replicates=10)[
        "cost"
    ].value == close(min(costs))


def test_equal_optima_are_reported():
    result = rs.threshold(truth=[0, 1, 0, 1], score=[1, 2, 3, 4])
    assert result["threshold"].value == 4
    assert any("equal optima is shown; the others: 2." in note for note in result.notes)


def test_a_lower_score_gets_its_threshold_on_its_own_scale():
    result = rs.threshold(truth=[1, 1, 0, 0], score=[1, 2, 3, 4], lower=True)
    assert result.notes[0].startswith("Predict 1 where score <= 2:")
    assert result["threshold"].low <= 2 <= result["threshold"].high


def test_the_printed_threshold_reproduces_the_table():
    truth, score = sample(200)
    result = rs.threshold(truth=truth, score=score.astype("f4"))
    printed = float(result.notes[0].split(">= ")[1].split(":")[0])
    assert table(truth, score.astype("f4").astype("f8"), printed)[0] == result.confusion()["tp"]


def test_an_impossible_limit_gives_the_best_attainable_value():
    with pytest.raises(rs.InputError, match=r"best attainable precision is 0\.5000"):
        rs.threshold(truth=[0, 1, 0], score=[1, 2, 3], at_least={"precision": 0.9})


@pytest.mark.parametrize("clustered", [False, True])
def test_out_of_bag_estimates_remove_the_optimism(clustered):
    apparent, unseen, true = [], [], []
    for seed in range(60):
        truth = np.arange(45) < 20
        score = np.random.default_rng(seed).normal(size=45) + truth
        rows = np.arange(45).repeat(3 if clustered else 1)
        result = rs.threshold(
            truth=truth[rows],
            score=score[rows],
            cluster=rows if clustered else None,
            replicates=200,
        )
        at = result["threshold"].value
        apparent.append(result["youden"].value)
        unseen.append(result.group("out-of-bag")["youden"].value)
        true.append(ndtr(at) - ndtr(at - 1))
    assert np.mean(apparent) - np.mean(true) > 0.07
    assert abs(np.mean(unseen) - np.mean(true)) < 0.04


def test_merged_steps_give_the_same_out_of_bag_estimate(monkeypatch):
    truth, score = sample(5000)
    merged = rs.threshold(truth=truth, score=score).group("out-of-bag")["youden"]
    monkeypatch.setattr("rocsweep.samples.resampling._EXACT_ROWS", 10**6)
    exact = rs.threshold(truth=truth, score=score).group("out-of-bag")["youden"]
    assert merged.value == pytest.approx(exact.value, abs=0.004)
    assert exact.low - 0.004 < merged.low < merged.value - 0.02
    assert exact.high + 0.004 > merged.high > merged.value + 0.02


@pytest.mark.parametrize("floor", ["sensitivity", "specificity"])
def test_confidence_makes_a_floor_hold_on_new_data(floor):
    def held(**options):
        truth, met = np.arange(160) < 80, []
        for seed in range(200):
            score = np.random.default_rng(seed).normal(size=160) + 2 * truth
            at = rs.threshold(
                truth=truth, score=score, at_least={floor: 0.9}, interval=None, **options
            )["threshold"].value
            met.append((ndtr(2 - at) if floor == "sensitivity" else ndtr(at)) >= 0.9)
        return np.mean(met)

    assert held() < 0.7
    assert 0.93 <= held(confidence=0.95) < 1


def test_too_few_cases_for_the_confidence_says_how_many_more():
    # 0.9 ** 29 is the first power below 0.05.
    with pytest.raises(rs.InputError, match=r"at least 29 positives\. There are 20, so 9 more"):
        rs.threshold(
            truth=np.arange(40) < 20, score=range(40), at_least={"recall": 0.9}, confidence=0.95
        )


def test_a_plan_is_the_least_size_at_which_wilsons_interval_is_narrow_enough():
    from statsmodels.stats.proportion import proportion_confint

    plan = rs.plan(sensitivity=0.9, specificity=0.8, margin=0.05, prevalence=0.2)
    sizes = np.array([plan.positives - 1, plan.positives])
    low, high = proportion_confint(0.9 * sizes, sizes, method="wilson")
    assert (high - low <= 0.1).tolist() == [False, True]
    assert plan.negatives == np.ceil(4 * plan.unrounded["positives"])
    assert plan.textbook["positives"] == close(1.959963984540054**2 * 0.09 / 0.0025)


def test_a_plan_for_an_auc_gives_about_that_margin():
    plan = rs.plan(auc=0.8, margin=0.02)
    truth = np.arange(plan.total) < plan.positives
    found = rs.evaluate(
        truth=truth, score=np.random.default_rng(0).normal(size=plan.total) + 1.19 * truth
    )["auc"]
    assert 0.016 < (found.high - found.low) / 2 <= 0.02


@pytest.mark.parametrize(
    "aim", [{}, {"auc": 0.8}, {"sensitivity": 90, "margin": 5}, {"auc": 0.4, "power": 0.8}]
)
def test_an_unclear_plan_is_refused(aim):
    with pytest.raises(rs.InputError, match=r"[Gg]ive"):
        rs.plan(**aim)
