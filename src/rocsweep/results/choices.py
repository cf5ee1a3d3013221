"""The findings on thresholds that were chosen: where they are, and how they did on test data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rocsweep.core.errors import counted, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.metrics.titles import title_of
from rocsweep.results import wording
from rocsweep.results.bands import RULE_IN, RULE_OUT, Band
from rocsweep.results.table import TEST, EstimateRow, Part
from rocsweep.samples.description import ClassifierInput

if TYPE_CHECKING:
    from rocsweep.results.result import Result


@dataclass(frozen=True)
class ChosenThreshold(Note):
    model: str
    positive: Label
    cut: str
    rule: Note

    def __str__(self) -> str:
        return f"Predict {self.positive} where {self.model} {self.cut}: {self.rule}."


@dataclass(frozen=True)
class ChosenForEach(Note):
    model: str
    kind: str
    cuts: Sequence[str]
    rule: Note

    def __str__(self) -> str:
        return (
            f"{self.model} has a threshold for each {self.kind} ({listing(self.cuts, 4)}): "
            f"{self.rule}."
        )


@dataclass(frozen=True)
class GreyZone(Note):
    model: str
    positive: Label
    bands: Sequence[Band]
    rule: Note
    tested: bool

    def __str__(self) -> str:
        out, *between, within = self.bands
        low, high = (each.name.partition(": ")[2] for each in (out, within))
        rules = f"Rule out {self.positive} where {self.model} {low}, and rule it in at {high}"
        if not between:
            return f"{rules}: one threshold gives {self.rule}, so no grey zone is needed."
        share, cases = between[0].share, "the test data" if self.tested else "the cases"
        return (
            f"{rules}, for {self.rule}. That leaves {share.value:.1%} of {cases} undecided "
            f"({share.low:.1%} to {share.high:.1%})."
        )


@dataclass(frozen=True)
class OnTestData(Note):
    rows: Sequence[EstimateRow]

    def __str__(self) -> str:
        def one(row: EstimateRow) -> str:
            at = "" if row.group == TEST else f"{str(row.group).partition(', ')[0]} "
            return (
                f"{at}{title_of(row.metric)} "
                f"{wording.estimate(row.value, row.low, row.high, row.se)}"
            )

        model, cases = self.rows[0].model, counted(self.rows[0].n, "case")
        return (
            f"On the test data of {cases}, {model} has {wording.names(list(map(one, self.rows)))}."
        )


def of_model(result: "Result", model: str) -> Iterator[Note]:
    read, own, rule = result.description, result.summaries[model], result.rule
    if rule is None or not isinstance(read, ClassifierInput):
        return
    if own.threshold is not None:
        yield ChosenThreshold(model, read.classes[1], own.cut, rule)
    elif own.cuts and own.decides:
        kind = (
            "label"
            if read.task == "labels"
            else next(x.name for x in result.groupings if x.role == "by")
        )
        cuts = [f"{name}: {own._replace(threshold=x).cut}" for name, x in own.cuts.items()]
        yield ChosenForEach(model, kind, cuts, rule)
    elif own.cuts:
        yield GreyZone(model, read.classes[1], result.bands_of(model), rule, bool(result.test))
    tested = result.estimates.measured.about(Part.TEST).of_models(model).per_class(False)
    rates = [each.name for each in result.metrics if each.rate_among]
    if own.decides:
        rows = list(tested.of_metrics(result.headline or "", *rates))[:3]
    else:  # At each end of the grey zone, the rate that it was chosen for.
        among = {RULE_OUT: "positives", RULE_IN: "negatives"}
        rows = [
            row
            for row in tested.of_metrics(*rates)
            if getattr(result.traits(row.metric), "rate_among", "")
            == among[str(row.group).partition(", ")[0]]
        ]
    if rows:
        yield OnTestData(rows)
