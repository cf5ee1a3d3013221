"""Every metric's influence against a numerical jackknife: what leaving each row out does."""

import numpy as np
import pytest
from scipy.special import softmax
from support import MIDPOINT_PRECISION, names, sample

from rocsweep.core.design import SamplingDesign
from rocsweep.core.scores import Scores
from rocsweep.metrics import BINARY, CLASSES, LABELS, RANKINGS
from rocsweep.metrics.kinds import CountMetric, OneVsRestMetric, PointMetric, PooledMetric
from rocsweep.samples.binary import BinaryColumns, BinarySample
from rocsweep.samples.multiclass import ClassSample
from rocsweep.samples.multilabel import LabelSample
from rocsweep.samples.one_vs_rest import ClassColumns
from rocsweep.samples.sample import Detail

RANDOM = np.random.default_rng(0)
AVERAGED = [
    f"{name}_{how}"
    for name in ("f1", "mcc", "auc", "ap", "brier")
    for how in ("macro", "micro", "weighted")
]
POINTS = [name for name in names() if isinstance(BINARY[name], PointMetric)]


def finite(metric):
    if isinstance(metric, OneVsRestMetric):
        return metric.averaging == "macro" and isinstance(metric.base, CountMetric)
    return isinstance(metric, PooledMetric) and metric.classes_alike


def influence_and_jackknife(model, metric, share=1e-6):
    """Each row's influence, and the change per case when a `share` of that row is left out."""
    rows = len(model.strata)
    whole = model.under(SamplingDesign(model.design.weight, np.ones(rows)))
    (found,) = whole.estimate([metric], Detail.INFLUENCE)
    less = model.under(SamplingDesign(model.design.weight, 1 - share * np.eye(rows)))
    changes = (found.value - less.estimate([metric], Detail.VALUE)[0].value) / share
    if metric.name.startswith("calibration") or finite(metric):
        # These follow the change from leaving out a whole row, and not the slope.
        less = model.under(SamplingDesign(model.design.weight, 1 - np.eye(rows)))
        whole_row = found.value - less.estimate([metric], Detail.VALUE)[0].value
        weight = 1 if model.design.weight is None else model.design.weight
        own, whole_row = found.error.influence(whole) * weight, whole_row - whole_row.mean()
        assert np.linalg.norm(own) == pytest.approx(np.linalg.norm(whole_row), rel=0.07)
        return own, whole_row, 0.25
    weight = 1 if model.design.weight is None else model.design.weight
    changes -= weight * changes.sum() / np.sum(weight * np.ones(rows))  # The total is fixed.
    return found.error.influence(whole) * weight, changes


def agree(influence, jackknife, tolerance=1e-4):
    return influence == pytest.approx(jackknife, abs=tolerance * np.abs(jackknife).max() + 1e-9)


@pytest.mark.parametrize("design", ["plain", "weighted", "restated"])
@pytest.mark.parametrize(
    "name",
    [*(x for x in names() if x not in POINTS), MIDPOINT_PRECISION],
    ids=lambda x: getattr(x, "name", x),
)
def test_the_influence_on_a_two_class_metric_is_the_jackknifes(name, design):
    truth, score = sample(90, digits=2)
    weight = np.random.default_rng(1).random(90) + 0.5 if design == "weighted" else None
    prevalence = 0.1 if design == "restated" else None
    model = BinarySample(
        BinaryColumns(truth, scores=Scores(score)),
        SamplingDesign(weight),
        threshold=0.5,
        prevalence=prevalence,
    )
    if name == "prevalence" and prevalence:
        assert model.estimate([BINARY[name]], Detail.INFLUENCE)[0].error is None
    else:
        assert agree(*influence_and_jackknife(model, BINARY[name]))


@pytest.mark.parametrize("name", POINTS)
def test_the_influence_at_a_moving_threshold_is_the_jackknifes(name):
    """The value moves in steps, so the rows lie on smooth quantiles and many are left out."""
    from scipy.special import ndtri

    size, left = 40_000, 400
    quantiles = ndtri((np.arange(size) + 0.5) / size)
    truth, score = np.arange(2 * size) < size, np.append(quantiles + 1.2, quantiles)
    metric = BINARY[name.replace("@10%", "@25%").replace("@10", "@20000").replace("0.01", "0.2")]
    model = BinarySample(BinaryColumns(truth, scores=Scores(score)))
    (found,) = model.estimate([metric], Detail.INFLUENCE)
    influence = found.error.influence(model)
    for start in (500, size - 1500, size + 500, 2 * size - 1500):  # low and high, in each class
        count = np.ones(2 * size)
        count[start : start + left] = 0
        design = SamplingDesign(count=count / count.mean())
        (less,) = model.under(design).estimate([metric], Detail.VALUE)
        assert influence[start] == pytest.approx(
            (found.value - less.value) / left, abs=0.06 * np.abs(influence).max()
        )


@pytest.mark.parametrize("name", [*names(catalogue=CLASSES), *AVERAGED])
def test_the_influence_on_a_metric_of_classes_is_the_jackknifes(name):
    truth = np.random.default_rng(1).choice(4, 120, p=[0.1, 0.2, 0.3, 0.4])
    p = softmax(np.random.default_rng(2).normal(size=(120, 4)) + np.eye(4)[truth], axis=1)
    model = ClassSample(range(4), ClassColumns(truth, scores=p))
    assert agree(*influence_and_jackknife(model, CLASSES[name.replace("@5", "@2")]))


@pytest.mark.parametrize("name", [*names(catalogue=CLASSES), *AVERAGED])
def test_the_same_holds_with_invalid_answers_uneven_grades_and_a_background(name):
    random = np.random.default_rng(3)
    truth = random.choice(4, 120, p=[0.1, 0.2, 0.3, 0.4])
    p = softmax(random.normal(size=(120, 4)) + np.eye(4)[truth], axis=1)
    said = np.where(random.random(120) < 0.2, 4, p.argmax(1))
    model = ClassSample([1, 2, 5, 6], ClassColumns(truth, {}, said, p), background=[3])
    assert agree(*influence_and_jackknife(model, CLASSES[name.replace("@5", "@2")]))


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("name", [*names(catalogue=LABELS), *AVERAGED])
def test_the_influence_on_a_metric_of_labels_is_the_jackknifes(name, gaps):
    truth, p = (each.reshape(-1, 3) for each in sample(240))
    known = np.arange(240).reshape(-1, 3) % 4 > 0 if gaps else None
    model = LabelSample(range(3), ClassColumns(truth, scores=p, known=known), threshold=0.5)
    assert agree(*influence_and_jackknife(model, LABELS[name]))


@pytest.mark.parametrize("name", [x for x in names(catalogue=RANKINGS) if RANKINGS[x].sampled])
def test_the_error_of_a_ranking_metric_is_the_jackknifes(name):
    import rocsweep as rs

    random = np.random.default_rng(0)
    qrels = [{doc: doc % 3 for doc in random.permutation(12)[:8].tolist()} for _ in range(30)]
    run = [random.permutation(12)[:9].tolist() for _ in qrels]
    found = rs.rank(qrels, run, metrics=name)[name]
    less = [
        rs.rank(qrels[:at] + qrels[at + 1 :], run[:at] + run[at + 1 :], metrics=name)[name].value
        for at in range(30)
    ]
    assert found.se == pytest.approx(np.sqrt(29 * np.var(less)), rel=0.02)
