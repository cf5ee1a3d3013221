"""Figures, drawn with Matplotlib."""

import re
import warnings
from collections.abc import Callable, Iterator
from inspect import signature
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rocsweep.core.errors import InputError, listing, nearest
from rocsweep.metrics.kinds import Need
from rocsweep.render import saving
from rocsweep.render.figures import estimates, risks, searches, sweeps
from rocsweep.render.figures.style import foremost
from rocsweep.results import findings
from rocsweep.results.curve import Curve
from rocsweep.results.result import Result
from rocsweep.results.run_curves import RunCurves

_SIZE = (4.6, 3.7)  # inches: a journal's column, a little enlarged
_LINE = 0.19  # that a line of a legend, or a row of a forest, takes
_ONE_MODEL = (estimates.confusion, sweeps.thresholds, sweeps.distributions)
MOST_MODELS = 3  # the best so many get figures of their own
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rocsweep",
    "pdf.fonttype": 42,
    "text.usetex": False,
}
_DRAWING = Lock()  # All threads share Matplotlib's settings.


class Drawing(NamedTuple):
    kind: str
    model: str | None = None  # if the figure is of one model among several


class Picture(NamedTuple):
    content: bytes
    caption: str


def kinds(result: Result) -> dict[str, Callable[..., str]]:
    """The figures that this result's data allow, the most telling first."""
    curves = result.curves
    found: list[Callable[..., str]] = []
    if isinstance(curves, RunCurves):
        found += [searches.cutoffs, *([searches.pr] if curves.interpolates else [])]
        found += [searches.differences] if result.pairs else []
    elif curves.of_two_classes:
        found += [
            sweeps.roc,
            sweeps.pr,
            sweeps.distributions,
            sweeps.thresholds,
            sweeps.det,
            sweeps.gain,
        ]
        found += [risks.reliability, risks.decision] if curves.of_probabilities else []
        found += [risks.bands] if curves.banded else []
    elif curves.of_each_class:
        found += [sweeps.roc, sweeps.pr]
    if len(result.confusions) == len(result.models):
        found.insert(2 if result.description.task == "binary" else 0, estimates.confusion)
    found.append(estimates.forest)
    if any(each.periods for each in result.groupings):
        found.append(estimates.trend)
    return {each.__name__: each for each in found}


def _new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(_SIZE[0], _SIZE[1] + 1), layout="constrained")[1]


def draw(
    result: Result,
    kind: str | None,
    ax: Axes | None,
    model: str | None = None,
    **options: str | None,
) -> Axes:
    known = kinds(result)
    if (kind := kind or next(iter(known))) not in known:
        raise InputError(
            f"This result has no {kind!r} figure.{nearest(kind, known)} It has "
            f"{listing(known, 20)}."
        )
    models = result.models if model is None else [result.named(model)]
    if unknown := options.keys() - signature(known[kind]).parameters.keys():
        raise InputError(
            f"The {kind} figure has no option {listing(unknown)}. Style the axes that it returns."
        )
    ax = ax or _new_axes()
    known[kind](result, ax, models, **options)
    return ax


def draw_curve(curve: Curve, ax: Axes | None, look: dict[str, object]) -> Axes:
    ax = ax or _new_axes()
    sweeps.alone(curve, ax, look)
    return ax


def drawings(result: Result) -> Iterator[Drawing]:
    several = len(result.models) > 1
    for kind, function in kinds(result).items():
        own = function in _ONE_MODEL or (
            kind in ("roc", "pr") and result.description.task in ("classes", "labels")
        )
        for model in foremost(result, result.models, MOST_MODELS) if own and several else [None]:
            yield Drawing(kind, model)


def featured(result: Result) -> list[Drawing]:
    """The few figures that bear on the findings, most important first."""
    task, known, wanted = result.description.task, kinds(result), []
    wanted += ["bands", *["gain"] * (result.preset == "gains")]
    if result.rule is not None:
        wanted += ["thresholds", "roc"]
    wanted += ["trend"]
    if result.groupings or len(result.models) > 2 or findings.in_groups(result):
        wanted += ["forest"] * (
            not all(each.periods for each in result.groupings) or not result.groupings
        )
    headline = result.traits(result.headline or "")
    if headline is not None and Need.PROBABILITIES in headline.needs:
        wanted += ["reliability", "decision"]
    by_task = {
        "binary": [
            "pr" if headline and headline.key == "average_precision" else "roc",
            "confusion",
        ],
        "ranking": ["differences", "cutoffs"],
    }
    wanted += by_task.get(task, ["confusion", "forest"])
    best, chosen = findings.candidate(result), [x for x in dict.fromkeys(wanted) if x in known]
    of_best = {each.kind: each for each in drawings(result) if each.model in (None, best)}
    return [of_best[kind] for kind in chosen[: 2 + bool(result.groupings)] if kind in of_best]


def rendered(result: Result, drawing: Drawing, kind: str) -> Picture:
    """The figure as a file, with text kept as text, and no date so that it is reproducible."""
    with _DRAWING, mpl.rc_context(_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type,unused-ignore]
        if kind == "svg":  # The viewer supplies the fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        return _rendered(result, drawing, kind)


def _rendered(result: Result, drawing: Drawing, kind: str) -> Picture:
    figure, content = Figure(figsize=_SIZE, layout="constrained"), BytesIO()
    ax = figure.subplots()
    caption = kinds(result)[drawing.kind](
        result, ax, result.models if drawing.model is None else [drawing.model]
    )
    rows = len(ax.get_yticks()) if drawing.kind == "forest" else 0
    legend = ax.get_legend()
    lines = 0 if legend is None else len(legend.get_texts())
    figure.set_figheight(
        max(_SIZE[1], 0.7 + rows * _LINE * 1.15)
        + lines * _LINE
        + 0.6 * (drawing.kind == "confusion")
    )
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    figure.savefig(content, format=kind, dpi=300 if kind == "png" else 72, metadata=undated)
    return Picture(content.getvalue(), caption)


def write_figures(result: Result, folder: Path, kind: str) -> list[str]:
    names = []
    for drawing in drawings(result):
        stem = drawing.kind
        # The number keeps apart names that differ only in punctuation.
        if drawing.model is not None:
            words = re.sub(r"\W+", "_", drawing.model)[:40]
            stem += f"-{result.models.index(drawing.model) + 1}-{words}"
        names.append(f"{stem}.{kind}")
        saving.write(folder / names[-1], rendered(result, drawing, kind).content)
    return names
