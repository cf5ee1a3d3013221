"""Figures of estimates and of the confusion matrix."""

import numpy as np
from matplotlib.axes import Axes

from rocsweep.core.errors import InputError, listing
from rocsweep.metrics.titles import title_of
from rocsweep.prepare.groups import MISSING
from rocsweep.render.figures.style import (
    caption,
    finish,
    foremost,
    labelled,
    look,
    named,
    on_models,
    plain,
)
from rocsweep.render.group_tables import worst_first
from rocsweep.results import findings, wording
from rocsweep.results.result import Result
from rocsweep.results.standings import best_first
from rocsweep.results.table import EstimateRow, EstimateTable, Part

_MOST_CLASSES, _MOST_ROWS, _MOST_TOGETHER = 12, 20, 3


def confusion(result: Result, ax: Axes, models: list[str], normalize: str | None = None) -> str:
    (model,) = [name for name in best_first(result) if name in models][:1]
    table, left_out = result.confusion(model), []
    truth, predicted, mass = table.cells
    shown = np.array([1, 0]) if table.binary else np.arange(len(table.classes))
    if len(shown) > _MOST_CLASSES:
        # Both classes of each of the commonest confusions, so that those cells are in view.
        wrong = np.flatnonzero((truth != predicted) & (predicted < len(shown)))
        wrong = wrong[np.argsort(-mass[wrong], kind="stable")[: 10 * _MOST_CLASSES]]
        involved = [
            *np.column_stack([truth[wrong], predicted[wrong]]).ravel().tolist(),
            *range(_MOST_CLASSES),
        ]
        shown = np.sort(list(dict.fromkeys(involved))[:_MOST_CLASSES])
        left_out.append(
            f"These are the {_MOST_CLASSES} most confused of {len(table.classes):,} classes."
        )
    if table.invalid.any():
        left_out.append(f"{wording.tally(table.invalid.sum())} invalid answers are not shown.")
    place = np.full(len(table.classes) + 1, -1)  # The last is for invalid answers.
    place[shown] = np.arange(len(shown))
    inside = (place[truth] >= 0) & (place[predicted] >= 0)
    matrix = np.zeros((len(shown), len(shown)))
    matrix[place[truth[inside]], place[predicted[inside]]] = mass[inside]
    shares = matrix / np.maximum(table.sizes[shown], 1e-300)[:, None]
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    numbers = matrix if normalize is None else table.normalized(normalize)[np.ix_(shown, shown)]
    size = 14 if table.binary else 10 if len(shown) <= 6 else 8
    for (row, column), value in np.ndenumerate(numbers):
        if table.binary or value > 0:
            text = wording.tally(value) if normalize is None else f"{value:.2f}"
            colour = "white" if shares[row, column] > 0.55 else "black"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    names = [table.classes[at] for at in shown.tolist()]
    slanted = sum(len(str(name)) + 1 for name in names) > 40
    labelled(
        ax,
        "x",
        names,
        14,
        **({"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if slanted else {}),
    )
    labelled(ax, "y", names, 14)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    finish(ax, "Predicted", "Actual", named(result, model, 32) if len(result.models) > 1 else "")
    return caption(
        "The confusion matrix. The shade is each cell's share of its true class.", *left_out
    )


def _finite(result: Result, models: list[str], metric: str | None) -> EstimateTable:
    if metric is not None and metric not in result.estimates.metrics:
        raise InputError(f"{metric!r} is not in this result: {listing(result.estimates.metrics)}.")
    table = result.estimates.of_models(*models).about(
        Part.ALL, Part.SLICE, Part.FOLD, Part.MEAN_OF_FOLDS
    )
    return table.where(np.isfinite(table.columns["value"]))


def _telling(result: Result, table: EstimateTable) -> str:
    """The metric of the first finding in a slice or class or, with none, the headline."""
    found = (each.gap.metric.name for each in findings.in_groups(result))
    return next(
        x
        for x in (*found, result.headline, *table.metrics, "")
        if x == "" or (x and x in table.metrics)
    )


def _on_intervals(result: Result, rows: list[EstimateRow]) -> str:
    return f" and {result.options.level * 100:g}% interval" * any(x.low is not None for x in rows)


def forest(result: Result, ax: Axes, models: list[str], metric: str | None = None) -> str:
    """One metric for each model, slice or class; for a lone model, its metrics from -1 to 1."""
    table, cuts = _finite(result, models, metric), []
    bounded = table.of_metrics(*(each.name for each in result.metrics if each.range[1] == 1))
    lone = metric is None and len(models) == 1 and not table.groups and len(bounded) > 0
    if lone and not (classes := bounded.per_class(True)):
        rows, column, what = list(bounded), "metric", "Each metric"
    else:
        own = table.of_metrics(metric or _telling(result, classes if lone else table))
        column = "label" if own.per_class(True) else "group" if own.groups else "model"
        if column == "model":
            shown = foremost(result, models, _MOST_ROWS)
            rows, what = (
                sorted(own.of_models(*shown), key=lambda x: shown.index(x.model)),
                "Each model",
            )
        else:
            shown = foremost(result, models, _MOST_TOGETHER)
            own = own.of_models(*shown)
            rows, what = _worst_rows(
                result, own.about(Part.ALL) if column == "label" else own, column
            )
        cuts.append(on_models(shown, models))
    places = {
        name: at for at, name in enumerate(dict.fromkeys(getattr(row, column) for row in rows))
    }
    together = (
        list(dict.fromkeys(row.model for row in rows)) if column in ("group", "label") else []
    )
    for row in rows:
        colour, at = look(result, row.model)["color"], float(places[getattr(row, column)])
        if len(together) > 1:
            at += (together.index(row.model) - (len(together) - 1) / 2) * 0.25
        if row.low is not None and row.high is not None:
            ax.plot([row.low, row.high], [at, at], color=colour, linewidth=1.5)
        ax.plot(row.value, at, "o", color=colour, markersize=5)
    for name in together if len(together) > 1 else ():
        ax.plot([], [], "o-", color=look(result, name)["color"], label=named(result, name, 32))
    labelled(ax, "y", ["all" if name is None else name for name in places], 22)
    ax.set_ylim(len(places) - 0.4, -0.6)
    ax.grid(axis="x", color="#e8e8e8", linewidth=0.6)
    ax.tick_params(axis="y", length=0)
    name = "Value" if column == "metric" or not rows else title_of(rows[0].metric)
    finish(ax, plain([name])[0] + _on_intervals(result, rows), "")
    return caption(f"{what}: the value{_on_intervals(result, rows)}.", *cuts)


def _worst_rows(result: Result, table: EstimateTable, column: str) -> tuple[list[EstimateRow], str]:
    """The slices or classes, and what they are. Of many, those with findings and the worst."""
    labels = [each for each in dict.fromkeys(table.columns[column].tolist()) if each is not None]
    noun = "slices" if column == "group" else result.description.task
    what = (
        "Each fold"
        if table.about(Part.FOLD) and not table.about(Part.SLICE)
        else f"Each of the {noun}"
    )
    if len(labels) > _MOST_ROWS:
        first, what = (
            [x.group for x in findings.in_groups(result)],
            f"The {_MOST_ROWS} worst of {len(labels):,} {noun}",
        )
        judged = table.of_models(findings.candidate(result)) or table
        labels = [x for x in worst_first(result, judged, column, first) if x is not None][
            :_MOST_ROWS
        ]
    position, rank = {name: at for at, name in enumerate([None, *labels])}, best_first(result)
    rows = table.of_groups(*position) if column == "group" else table.of_classes(*position)
    return sorted(rows, key=lambda x: (position[getattr(x, column)], rank.index(x.model))), what


def trend(result: Result, ax: Axes, models: list[str], metric: str | None = None) -> str:
    """One metric over the periods of the first grouping that has them."""
    grouping = next(each for each in result.groupings if each.periods)
    periods = [label for label in grouping.labels if not label.endswith(MISSING)]
    table = _finite(result, models, metric).of_groups(*periods).per_class(False)
    metric, place = metric or _telling(result, table), {x: at for at, x in enumerate(periods)}
    table, shown = table.of_metrics(metric), foremost(result, models, _MOST_TOGETHER)
    for name in shown:
        lines = np.full((3, len(periods)), np.nan)
        for row in table.of_models(name):
            lines[:, place[str(row.group)]] = np.array([row.value, row.low, row.high], float)
        own, dots = (
            look(result, name),
            {"marker": "o", "markersize": 3} if len(periods) <= 60 else {},
        )
        ax.plot(lines[0], label=named(result, name), **own, **dots)  # type: ignore[arg-type,unused-ignore]
        ax.fill_between(
            range(len(periods)), lines[1], lines[2], color=own["color"], alpha=0.13, lw=0
        )
    ticks = sorted({0, len(periods) // 2, len(periods) - 1} if periods else ())
    ax.set_xticks(ticks, plain([periods[at].rpartition("=")[2] for at in ticks]))
    ax.grid(axis="y", color="#e8e8e8", linewidth=0.6)
    finish(ax, plain([grouping.name])[0], plain([title_of(metric)])[0])
    shaded = f"The shade is the {result.options.level * 100:g}% interval." * bool(
        result.options.interval
    )
    return caption(
        f"The {title_of(metric)} in each period, in time order.", shaded, on_models(shown, models)
    )
