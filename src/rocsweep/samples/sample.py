"""What every sample can do, and what more it can do if it has its rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import Cells
from rocsweep.core.design import Amounts, SamplingDesign
from rocsweep.core.errors import listing
from rocsweep.core.lazy import cached_property
from rocsweep.core.ordering import taken
from rocsweep.core.parts import AtHand, Parts
from rocsweep.core.probability import within_unit
from rocsweep.core.scores import Scores, joined
from rocsweep.core.stored import Stored
from rocsweep.core.types import Array, Label, Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import Need, columns_needed
from rocsweep.stats.clusters import clustered
from rocsweep.stats.statistic import Statistic

Other = TypeVar("Other", bound="RowSample")
Cuts: TypeAlias = tuple[tuple[str, float], ...]


class Detail(Enum):
    """How much is wanted of a statistic."""

    VALUE = auto()
    ERROR = auto()
    INFLUENCE = auto()  # the error, and what each row adds to it, as paired tests need

    @property
    def for_rows(self) -> "Detail":
        """What is wanted of a statistic that another's error is made from."""
        return self if self is Detail.VALUE else Detail.INFLUENCE


class HeadToHead(NamedTuple):
    """The rows that one model wins, ties and loses, and the most it gains and loses on any."""

    wins: int
    ties: int
    losses: int
    gained: list[tuple[str, float]]
    lost: list[tuple[str, float]]


class Answers(NamedTuple):
    """How a model did on each row."""

    wrong: Array
    sureness: Array | None  # higher where the model was surer of its answer
    describe: Callable[[int], dict[str, object]]  # classes are given by their positions


class Sample(ABC):
    """One model's outputs with the truth. A leading axis makes it a batch of samples."""

    # Several thresholds in place of one, by name, on the user's scale: those of its slices or
    # labels if it `decides`, and otherwise those between its bands.
    cuts: Cuts = ()

    @property
    @abstractmethod
    def cases(self) -> Numbers:
        """The number of observations."""

    @abstractmethod
    def estimate(self, metrics: Sequence[Metric], detail: Detail) -> list[Statistic]:
        """A statistic for each metric. Its only `obstacle` may be that it needs scores."""

    @abstractmethod
    def obstacle(self, metric: Metric, name: str) -> str | None:
        """Why this sample, of the model so named, cannot give the metric; or None if it can."""

    @property
    def has_scores(self) -> bool:
        """Without them, a metric that needs them is undefined."""
        return False

    @property
    def decides(self) -> bool:
        """False for scores that wait for a threshold."""
        return True

    @property
    def stated_threshold(self) -> float | None:
        """The threshold in use, on the scale of the user's scores."""
        return None

    def threshold_for(self, metric: Metric) -> float | None:
        """Where the scores are cut for this metric, on the user's scale."""
        return self.stated_threshold if Need.DECISIONS in metric.needs else None

    def confusion(self) -> Cells | None:
        """The tallies of true against predicted class, if each row has one of each."""
        return None

    def cases_by_class(self) -> Numbers:
        """The number of observations behind each class's value."""
        return np.expand_dims(self.cases, -1)

    def is_copy_of(self, other: Self) -> bool:
        """Whether both have the very same scores. Hard predictions can agree by chance."""
        return False

    def head_to_head(self, other: Self, metric: Metric) -> HeadToHead | None:
        """Where each row has a value of its own: how this sample fares against another."""
        return None


_Field: TypeAlias = Array | Scores | Mapping[str, Array] | None


@dataclass(frozen=True)
class RowColumns:
    """Everything that a sample knows of its rows.

    Subclasses only declare fields. The methods here reach them all, so none can be forgotten when
    rows are sliced, merged or resampled.
    """

    def _columns(self) -> dict[str, _Field]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def take(self, rows: Array | slice) -> Self:
        def some(column: _Field) -> _Field:
            if isinstance(column, Mapping):
                return {name: taken(values, rows) for name, values in column.items()}
            if isinstance(column, np.ndarray):
                return taken(column, rows)
            return column and column.take(rows)

        return replace(self, **{name: some(each) for name, each in self._columns().items()})

    def followed_by(self, others: Sequence[Self]) -> Self:
        def stacked(columns: Sequence[Any]) -> _Field:
            if isinstance(first := columns[0], Mapping):
                return {name: joined([each[name] for each in columns]) for name in first}
            if isinstance(first, Scores):
                return Scores(joined([each.values for each in columns]), (first.low, first.high))
            return None if first is None else joined(columns)

        parts = [each._columns() for each in (self, *others)]
        return replace(self, **{name: stacked([x[name] for x in parts]) for name in parts[0]})

    def arrays(self) -> Iterator[Array]:
        for column in self._columns().values():
            if isinstance(column, Mapping):
                yield from column.values()
            elif column is not None:
                yield column.values if isinstance(column, Scores) else column


