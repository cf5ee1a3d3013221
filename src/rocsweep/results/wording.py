"""Numbers as a person would write them."""

from collections.abc import Iterable, Sequence
from math import isinf, isnan

from rocsweep.core.errors import listing


def number(value: float | None, digits: int = 3) -> str:
    """Three decimals, or more where fewer would show a value as 0 or 1 that is not."""
    if value is None:
        return ""
    if isnan(value) or isinf(value):
        return "undefined" if isnan(value) else "inf" if value > 0 else "-inf"
    size = abs(value)
    if size >= 1000:
        return f"{value:,.0f}" if size < 1e15 else f"{value:.3g}"
    while digits < 6 and any(1e-12 < abs(size - end) < 0.5 * 10**-digits for end in (0, 1)):
        digits += 1
    return f"{round(value, digits) + 0:.{digits}f}"


def tally(value: float) -> str:
    """A count, or a sum of weights."""
    return f"{value:,.0f}" if value >= 1000 or value == round(value) else f"{value:.4g}"


def exact(value: float) -> str:
    """A threshold, with every digit that is needed to reproduce it."""
    return repr(value).removesuffix(".0")


def score(value: float, levels: Sequence[object]) -> str:
    """Exactly, or as the level that it numbers."""
    return str(levels[int(value) - 1]) if value in range(1, len(levels) + 1) else exact(value)


def span(low: float | None, high: float | None, digits: int = 3) -> str:
    return "" if low is None or high is None else f"{number(low, digits)} to {number(high, digits)}"


def digits_for(se: float | None) -> int:
    """Enough decimals to show the width of an interval."""
    return 3 if not se or se > 5e-4 else 4 if se > 5e-5 else 5


def estimate(value: float, low: float | None, high: float | None, se: float | None = None) -> str:
    digits = digits_for(se)
    return number(value, digits) + (f" ({limits})" if (limits := span(low, high, digits)) else "")


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def slice_names(groupings: Iterable[tuple[str, Sequence[str]]]) -> dict[str, str]:
    """Each slice's label with its column's name, given each grouping's name and labels."""
    return {
        label: label if label.startswith(name.split(", ")[0] + "=") else f"{name}={label}"
        for name, labels in groupings
        for label in labels
    }


def sentence_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def names(items: Sequence[str], most: int = 4) -> str:
    """As in a sentence: "a, b and c"."""
    if not 1 < len(items) <= most:
        return listing(items, most - 1 or 1)
    return f"{', '.join(items[:-1])} and {items[-1]}"
