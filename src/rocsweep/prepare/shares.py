"""Of several tables, which one supplies the truth, each model, and each other column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rocsweep.core.errors import InputError, listing
from rocsweep.prepare.binning import split
from rocsweep.prepare.planning import Planner, all_names, names_in, names_wanted
from rocsweep.prepare.request import Request
from rocsweep.prepare.selection import ColumnGroup, PlannedColumns, Selection
from rocsweep.readers import paths
from rocsweep.readers.files import FileOptions
from rocsweep.readers.frames import NamedColumns, open_data
from rocsweep.readers.names import locate, matches

NAMELESS = "frame {}"  # the title of a frame in a list


class Share(NamedTuple):
    table: NamedColumns
    planned: PlannedColumns


def shares_of(data: Mapping[str, object], request: Request, options: FileOptions) -> list[Share]:
    """First comes the anchor: the first table that has the truth."""
    names = [*all_names(request), *(x for x in names_in(request.columns.id) if x != "row")]
    tables = {title: open_data(each, names, options) for title, each in data.items()}
    for title, table in tables.items():
        table.source = table.source if paths.is_path(data[title]) else title
    with_truth = [title for title, table in tables.items() if _has(table, request.columns.truth)]
    titles = list(dict.fromkeys([*with_truth[:1], *tables]))
    division = _Division([tables[title] for title in titles], request, options)
    shares = [Share(table, division.plan(table)) for table in division.tables]
    _check_all_are_used(shares, request)
    # Frames in a list have no names, so their columns' names serve if those tell them apart.
    columns = [model.name for each in shares for model in each.planned.models]
    nameless = list(data) == [NAMELESS.format(at + 1) for at in range(len(data))]
    if nameless and len(set(columns)) == len(columns):
        return shares
    return [_named_after(title, share) for title, share in zip(titles, shares, strict=True)]


def _has(table: NamedColumns, argument: object) -> bool:
    names = names_in(argument)
    return bool(names) and all(
        matches(x, table.names) or matches(split(x)[0], table.names) for x in names
    )


@dataclass(frozen=True)
class _Division:
    tables: Sequence[NamedColumns]  # the anchor first
    request: Request
    options: FileOptions

    def _alike(self, table: NamedColumns) -> bool:
        """Without a header, a column's number means the same only in tables of the same width."""
        return not table.numbered or len(table.names) == len(self.tables[0].names)

    def _supplies(self, table: NamedColumns, argument: object) -> bool:
        """The anchor also answers for what no table has, such as an array."""
        anchor = self.tables[0]
        if not any(_has(each, argument) for each in self.tables):
            return table is anchor
        return _has(table, argument) and (self._alike(table) or not _has(anchor, argument))

    def _models_in(self, table: NamedColumns, argument: object) -> object:
        """The part of an argument that this table supplies, or None."""
        if isinstance(argument, Mapping):
            own = {x: y for x, y in argument.items() if _has(table, y) or self._supplies(table, y)}
            return own or None
        if names := names_in(argument):
            return [name for name in names if _has(table, name)] or None
        return argument if table is self.tables[0] else None

    def plan(self, table: NamedColumns) -> PlannedColumns:
        request = self.request
        planner = Planner(request, table.names, table.source, table.numbered, self.options)
        truth = planner.truth() if self._supplies(table, request.columns.truth) else ColumnGroup([])
        models = []
        for kind, argument in request.columns.outputs.items():
            if (own := self._models_in(table, argument)) is not None:
                models += planner.models(kind, own)
        # One column is never both: in the anchor it is the truth, and elsewhere a prediction.
        both = any(names_wanted(truth) & names_wanted(model.group) for model in models)
        if table is not self.tables[0]:
            truth = ColumnGroup([]) if both else truth
        elif both or (truth.columns and not all(map(self._alike, self.tables))):
            models = [model for model in models if not names_wanted(model.group)]
        others = {
            x: planner.other(x, y) for x, y in request.others.items() if self._supplies(table, y)
        }
        numbers = {
            x: planner.other("weight", x) for x in request.numbers if self._supplies(table, x)
        }
        return Selection(truth, models, others, numbers, table.source, planner.notes)


def _check_all_are_used(shares: Sequence[Share], request: Request) -> None:
    names = [name for given in request.columns.outputs.values() for name in names_in(given)]
    for name in names:
        if not any(_has(each.table, name) for each in shares):
            locate(name, shares[-1].table.names, shares[-1].table.source)
    (_, anchor), *others = shares
    for table, planned in others:
        adds = (
            planned.others.keys() - anchor.others.keys()
            or planned.numbers.keys() - anchor.numbers.keys()
        )
        if not planned.models and not adds:
            raise InputError(
                f"{table.source} has none of the models' columns, {listing(map(repr, names))}. Its "
                f"columns are {listing(map(repr, table.names), 12)}. Name its model's too."
            )


def _named_after(title: str, share: Share) -> Share:
    models = [replace(x, table=title) if names_wanted(x.group) else x for x in share.planned.models]
    return Share(share.table, replace(share.planned, models=models))
