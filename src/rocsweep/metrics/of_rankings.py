"""Metrics of a search ranking. Each formula gives a value for every query."""

import numpy as np

from rocsweep.core.counts import Counts
from rocsweep.core.ranking import Ranking, Scope
from rocsweep.core.types import Array, Numbers
from rocsweep.metrics import of_counts as counts
from rocsweep.metrics.catalogue import Declarer, Section
from rocsweep.metrics.kinds import FROM_ZERO, Need, QueryMetric

SECTION = Section("rankings", "Each is computed for every judged query, and then averaged.")
metric = Declarer(SECTION, QueryMetric)

_A_CLASS = "a relevant or an irrelevant document"


def _or_zero(values: Numbers) -> Array:
    """A query with nothing relevant, or nothing retrieved, scores 0, as in trec_eval."""
    return np.where(np.isfinite(values), values, 0)


def _table(r: Ranking, depth: Numbers | None, shown: Numbers) -> Counts:
    """Each query's table when `shown` documents are taken as predicted relevant."""
    hits = r.total(r.relevant, depth)
    return Counts(hits, shown - hits, r.all_relevant - hits, 0)


@metric("precision@{n}", aliases=("P_{n}", "P@{n}"), trec="P_{n}")
def precision_at(r: Ranking, n: int = 10) -> Array:
    """The share of the top n ranks that hold a relevant document.

    For one page of results, where order within the page does not matter.
    """
    return _or_zero(counts.precision(_table(r, n, n)).value)


@metric("recall@{n}", aliases=("recall_{n}", "R@{n}"), trec="recall_{n}")
def recall_at(r: Ranking, n: int = 100) -> Array:
    """The share of the relevant documents that are in the top n.

    For a first stage that feeds a reranker or a language model.
    """
    return _or_zero(counts.recall(_table(r, n, n)).value)


@metric("capped_recall@{n}", aliases=("relative_P_{n}", "R_cap@{n}"), trec="relative_P_{n}")
def capped_recall_at(r: Ranking, n: int = 10) -> Array:
    """The relevant documents in the top n, as a share of the most that would fit there.

    In recommendation, where a user may like more items than can be shown.
    """
    return _or_zero(r.total(r.relevant, n) / np.minimum(r.all_relevant, n))


@metric("f1@{n}")
def f1_at(r: Ranking, n: int = 10) -> Array:
    """The harmonic mean of precision and recall at n.

    When the top n are used as a set.
    """
    return _or_zero(counts.f_beta(_table(r, n, n)).value)


@metric("r_precision", aliases=("Rprec",), trec="Rprec")
def r_precision(r: Ranking) -> Array:
    """Precision at n = the query's number of relevant documents.

    When that number varies widely between queries.
    """
    return _or_zero(counts.recall(_table(r, r.all_relevant[r.query], r.all_relevant)).value)


@metric("map", aliases=("ap", "average_precision"))
def mean_average_precision(r: Ranking, depth: int | None = None) -> Array:
    """The mean precision at the ranks of the relevant documents, with 0 for those not retrieved.

    When users want all the relevant documents, and judgements are deep.
    """
    return _or_zero(r.total(r.relevant * r.found / r.rank, depth) / r.all_relevant)


@metric("map@{n}", aliases=("map_cut_{n}", "ap@{n}"), trec="map_cut_{n}")
def map_at(r: Ranking, n: int = 100) -> Array:
    """Average precision over the top n, still divided by all the relevant documents.

    To compare runs of different depths.
    """
    return mean_average_precision(r, n)


@metric("capped_map@{n}")
def capped_map_at(r: Ranking, n: int = 10) -> Array:
    """Average precision over the top n, divided by the most relevant documents that would fit.

    For recommenders and Kaggle's MAP@k, where a perfect list must score 1.
    """
    return _or_zero(map_at(r, n) * r.all_relevant / np.minimum(r.all_relevant, n))


