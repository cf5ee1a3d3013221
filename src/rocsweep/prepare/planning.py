"""Works out what each argument is: names of columns, files, or the values themselves."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, get_args

import numpy as np

from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.prepare import binning
from rocsweep.prepare.request import Output, Request
from rocsweep.prepare.selection import ColumnGroup, Model, PlannedColumns, Selection, of_matrix
from rocsweep.readers import paths
from rocsweep.readers.columns import (
    Column,
    Wanted,
    check_alignment,
    check_not_ids,
    to_numpy,
)
from rocsweep.readers.files import File, FileOptions
from rocsweep.readers.lists import as_cells
from rocsweep.readers.names import is_pattern, locate, matches
from rocsweep.samples.description import AmountRole, GroupRole

_Group: TypeAlias = ColumnGroup[Column | Wanted]
_MOST_SCANNED = 500  # columns
_MOST_NUMBERS = 1000  # in a list that may be of column names


def names_in(argument: Any) -> list[Label]:
    """What may be names of columns in an argument."""
    if isinstance(argument, Mapping):
        return [name for each in argument.values() for name in names_in(each)]
    if isinstance(argument, str | int | np.integer):
        return [argument]
    if not isinstance(argument, list | tuple) and type(argument).__name__ != "Index":
        return []
    few = len(argument) <= _MOST_NUMBERS and all(type(each) is int for each in argument)
    numbers = few and len(set(argument)) == len(argument)
    return list(argument) if numbers or all(isinstance(each, str) for each in argument) else []


def arguments(request: Request) -> list[tuple[str, object]]:
    given = request.columns
    return [("truth", given.truth), *given.outputs.items(), *request.others.items()]


def all_names(request: Request) -> list[Label]:
    """Those that a table should have. A file in place of a column is not one."""
    named = [name for _, each in arguments(request) for name in names_in(each)]
    named = [binning.split(name)[0] for name in named]
    return [*(x for x in named if not ("." in str(x) and os.path.isfile(str(x)))), *request.numbers]


@dataclass(frozen=True)
class ByPosition(Note):
    def __str__(self) -> str:
        return "Rows from different files were paired by position."


@dataclass
class Planner:
    """Sorts arguments into groups of columns, for one table or for none."""

    request: Request
    available: Sequence[Label] | None = None  # the table's columns
    source: str | None = None
    numbered: bool = False  # their names are only their numbers
    options: FileOptions = field(default_factory=FileOptions)
    notes: list[Note] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # that were read in place of columns

    def plan(self) -> PlannedColumns:
        request, truth = self.request, self.truth()
        models = []
        for kind, given in request.columns.outputs.items():
            models += self.models(kind, given)
        for model in models:
            if shared := names_wanted(truth) & names_wanted(model.group):
                raise InputError(
                    f"{shared.pop()!r} is given as both the truth and a prediction. If the "
                    "predictions are in another file, name that too, and join the two with `id`."
                )
        others = {role: self.other(role, given) for role, given in request.others.items()}
        if "scan" in others:  # A pattern must not take in the columns that other patterns match.
            used = names_wanted(truth).union(*(names_wanted(model.group) for model in models))
            used -= set(names_in(request.columns.scan))
            others["scan"] = ColumnGroup([x for x in others["scan"].columns if x.name not in used])
            if (many := len(others["scan"].columns)) > _MOST_SCANNED:
                raise InputError(f"`scan` has {many:,} columns. Name at most {_MOST_SCANNED}.")
        numbers = {name: self.other("weight", name) for name in request.numbers if self.available}
        check_alignment(list(_arrays(request)))
        if len(self.files) + (self.source is not None) > 1:
            self.notes.insert(0, ByPosition())
        source = self.source or listing(dict.fromkeys(self.files), 3) or None
        return Selection(truth, models, others, numbers, source, self.notes)

    def truth(self) -> _Group:
        if (given := self.request.columns.truth) is None:
            return ColumnGroup([])
        return self._group(given, "truth", Wanted(None, numeric=False, classes=True, lists=True))

    def other(self, role: str, given: object) -> _Group:
        if role in ("by", "scan"):
            return self._slices(role, given)
        numeric = role in get_args(AmountRole)
        group = self._group(given, role, Wanted(None, numeric, classes=role in get_args(GroupRole)))
        if len(group.columns) != 1:
            raise InputError(f"`{role}` takes one column, but was given {len(group.columns)}.")
        return group

    def _slices(self, role: str, given: object) -> _Group:
        scan = role == "scan"
        like = Wanted(None, numeric=False, classes=not scan, binned=scan)
        if self._files(given) or not (names := self.names(given)):
            return self._group(given, role, like)
        found: dict[tuple[Label, Label], Column | Wanted] = {}
        for name in names:
            column, how = (
                (name, None) if matches(name, self.available or ()) else binning.split(name)
            )
            if (
                how is None
                and ":" in str(name)
                and matches(str(name).rpartition(":")[0], self.available or ())
            ):
                raise binning.unknown(name)
            own = like if how is None else like._replace(classes=False, binned=True, then=how)
            found |= {(x, how and name): own._replace(name=x) for x in self._columns(column)}
        return ColumnGroup(list(found.values()))

    def models(self, kind: Output, given: object) -> list[Model[Column | Wanted]]:
        """A dict, several files and several patterns are a model each."""
        text = kind == "predicted" or (kind == "score" and self.request.rules.levels is not None)
        like = Wanted(None, numeric=not text, classes=kind == "predicted", lists=True)
        if isinstance(given, Mapping):
            return [
                Model(str(x), kind, self._group(each, str(x), like)) for x, each in given.items()
            ]
        if files := self._files(given):
            names = paths.short_names([file.name for file in files])
            return [
                Model(x, kind, self._of_file(file, like))
                for x, file in zip(names, files, strict=True)
            ]
        listed = self.names(given)
        if listed and all(map(is_pattern, listed)):
            return [Model(str(x), kind, self._group(x, kind, like), separable=True) for x in listed]
        group = self._group(given, kind, like)
        name = group.names[0] if len(group.columns) == 1 else kind
        return [Model(name, kind, group, separable=group.named or bool(listed))]

    def names(self, argument: object) -> list[Label]:
        """The names of columns that the argument is made of, if it is."""
        if self.available is None or isinstance(argument, Mapping):
            return []
        names = names_in(argument)
        # Numbers in a list are values, unless they all name columns.
        values = len(names) > 1 and not isinstance(names[0], str)
        return [] if values and not all(matches(x, self.available) for x in names) else names

    def _files(self, argument: Any) -> list[File]:
        """The files that the argument names in place of a column, if it does."""
        if self.available is None and isinstance(argument, str):
            if argument.isidentifier() and not os.path.exists(argument):
                raise InputError(
                    f"There is no file {argument!r}. To name a column, pass the data too."
                )
            return paths.find(argument)
        each = argument if isinstance(argument, list | tuple) else [argument]
        return paths.find(argument) if each and all(map(self._is_file, each)) else []

    def _is_file(self, name: object) -> bool:
        if not isinstance(name, str):
            return isinstance(name, os.PathLike)
        if self.available is None:  # Where the truth is given as values, so is any list of text.
            return isinstance(
                self.request.columns.truth, str | os.PathLike | None
            ) and os.path.isfile(name)
        return os.path.isfile(name) and not matches(name, self.available)

    def _group(self, argument: object, role: str, like: Wanted) -> _Group:
        if files := self._files(argument):
            if len(files) > 1:
                raise InputError(f"`{role}` takes one file, but was given {len(files)}.")
            return self._of_file(files[0], like)
        if not (names := self.names(argument)):
            return _of_arrays(argument, role, like)
        found = dict.fromkeys(column for name in names for column in self._columns(name))
        return ColumnGroup([like._replace(name=each) for each in found], named=not self.numbered)

    def _columns(self, name: Label) -> list[Label]:
        """A pattern passes over the columns that are named outright for any part."""
        available = self.available or ()
        places = locate(name, available, self.source or "the data")
        if is_pattern(name):
            named = [*all_names(self.request), *names_in(self.request.columns.id)]
            claimed = {
                at for each in named if not is_pattern(each) for at in matches(each, available)
            }
            places = [at for at in places if at not in claimed] or places
        return [available[at] for at in places]

    def _of_file(self, file: File, like: Wanted) -> ColumnGroup[Column]:
        from rocsweep.readers.lone_columns import open_lone

        table, wanted = open_lone(file, self.options, like)
        columns = table.read(wanted)
        self.notes += table.notes
        self.files.append(file.name)
        for column in columns if table.numbered or len(columns) == 1 else ():
            column.name = file.name if len(columns) == 1 else f"column {column.name} of {file.name}"
        return ColumnGroup(columns, named=not table.numbered)


def names_wanted(group: _Group) -> set[Label]:
    return {each.name for each in group.columns if isinstance(each, Wanted)}


def _arrays(request: Request) -> Iterator[tuple[str, object]]:
    for role, given in arguments(request):
        yield from given.items() if isinstance(given, Mapping) else [(role, given)]


def _of_arrays(argument: Any, role: str, like: Wanted) -> ColumnGroup[Column]:
    if isinstance(argument, Mapping) or hasattr(argument, "columns"):
        names = list(getattr(argument, "column_names", getattr(argument, "columns", argument)))
        columns = [as_cells(argument[name], like._replace(name=name)) for name in names]
        return ColumnGroup(columns, named=names != list(range(len(names))))
    nested = isinstance(argument, list | tuple) and argument and np.ndim(argument[0]) == 1
    if len(getattr(argument, "shape", ())) == 2 or (nested and len(argument[0]) > 1):
        try:
            matrix = to_numpy(argument)
        except ValueError as error:
            raise InputError(
                f"The rows of {role!r} differ in length. Give a full matrix."
            ) from error
        if matrix.shape[1] > 1:
            return of_matrix(matrix, Column(role, matrix))
        argument = matrix[:, 0]
    if like.classes:
        check_not_ids(argument, role)
    name = getattr(argument, "name", None)
    name = name if name and isinstance(name, str) else role
    return ColumnGroup([as_cells(argument, like._replace(name=name))])
