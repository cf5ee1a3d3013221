"""Laws that every declared metric obeys. A new metric is tested here without being named."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import close, names, numbers, rows, sample, table

import rocsweep as rs
from rocsweep.core import threads
from rocsweep.metrics import BINARY, CATALOGUES, CLASSES
from rocsweep.metrics.catalogue import examples

ALL = names()
SEEDS = st.integers(0, 999)


def everything(truth, score, metrics=ALL, **arguments):
    return numbers(rs.evaluate(truth=truth, score=score, metrics=metrics, **arguments))


@given(rows(), SEEDS)
def test_the_order_of_rows_changes_nothing(data, seed):
    truth, score = data
    order = np.random.default_rng(seed).permutation(len(truth))
    assert everything(truth[order], score[order]) == close(everything(truth, score), 1e-7)


@given(rows())
def test_an_increasing_transform_of_the_scores_changes_nothing(data):
    truth, score = data
    ranked = names("counts", "scores")
    moved = everything(truth, np.exp(9 * score) - 50, ranked, threshold=np.exp(4.5) - 50)
    assert moved == close(everything(truth, score, ranked, threshold=0.5))


@given(rows())
def test_lower_undoes_negated_scores(data):
    truth, score = data
    ranked = names("counts", "scores")
    assert everything(truth, -score, ranked, lower=True, threshold=-0.5) == close(
        everything(truth, score, ranked, threshold=0.5)
    )


@given(rows(), SEEDS)
def test_counts_equal_repeated_rows(data, seed):
    truth, score = data
    count = np.append([1, 2], np.random.default_rng(seed).integers(0, 4, len(truth) - 2))
    assert everything(truth, score, count=count) == close(
        everything(truth.repeat(count), score.repeat(count)), 1e-7
    )


@given(rows(), SEEDS, st.sampled_from([2.0**-300, 0.25, 2.0**60, 2.0**-600]))
def test_rescaling_weights_changes_no_rate_or_interval(data, seed, factor):
    truth, score = data
    weight = np.random.default_rng(seed).integers(1, 9, len(truth)) / 4
    rates = [
        name for name in ALL if name not in ("tp", "fp", "fn", "tn", "precision@10", "recall@10")
    ]
    assert everything(truth, score, rates, weight=weight * factor) == close(
        everything(truth, score, rates, weight=weight), 1e-7
    )


@given(rows())
def test_weights_of_one_are_no_weights(data):
    assert everything(*data, weight=np.ones(len(data[0]))) == close(everything(*data), 1e-7)


@given(rows(), rows())
def test_a_sum_of_sweeps_is_the_sweep_of_the_joined_data(first, second):
    added, whole = rs.sweep(*first) + rs.sweep(*second), rs.sweep(*map(np.append, first, second))
    for name in names("scores"):
        assert added[name] == close(whole[name]), name
    assert added.roc().thresholds.tolist() == whole.roc().thresholds.tolist()
    assert added.at(0.5) == whole.at(0.5)


@pytest.mark.parametrize("weighted", [False, True])
@given(data=rows(least=12))
def test_tiny_blocks_and_any_number_of_threads_give_one_answer(weighted, monkeypatch, data):
    weight = {"weight": np.arange(len(data[0])) % 3 + 1.0} if weighted else {}
    one_block = everything(*data, **weight)
    with monkeypatch.context() as patch:
        patch.setattr(threads, "BLOCK", len(data[0]) // 4 + 1)
        patch.setenv("ROCSWEEP_THREADS", "1")
        one_thread = everything(*data, **weight)
        patch.setenv("ROCSWEEP_THREADS", "5")
        assert everything(*data, **weight) == close(one_thread, 0)
    assert one_thread == close(one_block, 1e-7)


@given(rows())
def test_values_lie_within_their_limits_and_limits_within_the_range(data):
    result = rs.evaluate(truth=data[0], score=data[1], metrics=ALL)
    for row in result.table.iter_rows(named=True):
        lowest, highest = BINARY[row["metric"]].range
        if np.isnan(row["value"]):
            assert row["note"].startswith("undefined: ")
        else:
            assert lowest <= row["low"] <= row["value"] <= row["high"] <= highest, row


@pytest.mark.parametrize("extra", ["none", "weight", "count", "cluster", "prevalence"])
def test_a_slice_in_a_batch_equals_its_rows_alone(extra):
    truth, score = sample(400, digits=2)
    random = np.random.default_rng(1)
    by, other = random.integers(0, 9, 400), np.clip(score + random.normal(0, 0.2, 400), 0.01, 0.99)
    column = {} if extra in ("none", "prevalence") else {extra: random.integers(1, 30, 400)}
    options = {"metrics": ALL, "prevalence": 0.1 if extra == "prevalence" else None}
    whole = rs.evaluate(truth=truth, score={"a": score, "b": other}, by=by, **options, **column)
    for label in (0, 4, 8):
        own = by == label
        models, part = {"a": score[own], "b": other[own]}, {k: v[own] for k, v in column.items()}
        alone = rs.evaluate(truth=truth[own], score=models, **options, **part)
        for frame, columns in (
            ("table", ("value", "low", "high", "n")),
            ("comparisons", ("difference", "se", "p")),
        ):
            batched = getattr(whole, frame).filter(group=str(label)).select(columns).to_numpy()
            assert batched == close(getattr(alone, frame).select(columns).to_numpy(), 1e-7)


def test_a_slice_of_several_classes_in_a_batch_equals_its_rows_alone():
    random = np.random.default_rng(0)
    truth, p, by = (
        random.integers(0, 4, 500),
        random.dirichlet(np.ones(4), 500),
        random.integers(0, 9, 500),
    )
    averages = [
        f"{name}_{average}"
        for name in ("f1", "auc", "ap", "brier")
        for average in ("macro", "micro", "weighted", "per_class")
    ]
    metrics = names(catalogue=CLASSES) + averages
    whole = rs.evaluate(truth=truth, probabilities=p, by=by, metrics=metrics)
    alone = rs.evaluate(truth=truth[by == 3], probabilities=p[by == 3], metrics=metrics)
    batched = whole.table.filter(group="3").select("value", "se", "low", "high").to_numpy()
    assert batched.ravel().tolist() == close(numbers(alone), 1e-7)


@given(rows(), st.sampled_from([np.inf, 0.9]))
def test_every_point_of_a_curve_is_reproduced_by_its_threshold(data, top):
    truth, score = data
    score[0] = top
    sweep = rs.sweep(truth, score)
    curve = sweep.curve("fp", "tp")
    assert (curve.x[0], curve.y[0]) == (0, 0)
    for fp, tp, threshold in zip(curve.x, curve.y, curve.thresholds, strict=True):
        assert table(truth, score, threshold)[:2] == [tp, fp]
        assert [sweep.at(threshold)[cell] for cell in ("tp", "fp", "fn", "tn")] == table(
            truth, score, threshold
        )


@pytest.mark.parametrize("catalogue", CATALOGUES.values())
def test_every_name_parses_back_and_every_metric_is_explained(catalogue):
    for metric in catalogue:
        assert len({catalogue[name].key for name in examples(metric)}) == 1
        assert catalogue[examples(metric)[0].upper()].definition == metric.definition
        assert metric.definition.endswith(".")
        assert metric.use.endswith(".")
