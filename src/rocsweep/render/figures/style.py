"""The look that all figures share, set on each axes and never globally."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from rocsweep.render.names import shortened
from rocsweep.results.result import Result
from rocsweep.results.standings import best_first

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# The classes have colours that no model has.
POSITIVE, NEGATIVE, GREY = "#7B3294", "#6B7785", "#777777"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (3, 3)), "zorder": 1}
_CJK = (
    "CJK",
    "YaHei",
    "PingFang",
    "Hiragino",
    "WenQuanYi",
    "SimHei",
    "Source Han",
    "Arial Unicode",
)


def line(at: int, dashes: str | None = None) -> dict[str, Any]:
    dashes = dashes or ("-", "--", ":", "-.")[at // len(COLOURS) % 4]
    return {"color": COLOURS[at % len(COLOURS)], "linestyle": dashes, "linewidth": 1.7}


def look(result: Result, model: str, dashes: str | None = None) -> dict[str, Any]:
    """A model has one look in all figures. The best ones get a colour each."""
    return line(best_first(result).index(model), dashes)


def foremost(result: Result, models: Sequence[str], most: int = len(COLOURS)) -> list[str]:
    """Of these models, the best few and the baseline."""
    ranked = [name for name in best_first(result) if name in models]
    kept = list(dict.fromkeys([*(x for x in ranked if x == result.baseline), *ranked]))[:most]
    return [name for name in ranked if name in kept]


def on_models(shown: Sequence[str], models: Sequence[str]) -> str:
    return f"{len(shown)} of the {len(models)} models are drawn." * (len(shown) < len(models))


def caption(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def plain(names: Sequence[object], longest: int = 44) -> list[str]:
    """The user's text, shortened, and safe from being read as mathematics or hidden by a legend."""
    return [
        each.replace("$", r"\$").replace("_", "\u200b_", each.startswith("_"))
        for each in shortened(names, longest)
    ]


def named(result: Result, model: str, longest: int = 44) -> str:
    return plain(result.models, longest)[result.models.index(model)]


@cache
def _fallback_fonts() -> list[str]:
    names = {font.name for font in fontManager.ttflist if any(part in font.name for part in _CJK)}
    return sorted(names, key=lambda name: ("Sans CJK SC" not in name, "Sans" not in name, name))[:1]


def finish(ax: Axes, x: str, y: str, title: str = "") -> None:
    """Any legend goes below the axes, where it covers nothing."""
    ax.set_xlabel(x)
    ax.set_ylabel(y)
    if title:
        ax.set_title(title, loc="left", fontsize="medium")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    if labels := ax.get_legend_handles_labels()[1]:
        below = offset_copy(ax.transAxes, ax.get_figure(), y=-36, units="points")  # type: ignore[arg-type,unused-ignore]
        columns = 2 if max(map(len, labels)) <= 18 else 1
        ax.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=columns,
            frameon=False,
            borderaxespad=0,
            labelspacing=0.3,
        )
    for text in ax.findobj(Text):
        if any(ord(c) >= 0x2E80 for c in text.get_text()):
            text.set_fontfamily([*text.get_fontfamily(), *_fallback_fonts()])


def unit_square(ax: Axes) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.grid(color="#e8e8e8", linewidth=0.6)


def labelled(
    ax: Axes, axis: str, labels: Sequence[object], longest: int = 24, **style: Any
) -> None:
    texts = plain(labels, longest)
    (ax.set_xticks if axis == "x" else ax.set_yticks)(range(len(texts)), texts, **style)
