"""The commands. Each passes its options to the Python function of the same name."""

import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import typer

import rocsweep
from rocsweep.cli import options as o
from rocsweep.cli import show
from rocsweep.cli.options import Text, Texts, option
from rocsweep.core.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["-h", "--help"]},
)
Share = float | None


def _examples(*commands: str) -> str:
    return "\n\n".join(["[bold]Examples[/]", *(f"rocsweep {command}" for command in commands)])


def _version(asked: bool) -> None:
    if asked:
        print(f"rocsweep {rocsweep.__version__}")
        raise typer.Exit


@app.callback(
    epilog=_examples(
        "evaluate data.csv --truth outcome --positive ill --score marker",
        "threshold data.csv --truth y --score p --at-least sensitivity=0.9",
        "rank qrels.txt bm25.run dense.run",
        "plan --sensitivity 0.9 --margin 0.05",
    )
)
def rocsweep_(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    """Evaluate classifiers and search rankings: exactly, with error bars, and fast."""


def _call(function: Callable[..., Any], given: dict[str, Any]) -> None:
    output = {name: given.pop(name, None) for name in show.OUTPUT_OPTIONS}
    show.check_targets(output)
    raise typer.Exit(show.result(function(**o.arguments(given)), output))


@app.command(
    epilog=_examples(
        "evaluate data.csv --truth outcome --positive ill --score marker --threshold 0.22 "
        "--preset clinical",
        "evaluate data.parquet --truth y --score old --score new --by country",
        "evaluate data.csv --truth y --score old --score new --baseline old --no-worse "
        "average_precision=0.01",
        "evaluate data.csv --truth label --probabilities 'p_*' --report out.html",
    )
)
def evaluate(
    data: o.Files,
    truth: o.Truth,
    score: o.Score = None,
    predicted: Annotated[
        Texts, option("Data", "COL", "Hard predictions, in place of a score.")
    ] = None,
    probabilities: Annotated[
        Texts, option("Data", "COLS", "A column for each class, as 'p_*'.")
    ] = None,
    classes: Annotated[
        Texts, option("Data", "LABEL", "The classes, in order. Repeat for each.")
    ] = None,
    positive: o.Positive = None,
    rest: o.Rest = False,
    exclude: o.Exclude = None,
    lower: o.Lower = None,
    weight: o.Weight = None,
    count: o.Count = None,
    cluster: o.Cluster = None,
    drop_missing: o.DropMissing = False,
    sheet: o.Sheet = None,
    memory: Annotated[
        Text, option("Data", "SIZE", "Keep within this, such as 200MB, by using disk.")
    ] = None,
    threshold: Annotated[
        Texts, option("Metrics", "X", "Positive is score >= X. For one model, COL=X.")
    ] = None,
    metrics: o.Metrics = None,
    preset: o.Preset = None,
    prevalence: o.Prevalence = None,
    by: o.By = None,
    fold: o.Fold = None,
    interval: o.Interval = None,
    level: o.Level = None,
    replicates: o.Replicates = None,
    seed: o.Seed = None,
    baseline: o.Baseline = None,
    at_least: o.AtLeast = None,
    at_most: o.AtMost = None,
    no_worse: o.NoWorse = None,
    format: o.Format = "table",
    normalize: Annotated[
        Literal["row", "column"] | None,
        option("Output", "AXIS", "Show the matrix as shares of each row or column."),
    ] = None,
    report: o.Report = None,
    figures: o.Figures = None,
    figure_format: o.FigureFormat = "svg",
) -> None:
    """Measure classifiers or tests, with intervals, and compare them."""
    _call(rocsweep.evaluate, dict(locals()))


@app.command(
    epilog=_examples(
        "threshold data.csv --truth y --score p --maximize f1",
        "threshold data.csv --truth y --score p --at-least sensitivity=0.9 --confidence 0.95",
        "threshold data.csv --truth fraud --score p --fp-cost 5 --fn-cost amount",
    )
)
def threshold(
    data: o.Files,
    truth: o.Truth,
    score: o.Score = None,
    maximize: Annotated[Text, option("Goal", "METRIC", "With no goal at all, youden.")] = None,
    minimize: Annotated[Text, option("Goal", "METRIC", "Such as closest_topleft.")] = None,
    at_least: Annotated[
        Texts, option("Goal", "METRIC=X", "A floor that the threshold must meet.")
    ] = None,
    at_most: Annotated[Texts, option("Goal", "METRIC=X", "A ceiling that it must meet.")] = None,
    budget: Annotated[int | None, option("Goal", "N", "The most rows that may be flagged.")] = None,
    fp_cost: Annotated[Text, option("Goal", "X|COL", "The cost of a false positive.")] = None,
    fn_cost: Annotated[Text, option("Goal", "X|COL", "The cost of a false negative.")] = None,
    confidence: Annotated[
        Share, option("Goal", "SHARE", "Meet the floor on new data this surely.")
    ] = None,
    positive: o.Positive = None,
    rest: o.Rest = False,
    exclude: o.Exclude = None,
    lower: o.Lower = None,
    weight: o.Weight = None,
    count: o.Count = None,
    cluster: o.Cluster = None,
    drop_missing: o.DropMissing = False,
    sheet: o.Sheet = None,
    metrics: o.Metrics = None,
    preset: o.Preset = None,
    prevalence: o.Prevalence = None,
    by: o.By = None,
    fold: o.Fold = None,
    interval: o.Interval = None,
    level: o.Level = None,
    replicates: o.Replicates = None,
    seed: o.Seed = None,
    baseline: o.Baseline = None,
    format: o.Format = "table",
    report: o.Report = None,
    figures: o.Figures = None,
    figure_format: o.FigureFormat = "svg",
) -> None:
    """Choose a threshold, and estimate how it does on new data."""
    _call(rocsweep.threshold, dict(locals()))


@app.command(
    epilog=_examples(
        "rank qrels.txt bm25.run dense.run -m ndcg@10 -m recall@100",
        "rank qrels.txt bm25.run --preset trec --per-query --format trec",
        "rank table.csv --query qid --grade label --score model",
    )
)
def rank(
    qrels: Annotated[
        str,
        typer.Argument(metavar="QRELS", help="The judgements, or one table with the scores too."),
    ],
    runs: Annotated[
        Texts, typer.Argument(metavar="RUN...", help="TREC, JSON, CSV or Parquet; .gz too.")
    ] = None,
    query: Annotated[Text, option("Data", "COL", "The query column of a table.")] = None,
    doc: Annotated[Text, option("Data", "COL", "The document column.")] = None,
    grade: Annotated[Text, option("Data", "COL", "The grade column.")] = None,
    score: o.Score = None,
    metrics: o.Metrics = None,
    preset: Annotated[
        Text, option("Metrics", "NAME", "trec (trec_eval's default set) or rag.")
    ] = None,
    per_query: Annotated[
        bool, option("Metrics", None, "Also give each query.", "--per-query", "-q")
    ] = False,
    relevance_level: Annotated[
        Share, option("Metrics", "X", "The lowest relevant grade (default 1).")
    ] = None,
    depth: Annotated[
        int | None, option("Metrics", "N", "Ignore documents below this rank.")
    ] = None,
    judged_only: Annotated[
        bool, option("Metrics", None, "Remove unjudged documents.", "--judged-only")
    ] = False,
    gain: Annotated[Text, option("Metrics", "NAME", "linear (default) or exponential.")] = None,
    ties: Annotated[
        Text, option("Metrics", "NAME", "trec (default), expected, best or worst.")
    ] = None,
    test: Annotated[Text, option("Uncertainty", "NAME", "t (default) or randomisation.")] = None,
    interval: Annotated[
        Text, option("Uncertainty", "METHOD", "auto (default), bootstrap or none.")
    ] = None,
    level: o.Level = None,
    replicates: o.Replicates = None,
    seed: o.Seed = None,
    baseline: o.Baseline = None,
    at_least: o.AtLeast = None,
    at_most: o.AtMost = None,
    no_worse: o.NoWorse = None,
    format: Annotated[
        Literal["table", "json", "csv", "markdown", "trec"],
        option("Output", "NAME", "table (default), json, csv, markdown or trec."),
    ] = "table",
    report: o.Report = None,
    figures: o.Figures = None,
    figure_format: o.FigureFormat = "svg",
) -> None:
    """Measure search runs against judgements, and compare them."""
    _call(rocsweep.rank, dict(locals()))


@app.command(
    epilog=_examples(
        "plan --sensitivity 0.9 --specificity 0.8 --margin 0.05 --prevalence 0.2",
        "plan --auc 0.75 --power 0.9 --ratio 2",
    )
)
def plan(
    sensitivity: Annotated[
        Share, option("Aim", "SHARE", "The sensitivity that you expect.")
    ] = None,
    specificity: Annotated[
        Share, option("Aim", "SHARE", "The specificity that you expect.")
    ] = None,
    auc: Annotated[Share, option("Aim", "SHARE", "The AUC that you expect.")] = None,
    margin: Annotated[Share, option("Aim", "X", "Half the width of the interval wanted.")] = None,
    power: Annotated[
        Share, option("Aim", "SHARE", "The chance of showing an AUC above 0.5.")
    ] = None,
    prevalence: Annotated[
        Share, option("Aim", "SHARE", "The share of positives recruited.")
    ] = None,
    ratio: Annotated[Share, option("Aim", "X", "Or the negatives for each positive.")] = None,
    level: o.Level = None,
    format: o.Format = "table",
) -> None:
    """Find the number of cases that a study needs."""
    given = o.arguments(dict(locals()))
    del given["format"]
    show.plan(rocsweep.plan(**given), format)


@app.command(epilog=_examples("metrics", "metrics mcc recall@fpr=0.01"))
def metrics(
    names: Annotated[Texts, typer.Argument(metavar="NAME...", help="Only these.")] = None,
    format: o.Format = "table",
) -> None:
    """List the metrics: names, definitions and when to use each."""
    show.metrics(names or (), format)


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(
            stream, "reconfigure"
        ):  # A label must not crash a console that lacks its script.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(list(arguments), prog_name="rocsweep")
    except InputError as error:
        show.tell(f"Error: {error}")
        return 2
    except MemoryError:
        show.tell(
            "Error: there is not enough memory. Set `memory`, or evaluate fewer models at once."
        )
        return 2
    except BrokenPipeError:
        raise
    except Exception:  # A fault in rocsweep must not look like a failed gate.
        traceback.print_exc()
        return 70
    except SystemExit as stop:
        broken = isinstance(
            stop.__context__, BrokenPipeError
        )  # Typer would call that a failed gate.
        return 141 if broken else int(stop.code or 0)
    return 0
