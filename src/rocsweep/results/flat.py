"""A result as one dict of floats, for experiment trackers."""

import re
from math import isfinite
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rocsweep.results.result import Result

_LONGEST = 55  # of each of a key's four parts, since MLflow takes 250 characters in all


def _word(text: str) -> str:
    """MLflow stores a key as a path, on any system, so few characters are safe."""
    word = re.sub(r"[^\w.-]+", "_", text.replace("@", "_at_"))
    return word[:_LONGEST].strip("._") or "_"


def flat(result: "Result") -> dict[str, float]:
    """Keys are `model/group/metric_class`, without the parts that do not apply."""
    found: dict[str, float] = {}
    taken: dict[str, int] = {}
    for row in result.estimates:
        group = row.group and result.slice_names.get(row.group, row.group)
        name = _word(row.metric) + ("" if row.label is None else f"_{_word(row.label)}")
        parts = [row.model if len(result.models) > 1 else None, group]
        key = "/".join([*(_word(each) for each in parts if each is not None), name])
        # Names that differ only in case or punctuation get a number.
        taken[key.casefold()] = uses = taken.get(key.casefold(), 0) + 1
        key += f"-{uses}" if uses > 1 else ""
        for suffix, value in (("", row.value), ("_low", row.low), ("_high", row.high)):
            if value is not None and isfinite(value):
                found[key + suffix] = value
    return found
