"""An accumulator gives the answer of all its batches together."""

import pickle

import numpy as np
import pytest
from engines import BINARY, data, missed
from support import MIDPOINT_PRECISION, close, names, numbers, plain_midpoint_precision, sample

import rocsweep as rs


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
