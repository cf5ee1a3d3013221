"""Each query's judged documents in rank order, with its judged totals.

Unjudged documents earn nothing and only take up ranks, so they are not held.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError
from rocsweep.core.lazy import cached_property
from rocsweep.core.types import Array, Numbers

TIES = ("trec", "expected", "best", "worst")


@dataclass(frozen=True)
class Rules:
    """How grades and ranks are read."""

    relevance_level: float = 1
    depth: int | None = None
    judged_only: bool = False
    gain: str = "linear"
    ties: str = "trec"

    def __post_init__(self) -> None:
        if self.ties not in TIES:
            raise InputError(f"`ties` is {self.ties!r}. Choose {', '.join(TIES)}.")
        if self.gain not in ("linear", "exponential"):
            raise InputError(f"`gain` is {self.gain!r}. Choose linear or exponential.")
        if self.depth is not None and not (self.depth >= 1 and self.depth % 1 == 0):
            raise InputError(
                f"`depth` is {self.depth}. Give a whole number of documents from 1 up."
            )
        if not self.relevance_level >= 0:
            raise InputError(
                f"`relevance_level` is {self.relevance_level}. Give a grade from 0 up."
            )

    def gains(self, grades: Array) -> Array:
        return grades if self.gain == "linear" else np.exp2(grades) - 1


def starts_of(keys: Array) -> Array:
    """For each entry of a sorted array, the position of the first entry equal to it."""
    new = np.ones(len(keys), np.bool_)
    new[1:] = keys[1:] != keys[:-1]
    return np.maximum.accumulate(np.arange(len(keys)) * new)


def _above(amounts: Array, starts: Array) -> Array:
    """The sum of the entries before each one, back to its start."""
    before: Array = amounts.cumsum() - amounts
    return before - before.take(starts)


@dataclass(frozen=True)
class Judgements:
    """How many documents of each query have each grade: by query, and then from best to worst."""

    queries: int
    query: Array
    grade: Array  # none is negative
    count: Array

    @classmethod
    def of(cls, queries: int, query: Array, level: Array, grades: Array) -> "Judgements":
        """From each document's query, and its `level` among the rising `grades`."""
        cells, size = query.astype(np.intp, copy=False), len(grades)
        if queries * size <= 4 * len(cells):
            cells = cells * size
            cells += level
            count = tally(cells, queries * size).reshape(queries, size)[:, ::-1].ravel()
            cells = count.nonzero()[0]
            count = count[cells]
        else:
            cells, count = np.unique(
                cells * size + (size - 1 - level.astype(np.intp)), return_counts=True
            )
        query, grade = cells // size, grades[::-1][cells % size] + 0.0
        judged = slice(None) if grades[:1].min(initial=0) >= 0 else grade >= 0
        return cls(queries, query[judged], grade[judged], count[judged])

    def total(self, amounts: Numbers) -> Array:
        """Add up an amount for each of its entries, by query."""
        return tally(self.query, self.queries, np.asarray(amounts)).astype(np.float64)

    @cached_property
    def better(self) -> Array:
        """For each entry, the documents that come before its own in the ideal order."""
        return _above(self.count, starts_of(self.query))


class Hits(NamedTuple):
    """The judged documents of a run, by query and then by rank, counted from 1."""

    query: Array
    rank: Array  # with ties in trec_eval's order
    first: Array  # the first rank of its tie
    size: Array  # the documents in its tie, judged or not
    grade: Array

    @classmethod
    def untied(cls, query: Array, rank: Array, grade: Array) -> "Hits":
        return cls(query, rank, rank, np.broadcast_to(1, rank.shape), grade)

    def take(self, rows: Array) -> "Hits":
        return Hits(*(column[rows] for column in self))

    @property
    def tie_starts(self) -> Array:
        return starts_of(self.query << 32 | self.first)


class Scope(NamedTuple):
    """The hits that some metrics look at. Giving more does no harm."""

    depth: float = inf  # those whose tie starts no lower
    worthless: bool = True  # those of grade 0

    def covers(self, other: "Scope") -> bool:
        return self.depth >= other.depth and self.worthless >= other.worthless


@dataclass(frozen=True)
class Run:
    """A run as it was matched with the judgements, before its ties are settled."""

    judgements: Judgements
    retrieved: Array  # by query
    hits: Callable[[Scope], Hits]


