"""Finds the rank of each judged document in a run, without ordering the unjudged ones.

Rows are reduced to 64-bit keys, which sort many times faster than ids. Keys only narrow down the
rows worth a closer look: every match, duplicate and tie is then settled on the ids and scores.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError, listing
from rocsweep.core.ordering import falling_integers
from rocsweep.core.ranking import Hits, Judgements, starts_of
from rocsweep.core.types import Array
from rocsweep.inputs.codes import recode
from rocsweep.inputs.runs import Listing

_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Qrels:
    name: str
    queries: pl.Series  # sorted, so that a query's code is its position
    judged: pl.DataFrame  # code, doc and grade
    keys: Array
    judgements: Judgements


class Match(NamedTuple):
    hits: Hits
    retrieved: Array  # by judged query
    unjudged_queries: pl.Series


def _codes(query: pl.Series, known: pl.Series) -> tuple[Array, pl.Series]:
    """Each row's position in `known`, and the other queries, whose positions follow those."""
    distinct = query.unique()
    names = distinct.cast(pl.String)
    others = names.filter(~names.is_in(known.implode())).sort()
    both = pl.concat([known, others])
    physical = distinct.to_physical().to_numpy()
    table = np.zeros(physical.max() + 1, np.int32)
    table[physical] = names.replace_strict(both, pl.int_range(len(both), eager=True)).to_numpy()
    return recode(query.to_physical().to_numpy(), table), others


def _pair_keys(codes: Array, docs: pl.Series) -> Array:
    keys = np.empty(len(codes), np.uint64)

    def fill(rows: slice) -> None:
        np.multiply(codes[rows], _MIX, out=keys[rows], dtype=np.uint64, casting="unsafe")
        keys[rows] += docs[rows].hash().to_numpy()

    threads.in_blocks(fill, len(keys))
    return keys


def _maybe_among(keys: Array, wanted: Array) -> Array:
    """The rows whose key is in `wanted`, and a few others."""
    bits = min(len(wanted).bit_length() + 6, 26)

    def slots(part: Array) -> Array:
        return (part.view(np.uint64) * _MIX >> np.uint64(64 - bits)).view(np.int64)

    marked = np.zeros(1 << bits, np.bool_)
    marked[slots(wanted)] = True
    return np.concatenate(
        threads.in_blocks(
            lambda rows: marked.take(slots(keys[rows])).nonzero()[0] + rows.start, len(keys)
        )
    )


def _repeats(found: Listing, codes: Array, keys: Array) -> pl.DataFrame:
    """The rows that have the query and document of another row."""
    ordered = keys.copy()
    threads.sort_in_place(ordered)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    rows = _maybe_among(keys, twice) if len(twice) else np.empty(0, np.intp)
    suspects = found.rows[rows].with_columns(code=codes[rows], row=rows)
    return suspects.filter(pl.struct("code", "doc").is_duplicated())


def _refuse_repeat(found: Listing, repeats: pl.DataFrame, problem: str, remedy: str) -> InputError:
    first = repeats.row(0, named=True)
    rows = repeats.filter(code=first["code"], doc=first["doc"])["row"][:3]
    return InputError(
        f"Document {first['doc']!r} {problem} for query {first['query']!r}: in "
        f"{' and in '.join(map(found.place, rows))}. {remedy}"
    )


