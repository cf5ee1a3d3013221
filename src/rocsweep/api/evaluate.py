"""The whole answer for one or more classifiers."""

from dataclasses import dataclass, replace

from rocsweep.analysis.choice import Asked, choose
from rocsweep.analysis.conclusion import conclude
from rocsweep.analysis.setup import Analysis, baseline_of
from rocsweep.analysis.slices import measure_all
from rocsweep.api.arguments import GateOptions, InputOptions, MemoryOption, MetricOptions
from rocsweep.core.options import only, option, takes
from rocsweep.prepare.assembly import assemble
from rocsweep.prepare.checking import check
from rocsweep.prepare.counts import NEGATIVE, POSITIVE, of_counts
from rocsweep.prepare.request import Columns, LabelRules, Request
from rocsweep.results.gate import requirements
from rocsweep.results.result import Result
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.sample import Sample
from rocsweep.sources.engines import dataset_of
from rocsweep.stats.uncertainty import IntervalOptions


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(GateOptions, IntervalOptions, MetricOptions, MemoryOption, InputOptions):
    counts: object = option(None, "A two-by-two table in place of any data: tp, fp, fn and tn.")
    threshold: object = option(
        None,
        "Predict positive where `score >= threshold`. It is one value, a list for bands, or a dict "
        "by label or slice; or a dict of those by model or pattern.",
    )


@takes(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> Result:
    """Measure models against the truth, with intervals, and compare them.

    Returns:
        The estimates, comparisons and notes, and the gate if one was asked for.

    >>> result = evaluate(truth=[0, 0, 1, 1, 1], score=[0.1, 0.6, 0.4, 0.7, 0.9])
    >>> round(result["auc"].value, 3), result["specificity"].value
    (0.833, 0.5)
    """
    asked = Asked.of(options.metrics, options.preset, *options.bars.values())
    asked.check("classes", "labels")
    dataset = _read(options, asked)
    required = requirements(asked.catalogue(dataset.description.task), options.bars)
    metrics = choose(dataset, asked, [each.metric for each in required])
    baseline = baseline_of(dataset, options.baseline)
    analysis = Analysis(
        dataset, metrics, options, baseline, required, preset=asked.preset, by_default=asked.nothing
    )
    return conclude(analysis, measure_all(analysis))


def _read(options: EvaluateOptions, asked: Asked) -> Dataset[Sample]:
    if options.counts is not None:
        loaded = of_counts(options.counts, options.data, options)
        rules = replace(only(LabelRules, options), positive=POSITIVE, classes=[NEGATIVE, POSITIVE])
        request = Request(Columns(truth="truth", predicted="test"), rules, options.threshold)
        return assemble(check(loaded, request))
    columns, rules, files = options.parts()
    request = Request(
        columns, rules, options.threshold, numbers=asked.columns, markers=asked.markers
    )
    return dataset_of(
        options.data, request, files, options.memory, bootstrap=options.interval == "bootstrap"
    )
