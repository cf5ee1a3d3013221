"""Lays out the report's threshold explorer, with every number, so its script has no formula."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocsweep.core.types import Array, Label
from rocsweep.render.figures.style import look
from rocsweep.results import wording
from rocsweep.results.result import Result

CELLS = ("tp", "fn", "fp", "tn")
METRICS = ("sensitivity", "specificity", "precision", "npv", "f1", "alert_rate")


@dataclass(frozen=True)
class Explorer:
    """Lines are in SVG's notation, in a box of 100 by 100."""

    model: str
    classes: Sequence[Label]
    lower: bool
    stops: Sequence[
        dict[str, object]
    ]  # from left to right: real thresholds with their exact counts
    start: int
    shapes: Sequence[str]  # of each class's scores
    ticks: Sequence[str]
    roc: str
    pr: str
    colour: str
    metrics: Sequence[str]


def _points(x: Array, y: Array) -> str:
    """A line through shares of the box, in which y runs downwards."""
    return " ".join(f"{a * 100:.1f},{100 - b * 100:.1f}" for a, b in zip(x, y, strict=True))


def explorer(result: Result, model: str) -> Explorer:
    sweep, histogram = result.score_curves.stops(model), result.sweep(model).histogram
    edges, shares = histogram
    curves = {name: sweep.curve("threshold", name) for name in (*CELLS, *METRICS, "fpr")}
    thresholds, value = curves["fpr"].x[1:], {name: curve.y[1:] for name, curve in curves.items()}
    across, metrics = histogram.position(thresholds.astype(np.float64)), list(METRICS)
    if (costs := result.score_curves.costs(model)) is not None:
        value["cost"], metrics = costs, ["cost", *metrics]
    fpr, recall, precision = value["fpr"], value["sensitivity"], value["precision"]
    stops: list[dict[str, object]] = [
        {
            "x": round(float(across[at]) * 100, 3),
            "roc": _points(fpr[at : at + 1], recall[at : at + 1]).split(","),
            "pr": _points(recall[at : at + 1], precision[at : at + 1]).split(","),
            "threshold": wording.exact(threshold),
            **{name: wording.tally(value[name][at]) for name in CELLS},
            **{name: wording.number(value[name][at]) for name in metrics},
        }
        for at, threshold in enumerate(thresholds.tolist())
    ]
    if (cut := result.summaries[model].threshold) is None:
        start = int(np.argmax(recall - fpr))
    else:
        start = max(
            int(np.count_nonzero(thresholds <= cut if sweep.lower else thresholds >= cut)) - 1, 0
        )
    corners = np.repeat(np.linspace(0, 1, len(edges)), 2)
    return Explorer(
        model,
        sweep.classes,
        sweep.lower,
        stops if sweep.lower else stops[::-1],
        start if sweep.lower else len(stops) - 1 - start,
        [_points(corners, np.pad(np.repeat(side / shares.max() * 0.92, 2), 1)) for side in shares],
        [text for _, text in histogram.ticks],
        _points(np.append(0, fpr), np.append(0, recall)),
        _points(np.repeat(np.append(0, recall), 2)[1:-1], np.repeat(precision, 2)),
        look(result, model)["color"],
        metrics,
    )
