"""Every column that is used, by the part that it plays."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeAlias, TypeVar

from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Array
from rocsweep.prepare.request import Output
from rocsweep.readers.columns import Column, Wanted, as_column, check_lengths
from rocsweep.readers.places import position
from rocsweep.readers.stacking import stacked
from rocsweep.samples.dataset import Ids, Origins
from rocsweep.samples.description import Role

MOST_MODELS = 200

Item = TypeVar("Item", bound=Column | Wanted, covariant=True)


@dataclass(frozen=True)
class ColumnGroup(Generic[Item]):
    """Columns that belong together, such as a model's probabilities for each class."""

    columns: Sequence[Item]
    named: bool = True  # the names are the user's, and so may name classes
    matrix: Array | None = None  # the array that they are views of

    @property
    def names(self) -> list[str]:
        return [str(each.name) for each in self.columns]


@dataclass(frozen=True)
class Model(Generic[Item]):
    name: str
    kind: Output
    group: ColumnGroup[Item]
    separable: bool = False  # its columns may turn out to be a model each
    table: str | None = None  # of several, the one that it came from

    def separated(self) -> list["Model[Item]"]:
        return [
            Model(str(each.name), self.kind, ColumnGroup([each]), table=self.table)
            for each in self.group.columns
        ]


@dataclass(frozen=True)
class Selection(Generic[Item]):
    truth: ColumnGroup[Item]  # with no columns, if the rows are marked already
    models: Sequence[Model[Item]]
    others: Mapping[Role, ColumnGroup[Item]] = field(default_factory=dict)
    numbers: Mapping[str, ColumnGroup[Item]] = field(default_factory=dict)  # that metrics read
    source: str | None = None
    notes: Sequence[Note] = ()
    ids: Mapping[str, Ids] = field(default_factory=dict)  # by the name of their column

    def columns(self) -> Iterator[Item]:
        models = (model.group for model in self.models)
        for group in (self.truth, *models, *self.others.values(), *self.numbers.values()):
            yield from group.columns

    @property
    def names(self) -> dict[Role, str]:
        """What the columns beside the truth and the models' are called."""
        return {role: listing(group.names) for role, group in self.others.items()}

    @property
    def wanted(self) -> list[Wanted]:
        """The columns that are still to be read."""
        return [each for each in self.columns() if isinstance(each, Wanted)]

    def origins(self: "LoadedColumns") -> Origins:
        place = self.models[0].group.columns[0].place
        return Origins(ids=self.ids, place=None if self.ids or place is position else place)

    def map(self, change: Callable[[Item], Column]) -> "LoadedColumns":
        """Each column is changed in the order of `columns`."""

        def changed(group: ColumnGroup[Item]) -> ColumnGroup[Column]:
            columns = list(map(change, group.columns))
            same = all(a is b for a, b in zip(columns, group.columns, strict=True))
            return ColumnGroup(columns, group.named, group.matrix if same else None)

        return Selection(
            changed(self.truth),
            [Model(x.name, x.kind, changed(x.group), x.separable, x.table) for x in self.models],
            {role: changed(group) for role, group in self.others.items()},
            {name: changed(group) for name, group in self.numbers.items()},
            self.source,
            self.notes,
            self.ids,
        )

    def filled(
        self, columns: Sequence[Column], given: Callable[[Column], Column] = lambda each: each
    ) -> "LoadedColumns":
        """With the columns that were read, in the order of `wanted`, in their places.

        Those that the user gave as values go through `given`.
        """
        read = iter(columns)

        def fill(each: Column | Wanted) -> Column:
            if isinstance(each, Column):
                return given(each)
            return next(read) if each.then is None else each.then(next(read))

        loaded = self.map(fill)
        check_lengths(list(loaded.columns()))
        return loaded


PlannedColumns: TypeAlias = Selection[Column | Wanted]
LoadedColumns: TypeAlias = Selection[Column]


def end_to_end(parts: Sequence[LoadedColumns]) -> LoadedColumns:
    """The rows of several parts of the same columns."""
    columns = zip(*(each.columns() for each in parts), strict=True)
    return parts[-1].map(lambda _: stacked(next(columns)))


def of_matrix(matrix: Array, like: Column) -> ColumnGroup[Column]:
    """A column for each of the matrix's, whose rows are where those of `like` are."""
    columns = [as_column(each, f"{like.name}[:, {at}]") for at, each in enumerate(matrix.T)]
    for column in columns:
        column.place, column.repeats = like.place, like.repeats
    return ColumnGroup(columns, named=False, matrix=matrix)


def spread(group: ColumnGroup[Column]) -> ColumnGroup[Column]:
    """A column of lists as a column for each item."""
    lists = [column for column in group.columns if column.values.ndim == 2]
    if lists and len(group.columns) > 1:
        raise InputError(f"{lists[0].name!r} holds lists, and so must be given on its own.")
    return of_matrix(lists[0].values, lists[0]) if lists else group


def taken(group: ColumnGroup[Column], rows: Array) -> ColumnGroup[Column]:
    if group.matrix is None:
        return replace(group, columns=[column.take(rows) for column in group.columns])
    like = group.columns[0].take(rows)
    return of_matrix(group.matrix[rows], replace(like, name=like.name.removesuffix("[:, 0]")))


def by_name(models: Sequence[Model[Item]]) -> dict[str, Model[Item]]:
    """A table's only model has the table's name. Others get the shortest that tells them apart."""
    if not 1 <= len(models) <= MOST_MODELS:
        raise InputError(
            f"There are {len(models):,} models. Give from 1 to {MOST_MODELS} at a time."
        )
    tables = Counter(model.table for model in models)
    names = [x.table if x.table and tables[x.table] == 1 else x.name for x in models]
    longer: list[Callable[[Model[Item], int], str]] = [
        lambda x, _: " ".join(filter(None, (x.table, x.name))),
        lambda x, _: " ".join(filter(None, (x.table, x.name, f"({x.kind})"))),
        lambda x, at: f"{x.name} {at + 1}",
    ]
    for name_of in longer:
        uses = Counter(names)
        names = [
            name if uses[name] == 1 else name_of(models[at], at) for at, name in enumerate(names)
        ]
    return dict(zip(names, models, strict=True))
