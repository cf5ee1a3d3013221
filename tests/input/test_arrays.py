"""Small inputs that evaluators are known to get wrong."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import close, numbers, value

import rocsweep as rs

Y, S = [0, 1, 0, 1], [1, 4, 8, 8]


@pytest.mark.parametrize(
    "container",
    [
        list, tuple, iter, np.array, pd.Series, pl.Series, pa.array, pd.Index,
        lambda x: pa.chunked_array([x[:1], x[1:]]),
        lambda x: pd.Series(x, dtype="Int64"),
        lambda x: pd.Series(x, dtype="int64[pyarrow]"),
        lambda x: pd.Series(x, dtype="category"),
        lambda x: pd.DataFrame({"x": x}),
        lambda x: np.array(x, object),
        lambda x: np.array(x, ">f8"),
        lambda x: np.array(x, "f2")[:, None],
        lambda x: np.array(x, np.longdouble),
        lambda x: np.repeat(np.array(x, float), 2)[::2],
        lambda x: np.ma.array(x),
    ],
)  # fmt: skip
def test_any_container_gives_the_same_auc(container):
    assert rs.auc(container(Y), container(S)) == 0.625
    assert value("auc", truth=container(Y), score=container(S)) == 0.625


@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda x: pl.Series(x, dtype=pl.Enum(["z", "b", "a"])),
        lambda x: pl.Series(x, dtype=pl.Categorical),
        lambda x: pa.array(x).dictionary_encode(),
        lambda x: np.array(x, "S"),
        lambda x: np.array(x, np.dtypes.StringDType()),
        lambda x: pd.Categorical(x, ["z", "b", "a"]),
    ],
)
def test_text_labels_work_in_any_container(container):
    assert rs.auc(container(list("abab")), S, positive="b") == 0.625


@pytest.mark.parametrize(
    "frame",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda x: pl.DataFrame(x).to_dicts(),
    ],
)
def test_any_frame_works(frame):
    assert rs.evaluate(frame({"y": Y, "s": S}), truth="y", score="s")["auc"].value == 0.625


def test_tensors_work_with_gradients_and_in_bfloat16():
    torch = pytest.importorskip("torch")
    assert (
        rs.auc(torch.tensor(Y), torch.tensor(S, dtype=torch.bfloat16, requires_grad=True)) == 0.625
    )


def test_inputs_are_left_unchanged():
    truth, score, weight = np.array([True, False] * 9), -np.arange(18.0), np.ones(18)
    for array in (truth, score, weight):
        array.flags.writeable = False
    assert rs.auc(truth, score) == rs.auc(truth, score, weight=weight) == 45 / 81


@pytest.mark.parametrize("labels", [("Cancer", "No cancer"), (1, 2)])
def test_the_positive_class_is_never_guessed(labels):
    for function in (rs.auc, rs.confusion):
        with pytest.raises(rs.InputError, match=f"{labels[0]}.*{labels[1]}.*`positive`"):
            function(labels, labels if function is rs.confusion else [1, 2])
    assert rs.auc(labels, [2, 1], positive=labels[0]) == 1


def test_minus_one_and_one_work_as_zero_and_one():
    signed = rs.evaluate(truth=[-1, 1, -1, 1], score=S, threshold=5)
    assert numbers(signed) == numbers(rs.evaluate(truth=Y, score=S, threshold=5))


def test_a_stray_label_is_named_and_can_be_excluded_or_joined_to_the_rest():
    data = {
        "truth": ["ill", "well", "ill", "well", "Indeterminate"],
        "score": [4, 1, 3, 2, 5],
        "positive": "ill",
    }
    with pytest.raises(rs.InputError, match=r"'Indeterminate' \(1 row\).*`exclude`.*`rest`"):
        rs.evaluate(**data)
    excluded = rs.evaluate(**data, exclude="Indeterminate")
    assert (excluded["auc"].value, excluded.input["rows_left_out"]) == (1, 1)
    assert value("auc", **data, rest=True) == 4 / 6


@pytest.mark.parametrize("predicted", [[0.0, 1.0, 1.0], [False, True, True]])
def test_equal_labels_of_other_types_are_equal(predicted):
    assert (
        rs.confusion([0, 1, 1], predicted)["accuracy"]
        == value("accuracy", truth=[0, 1, 1], predicted=predicted)
        == 1
    )


def test_an_auc_below_chance_is_reported_with_a_note():
    result = rs.evaluate(truth=[0, 0, 1, 1], score=[4, 3, 2, 1])
    assert result["auc"].value == 0
    assert any("reversed scores would give 1.000" in note for note in result.notes)


def test_flattering_accuracy_is_pointed_out():
    result = rs.evaluate(truth=[1] + [0] * 19, predicted=[0] * 20)
    assert any("always predicting 0 would score 0.950" in note for note in result.notes)


@pytest.mark.parametrize(
    "score",
    [
        np.float32([40, 50]),
        [2e-13, 3e-13],
        np.int64([2**53, 2**53 + 1]),
        [-np.inf, np.inf],
        [5e-324, 1e-323],
        [-1e300, 1e-300],
    ],
)
def test_scores_are_never_altered(score):
    assert rs.auc([0, 1], score) == rs.auc([0, 1], score, weight=[1, 2]) == 1
    assert value("auc", truth=[1, 0], score=score, lower=True) == 1
    assert rs.sweep([0, 1], score).at(rs.sweep([0, 1], score).roc().thresholds[1])["accuracy"] == 1


def test_ties_share_credit():
    assert (
        rs.auc([0, 1], [-0.0, 0.0]) == rs.auc([0, 1, 0], [-0.0, 0.0, -1], weight=[1, 1, 0]) == 0.5
    )
    assert rs.average_precision([1] + [0] * 99, [0.5] * 100) == 0.01
    assert {rs.sweep(np.roll([1, 0, 0, 0], by), [1] * 4)["precision@2"] for by in range(4)} == {
        0.25
    }


@pytest.mark.parametrize(
    "column",
    [
        [1, 0, np.nan],
        [1, 0, None],
        [1, 0, pd.NA],
        pd.array([1, 0, None]),
        pl.Series([1, 0, None]),
        pa.array([1, 0, None]),
        np.ma.array([1, 0, 1], mask=[0, 0, 1]),
    ],
)
def test_a_missing_value_is_an_error_that_names_the_row(column):
    for truth, score in ((column, [1, 2, 3]), ([1, 0, 1], column)):
        with pytest.raises(rs.InputError, match=r"missing.*row 2"):
            rs.auc(truth, score)
        with pytest.raises(rs.InputError, match=r"missing.*row 2"):
            rs.evaluate(truth=truth, score=score)
        assert rs.evaluate(truth=truth, score=score, drop_missing=True).input["rows_left_out"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": pd.Series([0, 1]), "score": pd.Series([1, 2], index=[1, 0])}, "indexes"),
        ({"truth": [0, 1], "score": [1, 2, 3]}, "numbers of rows differ"),
        ({"truth": [], "score": []}, "no rows"),
        ({"truth": [0, 1], "score": [1, 2], "weight": [1, -1]}, "negative.*row 1"),
        ({"truth": [0, 1], "score": [1, 2], "weight": [0, 0]}, "zero"),
        ({"truth": [0, 1], "score": ["low", "2"]}, "'low' in row 0"),
        ({"truth": [0, 1], "score": [[0.1, 0.9], [0.2, 0.8]]}, r"p\[:, 1\]"),
        ({"truth": ["a", "b"], "score": [1, 2], "positive": "c"}, "'c' is not in"),
        ({"truth": [0.1, 0.5, 0.9], "score": [0, 1, 1]}, "If these are scores"),
        ({"truth": "y", "score": "s"}, "pass the data"),
        ({"truth": [0, 1], "score": [1j, 2j]}, "must hold numbers"),
    ],
)
@pytest.mark.parametrize("function", [rs.auc, rs.evaluate, rs.threshold])
def test_bad_input_is_refused_with_its_cause(function, arguments, message):
    with pytest.raises(rs.InputError, match=message):
        function(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": "sensitivty"}, "Did you mean 'sensitivity'"),
        ({"metrics": "precision@0"}, "whole number"),
        ({"metrics": "brier"}, "not a probability"),
        ({"preset": "doctor"}, "clinical"),
        ({"interval": "magic"}, "bootstrap"),
        ({"level": 95}, "such as 0.95"),
        ({"replicates": 10**9}, "1,000,000"),
        ({"count": [1, 1, 1.5, 1]}, "not whole"),
        ({"threshold": float("nan")}, "threshold"),
        ({"lower": "scor"}, "Did you mean 'score'"),
        ({"correct": Y}, "no `truth`"),
        ({"at_least": {"auc": 80}}, "from 0 to 1"),
        ({"no_worse": {"auc": 0.1}}, "baseline"),
        ({"cluster": [1, 1, 1, 1]}, "one cluster"),
        ({"prevalence": "2%"}, "share"),
        ({"data": pd.Series(Y)}, "Pass arrays by name"),
    ],
)
def test_bad_options_are_refused_with_a_remedy(arguments, message):
    with pytest.raises(rs.InputError, match=message):
        rs.evaluate(truth=Y, score=S, **arguments)


def test_ids_given_as_classes_or_slices_are_refused_at_once():
    with pytest.raises(rs.InputError, match="looks like ids"):
        rs.evaluate(pl.select(id=pl.int_range(1_100_000).cast(str), s=0.5), truth="id", score="s")
    ids = np.arange(600_000)
    for arguments in (
        {"truth": ids, "predicted": ids},
        {"truth": ids % 2, "score": ids, "by": ids},
    ):
        with pytest.raises(rs.InputError, match="looks like ids"):
            rs.evaluate(**arguments)


def test_one_class_gives_nan_with_the_reason():
    with pytest.warns(rs.UndefinedWarning, match="only one class"):
        assert np.isnan(rs.auc([1, 1], [1, 2]))
    row = rs.evaluate(truth=[0, 0], score=[1, 2]).to_dict()["results"][0]
    assert (row["value"], row["note"]) == (None, "undefined: only one class is present")


def test_a_row_of_no_weight_is_absent_from_curves_too():
    weighted, absent = (
        rs.sweep([0, 1, 1], [1, 2, 3], weight=[1, 1, 0]).pr(),
        rs.sweep([0, 1], [1, 2]).pr(),
    )
    assert np.array([weighted.x, weighted.y, weighted.thresholds]) == close(
        np.array([absent.x, absent.y, absent.thresholds])
    )


def test_tallies_are_exact():
    assert (
        rs.confusion([1, 1, 1], [1, 1, 1], weight=np.float32([2**24, 1, 1])).matrix.sum()
        == 16777218
    )
    assert rs.confusion(Y, [0, 1, 1, 1], weight=[1e-100] * 4)["mcc"] == close(
        rs.confusion(Y, [0, 1, 1, 1])["mcc"]
    )
    assert rs.Confusion.from_counts(tp=9 * 10**12, tn=9 * 10**12, fp=10**12, fn=10**12)[
        "mcc"
    ] == close(0.8)
    assert rs.Confusion.from_counts(tp=2**60 + 1, tn=0, fp=0, fn=0)["tp"] == 2**60 + 1
    assert rs.auc([0, 0, 1, 1, 1], range(5), weight=[0.1, 0.7, 0.3, 0.9, 0.11]) == 1


@pytest.mark.parametrize(
    ("score", "threshold"),
    [([0, 0.2, 1, 1], 0.5), ([-1, 0, 1, 2], 0), (S, None), ([-1, -2, 0, -4], None)],
)
def test_the_default_threshold_follows_the_range_of_the_scores(score, threshold):
    result = rs.evaluate(truth=Y, score=score, metrics="recall")
    assert result.input["thresholds"] == {"score": threshold}
    assert np.isnan(result["recall"].value) == (threshold is None)


def test_a_masked_cell_is_missing_in_an_array_of_any_shape_or_kind():
    p, last = np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.8, 0.1, 0.1]]), [[0], [0], [1]]
    masked = np.ma.array(p, mask=np.tile(last, 3))
    for arguments in (
        {"truth": [0, 1, 2], "probabilities": masked},
        {"truth": [1, 0, 0], "score": masked[:, :1]},
        {"truth": np.ma.array(list("aba"), mask=last), "predicted": list("abb"), "positive": "a"},
    ):
        with pytest.raises(rs.InputError, match="missing value, the first in row 2"):
            rs.evaluate(**arguments)
        assert rs.evaluate(**arguments, drop_missing=True)["accuracy"].value == 1
    with pytest.raises(rs.InputError, match="missing in row 2, column 0"):
        rs.rank(np.eye(3), masked)
