"""Designs of many classes, some of them rare."""

from dataclasses import dataclass

import numpy as np

from benchmarks.audit.batches import rows_of, true_values

HARD = "accuracy balanced_accuracy f1_macro f1_weighted precision_macro mcc kappa_quadratic"
SCORED = "auc_macro average_precision_macro log_loss ece"


@dataclass(frozen=True)
class Design:
    classes: int
    rows: int
    skew: float  # The k-th class has a size in proportion to 1 / k^skew.
    strength: float
    rival: str  # "equal" or "better"

    def __str__(self):
        return (
            f"{self.classes} classes, skew {self.skew}, {self.rows} rows, strength "
            f"{self.strength}; {self.rival}"
        )

    def draw(self, random, shape):
        shares = np.arange(1.0, self.classes + 1) ** -self.skew
        truth = random.choice(self.classes, shape, p=shares / shares.sum())
        signal, shared = (
            np.eye(self.classes, dtype="f4")[truth],
            random.standard_normal((*shape, self.classes), "f4"),
        )
        logits = {}
        for name, strength in {
            "a": self.strength,
            "b": self.strength + 0.3 * (self.rival == "better"),
        }.items():
            noise = 0.8 * shared + 0.6 * random.standard_normal(shared.shape, "f4")
            logits[name] = strength * (strength * signal + noise) + np.log(shares).astype("f4") / 2
        return {"truth": truth, "logits": logits}

    def run(self, random, effort, usual):
        metrics, classes = HARD.split() + SCORED.split(), list(range(self.classes))
        truths = true_values(metrics, **self.draw(random, (20_000_000 // self.classes,)))
        if self.rival == "equal":
            truths["a"] = truths["b"] = {x: (truths["a"][x] + truths["b"][x]) / 2 for x in metrics}
        samples = int(np.clip(1e7 // (self.rows * self.classes), 400, 2000) * effort)
        data, about = self.draw(random, (samples, self.rows)), ("many classes", str(self))
        hard = {
            "truth": data["truth"],
            "predicted": {x: y.argmax(-1) for x, y in data["logits"].items()},
        }
        regular = self.rows >= 100 * sum(
            (self.classes / np.arange(1, self.classes + 1)) ** self.skew
        )
        found = []
        for own, names in ((hard, HARD), (data, SCORED)):
            wanted = {model: {x: truths[model][x] for x in names.split()} for model in "ab"}
            affordable = usual and (own is hard or self.classes <= 5)
            found += rows_of(
                about,
                own,
                wanted,
                random,
                usual=affordable,
                regular=lambda _: regular,
                classes=classes,
            )
        return found


def designs():
    return [
        Design(3, 60, 0, 1.5, "equal"), Design(4, 80, 0, 2.5, "better"),
        Design(3, 600, 0.5, 1.5, "better"), Design(4, 500, 0, 2, "equal"),
        Design(5, 150, 1.5, 3, "better"), Design(5, 300, 2, 2, "equal"),
        Design(10, 200, 0, 2, "equal"), Design(10, 300, 1, 3, "better"),
        Design(50, 500, 1, 3, "equal"), Design(30, 400, 1, 2.5, "equal"),
        Design(30, 600, 0, 1.5, "better"), Design(40, 1500, 1.2, 3.5, "better"),
    ]  # fmt: skip
