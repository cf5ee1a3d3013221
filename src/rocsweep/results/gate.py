"""A pass, fail or inconclusive verdict for pipelines, judged by the interval."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, isfinite, isnan
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

from rocsweep.core.errors import InputError, counted, listing
from rocsweep.metrics import Metric
from rocsweep.metrics.catalogue import Catalogue
from rocsweep.metrics.kinds import TwoClassMetric
from rocsweep.results import wording
from rocsweep.results.table import ComparisonRow, ComparisonTable, EstimateRow, EstimateTable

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
    group: str | None = None  # a slice, whose limits allow for the number of slices
    needed: int | None = None  # the cases on which two models that agree would clear the margin

    def __str__(self) -> str:
        seen = wording.estimate(self.value, self.low, self.high)
        seen = f"differs by {seen}" if self.rule == "no_worse" else f"is {seen}"
        wanted = f"wanted {_WANTED[self.rule]} {self.bar:g}"
        needed = f". They would have to agree on about {self.needed:,} cases" if self.needed else ""
        return (
            f"{self.model} {self.metric}{f' in {self.group}' if self.group else ''} {seen}; "
            f"{wanted}{needed}"
        )


@dataclass(frozen=True)
class Gate:
    """True only if every check passes, so that `assert result.gate` is safe."""

    checks: Sequence[Check]
    unjudged: Sequence[str] = ()  # slices that neither clear a bar nor lie clearly beyond it

    @property
    def caveat(self) -> str | None:
        if not self.unjudged:
            return None
        slices = counted(len(self.unjudged), "slice is", "slices are")
        return f"{slices} too small to judge, which decides nothing: {listing(self.unjudged, 4)}."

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


class Evidence(NamedTuple):
    estimates: EstimateTable
    comparisons: ComparisonTable  # with the baseline


def _checks(
    wanted: Requirement, evidence: Evidence, baseline: str | None, *, exact: bool
) -> Iterator[Check]:
    name = wanted.metric.name

    def check(model: str, title: str, value: float, row: EstimateRow | ComparisonRow) -> Check:
        status = wanted.status(value, row.low, row.high, exact=exact)
        return Check(
            model, title, wanted.rule, wanted.value, value, row.low, row.high, status, row.group
        )

    if wanted.rule != "no_worse":
        for row in evidence.estimates.of_metrics(name):
            if row.model != baseline:
                yield check(
                    row.model, f"{name} of {row.label}" if row.label else name, row.value, row
                )
        return
    for pair in evidence.comparisons.of_metrics(name):
        found = check(pair.a, name, pair.difference, pair)
        alike = pair.difference == pair.se == 0 and pair.group is None
        if alike and found.status == "inconclusive" and pair.high and wanted.value:
            cases = next(iter(evidence.estimates.of_models(pair.a))).n
            found = replace(found, needed=_needed(cases, pair.high, wanted.value))
        yield found


def judge(
    wanted: Sequence[Requirement],
    whole: Evidence,
    slices: Evidence,
    names: Mapping[str, str],
    baseline: str | None,
    *,
    exact: bool,
) -> Gate:
    """Check every model but the baseline. A slice, of these `names`, counts only if it fails."""
    checks = [check for each in wanted for check in _checks(each, whole, baseline, exact=exact)]
    by_slice = [check for each in wanted for check in _checks(each, slices, baseline, exact=False)]
    failed = [replace(x, group=names[str(x.group)]) for x in by_slice if x.status == "fail"]
    unsure = {x.group for x in by_slice if x.status == "inconclusive"} if by_slice else set(names)
    unsure -= {x.group for x in by_slice if x.status == "fail"}
    return Gate((*checks, *failed), tuple(name for label, name in names.items() if label in unsure))
