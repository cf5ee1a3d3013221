"""`rocsweep.sklearn` gives what scikit-learn gives, or raises what it raises."""

import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics as theirs
from sklearn.datasets import load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from support import close

from rocsweep import InputError
from rocsweep import sklearn as ours

FUNCTIONS = [name for name in ours.__all__ if name != "scorer"]
OF_SCORES = {
    "roc_curve",
    "roc_auc_score",
    "precision_recall_curve",
    "average_precision_score",
    "det_curve",
}
OF_SCORES |= {"top_k_accuracy_score", "log_loss", "brier_score_loss"}
LABELS = [
    [0, 1, 2, 3],
    [-1, 1, 4, 7],
    [1, 2, 3, 4],
    ["a", "b", "c", "D"],
    [0.0, 1.0, 2.0, 3.0],
    [False, True],
]
OPTIONS = {
    "average": [
        None,
        "binary",
        "micro",
        "macro",
        "macro",
        "weighted",
        "weighted",
        "samples",
        "wrong",
    ],
    "zero_division": ["warn", 0, 1, np.nan],
    "beta": [0, 0.5, 2, np.inf],
    "drop_intermediate": [True, False],
    "adjusted": [True, False],
    "samplewise": [True, False],
    "weights": [None, "linear", "quadratic"],
    "max_fpr": [None, None, 0.3, 1],
    "multi_class": ["raise", "ovr", "ovr", "ovo"],
    "k": [1, 2, 3],
    "digits": [2, 4],
    "output_dict": [True, False],
    "scale_by_half": ["auto", True, False],
    "replace_undefined_by": [0.0],
}


def outcome(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return function(*arguments, **options)
        except (ValueError, TypeError, NotImplementedError) as error:
            return error


def assert_same(found, known, tolerance):
    if isinstance(known, Exception):
        assert isinstance(
            found,
            next(
                kind
                for kind in (ValueError, TypeError, NotImplementedError)
                if isinstance(known, kind)
            ),
        ), known
    elif isinstance(found, Exception):
        raise found
    elif isinstance(known, dict | tuple):
        assert type(found) is type(known)
        keys = list(known) if isinstance(known, dict) else range(len(known))
        assert len(found) == len(known)
        for key in keys:
            assert_same(found[key], known[key], tolerance)
    elif known is None or isinstance(known, str):
        assert found == known
    else:
        assert np.shape(found) == np.shape(known)
        assert isinstance(found, np.ndarray if np.ndim(known) else float)
        np.testing.assert_allclose(found, known, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signatures_are_the_same(name):
    def shape(module):
        return [
            (p.name, p.kind, repr(p.default))
            for p in inspect.signature(getattr(module, name)).parameters.values()
        ]

    assert shape(ours) == shape(theirs)
    assert pickle.loads(pickle.dumps(getattr(ours, name))) is getattr(ours, name)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "auc"])
