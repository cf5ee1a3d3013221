"""What is particular to the disk and to Spark, and what the manual says of every engine."""

import errno
import gc
import gzip
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from engines import (
    BINARY,
    as_spark,
    assert_same,
    data,
    in_memory,
    in_small_pieces,
    missed,
    on_disk,
    on_spark,
    session,
)
from support import MIDPOINT_PRECISION, close, numbers, plain_midpoint_precision, sample

import rocsweep as rs
from rocsweep.sources import cluster_ids, disk


@pytest.fixture(scope="class")
def local():
    with session("local[2,2]") as started:  # The second 2 lets a failed task be tried again.
        yield started


@pytest.fixture
def evaluate(request, tmp_path, monkeypatch):
    """Of Polars frames on the engine named, with too little room for them."""
    in_small_pieces(monkeypatch, 6000)
    if request.param == "spark":
        return partial(on_spark, request.getfixturevalue("local"), tmp_path)
    return partial(on_disk, request.param, tmp_path)


on_one_worker = pytest.mark.xdist_group("spark")  # A process has room for one session at a time.
SPARK = pytest.param("spark", marks=on_one_worker)
JOINED = {**BINARY, "id": "id", "score": "p", "metrics": "auc"}


def tables():
    frame = data()
    return {
        "truth": frame.select("id", "y", "g"),
        "old": frame.select("id", p="tied").sort("p"),
        "new": frame.select(pl.col("id").cast(pl.String), "y", p="near").reverse(),
    }


@pytest.mark.parametrize("evaluate", ["parquet", "csv", "lazy", SPARK], indirect=True)
class TestEveryEngine:
    def test_a_new_area_is_right(self, evaluate):
        frame = data()
        found = evaluate(frame, **BINARY, score="tied", metrics=MIDPOINT_PRECISION)
        known = plain_midpoint_precision(frame["y"] == "ill", frame["tied"])
        assert found[MIDPOINT_PRECISION].value == close(known)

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
            ({"interval": "bootstrap"}, "does not support the bootstrap"),
            ({"score": "gaps"}, r"'gaps' has \d+ missing values, the first in row \d"),
            ({"exclude": "unclear"}, "'unclear' is to be excluded"),
            ({"positive": None}, r"'well' \(5\d\d rows\)"),
            ({"id": "k"}, "has 897 rows whose id came before"),
        ],
    )
    def test_what_cannot_be_done_is_refused_by_name(self, evaluate, arguments, message):
        with pytest.raises(rs.InputError, match=message):
            evaluate(data(), **{**BINARY, "score": "smooth", **arguments})

    def test_a_join_gives_the_answer_in_memory(self, evaluate):
        given = tables()
        given["old"] = pl.concat(
            [given["old"][5:], pl.DataFrame({"id": 7, "p": 0.5}, given["old"].schema)]
        )
        with pytest.raises(rs.InputError, match=r"lacks 5 ids .* and adds 1 id \('7'\)"):
            evaluate(given, **JOINED)
        arguments = {**JOINED, "drop_missing": True}
        assert_same(evaluate(given, **arguments), in_memory(given, **arguments))