@dataclass(frozen=True)
class Ranking:
    """An entry for each rank that may hold a judged document. Columns are made when used."""

    judgements: Judgements
    rules: Rules
    retrieved: Array  # by query
    hits: Hits

    @cached_property
    def query(self) -> Array:
        return self.hits.query

    @cached_property
    def rank(self) -> Array:
        return self.hits.rank

    @cached_property
    def middle(self) -> Array:
        """The middle rank of its tie, unless ties were put in their best or worst order."""
        hits = self.hits
        if self.rules.ties in ("best", "worst") or hits.first is hits.rank:
            return hits.rank
        return np.asarray(
            (hits.first + np.minimum(hits.first + hits.size - 1, self.rules.depth or inf)) / 2
        )

    @cached_property
    def relevant(self) -> Array:
        return (self.hits.grade >= self.rules.relevance_level).astype(np.float64)

    @cached_property
    def judged(self) -> Numbers:
        return 1.0

    @cached_property
    def gain(self) -> Array:
        return self.rules.gains(self.hits.grade)

    @cached_property
    def _starts(self) -> Array:
        return starts_of(self.query)

    @cached_property
    def found(self) -> Array:
        """The relevant documents down to this one, if it is relevant."""
        return _above(self.relevant, self._starts) + 1

    @cached_property
    def earliest(self) -> Array:
        """Whether it is the first relevant one."""
        return np.asarray(self.relevant * (self.found == 1))

    @cached_property
    def outranked(self) -> Array:
        """The judged irrelevant documents above it, up to the number of relevant ones."""
        return np.asarray(
            np.minimum(_above(1 - self.relevant, self._starts), self.all_relevant[self.query])
        )

    def total(self, amounts: Numbers, depth: Numbers | None = None) -> Array:
        """Add up an amount for each entry by query, down to a rank."""
        amounts = np.broadcast_to(
            amounts if depth is None else amounts * (self.rank <= depth), self.query.shape
        )
        return tally(self.query, self.judgements.queries, amounts).astype(np.float64, copy=False)

    @cached_property
    def all_relevant(self) -> Array:
        judged = self.judgements
        return judged.total(judged.count * (judged.grade >= self.rules.relevance_level))

    @cached_property
    def all_irrelevant(self) -> Array:
        return self.judgements.total(self.judgements.count) - self.all_relevant


def arrange(run: Run, rules: Rules, scope: Scope) -> Ranking:
    """Settle ties, cut at the depth, then drop unjudged documents: trec_eval's order."""
    depth, retrieved = rules.depth or inf, run.retrieved
    reach = depth if rules.judged_only else min(depth, scope.depth)
    hits = run.hits(
        Scope(reach, scope.worthless or rules.judged_only or rules.relevance_level <= 0)
    )
    if rules.ties in ("best", "worst"):
        hits = _extreme(hits, rules)
    if rules.depth is not None:
        retrieved = np.minimum(retrieved, rules.depth)
        by_chance = rules.ties == "expected" and not rules.judged_only
        hits = hits.take((hits.first if by_chance else hits.rank) <= rules.depth)
    if rules.judged_only:
        rank, ties = np.arange(1, len(hits.query) + 1) - starts_of(hits.query), hits.tie_starts
        hits = hits._replace(rank=rank, first=rank[ties], size=tally(ties, len(ties))[ties])
        retrieved = tally(hits.query, run.judgements.queries)
    ranking = Ranking(run.judgements, rules, retrieved, hits)
    tied = rules.ties == "expected" and hits.size.max(initial=1) > 1
    return _by_chance(ranking, reach) if tied else ranking


def _extreme(hits: Hits, rules: Rules) -> Hits:
    """Order each tie by grade, with its unjudged documents between the useful and the useless."""
    best, ties = rules.ties == "best", hits.tie_starts
    tied = np.flatnonzero(hits.size > 1)
    order = np.arange(len(ties))
    order[tied] = tied[np.lexsort((-hits.grade[tied] if best else hits.grade[tied], ties[tied]))]
    hits = hits.take(order)
    useful = (hits.grade > 0) | (hits.grade >= rules.relevance_level)
    unjudged = hits.size - tally(ties, len(ties))[ties]
    return hits._replace(
        rank=hits.first + np.arange(len(ties)) - ties + unjudged * (useful != best)
    )


def _by_chance(fixed: Ranking, depth: float) -> Ranking:
    """Spread each tie over its ranks: McSherry and Najork (2008), ECIR, 414.

    An entry then holds probabilities and expected values, in such a way that a metric's formula
    gives its exact mean over all orders of the ties.
    """
    hits = fixed.hits
    heads = np.flatnonzero(hits.tie_starts == np.arange(len(hits.query)))
    within = np.clip(depth + 1 - hits.first[heads], 0, hits.size[heads]).astype(np.intp)
    tie = np.repeat(np.arange(len(heads)), within)
    place, head = np.arange(len(tie)) - starts_of(tie), heads[tie]
    size, earlier = hits.size[head], fixed.found[head] - 1
    relevant, judged, gain = (
        np.add.reduceat(amounts, heads)[tie]
        for amounts in (fixed.relevant, np.ones(len(hits.query)), fixed.gain)
    )
    # The chance that all the tie's other relevant documents come after this place.
    log_factorial = np.append(0, np.log(np.arange(1, size.max(initial=1) + 1)).cumsum())
    others, after = np.maximum(relevant.astype(np.intp) - 1, 0), size - 1 - place
    last = (after >= others) * np.exp(
        log_factorial[after] - log_factorial[np.maximum(after - others, 0)]
        - log_factorial[size - 1] + log_factorial[size - 1 - others]
    )  # fmt: skip
    # Any number of the tie's irrelevant documents is as likely as any other to come first.
    rivals, query, rank = judged - relevant, hits.query[head], hits.first[head] + place
    room = np.minimum(fixed.all_relevant[query] - fixed.outranked[head], rivals)
    spread = replace(fixed)
    vars(spread).update(
        query=query,
        rank=rank,
        middle=rank,
        relevant=relevant / size,
        judged=judged / size,
        gain=gain / size,
        found=earlier + 1 + place * others / np.maximum(size - 1, 1),
        earliest=(earlier == 0) * relevant / size * last,
        outranked=fixed.outranked[head] + room * (2 * rivals - room + 1) / (2 * rivals + 2),
    )
    return spread
