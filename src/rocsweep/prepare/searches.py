"""Makes a sample of queries from each run, and describes how far it overlaps the judgements."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError, listing
from rocsweep.core.graded import Graded
from rocsweep.core.note import Note
from rocsweep.core.ranking import Judgements, Rules, Run, Scope
from rocsweep.core.types import Array
from rocsweep.prepare.listing import NO_IDS, Listing
from rocsweep.prepare.matching import Match, Qrels, in_order, index, match, repeats_in
from rocsweep.prepare.query_tables import Chosen
from rocsweep.prepare.ranks import ranked
from rocsweep.prepare.run_columns import LowerFirst, best_first
from rocsweep.prepare.run_matrices import IdMatrix, of_ids
from rocsweep.prepare.runs import Dense, Separate, Together
from rocsweep.readers.codes import factorise
from rocsweep.readers.ids import Ids, IntegerIds, PythonIds, alike, converted
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import Coverage, RankingInput
from rocsweep.samples.queries import QueryColumns, QuerySample


@dataclass(frozen=True)
class NothingJudged(Note):
    run: str
    retrieved: Sequence[str]  # a few ids from each side
    judged: Sequence[str]

    def __str__(self) -> str:
        return (
            f"NO DOCUMENT of {self.run} IS JUDGED, so every value is 0. The run has ids such as "
            f"{listing(map(repr, self.retrieved))}, and the qrels such as "
            f"{listing(map(repr, self.judged))}. Check that ids are written alike, "
            "and that the queries are the same."
        )


@dataclass(frozen=True)
class RetrievesItself(Note):
    run: str

    def __str__(self) -> str:
        return (
            f"In {self.run}, queries retrieve themselves first. If a query's own document should "
            "not count, as in BEIR, give `skip_self`."
        )


@dataclass(frozen=True)
class Handling:
    """What to do with the documents of each run."""

    lower: Mapping[str, bool] = field(default_factory=dict)  # for the runs of which the user said
    keep_first: bool = False
    skip_self: bool = False


class _Matched(NamedTuple):
    match: Match
    tag: str | None = None
    notes: Sequence[Note] = ()
    all_judged: bool = False


class Searches(NamedTuple):
    source: str
    queries: Ids  # that are judged
    runs: Mapping[str, _Matched]
    notes: Sequence[Note] = ()


def has_ids(found: Separate | Together | Dense) -> bool:
    """Whether documents have ids, by which ties can be ordered."""
    return not isinstance(found, Dense) and found.judgements.docs is not NO_IDS


def matched(found: Separate | Together | Dense, handling: Handling) -> Searches:
    if (handling.keep_first or handling.skip_self) and not has_ids(found):
        raise InputError(
            "`keep_first` and `skip_self` need the documents' ids. Name that column with `doc`."
        )
    if isinstance(found, Dense):
        return _of_matrices(found, handling)
    if isinstance(found, Together) and _ranks_rows_alone(found, handling):
        return _of_rows(found, handling)
    qrels = index(found.judgements)

    def one(name: str) -> _Matched:
        return _of_run(qrels, name, found.runs[name](), handling)

    # Small runs are read side by side, and large ones in turn, each on all the threads.
    names = list(found.runs)
    first = one(names[0])
    small = len(names) > 2 and first.match.run.retrieved.sum() < 1_000_000
    others = threads.each(one, names[1:]) if small else list(map(one, names[1:]))
    return Searches(
        qrels.name,
        qrels.queries,
        dict(zip(names, [first, *others], strict=True)),
        found.judgements.notes,
    )


def _ranks_rows_alone(found: Together, handling: Handling) -> bool:
    rows = found.judgements
    return rows.docs is NO_IDS or not (handling.skip_self or len(repeats_in(rows).rows))


def _of_run(qrels: Qrels, name: str, run: Listing | IdMatrix, handling: Handling) -> _Matched:
    if isinstance(run, IdMatrix):
        first = of_ids(run.ids[:100], "run", run.name)
        direct = None if handling.skip_self or handling.lower.get(name) else run.match(qrels)
        if direct is not None:
            return _Matched(direct, notes=list(_on_documents(name, first, qrels, direct)))
        run = of_ids(run.ids, "run", run.name)
    run = best_first(run, name, handling.lower.get(name))
    if handling.skip_self:
        run = run.take(np.flatnonzero(~_is_own_query(run)))
    found = match(qrels, run, keep_first=handling.keep_first)
    return _Matched(found, run.tag, [*run.notes, *_on_documents(name, run, qrels, found)])


def _is_own_query(run: Listing) -> Array:
    queries, docs = alike(run.queries.take(run.query), run.docs)
    return queries.equals(docs)


def _on_documents(name: str, run: Listing, qrels: Qrels, found: Match) -> Iterator[Note]:
    if not len(found.run.hits(Scope()).rank):
        yield NothingJudged(name, tuple(run.docs.texts(3)), tuple(qrels.docs.texts(3)))
    # Ids of queries and documents may also agree by chance, but then seldom at the top.
    some = run.take(np.arange(min(len(run.values), 5000)))
    order = np.lexsort([-some.values, some.query])
    tops = some.take(order[np.unique(some.query[order], return_index=True)[1]])
    if _is_own_query(tops).mean() >= 0.2:
        yield RetrievesItself(name)


def _levels(grades: Array) -> tuple[Array, Array]:
    levels, distinct = factorise(grades.ravel())
    if np.isinf(distinct).any():
        raise InputError("A grade is infinite. Give a number.")
    return levels.reshape(grades.shape), distinct.astype(np.float64)


def _of_rows(found: Together, handling: Handling) -> Searches:
    rows = in_order(found.judgements)
    queries, (levels, grades) = len(rows.queries), _levels(rows.values)
    judgements = Judgements.of(queries, rows.query, levels, grades)

    def one(name: str) -> _Matched:
        run = best_first(found.runs[name](), name, handling.lower.get(name))
        graded = Graded.of(rows.query, queries, run.values, levels, grades)
        own = Run(judgements, np.diff(graded.starts), graded.hits)
        if graded.tied and rows.docs is not NO_IDS:
            judged = np.flatnonzero(rows.values >= 0)
            hits, _ = ranked(run, rows.query, queries, judged, grades[levels[judged]])
            own = replace(own, hits=lambda _: hits)
        return _Matched(Match(own, 0), notes=run.notes, all_judged=grades[0] >= 0)

    return Searches(rows.name, rows.queries, {name: one(name) for name in found.runs})


def _of_matrices(found: Dense, handling: Handling) -> Searches:
    (levels, grades), (queries, width) = _levels(found.grades), found.grades.shape
    query = np.arange(queries)[:, None]
    judgements = Judgements.of(queries, query.repeat(width), levels.ravel(), grades)

    def one(name: str, scores: Array) -> _Matched:
        lower = handling.lower.get(name)
        scores = scores if scores.dtype.kind == "f" else scores.astype(np.float64)
        scores = -scores if lower else scores
        run = Run(
            judgements,
            np.full(queries, width),
            Graded.of(query, queries, scores, levels, grades).hits,
        )
        return _Matched(
            Match(run, 0),
            notes=[LowerFirst(name, "score")] if lower else [],
            all_judged=grades[0] >= 0,
        )

    return Searches(
        "the qrels",
        IntegerIds(found.queries),
        {name: one(name, x) for name, x in found.runs.items()},
    )


def dataset_of(found: Searches, rules: Rules, chosen: Chosen) -> Dataset[QuerySample]:
    # Few ids are quickest to look up as Python's own text, and many are not worth making so.
    queries = converted(found.queries, PythonIds) if len(found.queries) < 10_000 else found.queries

    def name(positions: Array) -> list[str]:
        return queries.take(positions).texts()

    rows = QueryColumns(chosen.rows)
    models = {x: QuerySample(each.match.run, rules, name, rows) for x, each in found.runs.items()}
    judged = next(iter(models.values())).run.judgements
    if rules.gain == "exponential" and judged.grade.max(initial=0) > 500:
        raise InputError("Grades above 500 are too large for exponential gain. Use linear gain.")
    with_relevant = np.zeros(judged.queries, np.bool_)
    with_relevant[judged.query[judged.grade >= rules.relevance_level]] = True
    notes = [*found.notes, *chosen.notes, *(x for each in found.runs.values() for x in each.notes)]
    coverage = {x: _coverage(each, rules, chosen.rows) for x, each in found.runs.items()}
    without = int((~with_relevant[chosen.rows]).sum())
    description = RankingInput(
        found.source, len(chosen.rows), rules, coverage, without, list(dict.fromkeys(notes))
    )
    return Dataset(description, models, chosen.groupings)


def _coverage(found: _Matched, rules: Rules, rows: Array) -> Coverage:
    (run, unjudged), top = found.match, min(10, rules.depth or 10)
    retrieved, judged = run.retrieved[rows], 1.0
    if not found.all_judged:
        hits = run.hits(Scope(top))
        found_at_top = tally(hits.query[hits.rank <= top], len(run.retrieved))[rows].sum()
        judged = float(found_at_top / max(np.minimum(retrieved, top).sum(), 1))
    return Coverage(found.tag, int((retrieved == 0).sum()), unjudged, judged)
