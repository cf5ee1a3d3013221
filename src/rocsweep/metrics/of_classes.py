"""Metrics of several classes or labels that are not averages of a two-class metric."""

from collections.abc import Callable

import numpy as np

from rocsweep.core import threads
from rocsweep.core.counts import Counts, tally
from rocsweep.core.ordering import pick
from rocsweep.core.parts import Parts
from rocsweep.core.probability import sigmoid
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import of_counts as counts
from rocsweep.metrics.averages import Average, Forecasts, Predictions, mean, ratio_of_means
from rocsweep.metrics.catalogue import Declarer, Section
from rocsweep.metrics.kinds import (
    FROM_ZERO,
    SIGNED,
    Need,
    PairMetric,
    PooledMetric,
    PredictionMetric,
)
from rocsweep.metrics.of_probabilities import (
    PROBABILITIES,
    expected_calibration_error,
    surprise,
    surprise_of_odds,
)
from rocsweep.metrics.ratio import Pooled, Proportion, Ratio

CLASS_SECTION = Section(
    "several classes",
    "Any metric above also works for each class, or averaged with _macro, _micro or _weighted, "
    "as in f1_macro.",
)
LABEL_SECTION = Section("several labels", "The averages work here too.")
of_tables = Declarer(CLASS_SECTION, PooledMetric)
of_rows = Declarer(CLASS_SECTION, PredictionMetric)
of_pairs = Declarer(CLASS_SECTION, PairMetric)
of_labels = Declarer(LABEL_SECTION, PredictionMetric)

_GRADES = Need.DECISIONS | Need.CLASS_ORDER


@of_tables("accuracy", matched=True, flattered=True)
def accuracy() -> Pooled:
    """The share of all cases whose class was predicted correctly.

    When the classes are of similar size and all errors cost the same.
    """
    return Pooled(
        lambda c: (c.tp, c.positives), lambda hits, n: Proportion(hits, n, counts.NO_ROWS)
    )


@of_tables("error_rate", better="lower", matched=True, flattered=True)
def error_rate() -> Pooled:
    """The share of all cases whose class was predicted wrongly.

    In place of an accuracy that is close to 1.
    """
    return Pooled(lambda c: (c.fn, c.positives), accuracy().finish)


@of_tables("balanced_accuracy", classes_alike=True)
def balanced_accuracy() -> Pooled:
    """The mean recall of the classes that occur.

    In place of accuracy when some classes are rare.
    """

    def terms(c: Counts) -> tuple[Numbers, Numbers]:
        occurs = c.positives.real > 0
        return np.where(occurs, counts.recall(c).value, 0), occurs

    return Pooled(terms, lambda recalls, classes: Ratio(recalls, classes, counts.NO_ROWS))


def _shares(c: Counts) -> Counts:
    """All classes' tables on the very same scale, though rounding makes their totals differ."""
    return c.shares(np.max(c.total.real, axis=-1, keepdims=True))


def _margins(c: Counts) -> tuple[Numbers, ...]:
    """Agreement beyond chance, and the room for it that each pair of margins leaves."""
    c = _shares(c)
    beyond_chance = c.tp * c.tn - c.fp * c.fn
    return beyond_chance, c.positives * c.negatives, c.flagged * c.cleared, c.positives * c.cleared


@of_tables("mcc", range=SIGNED)
def mcc() -> Pooled:
    """Gorodkin's correlation between true and predicted class; Matthews' for two classes.

    For one number that is high only when every class does well.
    """

    def terms(c: Counts) -> tuple[Numbers, ...]:
        shares = _shares(c)
        return *_margins(c)[:3], shares.flagged, shares.fn - shares.fp

    def finish(both: Numbers, t: Numbers, p: Numbers, valid: Numbers, invalid: Numbers) -> Ratio:
        """Invalid answers are one more class that is predicted: the misses that are no alarms."""
        invalid = invalid - invalid.real * (invalid.real < 1e-12)  # Rounding must not invent any.
        return Ratio(both, np.sqrt(t * (p + valid * invalid)), "truth or prediction is constant")

    return Pooled(terms, finish)


