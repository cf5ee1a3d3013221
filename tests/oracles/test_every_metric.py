"""Every declared metric has an independent oracle, and one that lacks it fails.

Those of count metrics are worked by hand, in test_definitions.py.
"""

import numpy as np
import pytest
import pytrec_eval
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics as sk
from support import close, names, pairwise_auc, sample, value

import rocsweep as rs
from rocsweep.metrics import CATALOGUES, CLASSES, LABELS, RANKINGS

Y, P = sample(200)
FPR, TPR, _ = sk.roc_curve(Y, P, drop_intermediate=False)
PRECISION, RECALL, _ = sk.precision_recall_curve(Y, P)
BEST_FIRST, LOGIT = Y[np.argsort(-P)], special.logit(P)

OF_SCORES = {
    "auc": lambda: sk.roc_auc_score(Y, P),
    "average_precision": lambda: sk.average_precision_score(Y, P),
    "gini": lambda: stats.somersd(Y, P).statistic,
    "auc@fpr=0.1": lambda: sk.roc_auc_score(Y, P, max_fpr=0.1),
    "ks": lambda: stats.ks_2samp(P[Y], P[~Y]).statistic,
    "eer": lambda: np.interp(1, FPR + TPR, FPR),
    "precision@10": lambda: BEST_FIRST[:10].mean(),
    "recall@10": lambda: BEST_FIRST[:10].sum() / Y.sum(),
    "precision@10%": lambda: BEST_FIRST[:20].mean(),
    "recall@10%": lambda: BEST_FIRST[:20].sum() / Y.sum(),
    "lift@10%": lambda: BEST_FIRST[:20].mean() / Y.mean(),
    "oe_ratio": lambda: Y.sum() / P.sum(),
    "normalized_entropy": lambda: 1 - sk.d2_log_loss_score(Y, P),
    "r_precision": lambda: BEST_FIRST[: Y.sum()].mean(),
    "recall@fpr=0.01": lambda: TPR[FPR <= 0.01].max(),
    "sensitivity@specificity=0.9": lambda: TPR[FPR <= 0.1].max(),
    "specificity@sensitivity=0.9": lambda: 1 - FPR[TPR >= 0.9].min(),
    "precision@recall=0.9": lambda: PRECISION[RECALL >= 0.9].max(),
    "brier": lambda: sk.brier_score_loss(Y, P),
    "log_loss": lambda: sk.log_loss(Y, P),
    "ece": lambda: sum(abs((Y - P)[(P * 10).astype(int) == k].sum()) for k in range(10)) / 200,
    "calibration_slope": lambda: sm.Logit(Y, sm.add_constant(LOGIT)).fit(disp=0).params[1],
    "calibration_intercept": lambda: sm.Logit(Y, np.ones(200), LOGIT).fit(disp=0).params[0],
}


@pytest.mark.parametrize("name", [each for each in names() if each not in names("counts")])
def test_a_metric_of_scores_has_its_oracles_value(name):
    assert value(name, truth=Y, score=P) == close(OF_SCORES[name](), 1e-9)


RANDOM = np.random.default_rng(0)
K = RANDOM.choice(6, 300, p=[0.1, 0.1, 0.1, 0.2, 0.2, 0.3])
MATRIX = special.softmax(RANDOM.normal(size=(300, 6)) + 1.5 * np.eye(6)[K], axis=1)
SAID, TOP = MATRIX.argmax(1), MATRIX.max(1)

OF_CLASSES = {
    "accuracy": lambda: sk.accuracy_score(K, SAID),
    "error_rate": lambda: sk.zero_one_loss(K, SAID),
    "balanced_accuracy": lambda: sk.balanced_accuracy_score(K, SAID),
    "mcc": lambda: sk.matthews_corrcoef(K, SAID),
    "kappa": lambda: sk.cohen_kappa_score(K, SAID),
    "kappa_linear": lambda: sk.cohen_kappa_score(K, SAID, weights="linear"),
    "kappa_quadratic": lambda: sk.cohen_kappa_score(K, SAID, weights="quadratic"),
    "accuracy@5": lambda: sk.top_k_accuracy_score(K, MATRIX, k=5),
    "log_loss": lambda: sk.log_loss(K, MATRIX),
    "brier": lambda: sk.brier_score_loss(K, MATRIX),
    "ece": lambda: abs(np.bincount((TOP * 10).astype(int), (SAID == K) - TOP)).sum() / 300,
    "auc_ovo": lambda: sk.roc_auc_score(K, MATRIX, multi_class="ovo"),
    "auc_ovo_weighted": lambda: sk.roc_auc_score(K, MATRIX, multi_class="ovo", average="weighted"),
}


