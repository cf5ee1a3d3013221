"""A pass, fail or inconclusive verdict for pipelines, judged by the interval."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, isfinite, isnan
from numbers import Real
from typing import Literal, TypeAlias

from rocsweep.core.errors import InputError
from rocsweep.metrics import Metric
from rocsweep.metrics.catalogue import Catalogue
from rocsweep.metrics.kinds import TwoClassMetric
from rocsweep.results import wording
from rocsweep.results.table import ComparisonTable, EstimateTable, Part

Status: TypeAlias = Literal["pass", "fail", "inconclusive"]
Rule: TypeAlias = Literal["at_least", "at_most", "no_worse"]
Bars: TypeAlias = Mapping[str, float] | Mapping[TwoClassMetric, float] | None

_WANTED: dict[Rule, str] = {
    "at_least": "at least",
    "at_most": "at most",
    "no_worse": "no worse than the baseline by",
}


@dataclass(frozen=True)
class Check:
    """One requirement of one model. For `no_worse`, it is on the difference from the baseline."""

    model: str
    metric: str
    rule: Rule
    bar: float
    value: float
    low: float | None
    high: float | None
    status: Status
    needed: int | None = None  # the cases on which two models that agree would clear the margin

    def __str__(self) -> str:
        seen = wording.estimate(self.value, self.low, self.high)
        seen = f"differs by {seen}" if self.rule == "no_worse" else f"is {seen}"
        wanted = f"wanted {_WANTED[self.rule]} {self.bar:g}"
        needed = f". They would have to agree on about {self.needed:,} cases" if self.needed else ""
        return f"{self.model} {self.metric} {seen}; {wanted}{needed}"


@dataclass(frozen=True)
class Gate:
    """True only if every check passes, so that `assert result.gate` is safe."""

    checks: Sequence[Check]

    @property
    def status(self) -> Status:
        found = {check.status for check in self.checks}
        return "fail" if "fail" in found else "inconclusive" if "inconclusive" in found else "pass"

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "inconclusive": 3}[self.status]

    def __bool__(self) -> bool:
        return self.status == "pass"


@dataclass(frozen=True)
class Requirement:
    rule: Rule
    metric: Metric
    value: float

    def status(self, value: float, low: float | None, high: float | None, *, exact: bool) -> Status:
        """`exact` judges the value itself, in place of its interval."""
        above, bar = self.rule == "at_least", self.value
        if self.rule == "no_worse":
            above = self.metric.better == "higher"
            bar = -self.value if above else self.value
        if exact or not self.metric.sampled:
            low = high = value
        if low is None or high is None or isnan(value):
            return "inconclusive"
        # Rounding in a difference must not decide whether it meets the margin.
        met = [(end - bar) * (1 if above else -1) >= -1e-12 for end in (low, high)]
        return "pass" if all(met) else "inconclusive" if any(met) else "fail"


def requirements(catalogue: Catalogue, rules: Mapping[Rule, Bars]) -> list[Requirement]:
    """Check the user's `at_least`, `at_most` and `no_worse`."""
    found: list[Requirement] = []
    for rule, given in rules.items():
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f'`{rule}` takes metrics and numbers, such as {{"auc": 0.8}}.')
        for name, value in given.items() if given else ():
            metric = catalogue[name]
            lowest, highest = metric.range
            if rule == "no_worse":
                lowest, highest = 0, highest - lowest
                if metric.better is None or metric.per_class:
                    raise InputError(
                        f"`no_worse` needs one value with a better side, and {metric.name} is not."
                    )
            if not isinstance(value, Real) or not isfinite(value) or not lowest <= value <= highest:
                raise InputError(
                    f"`{rule}` has {value!r} for {metric.name}. Give a number from {lowest:g} to "
                    f"{highest:g}."
                )
            found.append(Requirement(rule, metric, float(value)))
    return found


def _needed(cases: int, reach: float, margin: float) -> int:
    """Where no case differs, the odds of the interval's reach fall in proportion to the cases."""
    return ceil(cases * reach / margin * ((1 - margin) / (1 - reach) if reach < 1 else 1))


def judge(
    wanted: Sequence[Requirement],
    estimates: EstimateTable,
    comparisons: ComparisonTable,
    baseline: str | None,
    *,
    intervals: bool,
) -> Gate | None:
    """Check every model but the baseline, on all the data."""

    def checks(each: Requirement) -> Iterator[Check]:
        name, alike = each.metric.name, set[str]()
        if each.rule == "no_worse":
            pairs = comparisons.about(Part.ALL).of_models(None).of_metrics(name)
            seen = [(row.a, name, row.difference, row.low, row.high) for row in pairs]
            alike = {row.a for row in pairs if row.difference == row.se == 0}
        else:
            seen = [
                (
                    row.model,
                    f"{name} of {row.label}" if row.label else name,
                    row.value,
                    row.low,
                    row.high,
                )
                for row in estimates.about(Part.ALL).of_metrics(name)
                if row.model != baseline
            ]
        for model, title, value, low, high in seen:
            status = each.status(value, low, high, exact=not intervals)
            check = Check(model, title, each.rule, each.value, value, low, high, status)
            if model in alike and status == "inconclusive" and high and each.value:
                cases = next(iter(estimates.overall.of_models(model))).n
                check = replace(check, needed=_needed(cases, high, each.value))
            yield check

    return Gate(tuple(check for each in wanted for check in checks(each))) if wanted else None
