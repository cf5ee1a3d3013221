"""What a model's scores are: plain numbers, probabilities, logits, ordered text or lab values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.probability import softmax_log_odds, within_unit
from rocsweep.core.scores import Scores, extent
from rocsweep.core.types import Array, Label
from rocsweep.prepare.detection_limits import within_limits
from rocsweep.prepare.labels import distinct, is_blank
from rocsweep.prepare.numbers import as_scores, is_ordinal
from rocsweep.prepare.request import Output, listed
from rocsweep.prepare.spellings import Finder
from rocsweep.readers.columns import Column
from rocsweep.readers.text import is_number
from rocsweep.samples.sample import Units

_NOT_NUMBERS = (
    "Mend those cells. Ordered text is a `score` with `levels`, and classes go in `predicted`."
)


@dataclass(frozen=True)
class TakenAsLogits(Note):
    model: str

    def __str__(self) -> str:
        return f"{self.model} has negative entries, so it was read as logits."


@dataclass(frozen=True)
class Softmax(Note):
    def __str__(self) -> str:
        return "The logits of each row went through a softmax."


@dataclass(frozen=True)
class Ordered(Note):
    model: str
    levels: Sequence[Label]

    def __str__(self) -> str:
        order = " < ".join(map(str, self.levels[:12])) + " ..." * (len(self.levels) > 12)
        return f"{self.model} is ordered {order}, numbered from 1."


@dataclass(frozen=True)
class Limited(Note):
    model: str
    cells: Sequence[str]

    def __str__(self) -> str:
        return f"In {self.model}, limits ({listing(self.cells, 4)}) tie at their end of the scale."


@dataclass(frozen=True)
class LooksHard(Note):
    model: str

    def __str__(self) -> str:
        return (
            f"{self.model} holds only 0 and 1, which look like hard predictions: its curves have "
            "one point. Give it as `predicted`, or give the scores behind it."
        )


class Scored(NamedTuple):
    scores: Scores
    missing: Array | None
    units: Units


def read_scores(column: Column, kind: Output, levels: Sequence[Label] | None) -> Scored:
    """Nothing here depends on other rows, except where there are limits."""
    if kind == "score" and levels is not None:
        column = _ordered(column, listed(levels))
    if is_ordinal(column):
        if kind != "score":
            raise InputError(f"{column.name!r} holds ordered text. Give it as `score`.")
        return Scored(*as_scores(column), Units(levels=tuple(column.order or ())))
    column, limits = within_limits(column) if kind == "score" else (column, ())
    return Scored(*as_scores(column, _NOT_NUMBERS), Units(logits=kind == "logits", limits=limits))


def _ordered(column: Column, levels: list[Label]) -> Column:
    """With the user's order, unless it is a column of other numbers."""
    finder, found = Finder(levels, None), distinct(column, inf)
    if len(set(levels)) < len(levels):
        raise InputError(f"`levels` names a level twice: {listing(map(repr, levels))}.")
    captions = column.captions or {}
    places = [
        finder.find(x) if finder.find(x) is not None else finder.find(captions.get(x))
        for x in found.levels
    ]
    unknown = np.array(
        [at is None and not is_blank(x) for x, at in zip(found.levels, places, strict=True)]
    )
    if not (bad := unknown.take(found.codes)).any():
        own = [None if at is None else str(levels[at]) for at in places]
        return replace(
            column, values=found.codes, levels=list(own), missing=None, order=list(map(str, levels))
        )
    if not any(is_number(str(x)) for x in levels) and all(at is None for at in places):
        return column
    if all(is_blank(x) or is_number(str(x)) for x in found.levels) and unknown.sum() > len(levels):
        return column
    raise replace(column, values=found.codes, levels=found.levels).refuse(
        bad, "has values that `levels` does not list", "List them all, lowest first."
    )


def settled(
    name: str, kind: Output, units: Units, low: float, high: float, zero_or_one: bool = False
) -> tuple[Units, list[Note]]:
    """The units, now that the range of all the scores is known, and what to say of them."""
    if kind == "probabilities" and not units.logits and not within_unit(low, high):
        if low < 0:
            return Units(logits=True), [TakenAsLogits(name)]
        raise InputError(
            f"{name!r} runs from {low:.4g} to {high:.4g}, so it does not hold probabilities. Give "
            "it as `logits` if it holds those, and otherwise as `score`."
        )
    if units.levels:
        return units, [Ordered(name, units.levels)]
    if zero_or_one and low < high and not units.logits:
        return units, [LooksHard(name)]
    return units, [Limited(name, units.limits)] if units.limits else []


def only_zero_and_one(values: Array) -> bool:
    def check(rows: slice) -> bool:
        return bool(((values[rows] == 0) | (values[rows] == 1)).all())

    return check(slice(64)) and all(threads.in_blocks(check, len(values)))


def of_classes(name: str, kind: Output, matrix: Array) -> tuple[Array, Units, list[Note]]:
    """A column for each class. Only logits change, into each class's log-odds."""
    units, notes = Units(logits=kind == "logits"), list[Note]()
    if kind == "probabilities":
        low, high = extent(matrix.ravel("K"))
        # Percentages and votes have the same sum in every row.
        if within_unit(low, high) or low < 0 or np.ptp(sums := matrix.sum(-1)) > 0.02 * sums.max():
            units, notes = settled(name, kind, units, low, high)
    if not units.logits:
        return matrix, units, notes
    if not np.isfinite(top := matrix.max(-1)).all():
        raise InputError(
            f"The logits of {name!r} have no softmax in row {np.isfinite(top).argmin()} (counting "
            "from 0), where the greatest is infinite. Save them at a higher precision."
        )
    return softmax_log_odds(matrix), units, [*notes, Softmax()]
