"""Describes what was read and how it was analysed, in words fit for a paper."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

import rocsweep
from rocsweep.core.errors import counted, listing
from rocsweep.metrics.kinds import Need
from rocsweep.metrics.titles import title_of
from rocsweep.render.references import CLUSTERS, HOLM, INTERVALS, TESTS, Method
from rocsweep.results import wording
from rocsweep.results.result import Result
from rocsweep.results.table import Part
from rocsweep.samples.description import ClassifierInput, RankingInput, Role
from rocsweep.stats.distributions import critical

_COLUMNS: dict[Role, str] = {
    "weight": "Weights",
    "count": "Counts",
    "cluster": "Clusters",
    "by": "Slices",
    "scan": "Scanned",
    "fold": "Folds",
}
_TIES = {
    "trec": "were ordered by document id, as in trec_eval",
    "expected": "were averaged over all orders",
    "best": "were put in their best order",
    "worst": "were put in their worst order",
}


def facts(result: Result) -> list[tuple[str, str]]:
    """What was read, as titles and values."""
    read, models = result.description, listing(result.models, 20)
    found: dict[str, object] = {"Source": read.source}
    if isinstance(read, RankingInput):
        found |= {
            "Judged queries": f"{read.queries:,}",
            "Baseline": result.baseline,
            "Lowest relevant grade": read.rules.relevance_level,
            "Depth": read.rules.depth,
            "Gain": read.rules.gain,
            "Order of ties": read.rules.ties,
            "Runs": models,
        }
    else:
        found |= {
            "Rows used": f"{read.rows.used:,}",
            "Rows left out": f"{read.rows.all_left_out:,}",
            "Positive class": read.classes[1] if read.task == "binary" else None,
            **{title: read.columns.get(role) for role, title in _COLUMNS.items()},
            "Baseline": result.baseline,
            "Stated prevalence": read.prevalence,
            **{f"Left out: {why}": f"{rows:,}" for why, rows in read.rows.left_out.items()},
            "Classes": listing(read.classes, 20) or None,
            "Models": models,
        }
    return [(title, str(value)) for title, value in found.items() if value is not None]


def _by_method(used: Iterable[tuple[str, str]], methods: Mapping[str, Method]) -> str:
    metrics: dict[Method, dict[str, None]] = {}
    for method, metric in used:
        metrics.setdefault(methods[method.removeprefix("cluster-")], {})[metric] = None
    return "; ".join(
        f"{method} for {listing(map(title_of, own), 40)}" for method, own in metrics.items()
    )


def _on_runs(read: RankingInput, tool: str) -> Iterator[str]:
    rules = read.rules
    yield f"Runs were evaluated on {read.queries:,} judged queries with {tool};"
    yield "a query missing from a run scored 0."
    yield f"Documents graded {rules.relevance_level:g} or more counted as relevant,"
    yield f"gain was {rules.gain}, and tied scores {_TIES[rules.ties]}."
    if rules.depth:
        yield f"Runs were cut at rank {rules.depth}."
    if rules.judged_only:
        yield "Unjudged documents were removed."


def _on_sizes(result: Result, read: ClassifierInput, tool: str) -> Iterator[str]:
    rows, sizes = read.rows, {row.model: row.n for row in result.estimates.overall}
    if len(set(sizes.values())) <= 1:
        yield (
            "Performance was measured on "
            f"{counted(max(sizes.values(), default=rows.observations), 'case')} with {tool}."
        )
    else:
        each = listing((f"{name} on {n:,}" for name, n in sizes.items()), 200)
        yield (
            f"Performance was measured with {tool}. Of {counted(rows.observations, 'case')}, each "
            f"model was measured on those that it had a result for: {each}."
        )
    if rows.lacking and result.pairs:
        yield "Each pair of models was compared on the cases that both had."
    if rows.left_out:
        reasons = listing(f"{number:,} {reason}" for reason, number in rows.left_out.items())
        yield f"Left out beforehand: {counted(rows.all_left_out, 'row')} ({reasons})."
    elif not rows.lacking:
        yield "No case was left out."


def _on_cases(result: Result, read: ClassifierInput, tool: str) -> Iterator[str]:
    yield from _on_sizes(result, read, tool)
    cuts = [
        f"{name} was at {'most' if model.lower else 'least'} {model.cut_at}"
        for name, model in result.summaries.items()
        if model.threshold is not None
    ]
    if cuts and any(Need.DECISIONS in each.needs for each in result.metrics):
        yield f"A case was predicted positive when {listing(cuts, 200)}."
    if read.invalid:
        yield "Answers that named no class were counted as wrong."
    if "weight" in read.columns:
        yield f"Rows were weighted by {read.columns['weight']}."
    if read.clusters is not None:
        yield f"Rows were grouped in {read.clusters:,} clusters by {read.columns['cluster']}."
    if read.prevalence is not None:
        yield f"Metrics were restated for a prevalence of {read.prevalence:g}."


def _by_delong(result: Result) -> list[str]:
    z, found = float(critical(result.options.level)), []
    for row in result.estimates.overall:
        if row.method == "delong-score" and row.se and (metric := result.traits(row.metric)):
            low, high = np.clip([row.value - z * row.se, row.value + z * row.se], *metric.range)
            found.append(f"{wording.span(low, high)} for the {metric.title} of {row.model}")
    return found


def _on_gate(result: Result) -> Iterator[str]:
    if result.gate is None:
        return
    words = {
        "at_least": "{} at least {:g}",
        "at_most": "{} at most {:g}",
        "no_worse": "{} non-inferior to that of {baseline}, with a margin of {:g}",
    }
    wanted = (
        words[x.rule].format(title_of(x.metric), x.bar, baseline=result.baseline)
        for x in result.gate.checks
    )
    judged = "its whole interval" if result.options.interval else "its value"
    yield f"Each requirement was met only if {judged} met it: {'; '.join(dict.fromkeys(wanted))}."
    if result.slice_names and result.options.interval:
        yield "A slice failed it if its Bonferroni-adjusted interval lay wholly beyond."


def _on_inference(result: Result) -> Iterator[str]:
    options, out_of_bag = result.options, result.rule is not None and result.options.interval
    if result.rule is not None:
        several = any(each.cuts for each in result.summaries.values())
        yield f"{'Each' if several else 'The'} threshold was chosen for {result.rule}."
    if result.test is not None:
        cases = counted(result.test.description.rows.observations, "other case")
        yield f"It was then fixed, and measured on {cases}."
    if out_of_bag:
        yield (
            "Performance on new data was estimated on the rows left out of each bootstrap "
            "replicate."
        )
    apparent = result.estimates.about(
        *(part for part in Part if not part.name.endswith("OUT_OF_BAG"))
    )
    if intervals := _by_method(apparent.methods, INTERVALS):
        yield f"The {options.level * 100:g}% confidence intervals use {intervals}."
    if any(method.startswith("cluster-") for method, _ in apparent.methods):
        yield f"They allow for the clusters by {CLUSTERS}."
    if symmetric := _by_delong(result):
        yield f"DeLong's own symmetric intervals are {listing(symmetric, 40)}."
    if tests := _by_method(result.differences.methods, TESTS):
        yield f"Differences were tested, two-sided, by {tests}."
    if result.rule is not None and result.differences.methods:
        yield (
            "Differences allow for the variance that choosing the thresholds adds, as the "
            "replicates show it."
        )
    if result.rest.methods:
        yield (
            f"Each {'slice' if result.groupings else 'class'} was compared with the weighted mean "
            f"of the others, by {TESTS['unpaired-propagated']}."
        )
    if any(
        (x.columns["p_adjusted"] > x.columns["p"]).any() for x in (result.differences, result.rest)
    ):
        yield f"Within each metric, p-values were adjusted for the number of comparisons by {HOLM}."
    yield from _on_gate(result)
    if out_of_bag or result.randomised or options.interval == "bootstrap":
        yield f"Resampling used {options.replicates:,} replicates and the seed {options.seed}."


def paragraph(result: Result) -> str:
    read, tool = result.description, f"rocsweep {rocsweep.__version__}"
    data = _on_runs(read, tool) if isinstance(read, RankingInput) else _on_cases(result, read, tool)
    return " ".join([*data, *_on_inference(result)])
