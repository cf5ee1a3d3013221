"""Judgements and runs as dicts and lists, with an entry for each query."""

import struct
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from rocsweep.core.errors import InputError, quoted
from rocsweep.core.types import Array
from rocsweep.prepare.listing import Listing, ListingRole, as_values, missing
from rocsweep.readers.ids import IntegerIds, of_objects
from rocsweep.readers.places import Place

NESTED = (Mapping, list, tuple, np.ndarray)
PADDING = -1  # among ids that are numbers, as FAISS gives it


def plain(source: Any) -> object:
    """A series with an entry for each query as a dict, by its index, or as a list."""
    if not hasattr(source, "to_list") or hasattr(source, "columns"):
        return source
    return source.to_dict() if hasattr(source, "iloc") else source.to_list()


def is_scored(entry: object) -> bool:
    """Whether an entry of a list is a document with its score, as retrievers return them."""
    pair = isinstance(entry, tuple | list) and len(entry) == 2
    return pair and isinstance(entry[1], float | np.floating)  # type: ignore[index]


def _entries(
    groups: list[Any],
) -> tuple[list[Collection[object]], Iterable[Collection[object] | None]]:
    """Each query's documents, and their values where it is not a plain list."""
    kinds = set(map(type, groups))
    if kinds == {dict}:
        return groups, map(dict.values, groups)
    if np.ndarray in kinds:
        groups = [each.tolist() if isinstance(each, np.ndarray) else each for each in groups]
    if kinds <= {list, np.ndarray} and not {type(each[0]) for each in groups if each} & {
        tuple,
        list,
    }:
        return groups, ()
    pairs = [_of_one(each) for each in groups]
    return [docs for docs, _ in pairs], [values for _, values in pairs]


def _of_one(group: Any) -> tuple[Collection[object], Collection[object] | None]:
    if isinstance(group, Mapping):
        return group.keys(), group.values()
    if is_scored(next(iter(group), None)):
        return [doc for doc, _ in group], [value for _, value in group]
    return group, None


def from_nested(source: Any, role: ListingRole, name: str) -> Listing:
    """For each query, a mapping of documents to values, or a list of documents."""
    keys = list(source) if isinstance(source, Mapping) else list(range(len(source)))
    source = source.tolist() if isinstance(source, np.ndarray) else source
    groups = list(source.values() if isinstance(source, Mapping) else source)
    allowed = (*NESTED, set, frozenset) if role == "qrels" else NESTED
    if not all(issubclass(kind, allowed) for kind in set(map(type, groups))):
        key, group = next(
            x for x in zip(keys, groups, strict=True) if not isinstance(x[1], allowed)
        )
        raise InputError(
            f"Query {key!r} of {name} has {quoted(group)}. Give each query a dict of documents "
            f"and {'grades' if role == 'qrels' else 'scores'}, or a list of documents."
        )
    lists, numbers = _entries(groups)
    sizes = np.fromiter(map(len, lists), np.intp, len(lists))
    ends = sizes.cumsum()

    def place(row: int) -> str:
        at = int(ends.searchsorted(row, "right"))
        return f"entry {row - ends[at] + sizes[at] + 1} of query {keys[at]!r} in {name}"

    queries = of_objects(
        [keys], len(keys), lambda at: missing("query", f"entry {at + 1} of {name}")
    )
    docs = of_objects(lists, int(sizes.sum()), lambda row: missing("document", place(row)))
    # In a plain list, every document is relevant, or else each is ranked below the one before.
    values = (
        np.ones(len(docs))
        if role == "qrels"
        else (ends - sizes).repeat(sizes) - np.arange(0.0, len(docs))
    )
    ordered = True
    for own, start in zip(numbers, (ends - sizes).tolist(), strict=False):
        if own:
            _write(values, start, own, name, place)
            ordered = False
    # 7 and "7" may both be keys.
    codes, queries = queries.numbered()
    found = Listing(
        name,
        queries,
        codes.astype(np.int32).repeat(sizes),
        docs,
        values,
        place,
        ordered=ordered,
    )
    return without_padding(found) if found.ordered else found


def without_padding(found: Listing) -> Listing:
    if isinstance(docs := found.docs, IntegerIds) and (docs.numbers == PADDING).any():
        return found.take(np.flatnonzero(docs.numbers != PADDING))
    return found


def _write(values: Array, start: int, own: Collection[object], name: str, place: Place) -> None:
    try:  # Unlike NumPy, `struct` takes no text for a number.
        struct.pack_into(f"{len(own)}d", values.data, start * values.itemsize, *own)
    except struct.error:  # The usual checks say what is wrong.
        values[start : start + len(own)] = as_values(
            list(own), name, lambda row: place(start + row)
        )
