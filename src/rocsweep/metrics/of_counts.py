"""Metrics of a two-by-two table."""

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.types import Numbers
from rocsweep.metrics.catalogue import Declarer, Section
from rocsweep.metrics.kinds import FROM_ZERO, SIGNED, UNBOUNDED, CountMetric
from rocsweep.metrics.ratio import Proportion, Ratio, Tally

SECTION = Section("counts", "These need hard predictions, or a threshold.")
metric = Declarer(SECTION, CountMetric)

NO_ROWS = "there are no rows"
NO_POSITIVES = "there are no positives"
NO_NEGATIVES = "there are no negatives"
ONE_CLASS = "only one class is present"
NONE_FLAGGED = "nothing was predicted positive"
NONE_CLEARED = "nothing was predicted negative"
NO_POSITIVE_AT_ALL = "no case is positive or predicted positive"


@metric("tp", range=FROM_ZERO, total=True, limits_misses=True)
def tp(c: Counts) -> Tally:
    """True positives: positives that were predicted positive.

    To report the table behind the rates.
    """
    return Tally(c.tp, of=c.total, undefined=NO_ROWS)


@metric("fp", range=FROM_ZERO, better="lower", total=True)
def fp(c: Counts) -> Tally:
    """False positives: negatives that were predicted positive.

    To count false alarms.
    """
    return Tally(c.fp, of=c.total, undefined=NO_ROWS)


@metric("fn", range=FROM_ZERO, better="lower", total=True, limits_misses=True)
def fn(c: Counts) -> Tally:
    """False negatives: positives that were predicted negative.

    To count misses.
    """
    return Tally(c.fn, of=c.total, undefined=NO_ROWS)


@metric("tn", range=FROM_ZERO, total=True)
def tn(c: Counts) -> Tally:
    """True negatives: negatives that were predicted negative.

    To report the table behind the rates.
    """
    return Tally(c.tn, of=c.total, undefined=NO_ROWS)


@metric("accuracy", matched=True, flattered=True)
def accuracy(c: Counts) -> Proportion:
    """The share of all cases that were predicted correctly.

    When the classes are of similar size and both errors cost the same.
    """
    return Proportion(c.tp + c.tn, of=c.total, undefined=NO_ROWS)


@metric("error_rate", better="lower", matched=True, flattered=True)
def error_rate(c: Counts) -> Proportion:
    """The share of all cases that were predicted wrongly.

    In place of an accuracy that is close to 1.
    """
    return Proportion(c.fp + c.fn, of=c.total, undefined=NO_ROWS)


@metric(
    "recall",
    aliases=("sensitivity", "tpr"),
    matched=True,
    trend=1,
    rate_among="positives",
    limits_misses=True,
)
def recall(c: Counts) -> Proportion:
    """The share of actual positives that were predicted positive.

    When a miss is costly, as in screening.
    """
    return Proportion(c.tp, of=c.positives, undefined=NO_POSITIVES)


@metric("specificity", aliases=("tnr",), matched=True, trend=-1, rate_among="negatives")
def specificity(c: Counts) -> Proportion:
    """The share of actual negatives that were predicted negative.

    When a false alarm is costly, as in confirming a diagnosis.
    """
    return Proportion(c.tn, of=c.negatives, undefined=NO_NEGATIVES)


@metric("fpr", better="lower", matched=True, trend=1, rate_among="negatives")
def fpr(c: Counts) -> Proportion:
    """The share of actual negatives that were predicted positive.

    In place of a specificity that is close to 1.
    """
    return Proportion(c.fp, of=c.negatives, undefined=NO_NEGATIVES)


@metric("fnr", better="lower", matched=True, trend=-1, rate_among="positives", limits_misses=True)
def fnr(c: Counts) -> Proportion:
    """The share of actual positives that were predicted negative.

    In place of a sensitivity that is close to 1.
    """
    return Proportion(c.fn, of=c.positives, undefined=NO_POSITIVES)


@metric("precision", aliases=("ppv",), predictive=True, stepped_against="recall")
def precision(c: Counts) -> Proportion:
    """The share of predicted positives that are positive.

    To know how far to trust an alarm. It depends on prevalence.
    """
    return Proportion(c.tp, of=c.flagged, undefined=NONE_FLAGGED)


@metric("npv", predictive=True, limits_misses=True)
def npv(c: Counts) -> Proportion:
    """The share of predicted negatives that are negative.

    To know how far to trust an all-clear. It depends on prevalence.
    """
    return Proportion(c.tn, of=c.cleared, undefined=NONE_CLEARED)


@metric("f{beta}")
def f_beta(c: Counts, beta: float = 1) -> Ratio:
    """The harmonic mean of precision and recall, with recall counting beta times as much.

    When true negatives do not matter. Any beta works: `f2` favours recall, `f0.5` precision.
    """
    hits = (1 + beta**2) * c.tp
    return Ratio(hits, of=hits + beta**2 * c.fn + c.fp, undefined=NO_POSITIVE_AT_ALL)


