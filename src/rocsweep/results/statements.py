"""Each kind of finding, and the sentence that states it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan

from rocsweep.core.errors import listing
from rocsweep.core.note import Note
from rocsweep.results.standings import Gap
from rocsweep.results.wording import digits_for, names, number, sentence_p, span


def _by(gap: Gap) -> str:
    """Such as "by 0.010 AUC (0.003 to 0.020)"."""
    if gap.factor is not None:
        ratio, low, high = gap.factor
        limits = "" if isnan(low) else f" ({span(low, high, 2)})"
        return f"on {gap.metric.title} by a factor of {number(ratio, 2)}{limits}"
    return f"by {number(gap.size, digits_for(gap.row.se))} {gap.metric.title}{_limits(gap)}"


def _limits(gap: Gap) -> str:
    return "" if gap.limits is None else f" ({span(*gap.limits, digits_for(gap.row.se))})"


def _at_most(gaps: Sequence[Gap]) -> str:
    """The largest difference that the data leave possible."""
    factors = [gap.factor[2] for gap in gaps if gap.factor is not None]
    if factors:
        return f"a factor of {number(max(factors), 2)}"
    widest = max(abs(limit) for gap in gaps for limit in gap.limits or (0,))
    return number(widest, digits_for(gaps[0].row.se))


@dataclass(frozen=True)
class Where(Note):
    """A finding, with the rows that it is about."""

    rows: str
    finding: Note

    def __str__(self) -> str:
        return f"{self.rows}: {self.finding}"


@dataclass(frozen=True)
class Verdict(Note):
    """Two models, or two slices with these `titles`."""

    gap: Gap
    titles: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        gap, name = self.gap, self.gap.metric.title
        a, b = (self.titles.get(each, each) for each in (gap.ahead, gap.behind))
        if isnan(gap.size):
            return f"{a} and {b} cannot be compared: {name} is undefined."
        lead = f"{a} is ahead of {b} {_by(gap)}"
        if gap.p is None:
            return f"{lead}." if gap.size else f"{a} and {b} are level on {name}."
        if gap.clear:
            return f"{lead}: a clear difference ({sentence_p(gap.p)})."
        if gap.limits == (0, 0):
            return f"{a} and {b} are level on {name}: their scores are the same."
        if not gap.size:
            lead = f"{a} and {b} are level on {name}{_limits(gap)}"
        return f"{lead}: no clear difference, though one of up to {_at_most([gap])} is possible."


@dataclass(frozen=True)
class Leaders(Note):
    """Of three models or more."""

    best: str
    gaps: Sequence[Gap]  # with each of the others, the nearest first
    traded: Sequence[str] = ()  # those that are clearly better in another way

    def __str__(self) -> str:
        metric, tested = self.gaps[0].metric, [x for x in self.gaps if x.p is not None]
        lead = (
            f"{self.best} has the {'lowest' if metric.better == 'lower' else 'highest'} "
            f"{metric.title}"
        )
        tied, clear = [x for x in tested if not x.clear], [x for x in tested if x.clear]
        if not tested:
            return f"{lead} of the {len(self.gaps) + 1}."
        if not tied:
            nearest = clear[0]
            others = "both others" if len(clear) == 2 else f"all {len(clear)} others"
            others = others if len(clear) == len(self.gaps) else names([x.behind for x in clear])
            return f"{lead}, clearly ahead of {others}. It leads {nearest.behind} {_by(nearest)}."
        rivals = names([gap.other(self.best) for gap in tied], 5)
        sentence = (
            f"{lead}, but cannot be told from {rivals}: a gap of up to {_at_most(tied)} is "
            "possible."
        )
        behind = [gap.other(self.best) for gap in clear]
        if not behind:
            return sentence
        who = names(behind) if len(behind) <= 3 else f"the other {len(behind)}"
        return f"{sentence} It is clearly ahead of {who}."


@dataclass(frozen=True)
class AgainstBaseline(Note):
    baseline: str
    gaps: Sequence[Gap]

    def __str__(self) -> str:
        tested = [gap for gap in self.gaps if gap.p is not None]
        sides = {
            "clearly ahead": [x for x in tested if x.clear and x.behind == self.baseline],
            "not clearly different": [x for x in tested if not x.clear],
            "clearly behind": [x for x in tested if x.clear and x.ahead == self.baseline],
        }
        parts = [
            f"{names([x.other(self.baseline) for x in own])} {'is' if len(own) == 1 else 'are'} "
            f"{words}"
            for words, own in sides.items()
            if own
        ]
        return f"Against the baseline {self.baseline}, {'; '.join(parts) or 'no test was made'}."


@dataclass(frozen=True)
class TradeOff(Note):
    gap: Gap  # in which the best model is clearly behind
    gain: Gap | None  # one in which it is clearly ahead of the same rival
    undecided: bool  # The headline metric itself only weighs the two in one particular way.

    def __str__(self) -> str:
        best, rival = self.gap.behind, self.gap.ahead
        loss = f"{rival} is clearly ahead of {best} {_by(self.gap)}"
        if not self.undecided:
            return f"There is a trade-off: {loss}."
        if self.gain is None:
            return f"No model is clearly the best: {loss}, and is not clearly behind in the rest."
        return (
            f"A trade-off, and no winner: {best} is clearly ahead {_by(self.gain)}, and {rival} "
            f"{_by(self.gap)}."
        )


@dataclass(frozen=True)
class FellBehind(Note):
    group: str
    name: str  # with its column
    gap: Gap
    value: float
    rivals_value: float

    def __str__(self) -> str:
        gap = self.gap
        return (
            f"In {self.name}, {gap.behind} is clearly behind {gap.ahead}: its {gap.metric.title} "
            f"is {number(self.value)}, against {number(self.rivals_value)}."
        )


@dataclass(frozen=True)
class Weak(Note):
    group: str
    name: str  # with its column, or as a class
    gap: Gap
    value: float
    model: str | None  # of several

    def __str__(self) -> str:
        rest, of = self.value - self.gap.row.difference, f" of {self.model}" if self.model else ""
        return (
            f"In {self.name}, the {self.gap.metric.title}{of} is clearly weak: "
            f"{number(self.value)}, against {number(rest)} in the rest."
        )


@dataclass(frozen=True)
class More(Note):
    names: Sequence[str]
    weak: bool  # and otherwise behind

    def __str__(self) -> str:
        what = "clearly weak" if self.weak else "clearly behind"
        return f"It is also {what} in {listing(self.names, 4)}."
