"""One suite over every engine: each must give the answer that is found in memory."""

import errno
import gc
import os
import pickle
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import MIDPOINT_PRECISION, close, names, numbers, plain_midpoint_precision, sample

import rocsweep as rs
from rocsweep.metrics import BINARY as CATALOGUE
from rocsweep.metrics.kinds import FittedMetric
from rocsweep.sources import disk, spark

METRICS = [name for name in names() if not isinstance(CATALOGUE[name], FittedMetric)]
pytestmark = pytest.mark.xdist_group("spark")  # A process has room for one Spark session at a time.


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


@pytest.fixture(scope="class")
def local():
    with session("local[2,2]") as started:  # The second 2 lets a failed task be tried again.
        yield started


@pytest.fixture
def evaluate(request, tmp_path, monkeypatch):
    """`evaluate` of a Polars frame on the engine named, in batches of about 150 rows."""
    monkeypatch.setattr(disk, "bytes_per_row", lambda _: 10**6 // 300)
    monkeypatch.setattr(spark, "RANGE_ROWS", 150)
    monkeypatch.setattr("rocsweep.readers.files._CHUNK", 5000)

    def run(frame, **arguments):
        function = rs.threshold if "maximize" in arguments else rs.evaluate
        if request.param == "spark":
            data = request.getfixturevalue("local").createDataFrame(frame.to_arrow()).repartition(3)
            result = function(data, **arguments)
        else:
            data = frame.lazy() if request.param == "lazy" else tmp_path / "data"
            {"parquet": frame.write_parquet, "csv": frame.write_csv, "lazy": str}[request.param](
                data
            )
            result = function(data, memory="1MB", **arguments)
        assert result.input["engine"] == ("Spark" if request.param == "spark" else "disk")
        return result

    return run


def data(size=900):
    random = np.random.default_rng(0)
    truth, score = sample(size)
    return pl.DataFrame(
        {
            "y": np.where(truth, "ill", "well"),
            "smooth": score,
            "tied": np.where(random.random(size) < 0.6, 0.5, score.round(1)),
            "huge": 2**60 + (score * 50).astype(int),
            "gaps": pl.Series(
                np.where(random.random(size) < 0.1, np.nan, score * 8 - 4), nan_to_null=True
            ),
            "w": random.integers(0, 5, size) / 3,
            "c": random.integers(1, 4, size),
            "g": random.choice(["north", "south"], size),
            "k": random.integers(0, 4, size),
            "said": random.integers(0, 4, size),
            "typed": random.choice(["A", "a", "B", "b", "Cat", "cat ", "NA"], size),
            "answer": random.choice(["A", "b.", "CAT", "sorry", "NA"], size),
            "rating": random.choice(["low", "mid", "high"], size),
            "mark": random.integers(0, 3, size) / 2,
        }
    )


@rs.metric("missed", better="lower", of="rows")
def missed(truth, predicted, huge):
    return huge * (truth & ~predicted)


BINARY = {"truth": "y", "positive": "ill"}
CASES = {
    "every metric": {**BINARY, "score": "smooth", "metrics": METRICS},
    "heavy ties": {**BINARY, "score": "tied", "metrics": METRICS},
    "large integers": {**BINARY, "score": "huge", "threshold": 2**60 + 25},
    "weights and counts": {
        **BINARY,
        "score": "tied",
        "weight": "w",
        "count": "c",
        "threshold": 0.3,
    },
    "models with gaps": {
        **BINARY,
        "score": ["smooth", "gaps"],
        "lower": "gaps",
        "drop_missing": True,
    },
    "slices": {**BINARY, "score": "smooth", "by": "g", "metrics": "auc,f1"},
    "one against the rest": {
        "truth": "k",
        "positive": 2,
        "rest": True,
        "exclude": 0,
        "score": "smooth",
    },
    "logits with gaps": {
        **BINARY,
        "logits": "gaps",
        "drop_missing": True,
        "metrics": "auc,f1,log_loss",
    },
    "levels": {**BINARY, "score": "rating", "levels": ["low", "mid", "high"], "threshold": "mid"},
    "spellings and invalid answers": {
        "truth": "typed",
        "predicted": "answer",
        "drop_missing": True,
        "background": "cat",
    },
    "answers left out": {
        "truth": "typed",
        "predicted": "answer",
        "exclude": ["sorry", "NA"],
        "missing_wrong": True,
    },
    "marks": {"correct": "mark", "by": "g"},
    "many classes": {"truth": "k", "predicted": "said", "by": "g"},
    "weighted classes": {"truth": "k", "predicted": "said", "weight": "w"},
}


@pytest.mark.parametrize("evaluate", ["parquet", "csv", "lazy", "spark"], indirect=True)
class TestEveryEngine:
    @pytest.mark.parametrize("case", CASES)
    def test_the_answer_is_the_one_in_memory(self, evaluate, case):
        found, known = evaluate(data(), **CASES[case]), rs.evaluate(data(), **CASES[case])
        assert found.table.select("model", "group", "class", "metric", "n").equals(
            known.table.select("model", "group", "class", "metric", "n")
        )
        assert numbers(found) == close(numbers(known), 1e-9)
        for fact in (
            "rows",
            "left_out",
            "observations",
            "classes",
            "thresholds",
            "lacking",
            "reading",
        ):
            assert found.input[fact] == known.input[fact]
        if len(known.models) == 1:
            assert found.comparisons["p"].to_list() == close(known.comparisons["p"].to_list(), 1e-9)
        else:
            assert found.comparisons["p"].is_null().all()
            assert any("no paired tests" in note for note in found.notes)

    def test_a_new_area_and_the_mean_of_a_column_are_right(self, evaluate):
        frame, arguments = (
            data(),
            {**BINARY, "score": "tied", "by": "g", "metrics": [MIDPOINT_PRECISION, missed]},
        )
        found, ill = evaluate(frame, **arguments), (frame["y"] == "ill").to_numpy()
        assert found[MIDPOINT_PRECISION].value == close(
            plain_midpoint_precision(ill, frame["tied"])
        )
        assert found[missed].value == close(
            (frame["huge"] * (frame["tied"] < 0.5) * 1.0).to_numpy()[ill].sum() / 900
        )
        assert numbers(found) == close(numbers(rs.evaluate(frame, **arguments)), 1e-9)
        with pytest.raises(rs.InputError, match="metric of a column beside hard predictions"):
            evaluate(frame, truth="k", predicted="said", metrics=missed)

    def test_sorted_rows_give_the_same_answer_and_exact_thinned_curves(self, evaluate):
        frame = data().sort("smooth")
        sweep = evaluate(frame, **BINARY, score="smooth").sweep()
        whole = rs.sweep(frame["y"], frame["smooth"], positive="ill")
        assert sweep["auc"] == whole["auc"]
        curve = sweep.thinned(20).curve("fp", "tp")
        assert curve.y.tolist() == [whole.at(threshold)["tp"] for threshold in curve.thresholds]
        with pytest.raises(rs.InputError, match="thinned"):
            sweep.roc()

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            ({"cluster": "k"}, "does not support `cluster`"),
            ({"interval": "bootstrap"}, "does not support the bootstrap"),
            ({"metrics": "ece"}, "engine does not support"),
            ({"score": "gaps"}, r"'gaps' has \d+ missing values, the first in row \d"),
            ({"exclude": "unclear"}, "'unclear' is to be excluded"),
            ({"predicted": "g"}, "does not support hard predictions beside scores"),
            ({"positive": None}, r"'well' \(5\d\d rows\)"),
        ],
    )
    def test_what_cannot_be_done_is_refused_by_name(self, evaluate, arguments, message):
        with pytest.raises(rs.InputError, match=message):
            evaluate(data(), **{**BINARY, "score": "smooth", **arguments})