@of_tables("kappa", range=SIGNED)
def kappa() -> Pooled:
    """Cohen's kappa: agreement beyond chance, as a share of the most that is possible.

    To compare two raters, or a model with a rater.
    """
    undefined = "truth and prediction are all the same class"
    return Pooled(_margins, lambda both, _t, _p, room: Ratio(both, room, undefined))


@of_rows("kappa_linear", range=SIGNED, needs=_GRADES)
def kappa_linear(rows: Parts[Predictions]) -> Average:
    """Kappa in which an error costs the number of grades that it is off by.

    For ordered classes. Text classes need their order given in `classes`.
    """

    def distance_to(grades: Array, tallies: Array) -> Array:
        below, moment = tallies.cumsum(-1), (tallies * grades).cumsum(-1)
        return np.asarray(grades * (2 * below - below[..., -1:]) + moment[..., -1:] - 2 * moment)

    return _weighted_kappa(rows, 1, distance_to)


@of_rows("kappa_quadratic", range=SIGNED, needs=_GRADES)
def kappa_quadratic(rows: Parts[Predictions]) -> Average:
    """Kappa in which an error costs the square of the number of grades that it is off by.

    For ordered classes, when far misses are much worse than near ones.
    """

    def distance_to(grades: Array, tallies: Array) -> Array:
        mass = tallies.sum(-1, keepdims=True)
        offset = grades - np.nan_to_num((tallies * grades).sum(-1, keepdims=True) / mass)
        return np.asarray(mass * offset**2 + (tallies * offset**2).sum(-1, keepdims=True))

    return _weighted_kappa(rows, 2, distance_to)


def _weighted_kappa(
    rows: Parts[Predictions], power: int, distance_to: Callable[[Array, Array], Array]
) -> Average:
    """Cohen (1968). `distance_to` gives each grade's total cost against a tally of grades.

    An invalid answer counts as the grade farthest from the truth.
    """

    def graded(p: Predictions) -> tuple[Array, Array, Array]:
        """The grades, and each row's prediction among them and cost."""
        grades = np.arange(float(p.classes)) if p.grades is None else p.grades - p.grades[0]
        farthest = np.where(2 * grades[p.truth] > grades[-1], 0, p.classes - 1)
        predicted = np.where(p.predicted == p.classes, farthest, p.predicted)
        return grades, predicted, np.abs(grades[p.truth] - grades[predicted]) ** power

    def sums(p: Predictions) -> list[Numbers]:
        grades, predicted, cost = each_row(p)
        true, said = (tally(codes, p.classes, p.design.mass) for codes in (p.truth, predicted))
        return [
            true,
            said,
            distance_to(grades, true),
            distance_to(grades, said),
            p.design.sums(cost)[0],
        ]

    each_row = rows.remembered(graded)
    *tallies, cost = rows.total(sums)
    mass = np.sum(tallies[0], -1, keepdims=True)
    true, _, to_true, to_said = (each / mass for each in tallies)
    observed, expected = np.expand_dims(cost, -1) / mass, (true * to_said).sum(-1, keepdims=True)

    def deviation(p: Predictions) -> Array:
        _, predicted, cost = each_row(p)
        chance = pick(to_said, p.truth) + pick(to_true, predicted)
        return np.asarray((observed * (chance / expected - 1) - cost) / expected)

    undefined = "truth and prediction are all the same class"
    return Average((1 - observed / expected)[..., 0][()], deviation, undefined)


def rivals(scores: Array, own: Array) -> tuple[Array, Array]:
    """For each row, how many classes score above its own score, and how many score the same."""

    def count(rows: slice) -> list[Array]:
        block, mine = scores[..., rows, :], own[..., rows, None]
        return [
            np.einsum("...k->...", side, dtype=np.int32) for side in (block > mine, block == mine)
        ]

    above, level = np.concatenate(threads.in_blocks(count, own.shape[-1]), axis=-1)
    return above, level


