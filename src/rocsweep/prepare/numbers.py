"""Checks columns of scores, weights and counts."""

from dataclasses import replace
from numbers import Number

import numpy as np

from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.scores import EXACT, Scores, extent
from rocsweep.core.types import Array
from rocsweep.prepare.selection import ColumnGroup
from rocsweep.readers.columns import Column, side_by_side

_NOT_A_CLASS_COLUMN = "Mend those cells or, if a pattern matched the column by mistake, narrow it."


def as_scores(column: Column, remedy: str = "Mend those cells.") -> tuple[Scores, Array | None]:
    """The column as floats (or integers too large for them), and its missing rows."""
    values, missing = column.values, column.missing
    if column.levels is not None:
        values, missing = _level_numbers(column, remedy)
    if values.dtype.kind != "f":
        low, high = extent(values)
        if max(-low, high) <= EXACT:
            values = values.astype(np.float64)
    elif values.itemsize < 4 or not values.dtype.isnative:
        values = values.astype(np.promote_types(values.dtype.newbyteorder("="), np.float32))
    if missing is None:
        scores = Scores(values)
        if scores.low == scores.low:
            return scores, None
    missing = np.isnan(values) if missing is None else missing | np.isnan(values)
    # A filler that is one of the scores leaves their range as it is.
    filler = 0 if missing.all() else values[missing.argmin()]
    return Scores(np.where(missing, filler, values)), missing


def as_matrix(group: ColumnGroup[Column]) -> tuple[Array, Array | None]:
    """The columns side by side, and the cells that are missing."""
    matrix = group.matrix
    if (
        matrix is not None
        and matrix.dtype in (np.float32, np.float64)
        and not np.isnan(extent(matrix.ravel("K"))[0])
    ):
        return matrix, None
    scores, gaps = zip(
        *(as_scores(each, _NOT_A_CLASS_COLUMN) for each in group.columns), strict=True
    )
    matrix = np.array([each.values for each in scores]).T
    return matrix, side_by_side(gaps, len(matrix))


def is_ordinal(column: Column) -> bool:
    """Whether it brings its own order, and that is not just the order of its numbers."""
    order = column.order or ()
    numbers = [each for each in order if isinstance(each, int | float)]
    return len(numbers) < len(order) or numbers != sorted(numbers)


def with_numbers(column: Column) -> Column:
    """The column with numbers in place of those of its levels that are text and spell one."""
    levels = column.levels or []
    places = [at for at, each in enumerate(levels) if isinstance(each, str)]
    if not places:
        return column
    import polars as pl

    from rocsweep.readers import cells

    def place(at: int) -> str:
        return column.place(int((column.values == places[at]).argmax()))

    found = cells.numbers(pl.Series(column.name, [levels[at] for at in places]), place)
    plain, floats = list(levels), found.cast(pl.Float64, strict=False)
    for at, each, number in zip(places, found.to_list(), floats.to_list(), strict=True):
        plain[at] = each if number is None or found.dtype != pl.String else number
    return replace(column, levels=plain)


def _level_numbers(column: Column, remedy: str) -> tuple[Array, Array | None]:
    levels = column.levels or []
    if is_ordinal(column):
        position = {each: at + 1 for at, each in enumerate(column.order or ())}
        levels = [position.get(each) for each in levels]
    else:
        levels = with_numbers(column).levels or []
    numeric = np.array([isinstance(x, Number) and not isinstance(x, complex) for x in levels])
    missing = np.array([each is None for each in levels]).take(column.values)
    missing = missing if column.missing is None else missing | column.missing
    if (bad := ~numeric.take(column.values) & ~missing).any():
        raise column.refuse(bad, "must hold numbers, but has", remedy)
    numbers = np.array([x if ok else 0 for x, ok in zip(levels, numeric, strict=True)])
    numbers = numbers.astype(np.float64) if numbers.dtype.kind == "O" else numbers
    return numbers.take(column.values), missing if missing.any() else None


def reversed_scores(scores: Scores, name: str) -> Scores:
    """Scores in which higher means more positive, from ones in which lower does."""
    values = scores.values
    if values.dtype.kind != "f":
        if max(-scores.low, scores.high) >= 2**63:
            raise InputError(f"{name!r} reaches 2**63, too far to reverse. Subtract a constant.")
        values = values.astype(np.int64)
    return Scores(-values, (-scores.high, -scores.low))


def as_amounts(column: Column, noun: str, *, whole: bool = False) -> tuple[Array, Array | None]:
    """Weights, counts or costs in float64, and the missing rows."""
    amounts, missing = as_scores(column)
    values = amounts.values.astype(np.float64, copy=False)
    if amounts.low < 0 or amounts.high == np.inf:
        bad = (values < 0) | np.isinf(values)
        raise column.refuse(
            bad, f"has a negative or infinite {noun}", f"Each {noun} must be 0 or more."
        )
    if whole and (bad := values != np.floor(values)).any():
        raise column.refuse(bad, "has a count that is not whole", "Pass shares as `weight`.")
    if whole and values.sum() > EXACT:
        raise InputError(f"{column.name!r} adds up to more than 2**53, beyond exact counting.")
    return values, missing


def checked_design(
    design: SamplingDesign, *, whole: bool = True
) -> tuple[SamplingDesign, Array | None]:
    """The design, safe to square, and the rows that count for nothing, if there are any.

    Only the weights of the `whole` data can be rescaled, or refused for being all zero.
    """
    if (mass := design.mass) is None:
        return design, None
    low, high = extent(mass)
    if whole and high == 0:
        raise InputError(
            "Every weight or count is zero, so no row counts. Give some a value above 0."
        )
    if whole and design.weight is not None and not 1e-120 < high < 1e120:
        design = replace(design, weight=np.ldexp(design.weight, -np.frexp(design.weight.max())[1]))
    return design, mass == 0 if low == 0 else None
