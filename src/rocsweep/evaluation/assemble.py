"""Runs a study through measurement, slices, notes and the gate, into a result."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.errors import InputError
from rocsweep.evaluation import gate, notes
from rocsweep.evaluation.measure import Findings, Job, Place, measure
from rocsweep.evaluation.result import Result
from rocsweep.evaluation.slices import measure_groups
from rocsweep.inference.binary import TwoClasses
from rocsweep.inference.classes import ManyClasses
from rocsweep.inputs.names import locate
from rocsweep.inputs.study import Study
from rocsweep.values.confusion import Confusion


def pairs_of(study: Study, baseline: str | None, bars: Sequence[gate.Bar]) -> list[tuple[str, str]]:
    """All pairs of models, or each against the baseline."""
    names = list(study.models)
    if baseline is None:
        if any(bar.rule == "no_worse" for bar in bars):
            raise InputError("`no_worse` needs a `baseline`: name the model to compare with.")
        return list(combinations(names, 2))
    base = names[locate(baseline, names, "the models given")[0]]
    if len(names) < 2:
        raise InputError(
            f"{base!r} is the baseline and the only model. Add one to compare with it."
        )
    return [(name, base) for name in names if name != base]


def measure_all(job: Job) -> Findings:
    findings, position = measure(job, job.study.models, Place()), 1
    for grouping in job.study.groupings:
        findings.extend(measure_groups(job, grouping, position))
        position += len(grouping.labels) + 1
    return findings


def _confusions(study: Study) -> dict[str, Confusion]:
    whole = "weight" not in study.facts and study.facts.get("prevalence") is None
    kind, found = np.int64 if whole else np.float64, {}
    for name, model in study.models.items():
        if isinstance(model, ManyClasses):
            cells = model.cells._replace(mass=model.cells.mass.astype(kind))
            found[name] = Confusion(study.classes, cells, binary=False)
        elif isinstance(model, TwoClasses) and model.decides:
            found[name] = Confusion.of(Counts(*np.array(model.tables[0], kind)), study.classes)
    return found


def assemble(
    job: Job, findings: Findings, bars: Sequence[gate.Bar] = (), baseline: str | None = None
) -> Result:
    study, inference = job.study, job.inference
    table, comparisons = findings.results.frame(), findings.comparisons.frame()
    base = job.pairs[0][1] if baseline is not None else None
    facts = {**study.facts, "models": list(study.models), "baseline": base}
    if study.task != "ranking":
        thresholds = {name: study.threshold(name) for name in study.models}
        facts |= {"classes": study.classes, "thresholds": thresholds, "lower": sorted(study.lower)}
    facts |= {"interval": inference.interval, "level": inference.level}
    if inference.interval == "bootstrap" or inference.randomise:
        facts |= {"replicates": inference.replicates, "seed": inference.seed}
    confusions = _confusions(study)
    return Result(
        facts,
        table,
        comparisons,
        notes.verdicts(job, table, comparisons),
        [*notes.on_input(job), *notes.on_values(job, table, confusions)],
        gate.judge(bars, table, comparisons, base, intervals=inference.interval is not None),
        confusions,
        job,
    )
