"""Answers from pROC, epiR, scikit-learn and Obuchowski's method, on real data."""

from functools import partial

import numpy as np
import polars as pl
import pytest
import support

import rocsweep as rs

close = partial(support.close, tolerance=1e-12)
MARKERS = ["s100b", "ndka", "wfns"]


@pytest.fixture
def asah(reference):
    return partial(rs.evaluate, reference / "asah.csv", truth="outcome", positive="Poor")


def same_auc(found, known):
    assert found.value == close(known["auc"])
    assert found.se**2 == close(known["delong_var"])
    assert [found.low, found.high] == close(known["delong_ci95"])


@pytest.mark.parametrize(("threshold", "tpr", "fpr"), [(None, 7 / 11, 3 / 12), (3, 3 / 11, 2 / 12)])
def test_margins(examples, threshold, tpr, fpr):
    result = rs.evaluate(
        examples / "margins.csv",
        truth="y",
        score="f",
        threshold=threshold,
        metrics=["tpr", "fpr", "auc"],
    )
    assert [result[name].value for name in ("tpr", "fpr", "auc")] == [tpr, fpr, 0.75]


@pytest.mark.parametrize("marker", MARKERS)
def test_asah_areas(asah, expected, marker):
    known = expected("asah")["markers"][marker]
    result = asah(score=marker, interval="delong", metrics="auc,ap,auc@fpr=0.1,auc@fpr=0.2")
    same_auc(result["auc"], known)
    assert result["ap"].value == close(known["average_precision"])
    assert result["auc@fpr=0.1"].value == close(known["partial_auc"]["spec_0.9_1"]["mcclish"])
    assert result["auc@fpr=0.2"].value == close(known["partial_auc"]["spec_0.8_1"]["mcclish"])
    narrower = asah(score=marker, interval="delong", level=0.9)["auc"]
    assert [narrower.low, narrower.high] == close(known["delong_ci90"])
    resampled = asah(score=marker, interval="bootstrap", replicates=20_000, metrics="auc")["auc"]
    # pROC's percentiles are not corrected for skew, and so lie a little higher.
    assert [resampled.low, resampled.high] == pytest.approx(known["bootstrap_ci95"], abs=0.02)
    assert resampled.se**2 == pytest.approx(result["auc"].se ** 2, rel=0.05)


def test_asah_paired_tests(asah, expected):
    for row in asah(score=MARKERS, metrics="auc", interval="delong").comparisons.iter_rows(
        named=True
    ):
        known = expected("asah")["paired"][f"{row['a']}_vs_{row['b']}"]
        assert [row[x] for x in ("difference", "p", "low", "high")] == close(
            [known["diff"], known["p"], *known["ci95"]]
        )


def test_the_verdict_is_a_plain_sentence(asah):
    sentence = (
        "s100b is ahead of ndka by 0.119 AUC (-0.049 to 0.288): no clear difference, though one "
        "of up to 0.288 is possible."
    )
    assert asah(score=MARKERS[:2], interval="delong").notes[0] == sentence


def test_asah_slices_and_their_unpaired_test(asah, expected):
    known, result = (
        expected("asah")["unpaired"],
        asah(score="s100b", by="gender", interval="delong", metrics="auc"),
    )
    for gender, own in known["groups"].items():
        same_auc(result.group(gender)["auc"], own)
    assert result.comparisons["p"].item() == close(known["p"])


@pytest.mark.parametrize(("interval", "key"), [("auto", "wilson"), ("exact", "clopper_pearson")])
def test_asah_at_a_threshold(asah, expected, interval, key):
    known = expected("asah")["at_threshold"]
    names = {
        "sens": "sensitivity",
        "spec": "specificity",
        "ppv": "ppv",
        "npv": "npv",
        "accuracy": "accuracy",
    }
    names |= {"lr_pos": "lr_positive", "lr_neg": "lr_negative", "dor": "odds_ratio"}
    result = asah(score="s100b", threshold=0.22, interval=interval, metrics=list(names.values()))
    for theirs, ours in names.items():
        found, own = result[ours], known[theirs]
        assert [found.value, found.low, found.high] == close(
            [own["value"], *own.get(key, own.get("log"))]
        )


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize("goal", [{"maximize": "youden"}, {"minimize": "closest_topleft"}])
def test_asah_thresholds(reference, expected, marker, goal):
    (known,) = expected("asah")["markers"][marker][next(iter(goal.values()))]
    result = rs.threshold(
        reference / "asah.csv", truth="outcome", positive="Poor", score=marker, **goal
    )
    assert result["threshold"].value == known["threshold_observed"]
    assert result.confusion().matrix.tolist() == [
        [known["tn"], known["fp"]],
        [known["fn"], known["tp"]],
    ]


