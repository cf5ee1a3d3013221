"""Every option of the command, declared once. Each is the Python argument of the same name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import rich_click as click

from rocsweep.core.errors import InputError

Texts = list[str]


@dataclass(frozen=True)
class Flag:
    panel: str | None  # None for an argument that is given by position
    metavar: str | None
    help: str
    kind: Any = str
    spellings: Sequence[str] = ()
    parse: Callable[[Any, str], object] = lambda given, _: given  # given the flag's name too
    required: bool = False

    @property
    def files(self) -> bool:
        """Whether it may name files in place of columns."""
        return "|FILE" in (self.metavar or "")

    def parameter(self, name: str) -> click.Parameter:
        repeats = get_origin(self.kind) is list
        kind = get_args(self.kind)[0] if repeats else self.kind
        if self.panel is None:
            return click.RichArgument(
                [name],
                metavar=self.metavar,
                help=self.help,
                nargs=-1 if repeats else 1,
                required=self.required,
                panel="Data",
            )
        if get_origin(kind) is Literal:
            kind = click.Choice(get_args(kind))
        return click.RichOption(
            [name, *(self.spellings or [f"--{name.replace('_', '-')}"])],
            metavar=self.metavar,
            help=self.help,
            panel=self.panel,
            type=None if kind is bool else kind,  # With a type, Click 8.2.0 ignores a switch.
            is_flag=True if kind is bool else None,
            multiple=repeats,
        )


def _number(text: str) -> float | None:
    """The number that `text` spells, as an integer if a float would round it, or None."""
    try:
        value = float(text)
    except ValueError:
        return None
    return int(text) if abs(value) >= 2**53 and text.lstrip("+-").isdecimal() else value


def _pairs(texts: Texts, flag: str) -> dict[str, float]:
    """Read NAME=NUMBER. The name may hold an equals sign, as `recall@fpr=0.01` does."""
    found = {}
    for text in texts:
        name, _, given = text.rpartition("=")
        if not name or (value := _number(given)) is None:
            raise InputError(
                f"`{flag}` was given {text!r}. Write each as METRIC=NUMBER, such as auc=0.8."
            )
        if name in found:
            raise InputError(f"`{flag}` was given twice for {name}. Keep one.")
        found[name] = value
    return found


def _thresholds(texts: Texts, flag: str) -> object:
    """Numbers, or the levels of a text score. Several for one model make bands."""
    found: dict[str, list[object]] = {}
    for name, _, given in (text.rpartition("=") for text in texts):
        found.setdefault(name, []).append(_number_or_name(given, flag))
    if "" in found and len(found) > 1:
        raise InputError(f"`{flag}` was given {texts}. Name the model in all of them, or in none.")
    each = {name: own[0] if len(own) == 1 else own for name, own in found.items()}
    return each.get("", each)


def _one_or_all(texts: Texts, _: str) -> object:
    return texts[0] if len(texts) == 1 else texts


def _labels(texts: Texts, _: str) -> object:
    return [each.strip() for each in texts[0].split(",")] if len(texts) == 1 else texts


def _number_or_name(text: str, _: str) -> object:
    return text if (number := _number(text)) is None else number


_GATE = "Gate (exit status 0 pass, 1 fail, 3 inconclusive)"

# In the order of the help.
FLAGS = {
    "data": Flag(
        None,
        "FILE...",
        "Tables in any usual format; also folders, globs, and - for stdin.",
        Texts,
        parse=_one_or_all,
    ),
    "qrels": Flag(
        None, "QRELS", "The judgements, or one table with the scores too.", required=True
    ),
    "runs": Flag(None, "RUN...", "TREC, JSON, CSV or Parquet; .gz too.", Texts),
    "names": Flag(None, "NAME...", "Only these.", Texts),
    "truth": Flag(
        "Data",
        "COL|FILE",
        "The true class. Several, or 'y_*', are labels.",
        Texts,
        parse=_one_or_all,
    ),
    "query": Flag("Data", "COL", "The query column of a table."),
    "doc": Flag("Data", "COL", "The document column."),
    "grade": Flag("Data", "COL", "The grade column."),
    "relevant": Flag("Data", "COL", "A list of relevant ids in each row."),
    "retrieved": Flag(
        "Data",
        "COL",
        "A list of retrieved ids in each row. Repeat to compare.",
        Texts,
        parse=_one_or_all,
    ),
    "queries": Flag("Data", "FILE", "Use only these queries; --by slices by its columns."),
    "keep_first": Flag("Data", None, "Keep the best of a document's repeats.", bool),
    "skip_self": Flag("Data", None, "Ignore a document whose id is the query's.", bool),
    "score": Flag(
        "Data",
        "COL|FILE",
        "Higher is more positive. Repeat to compare models.",
        Texts,
        parse=_one_or_all,
    ),
    "predicted": Flag("Data", "COL|FILE", "Hard predictions.", Texts, parse=_one_or_all),
    "probabilities": Flag(
        "Data",
        "COLS|FILE",
        "One column, or one for each class, as 'p_*'.",
        Texts,
        parse=_one_or_all,
    ),
    "logits": Flag(
        "Data", "COLS|FILE", "The same before the sigmoid or softmax.", Texts, parse=_one_or_all
    ),
    "correct": Flag(
        "Data", "COL|FILE", "A mark from 0 to 1, with no truth.", Texts, parse=_one_or_all
    ),
    "counts": Flag("Data", "TP,FP,FN,TN", "A table out of a paper, with no file."),
    "classes": Flag(
        "Data", "LABEL", "The classes, in order. Repeat, or use commas.", Texts, parse=_labels
    ),
    "positive": Flag(
        "Data",
        "LABEL",
        "The positive class, unless it is 1 or true. Repeat for a test's own word.",
        Texts,
    ),
    "rest": Flag("Data", None, "Set the positive class against all others.", bool),
    "exclude": Flag("Data", "LABEL", "Leave out the rows with this label.", Texts),
    "background": Flag("Data", "LABEL", "Keep its rows, but leave it out of averages.", Texts),
    "levels": Flag(
        "Data", "LEVEL", "The order of a text score, lowest first.", Texts, parse=_labels
    ),
    "lower": Flag("Data", "COL", "A score in which lower is more positive.", Texts),
    "weight": Flag("Data", "COL", "Relative weights of the rows."),
    "count": Flag("Data", "COL", "The number of cases that each row stands for."),
    "cluster": Flag("Data", "COL", "The patient or user, if each has several rows."),
    "drop_missing": Flag("Data", None, "Leave out rows with missing values.", bool),
    "missing_wrong": Flag("Data", None, "Count missing predictions as wrong.", bool),
    "id": Flag("Files", "COL", "Join the files on this; row pairs them by position.", Texts),
    "header": Flag(
        "Files",
        None,
        "Without a header, columns are numbered from 1.",
        bool,
        ["--header/--no-header"],
    ),
    "encoding": Flag("Files", "NAME", "Such as cp1251, in place of the one found."),
    "sheet": Flag("Files", "NAME", "The sheet of a workbook."),
    "memory": Flag("Files", "SIZE", "Keep within this, such as 200MB, by using disk."),
    "maximize": Flag("Goal", "METRIC", "With no goal at all, youden."),
    "minimize": Flag("Goal", "METRIC", "Such as closest_topleft."),
    "budget": Flag("Goal", "N", "The most cases that may be flagged, by weight.", int),
    "fp_cost": Flag("Goal", "X|COL", "The cost of a false positive.", parse=_number_or_name),
    "fn_cost": Flag("Goal", "X|COL", "The cost of a false negative.", parse=_number_or_name),
    "confidence": Flag("Goal", "SHARE", "Meet the floor on new data this surely.", float),
    "separately": Flag("Goal", None, "A threshold for each slice of --by.", bool),
    "grey_zone": Flag("Goal", None, "One to rule out and one to rule in, for two floors.", bool),
    "sensitivity": Flag(
        "Aim", "SHARE", "As you expect it. Twice: the old test, then the new.", list[float]
    ),
    "specificity": Flag("Aim", "SHARE", "The same for specificity.", list[float]),
    "auc": Flag("Aim", "SHARE", "The same for the AUC.", list[float]),
    "margin": Flag("Aim", "X", "Half the width of the interval wanted.", float),
    "power": Flag(
        "Aim", "SHARE", "The chance of showing a difference, or an AUC above 0.5.", float
    ),
    "correlation": Flag("Aim", "X", "Of two tests within each class (default 0).", float),
    "threshold": Flag(
        "Metrics",
        "X",
        "Positive is score >= X. For one model, COL=X. Repeat for bands.",
        Texts,
        parse=_thresholds,
    ),
    "metrics": Flag(
        "Metrics",
        "NAME",
        "See `rocsweep metrics`. Repeat for more.",
        Texts,
        ("--metrics", "--metric", "-m"),
    ),
    "preset": Flag("Metrics", "NAME", "ml, clinical, retrieval, calibration or gains."),
    "prevalence": Flag("Metrics", "SHARE", "Restate for this share of positives.", float),
    "ratio": Flag("Aim", "X", "Or the negatives for each positive.", float),
    "by": Flag("Metrics", "COL", "Also measure each slice; also ts:week or age:40,65.", Texts),
    "scan": Flag("Metrics", "COLS", "Look for weak slices in each column, or in '*'.", Texts),
    "fold": Flag("Metrics", "COL", "Also measure each cross-validation fold."),
    "per_query": Flag("Metrics", None, "Also give each query.", bool, ("--per-query", "-q")),
    "relevance_level": Flag("Metrics", "X", "The lowest relevant grade (default 1).", float),
    "depth": Flag("Metrics", "N", "Ignore documents below this rank.", int),
    "judged_only": Flag("Metrics", None, "Remove unjudged documents.", bool),
    "gain": Flag("Metrics", "NAME", "linear (default) or exponential."),
    "ties": Flag("Metrics", "NAME", "trec (default), expected, best or worst."),
    "test": Flag("Uncertainty", "NAME", "t (default) or randomisation."),
    "interval": Flag("Uncertainty", "METHOD", "auto (default), delong, exact, bootstrap or none."),
    "level": Flag("Uncertainty", "SHARE", "The confidence level (default 0.95).", float),
    "replicates": Flag("Uncertainty", "N", "The number of random replicates.", int),
    "seed": Flag("Uncertainty", "N", "Their seed (default 0).", int),
    "baseline": Flag("Uncertainty", "NAME", "Compare with this one, in place of all pairs."),
    "at_least": Flag(_GATE, "METRIC=X", "The interval must lie above X.", Texts, parse=_pairs),
    "at_most": Flag(_GATE, "METRIC=X", "The interval must lie below X.", Texts, parse=_pairs),
    "no_worse": Flag(
        _GATE, "METRIC=X", "It may trail the baseline by at most X.", Texts, parse=_pairs
    ),
    "format": Flag(
        "Output",
        "NAME",
        "table (default), json, csv, markdown or latex.",
        Literal["table", "json", "csv", "markdown", "latex"],
    ),
    "digits": Flag("Output", "N", "The decimals that tables show.", int),
    "mistakes": Flag("Output", "N", "Also list the N most confident mistakes.", int),
    "normalize": Flag(
        "Output",
        "AXIS",
        "Show the matrix as shares of each row or column.",
        Literal["row", "column"],
    ),
    "report": Flag("Output", "FILE", "Also write a self-contained HTML report.", Path),
    "figures": Flag("Output", "DIR", "Also write every figure to this folder.", Path),
    "figure_format": Flag(
        "Output", "NAME", "svg (default), png or pdf.", Literal["svg", "png", "pdf"]
    ),
}


def _as_trec_eval(metavar: str | None, help: str, kind: object, spellings: str) -> Flag:
    return Flag("Options", metavar, help, kind, spellings.split())


TREC_EVAL = {
    "qrels": Flag(None, "QRELS", "The judgements.", required=True),
    "run": Flag(None, "RUN", "A file, or - for standard input.", required=True),
    "measures": _as_trec_eval(
        "NAME", "Such as map, P.5,10, official or all_trec.", Texts, "-m --measure"
    ),
    "per_query": _as_trec_eval(None, "Also give each query.", bool, "-q --query_eval_wanted"),
    "complete": _as_trec_eval(
        None, "Count the queries that the run lacks, as 0.", bool, "-c --complete_rel_info_wanted"
    ),
    "level": _as_trec_eval("N", "The lowest relevant grade.", int, "-l --level_for_rel"),
    "depth": _as_trec_eval("N", "Ignore lower ranks.", int, "-M --Max_retrieved_per_topic"),
    "judged_only": _as_trec_eval(None, "Remove unjudged documents.", bool, "-J --Judged_docs_only"),
    "no_summary": _as_trec_eval(None, "Give no means.", bool, "-n --nosummary"),
}
