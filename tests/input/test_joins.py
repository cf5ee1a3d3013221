"""Truth and models in files of their own."""

import json
import shlex
from math import erfc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, numbers, sample

import rocsweep as rs

SOLUTION, REVERSED = "id,sick\n1,1\n2,0\n3,1\n4,0\n", "id,sick\n1,0\n2,1\n3,0\n4,1\n"
TRUTH, LR = sample(40)
WIDE = pl.DataFrame(
    {
        "id": [f"case {at}" for at in range(40)],
        "y": TRUTH,
        "g": np.arange(40) % 3,
        "lr": LR,
        "rf": sample(40, seed=1)[1],
    }
)
ANSWER = numbers(rs.evaluate(WIDE, truth="y", score=["lr", "rf"], by="g"))


def of_model(name, *more, seed=0):
    return WIDE.select("id", *more, p=name).sample(fraction=1, shuffle=True, seed=seed)


def test_a_submission_is_never_compared_with_itself(saved, command):
    files = saved(SOLUTION, "solution.csv"), saved(REVERSED, "submission.csv")
    sick = "--truth", "sick", "--predicted", "sick", "--format", "json"
    done = json.loads(command("evaluate", *files, "--id", "id", *sick).out)
    assert (done["results"][0]["model"], done["results"][0]["value"]) == ("submission", 0)
    for data in (files, files[:1], [files[0].parent / "s*.csv"]):
        refused = command("evaluate", *data, *sick)
        assert (refused.status, "--id" in refused.err) == (2, True)


def test_several_files_without_an_id_get_both_remedies_and_both_work(saved, command, tmp_path):
    files = [saved(of_model(name, "y").write_csv(), f"{name}.csv") for name in ("lr", "rf")]
    roles = "--truth", "y", "--score", "p"
    message = command("evaluate", *files, *roles).err
    assert "with --id" in message
    assert "--id row" in message
    assert "glob in quotation marks" in message
    assert "Joined on id" in command("evaluate", *files, *roles, "--id", "id").out
    assert "2 files were stacked" in command("evaluate", tmp_path / "*.csv", *roles).out


@pytest.mark.parametrize("form", ["csv", "parquet", "polars", "pandas", "lazy"])
@pytest.mark.parametrize("truth_apart", [True, False])
def test_a_table_for_each_model_gives_the_joined_tables_result(tmp_path, form, truth_apart):
    more = () if truth_apart else ("y", "g")
    tables = {"labels": WIDE.select("id", "y", "g")} if truth_apart else {}
    tables |= {"lr": of_model("lr", *more), "rf": of_model("rf", *more, seed=1)}
    if form in ("csv", "parquet"):
        for name, table in tables.items():
            getattr(table, f"write_{form}")(tmp_path / f"{name}.{form}")
        data = [tmp_path / f"{name}.{form}" for name in tables]
    else:
        convert = {"polars": pl.DataFrame, "pandas": pl.DataFrame.to_pandas, "lazy": pl.LazyFrame}
        data = {name: convert[form](table) for name, table in tables.items()}
    result = rs.evaluate(data, id="id", truth="y", score="p", by="g")
    assert result.models == ["lr", "rf"]
    assert numbers(result) == close(ANSWER)


@given(st.permutations(range(40)), st.permutations(range(40)))
def test_the_order_of_the_rows_does_not_matter(first, second):
    data = [WIDE.select("id", "lr")[first], WIDE.select("id", "y", "g"), WIDE[second]["id", "rf"]]
    result = rs.evaluate(data, id="id", truth="y", score=["lr", "rf"], by="g")
    assert (result.models, numbers(result)) == (["lr", "rf"], close(ANSWER))


def test_a_threshold_is_chosen_on_joined_tables():
    data = {"labels": WIDE.select("id", "y"), "lr": of_model("lr")}
    found = rs.threshold(data, id="id", truth="y", score="p", interval=None)
    assert numbers(found) == close(
        numbers(rs.threshold(WIDE, truth="y", score="lr", interval=None))
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,p\n1,1\n2,0\n", r"lacks 2 ids \('3', '4'\)"),
        ("id,p\n1,1\n2,0\n3,1\n4,0\n5,1\n", r"adds 1 id \('5'\)"),
        ("id,p\n1,1\n2,0\n3,1\n3,0\n", r"1 row whose id came before \('3'\).*line 5"),
        ("id,p\n1,1\n2,0\n3,1\n4,0\n4,0\n", "came before"),
        ("id,p\n1,1\n2,0\n003,1\n4,0\n", r"lacks 1 id \('3'\) and adds 1 id \('003'\)"),
        ("id,p\na,1\nb,0\nc,1\nd,0\n", "no id in common"),
        ("id,p\n1,1\n,0\n3,1\n4,0\n", "id is missing.*line 3"),
        ("id,sick,p\n1,1,1\n2,1,0\n3,1,1\n4,0,0\n", r"disagree on 'sick' in 1 row \('2'\)"),
        ("id,q\n1,1\n2,0\n3,1\n4,0\n", "no column 'p'"),
        ("key,p\n1,1\n2,0\n3,1\n4,0\n", "no column 'id'"),
    ],
)
def test_ids_that_do_not_match_are_refused_with_counts_and_examples(saved, content, message):
    files = [saved(SOLUTION, "solution.csv"), saved(content, "model.csv")]
    with pytest.raises(rs.InputError, match=message):
        rs.evaluate(files, id="id", truth="sick", predicted="p")


