"""A sweep that skips the negatives which tie with no other row.

To the AUC and average precision, all the negatives between two positives are alike. So their
errors, and each row's influence, take work only where the curve rises. With weights it gives
only their values.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rocsweep.core import threads
from rocsweep.core.blocks import Sorted, Steps, Totals, skipped_between
from rocsweep.core.counts import tally
from rocsweep.core.ordering import Ordering, Range
from rocsweep.core.scratch import scratch
from rocsweep.core.types import Array, Numbers


class _Rises:
    """One block. `kept` are the places of the rows that are in its steps."""

    def __init__(self, block: Range, truth: Array, mass: Array | None) -> None:
        labels, same = truth.take(block.rows, mode="wrap"), block.same
        self.block, self.step = block, None
        last: Array | slice = slice(None)  # of each step, among the rows that are kept
        if same is None:
            self.kept = labels.nonzero()[0]
        else:
            goes_on = np.append(same[1:], False)
            self.kept = (labels | same | goes_on).nonzero()[0]
            self.labels, self.step = labels[self.kept], (~same[self.kept]).cumsum() - 1
            last = (~goes_on[self.kept]).nonzero()[0]
        self.ends = self.kept[last] + 1
        if mass is None and same is None:
            self.pos, self.neg, self.hits = (
                np.ones(()),
                np.zeros(()),
                np.arange(1.0, len(self.ends) + 1),
            )
        else:
            each = (
                np.ones(len(labels))
                if mass is None
                else mass.take(block.rows, out=scratch(labels.shape), mode="wrap")
            )
            own = each[self.kept]
            if self.step is None:
                self.pos, self.neg = own, np.zeros(())
            else:
                self.pos, self.neg = (
                    tally(self.step, len(self.ends), own * x) for x in (self.labels, ~self.labels)
                )
            self.hits = self.pos.cumsum()
        self.positives = self.hits[-1] if len(self.hits) else 0.0
        if mass is None:
            self.alarms, self.negatives = self.ends - self.hits, len(labels) - self.positives
        else:
            each[self.kept] -= own * labels[self.kept]
            running = each.cumsum(out=each)
            self.alarms, self.negatives = running[self.ends - 1], running[-1]

    def steps(self, tp: Numbers, fp: Numbers, totals: Totals, rises: bool) -> Steps:
        assert rises

        def skipped() -> tuple[Array, Array]:
            negatives = skipped_between(self.ends, self.pos + self.neg, len(self.block.rows))
            return negatives, np.concatenate([[0], self.hits]) + tp

        scores = partial(self.block.scores_before, self.ends)
        return Steps(
            self.pos, self.neg, self.hits + tp, self.alarms + fp, totals, scores, None, skipped
        )

    def to_rows(self, by_value: Sequence[Sequence[Array]]) -> Array:
        positive, negative, skipped = (_records(each) for each in zip(*by_value, strict=True))
        each = skipped.repeat(np.diff(self.ends, prepend=0, append=len(self.block.rows)))
        if self.step is None:
            each[self.kept] = positive
        else:
            each[self.kept] = np.where(self.labels, positive[self.step], negative[self.step])
        return each


def _records(columns: Sequence[Array]) -> Array:
    """Each row's numbers as one item, since moving it takes about as long as moving one of them."""
    if len(columns) == 1:
        return columns[0]
    return np.stack(columns, axis=-1).view(f"V{8 * len(columns)}")[:, 0]


class Rises:
    def __init__(self, ordering: Ordering, truth: Array, mass: Array | None = None) -> None:
        self.parts = threads.each(lambda block: _Rises(block, truth, mass), ordering.ranges)
        self.blocks, self.rows = Sorted.of(self.parts), len(truth)

    def to_rows(self, by_value: Sequence[Sequence[Sequence[Array]]]) -> list[Array]:
        """Each value has, by block, those of the positives, the negatives and the skipped rows."""
        values = np.empty((self.rows, len(by_value)))

        def spread(at: int) -> None:
            each = self.parts[at].to_rows([by_block[at] for by_block in by_value])
            values.view(each.dtype)[:, 0][self.parts[at].block.rows] = each

        threads.each(spread, range(len(self.parts)))
        return list(values.T)
