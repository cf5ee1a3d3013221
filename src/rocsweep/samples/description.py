"""What was read, and how. A result keeps this, and words it or makes it a dict only when asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from rocsweep.core.note import Note
from rocsweep.core.ranking import Rules
from rocsweep.core.types import Label

GroupRole: TypeAlias = Literal["by", "scan", "fold"]
AmountRole: TypeAlias = Literal["weight", "count", "fp_cost", "fn_cost"]
Role: TypeAlias = AmountRole | Literal["cluster"] | GroupRole  # of a column beside the models'
Reason: TypeAlias = Literal["missing", "excluded", "with zero weight"]  # to leave a row out
Why: TypeAlias = Literal["given", "probabilities", "logits", "unit range", "both signs"]  # of a cut
ClassifierTask: TypeAlias = Literal["binary", "classes", "labels", "marks"]
Engine: TypeAlias = Literal["disk", "Spark", "bins"]


class Unanswered(NamedTuple):
    rows: int
    by_class: Mapping[Label, int]


@dataclass(frozen=True)
class RowCounts:
    used: int
    observations: int  # that the rows used stand for
    left_out: Mapping[Reason, int] = field(default_factory=dict)
    lacking: Mapping[str, int] = field(default_factory=dict)  # rows that only one model lacks
    # By true class: the rows left out for everyone, and those that each model's output left out.
    by_class: Mapping[Label, int] = field(default_factory=dict)
    unanswered: Mapping[str, Unanswered] = field(default_factory=dict)

    @property
    def all_left_out(self) -> int:
        return sum(self.left_out.values())


@dataclass(frozen=True)
class ClassifierInput:
    task: ClassifierTask
    source: str | None  # None for arrays
    rows: RowCounts
    classes: Sequence[Label]  # of two, the negative and then the positive one
    class_sizes: tuple[float, float] | None  # of two classes, in the same order
    columns: Mapping[Role, str]
    ordered: bool = False  # the user listed the classes
    prevalence: float | None = None
    clusters: int | None = None
    engine: Engine | None = None  # where the rows were not all in memory
    notes: Sequence[Note] = ()  # on what was decided in reading
    cuts: Mapping[str, Why] = field(default_factory=dict)  # why each model has its threshold
    invalid: Mapping[str, int] = field(default_factory=dict)  # answers, of the models that gave any
    background: Sequence[Label] = ()

    @property
    def weighted(self) -> bool:
        """Whether tallies are sums of weights, and not whole numbers."""
        return "weight" in self.columns or self.prevalence is not None


@dataclass(frozen=True)
class Coverage:
    """How far a run and the judgements overlap."""

    tag: str | None  # the name that a TREC run gives itself
    missing_queries: int
    unjudged_queries: int
    judged_at_top: float  # the share of its top 10 that is judged


@dataclass(frozen=True)
class RankingInput:
    source: str
    queries: int
    rules: Rules
    runs: Mapping[str, Coverage]
    without_relevant: int  # queries
    notes: Sequence[Note] = ()
    task: Literal["ranking"] = "ranking"


Description: TypeAlias = ClassifierInput | RankingInput
