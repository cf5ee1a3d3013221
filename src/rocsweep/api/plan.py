"""Sample sizes, before a study is run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from math import ceil
from typing import NamedTuple

from rocsweep.core.errors import InputError, counted, listing
from rocsweep.core.options import option, takes
from rocsweep.prepare.request import listed
from rocsweep.results.documents import FORMAT, Record
from rocsweep.stats import sample_sizes as planning
from rocsweep.stats.distributions import critical, normal_quantile

_SPREAD = "That allows for one class's scores being up to twice as spread as the other's."


@dataclass(frozen=True)
class Plan:
    """The cases needed, rounded up. A class that the aim says nothing about is None."""

    aim: str
    positives: int | None
    negatives: int | None
    total: int | None
    unrounded: dict[str, float]
    method: str
    textbook: dict[str, float]  # by the usual formula, which assumes a symmetric interval
    notes: list[str]

    def to_dict(self) -> Record:
        """The document that `--format json` prints."""
        return {"format": FORMAT, **asdict(self)}

    def __str__(self) -> str:
        sizes = [
            counted(n, name)
            for name in ("positive", "negative")
            if (n := getattr(self, name + "s"))
        ]
        total = f", {self.total:,} cases in all" if self.total else ""
        return "\n".join([f"To {self.aim}, you need {' and '.join(sizes)}{total}.", *self.notes])


Expected = float | Sequence[float] | None
_CLASSES = {"sensitivity": "positives", "specificity": "negatives"}


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    sensitivity: Expected = option(
        None, "The value that you expect; for two tests, the old one's and then the new one's."
    )
    specificity: Expected = option(None, "The same. It may be given together with `sensitivity`.")
    auc: Expected = option(None, "The same, in place of those two.")
    margin: float | None = option(None, "Half the width of the interval wanted.")
    power: float | None = option(
        None,
        "In place of a margin: the chance of showing that the new test is better, or that a lone "
        "AUC is above 0.5.",
    )
    no_worse: float | None = option(
        None, "Show only that the new test trails the old by less than this."
    )
    correlation: float = option(
        0.0, "That of two tests within each class. The default errs towards a larger study."
    )
    prevalence: float | None = option(None, "The share of positives among those recruited.")
    ratio: float | None = option(
        None, "Or the negatives for each positive. For an AUC it defaults to 1."
    )
    level: float = option(
        0.95, "The confidence level, which is 1 minus the size of the two-sided test."
    )

    @property
    def expected(self) -> dict[str, list[float]]:
        return {x: own for x in (*_CLASSES, "auc") if (own := listed(getattr(self, x)))}

    @property
    def negatives_each(self) -> float | None:
        ratio = (1 - self.prevalence) / self.prevalence if self.prevalence else self.ratio
        return ratio or (1 if "auc" in self.expected else None)

    def __post_init__(self) -> None:
        for name in (*self.expected, "margin", "power", "no_worse", "prevalence", "level"):
            for share in listed(getattr(self, name)):
                if not 1e-9 <= share <= 1 - 1e-9:
                    raise InputError(
                        f"`{name}` is {share}. Give a share between 0 and 1, such as 0.9 for 90%."
                    )
        if self.ratio is not None and (self.prevalence or not 1e-9 <= self.ratio <= 1e9):
            raise InputError(
                "Give either `prevalence` or a `ratio` above 0, the negatives for each positive."
            )
        if not 0 <= self.correlation < 1:
            raise InputError(f"`correlation` is {self.correlation}. Give one from 0 to below 1.")


class _Sizes(NamedTuple):
    aim: str
    needed: dict[str, float]  # by class
    method: str
    notes: list[str]
    author: str = ""
    textbook: Mapping[str, float] = {}


@takes(PlanOptions)
def plan(options: PlanOptions) -> Plan:
    """The cases needed to estimate a metric within a margin, or to compare two tests.

    Returns:
        The positives, negatives and cases in all that are needed.

    >>> plan(sensitivity=0.9, margin=0.05).positives
    141
    """
    expected, ratio = options.expected, options.negatives_each
    two = options.no_worse is not None or any(len(each) > 1 for each in expected.values())
    if options.correlation and not two:
        raise InputError("`correlation` is for two tests. Give the value that you expect of each.")
    aims = options.margin is not None, options.power is not None
    fitting = [(False, True)] * (two or "auc" in expected) + [(True, False)] * (not two)
    if not expected or ("auc" in expected and len(expected) > 1) or aims not in fitting:
        raise InputError(
            "Give the `sensitivity` or `specificity` that you expect and a `margin`, or the `auc` "
            "that you expect and either a `margin` or a `power`. To compare two tests, give a "
            "value for each and a `power`."
        )
    found = (_two_tests if two else _one_auc if "auc" in expected else _rates)(options)
    sizes, notes, textbook = _in_ratio(found.needed, ratio), found.notes, dict(found.textbook)
    if textbook:
        textbook = _in_ratio(textbook, ratio)
        usual = " and ".join(counted(_whole(n), name[:-1]) for name, n in textbook.items())
        notes.append(
            f"{found.author}'s formula, which assumes a symmetric interval, gives {usual}."
        )
    positives, negatives = (_whole(sizes[x]) if x in sizes else None for x in _CLASSES.values())
    total = positives + negatives if positives and negatives else None
    return Plan(found.aim, positives, negatives, total, sizes, found.method, textbook, notes)


def _rates(options: PlanOptions) -> _Sizes:
    given, margin, level = (
        {x: y[0] for x, y in options.expected.items()},
        options.margin,
        options.level,
    )
    assert margin is not None
    expected = " and ".join(f"a {name} of {rate:g}" for name, rate in given.items())
    sizes, textbook = (
        {_CLASSES[name]: size(rate, margin, level) for name, rate in given.items()}
        for size in (planning.for_proportion, planning.buderer)
    )
    few = any(sizes[_CLASSES[x]] * min(rate, 1 - rate) < 5 for x, rate in given.items())
    notes = ["Fewer than 5 mistakes are expected, so the interval will be lopsided."] * few
    aim = f"estimate {expected} within {margin:g} with {level * 100:g}% confidence"
    return _Sizes(aim, sizes, "wilson", notes, "Buderer", textbook)


def _one_auc(options: PlanOptions) -> _Sizes:
    (auc,), margin, power = options.expected["auc"], options.margin, options.power or 0
    ratio, level = options.negatives_each or 1, options.level
    if margin is not None:
        aim = f"estimate an AUC of {auc:g} within {margin:g} with {level * 100:g}% confidence"
        size = planning.for_auc_margin(auc, margin, ratio, level)
    elif auc <= 0.5 or power < 0.5:
        raise InputError(
            "To show an AUC above chance, give an `auc` above 0.5 and a `power` from 0.5."
        )
    else:
        aim = f"show that an AUC of {auc:g} is above chance, with {power * 100:g}% power"
        size = planning.for_auc_power(auc, power, ratio, level)
    textbook = {"positives": planning.obuchowski(auc, margin, power, ratio, level)}
    return _Sizes(aim, {"positives": size}, "delong-score", [_SPREAD], "Obuchowski", textbook)


def _two_tests(options: PlanOptions) -> _Sizes:
    slack, rho, level, power = (
        options.no_worse or 0,
        options.correlation,
        options.level,
        options.power,
    )
    if power is None or power < 0.5:
        raise InputError("To compare two tests, give a `power` from 0.5.")
    each = power ** (1 / len(options.expected))  # The two classes are independent samples.
    sizes, claims = {}, []
    for name, values in options.expected.items():
        old, new = (values[0], values[-1]) if slack else (min(values), max(values))
        if len(values) > 2 or new - old + slack < 1e-9:
            raise InputError(
                f"`{name}` is {listing(values)}. Give two values that differ or, with `no_worse`, "
                "the old test's and then a new one that trails it by less than that."
            )
        if name == "auc":
            reach, ratio = critical(level) + normal_quantile(each), options.negatives_each or 1
            sizes["positives"] = planning.for_two_aucs((old, new), rho, ratio, float(reach), slack)
        else:
            lost, gained = planning.discordance(old, new, rho)
            sizes[_CLASSES[name]] = planning.for_two_proportions(lost, gained, slack, each, level)
        relation = f"is at most {slack:g} below" if slack else "is above"
        claims.append(
            f"{'an AUC' if name == 'auc' else f'a {name}'} of {new:g} {relation} one of {old:g}"
        )
    aim = f"show that {' and '.join(claims)} in the same cases, with {power * 100:g}% power"
    notes = [f"That takes the tests' correlation within each class to be {rho:g}."]
    of_auc = "auc" in options.expected
    return _Sizes(aim, sizes, "delong" if of_auc else "paired-score", notes + [_SPREAD] * of_auc)


def _in_ratio(sizes: dict[str, float], ratio: float | None) -> dict[str, float]:
    if ratio is None:
        return sizes
    least = max(sizes.get("positives", 0), sizes.get("negatives", 0) / ratio)
    return {"positives": least, "negatives": least * ratio}


def _whole(size: float) -> int:
    return ceil(size - 1e-9)
