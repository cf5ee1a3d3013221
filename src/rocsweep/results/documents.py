"""A result in the plain types that leave the library: dicts for JSON, and Polars frames."""

from collections.abc import Mapping
from dataclasses import asdict
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from rocsweep.core.types import Array
from rocsweep.results.table import ComparisonRow, EstimateRow, Part
from rocsweep.samples.aggregated import Binned
from rocsweep.samples.description import ClassifierInput, RankingInput

if TYPE_CHECKING:
    import polars as pl

    from rocsweep.results.result import Result

FORMAT = 1
_MOST_CLASSES = 200  # for a matrix in the document

Record = dict[str, Any]


def _classifier_input(read: ClassifierInput) -> Record:
    rows = read.rows
    found: Record = {
        "task": read.task,
        "source": read.source,
        "rows": rows.used,
        "rows_left_out": rows.all_left_out,
        "left_out": dict(rows.left_out),
        "left_out_by_class": dict(rows.by_class),
        "lacking": dict(rows.lacking),
        "observations": rows.observations,
        "prevalence": read.prevalence,
        "ordered": read.ordered,
        **{str(role): name for role, name in read.columns.items()},
    }
    if read.class_sizes is not None:
        negatives, positives = read.class_sizes
        found |= {"positive": read.classes[1], "positives": positives, "negatives": negatives}
    optional = {"clusters": read.clusters, "engine": read.engine}
    return found | {key: value for key, value in optional.items() if value is not None}


def _ranking_input(read: RankingInput) -> Record:
    runs = {
        name: {
            "tag": run.tag,
            "missing_queries": run.missing_queries,
            "unjudged_queries": run.unjudged_queries,
            "judged@10": run.judged_at_top,
        }
        for name, run in read.runs.items()
    }
    known = {"task": read.task, "source": read.source, "queries": read.queries}
    return {**known, **asdict(read.rules), "runs": runs}


def _unanswered(result: "Result", read: ClassifierInput) -> Record:
    found: Record = {}
    for name, (rows, by_class) in read.rows.unanswered.items():
        found[name] = {"rows": rows, "by_class": dict(by_class)}
        if own := result.with_failures.get(name):
            found[name]["counted_as_wrong"] = {own.metric: own.value}
    return found


def input_record(result: "Result") -> Record:
    read, options = result.description, result.options
    found = _ranking_input(read) if isinstance(read, RankingInput) else _classifier_input(read)
    if result.rule is not None:
        found["rule"] = str(result.rule)
    if result.test is not None:
        found["test"] = _classifier_input(result.test.description)
    found |= {"models": result.models, "baseline": result.baseline}
    if isinstance(read, ClassifierInput):
        thresholds = dict.fromkeys(result.models) | result.thresholds
        found |= {
            "reading": result.reading,
            "invalid": dict(read.invalid),
            "unanswered": _unanswered(result, read),
            "background": list(read.background),
            "classes": list(read.classes),
            "thresholds": thresholds,
            "lower": sorted(name for name, each in result.summaries.items() if each.lower),
        }
        if read.engine == "bins":
            rows = result.estimates
            found["error_bounds"] = {
                x.metric: x.note.bound for x in rows if isinstance(x.note, Binned)
            }
    found |= {"interval": options.interval, "level": options.level}
    if options.interval == "bootstrap" or result.randomised:
        found |= {"replicates": options.replicates, "seed": options.seed}
    return found


# The columns of the two tables, in order, with the names that they have outside.
_ESTIMATES = {name: "class" if name == "label" else name for name in EstimateRow._fields[1:]}
_COMPARISONS = {name: name for name in ComparisonRow._fields[1:-1]}
_HEAD_TO_HEAD = ("wins", "ties", "losses", "gained", "lost")


def _estimate_columns(result: "Result") -> dict[str, Array]:
    columns = {outside: result.estimates.columns[name] for name, outside in _ESTIMATES.items()}
    notes = [None if note is None else str(note) for note in columns["note"].tolist()]
    return columns | {"note": np.array(notes, object)}


def _comparison_columns(result: "Result") -> dict[str, Array]:
    return {name: result.differences.columns[name] for name in _COMPARISONS}


def _head_to_head(result: "Result") -> list[Record]:
    def movers(side: list[tuple[str, float]]) -> list[Record]:
        return [{"query": query, "difference": gap} for query, gap in side]

    tallies = result.differences.columns["head_to_head"].tolist()
    return [
        {}
        if each is None
        else each._asdict() | {"gained": movers(each.gained), "lost": movers(each.lost)}
        for each in tallies
    ]


def frame(columns: Mapping[str, Array]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(
        pl.Series(name, values.tolist(), pl.String)
        if values.dtype == object
        else pl.Series(name, values.copy(), nan_to_null=name not in ("value", "difference"))
        for name, values in columns.items()
    )


def estimate_frame(result: "Result") -> "pl.DataFrame":
    return frame(_estimate_columns(result))


def comparison_frame(result: "Result") -> "pl.DataFrame":
    import polars as pl

    found = frame(_comparison_columns(result))
    if not isinstance(result.description, RankingInput):
        return found
    mover = pl.List(pl.Struct({"query": pl.String(), "difference": pl.Float64()}))
    schema = dict(zip(_HEAD_TO_HEAD, [pl.Int64()] * 3 + [mover] * 2, strict=True))
    return found.hstack(pl.DataFrame(_head_to_head(result), schema))


def rest_frame(result: "Result") -> "pl.DataFrame":
    return frame(_rest_columns(result))


def _rest_columns(result: "Result") -> dict[str, Array]:
    columns, numbers = result.rest.columns, ("difference", "se", "low", "high", "p", "p_adjusted")
    of_class, nothing = columns["part"] == Part.CLASS, np.array(None)
    names = {
        "group": np.where(of_class, nothing, columns["a"]),
        "class": np.where(of_class, columns["a"], nothing),
    }
    return {"model": columns["model"], **names, **{x: columns[x] for x in ("metric", *numbers)}}


def _records(columns: Mapping[str, Array]) -> list[Record]:
    lists = (
        (np.where(np.isfinite(x), x, np.array(None)) if x.dtype.kind == "f" else x).tolist()
        for x in columns.values()
    )
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def document(result: "Result") -> Record:
    """Strict JSON's types only: undefined and infinite numbers are None."""
    comparisons = zip(_records(_comparison_columns(result)), _head_to_head(result), strict=True)
    found: Record = {
        "format": FORMAT,
        "input": plain(input_record(result)),
        "results": _records(_estimate_columns(result)),
        "comparisons": [row | more for row, more in comparisons],
        "against_rest": _records(_rest_columns(result)),
        "leaders": result.leaders,
        "notes": result.notes,
    }
    tables = result.confusions
    if tables and all(len(table.classes) <= _MOST_CLASSES for table in tables.values()):
        found["confusion"] = {name: table.matrix.tolist() for name, table in tables.items()}
    if result.banded:
        found["bands"] = {x: [plain(y.record()) for y in result.bands_of(x)] for x in result.banded}
    if result.gate is not None:
        checks = [plain(asdict(check)) for check in result.gate.checks]
        found["gate"] = {
            "status": result.gate.status,
            "checks": checks,
            "unjudged": list(result.gate.unjudged),
        }
    return found


def plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
