"""Reads numbers as people and spreadsheets write them."""

import re
from collections.abc import Callable
from typing import Literal, TypeAlias

import polars as pl

from rocsweep.core.errors import InputError, quoted
from rocsweep.core.scores import EXACT
from rocsweep.readers.files import File
from rocsweep.readers.places import Place
from rocsweep.readers.text import MISSING_TEXT

# The decimal mark. "either" is for commas between three digits, where semicolons separate cells.
Mark: TypeAlias = Literal[".", ",", "either"] | None

# The minus sign, and the full-width digits and point of East Asian keyboards.
_OTHER_FORMS = {"\N{MINUS SIGN}": "-"} | {chr(ord(x) + 0xFEE0): x for x in "0123456789.-"}
_NUMBER = r"^([<>≤≥]=?)?[+-]?[\d.,]*\d[\d.,]*(e[+-]?\d+)?%?$"
_COMMA_THOUSANDS = r"^[^\d.,]*[1-9]\d{0,2}(,\d{3})+(\.\d*)?%?$"
_POINT_THOUSANDS = r"^[^\d.,]*[1-9]\d{0,2}(\.\d{3})+(,\d*)?%?$"


def decimal_mark(file: File, separator: str) -> Mark:
    """The mark in the cells that cannot be separated thousands, such as `0,9` and `12.75`."""
    ends = re.escape(separator).encode() + rb'\r\n"'

    def shows(mark: bytes, text: bytes) -> bool:
        if mark not in text or (mark == separator.encode() and b'"' not in text):
            return False
        number = rb"[+-]?(?:0%s\d+|\d+%s(?:\d\d?|\d{4,}))" % (re.escape(mark), re.escape(mark))
        cell = b'"%s"' if mark == separator.encode() else rb"[%s] *%%s *[%s]" % (ends, ends)
        return bool(re.search(cell % number, text))

    if shows(b".", file.head):
        return None if shows(b",", file.head) else "."
    if any(shows(b",", chunk) for chunk in file.chunks()):
        return ","
    return "either" if separator == ";" else None


def numbers(cells: pl.Series, place: Place, mark: Mark = None) -> pl.Series:
    """Text as numbers: with decimal commas, separated thousands, percentages and `NA`.

    If some cells are no numbers, it stays text, in which the numbers are written plainly.
    """

    def refuse(bad: pl.Series, problem: str, remedy: str) -> InputError:
        rows = bad.arg_true()
        shown = "; ".join(f"{quoted(cells[row])} in {place(row)}" for row in rows[:3])
        more = f" and {len(rows) - 3:,} more" if len(rows) > 3 else ""
        return InputError(f"{cells.name!r} {problem}: {shown}{more}. {remedy}")

    text, values = cells, cells.cast(pl.Float64, strict=False)
    if mark == "," or values.null_count() > cells.null_count():
        plain = cells.str.strip_chars().str.strip_chars("\"'").str.to_lowercase()
        plain = plain.str.replace_many(_OTHER_FORMS).str.replace(r"^([<>≤≥]=?)\s+", "$1")
        plain = plain.str.replace_all(r"(\d)[\s'’](\d{3}\b|%)", "$1$2")  # noqa: RUF001
        plain = plain.replace(
            {"true": "1", "false": "0", "none": None} | dict.fromkeys(MISSING_TEXT)
        )
        is_number = plain.str.contains(_NUMBER).fill_null(False)
        text = _with_points(plain.set(~is_number, None), mark, refuse)
        percent = text.str.ends_with("%")
        # An exponent, unlike a division, gives 13% exactly the value of 0.13.
        text = text.str.replace("%$", "e-2").zip_with(
            is_number | plain.is_null(), cells.str.strip_chars()
        )
        values = text.cast(pl.Float64, strict=False)
        if percent.any() and (bare := ~percent & (values.abs() > 1)).any():
            raise refuse(bare, "has percentages, but also", "Write them all with or without %.")
        if values.null_count() > text.null_count():
            return text
    if (values.abs() >= EXACT).any():
        whole = text.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == values.null_count() else values
    return values


def _with_points(
    text: pl.Series, mark: Mark, refuse: Callable[[pl.Series, str, str], InputError]
) -> pl.Series:
    """Numbers with a decimal point and no other mark. The file decides what the column cannot."""
    commas, points = (text.str.contains(each, literal=True) for each in ",.")
    point_decimals = points & ~text.str.contains(_POINT_THOUSANDS)
    comma_decimals = commas & ~text.str.contains(_COMMA_THOUSANDS)
    if comma_decimals.any() and point_decimals.any():
        rarer = min(point_decimals, comma_decimals, key=pl.Series.sum)
        problem = "has decimal commas, but also decimal points"
        raise refuse(rarer, problem, "Use one of them throughout.")
    comma_thousands = point_decimals.any() or text.str.contains(",.*,").any()
    likely = mark == "," or (mark == "either" and not points.any())
    if comma_decimals.any() or (likely and not comma_thousands):
        return text.str.replace_all(".", "", literal=True).str.replace(",", ".")
    if commas.any() and not (comma_thousands or points.any() or mark == "."):
        problem = "has commas that may mark decimals or thousands"
        raise refuse(commas, problem, "Save the numbers with a decimal point and no commas.")
    return text.str.replace_all(",", "")
