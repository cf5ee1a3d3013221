import tracemalloc
from math import erfc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import matthews_corrcoef
from support import close, value

import rocsweep as rs

TRUTH = ["cow", "cat", "crow", "cat"]
P = {"p_crow": [0.1, 0.2, 0.7, 0.1], "p_cat": [0.2, 0.7, 0.1, 0.3], "p_cow": [0.7, 0.1, 0.2, 0.6]}
MATRIX = np.array(list(P.values())).T


def test_columns_are_matched_to_classes_by_name():
    frame = pl.DataFrame({"y": TRUTH, **P})
    forms = [
        {"data": frame, "truth": "y", "probabilities": "p_*"},
        {"data": frame, "truth": "y", "probabilities": list(P)},
        {"data": frame, "truth": "y", "probabilities": "*"},
        {
            "truth": TRUTH,
            "probabilities": pd.DataFrame(
                MATRIX, columns=["Crow (prob)", "Cat (prob)", "Cow (prob)"]
            ),
        },
        {"truth": TRUTH, "probabilities": MATRIX, "classes": ["crow", "cat", "cow"]},
        {
            "truth": TRUTH,
            "probabilities": pd.DataFrame(MATRIX, columns=["x", "y", "z"]),
            "classes": np.array(["crow", "cat", "cow"]),
        },
    ]
    assert [value("accuracy", **form) for form in forms] == [0.75] * len(forms)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": TRUTH, "probabilities": MATRIX}, "unnamed columns"),
        ({"truth": [1, 2, 3, 1], "probabilities": MATRIX}, "unnamed columns"),
        (
            {"truth": TRUTH, "probabilities": pd.DataFrame(MATRIX, columns=["p0", "p1", "p2"])},
            "cannot be matched",
        ),
        (
            {
                "truth": [0, 1, 2, 0],
                "probabilities": pd.DataFrame(MATRIX, columns=["p10", "p11", "p12"]),
            },
            "cannot be matched",
        ),
        (
            {"truth": TRUTH, "predicted": TRUTH, "classes": ["cat", "cow"]},
            "'crow', which `classes` does not list",
        ),
        ({"truth": TRUTH, "predicted": [0, 1, 2, 1]}, "same terms"),
        ({"truth": [1, 0], "predicted": [1, -1]}, "same terms"),
        ({"truth": [0, 1, 1], "predicted": [0.2, 0.7, 1]}, "pass them as `score`"),
        ({"truth": TRUTH, "predicted": TRUTH, "metrics": "kappa_linear"}, "in order"),
        ({"truth": TRUTH, "predicted": TRUTH, "metrics": "auc_macro"}, "hard predictions"),
    ],
)
def test_what_cannot_be_matched_is_refused(arguments, message):
    with pytest.raises(rs.InputError, match=message):
        rs.evaluate(**arguments)


def test_rounded_probabilities_have_a_log_loss_and_other_scores_do_not():
    assert value("log_loss", truth=[0, 1, 2], probabilities=np.full((3, 3), 0.333)) == close(
        -np.log(0.333)
    )
    with pytest.raises(rs.InputError, match="`logits`"):
        rs.evaluate(truth=[2, 1, 0, 1], score=np.log(MATRIX), metrics="log_loss")


def test_two_columns_of_probabilities_are_a_binary_problem():
    p = np.array([0.1, 0.6, 0.4, 0.9])
    assert value("auc", truth=[0, 0, 1, 1], probabilities=np.column_stack([1 - p, p])) == 0.75
    assert value("auc", truth=TRUTH, probabilities=pl.DataFrame(P), positive="cow", rest=True) == 1


def test_a_class_never_predicted_counts_as_zero_with_a_note():
    result = rs.evaluate(
        truth=list("abc"), predicted=list("abb"), metrics=["precision", "precision_macro"]
    )
    assert np.isnan(result["precision"]["c"].value)
    assert result["precision_macro"].value == 0.5
    assert any("counted as 0: c" in note for note in result.notes)


def test_a_declared_class_that_never_appears_is_left_out_with_a_note():
    result = rs.evaluate(truth=list("abc"), predicted=list("abc"), classes=list("dcba"))
    assert result["f1_macro"].value == 1
    assert "left out: d" in result["f1_macro"].note
    assert list(result.confusion().classes) == list("dcba")


def test_a_tie_at_the_cut_gives_the_expected_top_k_accuracy():
    assert value("accuracy@2", truth=[0, 3], probabilities=[[0.25] * 4] * 2) == 0.5


def test_sixty_thousand_classes_take_memory_in_proportion():
    random = np.random.default_rng(0)
    truth = np.arange(200_000) % 60_000
    said = np.where(random.random(200_000) < 0.7, truth, random.permutation(truth))
    tracemalloc.start()
    result = rs.evaluate(truth=truth, predicted=said)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result["accuracy"].value == (truth == said).mean()
    assert peak < 150e6
    assert len(str(result).splitlines()) < 60
    assert "Most confused" in str(result)


def test_models_of_several_classes_are_compared_and_gated():
    truth = np.arange(300) % 3
    said = {
        "good": np.where(np.arange(300) < 30, 0, truth),
        "poor": np.where(np.arange(300) < 120, 0, truth),
    }
    result = rs.evaluate(
        truth=truth,
        predicted=said,
        baseline="poor",
        no_worse={"f1_macro": 0},
        at_least={"recall": 0.7},
    )
    first = result.comparisons.row(0, named=True)
    assert (first["method"], first["difference"], first["p"]) == (
        "tango",
        close(0.2),
        pytest.approx(erfc(30**0.5)),  # McNemar's chi-squared of 60 cases, all won
    )
    assert [check.status for check in result.gate.checks] == ["pass"] * 4


def test_label_columns_are_matched_by_name():
    frame = pl.DataFrame(
        {
            "is_cat": [1, 0, 1],
            "is_dog": [0, 1, 1],
            "p_dog": [0.1, 0.8, 0.3],
            "p_cat": [0.9, 0.2, 0.7],
        }
    )
    result = rs.evaluate(frame, truth="is_*", probabilities="p_*")
    assert {label: each.value for label, each in result["recall"].items()} == {"cat": 1, "dog": 0.5}
    assert result["hamming_loss"].value == close(1 / 6)


@pytest.mark.parametrize(
    "options",
    [
        {"interval": "bootstrap", "replicates": 50},
        {"by": np.arange(200) % 12},
        {"cluster": np.arange(200) // 2},
        {"weight": np.full(200, 3.0)},
    ],
)
def test_several_labels_take_every_design(options):
    truth = np.random.default_rng(0).random((200, 3)) < 0.4
    models = {
        name: np.random.default_rng(at).random((200, 3)) * 0.7 + 0.3 * truth
        for at, name in enumerate("ab", 1)
    }
    result, plain = (
        rs.evaluate(truth=truth, score=models, **options),
        rs.evaluate(truth=truth, score=models),
    )
    assert result.table["value"][: plain.table.height].to_list() == close(
        plain.table["value"].to_list()
    )
    assert result.comparisons["se"][:6].to_list() == pytest.approx(
        plain.comparisons["se"].to_list(), rel=0.35
    )


@pytest.mark.parametrize("seed", range(20))
def test_weights_that_add_up_to_a_power_of_two_do_not_upset_the_mcc(seed):
    random = np.random.default_rng(seed)
    (truth, said), weight = random.integers(0, 4, (2, 30)), random.dirichlet(np.ones(30))
    assert value("mcc", truth=truth, predicted=said, weight=weight, classes=range(4)) == close(
        matthews_corrcoef(truth, said, sample_weight=weight)
    )
