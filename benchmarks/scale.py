"""Streams, disk, Spark and GPUs."""

import os
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.special import ndtr

import rocsweep as rs
from benchmarks.harness import (
    COMMAND,
    duration,
    peak_megabytes,
    race,
    row,
    sample,
    short,
    timed,
    wanted,
)

ROLES = {"truth": "y", "score": "s"}


def streams():
    truth, p, _ = sample(10**7)

    def streamed(size):
        stream = rs.Accumulator()
        for at in range(0, len(p), size):
            stream.update(truth[at : at + size], p[at : at + size])
        return stream.result()["auc"].value

    for size in (1000, 100_000):
        once = {"one call": lambda: rs.evaluate(truth=truth, score=p)["auc"].value}
        race(
            f"A stream of 10M rows in batches of {short(size)}",
            lambda size=size: streamed(size),
            once,
            0.5,
        )


def write(folder, parts, size=10**7):
    for at in range(parts):
        truth, p, _ = sample(size, seed=at)
        pl.DataFrame({"y": truth, "s": p}).write_parquet(Path(folder, f"{at:02}.parquet"))


def disk(folder, parts=30):
    write(folder, parts)
    some, rows = f"{folder}/0[0-2].parquet", parts * 10**7
    (held, _), (known, found) = timed(
        [lambda: rs.evaluate(some, **ROLES), lambda: rs.evaluate(some, **ROLES, memory="200MB")], 2
    )
    np.testing.assert_allclose(found.table["high"], known.table["high"], 1e-11)
    began = time.perf_counter()
    result = rs.evaluate(folder, **ROLES, memory="200MB")
    spilled, held = (time.perf_counter() - began) / rows * 1e9, held / 3e7 * 1e9
    assert abs(result["auc"].value - ndtr(0.5**0.5)) < 4 * result["auc"].se
    work = f"Disk: {short(rows)} rows of Parquet in 200 MB"
    row(
        work,
        f"{spilled:.0f} ns a row",
        f"in memory {held:.0f} ns a row",
        f"{spilled / held:.1f}",
        "at most 3",
        spilled <= 3 * held,
    )
    peak = peak_megabytes(
        COMMAND, "evaluate", folder, "--truth", "y", "--score", "s", "--memory", "200MB"
    )
    row("Its peak memory", f"{peak:.0f} MB", "", "", "at most 450 MB", peak <= 450)


def questions_on_disk(folder):
    """What needs more than one sweep, beside the same in memory."""
    from benchmarks.features import table  # The GPU and threads need none of its peers.

    table(10**7).write_parquet(path := Path(folder, "features"))
    pair = {"truth": "y", "score": ["a", "b"]}
    for work, function, arguments in (
        ("two models compared", rs.evaluate, pair),
        ("the same in clusters", rs.evaluate, {**pair, "cluster": "user"}),
        ("the calibration preset", rs.evaluate, {**pair, "score": "a", "preset": "calibration"}),
        ("logits of 4 classes", rs.evaluate, {"truth": "k", "logits": "z*"}),
        ("a scan of two columns", rs.evaluate, {**pair, "score": "a", "scan": ["age", "day"]}),
        ("a threshold", rs.threshold, {**pair, "score": "a"}),
    ):
        calls = [partial(function, path, **arguments, memory=x) for x in ("200MB", "20GB")]
        (spilled, held), (found, known) = timed(calls, 1)
        for column, within in (("value", 1e-9), ("se", 0.01)):
            np.testing.assert_allclose(
                found.table[column], known.table[column], within, err_msg=work
            )
        beside = f"in memory {duration(held)}"
        row(f"Disk, 10M: {work}", duration(spilled), beside, f"{spilled / held:.1f}", "", True)


