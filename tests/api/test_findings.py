"""What a result says first, and what its gate does with slices."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from support import close

import rocsweep as rs
from rocsweep.results import wording

RANDOM = np.random.default_rng(0)
TRUTH, SHARED = RANDOM.random(6000) < 0.3, RANDOM.normal(size=6000)
CARRIER = RANDOM.choice(list("ABCDEFGHIJKLMNOPQRST"), 6000)


def model(strength, seed):
    noise = np.random.default_rng(seed).normal(size=6000)
    return strength * (TRUTH - 0.5) + 0.8 * SHARED + 0.6 * noise


def test_the_headline_names_the_best_in_any_order():
    models = {
        "bayes": model(1, 1),
        "forest": model(1.5, 2),
        "logistic": model(1.51, 2) + 0.1 * model(1.5, 3),
    }
    found = [
        rs.evaluate(truth=TRUTH, score={x: models[x] for x in own}) for own in permutations(models)
    ]
    assert len({(*each.verdicts, *each.leaders) for each in found}) == 1
    best = max(models, key=lambda name: rs.auc(TRUTH, models[name]))
    assert found[0].verdicts[0].startswith(f"{best} has the highest AUC")
    assert found[0].leaders[0] == found[0].to_dict()["leaders"][0] == best
    assert "bayes" not in found[0].leaders


def test_the_leaders_are_found_among_all_pairs_even_with_a_baseline():
    models = {
        "old": model(0.5, 1),
        "a": model(1, 2),
        "b": model(2, 3),
        "c": model(2, 3) + 0.01 * (model(0, 4) - model(0, 5)),
    }
    result = rs.evaluate(truth=TRUTH, score=models, baseline="old", metrics="auc")
    assert sorted(result.leaders) == ["b", "c"]
    assert "a are clearly ahead" in result.verdicts[1]
    assert set(result.comparisons["b"]) == {"old"}


def test_no_clear_difference_says_how_large_one_may_be():
    a, noise = model(2, 3), model(0, 4) - model(0, 5)
    result = rs.evaluate(truth=TRUTH, score={"a": a, "b": a + 0.1 * noise}, metrics="auc")
    widest = np.abs(result.comparisons["low", "high"].row(0)).max()
    assert result.verdicts[0].endswith(
        "though one of up to "
        f"{wording.number(widest, wording.digits_for(result.comparisons['se'][0]))} is possible."
    )


@pytest.mark.parametrize("metrics", [None, "sensitivity,specificity"])
def test_higher_sensitivity_for_lower_specificity_is_a_trade_off(metrics):
    score = model(2, 1)
    result = rs.evaluate(
        truth=TRUTH, predicted={"eager": score > -0.6, "shy": score > 0.4}, metrics=metrics
    )
    assert result.verdicts[0].startswith("A trade-off, and no winner")
    assert sorted(result.leaders) == ["eager", "shy"]


@pytest.mark.parametrize("slicing", ["by", "scan"])
def test_a_slice_that_broke_is_named_and_fails_the_gate(slicing):
    models = {"old": model(1.2, 1), "new": model(2, 2) - 9 * (CARRIER == "K") * TRUTH}
    data = {"y": TRUTH, "carrier": CARRIER, **models}
    gate = {"baseline": "old", "no_worse": {"recall": 0.05}}
    assert rs.evaluate(data, truth="y", score=list(models), **gate).gate
    result = rs.evaluate(data, truth="y", score=list(models), **{slicing: "carrier"}, **gate)
    assert result.verdicts[0].startswith("new is ahead of old")
    assert result.verdicts[1].startswith("In carrier=K, new is clearly behind old")
    assert [x.group for x in result.gate.checks if x.status == "fail"] == ["carrier=K"]
    assert result.gate.exit_code == 1
    for text in (repr(result), result.to_markdown(), result.to_latex()):
        assert "new - old" in text.split("By ")[1]


def test_a_fairness_limit_fails_where_one_group_is_clearly_beyond_it():
    score = model(3, 1) + 1.5 * (CARRIER == "B")
    data = {"truth": TRUTH, "score": score, "at_most": {"fpr": 0.15}}
    assert rs.evaluate(**data).gate
    assert rs.evaluate(**data, by=CARRIER).gate.status == "fail"


def test_a_slice_too_small_to_judge_is_named_and_decides_nothing():
    by = np.where(np.arange(6000) < 4, "tiny", "large")
    gate = rs.evaluate(truth=TRUTH, score=model(2, 1), by=by, at_least={"auc": 0.8}).gate
    assert (gate.status, gate.unjudged) == ("pass", ("by=tiny",))


def test_equal_models_in_many_equal_slices_seldom_give_a_finding():
    named = failed = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        truth = random.random(8000) < 0.4
        scores = dict(zip("ab", truth - 0.5 + random.normal(size=(2, 8000)), strict=True))
        result = rs.evaluate(
            truth=truth,
            score=scores,
            by=np.arange(8000) % 200,
            metrics="auc,recall,specificity",
            baseline="a",
            no_worse={"auc": 0},
        )
        named += any(each.startswith("In ") for each in result.verdicts)
        failed += any(x.group for x in result.gate.checks)
    assert named <= 3
    assert failed <= 3


def test_a_slice_of_missed_positives_is_shown_though_it_has_no_auc():
    by = np.where(TRUTH & (np.arange(6000) < 30), "lost", CARRIER)
    result = rs.evaluate(truth=TRUTH, score=model(2, 1) - 9 * (by == "lost"), by=by)
    assert result.verdicts[0].startswith("In by=lost, the sensitivity is clearly weak: 0.000")
    assert repr(result).split("By by")[1].splitlines()[2].startswith("lost")


def test_where_lower_is_better_the_worst_are_the_highest():
    result = rs.evaluate(truth=TRUTH, score=model(2, 1), by=np.arange(6000) % 50, metrics="fpr")
    rows = result.table.drop_nulls("group").sort("value", descending=True)["group"]
    assert repr(result).split("By by")[1].splitlines()[2].split()[0] == rows[0]
    assert result.plot("forest").get_yticklabels()[1].get_text() == rows[0]


def test_the_rest_of_a_proportion_is_that_of_the_other_rows():
    said = model(2, 1) > 0
    result = rs.evaluate(truth=TRUTH, predicted=said, by=CARRIER, metrics="recall")
    row = result.against_rest.filter(group="C").row(0, named=True)
    own, others = (said[TRUTH & rows] for rows in (CARRIER == "C", CARRIER != "C"))
    assert row["difference"] == close(own.mean() - others.mean())
    table = [[x.sum(), (~x).sum()] for x in (own, others)]
    assert row["p"] == pytest.approx(
        stats.chi2_contingency(table, correction=False).pvalue, abs=0.03
    )


def test_a_weak_class_is_named():
    truth = np.arange(3000) % 10
    said = np.where(RANDOM.random(3000) < np.where(truth == 4, 0.3, 0.9), truth, (truth + 1) % 10)
    (finding,) = rs.evaluate(truth=truth, predicted=said).verdicts
    assert finding.startswith("In the class 4, the recall is clearly weak")


def test_mistakes_are_the_surest_first_with_their_ids_and_rows():
    data = {
        "id": list("abcde"),
        "y": [None, 1, 0, 1, 0],
        "p": [0.5, 0.4, 0.99, 0.1, 0.2],
        "old": [0.5, 0.9, 0.9, 0.9, 0.1],
    }
    given = {"truth": "y", "id": "id", "drop_missing": True}
    found = rs.evaluate(data, **given, score="p").mistakes(2)
    assert found.rows() == [("p", 2, "c", 0, 1, 0.99), ("p", 3, "d", 1, 0, 0.1)]
    new = rs.evaluate(data, **given, score=["p", "old"], baseline="old").mistakes()
    assert new["id"].to_list() == ["d", "b"]


def test_mistakes_of_classes_labels_and_marks():
    p = [[0.1, 0.2, 0.7], [0.9, 0.05, 0.05], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]]
    classes = rs.evaluate(truth=list("xyyz"), probabilities=p, classes=list("xyz")).mistakes()
    assert classes["row", "truth", "predicted"].rows() == [(1, "y", "x"), (0, "x", "z")]
    labels = rs.evaluate(truth=[[1, 1], [0, 1]], predicted=[[1, 1], [1, 0]]).mistakes()
    assert labels["row", "truth", "predicted"].rows() == [(1, [1], [0])]
    assert rs.evaluate(correct=[1, 0.5, 0]).mistakes()["row"].to_list() == [2, 1]


def test_an_estimate_formats_rounds_and_compares_as_its_value():
    found = rs.evaluate(counts=(3, 1, 1, 9))["recall"]
    assert (f"{found:.1%}", round(found, 1), f"{found}") == ("75.0%", 0.8, str(found))
    assert 0.7 < found <= 0.75 == found
    assert max(found, rs.evaluate(counts=(1, 1, 1, 1))["recall"]) is found


def test_a_real_mlflow_run_takes_the_flat_result(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    client = pytest.importorskip("mlflow").MlflowClient(tmp_path.as_uri())
    result = rs.evaluate(
        truth=TRUTH,
        score={"../a: b": model(1, 1), "模型 (v2)" * 40: model(2, 2)},
        by=np.array(["a/b", "a+b", "", ".."])[np.arange(6000) % 4],
        metrics="auc,recall@fpr=0.1,precision@9999",
    )
    flat, run = result.flat(), client.create_run(client.create_experiment("check")).info.run_id
    for key, value in flat.items():
        client.log_metric(run, key, value)
    assert client.get_run(run).data.metrics == flat
    assert len(flat) == 2 * 5 * 2 * 3
    assert flat["a_b/recall_at_fpr_0.1"] == result["../a: b"]["recall@fpr=0.1"].value
