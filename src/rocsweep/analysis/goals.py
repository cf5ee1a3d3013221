"""What a threshold is chosen for, from the user's options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from numbers import Real

from rocsweep.core.counts import Counts
from rocsweep.core.errors import InputError, listing
from rocsweep.core.note import Note
from rocsweep.core.options import option
from rocsweep.metrics import BINARY
from rocsweep.metrics.catalogue import Catalogue
from rocsweep.metrics.kinds import CountMetric, MeanMetric, Need, TwoClassMetric, as_count_metric
from rocsweep.metrics.of_costs import COST_BY_ROW, cost_at
from rocsweep.metrics.of_counts import ONE_CLASS, fpr, recall
from rocsweep.metrics.ratio import Ratio
from rocsweep.results.bands import RULE_IN, RULE_OUT
from rocsweep.results.gate import Bars, requirements
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.cutoffs import Constraint, Goal, Side, assured
from rocsweep.samples.description import AmountRole, Role

_PURPOSE = "choose one"


@dataclass(frozen=True, kw_only=True)
class GoalOptions:
    maximize: str | TwoClassMetric | None = option(
        None, 'A count metric, or one of your own. With no goal at all, it is `"youden"`.'
    )
    minimize: str | TwoClassMetric | None = option(
        None, 'Such a metric in which lower is better, as `"closest_topleft"`.'
    )
    at_least: Bars = option(None, "Metrics and floors that the threshold must meet.")
    at_most: Bars = option(None, "Metrics and ceilings that it must meet.")
    budget: int | None = option(
        None, "The most cases that may be flagged. A row of weight 10 counts as ten."
    )
    fp_cost: object = option(
        None, "The cost of a false positive: a number, or a column with one for each row."
    )
    fn_cost: object = option(
        None, "The cost of a false negative. The two costs together ask for the least mean cost."
    )
    confidence: float | None = option(
        None, "Meet a floor on sensitivity or specificity on new data with this probability."
    )

    separately: bool = option(False, "Choose a threshold for each slice of `by`.")
    grey_zone: bool = option(
        False,
        "Choose two: one that rules out with the sensitivity in `at_least`, and one that rules in "
        "with the specificity.",
    )

    @property
    def prices(self) -> dict[AmountRole, object]:
        each: dict[AmountRole, object] = {"fp_cost": self.fp_cost, "fn_cost": self.fn_cost}
        return {role: price for role, price in each.items() if price is not None}

    @property
    def fixed_prices(self) -> dict[AmountRole, float]:
        """The costs that are the same in every row."""
        return {
            role: float(price) for role, price in self.prices.items() if isinstance(price, Real)
        }


@dataclass(frozen=True)
class Bound:
    """A constraint, as a result describes it."""

    title: str
    side: Side
    value: float
    confidence: float | None

    def __str__(self) -> str:
        sure = (
            f" (on new data too, with {self.confidence * 100:g}% confidence)"
            if self.confidence
            else ""
        )
        return f"{self.title} at {'least' if self.side > 0 else 'most'} {self.value:g}{sure}"


@dataclass(frozen=True)
class Rule(Note):
    """A goal, as a result describes it."""

    title: str
    side: Side
    bounds: Sequence[Bound]
    budget: int | None
    prices: tuple[str, ...] = ()  # of a false positive and of a false negative
    weighted: bool = False
    grey_zone: bool = False

    @classmethod
    def of(cls, goal: Goal, options: GoalOptions, columns: Mapping[Role, str]) -> "Rule":
        bounds = [
            Bound(x.metric.title, x.side, x.value, options.confidence if x.can_be_assured else None)
            for x in goal.constraints
        ]
        fixed = options.fixed_prices
        prices = (f"{fixed[x]:g}" if x in fixed else f"its {columns[x]}" for x in options.prices)
        how = tuple(prices), "weight" in columns, options.grey_zone
        return cls(goal.metric.title, goal.side, bounds, options.budget, *how)

    def __str__(self) -> str:
        counted = ", by weight" * self.weighted
        bounds = [
            *map(str, self.bounds),
            *([] if self.budget is None else [f"at most {self.budget:,} flagged{counted}"]),
        ]
        if self.grey_zone:
            return " and ".join(bounds)
        aim = f"the {'highest' if self.side > 0 else 'lowest'} {self.title}"
        aim += f" with {' and '.join(bounds)}" if bounds else ""
        if not self.prices:
            return aim
        return "{}, where a false positive costs {} and a false negative {}".format(
            aim, *self.prices
        )


def goal_of(options: GoalOptions, catalogue: Catalogue) -> Goal:
    constraints = [
        Constraint(
            as_count_metric(each.metric, _PURPOSE), 1 if each.rule == "at_least" else -1, each.value
        )
        for each in requirements(
            catalogue, {"at_least": options.at_least, "at_most": options.at_most}
        )
    ]
    if len(options.prices) == 1:
        raise InputError("Costs need both `fp_cost` and `fn_cost`.")
    if sum(map(bool, (options.maximize, options.minimize, options.prices))) > 1:
        raise InputError("Give one goal: `maximize`, `minimize`, or the two costs.")
    if options.budget is not None and not options.budget >= 1:
        raise InputError(
            f"The `budget` is {options.budget}. Give the number of cases that may be flagged."
        )
    if options.prices:
        return Goal(_cost(options), -1, constraints)
    if name := options.maximize or options.minimize:
        return _named(catalogue, name, 1 if options.maximize else -1, constraints)
    # A limit on misses leaves false alarms to be kept down, and the other way round.
    on_misses = {each.metric.limits_misses for each in constraints}
    if len(on_misses) == 1:
        return _named(
            catalogue, "specificity" if on_misses.pop() else "sensitivity", 1, constraints
        )
    return _named(
        catalogue, "recall" if options.budget and not constraints else "youden", 1, constraints
    )


def _cost(options: GoalOptions) -> CountMetric | MeanMetric:
    fixed = options.fixed_prices
    if not all(isfinite(price) and price >= 0 for price in fixed.values()):
        raise InputError(
            f"The costs are {listing(fixed.values())}. Each must be finite, and 0 or more."
        )
    return cost_at(fixed["fp_cost"], fixed["fn_cost"]) if len(fixed) == 2 else COST_BY_ROW


def _named(
    catalogue: Catalogue, name: str | TwoClassMetric, side: Side, constraints: Sequence[Constraint]
) -> Goal:
    metric = catalogue[name]
    if not (isinstance(metric, MeanMetric) and Need.DECISIONS in metric.needs):
        metric = as_count_metric(metric, _PURPOSE)
    if metric.better == ("lower" if side > 0 else "higher"):
        way = "minimize" if side > 0 else "maximize"
        raise InputError(f"A {metric.better} {metric.name} is better, so use `{way}`.")
    return Goal(metric, side, constraints)


def for_sample(goal: Goal, sample: BinarySample, options: GoalOptions) -> Goal:
    """The goal with its budget and confidence put as constraints on this sample's rows."""
    constraints, confidence = list(goal.constraints), options.confidence
    if confidence is not None:
        floors = sum(each.can_be_assured for each in constraints)
        if not 0.5 <= confidence < 1 or not floors:
            raise InputError(
                "`confidence` takes a share from 0.5 to below 1, and a floor to assure, such as "
                "`at_least` sensitivity=0.9."
            )
        if sample.design.weight is not None or sample.design.cluster is not None:
            raise InputError(
                "`confidence` needs independent, unweighted rows. Keep one row a cluster."
            )
        table = sample.as_seen.tables.counts
        share = confidence ** (1 / floors)  # Positives and negatives are independent samples.
        constraints = [assured(x, table, share) if x.can_be_assured else x for x in constraints]
    if options.budget is not None:
        constraints += _within(options.budget, sample)
    return replace(goal, constraints=constraints)


