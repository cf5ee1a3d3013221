"""Tells the forms of judgements and runs apart, and reads each run only when it is needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.types import Array
from rocsweep.prepare import records, run_matrices
from rocsweep.prepare.listing import Listing, ListingRole
from rocsweep.prepare.nested import NESTED, from_nested, is_scored, plain
from rocsweep.prepare.run_columns import Names, usual_column
from rocsweep.prepare.run_matrices import IdMatrix, as_matrix, is_sparse
from rocsweep.prepare.run_names import names_of
from rocsweep.readers import paths
from rocsweep.readers.files import File, FileOptions
from rocsweep.readers.frames import Frame, NamedColumns, is_lazy, open_data


class Separate(NamedTuple):
    """Runs whose documents must be found among the judged ones."""

    judgements: Listing
    runs: Mapping[str, Callable[[], Listing | IdMatrix]]
    table: NamedColumns | None = None  # that has a row for each query, if they came in one


class Together(NamedTuple):
    """Runs that score the very rows of the judgements."""

    judgements: Listing
    runs: Mapping[str, Callable[[], Listing]]
    table: NamedColumns


class Dense(NamedTuple):
    """Matrices of one shape, with a row for each query."""

    queries: Array  # the numbers of those rows
    grades: Array
    runs: Mapping[str, Array]


@dataclass(frozen=True)
class Reader:
    names: Names = field(default_factory=dict)
    scores: Sequence[str] = ()  # or lists of what was retrieved
    files: FileOptions = field(default_factory=FileOptions)

    def read(self, qrels: object, runs: object) -> Separate | Together | Dense:
        if runs is None:
            return self._of_one_table(qrels)
        if len(self.scores) > 1:
            raise InputError("Several `score` columns need one table that also has the grades.")
        qrels, named = _listed(qrels), self._named(_listed(runs))
        triples = self._triples_are_records(qrels, named)
        matrices = {name: as_matrix(run) for name, run in named.items()}
        known = as_matrix(qrels)
        scored = [
            x is not None and run_matrices.holds_scores(x, known, name)
            for name, x in matrices.items()
        ]
        if any(scored):
            return _dense(qrels, matrices, all(scored))
        names: Names = {**self.names, "score": self.scores[0]} if self.scores else self.names
        judgements = self._load(qrels, "qrels", self.names, "the qrels", triples=triples)

        def load(name: str) -> Listing | IdMatrix:
            if (matrix := matrices[name]) is not None:
                return IdMatrix(f"the run {name!r}", matrix)
            run = self._load(named[name], "run", names, f"the run {name!r}", triples=triples)
            _check_not_swapped(judgements, run)
            return run

        return Separate(judgements, {name: partial(load, name) for name in named})

    def _triples_are_records(self, qrels: object, runs: Mapping[str, object]) -> bool:
        """Tuples of whole numbers are records if the other side names its queries too."""
        kinds = [records.are_triples(each) for each in (qrels, *runs.values())]
        if None not in kinds:
            return False
        if set(kinds) == {None}:
            raise records.unclear("the qrels and the run")
        by_position = (
            isinstance(x, list | tuple | np.ndarray) and not records.has_names(x, self.names)
            for x in (qrels, *runs.values())
        )
        return any(
            kind or (kind is False and not own)
            for kind, own in zip(kinds, by_position, strict=True)
        )

    def _load(
        self, source: Any, role: ListingRole, names: Names, name: str, *, triples: bool
    ) -> Listing:
        matrix, kind = as_matrix(source), records.are_triples(source)
        if is_sparse(source) and role == "run":
            raise InputError(f"{name} is a sparse matrix. Give a dense one, or each query's ids.")
        if is_sparse(source) or (matrix is not None and run_matrices.holds_grades(matrix)):
            return run_matrices.of_grades(source if matrix is None else matrix, name)
        if matrix is not None:
            return run_matrices.of_ids(matrix, role, name)
        if kind or (kind is None and triples):
            return records.from_triples(source, role, name)
        if records.has_names(source, names):
            source = Frame(records.as_columns(source))
        elif isinstance(source, NESTED):
            return from_nested(source, role, name)
        from rocsweep.prepare.run_files import from_file
        from rocsweep.prepare.run_tables import from_table

        if not (isinstance(source, File) or paths.is_path(source)):
            table = source if isinstance(source, Frame) else open_data(source, [], self.files)
            return from_table(table, role, names, name)
        found = [source] if isinstance(source, File) else paths.find(source)
        if len(found) > 1:
            raise InputError(f"{source} names {len(found)} files, but {name} must be one.")
        return from_file(found[0], role, names, self.files)

    def _of_one_table(self, data: object) -> Separate | Together:
        from rocsweep.prepare.run_tables import from_table, holds_lists

        names = self.names
        table = open_data(data, [*names.values(), *self.scores] or ["score"], self.files)
        lists = holds_lists(table, "qrels", names)
        if (
            not lists
            and "grade" not in names
            and str(usual_column(table.names, "grade") or "score").casefold() == "score"
        ):
            raise InputError(
                f"No run was given, and {table.source} is not one table of query, grade and score. "
                "Add a run, or name the columns with `query`, `grade` and `score`."
            )
        part: Literal["retrieved", "score"] = "retrieved" if lists else "score"
        each: dict[str, Names] = {name: {**names, part: name} for name in self.scores} or {
            part: names
        }
        docs = "doc" in names or usual_column(table.names, "doc") is not None
        judgements = from_table(table, "qrels", names, table.source, docs=docs)
        like = None if lists else judgements
        runs = {
            name: partial(from_table, table, "run", own, table.source, like=like, docs=docs)
            for name, own in each.items()
        }
        return Separate(judgements, runs, table) if lists else Together(judgements, runs, table)

    def _is_run(self, value: object) -> bool:
        """Whether it is a whole run, and not one query's documents or one record."""
        if not isinstance(value, Mapping | list | tuple):
            matrix = getattr(value, "ndim", 0) == 2
            return matrix or paths.is_path(value) or is_lazy(value) or hasattr(value, "columns")
        first = next(iter(value.values() if isinstance(value, Mapping) else value), None)
        return isinstance(first, NESTED) and not is_scored(first)

    def _named(self, runs: object) -> Mapping[str, object]:
        """One run or several, by name."""
        if paths.is_path(runs):
            found = paths.find(runs)
            return dict(zip(names_of(found), found, strict=True))
        if isinstance(runs, Mapping) and runs:
            first = next(iter(runs.values()))
            if isinstance(first, Iterator) or self._is_run(plain(first)):
                return {str(name): _listed(run) for name, run in runs.items()}
        elif (
            isinstance(runs, list | tuple)
            and runs
            and not records.has_names(runs, self.names)
            and self._is_run(plain(runs[0]))
        ):
            return {f"run {at + 1}": _listed(run) for at, run in enumerate(runs)}
        return {"run": runs}


