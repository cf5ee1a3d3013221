"""Rankings."""

import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytrec_eval
from catboost.utils import eval_metric
from sklearn.metrics import ndcg_score

import rocsweep as rs
from benchmarks.harness import (
    COMMAND,
    peak_megabytes,
    process,
    race,
    row,
    sample,
    script,
    values,
    wanted,
)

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
USER_AUC = """select avg(area) from (
  select (sum(place * label) - sum(label) * (sum(label) + 1) / 2)
    / nullif(sum(label) * (count(*) - sum(label)), 0) as area
  from (select user, label, rank() over (partition by user order by score) as place from clicks)
  group by user)"""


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


def _mean(metric, *given, **options):
    return lambda: rs.rank(*given, metrics=metric, **options).table["value"]


def one_table():
    random = np.random.default_rng(5)
    query = np.arange(18_000).repeat(random.integers(20, 200, 18_000))
    grade = random.choice(4, len(query), p=[0.5, 0.3, 0.15, 0.05])
    table = pl.DataFrame(
        {"qid": query, "grade": grade, "score": 0.3 * grade + random.normal(size=len(query))}
    )

    def catboost(rows):
        query, grade, score = (each.to_numpy() for each in rows)
        return eval_metric(grade.astype("f4"), score, "NDCG:top=10", group_id=query)[0]

    race(
        "nDCG@10 from one table, 2M rows",
        _mean("ndcg@10", table),
        {"CatBoost": lambda: catboost(table)},
        4,
        1e-6,
    )
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    # CatBoost needs each query's rows together, but is not charged for putting them so.
    race(
        "That table shuffled",
        _mean("ndcg@10", shuffled),
        {"CatBoost": lambda: catboost(table)},
        2,
        1e-6,
    )
    truth, score, _ = sample(2 * 10**6)
    clicks = pl.DataFrame(
        {
            "user": random.integers(100_000, size=len(truth)),
            "label": truth.astype("i4"),
            "score": score,
        }
    )
    database = duckdb.connect()
    database.register("clicks", clicks)
    peer = {"DuckDB": lambda: database.sql(USER_AUC).fetchall()[0][0]}
    race("AUC for each of 100,000 users, 2M rows", _mean("auc", clicks), peer, 3)


def matrices():
    random = np.random.default_rng(6)
    found, relevant = (
        np.argsort(random.random((100_000, 200)))[:, :100].copy(),
        random.integers(200, size=(100_000, 1)),
    )

    def numpy():
        hit = found == relevant
        return hit[:, :10].sum(1).mean(), (hit / np.arange(1, 101)).sum(1).mean()

    race(
        "recall@10 and MRR from 100k x 100 ids",
        _mean("recall@10,mrr", relevant, found),
        {"bare NumPy": numpy},
        1 / 3,
    )
    grades = random.integers(4, size=(20_000, 100))
    scores = 0.3 * grades + random.normal(size=grades.shape)
    peer = {"scikit-learn": lambda: ndcg_score(grades, scores, k=10, ignore_ties=True)}
    race("nDCG@10 from dense 20,000 x 100 matrices", _mean("ndcg@10", grades, scores), peer, 2)


def many_runs(folder):
    """Needs the trec_eval program on the PATH."""
    if not wanted(work := "17 runs of 100k lines, fresh process") or not shutil.which("trec_eval"):
        return
    qrels, ranked = collection(100, 1000, 200)
    runs = []
    for at in range(17):
        noise = np.random.default_rng(at).normal(0, at / 8, len(ranked))
        judged, path = saved(
            folder,
            qrels,
            ranked.with_columns(pl.col("score") + noise).sort("qid", -pl.col("score")),
        )
        runs.append(path.rename(path.with_name(f"system{at}")))
    flags = ["-mmap", "-mndcg_cut.10", "-mrecip_rank", "-mP.10", "-mrecall.100"]

    def loop():
        lines = (x for run in runs for x in process("trec_eval", *flags, judged, run).splitlines())
        return sorted(float(line.split()[2]) for line in lines)

    race(
        work,
        lambda: sorted(values("rank", judged, *runs, *FLAGS)),
        {"a loop over trec_eval": loop},
        2.5,
        1e-4,
    )


def run():
    one_table()
    matrices()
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
        race("The same from data frames", lambda: ours(qrels, ranked), peer, 6)
        race("The same from nested dicts", lambda: ours(*dicts), peer, 1)
        tied = ranked.with_columns(pl.col("score").round())
        dicts = dicts[0], nested(tied)
        race("From data frames, with heavy ties", lambda: ours(qrels, tied), peer, 3)
        dicts = None
        many_runs(folder)
        from_files("Files, 200,000 queries x 10", saved(folder, *collection(200_000, 10, 4)))
        small = saved(folder, *collection(50, 100, 20))
        race(
            "50 queries, fresh process",
            lambda: values("rank", *small, *FLAGS),
            {"ranx": lambda: script(RANX, *small)},
            10,
            1e-4,
        )
