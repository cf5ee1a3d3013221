"""Opens the user's `data`, and reads columns from frames that are in memory already."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.readers import fields, paths
from rocsweep.readers.columns import Column, Wanted, check_alignment, check_not_ids
from rocsweep.readers.files import FileOptions
from rocsweep.readers.lists import as_cells
from rocsweep.readers.names import matches
from rocsweep.readers.places import Place, Within

if TYPE_CHECKING:
    import polars as pl

PEEK = 2000  # rows


class NamedColumns(ABC):
    """Data that are opened, but not read yet."""

    names: Sequence[Label]
    source: str  # what messages call them
    numbered = False  # the names are only the columns' numbers
    notes: list[Note]  # on how they were read; reading adds to them

    @abstractmethod
    def read(self, wanted: Sequence[Wanted]) -> list[Column]: ...

    @abstractmethod
    def peek(self) -> Mapping[str, Sequence[object]]:
        """Some rows of each column."""

    @abstractmethod
    def keyed(
        self, wanted: Sequence[Wanted], ids: Sequence[Wanted]
    ) -> tuple[list[Column], list["pl.Series"], Place]:
        """The wanted columns, the columns of ids, and where each row is."""

    def width(self, name: Label) -> int:
        """The numbers in each cell of a column that is still to be read, as far as is known."""
        return 1

    def batches(
        self, wanted: Sequence[Wanted], ids: Sequence[Wanted], size: int
    ) -> Iterator[tuple[list[Column], list["pl.Series"], Place]]:
        """The same, about `size` rows at a time unless they are in memory anyway."""
        yield self.keyed(wanted, ids)


class Frame(NamedColumns):
    """A data frame in memory, or a mapping of names to columns."""

    source = "the data"

    def __init__(self, data: Any, wanted: Sequence[object] = ()) -> None:
        self.data, self.notes = data, []
        self.names = list(getattr(data, "column_names", getattr(data, "columns", data)))
        self._paths: dict[str, fields.Path] = {}
        if dotted := [x for x in wanted if "." in str(x) and not matches(x, self.names)]:
            roots = [x for x in self.names if any(str(y).startswith(f"{x}.") for y in dotted)]
            known = (
                path
                for x in roots
                for cell in self._cells(x, 100)
                for path in fields.paths_in(cell, (str(x),))
            )
            self._paths = fields.named_paths(known, dotted)
            self.names += [name for name in self._paths if name not in self.names]

    def _cells(self, name: Label, most: int | None = None) -> list[object]:
        cells = islice(self.data[name], most)
        return [
            each.as_py()
            if hasattr(each, "as_py")
            else each.to_list()
            if hasattr(each, "to_list")
            else each
            for each in cells
        ]

    def peek(self) -> Mapping[str, Sequence[object]]:
        return {str(name): self._cells(name, PEEK) for name in self.names}

    def values(self, name: Label) -> Any:
        root, *path = self._paths.get(str(name), (name,))
        if path:
            return [fields.value_at(cell, tuple(map(str, path))) for cell in self._cells(root)]
        values = self.data[name]
        if self.names.count(name) == 1:
            return values
        first, *twins = (values.iloc[:, at] for at in range(values.shape[1]))
        if not all(map(first.equals, twins)):
            raise differing_twins(str(name), self.source)
        return first

    def read(self, wanted: Sequence[Wanted]) -> list[Column]:
        found = [(str(each.name), self.values(each.name)) for each in wanted]
        check_alignment(found)
        columns = []
        for each, (name, values) in zip(wanted, found, strict=True):
            if each.classes:
                check_not_ids(values, name)
            columns.append(as_cells(values, each))
        return columns

    def keyed(
        self, wanted: Sequence[Wanted], ids: Sequence[Wanted]
    ) -> tuple[list[Column], list["pl.Series"], Place]:
        from rocsweep.readers.polars_ids import as_series

        columns, place = self.read(wanted), Within(self.source)
        for column in columns:
            column.place = place
        return columns, [as_series(self.values(each.name)) for each in ids], place


def differing_twins(name: str, source: str) -> InputError:
    return InputError(
        f"There are several columns named {name!r} in {source}, and they differ. Rename all but "
        "one."
    )


def is_lazy(data: object) -> bool:
    """Whether it is a Polars lazy frame, which it cannot be unless Polars has been imported."""
    return isinstance(data, getattr(sys.modules.get("polars"), "LazyFrame", ()))


def is_frame(data: object) -> bool:
    return is_lazy(data) or (hasattr(data, "columns") and hasattr(data, "__len__"))


def open_data(data: Any, names: Sequence[Label], options: FileOptions) -> NamedColumns:
    """`names` are those that will be asked for; they help to find a header or a nested field."""
    if isinstance(data, NamedColumns):
        return data
    if paths.is_path(data) or is_lazy(data):
        from rocsweep.readers.tables import Table

        return Table.of_lazy(data, names) if is_lazy(data) else Table.of_files(data, names, options)
    if isinstance(data, Mapping) or is_frame(data):
        return Frame(data, names)
    stream = hasattr(data, "__arrow_c_stream__") and not hasattr(data, "to_numpy")  # not one column
    if stream or getattr(getattr(data, "dtype", None), "names", None):
        import polars as pl

        return Frame(pl.DataFrame(data), names)
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        keys = dict.fromkeys(key for row in data[:1000] for key in row)
        return Frame({name: [row.get(name) for row in data] for name in keys}, names)
    raise InputError(
        f"`data` must be a path or a data frame, not a {type(data).__name__}. Pass arrays by "
        "name, as in `truth=y, score=s`."
    )
