"""Judgements or a run, in the one form that all their others are brought into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.types import Array
from rocsweep.prepare.numbers import as_scores
from rocsweep.readers.columns import as_column
from rocsweep.readers.ids import Ids, IntegerIds
from rocsweep.readers.places import Place, Taken

ListingRole: TypeAlias = Literal["qrels", "run"]

NO_IDS = IntegerIds(np.empty(0, np.int64))  # of documents that are known only by their rows


@dataclass(frozen=True)
class Listing:
    """A row for each document of each query, with its grade or score."""

    name: str
    queries: Ids  # each once
    query: Array  # each row's position among them
    docs: Ids
    values: Array
    place: Place
    tag: str | None = None  # the name that a TREC run gives itself
    notes: Sequence[Note] = ()
    column: str | None = None  # that the values are from, in a table
    ordered: bool = False  # the values only stand for an order, with the best highest

    def __post_init__(self) -> None:
        if not len(self.values):
            raise InputError(
                f"There are no documents in {self.name}. Check the step that wrote it."
            )
        if np.isnan(self.values.min()):
            raise missing("score or grade", self.place(int(np.isnan(self.values).argmax())))

    def take(self, rows: Array) -> "Listing":
        return replace(
            self,
            query=self.query[rows],
            docs=self.docs.take(rows),
            values=self.values[rows],
            place=Taken(self.place, rows),
        )


def missing(what: str, place: str) -> InputError:
    return InputError(f"The {what} is missing in {place}. Fill it in or remove the row.")


def as_values(values: object, name: str, place: Place) -> Array:
    """Grades or scores as numbers, with NaN where one is missing."""
    column = as_column(values, name)
    if column.levels is None and column.missing is None and column.values.dtype.kind in "if":
        return column.values
    column.place = place
    if not len(column.values):
        return np.empty(0)
    scores, absent = as_scores(column)
    numbers = scores.values.astype(np.float64, copy=False)
    return numbers if absent is None else np.where(absent, np.nan, numbers)
