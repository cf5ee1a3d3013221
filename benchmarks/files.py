"""Files and joins."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.harness import race, sample, script, short, values, wanted

MERGE = """import sys, pandas as pd
from sklearn.metrics import roc_auc_score
read = pd.read_csv if sys.argv[1].endswith("csv") else pd.read_parquet
labels, a, b = map(read, sys.argv[1:])
data = labels.merge(a, on="id").merge(b, on="id", suffixes=("_a", "_b"))
print([roc_auc_score(data["y"], data[name]) for name in ("p_a", "p_b")])"""

# One row for each distinct score, and a window for the negatives below it.
DUCKDB = """import sys, duckdb
duckdb.execute("set enable_progress_bar = false")
print(duckdb.execute(f'''
    with steps as (select s, sum(y) pos, count(*) - sum(y) neg from "{sys.argv[1]}" group by s),
    placed as (select *, sum(neg) over (order by s rows unbounded preceding) as upto from steps)
    select sum(pos * (upto - neg / 2)) / sum(pos) / sum(neg) from placed''').fetchone()[0])"""
RANKS = """import sys, duckdb
duckdb.execute("set enable_progress_bar = false")
print(duckdb.execute(f'''
    select (sum(place * y) - sum(y) * (sum(y) + 1) / 2) / sum(y) / (count(*) - sum(y))
    from (select y, rank() over (order by s) as place from "{sys.argv[1]}")''').fetchone()[0])"""


def auc(size, kind, target):
    """DuckDB's ranks are the quicker query, though they are right only where no scores tie."""
    if not wanted(work := f"An AUC from {short(size)} rows of {kind}, in a fresh process"):
        return
    truth, p, _ = sample(size)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"rows.{kind}")
        getattr(pl.DataFrame({"y": truth.astype(int), "s": p}), f"write_{kind}")(path)
        roles = ("--truth", "y", "--score", "s", "-m", "auc", "--interval", "none")
        peers = {
            "DuckDB": lambda: script(DUCKDB, path),
            "DuckDB's ranks": lambda: script(RANKS, path),
        }
        race(work, lambda: values("evaluate", path, *roles), peers, target, 1e-7)


def join(size, kind):
    if not wanted(work := f"Labels and two models joined on text, {short(size)} shuffled, {kind}"):
        return
    truth, p, logits = sample(size)
    random = np.random.default_rng(1)
    ids = pl.select(id=pl.format("case-{}", pl.int_range(size).hash(0)))
    noisy = expit(logits + random.normal(size=size))
    columns = {"labels": {"y": truth.astype(int)}, "a": {"p": p}, "b": {"p": noisy}}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.{kind}") for name in columns]
        for path, own in zip(paths, columns.values(), strict=True):
            getattr(ids.with_columns(**own)[random.permutation(size)], f"write_{kind}")(path)
        roles = ("--id", "id", "--truth", "y", "--score", "p")
        peer = {"pandas and scikit-learn": lambda: script(MERGE, *paths)}
        race(work, lambda: values("evaluate", *paths, *roles)[::8], peer, 3 if size > 10**6 else 1)


def run():
    auc(10**7, "csv", 1.6)
    auc(5 * 10**7, "parquet", 2.7)
    join(5 * 10**6, "csv")
    join(5 * 10**6, "parquet")
    join(2000, "csv")
