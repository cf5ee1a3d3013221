"""Finds how much the order of tied documents matters to a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rocsweep.core.errors import counted
from rocsweep.core.note import Note
from rocsweep.core.ranking import Hits, Scope
from rocsweep.core.types import Array
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import QueryMetric
from rocsweep.results import wording
from rocsweep.samples.queries import QuerySample

_VISIBLE = 1e-4  # the last decimal that trec_eval prints


@dataclass(frozen=True)
class TiesMatter(Note):
    run: str
    by_id: bool  # as trec_eval has it, and otherwise by the mean over all orders
    metric: str
    worst: float
    best: float
    others: int = 0  # runs in which ties matter less

    def __str__(self) -> str:
        digits = 3 if self.best - self.worst >= 0.001 else 4
        others = f" Ties matter less in {counted(self.others, 'other run')}." * bool(self.others)
        how = "ordered by document id" if self.by_id else "averaged over all orders"
        return (
            f"Tied scores in {self.run} are {how}. Other orders would give {self.metric} "
            f"from {wording.span(self.worst, self.best, digits)}; see `ties`.{others}"
        )


def on_ties(name: str, sample: QuerySample, metrics: Sequence[Metric]) -> TiesMatter | None:
    """The metric that another order would move most, if it would move any visibly."""
    means = [x for x in metrics if isinstance(x, QueryMetric) and x.is_plain_mean and x.better]
    rules, run = sample.rules, sample.run
    if not means or rules.ties not in ("trec", "expected"):
        return None
    # Only the queries with a tie can change, so only those are ranked again.
    hits, tied = sample.ranking(means).hits, np.zeros(len(run.retrieved), np.bool_)
    tied[hits.query[hits.size > 1]] = True
    if tied.sum() < _VISIBLE * len(sample.rows.query):
        return None

    def of_tied(scope: Scope) -> Hits:
        found = run.hits(scope)
        return found.take(tied[found.query])

    def under(ties: str) -> Array:
        other, own = sample.with_ties(ties, replace(run, hits=of_tied)), tied[sample.rows.query]
        other.ranking(means)
        return np.array(
            [np.where(own, other.per_query(x), sample.per_query(x)).mean() for x in means]
        )

    worst, best = under("worst"), under("best")
    at = (best - worst).argmax()
    if best[at] - worst[at] < _VISIBLE:
        return None
    return TiesMatter(name, rules.ties == "trec", means[at].name, worst[at], best[at])


def together(notes: Sequence[TiesMatter]) -> Sequence[TiesMatter]:
    """Of many runs, only the one in which ties matter most."""
    if len(notes) <= 2:
        return notes
    return [replace(max(notes, key=lambda each: each.best - each.worst), others=len(notes) - 1)]
