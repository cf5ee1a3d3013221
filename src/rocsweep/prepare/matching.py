"""Finds the judged documents in a run.

Keys only narrow down the rows worth a closer look. Matches and repeats are settled on the ids.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from rocsweep.core import threads
from rocsweep.core.errors import InputError, listing
from rocsweep.core.ranking import Hits, Judgements, Run
from rocsweep.core.types import Array
from rocsweep.prepare.listing import Listing
from rocsweep.prepare.ranks import ranked
from rocsweep.prepare.row_keys import MIX, Keys, all_keys, maybe_among
from rocsweep.readers.codes import factorise, recode
from rocsweep.readers.ids import Ids, alike, common_kind, converted


class _Keyed(NamedTuple):
    """The judgements by their keys, for runs whose ids are of one kind."""

    docs: Ids
    keys: Array  # sorted, of the rows that are kept
    rows: Array  # that those keys are of


@dataclass(frozen=True)
class Qrels:
    """The judgements, ready for any number of runs."""

    name: str
    queries: Ids  # sorted, so that a query's code is its position
    codes: Array
    docs: Ids
    grades: Array
    kept: Array  # whether a row is a judgement, and the first of its document
    judgements: Judgements
    _keyed: dict[type[Ids], _Keyed] = field(default_factory=dict)

    def keyed(self, kind: type[Ids]) -> _Keyed:
        if kind not in self._keyed:
            docs, rows = converted(self.docs, kind), np.flatnonzero(self.kept)
            keys = all_keys(_pair_keys(self.codes, docs), len(self.codes))[rows]
            order = keys.argsort()
            self._keyed[kind] = _Keyed(docs, keys[order], rows[order])
        return self._keyed[kind]


class Match(NamedTuple):
    run: Run
    unjudged_queries: int

    @classmethod
    def of(cls, qrels: Qrels, hits: Hits, retrieved: Array) -> "Match":
        """`retrieved` has the judged queries, and then the others."""
        judged = len(qrels.queries)
        return cls(
            Run(qrels.judgements, retrieved[:judged], lambda _: hits),
            int(np.count_nonzero(retrieved[judged:])),
        )


def _pair_keys(codes: Array, docs: Ids) -> Keys:
    return lambda rows: docs.hashes(rows) + codes[rows] * MIX


class _Repeats(NamedTuple):
    """The rows that have the query and document of an earlier row, and the first such row."""

    rows: Array
    firsts: Array


def _repeats(found: Listing, codes: Array, ordered_keys: Array) -> _Repeats:
    twice = ordered_keys[1:][ordered_keys[1:] == ordered_keys[:-1]]
    if not len(twice):
        return _Repeats(twice, twice)
    suspects = maybe_among(_pair_keys(codes, found.docs), len(codes), twice)
    pairs = codes[suspects].astype(np.int64) << 32 | found.docs.take(suspects).ranks()
    _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
    firsts = suspects[first[pair]]
    return _Repeats(suspects[firsts != suspects], firsts[firsts != suspects])


def _refuse_repeat(found: Listing, repeats: _Repeats, problem: str, remedy: str) -> InputError:
    first = repeats.firsts.min(keepdims=True)
    rows = [*first.tolist(), *repeats.rows[repeats.firsts == first][:2].tolist()]
    (doc,), (query,) = (
        found.docs.take(first).texts(),
        found.queries.take(found.query[first]).texts(),
    )
    return InputError(
        f"Document {doc!r} {problem} for query {query!r}: in "
        f"{' and in '.join(map(found.place, rows))}. {remedy}"
    )


def repeats_in(found: Listing) -> _Repeats:
    keys = all_keys(_pair_keys(found.query, found.docs), len(found.query))
    threads.sort_in_place(keys)
    return _repeats(found, found.query, keys)


def in_order(found: Listing) -> Listing:
    """With its queries sorted, and its grades checked."""
    if found.values.dtype.kind == "f" and (infinite := np.isinf(found.values)).any():
        raise InputError(
            f"The grade in {found.place(int(infinite.argmax()))} is infinite. Give a number."
        )
    ranks = found.queries.in_order()
    return replace(
        found,
        query=recode(found.query, ranks),
        queries=found.queries.take(ranks.argsort(kind="stable")),
    )


def index(found: Listing) -> Qrels:
    """Check the judgements, and make them ready for any number of runs."""
    found = in_order(found)
    grades, repeats = found.values.astype(np.float64, copy=False), repeats_in(found)
    if (differs := grades[repeats.rows] != grades[repeats.firsts]).any():
        conflicts = _Repeats(repeats.rows[differs], repeats.firsts[differs])
        raise _refuse_repeat(found, conflicts, "has conflicting judgements", "Keep one of them.")
    kept = grades >= 0
    kept[repeats.rows] = False
    judgements = Judgements.of(len(found.queries), found.query[kept], *factorise(grades[kept]))
    return Qrels(found.name, found.queries, found.query, found.docs, grades, kept, judgements)


def query_codes(qrels: Qrels, queries: Ids, name: str) -> Array:
    """Each query's position among the judged ones and then the others."""
    own, known = alike(queries, qrels.queries)
    table = own.positions_in(known)
    others = np.flatnonzero(table < 0)
    if len(others) == len(table):
        raise InputError(
            f"No query of {name} is in {qrels.name}. The run has ids such as "
            f"{listing(map(repr, sorted(queries.texts())[:3]))}, and the qrels such as "
            f"{listing(map(repr, qrels.queries.texts(3)))}. Write both alike, or check the files."
        )
    table[others] = len(qrels.queries) + np.arange(len(others))
    return table.astype(np.int32)


