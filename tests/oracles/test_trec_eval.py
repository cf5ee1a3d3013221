"""Rankings against trec_eval's published outputs, pytrec_eval, and brute force over ties."""

import json
from itertools import permutations, product

import numpy as np
import pytest
import pytrec_eval
from scipy import stats
from support import close, names

import rocsweep as rs
from rocsweep.metrics import RANKINGS

OUTPUTS = {
    "out.test.aq": ("qrels.test", "results.test", {}),
    "out.test.aqc": ("qrels.test", "results.trunc", {}),
    "out.test.aqcM": ("qrels.test", "results.trunc", {"depth": 100}),
    "out.test.aql": ("qrels.rel_level", "results.test", {"relevance_level": 2}),
}


def by_query(result):
    return {
        (m, q or "all"): x
        for m, q, x in result.table.select("metric", "group", "value").iter_rows()
    }


@pytest.mark.parametrize("name", OUTPUTS)
def test_every_shared_measure_matches_trec_eval_10_query_by_query(reference, name):
    qrels, run, options = OUTPUTS[name]
    lines = [line.split() for line in (reference / "trec/v10.0" / name).read_text().splitlines()]
    known = {(m, q): float(x) for m, q, x in lines if RANKINGS.get(m)}
    metrics = list(dict.fromkeys(m for m, _ in known))
    found = by_query(
        rs.rank(
            reference / "trec" / qrels,
            reference / "trec" / run,
            metrics=metrics,
            per_query=True,
            **options,
        )
    )
    assert len(metrics) > 60
    assert {key: found[key] for key in known} == pytest.approx(known, abs=5.01e-5)


def test_the_trec_format_is_trec_evals_to_the_byte(reference, command):
    trec = reference / "trec"
    done = command(
        "rank", trec / "qrels.test", trec / "results.test", "--preset", "trec", "--format", "trec"
    )
    assert done.out == (trec / "v10.0/out.test").read_text()


def test_full_precision_values(reference):
    for case in json.loads((reference / "trec/expected.json").read_text())["cases"]:
        files = [reference / "trec" / case[part] for part in ("qrels", "run")]
        result = rs.rank(
            *files,
            metrics=list(case["all"]),
            per_query=True,
            relevance_level=case["relevance_level"],
        )
        groups = {**case["per_query"], "all": case["all"]}
        assert by_query(result) == close(
            {(m, q): x for q, own in groups.items() for m, x in own.items()}, 1e-12
        )


def generated(seed, queries=30, levels=6):
    random = np.random.default_rng(seed)
    docs = np.array([f"{prefix}{at}" for prefix in ("d", "D", "é") for at in range(12)])

    def some(draw):
        return {
            str(doc): draw() for doc in random.choice(docs, random.integers(1, 25), replace=False)
        }

    qrels = {
        f"q{at}": some(lambda at=at: int(random.integers(-1, 4 if at % 7 else 1))) | {"x": 0}
        for at in range(queries)
    }
    return qrels, {query: some(lambda: float(random.integers(-2, levels)) / 4) for query in qrels}


@pytest.mark.parametrize(
    ("seed", "level", "judged_only"), list(product(range(3), (1, 2), (False, True)))
)
def test_generated_runs_match_pytrec_eval(seed, level, judged_only, tiny_blocks):
    qrels, run = generated(seed)
    measures = {
        "map",
        "map_cut",
        "P",
        "recall",
        "Rprec",
        "recip_rank",
        "ndcg",
        "ndcg_cut",
        "bpref",
        "success",
    }
    measures |= {"set_P", "set_recall", "set_F", "num_ret", "num_rel_ret"}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, measures, level, judged_only).evaluate(run)
    result = rs.rank(
        qrels,
        run,
        metrics=list(theirs["q0"]),
        per_query=True,
        relevance_level=level,
        judged_only=judged_only,
    )
    found, known = (
        by_query(result),
        {(m, q): x for q, own in theirs.items() for m, x in own.items()},
    )
    assert {key: found[key] for key in known} == close(known)


@pytest.mark.parametrize(
    "options", [{}, {"depth": 3}, {"judged_only": True}, {"gain": "exponential"}]
)
@pytest.mark.parametrize("seed", range(6))
def test_expected_best_and_worst_ties_match_all_the_orders(seed, options):
    random = np.random.default_rng(seed)
    grades = {f"d{at}": float(random.choice([-1, 0, 0, 0.5, 1, 2])) for at in range(8)}
    scores = {f"d{at}": float(random.integers(2)) for at in range(6)}
    orders = {tuple(sorted(order, key=lambda doc: -scores[doc])) for order in permutations(scores)}
    metrics = [
        m
        for m in names("rankings", catalogue=RANKINGS)
        if not m.startswith(("iprec", "gm_", "num_"))
    ]
    metrics = [
        m.replace("@100", "@4").replace("@10", "@2").replace("@5", "@1")
        for m in metrics
        if not m.startswith(("bpref", "auc")) or "depth" not in options
    ]
    each = rs.rank([grades] * len(orders), list(orders), metrics=metrics, per_query=True, **options)
    every = each.table.drop_nulls("group")["value"].to_numpy().reshape(len(orders), -1)
    ordered = [at for at, name in enumerate(metrics) if RANKINGS[name].better]
    for ties, known in (
        ("expected", every.mean(0)),
        ("best", every.max(0)),
        ("worst", every.min(0)),
    ):
        found = (
            rs.rank([grades], [scores], metrics=metrics, ties=ties, **options)
            .table["value"]
            .to_numpy()
        )
        which = slice(None) if ties == "expected" else ordered
        assert found[which] == close(known[which]), ties


def test_intervals_and_tests_match_scipy():
    qrels, first = generated(0, queries=12, levels=1000)
    runs = {"a": first, "b": {query: generated(1, levels=1000)[1][query] for query in qrels}}
    result = rs.rank(qrels, runs, metrics="ndcg", per_query=True)
    a, b = (result.table.filter(model=name)["value"].to_numpy()[1:] for name in "ab")
    assert result["a"]["ndcg"].se == close(stats.sem(a))
    row, paired = result.comparisons.row(0, named=True), stats.ttest_rel(a, b)
    assert [row["p"], row["se"]] == close([paired.pvalue, stats.sem(a - b)])
    assert row["low"] <= paired.confidence_interval().low
    assert row["high"] >= paired.confidence_interval().high
    assert [row["wins"], row["ties"], row["losses"]] == [
        (a > b).sum(),
        (a == b).sum(),
        (a < b).sum(),
    ]
    assert row["gained"][0]["difference"] == close((a - b).max())
    exact = stats.permutation_test(
        (a - b,), np.mean, permutation_type="samples", n_resamples=np.inf
    ).pvalue
    for replicates, tolerance in ((10_000, 1e-12), (500, 0.07)):
        flipped = rs.rank(qrels, runs, metrics="ndcg", test="randomisation", replicates=replicates)
        assert flipped.comparisons["p"].item() == pytest.approx(exact, abs=tolerance)
