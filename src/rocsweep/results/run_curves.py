"""The curves of a result for search runs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core.types import Array
from rocsweep.metrics import RANKINGS
from rocsweep.results.deferred import Borrowed, Deferred
from rocsweep.samples.queries import QuerySample
from rocsweep.samples.sample import Detail

_MOST_BARS, _MOST_STORED = 600, 2000
RECALL_LEVELS = np.arange(11) / 10


class ByDepth(NamedTuple):
    depths: Array
    precision: Array
    recall: Array


class Gaps(NamedTuple):
    """One run less another on each query, greatest first, thinned to a few hundred bars."""

    edges: Array
    heights: Array
    wins: int
    losses: int


def _means(run: QuerySample, names: Sequence[str]) -> Array:
    found = run.estimate([RANKINGS[name] for name in names], Detail.VALUE)
    return np.array([each.value for each in found])


class RunCurves(Deferred[QuerySample]):
    def __init__(
        self,
        runs: Mapping[str, QuerySample],
        metrics: Sequence[str],
    ) -> None:
        super().__init__(Borrowed(runs))  # A ranking holds none of the caller's arrays.
        self._runs, self._metrics = list(runs), metrics
        self.rivals: Sequence[tuple[str, str]] = ()  # the pairs that figures and tables are made of
        self.interpolates = not any(
            x.obstacle(RANKINGS["iprec@recall=0"], "") for x in runs.values()
        )

    def by_depth(self, run: str) -> ByDepth:
        def make(runs: Mapping[str, QuerySample]) -> ByDepth:
            deepest = max(each.run.retrieved.max() for each in runs.values())
            depths = np.unique(np.geomspace(1, max(deepest, 2), 24).round().astype(int))
            means = (
                _means(runs[run], [f"{name}@{n}" for n in depths])
                for name in ("precision", "recall")
            )
            return ByDepth(depths, *means)

        return self._once(("depths", run), make)

    def interpolated(self, run: str) -> Array:
        """The precision at each of `RECALL_LEVELS`."""
        names = [f"iprec@recall={level}" for level in RECALL_LEVELS]
        return self._once(("interpolated", run), lambda runs: _means(runs[run], names))

    @property
    def default_metric(self) -> str:
        return next(iter(self._metrics), "map")

    def gaps(self, pair: tuple[str, str], name: str) -> Gaps:
        def make(runs: Mapping[str, QuerySample]) -> Gaps:
            a, b = (runs[each].per_query(RANKINGS[name]) for each in pair)
            gaps = -np.sort(np.nan_to_num(b - a))
            edges = np.unique(np.linspace(0, len(gaps), _MOST_BARS + 1).astype(int))
            wins, losses = int((gaps > 1e-12).sum()), int((gaps < -1e-12).sum())
            return Gaps(edges, gaps[(edges[:-1] + edges[1:]) // 2], wins, losses)

        return self._once(("gaps", pair, RANKINGS[name].key), make)

    def losses(self, pair: tuple[str, str], name: str) -> list[tuple[str, float, float]]:
        """Each query on which the first run is worse, with both values; the greatest loss first."""

        def make(runs: Mapping[str, QuerySample]) -> list[tuple[str, float, float]]:
            metric, first = RANKINGS[name], runs[pair[0]]
            a, b = (runs[each].per_query(metric) for each in pair)
            gaps = b - a if metric.better == "lower" else a - b
            order = np.argsort(gaps, kind="stable")[: np.count_nonzero(gaps < -1e-12)]
            ids = first.name(first.rows.query[order])
            return list(zip(ids, a[order].tolist(), b[order].tolist(), strict=True))

        return self._once(("losses", pair, name), make)

    def _stored(self, made: object) -> object:
        return made[:_MOST_STORED] if isinstance(made, list) else made

    def _make_all(self) -> None:
        for run in self._runs:
            self.by_depth(run)
            if self.interpolates:
                self.interpolated(run)
        for pair in self.rivals:
            self.losses(pair, self.default_metric)
            for name in self._metrics or [self.default_metric]:
                self.gaps(pair, name)
