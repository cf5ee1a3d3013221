"""The groups of options that several public functions share."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocsweep.core.options import only, option
from rocsweep.metrics.kinds import TwoClassMetric
from rocsweep.prepare.request import Columns, LabelRules
from rocsweep.readers.files import FileOptions
from rocsweep.results.gate import Bars, Rule


@dataclass(frozen=True)
class _Data:
    data: object = option(
        None,
        "A path, glob, folder or frame, whose columns the other arguments name; or a list or dict "
        "of those, to join by `id`. Without it the arguments are arrays or files themselves.",
    )


@dataclass(frozen=True, kw_only=True)
class InputOptions(FileOptions, LabelRules, Columns, _Data):
    def parts(self) -> tuple[Columns, LabelRules, FileOptions]:
        """Each group alone. Where columns are still to be named, the error shows the data's."""
        found = only(Columns, self), only(LabelRules, self), only(FileOptions, self)
        if not self.complete and self.data is not None and not hasattr(self.data, "sparkSession"):
            from rocsweep.prepare.suggestion import incomplete

            raise incomplete(self.data, *found)
        return found


@dataclass(frozen=True, kw_only=True)
class MemoryOption:
    memory: str | int | None = option(
        None, 'The memory to keep within when reading files, such as `"200MB"`.'
    )


@dataclass(frozen=True, kw_only=True)
class MetricOptions:
    metrics: str | TwoClassMetric | Sequence[str | TwoClassMetric] | None = option(
        None, "Names from `rocsweep metrics`, and metrics declared with `rocsweep.metric`."
    )
    preset: str | None = option(
        None, '`"ml"`, `"clinical"`, `"retrieval"`, `"calibration"` or `"gains"`.'
    )


@dataclass(frozen=True, kw_only=True)
class BaselineOption:
    baseline: str | None = option(None, "Compare each model with this one, in place of all pairs.")


@dataclass(frozen=True, kw_only=True)
class GateOptions(BaselineOption):
    at_least: Bars = option(None, "A gate: metrics and the values that they must reach.")
    at_most: Bars = option(None, "A gate: metrics and the values that they must stay within.")
    no_worse: Bars = option(
        None, "A gate: metrics and the margins by which a model may trail the baseline."
    )

    @property
    def bars(self) -> dict[Rule, Bars]:
        return {"at_least": self.at_least, "at_most": self.at_most, "no_worse": self.no_worse}
