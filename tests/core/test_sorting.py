import multiprocessing
import os
import platform
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support import close, pairwise_auc, rows, sample

import rocsweep as rs
from rocsweep.core import threads
from rocsweep.core.ordering import Ordering, pick
from rocsweep.core.scratch import reusing_buffers, scratch
from rocsweep.readers.codes import factorise

ANY_SCORES = st.one_of(
    *(
        arrays(kind, st.integers(2, 40), elements=st.floats(allow_nan=False, width=width, **limits))
        for kind, width in (("f4", 32), ("f8", 64))
        for limits in ({}, {"min_value": -8, "max_value": 8}, {"min_value": -0.0, "max_value": 1})
    ),
    arrays("i8", st.integers(2, 40)),
    arrays("u8", st.integers(2, 40)),
)


@pytest.mark.parametrize("block", [2, None, 1 << 16])
@given(score=ANY_SCORES, seed=st.integers(0, 99))
def test_any_scores_give_the_pairwise_auc_and_their_own_thresholds(block, monkeypatch, score, seed):
    monkeypatch.setattr(threads, "BLOCK", block or len(score) // 4 + 1)
    truth = np.random.default_rng(seed).permutation(len(score)) % 2 == 0
    sweep = rs.sweep(truth, score)
    assert sweep["auc"] == close(pairwise_auc(truth, score))
    assert sweep.roc().thresholds[1:].tolist() == np.unique(score)[::-1].tolist()


@given(ANY_SCORES)
def test_packed_row_numbers_give_a_true_descending_order(tiny_blocks, score):
    order = Ordering(score).order
    assert sorted(order) == list(range(len(score)))
    assert score[order].tolist() == sorted(score.tolist(), reverse=True)


@pytest.mark.parametrize("shape", [(500,), (5, 100)])
def test_scores_that_differ_only_in_their_last_bits_are_ordered(shape):
    score = 1 + np.random.default_rng(0).integers(0, 300, shape) * 2.0**-52
    assert np.array_equal(pick(score, Ordering(score).order), -np.sort(-score))


@pytest.mark.parametrize("digits", [0, 2, 5, None])
@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_full_size_blocks_with_straddling_ties_agree_with_ranks(digits, kind):
    from scipy.stats import mannwhitneyu

    truth, score = sample(300_000, digits=digits)
    score = (score * 8 - 4).astype(kind)
    u = mannwhitneyu(score[truth].astype(float), score[~truth].astype(float)).statistic
    assert rs.auc(truth, score) == close(u / truth.sum() / (~truth).sum())


@given(rows(least=9), st.sampled_from([1, -1]))
def test_scores_that_come_sorted_give_the_pairwise_auc(monkeypatch, data, direction):
    truth, score = data[0], np.sort(data[1] - 0.5)[::direction]
    monkeypatch.setattr(threads, "BLOCK", len(truth) // 4 + 1)
    assert rs.auc(truth, score) == close(pairwise_auc(truth, score))


@pytest.mark.parametrize("kind", ["f8", "i2", "U7", "S4", "?", "u8"])
def test_factorising_agrees_with_unique(kind):
    values = np.random.default_rng(0).geometric(0.3, 40_000).astype(kind)
    codes, distinct = factorise(values)
    assert np.array_equal(distinct, np.unique(values))
    assert np.array_equal(distinct[codes], values)


@pytest.mark.parametrize("digits", [0, None])
def test_an_auc_takes_little_more_memory_than_its_input(digits, monkeypatch):
    monkeypatch.setenv("ROCSWEEP_THREADS", "2")
    truth, score = sample(4_000_000, digits=digits)
    tracemalloc.start()
    rs.auc(truth, score)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.25 * (truth.nbytes + score.nbytes)


def large_auc(_=None):
    return rs.auc(*sample(200_000))


def test_callers_may_be_threads():
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(large_auc, range(12))) == {large_auc()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_work_after_a_fork():
    before = large_auc()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_auc).get(60) == before


def test_the_number_of_threads_follows_affinity_and_the_environment(monkeypatch):
    monkeypatch.delenv("ROCSWEEP_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 5, 7}, raising=False)
    assert threads.available() == 3
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr(threads, "cpu_quota", lambda: 64)
    assert threads.available() == 8
    monkeypatch.setenv("ROCSWEEP_THREADS", "1")
    assert threads.available() == 1
    monkeypatch.setenv("ROCSWEEP_THREADS", "many")
    with pytest.raises(rs.InputError, match="ROCSWEEP_THREADS"):
        threads.available()


def test_importing_loads_nothing_heavy_but_numpy():
    code = "import sys, rocsweep.sklearn as m; m.f1_score([0, 1], [1, 1]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"polars", "scipy", "matplotlib", "rich", "sklearn"} & set(loaded.stdout.split())


def test_a_scratch_buffer_is_lent_again_only_when_no_view_of_it_is_left():
    with reusing_buffers():
        first = scratch((50_000,))
        address, view = first.ctypes.data, first[::-1][:9].view(np.int64)
        del first
        assert not np.shares_memory(scratch((50_000,)), view)
        del view
        assert scratch((100, 400), np.int32).ctypes.data == address


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's allocator")
def test_importing_leaves_the_allocator_as_it_was():
    code = """import numpy as np, psutil, rocsweep as rs
rs.auc([0, 1], [1, 2]), rs.evaluate(truth=[0, 1], score=[1, 2])
before = psutil.Process().memory_info().rss
arrays = [np.ones(10**6) for _ in range(30)]
del arrays[:-1]
print(psutil.Process().memory_info().rss - before)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert int(done.stdout) < 20e6