@pytest.mark.parametrize("evaluate", ["parquet"], indirect=True)
class TestDisk:
    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda x: x.with_columns(y=pl.lit("ill")), r"disagree on 'y' in 5\d\d rows"),
            (lambda x: x.with_columns(pl.col("id") + "x"), "no id in common"),
            (lambda x: pl.concat([x, x[:2]]), "has 2 rows whose id came before"),
        ],
    )
    def test_a_join_counts_its_faults_over_all_rows(self, evaluate, change, message):
        with pytest.raises(rs.InputError, match=message):
            evaluate({**tables(), "new": change(tables()["new"])}, **JOINED)

    def test_tables_and_arrays_pair_by_position(self, evaluate):
        frame, arguments = data(), {**JOINED, "id": "row"}
        given = {"truth": frame.select("y"), "new": frame.select(p="near")}
        assert_same(evaluate(given, **arguments), in_memory(given, **arguments))
        with pytest.raises(rs.InputError, match="cannot be paired by position"):
            evaluate({**given, "new": given["new"][1:]}, **arguments)
        beside = {**BINARY, "score": frame["near"].to_numpy()}
        assert_same(evaluate(frame, **beside), in_memory(frame, **beside))
        with pytest.raises(rs.InputError, match="cannot be paired by position"):
            evaluate(frame[1:], **beside)

    @pytest.mark.parametrize("extra", [{}, {"weight": "w", "cluster": "user", "prevalence": 0.1}])
    def test_calibration_and_decision_curves_are_those_in_memory(self, evaluate, extra):
        found, known = (
            run(data(), **BINARY, score="near", **extra).curves for run in (evaluate, in_memory)
        )
        for curve in ("reliability", "smooth_calibration", "risks", "decisions"):
            assert np.array(getattr(found, curve)("near")) == close(
                np.array(getattr(known, curve)("near")), 1e-7
            )

    def test_bands_are_those_in_memory(self, evaluate):
        found, known = (
            run(data(), **BINARY, score="near", threshold=[0.3, 0.6]).bands()
            for run in (evaluate, in_memory)
        )
        assert found.equals(known)

    def test_a_list_in_each_cell_is_a_column_for_each_class(self, evaluate):
        frame = data().select("k", z=pl.concat_list("^z_.$"))
        assert_same(evaluate(frame, truth="k", logits="z"), in_memory(frame, truth="k", logits="z"))

    def test_a_result_can_be_pickled(self, evaluate):
        result = evaluate(data(), **BINARY, score=["smooth", "gaps"], drop_missing=True)
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_long_lists_count_towards_the_memory_needed():
    frame = pl.DataFrame(
        {"k": np.arange(1000) % 3, "z": np.random.default_rng(0).random((1000, 100))}
    )
    assert (
        rs.evaluate(frame.lazy(), truth="k", logits="z", metrics="accuracy", memory="1MB").input[
            "engine"
        ]
        == "disk"
    )


