"""The bootstrap. A replicate is a new count for each row, so nothing is sorted twice."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.types import Array
from rocsweep.progress import progress
from rocsweep.stats.uncertainty import IntervalOptions

Out = TypeVar("Out")
# Draws so many replicates, each a count for every row.
Sampler = Callable[[np.random.Generator, int], Array]

MOST_WORK = 10**11  # replicates times distinct rows


def _of_clusters(count: Array, cluster: Array) -> Sampler:
    codes = np.unique(cluster, return_inverse=True)[1]
    size = int(codes.max()) + 1

    def draw(random: np.random.Generator, batch: int) -> Array:
        return count * tally(random.integers(size, size=(batch, size)), size).take(codes, axis=1)

    return draw


def _within_strata(count: Array, strata: Array) -> Sampler:
    """The rows must be in order of stratum."""
    starts = np.flatnonzero(np.append(True, strata[1:] != strata[:-1]))
    sizes = np.add.reduceat(count, starts).astype(np.int64)
    if sizes.sum() > 6 * len(count):  # A binomial for each row then costs less than a draw a case.
        classes = list(zip(sizes, np.split(count, starts[1:]), strict=True))
        return lambda random, batch: np.hstack(
            [random.multinomial(size, part / size, batch) for size, part in classes]
        )
    row = np.repeat(np.arange(len(count)), count.astype(np.intp))
    first, among = np.repeat(sizes.cumsum() - sizes, sizes), np.repeat(sizes, sizes)

    def draw(random: np.random.Generator, batch: int) -> Array:
        cases = (random.random((batch, len(row))) * among).astype(np.intp) + first
        return tally(row.take(cases), len(count))

    return draw


def _with_both_classes(draw: Sampler, truth: Array) -> Sampler:
    """A replicate that lacks a class is drawn again, as a study that did would be."""

    def again(random: np.random.Generator, batch: int) -> Array:
        drawn = draw(random, batch)
        while (lacking := ~(drawn[:, truth].any(1) & drawn[:, ~truth].any(1))).any():
            drawn[lacking] = draw(random, int(lacking.sum()))
        return drawn

    return again


def sampler(design: SamplingDesign, strata: Array, *, fixed: bool) -> Sampler:
    """Draws as the data were sampled: clusters, rows, or rows in classes of `fixed` size."""
    count = design.count
    assert count is not None
    if design.cluster is not None:
        draw = _of_clusters(count, design.cluster)
    else:
        draw = _within_strata(count, strata if fixed else np.zeros_like(strata))
    two_classes = strata.dtype == np.bool_ and count[strata].any() and count[~strata].any()
    return _with_both_classes(draw, strata) if two_classes else draw


def resample(
    design: SamplingDesign,
    draw: Sampler,
    width: int,
    options: IntervalOptions,
    measure: Callable[[SamplingDesign], Out],
) -> list[Out]:
    """`measure` of each batch of replicates of a sample that holds `width` values.

    Each batch has its own stream of random numbers, so the number of threads changes nothing.
    """
    if width * options.replicates > MOST_WORK:
        raise InputError(
            f"{options.replicates:,} replicates of {width:,} values would take hours; the limit "
            f"is {MOST_WORK:.0e} in all. Ask for fewer replicates, or use the default interval."
        )
    batch = max(1, 2 * threads.BLOCK // width)
    with progress("Resampling", options.replicates) as advance:

        def run(start: int) -> Out:
            size = min(batch, options.replicates - start)
            drawn = draw(np.random.default_rng([options.seed, start]), size)
            advance(size)
            return measure(replace(design, count=drawn))

        return threads.each(run, range(0, options.replicates, batch))
