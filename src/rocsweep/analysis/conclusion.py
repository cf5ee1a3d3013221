"""Turns measured rows into a result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rocsweep.analysis.measure import measure
from rocsweep.analysis.setup import Analysis
from rocsweep.analysis.slices import Measurements, measure_for_gate
from rocsweep.core.note import Note
from rocsweep.core.options import only
from rocsweep.metrics import CATALOGUES
from rocsweep.metrics.kinds import Need, QueryMetric
from rocsweep.results import findings
from rocsweep.results.bands import bands_of
from rocsweep.results.confusion import Confusion
from rocsweep.results.gate import Evidence, Gate, judge
from rocsweep.results.reading import WithFailures
from rocsweep.results.result import GroupingSummary, ModelSummary, Result, Tested
from rocsweep.results.run_curves import RunCurves
from rocsweep.results.score_curves import ScoreCurves
from rocsweep.results.table import ComparisonTable, EstimateTable, Part, Place
from rocsweep.results.wording import slice_names
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import ClassifierInput, Description
from rocsweep.samples.queries import QuerySample
from rocsweep.samples.sample import Detail, Sample
from rocsweep.samples.two_classes import TwoClassSample
from rocsweep.stats.uncertainty import IntervalOptions


def conclude(
    analysis: Analysis,
    measured: Measurements,
    caveats: Sequence[Note] = (),
    rule: Note | None = None,
    test: Dataset[Sample] | None = None,
) -> Result:
    dataset, options = analysis.dataset, only(IntervalOptions, analysis.options)
    estimates, differences = measured.rows.estimates(), measured.rows.comparisons()
    headline = _headline(analysis, estimates)
    result = Result(
        description=dataset.description,
        options=options,
        metrics=tuple(metric.traits for metric in analysis.metrics),
        preset=analysis.preset,
        by_default=analysis.by_default,
        summaries={name: _summary(x, dataset.description) for name, x in dataset.models.items()},
        groupings=tuple(
            GroupingSummary(x.role, x.name, tuple(x.labels), x.periods) for x in dataset.groupings
        ),
        estimates=estimates,
        differences=differences,
        rest=measured.against_rest.comparisons(),
        standings=_standings(analysis, differences, headline),
        pairs=tuple(analysis.pairs),
        baseline=analysis.baseline,
        randomised=analysis.randomise,
        rule=rule,
        test=None if test is None else _tested(test, options),
        headline=headline,
        watched=tuple(each.name for each in analysis.watched),
        caveats=tuple(caveats),
        with_failures=dict(_with_failures(analysis)),
        gate=_gate(analysis, estimates, differences),
        curves=_curves(analysis, options, estimates),
    )
    if isinstance(result.curves, RunCurves):
        result.curves.rivals = findings.rivals(result)
    return result


def _tested(test: Dataset[Sample], options: IntervalOptions) -> Tested:
    read = test.description
    assert isinstance(read, ClassifierInput)
    summaries = {name: _summary(x, read) for name, x in test.models.items()}
    banded = {
        x: own
        for x, own in test.models.items()
        if isinstance(own, BinarySample) and not own.decides
    }
    return Tested(read, summaries, {x: bands_of(own, options.level) for x, own in banded.items()})


def _gate(
    analysis: Analysis, estimates: EstimateTable, differences: ComparisonTable
) -> Gate | None:
    if not (wanted := analysis.requirements):
        return None
    strict, exact = measure_for_gate(analysis), analysis.options.interval is None
    whole = Evidence(estimates.about(Part.ALL), differences.about(Part.ALL).of_models(None))
    slices = Evidence(strict.estimates(), strict.comparisons())
    names = slice_names((x.name, x.labels) for x in analysis.dataset.groupings if x.role != "fold")
    return judge(wanted, whole, slices, names, analysis.baseline, exact=exact)


def _standings(
    analysis: Analysis, differences: ComparisonTable, headline: str | None
) -> ComparisonTable:
    """All pairs of models on the headline metric, even where there is a baseline."""
    metrics = [each for each in analysis.metrics if each.name == headline]
    if analysis.baseline is None or len(analysis.dataset.models) < 3 or not metrics:
        return differences.about(Part.ALL).of_models(None).of_metrics(*(x.name for x in metrics))
    everyone = replace(analysis, metrics=metrics, baseline=None, requirements=())
    return measure(everyone, analysis.dataset.models, Place(), everyone.pairs).comparisons()


def _headline(analysis: Analysis, estimates: EstimateTable) -> str | None:
    """The first metric with a better side that two models have a value of or, failing that, one."""
    if analysis.headline is not None:
        return analysis.headline
    overall = estimates.overall
    defined = Counter(overall.where(~np.isnan(overall.columns["value"])).columns["metric"].tolist())
    judging = [each.name for each in analysis.metrics if each.better and defined[each.name]]
    return max(judging, key=lambda name: min(defined[name], 2), default=None)


def _summary(sample: Sample, read: Description) -> ModelSummary:
    confusion = None
    if isinstance(read, ClassifierInput) and (cells := sample.confusion()) is not None:
        cells = cells._replace(mass=cells.mass.astype(np.float64 if read.weighted else np.int64))
        confusion = Confusion(list(read.classes), cells, read.task == "binary")
    lower, levels = (
        (sample.lower, sample.units.levels) if isinstance(sample, TwoClassSample) else (False, ())
    )
    return ModelSummary(
        sample.stated_threshold,
        lower,
        sample.decides,
        confusion,
        levels,
        dict(sample.cuts),
    )


def _with_failures(analysis: Analysis) -> Iterator[tuple[str, WithFailures]]:
    """On the first metric that can count a row as wrong; a mean log loss, for one, cannot."""
    dataset = analysis.dataset
    catalogue = CATALOGUES[dataset.description.task]
    metrics = [*analysis.metrics, *(catalogue[name] for name in catalogue.defaults.split())]
    for name, sample in dataset.with_failures.items():
        for metric in metrics:
            fits = metric.better and not metric.per_class and Need.PROBABILITIES not in metric.needs
            if (
                fits
                and not sample.obstacle(metric, name)
                and (sample.decides or Need.DECISIONS not in metric.needs)
            ):
                value = float(sample.estimate([metric], Detail.VALUE)[0].value)
                yield name, WithFailures(metric.name, metric.title, value)
                break


def _curves(
    analysis: Analysis, options: IntervalOptions, estimates: EstimateTable
) -> ScoreCurves | RunCurves:
    read, models = analysis.dataset.description, analysis.dataset.models
    if isinstance(read, ClassifierInput):
        curves = ScoreCurves(models, read, options, analysis.dataset.origins)
        curves.know(estimates, analysis.metrics)
        return curves
    runs = {name: sample for name, sample in models.items() if isinstance(sample, QuerySample)}
    means = [
        each.name
        for each in analysis.metrics
        if isinstance(each, QueryMetric) and each.is_plain_mean
    ]
    return RunCurves(runs, means)
