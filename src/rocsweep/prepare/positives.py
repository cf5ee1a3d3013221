"""Which class is the positive one, given what the user said."""

import numpy as np

from rocsweep.core.errors import InputError, listing, nearest
from rocsweep.core.types import Array, Label
from rocsweep.prepare.classes import declared
from rocsweep.prepare.indicators import has_convention
from rocsweep.prepare.labels import Labels, distinct
from rocsweep.prepare.models import Problem
from rocsweep.prepare.request import LabelRules
from rocsweep.readers.codes import recode
from rocsweep.readers.columns import Column
from rocsweep.readers.text import meaning

_STRAYS = (
    "Leave stray labels out with `exclude`, or set the `positive` class against all others with "
    "`rest`"
)


def with_declared(labels: Labels, rules: LabelRules) -> Labels:
    """Where a test has its own words, `classes` may list those too, and they are no classes."""
    if rules.classes is None:
        return labels
    if len(rules.positives) < 2:
        return declared(labels, rules.classes)
    return declared(labels, [x for x in rules.classes if labels.finder.find(x) is not None])


def with_second_class(labels: Labels, rules: LabelRules, predicted: Column) -> Labels:
    """A truth of one class gets the other of its pair, which is a valid answer too."""
    (only,) = labels.classes
    if rules.positives and all(labels.finder.find(each) is None for each in rules.positives):
        return labels.among([only, rules.positives[0]], [0])
    if not has_convention([only]):
        return labels
    if only != 1:
        return labels.among([only, True if only is False else 1], [0])
    signed = -1 in map(meaning, distinct(predicted).levels)
    return labels.among([-1 if signed else False if only is True else 0, only], [1])


def positive_label(labels: Labels, rules: LabelRules) -> Label:
    """Of those that the user gave, the one for the truth. None leaves it to convention."""
    given = rules.positives
    own = [label for label in given if labels.finder.find(label) is not None]
    words = given and all(isinstance(meaning(label), str) for label in given)
    if words and not own and len(labels.classes) == 2 and has_convention(labels.classes):
        return 1
    return next(iter(own or given), None)


def positive_class(
    labels: Labels, positive: Label, *, rest: bool = False, strays: str = "Leave stray labels out"
) -> tuple[int, list[Label]]:
    """The positive class's position (-1 if no row has it), and the negative and positive names.

    `strays` is the remedy for more than two classes.
    """
    classes, name = labels.classes, repr(labels.column.name)
    if len(classes) > 2 and not rest:
        scores = any(isinstance(label, float) for label in classes)
        raise InputError(
            f"{name} must have two classes, but has {len(classes):,}: {labels.described()}. "
            + (f"If these are scores, pass them as `score`. {strays}." if scores else f"{strays}.")
        )
    if positive is None:
        if not has_convention(classes):
            raise InputError(
                f"{name} has the labels {labels.described()}. Say which is the positive class with "
                "`positive`."
            )
        positive = True if any(isinstance(label, bool) for label in classes) else 1
    at, titles = labels.finder.find(positive), labels.titles
    if at is None and len(classes) > 1:
        raise InputError(
            f"The positive class {positive!r} is not in {name}, which has "
            f"{labels.described()}.{nearest(str(positive), map(str, titles))}"
        )
    title = positive if at is None else titles[at]
    others = [label for place, label in enumerate(titles) if place != at]
    if not others and has_convention([title]):
        others = [title != 1 if isinstance(title, bool) else int(title != 1)]
    return -1 if at is None else at, [others[0] if len(others) == 1 else f"not {title}", title]


def two_classes(
    labels: Labels, rules: LabelRules, *, own_words: bool = False
) -> tuple[Problem, int]:
    """The problem of the positive class against the other, and that class's position.

    `own_words` says that some test has used a positive label of its own.
    """
    if rules.background is not None:
        raise InputError("`background` is for averages over classes, and here one is positive.")
    positive = (
        positive_label(labels, rules)
        if own_words or len(rules.positives) != 1
        else rules.positives[0]
    )
    at, classes = positive_class(labels, positive, rest=rules.rest, strays=_STRAYS)
    if len(rules.positives) > 1 and not own_words:
        raise InputError(
            f"`positive` has {listing(map(repr, rules.positives))}, but takes one class of the "
            f"truth, which has {labels.described()}. Another is only for a test in other words."
        )
    return Problem("binary", classes, is_class(labels.codes, at, len(labels.classes))), at


def is_class(codes: Array, at: int, classes: int) -> Array:
    if codes.dtype == np.uint8 and (at, classes) == (1, 2):
        return codes.view(np.bool_)
    return recode(codes, np.arange(classes) == at)
