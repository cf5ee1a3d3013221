"""Opens the user's data as no table, one table or several, and loads what is needed of it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rocsweep.core.errors import InputError, listing
from rocsweep.core.types import Label
from rocsweep.prepare.planning import Planner, all_names, arguments, names_in
from rocsweep.prepare.request import Request
from rocsweep.prepare.selection import LoadedColumns, PlannedColumns
from rocsweep.prepare.shares import NAMELESS, Share, shares_of
from rocsweep.readers import paths
from rocsweep.readers.columns import check_alignment
from rocsweep.readers.files import FileOptions
from rocsweep.readers.frames import NamedColumns, is_frame, open_data
from rocsweep.readers.names import matches


@dataclass(frozen=True)
class Opened:
    """Tables that are not read yet, each with the plan of what to read; or none, and arrays."""

    shares: Sequence[Share]
    request: Request
    arrays: PlannedColumns | None = None

    @property
    def ids(self) -> list[Label]:
        """The columns that identify a row. There are none if its position does."""
        ids = names_in(self.request.columns.id)
        named = all(matches("row", each.table.names) for each in self.shares)
        return [] if ids == ["row"] and not named else ids

    @property
    def needs_joining(self) -> bool:
        """One table with ids does too, since they must not repeat."""
        return bool(self.ids) or len(self.shares) > 1

    def load(self) -> LoadedColumns:
        if self.arrays is not None:
            return self.arrays.filled([])
        if self.needs_joining:
            from rocsweep.prepare.joining import joined

            return joined(self.shares, self.ids, self.request)
        ((table, planned),) = self.shares
        columns = table.read(planned.wanted) if planned.wanted else []
        return replace(planned.filled(columns), notes=[*table.notes, *planned.notes])


def several_tables(data: Any) -> dict[str, object] | None:
    """The tables by name, if the data are several. A list within the list is one table's parts."""

    def is_table(each: object) -> bool:
        return isinstance(each, str | os.PathLike | NamedColumns) or is_frame(each)

    if isinstance(data, Mapping) and data and all(map(is_table, data.values())):
        return {str(name): each for name, each in data.items()}
    if not isinstance(data, list | tuple) or not data:
        return None
    if not all(is_table(each) or paths.is_path(each) for each in data):
        return None
    first = [each[0] if isinstance(each, list | tuple) else each for each in data]
    titles = [
        os.fspath(x) if paths.is_path(x) else NAMELESS.format(at + 1) for at, x in enumerate(first)
    ]
    if len(set(titles)) < len(titles):
        raise InputError(f"A file is named twice in {listing(titles)}. Name each one once.")
    return dict(zip(paths.short_names(titles), data, strict=True))


def opened(data: object, request: Request, options: FileOptions) -> Opened:
    tables = several_tables(data)
    if request.columns.id is not None and not names_in(request.columns.id):
        raise InputError("`id` takes the names of columns, and not their values.")
    if tables is not None and len(tables) > 1:
        if request.columns.id is None:
            raise InputError(
                f"There are {len(tables)} tables: {listing(tables, 4)}. If they hold the truth and "
                "the models for the same rows, join them with `id`, or by position with "
                '`id="row"`. If they are parts of one table, name their folder, or a glob in '
                "quotation marks."
            )
        return Opened(shares_of(tables, request, options), request)
    if data is None:
        if request.columns.id not in (None, "row", ["row"]):
            raise InputError("`id` names columns of the data. Without data, rows pair by position.")
        return Opened([], request, Planner(request, options=options).plan())
    data = next(iter(tables.values())) if tables else data
    ids = [name for name in names_in(request.columns.id) if name != "row"]
    table = open_data(data, [*all_names(request), *ids], options)
    check_alignment([("the data", data), *arguments(request)])
    planner = Planner(request, table.names, table.source, table.numbered, options)
    return Opened([Share(table, planner.plan())], request)