def test_merged_steps_and_dealt_clusters_keep_standard_errors_within_one_percent(monkeypatch):
    monkeypatch.setattr(cluster_ids, "MOST_CLUSTERS", 1 << 17)
    random, (truth, score) = np.random.default_rng(1), sample(400_000, share=0.05)
    close_by = score + random.normal(size=len(score)) * 0.003
    frame = pl.DataFrame(
        {"y": truth, "a": score, "b": close_by, "user": np.arange(len(score)) // 2}
    )
    for cluster in (None, "user"):
        arguments = {
            "truth": "y",
            "score": ["a", "b"],
            "cluster": cluster,
            "metrics": "auc,ap,eer,recall@fpr=0.01,precision@100",
        }
        found = rs.evaluate(frame.lazy(), memory="10MB", **arguments)
        assert_same(found, rs.evaluate(frame, **arguments))
    assert (found.input["engine"], found.input["clusters"]) == ("disk", 200_000)


@pytest.mark.parametrize("memory", [{}, {"memory": "1MB"}])
def test_sixty_models_in_a_thousand_slices_are_refused(memory):
    truth, score = sample(2000)
    frame = pl.DataFrame(
        {"y": truth, "g": np.arange(2000) // 2, **{f"m{k}": score**k for k in range(1, 61)}}
    )
    with pytest.raises(rs.InputError, match=r"limit is 10,000,000.*`baseline`"):
        rs.evaluate(frame.lazy(), truth="y", score="m*", by="g", **memory)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_compressed_file_is_not_held_in_memory(tmp_path):
    lines = b"".join(b"%d,0.%03d,%s\n" % (k % 2, k + k % 2 * 300, b"x" * 390) for k in range(500))
    with gzip.open(path := tmp_path / "large.csv.gz", "wb", 1) as packed:
        packed.writelines([b"y,s,note\n", *[lines] * 2000])
    program = (
        "import sys, rocsweep as rs\n"
        "result = rs.evaluate(sys.argv[1], truth='y', score='s', memory='50MB')\n"
        "print(result.input['rows'], "
        "open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    (scratch := tmp_path / "scratch").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", program, path],
        capture_output=True,
        check=True,
        env={"TMPDIR": scratch, "POLARS_MAX_THREADS": "2"},
    )
    rows, kilobytes = map(int, done.stdout.split())
    assert (rows, list(scratch.iterdir())) == (1_000_000, [])
    assert kilobytes < 300_000  # The text alone has 400 MB.


@on_one_worker
class TestSpark:
    @pytest.fixture(autouse=True)
    def little_room(self, monkeypatch):
        in_small_pieces(monkeypatch, 1500)

    def test_a_session_may_forbid_persist(self, local, tmp_path, monkeypatch):
        from pyspark.errors import AnalysisException

        def refuse(*_):
            raise AnalysisException("PERSIST TABLE is not supported on serverless compute")

        arguments = {**BINARY, "score": ["smooth", "near"], "metrics": "auc"}
        monkeypatch.setattr(type(local.range(1)), "persist", refuse)
        assert_same(on_spark(local, tmp_path, data(), **arguments), in_memory(data(), **arguments))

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

    def test_nested_fields_and_vectors_of_logits_are_read(self, local, tmp_path):
        truth, score = sample(200)
        logits = np.column_stack([score * 9, score * 10 - 0.5])
        frame = pl.DataFrame({"y": truth, "z": logits.tolist()}).select(out=pl.struct("y", "z"))
        found = rs.evaluate(as_spark(local, tmp_path, frame), truth="out.y", logits="out.z")
        assert numbers(found) == close(numbers(rs.evaluate(truth=truth, logits=logits)), 1e-9)

    def test_a_curve_is_refused_once_the_source_has_been_appended_to(self, local, tmp_path):
        frame, path = as_spark(local, tmp_path / "data", data()), str(tmp_path / "table")
        frame.write.parquet(path)
        result = rs.evaluate(local.read.parquet(path), **BINARY, score="smooth")
        frame.write.parquet(path, mode="append")
        with pytest.raises(rs.InputError, match="data have changed"):
            result.sweep().thinned()

    def test_mistakes_are_named_by_their_ids(self, local, tmp_path):
        arguments = {**BINARY, "score": "smooth", "metrics": "auc"}
        known = in_memory(data(), **arguments, id="id").mistakes().drop("row")
        found = on_spark(local, tmp_path, data(), **arguments, id="id").mistakes()
        assert found.cast(known.schema).rows() == known.rows()
        with pytest.raises(rs.InputError, match="Name a column in `id`"):
            on_spark(local, tmp_path, data(), **arguments).mistakes()

    def test_retried_tasks_change_nothing(self, local, tmp_path):
        def flaky(batches):
            from pyspark import TaskContext

            yield from batches
            if TaskContext.get().attemptNumber() == 0:
                (tmp_path / "failed").touch()
                raise RuntimeError("the first attempt fails")

        frame = as_spark(local, tmp_path / "data", data().select("y", "smooth"))
        local.sparkContext.setLogLevel("OFF")
        found = rs.evaluate(frame.mapInArrow(flaky, frame.schema), **BINARY, score="smooth")
        assert (tmp_path / "failed").exists()
        assert numbers(found) == close(numbers(rs.evaluate(data(), **BINARY, score="smooth")))


FEATURES = {
    "Count metrics and areas, with intervals and weights": {"weight": "w", "metrics": "f1,auc,ap"},
    "Other metrics of the order of scores": {"metrics": "eer,ks"},
    "Means over rows, such as `brier` and `log_loss`": {"metrics": "brier,log_loss"},
    "`ece` and the calibration fits": {"metrics": "ece,calibration_slope"},
    "Slices and folds": {"by": "g", "fold": "k", "score": ["smooth", "tied"]},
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
        "predicted": ["said", "guess"],
        "score": None,
        "positive": None,
    },
    "Paired tests of scores": {"score": ["smooth", "tied"]},
    "The bootstrap": {"interval": "bootstrap", "replicates": 10},
    "Clusters": {"cluster": "user"},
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
    @pytest.mark.parametrize("evaluate", ["parquet", SPARK], indirect=True)
    def test_it_is_true_beyond_memory(self, evaluate, monkeypatch):
        monkeypatch.setattr("rocsweep.sources.spark.ROOM", 10**6)
        assert {x: supports(evaluate, x) for x in FEATURES} == documented("Disk and Spark")


@on_one_worker
def test_spark_executors_may_be_other_processes(tmp_path, monkeypatch):
    in_small_pieces(monkeypatch, 8000)
    arguments = {**BINARY, "score": "tied", "weight": "w", "count": "c", "threshold": 0.3}
    with session("local-cluster[2,1,1024]") as cluster:
        assert_same(
            on_spark(cluster, tmp_path, data(), **arguments), in_memory(data(), **arguments)
        )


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
    assert {file.closed for file in opened} == {True}
    assert not list(tmp_path.iterdir())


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


@pytest.mark.parametrize("room", [3000, 10**6])
@pytest.mark.parametrize(
    "arguments",
    [
        {**BINARY, "score": ["tied", "gaps"], "drop_missing": True, "weight": "w"},
        {**BINARY, "score": ["smooth", "near"], "baseline": "near", "id": "id"},
        {**BINARY, "score": "near", "maximize": "f1", "interval": None},
        {**BINARY, "truth": "unsure", "predicted": "test", "exclude": "unclear"},
        {"truth": "k", "probabilities": "p_*", "id": "id"},
        {"truth": "typed", "predicted": "answer", "drop_missing": True, "id": "id"},
    ],
)
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_disk_lists_the_same_mistakes(arguments, room, kind, tmp_path, monkeypatch):
    in_small_pieces(monkeypatch, room)
    found = on_disk(kind, tmp_path, data(), **arguments).mistakes(60)
    known = in_memory(tmp_path / "data", **arguments).mistakes(60)
    assert len(known) > 10
    assert found.cast(known.schema).rows() == known.rows()


@pytest.mark.parametrize("room", [3000, 10**6])
def test_a_mistake_on_disk_has_its_line_whatever_rows_are_passed_over(room, tmp_path, monkeypatch):
    in_small_pieces(monkeypatch, room)
    lines = ["A title", "y,p", *["1,0.9", "", "0,0.2", "1,"] * 3000, "0,0.99", "1,0.8"]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    result = rs.evaluate(tmp_path / "a.csv", truth="y", score="p", drop_missing=True, memory="1MB")
    assert result.input["engine"] == "disk"
    (where,) = result.mistakes()["where"]
    assert f"line {lines.index('0,0.99') + 1} of" in where


@pytest.mark.parametrize(
    "arguments",
    [
        {"score": "smooth"},
        {"score": ["smooth", "near"], "weight": "w", "metrics": [missed]},
        {"score": ["smooth", "near"], "prevalence": 0.1, "count": "c"},
        {"score": "near", "cluster": "user", "by": "g"},
        {"correct": ["mark", "marked"], "drop_missing": True},
    ],
)
def test_means_over_blocks_of_rows_are_those_of_all_the_rows(arguments, monkeypatch):
    if "score" in arguments:
        arguments = {**BINARY, "preset": "calibration", **arguments}
    whole = in_memory(data(), **arguments)
    monkeypatch.setattr("rocsweep.core.threads.BLOCK", 100)
    found = in_memory(data(), **arguments)
    assert numbers(found) == close(numbers(whole))
    assert found.comparisons["se"].to_list() == close(whole.comparisons["se"].to_list())


def test_mistakes_of_a_file_that_has_changed_are_refused(tmp_path, monkeypatch):
    in_small_pieces(monkeypatch)
    result = on_disk("parquet", tmp_path, data(), truth="k", predicted="said")
    data().with_columns(said="guess").write_parquet(tmp_path / "data")
    with pytest.raises(rs.InputError, match="have changed"):
        result.mistakes()
