"""How metrics are declared, and how their names are looked up."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Concatenate, Generic, NamedTuple, ParamSpec, TypeVar

from rocsweep.core.errors import InputError, nearest
from rocsweep.metrics.kinds import (
    Averaging,
    CountMetric,
    DeclaredMetric,
    MeanMetric,
    Metric,
    OneVsRestMetric,
    QueryMetric,
    TwoClassMetric,
)

Formula = TypeVar("Formula")
TraitArguments = ParamSpec("TraitArguments")

_NUMBER = r"(\d+\.?\d*(?:e-?\d+)?|\.\d+)"
_SETTINGS = rf"((rel={_NUMBER}|p={_NUMBER}|judged_only=(true|false)),)+"
_SUFFIXES: dict[str, Averaging] = {f"_{each}": each for each in OneVsRestMetric.MEANINGS}


class _Placeholder(NamedTuple):
    """What a number in a metric's name may be."""

    kind: Callable[[float], float]
    allows: Callable[[float], bool]
    wording: str


_PLACEHOLDERS = {
    "n": _Placeholder(int, lambda x: 1 <= x < 1e15 and x.is_integer(), "a whole number from 1 up"),
    "beta": _Placeholder(float, lambda x: 1e-6 <= x <= 1e6, "above 0 and at most a million"),
    "rate": _Placeholder(float, lambda x: 0 <= x <= 1, "from 0 to 1"),
    "limit": _Placeholder(float, lambda x: 0 < x <= 1, "above 0 and at most 1"),
    "percent": _Placeholder(float, lambda x: 0 < x <= 100, "above 0 and at most 100"),
    "p": _Placeholder(float, lambda x: 0 < x < 1, "between 0 and 1"),
}


def explanation(formula: object) -> tuple[str, str]:
    """A formula's docstring: its first paragraph defines it, and the rest says when to use it."""
    definition, _, use = (inspect.getdoc(formula) or "").partition("\n\n")
    return " ".join(definition.split()), " ".join(use.split())


def examples(metric: DeclaredMetric) -> list[str]:
    """A declaration's name and aliases, with the formula's default for each placeholder."""
    parameters = inspect.signature(metric.formula).parameters
    defaults = {name: each.default for name, each in parameters.items()}
    return [name.format(**defaults) for name in (metric.name, *metric.aliases)]


@dataclass(frozen=True)
class Section:
    """Metrics that the glossary lists together."""

    title: str
    introduction: str
    metrics: list[DeclaredMetric] = field(default_factory=list)


@dataclass(frozen=True)
class Declarer(Generic[Formula, TraitArguments]):
    """A decorator that declares formulas of one kind of metric in a section."""

    section: Section
    kind: Callable[Concatenate[str, Formula, TraitArguments], DeclaredMetric]

    def __call__(
        self, name: str, /, *args: TraitArguments.args, **traits: TraitArguments.kwargs
    ) -> Callable[[Formula], Formula]:
        def declare(formula: Formula) -> Formula:
            definition, use = explanation(formula)
            metric = self.kind(name, formula, *args, **traits)
            self.section.metrics.append(replace(metric, key=name, definition=definition, use=use))
            return formula

        return declare


