"""Words what a reader of a result should know beside its findings."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rocsweep.core.errors import counted, listing
from rocsweep.results import wording
from rocsweep.results.standings import best_first
from rocsweep.samples.aggregated import Binned
from rocsweep.samples.description import ClassifierInput, RankingInput
from rocsweep.samples.one_vs_rest import UndefinedClasses
from rocsweep.stats.clusters import FEW_CLUSTERS

if TYPE_CHECKING:
    from rocsweep.results.result import Result

_MOST_RUNS = 2  # that get a note each


def sentences(result: "Result") -> Iterator[str]:
    read = result.description
    if isinstance(read, RankingInput):
        yield from _on_coverage(read)
    yield from map(str, result.caveats)
    if isinstance(read, ClassifierInput):
        yield from _on_rows(result, read)
        yield from _on_groups(result)
        yield from _on_misleading_values(result)
        yield from _on_partial_values(result)
    yield from _beside_values(result)


def _beside_values(result: "Result") -> Iterator[str]:
    """The first note of each kind on each metric, of the best model that has one."""
    told: set[tuple[str, type]] = set()
    rank = {name: at for at, name in enumerate(best_first(result))}
    for row in sorted(result.estimates.overall, key=lambda row: rank.get(row.model, 0)):
        if (
            row.note is not None
            and row.note.needs_saying
            and (row.metric, type(row.note)) not in told
        ):
            told.add((row.metric, type(row.note)))
            of = f" of {row.model}" * (len(result.models) > 1)
            yield f"On {row.metric}{of}: {row.note}."


def _on_coverage(read: RankingInput) -> Iterator[str]:
    """Runs that lack no query share one note, if there are many."""
    whole = {x: run for x, run in read.runs.items() if not run.missing_queries}
    shared = whole if len(read.runs) > _MOST_RUNS and len(whole) > 1 else {}
    for name, run in read.runs.items():
        parts = []
        if run.missing_queries:
            parts.append(
                f"{run.missing_queries:,} of {read.queries:,} judged queries missing, counted as 0"
            )
        if run.unjudged_queries:
            parts.append(
                f"{counted(run.unjudged_queries, 'unjudged query', 'unjudged queries')} ignored"
            )
        parts.append(f"{run.judged_at_top:.0%} of its top 10 is judged")
        if name not in shared:
            yield f"Coverage of {name}: {'; '.join(parts)}."
    if shared:
        judged = sorted((run.judged_at_top, name) for name, run in shared.items())
        (least, name), most = judged[0], max(run.unjudged_queries for run in shared.values())
        ignored = f"; up to {counted(most, 'unjudged query', 'unjudged queries')} ignored" * bool(
            most
        )
        yield (
            f"Coverage of {len(shared)} runs: from {least:.0%} ({name}) to {judged[-1][0]:.0%} of "
            f"the top 10 is judged{ignored}."
        )
    if read.without_relevant:
        queries = counted(read.without_relevant, "query", "queries")
        yield f"Nothing is relevant to {queries}, which no run can score on."


def _on_rows(result: "Result", read: ClassifierInput) -> Iterator[str]:
    rows = read.rows
    if rows.lacking:
        each = listing(
            f"{name} lacks {counted(number, 'row')}" for name, number in rows.lacking.items()
        )
        yield f"Models with different rows are compared on the rows that both have: {each}."
    if read.clusters is not None and read.clusters < FEW_CLUSTERS and result.options.interval:
        yield f"There are only {read.clusters} clusters, so intervals and tests are rough."
    if read.prevalence is not None:
        yield (
            "Metrics and tallies are restated for a population in which "
            f"{read.prevalence * 100:.4g}% are positive."
        )


def _on_groups(result: "Result") -> Iterator[str]:
    for grouping in result.groupings:
        if grouping.role == "fold":
            yield (
                "The rows for all data pool the folds. Their intervals cover the sampling of test "
                "rows, and not what retraining would change."
            )


def _on_misleading_values(result: "Result") -> Iterator[str]:
    reversed_values, accuracies = {}, []
    for row in result.estimates.overall:
        if (metric := result.traits(row.metric)) is None:
            continue
        if metric.chance is not None and row.value < metric.chance:
            reversed_values[row.model] = 2 * metric.chance - row.value
        if metric.flattered:
            accuracies.append(row.value if metric.better == "higher" else 1 - row.value)
    for model, value in reversed_values.items():
        mend = "leave it out of `lower`" if result.summaries[model].lower else "name it in `lower`"
        yield (
            f"The AUC of {model} is below chance; reversed scores would give "
            f"{wording.number(value)}. If they run the other way, {mend}, or check `positive`."
        )
    if accuracies and (table := next(iter(result.confusions.values()), None)):
        share = table.sizes.max() / table.sizes.sum()
        # It flatters if one class dominates, or if no model is even halfway from that to perfect.
        if share >= 0.75 or (share >= 0.55 and max(accuracies) < (1 + share) / 2):
            yield (
                "Accuracy flatters here: always predicting "
                f"{table.classes[int(table.sizes.argmax())]} would score {wording.number(share)}. "
                "Prefer balanced_accuracy or mcc."
            )


def _on_partial_values(result: "Result") -> Iterator[str]:
    if waiting := [
        name for name, each in result.summaries.items() if not (each.decides or each.cuts)
    ]:
        yield (
            f"No threshold suits the scores of {listing(waiting)} by default. Give `threshold` for "
            "the confusion matrix and its metrics, or let `rocsweep threshold` choose one."
        )
    read = result.description
    at_n = [
        each.name for each in result.metrics if re.match(r"(precision|recall)@\d+(_|$)", each.key)
    ]
    if at_n and isinstance(read, ClassifierInput) and "weight" in read.columns:
        yield f"In {listing(at_n)}, cases are counted by weight: a row of weight 10 is ten."
    averaged: dict[UndefinedClasses, dict[str, None]] = {}
    for row in result.estimates.overall:
        if isinstance(row.note, UndefinedClasses):
            averaged.setdefault(row.note, {})[row.metric] = None
        elif isinstance(row.note, Binned):
            yield f"{row.metric} is within {row.note.rounded_up} of its exact value."
    for note, metrics in averaged.items():
        yield f"In {listing(metrics)}, some classes are {note}."
