"""Figures of what a score says about risk: calibration, net benefit and likelihood ratios."""

import numpy as np
from matplotlib.axes import Axes

from rocsweep.render.figures.style import (
    REFERENCE,
    caption,
    finish,
    foremost,
    labelled,
    look,
    named,
    on_models,
    unit_square,
)
from rocsweep.results.result import Result

_MOST_MODELS = 3  # whose bands can be told apart
_STRIP = 0.16  # the histogram's height, as a share of the curve's


def reliability(result: Result, ax: Axes, models: list[str]) -> str:
    curves, shown = result.score_curves, foremost(result, models, _MOST_MODELS)
    smooth = {name: curves.smooth_calibration(name) for name in shown}
    fitted = all(len(each.predicted) for each in smooth.values())
    top = min(1.1 * max(np.max(x[:2]) for x in smooth.values()), 1) if fitted else 1
    ax.plot([0, top], [0, top], **REFERENCE)
    for name in shown:
        x, y, low, high, n = curves.reliability(name)
        colour, label = look(result, name)["color"], named(result, name)
        ax.scatter(x, y, 6 + 40 * np.sqrt(n / n.max()), colour, label=label, zorder=3)
        if fitted:
            x, y, low, high = smooth[name]
            ax.plot(x, y, color=colour)
            ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        else:
            ax.vlines(x, low, high, color=colour, alpha=0.3, linewidth=1)
        held = curves.risks(name).reshape(-1, 4 if top > 0.5 else 1).sum(1)
        floor, edges = -(_STRIP + 0.04) * top, np.linspace(0, 1, len(held) + 1)
        heights = floor + held / held.max() * _STRIP * top
        ax.stairs(heights, edges, baseline=floor, fill=True, color=colour, alpha=0.35)
    unit_square(ax)
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(floor, 1.02 * top))
    ax.set_yticks([x for x in ax.get_yticks() if 0 <= x <= top * 1.02])
    finish(ax, "Predicted probability", "Observed share of positives")
    return caption(
        "Observed against predicted rates; the dashed diagonal is perfect. Dots are bins,",
        "the line is a smooth fit with its band," if fitted else "with their intervals,",
        "and the histogram shows where the predictions lie.",
        on_models(shown, models),
    )


def decision(result: Result, ax: Axes, models: list[str]) -> str:
    reach = 0.0
    for name in (shown := foremost(result, models)):
        risks, benefit, of_all, _ = result.score_curves.decisions(name)
        ax.plot(risks, benefit, label=named(result, name), **look(result, name))
        prevalence = of_all[0] * (1 - risks[0]) + risks[0]
        useful = risks[benefit > 0.05 * prevalence]
        reach = max(reach, 1.2 * useful.max(initial=0), 2 * prevalence)
    ax.plot(risks, of_all, label="treat all", **REFERENCE)
    ax.axhline(0, color="black", linewidth=0.9, label="treat none")
    unit_square(ax)
    ax.set(xlim=(0, min(reach, 1)), ylim=(-0.2 * prevalence, 1.08 * prevalence))
    finish(ax, "Risk at which you would act", "Net benefit")
    return caption(
        "Net benefit. A model helps at the risks where it is above both treating all and none.",
        "None has much to offer at higher risks." * bool(reach < 1),
        on_models(shown, models),
    )


def bands(result: Result, ax: Axes, models: list[str]) -> str:
    model = foremost(result, [x for x in models if x in result.banded] or models)[0]
    found, colour = result.bands_of(model), look(result, model)["color"]
    ratios = np.array([(x.lr.value, x.lr.low, x.lr.high) for x in found])
    finite = ratios[np.isfinite(ratios) & (ratios > 0)]
    ends = finite.min(initial=1) / 2, finite.max(initial=1) * 2
    value, low, high = ratios.clip(*ends).T
    ax.axvline(1, **REFERENCE)
    ax.hlines(range(len(found)), low, high, color=colour)
    ax.scatter(value, range(len(found)), color=colour, zorder=3, clip_on=False)
    ax.set(xscale="log", xlim=ends, ylim=(-0.5, len(found) - 0.5))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(which="minor", labelbottom=False)
    labelled(ax, "y", [each.name for each in found], 30)
    finish(ax, "Likelihood ratio", named(result, model, 36))
    return caption(
        "How many times a score in each band multiplies the odds of being positive, with "
        "intervals.",
        "A dot at the edge is 0 or infinite." * bool(np.isin(value, ends).any()),
    )
