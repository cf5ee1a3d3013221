"""Decides which metrics are measured, and checks that the data can give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rocsweep.core.errors import InputError, listing
from rocsweep.metrics import CATALOGUES, Metric
from rocsweep.metrics.catalogue import Catalogue
from rocsweep.metrics.kinds import Need, Traits, TwoClassMetric, columns_needed
from rocsweep.metrics.tasks import FOREGROUND, Task
from rocsweep.prepare.request import listed
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.sample import Sample

MOST_ROWS = 10_000_000  # in a result
_BETWEEN_NAMES = re.compile(r",(?![\d.]|[^()]*\))")  # and not within `P.5,10` or brackets


@dataclass(frozen=True)
class Asked:
    """The metrics that the user asked for."""

    names: Sequence[str]
    preset: str | None
    own: Sequence[TwoClassMetric]  # that the user declared, and which names may refer to

    @classmethod
    def of(cls, metrics: object, preset: str | None, *elsewhere: object) -> Self:
        """Other arguments, such as the gate's, may hold metrics of the user's own too."""
        names: list[str] = []
        for each in listed(metrics):
            if callable(each) and not type(each).__module__.startswith("ir_measures"):
                raise InputError(
                    f"{each!r:.60} is a function. Declare it as a metric with `@rs.metric`."
                )
            names += (
                [each.name]
                if isinstance(each, Traits)
                else [x.strip() for x in _BETWEEN_NAMES.split(str(each))]
            )
        given = (each for argument in (metrics, *elsewhere) for each in listed(argument))
        own = list(dict.fromkeys(each for each in given if isinstance(each, TwoClassMetric)))
        if len({each.key for each in own}) < len(own):
            raise InputError(
                f"Two of the metrics {listing(x.name for x in own)} have one name. Rename one."
            )
        return cls(names, preset, own)

    @property
    def nothing(self) -> bool:
        return not (self.names or self.preset)

    @property
    def markers(self) -> bool:
        """Whether a `score` is a measurement, such as a concentration."""
        return self.preset == "clinical"

    @property
    def columns(self) -> list[str]:
        """Those of the user's data that the metrics read."""
        return list(dict.fromkeys(name for each in self.own for name in columns_needed(each)))

    def catalogue(self, task: Task) -> Catalogue:
        if task == "ranking" and self.own:
            raise InputError(
                f"{self.own[0].name} is a metric of classifiers, and these are search runs."
            )
        return CATALOGUES[task].including(self.own)

    def check(self, *tasks: Task) -> None:
        """Catch a metric that none of the tasks has, before a large file is read."""
        catalogues = [self.catalogue(task) for task in tasks]
        for name in self.names:
            for one in catalogues[0].expanded(name):
                if not any(each.get(one) for each in catalogues):
                    catalogues[0][one]


def choose(dataset: Dataset[Sample], asked: Asked, needed: Sequence[Metric] = ()) -> list[Metric]:
    """The preset's or the default metrics that the data allow, those named, and those `needed`."""
    read, preset = dataset.description, asked.preset
    catalogue = asked.catalogue(read.task)

    # Beside scores, hard predictions simply have no value for a metric that needs those.
    scored = {name: sample for name, sample in dataset.models.items() if sample.has_scores}

    def obstacle(metric: Metric) -> str | None:
        models = (scored if Need.SCORES in metric.needs else None) or dataset.models
        found = (sample.obstacle(metric, name) for name, sample in models.items())
        return next(filter(None, found), None)

    if preset is not None and str(preset) not in catalogue.presets:
        raise InputError(
            f"There is no preset {preset!r} for these data. "
            + (
                f"Choose one of {listing(catalogue.presets)}."
                if catalogue.presets
                else "Leave it out."
            )
        )
    named = [catalogue[x] for name in asked.names for x in catalogue.expanded(name)]
    offered = catalogue.presets[preset] if preset else "" if named else catalogue.defaults
    if not (preset or named) and isinstance(read, ClassifierInput) and read.background:
        offered = f"{FOREGROUND} {offered}"
    usual = [catalogue[x] for name in offered.split() for x in catalogue.expanded(name)]
    possible = [metric for metric in usual if not obstacle(metric)]
    if len(scored) < len(dataset.models):  # What all of them can be compared on comes first.
        possible.sort(key=lambda metric: Need.SCORES in metric.needs)
    if not preset and not any(sample.decides or sample.cuts for sample in dataset.models.values()):
        possible = [metric for metric in possible if Need.DECISIONS not in metric.needs]
    chosen = list({each.name: each for each in [*(possible or usual), *named, *needed]}.values())
    for metric in chosen:
        if reason := obstacle(metric):
            raise InputError(f"{metric.name} cannot be computed: {reason}.")
    return chosen


def check_size(dataset: Dataset[Sample], metrics: Sequence[Metric], pairs: int) -> None:
    read = dataset.description
    classes = len(read.classes) if isinstance(read, ClassifierInput) else 1
    groups = 1 + sum(len(each.labels) for each in dataset.groupings)
    models = len(dataset.models)
    rows = sum(classes * models if each.per_class else models + pairs for each in metrics) * groups
    if rows > MOST_ROWS:
        raise InputError(
            f"The result would have {rows:,} rows; the limit is {MOST_ROWS:,}. Ask for fewer "
            "slices or metrics, for averages in place of per-class ones, or for a `baseline`."
        )
