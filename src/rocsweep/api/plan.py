"""Sample sizes, before a study is run."""

from dataclasses import asdict, dataclass
from math import ceil

from rocsweep.core.errors import InputError, counted
from rocsweep.results.documents import FORMAT, Record
from rocsweep.stats import sample_sizes as planning


@dataclass(frozen=True)
class Plan:
    """The cases needed, rounded up. A class that the aim says nothing about is None."""

    aim: str
    positives: int | None
    negatives: int | None
    total: int | None
    unrounded: dict[str, float]
    method: str
    textbook: dict[str, float]  # by the usual formula, which assumes a symmetric interval
    notes: list[str]

    def to_dict(self) -> Record:
        """The document that `--format json` prints."""
        return {"format": FORMAT, **asdict(self)}

    def __str__(self) -> str:
        sizes = [
            counted(n, name)
            for name in ("positive", "negative")
            if (n := getattr(self, name + "s"))
        ]
        total = f", {self.total:,} cases in all" if self.total else ""
        return "\n".join([f"To {self.aim}, you need {' and '.join(sizes)}{total}.", *self.notes])


def plan(
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    auc: float | None = None,
    margin: float | None = None,
    power: float | None = None,
    prevalence: float | None = None,
    ratio: float | None = None,
    level: float = 0.95,
) -> Plan:
    """The cases needed to estimate a metric within a margin, or to show an AUC above chance.

    Args:
        sensitivity: The value that you expect. It may be given together with `specificity`.
        specificity: The value that you expect.
        auc: The value that you expect.
        margin: Half the width of the interval wanted.
        power: For an AUC, in place of a margin: the chance of showing that it is above 0.5.
        prevalence: The share of positives among those recruited.
        ratio: Or the negatives for each positive. For an AUC it defaults to 1.
        level: The confidence level, which is 1 minus the size of the two-sided test.

    Returns:
        The positives, negatives and cases in all that are needed.

    >>> plan(sensitivity=0.9, margin=0.05).positives
    141
    """
    rates = {"sensitivity": sensitivity, "specificity": specificity}
    shares = {
        **rates,
        "auc": auc,
        "margin": margin,
        "power": power,
        "prevalence": prevalence,
        "level": level,
    }
    for name, share in shares.items():
        if share is not None and not 1e-9 <= share <= 1 - 1e-9:
            raise InputError(
                f"`{name}` is {share}. Give a share between 0 and 1, such as 0.9 for 90%."
            )
    if ratio is not None and (prevalence is not None or not 1e-9 <= ratio <= 1e9):
        raise InputError(
            "Give either `prevalence` or a `ratio` above 0, the negatives for each positive."
        )
    given = {name: rate for name, rate in rates.items() if rate is not None}
    if bool(given) == (auc is not None) or (margin is None) == (power is None) or (given and power):
        raise InputError(
            "Give the `sensitivity` or `specificity` that you expect and a `margin`, or the `auc` "
            "that you expect and either a `margin` or a `power`."
        )
    ratio = (1 - prevalence) / prevalence if prevalence else ratio
    sure, notes = f"with {level * 100:g}% confidence", []
    if auc is not None:
        ratio, method, author = ratio or 1, "delong-score", "Obuchowski"
        if margin is not None:
            aim = f"estimate an AUC of {auc:g} within {margin:g} {sure}"
            sizes = {"positives": planning.for_auc_margin(auc, margin, ratio, level)}
        elif power is None or auc <= 0.5 or power < 0.5:
            raise InputError(
                "To show an AUC above chance, give an `auc` above 0.5 and a `power` from 0.5."
            )
        else:
            aim = f"show that an AUC of {auc:g} is above chance, with {power * 100:g}% power"
            sizes = {"positives": planning.for_auc_power(auc, power, ratio, level)}
        textbook = {"positives": planning.obuchowski(auc, margin, power or 0, ratio, level)}
        notes.append(
            "That allows for one class's scores being up to twice as spread as the other's."
        )
    else:
        assert margin is not None
        expected = " and ".join(f"a {name} of {rate:g}" for name, rate in given.items())
        aim = f"estimate {expected} within {margin:g} {sure}"
        classes = {"sensitivity": "positives", "specificity": "negatives"}
        method, author = "wilson", "Buderer"
        textbook = {classes[x]: planning.buderer(rate, margin, level) for x, rate in given.items()}
        sizes = {
            classes[x]: planning.for_proportion(rate, margin, level) for x, rate in given.items()
        }
        if any(sizes[classes[x]] * min(rate, 1 - rate) < 5 for x, rate in given.items()):
            notes.append("Fewer than 5 mistakes are expected, so the interval will be lopsided.")
    sizes, textbook = _in_ratio(sizes, ratio), _in_ratio(textbook, ratio)
    usual = " and ".join(counted(_whole(n), name[:-1]) for name, n in textbook.items())
    notes.append(f"{author}'s formula, which assumes a symmetric interval, gives {usual}.")
    positives, negatives = (
        _whole(sizes[x]) if x in sizes else None for x in ("positives", "negatives")
    )
    total = positives + negatives if positives and negatives else None
    return Plan(aim, positives, negatives, total, sizes, method, textbook, notes)


def _in_ratio(sizes: dict[str, float], ratio: float | None) -> dict[str, float]:
    if ratio is None:
        return sizes
    least = max(sizes.get("positives", 0), sizes.get("negatives", 0) / ratio)
    return {"positives": least, "negatives": least * ratio}


def _whole(size: float) -> int:
    return ceil(size - 1e-9)