@pytest.mark.parametrize("name", names(catalogue=CLASSES))
def test_a_metric_of_classes_has_its_oracles_value(name):
    assert value(name, truth=K, probabilities=MATRIX) == close(OF_CLASSES[name]())


@pytest.mark.parametrize("name", names(catalogue=LABELS))
def test_a_metric_of_labels_has_its_oracles_value(name):
    truth, said = MATRIX[:, :3] > 0.1, MATRIX[:, :3] > 0.15
    oracle = {"hamming_loss": sk.hamming_loss, "subset_accuracy": sk.accuracy_score}[name]
    assert value(name, truth=truth, predicted=said) == close(oracle(truth, said))


@pytest.mark.parametrize("name", names(catalogue=CATALOGUES["marks"]))
def test_a_metric_of_marks_has_its_oracles_value(name):
    right = MATRIX[:, 0] > 0.1
    oracle = {"accuracy": sk.accuracy_score, "error_rate": sk.zero_one_loss}[name]
    assert value(name, correct=right) == close(oracle(np.ones_like(right), right))


# Ten relevant documents a query, so that trec_eval 9 and 10 round a share of them alike.
QRELS = {q: {f"d{d}": int(d < 10) for d in range(18)} for q in "abcd"}
RUN = {q: {f"d{d}": RANDOM.random() for d in RANDOM.permutation(30)[:20]} for q in QRELS}
RANKED = {q: sorted(own, key=own.get, reverse=True) for q, own in RUN.items()}
HITS = [np.array([QRELS[q].get(doc, 0) for doc in docs]) for q, docs in RANKED.items()]


def trec(measure):
    found = pytrec_eval.RelevanceEvaluator(QRELS, {measure}).evaluate(RUN)
    values = [value for own in found.values() for value in own.values()]
    return lambda: pytrec_eval.compute_aggregated_measure(measure, values)


def mean(of_hits):
    return lambda: np.mean([of_hits(hits) for hits in HITS])


OF_RANKINGS = {
    "precision@10": trec("P.10"),
    "recall@100": trec("recall.100"),
    "f1@10": mean(lambda hits: 2 * hits[:10].sum() / (10 + 10)),
    "capped_recall@10": trec("relative_P.10"),
    "capped_map@10": mean(lambda hits: hits[:10] @ (hits.cumsum() / np.arange(1, 21))[:10] / 10),
    "auc": mean(lambda hits: pairwise_auc(hits > 0, -np.arange(20))),
    "auc_weighted": mean(lambda hits: pairwise_auc(hits > 0, -np.arange(20))),
    "r_precision": trec("Rprec"),
    "map@100": trec("map_cut.100"),
    "mrr": trec("recip_rank"),
    "mrr@10": mean(lambda hits: hits[:10].any() / (hits.argmax() + 1)),
    "ndcg@10": trec("ndcg_cut.10"),
    "success@5": trec("success.5"),
    "rbp": mean(lambda hits: 0.1 * hits @ 0.9 ** np.arange(20)),
    "rbp@p=0.8": mean(lambda hits: 0.2 * hits @ 0.8 ** np.arange(20)),
    "iprec@recall=0.5": trec("iprec_at_recall.0.5"),
    "set_precision": trec("set_P"),
    "set_f1": trec("set_F"),
    "judged@10": lambda: np.mean([doc in QRELS[q] for q in QRELS for doc in RANKED[q][:10]]),
    "num_q": lambda: 4,
    **{name: trec(name) for name in ("map", "gm_map", "ndcg", "bpref", "set_recall")},
    **{name: trec(name) for name in ("num_ret", "num_rel", "num_rel_ret")},
}


@pytest.mark.parametrize("name", names(catalogue=RANKINGS))
def test_a_metric_of_rankings_has_its_oracles_value(name):
    assert rs.rank(QRELS, RUN, metrics=name)[name].value == close(OF_RANKINGS[name]())