def _listed(source: object) -> object:
    """Readers such as ir_measures' give their records one at a time."""
    return list(source) if isinstance(source, Iterator) else plain(source)


def _dense(qrels: Any, runs: Mapping[str, Array | None], all_scored: bool) -> Dense:
    sparse = is_sparse(qrels)
    try:
        grades = (
            qrels.toarray()
            if sparse
            else np.asarray(as_matrix(qrels) if hasattr(qrels, "shape") else qrels)
        )
    except ValueError:
        grades = np.empty(0)
    shapes = {None if each is None else each.shape for each in runs.values()}
    if not all_scored or shapes != {grades.shape} or grades.dtype.kind not in "biuf":
        raise InputError(
            "A matrix of floats holds a score for each query and document, so the qrels and every "
            "run must be matrices of that shape. If it holds ids, give them as integers."
        )
    judged = np.unique(qrels.tocoo().row) if sparse else np.arange(len(grades))
    rows = slice(None) if len(judged) == len(grades) else judged
    scores = {
        name: run_matrices.checked(x, name)[rows] for name, x in runs.items() if x is not None
    }
    return Dense(judged, run_matrices.checked(grades, "the qrels")[rows], scores)


def _check_not_swapped(qrels: Listing, run: Listing) -> None:
    """Dicts and tables of both kinds look alike, except in their values."""
    grades, scores = qrels.values[:10_000], run.values[:10_000]
    continuous = (grades != np.floor(grades)).any() and len(np.unique(grades)) > max(
        10, len(grades) // 4
    )
    if continuous and np.isin(scores, range(5)).all() and (scores > 0).any():
        raise InputError(
            f"The values in {qrels.name} look like scores, and those in {run.name} like grades. "
            "The arguments are in the wrong order: qrels come first."
        )
