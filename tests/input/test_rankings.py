"""Rankings in every shape that people hold them in."""

import json
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import ndcg_score, roc_auc_score
from support import close, names, numbers

import rocsweep as rs
from rocsweep.metrics import RANKINGS

RELEVANT, RETRIEVED = [[3, 9], [1], [5, 6, 7]], [[2, 3, 4], [1, 2], [8, 9, 7, 5]]
ANSWER = numbers(rs.rank(RELEVANT, RETRIEVED))
QRELS = [(query, doc, 1) for query, docs in enumerate(RELEVANT) for doc in docs]
RUN = [
    (query, doc, -1.5 * at) for query, docs in enumerate(RETRIEVED) for at, doc in enumerate(docs)
]
Qrel, ScoredDoc = (
    namedtuple("Qrel", "query_id doc_id relevance iteration"),
    namedtuple("ScoredDoc", "query_id doc_id score"),
)


def padded(lists):
    return np.array([[*each, -1, -1, -1, -1][:4] for each in lists])


def as_grades():
    return sparse.coo_array((np.ones(len(QRELS)), np.array(QRELS).T[:2]), shape=(5, 10))


FORMS = {
    "records": lambda: (QRELS, RUN),
    "records of text": lambda: (
        [(str(q), str(d), x) for q, d, x in QRELS],
        [[str(q), str(d), x] for q, d, x in RUN],
    ),
    "named tuples": lambda: ((Qrel(*each, "0") for each in QRELS), map(ScoredDoc._make, RUN)),
    "dicts": lambda: (RELEVANT, [{"qid": q, "docid": d, "score": x} for q, d, x in RUN]),
    "records by name": lambda: (QRELS, {"run": iter(RUN)}),
    "padded matrices": lambda: (padded(RELEVANT), padded(RETRIEVED)),
    "padded lists": lambda: (RELEVANT, padded(RETRIEVED).tolist()),
    "padded within": lambda: (RELEVANT, np.insert(padded(RETRIEVED), 1, -1, axis=1)),
    "matrix and text": lambda: ([list(map(str, each)) for each in RELEVANT], padded(RETRIEVED)),
    "sparse": lambda: (as_grades().tocsr(), padded(RETRIEVED)),
    "dense grades": lambda: (as_grades().toarray()[:3], padded(RETRIEVED)),
    "lists in a frame": lambda: (
        pl.DataFrame({"relevant": RELEVANT, "retrieved": RETRIEVED}),
        None,
    ),
    "lists in pandas": lambda: (
        pd.DataFrame({"gold_ids": RELEVANT, "retrieved_ids": RETRIEVED}),
        None,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_result(form):
    assert numbers(rs.rank(*FORMS[form]())) == close(ANSWER)


def test_records_with_no_hit_score_nothing():
    assert (
        rs.rank([("q1", "a", 1), ("q2", "b", 1)], [("q1", "x", 0.9), ("q2", "y", 0.8)])["mrr"].value
        == 0
    )


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_row_for_each_query_may_hold_its_two_lists(saved, command, suffix):
    rows = [
        {
            "question": f"why {at}?",
            "topic_kind": "ab"[at > 0],
            "wanted": a,
            "bm25": b,
            "other": b[::-1],
        }
        for at, (a, b) in enumerate(zip(RELEVANT, RETRIEVED, strict=True))
    ]
    text = (
        "\n".join(map(json.dumps, rows))
        if suffix == "jsonl"
        else pd.DataFrame(rows).to_csv(index=False)
    )
    result = rs.rank(
        saved(text, f"a.{suffix}"), relevant="wanted", retrieved=["bm25", "other"], by="topic_kind"
    )
    assert result["bm25"]["map"].value == close(rs.rank(RELEVANT, RETRIEVED)["map"].value)
    assert result.group("a")["bm25"]["mrr"].value == 0.5


@pytest.mark.parametrize(
    ("qrels", "run", "cause"),
    [
        ([(1, 2, 1)], [(1, 2, 3)], "unclear whether each tuple"),
        (np.eye(3, dtype=int), np.array([[2, 1, 0]] * 3), "scores or the numbers of columns"),
        (np.eye(3), np.ones((3, 4)), "matrices of that shape"),
        (np.eye(2), np.array([[1, np.nan], [1, 2]]), "row 0, column 1"),
        ([[1]], np.array([[1, 2, 1]]), "twice.*column 0.*column 2.*keep_first"),
        (QRELS, [*RUN * 20, (1, 2)], "record 180"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(qrels, run, cause):
    with pytest.raises(rs.InputError, match=cause):
        rs.rank(qrels, run)


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64, list])
def test_dense_matrices_are_read_as_scikit_learn_reads_them(kind):
    random = np.random.default_rng(0)
    grades, scores = random.integers(4, size=(50, 30)), random.normal(0, 9, (50, 30))
    given = (grades.tolist(), scores.tolist()) if kind is list else (grades, scores.astype(kind))
    assert rs.rank(*given, metrics="ndcg@10")["ndcg@10"].value == close(ndcg_score(*given, k=10))


@given(
    st.integers(0, 10**6),
    st.sampled_from(["expected", "best", "worst", "trec"]),
    st.sampled_from([1, 1e-14, None]),
    st.sampled_from([None, 4]),
)
def test_one_table_gives_what_separate_qrels_and_runs_do(seed, ties, step, depth):
    random = np.random.default_rng(seed)
    score = random.normal(size=60) if step is None else 1 + step * random.integers(-3, 3, 60)
    table = pl.DataFrame(
        {
            "qid": random.integers(5, size=60),
            "doc": random.permutation(60),
            "grade": random.integers(-1, 3, 60),
            "score": score,
        }
    )
    unsettled = ("iprec", *(["bpref", "auc"] if depth else []))
    metrics = [
        x.replace("@10", "@3") for x in names(catalogue=RANKINGS) if not x.startswith(unsettled)
    ]
    options = {"ties": ties, "depth": depth, "interval": None}
    separate = rs.rank(table.drop("score"), table.drop("grade"), metrics=metrics, **options)
    for name in metrics[seed % 3 :: 3]:  # One at a time, each looks at no more than it must.
        own = table if ties == "trec" else table.drop("doc")
        assert rs.rank(own, metrics=name, **options)[name].value == pytest.approx(
            separate[name].value, nan_ok=True
        )


@pytest.mark.parametrize("ids", [str, int, "é{}".format, "a-long-prefix-{:09}".format])
def test_heavy_ties_are_ordered_as_trec_eval_orders_them(ids):
    random = np.random.default_rng(0)
    docs = [
        ids(x)
        for _ in range(50)
        for x in random.choice(10 ** random.integers(3, 12), 600, replace=False).tolist()
    ]
    rows = pl.DataFrame(
        {
            "qid": np.arange(50).repeat(600),
            "doc": docs,
            "score": random.integers(5, size=30_000) / 4,
        }
    )
    qrels = rows.sample(2000, seed=0).select("qid", "doc", grade=1)

    def nested(frame):
        return {
            str(q): {str(d): x for _, d, x in own.rows()} for (q,), own in frame.group_by("qid")
        }

    known = pytrec_eval.RelevanceEvaluator(nested(qrels), ["map"]).evaluate(nested(rows))
    assert rs.rank(qrels, rows, metrics="map")["map"].value == close(
        np.mean([x["map"] for x in known.values()])
    )


def test_the_auc_within_each_user_counts_those_that_lack_a_class():
    random = np.random.default_rng(0)
    clicks = pd.DataFrame(
        {
            "user": random.integers(60, size=400),
            "label": random.integers(2, size=400),
            "score": random.integers(6, size=400),
        }
    )
    users = [own for _, own in clicks.groupby("user") if own["label"].nunique() == 2]
    each = np.array([roc_auc_score(own["label"], own["score"]) for own in users])
    result = rs.rank(
        clicks.assign(other=random.random(400)), score=["score", "other"], metrics="auc,gauc"
    )
    found = result["score"]
    assert [found["auc"].value, found["gauc"].value] == close(
        [each.mean(), np.average(each, weights=list(map(len, users)))]
    )
    assert found["auc"].se == close(each.std(ddof=1) / len(each) ** 0.5)
    assert f"leaves out {clicks['user'].nunique() - len(users)} queries" in " ".join(result.notes)
    assert result.comparisons["p"].is_between(0, 1).all()


def test_ranks_are_read_lowest_first_and_distances_only_when_that_is_said():
    table = pl.DataFrame({"qid": [1, 1], "doc": ["a", "b"], "label": [1, 0], "x": [1, 2]})
    for name in ("rank", "Position", "bm25_rank"):
        result = rs.rank(table.rename({"x": name}), score=name)
        assert (result["mrr"].value, result.reading) == (
            1,
            [f"In {name}, a lower {name} comes first."],
        )
    assert (
        rs.rank(table.with_columns(page_rank=pl.col("x") / 7), score="page_rank")["mrr"].value
        == 0.5
    )
    run = table.select("qid", "doc", distance="x")
    with pytest.raises(rs.InputError, match="`lower`"):
        rs.rank(table, run)
    assert (
        rs.rank(table, run, lower=True)["mrr"].value
        == rs.rank(table, score="x", lower="x")["mrr"].value
        == 1
    )


def test_a_trec_run_whose_scores_rise_gets_trec_evals_value_under_a_warning(saved):
    run = saved("q Q0 a 1 0.1 t\nq Q0 b 2 0.5 t\nq Q0 c 3 0.9 t\n")
    result = rs.rank({"q": ["a"]}, run)
    assert result["mrr"].value == close(1 / 3)
    assert "`lower`" in result.reading[0]
    assert rs.rank({"q": ["a"]}, run, lower=True)["mrr"].value == 1


@pytest.mark.parametrize(
    "text",
    [
        "q1\tb\t1\nq1\ta\t2\n",
        "q1 a 0.2\nq1 b 0.7\n",
        "#q1 Q0 a 1 9 t\nq1\tQ0\ta b\t1\t2\tmy run\nq1\tQ0\ta\t2\t1\tmy run\n",
    ],
)
def test_runs_of_three_columns_comments_and_spaces_within_ids(saved, text):
    assert rs.rank(saved("q1\t0\ta\t1\nq1\t0\tb c\t0\n", "qrels"), saved(text))["mrr"].value == 0.5


def test_repeats_and_the_query_itself_can_be_left_out():
    assert rs.rank([["a"]], [["x", "x", "a", "x"]], keep_first=True)["mrr"].value == 0.5
    qrels, run = {"q": ["a"]}, {"q": ["q", "a"]}
    assert "`skip_self`" in rs.rank(qrels, run).notes[0]
    skipped = rs.rank(qrels, run, skip_self=True)
    assert (skipped["mrr"].value, skipped.reading) == (1, [])


def test_capped_measures_let_a_perfect_list_score_one():
    result = rs.rank(
        [list(range(6))], [[0, 1, 2]], metrics="map@3,capped_map@3,recall@3,capped_recall@3"
    )
    assert result.table["value"].to_list() == [0.5, 1, 0.5, 1]


def test_names_mean_what_trec_eval_and_ir_measures_mean():
    qrels, run = {"q": {"a": 1, "b": 2, "c": 2}}, {"q": ["a", "x", "b"]}
    result = rs.rank(
        qrels, run, metrics="P.1,2,AP,AP(rel=2),R(rel=2)@1000,RR(rel=2, judged_only=True),recall"
    )
    values = dict(result.table["metric", "value"].rows())
    assert list(values.values())[:6] == close([1, 0.5, (1 + 2 / 3) / 3, 1 / 6, 0.5, 0.5])
    assert list(values)[6:] == [f"recall_{n}" for n in (5, 10, 15, 20, 30, 100, 200, 500, 1000)]
    for name in ("nDCG(rel=2)@10", "AP(dcg='exp-log2')", "set_F.0.5", "ndcg.1=3", "infAP"):
        with pytest.raises(rs.InputError, match="no metric"):
            rs.rank(qrels, run, metrics=name)


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown", "latex", "trec"])
def test_a_setting_that_changes_values_is_named_in_every_format(command, examples, form):
    done = command(
        "rank",
        examples / "qrels.txt",
        examples / "bm25.run",
        "--gain",
        "exponential",
        "--format",
        form,
    )
    assert "gain is exponential" in done.out + done.err


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (["run.marco.bm25.dev.txt", "run.marco.e5-v1.5.dev.txt"], ["bm25", "e5-v1.5"]),
        (["input.sysA", "input.sysB"], ["sysA", "sysB"]),
        (["run_1.txt", "run_2.txt"], ["tag0", "tag1"]),
        (["bm25.run", "bm25_rm3.run"], ["bm25", "bm25_rm3"]),
    ],
)
def test_runs_are_named_by_what_tells_them_apart(saved, files, wanted):
    runs = [saved(f"q Q0 a 1 1 tag{at}\n", name) for at, name in enumerate(files)]
    assert rs.rank({"q": ["a"]}, runs).models == wanted


def test_queries_are_chosen_and_sliced_with_findings_and_the_gate(saved):
    qrels = {f"q{at}": ["a"] for at in range(300)}
    old = {query: ["x", "a"] for query in qrels}
    new = {query: ["x"] if at % 10 == 0 else ["a"] for at, query in enumerate(qrels)}
    table = pl.DataFrame(
        {
            "qid": list(qrels)[:200],
            "language": ["fi" if at % 10 == 0 else "en" for at in range(200)],
        }
    )
    gate = {"baseline": "old", "no_worse": {"mrr": 0.05}, "metrics": "mrr"}
    result = rs.rank(
        qrels,
        {"old": old, "new": new},
        queries=saved(table.write_csv(), "q.csv"),
        by="language",
        **gate,
    )
    assert result.verdicts[1].startswith("In language=fi, new is clearly behind old")
    assert (result.gate.status, result.input["queries"]) == ("fail", 200)
    for queries in (["q0", "q1"], saved("q0\twhat is it\nq1\tand this\n", "topics.tsv")):
        assert rs.rank(qrels, new, queries=queries)["mrr"].value == 0.5
