"""Rows that arrive in batches: kept whole, or folded into a fixed number of bins."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple

import numpy as np

from rocsweep.core.blocks import flags
from rocsweep.core.counts import Counts, tabulate
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.scores import Scores, joined
from rocsweep.core.types import Array, Label
from rocsweep.prepare.assembly import assemble
from rocsweep.prepare.checking import CheckedRows
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.numbers import checked_design
from rocsweep.prepare.request import Columns, LabelRules, Request
from rocsweep.prepare.selection import ColumnGroup, Model
from rocsweep.readers.columns import Column
from rocsweep.samples.aggregated import BinnedSample
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import RowCounts
from rocsweep.samples.sample import Sample
from rocsweep.sources.sketch import Sketch
from rocsweep.stats.tables import Tables


class Batch(NamedTuple):
    truth: Array
    scores: Array
    weight: Array | None


@dataclass(frozen=True)
class InBins(Note):
    bins: int

    def __str__(self) -> str:
        return f"Scores were put in {self.bins:,} bins; tables are exact."


@dataclass
class Stream:
    """One model's rows so far."""

    positive: Label
    threshold: float | None
    sketch: Sketch | None  # into which batches are folded, if memory is fixed
    negative: Label = None
    batches: list[Batch] = field(default_factory=list)
    waiting: int = 0  # the rows in `batches`
    folded: Array = field(default_factory=lambda: np.zeros((3, 4)))  # tables of rows, mass, squares
    low: float = inf
    high: float = -inf
    weighted: bool = False

    @property
    def rows(self) -> int:
        return self.waiting + int(self.folded[0].sum())

    def add(
        self, truth: Array, scores: Scores, weight: Array | None, classes: Sequence[Label]
    ) -> None:
        """Copies the batch. `classes` are its negative and its positive one."""
        self._agree(classes[0] if np.count_nonzero(truth) < len(truth) else None, classes[1])
        self.batches.append(
            Batch(truth.copy(), scores.values.copy(), None if weight is None else weight.copy())
        )
        self._grow(len(truth), scores.low, scores.high, weighted=weight is not None)

    def merge(self, other: "Stream") -> None:
        self._agree(other.negative, other.positive)
        self.batches, self.folded = self.batches + other.batches, self.folded + other.folded
        if self.sketch is not None and other.sketch is not None:
            self.sketch = self.sketch.merged(other.sketch)
        self._grow(other.waiting, other.low, other.high, weighted=other.weighted)

    def _agree(self, negative: Label, positive: Label) -> None:
        for kind, held, new in (
            ("negative", self.negative, negative),
            ("positive", self.positive, positive),
        ):
            if (
                None not in (held, new)
                and held != new
                and str(held).casefold() != str(new).casefold()
            ):
                raise InputError(
                    f"The {kind} class is {new!r} here, but was {held!r} in earlier rows. "
                    "There must be two classes in all: leave stray labels out."
                )
        self.negative = self.negative if negative is None else negative
        self.positive = self.positive if positive is None else positive

    def _grow(self, rows: int, low: float, high: float, *, weighted: bool) -> None:
        self.waiting, self.weighted = self.waiting + rows, self.weighted or weighted
        self.low, self.high = min(self.low, low), max(self.high, high)
        if self.sketch is not None and self.waiting >= self.sketch.bins:
            self._fold()

    def _joined(self) -> Batch:
        weight = None
        if self.weighted:
            weight = joined(
                [np.ones(len(x.truth)) if x.weight is None else x.weight for x in self.batches]
            )
        truth, scores = (
            joined([x.truth for x in self.batches]),
            joined([x.scores for x in self.batches]),
        )
        self.batches = [Batch(truth, scores, weight)]
        return self.batches[0]

    def _fold(self) -> None:
        if self.sketch is None or not self.batches:
            return
        truth, scores, weight = self._joined()
        design = SamplingDesign(weight)
        flagged = truth if self.threshold is None else flags(scores, self.threshold)
        self.sketch = self.sketch.with_rows(truth, scores, design)
        self.folded = self.folded + np.array(
            [tabulate(truth, flagged, x) for x in (None, design.mass, design.square)]
        )
        self.batches, self.waiting = [], 0

    def dataset(self) -> Dataset[Sample]:
        """The rows so far. Later batches do not change it."""
        self._fold()
        if self.sketch is not None:
            return self._of_bins(self.sketch)
        truth, scores, weight = self._joined()
        return assemble(self._checked(truth, scores, checked_design(SamplingDesign(weight))[0]))

    def _checked(self, truth: Array, scores: Array, design: SamplingDesign) -> CheckedRows:
        classes = [self.positive] if self.negative is None else [self.negative, self.positive]
        codes = np.zeros(len(truth), np.uint8) if self.negative is None else truth.view(np.uint8)
        columns = Columns(truth="truth", score="score", weight="weight" if self.weighted else None)
        return CheckedRows(
            Request(columns, LabelRules(positive=self.positive), self.threshold),
            Labels(Column("truth", codes, classes), codes, classes),
            {"score": Model("score", "score", ColumnGroup([Column("score", scores)]))},
            design,
            RowCounts(self.rows, self.rows),
            {"weight": "weight"} if self.weighted else {},
        )

    def _of_bins(self, sketch: Sketch) -> Dataset[Sample]:
        """What the scores mean is decided on a row for each class, and two with the extremes."""
        masses, middle = Counts(*self.folded[1]), min(max(0.5, self.low), self.high)
        rows = self._checked(
            np.array([False, True, True, True]),
            np.array([middle, middle, self.low, self.high]),
            SamplingDesign(np.array([masses.negatives, masses.positives, 0, 0])),
        )
        dataset = assemble(replace(rows, notes=[InBins(len(sketch.keys))]), "bins")
        like, blocks = dataset.models["score"], sketch.blocks(np.float64(self.rows))
        assert isinstance(like, BinarySample)
        if self.threshold is None:  # A default threshold is always the edge of a bin.
            tables = blocks.tables_at(np.nan if like.threshold is None else like.threshold)
        else:
            tables = Counts(*self.folded[1]), Counts(*self.folded[2])
        sample = BinnedSample(
            blocks,
            Tables(*tables),
            (self.low, self.high),
            lossy=sketch.shift > 0,
            threshold=like.threshold,
            cut_by_default=like.cut_by_default,
        )
        return Dataset(dataset.description, {"score": sample})
