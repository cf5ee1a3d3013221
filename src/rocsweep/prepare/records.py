"""Judgements and runs as a sequence of records, each a query, a document and a number."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from operator import itemgetter
from typing import Any

from rocsweep.core.errors import InputError, quoted
from rocsweep.prepare.listing import Listing, ListingRole, as_values, missing
from rocsweep.prepare.run_columns import Names, usual_column
from rocsweep.readers.ids import of_objects


def _fields(entry: object) -> list[str]:
    return list(entry) if isinstance(entry, Mapping) else list(getattr(entry, "_fields", ()))


def has_names(source: object, names: Names) -> bool:
    """Whether it is a list of dicts or named tuples that have a query among their fields."""
    fields = _fields(source[0]) if isinstance(source, list | tuple) and source else []
    query = names.get("query") in fields or usual_column(fields, "query") is not None
    others = any(
        usual_column(fields, x) or names.get(x) in fields for x in ("doc", "retrieved", "relevant")
    )
    return query and others


def as_columns(source: Sequence[Any]) -> dict[str, list[object]]:
    rows = source if isinstance(source[0], Mapping) else [each._asdict() for each in source[:1]]
    if rows is source:
        return {name: [row.get(name) for row in source] for name in rows[0]}
    return {name: list(map(itemgetter(at), source)) for at, name in enumerate(rows[0])}


def are_triples(source: object) -> bool | None:
    """None for tuples of three whole numbers, which may as well be each query's three ids."""
    some = source[:100] if isinstance(source, list | tuple) else ()
    if not some or not all(isinstance(each, list | tuple) and len(each) == 3 for each in some):
        return False
    if not all(
        isinstance(query, str | Integral) and isinstance(value, Real) for query, _, value in some
    ):
        return False
    if all(isinstance(item, Integral) for each in some for item in each):
        return None if isinstance(some[0], tuple) else False
    return True


def unclear(name: str) -> InputError:
    return InputError(
        f"It is unclear whether each tuple of {name} is a query, a document and a number, or the "
        "three ids of one query. Give a data frame for the first, or lists for the second."
    )


def from_triples(source: Sequence[Any], role: ListingRole, name: str) -> Listing:
    def place(row: int) -> str:
        return f"record {row} (counting from 0) of {name}"

    if set(map(len, source)) != {3}:
        row = next(at for at, each in enumerate(source) if len(each) != 3)
        number = "grade" if role == "qrels" else "score"
        raise InputError(
            f"{quoted(source[row])} is {place(row)}. Give a query, a document and a {number}."
        )
    each, docs, values = (list(map(itemgetter(at), source)) for at in range(3))
    queries = of_objects([each], len(each), lambda row: missing("query", place(row)))
    codes, queries = queries.numbered()
    ids = of_objects([docs], len(docs), lambda row: missing("document", place(row)))
    return Listing(name, queries, codes, ids, as_values(values, name, place), place)
