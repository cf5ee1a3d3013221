"""Checks the truth and the columns beside it, and keeps the rows that are used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

import numpy as np

from rocsweep.core import threads
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.types import Array, Label
from rocsweep.metrics.of_costs import COSTS
from rocsweep.prepare.arrangement import OneHot, for_columns, for_labels, is_one_hot
from rocsweep.prepare.binning import for_scan
from rocsweep.prepare.classes import label_names
from rocsweep.prepare.groups import MOST_GROUPS, clusters, scanned, slices
from rocsweep.prepare.indicators import indicators, plain_labels
from rocsweep.prepare.labels import Labels, as_labels
from rocsweep.prepare.numbers import as_amounts, as_scores, checked_design
from rocsweep.prepare.request import Request, listed
from rocsweep.prepare.row_filter import DROP, RowFilter
from rocsweep.prepare.selection import ColumnGroup, LoadedColumns, Model, by_name, spread, taken
from rocsweep.readers.columns import Column
from rocsweep.samples.dataset import Origins
from rocsweep.samples.description import AmountRole, GroupRole, Role, RowCounts


class Indicators(NamedTuple):
    """Whether each row has each of several labels."""

    has: Array
    known: Array | None  # False where that is missing
    group: ColumnGroup[Column]

    def take(self, rows: Array) -> "Indicators":
        return Indicators(
            self.has[rows], None if self.known is None else self.known[rows], self.group
        )


@dataclass(frozen=True)
class CheckedRows:
    """The rows that are used. What the models' columns mean is still to be settled."""

    request: Request  # whose `exclude` has only the labels that the truth does not
    truth: Labels | Indicators | None
    models: Mapping[str, Model[Column]]
    design: SamplingDesign
    counts: RowCounts
    names: Mapping[Role, str] = field(default_factory=dict)  # of the columns beside the models'
    groups: Mapping[GroupRole, Sequence[Labels]] = field(default_factory=dict)
    numbers: Mapping[str, Array] = field(default_factory=dict)  # that metrics read
    source: str | None = None
    notes: Sequence[Note] = ()
    kept: Array | None = None  # their numbers among the rows that were loaded; None for all
    origins: Origins = field(default_factory=Origins)  # of the rows that were loaded

    @property
    def repeats(self) -> Array | None:
        """The rows that each one stands for, in a summary."""
        return next(iter(self.models.values())).group.columns[0].repeats

    def new_filter(self) -> RowFilter:
        """For the rows that one model's output leaves out."""
        return RowFilter(self.request.rules.drop_missing, self.repeats)


def check(loaded: LoadedColumns, request: Request) -> CheckedRows:
    first = next(loaded.columns())
    rows, notes = RowFilter(request.rules.drop_missing, first.repeats), list(loaded.notes)
    design, costs = checked_amounts(loaded, rows)
    weightless = rows.out
    group, models = spread(loaded.truth), loaded.models
    truth: Labels | Indicators | None = None
    if len(group.columns) != 1:
        models = for_columns(models, len(group.columns))
    if len(group.columns) > 1:
        truth = _indicators(group, rows)
        if is_one_hot(truth.has if rows.out is None else truth.has[~rows.out], models, request):
            group, request = _as_classes(truth, request)
            notes.append(OneHot())
    if len(group.columns) == 1:
        truth, request = _labels(group.columns[0], request, rows)
    groups, on_groups = _groups(loaded, rows)
    design = replace(design, cluster=_clusters(loaded, rows))
    numbers = {name: _numbers(each.columns[0], rows) for name, each in loaded.numbers.items()}
    numbers |= {COSTS[role]: each for role, each in costs.items()}
    notes += on_groups
    counts = RowCounts(len(first.values), int(design.cases(len(first.values))))
    checked = CheckedRows(request, truth, {}, design, counts, loaded.names, groups, numbers)
    if (kept := rows.kept()) is not None:
        checked = _without(checked, rows, weightless)
        models = [replace(model, group=taken(model.group, kept)) for model in models]
    if isinstance(checked.truth, Labels):
        models, more = for_labels(models, checked.truth, request.rules)
        notes += [*checked.truth.notes, *more]
    return replace(
        checked, models=by_name(models), source=loaded.source, notes=notes, origins=loaded.origins()
    )


