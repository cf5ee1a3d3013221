"""One model's scores, and the choice of the quickest exact way to sweep them."""

from collections.abc import Sequence

import numpy as np

from rocsweep.core import keys, threads
from rocsweep.core.blocks import Sorted
from rocsweep.core.design import SamplingDesign
from rocsweep.core.lazy import cached_property
from rocsweep.core.ordering import Ordering, taken
from rocsweep.core.types import Array

EXACT = 2**53  # Floats hold every whole number up to here.
_UNWEIGHTED = SamplingDesign()


def extent(values: Array) -> tuple[float, float]:
    """The least and greatest value; both are NaN if any value is."""
    if values.size <= threads.BLOCK or values.ndim > 1:
        return values.item(values.argmin()), values.item(values.argmax())
    found = threads.in_blocks(lambda rows: (values[rows].min(), values[rows].max()), len(values))
    return np.min(found).item(), np.max(found).item()


class Scores:
    """Scores with no NaN among them, higher meaning more positive."""

    def __init__(self, values: Array, bounds: tuple[float, float] | None = None) -> None:
        self.values = values
        self.low, self.high = bounds or extent(values)

    @cached_property
    def ordering(self) -> Ordering:
        return Ordering(self.values)

    def take(self, rows: Array | slice) -> "Scores":
        return Scores(taken(self.values, rows), (self.low, self.high))

    def sweep(
        self, truth: Array, design: SamplingDesign = _UNWEIGHTED, *, indexed: bool = False
    ) -> Sorted:
        """With `indexed`, the blocks are those of `ordering`, which knows each row's step."""
        if design.weight is None and design.count is None and not indexed and truth.ndim == 1:
            blocks = keys.sweep(truth, self.values, self.low, self.high)
            if blocks is not None:
                return blocks
        square = design.square if indexed else None
        cases = None if design.weight is None else design.cases(truth.shape[-1])
        return self.ordering.sweep(truth, design.mass, square, cases)


def alike(parts: Sequence[Array]) -> Sequence[Array]:
    """Arrays of scores in one type, without rounding large integers where that can be helped."""
    if len({part.dtype for part in parts}) == 1:
        return parts
    whole = next((part.dtype for part in parts if part.dtype.kind in "iu"), None)
    with np.errstate(invalid="ignore"):
        if whole is None or not all(np.array_equal(part, part.astype(whole)) for part in parts):
            whole = np.result_type(*{part.dtype for part in parts})
    return [part.astype(whole, copy=False) for part in parts]


def joined(parts: Sequence[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(alike(parts))
