"""Corrects the share of new cases that a model flags for the mistakes that it was seen to make."""

from math import isnan, nan
from typing import TYPE_CHECKING

from rocsweep.core.errors import InputError
from rocsweep.results.estimates import Estimate, Estimates
from rocsweep.results.table import OUT_OF_BAG, TEST
from rocsweep.stats.true_rate import rogan_gladen

if TYPE_CHECKING:
    from rocsweep.results.result import Result


def true_rate(result: "Result", model: str, flagged: int, of: int) -> Estimate:
    if not (0 <= flagged <= of and of >= 1 and float(flagged).is_integer()):
        raise InputError(f"{flagged} of {of} cannot have been flagged. Give two counts of cases.")
    own = result.estimates.measured.of_models(model).per_class(False)
    rows = (
        own.of_groups(TEST) if result.test else own.of_groups(OUT_OF_BAG if result.rule else None)
    )
    found = Estimates(rows or own.of_groups(None), result.description.task, ())
    try:
        sensitivity, specificity = found["sensitivity"], found["specificity"]
    except (KeyError, IndexError):
        raise InputError(
            "That needs two classes and one threshold, with sensitivity and specificity among the "
            "`metrics`."
        ) from None
    if not sensitivity.value + specificity.value > 1:
        raise InputError(f"{model} does no better than chance, so what it flags tells nothing.")
    value, low, high = rogan_gladen(flagged, of, sensitivity, specificity, result.options.level)
    if isnan(low) and sensitivity.method is not None:
        note = (
            "no rate would give that share of flags, so the model errs differently on these cases"
        )
        return Estimate(value, note=note)
    return Estimate(value, nan, low, high, None if isnan(low) else "rogan-gladen")