def _without(checked: CheckedRows, rows: RowFilter, weightless: Array | None) -> CheckedRows:
    """All but the models, without the rows that were left out."""
    kept, truth, by_class = rows.kept(), checked.truth, dict[Label, int]()
    assert kept is not None
    if not len(kept):
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in rows.left_out.items())
        raise InputError(f"No rows are left to evaluate ({reasons}). Check the columns named.")
    if isinstance(truth, Labels):
        by_class = truth.sizes(rows.out if weightless is None else rows.out & ~weightless)
    design = checked.design.take(kept)
    return replace(
        checked,
        truth=None if truth is None else truth.take(kept),
        design=design,
        counts=RowCounts(len(kept), int(design.cases(len(kept))), rows.left_out, by_class=by_class),
        groups={role: [part.take(kept) for part in own] for role, own in checked.groups.items()},
        numbers={name: each[kept] for name, each in checked.numbers.items()},
        kept=kept,
    )


def checked_amounts(
    loaded: LoadedColumns, rows: RowFilter, *, whole: bool = True
) -> tuple[SamplingDesign, dict[AmountRole, Array]]:
    """Weights and counts, and costs. Unless these are the `whole` data, all weights may be zero."""
    amounts: dict[AmountRole, Array] = {}
    for role in get_args(AmountRole):
        if role in loaded.others:
            (column,) = loaded.others[role].columns
            amounts[role], missing = as_amounts(column, role.split("_")[-1], whole=role == "count")
            rows.missing(column, missing)
    design = SamplingDesign(amounts.pop("weight", None), amounts.pop("count", None))
    design, weightless = checked_design(design, whole=whole)
    rows.leave_out(weightless, "with zero weight")
    return design, amounts


def _indicators(group: ColumnGroup[Column], rows: RowFilter) -> Indicators:
    """Each label keeps the rows that it has, so a row is left out only if it has none."""
    has, missing = indicators(group.columns)
    if missing is None:
        return Indicators(has, None, group)
    for column, own in zip(group.columns, missing.T, strict=True):
        rows.refuse_missing(column, own)
    rows.leave_out(np.asarray(missing.all(-1)), "missing")
    return Indicators(has, ~missing, group)


def _as_classes(truth: Indicators, request: Request) -> tuple[ColumnGroup[Column], Request]:
    """One column in place of one-hot ones, whose order is that of any matrix."""
    classes, first = label_names(truth.group, request.rules.classes), truth.group.columns[0]
    column = Column(
        "truth", truth.has.argmax(-1), classes, place=first.place, repeats=first.repeats
    )
    return ColumnGroup([column]), replace(request, rules=replace(request.rules, classes=classes))


def _labels(column: Column, request: Request, rows: RowFilter) -> tuple[Labels, Request]:
    rules = request.rules
    wide = request.per_class or {"probabilities", "logits"} & request.columns.outputs.keys()
    if (
        not wide
        and rules.exclude is None
        and rules.classes is None
        and (plain := plain_labels(column))
    ):
        return plain, request
    excluded = listed(rules.exclude)
    labels, others = as_labels(column, [*rules.declared, *excluded]), []
    for label in excluded:
        if (at := labels.finder.find(label)) is None:
            others.append(label)
        else:
            marked = labels.codes == at
            rows.leave_out(
                marked if labels.missing is None else marked & ~labels.missing, "excluded"
            )
    named = "; if it is a class, list all of those in `classes`" * bool(
        column.levels and column.missing is None
    )
    rows.missing(column, labels.missing, DROP + named)
    return labels, replace(request, rules=replace(rules, exclude=others))


def _groups(
    loaded: LoadedColumns, rows: RowFilter
) -> tuple[dict[GroupRole, list[Labels]], list[Note]]:
    columns = {
        role: loaded.others[role].columns for role in get_args(GroupRole) if role in loaded.others
    }
    groups: dict[GroupRole, list[Labels]] = {}
    notes: list[Note] = []
    if "by" in columns:
        groups["by"] = list(map(slices, columns["by"]))
    if "scan" in columns:
        groups["scan"], notes = scanned(threads.each(for_scan, columns["scan"]))
    for column in columns.get("fold", ()):
        groups["fold"] = [as_labels(column, groups=True, most=MOST_GROUPS)]
        rows.missing(column, groups["fold"][0].missing)
    return groups, notes + [note for parts in groups.values() for x in parts for note in x.notes]


def _clusters(loaded: LoadedColumns, rows: RowFilter) -> Array | None:
    if "cluster" not in loaded.others:
        return None
    (column,) = loaded.others["cluster"].columns
    cluster, _, missing = clusters(column)
    rows.missing(column, missing)
    return cluster


def _numbers(column: Column, rows: RowFilter) -> Array:
    scores, missing = as_scores(column)
    rows.missing(column, missing)
    return scores.values
