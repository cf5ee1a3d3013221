"""Evaluate classifiers and search rankings: exactly, with error bars, and fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rocsweep.core.errors import InputError, UndefinedWarning
from rocsweep.values.confusion import Confusion
from rocsweep.values.curve import Curve
from rocsweep.values.functions import auc, auc_ovr, average_precision, confusion, sweep
from rocsweep.values.sweep import Sweep

if TYPE_CHECKING:
    from rocsweep.evaluation.accumulator import Accumulator
    from rocsweep.evaluation.evaluate import evaluate
    from rocsweep.evaluation.plan import plan
    from rocsweep.evaluation.rank import rank
    from rocsweep.evaluation.result import Estimate, Result
    from rocsweep.evaluation.threshold import threshold

__version__ = "0.1.0"
__all__ = [
    "Accumulator",
    "Confusion",
    "Curve",
    "Estimate",
    "InputError",
    "Result",
    "Sweep",
    "UndefinedWarning",
    "auc",
    "auc_ovr",
    "average_precision",
    "confusion",
    "evaluate",
    "plan",
    "rank",
    "sweep",
    "threshold",
]


def __getattr__(name: str) -> Any:
    """Load what needs Polars on first use, so that `import rocsweep` costs little more than
    NumPy.
    """
    if name not in __all__:
        raise AttributeError(f"module 'rocsweep' has no attribute {name!r}")
    module = "result" if name in ("Estimate", "Result") else name.lower()
    value = globals()[name] = getattr(import_module(f"rocsweep.evaluation.{module}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
