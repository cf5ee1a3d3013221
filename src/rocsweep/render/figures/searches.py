"""Figures of search runs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from rocsweep.metrics.titles import title_of
from rocsweep.render.figures.style import (
    caption,
    finish,
    foremost,
    look,
    named,
    on_models,
    unit_square,
)
from rocsweep.results.result import Result
from rocsweep.results.run_curves import RECALL_LEVELS, RunCurves


def _curves(result: Result) -> RunCurves:
    assert isinstance(result.curves, RunCurves)
    return result.curves


def cutoffs(result: Result, ax: Axes, models: list[str]) -> str:
    for name in (shown := foremost(result, models)):
        depths, precision, recall = _curves(result).by_depth(name)
        ax.plot(depths, precision, label=named(result, name), **look(result, name, "-"))
        ax.plot(depths, recall, **look(result, name, "--"))
    unit_square(ax)
    ax.set(xscale="log", xlim=(0.95, depths[-1] * 1.05))
    ticks = [n for n in (1, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000) if n <= depths[-1]]
    ax.set_xticks(ticks, minor=False)
    ax.minorticks_off()
    ax.xaxis.set_major_formatter(ScalarFormatter())
    finish(ax, "Documents read, n", "Mean over queries")
    return caption(
        "Precision (solid) and recall (dashed) among the top n documents.", on_models(shown, models)
    )


def pr(result: Result, ax: Axes, models: list[str]) -> str:
    for name in (shown := foremost(result, models)):
        means = _curves(result).interpolated(name)
        ax.plot(
            RECALL_LEVELS,
            means,
            marker="o",
            markersize=4,
            label=named(result, name),
            **look(result, name),
        )
    unit_square(ax)
    finish(ax, "Recall", "Interpolated precision")
    return caption("Interpolated precision at eleven levels of recall.", on_models(shown, models))


def differences(result: Result, ax: Axes, models: list[str], metric: str | None = None) -> str:
    curves = _curves(result)
    pairs = (pair for pair in (*curves.rivals, *result.pairs) if set(pair) & set(models))
    (a, b), metric = next(pairs), metric or curves.default_metric
    edges, heights, wins, losses = curves.gaps((a, b), metric)
    for name, side, won in ((a, 1, wins), (b, -1, losses)):
        bars, label = (
            np.where(side * heights > 0, heights, 0),
            f"{named(result, name, 34)} wins {won:,}",
        )
        ax.stairs(bars, edges, fill=True, color=look(result, name)["color"], label=label)
    ax.axhline(0, color="black", linewidth=0.9)
    ax.use_sticky_edges = False
    finish(ax, "Queries", f"Difference in {title_of(metric)}")
    return "The difference between two runs on each query, from the most gained to the most lost."
