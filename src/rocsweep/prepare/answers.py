"""Reads hard predictions against the truth's classes. What is none of them is an invalid answer."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError, counted, listing, quoted
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Label
from rocsweep.prepare.indicators import zero_one
from rocsweep.prepare.labels import Labels, distinct, in_order, is_blank
from rocsweep.prepare.models import ModelReading
from rocsweep.prepare.request import LabelRules, listed
from rocsweep.prepare.row_filter import DROP, RowFilter
from rocsweep.prepare.spellings import Finder, merged
from rocsweep.readers.codes import recode
from rocsweep.readers.columns import Column
from rocsweep.readers.text import meaning

WRONG_OR_DROP = f"count such rows as wrong with `missing_wrong`, or {DROP}"


@dataclass(frozen=True)
class InvalidAnswers(Note):
    model: str
    rows: int
    commonest: tuple[tuple[Label, int], ...]  # None is no answer at all

    @classmethod
    def of(cls, model: str, rows: Mapping[Label, int]) -> Self:
        commonest = sorted(rows.items(), key=lambda each: (-each[1], str(each[0])))
        return cls(model, sum(rows.values()), tuple(commonest[:3]))

    def __str__(self) -> str:
        shown = [f"{'none' if x is None else quoted(x, 30)} ({n:,})" for x, n in self.commonest]
        more = ", ..." * (sum(n for _, n in self.commonest) < self.rows)
        answers = counted(self.rows, "invalid answer")
        return f"{self.model} gave {answers}, counted as wrong: {', '.join(shown)}{more}."


@dataclass(frozen=True)
class OwnWords(Note):
    model: str
    word: Label
    positive: Label

    def __str__(self) -> str:
        return f"In {self.model}, {self.word!r} predicts {self.positive!r}."


class Answers(NamedTuple):
    codes: Array  # positions among the classes, and the next one where there is no valid answer
    reading: ModelReading
    excluded: Collection[Label] = ()  # the labels of `exclude` that were among them
    own_words: bool = False  # they are not in the truth's terms


def read_answers(
    name: str,
    column: Column,
    truth: Labels,
    positive: int | None,
    rules: LabelRules,
    gaps: RowFilter,
) -> Answers:
    """`positive` is the position of that class, if one was named."""
    plainly = list(truth.classes) == [0, 1] and len(rules.positives) < 2
    if plainly and (plain := zero_one(column)) is not None:
        return Answers(plain.view(np.uint8), ModelReading(gaps))
    codes, levels = distinct(column)
    sizes: Counter[Label] = Counter()
    for label, rows in zip(levels, tally(codes, len(levels), column.repeats).tolist(), strict=True):
        sizes[label] += int(rows)
    classes = truth.finder.find_all(list(+sizes))
    unknown = [label for label in +sizes if label not in classes]
    excluded = Finder(listed(rules.exclude)).find_all(unknown)
    blank = {label for label in unknown if is_blank(label) and label not in excluded}
    said = {
        label: n for label, n in (+sizes).items() if label not in blank and label not in excluded
    }
    notes: list[Note] = []
    if positive is not None and (words := _own_words(column, list(said), truth, positive, rules)):
        classes = words
        notes += [
            OwnWords(name, x, truth.titles[positive]) for x in said if words.get(x) == positive
        ]
    else:
        words = {}
        check_same_terms(
            column.name, said, truth, declared=rules.classes is not None, own_words=True
        )

    def rows_with(labels: Collection[Label]) -> Array | None:
        return recode(codes, np.array([each in labels for each in levels])) if labels else None

    gaps.leave_out(rows_with(excluded), "excluded")
    wrong = Counter({label: n for label, n in said.items() if label not in classes})
    if rules.missing_wrong:
        wrong += Counter({None: sum(sizes[label] for label in blank)})
    else:
        gaps.missing(column, rows_with(blank), WRONG_OR_DROP)
    notes += [InvalidAnswers.of(name, wrong)] if wrong else []
    table = np.array([classes.get(label, len(truth.classes)) for label in levels], np.intp)
    used = [listed(rules.exclude)[at] for at in excluded.values()]
    reading = ModelReading(gaps, notes, invalid=wrong.total())
    return Answers(recode(codes, table), reading, used, bool(words))


def _own_words(
    column: Column, said: Sequence[Label], truth: Labels, positive: int, rules: LabelRules
) -> dict[Label, int]:
    """The class that each answer predicts, if the column has a vocabulary of its own."""
    others = Finder([x for x in rules.positives if truth.finder.find(x) != positive])
    known, captions = [truth.finder.find(each) is not None for each in said], column.captions or {}
    yes = [x for x in said if any(others.find(y) is not None for y in (x, captions.get(x, x)))]
    if not others.classes or all(known) or (not yes and any(known)):
        return {}
    names, _ = merged([x for x in said if x not in yes], dict)
    if rules.classes is not None:  # Any other is then an invalid answer.
        listed_too = Finder(listed(rules.classes))
        names = {x: name for x, name in names.items() if listed_too.find(x) is not None}
    if len(set(names.values())) > 1:
        raise InputError(
            f"{column.name!r} has {listing(map(repr, in_order(said)))}, so it is unclear which "
            "means negative. List that one beside the truth's in `classes`, and the others count "
            "as wrong; or leave them out with `exclude`."
        )
    negative = int(positive == 0)
    return dict.fromkeys(names, negative) | dict.fromkeys(yes, positive)


def check_same_terms(
    name: str, said: dict[Label, int], truth: Labels, *, declared: bool, own_words: bool = False
) -> None:
    """Refuse predictions that are written in other terms than the truth, given their numbers.

    `own_words` says that the caller can take a positive label for each.
    """
    strange = {x: n for x, n in said.items() if truth.finder.find(x) is None}
    fractions = {x: n for x, n in strange.items() if isinstance(meaning(x), float)}
    if 2 * sum(fractions.values()) > sum(said.values()):
        raise InputError(
            f"{name!r} holds fractions such as {next(iter(fractions))}, which the truth does not. "
            "If they are scores, pass them as `score`."
        )
    if not strange or declared or len(truth.classes) < 2:
        return
    true, own = set(truth.classes), set(map(meaning, said))
    numbers = {each for each in true if isinstance(each, int)}
    shifted = numbers == true and any(own == {x + by for x in numbers} for by in (-1, 1))
    recoded = all(each in ({0, 1}, {-1, 1}, {1, 2}) for each in (true, own))
    kinds = {isinstance(each, str) for each in true | own}
    # A few rows may all be wrong by chance.
    apart = len(strange) == len(said) and (len(kinds) > 1 or sum(said.values()) > 3)
    if apart or shifted or recoded:
        two = " Of two classes, name the positive label of each in `positive`." * (
            own_words and len(true) == 2
        )
        raise InputError(
            f"The truth has the labels {listing(map(repr, truth.titles))}, but {name!r} has "
            f"{listing(map(quoted, in_order(said)), 5)}. Write both in the same terms or, if "
            f"these are different classes, list them all in `classes`.{two}"
        )
