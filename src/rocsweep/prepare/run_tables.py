"""Judgements and runs from tables, with a row for each document or for each query."""

from ast import literal_eval
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rocsweep.core.errors import InputError, listing, quoted
from rocsweep.core.machine import check_polars
from rocsweep.core.types import Array, Label
from rocsweep.prepare.listing import NO_IDS, Listing, ListingRole, as_values, missing
from rocsweep.prepare.nested import without_padding
from rocsweep.prepare.run_columns import Names, Part, usual_column
from rocsweep.readers.columns import Wanted
from rocsweep.readers.frames import Frame, NamedColumns
from rocsweep.readers.names import locate
from rocsweep.readers.places import Place, Taken, Within
from rocsweep.readers.polars_ids import as_ids, as_series, numbered
from rocsweep.readers.tables import Table
from rocsweep.readers.typed import TypedSheet


def column_for(part: Part, table: NamedColumns, names: Names) -> Label:
    """The column that the user named for a part, or that has a usual name for it; or None."""
    if part in names:
        return table.names[locate(names[part], table.names, table.source)[0]]
    return usual_column(table.names, part)


def series_of(
    table: NamedColumns, wanted: Sequence[Wanted], name: str
) -> tuple[list[pl.Series], Place]:
    if isinstance(table, Table):
        series, place = table.rows(wanted)
        typed = isinstance(table.parts[0].sheet, TypedSheet)
        return [x.str.strip_chars() if typed and x.dtype == pl.String else x for x in series], place
    assert isinstance(table, Frame)
    return [as_series(table.values(each.name)) for each in wanted], Within(name)


def holds_lists(table: NamedColumns, role: ListingRole, names: Names) -> bool:
    """Whether each row is a query, with a list of its relevant or retrieved documents."""
    part: Part = "relevant" if role == "qrels" else "retrieved"
    if part in names or (column := usual_column(table.names, part)) is None:
        return part in names
    cells = (each for each in table.peek()[str(column)] if each is not None)
    first = next(cells, None)
    return isinstance(first, list | tuple | np.ndarray) or str(first).startswith("[")


def _of_lists(table: NamedColumns, role: ListingRole, names: Names, name: str) -> Listing:
    column, query = (
        column_for("relevant" if role == "qrels" else "retrieved", table, names),
        column_for("query", table, names),
    )
    (lists, *ids), place = series_of(
        table, [Wanted(x, False) for x in (column, query) if x is not None], name
    )
    if lists.dtype == pl.String:
        lists = pl.Series(_parsed(cell, place(row)) for row, cell in enumerate(lists.to_list()))
    lists = lists.arr.to_list() if lists.dtype == pl.Array else lists
    if lists.dtype != pl.List:
        raise InputError(
            f"{column!r} of {name} must hold a list of ids in each row, but holds {lists.dtype}."
        )
    queries = ids[0] if ids else pl.int_range(len(lists), eager=True)
    check_present("query", queries, place)
    codes, distinct = numbered(queries)
    if len(distinct) < len(codes):
        row = (~queries.is_first_distinct()).arg_true()[0]
        raise InputError(
            f"The query {queries[row]!r} comes again in {place(row)}. Name a column of ids with "
            "`query`."
        )
    sizes = lists.list.len().fill_null(0).to_numpy().astype(np.intp)
    docs, owner = lists.filter(sizes > 0).explode(), np.arange(len(sizes)).repeat(sizes)
    check_present("document", docs, Taken(place, owner))
    values = np.ones(len(docs)) if role == "qrels" else -np.arange(0.0, len(docs))
    found = Listing(
        name,
        distinct,
        codes[owner],
        as_ids(docs),
        values,
        Taken(place, owner),
        ordered=True,
    )
    return without_padding(replace(found, notes=table.notes))


def _parsed(cell: str | None, place: str) -> list[str]:
    """A list as JSON or Python writes it."""
    try:
        items = literal_eval(cell or "[]")
        if isinstance(items, list):
            return list(map(str, items))
    except (ValueError, SyntaxError, RecursionError):
        pass
    raise InputError(f'{quoted(cell)} in {place} is no list of ids. Write it as ["a", "b"].')


def from_table(
    table: NamedColumns,
    role: ListingRole,
    names: Names,
    name: str,
    *,
    like: Listing | None = None,
    docs: bool = True,
) -> Listing:
    """Without `docs`, each row is a document of its own. `like` has the same rows."""
    check_polars()
    if holds_lists(table, role, names):
        return _of_lists(table, role, names, name)

    def column(part: Part) -> Label:
        if (found := column_for(part, table, names)) is None:
            other: Part = "score" if part == "grade" else "grade"
            swapped = docs and part in ("grade", "score") and usual_column(table.names, other)
            raise InputError(
                f"There is no {part} column in {name}, which has "
                f"{listing(map(repr, table.names))}. Name it with `{part}`."
                + (" Or the arguments are in the wrong order: qrels come first." if swapped else "")
            )
        return found

    value = column("grade" if role == "qrels" else "score")
    ids = (
        []
        if like
        else [Wanted(x, False) for x in (column("query"), *([column("doc")] if docs else []))]
    )
    if isinstance(table, Frame):
        (series, place), numbers = series_of(table, ids, name), table.values(value)
    else:
        (*series, numbers), place = series_of(table, [*ids, Wanted(value, True)], name)
    values = as_values(numbers, str(value), place)
    found = (
        replace(like, values=values)
        if like
        else listing_of(name, series[0], series[1] if docs else None, values, place)
    )
    return replace(found, column=str(value), notes=table.notes)


def check_present(what: str, ids: pl.Series, place: Place) -> None:
    absent = ids.fill_nan(None) if ids.dtype.is_float() else ids
    if absent.null_count():
        raise missing(what, place(absent.is_null().arg_true()[0]))


def listing_of(
    name: str, query: pl.Series, doc: pl.Series | None, values: Array, place: Place
) -> Listing:
    check_present("query", query, place)
    if doc is not None:
        check_present("document", doc, place)
    codes, queries = numbered(query)
    return Listing(name, queries, codes, NO_IDS if doc is None else as_ids(doc), values, place)