def _with_judged_keys(qrels: _Keyed, keys: Array) -> tuple[Array, Array]:
    """Every pair of a row of the run and a judgement that have the same key."""
    rows = maybe_among(keys.__getitem__, len(keys), qrels.keys)
    own = keys[rows]
    order = own.argsort()  # A search for sorted keys stays in cache.
    at = np.empty(len(rows), np.intp)
    at[order] = qrels.keys.searchsorted(own[order])
    pairs = [np.empty((2, 0), np.intp)]
    while len(rows) and len(
        qrels.keys
    ):  # It goes round again only for judgements that share a key.
        found = (qrels.keys.take(at, mode="clip") == own) & (at < len(qrels.keys))
        rows, own, at = rows[found], own[found], at[found] + 1
        pairs.append(np.array([rows, qrels.rows[at - 1]]))
    rows, judged = np.hstack(pairs)
    return rows, judged


def match(qrels: Qrels, run: Listing, *, keep_first: bool = False) -> Match:
    kind, table = common_kind(qrels.docs, run.docs), query_codes(qrels, run.queries, run.name)
    keyed, run = qrels.keyed(kind), replace(run, docs=converted(run.docs, kind))
    codes = recode(run.query, table)
    keys = all_keys(_pair_keys(codes, run.docs), len(codes))
    rows, judged = _with_judged_keys(keyed, keys)
    threads.sort_in_place(keys)
    if len((repeats := _repeats(run, codes, keys)).rows):
        if keep_first:
            return match(qrels, _best_of_each(run, repeats))
        raise _refuse_repeat(
            run, repeats, "is retrieved twice", "Keep the best of each with `keep_first`."
        )
    del keys
    same = (codes[rows] == qrels.codes[judged]) & run.docs.take(rows).equals(
        keyed.docs.take(judged)
    )
    queries = max(len(qrels.queries), int(table.max()) + 1)
    return Match.of(qrels, *ranked(run, codes, queries, rows[same], qrels.grades[judged[same]]))


def _best_of_each(run: Listing, repeats: _Repeats) -> Listing:
    values, kept = run.values.copy(), np.ones(len(run.values), np.bool_)
    np.maximum.at(values, repeats.firsts, values[repeats.rows])
    kept[repeats.rows] = False
    return replace(run, values=values).take(np.flatnonzero(kept))
