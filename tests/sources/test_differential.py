"""Random options, hostile orders and small batches: every engine has one result, or one error."""

import os
import random
import re
from functools import partial

import pytest
from engines import (
    BINARY,
    assert_same,
    data,
    in_memory,
    in_small_pieces,
    missed,
    on_disk,
    on_spark,
    session,
)
from support import names

import rocsweep as rs

TWO_CLASSES = [
    [{}, {}, {"truth": "unsure", "exclude": "unclear"}, {"truth": "unsure", "rest": True}],
    [
        {"score": "smooth"},
        {"score": ["near", "smooth"]},
        {"score": ["tied", "near"], "baseline": "near", "no_worse": {"auc": 0.02}},
        {"score": ["smooth", "gaps"], "lower": "gaps"},
        {"score": "smooth", "predicted": "test"},
        {"score": "wild"},
        {"probabilities": "q_*"},
        {"probabilities": ["smooth", "near"]},
        {"score": "lab", "threshold": 0.4},
        {"score": "near", "threshold": [0.3, 0.6]},
        {"score": "near", "threshold": {"north": 0.4, "south": 0.6}, "by": "g"},
        {"score": "huge", "threshold": 2**60 + 25},
        {"score": "rating", "levels": ["low", "mid", "high"], "threshold": "mid"},
        {"probabilities": {"a": "smooth", "b": "near"}, "preset": "calibration"},
        {"logits": "gaps", "metrics": "log_loss,normalized_entropy,net_benefit@0.3"},
        {"score": ["smooth", "near"], "metrics": names("scores")},
        {"score": ["smooth", "tied"], "metrics": [missed, "lr_positive"]},
    ],
    [{}, {}, {"prevalence": 0.1}],
]
CHOOSING = [
    [{"score": "smooth"}, {"score": "tied", "lower": True}, {"score": "gaps"}],
    [
        {"maximize": "f1"},
        {"maximize": "specificity", "at_least": {"sensitivity": 0.97}},
        {"maximize": "youden", "by": "g", "separately": True},
        {"fp_cost": 2, "fn_cost": "cost"},
        {"grey_zone": True, "at_least": {"sensitivity": 0.9, "specificity": 0.9}},
    ],
    [{"replicates": 20}, {"replicates": 20, "prevalence": 0.2}],
]
OTHERS = [
    [
        {"truth": "k", "predicted": ["said", "guess"]},
        {"truth": "k", "predicted": "said", "metrics": "kappa_linear,kappa_quadratic,f1_weighted"},
        {"truth": "k", "probabilities": "p_*", "logits": "z_*"},
        {
            "truth": "k",
            "probabilities": "p_*",
            "metrics": "auc_ovo,auc_micro,ap_weighted,ece,brier",
        },
        {"truth": "k", "logits": "z_*", "predicted": "said", "metrics": "accuracy@2,accuracy,auc"},
        {"truth": "typed", "predicted": "answer", "background": "cat"},
        {
            "truth": "typed",
            "predicted": "answer",
            "exclude": ["sorry", "NA"],
            "missing_wrong": True,
        },
        {"truth": "k", "predicted": "said", "exclude": "unclaer"},
        {"truth": "has_*", "probabilities": "s_*"},
        {"truth": "has_*", "probabilities": "s_*", "maximize": "f1", "replicates": 20},
        {"truth": "is_*", "probabilities": "p_*"},
        {"truth": "k", "score": "z_*", "metrics": "auc_weighted,recall"},
        {"truth": "has_*", "predicted": "says_*"},
        {"truth": "has_*", "predicted": "says_*", "missing_wrong": True},
        {"correct": ["mark", "marked"]},
    ]
]
SHARED = [
    [{}, {}, {"weight": "w"}, {"count": "c"}, {"weight": "w", "count": "c"}],
    [{}, {}, {"cluster": "user"}, {"cluster": "site"}],
    [
        {},
        {},
        {},
        {"by": "g"},
        {"by": "dose"},
        {"by": "day:month"},
        {"fold": "c"},
        {"scan": ["age", "day", "g"]},
    ],
    [{"drop_missing": True}] * 4 + [{}],
    [{}, {}, {}, {"interval": "delong"}, {"interval": None}],
]


def drawn(seed):
    """Arguments, and rows in an order that makes their batches differ."""
    choose = random.Random(seed).choice
    own = choose([TWO_CLASSES, TWO_CLASSES, TWO_CLASSES, CHOOSING, OTHERS, OTHERS])
    arguments = {} if own is OTHERS else dict(BINARY)
    for options in (*SHARED, *own):
        arguments |= choose(options)
    order = choose(["id", "y", "smooth", "typed", "dose", "gaps", "k", "day", "w", "age", "lab"])
    return data(600, seed).sort(order, descending=choose([True, False])), arguments


def outcome(evaluate, frame, arguments):
    try:
        return evaluate(frame, **arguments)
    except rs.InputError as error:  # Each engine has its own way to say where a row is.
        return re.sub(r"row \d+ .*?(?=\. |; )", "a row", str(error))


def check(evaluate, seed):
    frame, arguments = drawn(seed)
    print(arguments)
    found, known = (outcome(each, frame, arguments) for each in (evaluate, in_memory))
    if isinstance(found, str) or isinstance(known, str):
        assert found == known
    else:
        assert_same(found, known)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROCSWEEP_TRIALS", 90))))
def test_the_disk_agrees_with_memory(seed, tmp_path, monkeypatch):
    in_small_pieces(monkeypatch)
    check(partial(on_disk, ("parquet", "csv", "lazy")[seed % 3], tmp_path), seed)


@pytest.mark.xdist_group("spark")
def test_spark_agrees_with_memory(tmp_path, monkeypatch):
    in_small_pieces(monkeypatch, 8000)
    with session("local[2]") as spark:
        for seed in (2, 3, 4, 5, 8, 9):
            check(partial(on_spark, spark, tmp_path), seed)
