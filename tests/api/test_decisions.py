"""From a threshold to a decision: test data, slices, labels, bands, and rates in new data."""

import json
import pickle
import tracemalloc

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit
from support import close, rows, sample, table

import rocsweep as rs
from rocsweep.cli.commands import run
from rocsweep.samples import resampling

FLOORS = {"sensitivity": 0.9, "specificity": 0.9}


def frame(seed, size=300):
    truth, score = sample(size, seed, digits=3)
    other, second = sample(size, seed + 9, digits=3, share=0.2)
    site = np.array(["north", "south", "west"])[np.arange(size) % 3]
    return pl.DataFrame({"y_a": truth, "s_a": score, "y_b": other, "s_b": second, "site": site})


DATA, TEST = frame(0), frame(1, 200)
ONE, LABELS = {"truth": "y_a", "score": "s_a"}, {"truth": "y_*", "score": "s_*"}


@pytest.mark.parametrize(
    ("roles", "goal"),
    [
        (ONE, {}),
        (ONE | {"lower": True}, {"maximize": "f1"}),
        (ONE | {"by": "site"}, {"separately": True}),
        (ONE | {"by": "site", "lower": True}, {"separately": True}),
        (LABELS, {"maximize": "f1"}),
    ],
)
def test_the_test_data_get_what_evaluate_gives_at_the_thresholds(roles, goal, tmp_path):
    metric = "recall_macro" if roles is LABELS else "recall"
    result = rs.threshold(DATA, test=TEST, **roles, **goal, metrics=metric, replicates=50)
    assert result.thresholds == rs.threshold(DATA, **roles, **goal, interval=None).thresholds
    for data, group in ((DATA, None), (TEST, "test")):
        fixed = rs.evaluate(data, **roles, threshold=result.thresholds, metrics=metric)[metric]
        found = result.group(group)[metric]
        assert (found.value, found.low, found.high) == close((fixed.value, fixed.low, fixed.high))
    assert result.verdicts[1].startswith("On the test data of 200 cases")
    assert json.loads(json.dumps(result.to_dict()))["input"]["test"]["rows"] == 200
    pickle.loads(pickle.dumps(result)).report(tmp_path / "page.html")
    assert "on the test data" in (tmp_path / "page.html").read_text()


def test_test_data_that_mean_something_else_are_refused():
    words = [
        x.with_columns(y_a=pl.when("y_a").then(pl.lit("ill")).otherwise(pl.lit(y)))
        for x, y in ((DATA, "well"), (TEST, "unsure"))
    ]
    with pytest.raises(rs.InputError, match="classes are well, ill in `data`, but unsure, ill"):
        rs.threshold(words[0], test=words[1], **ONE, positive="ill")
    with pytest.raises(rs.InputError, match="columns by name"):
        rs.threshold(DATA, test=TEST, truth="y_a", score=DATA["s_a"].to_numpy())
    with pytest.raises(rs.InputError, match="no threshold for site 'west'"):
        rs.threshold(
            DATA.filter(pl.col("site") != "west"), test=TEST, **ONE, by="site", separately=True
        )


def test_a_label_to_exclude_need_be_in_only_one_of_the_two():
    words = [x.with_columns(pl.col("y_a").cast(pl.String)) for x in (DATA, TEST)]
    unsure = pl.concat([words[0], words[0][:3].with_columns(y_a=pl.lit("unsure"))])
    for data, test in ((unsure, words[1]), (words[1], unsure)):
        result = rs.threshold(data, test=test, **ONE, by="site", exclude="unsure", interval=None)
        assert set(result.table.filter(pl.col("group").is_in(["test", "west, test"]))["n"]) <= {
            300,
            100,
            200,
            66,
        }


def test_each_slice_and_label_gets_the_threshold_that_it_would_alone():
    def alone(data, **roles):
        return rs.threshold(data, **roles, replicates=100)

    result = alone(DATA, **ONE, by="site", separately=True)
    own = {site: alone(part, **ONE) for (site,), part in DATA.group_by("site")}
    assert result.thresholds == {"s_a": {site: x["threshold"].value for site, x in own.items()}}
    assert result.group("west, out-of-bag")["youden"] == own["west"].group("out-of-bag")["youden"]
    assert result.group("out-of-bag")["youden"] < result["youden"]
    assert result.comparisons.is_empty()
    each = {x: alone(DATA, truth=f"y_{x}", score=f"s_{x}") for x in "ab"}
    labels = alone(DATA, **LABELS)
    assert labels["threshold"] == {x: own["threshold"].value for x, own in each.items()}
    expected = np.mean([own.group("out-of-bag")["youden"].value for own in each.values()])
    assert labels.group("out-of-bag")["youden_macro"].value == close(expected)
    flat = rs.evaluate(DATA, **LABELS, threshold=labels.thresholds["s_*"])
    assert flat["f1_macro"] == labels["f1_macro"]


