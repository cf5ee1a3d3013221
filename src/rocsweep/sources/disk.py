"""Keeps rows that are too many for memory in temporary files."""

import pickle
import tempfile
import threading
import weakref
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import IO, Any

from rocsweep.core.errors import InputError
from rocsweep.core.parts import Out, added
from rocsweep.core.stored import Divide, Divided, Store
from rocsweep.core.types import Label
from rocsweep.prepare.matching_ids import check_same_size, wanted_ids
from rocsweep.prepare.shares import Share
from rocsweep.progress import progress
from rocsweep.readers.columns import Column, Wanted
from rocsweep.readers.tables import Table
from rocsweep.sources.source import Batch, Source

_WORKING = 12  # Working on stored bytes takes about so many times as much memory.


def bytes_per_row(share: Share) -> int:
    """About the most that a row takes while it is read and evaluated."""
    table, planned = share
    models = sum(len(x.group.columns) if x.kind == "score" else 1 for x in planned.models)
    others = sum(len(group.columns) for group in planned.others.values()) + len(planned.numbers)
    cells = sum(table.width(x.name) if isinstance(x, Wanted) else 1 for x in planned.columns())
    return 30 * cells + 20 * others + 70 * models * (others > 0 or models > 1)


def bytes_needed(shares: Sequence[Share], *, ids: bool) -> int:
    """To evaluate them in memory."""
    rows = max((x.table.estimated_rows for x in shares if isinstance(x.table, Table)), default=0)
    return rows * sum(bytes_per_row(each) + 100 * ids for each in shares)


class _Spill:
    """A file with no name, which the system removes however the process ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile(prefix="rocsweep-")  # noqa: SIM115
        self.close = weakref.finalize(self, self._discard, self._file)

    @staticmethod
    def _discard(file: IO[bytes]) -> None:
        with suppress(OSError):  # On a full disk, closing tries once more to write.
            file.close()

    def append(self, piece: object) -> tuple[int, int]:
        """Where it starts, and its size."""
        start = self._file.tell()
        pickle.dump(piece, self._file, 5)
        return start, self._file.tell() - start

    def flush(self) -> None:
        self._file.flush()

    def read(self, start: int) -> Any:
        with self._lock:
            self._file.seek(start)
            return pickle.load(self._file)


@dataclass(eq=False)
class _OnDisk(Store):
    spill: _Spill
    starts: Mapping[int, Sequence[int]]  # of the pieces, by key
    sizes: Mapping[int, int]
    tally: Any
    room: int
    together: bool

    @classmethod
    def of(cls, divided: Iterable[Divided], room: int, *, together: bool) -> "_OnDisk":
        starts: dict[int, array[int]] = defaultdict(lambda: array("q"))
        sizes: dict[int, int] = defaultdict(int)
        spill, total = None, None
        try:
            spill = _Spill()
            for pieces, tally in divided:
                total = added(total, tally)
                for key, piece in pieces:
                    start, size = spill.append(piece)
                    starts[key].append(start)
                    sizes[key] += size
            spill.flush()
        except BaseException as error:
            if spill is not None:
                spill.close()
            if isinstance(error, OSError):
                raise InputError(
                    f"Rows cannot be kept in {tempfile.gettempdir()}: {error.strerror}. Free some "
                    "space, set TMPDIR to a larger disk, or raise `memory`."
                ) from error
            raise
        return cls(spill, starts, sizes, total, room, together)

    def _items(self) -> Iterator[Any]:
        with progress("Going through the rows", sum(map(len, self.starts.values()))) as advance:
            for key, starts in self.starts.items():
                if self.together:
                    yield key, list(map(self.spill.read, starts))
                    advance(len(starts))
                    continue
                for start in starts:
                    yield self.spill.read(start)
                    advance(1)

    def total(self, function: Callable[[Any], Out], add: Callable[[Out, Out], Out]) -> Out:
        return reduce(add, map(function, self._items()))

    def split(self, divide: Divide, *, together: bool = False) -> Store:
        return _OnDisk.of(map(divide, self._items()), self.room, together=together)

    def only(self, key: int) -> Store:
        return replace(self, starts={key: self.starts[key]}, sizes={key: self.sizes[key]})


class Disk(Source):
    engine = "disk"
    remedy = "Raise `memory` to evaluate in memory"

    def __init__(self, shares: Sequence[Share], memory: int) -> None:
        self.shares, self.memory = shares, memory

    @property
    def portions(self) -> int:
        return 2 * bytes_needed(self.shares, ids=True) // self.memory + 1

    def keep(
        self, ids: Sequence[Label], divide: Callable[[Batch], Divided], *, together: bool = False
    ) -> Store:
        batches = (batch for at in range(len(self.shares)) for batch in self._batches(at, ids))
        return _OnDisk.of(map(divide, batches), self.memory // _WORKING, together=together)

    def _batches(self, at: int, ids: Sequence[Label]) -> Iterator[Batch]:
        (table, planned), start = self.shares[at], 0
        size = min(self.memory // (2 * bytes_per_row(self.shares[at]) + 200 * bool(ids)), 1 << 24)
        with progress(
            "Reading", table.estimated_rows if isinstance(table, Table) else None
        ) as advance:
            for read in table.batches(planned.wanted, wanted_ids(table, ids), max(size, 1)):
                batch = Batch(at, *read, start, table.source)
                yield batch
                start += batch.rows
                advance(batch.rows)
        for each in planned.columns():
            if isinstance(each, Column):
                check_same_size((table.source, start), (repr(each.name), len(each.values)))
