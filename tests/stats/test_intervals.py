import numpy as np
import pytest
from scipy.special import ndtr
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from support import close, names, numbers, sample

import rocsweep as rs
from rocsweep.metrics import CLASSES


def covered(result, metric, truth):
    rows = result.table.drop_nulls("group").filter(metric=metric)
    return (rows["low"].le(float(truth)) & rows["high"].ge(float(truth))).mean()


@pytest.mark.parametrize("hits", [0, 7, 19, 20])
@pytest.mark.parametrize(("interval", "method"), [("auto", "wilson"), ("exact", "beta")])
def test_proportions_match_statsmodels(hits, interval, method):
    found = rs.evaluate(truth=[1] * 20, predicted=np.arange(20) < hits, interval=interval)["recall"]
    assert [found.low, found.high] == close(list(proportion_confint(hits, 20, method=method)))


@pytest.mark.parametrize("interval", ["auto", "delong", "exact", "bootstrap"])
def test_perfect_separation_has_an_interval_of_some_width(interval):
    result = rs.evaluate(truth=np.arange(20) >= 10, score=np.arange(20) / 19, interval=interval)
    for row in result.table.iter_rows(named=True):
        assert 0.4 < row["low"] < 0.95 < row["value"] == row["high"] == 1, row


def test_a_ratio_with_an_empty_cell_is_infinite_with_a_finite_lower_limit():
    result = rs.evaluate(
        truth=[1] * 10 + [0] * 10, predicted=[1] * 8 + [0] * 12, metrics="lr_positive"
    )
    (row,) = result.to_dict()["results"]
    assert (row["value"], row["high"], row["note"]) == (None, None, "infinite")
    assert row["low"] == close(17 * np.exp(-1.959963984540054 * np.sqrt(1 / 8.5 + 2 - 2 / 11)))


def test_delong_does_not_overflow_on_large_classes():
    from scipy.stats import rankdata

    truth, score = np.arange(120_000) < 60_000, np.random.default_rng(0).normal(size=120_000)
    ranks = rankdata(score + truth)
    parts = [(ranks[side] - rankdata(score[side])) / 60_000 for side in (truth, ~truth)]
    assert rs.evaluate(truth=truth, score=score + truth)["auc"].se ** 2 == close(
        sum(x.var(ddof=1) for x in parts) / 60_000, 1e-14
    )


@pytest.mark.parametrize(
    ("positives", "negatives", "auc"), [(22, 35, 0.94), (20, 200, 0.95), (20, 20, 0.7)]
)
def test_the_default_auc_interval_covers(positives, negatives, auc):
    from scipy.special import ndtri

    truth = np.tile(np.arange(positives + negatives) < positives, 2000)
    score = np.random.default_rng(0).normal(size=len(truth)) + truth * ndtri(auc) * 2**0.5
    result = rs.evaluate(
        truth=truth, score=score, by=np.arange(len(truth)) // (positives + negatives), metrics="auc"
    )
    assert 0.93 <= covered(result, "auc", auc) <= 0.985


