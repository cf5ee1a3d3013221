"""Judgements and runs as matrices with a row for each query: of ids, or of grades and scores."""

from typing import Any, NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.errors import InputError
from rocsweep.core.ranking import Hits
from rocsweep.core.types import Array
from rocsweep.prepare.listing import Listing, ListingRole, missing
from rocsweep.prepare.matching import Match, Qrels, query_codes
from rocsweep.prepare.nested import PADDING, without_padding
from rocsweep.readers.columns import to_numpy
from rocsweep.readers.ids import IntegerIds

_MOST_JUDGED = 40  # for a typical query, up to which each judgement is looked for along its row


def as_matrix(source: Any) -> Array | None:
    """An array or tensor of numbers, or lists of floats, which cannot be ids."""
    if isinstance(source, list) and source and isinstance(source[0], list) and source[0]:
        floats = all(isinstance(each, float) for each in source[0])
        return np.array(source) if floats and len(set(map(len, source))) == 1 else None
    if len(getattr(source, "shape", ())) != 2 or hasattr(source, "columns") or is_sparse(source):
        return None
    matrix = to_numpy(source)
    return matrix if matrix.dtype.kind in "biuf" and matrix.size else None


def is_sparse(source: object) -> bool:
    return hasattr(source, "tocoo")


def _place(name: str, row: int, column: int) -> str:
    return f"row {row}, column {column} (counting from 0) of {name}"


def checked(matrix: Array, name: str) -> Array:
    if matrix.dtype.kind == "f" and np.isnan(matrix.min()):
        raise missing("score or grade", _place(name, *np.argwhere(np.isnan(matrix))[0]))
    return matrix


def holds_grades(qrels: Array) -> bool:
    """Ids would not be repeated within a row."""
    some = np.sort(qrels[:200])
    repeated = (some[:, 1:] == some[:, :-1]) & (some[:, 1:] != PADDING)
    return qrels.dtype.kind in "bf" or bool(repeated.any())


def holds_scores(run: Array, qrels: Array | None, name: str) -> bool:
    """`qrels` is the dense matrix of judgements, if there is one."""
    if run.dtype.kind in "bf":
        return True
    if qrels is None or qrels.shape != run.shape or not holds_grades(qrels):
        return False
    if not holds_grades(run) and run.min() >= PADDING and run.max() < run.shape[1]:
        raise InputError(
            f"It is unclear whether {name} holds scores or the numbers of columns. Give scores as "
            "floats, or the judgements as a SciPy sparse matrix."
        )
    return True


def of_grades(matrix: Any, name: str) -> Listing:
    """Its columns are the documents. A row of a sparse matrix with no entry is not judged."""
    if is_sparse(matrix):
        entries = matrix.tocoo(copy=True)
        entries.sum_duplicates()
        rows, columns, grades = entries.row, entries.col, entries.data
        queries, query = np.unique(rows, return_inverse=True)
    else:
        (rows, columns), queries = matrix.nonzero(), np.arange(len(matrix))
        query, grades = rows, matrix[rows, columns]

    def place(at: int) -> str:
        return _place(name, rows[at], columns[at])

    return Listing(
        name, IntegerIds(queries), query, IntegerIds(columns), grades.astype(float), place
    )


def of_ids(matrix: Array, role: ListingRole, name: str) -> Listing:
    (height, width), size = matrix.shape, matrix.size
    values = np.ones(size) if role == "qrels" else -np.arange(0.0, size)
    queries, docs = np.arange(height), IntegerIds(matrix.ravel())
    found = Listing(
        name,
        IntegerIds(queries),
        queries.repeat(width),
        docs,
        values,
        lambda at: _place(name, *divmod(at, width)),
        ordered=True,
    )
    return without_padding(found)


class IdMatrix(NamedTuple):
    """A run in which each row lists ids, the best first."""

    name: str
    ids: Array

    def match(self, qrels: Qrels) -> Match | None:
        """Without leaving the matrix; or None where only the general way will do."""
        matrix, (height, width) = self.ids, self.ids.shape
        if not isinstance(qrels.docs, IntegerIds) or len(qrels.codes) > _MOST_JUDGED * len(
            qrels.queries
        ):
            return None
        table = query_codes(qrels, IntegerIds(np.arange(height)), self.name)
        row_of = np.full(max(len(qrels.queries), table.max() + 1), -1)
        row_of[table] = np.arange(height)
        judged = np.flatnonzero(
            qrels.kept & (row_of[qrels.codes] >= 0) & (qrels.docs.numbers != PADDING)
        )
        judged = judged[row_of[qrels.codes[judged]].argsort(kind="stable")]
        rows, docs, step = (
            row_of[qrels.codes[judged]],
            qrels.docs.numbers[judged],
            max(2 * threads.BLOCK // width, 1),
        )
        sizes = np.full(height, width)

        def find(start: int) -> Array | None:
            """The judgements found in a stretch of rows, and their columns."""
            block = matrix[start : start + step]
            if (padding := block == PADDING).any():
                sizes[start : start + step] -= padding.sum(1)
                if (padding[:, :-1] > padding[:, 1:]).any():
                    return None
            # The low halves sort twice as fast. If two agree by chance, the general way decides.
            ordered = block.astype(np.int32)
            ordered.sort()
            if (
                np.count_nonzero(ordered[:, 1:] == ordered[:, :-1])
                > np.maximum(width - sizes[start : start + step] - 1, 0).sum()
            ):
                return None
            first, last = rows.searchsorted([start, start + step])
            cells = np.flatnonzero(matrix.take(rows[first:last], axis=0) == docs[first:last, None])
            return np.array([first + cells // width, cells % width])

        parts = threads.each(find, range(0, height, step))
        if any(each is None for each in parts):
            return None
        at, columns = np.hstack([each for each in parts if each is not None])
        query = qrels.codes[judged[at]].astype(np.int64)
        order, retrieved = (
            np.argsort(query * width + columns, kind="stable"),
            np.zeros(len(row_of), np.intp),
        )
        retrieved[table] = sizes
        hits = Hits.untied(query[order], columns[order] + 1, qrels.grades[judged[at[order]]])
        return Match.of(qrels, hits, retrieved)
