"""Cuts each model where its goal is best met: once, twice, or in each slice or label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rocsweep.analysis.goals import GoalOptions, for_sample, two_sided
from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.results import wording
from rocsweep.results.table import Part
from rocsweep.samples import cutoffs
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.cutoffs import Goal
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.dividing import divided
from rocsweep.samples.multilabel import LabelSample
from rocsweep.samples.sample import Detail, Sample


@dataclass(frozen=True)
class EqualOptima(Note):
    model: str
    others: str  # the first few, since there may be millions

    def __str__(self) -> str:
        return (
            f"For {self.model}, the strictest of several equal optima is shown; the others: "
            f"{self.others}."
        )


@dataclass(frozen=True)
class BetterToFlagNothing(Note):
    model: str

    def __str__(self) -> str:
        return f"For {self.model}, flagging nothing at all would do better than any threshold."


class Cut(NamedTuple):
    """One threshold that was chosen."""

    name: str  # as notes call it
    sample: BinarySample  # the rows that it is for, cut there
    goal: Goal
    notes: Sequence[Note]


@dataclass(frozen=True)
class Decision:
    """The thresholds of one model."""

    part: Part  # what each is for: ALL the rows, a SLICE, a CLASS, or a CUT of the grey zone
    cuts: Mapping[str, Cut]

    def applied(self, sample: Sample, groupings: Sequence[Grouping]) -> Sample:
        """The model on any rows, with these thresholds."""
        stated = {
            x: t for x, own in self.cuts.items() if (t := own.sample.stated_threshold) is not None
        }
        if isinstance(sample, LabelSample):
            return sample.at_each(stated)
        assert isinstance(sample, BinarySample)
        if self.part is Part.SLICE:
            return sample.at_each(stated, _slices(groupings))
        return (
            sample.banded(stated) if self.part is Part.CUT else sample.at(sample.turned(stated[""]))
        )


def decide(
    name: str,
    sample: Sample,
    goal: Goal,
    options: GoalOptions,
    groupings: Sequence[Grouping],
) -> Decision:
    part, each = _to_cut(sample, goal, options, groupings)
    cuts = {}
    for key, (own, aim) in each.items():
        title = f"{name} ({key})" if key else name
        cuts[key] = _cut(title, own, for_sample(aim, own, options))
    return Decision(part, cuts)


def _to_cut(
    sample: Sample, goal: Goal, options: GoalOptions, groupings: Sequence[Grouping]
) -> tuple[Part, dict[str, tuple[BinarySample, Goal]]]:
    if isinstance(sample, LabelSample):
        if options.grey_zone or (options.separately and groupings):
            raise InputError(
                "Each label gets one threshold. Leave out `grey_zone` and `separately`."
            )
        return Part.CLASS, {str(x): (sample.binary(k), goal) for k, x in enumerate(sample.classes)}
    if not isinstance(sample, BinarySample):
        raise InputError(
            "A threshold is chosen for two classes, or for each of several labels. Set one class "
            "against the others with `positive` and `rest`."
        )
    if options.grey_zone:
        return Part.CUT, {key: (sample, aim) for key, aim in two_sided(goal, options).items()}
    if not options.separately:
        return Part.ALL, {"": (sample, goal)}
    slices = _slices(groupings)
    each = zip(slices.labels, divided({"": sample}, slices, fetch=False), strict=True)
    return Part.SLICE, {label: (own[""], goal) for label, own in each}


def _slices(groupings: Sequence[Grouping]) -> Grouping:
    found = [each for each in groupings if each.role == "by"]
    if len(found) != 1:
        raise InputError("`separately` needs `by`, with one column. Give that.")
    return found[0]


def _cut(name: str, sample: BinarySample, goal: Goal) -> Cut:
    assert sample.blocks is not None
    if not (sample.blocks.totals.positives and sample.blocks.totals.negatives):
        raise InputError(f"{name} has rows of one class only. A threshold needs both.")
    thresholds, beaten_by_none = cutoffs.choose(sample, goal)
    if not len(thresholds):
        raise InputError(f"No threshold on {name} meets the limits. {_attainable(sample, goal)}")
    best, *others = thresholds.tolist()
    stated = (wording.exact(sample.turned(each)) for each in others)
    notes: list[Note] = [EqualOptima(name, listing(stated, 5))] if others else []
    return Cut(name, sample.at(best), goal, [*notes, *[BetterToFlagNothing(name)] * beaten_by_none])


def _attainable(sample: BinarySample, goal: Goal) -> str:
    """The best that the first constraint to fail can reach, within the constraints before it."""
    for at, (metric, side, wanted) in enumerate(goal.constraints):
        best = cutoffs.choose(sample, Goal(metric, side, goal.constraints[:at])).thresholds
        value = float(sample.at(best[0].item()).estimate([metric], Detail.VALUE)[0].value)
        if side * (value - wanted) < 0:
            within = " within the other limits" if at else ""
            return (
                f"The best attainable {metric.name}{within} is {wording.number(value, 4)}, and "
                f"{wanted:.4g} is needed. Relax a limit."
            )
    return f"{goal.metric.name} is undefined at all that do."
