"""Labels that say themselves which is positive: booleans, 0 and 1, or -1 and 1."""

from collections.abc import Collection, Sequence

import numpy as np

from rocsweep.core import threads
from rocsweep.core.errors import InputError
from rocsweep.core.types import Array, Label
from rocsweep.prepare.labels import Labels, as_labels
from rocsweep.readers.columns import Column, side_by_side


def has_convention(classes: Collection[Label]) -> bool:
    return set(classes) <= {0, 1} or set(classes) <= {-1, 1}


def zero_one(column: Column, positive: Label = None) -> Array | None:
    """The column as booleans if it plainly is that, or 0 and 1: the common case, in one pass."""
    values = column.values
    if column.levels is not None or column.missing is not None or positive not in (None, 1):
        return None
    if values.dtype.kind == "b":
        return values
    truth = np.empty(len(values), np.bool_)

    def convert(rows: slice) -> bool:
        part = values[rows]
        ones = np.equal(part, 1, out=truth[rows])
        if part.dtype.kind == "f":
            return bool(np.count_nonzero(ones) == np.count_nonzero(part != 0))
        return bool(0 <= np.bitwise_or.reduce(part) <= 1)

    return truth if all(threads.in_blocks(convert, len(values))) else None


def plain_labels(column: Column) -> Labels | None:
    """By `zero_one`. Both classes are listed, though the column may have only one."""
    if (plain := zero_one(column)) is None:
        return None
    return Labels(column, plain.view(np.uint8), [False, True] if plain is column.values else [0, 1])


def indicator(column: Column) -> tuple[Array, Array | None]:
    """One of several labels: whether each row has it, and the rows where that is missing."""
    if (plain := zero_one(column)) is not None:
        return plain, None
    labels = as_labels(column)
    if not has_convention(labels.classes):
        raise InputError(
            f"{column.name!r} has the labels {labels.described()}. Of several columns for the "
            "truth or one model, each must hold booleans, or 0 and 1. If the others are ids, give "
            "the files as the data, and join them with `id`."
        )
    has = np.array([label == 1 for label in labels.classes] or [False])[labels.codes]
    return has if labels.missing is None else has & ~labels.missing, labels.missing


def indicators(columns: Sequence[Column]) -> tuple[Array, Array | None]:
    """Several of those side by side."""
    has, gaps = zip(*map(indicator, columns), strict=True)
    return np.array(has).T, side_by_side(gaps, len(has[0]))