def test_sample_sizes(expected):
    for known in expected("asah")["sample_size"]:
        plan = rs.plan(auc=known["auc"], power=known["power"], ratio=known["kappa"])
        assert plan.textbook == close(
            {"positives": known["n_cases"], "negatives": known["n_controls"]}
        )


def test_hiv_folds(reference, expected):
    result = rs.evaluate(
        reference / "hiv.csv", truth="label", score=["svm", "nn"], fold="fold", interval="delong"
    )
    for model, known in expected("hiv")["models"].items():
        for group, own in [
            (None, known["pooled"]),
            *((fold["fold"], fold) for fold in known["per_fold"]),
        ]:
            same_auc(result.group(group)[model]["auc"], own)
            assert result.group(group)[model]["ap"].value == close(own["average_precision"])
        mean = result.group("mean")[model]["auc"]
        assert mean.value == close(known["fold_auc_mean"])
        assert mean.se > 1.4 * known["fold_auc_sd"] / np.sqrt(10)


def test_hanley_and_mcneils_ratings_as_counts(reference, expected):
    known = expected("hanley_mcneil_1982")
    result = rs.evaluate(
        reference / "hanley_mcneil_1982.csv",
        truth="disease",
        score="rating",
        count="count",
        interval="delong",
    )
    same_auc(result["auc"], known)
    curve = result.sweep().curve("specificity", "sensitivity")
    assert [*curve.x[::-1], *curve.y[::-1]] == close(
        known["curve"]["spec"] + known["curve"]["sens"]
    )


@pytest.mark.parametrize("cluster", ["region", "slide"])
def test_mitosis_clusters(reference, expected, cluster):
    known = expected("mitosis")["clustered"][cluster]
    result = rs.evaluate(
        reference / "mitosis.csv",
        truth="truth",
        score=list(known["markers"]),
        cluster=cluster,
        metrics="auc",
        interval="delong",
    )
    for name, own in known["markers"].items():
        found = result[name]["auc"]
        assert [found.value, found.se, found.low, found.high] == close(
            [own["auc"], own["se"], *own["ci95_unclipped"]]
        )
    (pair,), first = known["paired"].values(), result.comparisons.row(0, named=True)
    assert [first["se"] ** 2, first["p"]] == close([pair["var_diff"], pair["p"]])


def test_digits(reference, expected):
    known = expected("digits")
    flat = {
        name: known[name]
        for name in ("accuracy", "balanced_accuracy", "mcc", "kappa", "log_loss", "brier")
    }
    flat |= {
        f"{name}_{how}": x for how, each in known["averages"].items() for name, x in each.items()
    }
    flat |= {"auc_" + name.replace("ovr_", ""): x for name, x in known["auc"].items()}
    flat |= {f"accuracy@{k}": x for k, x in known["top_k"].items()}
    per_class = ["precision", "recall", "f1", "specificity", "npv", "auc", "average_precision"]
    frame = pl.read_csv(reference / "digits.csv")
    result = rs.evaluate(
        frame.select(reversed(frame.columns)),
        truth="label",
        probabilities="p*",
        metrics=[*flat, *per_class],
    )
    assert {name: result[name].value for name in flat} == close(flat)
    assert result.confusion().matrix.tolist() == known["confusion_matrix"]
    for name in per_class:
        assert [each.value for each in result[name].values()] == close(
            [x[name] for x in known["per_class"].values()]
        )
