"""Evaluates a stream of batches."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from threading import Lock
from typing import Self

from rocsweep.analysis.choice import Asked, choose
from rocsweep.analysis.conclusion import conclude
from rocsweep.analysis.setup import Analysis
from rocsweep.analysis.slices import measure_all
from rocsweep.api.arguments import MetricOptions
from rocsweep.core.errors import InputError
from rocsweep.core.options import method_takes
from rocsweep.core.types import Label
from rocsweep.prepare import arrays
from rocsweep.prepare.request import Columns, LabelRules, Request, listed
from rocsweep.prepare.thresholds import checked_threshold
from rocsweep.results.result import Result
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.sample import Sample
from rocsweep.sources.outputs_stream import OutputsStream
from rocsweep.sources.sketch import LEAST_BINS, Sketch
from rocsweep.sources.stream import Stream
from rocsweep.stats.uncertainty import IntervalOptions

_MIXED = "Some batches have a `score`, and others another kind of output. Keep to one."


@dataclass(frozen=True, kw_only=True)
class ResultOptions(IntervalOptions, MetricOptions):
    pass


class Accumulator:
    """Takes a model's outputs batch by batch, and gives the result of all of them.

    It is exact. It keeps a copy of scores, and only tallies of hard predictions. Several threads
    may update it.

    Args:
        positive: The positive class. Booleans, 0/1 and -1/+1 need none.
        classes: All the classes, in order; for a matrix, the class of each column.
        threshold: Predict positive where `score >= threshold`.
        bins: For a `score`, keep at most so many bins in place of the rows. Tables stay exact, and
            each area states the most that it can be off by.

    >>> stream = Accumulator()
    >>> stream.update([0, 1], [0.1, 0.4])
    >>> stream.update([0, 1], [0.8, 0.8])
    >>> stream.result()["auc"].value
    0.625
    """

    def __init__(
        self,
        *,
        positive: Label = None,
        classes: Sequence[Label] | None = None,
        threshold: float | None = None,
        bins: int | None = None,
    ) -> None:
        if bins is not None and not (isinstance(bins, int) and LEAST_BINS <= bins <= 10**8):
            raise InputError(
                f"`bins` is {bins!r}. Give a whole number from {LEAST_BINS:,} to 100 million."
            )
        threshold = None if threshold is None else checked_threshold(threshold)
        self._rules = LabelRules(classes=listed(classes) or None, positive=positive)
        self._settings = threshold, bins, self._rules.classes
        self._stream = Stream(positive, threshold, None if bins is None else Sketch(bins))
        self._outputs: OutputsStream | None = None
        self._lock = Lock()

    def __len__(self) -> int:
        return self._stream.rows if self._outputs is None else self._outputs.rows

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=Lock())

    def update(
        self,
        truth: object,
        score: object = None,
        weight: object = None,
        *,
        probabilities: object = None,
        logits: object = None,
        predicted: object = None,
    ) -> None:
        """Add a batch. It is copied, and one that is refused leaves the accumulator as it was.

        Args:
            truth: The true class of each row or, for several labels, a column for each.
            score: Of two classes, a number for each row, higher meaning more positive.
            weight: The rows' relative weights.
            probabilities: In place of a score, a column for each class or label.
            logits: The same before the softmax or sigmoid.
            predicted: Or a hard prediction for each row.
        """
        columns = Columns(
            truth=truth,
            score=score,
            weight=weight,
            probabilities=probabilities,
            logits=logits,
            predicted=predicted,
        )
        outputs = columns.outputs
        if len(outputs) != 1:
            raise InputError("Give one of `score`, `probabilities`, `logits` and `predicted`.")
        ((kind, output),) = outputs.items()
        if all(isinstance(each, Sized) and not len(each) for each in (truth, output)):
            return
        if kind != "score":
            batch = OutputsStream.of(Request(columns, self._rules))
            with self._lock:
                self._add_outputs(batch)
            return
        actual, scores, design, classes = arrays.scored(
            truth, score, self._rules.positive, weight, whole=False
        )
        with self._lock:
            if self._outputs is not None:
                raise InputError(_MIXED)
            if design.weight is None or design.weight.any():
                self._stream.add(actual, scores, design.weight, classes)

    def _add_outputs(self, other: OutputsStream) -> None:
        if self._stream.rows:
            raise InputError(_MIXED)
        if self._stream.sketch is not None:
            raise InputError("`bins` is for a `score`. Leave it out; `predicted` needs none.")
        self._outputs = self._outputs or OutputsStream()
        self._outputs.merge(other)

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of another accumulator, and return this one.

        Args:
            other: One with the same `classes`, `threshold` and `bins`. It is left as it is.
        """
        if self._settings != other._settings:
            raise InputError(
                "These accumulators differ in `classes`, `threshold` or `bins`. Make them alike."
            )
        with self._lock:
            if other._outputs is not None:
                self._add_outputs(other._outputs)
            elif self._outputs is not None and len(other):
                raise InputError(_MIXED)
            else:
                self._stream.merge(other._stream)
        return self

    @method_takes(ResultOptions)
    def result(self, options: ResultOptions) -> Result:
        """Measure the rows so far.

        Returns:
            The result that `evaluate` would give for them.
        """
        if not len(self):
            raise InputError("The accumulator has no rows yet. Call `update` first.")
        with self._lock:
            dataset = self._dataset(options)
        analysis = Analysis(
            dataset, choose(dataset, Asked.of(options.metrics, options.preset)), options
        )
        return conclude(analysis, measure_all(analysis))

    def _dataset(self, options: ResultOptions) -> Dataset[Sample]:
        if self._outputs is None:
            if self._stream.sketch is not None and options.interval == "bootstrap":
                raise InputError("The bootstrap needs the rows. Leave out `bins` to keep them.")
            return self._stream.dataset()
        return self._outputs.dataset(self._rules, self._stream.threshold)