def index(found: Listing) -> Qrels:
    """Check the judgements, and make them ready for any number of runs."""
    queries = found.rows["query"].unique().cast(pl.String).sort()
    codes, _ = _codes(found.rows["query"], queries)
    keys, grades = _pair_keys(codes, found.rows["doc"]), found.rows["value"].to_numpy()
    if np.isinf(grades).any():
        raise InputError(
            f"The grade in {found.place(int(np.isinf(grades).argmax()))} is infinite. Give a number."
        )
    keep = grades >= 0
    if not (repeats := _repeats(found, codes, keys)).is_empty():
        conflicts = repeats.filter(pl.col("value").n_unique().over("code", "doc") > 1)
        if not conflicts.is_empty():
            raise _refuse_repeat(
                found, conflicts, "has conflicting judgements", "Keep one of them."
            )
        keep[repeats.filter(~pl.struct("code", "doc").is_first_distinct())["row"].to_numpy()] = (
            False
        )
    judged = pl.DataFrame({"code": codes, "doc": found.rows["doc"], "grade": grades}).filter(keep)
    ideal = judged.select("code", "grade").sort("code", "grade", descending=[False, True])
    judgements = Judgements(
        len(queries), ideal["code"].to_numpy().astype(np.intp), ideal["grade"].to_numpy()
    )
    return Qrels(found.name, queries, judged, keys[keep], judgements)


def match(qrels: Qrels, run: Listing) -> Match:
    codes, others = _codes(run.rows["query"], qrels.queries)
    retrieved = tally(codes, len(qrels.queries) + len(others))
    if not retrieved[: len(qrels.queries)].any():
        raise InputError(
            f"No query of {run.name} is in {qrels.name}. The run has ids such as "
            f"{listing(map(repr, others[:3]))}, and the qrels such as "
            f"{listing(map(repr, qrels.queries[:3]))}. Write both alike, or check the files."
        )
    keys = _pair_keys(codes, run.rows["doc"])
    rows = _maybe_among(keys, qrels.keys)
    if not (repeats := _repeats(run, codes, keys)).is_empty():
        raise _refuse_repeat(run, repeats, "is retrieved twice", "Keep its best score only.")
    del keys
    candidates = pl.DataFrame(
        {"code": codes[rows], "doc": run.rows["doc"].gather(rows), "row": rows}
    )
    judged = candidates.join(qrels.judged, on=["code", "doc"])
    hits = _ranked(run.rows, codes, retrieved, judged["row"].to_numpy(), judged["grade"].to_numpy())
    return Match(hits, retrieved[: len(qrels.queries)], others)


def _ranked(run: pl.DataFrame, codes: Array, retrieved: Array, rows: Array, grades: Array) -> Hits:
    """Rank the given rows: by score, and in a tie by document id, both descending."""
    bits, keys = len(retrieved).bit_length() + 1, np.empty(len(codes), np.int64)

    def fill(part: slice) -> None:
        """A key is the query's code, then as many of the score's leading bits as fit."""
        np.left_shift(codes[part], 64 - bits, out=keys[part], dtype=np.int64)
        keys[part] += falling_integers(run["value"][part].to_numpy()) >> bits

    threads.in_blocks(fill, len(keys))
    order = keys[rows].argsort()
    rows, grades = rows[order], grades[order]
    own, ordered, query = keys[rows], keys.copy(), codes[rows].astype(np.int64)
    threads.sort_in_place(ordered)
    above = ordered.searchsorted(own)
    shared = np.flatnonzero((ordered.take(above + 1, mode="clip") == own) & (above + 1 < len(keys)))
    first = above - (retrieved.cumsum() - retrieved)[query] + 1
    hits = Hits(query, first.copy(), first, np.ones(len(rows), np.int64), grades)
    if not len(shared):
        return hits
    near = _maybe_among(keys, own[shared])
    rivals = run.select("doc", pl.col("value") + 0.0)[near].with_columns(key=keys[near], row=near)
    rivals = rivals.sort("key", "value", "doc", descending=[False, True, True])
    key, score = rivals["key"].to_numpy(), rivals["value"].to_numpy()
    start = starts_of(key)
    tie = np.maximum(start, starts_of(score))
    ordered[rivals["row"].to_numpy()] = np.arange(len(near))  # reused, as each rival's position
    at = ordered[rows[shared]]
    hits.rank[shared] += at - start[at]
    hits.first[shared] += tie[at] - start[at]
    hits.size[shared] = tally(tie, len(tie))[tie[at]]
    return hits.take(np.argsort(query << 32 | hits.rank, kind="stable"))
