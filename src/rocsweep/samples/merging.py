"""Merges the steps of a long sweep, finely where its metrics need that."""

from collections.abc import Sequence

import numpy as np

from rocsweep.core.blocks import Blocks
from rocsweep.core.thinning import ThinnedSteps, spread, thin
from rocsweep.core.types import Numbers
from rocsweep.metrics import Metric
from rocsweep.metrics.kinds import PointMetric
from rocsweep.metrics.reductions import reduce

# The equal shares that each class is cut into: for resampling, and for looking up influences.
COARSE, FINE = 28, 8192


def merged_steps(
    blocks: Blocks,
    metrics: Sequence[Metric],
    shares: int,
    threshold: float | None,
    around: Numbers | None = None,
) -> ThinnedSteps:
    """They are finest at both ends, where metrics are read, and `around` a rank."""
    points = [metric.formula() for metric in metrics if isinstance(metric, PointMetric)]
    cuts = (
        [found.table.flagged for found in reduce(blocks, points) if found.table] if points else []
    )
    cuts += [] if around is None else [around]
    cases = float(blocks.totals.cases)
    reach = 1.03 ** np.arange(np.log(cases) / np.log(1.03)) * (blocks.totals.mass / cases)
    ranks = np.add.outer(np.array(cuts), np.concatenate([-reach, [0], reach])).ravel()
    # Marks stop just short of round shares, so that rounding does not decide which step has them.
    marks = spread(shares, 1 / cases) * (1 - 1e-12), ranks * (1 - 1e-12), threshold
    # The second round drops the blocks' last steps, which differ from one engine to another.
    return thin(thin(blocks, *marks).blocks(), *marks)