@of_rows("accuracy@{n}", needs=Need.SCORES)
def accuracy_at(rows: Parts[Predictions], n: int = 5) -> Average:
    """The share of cases whose true class is among the n with the highest scores.

    When the user picks from a short list. A tie at the cut gives the expected value.
    """

    def credit(p: Predictions) -> Array:
        assert p.scores is not None
        above, level = rivals(p.scores, p.own())
        return np.asarray(np.clip((min(n, p.classes) - above) / level, 0, 1))

    return mean(rows, credit)


@of_rows("log_loss", range=FROM_ZERO, better="lower", needs=PROBABILITIES)
def log_loss(rows: Parts[Predictions]) -> Average:
    """The mean of minus the log of the probability given to the true class.

    When confident mistakes must cost dearly. One certain mistake makes it infinite.
    """
    return mean(
        rows, lambda p: surprise_of_odds(p.own()) if p.logits else surprise(p.own().clip(0, 1))
    )


@of_rows("brier", range=(0, 2), better="lower", needs=PROBABILITIES)
def brier(rows: Parts[Predictions]) -> Average:
    """The mean squared distance between the probabilities and the outcome, summed over classes.

    For one bounded number that rewards both ranking and calibration.
    """

    def distance(p: Predictions) -> Array:
        assert p.scores is not None
        scores = sigmoid(p.scores) if p.logits else p.scores
        own = p._replace(scores=scores).own().astype(np.float64)
        squares = np.einsum("...k,...k->...", scores, scores, dtype=np.float64)
        return np.asarray(np.maximum(squares - 2 * own + 1, 0))

    return mean(rows, distance)


@of_rows("ece", better="lower", needs=PROBABILITIES)
def top_label_ece(rows: Parts[Predictions]) -> Average:
    """The calibration error of the highest probability, as the chance that its class is right.

    To ask whether a model's confidence can be believed. `ece_per_class` takes each class's own.
    """

    def forecasts(p: Predictions) -> Forecasts:
        assert p.scores is not None
        top = p.scores.max(-1)
        confidence = sigmoid(top) if p.logits else top.clip(0, 1)
        return Forecasts(p.predicted == p.truth, confidence, p.design)

    of_top = rows.remembered(forecasts)
    return expected_calibration_error(rows.map(of_top)).through(of_top)


@of_pairs("auc_ovo", aliases=("auc_ovo_macro", "hand_till"))
def auc_ovo(first: Array, second: Array) -> Array:
    """Hand and Till's M: the mean AUC over all pairs of classes.

    For an AUC that does not depend on the sizes of the classes.
    """
    return (first > 0) & (second > 0)  # what a pair of classes of these sizes counts for


@of_pairs("auc_ovo_weighted")
def auc_ovo_weighted(first: Array, second: Array) -> Array:
    """The mean AUC over all pairs of classes, each pair counting by its number of cases.

    When common classes matter more.
    """
    return np.where(auc_ovo(first, second), first + second, 0)


@of_labels("hamming_loss", better="lower")
def hamming_loss(rows: Parts[Predictions]) -> Average:
    """The share of all label decisions that are wrong.

    When every label of every case matters equally.
    """

    def wrong(p: Predictions) -> Array:
        apart = p.truth != p.predicted
        return np.asarray(np.count_nonzero(apart if p.known is None else apart & p.known, axis=-1))

    def decisions(p: Predictions) -> Array:
        if p.known is None:
            return np.full(p.truth.shape[:-1], p.truth.shape[-1])
        return np.asarray(p.known.sum(-1))

    return ratio_of_means(rows, wrong, decisions)


@of_labels("subset_accuracy", matched=True)
def subset_accuracy(rows: Parts[Predictions]) -> Average:
    """The share of cases with every label right.

    When a partly right answer is of no use.
    """
    return mean(
        rows, lambda p: (p.truth == p.predicted).all(-1, where=True if p.known is None else p.known)
    )