class TestSpark:
    def test_a_probability_vector_gives_mllibs_auc_and_a_report(self, local, tmp_path):
        from pyspark.ml.evaluation import BinaryClassificationEvaluator
        from pyspark.ml.linalg import Vectors

        truth, score = sample(200)
        rows = [(float(y), Vectors.dense([1 - s, s])) for y, s in zip(truth, score, strict=True)]
        frame = local.createDataFrame(rows, ["label", "probability"])
        result = rs.evaluate(frame, truth="label", score="probability")
        assert result["auc"].value == close(
            BinaryClassificationEvaluator(rawPredictionCol="probability", numBins=0).evaluate(frame)
        )
        result.report(tmp_path / "report.html")
        assert "ROC curve" in (tmp_path / "report.html").read_text()

    def test_nested_fields_and_vectors_of_logits_are_read(self, local):
        truth, score = sample(200)
        logits = np.column_stack([score * 9, score * 10 - 0.5])
        frame = pl.DataFrame({"y": truth, "z": logits.tolist()}).select(out=pl.struct("y", "z"))
        found = rs.evaluate(local.createDataFrame(frame.to_arrow()), truth="out.y", logits="out.z")
        assert numbers(found) == close(numbers(rs.evaluate(truth=truth, logits=logits)), 1e-9)

    def test_a_curve_is_refused_once_the_source_has_been_appended_to(self, local, tmp_path):
        frame, path = local.createDataFrame(data().to_arrow()), str(tmp_path / "table")
        frame.write.parquet(path)
        result = rs.evaluate(local.read.parquet(path), **BINARY, score="smooth")
        frame.write.parquet(path, mode="append")
        with pytest.raises(rs.InputError, match="data have changed"):
            result.sweep().thinned()

    def test_retried_tasks_change_nothing(self, local, tmp_path):
        def flaky(batches):
            from pyspark import TaskContext

            yield from batches
            if TaskContext.get().attemptNumber() == 0:
                (tmp_path / "failed").touch()
                raise RuntimeError("the first attempt fails")

        frame = local.createDataFrame(data().to_arrow())
        local.sparkContext.setLogLevel("OFF")
        found = rs.evaluate(frame.mapInArrow(flaky, frame.schema), **BINARY, score="smooth")
        assert (tmp_path / "failed").exists()
        assert numbers(found) == close(numbers(rs.evaluate(data(), **BINARY, score="smooth")))