def test_clusters_restore_coverage():
    random, patients = np.random.default_rng(0), 60 * 1000
    truth = (np.arange(patients) % 2 == 0).repeat(4)
    score = (
        0.8**0.5 * random.normal(size=patients).repeat(4)
        + 0.2**0.5 * random.normal(size=4 * patients)
        + truth
    )
    data = {"truth": truth, "score": score, "threshold": 0.5, "by": np.arange(4 * patients) // 240}
    respected, ignored = (
        rs.evaluate(**data, cluster=np.arange(patients).repeat(4)),
        rs.evaluate(**data),
    )
    for metric, true in (
        ("auc", ndtr(0.5**0.5)),
        ("sensitivity", ndtr(0.5)),
        ("mcc", 2 * ndtr(0.5) - 1),
    ):
        assert covered(ignored, metric, true) < 0.82
        assert 0.925 <= covered(respected, metric, true) <= 0.98


@pytest.mark.parametrize("design", ["plain", "weight", "cluster"])
def test_every_standard_error_agrees_with_the_bootstraps(design):
    truth, score = sample(3000)
    random = np.random.default_rng(1)
    other = np.clip(score + random.normal(0, 0.15, 3000), 0.01, 0.99)
    cluster = (
        np.argsort(np.argsort(score + random.normal(0, 0.3, 3000))) // 5
        if design == "cluster"
        else np.arange(3000)
    )
    metrics = [
        name.replace("@10%", "@20%").replace("@10", "@300").replace("0.01", "0.2")
        for name in names()
    ]
    data = {"truth": truth, "score": {"a": score, "b": other}, "metrics": metrics}
    data["weight"] = random.random(3000) + 0.1 if design == "weight" else None
    usual = rs.evaluate(**data, cluster=cluster if design == "cluster" else None)
    resampled = rs.evaluate(**data, cluster=cluster, interval="bootstrap", replicates=400)
    for frame in ("table", "comparisons"):
        for name, a, b in zip(
            getattr(usual, frame)["metric"],
            getattr(usual, frame)["se"],
            getattr(resampled, frame)["se"],
            strict=True,
        ):
            smooth = "@" not in name and name not in ("ks", "eer", "ece", "r_precision")
            smooth &= not (name.startswith("calibration") and design == "weight")
            assert a == pytest.approx(b, rel=0.13 if smooth else 0.36), name


def test_standard_errors_of_several_classes_agree_with_the_bootstraps():
    from scipy.special import softmax

    random = np.random.default_rng(0)
    truth = random.choice(4, 800, p=[0.1, 0.2, 0.3, 0.4])
    p = softmax(random.normal(size=(800, 4)) + np.eye(4)[truth] * [0.5, 1, 2, 3], axis=1)
    metrics = [name.replace("@5", "@2") for name in names(catalogue=CLASSES)]
    metrics += [
        f"{name}_{how}"
        for name in ("f1", "auc", "ap")
        for how in ("macro", "micro", "weighted", "per_class")
    ]
    data = {"truth": truth, "probabilities": p, "metrics": metrics}
    resampled = rs.evaluate(**data, cluster=np.arange(800), interval="bootstrap", replicates=500)
    assert rs.evaluate(**data).table["se"].to_list() == pytest.approx(
        resampled.table["se"].to_list(), rel=0.15
    )


def test_merging_steps_leaves_the_bootstrap_as_it_is(monkeypatch):
    truth, score = sample(6000)
    data = {
        "truth": truth,
        "score": score,
        "metrics": "auc,ap,f1,precision@500,recall@fpr=0.1",
        "interval": "bootstrap",
    }
    merged = rs.evaluate(**data).table
    monkeypatch.setattr("rocsweep.samples.resampling._EXACT_ROWS", 10**6)
    exact = rs.evaluate(**data).table
    for column in ("se", "low", "high"):
        assert ((merged[column] - exact[column]).abs() < 0.3 * exact["se"]).all()


def test_the_bootstrap_depends_on_the_seed_and_not_on_threads_or_row_order(monkeypatch):
    truth, score = sample(500, digits=2)

    def run(step=1, seed=0):
        models = {"a": score[::step], "b": score[::step] ** 2}
        return numbers(
            rs.evaluate(truth=truth[::step], score=models, interval="bootstrap", seed=seed)
        )

    usual = run()
    monkeypatch.setenv("ROCSWEEP_THREADS", "1")
    assert run() == usual == close(run(step=-1))
    assert run(seed=1) != usual


def test_no_replicate_lacks_the_only_positive():
    found = rs.evaluate(truth=np.arange(10) == 7, score=np.arange(10), interval="bootstrap")["auc"]
    assert found.low > 0.1
    assert (found.method, found.note) == ("bootstrap", None)


@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
def test_identical_models_do_not_differ(interval):
    truth, score = sample(60)
    result = rs.evaluate(
        truth=truth,
        score={"a": score, "b": score},
        metrics=names(),
        interval=interval,
        replicates=50,
    )
    assert set(result.comparisons["difference"]) == {0}
    assert set(result.comparisons["p"]) == {1}


@pytest.mark.parametrize("interval", ["auto", "exact"])
def test_mcnemar_and_holm_match_statsmodels(interval):
    truth, score = sample(200)
    said = {
        name: score + np.random.default_rng(at).normal(0, 0.1 * at, 200) > 0.5
        for at, name in enumerate("abcd")
    }
    result = rs.evaluate(
        truth=truth, predicted=said, metrics="accuracy,sensitivity,specificity", interval=interval
    )
    for metric, rows in (
        ("accuracy", slice(None)),
        ("sensitivity", truth),
        ("specificity", ~truth),
    ):
        found = result.comparisons.filter(metric=metric)
        right = {name: (each == truth)[rows] for name, each in said.items()}
        p = [
            mcnemar(
                np.bincount(2 * right[a] + right[b], minlength=4).reshape(2, 2),
                interval == "exact",
                correction=False,
            ).pvalue
            for a, b in found.select("a", "b").iter_rows()
        ]
        assert found["p"].to_list() == close(p)
        assert found["p_adjusted"].to_list() == close(list(multipletests(p, method="holm")[1]))


def test_a_pair_is_compared_on_the_rows_that_both_have():
    truth, a = sample(200)
    b, c = sample(200)[1][::-1].copy(), a**2
    a[:20], b[-30:] = np.nan, np.nan
    result = rs.evaluate(truth=truth, score={"a": a, "b": b, "c": c}, drop_missing=True)
    shared = rs.evaluate(truth=truth[20:-30], score={"a": a[20:-30], "b": b[20:-30]})
    columns = ("difference", "se", "p")
    assert result.comparisons.filter(a="a", b="b").select(columns).to_numpy() == close(
        shared.comparisons.select(columns).to_numpy()
    )
    assert result.table.filter(metric="auc")["n"].to_list() == [180, 170, 200]


def test_a_slice_that_lacks_a_class_is_undefined_with_the_reason():
    result = rs.evaluate(truth=[0, 1, 1, 1], score=[1, 2, 3, 4], by=list("aabb"))
    assert result.group("b")["auc"].note == "undefined: only one class is present"


def test_slices_that_share_patients_are_compared_with_their_correlation():
    truth, score = sample(400)
    twice = {
        "truth": np.tile(truth, 2),
        "score": np.append(score, score + np.random.default_rng(1).normal(0, 0.05, 400)),
        "metrics": "auc",
    }
    sliced = rs.evaluate(**twice, by=np.arange(800) // 400, cluster=np.arange(800) % 400)
    paired = rs.evaluate(
        truth=truth, score=dict(enumerate(twice["score"].reshape(2, -1))), metrics="auc"
    )
    assert sliced.comparisons["se"].item() == pytest.approx(
        paired.comparisons["se"].item(), rel=0.01
    )


@pytest.mark.parametrize(
    ("gate", "status"),
    [
        ({"at_least": {"auc": 0.6}}, "pass"),
        ({"at_least": {"auc": 0.8}}, "inconclusive"),
        ({"at_least": {"auc": 0.95}}, "fail"),
        ({"at_most": {"fpr": 0.5}}, "pass"),
        ({"at_most": {"fpr": 0.05}}, "fail"),
        ({"at_least": {"auc": 0.76}, "interval": None}, "pass"),
        ({"at_least": {"precision@999": 0.1}}, "inconclusive"),
        ({"no_worse": {"auc": 0.01, "fpr": 0.01}}, "pass"),
        ({"no_worse": {"auc": 0.01}, "baseline": "new"}, "fail"),
    ],
)
def test_the_gate_judges_the_interval(gate, status):
    truth, score = sample(300)
    result = rs.evaluate(
        truth=truth, score={"old": score[::-1], "new": score}, **{"baseline": "old", **gate}
    )
    assert (result.gate.status, bool(result.gate)) == (status, status == "pass")


def test_a_stated_prevalence_follows_bayes_and_mercaldo():
    data = {
        "truth": [1, 1, 0, 0],
        "predicted": [1, 0, 1, 0],
        "count": [45, 5, 20, 80],
        "metrics": "ppv,npv,recall,accuracy",
    }
    result, z = rs.evaluate(**data, prevalence=0.02), 1.959963984540054
    odds, spread = 0.9 * 0.02 / (0.2 * 0.98), np.sqrt(0.1 / 0.9 / 50 + 0.8 / 0.2 / 100)
    limits = [odds * np.exp(side * z * spread) for side in (0, -1, 1)]
    assert [result["ppv"].value, result["ppv"].low, result["ppv"].high] == close(
        [x / (1 + x) for x in limits]
    )
    assert result["accuracy"].value == close(0.02 * 0.9 + 0.98 * 0.8)
    assert result["recall"].low == close(rs.evaluate(**data)["recall"].low)


def test_a_stated_prevalence_acts_on_curves_as_weights_do():
    truth, score = sample(400)
    weight = np.where(truth, 0.05 / truth.sum(), 0.95 / (~truth).sum())
    restated = rs.evaluate(truth=truth, score=score, prevalence=0.05, metrics="ap,brier,auc")
    assert numbers(restated, ["value"]) == close(
        numbers(
            rs.evaluate(truth=truth, score=score, weight=weight, metrics="ap,brier,auc"), ["value"]
        )
    )
    assert restated["auc"].se == close(rs.evaluate(truth=truth, score=score)["auc"].se)


def test_the_roc_band_covers_the_true_curve():
    from scipy.special import ndtri

    inside = []
    for seed in range(60):
        truth = np.arange(200) < 80
        band = (
            rs.sweep(truth, np.random.default_rng(seed).normal(size=200) + 1.2 * truth).roc().band()
        )
        true = ndtr(1.2 + ndtri(band.x))
        inside.append((band.low <= true) & (true <= band.high))
    assert 0.93 < np.mean(inside) < 0.995


def test_a_restated_tally_is_a_share_of_its_class():
    data = {"truth": [1, 1, 0, 0], "predicted": [1, 0, 1, 0], "count": [400, 100, 100, 400]}
    result = rs.evaluate(**data, prevalence=0.01, metrics="tp,recall,fp,fpr")
    assert [result["tp"].high, result["fp"].low] == close(
        [10 * result["recall"].high, 990 * result["fpr"].low]
    )


def test_the_mean_of_perfect_folds_has_an_interval():
    result = rs.evaluate(truth=[0, 1] * 15, score=[0.1, 0.9] * 15, fold=[0, 1, 2] * 10)
    assert 0.7 < result.group("mean")["specificity"].low < result["specificity"].low


def test_a_model_with_no_rows_in_a_slice_is_undefined_under_the_bootstrap():
    models = {"a": [0.1, 0.9, 0.2, 0.8], "b": [0.1, 0.9, None, None]}
    result = rs.evaluate(
        truth=[0, 1, 0, 1], score=models, by=list("uuvv"), drop_missing=True, interval="bootstrap"
    )
    assert all(np.isnan(each.value) for each in dict(result.group("v")["b"]).values())
    assert list(result) == ["a", "b"]
