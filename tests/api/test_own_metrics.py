"""Metrics that users declare get all that the built-in ones get."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import close, numbers, sample

import rocsweep as rs
from rocsweep.sklearn import scorer

TRUTH, SCORE = sample(400)
RANDOM = np.random.default_rng(1)
FRAME = pl.DataFrame(
    {
        "y": TRUTH,
        "a": SCORE,
        "b": np.clip(SCORE + RANDOM.normal(0, 0.2, 400), 0, 1).round(1),
        "amount (EUR)": RANDOM.exponential(9, 400),
        "latency": RANDOM.normal(50, 5, 400),
        "g": RANDOM.integers(0, 3, 400),
        "patient": np.arange(400) // 4,
    }
)
DESIGNS = [
    {},
    {"by": "g"},
    {"by": "patient"},
    {"fold": "g"},
    {"cluster": "patient"},
    {"weight": "latency"},
    {"prevalence": 0.1},
    {"interval": "bootstrap", "replicates": 50},
]


@rs.metric("profit", better="higher")
def profit(c):
    """Five for each hit, less one for each false alarm, per case."""
    return (5 * c.tp - c.fp) / c.total


@rs.metric("dice", better="higher", range=(0, 1))
def dice(c):
    return np.abs(np.maximum(2 * c.tp, 0) / (2 * c.tp + c.fp + c.fn))


@rs.metric("squared_error", better="lower", range=(0, 1), of="rows")
def squared_error(truth, score):
    return (score - truth) ** 2


@rs.metric("delay", better="lower", of="rows")
def delay(latency):
    return latency


@rs.metric("saved", better="higher", of="rows")
def saved(truth, predicted, amount="amount (EUR)"):
    return predicted * np.where(truth, amount, -4)


def test_the_example_gets_the_error_of_a_mean():
    each = np.where(SCORE >= 0.5, np.where(TRUTH, 5, -1), 0)
    found = rs.evaluate(truth=TRUTH, score=SCORE, metrics=[profit])["profit"]
    reach = stats.norm.ppf(0.975) * each.std() / 20
    assert [found.value, found.se] == close([each.mean(), each.std() / 20], 1e-7)
    assert found.high - found.low == pytest.approx(2 * reach, rel=0.01)


@pytest.mark.parametrize("design", DESIGNS, ids=str)
@pytest.mark.parametrize(("own", "built_in"), [(dice, "f1"), (squared_error, "brier")])
def test_a_copy_of_a_built_in_metric_gets_its_intervals_and_tests(own, built_in, design):
    found, known = (
        rs.evaluate(FRAME, truth="y", score=["a", "b"], metrics=[x], **design)
        for x in (own, built_in)
    )
    assert numbers(found) == close(numbers(known), 1e-6)
    assert found.comparisons["p"].to_numpy() == close(known.comparisons["p"].to_numpy(), 1e-6)


def test_it_is_averaged_over_classes_gated_and_read_off_sweeps():
    data = {"truth": FRAME["g"], "predicted": FRAME["patient"] % 3}
    found = rs.evaluate(**data, metrics=[dice, "dice_macro", "dice_micro"])
    assert numbers(found) == close(
        numbers(rs.evaluate(**data, metrics="f1,f1_macro,f1_micro")), 1e-6
    )
    assert rs.evaluate(truth=TRUTH, score=SCORE, at_least={profit: 0.5}).gate
    sweep = rs.sweep(TRUTH, SCORE)
    assert sweep.at(0.5)[dice] == close(sweep.at(0.5)["f1"])
    assert sweep.curve("fpr", dice).y == close(sweep.curve("fpr", "f1").y)


@pytest.mark.parametrize("interval", ["auto", "bootstrap"])
@pytest.mark.parametrize(
    "output", [{"score": "b"}, {"truth": "g", "predicted": FRAME["patient"] % 3}]
)
def test_the_mean_of_a_column_has_the_standard_error_of_a_mean(interval, output):
    found = rs.evaluate(FRAME, **{"truth": "y", **output}, metrics=delay, interval=interval)[delay]
    assert found.value == close(FRAME["latency"].mean())
    assert found.se == pytest.approx(stats.sem(FRAME["latency"]), rel=0.05)


def test_the_bootstrap_sees_a_column_however_many_rows_there_are():
    (truth, score), latency = sample(9000, digits=1), RANDOM.normal(size=9000)
    data = {"data": {"latency": latency}, "truth": truth, "score": score, "metrics": delay}
    assert rs.evaluate(**data, interval="bootstrap", replicates=400)[delay].se == pytest.approx(
        stats.sem(latency), rel=0.1
    )


def test_it_chooses_the_threshold_that_a_search_finds():
    flagged, amount = SCORE[:, None] <= SCORE, FRAME["amount (EUR)"].to_numpy()
    for metric, worth in ((profit, np.where(TRUTH, 5, -1)), (saved, np.where(TRUTH, amount, -4))):
        result, means = (
            rs.threshold(FRAME, truth="y", score="a", maximize=metric),
            flagged @ worth / 400,
        )
        assert result[metric].value == close(means.max())
        assert means[result["threshold"].value == SCORE] == close(means.max())
        assert means.max() - 0.5 < result.group("out-of-bag")[metric].value < means.max()


def test_its_result_pickles_and_reports_its_definition(tmp_path):
    result = pickle.loads(pickle.dumps(rs.evaluate(truth=TRUTH, score=SCORE, metrics=[profit])))
    result.report(tmp_path / "report.html")
    assert "Five for each hit" in (tmp_path / "report.html").read_text()


def test_it_is_a_scorer():
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression().fit(SCORE[:, None], TRUTH)
    assert scorer(dice)(model, SCORE[:, None], TRUTH) == close(
        scorer("f1")(model, SCORE[:, None], TRUTH)
    )


@pytest.mark.parametrize(
    ("traits", "function", "message"),
    [
        ({"better": "lowr"}, lambda c: c.tp, "'higher', 'lower' or None"),
        ({"name": "AUC"}, lambda c: c.tp, "already"),
        ({"name": "a,b"}, lambda c: c.tp, "letters, digits"),
        ({"range": (1, 0)}, lambda c: c.tp, "least and the most"),
        ({"range": (0, 1)}, lambda c: c.tp, "outside its `range`"),
        ({}, lambda c: max(c.tp, c.fp), "np.maximum"),
        ({}, lambda c: c.hits, "no attribute 'hits'"),
        ({}, lambda c: None, "returned object"),
        ({}, lambda c: c.tp / np.max(c.total), "mixes several tables"),
        ({"of": "rows"}, lambda score: score - score.mean(), "mixes several rows"),
        ({"of": "rows"}, lambda: 1, "takes nothing"),
    ],
)
def test_a_bad_declaration_is_refused_at_once(traits, function, message):
    with pytest.raises(rs.InputError, match=message):
        rs.metric(**{"name": "mine", "better": "higher", **traits})(function)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: rs.evaluate(truth=TRUTH, score=SCORE, metrics=delay),
            "needs the column 'latency'",
        ),
        (
            lambda: rs.evaluate(FRAME.drop("latency"), truth="y", score="a", metrics=delay),
            "no column",
        ),
        (
            lambda: rs.evaluate(truth=TRUTH, predicted=TRUTH, metrics=squared_error),
            "hard predictions",
        ),
        (
            lambda: rs.evaluate(truth=TRUTH, score=SCORE * 3, metrics=squared_error),
            "outside its `range`",
        ),
        (lambda: rs.evaluate(truth=TRUTH, score=SCORE, metrics=[len]), "@rs.metric"),
        (
            lambda: rs.threshold(FRAME, truth="y", score="a", minimize=delay),
            "delay is not a metric of",
        ),
        (lambda: rs.rank([["a"]], [["a"]], metrics=[profit]), "profit is a metric of classifiers"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(call, message):
    with pytest.raises(rs.InputError, match=message):
        call()
