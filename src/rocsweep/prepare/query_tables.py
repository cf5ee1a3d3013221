"""The queries that are to be used, and the columns by which they are sliced."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rocsweep.core.errors import InputError, counted, listing
from rocsweep.core.note import Note
from rocsweep.core.types import Array
from rocsweep.prepare.groups import groupings, slices
from rocsweep.prepare.listing import missing
from rocsweep.prepare.planning import Planner, names_in
from rocsweep.prepare.request import Columns, Request
from rocsweep.prepare.run_columns import usual_column
from rocsweep.prepare.runs import Reader
from rocsweep.prepare.selection import ColumnGroup, Selection
from rocsweep.readers import paths
from rocsweep.readers.columns import Column, Wanted
from rocsweep.readers.frames import NamedColumns, is_frame, open_data
from rocsweep.readers.ids import Ids, alike, of_objects
from rocsweep.readers.names import matches
from rocsweep.readers.places import position
from rocsweep.samples.dataset import Grouping


@dataclass(frozen=True)
class QueriesChosen(Note):
    used: int
    judged: int
    unjudged: int

    def __str__(self) -> str:
        others = (
            f" It also lists {counted(self.unjudged, 'query', 'queries')} with no judgements."
            * bool(self.unjudged)
        )
        return (
            f"Only the {self.used:,} of {self.judged:,} judged queries that are in `queries` were "
            f"used.{others}"
        )


class Chosen(NamedTuple):
    rows: Array  # the positions of the queries among the judged ones
    groupings: list[Grouping]
    notes: list[Note]


def choose(
    judged: Ids, queries: Any, by: object, own: NamedColumns | None, reader: Reader
) -> Chosen:
    """`own` is the one table that the judgements came in, if they did."""
    if queries is None and by is None:
        return Chosen(np.arange(len(judged)), [], [])
    if queries is None and own is None:
        raise InputError("`by` names columns of a table of queries. Give that as `queries`.")
    table = own if queries is None else _opened(queries, by, reader)
    if table is None:
        ids, codes, columns = _of_list(queries), None, list[Column]()
    else:
        ids, codes, columns = _of_table(table, by, reader)
    given, known = alike(ids, judged)
    found = given.positions_in(known)
    of_row = found if codes is None else found[codes]
    rows = np.flatnonzero(of_row >= 0)
    if not len(rows):
        raise InputError(
            "No query of `queries` is judged. It has ids such as "
            f"{listing(map(repr, ids.texts(3)))}, and the qrels such as "
            f"{listing(map(repr, judged.texts(3)))}. Write both alike."
        )
    one_row = np.full(len(judged), -1)
    one_row[of_row[rows]] = rows
    used, parts = np.flatnonzero(one_row >= 0), list(map(slices, columns))
    for part in parts:
        if (differs := part.codes[rows] != part.codes[one_row[of_row[rows]]]).any():
            where = part.column.place(int(rows[differs.argmax()]))
            raise InputError(
                f"{part.column.name!r} varies within a query, as in {where}. Slice by a column of "
                "the queries."
            )
    notes: list[Note] = [note for part in parts for note in part.notes]
    if len(used) < len(judged) or (found < 0).any():
        notes.append(QueriesChosen(len(used), len(judged), int((found < 0).sum())))
    return Chosen(
        used, groupings({"by": [x.take(one_row[used]) for x in parts]}) if parts else [], notes
    )


def _query_column(table: NamedColumns, reader: Reader) -> object:
    named = [
        table.names[at]
        for name in (reader.names.get("query"), "_id", "id")
        if name
        for at in matches(name, table.names)
    ]
    usual = usual_column(table.names, "query")
    ordered = (
        [*named, usual]
        if "query" in reader.names or str(usual).casefold() == "query"
        else [usual, *named]
    )
    return next((name for name in ordered if name is not None), None)


def _opened(queries: Any, by: object, reader: Reader) -> NamedColumns | None:
    """None for a plain list of ids, in Python or at the start of a file's lines."""
    is_file = isinstance(queries, str) or (
        paths.is_path(queries) and not isinstance(queries, list | tuple)
    )
    if is_file or is_frame(queries) or isinstance(queries, dict):
        table = open_data(queries, names_in(by), reader.files)
        if _query_column(table, reader) is not None:
            return table
        if by is not None or not is_file:
            raise InputError(
                f"`queries` has no column of ids among {listing(map(repr, table.names))}. Name it "
                "with `query`."
            )
    elif by is not None:
        raise InputError("`by` names columns, so `queries` must be a table.")
    return None


def _of_list(queries: Any) -> Ids:
    if paths.is_path(queries) and not isinstance(queries, list | tuple):
        lines = paths.find(queries)[0].decoded().read().decode("utf-8-sig").splitlines()
        queries = [x.split("\t" if "\t" in x else None)[0].strip() for x in lines if x.strip()]
    return of_objects(
        [queries := list(queries)],
        len(queries),
        lambda at: missing("query", f"{position(at)} of `queries`"),
    )


def _of_table(table: NamedColumns, by: object, reader: Reader) -> tuple[Ids, Array, list[Column]]:
    """The distinct ids, each row's position among them, and the columns to slice by."""
    import polars as pl

    from rocsweep.prepare.run_tables import check_present, series_of
    from rocsweep.readers.polars_ids import numbered

    name, columns = _query_column(table, reader), list[Column]()
    if by is not None:
        planner = Planner(Request(Columns(correct=by, by=by)), table.names, table.source)
        planned = Selection(ColumnGroup([]), [], {"by": planner.other("by", by)})
        columns = list(planned.filled(table.read(planned.wanted)).columns())
    if name is None:  # Its rows are the queries, known by their positions.
        series = pl.int_range(len(columns[0].values), eager=True)
    else:
        (series,), place = series_of(table, [Wanted(name, False)], table.source)
        check_present("query", series, place)
    codes, ids = numbered(series)
    return ids, codes, columns
