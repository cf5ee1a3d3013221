"""The commands. Each passes its options to the Python function of the same name."""

import shlex
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from importlib import import_module
from typing import Any, Literal

import rich_click as click

import rocsweep
from rocsweep.cli import show
from rocsweep.cli.command import Command, examples
from rocsweep.cli.flags import FLAGS, TREC_EVAL, Flag, Texts
from rocsweep.cli.show import Output
from rocsweep.core.errors import IncompleteError, InputError


def _loaded(module: str, function: str) -> Callable[[], Callable[..., Any]]:
    """Imported only when its command is run, as the package's public functions are."""
    return lambda: getattr(import_module(f"rocsweep.{module}"), function)


_OUTPUTS = [each.name for each in fields(Output)]

COMMANDS: dict[str, Command[Any]] = {
    "evaluate": Command(
        lambda: rocsweep.evaluate,
        show.result,
        "Measure classifiers or tests, with intervals, and compare them.",
        [
            "evaluate data.csv --truth outcome --positive ill --score marker --threshold 0.22 "
            "--preset clinical",
            "evaluate data.parquet --truth y --score old --score new --by country",
            "evaluate data.csv --truth y --score old --score new --baseline old --no-worse "
            "average_precision=0.01",
            "evaluate labels.csv lr.csv rf.csv --id id --truth label --score p",
            "evaluate --truth labels.npy --logits outputs.npy",
            "evaluate --counts 19,10,1,90 --preset clinical",
            "evaluate data.csv --truth label --probabilities 'p_*' --report out.html",
        ],
        _OUTPUTS,
    ),
    "threshold": Command(
        lambda: rocsweep.threshold,
        show.result,
        "Choose a threshold, and estimate how it does on new data.",
        [
            "threshold data.csv --truth y --score p --maximize f1",
            "threshold data.csv --truth y --score p --at-least sensitivity=0.9 --confidence 0.95",
            "threshold data.csv --truth fraud --score p --fp-cost 5 --fn-cost amount",
            "threshold train.csv --test test.csv --truth y --score p --by site --separately",
        ],
        _OUTPUTS,
        {
            "at_least": replace(
                FLAGS["at_least"], panel="Goal", help="A floor that the threshold must meet."
            ),
            "at_most": replace(FLAGS["at_most"], panel="Goal", help="A ceiling that it must meet."),
            "test": Flag(
                "Data",
                "FILE",
                "Also measure the choice on these rows.",
                Texts,
                parse=FLAGS["data"].parse,
            ),
        },
    ),
    "rank": Command(
        lambda: rocsweep.rank,
        show.result,
        "Measure search runs against judgements, and compare them.",
        [
            "rank qrels.txt bm25.run dense.run -m ndcg@10 -m recall@100",
            "rank qrels.txt bm25.run --preset trec --per-query --format trec",
            "rank table.csv --query qid --grade label --score model",
        ],
        [name for name in _OUTPUTS if name not in ("normalize", "mistakes")],
        {
            "score": Flag("Data", "COL", "The score column. Repeat to compare models.", Texts),
            "lower": Flag("Data", "RUN", "A run in which lower is better; '*' for all.", Texts),
            "preset": replace(FLAGS["preset"], help="trec (trec_eval's default set) or rag."),
            "interval": replace(FLAGS["interval"], help="auto (default), bootstrap or none."),
            "format": replace(
                FLAGS["format"],
                help="table (default), json, csv, markdown, latex or trec.",
                kind=Literal["table", "json", "csv", "markdown", "latex", "trec"],
            ),
        },
    ),
    "trec_eval": Command(
        _loaded("cli.trec_eval", "trec_eval"),
        show.lines,
        "Stand in for trec_eval in a script: its flags, its measures' names and its output.",
        ["trec_eval -m map -m P.5,10 qrels.txt bm25.run", "trec_eval -c -q qrels.txt -"],
        outputs=(),
        flags=TREC_EVAL,
    ),
    "plan": Command(
        lambda: rocsweep.plan,
        show.plan,
        "Find the number of cases that a study needs.",
        [
            "plan --sensitivity 0.9 --specificity 0.8 --margin 0.05 --prevalence 0.2",
            "plan --auc 0.75 --power 0.9 --ratio 2",
            "plan --auc 0.8 --auc 0.85 --correlation 0.5 --power 0.8",
            "plan --sensitivity 0.9 --no-worse 0.05 --power 0.8",
        ],
        flags={
            "prevalence": replace(
                FLAGS["prevalence"], panel="Aim", help="The share of positives recruited."
            ),
            "no_worse": Flag("Aim", "X", "By how much the new test may trail the old.", float),
        },
    ),
    "metrics": Command(
        _loaded("render.glossary", "sections"),
        show.metrics,
        "List the metrics: names, definitions and when to use each.",
        ["metrics", "metrics mcc recall@fpr=0.01"],
    ),
}


def application(arguments: Sequence[str] = ()) -> click.Group:
    """With only the command that the arguments name, if they do, so that no other is imported."""
    names = [name for name in arguments[:1] if name in COMMANDS] or COMMANDS
    group = click.RichGroup(
        name="rocsweep",
        commands=[COMMANDS[name].built(name) for name in names],
        help="Evaluate classifiers and search rankings: exactly, with error bars, and fast.",
        epilog=examples(
            "evaluate data.csv --truth outcome --positive ill --score marker",
            "threshold data.csv --truth y --score p --at-least sensitivity=0.9",
            "rank qrels.txt bm25.run dense.run",
            "plan --sensitivity 0.9 --margin 0.05",
        ),
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    return click.version_option(rocsweep.__version__, message="rocsweep %(version)s")(group)


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A label must not crash a console that lacks it.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        application(arguments)(list(arguments), prog_name="rocsweep")
    except IncompleteError as error:
        show.tell(f"Error: {error.problem}")
        if error.arguments:
            fitting = [
                x for name, value in error.arguments.items() for x in show.as_flag(name, value)
            ]
            show.tell(f"This would fit: {shlex.join(['rocsweep', *arguments, *fitting])}")
        return 2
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
    except OSError as error:
        show.tell(f"Error: {error}.")
        return 2
    except Exception:  # A fault in rocsweep must not look like a failed gate.
        traceback.print_exc()
        return 70
    except SystemExit as stop:
        cause = stop.__context__  # Click would exit with 1 for these two, which is a failed gate.
        if isinstance(cause, click.Abort):
            return 130
        return 141 if isinstance(cause, BrokenPipeError) else int(stop.code or 0)
    return 0