def test_the_remedies_for_lacking_ids_cannot_flatter_unnoticed(saved):
    data = [saved(SOLUTION, "solution.csv"), saved("id,p\n2,0\n1,1\n9,1\n", "model.csv")]
    roles = {"id": "id", "truth": "sick", "predicted": "p"}
    assert rs.evaluate(data, **roles, missing_wrong=True)["accuracy"].value == 0.5
    dropped = rs.evaluate(data, **roles, drop_missing=True)
    assert dropped["accuracy"].value == 1
    assert dropped.input["unanswered"]["model"] == {
        "rows": 2,
        "by_class": {0: 1, 1: 1},
        "counted_as_wrong": {"accuracy": 0.5},
    }
    assert any("whose id is not in" in line for line in dropped.reading)


def test_integer_ids_match_their_text_and_other_spellings_of_the_truth_agree(saved):
    model = pd.DataFrame({"id": [4, 3, 2, 1], "sick": [False, True] * 2, "p": [0.1, 0.9, 0.2, 0.7]})
    result = rs.evaluate([saved(SOLUTION), model], id="id", truth="sick", score="p")
    assert result["auc"].value == 1


def test_one_table_with_an_id_must_not_repeat_it(saved, tmp_path):
    for name in ("lr", "rf"):
        saved(of_model(name, "y").write_csv(), f"{name}.csv")
    with pytest.raises(rs.InputError, match=r"40 rows whose id came before.*one by one"):
        rs.evaluate(tmp_path / "*.csv", id="id", truth="y", score="p")


def test_files_pair_by_position_only_if_they_are_equally_long(saved):
    roles = {"id": "row", "truth": "sick", "predicted": "sick"}
    data = [saved(SOLUTION, "a.csv"), saved("sick\n1\n0\n1\n1\n", "b.csv")]
    assert rs.evaluate(data, **roles)["accuracy"].value == 0.75
    with pytest.raises(rs.InputError, match="cannot be paired by position"):
        rs.evaluate([data[0], saved("sick\n1\n0\n", "c.csv")], **roles)


def test_trials_and_scores_without_headers_join_on_two_columns(saved, command):
    trials = saved("1 a x\n0 a y\n1 b x\n0 b y\n", "trials.txt")
    scores = saved("0.6 b y\n0.4 b x\n0.2 a y\n0.9 a x\n", "scores.txt")
    roles = ["--no-header", "--id", "2", "--id", "3", "--truth", "1", "--score", "1"]
    row = json.loads(command("evaluate", trials, scores, *roles, "--format", "json").out)[
        "results"
    ][0]
    assert (row["model"], row["value"]) == ("scores", 0.75)


def test_a_key_file_of_another_width_is_no_model(saved):
    key, scores = (
        saved("u1 7 1\nu2 8 0\nu3 9 1\n", "key.txt"),
        saved("u3 .8\nu2 .1\nu1 .7\n", "s.txt"),
    )
    result = rs.evaluate([key, scores], header=False, id=1, truth=3, score=2)
    assert (result.models, result["auc"].value) == (["s"], 1)


def test_files_of_one_name_are_named_after_their_folders(tmp_path):
    for name in ("lr", "rf"):
        (tmp_path / name).mkdir()
        of_model(name, "y").write_csv(tmp_path / name / "test.csv")
    result = rs.evaluate(sorted(tmp_path.glob("*/test.csv")), id="id", truth="y", score="p")
    assert result.models == ["lr", "rf"]


def test_logs_of_marks_are_joined_and_compared_by_mcnemars_test(saved):
    marks = {"a": [1] * 30 + [0] * 10, "b": [1] * 20 + [0] * 18 + [1] * 2}
    files = [
        saved(
            "\n".join(json.dumps({"doc_id": at, "metrics": {"em": x}}) for at, x in rows),
            f"{name}.jsonl",
        )
        for name, rows in (("a", enumerate(marks["a"])), ("b", list(enumerate(marks["b"]))[::-1]))
    ]
    result = rs.evaluate(files, id="doc_id", correct="metrics.em")
    same = rs.evaluate(truth=[1] * 40, predicted=marks, metrics="accuracy")
    assert numbers(result) == close(numbers(same))
    assert result.comparisons["method", "p"].rows() == [
        ("tango", close(erfc((8**2 / 12 / 2) ** 0.5)))
    ]
    exact = rs.evaluate(files, id="doc_id", correct="metrics.em", interval="exact")
    assert exact.comparisons["method", "p"].rows() == [("mcnemar", close(2 * 79 / 4096))]


