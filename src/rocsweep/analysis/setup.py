"""What is to be measured on a dataset, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from rocsweep.analysis.choice import check_size
from rocsweep.core.errors import InputError
from rocsweep.metrics import Metric
from rocsweep.readers.names import locate
from rocsweep.results.gate import Requirement
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.sample import Detail, Sample
from rocsweep.stats.uncertainty import IntervalOptions


@dataclass(frozen=True)
class Analysis:
    dataset: Dataset[Sample]
    metrics: Sequence[Metric]
    options: IntervalOptions
    baseline: str | None = None  # as the dataset spells it
    requirements: Sequence[Requirement] = ()
    randomise: bool = False  # test paired differences by flipping their signs
    headline: str | None = None  # the metric that decides which is best; by default, the first
    preset: str | None = None
    by_default: bool = False  # the user asked for no metrics
    # By model and metric, the variance that the choice of a threshold on these data adds.
    added_by_choice: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.baseline is None and any(each.rule == "no_worse" for each in self.requirements):
            raise InputError("`no_worse` needs a `baseline`: name the model to compare with.")
        check_size(self.dataset, self.metrics, len(self.pairs))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """All pairs of models, or each against the baseline."""
        names = list(self.dataset.models)
        if self.baseline is None:
            return list(combinations(names, 2))
        return [(name, self.baseline) for name in names if name != self.baseline]

    @property
    def watched(self) -> list[Metric]:
        """The metrics in which findings are looked for: the first, the gate's and the class rates.

        The others mostly follow from these and from a slice's prevalence.
        """
        judging = [
            x for x in self.metrics if x.better and x.sampled and not (x.total or x.per_class)
        ]
        named = {self.headline, *(each.metric.name for each in self.requirements)}
        first = None if self.headline else next(iter(judging), None)
        return [x for x in judging if x is first or x.name in named or x.rate_among]

    @property
    def chosen_apart(self) -> bool:
        """Whether slices or labels got their own thresholds here. They are then not tested."""
        return bool(self.added_by_choice) and any(
            each.cuts and each.decides for each in self.dataset.models.values()
        )

    @property
    def same_rows(self) -> bool:
        """Whether every model has every row."""
        read = self.dataset.description
        return not (isinstance(read, ClassifierInput) and read.rows.lacking)

    def detail(self, *, paired: bool) -> Detail:
        if self.options.interval is None:
            return Detail.VALUE
        return Detail.INFLUENCE if paired else Detail.ERROR


def baseline_of(dataset: Dataset[Sample], name: str | None) -> str | None:
    if name is None:
        return None
    names = list(dataset.models)
    baseline = names[locate(name, names, "the models given")[0]]
    if len(names) < 2:
        raise InputError(
            f"{baseline!r} is the baseline and the only model. Add one to compare with it."
        )
    return baseline
