"""How the words in metrics' names are written in a sentence."""

_INITIALS = "auc auroc mcc ppv npv tpr fpr tnr fnr ks eer ece map mrr rbp"
_WRITTEN = {
    **{word: word.upper() for word in _INITIALS.split()},
    "ap": "average precision",
    "brier": "Brier score",
    "f1": "F1",
    "gini": "Gini",
    "lr_negative": "LR-",
    "lr_positive": "LR+",
    "ndcg": "nDCG",
    "oe_ratio": "O/E ratio",
    "youden": "Youden's J",
}


def title_of(name: str) -> str:
    start, at, rest = name.partition("@")
    words = [start] if start in _WRITTEN else start.split("_")
    return " ".join(_WRITTEN.get(word, word) for word in words) + at + rest


_SHORT = {
    "average_precision": "AP",
    "accuracy": "acc",
    "sensitivity": "sens",
    "specificity": "spec",
    "precision": "prec",
    "balanced": "bal",
}


def short_title(name: str) -> str:
    """For the heading of a narrow column."""
    for word, short in ({"precision@": "P@", "recall@": "R@"} | _SHORT).items():
        name = name.replace(word, short)
    return name
