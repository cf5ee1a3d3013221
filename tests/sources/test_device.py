"""The GPU's code, on a real GPU if there is one, and on arrays that only follow the standard."""

import array_api_strict as strict
import numpy as np
import pandas as pd
import pytest
from support import close, midpoint_precision, names, plain_midpoint_precision, sample

import rocsweep as rs
from rocsweep.metrics import of_scores
from rocsweep.sources import device


@pytest.fixture(params=["strict", "torch", "torch on a GPU", "cupy"])
def move(request, monkeypatch):
    if request.param == "strict":
        monkeypatch.setattr(
            device, "on_gpu", lambda x: type(x).__module__.startswith("array_api_strict")
        )
        return strict.asarray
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
def test_a_sweep_on_the_device_equals_the_hosts(move, labels, digits, weighted):
    truth, score = sample(500, digits=digits)
    arrays = [
        np.array(labels)[truth.astype(int)],
        score.astype("f4") - 0.5,
        np.arange(500) % 4 / 3 if weighted else None,
    ]
    moved = [each if each is None else move(each) for each in arrays]
    found, known = rs.sweep(*moved[:2], weight=moved[2]), rs.sweep(*arrays[:2], weight=arrays[2])
    assert rs.auc(*moved[:2], weight=moved[2]) == close(known["auc"])
    assert rs.average_precision(*moved[:2], weight=moved[2]) == close(known["ap"])
    assert found.at(0.1).matrix == close(known.at(0.1).matrix)
    assert [found[name] for name in ("auc", "ap", "gini")] == close(
        [known[name] for name in ("auc", "ap", "gini")]
    )
    assert "on_host" not in vars(found.blocks)
    assert [found[name] for name in names("scores")] == close(
        [known[name] for name in names("scores")]
    )
    assert found.roc().y == close(known.roc().y)


@pytest.mark.parametrize("portable", [False, True])
def test_a_new_area_is_right_on_ties(move, portable):
    truth, score = sample(300, digits=1)
    sweep = rs.sweep(move(truth), move(score))
    assert sweep[midpoint_precision(portable=portable)] == close(
        plain_midpoint_precision(truth, score)
    )
    assert ("on_host" in vars(sweep.blocks)) != portable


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


def test_bfloat16_with_gradients_stays_on_the_device(monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(device, "on_gpu", torch.is_tensor)
    sweep = rs.sweep(
        [0, 1, 0, 1], torch.tensor([1, 4, 8, 8], dtype=torch.bfloat16, requires_grad=True)
    )
    assert isinstance(sweep.blocks, device.OnDevice)
    assert sweep["auc"] == 0.625


def test_truth_and_weights_on_the_host_are_read_as_they_are_there(move):
    truth, score = sample()
    weight, index = np.linspace(1, 2, 300), np.arange(300)[::-1]
    for kind in (list, np.ma.array, lambda values: pd.Series(values, index)):
        found = rs.auc(kind(truth), move(score), weight=kind(weight))
        assert found == close(rs.auc(truth, score, weight=weight))
    with pytest.raises(rs.InputError, match="missing"):
        rs.auc(np.ma.array(truth, mask=index == 3), move(score))