FEATURES = {
    "Count metrics and areas, with intervals and weights": {"weight": "w", "metrics": "f1,auc,ap"},
    "Other metrics of the order of scores": {"metrics": "eer,ks"},
    "Means over rows, such as `brier` and `log_loss`": {"metrics": "brier,log_loss"},
    "`ece` and the calibration fits": {"metrics": "ece,calibration_slope"},
    "Slices, folds and several models": {"by": "g", "fold": "k", "score": ["smooth", "tied"]},
    "Many classes, from hard predictions": {
        "truth": "k",
        "predicted": "said",
        "score": None,
        "positive": None,
    },
    "A column for each class or label": {
        "probabilities": ["smooth", "tied"],
        "classes": ["ill", "well"],
        "score": None,
    },
    "Paired tests of hard predictions": {
        "truth": "k",
        "predicted": ["said", "c"],
        "score": None,
        "positive": None,
    },
    "Paired tests of scores": {"score": ["smooth", "tied"]},
    "The bootstrap": {"interval": "bootstrap", "replicates": 10},
    "Clusters": {"cluster": "k"},
    "A stated `prevalence`": {"prevalence": 0.1},
    "Several thresholds, and bands": {"threshold": [0.2, 0.6]},
    "`scan`": {"scan": "g"},
    "Choosing a threshold": {"maximize": "f1", "replicates": 10},
    "Thinned curves and the report": {},
}


def supports(evaluate, feature):
    try:
        result = evaluate(data(), **{**BINARY, "score": "smooth", **FEATURES[feature]})
    except (rs.InputError, TypeError, KeyError):  # Refused, not offered, or done in memory.
        return "no"
    if feature.startswith("Thinned"):
        assert result.sweep().thinned().roc().y[-1] == 1
    tested = result.comparisons["p"] if feature.startswith("Paired") else result.table["low"]
    return "yes" if tested.is_not_null().any() else "no"


def documented(engine):
    page = (Path(__file__).parent.parent.parent / "docs/scale.md").read_text()
    heading, _, *rows = (
        line.split("|")[1:-1] for line in page.splitlines() if line.startswith("|")
    )
    return {row[0].strip(): row[heading.index(f" {engine} ")].strip() for row in rows}


def in_memory(frame, **arguments):
    return (rs.threshold if "maximize" in arguments else rs.evaluate)(frame, **arguments)


def streamed(frame, truth, score, positive, weight=None, *, bins=None, **arguments):
    stream = rs.Accumulator(positive=positive, bins=bins, classes=arguments.pop("classes", None))
    others = {x: frame[arguments.pop(x)] for x in ("predicted", "probabilities") if x in arguments}
    stream.update(frame[truth], score and frame[score], weight and frame[weight], **others)
    return stream.result(**arguments)


@pytest.mark.parametrize(
    ("engine", "run"),
    [("Memory", in_memory), ("Stream", streamed), ("Stream in bins", partial(streamed, bins=4096))],
)
def test_the_manuals_table_is_true_of_memory_and_streams(engine, run):
    assert {feature: supports(run, feature) for feature in FEATURES} == documented(engine)


class TestTheManualsTable:
    @pytest.mark.parametrize(
        ("evaluate", "engine"), [("parquet", "Disk"), ("spark", "Spark")], indirect=["evaluate"]
    )
    def test_it_is_true_beyond_memory(self, evaluate, engine):
        assert {feature: supports(evaluate, feature) for feature in FEATURES} == documented(engine)


def test_spark_executors_may_be_other_processes():
    with session("local-cluster[2,1,1024]") as cluster:
        found = rs.evaluate(
            cluster.createDataFrame(data().to_arrow()), **CASES["weights and counts"]
        )
    assert numbers(found) == close(numbers(rs.evaluate(data(), **CASES["weights and counts"])))


