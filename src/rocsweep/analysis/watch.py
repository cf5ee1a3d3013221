"""Collects the values of slices or classes, to compare each with the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.results.table import REST, Part, Place, ResultRows
from rocsweep.stats import against_rest
from rocsweep.stats.against_rest import Profiles
from rocsweep.stats.statistic import Statistic


@dataclass
class Watch:
    metrics: Sequence[Metric]
    level: float
    _kept: dict[tuple[str, Metric], list[tuple[Array, Profiles]]] = field(default_factory=dict)

    def keep(self, model: str, metric: Metric, place: Place, statistic: Statistic) -> None:
        if statistic.error is not None and metric in self.metrics:
            profiles = Profiles.of(statistic, metric, self.level)
            at = np.arange(len(profiles.values)) if metric.per_class else np.ravel(place.position)
            self._kept.setdefault((model, metric), []).append((at, profiles))

    def add_to(self, rows: ResultRows, part: Part, labels: Sequence[object], first: int) -> None:
        """`first` is the position of the first label's rows."""
        names = np.array([str(label) for label in labels], object)
        for (model, metric), parts in sorted(self._kept.items(), key=self._order):
            at = np.concatenate([positions for positions, _ in parts])
            order = at.argsort()
            joined = Profiles.joined([profiles for _, profiles in parts])
            if len(at) > 1:
                found = against_rest.compare(
                    Profiles(*(x[order] for x in joined)), metric, self.level
                )
                pair = names[at[order] - first], REST
                rows.add_comparison(Place(0, part), pair, metric.name, found, model=model)

    def _order(self, item: tuple[tuple[str, Metric], object]) -> tuple[str, int]:
        (model, metric), _ = item
        return model, self.metrics.index(metric)
