"""What a result shows, most important first. Every format leads with these."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING, TypeVar

from rocsweep.core.note import Note
from rocsweep.metrics.kinds import Need
from rocsweep.results import choices
from rocsweep.results.standings import Gap, best_first, gaps_of, standing
from rocsweep.results.statements import (
    AgainstBaseline,
    FellBehind,
    Leaders,
    More,
    TradeOff,
    Verdict,
    Weak,
    Where,
)
from rocsweep.results.table import ComparisonTable, Part
from rocsweep.samples.description import ClassifierInput

if TYPE_CHECKING:
    from rocsweep.results.result import Result

Finding = TypeVar("Finding", FellBehind, Weak)

_MOST = 3  # findings of one kind that get a sentence each


def ranked(result: "Result") -> list[Note]:
    """The best model, any trade-off, and then what is clearly wrong in some slice or class."""
    of_slices = [*_first_few(fell_behind(result)), *_first_few(weak(result))]
    chosen = result.leaders[:_MOST] if result.rule is not None else []
    thresholds = [each for model in chosen for each in choices.of_model(result, model)]
    return [*thresholds, *_on_test_data(result), *(of_slices or _two_slices(result))]


def _on_test_data(result: "Result") -> list[Note]:
    """The best model is picked on the other rows, and then put to the test against its rival."""
    found = list(_of_models(result))
    if result.test is None or not found:
        return found
    rows = result.differences.about(Part.TEST).of_metrics(result.headline or "")
    pairs = list(map(set, rivals(result)[:1]))
    gaps = [gap for gap in gaps_of(result, rows) if {gap.row.a, gap.row.b} in pairs]
    tested = [Where("On the test data", Verdict(gap)) for gap in gaps]
    return [*tested, *(Where("Where the thresholds were chosen", each) for each in found[:1])]


def leaders(result: "Result") -> list[str]:
    """The best model, those that cannot be told from it, and those that it is only traded for."""
    best, gaps = standing(result)
    traded = {each.gap.ahead for each in _trade_offs(result) if each.undecided}
    return [best, *(x.other(best) for x in gaps if x.tied or x.other(best) in traded)]


def candidate(result: "Result") -> str:
    """The best model that is not the baseline."""
    return next(name for name in best_first(result) if name != result.baseline)


def rivals(result: "Result") -> list[tuple[str, str]]:
    """The pairs that are looked at closely: the best few and the baseline, or the best two."""
    names, baseline = best_first(result), result.baseline
    if baseline is None:
        return [(names[0], each) for each in names[1:2]]
    return [(name, baseline) for name in names if name != baseline][:_MOST]


def _of_models(result: "Result") -> Iterator[Note]:
    best, gaps = standing(result)
    trade_offs = _trade_offs(result)
    undecided = [each for each in trade_offs if each.undecided]
    if len(gaps) == 1 and not undecided:
        yield Verdict(gaps[0])
    elif len(gaps) > 1:
        yield Leaders(best, gaps, tuple(each.gap.ahead for each in undecided))
        if result.baseline is not None:
            rows = (
                result.differences.about(Part.ALL).of_models(None).of_metrics(gaps[0].metric.name)
            )
            by_rank = {name: at for at, name in enumerate(best_first(result))}
            own = sorted(gaps_of(result, rows), key=lambda gap: by_rank[gap.row.a])
            yield AgainstBaseline(result.baseline, own)
    yield from trade_offs[:1]


def _trade_offs(result: "Result") -> list[TradeOff]:
    """For each rival, a metric in which the best model is clearly behind it; the best rival first.

    Where both class rates are measured, all other metrics of the table follow from them.
    """
    best, gaps = standing(result)
    if not gaps:
        return []
    headline, rows = gaps[0].metric, result.differences.about(Part.ALL).of_models(None)
    rates = {each.rate_among for each in result.metrics} >= {"positives", "negatives"}
    metrics = [x for x in result.metrics if x.better and (x.rate_among or not rates)]
    rows = rows.of_metrics(*(each.name for each in metrics if each.name != headline.name))
    own = gaps_of(result, rows.where((rows.columns["a"] == best) | (rows.columns["b"] == best)))
    at_threshold = Need.DECISIONS in headline.needs and result.rule is None
    found = []
    for lead in gaps:
        with_rival = [x for x in own if x.other(best) == lead.other(best) and x.clear]
        if losses := [each for each in with_rival if each.behind == best]:
            gain = next((x for x in [*with_rival, lead] if x.clear and x.ahead == best), None)
            loss = min(losses, key=lambda each: each.p or 0)
            undecided = at_threshold and Need.DECISIONS in loss.metric.needs
            found.append(TradeOff(loss, gain, undecided))
    return found


def clear(result: "Result", rows: ComparisonTable) -> list[Gap]:
    """Those that stay clear once all the metrics that were searched are allowed for."""
    searched = len(rows.metrics)
    return gaps_of(
        result, rows.where(rows.columns["p_adjusted"] * searched < 1 - result.options.level)
    )


def _values(
    result: "Result", groups: Sequence[str | None]
) -> dict[tuple[object, ...], tuple[float, int]]:
    rows = result.estimates.of_groups(*groups)
    return {(x.model, x.metric, x.label or x.group): (x.value, x.n) for x in rows}


def fell_behind(result: "Result") -> list[FellBehind]:
    """Slices in which a model is clearly behind the baseline, or the best one behind any."""
    rows = result.differences.about(Part.SLICE).of_metrics(*result.watched)
    best = result.leaders[0] if len(rows) else None
    gaps = [
        gap
        for gap in clear(result, rows)
        if (gap.ahead == result.baseline if result.baseline else gap.behind == best)
    ]
    whole = gaps_of(result, result.differences.about(Part.ALL).of_models(None)) if gaps else []
    overall = {(x.behind, x.ahead, x.metric.name): x.size for x in whole if x.clear}
    values, found = _values(result, [gap.row.group for gap in gaps]), []
    for gap in sorted(gaps, key=_urgency):
        # It is no news that a model which is behind on all the data is as far behind here.
        if gap.least > overall.get((gap.behind, gap.ahead, gap.metric.name), -inf):
            group = str(gap.row.group)
            own, rival = (
                values[name, gap.metric.name, group][0] for name in (gap.behind, gap.ahead)
            )
            found.append(FellBehind(group, result.slice_names[group], gap, own, rival))
    return _once_each(found)


def weak(result: "Result") -> list[Weak]:
    """Slices and classes in which the best model is clearly worse than in the rest."""
    model = candidate(result)
    read, rows = result.description, result.rest.of_models(model)
    gaps = [gap for gap in clear(result, rows) if gap.behind == gap.row.a]
    values, found = _values(result, [None, *(gap.row.a for gap in gaps)]), []
    told = {each.group for each in fell_behind(result)} if gaps else set()
    for gap in sorted(gaps, key=_urgency):
        group, of_class = gap.row.a, gap.row.part is Part.CLASS
        background = isinstance(read, ClassifierInput) and group in map(str, read.background)
        if background if of_class else group in told:
            continue
        noun = "label" if read.task == "labels" else "class"
        name = f"the {noun} {group}" if of_class else result.slice_names[group]
        value, _ = values[model, gap.metric.name, group]
        found.append(Weak(group, name, gap, value, model if len(result.models) > 1 else None))
    return _once_each(found)


def in_groups(result: "Result") -> list[FellBehind | Weak]:
    return [*fell_behind(result), *weak(result)]


def _urgency(gap: Gap) -> tuple[float, str]:
    """By the least that the gap can be, and then by name, so that no order of input matters."""
    return -gap.least, f"{gap.row.group} {gap.ahead} {gap.behind}"


def _once_each(found: Sequence[Finding]) -> list[Finding]:
    """The first finding for each slice."""
    first: dict[str, Finding] = {}
    for each in found:
        first.setdefault(each.name, each)
    return list(first.values())


def _first_few(found: Sequence[FellBehind] | Sequence[Weak]) -> list[Note]:
    if len(found) <= _MOST:
        return list(found)
    others = found[_MOST - 1 :]
    return [*found[: _MOST - 1], More(tuple(x.name for x in others), isinstance(others[0], Weak))]


def _two_slices(result: "Result") -> list[Verdict]:
    """Where one model has just two slices, their difference is what was asked for."""
    rows = result.differences.about(Part.ALL).of_metrics(result.headline or "")
    lone = len(result.models) == 1 and len(rows) == 1
    return [Verdict(gap, result.slice_names) for gap in gaps_of(result, rows)] if lone else []