@pytest.mark.parametrize(
    "failure", [None, OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]
)
def test_the_spill_file_is_gone_whatever_happens(tmp_path, monkeypatch, failure):
    opened, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(disk, "bytes_per_row", lambda _: 5000)
    monkeypatch.setattr(
        tempfile,
        "TemporaryFile",
        lambda **options: opened.append(make(dir=tmp_path, **options)) or opened[-1],
    )

    def fail(*_):
        raise failure

    if failure is None:
        rs.evaluate(data().lazy(), **BINARY, score="smooth", memory="1MB")
        gc.collect()
    else:
        monkeypatch.setattr(disk._Spill, "append", fail)
        full = isinstance(failure, OSError)
        with pytest.raises(
            rs.InputError if full else KeyboardInterrupt,
            match="No space left.*TMPDIR" if full else None,
        ):
            rs.evaluate(data().lazy(), **BINARY, score="smooth", memory="1MB")
    assert [file.closed for file in opened] == [True]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", [1, 37, 900])
@pytest.mark.parametrize("weight", [None, "w"])
def test_batching_and_merging_a_stream_change_nothing(size, weight):
    frame, halves = data(), [rs.Accumulator(positive="ill") for _ in range(2)]
    for at, batch in enumerate(frame.iter_slices(size)):
        halves[at % 2].update(batch["y"], batch["tied"], weight and batch[weight])
    stream = halves[0].merge(pickle.loads(pickle.dumps(halves[1])))
    known = rs.evaluate(frame, **BINARY, score="tied", weight=weight, metrics=names())
    assert numbers(stream.result(metrics=names())) == close(numbers(known), 1e-9)


def test_a_stream_measures_a_new_area_unless_it_is_binned():
    truth, score = sample(300, digits=1)
    exact, binned = rs.Accumulator(), rs.Accumulator(bins=4096)
    for stream in (exact, binned):
        stream.update(truth, score)
        with pytest.raises(rs.InputError, match="missed cannot be computed"):
            stream.result(metrics=missed)
    found = exact.result(metrics=MIDPOINT_PRECISION)[MIDPOINT_PRECISION]
    assert found.value == close(plain_midpoint_precision(truth, score))
    with pytest.raises(rs.InputError, match="midpoint_precision cannot be computed"):
        binned.result(metrics=MIDPOINT_PRECISION)


def test_a_stream_copies_its_batches_and_survives_a_refused_one():
    stream, buffer = rs.Accumulator(positive="b"), np.array([1.0, 2.0])
    stream.update(["a", "b"], buffer)
    buffer[:] = 2, 1
    with pytest.raises(rs.InputError, match="'c' here, but was 'a'"):
        stream.update(["c", "b"], buffer)
    assert (len(stream), stream.result()["auc"].value) == (2, 1)


@pytest.mark.parametrize("threshold", [None, 0.123])
def test_fixed_memory_stays_within_its_stated_bound(threshold):
    truth, score = sample(60_000)
    results, metrics = [], ["auc", "ap", "auc@fpr=0.1", "f1", "tp"]
    for batches in (3, 50):
        stream, other = (rs.Accumulator(bins=4096, threshold=threshold) for _ in range(2))
        for at, rows in enumerate(np.array_split(np.arange(60_000), batches)):
            (stream if at % 2 else other).update(truth[rows], score[rows] * 8 - 4)
        results.append(stream.merge(other).result(metrics=metrics))
        assert len(pickle.dumps(stream)) < 4096 * 60
    exact = rs.evaluate(truth=truth, score=score * 8 - 4, threshold=threshold, metrics=metrics)
    assert numbers(results[0]) == numbers(results[1])
    for name in metrics:
        bound = results[0].input["error_bounds"].get(name, 0)
        assert abs(results[0][name].value - exact[name].value) <= bound < 0.005
    assert "within" in results[0]["auc"].note
    with pytest.raises(rs.InputError, match="guaranteed"):
        stream.result(metrics="eer")


def test_models_with_different_rows_are_not_compared_on_disk(monkeypatch):
    monkeypatch.setattr(disk, "bytes_per_row", lambda _: 5000)
    gate = {"baseline": "smooth", "no_worse": {"auc": 0.5}, "interval": None}
    result = rs.evaluate(data().lazy(), **CASES["models with gaps"], **gate, memory="1MB")
    assert result.comparisons["difference"].is_nan().all()
    assert result.gate.status == "inconclusive"
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_csv_in_pieces_keeps_quoted_lines_whole_and_numbers_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "bytes_per_row", lambda _: 10**5)
    monkeypatch.setattr("rocsweep.readers.files._CHUNK", 12)
    path, roles = tmp_path / "data.csv", {"truth": "y", "score": "s", "memory": "1MB"}
    path.write_text("A title\ny;s;note\n" + '0;0,1;"two\nlines"\n\n1;0,9;x\n' * 20)
    result = rs.evaluate(path, **roles)
    assert (result.input["engine"], result.input["rows"], result["auc"].value) == ("disk", 40, 1)
    path.write_text("y,s\n" + "0,1\n1,2\n" * 20 + "1,?\n")
    with pytest.raises(rs.InputError, match=r"row 41 of the data \(line 42 "):
        rs.evaluate(path, **roles)
