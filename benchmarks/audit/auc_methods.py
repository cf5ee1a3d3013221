"""Published intervals for the AUC beside ours: `python -m benchmarks.audit.auc_methods`."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from benchmarks.audit import batches, two_classes
from benchmarks.audit.__main__ import markdown
from benchmarks.audit.tally import COVER, Limits, by_sample

Z = 1.959963984540054


def delong(auc, se, m, n):
    return auc - Z * se, auc + Z * se


def delong_logit(auc, se, m, n):
    """Pepe (2003). An AUC of 1 has no interval, and counts as a miss."""
    reach = np.nan_to_num(Z * se / (auc * (1 - auc)))
    return expit(logit(auc) - reach), expit(logit(auc) + reach)


def newcombe(auc, se, m, n):
    """Method 5 of Newcombe (2006), Statistics in Medicine 25:559, solved on a grid."""
    true, half = np.linspace(0, 1, 2001)[:, None], (m + n) / 2 - 1
    factor = 1 + half * (1 - true) / (2 - true) + half * true / (1 + true)
    inside = (auc - true) ** 2 <= Z**2 * true * (1 - true) * factor / (m * n)
    return np.where(inside, true, 1).min(0), np.where(inside, true, 0).max(0)


def kottas(auc, se, m, n):
    """With the continuity correction: Kottas, Kuss and Zapf (2014), BMC Med Res Methodol 14:26."""
    reach = Z * np.sqrt(auc * (1 - auc) / (0.75 * (m + n) - 1)) + 1 / (2 * (m + n))
    return auc - reach, auc + reach


PUBLISHED = {
    "DeLong": delong,
    "DeLong, logit scale": delong_logit,
    "Newcombe": newcombe,
    "Kottas": kottas,
}


def rows_of(design, random):
    truth, _, scores, _, prevalence = design.population()
    true = batches.true_values(["auc"], truth=truth, score=scores, prevalence=prevalence)["a"][
        "auc"
    ]
    data = design.draw(random, 2000)
    (table, _), _ = batches.evaluate(
        {"truth": data["truth"], "score": {"a": data["score"]["a"]}}, metrics="auc"
    )
    auc, se, *ours = by_sample(table, "auc", "value", "se", "low", "high")
    m, n = data["truth"].sum(1), (~data["truth"]).sum(1)
    for name, limits in (
        {"rocsweep": ours} | {x: f(auc, se, m, n) for x, f in PUBLISHED.items()}
    ).items():
        limits = Limits(*np.clip(limits, 0, 1))
        width = np.nanmean(limits.high - limits.low) / np.nanmean(ours[1] - ours[0])
        yield {"Method": name, "cover": limits.holds(true)[1], "width": width}


if __name__ == "__main__":
    np.seterr(all="ignore")
    plain = [each for each in two_classes.designs() if each.family == "two classes"]
    random = np.random.default_rng(0)
    rows = pl.DataFrame([row for design in plain for row in rows_of(design, random)])
    print(f"{len(plain)} designs.\n")
    markdown(
        rows.group_by("Method", maintain_order=True).agg(
            Median=pl.median("cover"),
            Worst=pl.min("cover"),
            Short=(pl.col("cover") < COVER).sum(),
            Width=pl.median("width"),
        )
    )