@given(rows(), st.sets(st.sampled_from([0.125, 0.25, 0.5, 0.75]), min_size=1), st.booleans())
def test_bands_hold_the_cases_between_their_thresholds(data, cuts, lower):
    (truth, score), sign = data, -1 if lower else 1
    given = [sign * each for each in cuts]
    result = rs.evaluate(truth=truth, score=sign * score, threshold=given, lower=lower)
    codes, bands = np.digitize(score, sorted(cuts)), result.bands()
    ill, well = (np.bincount(codes[x], minlength=len(cuts) + 1) for x in (truth, ~truth))
    with np.errstate(all="ignore"):
        assert bands["lr"].to_numpy() == close(ill / ill.sum() / (well / well.sum()))
        assert bands["risk"].to_numpy() == close(ill / (ill + well))
    for cut in cuts:
        own = result.group(f"{'<=' if lower else '>='} {sign * cut}")
        assert own["sensitivity"].value == close(np.mean(score[truth] >= cut))


def test_a_grey_zone_lies_between_the_thresholds_of_its_floors(tmp_path):
    result = rs.threshold(DATA, test=TEST, **ONE, at_least=FLOORS, grey_zone=True, replicates=50)
    low, high = (
        rs.threshold(DATA, **ONE, at_least={x: 0.9}, interval=None)["threshold"].value
        for x in FLOORS
    )
    assert result.thresholds == {"s_a": [low, high]}
    share = TEST["s_a"].is_between(low, high, closed="left").mean()
    assert result.bands()["share"][1] == close(share)
    assert f"leaves {share:.1%} of the test data undecided" in result.verdicts[0]
    pickle.loads(pickle.dumps(result)).report(tmp_path / "page.html")
    assert "grey zone" in (tmp_path / "page.html").read_text()


def test_floors_that_one_threshold_meets_need_no_grey_zone():
    result = rs.threshold(DATA, **ONE, at_least=dict.fromkeys(FLOORS, 0.5), grey_zone=True)
    assert "no grey zone is needed" in result.verdicts[0]
    (tn, fp), (fn, tp) = result.bands()["negatives", "positives"].to_numpy().T
    assert min(tp / (tp + fn), tn / (tn + fp)) >= 0.5


@pytest.mark.parametrize("prevalence", [0.02, 0.9])
def test_a_budget_holds_in_the_rows_and_in_the_matrix(prevalence):
    result = rs.threshold(DATA, **ONE, budget=10, prevalence=prevalence, interval=None)
    assert 0 < (DATA["s_a"] >= result["threshold"].value).sum() <= 10
    assert result.confusion().matrix[:, 1].sum() <= 10


def test_a_budget_and_n_count_cases_by_weight():
    truth, score = sample(400)
    data, asked = {"truth": truth, "score": score}, {"budget": 150, "metrics": "precision@150"}
    weighted, counted = (
        rs.threshold(**data, **{role: np.where(truth, 1, 10)}, **asked, replicates=50)
        for role in ("weight", "count")
    )
    assert weighted["threshold"] == counted["threshold"]
    assert weighted["precision@150"].value == close(counted["precision@150"].value)
    assert weighted["precision@150"].se > 1.3 * counted["precision@150"].se
    assert 140 <= weighted.confusion().matrix[:, 1].sum() <= 150
    assert "by weight" in weighted.verdicts[0]


