"""A two-by-two table of weighted rows, and how many cases it is worth."""

from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.types import Numbers

_DOUBT = 2  # the cases' worth of its class's weight that is blended with a cell's own


class Tables(NamedTuple):
    """A table of the rows' masses, and the same table of their squared weights."""

    counts: Counts
    squares: Counts
    unseen: Numbers = 0.0  # what a positive that the sample lacks would weigh, if that is known

    def floats(self) -> "Tables":
        counts = self.counts.floats()
        return Tables(
            counts, counts if self.squares is self.counts else self.squares.floats(), self.unseen
        )

    @property
    def weighted(self) -> bool:
        counts, squares = self.counts, self.squares
        return counts is not squares and not np.array_equal(np.array(counts), np.array(squares))

    @property
    def class_sizes(self) -> tuple[Numbers, Numbers]:
        """The effective numbers of positives and negatives."""
        counts, squares = self.counts, self.squares
        return counts.positives**2 / squares.positives, counts.negatives**2 / squares.negatives

    @property
    def cautious_sizes(self) -> tuple[Numbers, Numbers]:
        """The same, but no more positives than there would be if all weighed as an unseen one."""
        positives, negatives = self.class_sizes
        return np.fmin(positives, self.counts.positives / self.unseen), negatives

    @property
    def class_weights(self) -> tuple[Numbers, Numbers]:
        """What a positive and a negative typically weigh. An absent class is like the other."""
        counts, squares = self.counts, self.squares
        positive, negative = (
            squares.positives / counts.positives,
            squares.negatives / counts.negatives,
        )
        return (
            np.where(np.isnan(positive), negative, positive),
            np.where(np.isnan(negative), positive, negative),
        )

    @property
    def case_weights(self) -> Counts:
        """What one case typically weighs in each cell.

        Weights mostly follow the truth, the prediction or both. So an empty cell's unseen cases
        weigh what the other three cells imply or, failing that, as much as their class does.
        """
        (positive, negative), counts = self.class_weights, np.array(self.counts)
        tp, fp, fn, tn = seen = np.where(counts > 0, np.array(self.squares) / counts, np.nan)
        implied = np.array([fp * fn / tn, tp * tn / fn, tp * tn / fp, fp * fn / tp])
        unseen = np.where(np.isnan(implied), np.array([positive, negative] * 2), implied)
        found = Counts(*np.where(np.isfinite(seen) & (seen > 0), seen, unseen))
        return found._replace(fn=np.fmax(found.fn, self.unseen))

    @property
    def cautious_weights(self) -> Counts:
        """The same, but a cell of few cases may well have missed the heavier ones of its class."""
        if not self.weighted:
            return self.case_weights
        own, of_class = np.array(self.case_weights), np.array(self.class_weights * 2)
        cases = np.array(self.counts) / own
        return Counts(*np.fmax(own, (own * cases + of_class * _DOUBT) / (cases + _DOUBT)))

    def smoothed(self) -> "Tables":
        """With half a case added to each cell."""
        case = self.case_weights
        return Tables(
            Counts(*(n + w / 2 for n, w in zip(self.counts, case, strict=True))),
            Counts(*(q + w**2 / 2 for q, w in zip(self.squares, case, strict=True))),
        )
