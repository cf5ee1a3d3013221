"""Which way each model's scores run, and where they are cut."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from rocsweep.core.errors import InputError, listing
from rocsweep.core.probability import within_unit
from rocsweep.prepare.request import Output, Request, listed
from rocsweep.prepare.spellings import Finder
from rocsweep.readers.names import is_pattern, locate
from rocsweep.samples.description import Why
from rocsweep.samples.sample import Units

_MODELS = "the models that have scores"


def lower_models(request: Request, names: Sequence[str]) -> frozenset[str]:
    lower = request.rules.lower
    if isinstance(lower, bool):
        return frozenset(names if lower else ())
    return frozenset(names[at] for name in listed(lower) for at in locate(name, names, _MODELS))


def checked_threshold(value: object) -> float:
    if not isinstance(value, Real) or value != value:  # noqa: PLR0124
        raise InputError(f"The threshold is {value!r}. Give a number, or one for each model.")
    return int(value) if isinstance(value, int | np.integer) else float(value)


def given_thresholds(
    request: Request, names: Sequence[str], parts: Sequence[object] = ()
) -> dict[str, object]:
    """A model's own name prevails over a pattern that matches it. `parts` are labels or slices."""
    given = request.threshold
    of_parts = isinstance(given, Mapping) and set(map(str, given)) & {*map(str, parts)} - {*names}
    if of_parts or not isinstance(given, Mapping):
        return {} if given is None else dict.fromkeys(names, given)
    keys = sorted(given, key=lambda key: not is_pattern(key))
    return {names[at]: given[key] for key in keys for at in locate(key, names, _MODELS)}


class Cut(NamedTuple):
    threshold: float | None  # on the scale where higher is more positive
    why: Why | None


def cut_of(
    given: object, kind: Output, units: Units, low: float, high: float, *, lower: bool = False
) -> Cut:
    """`low` and `high` are the extremes of the user's scores."""
    threshold, why = (
        _default(kind, units, low, high)
        if given is None
        else Cut(_given(given, units, low, high), "given")
    )
    return Cut(-threshold if lower and threshold is not None else threshold, why)


def several_cuts(given: object, units: Units, low: float, high: float) -> dict[str, float]:
    """The thresholds of a dict or a list, by name; none for a single one."""
    if isinstance(given, Mapping):
        return {str(name): _given(each, units, low, high) for name, each in given.items()}
    each = listed(given) if np.ndim(np.array(given, object)) == 1 else []
    return {str(x).removesuffix(".0"): _given(x, units, low, high) for x in each}


def _default(kind: Output, units: Units, low: float, high: float) -> Cut:
    if units.logits:
        return Cut(0.0, "logits")
    if units.levels or units.limits or units.marker:
        return Cut(None, None)
    if within_unit(low, high):
        return Cut(0.5, "probabilities" if kind == "probabilities" else "unit range")
    return Cut(0.0, "both signs") if low < 0 < high else Cut(None, None)


def _given(given: object, units: Units, low: float, high: float) -> float:
    if units.levels:
        if (at := Finder(units.levels).find(given)) is not None:  # type: ignore[arg-type,unused-ignore]
            return at + 1
        if isinstance(given, str):
            raise InputError(
                f"The threshold is {given!r}. Name one of {listing(map(repr, units.levels))}."
            )
    threshold = checked_threshold(given)
    for cell in units.limits:
        if threshold < low if cell[0] in "<≤" else threshold > high:
            raise InputError(
                f"The threshold {threshold:g} lies beyond the limit {cell!r}, so such cells could "
                "be on either side of it. Choose one within the limits."
            )
    return threshold