@dataclass(frozen=True)
class Catalogue:
    """The metrics of one task, by name."""

    sections: Sequence[Section]
    defaults: str  # names, separated by spaces
    presets: Mapping[str, str]
    two_class: "Catalogue | None" = None  # whose metrics also work for each class, or averaged
    families: Mapping[str, str] = field(default_factory=dict)  # names that stand for several
    _found: dict[str, Metric] = field(default_factory=dict, init=False)

    def __iter__(self) -> Iterator[DeclaredMetric]:
        return (metric for section in self.sections for metric in section.metrics)

    def including(self, own: Sequence[TwoClassMetric]) -> "Catalogue":
        """The catalogue with a user's own metrics, for one call."""
        if not own:
            return self
        whole: list[DeclaredMetric] = list(own)
        two_class = None
        if self.two_class is not None:
            whole = [each for each in own if isinstance(each, MeanMetric) and each.of_columns_alone]
            two_class = self.two_class.including(own)
        return replace(self, sections=[Section("", "", whole), *self.sections], two_class=two_class)

    def get(self, name: str) -> Metric | None:
        """The metric of that name, whatever its letter case, or None."""
        if name not in self._found:
            spelling = re.sub(r"(?<=[a-z0-9])[ -](?=[a-z]{2})", "_", name.strip().lower())
            if (
                metric := self._declared(spelling)
                or self._averaged(spelling)
                or self._with_settings(spelling)
            ) is None:
                return None
            self._found[name] = replace(metric, name=name)
        return self._found[name]

    def __getitem__(self, name: str | TwoClassMetric) -> Metric:
        if not isinstance(name, str):
            return self.including([name])[name.name]
        if (metric := self.get(name)) is None:
            known = [example for each in self for example in examples(each)]
            suffixes = ["", *(suffix for suffix in _SUFFIXES if suffix[:2] in name)]
            for each in self.two_class or ():
                known += [example + suffix for example in examples(each) for suffix in suffixes]
            raise InputError(
                f"There is no metric {name!r} for this kind of data.{nearest(name, known)} "
                "`rocsweep metrics` lists them all."
            )
        return metric

    def _declared(self, spelling: str) -> DeclaredMetric | None:
        for metric in self:
            for template in (metric.name, *metric.aliases):
                if (numbers := _match(template.lower(), spelling)) is not None:
                    return _filled(metric, numbers)
        return None

    def _with_settings(self, spelling: str) -> QueryMetric | None:
        """As ir_measures spells them, such as `R(rel=2)@1000`."""
        found = re.fullmatch(r"(\w+)\((.*)\)(@.*)?", spelling.replace(" ", ""))
        if found is None or not re.fullmatch(_SETTINGS, f"{found[2]},"):
            return None
        settings = dict(each.split("=") for each in found[2].split(","))
        suffix = f"@p={settings['p']}" if "p" in settings else ""
        metric = self._declared(found[1] + (found[3] or "") + suffix)
        if not isinstance(metric, QueryMetric) or (metric.of_gains and "rel" in settings):
            return None
        level = float(settings["rel"]) if "rel" in settings else None
        judged_only = settings.get("judged_only") == "true"
        key = (
            metric.key
            + (f"(rel={level:g})" if level is not None else "")
            + "(judged_only)" * judged_only
        )
        return replace(metric, key=key, trec=None, relevance_level=level, judged_only=judged_only)

    def expanded(self, name: str) -> list[str]:
        """The names that one stands for, as `P.5,10` and `ndcg_cut` do in trec_eval."""
        family, dot, numbers = name.partition(".")
        if family in self.families and not dot:
            return [x for each in self.families[family].split() for x in self.expanded(each)]
        if family in self.families and re.fullmatch(rf"{_NUMBER}(,{_NUMBER})*", numbers):
            return [f"{family}_{number}" for number in numbers.split(",")]
        return [name]

    def _averaged(self, spelling: str) -> OneVsRestMetric | None:
        if self.two_class is None:
            return None
        suffix = re.search(f"({'|'.join(_SUFFIXES)})(?=@|$)", spelling)
        base = self.two_class.get(spelling.replace(suffix[0], "") if suffix else spelling)
        if not isinstance(base, TwoClassMetric):
            return None
        return OneVsRestMetric.of(base, _SUFFIXES[suffix[0]] if suffix else "per_class")


def _match(template: str, name: str) -> dict[str, float] | None:
    """The numbers that make `template` spell `name`, or None if none do."""
    before, _, rest = template.partition("{")
    if not rest or not name.startswith(before):
        return {} if template == name else None
    parameter, _, after = rest.partition("}")
    found = re.fullmatch(re.escape(before) + _NUMBER + re.escape(after), name)
    if not found:
        return None
    placeholder, number = _PLACEHOLDERS[parameter], float(found[1])
    if not placeholder.allows(number):
        raise InputError(f"The number in the metric {name!r} must be {placeholder.wording}.")
    return {parameter: placeholder.kind(number)}


def _filled(metric: DeclaredMetric, numbers: Mapping[str, float]) -> DeclaredMetric:
    """A declaration with the numbers from a name in place of its placeholders."""
    if not numbers:
        return metric
    if isinstance(metric, QueryMetric) and "n" in numbers:
        metric = replace(metric, scope=metric.scope._replace(depth=numbers["n"]))
    if isinstance(metric, CountMetric) and "p" in numbers:
        metric = replace(metric, risk=numbers["p"])
    return replace(
        metric,
        key=metric.key.format(**{name: f"{number:.15g}" for name, number in numbers.items()}),
        trec=metric.trec and metric.trec.format(**numbers),
        formula=partial(metric.formula, **numbers),  # type: ignore[arg-type]  # the same kind
    )


def declarations(name: str, catalogue: Catalogue) -> list[DeclaredMetric]:
    """The declaration behind a name, as a list that is empty if there is none."""
    metric = catalogue.get(name)
    if metric is None:
        return []
    formula = metric.base.formula if isinstance(metric, OneVsRestMetric) else metric.formula
    formula = formula.func if isinstance(formula, partial) else formula
    return [each for each in [*catalogue, *(catalogue.two_class or ())] if each.formula is formula]
