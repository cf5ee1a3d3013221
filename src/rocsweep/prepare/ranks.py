"""Finds the ranks of some rows of a run, without putting the others in order."""

from collections.abc import Callable

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import tally
from rocsweep.core.ordering import falling_integers
from rocsweep.core.ranking import Hits, starts_of
from rocsweep.core.types import Array
from rocsweep.prepare.listing import Listing
from rocsweep.prepare.row_keys import all_keys, maybe_among
from rocsweep.readers.codes import factorise


def _ranking_keys(
    run: Listing, codes: Array, bits: int
) -> tuple[Callable[[slice | Array], Array], int]:
    """Keys of the query's code in so many `bits`, then the score; and how many bits follow those.

    As many of the score's leading bits as fit are used. But where the scores are few, their
    positions among themselves leave room for the start of the id, which settles most ties.
    """
    some = run.values[:: max(len(codes) // 4000, 1)]
    few = len(codes) > 20_000 and len(np.unique(some)) * 4 < len(some)
    leading = run.docs.leading_bytes() if few else None
    if leading is not None:
        levels, distinct = factorise(run.values)
        spare = 63 - bits - len(distinct).bit_length()
        highest = int(leading.max())
        cut = max((highest - int(leading.min())).bit_length() - spare, 0)

    def keys(part: slice | Array) -> Array:
        if leading is None:
            own: Array = falling_integers(run.values[part]) >> bits
        else:
            own = ((len(distinct) - 1 - levels[part]) << spare) + ((highest - leading[part]) >> cut)
        own += np.left_shift(codes[part], 64 - bits, dtype=np.int64)
        return own

    return keys, 0 if leading is None else spare


def ranked(
    run: Listing, codes: Array, queries: int, rows: Array, grades: Array
) -> tuple[Hits, Array]:
    """Rank some rows by falling score and then falling document id; and count each query's rows."""
    bits = queries.bit_length() + 2
    keys, of_id = _ranking_keys(run, codes, bits)
    own, ordered = keys(rows), all_keys(keys, len(codes))
    order = own.argsort()
    rows, grades, own = rows[order], grades[order], own[order]
    threads.sort_in_place(ordered)
    starts = ordered.searchsorted((2 * np.arange(queries + 1) - 1) << (63 - bits))
    above, query = ordered.searchsorted(own), codes[rows].astype(np.int64)
    first = above - starts[query] + 1
    hits = Hits(query, first.copy(), first, np.ones(len(rows), np.int64), grades)
    if of_id:
        tie, stop = (ordered.searchsorted(((own >> of_id) + step) << of_id) for step in (0, 1))
        hits = hits._replace(first=tie - starts[query] + 1, size=stop - tie)
    shared = np.flatnonzero(
        (ordered.take(above + 1, mode="clip") == own) & (above + 1 < len(codes))
    )
    if not len(shared):
        return hits, np.diff(starts)
    # The rows that share a key with a judged one are put in their exact order.
    near = maybe_among(keys, len(codes), own[shared])
    wanted, found = own[shared], keys(near)
    near = near[wanted.take(wanted.searchsorted(found), mode="clip") == found]
    near = near[run.docs.take(near).descending_within(keys(near), run.values[near])]
    start = starts_of(keys(near))
    ordered[near] = np.arange(len(near))  # reused, as each of those rows' position
    at = ordered[rows[shared]]
    hits.rank[shared] += at - start[at]
    if not of_id:
        tie = np.maximum(start, starts_of(run.values[near]))
        hits.first[shared] += tie[at] - start[at]
        hits.size[shared] = tally(tie, len(tie))[tie[at]]
    return hits.take(np.argsort(query << 32 | hits.rank, kind="stable")), np.diff(starts)
