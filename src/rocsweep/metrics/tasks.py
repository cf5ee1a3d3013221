"""Each task's catalogue of metrics, with its defaults and presets."""

from typing import Literal, TypeAlias

from rocsweep.metrics import (
    of_classes,
    of_counts,
    of_marks,
    of_probabilities,
    of_rankings,
    of_scores,
)
from rocsweep.metrics.catalogue import Catalogue

Task: TypeAlias = Literal["binary", "classes", "labels", "marks", "ranking"]

GAINS = ("recall", "precision", "lift")
_PRESETS = {
    "ml": "auc average_precision accuracy error_rate balanced_accuracy precision recall f1 mcc",
    "clinical": "auc sensitivity specificity ppv npv lr_positive lr_negative prevalence",
    "retrieval": "average_precision r_precision precision@10 recall@10 precision recall f1",
    "calibration": "brier log_loss ece calibration_slope calibration_intercept oe_ratio",
    "gains": " ".join(f"{name}@{percent}%" for percent in (10, 1, 5, 20, 30, 50) for name in GAINS),
}
# These lead where some classes are background, since accuracy would mostly measure those.
FOREGROUND = "f1_micro precision_micro recall_micro f1_macro"
_DEPTHS = "5,10,15,20,30,100,200,500,1000"
_OFFICIAL = "num_q num_ret num_rel num_rel_ret map gm_map Rprec bpref recip_rank iprec_at_recall P"
# trec_eval's names for several measures. `all_trec` has those of its own that are here, in order.
TREC_FAMILIES = {
    **{name: f"{name}.{_DEPTHS}" for name in ("P", "recall", "ndcg_cut", "map_cut", "relative_P")},
    "success": "success.1,5,10",
    "iprec_at_recall": "iprec_at_recall." + ",".join(f"{tenth / 10:.2f}" for tenth in range(11)),
    "official": _OFFICIAL,
    "all_trec": f"{_OFFICIAL} recall ndcg ndcg_cut map_cut relative_P success set_P set_recall "
    "set_F rbp",
}

BINARY = Catalogue(
    [of_counts.SECTION, of_scores.SECTION, of_probabilities.SECTION],
    "auc average_precision accuracy sensitivity specificity precision f1 mcc",
    _PRESETS,
)
CLASSES = Catalogue(
    [of_classes.CLASS_SECTION],
    "accuracy balanced_accuracy f1_macro mcc auc_macro log_loss precision recall f1",
    _PRESETS,
    two_class=BINARY,
)
LABELS = Catalogue(
    [of_classes.LABEL_SECTION],
    "f1_micro f1_macro hamming_loss subset_accuracy auc_macro average_precision_macro "
    "precision recall f1",
    _PRESETS,
    two_class=BINARY,
)
MARKS = Catalogue([of_marks.SECTION], "accuracy", {})
RANKINGS = Catalogue(
    [of_rankings.SECTION],
    "ndcg@10 map mrr precision@10 recall@100",
    {"trec": "official", "rag": "success@5 recall@5 recall@20 mrr@10 ndcg@10"},
    families=TREC_FAMILIES,
)
CATALOGUES: dict[Task, Catalogue] = {
    "binary": BINARY,
    "classes": CLASSES,
    "labels": LABELS,
    "marks": MARKS,
    "ranking": RANKINGS,
}
