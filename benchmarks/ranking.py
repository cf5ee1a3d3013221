"""Rankings."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytrec_eval

import rocsweep as rs
from benchmarks.harness import COMMAND, peak_megabytes, race, row, script, values, wanted

MEASURES = ["map", "ndcg_cut_10", "recip_rank", "P_10", "recall_100"]
FLAGS = ("-m", ",".join(MEASURES))
PYTREC = f"""import sys, pytrec_eval as p
qrels, run = p.parse_qrel(open(sys.argv[1])), p.parse_run(open(sys.argv[2]))
each = p.RelevanceEvaluator(qrels, {MEASURES}).evaluate(run).values()
print([sum(query[name] for query in each) / len(each) for name in {MEASURES}])"""
RANX = """import sys, ranx
qrels, run = ranx.Qrels.from_file(sys.argv[1], "trec"), ranx.Run.from_file(sys.argv[2], "trec")
names = ["map", "ndcg@10", "mrr", "precision@10", "recall@100"]
print([float(x) for x in ranx.evaluate(qrels, run, names).values()])"""


def collection(queries, depth, judged):
    """Qrels and a sorted run, in which about half of the judged documents were retrieved."""
    random, pool = np.random.default_rng(0), depth + judged // 2
    query = np.arange(queries).repeat(pool)
    doc = (
        random.integers(9_000_000, size=queries).repeat(pool)
        + np.tile(np.arange(pool), queries) * 7919
    ) % 9_000_000
    place = np.tile(np.arange(pool), queries)
    is_judged = (place >= depth) | (random.random(len(place)) < judged / 2 / depth)
    grade = random.integers(4, size=len(place))
    rows = pl.DataFrame({"qid": query, "docid": doc, "grade": grade}).cast({"qid": str})
    # Steps of 2**-16 are exact in the single precision that pytrec_eval keeps scores in.
    score = np.round((random.normal(20, 2, len(place)) + grade * is_judged) * 2**16) / 2**16
    rows = rows.with_columns(docid=pl.format("D{}", "docid"), score=score, at=query)
    run = rows.filter(place < depth).sort("at", "score", descending=[False, True])
    return rows.filter(is_judged).select("qid", "docid", "grade"), run.select(
        "qid", "docid", "score"
    )


def saved(folder, qrels, run):
    paths, options = (
        [Path(folder, "qrels"), Path(folder, "run")],
        {"separator": " ", "include_header": False},
    )
    qrels.select("qid", pl.lit(0), "docid", "grade").write_csv(paths[0], **options)
    rank = pl.int_range(1, pl.len() + 1).over("qid").alias("rank")
    run.select("qid", pl.lit("Q0"), "docid", rank, "score", tag=pl.lit("run")).write_csv(
        paths[1], **options
    )
    return paths


def nested(frame):
    groups = frame.group_by("qid", maintain_order=True).agg(pl.all())
    return {
        query: dict(zip(docs, numbers, strict=True)) for query, docs, numbers in groups.iter_rows()
    }


def ours(qrels, run):
    return rs.rank(qrels, run, metrics=MEASURES).table["value"]


def theirs(qrels, run):
    each = pytrec_eval.RelevanceEvaluator(qrels, MEASURES).evaluate(run).values()
    return [sum(query[name] for query in each) / len(each) for name in MEASURES]


def from_files(work, paths):
    def peer():
        with paths[0].open() as qrels, paths[1].open() as run:
            return theirs(pytrec_eval.parse_qrel(qrels), pytrec_eval.parse_run(run))

    race(work, lambda: ours(*paths), {"pytrec_eval": peer}, 5)


def run():
    qrels, ranked = collection(5000, 1000, 50)
    with tempfile.TemporaryDirectory() as folder:
        for order, lines in (
            ("sorted", ranked),
            ("shuffled", ranked.sample(fraction=1, shuffle=True, seed=0)),
        ):
            paths = saved(folder, qrels, lines)
            from_files(f"Files, 5,000 queries x 1,000, {order}", paths)
        if wanted(work := "Peak memory of that, as a process"):
            mine, peer = (
                peak_megabytes(COMMAND, "rank", *paths, *FLAGS),
                peak_megabytes(sys.executable, "-c", PYTREC, *paths),
            )
            row(
                work,
                f"{mine:.0f} MB",
                f"pytrec_eval {peer:.0f} MB",
                f"{mine / peer:.2f}",
                "under 0.5",
                mine < peer / 2,
            )
        dicts = nested(qrels), nested(ranked)
        peer = {"pytrec_eval on dicts": lambda: theirs(*dicts)}
        race("The same from data frames", lambda: ours(qrels, ranked), peer, 5)
        race("The same from nested dicts", lambda: ours(*dicts), peer, 1)
        dicts = None
        from_files("Files, 200,000 queries x 10", saved(folder, *collection(200_000, 10, 4)))
        small = saved(folder, *collection(50, 100, 20))
        race(
            "50 queries, fresh process",
            lambda: values("rank", *small, *FLAGS),
            {"ranx": lambda: script(RANX, *small)},
            10,
            1e-4,
        )
