"""The mean cost of a model's mistakes. It is in no catalogue, because it needs the prices."""

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.types import Array
from rocsweep.metrics.kinds import FROM_ZERO, CountMetric, MeanMetric, Need, Rows
from rocsweep.metrics.of_counts import NO_ROWS
from rocsweep.metrics.ratio import Ratio

PRICE = "the cost of a mistake"  # a column that no user's metric can name
COSTS = {"fp_cost": "the cost of a false alarm", "fn_cost": "the cost of a miss"}  # it is made of
_DEFINITION = "The mean cost per case of the false positives and false negatives."


def cost_at(fp_cost: float, fn_cost: float) -> CountMetric:
    """The metric for prices that are the same in every row."""

    def cost(c: Counts) -> Ratio:
        return Ratio(c.fp * fp_cost + c.fn * fn_cost, of=c.total, undefined=NO_ROWS)

    return CountMetric(
        "cost", cost, key="cost", definition=_DEFINITION, range=FROM_ZERO, better="lower"
    )


def _cost_of_row(rows: Rows) -> Array:
    return np.where(rows.truth == rows.predicted, 0, rows.columns[PRICE])


COST_BY_ROW = MeanMetric(
    "cost",
    _cost_of_row,
    key="cost",
    definition=_DEFINITION,
    range=FROM_ZERO,
    better="lower",
    needs=Need.DECISIONS,
    columns=(PRICE,),
)
