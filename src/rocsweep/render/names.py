"""Shortens long names so that they can still be told apart."""

from collections.abc import Sequence
from os.path import commonprefix

from rich.cells import cell_len

from rocsweep.render.grids import visible

_GAP = "\N{HORIZONTAL ELLIPSIS}"


def _cut(name: str, start: int, longest: int) -> str:
    """As much from `start` on as fits."""
    shown = _GAP + name[start:] if start > 1 else name
    if cell_len(shown) <= longest:
        return shown
    shown = shown[:longest]
    while cell_len(shown) >= longest:
        shown = shown[:-1]
    return shown + _GAP


def shortened(names: Sequence[object], longest: int) -> list[str]:
    """A long name keeps its start if that is its own, and otherwise the part where it differs."""
    texts = list(map(visible, names))
    ordered = sorted(set(texts))
    shared = dict.fromkeys(ordered, 0)
    for a, b in zip(ordered, ordered[1:], strict=False):  # noqa: RUF007
        length = len(commonprefix([a, b]))
        shared[a], shared[b] = max(shared[a], length), length

    def short(name: str) -> str:
        if cell_len(name) <= longest or cell_len(name[: shared[name] + 3]) < longest:
            return _cut(name, 0, longest)
        head = _cut(name, 0, longest // 3)[:-1]
        room = longest - cell_len(head)
        fitting = (at for at in range(len(head), len(name)) if cell_len(name[at:]) < room)
        return head + _cut(name, min(next(fitting, len(name)), shared[name] - room // 4), room)

    found = list(map(short, texts))
    if len(set(found)) == len(ordered):
        return found
    return [
        f"{_cut(x, 0, longest - 4)} #{at + 1}" if found.count(x) > 1 else x
        for at, x in enumerate(found)
    ]
