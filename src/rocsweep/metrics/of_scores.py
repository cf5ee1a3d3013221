"""Metrics of the order of the scores, over all thresholds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rocsweep.core.blocks import Steps, Totals
from rocsweep.core.counts import Counts
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics.catalogue import Declarer, Section
from rocsweep.metrics.kinds import FROM_ZERO, SIGNED, AreaMetric, PointMetric
from rocsweep.metrics.of_counts import (
    NO_POSITIVES,
    ONE_CLASS,
    alert_rate,
    fnr,
    fpr,
    lift,
    precision,
    prevalence,
    recall,
    specificity,
    youden,
)
from rocsweep.metrics.ratio import Ratio
from rocsweep.metrics.reductions import SLACK, TINY, Area, Best, Crossing, Influence, share_of

SECTION = Section("scores", "These need only the order of the scores.")
area = Declarer(SECTION, AreaMetric)
point = Declarer(SECTION, PointMetric)


@area("auc", aliases=("auroc", "roc_auc"), chance=0.5)
def auc() -> Area:
    """The area under the ROC curve: the chance that a positive outscores a negative.

    To judge the whole ranking, whatever the threshold and prevalence. Ties count half.
    """

    def outscored(s: Steps) -> Ratio:
        negatives = s.totals.negatives
        return Ratio(negatives + 0.5 * s.neg - s.fp, of=negatives, undefined=ONE_CLASS)

    def between(above: Array, totals: Totals, mean: Numbers) -> Array:
        positives, negatives, _ = totals
        return np.asarray(above * (1 / (positives * negatives)) - mean / negatives)

    def placements(s: Steps, mean: Numbers) -> Influence:
        """DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44:837."""
        positives, negatives, _ = s.totals
        below = outscored(s).part * (1 / (positives * negatives)) - mean / positives
        return Influence(below, between(s.tp - 0.5 * s.pos, s.totals, mean))

    return Area(
        outscored,
        ONE_CLASS,
        placements,
        within_classes=True,
        monotone=True,
        sparse=True,
        between=between,
    )


@area("average_precision", aliases=("ap",))
def average_precision() -> Area:
    """The mean, over the positives, of the precision at each one's score.

    To judge the top of the ranking when positives are rare. Guessing scores the prevalence.
    """

    def precision_there(s: Steps) -> Ratio:
        return Ratio(s.tp / (s.tp + s.fp + TINY), of=1.0, undefined=NO_POSITIVES)

    def influence(s: Steps, mean: Numbers) -> Influence:
        # A row earns its own credit, and moves the precision of every positive at or below it.
        positives, per_row = s.totals.positives, 1 / (s.tp + s.fp + TINY)
        there, pull = s.tp * per_row, per_row * (s.pos / positives)
        loss = pull * there
        return Influence((there - mean) * (1 / positives), 0.0, (pull - loss, -loss))

    def optimism(s: Steps, mean: Numbers, heavier: Numbers) -> tuple[Array, Array]:
        # Each positive counts towards its own precision; leaving it out overshoots a little. And
        # where negatives weigh more, a sample may well lack the one that would have come first.
        own = 1 if s.squares is None else s.squares[0] / s.pos
        others, there = np.maximum(s.tp - own, 0), precision_there(s).part

        def left_out(unseen: Numbers) -> Array:
            above = others + s.fp + unseen
            return np.where(above > 1e-9 * own, others / above, mean)

        return (there - left_out(0)) / 2, there - left_out(heavier / 2)

    return Area(
        precision_there,
        NO_POSITIVES,
        influence,
        optimism=optimism,
        monotone=True,
        sparse=True,
        between=lambda *_: 0.0,
    )


@area("gini", range=SIGNED)
def gini() -> Area:
    """Twice the AUC minus 1, so that guessing scores 0.

    In credit scoring, where it is the custom.
    """
    return replace(auc(), scale=2, shift=-1)


@area("auc@fpr={limit}")
def partial_auc(limit: float = 0.1) -> Area:
    """The area under the ROC curve up to a false positive rate, scaled so that guessing scores 0.5.

    When only few false alarms can be borne. The scaling is McClish's.
    """

    def room(s: Steps) -> tuple[Numbers, Numbers]:
        """The negatives still allowed at each step, and the share of the step that fits."""
        left = limit * s.totals.negatives - (s.fp - s.neg)
        left = np.where(left > SLACK * s.totals.negatives, left, 0)  # so rounding picks no side
        return left, share_of(left, s.neg)

    def outscored(s: Steps) -> Ratio:
        left, share = room(s)
        return Ratio(share * (left - share * s.neg / 2), limit * s.totals.negatives, ONE_CLASS)

    def influence(s: Steps, mean: Numbers) -> Influence:
        credit, (_, share) = outscored(s), room(s)
        loss = s.pos * share / credit.of / s.totals.positives
        return Influence(credit.value / s.totals.positives, loss * share / 2, (None, -loss))

    scale = 1 / (2 - limit)  # McClish (1989), Medical Decision Making 9:190
    return replace(
        auc(), credit=outscored, influence=influence, between=None, scale=scale, shift=1 - scale
    )


@point("ks")
def kolmogorov_smirnov() -> Best:
    """The widest gap between the score distributions of the two classes.

    In credit scoring, where it is the custom. It ignores which class is ahead.
    """

    def gap(c: Counts) -> Ratio:
        signed = youden(c).value
        return Ratio(signed * np.sign(signed.real), of=1, undefined=ONE_CLASS)

    return Best(gap, None, ONE_CLASS)


@point("eer", better="lower")
def equal_error_rate() -> Crossing:
    """The error rate where the ROC curve has as many false alarms as misses, in proportion.

    In biometrics and speaker verification, where it is the custom.
    """
    return Crossing(fpr, lambda c, _: fpr(c).value - fnr(c).value, ONE_CLASS)


@point("precision@{n}")
def precision_at(n: int = 10) -> Crossing:
    """The share of positives among the n highest scores.

    When only n cases can be looked at. A tie at the cut gives the expected value, and a row of
    weight 10 counts as ten cases.
    """
    undefined = f"there are fewer than {n:,} cases"
    return Crossing(precision, lambda c, mass: alert_rate(c).value - n / mass, undefined)


@point("recall@{n}")
def recall_at(n: int = 10) -> Crossing:
    """The share of all positives that are among the n highest scores.

    To know how much a list of n cases leaves out.
    """
    return Crossing(
        recall, lambda c, mass: alert_rate(c).value - np.minimum(n / mass, 1), NO_POSITIVES
    )


def _at_share(formula: Callable[[Counts], Ratio], percent: float) -> Crossing:
    return Crossing(formula, lambda c, _: alert_rate(c).value - percent / 100, NO_POSITIVES)


@point("precision@{percent}%")
def precision_at_share(percent: float = 10) -> Crossing:
    """The share of positives among that share of the cases with the highest scores.

    When the cases that can be looked at grow with their number.
    """
    return _at_share(precision, percent)


@point("recall@{percent}%")
def recall_at_share(percent: float = 10) -> Crossing:
    """The share of all positives that are among that share of the cases with the highest scores.

    In marketing and audit, where it is called the gain, or the capture rate.
    """
    return _at_share(recall, percent)


@point("lift@{percent}%", range=FROM_ZERO)
def lift_at_share(percent: float = 10) -> Crossing:
    """How many times as common positives are in that top share of the cases as in all.

    To say how much better than picking at random a campaign would do.
    """
    return _at_share(lift, percent)


@point("r_precision")
def r_precision() -> Crossing:
    """Recall, which there equals precision, at n = the number of positives.

    For precision at n without choosing n. A perfect ranking scores 1.
    """
    return Crossing(recall, lambda c, _: alert_rate(c).value - prevalence(c).value, NO_POSITIVES)


@point("recall@fpr={rate}", aliases=("sensitivity@fpr={rate}", "tpr@fpr={rate}"))
def recall_at_fpr(rate: float = 0.01) -> Best:
    """The best recall at any threshold whose false positive rate is at most the one given.

    When false alarms have a fixed budget.
    """
    return Best(recall, lambda c, _: rate - fpr(c).value, ONE_CLASS)


@point("sensitivity@specificity={rate}")
def sensitivity_at_specificity(rate: float = 0.9) -> Best:
    """The best sensitivity at any threshold whose specificity is at least the one given.

    To compare confirmatory tests on equal terms.
    """
    return Best(recall, lambda c, _: specificity(c).value - rate, ONE_CLASS)


@point("specificity@sensitivity={rate}")
def specificity_at_sensitivity(rate: float = 0.9) -> Best:
    """The best specificity at any threshold whose sensitivity is at least the one given.

    To compare screening tests on equal terms.
    """
    return Best(specificity, lambda c, _: recall(c).value - rate, ONE_CLASS)


@point("precision@recall={rate}")
def precision_at_recall(rate: float = 0.9) -> Best:
    """The best precision at any threshold whose recall is at least the one given.

    When a fixed share of the positives must be found.
    """
    return Best(precision, lambda c, _: recall(c).value - rate, NO_POSITIVES)
