"""What models give is read as their authors meant it."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax, softmax
from sklearn import metrics as peer
from support import close, numbers, value

import rocsweep as rs

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(0, 4, 200)
LOGITS = RANDOM.normal(size=(200, 4)) + 1.5 * np.eye(4)[TRUTH]


@pytest.fixture(params=["arrays", "frame", "csv", "parquet"])
def evaluate(request, tmp_path):
    """`evaluate` of columns given as lists, which reach it in each form."""

    def call(**arguments):
        roles = [x for x in ("truth", "score", "predicted", "correct") if x in arguments]
        if request.param == "arrays":
            return rs.evaluate(**arguments)
        data = pl.DataFrame({role: arguments[role] for role in roles}, strict=False)
        if request.param != "frame":
            getattr(data, f"write_{request.param}")(data := tmp_path / "data")
        return rs.evaluate(data, **arguments | {role: role for role in roles})

    return call


@pytest.mark.parametrize("kind", ["logits", "probabilities"])
@pytest.mark.parametrize("positive", [None, 1, 0])
def test_two_columns_of_logits_are_one_score(kind, positive):
    logits = [[5, 3], [-1, 1], [4, 3.5], [-2, 0]]
    result = rs.evaluate(truth=[0, 1, 0, 1], **{kind: logits}, positive=positive)
    assert (result["auc"].value, result["accuracy"].value) == (1, 1)
    assert any("logits" in line for line in result.reading)


@pytest.mark.parametrize("kind", ["logits", "probabilities"])
def test_shifted_logits_have_the_metrics_of_their_softmax(kind):
    names = (
        "accuracy,auc_macro,auc_micro,auc_ovo,log_loss,brier,accuracy@2,average_precision,ece_macro"
    )
    shifted = LOGITS + RANDOM.normal(size=(200, 1)) * 30
    found = rs.evaluate(truth=TRUTH, **{kind: shifted}, metrics=names)
    expected = rs.evaluate(truth=TRUTH, probabilities=softmax(LOGITS, 1), metrics=names)
    assert numbers(found) == close(numbers(expected), 1e-9)
    assert found["auc_macro"].value == close(
        peer.roc_auc_score(TRUTH, softmax(LOGITS, 1), multi_class="ovr")
    )


@given(
    st.lists(st.lists(st.integers(-3, 3), min_size=3, max_size=3), min_size=3, max_size=8),
    st.sampled_from([1, 1000]),
)
def test_logits_never_saturate(rows, scale):
    logits, truth = np.array(rows, float) * scale, np.arange(len(rows)) % 3
    result = rs.evaluate(truth=truth, logits=logits, metrics="log_loss,accuracy")
    assert result["log_loss"].value == close(
        -log_softmax(logits, 1)[range(len(rows)), truth].mean()
    )
    assert result["accuracy"].value == (logits.argmax(1) == truth).mean()


def test_one_column_of_logits_is_cut_at_zero_and_keeps_its_order_where_a_sigmoid_would_not():
    result = rs.evaluate(truth=[0, 1, 0], logits=[999, 1000, 2], metrics="auc,log_loss,recall")
    assert (result["auc"].value, result.input["thresholds"]) == (1, {"logits": 0})
    assert result["log_loss"].value == close((999 + np.log1p(np.exp(2))) / 3)
    data = {"truth": TRUTH == 1, "preset": "calibration"}
    found, expected = (
        rs.evaluate(**data, logits=LOGITS[:, 1]),
        rs.evaluate(**data, score=expit(LOGITS[:, 1])),
    )
    assert numbers(found) == close(numbers(expected), 1e-9)
    assert found.reliability().equals(expected.reliability())


def test_logits_of_several_labels_go_through_a_sigmoid_each():
    data = {"truth": RANDOM.random((200, 4)) < 0.4, "metrics": "f1_micro,auc_macro,log_loss_macro"}
    assert numbers(rs.evaluate(**data, logits=LOGITS)) == close(
        numbers(rs.evaluate(**data, score=expit(LOGITS)))
    )


def test_a_bare_matrix_of_scores_is_ranked_as_it_is():
    expected = np.mean([peer.roc_auc_score(k == TRUTH, LOGITS[:, k]) for k in range(4)])
    frame = pl.DataFrame(LOGITS, [f"z_{k}" for k in range(4)]).with_columns(y=TRUTH)
    assert rs.auc_ovr(TRUTH, LOGITS) == close(expected)
    assert value("auc_macro", truth=TRUTH, score=LOGITS) == close(expected)
    assert value("auc_macro", data=frame, truth="y", score="z_*") == close(expected)


def test_probabilities_that_are_none_are_refused_unless_they_are_votes():
    with pytest.raises(rs.InputError, match=r"`logits`.*`score`"):
        rs.evaluate(truth=TRUTH, probabilities=LOGITS + 100)
    p = softmax(LOGITS, 1)
    assert value("auc_macro", truth=TRUTH, probabilities=100 * p) == close(
        value("auc_macro", truth=TRUTH, probabilities=p)
    )


@pytest.mark.parametrize("odd", [1.00001, -1e-9])
def test_a_probability_that_rounding_took_too_far_is_still_one(odd):
    p = np.array([0.1, 0.8, 0.3, odd])
    for model in (
        {"score": p},
        {"probabilities": p},
        {"probabilities": np.column_stack([1 - p, p])},
    ):
        result = rs.evaluate(truth=[0, 1, 0, odd > 0], **model, metrics="accuracy,log_loss")
        assert (result.input["task"], [*result.input["thresholds"].values()]) == ("binary", [0.5])
        assert result["log_loss"].value == close(-np.log(0.9 * 0.8 * 0.7) / 4)


def test_columns_of_probabilities_are_several_models_unless_they_are_one_models_classes():
    frame = pl.DataFrame(
        {"y": [0, 1, 0, 1], "lr": [0.1, 0.8, 0.4, 0.6], "rf": [0.2, 0.9, 0.1, 0.7]}
    )
    assert rs.evaluate(frame, truth="y", probabilities=["lr", "rf"]).models == ["lr", "rf"]
    frame = frame.with_columns(rf=1 - pl.col("lr"))
    with pytest.raises(rs.InputError, match="`classes`"):
        rs.evaluate(frame, truth="y", probabilities=["lr", "rf"])
    assert value("auc", data=frame, truth="y", probabilities=["lr", "rf"], classes=[1, 0]) == 1


@pytest.mark.parametrize(
    "model",
    [
        {"probabilities": softmax(LOGITS, 1)},
        {"logits": LOGITS},
        {"predicted": LOGITS.argmax(1)},
        {"predicted": np.eye(4)[LOGITS.argmax(1)]},
    ],
)
def test_one_hot_truth_gives_the_many_class_result(model):
    result = rs.evaluate(truth=np.eye(4)[TRUTH], **model)
    assert result.input["task"] == "classes"
    assert result["f1_macro"].value == close(
        peer.f1_score(TRUTH, LOGITS.argmax(1), average="macro")
    )
    assert numbers(result) == close(numbers(rs.evaluate(truth=TRUTH, **model)))


def test_a_sigmoid_for_each_label_stays_several_labels():
    assert (
        rs.evaluate(truth=np.eye(4)[TRUTH], probabilities=expit(LOGITS)).input["task"] == "labels"
    )


def test_integer_column_names_are_matched_and_a_surplus_column_is_named():
    p = pd.DataFrame(softmax(LOGITS, 1))
    expected = value("accuracy", truth=TRUTH, probabilities=p)
    assert value("accuracy", truth=TRUTH, probabilities=p[[2, 0, 3, 1]]) == expected
    assert (
        value("accuracy", data=p.assign(y=TRUTH), truth="y", probabilities=[2, 0, 3, 1]) == expected
    )
    for names in (np.arange(4), np.array(list("abcd"))):
        for said in (LOGITS.argmax(1), names[LOGITS.argmax(1)]):
            frame = p.set_axis([f"pred_{x}" for x in names], axis=1).assign(
                y=names[TRUTH], pred_label=said
            )
            with pytest.raises(rs.InputError, match=r"^'pred_label'"):
                rs.evaluate(frame, truth="y", probabilities="pred_*")


def test_an_answer_that_is_no_class_is_wrong_and_becomes_none(evaluate):
    truth, said = list("aabbcc"), ["a", "a", "b", "dunno", "c", "sorry"]
    result = evaluate(truth=truth, predicted=said)
    assert (result["accuracy"].value, result["f1_macro"].value) == close((2 / 3, 7 / 9))
    assert (result.input["classes"], result.input["invalid"]) == (list("abc"), {"predicted": 2})
    assert result["mcc"].value == close(
        peer.matthews_corrcoef(truth, ["a", "a", "b", "x", "c", "x"])
    )
    assert result.confusion().invalid.tolist() == [0, 1, 1]
    assert "(invalid)" in str(result)
    assert "2 invalid answers" in result.reading[0]


@pytest.mark.parametrize("options", [{}, {"positive": "yes"}, {"positive": "yes", "rest": True}])
def test_case_and_a_closing_stop_are_ignored_and_rest_absorbs_no_refusal(evaluate, options):
    result = evaluate(
        truth=["yes", "yes", "no", "no"], predicted=["Yes.", "yes", "unsure", "no"], **options
    )
    assert result["accuracy"].value == 0.75
    if options:
        assert result.confusion().matrix.tolist() == [[1, 1], [0, 2]]


def test_a_label_of_the_truth_is_excluded_by_the_truth_alone(evaluate):
    result = evaluate(truth=[0, 1, 1, 2, 2, 3], predicted=[1, 1, 0, 2, 0, 3], exclude=0)
    assert (result["accuracy"].value, result.input["left_out_by_class"]) == (0.6, {0: 1})


@pytest.mark.parametrize(
    ("gap", "remedy"), [("sorry", {"exclude": "sorry"}), (None, {"drop_missing": True})]
)
def test_rows_left_out_by_their_prediction_are_given_by_class_and_as_wrong(evaluate, gap, remedy):
    result = evaluate(truth=list("aabbcc"), predicted=["a", "a", "b", gap, "c", gap], **remedy)
    assert (result["accuracy"].value, result.input["rows"]) == (1, 4)
    assert (
        "(by true class, 1 of b, 1 of c); counted as wrong, that makes its accuracy 0.667"
        in result.reading[1]
    )


def test_a_missing_score_is_given_as_wrong_too(evaluate):
    result = evaluate(truth=[0, 0, 1, 1], score=[1.0, 2, 3, None], drop_missing=True)
    assert result["auc"].value == 1
    assert result.input["unanswered"]["score"]["counted_as_wrong"] == {"auc": 0.5}


def test_a_missing_prediction_can_count_as_wrong(evaluate):
    data = {"truth": [1, 1, 0, 0], "predicted": [1, None, None, 0]}
    with pytest.raises(rs.InputError, match=r"`missing_wrong`.*`drop_missing`"):
        evaluate(**data)
    assert evaluate(**data, missing_wrong=True).confusion().matrix.tolist() == [[1, 1], [1, 1]]


def test_background_rows_stay_but_averages_leave_the_class_out(evaluate):
    truth = ["none"] * 4 + ["born", "born", "works", "works", "owns"]
    said = ["none"] * 3 + ["born", "born", "none", "works", "none", "owns"]
    result = evaluate(truth=truth, predicted=said, background="none")
    assert (result.table["metric"][0], result["f1_micro"].value) == ("f1_micro", close(2 / 3))
    assert result["accuracy"].value == close(6 / 9)


@pytest.mark.parametrize("average", ["micro", "macro", "weighted"])
def test_averages_without_the_background_are_scikit_learns(average):
    result = rs.evaluate(
        truth=TRUTH, logits=LOGITS, background=0, metrics=f"f1_{average},auc_{average}"
    )
    assert result[f"f1_{average}"].value == close(
        peer.f1_score(TRUTH, LOGITS.argmax(1), labels=[1, 2, 3], average=average)
    )
    assert result[f"auc_{average}"].value == close(
        peer.roc_auc_score(np.eye(4)[TRUTH, 1:], softmax(LOGITS, 1)[:, 1:], average=average)
    )


OUTCOME = ["Poor", "Poor", "Good", "Good", "Good"]


def test_a_test_in_its_own_words_takes_a_positive_label_of_its_own(evaluate):
    said = ["Positive", "Negative", "Negative", "negative", "Positive"]
    with pytest.raises(rs.InputError, match="positive label of each"):
        evaluate(truth=OUTCOME, predicted=said, positive="Poor")
    for positive in (["Poor", "Positive"], ["Positive", "Poor"]):
        assert evaluate(
            truth=OUTCOME, predicted=said, positive=positive
        ).confusion().matrix.tolist() == [[2, 1], [1, 1]]
    assert (
        evaluate(truth=[1, 1, 0, 0, 0], predicted=said, positive="Positive")["accuracy"].value
        == 0.6
    )
    assert (
        evaluate(truth=[2, 2, 1, 1, 1], predicted=[1, 0, 0, 0, 1], positive=[2, 1])[
            "accuracy"
        ].value
        == 0.6
    )


def test_a_third_word_of_a_test_is_never_taken_for_negative(evaluate):
    data = {
        "truth": OUTCOME,
        "predicted": ["Pos", "Pos", "Unclear", "Unclear", "Neg"],
        "positive": ["Poor", "Pos"],
    }
    with pytest.raises(rs.InputError, match="unclear which means negative"):
        evaluate(**data)
    assert evaluate(**data, classes=["Good", "Poor", "Neg"])["accuracy"].value == 0.6
    assert evaluate(**data, exclude="Unclear").input["rows"] == 3


@pytest.mark.parametrize("positive", [["Poor", "Good"], ["Poor", "Pos"]])
def test_a_second_positive_label_that_no_test_uses_is_refused(positive):
    with pytest.raises(rs.InputError, match="takes one class"):
        rs.evaluate(truth=OUTCOME, predicted=OUTCOME[::-1], positive=positive)


@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
def test_hard_predictions_and_a_score_are_compared_on_count_metrics(interval):
    data = {"truth": TRUTH == 1, "interval": interval, "by": np.arange(200) % 2, "replicates": 50}
    test, marker = LOGITS.argmax(1) == 1, expit(LOGITS[:, 1])
    result = rs.evaluate(**data, predicted=test, score=marker)
    hard = rs.evaluate(**data, predicted={"score": marker >= 0.5, "predicted": test})
    assert result.comparisons["difference"][:6].to_list() == close(
        hard.comparisons["difference"][:6].to_list()
    )
    assert result.verdicts[0].split("(")[0] == hard.verdicts[0].split("(")[0]
    assert result["score"]["auc"].value == close(peer.roc_auc_score(TRUTH == 1, marker))
    assert "hard predictions" in result["predicted"]["auc"].note


@pytest.mark.parametrize("gaps_in", ["truth", "score"])
def test_each_label_keeps_the_rows_that_it_has(gaps_in):
    data = {"truth": (LOGITS + RANDOM.normal(size=(200, 4)) > 0.5) * 1.0, "score": expit(LOGITS)}
    whole, known = dict(data), RANDOM.random((200, 4)) < 0.7
    data[gaps_in] = np.where(known, data[gaps_in], np.nan)
    with pytest.raises(rs.InputError, match="`drop_missing`"):
        rs.evaluate(**data)
    result = rs.evaluate(
        **data, drop_missing=True, metrics="auc,f1,auc_micro,auc_macro,hamming_loss"
    )
    for k in range(4):
        alone = rs.evaluate(**{name: each[known[:, k], k] for name, each in whole.items()})
        for name in ("auc", "f1"):
            assert (result[name][k].value, result[name][k].se) == close(
                (alone[name].value, alone[name].se)
            )
    truth, score = (each[known] for each in whole.values())
    assert result.table["n"][:8:2].to_list() == known.sum(0).tolist()[::2] * 2
    assert result["auc_micro"].value == close(peer.roc_auc_score(truth, score))
    assert result["hamming_loss"].value == close(peer.hamming_loss(truth, score >= 0.5))


@pytest.mark.parametrize(
    "codes", [["042", "0042", "7"], ["250.1", "250.10", "401"], ["250.0", "250.00", "401.9"]]
)
def test_codes_stay_distinct(evaluate, codes):
    result = evaluate(truth=codes * 2, predicted=[*codes, codes[1], codes[0], codes[2]])
    assert (sorted(result.input["classes"]), result["accuracy"].value) == (
        sorted(codes),
        close(4 / 6),
    )


def test_padded_classes_match_plain_numbers(evaluate):
    assert evaluate(truth=["01", "02", "10"], predicted=[1, 2, 10])["accuracy"].value == 1


def test_na_is_a_class_only_if_it_is_declared(evaluate):
    data = {"truth": ["NA", "EU", "AS", "NA"], "predicted": ["NA", "EU", "NA", "AS"]}
    with pytest.raises(rs.InputError, match=r"missing.*`classes`"):
        evaluate(**data)
    assert evaluate(**data, classes=["AS", "EU", "NA"])["accuracy"].value == 0.5


def test_spellings_that_are_both_declared_stay_apart(evaluate):
    data = {"truth": ["Polish", "polish", "shine"], "predicted": ["polish", "polish", "shine"]}
    assert evaluate(**data, classes=data["truth"])["accuracy"].value == close(2 / 3)


def test_kappa_measures_the_distance_between_the_grades(evaluate):
    truth, said = [1, 2, 5, 5, 1, 2], [1, 5, 2, 5, 2, 1]
    result = evaluate(truth=truth, predicted=said, metrics="kappa_quadratic,kappa_linear")
    assert result["kappa_quadratic"].value == close(11 / 26)
    assert result["kappa_linear"].value == close(
        peer.cohen_kappa_score(truth, said, labels=range(1, 6), weights="linear")
    )
    wrong = evaluate(truth=truth, predicted=["?", *map(str, said[1:])], metrics="kappa_linear")
    assert wrong["kappa_linear"].value == close(
        peer.cohen_kappa_score(truth, [5, *said[1:]], labels=range(1, 6), weights="linear")
    )


RATING, LEVELS = ["low", "high", "mid", "low", "mid"], ["low", "mid", "high"]


def test_levels_order_a_text_score(evaluate):
    data = {"truth": [0, 1, 1, 0, 0], "score": RATING}
    with pytest.raises(rs.InputError, match="`levels`"):
        evaluate(**data)
    with pytest.raises(rs.InputError, match="'high' in row"):
        evaluate(**data, levels=LEVELS[:2])
    result = evaluate(**data, levels=LEVELS, threshold="mid")
    assert (result["auc"].value, result["specificity"].value) == close((11 / 12, 2 / 3))
    assert "score >= mid" in result.reading[1]


@pytest.mark.parametrize(
    "score",
    [
        pd.Categorical(RATING, LEVELS, ordered=True),
        pl.Series(RATING, dtype=pl.Enum(LEVELS)),
        pa.array(pd.Categorical(RATING, LEVELS, ordered=True)),
    ],
)
def test_ordered_categoricals_bring_their_own_levels(score):
    assert (
        rs.auc([0, 1, 1, 0, 0], score)
        == value("auc", truth=[0, 1, 1, 0, 0], score=score)
        == close(11 / 12)
    )
    assert "score >= mid" in rs.threshold(truth=[0, 1, 1, 0, 0], score=score).verdicts[0]


def test_limits_tie_at_their_end_if_no_value_lies_beyond_them(evaluate):
    data = {"truth": [0, 1, 0, 1, 1, 0], "score": ["<0.3", "< 0.3", "0.3", "0.9", ">100", "100"]}
    result = evaluate(**data)
    assert result["auc"].value == close(peer.roc_auc_score(data["truth"], [0, 0, 1, 2, 4, 3]))
    assert "tie at their end" in result.reading[0]
    for more, message in (
        ({"score": ["<0.3", "0.2", "0.3", "0.9", "1", "1"]}, r"1 value below 0\.3.*'<0\.3' in row"),
        ({"score": ["<0.3", "0.4", "0.3", "0.9", "1", "1"], "metrics": "brier"}, r"'<0\.3'"),
        ({"threshold": 0.1}, "beyond the limit"),
    ):
        with pytest.raises(rs.InputError, match=message):
            evaluate(**data | more)


def test_a_score_of_only_zero_and_one_is_pointed_out(evaluate):
    assert "look like hard predictions" in evaluate(truth=[0, 1, 1], score=[0, 1, 0]).reading[0]


def test_a_threshold_for_a_pattern_is_for_every_model_that_matches():
    scores = dict.fromkeys(["m1", "m2", "m3", "other"], (0.1, 0.9))
    result = rs.evaluate(truth=[0, 1], score=scores, threshold={"m3": 0.2, "m*": 0.3})
    assert result.input["thresholds"] == {"m1": 0.3, "m2": 0.3, "m3": 0.2, "other": 0.5}


def test_marks_may_give_partial_credit_and_must_lie_within_zero_and_one(evaluate):
    marks = RANDOM.random(200).round(2)
    found = evaluate(correct=marks)["accuracy"]
    assert (found.value, found.se) == close((marks.mean(), marks.std() / 200**0.5))
    assert (
        evaluate(correct=["true", "False", None, "1"], missing_wrong=True)["accuracy"].value == 0.5
    )
    with pytest.raises(rs.InputError, match="from 0 to 1"):
        evaluate(correct=[1, 5])


@pytest.mark.parametrize("form", ["table", "markdown", "json", "csv", "report"])
def test_every_format_starts_with_how_the_input_was_read(saved, command, tmp_path, form):
    path = saved("y,p\n" + "a,a\nb,b\nc,sorry\n" * 3)
    output = ["--report", tmp_path / "r.html"] if form == "report" else ["--format", form]
    done = command("evaluate", path, "--truth", "y", "--predicted", "p", *output)
    text = (
        (tmp_path / "r.html").read_text().partition("<h1>")[2]
        if form == "report"
        else done.err + done.out
    )
    assert 0 < text.find("3 invalid answers") < text.find("accuracy")
    if form == "json":
        assert json.loads(text)["input"]["invalid"] == {"p": 3}