def spark(folder):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.memory": "8g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        for size, target in ((3 * 10**6, 5), (10**7, 10)):
            write(folder, 2, size // 2)
            frame = session.read.parquet(folder).selectExpr("double(y) as y", "s").cache()
            frame.count()
            evaluator = BinaryClassificationEvaluator(labelCol="y", rawPredictionCol="s")
            peer = {"MLlib": lambda frame=frame, evaluator=evaluator: evaluator.evaluate(frame)}
            # By default MLlib bins the scores, so it agrees only roughly.
            race(
                f"Spark: AUC with its interval, {short(size)}",
                lambda frame=frame: rs.evaluate(frame, **ROLES, metrics="auc")["auc"].value,
                peer,
                target,
                1e-4,
            )
            frame.unpersist()


def gpu():
    import torch
    from torchmetrics.functional.classification import (
        binary_auroc,
        binary_average_precision,
        multiclass_auroc,
        multiclass_confusion_matrix,
    )

    torch.manual_seed(0)
    truth = (torch.rand(10**8, device="cuda") < 0.3).long()
    score = torch.sigmoid(torch.randn(10**8, device="cuda") + truth)
    race(
        "GPU: AUC, 100M",
        lambda: rs.auc(truth, score),
        {"torchmetrics": lambda: binary_auroc(score, truth).item()},
        2,
        1e-4,
    )
    peer = {"torchmetrics": lambda: binary_average_precision(score, truth).item()}
    race("GPU: average precision, 100M", lambda: rs.average_precision(truth, score), peer, 2, 1e-4)
    truth, said = torch.randint(10, (2, 10**8), device="cuda")
    peer = {"torchmetrics": lambda: multiclass_confusion_matrix(said, truth, 10).cpu()}
    race("GPU: confusion matrix, 100M", lambda: rs.confusion(truth, said).matrix, peer, 1)
    labels = torch.randint(1000, (50_000,), device="cuda")
    p = torch.softmax(
        torch.randn(50_000, 1000, device="cuda") + torch.nn.functional.one_hot(labels), 1
    )
    peer = {"torchmetrics": lambda: multiclass_auroc(p, labels, 1000).item()}
    race("GPU: one-against-rest AUC, 50k x 1,000", lambda: rs.auc_ovr(labels, p), peer, 10, 1e-4)


def cores():
    """Each time is beside that on one thread."""
    truth, p, _ = sample(10**8)
    weight, some = np.random.default_rng(1).random(10**7), (truth[: 10**7], p[: 10**7])
    works = {
        "AUC, 100M": lambda: rs.auc(truth, p),
        "AUC, 10M": lambda: rs.auc(*some),
        "weighted AUC, 10M": lambda: rs.auc(*some, weight=weight),
        "default `evaluate`, 10M": lambda: rs.evaluate(truth=some[0], score=some[1])["auc"].value,
    }
    for work, call in works.items():
        times, answers = {}, set()
        for many in (x for x in (1, 2, 4, 8, 16) if x <= os.cpu_count()):
            with patch.dict(os.environ, ROCSWEEP_THREADS=str(many)):
                (times[many],), (answer,) = timed([call], 3)
            answers.add(answer)
        assert len(answers) == 1
        gains = ", ".join(
            f"{times[1] / each:.1f}x on {many}" for many, each in times.items() if many > 1
        )
        row(
            f"Threads: {work}",
            duration(min(times.values())),
            f"one thread {duration(times[1])}",
            gains,
            "",
            True,
        )


def run():
    if wanted("Threads"):
        cores()
    if wanted("A stream"):
        streams()
    for name, suite in (("Disk: 300M", disk), ("Disk, 10M", questions_on_disk), ("Spark", spark)):
        if wanted(name):
            with tempfile.TemporaryDirectory() as folder:
                suite(folder)
    if wanted("GPU") and find_spec("torchmetrics") and __import__("torch").cuda.is_available():
        gpu()
    elif wanted("GPU"):
        row(
            "GPU: AUC, 100M; one-against-rest AUC, 50k x 1,000",
            "not measured",
            "needs a GPU and torchmetrics",
            "",
            "2x; 10x",
            True,
        )