@metric("auc", lacks=_A_CLASS, needs=Need.SETTLED_TIES_AT_DEPTH)
def auc(r: Ranking) -> Array:
    """The chance that a query's relevant document outranks another that was retrieved for it.

    For clicks, where scores need only be in order within each user. Ties count half.
    """
    relevant = r.total(r.relevant)
    outranked = r.total(r.relevant * r.middle) - relevant * (relevant + 1) / 2
    others = r.retrieved - relevant
    return np.where((relevant > 0.5) & (others > 0.5), 1 - outranked / (relevant * others), np.nan)


@metric(
    "auc_weighted",
    aliases=("gauc",),
    lacks=_A_CLASS,
    by_rows=True,
    needs=Need.SETTLED_TIES_AT_DEPTH,
)
def auc_weighted(r: Ranking) -> Array:
    """The same, with each query counting by its number of rows.

    For the group AUC of advertising, in which active users matter more.
    """
    return auc(r)


@metric("gm_map", geometric=True, trec_per_query=False)
def geometric_map(r: Ranking) -> Array:
    """The geometric mean of average precision, with a floor of 0.00001.

    To reward a system that seldom fails outright.
    """
    return np.maximum(mean_average_precision(r), 1e-5)


@metric("mrr", aliases=("recip_rank", "rr"), trec="recip_rank")
def reciprocal_rank(r: Ranking, depth: int | None = None) -> Array:
    """One over the rank of the first relevant document.

    When one good answer is enough.
    """
    return r.total(r.earliest / r.rank, depth)


@metric("mrr@{n}", aliases=("rr@{n}",))
def reciprocal_rank_at(r: Ranking, n: int = 10) -> Array:
    """The reciprocal rank, or 0 if nothing relevant is in the top n.

    For MS MARCO, where it is the custom.
    """
    return reciprocal_rank(r, n)


@metric("ndcg", of_gains=True)
def ndcg(r: Ranking, depth: int | None = None) -> Array:
    """Gain, discounted by the log of the rank, as a share of that of the ideal ranking.

    When relevance comes in grades. The ideal is made from the judgements, not from the run.
    """
    ideal, deepest = r.judgements, depth or np.inf
    first, last = (
        np.minimum(x, deepest).astype(np.intp) for x in (ideal.better, ideal.better + ideal.count)
    )
    discounts = np.append(0, np.cumsum(1 / np.log2(np.arange(last.max(initial=0)) + 2)))
    best = ideal.total(r.rules.gains(ideal.grade) * (discounts[last] - discounts[first]))
    return _or_zero(r.total(r.gain / np.log2(r.rank + 1), depth) / best)


@metric("ndcg@{n}", aliases=("ndcg_cut_{n}",), trec="ndcg_cut_{n}", of_gains=True)
def ndcg_at(r: Ranking, n: int = 10) -> Array:
    """nDCG of the top n.

    As the usual single number for web search and for BEIR.
    """
    return ndcg(r, n)


@metric("success@{n}", aliases=("success_{n}", "hit_rate@{n}"), trec="success_{n}")
def success_at(r: Ranking, n: int = 5) -> Array:
    """Whether any relevant document is in the top n.

    For retrieval-augmented generation, where one good passage will do.
    """
    return r.total(r.earliest, n)


@metric("bpref", needs=Need.SETTLED_TIES_AT_DEPTH, scope=Scope())
def bpref(r: Ranking) -> Array:
    """How seldom judged irrelevant documents outrank relevant ones. Unjudged ones are ignored.

    When the judgements are far from complete.
    """
    most = np.maximum(np.minimum(r.all_relevant, r.all_irrelevant), 1)[r.query]
    return _or_zero(r.total(r.relevant * (1 - r.outranked / most)) / r.all_relevant)