LABELS, SAID = ["cat", "not cat", "dog", "cat"], ["cat", "dog", "dog", "cat"]


@pytest.mark.parametrize(
    "write",
    [
        "\n".join,
        lambda x: "\r\n".join(x) + "\r\n\r\n",
        lambda x: "\n".join(["label", *x]),
        ", ".join,
        json.dumps,
        lambda x: pd.Series(x).to_csv(),
        lambda x: pd.DataFrame({"y": x}).to_parquet(),
    ],
)
def test_a_file_stands_in_for_a_column(saved, command, write):
    gold, a, b = (
        saved(write(x), name) for x, name in ((LABELS, "gold"), (SAID, "a.txt"), (LABELS, "b.txt"))
    )
    done = command(
        "evaluate",
        "--truth",
        gold,
        "--predicted",
        a,
        "--predicted",
        b,
        "-m",
        "accuracy",
        "--format",
        "json",
    )
    assert {x["model"]: x["value"] for x in json.loads(done.out)["results"]} == {"a": 0.75, "b": 1}
    assert rs.evaluate({"y": LABELS}, truth="y", predicted=str(a))["accuracy"].value == 0.75


def test_an_empty_line_in_a_file_of_predictions_is_a_missing_one(saved):
    files = {"truth": saved("a\nb\nc\n", "gold.txt"), "predicted": saved("a\n\nc\n", "said.txt")}
    with pytest.raises(rs.InputError, match=r"missing value.*line 2"):
        rs.evaluate(**files)
    assert rs.evaluate(**files, missing_wrong=True)["accuracy"].value == close(2 / 3)


def test_a_first_line_that_may_be_a_header_is_never_guessed_at(saved):
    files = {
        x: saved("animal\n" + "cat\ndog\nhen\n" * 4, f"{x}.txt") for x in ("truth", "predicted")
    }
    with pytest.raises(rs.InputError, match="`header=True`"):
        rs.evaluate(**files)
    assert [rs.evaluate(**files, header=x).input["rows"] for x in (True, False)] == [12, 13]


def test_arrays_that_numpy_saved_stand_in_for_columns(tmp_path):
    truth, logits = np.array([0, 1, 2, 1]), np.random.default_rng(0).normal(size=(4, 3))
    answer = numbers(rs.evaluate(truth=truth, logits=logits))
    np.save(tmp_path / "y.npy", truth)
    np.save(tmp_path / "z.npy", logits)
    np.savetxt(tmp_path / "y.txt", np.eye(3)[truth])
    np.savetxt(tmp_path / "z.txt", logits, header="the logits")
    pd.DataFrame(logits).to_csv(tmp_path / "z.csv", index=False)
    for y, z in (("y.npy", "z.npy"), ("y.txt", "z.txt"), ("y.npy", "z.csv")):
        assert numbers(rs.evaluate(truth=tmp_path / y, logits=tmp_path / z)) == close(answer)
    np.savez(tmp_path / "all.npz", y=truth, z=logits, names=["a", "b", "c"])
    assert numbers(rs.evaluate(tmp_path / "all.npz", truth="y", logits="z")) == close(answer)


@pytest.mark.parametrize(
    "counts", ["19,10,1,90", (19, 10, 1, 90), {"tn": 90, "tp": 19, "fp": 10, "fn": 1}]
)
def test_counts_out_of_a_paper_equal_their_rows(counts):
    rows = {"truth": np.repeat([1, 0, 1, 0], [19, 10, 1, 90]), "predicted": np.arange(120) < 29}
    found, expected = (
        rs.evaluate(**each, preset="clinical") for each in ({"counts": counts}, rows)
    )
    assert numbers(found) == close(numbers(expected))
    assert "tp = 19, fp = 10, fn = 1, tn = 90" in found.reading[0]


@pytest.mark.parametrize("counts", ["19,10,1", "1,2,3,-4", "1,2,3,0.5", "0,0,0,0", {"tp": 1}])
def test_other_counts_are_refused(counts):
    with pytest.raises(rs.InputError, match="four whole numbers"):
        rs.evaluate(counts=counts)


@pytest.mark.parametrize(
    "files",
    [
        ["breast_cancer.csv"],
        ["wine.csv"],
        ["fraud.parquet"],
        [SOLUTION, REVERSED],
        ["1 0.9\n0 0.2\n1 0.4\n0 0.6\n"],
        ['{"doc_id": 1, "m": {"exact_match": 1}}\n{"doc_id": 2, "m": {"exact_match": 0}}\n'],
    ],
)
def test_without_columns_named_the_error_has_a_command_that_runs(files, saved, examples, command):
    paths = [saved(x, f"{at}.txt") if "\n" in x else examples / x for at, x in enumerate(files)]
    refused = command("evaluate", *paths)
    assert (refused.status, "The columns of" in refused.err) == (2, True)
    assert command(*shlex.split(refused.err.partition("This would fit: rocsweep")[2])).status == 0
