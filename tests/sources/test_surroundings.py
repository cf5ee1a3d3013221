"""Streams of many classes; and threads, forks, containers and consoles."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import softmax
from support import close, numbers, sample

import rocsweep as rs
from rocsweep.core import machine, threads

RANDOM = np.random.default_rng(0)
TRUTH = np.sort(RANDOM.integers(4, size=600))  # so that each batch lacks some classes
LOGITS = RANDOM.normal(size=(600, 4)) + 1.5 * np.eye(4)[TRUTH]
LABELS, WORDS = LOGITS + RANDOM.normal(size=(600, 4)) > 0.5, np.array(["ant", "bee", "cat", "dog"])
STREAMS = {
    "logits": (TRUTH, "logits", LOGITS),
    "probabilities": (TRUTH, "probabilities", softmax(LOGITS, axis=1)),
    "one logit": (TRUTH == 1, "logits", LOGITS[:, 1]),
    "words": (WORDS[TRUTH], "predicted", WORDS[LOGITS.argmax(1)]),
    "two classes": (TRUTH == 1, "predicted", LOGITS[:, 1] > 1),
    "labels": (LABELS, "logits", LOGITS),
    "hard labels": (LABELS, "predicted", LOGITS > 0.5),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_of_any_output_gives_the_result_of_all_its_rows(name, weighted):
    truth, kind, output = STREAMS[name]
    weight = np.random.default_rng(1).random(600) + 0.5 if weighted else None
    halves = [rs.Accumulator(), rs.Accumulator()]
    for at, rows in enumerate(np.split(np.arange(600), [1, 70, 300, 301])):
        halves[at % 2].update(
            truth[rows], weight=weight[rows] if weighted else None, **{kind: output[rows]}
        )
    stream = halves[0].merge(pickle.loads(pickle.dumps(halves[1])))
    whole = rs.evaluate(truth=truth, weight=weight, **{kind: output})
    assert len(stream) == 600
    assert numbers(stream.result(), ("value", "n")) == close(numbers(whole, ("value", "n")))
    assert numbers(stream.result()) == close(numbers(whole), 0.01 if weighted else 1e-9)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_stream_matches_columns_by_name(frame):
    classes, labels = rs.Accumulator(), rs.Accumulator()
    sure = dict(zip(["p_2", "p_0", "p_1"], np.eye(3)[[2, 0, 1]], strict=True))
    has = {"a": [1, 0, 1], "b": [1, 1, 0]}
    for _ in range(2):
        classes.update([0, 1, 2], probabilities=frame(sure))
        labels.update(frame(has), predicted=frame(dict(reversed(has.items()))))
    assert classes.result()["accuracy"].value == labels.result()["f1_micro"].value == 1
    with pytest.raises(rs.InputError, match="earlier rows were `probabilities` in 'p_2', 'p_0'"):
        classes.update([0, 1, 2], probabilities=frame(dict(sorted(sure.items()))))


@pytest.mark.parametrize("kind", ["logits", "predicted"])
def test_a_stream_compares_models_and_keeps_them_apart(kind):
    models = {"a": LOGITS, "b": LOGITS + np.roll(LOGITS, 1, 0)}
    models = {x: y.argmax(1) for x, y in models.items()} if kind == "predicted" else models
    stream = rs.Accumulator()
    for rows in np.split(np.arange(600), 3):
        stream.update(TRUTH[rows], **{kind: {x: y[rows] for x, y in models.items()}})
    whole = rs.evaluate(truth=TRUTH, **{kind: models})
    assert stream.result().comparisons["se"].to_list() == close(whole.comparisons["se"].to_list())
    with pytest.raises(rs.InputError, match="of 'b', 'a'"):
        stream.update(TRUTH, **{kind: dict(reversed(models.items()))})


def test_a_stream_refuses_a_batch_that_evaluate_would_and_goes_on():
    stream = rs.Accumulator()
    with pytest.raises(rs.InputError, match="indexes"):
        stream.update(pd.Series([0, 1, 2]), predicted=pd.Series([0, 1, 2], index=[2, 1, 0]))
    with pytest.raises(rs.InputError, match="missing value, the first in row 2"):
        stream.update(["a", "b", "NA"], predicted=["a", "b", "b"])
    truth = np.array([0, 1, 2, 2])
    stream.update(truth, predicted=[0, 1, 2, 0])
    truth[:] = 0
    assert stream.result()["accuracy"].value == 0.75


def test_hard_predictions_take_constant_memory_and_bad_batches_change_nothing():
    stream, sizes = rs.Accumulator(), []
    for _ in range(20):
        stream.update(TRUTH, predicted=LOGITS.argmax(1))
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[-1] == sizes[0]
    for bad in ({"logits": LOGITS}, {"predicted": TRUTH[1:]}, {"predicted": TRUTH * np.nan}, {}):
        with pytest.raises(rs.InputError):
            stream.update(TRUTH, **bad)
    assert stream.result()["accuracy"].value == close(np.mean(LOGITS.argmax(1) == TRUTH))
    assert len(stream) == 12_000


def test_threads_that_update_one_accumulator_lose_no_row():
    stream, (truth, score) = rs.Accumulator(bins=4096), sample(3000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: stream.update(truth, score), range(200)))
    assert stream.result().confusion().matrix.sum() == len(stream) == 600_000


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/pod/job",
            {
                "pod/cpu.max": "50000 100000",
                "pod/job/cpu.max": "max 100000",
                "pod/job/memory.max": "9000000",
                "pod/job/memory.stat": "anon 1000000\nfile 7000000",
            },
        ),
        (
            "4:memory:/outside\n1:cpu,cpuacct:/outside",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "9000000",
                "memory/memory.stat": "total_rss 1000000",
            },
        ),
    ],
)
def test_a_containers_limits_are_the_defaults(own, files, tmp_path, monkeypatch):
    for name, text in {"cgroup": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_OWN", tmp_path)
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(threads, "cpu_quota", machine.cpu_quota.__wrapped__)
    monkeypatch.delenv("ROCSWEEP_THREADS", raising=False)
    assert (threads.available(), machine.free_memory()) == (1, 8_000_000)


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_takes_arrays_and_never_hangs(tmp_path):
    truth, score = sample(200_000)
    frame = pl.DataFrame({"id": np.arange(200_000), "y": truth, "s": score})
    frame.write_csv(path := tmp_path / "data.csv")
    roles = {"truth": "y", "score": "s"}
    expected = rs.evaluate(path, **roles)["auc"].value

    def work():
        assert rs.evaluate(truth=truth, score=score)["auc"].value == expected
        assert rs.rank([["a"]] * 9, [["b", "a"]] * 9)["mrr"].value == 0.5
        for data, more in ((path, {}), (lazy, {}), (parts, {"id": "id"})):
            with pytest.raises(rs.InputError, match="spawn"):
                rs.evaluate(data, **roles, **more)

    lazy, parts = frame.lazy(), [frame.drop("s"), frame.drop("y")]
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_redirected_output_is_utf_8_and_a_full_disk_is_an_error(tmp_path):
    (tmp_path / "data.csv").write_text("y,模型\n0,0.2\n1,0.7\n", encoding="utf-8")
    line = [sys.executable, "-m", "rocsweep", "evaluate", tmp_path / "data.csv", "--truth", "y"]
    line += ["--score", "模型", "--format", "csv"]
    console = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert (
        "模型" in subprocess.run(line, env=console, capture_output=True, check=True).stdout.decode()
    )
    if sys.platform == "linux":
        with open("/dev/full", "w") as full:
            done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
        assert (done.returncode, "No space left" in done.stderr) == (2, True)


def test_a_report_is_the_same_from_threads_and_under_usetex(tmp_path):
    result = rs.evaluate(truth=TRUTH, predicted=LOGITS.argmax(1))
    paths = [tmp_path / f"{at}.html" for at in range(4)]
    result.report(paths[0])
    with mpl.rc_context({"text.usetex": True}), ThreadPoolExecutor(3) as pool:
        before = dict(mpl.rcParams.copy())
        list(pool.map(result.report, paths[1:]))
        assert dict(mpl.rcParams.copy()) == before
    assert len({path.read_bytes() for path in paths}) == 1