def _within(budget: int, sample: BinarySample) -> list[Constraint]:
    """At a stated prevalence, the budget holds both in the data and in the restated table."""
    seen = sample.as_seen.tables.counts

    def in_the_data(c: Counts) -> Ratio:
        flagged = recall(c).value * seen.positives + fpr(c).value * seen.negatives
        return Ratio(flagged, seen.total, ONE_CLASS)

    rate = as_count_metric(BINARY["alert_rate"], _PURPOSE)
    rates = [rate] if sample.prevalence is None else [rate, replace(rate, formula=in_the_data)]
    return [Constraint(each, -1, budget / float(seen.total)) for each in rates]


def two_sided(goal: Goal, options: GoalOptions) -> dict[str, Goal]:
    """The goals at the two ends of a grey zone."""
    floors = {each.metric.rate_among: each for each in goal.constraints if each.can_be_assured}
    other = options.maximize or options.minimize or options.prices or options.budget
    if len(floors) != 2 or len(goal.constraints) != 2 or other or options.separately:
        raise InputError(
            "`grey_zone` takes two floors in `at_least`, on sensitivity and on specificity, and no "
            "other goal or `separately`."
        )
    return {
        RULE_OUT: _named(BINARY, "specificity", 1, [floors["positives"]]),
        RULE_IN: _named(BINARY, "sensitivity", 1, [floors["negatives"]]),
    }
