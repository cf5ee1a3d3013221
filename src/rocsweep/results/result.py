"""The answer of an evaluation."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.metrics.kinds import Traits
from rocsweep.results import documents, findings, remarks, wording
from rocsweep.results.bands import Band
from rocsweep.results.confusion import Confusion
from rocsweep.results.estimates import Estimate, Estimates
from rocsweep.results.flat import flat
from rocsweep.results.gate import Gate
from rocsweep.results.reading import WithFailures, sentences_on_reading
from rocsweep.results.run_curves import RunCurves
from rocsweep.results.score_curves import ScoreCurves
from rocsweep.results.sweep import Sweep
from rocsweep.results.table import ComparisonTable, EstimateTable
from rocsweep.results.true_rate import true_rate
from rocsweep.samples.description import ClassifierInput, Description, GroupRole
from rocsweep.stats.uncertainty import IntervalOptions

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes


class ModelSummary(NamedTuple):
    threshold: float | None  # on the user's scale
    lower: bool  # a lower score is more positive
    decides: bool  # False for scores that wait for a threshold
    confusion: Confusion | None
    levels: Sequence[Label] = ()  # of a score that is ordered text, which it numbers from 1
    cuts: Mapping[str, float] = {}  # several thresholds in place of one

    @property
    def cut_at(self) -> str:
        """The threshold, of a model that has one."""
        assert self.threshold is not None
        return wording.score(self.threshold, self.levels)

    @property
    def cut(self) -> str:
        return f"{'<=' if self.lower else '>='} {self.cut_at}"


class Tested(NamedTuple):
    """The rows on which thresholds were only measured."""

    description: ClassifierInput
    summaries: Mapping[str, ModelSummary]
    bands: Mapping[str, Sequence[Band]]


class GroupingSummary(NamedTuple):
    role: GroupRole
    name: str
    labels: Sequence[str]
    periods: bool  # the groups follow one another in time


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """Estimates, comparisons and notes. It prints as a table, and never changes.

    `result["auc"]` is an `Estimate`; with several models, `result["model"]["auc"]` is.
    docs/results.md lists the members that are meant for users.
    """

    description: Description
    options: IntervalOptions
    metrics: Sequence[Traits]
    preset: str | None
    by_default: bool  # the user asked for no metrics
    summaries: Mapping[str, ModelSummary]
    groupings: Sequence[GroupingSummary]
    estimates: EstimateTable
    differences: ComparisonTable
    rest: ComparisonTable  # each slice, and each class, against the others
    standings: ComparisonTable  # all pairs of models on the headline metric
    pairs: Sequence[tuple[str, str]]
    baseline: str | None
    randomised: bool  # differences were tested by flipping their signs
    rule: Note | None  # by which the thresholds were chosen, if they were
    test: Tested | None
    headline: str | None  # the metric that decides which model is best
    watched: Sequence[str]  # the metrics in which slices were searched for findings
    caveats: Sequence[Note]  # found while measuring
    with_failures: Mapping[str, WithFailures]  # of the models that left rows out
    gate: Gate | None
    curves: ScoreCurves | RunCurves

    @property
    def models(self) -> list[str]:
        return list(self.summaries)

    @property
    def input(self) -> dict[str, Any]:
        """What was read, and the settings."""
        return documents.input_record(self)

    @property
    def table(self) -> "pl.DataFrame":
        """A row for each model, group, class and metric."""
        return documents.estimate_frame(self)

    @property
    def comparisons(self) -> "pl.DataFrame":
        """A row for each pair of models, or of slices, and each metric."""
        return documents.comparison_frame(self)

    @property
    def against_rest(self) -> "pl.DataFrame":
        """A row for each slice or class against all the others."""
        return documents.rest_frame(self)

    @property
    def leaders(self) -> list[str]:
        """The best model on the headline metric, and then those that cannot be told from it."""
        return findings.leaders(self)

    @cached_property
    def slice_names(self) -> Mapping[str, str]:
        """Each slice's label, with its column's name."""
        return wording.slice_names((x.name, x.labels) for x in self.groupings if x.role != "fold")

    @property
    def reading(self) -> list[str]:
        """What was decided in reading the input."""
        return list(sentences_on_reading(self))

    @property
    def verdicts(self) -> list[str]:
        return [str(finding) for finding in findings.ranked(self)]

    @property
    def remarks(self) -> list[str]:
        return list(remarks.sentences(self))

    @property
    def notes(self) -> list[str]:
        """The sentences that a reader should see: verdicts first."""
        return [*self.verdicts, *self.reading, *self.remarks]

    @property
    def confusions(self) -> dict[str, Confusion]:
        return {name: x.confusion for name, x in self.summaries.items() if x.confusion is not None}

    def traits(self, metric: str) -> Traits | None:
        """What kind of value a row has; None for the row of a threshold.

        Args:
            metric: The name in the row.
        """
        return next((each for each in self.metrics if each.name == metric), None)

    def __getitem__(self, name: str | Traits) -> Any:
        return self.group(None)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.group(None))

    def group(self, label: object) -> Estimates:
        """The estimates of one slice, fold or query, indexed as the result itself is.

        Args:
            label: The group's name, `"mean"` of the folds, `"out-of-bag"` or `"test"`.
        """
        read, rows = (
            self.description,
            self.estimates.of_groups(None if label is None else str(label)),
        )
        if not rows:
            groups = listing(self.estimates.groups) or "none"
            raise KeyError(f"There is no group {label!r}. The groups are: {groups}.")
        return Estimates(rows, read.task, read.classes if isinstance(read, ClassifierInput) else ())

    def named(self, name: str | None) -> str:
        """The model meant.

        Args:
            name: A model's name, or None if there is only one.
        """
        if name in self.summaries or (name is None and len(self.summaries) == 1):
            return name or self.models[0]
        raise InputError(f"Name one of the models: {listing(self.models)}.")

    @property
    def score_curves(self) -> ScoreCurves:
        if not isinstance(self.curves, ScoreCurves):
            raise InputError("Search runs have no such curve: that needs a classifier's scores.")
        return self.curves

    def confusion(self, model: str | None = None) -> Confusion:
        """A model's confusion matrix on all the data.

        Args:
            model: Its name, if there are several.
        """
        name = self.named(model)
        if (table := self.summaries[name].confusion) is None:
            raise InputError(
                f"{name} has no confusion matrix: that needs one class a row, and a threshold."
            )
        return table

    def sweep(self, model: str | None = None, label: Label = None) -> Sweep:
        """A model's sweep, for its curves and their bands.

        Args:
            model: Its name, if there are several.
            label: Of several classes, the one to set against the rest.
        """
        return self.score_curves.sweep(self.named(model), label)

    def reliability(self, model: str | None = None) -> "pl.DataFrame":
        """In ten bins of probability: the mean predicted, the rate observed, and its interval.

        Args:
            model: Its name, if there are several.
        """
        return documents.frame(self.score_curves.reliability(self.named(model))._asdict())

    def calibration_curve(self, model: str | None = None) -> "pl.DataFrame":
        """A smooth curve of the rate observed against the probability predicted, with its band.

        Args:
            model: Its name, if there are several.
        """
        return documents.frame(self.score_curves.smooth_calibration(self.named(model))._asdict())

    def bands(self, model: str | None = None) -> "pl.DataFrame":
        """The counts, share, risk and likelihood ratio between thresholds, or at each rating.

        Args:
            model: Its name, if there are several.
        """
        import polars as pl

        return pl.DataFrame([band.record() for band in self.bands_of(self.named(model))])

    def bands_of(self, model: str) -> Sequence[Band]:
        """The rows of `bands`, which are those of the test data if there are any.

        Args:
            model: Its name.
        """
        if self.test is not None and model in self.test.bands:
            return self.test.bands[model]
        return self.score_curves.bands(model)

    @property
    def banded(self) -> list[str]:
        """The models whose bands are shown."""
        return self.curves.banded if isinstance(self.curves, ScoreCurves) else []

    @property
    def thresholds(self) -> dict[str, object]:
        """By model, in the form that `evaluate` takes as `threshold`."""
        return {
            name: (dict(x.cuts) if x.decides else list(x.cuts.values())) if x.cuts else x.threshold
            for name, x in self.summaries.items()
            if x.cuts or x.threshold is not None
        }

    def true_rate(self, flagged: int, of: int, model: str | None = None) -> Estimate:
        """The share of positives among new cases with no labels, corrected for the model's errors.

        Args:
            flagged: How many of them the model calls positive.
            of: How many there are.
            model: Its name, if there are several.
        """
        return true_rate(self, self.named(model), flagged, of)

    def decision_curve(self, model: str | None = None) -> "pl.DataFrame":
        """At each risk threshold: the net benefit of the model, of treating all, and of none.

        Args:
            model: Its name, if there are several.
        """
        return documents.frame(self.score_curves.decisions(self.named(model))._asdict())

    def to_dict(self) -> dict[str, Any]:
        """The document that `--format json` prints. Undefined and infinite numbers are None."""
        return documents.document(self)

    def flat(self) -> dict[str, float]:
        """The values and their limits, under keys that experiment trackers accept."""
        return flat(self)

    def mistakes(self, n: int = 10) -> "pl.DataFrame":
        """Each model's most confident mistakes or, against a baseline, those that are new.

        Args:
            n: The most rows for each model.
        """
        import polars as pl

        return pl.DataFrame(self.worst_cases(n), infer_schema_length=None)

    def worst_cases(self, n: int) -> list[documents.Record]:
        """The rows of `mistakes`, in plain types.

        Args:
            n: The most rows for each model.
        """
        if not isinstance(self.curves, ScoreCurves):
            raise InputError("Search runs make no such mistakes. `per_query` gives each query.")
        return self.curves.mistakes(n, self.baseline)

    def to_markdown(self, digits: int | None = None) -> str:
        """The findings and every table, as `--format markdown` prints them.

        Args:
            digits: The decimals to show.
        """
        from rocsweep.render import exports, grids, layout

        return exports.as_markdown(layout.page(self, grids.View(digits=digits)))

    def to_latex(self, digits: int | None = None) -> str:
        """The same for a paper, as `--format latex` prints them.

        Args:
            digits: The decimals to show.
        """
        from rocsweep.render import grids, latex, layout

        return latex.as_latex(layout.page(self, grids.View(digits=digits)))

    def plot(
        self, kind: str | None = None, ax: "Axes | None" = None, **options: str | None
    ) -> "Axes":
        """Draw a figure, and return its axes.

        Args:
            kind: One of those in docs/figures.md; by default, the most telling.
            ax: The axes to draw on, in place of a new figure.
            options: `model` picks one model. Some kinds take `metric` or `normalize`.
        """
        from rocsweep.render.figures import draw

        return draw(self, kind, ax, **options)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained HTML report.

        Args:
            path: The file, which is replaced whole or not at all.
        """
        from rocsweep.render.report import write_report

        write_report(self, path)

    def __repr__(self) -> str:
        from rocsweep.render import terminal

        return terminal.as_text(terminal.result(self, decorated=False))

    def _repr_html_(self) -> str:
        from rocsweep.render.report import notebook_table

        return notebook_table(self)