@settings(max_examples=200)
@given(seed=st.integers(0, 10**9))
def test_results_are_the_same_across_options_and_input_types(name, seed):
    random = np.random.default_rng(seed)

    def pick(options):
        return options[random.integers(len(options))]

    size, kind = pick([1, 3, 12, 40, 300]), pick(["binary", "binary", "classes", "labels"])
    labels = sorted(pick(LABELS)[: 2 if kind == "binary" else pick([3, 4])])
    container, floats = (
        pick([np.array, np.array, list, pd.Series, pl.Series]),
        pick(["f8", "f8", "f4"]),
    )
    if kind == "labels":
        labels, container = (
            [0, 1, 2],
            pick([np.array, list, pd.DataFrame, *[sparse.csr_array] * (name not in OF_SCORES)]),
        )
        truth, said = (container(random.integers(2, size=(size, 3)).tolist()) for _ in "ab")
    else:
        truth, said = (container([pick(labels) for _ in range(size)]) for _ in "ab")
    if name in OF_SCORES:
        levels = random.integers(1, pick([4, 100]), (size, len(labels)))
        said = (levels / levels.sum(1, keepdims=True)).astype(floats)
        said = said[:, 1] if kind == "binary" and random.random() < 0.85 else said
    choices = OPTIONS | {
        "normalize": [None, "true", "pred", "all"] if name == "confusion_matrix" else [True, False],
        "sample_weight": [
            random.integers(1, 9, size) / 4,
            random.integers(1, 4, size),
            (np.arange(size) + 1) % 3,
        ],
        "labels": [labels, labels, labels[::-1], labels[1:]],
        "pos_label": labels,
    }
    parameters = inspect.signature(getattr(theirs, name)).parameters
    options = {
        key: pick(choices[key])
        for key in parameters
        if key in choices and (random.random() < 0.55 or key == "beta")
    }
    if kind == "labels" and name.endswith("_loss"):  # scikit-learn fails there in various ways.
        options.pop("labels", None)
    known = outcome(getattr(theirs, name), truth, said, **options)
    found = outcome(getattr(ours, name), truth, said, **options)
    if isinstance(known, str) and known != found and "sample_weight" not in options:
        # scikit-learn prints the support as floats when no prediction is right.
        assert theirs.accuracy_score(truth, said) == 0
        assert found.split() == [word.removesuffix(".0") for word in known.split()]
    else:
        assert_same(found, known, 1e-5 if floats == "f4" else 1e-9)


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), max_size=12),
    st.sampled_from([0, 1, -1]),
)
def test_the_trapezoid_rule_is_the_same(tiny_blocks, points, order):
    x, y = np.reshape(sorted(points)[::order] if order else points, (-1, 2)).T
    assert_same(outcome(ours.auc, x, y), outcome(theirs.auc, x, y), 1e-12)


@pytest.mark.parametrize(
    "arguments",
    [
        ([0, 1], [0.5, np.nan]),
        ([0, 1], [0.5, np.inf]),
        ([0, 1], [0.5]),
        ([], []),
        ([0.5, 1], [0, 1]),
        ([0, None], [0, 1]),
    ],
)
@pytest.mark.parametrize(
    "name", ["roc_auc_score", "accuracy_score", "log_loss", "roc_curve", "f1_score"]
)
def test_bad_input_is_a_value_error(name, arguments):
    assert isinstance(outcome(getattr(ours, name), *arguments), ValueError)


def test_undefined_values_warn_in_scikit_learns_category():
    from sklearn.exceptions import UndefinedMetricWarning

    with pytest.warns(UndefinedMetricWarning):
        assert ours.precision_score([0, 1], [0, 0]) == 0


@pytest.mark.parametrize(
    ("name", "known", "model"),
    [
        ("auc", "roc_auc", LinearSVC()),
        ("ap", "average_precision", GaussianNB()),
        ("f1", "f1", GaussianNB()),
        ("brier", "neg_brier_score", LogisticRegression()),
    ],
)
def test_scorers_agree_with_scikit_learns(name, known, model):
    scores = cross_validate(
        model, *make_classification(random_state=0), scoring={"a": ours.scorer(name), "b": known}
    )
    assert scores["test_a"] == close(scores["test_b"])


def test_scorers_serve_several_classes():
    scoring = {
        "a": ours.scorer("auc_macro"),
        "b": "roc_auc_ovr",
        "c": ours.scorer("mcc"),
        "d": "matthews_corrcoef",
    }
    scores = cross_validate(GaussianNB(), *load_wine(return_X_y=True), scoring=scoring)
    assert [*scores["test_a"], *scores["test_c"]] == close([*scores["test_b"], *scores["test_d"]])


def test_a_scorer_works_in_a_parallel_search():
    X, y = make_classification(200, random_state=0)
    found = [
        GridSearchCV(
            LogisticRegression(),
            {"C": [0.01, 1]},
            scoring=ours.scorer("recall@fpr=0.1"),
            n_jobs=jobs,
            error_score="raise",
        )
        .fit(X, np.where(y, "yes", "no"))
        .best_score_
        for jobs in (1, 2)
    ]
    assert 0.5 < found[0] == found[1] <= 1
    with pytest.raises(InputError, match="Did you mean"):
        ours.scorer("recal")
