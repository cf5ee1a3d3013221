"""Figures of a classifier's scores."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rocsweep.core.errors import UndefinedWarning
from rocsweep.core.types import Array
from rocsweep.metrics.titles import title_of
from rocsweep.render.figures import style
from rocsweep.render.figures.style import (
    REFERENCE,
    caption,
    finish,
    foremost,
    line,
    look,
    named,
    on_models,
    plain,
    unit_square,
)
from rocsweep.results.curve import Curve
from rocsweep.results.result import Result
from rocsweep.results.score_curves import MOST_CLASS_LINES, Line
from rocsweep.results.wording import number
from rocsweep.samples.description import ClassifierInput

_MOST_BANDS = 3
_PIXELS = 2000


def _read(result: Result) -> ClassifierInput:
    assert isinstance(result.description, ClassifierInput)
    return result.description


def _lines(result: Result, models: list[str]) -> list[Line]:
    """A line for each of the best models or, of several classes, for the best one's worst."""
    drawn = foremost(result, models)[: None if result.score_curves.of_two_classes else 1]
    return [each for model in drawn for each in result.score_curves.lines(model)]


def _on_lines(result: Result, lines: list[Line], models: list[str]) -> str:
    read = _read(result)
    if read.task == "binary":
        return on_models([each.model for each in lines], models)
    which = (
        f"the {len(lines)} {read.task} with the lowest AUC"
        if len(read.classes) > MOST_CLASS_LINES
        else f"the {read.task}"
    )
    return f"Each of {which} is set against the rest."


def _title(result: Result, model: str) -> str:
    return named(result, model) if len(result.models) > 1 else ""


def _draw(
    result: Result, ax: Axes, models: list[str], x: str, y: str, area: tuple[str, str] | None
) -> str:
    """Returns the sentences on what it drew."""
    lines, options, shaded, dotted = _lines(result, models), result.options, False, False
    banded = options.interval and len(lines) <= _MOST_BANDS
    of_classes = plain([each.label for each in lines], 24)
    for at, each in enumerate(lines):
        curve, own = (
            each.sweep.thinned().curve(x, y),
            look(result, each.model) if each.label is None else line(at),
        )
        label = (
            named(result, each.model, 22 if banded and area else 30)
            if each.label is None
            else of_classes[at]
        )
        if area is not None:
            found = result.score_curves.area(each, area[0])
            label += f", {area[1]} {replace(found, note=None) if banded else number(found.value)}"
        _plot(curve, ax, {**own, "label": label})
        if banded and each.sweep.has_bands:
            ax.fill_between(*curve.band(options.level), color=own["color"], alpha=0.13, lw=0)
            shaded = True
        if each.label is None and (table := result.summaries[each.model].confusion):
            with warnings.catch_warnings(action="ignore", category=UndefinedWarning):
                point = table[x], table[y]
            ax.plot(
                *point, "o", color=own["color"], markeredgecolor="white", markersize=8, zorder=5
            )
            dotted |= bool(np.isfinite(point).all())
    if lines and lines[0].label is not None:
        ax.set_title(_title(result, lines[0].model), loc="left", fontsize="medium")
    return caption(
        "A dot marks the threshold in use." * dotted,
        f"The shade is the {options.level * 100:g}% interval at each point." * shaded,
        _on_lines(result, lines, models),
    )


def _plot(curve: Curve, ax: Axes, drawn: dict[str, Any]) -> None:
    x, y = (np.asarray(values, np.float64) for values in (curve.x, curve.y))
    if curve.is_stepped:
        y, drawn = np.append(y[1], y[1:]), {"drawstyle": "steps-pre", **drawn}
    keep = _visible_points(x, y)
    ax.plot(x[keep], y[keep], **drawn)


def _visible_points(x: Array, y: Array) -> Array:
    """The first and last point of each run of points that fall on one pixel."""
    moves = np.zeros(len(x) - 1, np.bool_)
    for values in (x, y):
        finite = np.isfinite(values)
        span = np.ptp(values[finite]) if finite.any() else 0
        pixel = np.where(finite, np.floor(values / (span or 1) * _PIXELS), np.inf)
        moves |= pixel[1:] != pixel[:-1]
    return np.flatnonzero(np.append(True, moves) | np.append(moves, True))


def alone(curve: Curve, ax: Axes, drawn: dict[str, Any]) -> None:
    _plot(curve, ax, {"color": style.COLOURS[len(ax.lines) % len(style.COLOURS)], **drawn})
    ax.set(xlabel=title_of(curve.x_metric), ylabel=title_of(curve.y_metric))
    ax.spines[["top", "right"]].set_visible(False)


def roc(result: Result, ax: Axes, models: list[str]) -> str:
    ax.plot([0, 1], [0, 1], **REFERENCE)
    drawn = _draw(result, ax, models, "fpr", "tpr", ("auc", "AUC"))
    unit_square(ax)
    finish(ax, "False positive rate (1 - specificity)", "Sensitivity")
    return caption("ROC curve. The dashed diagonal is chance.", drawn)


