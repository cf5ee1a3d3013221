"""Samples of several models on the same rows, ready to be measured."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeAlias, TypeVar

from rocsweep.core.stored import Stored
from rocsweep.core.types import Array
from rocsweep.samples.description import Description, GroupRole
from rocsweep.samples.sample import Sample

AnySample = TypeVar("AnySample", bound=Sample, covariant=True)


@dataclass(frozen=True)
class Grouping:
    """A division of the rows into slices or folds."""

    role: GroupRole
    name: str
    labels: list[str]
    codes: Array  # each row's position in `labels`
    periods: bool = False  # the groups follow one another in time
    stored: Stored[Array] | None = None  # the codes of each part, if the rows are stored


class Ids(Protocol):
    """A column of ids, as Polars holds it."""

    def gather(self, indices: Array) -> Iterable[object]: ...


@dataclass(frozen=True)
class Origins:
    """Where the rows that are used came from."""

    kept: Array | None = None  # their numbers among the rows that were read; None for all
    ids: Mapping[str, Ids] = field(default_factory=dict)
    place: Callable[[int], str] | None = None  # of the rows that were read, if they have no ids
    numbers: range | Array | None = None  # of the rows that were read, if they are a table's part


# Stored rows have origins for each part. Rows that were only tallied must be read again.
Traceable: TypeAlias = Origins | Stored[Origins] | Callable[[], "Dataset[Sample]"]


@dataclass(frozen=True)
class Dataset(Generic[AnySample]):
    description: Description
    models: Mapping[str, AnySample]
    groupings: Sequence[Grouping] = ()
    # Each model whose own output left rows out, as it would be if it had got those rows wrong.
    with_failures: Mapping[str, Sample] = field(default_factory=dict)
    origins: Traceable = field(default_factory=Origins)
