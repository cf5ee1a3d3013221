"""Words how the input was read, wherever that was a decision. Every format starts with this."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from rocsweep.core.errors import counted, listing
from rocsweep.core.ranking import Rules
from rocsweep.core.types import Label
from rocsweep.results import wording
from rocsweep.samples.description import ClassifierInput, Why

if TYPE_CHECKING:
    from rocsweep.results.result import Result

_WHY: dict[Why, str] = {
    "given": "as given",
    "probabilities": "the default for probabilities",
    "logits": "the default for logits",
    "unit range": "the default for scores from 0 to 1",
    "both signs": "the default for scores of both signs",
}
_MOST_MODELS = 6  # that get a sentence on the rows that they lack


class WithFailures(NamedTuple):
    """A model's headline metric, had it got wrong the rows that it gave nothing for."""

    metric: str
    title: str
    value: float


def sentences_on_reading(result: "Result") -> Iterator[str]:
    read = result.description
    yield from map(str, read.notes)
    if not isinstance(read, ClassifierInput):
        yield from _on_rules(read.rules)
        return
    if read.background:
        yield f"Averages leave out the background: {listing(read.background)}."
    yield from _on_rows(result, read)
    yield from _on_cuts(result, read)
    if result.test is not None and (out := result.test.description.rows.left_out):
        yield f"Left out of the test data: {listing(f'{n:,} {why}' for why, n in out.items())}."


def _on_rules(rules: Rules) -> Iterator[str]:
    """The settings that change values, where they are not the usual ones."""
    changed = [
        "gain is exponential" * (rules.gain != "linear"),
        f"relevant means a grade of {rules.relevance_level:g} or more"
        * (rules.relevance_level != 1),
        f"runs are cut at rank {rules.depth}" * (rules.depth is not None),
        "unjudged documents are removed" * rules.judged_only,
        f"ties are in their {rules.ties} order" * (rules.ties in ("best", "worst")),
    ]
    if any(changed):
        yield f"Settings: {'; '.join(filter(None, changed))}."


def _by_class(rows: Mapping[Label, int]) -> str:
    each = listing((f"{n:,} of {label}" for label, n in rows.items()), 5)
    return f" (by true class, {each})" if rows else ""


def _on_rows(result: "Result", read: ClassifierInput) -> Iterator[str]:
    rows = read.rows
    if rows.left_out:
        reasons = listing(f"{number:,} {reason}" for reason, number in rows.left_out.items())
        yield f"Left out {counted(rows.all_left_out, 'row')}: {reasons}{_by_class(rows.by_class)}."
    worst_first = sorted(rows.unanswered.items(), key=lambda each: -each[1].rows)
    for name, (number, by_class) in worst_first[:_MOST_MODELS]:
        lacks = f"{name} has no prediction for {counted(number, 'row')}{_by_class(by_class)}"
        if found := result.with_failures.get(name):
            lacks += (
                f"; counted as wrong, that makes its {found.title} {wording.number(found.value)}"
            )
        yield f"{lacks}."
    if more := worst_first[_MOST_MODELS:]:
        yield f"Rows also lack a prediction in {listing(name for name, _ in more)}."


def _on_cuts(result: "Result", read: ClassifierInput) -> Iterator[str]:
    by_reason: dict[Why, dict[str, str]] = {}
    for name, why in read.cuts.items() if result.rule is None else ():
        by_reason.setdefault(why, {})[name] = result.summaries[name].cut
    for why, cuts in by_reason.items():
        rules = listing((f"{name} {cut}" for name, cut in cuts.items()), 3)
        if len(cuts) == len(result.models) > 1 and len(set(cuts.values())) == 1:
            rules = f"a score {cuts[result.models[0]]}"
        yield f"Positive means {rules}, {_WHY[why]}."
