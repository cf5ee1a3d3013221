"""The curves of a result for classifiers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError
from rocsweep.core.thinning import steps_above
from rocsweep.core.types import Array, Label, Numbers
from rocsweep.metrics import BINARY
from rocsweep.metrics.kinds import Traits
from rocsweep.metrics.of_costs import PRICE
from rocsweep.results import calibration, mistakes
from rocsweep.results.bands import Band, bands_of, levels_of
from rocsweep.results.deferred import Borrowed, Deferred
from rocsweep.results.estimates import Estimate
from rocsweep.results.sweep import Sweep
from rocsweep.results.table import EstimateTable
from rocsweep.samples.binary import BinarySample
from rocsweep.samples.dataset import Origins, Traceable
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.one_vs_rest import OneVsRest
from rocsweep.samples.sample import Detail, RowSample, Sample
from rocsweep.samples.two_classes import TwoClassSample
from rocsweep.stats.intervals import interval
from rocsweep.stats.uncertainty import IntervalOptions

MOST_CLASS_LINES = 7  # in one figure
_MOST_CLASSES = 200  # among which the worst are looked for
AREAS = ("auc", "average_precision")


class Line(NamedTuple):
    """One model, or one of its classes against the rest, as figures draw it."""

    model: str
    label: Label  # None for a model of two classes
    sweep: Sweep

    @property
    def name(self) -> str:
        return self.model if self.label is None else str(self.label)


def _arrays(samples: Mapping[str, Sample]) -> Iterator[Array]:
    for sample in samples.values():
        if isinstance(sample, RowSample):
            design = sample.design
            yield from sample.rows.arrays()
            yield from (x for x in (design.weight, design.count, design.cluster) if x is not None)


def _has_both_classes(sample: TwoClassSample) -> bool:
    return bool(sample.tables.counts.positives and sample.tables.counts.negatives)


def _mean_costs(sample: BinarySample, stops: Array) -> Array:
    def sums(part: BinarySample) -> tuple[Numbers, Array]:
        truth, mass = part.rows.truth, part.weighed.mass
        price = part.rows.numbers[PRICE] * (1 if mass is None else mass)
        flagged_from = steps_above(stops, part.scores.values)
        return price[truth].sum(), tally(
            flagged_from, len(stops) + 1, np.where(truth, -price, price)
        )

    at_first, change = sample.parts.total(sums)
    return np.asarray(np.maximum(at_first + change[:-1].cumsum(), 0) / sample.tables.counts.total)


class ScoreCurves(Deferred[Sample]):
    def __init__(
        self,
        samples: Mapping[str, Sample],
        read: ClassifierInput,
        options: IntervalOptions,
        origins: Traceable,
    ) -> None:
        self._read, self._options, self._models = read, options, list(samples)
        with_scores = {
            name: x for name, x in samples.items() if not x.obstacle(BINARY["auc"], name)
        }
        scored = len(with_scores) == len(samples)
        two = {name: x for name, x in samples.items() if isinstance(x, TwoClassSample)}
        # Which figures there can be.
        self.of_two_classes = scored and bool(two) and all(map(_has_both_classes, two.values()))
        self.of_each_class = scored and not two and len(read.classes) <= _MOST_CLASSES
        self.of_probabilities = self.of_two_classes and not any(
            x.units.marker or x.obstacle(calibration.NEEDS, name) for name, x in two.items()
        )
        # The models whose bands are shown unasked.
        self.banded = [
            name
            for name, x in two.items()
            if isinstance(x, BinarySample)
            and not x.decides
            and (x.cuts or 2 < len(levels_of(x)) <= x.cases / 5)
        ]
        self._origins = origins
        super().__init__(Borrowed(samples, _arrays(samples)))

    def know(self, estimates: EstimateTable, metrics: Sequence[Traits]) -> None:
        """Take the areas that the result has measured, so that legends agree with it."""
        areas = {each.name: each.key for each in metrics if each.key in AREAS}
        for row in estimates.overall.of_metrics(*areas):
            self._made["area", row.model, None, areas[row.metric]] = Estimate.of(row)

    def _two_classes(
        self, samples: Mapping[str, Sample], model: str, label: Label
    ) -> TwoClassSample:
        sample = samples.get(model)
        sample = sample if sample is not None and sample.has_scores else None
        if isinstance(sample, OneVsRest) and label in self._read.classes:
            return sample.binary(self._read.classes.index(label))
        if not isinstance(sample, TwoClassSample):
            raise InputError(
                f"{model} has no sweep: that needs scores and, of several classes, a `label`."
            )
        return sample

    def _swept(self, sample: TwoClassSample, label: Label) -> Sweep:
        blocks, read = sample.blocks, self._read
        assert blocks is not None
        blocks.detach()
        classes = read.classes if read.task == "binary" else [f"not {label}", label]
        clustered = None if read.clusters is None else Borrowed(sample, _arrays({"": sample})).get
        return Sweep(blocks, classes, read.weighted, sample.lower, sample.prevalence, clustered)

    def sweep(self, model: str, label: Label = None) -> Sweep:
        if self._read.task == "binary":
            return self._once(
                ("sweep", model), lambda x: self._swept(self._two_classes(x, model, None), None)
            )
        if self._samples is None and self.of_each_class:
            for line in self.lines(model):
                if line.label == label:
                    return line.sweep
        return self._swept(self._two_classes(self._checked(), model, label), label)

    def lines(self, model: str) -> list[Line]:
        """The model's line or, of several classes, those of the classes with the lowest AUC."""
        if self._read.task == "binary":
            return [Line(model, None, self.sweep(model))]

        def worst(samples: Mapping[str, Sample]) -> list[Line]:
            classes = (
                (label, self._two_classes(samples, model, label)) for label in self._read.classes
            )
            found = [
                Line(model, label, self._swept(x, label))
                for label, x in classes
                if _has_both_classes(x)
            ]
            if len(found) > MOST_CLASS_LINES:
                found.sort(key=lambda line: line.sweep["auc"])
            return found[:MOST_CLASS_LINES]

        return self._once(("lines", model), worst)

    def area(self, line: Line, name: str) -> Estimate:
        """For a legend: as the result has it, or would have it. A class's has no interval."""
        model, label, _ = line

        def estimate(samples: Mapping[str, Sample]) -> Estimate:
            detail = Detail.ERROR if self._options.interval and label is None else Detail.VALUE
            (found,) = self._two_classes(samples, model, label).estimate([BINARY[name]], detail)
            return Estimate.within(found.value, interval(found, BINARY[name], self._options))

        return self._once(("area", model, label, name), estimate)

    def stops(self, model: str) -> Sweep:
        """A few hundred steps to explore, among them the highest ones and the threshold's."""

        def chosen(samples: Mapping[str, Sample]) -> Sweep:
            threshold = self._two_classes(samples, model, None).threshold
            return self.sweep(model).around(100, np.arange(150) + 1, threshold)

        return self._once(("stops", model), chosen)

    def costs(self, model: str) -> Array | None:
        """The mean cost of a case at each of the `stops`, if mistakes were given prices."""

        def at_stops(samples: Mapping[str, Sample]) -> list[Array]:
            sample = samples[model]
            if not isinstance(sample, BinarySample) or PRICE not in sample.rows.numbers:
                return []
            stops = self.stops(model).points([])[0][1:].astype(sample.scores.values.dtype)
            return [_mean_costs(sample, -stops if sample.lower else stops)]

        return next(iter(self._once(("costs", model), lambda x: tuple(at_stops(x)))), None)

    def mistakes(self, n: int, baseline: str | None) -> list[dict[str, object]]:
        if self._samples is None:
            raise InputError("A pickled result keeps no rows. Ask for the mistakes beforehand.")
        return mistakes.worst(self._checked(), self._read, self._origins, n, baseline)

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "_origins": Origins()}

    def _forecasts(self, model: str, samples: Mapping[str, Sample]) -> BinarySample:
        sample = samples.get(model)
        reason: str | None = "it needs the probabilities of one of two classes"
        if isinstance(sample, TwoClassSample):
            reason = sample.obstacle(calibration.NEEDS, model)
        if reason or not isinstance(sample, BinarySample):
            raise InputError(f"The curve cannot be drawn: {reason}.")
        return sample

    def reliability(self, model: str) -> calibration.Reliability:
        level = self._options.level
        return self._once(
            ("reliability", model),
            lambda x: calibration.reliability(self._forecasts(model, x), level),
        )

    def smooth_calibration(self, model: str) -> calibration.Smooth:
        level = self._options.level
        return self._once(
            ("smooth", model), lambda x: calibration.smooth(self._forecasts(model, x), level)
        )

    def risks(self, model: str) -> Array:
        return self._once(
            ("risks", model), lambda x: calibration.risks_held(self._forecasts(model, x))
        )

    def bands(self, model: str) -> Sequence[Band]:
        def make(samples: Mapping[str, Sample]) -> Sequence[Band]:
            sample = samples[model]
            if not (isinstance(sample, BinarySample) and sample.has_scores):
                raise InputError("Bands need the scores of two classes.")
            return tuple(bands_of(sample, self._options.level))

        return self._once(("bands", model), make)

    def decisions(self, model: str) -> calibration.DecisionCurve:
        return self._once(
            ("decisions", model), lambda x: calibration.decision_curve(self._forecasts(model, x))
        )

    def _make_all(self) -> None:
        if self._read.engine in (
            "disk",
            "Spark",
        ):  # Each curve would be another pass over the rows.
            return
        for model in self._models if self.of_two_classes or self.of_each_class else ():
            for line in self.lines(model):
                for name in AREAS:
                    self.area(line, name)
            if self.of_two_classes:
                self.stops(model)
                self.costs(model)
            if self.of_probabilities:
                self.reliability(model)
                self.smooth_calibration(model)
                self.risks(model)
                self.decisions(model)
            if model in self.banded:
                self.bands(model)

    def _stored(self, made: object) -> object:
        if isinstance(made, list):
            return [line._replace(sweep=line.sweep.stored()) for line in made]
        if isinstance(made, Sweep):
            return made.stored() if made.blocks.fits_in_memory else None
        return made
