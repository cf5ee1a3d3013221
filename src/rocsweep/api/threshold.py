"""Where to cut, and what that will give on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.analysis.choice import Asked, choose
from rocsweep.analysis.conclusion import conclude
from rocsweep.analysis.cutting import Replayed, add_choice, cut
from rocsweep.analysis.goals import GoalOptions, Rule, for_sample, goal_of
from rocsweep.analysis.setup import Analysis, baseline_of
from rocsweep.analysis.slices import measure_all
from rocsweep.api.arguments import BaselineOption, InputOptions, MetricOptions
from rocsweep.core.errors import InputError
from rocsweep.core.options import takes
from rocsweep.core.types import Numbers
from rocsweep.metrics.of_costs import PRICE
from rocsweep.prepare.assembly import assemble
from rocsweep.prepare.checking import check
from rocsweep.prepare.opening import opened
from rocsweep.prepare.request import Request
from rocsweep.results.result import Result
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.description import AmountRole
from rocsweep.stats.uncertainty import IntervalOptions

_DEFAULT_METRICS = ("sensitivity", "specificity", "precision", "npv")


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(BaselineOption, IntervalOptions, MetricOptions, GoalOptions, InputOptions):
    replicates: int = 1000


@takes(ThresholdOptions)
def threshold(options: ThresholdOptions) -> Result:
    """Choose each model's threshold, and estimate how it does on new data.

    Returns:
        A result in which the choice is the row `"threshold"`. The rows after it are apparent
        values, on the data that it was chosen on; the group `"out-of-bag"` has the estimates for
        new data.

    >>> result = threshold(truth=[0, 0, 1, 0, 1, 1], score=[1, 2, 3, 4, 5, 6], maximize="f1")
    >>> result["threshold"].value
    3.0
    """
    metrics = options.metrics or (None if options.preset else _DEFAULT_METRICS)
    asked = Asked.of(
        metrics,
        options.preset,
        options.maximize,
        options.minimize,
        options.at_least,
        options.at_most,
    )
    asked.check("binary")
    columns, rules, files = options.parts()
    goal = goal_of(options, asked.catalogue("binary"))
    by_row = {role: x for role, x in options.prices.items() if role not in options.fixed_prices}
    request = Request(columns, rules, costs=by_row, numbers=asked.columns, markers=asked.markers)
    if not request.scored:
        raise InputError(
            "A threshold is chosen on a `score`, `probabilities` or `logits`. Give one."
        )
    checked = check(opened(options.data, request, files).load(), request)
    dataset = assemble(checked)
    models, goals, caveats = {}, {}, []
    for name, sample in dataset.models.items():
        if not isinstance(sample, BinarySample):
            raise InputError("A threshold is chosen for one column of truth with two classes.")
        priced = _priced(sample, {**options.fixed_prices, **checked.costs}) if by_row else sample
        if sample.rows.scores is None:  # Hard predictions stay as they are, to be compared with.
            models[name] = priced
            continue
        goals[name] = for_sample(goal, priced, options)
        models[name], notes = cut(name, priced, goals[name])
        caveats += notes
    dataset = replace(dataset, models=models)
    chosen = choose(dataset, asked)
    aims = {
        each.key: each
        for each in (goal.metric, *(x.metric for own in goals.values() for x in own.constraints))
    }
    unlisted = [metric for key, metric in aims.items() if key not in {each.key for each in chosen}]
    listed = [*unlisted, *chosen]
    headline = next(each.name for each in listed if each.key == goal.metric.key)
    baseline = baseline_of(dataset, options.baseline)
    analysis = Analysis(
        dataset,
        listed,
        options,
        baseline,
        headline=headline,
        preset=asked.preset,
        by_default=not (options.metrics or options.preset),
    )
    replayed = {
        name: Replayed.of(analysis, models[name], own)
        for name, own in goals.items()
        if options.interval is not None
    }
    if analysis.pairs:
        added = {name: each.added_variances(models[name]) for name, each in replayed.items()}
        analysis = replace(analysis, added_by_choice=added)
    measured = measure_all(analysis)
    for name in goals:
        caveats += add_choice(analysis, measured.rows, name, models[name], replayed.get(name))
    if options.fixed_prices and not by_row:  # so that the report can cost other thresholds
        priced_models = {name: _priced(x, options.fixed_prices) for name, x in models.items()}
        analysis = replace(analysis, dataset=replace(dataset, models=priced_models))
    return conclude(analysis, measured, caveats, Rule.of(goal, options, checked.names))


def _priced(sample: BinarySample, prices: Mapping[AmountRole, Numbers]) -> BinarySample:
    """The sample with the cost of getting each row wrong."""
    price = np.where(sample.rows.truth, prices["fn_cost"], prices["fp_cost"])
    return replace(sample, rows=replace(sample.rows, numbers={**sample.rows.numbers, PRICE: price}))
