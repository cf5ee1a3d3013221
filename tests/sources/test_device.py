"""The GPU's code, on a real GPU if there is one, and on PyTorch's tensors in memory."""

import numpy as np
import pandas as pd
import pytest
from support import close, sample

import rocsweep as rs
from rocsweep.metrics import of_scores
from rocsweep.sources import device


@pytest.fixture(params=["torch", "torch on a GPU", "cupy"])
def move(request, monkeypatch):
    if request.param == "cupy":
        return pytest.importorskip("cupy").asarray
    torch = pytest.importorskip("torch")
    if request.param == "torch":
        monkeypatch.setattr(device, "on_gpu", torch.is_tensor)
        return torch.asarray
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return lambda values: torch.asarray(values, device="cuda")


@pytest.mark.parametrize("labels", [(False, True), (0, 1), (-1.0, 1.0)])
@pytest.mark.parametrize("digits", [1, None])
@pytest.mark.parametrize("weighted", [False, True])
def test_areas_on_the_device_equal_the_hosts(move, labels, digits, weighted):
    truth, score = sample(500, digits=digits)
    arrays = [
        np.array(labels)[truth.astype(int)],
        score.astype("f4") - 0.5,
        np.arange(500) % 4 / 3 if weighted else None,
    ]
    moved = [each if each is None else move(each) for each in arrays]
    known = rs.sweep(*arrays[:2], weight=arrays[2])
    assert device.area_of(*moved[:2], None, moved[2], of_scores.auc()) == close(known["auc"])
    assert rs.auc(*moved[:2], weight=moved[2], positive=labels[0]) == close(1 - known["auc"])
    assert rs.average_precision(*moved[:2], weight=moved[2]) == close(known["ap"])
    assert rs.sweep(*moved[:2], weight=moved[2]).roc().y == close(known.roc().y)
    assert rs.evaluate(truth=moved[0], score=moved[1], weight=moved[2])["auc"].value == close(
        known["auc"]
    )


@pytest.mark.parametrize("classes", [2, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_confusion_and_one_against_rest_equal_the_hosts(move, classes, weighted):
    random = np.random.default_rng(0)
    truth, scores = random.integers(classes, size=300), random.normal(size=(300, classes)).round(1)
    weight = random.random(300) if weighted else None
    moved = weight if weight is None else move(weight)
    assert device.each_class(move(truth), move(scores), moved, of_scores.auc()) is not None
    assert device.cells(move(truth), move(truth), moved) is not None
    assert rs.auc_ovr(move(truth), move(scores), weight=moved, average=None) == close(
        rs.auc_ovr(truth, scores, weight=weight, average=None)
    )
    found, known = (
        rs.confusion(move(truth), move(scores.argmax(1)), weight=moved),
        rs.confusion(truth, scores.argmax(1), weight=weight),
    )
    assert (found.matrix, found.matrix.dtype, found.classes) == (
        close(known.matrix),
        known.matrix.dtype,
        known.classes,
    )


@pytest.mark.parametrize(
    ("truth", "score", "message"),
    [
        ([0, 1], [0.5, np.nan], "row 1"),
        ([1, 2], [0.1, 0.2], "`positive`"),
        ([0, 1, 2], [1.0, 2, 3], "two classes"),
        ([0, 1], [1.0], "rows differ"),
    ],
)
def test_bad_input_gets_the_usual_message(move, truth, score, message):
    with pytest.raises(rs.InputError, match=message):
        rs.auc(move(np.array(truth)), move(np.array(score)))


def test_bfloat16_with_gradients_stays_on_the_device(move):
    if not hasattr(score := move(np.array([1.0, 4, 8, 8])), "bfloat16"):
        pytest.skip("it is PyTorch's")
    assert (
        device.area_of([0, 1, 0, 1], score.bfloat16().requires_grad_(), None, None, of_scores.auc())
        == 0.625
    )


def test_truth_and_weights_on_the_host_are_read_as_they_are_there(move):
    truth, score = sample()
    weight, index = np.linspace(1, 2, 300), np.arange(300)[::-1]
    for kind in (list, np.ma.array, lambda values: pd.Series(values, index)):
        found = rs.auc(kind(truth), move(score), weight=kind(weight))
        assert found == close(rs.auc(truth, score, weight=weight))
    with pytest.raises(rs.InputError, match="missing"):
        rs.auc(np.ma.array(truth, mask=index == 3), move(score))
    with pytest.raises(rs.InputError, match="indexes"):
        rs.auc(pd.Series(truth), move(score), weight=pd.Series(weight, index))
