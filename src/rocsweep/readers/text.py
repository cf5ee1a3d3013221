"""What typed text stands for, whatever its case, spaces and letter forms."""

from datetime import date, datetime, time, timedelta
from math import isfinite
from unicodedata import normalize

from rocsweep.core.types import Label

MISSING_TEXT = ("", "na", "n/a", "nan", "null", "#n/a", "<na>")
FEW_VALUES = 12  # A column with no more is scanned value by value, even if they are numbers.
TIMES = (date, time, timedelta)


def trimmed(text: str) -> str:
    return " ".join(normalize("NFC", text).strip().strip('\ufeff"').split())


def folded(name: object) -> str:
    """A name without the differences that a reader would overlook: case, spaces, letter forms."""
    return normalize("NFKC", trimmed(str(name))).casefold()


def is_null(value: object) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)  # noqa: PLR0124


def without_point(label: Label) -> Label:
    """A whole float as an integer, and anything else as it is."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def meaning(label: Label) -> Label:
    """What typed text stands for: a boolean, a number, or text without case or outer spaces."""
    if not isinstance(label, str):
        return label
    text = folded(label)
    if text in ("true", "false"):
        return text == "true"
    for kind in (int, float):
        try:
            number = kind(text.replace("\N{MINUS SIGN}", "-").replace(",", ".").replace("_", " "))
        except ValueError:
            continue
        return without_point(number) if isinstance(number, int) or isfinite(number) else text
    return text


def is_number(text: str) -> bool:
    return type(meaning(text)) in (int, float)


def readable(value: object) -> str:
    """As text; a time or a duration of whole days has no hours."""
    if isinstance(value, datetime):
        return datetime.isoformat(value, " ").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):  # pandas' own kinds print otherwise.
        return timedelta.__str__(value).removesuffix(", 0:00:00")
    return str(value)