def pr(result: Result, ax: Axes, models: list[str]) -> str:
    drawn, binary = (
        _draw(result, ax, models, "recall", "precision", ("average_precision", "AP")),
        _read(result).task == "binary",
    )
    if binary:
        ax.axhline(_prevalence(result), **REFERENCE)
    unit_square(ax)
    finish(ax, "Recall", "Precision")
    chance = "The dashed line is the prevalence, which guessing would reach." * binary
    return caption("Precision against recall.", chance, drawn)


def _prevalence(result: Result) -> float:
    read = _read(result)
    negatives, positives = read.class_sizes or (1, 1)
    return read.prevalence or positives / (positives + negatives)


def det(result: Result, ax: Axes, models: list[str]) -> str:
    from scipy.special import ndtr, ndtri

    edge = max(0.5 / max(*_read(result).class_sizes or (), 50), 1e-4)
    for each in (lines := _lines(result, models)):
        curve = each.sweep.thinned().curve("fpr", "fnr")
        x, y = (np.clip(rates, 1e-9, 1 - 1e-9) for rates in (curve.x, curve.y))
        ax.plot(x, y, label=named(result, each.model), **look(result, each.model))
    ticks = [rate for rate in (1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95) if rate >= edge]
    for axis in "xy":
        getattr(ax, f"set_{axis}scale")("function", functions=(ndtri, ndtr))
        getattr(ax, f"set_{axis}ticks")(ticks, [f"{rate * 100:g}%" for rate in ticks])
    ax.plot([edge, 1 - edge], [1 - edge, edge], **REFERENCE)
    ax.set(xlim=(edge, 0.97), ylim=(edge, 0.97))
    ax.grid(color="#e8e8e8", linewidth=0.6)
    finish(ax, "False positive rate", "False negative rate")
    return caption(
        "Misses against false alarms, on scales that spread out small rates. Lower is better, "
        "and the dashed line is chance.",
        _on_lines(result, lines, models),
    )


def gain(result: Result, ax: Axes, models: list[str]) -> str:
    ax.plot([0, _prevalence(result), 1, 0], [0, 1, 1, 0], **REFERENCE)
    drawn = _draw(result, ax, models, "alert_rate", "recall", None)
    unit_square(ax)
    finish(ax, "Share of cases flagged", "Share of positives found")
    return caption(
        "The positives found among the highest scores. The dashed lines are chance and perfection.",
        drawn,
    )


def _along_scores(result: Result, ax: Axes, model: str) -> str:
    """Sets up an axis of the model's scores, and marks its threshold."""
    histogram, threshold = result.sweep(model).histogram, result.summaries[model].threshold
    edges = histogram.edges
    margin = (edges[-1] - edges[0]) * 0.02 * histogram.is_even
    if not histogram.is_even:
        back = partial(np.interp, xp=np.linspace(0, 1, len(edges)), fp=edges)
        ax.set_xscale("function", functions=(histogram.position, back))
        ax.set_xticks(*zip(*histogram.ticks, strict=True))
    if threshold is not None and edges[0] - margin <= threshold <= edges[-1] + margin:
        ax.axvline(threshold, color="black", linewidth=1, label=f"threshold {threshold:.4g}")
    ax.set_xlim(edges[0] - margin, edges[-1] + margin)
    return "The axis is stretched where the scores crowd together." * (not histogram.is_even)


def thresholds(result: Result, ax: Axes, models: list[str]) -> str:
    model = foremost(result, models)[0]
    thinned, dashes = result.sweep(model).thinned(), ("-", "--", ":", "-.")
    for metric, own in zip(("sensitivity", "specificity", "precision", "f1"), dashes, strict=True):
        drawn = {"label": title_of(metric), "drawstyle": "steps-post", **look(result, model, own)}
        _plot(thinned.curve("threshold", metric), ax, drawn)
    unit_square(ax)
    axis = _along_scores(result, ax, model)
    finish(ax, f"Threshold on {named(result, model, 36)}", "")
    return caption("How the metrics trade against each other as the threshold moves.", axis)


def distributions(result: Result, ax: Axes, models: list[str]) -> str:
    model = foremost(result, models)[0]
    edges, shares = result.sweep(model).histogram
    classes = plain(_read(result).classes[::-1])
    for share, label, colour in zip(shares, classes, (style.POSITIVE, style.NEGATIVE), strict=True):
        ax.stairs(share, edges, fill=True, color=colour, alpha=0.4, label=label)
        ax.stairs(share, edges, color=colour)
    axis = _along_scores(result, ax, model)
    finish(ax, named(result, model), "Share of the class")
    return caption(
        "The scores of each class. The less they overlap, the better any threshold can do.", axis
    )
