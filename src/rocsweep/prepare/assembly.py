"""Makes a sample of each model from checked rows, and describes what was read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rocsweep.core.counts import tabulate
from rocsweep.core.design import SamplingDesign
from rocsweep.core.errors import InputError
from rocsweep.prepare import marks, one_class_each, several_labels
from rocsweep.prepare.checking import CheckedRows
from rocsweep.prepare.groups import groupings
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.models import Built, ModelReading, Problem
from rocsweep.prepare.request import Request
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import ClassifierInput, Engine, RowCounts, Unanswered
from rocsweep.samples.sample import RowSample


def samples_of(rows: CheckedRows) -> tuple[Problem, dict[str, Built]]:
    if rows.truth is None:
        return marks.samples_of(rows)
    if isinstance(rows.truth, Labels):
        return one_class_each.samples_of(rows, rows.truth)
    return several_labels.samples_of(rows, rows.truth)


def assemble(rows: CheckedRows, engine: Engine | None = None) -> Dataset[RowSample]:
    problem, models = samples_of(rows)
    return Dataset(
        _describe(rows, problem, {name: each.reading for name, each in models.items()}, engine),
        {name: each.sample for name, each in models.items()},
        groupings(rows.groups),
        {name: each.with_failures for name, each in models.items() if each.with_failures},
        replace(rows.origins, kept=rows.kept),
    )


def _describe(
    rows: CheckedRows, problem: Problem, models: Mapping[str, ModelReading], engine: Engine | None
) -> ClassifierInput:
    (counts, design), sizes = _counts(rows, models), None
    if problem.positives is None:
        _check_not_binary(problem, rows.request)
    else:
        table = tabulate(problem.positives, problem.positives, design.mass)
        sizes = _whole_if_it_is(float(table.tn)), _whole_if_it_is(float(table.tp))
    return ClassifierInput(
        problem.task,
        rows.source,
        counts,
        problem.classes,
        sizes,
        rows.names,
        ordered=problem.ordered or rows.request.rules.classes is not None,
        prevalence=rows.request.rules.prevalence,
        clusters=None if design.cluster is None else enough_clusters(design.clusters),
        engine=engine,
        notes=[*dict.fromkeys([*rows.notes, *(x for each in models.values() for x in each.notes)])],
        cuts={name: each.why for name, each in models.items() if each.why},
        invalid={name: each.invalid for name, each in models.items() if each.invalid},
        background=problem.background,
    )


def enough_clusters(clusters: int) -> int:
    if clusters == 1:
        raise InputError(
            "All rows are in one cluster, so no error can be estimated. Leave out `cluster`."
        )
    return clusters


def _counts(
    rows: CheckedRows, models: Mapping[str, ModelReading]
) -> tuple[RowCounts, SamplingDesign]:
    """The rows that a lone model lacks are left out altogether, and the design is without them."""
    unanswered, design = {}, rows.design
    for name, each in models.items():
        if (marked := each.gaps.out if each.partly is None else each.partly) is not None:
            number = (
                np.count_nonzero(marked) if rows.repeats is None else rows.repeats[marked].sum()
            )
            by_class = rows.truth.sizes(marked) if isinstance(rows.truth, Labels) else {}
            unanswered[name] = Unanswered(int(number), by_class)
    counts = replace(rows.counts, left_out=dict(rows.counts.left_out), unanswered=unanswered)
    (name, first), *others = models.items()
    if others:
        return replace(counts, lacking={name: x.rows for name, x in unanswered.items()}), design
    if (gaps := first.gaps).out is None:
        return counts, design
    design = design.only(~gaps.out)
    return replace(
        counts,
        used=counts.used - gaps.left_out.total(),
        observations=int(design.cases(len(gaps.out))),
        left_out=dict(Counter(counts.left_out) + gaps.left_out),
        by_class=dict(Counter(counts.by_class) + Counter(unanswered[name].by_class)),
    ), design


def _whole_if_it_is(tally: float) -> float:
    return int(tally) if tally.is_integer() else tally


def _check_not_binary(problem: Problem, request: Request) -> None:
    given = {"positive": request.rules.positive, "prevalence": request.rules.prevalence}
    if problem.task == "classes":
        given["threshold"] = None if request.threshold is None else True
        given["lower"] = request.rules.lower or None
    for name, value in given.items():
        if value is not None:
            raise InputError(
                f"`{name}` is for one column of truth with two classes, and these data have "
                f"{len(problem.classes) or 'only'} {problem.task}. Leave it out."
            )
