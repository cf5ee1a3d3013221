"""Tables of text, which the terminal, Markdown, LaTeX and the report share."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, isnan, nan

from rocsweep.core.counts import Counts
from rocsweep.core.errors import InputError, listing
from rocsweep.metrics import BINARY
from rocsweep.metrics.kinds import CountMetric
from rocsweep.metrics.ratio import Proportion
from rocsweep.metrics.titles import title_of
from rocsweep.results import wording
from rocsweep.results.result import Result
from rocsweep.results.table import THRESHOLD, ComparisonRow, EstimateRow, Part
from rocsweep.samples.description import ClassifierInput
from rocsweep.stats.statistic import Undefined

_ANY_TABLE = Counts(1.0, 1.0, 1.0, 1.0)
_STEERING = ("LRE", "RLE", "LRO", "RLO", "LRI", "RLI", "FSI", "PDF", "PDI")


@dataclass(frozen=True)
class View:
    """How a result is to be shown."""

    normalize: str | None = None  # the confusion matrix
    spell: Callable[[str], str] = str  # the arguments that remarks name, as the reader gives them
    digits: int | None = None
    mistakes: int | None = None  # how many to list
    brief: bool = False  # only what fits on about one screen
    most_rows: int | None = None  # in a table of slices, classes or queries
    private: Callable[[str], str] = str  # takes out of a text what must not be passed on

    def __post_init__(self) -> None:
        if self.digits is not None and self.digits not in range(13):
            raise InputError(f"`digits` is {self.digits!r}. Give a whole number from 0 to 12.")


@dataclass(frozen=True)
class Cell:
    text: str
    low: str = ""
    high: str = ""
    mark: str = ""  # that a caption explains
    of: str = ""  # the n/N of a percentage
    best: bool = False
    number: float = nan  # to sort by


@dataclass(frozen=True)
class Grid:
    """A table whose first column names the rows."""

    section: str
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    captions: Sequence[str] = ()
    spare: int = 0  # columns at the end that a narrow screen may leave out
    words: bool = False  # its cells are text, and not numbers

    @property
    def full_title(self) -> str:
        return ": ".join(filter(None, (self.section, self.title)))


def visible(text: object) -> str:
    """The user's text with control characters spelt out, so that it cannot steer a terminal."""
    return "".join(
        c.encode("unicode_escape").decode()
        if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(c) in _STEERING
        else c
        for c in str(text)
    )


@dataclass(frozen=True)
class Writer:
    """Writes a result's rows as cells."""

    result: Result
    view: View

    @property
    def clinical(self) -> bool:
        return self.result.preset == "clinical" and self.result.description.task == "binary"

    def title(self, metric: str) -> str:
        """As the user spelt it or, under the clinical preset, as a paper has it."""
        title = title_of(metric)
        return title[:1].upper() + title[1:] if self.clinical else metric

    def _proportion(self, name: str, table: Counts = _ANY_TABLE) -> Proportion | None:
        metric = BINARY.get(name) if self.clinical else None
        ratio = (
            metric.formula(table) if isinstance(metric, CountMetric) and not metric.total else None
        )
        return ratio if isinstance(ratio, Proportion) else None

    def _numbers(self, row: EstimateRow | ComparisonRow, value: float) -> list[str]:
        metric, numbers, digits = (
            self.result.traits(row.metric),
            (value, row.low, row.high),
            self.view.digits,
        )
        if row.metric == THRESHOLD:
            return [wording.exact(value), *("" if x is None else f"{x:.4g}" for x in numbers[1:])]
        if isnan(value):
            return ["n/a", "", ""]
        if metric is not None and metric.total and isfinite(value):
            return [
                wording.tally(value),
                *("" if x is None else _rough_tally(x) for x in numbers[1:]),
            ]
        if self._proportion(row.metric) is not None:
            digits = wording.digits_for(row.se) - 2 if digits is None else digits
            text, low, high = (_fixed(x and 100 * x, digits) for x in numbers)
            return [text + ("%" if isinstance(row, EstimateRow) else " pp"), low, high]
        if digits is not None:
            return [_fixed(x, digits) for x in numbers]
        factor = self.clinical and metric is not None and metric.factor
        return [wording.number(x, 2 if factor else wording.digits_for(row.se)) for x in numbers]

    def value(self, row: EstimateRow, mark: str = "", *, bare: bool = False) -> Cell:
        """A `bare` one has no limits."""
        text, low, high = self._numbers(row, row.value)
        return Cell(
            text, *(("", "") if bare else (low, high)), mark, self._share(row), number=row.value
        )

    def _share(self, row: EstimateRow) -> str:
        result = self.result
        source = result.test if result.test and row.part is Part.TEST else result
        read, table = source.description, source.summaries[row.model].confusion
        counted = isinstance(read, ClassifierInput) and not read.weighted
        counted &= row.part in (Part.ALL, Part.TEST)
        if not (self.clinical and counted) or table is None:
            return ""
        (tn, fp), (fn, tp) = table.matrix.astype(float)
        found = self._proportion(row.metric, Counts(tp, fp, fn, tn))
        return "" if found is None else f"{found.part:.0f}/{found.of:.0f}"

    def difference(self, row: ComparisonRow, mark: str = "") -> Cell:
        if row.ratio is None:
            text, low, high = self._numbers(row, row.difference)
            return Cell(text, low, high, mark, number=row.difference)
        digits = 2 if self.view.digits is None else self.view.digits
        text, low, high = (
            wording.number(x, digits) for x in (row.ratio, row.ratio_low, row.ratio_high)
        )
        return Cell(f"x{text}", low, high, mark, number=row.ratio)


def _fixed(value: float | None, digits: int) -> str:
    plain = value is not None and isfinite(value)
    return (
        f"{round(value, digits) + 0:.{digits}f}"
        if value is not None and plain
        else wording.number(value)
    )


def _rough_tally(value: float) -> str:
    return wording.tally(float(f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"))


def pivot(cells: Iterable[tuple[str, str, Cell]]) -> tuple[list[str], list[list[Cell]]]:
    """Headings and rows, from each cell with the names of its row and column."""
    rows: dict[str, dict[str, Cell]] = {}
    headings: dict[str, None] = {}
    for down, across, cell in cells:
        rows.setdefault(down, {})[across], headings[across] = cell, None
    body = [[Cell(name), *(own.get(x, Cell("")) for x in headings)] for name, own in rows.items()]
    return ["", *headings], body


def why_undefined(rows: Iterable[EstimateRow]) -> list[str]:
    reasons: dict[str, dict[str, None]] = {}
    for row in rows:
        if isinstance(row.note, Undefined):
            reasons.setdefault(row.note.reason, {})[row.metric] = None
    return [f"n/a in {listing(metrics, 4)}: {reason}." for reason, metrics in reasons.items()]


def legend(rows: Iterable[Sequence[Cell]], meanings: Mapping[str, str]) -> list[str]:
    """What the marks mean, of those that are used."""
    used = {cell.mark for row in rows for cell in row}
    found = "; ".join(f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in used)
    return [f"Marks: {found}."] if found else []
