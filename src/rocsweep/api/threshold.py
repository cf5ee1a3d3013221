"""Where to cut, and what that will give on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.analysis.choice import Asked, choose
from rocsweep.analysis.conclusion import conclude
from rocsweep.analysis.cutting import Decision, decide
from rocsweep.analysis.goals import GoalOptions, Rule, goal_of
from rocsweep.analysis.setup import Analysis, baseline_of
from rocsweep.analysis.slices import measure_all
from rocsweep.analysis.validation import Replayed, measure_test
from rocsweep.api.arguments import BaselineOption, InputOptions, MemoryOption, MetricOptions
from rocsweep.core.errors import InputError, listing
from rocsweep.core.options import option, takes
from rocsweep.metrics import BINARY, Metric
from rocsweep.metrics.kinds import OneVsRestMetric
from rocsweep.metrics.of_costs import COSTS, PRICE
from rocsweep.prepare.request import Request, listed
from rocsweep.results.result import Result
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import AmountRole, ClassifierInput
from rocsweep.samples.sample import Sample
from rocsweep.sources.engines import dataset_of
from rocsweep.stats.uncertainty import IntervalOptions

_DEFAULT_METRICS = ("sensitivity", "specificity", "precision", "npv")
_OF_LABELS = ("f1_macro", "f1_micro", "precision", "recall")


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(
    BaselineOption, IntervalOptions, MetricOptions, GoalOptions, MemoryOption, InputOptions
):
    replicates: int = 1000
    test: object = option(
        None, "More rows with the columns of `data`, on which the choice is only measured."
    )


@takes(ThresholdOptions)
def threshold(options: ThresholdOptions) -> Result:
    """Choose each model's threshold, and estimate how it does on new data.

    Returns:
        A result in which the choice is the row `"threshold"`. The rows after it are apparent
        values, on the data that it was chosen on; the groups `"out-of-bag"` and `"test"` have
        those for new data.

    >>> result = threshold(truth=[0, 0, 1, 0, 1, 1], score=[1, 2, 3, 4, 5, 6], maximize="f1")
    >>> result["threshold"].value
    3.0
    """
    aims = options.maximize, options.minimize, options.at_least, options.at_most
    asked = Asked.of(options.metrics, options.preset, *aims)
    asked.check("labels")
    goal = goal_of(options, asked.catalogue("binary"))
    dataset = _read(options.data, options, asked)
    test = None if options.test is None else _read_test(options, asked, dataset)
    decisions = {  # Hard predictions stay as they are, to be compared with.
        name: decide(name, sample, goal, options, dataset.groupings)
        for name, sample in dataset.models.items()
        if sample.has_scores
    }
    dataset, test = _decided(dataset, decisions), test and _decided(test, decisions)
    analysis = _analysis(dataset, decisions, asked, options)
    replayed = {name: Replayed.of(analysis, name, own) for name, own in decisions.items()}
    added = {name: each.added_variances() for name, each in replayed.items()}
    analysis = replace(analysis, added_by_choice=added)
    measured = measure_all(analysis)
    caveats = [note for own in decisions.values() for x in own.cuts.values() for note in x.notes]
    caveats += [note for each in replayed.values() for note in each.add_to(measured.rows)]
    if test is not None:
        measured.rows.extend(measure_test(analysis, test))
    if len(options.fixed_prices) == 2:  # so that the report can cost other thresholds
        analysis = replace(analysis, dataset=_priced(dataset, options.fixed_prices))
    read = dataset.description
    assert isinstance(read, ClassifierInput)
    return conclude(analysis, measured, caveats, Rule.of(goal, options, read.columns), test)


def _read(data: object, options: ThresholdOptions, asked: Asked) -> Dataset[Sample]:
    columns, rules, files = options.parts()
    by_row = {role: x for role, x in options.prices.items() if role not in options.fixed_prices}
    request = Request(
        columns,
        rules,
        costs=by_row,
        numbers=asked.columns,
        markers=asked.markers,
        partial=options.test is not None,
    )
    if not request.scored:
        raise InputError(
            "A threshold is chosen on a `score`, `probabilities` or `logits`. Give one."
        )
    dataset: Dataset[Sample] = dataset_of(
        data, request, files, options.memory, bootstrap=options.interval == "bootstrap"
    )
    if by_row and dataset.description.task != "binary":
        raise InputError("A column of costs is for two classes. Give each cost as a number.")
    return _priced(dataset, options.fixed_prices) if by_row else dataset


def _is_named(columns: object) -> bool:
    if isinstance(columns, Mapping):
        return all(map(_is_named, columns.values()))
    several = isinstance(columns, list | tuple)
    return all(map(_is_named, listed(columns))) if several else isinstance(columns, str)


def _read_test(options: ThresholdOptions, asked: Asked, data: Dataset[Sample]) -> Dataset[Sample]:
    given = [x for x in vars(options.parts()[0]).values() if x is not None]
    given += [x for role, x in options.prices.items() if role not in options.fixed_prices]
    if options.data is None or not all(map(_is_named, given)):
        raise InputError("With `test`, give the rows to choose on as `data`, and columns by name.")
    test = _read(options.test, options, asked)

    def meaning(own: Dataset[Sample]) -> dict[str, list[object]]:
        assert isinstance(own.description, ClassifierInput)
        levels = (x.units.levels for x in own.models.values() if isinstance(x, BinarySample))
        classes = [str(each).casefold() for each in own.description.classes]
        return {"classes": [*classes], "models": [*own.models], "levels": [*map(list, levels)]}

    for (name, ours), theirs in zip(meaning(data).items(), meaning(test).values(), strict=True):
        if ours != theirs:
            raise InputError(
                f"The {name} are {listing(ours)} in `data`, but {listing(theirs)} in `test`. Make "
                "them the same."
            )
    return test


def _decided(dataset: Dataset[Sample], decisions: Mapping[str, Decision]) -> Dataset[Sample]:
    def applied(models: Mapping[str, Sample]) -> dict[str, Sample]:
        return {
            name: decisions[name].applied(x, dataset.groupings) if name in decisions else x
            for name, x in models.items()
        }

    return replace(
        dataset, models=applied(dataset.models), with_failures=applied(dataset.with_failures)
    )


def _analysis(
    dataset: Dataset[Sample],
    decisions: Mapping[str, Decision],
    asked: Asked,
    options: ThresholdOptions,
) -> Analysis:
    """Models compete on the goal. It comes first with the limits, unless they were asked for."""
    of_labels, by_default = dataset.description.task == "labels", asked.nothing
    if by_default:
        asked = replace(asked, names=_OF_LABELS if of_labels else _DEFAULT_METRICS)
    goal = next(x.goal for own in decisions.values() for x in own.cuts.values())
    aims: list[Metric] = [goal.metric, *(each.metric for each in goal.constraints)]
    if options.grey_zone:
        aims = [BINARY["auc"]] * (len(dataset.models) > 1)
    elif of_labels:
        macro = replace(OneVsRestMetric.of(goal.metric, "macro"), name=f"{goal.metric.name}_macro")
        each = [goal.metric, *(x.metric for x in goal.constraints)]
        aims = [macro, *(OneVsRestMetric.of(x, "per_class") for x in each)]
    chosen = choose(dataset, asked)
    keys = [each.key for each in (*chosen, *aims)]
    unlisted = [x for at, x in enumerate(aims, len(chosen)) if keys.index(x.key) == at]
    metrics = [*unlisted, *chosen]
    return Analysis(
        dataset,
        metrics,
        options,
        baseline_of(dataset, options.baseline),
        headline=next((x.name for x in metrics if aims and x.key == aims[0].key), None),
        preset=asked.preset,
        by_default=by_default,
    )


def _priced(dataset: Dataset[Sample], prices: Mapping[AmountRole, float]) -> Dataset[Sample]:
    """With the cost of getting each row wrong, from fixed `prices` or else from columns."""

    def with_prices(part: BinarySample) -> BinarySample:
        numbers = dict(part.rows.numbers)
        fn, fp = (
            prices[x] if x in prices else numbers.pop(COSTS[x]) for x in ("fn_cost", "fp_cost")
        )
        numbers[PRICE] = np.where(part.rows.truth, fn, fp)
        return replace(part, rows=replace(part.rows, numbers=numbers))

    def priced(sample: Sample) -> Sample:
        return sample.changed(with_prices) if isinstance(sample, BinarySample) else sample

    models = {name: priced(x) for name, x in dataset.models.items()}
    failing = {name: priced(x) for name, x in dataset.with_failures.items()}
    return replace(dataset, models=models, with_failures=failing)
