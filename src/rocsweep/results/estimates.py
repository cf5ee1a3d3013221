"""Single estimates, and the way to them by model and metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import nan
from typing import Any, Self, SupportsFloat

from rocsweep.core.errors import listing, nearest
from rocsweep.core.types import Label, Numbers
from rocsweep.metrics import CATALOGUES
from rocsweep.metrics.kinds import Traits
from rocsweep.metrics.tasks import Task
from rocsweep.results import wording
from rocsweep.results.table import EstimateRow, EstimateTable
from rocsweep.stats.intervals import Interval


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value with its standard error and interval, which are NaN where there are none.

    It formats, rounds and compares as its value.
    """

    value: float
    se: float = nan
    low: float = nan
    high: float = nan
    method: str | None = None
    note: str | None = None

    @classmethod
    def of(cls, row: EstimateRow) -> Self:
        se, low, high = (nan if each is None else each for each in (row.se, row.low, row.high))
        return cls(
            row.value, se, low, high, row.method, None if row.note is None else str(row.note)
        )

    @classmethod
    def within(cls, value: Numbers, limits: Interval) -> Self:
        """A single value in plain types.

        Args:
            value: The value.
            limits: Its interval.
        """
        se, low, high, method = limits
        named = None if method is None else str(method)
        return cls(float(value), float(se), float(low), float(high), named)

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __round__(self, digits: int | None = None) -> float:
        return round(self.value, digits)

    def __eq__(self, other: object) -> bool:
        return self.value == (other.value if isinstance(other, Estimate) else other)

    def __hash__(self) -> int:
        return hash(self.value)

    def __lt__(self, other: SupportsFloat) -> bool:
        return self.value < float(other)

    def __le__(self, other: SupportsFloat) -> bool:
        return self.value <= float(other)

    def __gt__(self, other: SupportsFloat) -> bool:
        return self.value > float(other)

    def __ge__(self, other: SupportsFloat) -> bool:
        return self.value >= float(other)

    def __str__(self) -> str:
        low, high = (None, None) if self.method is None else (self.low, self.high)
        return wording.estimate(self.value, low, high) + (f": {self.note}" if self.note else "")


@dataclass(frozen=True, eq=False)
class Estimates:
    """Some rows of a result, indexed by model (if there are several) and then by metric."""

    rows: EstimateTable = field(repr=False)
    task: Task
    classes: Sequence[Label] = field(repr=False)

    def keys(self) -> list[str]:
        """The models if there are several, and otherwise the metrics."""
        models = self.rows.models
        return models if len(models) > 1 else self.rows.metrics

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __repr__(self) -> str:
        return f"Estimates({listing(self.keys(), 20)})"

    def __getitem__(self, asked: str | Traits) -> Any:
        """An `Estimate` or, for a per-class metric, a dict with one for each class."""

        def key(spelling: str) -> str:
            metric = CATALOGUES[self.task].get(spelling)
            return spelling if metric is None else metric.key

        name = asked.name if isinstance(asked, Traits) else asked
        models, names = self.rows.models, self.rows.metrics
        if name in models and (len(models) > 1 or name not in names):
            return replace(self, rows=self.rows.of_models(name))
        if len(models) > 1:
            example = f'result["{models[0]}"]["{names[0]}"]'
            raise KeyError(f"Name one of the models {listing(models)} first, as in {example}.")
        found = name if name in names else next((x for x in names if key(x) == key(name)), None)
        if found is None:
            raise KeyError(
                f"{name!r} is not in this result, which has "
                f"{listing(names, 20)}.{nearest(name, names)} Ask for others with `metrics`."
            )
        rows = list(self.rows.of_metrics(found))
        if rows[0].label is None:
            return Estimate.of(rows[0])
        return dict(zip(self.classes, map(Estimate.of, rows), strict=True))
