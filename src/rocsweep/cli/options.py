"""The options that commands share. Each is the Python argument of the same name."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from rocsweep.core.errors import InputError


def option(panel: str, metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(
        *flags, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


Text = str | None
Texts = list[str] | None

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="CSV, Parquet, Arrow, JSON Lines or Excel; also .gz, globs, and - for stdin.",
    ),
]
Truth = Annotated[
    list[str], option("Data", "COL", "The true class. Several, or 'y_*', are labels.")
]
Score = Annotated[
    Texts, option("Data", "COL", "Higher is more positive. Repeat to compare models.")
]
Positive = Annotated[Text, option("Data", "LABEL", "The positive class, unless it is 1 or true.")]
Rest = Annotated[bool, option("Data", None, "Set the positive class against all others.", "--rest")]
Exclude = Annotated[Texts, option("Data", "LABEL", "Leave out the rows with this label.")]
Lower = Annotated[Texts, option("Data", "COL", "A score in which lower is more positive.")]
Weight = Annotated[Text, option("Data", "COL", "Relative weights of the rows.")]
Count = Annotated[Text, option("Data", "COL", "The number of cases that each row stands for.")]
Cluster = Annotated[Text, option("Data", "COL", "The patient or user, if each has several rows.")]
DropMissing = Annotated[
    bool, option("Data", None, "Leave out rows with missing values.", "--drop-missing")
]
Sheet = Annotated[Text, option("Data", "NAME", "The sheet of a workbook.")]

Metrics = Annotated[
    Texts,
    option(
        "Metrics", "NAME", "See `rocsweep metrics`. Repeat for more.", "--metrics", "--metric", "-m"
    ),
]
Preset = Annotated[Text, option("Metrics", "NAME", "ml, clinical, retrieval or calibration.")]
Prevalence = Annotated[
    float | None, option("Metrics", "SHARE", "Restate for this share of positives.")
]
By = Annotated[Texts, option("Metrics", "COL", "Also measure each slice.")]
Fold = Annotated[Text, option("Metrics", "COL", "Also measure each cross-validation fold.")]

Interval = Annotated[
    Text, option("Uncertainty", "METHOD", "auto (default), delong, exact, bootstrap or none.")
]
Level = Annotated[
    float | None, option("Uncertainty", "SHARE", "The confidence level (default 0.95).")
]
Replicates = Annotated[int | None, option("Uncertainty", "N", "The number of random replicates.")]
Seed = Annotated[int | None, option("Uncertainty", "N", "Their seed (default 0).")]
Baseline = Annotated[
    Text, option("Uncertainty", "NAME", "Compare with this one, in place of all pairs.")
]

GATE = "Gate (exit status 0 pass, 1 fail, 3 inconclusive)"
AtLeast = Annotated[Texts, option(GATE, "METRIC=X", "The interval must lie above X.")]
AtMost = Annotated[Texts, option(GATE, "METRIC=X", "The interval must lie below X.")]
NoWorse = Annotated[Texts, option(GATE, "METRIC=X", "It may trail the baseline by at most X.")]

FormatName = Literal["table", "json", "csv", "markdown"]
Format = Annotated[FormatName, option("Output", "NAME", "table (default), json, csv or markdown.")]
Report = Annotated[
    Path | None, option("Output", "FILE", "Also write a self-contained HTML report.")
]
Figures = Annotated[Path | None, option("Output", "DIR", "Also write every figure to this folder.")]
FigureFormat = Annotated[
    Literal["svg", "png", "pdf"], option("Output", "NAME", "svg (default), png or pdf.")
]


def number(text: str) -> float | None:
    """The number that `text` spells, as an integer if a float would round it, or None."""
    try:
        value = float(text)
    except ValueError:
        return None
    return int(text) if abs(value) >= 2**53 and text.lstrip("+-").isdecimal() else value


def pairs(texts: list[str], flag: str) -> dict[str, float]:
    """Read NAME=NUMBER. The name may hold an equals sign, as `recall@fpr=0.01` does."""
    found, example = {}, "MODEL=NUMBER" if flag == "threshold" else "METRIC=NUMBER, such as auc=0.8"
    for text in texts:
        name, _, given = text.rpartition("=")
        if not name or (value := number(given)) is None:
            raise InputError(f"`{flag}` was given {text!r}. Write each as {example}.")
        if name in found:
            raise InputError(f"`{flag}` was given twice for {name}. Keep one.")
        found[name] = value
    return found


def arguments(given: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, as the Python functions take them."""
    found = {name: value for name, value in given.items() if value is not None and value != []}
    for name in found.keys() & {"at_least", "at_most", "no_worse"}:
        found[name] = pairs(found[name], name)
    for name in found.keys() & {"fp_cost", "fn_cost"}:
        found[name] = found[name] if (price := number(found[name])) is None else price
    if each := found.get("threshold"):
        single = number(each[0]) if len(each) == 1 else None
        found["threshold"] = pairs(each, "threshold") if single is None else single
    return found
