"""The rows of a result, kept as columns so that ten thousand slices cost little more than one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from math import nan, prod
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from rocsweep.core.note import Note
from rocsweep.core.types import Array, Numbers
from rocsweep.samples.sample import HeadToHead
from rocsweep.stats.differences import Difference
from rocsweep.stats.intervals import NO_INTERVAL, Interval
from rocsweep.stats.multiplicity import holm
from rocsweep.stats.statistic import Undefined

THRESHOLD = "threshold"  # in place of a metric, on the row of a threshold that was chosen
OUT_OF_BAG, TEST = "out-of-bag", "test"  # groups, or the ends of their names
REST = "(rest)"  # what a slice or a class is compared with


class Part(Enum):
    """Which rows of the data a row of a result is about."""

    ALL = auto()
    SLICE = auto()
    FOLD = auto()
    MEAN_OF_FOLDS = auto()
    QUERY = auto()
    CUT = auto()  # all of them, at one of several thresholds
    TEST = auto()
    SLICE_TEST = auto()
    OUT_OF_BAG = auto()
    SLICE_OUT_OF_BAG = auto()
    CLASS = auto()


class Place(NamedTuple):
    """Where rows go in a result. For a batch, the position and the group are arrays."""

    position: Numbers = 0
    part: Part = Part.ALL
    group: str | Array | None = None


def group_name(*parts: object) -> str:
    """Such as "rule-in, test"."""
    return ", ".join(str(each) for each in parts if each is not None)


class EstimateRow(NamedTuple):
    """NaN is an undefined value, and None a number that does not apply."""

    part: Part
    model: str
    group: str | None
    label: str | None  # the class, on per-class rows
    metric: str
    threshold: float | None
    value: float
    se: float | None
    low: float | None
    high: float | None
    method: str | None
    n: int
    note: Note | None


class ComparisonRow(NamedTuple):
    part: Part
    a: str
    b: str
    group: str | None
    metric: str
    difference: float
    se: float | None
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    method: str | None
    model: str | None  # whose slices `a` and `b` are, when they are slices
    ratio: float | None  # of metrics that are compared by a factor
    ratio_low: float | None
    ratio_high: float | None
    head_to_head: HeadToHead | None


Row = TypeVar("Row", EstimateRow, ComparisonRow)
_Chunk = Mapping[str, object]  # columns, or single values, that broadcast together

_NUMBERS = ("position", "value", "difference")
_OPTIONAL_NUMBERS = (
    "threshold",
    "se",
    "low",
    "high",
    "p",
    "p_adjusted",
    "ratio",
    "ratio_low",
    "ratio_high",
)


@dataclass(frozen=True, eq=False)
class _Kept(Mapping[str, Array]):
    """Some rows of some columns, each taken only if it is read."""

    whole: Mapping[str, Array]
    rows: Array

    def __getitem__(self, name: str) -> Array:
        return self.whole[name][self.rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole)

    def __len__(self) -> int:
        return len(self.whole)


@dataclass(frozen=True, eq=False)
class Table(Generic[Row]):
    """Rows in order. Select before you iterate: there may be millions."""

    columns: Mapping[str, Array]
    row: ClassVar[type]

    @classmethod
    def of(cls, chunks: Sequence[_Chunk]) -> Self:
        """Rows in order of `position`, and within that in the order of the chunks."""
        shapes: list[tuple[int, ...]] = [
            np.broadcast_shapes(*{x.shape for x in chunk.values() if isinstance(x, np.ndarray)})
            for chunk in chunks
        ]
        ends = np.cumsum([0, *map(prod, shapes)]).tolist()

        def column(name: str) -> Array:
            kind = (
                np.float64
                if name in _NUMBERS + _OPTIONAL_NUMBERS
                else np.int64
                if name == "n"
                else object
            )
            values = np.empty(ends[-1], kind)
            for chunk, shape, start, stop in zip(chunks, shapes, ends, ends[1:], strict=False):
                if isinstance(given := chunk[name], np.ndarray):
                    values[start:stop].reshape(shape)[...] = given
                else:
                    values[start:stop].fill(given)
            return values

        order = column("position").argsort(kind="stable")
        return cls({name: column(name)[order] for name in cls.row._fields})  # type: ignore[attr-defined]

    def __len__(self) -> int:
        return len(self.columns["metric"])

    def __iter__(self) -> Iterator[Row]:
        lists = (
            (
                np.where(np.isnan(values), np.array(None), values)
                if name in _OPTIONAL_NUMBERS
                else values
            ).tolist()
            for name, values in self.columns.items()
        )
        return map(self.row, *lists)

    def where(self, kept: Array) -> Self:
        if isinstance(own := self.columns, _Kept):
            return type(self)(_Kept(own.whole, own.rows[kept]))
        return type(self)(_Kept(own, np.arange(len(self))[kept]))

    def _among(self, name: str, wanted: Sequence[object]) -> Self:
        values, held = self.columns[name].tolist(), set(wanted)
        return self.where(np.fromiter(map(held.__contains__, values), np.bool_, len(values)))

    def about(self, *parts: Part) -> Self:
        return self.where(np.any([self.columns["part"] == part for part in parts], axis=0))

    def of_groups(self, *groups: str | None) -> Self:
        return self._among("group", groups)

    def of_models(self, *models: str | None) -> Self:
        return self._among("model", models)

    def of_metrics(self, *metrics: str) -> Self:
        return self._among("metric", metrics)

    def _distinct(self, name: str) -> list[str]:
        return [each for each in dict.fromkeys(self.columns[name].tolist()) if each is not None]

    @property
    def models(self) -> list[str]:
        return self._distinct("model")

    @property
    def groups(self) -> list[str]:
        return self._distinct("group")

    @property
    def metrics(self) -> list[str]:
        return self._distinct("metric")

    @property
    def methods(self) -> list[tuple[str, str]]:
        """Each method that was used, with each metric that it was used for."""
        pairs = zip(self.columns["method"].tolist(), self.columns["metric"].tolist(), strict=True)
        return [pair for pair in dict.fromkeys(pairs) if pair[0] is not None]


class EstimateTable(Table[EstimateRow]):
    row = EstimateRow

    def per_class(self, wanted: bool) -> Self:
        return self.where(np.not_equal(self.columns["label"], np.array(None)) == wanted)

    def of_classes(self, *labels: str | None) -> Self:
        return self._among("label", labels)

    @property
    def measured(self) -> Self:
        """Without the rows that wait for a threshold."""
        notes = self.columns["note"].tolist()
        waits = (isinstance(note, Undefined) and note.awaits_threshold for note in notes)
        return self.where(~np.fromiter(waits, np.bool_, len(notes)))

    @property
    def overall(self) -> Self:
        """The rows for all the data and all the classes."""
        return self.about(Part.ALL).per_class(False)


class ComparisonTable(Table[ComparisonRow]):
    row = ComparisonRow


@dataclass
class ResultRows:
    """Collects the rows of a result. Arguments may be arrays that broadcast together."""

    _estimates: list[_Chunk] = field(default_factory=list)
    _comparisons: list[_Chunk] = field(default_factory=list)

    def add_estimate(
        self,
        place: Place,
        model: str,
        metric: str,
        value: Numbers,
        n: Numbers,
        interval: Interval = NO_INTERVAL,
        *,
        label: str | Array | None = None,
        threshold: float | None = None,
        note: Note | Array | None = None,
    ) -> None:
        names = {"model": model, "metric": metric, "label": label, "note": note}
        numbers = {"value": value, "n": n, "threshold": nan if threshold is None else threshold}
        self._estimates.append({**place._asdict(), **names, **numbers, **interval._asdict()})

    def add_comparison(
        self,
        place: Place,
        pair: tuple[str | Array, str],
        metric: str,
        difference: Difference,
        *,
        model: str | None = None,
        head_to_head: HeadToHead | None = None,
    ) -> None:
        names = {"a": pair[0], "b": pair[1], "metric": metric, "model": model}
        method = np.where(np.isnan(difference.p), np.array(None), np.array(difference.method))
        found = {"method": method, "head_to_head": head_to_head}
        self._comparisons.append({**place._asdict(), **names, **difference._asdict(), **found})

    def extend(self, other: "ResultRows") -> None:
        self._estimates += other._estimates
        self._comparisons += other._comparisons

    def estimates(self) -> EstimateTable:
        return EstimateTable.of(self._estimates)

    def comparisons(self) -> ComparisonTable:
        """Each metric has families of tests, within which the p-values are adjusted.

        They are the pairs of models on all the data; those in all the slices together; the
        pairs of one model's slices by one column; and one model's slices against the rest.
        """
        families: dict[object, int] = {}

        def family(row: _Chunk) -> int:
            key = row["metric"], row["part"], row["model"] and (row["model"], row["position"])
            return families.setdefault(key, len(families))

        found = ComparisonTable.of([{**x, "p_adjusted": family(x)} for x in self._comparisons])
        adjusted = holm(found.columns["p"], families=found.columns["p_adjusted"])
        return ComparisonTable({**found.columns, "p_adjusted": adjusted})
