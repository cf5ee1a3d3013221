"""The options that say what the data are, and what they mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from rocsweep.core.errors import InputError, is_share
from rocsweep.core.options import option
from rocsweep.core.types import Label
from rocsweep.samples.description import AmountRole, Role
from rocsweep.samples.sample import Units

Output: TypeAlias = Literal["score", "probabilities", "logits", "predicted", "correct"]
SCORED: tuple[Output, ...] = ("score", "probabilities", "logits")
INCOMPLETE = (
    "Give `truth`, and the models as `score`, `probabilities`, `logits` or `predicted`; or give "
    "marks as `correct`."
)


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Each is the name of a column, a list or pattern of names, a file, or the values."""

    truth: object = option(
        None, "The true class of each row or, one-hot or for several labels, a column for each."
    )
    score: object = option(
        None, "A number for each row, higher meaning more positive. Several make several models."
    )
    predicted: object = option(None, "A hard prediction for each row.")
    probabilities: object = option(
        None,
        'That of the positive class; or a column for each class, such as `"p_*"`, or a matrix.',
    )
    logits: object = option(None, "The same as log-odds, or as what goes into a softmax.")
    correct: object = option(None, "A mark from 0 to 1 for each row, in place of all the above.")
    id: object = option(
        None,
        'The columns that identify a row, on which tables are joined; `"row"` is its position.',
    )
    weight: object = option(None, "Relative weights; rescaling them changes no rate or interval.")
    count: object = option(None, "The number of observations that each row stands for.")
    cluster: object = option(
        None, "The patient or user that each row belongs to, where rows are not independent."
    )
    by: object = option(
        None,
        'Also measure each slice, period or band of the rows, as `"ts:week"` or `"age:40,65"`.',
    )
    scan: object = option(
        None,
        "Columns or patterns to slice by one at a time: numbers in quartiles, times in periods.",
    )
    fold: object = option(None, "Also measure each cross-validation fold, and their mean.")

    @property
    def outputs(self) -> dict[Output, object]:
        return {
            kind: given for kind in get_args(Output) if (given := getattr(self, kind)) is not None
        }

    @property
    def complete(self) -> bool:
        return bool(self.outputs) and (self.truth is not None or self.correct is not None)


@dataclass(frozen=True, kw_only=True)
class LabelRules:
    """How labels and scores are read."""

    classes: Sequence[Label] | None = option(
        None, "All the classes, in order; for a matrix, the class of each column."
    )
    positive: Label | Sequence[Label] = option(
        None,
        "The positive class; and the same in a test's own words, if it has others. Booleans, 0/1 "
        "and -1/+1 need none.",
    )
    rest: bool = option(False, "Set `positive` against all other classes.")
    exclude: object = option(None, "Labels whose rows are left out.")
    background: object = option(None, "Classes whose rows stay, but which averages leave out.")
    levels: Sequence[Label] | None = option(
        None, "The order of a score that is text, lowest first."
    )
    lower: str | Sequence[str] | bool | None = option(
        None, "The scores in which lower means more positive, or True for all."
    )
    prevalence: float | None = option(
        None, "Restate the metrics for a population with this share of positives."
    )
    drop_missing: bool = option(
        False, "Leave out and count rows with missing values, in place of an error."
    )
    missing_wrong: bool = option(False, "Count a missing hard prediction or mark as wrong.")

    @property
    def positives(self) -> list[Label]:
        return listed(self.positive)

    @property
    def declared(self) -> list[Label]:
        """The labels that the user has said are classes."""
        return [*listed(self.classes), *self.positives, *listed(self.background)]


@dataclass(frozen=True)
class Request:
    """All that is needed to make samples of some data."""

    columns: Columns
    rules: LabelRules = field(default_factory=LabelRules)
    threshold: object = None
    costs: Mapping[AmountRole, object] = field(default_factory=dict)
    numbers: Sequence[str] = ()  # the columns that metrics read
    per_class: bool = False  # two columns of scores stay two classes, with none positive
    markers: bool = False  # a `score` is a measurement, whatever its range
    partial: bool = False  # there are other rows too, which may hold the labels to exclude

    def __post_init__(self) -> None:
        given, rules = self.columns, self.rules
        if not given.complete:
            raise InputError(INCOMPLETE)
        if given.correct is not None and (given.truth is not None or len(given.outputs) > 1):
            raise InputError(
                "`correct` holds marks already. Give it with no `truth` or predictions."
            )
        if (rules.lower and not self.scored) or (rules.levels is not None and given.score is None):
            name = "levels" if rules.levels is not None else "lower"
            raise InputError(f"`{name}` is for a `score`, and none was given. Leave it out.")
        if self.threshold is not None and not self.scored:
            raise InputError("Hard predictions have no threshold. Leave it out, or give a `score`.")
        if rules.rest and not rules.positives:
            raise InputError(
                "`rest` sets the `positive` class against all others. Name that class."
            )
        if (share := rules.prevalence) is not None and not is_share(share):
            raise InputError(f"The prevalence is {share!r}. Give a share, such as 0.02 for 2%.")

    @property
    def scored(self) -> bool:
        return any(kind in SCORED for kind in self.columns.outputs)

    def units(self, found: Units, kind: Output) -> Units:
        return replace(found, marker=True) if self.markers and kind == "score" else found

    @property
    def others(self) -> dict[Role, object]:
        """The columns given beside the truth and the models'."""
        given = self.columns
        each: dict[Role, object] = {"weight": given.weight, "count": given.count}
        each.update(self.costs.items())
        each |= {"cluster": given.cluster, "by": given.by, "scan": given.scan, "fold": given.fold}
        return {role: column for role, column in each.items() if column is not None}


def listed(value: Any) -> list[Any]:
    """None as no items, a single item as one, and several as they are."""
    if value is None:
        return []
    several = hasattr(value, "__iter__") and not isinstance(value, str | np.generic)
    return [x.item() if isinstance(x, np.generic) else x for x in (value if several else [value])]
