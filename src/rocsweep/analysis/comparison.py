"""Compares models that were measured on the same rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rocsweep.analysis.setup import Analysis
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.sample import RowSample, Sample, side_by_side
from rocsweep.stats import differences, percentiles
from rocsweep.stats.agreement import Agreement
from rocsweep.stats.differences import Difference
from rocsweep.stats.moving_threshold import with_choice
from rocsweep.stats.paired import Paired
from rocsweep.stats.randomisation import randomised
from rocsweep.stats.statistic import Statistic

Pair = tuple[str, str]


class Measured(NamedTuple):
    """One model's statistics, by metric, and their bootstrap replicates if any were drawn."""

    sample: Sample
    statistics: Sequence[Statistic]
    draws: Sequence[Array] | None


def compare(
    analysis: Analysis, measured: Mapping[str, Measured], pairs: Sequence[Pair]
) -> list[list[Difference]]:
    """For each pair, the difference in each metric."""

    @cache
    def agreement(names: tuple[str, ...]) -> Agreement:
        samples = [x for name in names if isinstance(x := measured[name].sample, BinarySample)]
        return side_by_side(samples).total(
            lambda parts: Agreement.of(
                parts[0].strata, [x.flagged for x in parts], parts[0].weighed
            )
        )

    by_metric = [
        _on_metric(analysis, measured, pairs, at, agreement) for at in range(len(analysis.metrics))
    ]

    def of_pair(pair: Pair) -> list[Difference]:
        a, b = (measured[name] for name in pair)
        found = [each[pair] for each in by_metric]
        if a.draws is not None and b.draws is not None and not analysis.randomise:
            found = [
                usual
                if metric.per_class
                else percentiles.difference(x, y, metric, usual, analysis.options.level)
                for x, y, metric, usual in zip(
                    a.draws, b.draws, analysis.metrics, found, strict=True
                )
            ]
        level = not any(np.any(np.abs(each.difference) > 0) for each in found)
        return (
            list(map(differences.of_copies, found))
            if level and a.sample.is_copy_of(b.sample)
            else found
        )

    return list(map(of_pair, pairs))


@np.errstate(all="ignore")
def _on_metric(
    analysis: Analysis,
    measured: Mapping[str, Measured],
    pairs: Sequence[Pair],
    at: int,
    agreement: Callable[[tuple[str, ...]], Agreement],
) -> dict[Pair, Difference]:
    metric, own = analysis.metrics[at], {name: x.statistics[at] for name, x in measured.items()}
    if metric.per_class:
        return dict.fromkeys(pairs, Difference(np.nan))
    able = {name: x for name, x in own.items() if x.error and x.error.influence}
    tested = [(a, b) for a, b in pairs if a in able and b in able]
    found = {}
    if tested and isinstance(shared := measured[tested[0][0]].sample, RowSample):
        one_cut = isinstance(shared, BinarySample) and metric.risk is None
        tallied = partial(agreement, tuple(able)) if one_cut else None
        samples = [x for name in able if isinstance(x := measured[name].sample, RowSample)]
        found = dict(
            zip(tested, _paired(analysis, metric, able, samples, tested, tallied), strict=True)
        )
    return {
        (a, b): found.get((a, b)) or differences.bare(own[a].value, own[b].value, metric)
        for a, b in pairs
    }


def _paired(
    analysis: Analysis,
    metric: Metric,
    statistics: Mapping[str, Statistic],
    samples: Sequence[RowSample],
    pairs: Sequence[Pair],
    agreement: Callable[[], Agreement] | None,
) -> list[Difference]:
    errors = [
        with_choice(each.error, analysis.added_by_choice.get(name, {}).get(metric.name, 0))
        for name, each in statistics.items()
        if each.error is not None
    ]
    position = {name: at for at, name in enumerate(statistics)}
    first, second = np.array([(position[a], position[b]) for a, b in pairs]).T
    values = np.array([each.value for each in statistics.values()])
    rows, weighted = side_by_side(samples), samples[0].design.weight is not None
    paired = Paired(metric, values, errors, rows, weighted, first, second, agreement)
    flips = analysis.randomise and errors[0].jump is not None
    found = randomised(paired, analysis.options) if flips else paired.compare(analysis.options)
    return list(map(found.at, range(len(pairs))))
