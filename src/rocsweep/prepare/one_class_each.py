"""Samples of rows that each have one true class, of two or of many."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.probability import sum_to_one
from rocsweep.core.scores import Scores
from rocsweep.prepare.answers import Answers
from rocsweep.prepare.checking import CheckedRows
from rocsweep.prepare.classes import positions
from rocsweep.prepare.groups import groupings
from rocsweep.prepare.indicators import has_convention
from rocsweep.prepare.labels import Labels
from rocsweep.prepare.models import Built, Problem, built
from rocsweep.prepare.numbers import reversed_scores
from rocsweep.prepare.outputs import MatrixOutput, ModelOutput, ScoreOutput, read_outputs
from rocsweep.prepare.positives import is_class, two_classes
from rocsweep.prepare.request import LabelRules
from rocsweep.prepare.thresholds import Cut, cut_of, given_thresholds, lower_models, several_cuts
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.multiclass import ClassSample
from rocsweep.samples.one_vs_rest import ClassColumns

Outputs = Mapping[str, ModelOutput]


def samples_of(rows: CheckedRows, labels: Labels) -> tuple[Problem, dict[str, Built]]:
    labels, outputs = read_outputs(rows, labels)
    binary = not rows.request.per_class and _is_binary(labels, outputs, rows.request.rules)
    return (_of_two_classes if binary else _of_many_classes)(rows, labels, outputs)


def _is_binary(labels: Labels, outputs: Outputs, rules: LabelRules) -> bool:
    if rules.positives or any(isinstance(each, ScoreOutput) for each in outputs.values()):
        return True
    if len(labels.classes) > 2 or rules.background is not None:
        return False
    if matrices := [each for each in outputs.values() if isinstance(each, MatrixOutput)]:
        complementary = all(each.units.logits or sum_to_one(each.matrix) for each in matrices)
        return complementary and has_convention(labels.classes)
    # With invalid answers a model says more than two things, so no class need be the positive one.
    invalid = any(each.reading.invalid for each in outputs.values())
    return rules.classes is None and (has_convention(labels.classes) or not invalid)


def _of_many_classes(
    rows: CheckedRows, labels: Labels, outputs: Outputs
) -> tuple[Problem, dict[str, Built]]:
    rules, titles = rows.request.rules, labels.titles
    background = positions(labels.finder, rules.background, "background")
    ordered = rules.classes is not None or bool(labels.column.order or labels.column.captions)
    truth = ClassColumns(labels.codes, rows.numbers)
    bare = ClassSample(titles, truth, rows.design, ordered, background=background)
    models = {}
    for name, own in outputs.items():
        if isinstance(own, Answers):
            sample = replace(bare, rows=replace(truth, predicted=own.codes))
        else:
            assert isinstance(own, MatrixOutput)
            sample = replace(bare, rows=replace(truth, scores=own.matrix), units=own.units)
        models[name] = built(name, sample, own.reading)
    return Problem("classes", titles, None, [titles[at] for at in background], ordered), models


def _of_two_classes(
    rows: CheckedRows, labels: Labels, outputs: Outputs
) -> tuple[Problem, dict[str, Built]]:
    request, no_class = rows.request, len(labels.classes)
    own_words = any(isinstance(each, Answers) and each.own_words for each in outputs.values())
    problem, at = two_classes(labels, request.rules, own_words=own_words)
    assert problem.positives is not None
    truth = BinaryColumns(problem.positives, rows.numbers)
    bare = BinarySample(truth, rows.design, prevalence=request.rules.prevalence)
    scored = [name for name, own in outputs.items() if not isinstance(own, Answers)]
    named = isinstance(request.threshold, Mapping)
    slices = [each for each in groupings(rows.groups) if each.role == "by"] if named else []
    given = given_thresholds(request, scored, slices[0].labels if slices else ())
    reversed_models = lower_models(request, scored)

    def with_several(sample: BinarySample, cuts: Mapping[str, float], own: object) -> BinarySample:
        if not isinstance(own, Mapping):
            sign, rising = "<=" if sample.lower else ">=", sorted(cuts, key=cuts.__getitem__)
            order = rising[::-1] if sample.lower else rising
            return sample.banded({f"{sign} {name}": cuts[name] for name in order})
        if len(slices) != 1:
            raise InputError("A threshold for each slice needs `by`, with one column. Give that.")
        return sample.at_each(cuts, slices[0])

    def of_answers(name: str, own: Answers) -> Built:
        if own.reading.invalid or own.reading.gaps.out is not None:
            said = np.where(own.codes == no_class, ~truth.truth, own.codes == at)
        else:
            said = is_class(own.codes, at, no_class)
        return built(name, bare.predicting(said), own.reading)

    def of_scores(name: str, own: ScoreOutput | MatrixOutput) -> Built:
        scores = own.scores if isinstance(own, ScoreOutput) else Scores(own.matrix[:, at].copy())
        kind, lower = rows.models[name].kind, name in reversed_models
        units = request.units(own.units, kind)
        extent = units, scores.low, scores.high
        cuts = several_cuts(given.get(name), *extent)
        cut = Cut(None, None) if cuts else cut_of(given.get(name), kind, *extent, lower=lower)
        held = replace(truth, scores=reversed_scores(scores, name) if lower else scores)
        sample = replace(
            bare,
            rows=held,
            threshold=cut.threshold,
            lower=lower,
            units=units,
            cut_by_default=cut.why != "given",
        )
        sample = with_several(sample, cuts, given[name]) if cuts else sample
        return built(name, sample, replace(own.reading, why=cut.why))

    return problem, {
        name: of_answers(name, own) if isinstance(own, Answers) else of_scores(name, own)
        for name, own in outputs.items()
    }