@dataclass(frozen=True)
class RowSample(Sample):
    """A sample that has its rows, and so can be sliced, clustered, paired and resampled.

    Where the rows are `stored` beyond memory, each part of them is a sample of this same kind, and
    `rows` has only a few specimens, the extremes among them. So whatever depends on all the rows
    is a total over the `parts`.
    """

    if TYPE_CHECKING:  # Subclasses have these as fields.

        @property
        def rows(self) -> RowColumns: ...

        @property
        def design(self) -> SamplingDesign: ...

    stored: Stored[Any] | None = field(default=None, kw_only=True)

    @property
    def parts(self) -> Parts[Self]:
        return AtHand(self) if self.stored is None else self.stored

    @property
    def in_blocks(self) -> Parts[Self]:
        """Parts that are small enough to stay in cache, for formulas that go row by row."""
        *batch, size = self.strata.shape
        if self.stored is not None or batch or size <= 2 * threads.BLOCK:
            return self.parts
        starts = range(0, size, threads.BLOCK)
        return AtHand(*(self.take(slice(at, at + threads.BLOCK)) for at in starts))

    def changed(self, change: Callable[[Self], Other]) -> Other:
        """With a change that goes row by row, made to every part."""
        if self.stored is None:
            return change(self)
        return replace(change(self.specimens), stored=self.stored.map(change))

    @property
    def specimens(self) -> Self:
        return self if self.stored is None else replace(self, stored=None)

    def of_parts(self, parts: Parts[Self]) -> Self:
        """The sample that these parts make up. This one is of the same kind."""
        if isinstance(parts, Stored):
            return replace(self, stored=parts)
        first, *others = parts.fetched()
        design = first.design.followed_by([x.design for x in others])
        return first._with(first.rows.followed_by([x.rows for x in others]), design)

    @property
    @abstractmethod
    def strata(self) -> Array:
        """Each row's class, or the same for all rows if they have none."""

    @property
    def classes_are_fixed(self) -> bool:
        """Whether the classes' shares were stated, so that they do not vary between samples."""
        return False

    @property
    def cases(self) -> Numbers:
        return self.amounts.cases if self.stored else self.design.cases(self.strata.shape[-1])

    @cached_property
    def amounts(self) -> Amounts:
        return self.parts.total(lambda part: part.design.amounts(part.strata.shape[-1]))

    def _clustered(self, statistics: list[Statistic]) -> list[Statistic]:
        return statistics if self.design.cluster is None else clustered(statistics, self.parts)

    def answers(self) -> Answers | None:
        """None if the model gives none, as with scores that wait for a threshold."""
        return None

    def vectors(self, metrics: Sequence[Metric]) -> list[Array]:
        """Rows that agree in their stratum and in all of these are alike to the metrics."""
        return [vector for each in self.rows.arrays() for vector in each.reshape(len(each), -1).T]

    def take(self, rows: Array | slice) -> Self:
        return self._with(self.rows.take(rows), self.design.take(rows))

    def under(self, design: SamplingDesign) -> Self:
        """The same rows with other weights, counts or clusters."""
        return self._with(self.rows, design)

    def shared_with(self, other: Self) -> Self:
        """Only the rows that another model of the same data has too."""
        shared = self.specimens._shared_with(other.specimens)
        if self.stored is None or other.stored is None:
            return shared
        both = self.stored.beside([other.stored])
        return replace(shared, stored=both.map(lambda each: each[0]._shared_with(each[1])))

    def _shared_with(self, other: Self) -> Self:
        count = other.design.count
        return self if count is None else self.under(self.design.only(count > 0))

    def _has_equal(self, other: Self, values: Callable[[Self], Array | None]) -> bool:
        def equal(both: Sequence[Self]) -> bool:
            first, second = map(values, both)
            return first is not None and second is not None and np.array_equal(first, second)

        return side_by_side([self, other]).total(equal, bool.__and__)

    def _with(self, rows: RowColumns, design: SamplingDesign) -> Self:
        assert self.stored is None
        return replace(self, rows=rows, design=design)  # type: ignore[call-arg]


def side_by_side(samples: Sequence[Other]) -> Parts[Sequence[Other]]:
    """Several models on the same rows, a part at a time."""
    return samples[0].parts.beside([each.parts for each in samples[1:]])


def lacks_scores(name: str) -> str:
    return f"{name} has hard predictions, and this needs `score` or `probabilities`"


def lacks_columns(metric: Metric, held: Mapping[str, Array]) -> str | None:
    absent = [name for name in columns_needed(metric) if name not in held]
    return f"it needs the column {absent[0]!r}, so give `data` that has one" if absent else None


@dataclass(frozen=True)
class Units:
    """What kind of number a model's scores are."""

    logits: bool = False
    levels: Sequence[Label] = ()  # a score is a position among these, from 1
    limits: Sequence[str] = ()  # cells such as "<0.3", which tie at that end
    marker: bool = False  # a measurement, whose range says nothing of where to cut it

    def not_probabilities(self, name: str, low: float, high: float) -> str | None:
        """Why scores of this range give no probabilities, or None if they do."""
        if self.limits or self.levels:
            cells = listing(map(repr, self.limits or self.levels), 3)
            return f"{name} has cells such as {cells}, which are not probabilities"
        if self.logits or within_unit(low, high):
            return None
        return (
            f"{name} runs from {low:.4g} to {high:.4g}, so it is not a probability. "
            "If it holds log-odds, give it as `logits`"
        )


PLAIN_NUMBERS = Units()