@metric("rbp", of_gains=True)
def rank_biased_precision(r: Ranking, p: float = 0.9) -> Array:
    """The gain per document read by a user who goes on to the next with probability 0.9.

    When recall cannot be known. Gains above 1 are scaled by the query's highest, as in trec_eval.
    """
    ideal = r.judgements
    highest = ideal.total(r.rules.gains(ideal.grade) * (ideal.better == 0))
    return (1 - p) * r.total(r.gain * p ** (r.rank - 1.0)) / np.maximum(highest, 1)


@metric("rbp@p={p}", of_gains=True)
def rank_biased_precision_with(r: Ranking, p: float = 0.8) -> Array:
    """Rank-biased precision with another persistence.

    To model a less or more patient user.
    """
    return rank_biased_precision(r, p)


@metric(
    "iprec@recall={rate}",
    aliases=("iprec_at_recall_{rate}", "IPrec@{rate}"),
    needs=Need.SETTLED_TIES,
    trec="iprec_at_recall_{rate:.2f}",
)
def interpolated_precision(r: Ranking, rate: float = 0.5) -> Array:
    """The best precision once that share of the relevant documents, rounded, has been found.

    For the eleven-point precision-recall curve, as trec_eval 10 defines it.
    """
    needed = np.floor(rate * r.all_relevant + 0.5)[r.query]
    best = np.zeros(r.judgements.queries)
    np.maximum.at(best, r.query, r.relevant * (r.found >= needed) * r.found / r.rank)
    return best


@metric("set_precision", aliases=("set_P", "SetP", "precision"), trec="set_P")
def set_precision(r: Ranking) -> Array:
    """The share of all retrieved documents that are relevant.

    For a filter or Boolean search, whose results have no order.
    """
    return _or_zero(counts.precision(_table(r, None, r.retrieved)).value)


@metric("set_recall", aliases=("SetR",))
def set_recall(r: Ranking) -> Array:
    """The share of the relevant documents that were retrieved at all.

    For the most that any reranking could reach.
    """
    return _or_zero(counts.recall(_table(r, None, r.retrieved)).value)


@metric("set_f1", aliases=("set_F", "SetF", "f1"), trec="set_F")
def set_f1(r: Ranking) -> Array:
    """The harmonic mean of set precision and set recall.

    When the system chooses how many documents to return.
    """
    return _or_zero(counts.f_beta(_table(r, None, r.retrieved)).value)


@metric("judged@{n}", better=None, scope=Scope())
def judged_at(r: Ranking, n: int = 10) -> Array:
    """The share of the documents retrieved in the top n that have a judgement.

    To check that a new system is not marked down for finding what nobody has judged.
    """
    return _or_zero(r.total(r.judged, n) / np.minimum(r.retrieved, n))


@metric(
    "num_q",
    aliases=("NumQ",),
    range=FROM_ZERO,
    better=None,
    trec_per_query=False,
    total=True,
    sampled=False,
)
def queries(r: Ranking) -> Array:
    """The number of judged queries.

    To check what the means are over.
    """
    return np.ones(r.judgements.queries)


@metric(
    "num_ret",
    aliases=("NumRet",),
    of_gains=True,
    range=FROM_ZERO,
    better=None,
    total=True,
    sampled=False,
)
def retrieved(r: Ranking) -> Array:
    """The number of documents retrieved for the judged queries.

    To check the depth of a run.
    """
    return r.retrieved.astype(np.float64)


@metric("num_rel", aliases=("NumRel",), range=FROM_ZERO, better=None, total=True, sampled=False)
def relevant(r: Ranking) -> Array:
    """The number of relevant documents in the judgements.

    To check the relevance level.
    """
    return r.all_relevant


@metric("num_rel_ret", aliases=("NumRelRet",), range=FROM_ZERO, total=True, sampled=False)
def relevant_retrieved(r: Ranking) -> Array:
    """The number of relevant documents retrieved.

    For a raw count of finds.
    """
    return r.total(r.relevant)