@metric("balanced_accuracy")
def balanced_accuracy(c: Counts) -> Ratio:
    """The mean of sensitivity and specificity.

    In place of accuracy when one class is rare.
    """
    return Ratio(recall(c).value + specificity(c).value, of=2, undefined=ONE_CLASS)


@metric("mcc", range=SIGNED)
def mcc(c: Counts) -> Ratio:
    """Matthews' correlation between truth and prediction.

    For one number that is high only when all four cells are good.
    """
    c = c.shares()
    spread = np.sqrt((c.positives * c.negatives) * (c.flagged * c.cleared))
    return Ratio(c.tp * c.tn - c.fp * c.fn, of=spread, undefined="truth or prediction is constant")


@metric("kappa", range=SIGNED)
def kappa(c: Counts) -> Ratio:
    """Cohen's kappa: agreement beyond chance, as a share of the most that is possible.

    To compare two raters, or a model with a rater.
    """
    c = c.shares()
    chance = c.flagged * c.negatives + c.positives * c.cleared
    undefined = "truth and prediction are all the same class"
    return Ratio(2 * (c.tp * c.tn - c.fp * c.fn), of=chance, undefined=undefined)


@metric("jaccard")
def jaccard(c: Counts) -> Proportion:
    """The overlap of actual and predicted positives, as a share of their union.

    For masks and sets, where it is called intersection over union.
    """
    return Proportion(c.tp, of=c.tp + c.fp + c.fn, undefined=NO_POSITIVE_AT_ALL)


@metric("youden", range=SIGNED)
def youden(c: Counts) -> Ratio:
    """Youden's J: sensitivity plus specificity minus 1.

    To choose a threshold when both rates matter equally.
    """
    return Ratio(recall(c).value - fpr(c).value, of=1, undefined=ONE_CLASS)


@metric("closest_topleft", range=(0, 2**0.5), better="lower")
def closest_topleft(c: Counts) -> Ratio:
    """The distance from the point on the ROC curve to the perfect corner.

    To choose a threshold that keeps sensitivity and specificity close together.
    """
    return Ratio(np.sqrt(fnr(c).value ** 2 + fpr(c).value ** 2), of=1, undefined=ONE_CLASS)


@metric("lr_positive", range=FROM_ZERO, factor=True)
def lr_positive(c: Counts) -> Ratio:
    """The factor by which a positive result multiplies the odds of being positive.

    To rule a condition in, at any prevalence.
    """
    c, undefined = c.shares(), f"{ONE_CLASS}, or {NONE_FLAGGED}"
    return Ratio(c.tp * c.negatives, of=c.fp * c.positives, undefined=undefined)


@metric("lr_negative", range=FROM_ZERO, factor=True, better="lower", limits_misses=True)
def lr_negative(c: Counts) -> Ratio:
    """The factor by which a negative result multiplies the odds of being positive.

    To rule a condition out, at any prevalence.
    """
    c, undefined = c.shares(), f"{ONE_CLASS}, or {NONE_CLEARED}"
    return Ratio(c.fn * c.negatives, of=c.tn * c.positives, undefined=undefined)


@metric("odds_ratio", aliases=("dor",), range=FROM_ZERO, factor=True)
def odds_ratio(c: Counts) -> Ratio:
    """The odds of a positive result among positives, over those odds among negatives.

    To pool diagnostic studies.
    """
    c = c.shares()
    return Ratio(c.tp * c.tn, of=c.fp * c.fn, undefined="truth or prediction is constant")


@metric("prevalence", better=None, of_truth_alone=True)
def prevalence(c: Counts) -> Proportion:
    """The share of all cases that are positive.

    As the precision that guessing would reach.
    """
    return Proportion(c.positives, of=c.total, undefined=NO_ROWS)


@metric("alert_rate", better=None, trend=1)
def alert_rate(c: Counts) -> Proportion:
    """The share of all cases that were predicted positive.

    To size the work that a threshold makes.
    """
    return Proportion(c.flagged, of=c.total, undefined=NO_ROWS)


@metric("lift", range=FROM_ZERO, factor=True)
def lift(c: Counts) -> Ratio:
    """Precision over prevalence: how many times better than picking at random.

    For campaigns and audits that can act on few cases.
    """
    undefined = f"{NO_POSITIVES}, or {NONE_FLAGGED}"
    return Ratio(precision(c).value, of=prevalence(c).value, undefined=undefined)


@metric("net_benefit@{p}", range=UNBOUNDED)
def net_benefit(c: Counts, p: Numbers = 0.2) -> Ratio:
    """True positives per case, less false positives weighted by the odds p / (1 - p).

    When you would act at a risk of p or more. Probabilities are cut at p, unless you give a
    threshold. Treating nobody scores 0.
    """
    return Ratio(c.tp - c.fp * p / (1 - p), of=c.total, undefined=NO_ROWS)