@pytest.mark.parametrize("kind", ["score", "probabilities", "logits"])
def test_net_benefit_cuts_probabilities_at_its_own_risk(kind):
    truth, a = sample()
    b = np.clip(a + np.random.default_rng(1).normal(0, 0.1, 300), 0.01, 0.99)
    scale = logit if kind == "logits" else np.asarray
    data = {"truth": truth, kind: {"a": scale(a), "b": scale(b)}, "metrics": "net_benefit@0.25"}
    result, fixed = rs.evaluate(**data), rs.evaluate(**data, threshold=float(scale(0.25)))
    tp, fp, _, _ = table(truth, a, 0.25)
    assert result["a"]["net_benefit@0.25"].value == close((tp - fp / 3) / 300)
    assert result.decision_curve("a")["net_benefit"][24] == close((tp - fp / 3) / 300)
    assert result.table["threshold"].to_list() == close(fixed.table["threshold"].to_list())
    assert result.comparisons["se"][0] == close(fixed.comparisons["se"][0], 1e-3)


def test_the_clinical_preset_invents_no_threshold_for_a_marker():
    marker = rs.evaluate(DATA, **ONE, preset="clinical")
    assert marker.thresholds == {}
    with pytest.raises(rs.InputError, match="no 'reliability' figure"):
        marker.plot("reliability")
    risk = rs.evaluate(DATA, truth="y_a", probabilities="s_a", preset="clinical")
    assert risk.thresholds == {"s_a": 0.5}


def designed(kind, size):
    random = np.random.default_rng(3)
    truth, score = sample(size, gap=1.6)
    if kind == "cluster":
        alike = np.argsort(np.argsort(score + truth + random.normal(0, 0.1, size))) // 6
        return {"truth": truth, "score": score, "cluster": alike}
    amounts = random.lognormal(0, 0.8, size)
    own = {"weight": amounts, "prevalence": 0.05, "fn_cost": amounts}[kind]
    return {"truth": truth, "score": score, kind: own, "fp_cost": 1 if kind == "fn_cost" else None}


DESIGNS = ["weight", "prevalence", "fn_cost", "cluster"]


@pytest.mark.parametrize("kind", DESIGNS)
def test_merged_steps_agree_with_resampling_rows(kind, monkeypatch):
    data = designed(kind, 5000)
    quick = rs.threshold(**data)
    monkeypatch.setattr(resampling, "_EXACT_ROWS", 10**6)
    slow = rs.threshold(**data)
    assert quick["threshold"].se == pytest.approx(slow["threshold"].se, rel=0.2)
    for metric in (quick.headline, "sensitivity", "specificity"):
        a, b = (each.group("out-of-bag")[metric] for each in (quick, slow))
        assert a.value == pytest.approx(b.value, abs=0.7 * b.se)


@pytest.mark.parametrize("kind", DESIGNS)
def test_the_replicates_take_little_memory(kind):
    data = designed(kind, 50_000)
    tracemalloc.start()
    rs.threshold(**data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300e6


def test_the_true_rate_allows_for_both_samples():
    few, many = (rs.evaluate(counts=np.array([45, 5, 5, 45]) * x) for x in (1, 1000))
    found = [few.true_rate(340, 1000), many.true_rate(340, 1000), many.true_rate(34_000, 100_000)]
    assert [each.value for each in found] == close([0.3] * 3)
    widths = [each.high - each.low for each in found]
    assert widths[0] > 2 * widths[1] > 4 * widths[2]
    assert "errs differently" in many.true_rate(1, 1000).note
    with pytest.raises(rs.InputError, match="no better than chance"):
        rs.evaluate(counts=(5, 5, 5, 5)).true_rate(1, 2)


def test_a_plan_for_two_tests_has_connors_size_and_one_step_more():
    lost, gained = 0.8 * 0.1, 0.2 * 0.9
    connor = (1.959964 * (lost + gained) ** 0.5 + 0.841621 * (lost + gained - 0.01) ** 0.5) ** 2
    plan = rs.plan(sensitivity=[0.8, 0.9], power=0.8)
    assert plan.unrounded["positives"] == close(connor / 0.01 + 10, 1e-5)
    with pytest.raises(rs.InputError, match="trails it by less"):
        rs.plan(auc=[0.9, 0.8], no_worse=0.05, power=0.8)


@pytest.mark.parametrize(
    "line",
    [
        "plan --auc 0.8 --power 0.8 --power=0.9",
        "evaluate --counts 1,2,3,4 --counts 4,3,2,1",
        "threshold x.csv --maximize f1 --maximize mcc",
        "rank a b --depth 5 --depth 9",
        "trec_eval -l1 -l2 a b",
    ],
)
def test_no_repeated_option_is_dropped(line, capsys):
    assert run(line.split()) == 2
    assert "was given 2 times" in capsys.readouterr().err
