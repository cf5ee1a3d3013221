"""A table with columns of every kind, ways to send it to each engine, and what must then agree."""

import os
import shutil
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from support import close, sample

import rocsweep as rs
from rocsweep.sources import disk, spark

BINARY = {"truth": "y", "positive": "ill"}


def data(size=900, seed=0):
    random = np.random.default_rng(seed)
    truth, score = sample(size, seed)
    k, user = random.integers(0, 3, size), random.integers(0, 40, size)
    logits = random.normal(size=(size, 3)) + np.eye(3)[k]
    has = random.random((size, 2)) < 0.3

    def gaps(values, share=0.1):
        return pl.Series(values).scatter(np.flatnonzero(random.random(size) < share), None)

    return pl.DataFrame(
        {
            "id": random.permutation(size) + 1000,
            "y": np.where(truth, "ill", "well"),
            "unsure": np.where(score > 0.9, "unclear", np.where(truth, "ill", "well")),
            "smooth": score,
            "wild": np.where(score > 0.9, 40, score),
            "tied": np.where(random.random(size) < 0.6, 0.5, score.round(1)),
            "near": (score + random.normal(size=size) * 0.05 + user / 400).clip(0.01, 0.99),
            "huge": 2**60 + (score * 50).astype(int),
            "gaps": gaps(score * 8 - 4),
            "lab": np.where(score < 0.2, "<0.2", score.round(2).astype(str)),
            "test": np.where(score + random.normal(size=size) * 0.2 > 0.5, "ill", "well"),
            "w": random.integers(0, 5, size) / 3,
            "c": random.integers(1, 4, size),
            "cost": random.exponential(5, size),
            "user": user,
            "site": [f"site {each % 7}" for each in user],
            "g": random.choice(["north", "south"], size),
            "age": gaps(random.integers(18, 90, size), 0.03),
            "day": np.datetime64("2026-01-01") + random.integers(0, 100, size),
            "k": k,
            "said": np.where(random.random(size) < 0.6, k, random.integers(0, 3, size)),
            "guess": random.integers(0, 3, size),
            **{f"p_{at}": each for at, each in enumerate(softmax(logits, 1).T)},
            **{
                f"z_{at}": each for at, each in enumerate((logits * 2 + random.random((size, 3))).T)
            },
            **{f"is_{at}": (k == at) * 1 for at in range(3)},
            "q_well": 1 - score,
            "q_ill": score,
            "says_a": random.random(size) < 0.3,
            "says_b": gaps(random.integers(0, 2, size)),
            "has_a": has[:, 0] * 1,
            "has_b": gaps(has[:, 1] * 1),
            **{f"s_{x}": (has[:, at] + random.random(size) * 2) / 3 for at, x in enumerate("ab")},
            "typed": random.choice(["A", "a", "B", "b", "Cat", "cat ", "NA"], size),
            "answer": random.choice(["A", "b.", "CAT", "sorry", "NA"], size),
            "dose": random.choice(["1.0", "1.1", "1.10"], size),
            "rating": random.choice(["low", "mid", "high"], size),
            "mark": random.integers(0, 3, size) / 2,
            "marked": gaps(random.integers(0, 2, size)),
        }
    )


@rs.metric("missed", better="lower", of="rows")
def missed(truth, predicted, cost):
    return cost * (truth & ~predicted)


def session(master):
    sql = pytest.importorskip("pyspark.sql", reason="the spark extra is not installed")
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        pytest.skip("Spark needs Java")
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": False,
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.showConsoleProgress": False,
    }
    return sql.SparkSession.builder.master(master).config(map=settings).getOrCreate()


def in_small_pieces(monkeypatch, room=3000):
    """Batches of about 150 rows, and `room` for so many stored bytes."""
    monkeypatch.setattr(disk, "bytes_per_row", lambda _: 10**6 // 300)
    monkeypatch.setattr(disk, "_WORKING", 10**6 // room)
    monkeypatch.setattr("rocsweep.samples.resampling._EXACT_ROWS", 0)  # as if the rows were many
    monkeypatch.setattr(spark, "ROOM", room)
    monkeypatch.setattr("rocsweep.readers.files._CHUNK", 20_000)


def function_for(arguments):
    return rs.threshold if {"maximize", "fn_cost", "grey_zone"} & set(arguments) else rs.evaluate


def in_memory(frames, **arguments):
    return function_for(arguments)(frames, **arguments)


def on_disk(kind, folder, frames, **arguments):
    def saved(name, frame):
        if kind == "lazy":
            return frame.lazy()
        (frame.write_csv if kind == "csv" else frame.write_parquet)(folder / name)
        return folder / name

    joined = isinstance(frames, dict)
    given = {x: saved(x, y) for x, y in frames.items()} if joined else saved("data", frames)
    result = function_for(arguments)(given, memory="1MB", **arguments)
    assert result.input["engine"] == "disk"
    return result


def as_spark(session, folder, frame):
    """In two partitions."""
    folder.mkdir(exist_ok=True)
    for at, part in enumerate(frame.iter_slices(len(frame) // 2 + 1)):
        part.write_parquet(folder / f"{at}.parquet")
    return session.read.parquet(str(folder))


def on_spark(session, folder, frames, **arguments):
    if isinstance(frames, dict):
        given = {x: as_spark(session, folder / x, y) for x, y in frames.items()}
    else:
        given = as_spark(session, folder / "data", frames)
    result = function_for(arguments)(given, **arguments)
    assert result.input["engine"] == "Spark"
    return result


def assert_same(found, known):
    """Values agree to rounding, and standard errors and limits within 1%."""
    for table, exact in (("table", "value"), ("comparisons", "difference")):
        own, theirs = getattr(found, table), getattr(known, table)
        words = [
            name for name, kind in theirs.schema.items() if not kind.is_float() and name != "note"
        ]
        assert own.select(words).rows() == theirs.select(words).rows()
        for row, wanted in zip(own.rows(named=True), theirs.rows(named=True), strict=True):
            assert row[exact] == close(wanted[exact], 1e-9), row
            if wanted["se"] is not None:
                assert row["se"] == pytest.approx(wanted["se"], 0.01, 1e-7, nan_ok=True), row
            if wanted["low"] is not None and np.isfinite(width := wanted["high"] - wanted["low"]):
                for end in ("low", "high"):
                    assert abs(row[end] - wanted[end]) <= 0.01 * width + 1e-7, row
    for fact in known.input.keys() - {"source", "engine", "reading"}:
        assert rounded(found.input[fact]) == rounded(known.input[fact]), fact
    assert len(found.notes) == len(known.notes)
    assert getattr(found.gate, "status", None) == getattr(known.gate, "status", None)


def rounded(fact):
    if isinstance(fact, dict):
        return {name: rounded(each) for name, each in fact.items()}
    return round(fact, 9) if isinstance(fact, float) else fact
