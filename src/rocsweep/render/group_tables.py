"""Tables with a row for each class, slice, fold or query. Long ones keep the rows that matter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from rocsweep.metrics.titles import short_title
from rocsweep.render.grids import Cell, Grid, Writer, legend, pivot, why_undefined
from rocsweep.render.model_tables import marks, meanings
from rocsweep.results import findings
from rocsweep.results.result import Result
from rocsweep.results.standings import best_first
from rocsweep.results.table import THRESHOLD, EstimateRow, EstimateTable, Part

_MOST_FOLDS, _MOST_MODELS, _MOST_PAIRS = 10, 5, 3  # across a table
_WEAK = {"*": "clearly worse than the rest"}


def worst_first(
    result: Result, table: EstimateTable, column: str, first: Sequence[str] = ()
) -> list[str]:
    """The labels in a column: those given `first`, and then the worst by each metric in turn."""

    def ranked(name: str) -> list[str]:
        rows, metric = table.of_metrics(name), result.traits(name)
        values = rows.columns["value"] * (-1 if metric and metric.better == "lower" else 1)
        order = np.lexsort([-rows.columns["n"], values])
        return list(rows.columns[column][order[~np.isnan(values[order])]])

    watched = [name for name in result.watched if name in table.metrics] or table.metrics[::-1][:1]
    in_turn = chain.from_iterable(zip_longest(*map(ranked, watched)))
    labels = table.columns[column].tolist()
    known = set(labels)
    return [x for x in dict.fromkeys([*first, *in_turn, *labels]) if x in known]


def _kept(
    write: Writer,
    table: EstimateTable,
    column: str,
    first: Sequence[str],
    noun: str,
    *,
    periods: bool = False,
) -> tuple[list[str], list[str]]:
    """The labels to show, in order, and a caption if they are not all."""
    labels, most = list(dict.fromkeys(table.columns[column].tolist())), write.view.most_rows
    if most is None or len(labels) <= most:
        return labels, []
    others = (
        "The other formats have all." if write.view.brief else "Markdown, CSV and JSON have all."
    )
    if periods:
        kept = set(islice(dict.fromkeys([*first, *reversed(labels)]), most))
        caption = f"{most} of {len(labels):,} periods: the latest, and any with a finding. {others}"
        return [label for label in labels if label in kept], [caption]
    caption = f"The {most:,} worst of {len(labels):,} {noun}. {others}"
    return worst_first(write.result, table, column, first)[:most], [caption]


def _in_order(table: EstimateTable, column: str, labels: Sequence[str]) -> list[EstimateRow]:
    position = {label: at for at, label in enumerate(labels)}
    rows = table.of_groups(*labels) if column == "group" else table.of_classes(*labels)
    return sorted(rows, key=lambda row: position[getattr(row, column)])


def _weak(result: Result, model: str, part: Part) -> Mapping[tuple[str | None, str], str]:
    gaps = findings.clear(result, result.rest.of_models(model))
    return {
        (x.row.a, x.row.metric): "*" for x in gaps if x.behind == x.row.a and x.row.part is part
    }


def _metrics(result: Result) -> EstimateTable:
    """Thresholds have a table of their own."""
    table = result.estimates.measured
    return table.where(table.columns["metric"] != THRESHOLD) if result.rule else table


def classes(write: Writer) -> Iterator[Grid]:
    result, noun = write.result, write.result.description.task
    table = _metrics(result).about(Part.ALL).per_class(True)
    models = [name for name in best_first(result) if name in table.models] or table.models
    for model in models[: 1 if write.view.brief else None]:
        own, weak = table.of_models(model), _weak(result, model, Part.CLASS)
        labels, cut = _kept(write, own, "label", [str(label) for label, _ in weak], noun)
        rows = _in_order(own, "label", labels)
        cells = (
            (str(x.label), x.metric, write.value(x, weak.get((x.label, x.metric), "")))
            for x in rows
        )
        headings, body = pivot(cells)
        captions = [*legend(body, _WEAK), *cut, *why_undefined(rows)]
        yield Grid(
            f"Each of the {noun}", model if len(result.models) > 1 else "", headings, body, captions
        )


def folds(write: Writer) -> Iterator[Grid]:
    result, brief = write.result, write.view.brief
    table = result.estimates.measured.about(Part.FOLD, Part.MEAN_OF_FOLDS)
    if not (table := table.per_class(False) or table):
        return
    several, rank = len(result.models) > 1, {x: at for at, x in enumerate(best_first(result))}
    if brief and several and result.headline in table.metrics:
        table = table.of_metrics(result.headline)
    if brief and len(table.groups) > _MOST_FOLDS + 1:
        table = table.about(Part.MEAN_OF_FOLDS)
    one_metric = several and len(table.metrics) == 1

    def name(row: EstimateRow) -> str:
        metric = write.title(row.metric) + (f" of {row.label}" if row.label else "")
        return (
            row.model
            if one_metric and not row.label
            else f"{row.model}, {metric}"
            if several
            else metric
        )

    rows = sorted(table, key=lambda row: rank.get(row.model, 0))
    cells = (
        (name(x), str(x.group), write.value(x, bare=brief and x.part is Part.FOLD)) for x in rows
    )
    section = "By " + next(each.name for each in result.groupings if each.role == "fold")
    yield Grid(section, table.metrics[0] if one_metric else "", *pivot(cells), why_undefined(rows))


def slices(write: Writer) -> Iterator[Grid]:
    """A screen has one table of all the slices, and other formats have one for each grouping."""
    result = write.result
    table = _metrics(result).about(Part.SLICE, Part.QUERY)
    if not (table := table.per_class(False) or table):
        return
    found = findings.in_groups(result)
    by = [each for each in result.groupings if each.role != "fold"]
    parts = [
        (x.name, x.periods, table.of_groups(*x.labels)) for x in by if x.role == "by" or x.periods
    ]
    if write.view.brief and len(by) > 1:
        parts = [("slice", False, table)]
    elif scanned := [label for x in by if x.role == "scan" and not x.periods for label in x.labels]:
        parts.append(("slice", False, table.of_groups(*scanned)))
    if queries := table.about(Part.QUERY):
        parts.append(("query", False, queries))
    for name, periods, own in parts:
        leader = own.of_models(findings.candidate(result))
        noun = "queries" if name == "query" else "slices"
        labels, cut = _kept(write, leader, "group", [x.group for x in found], noun, periods=periods)
        if len(result.models) == 1:
            grids = [_of_one_model(write, own, labels)]
        else:
            first = [x.gap.row.metric for x in found[:1] if x.gap.row.metric in own.metrics]
            chosen = (first or [x for x in own.metrics if x == result.headline] or own.metrics)[:1]
            metrics = chosen if write.view.brief and _unnamed(result) else own.metrics
            grids = [_of_models(write, own.of_metrics(metric), labels) for metric in metrics]
        yield from (replace(x, section=f"By {name}", captions=[*x.captions, *cut]) for x in grids)


def _unnamed(result: Result) -> bool:
    """Whether the metrics came as a set, of which a screen need not show all for every slice."""
    return result.by_default or result.preset is not None


def _names(row: EstimateRow, metric: str) -> tuple[str, str]:
    return str(row.group), metric if row.label is None else f"{metric} of {row.label}"


def _sizes(rows: Sequence[EstimateRow]) -> Iterator[tuple[str, str, Cell]]:
    sizes = {str(row.group): row.n for row in reversed(rows) if row.part is Part.SLICE}
    return ((group, "n", Cell(f"{n:,}", number=n)) for group, n in reversed(sizes.items()))


def _in_label_order(labels: Sequence[str], body: list[list[Cell]]) -> list[list[Cell]]:
    position = {label: at for at, label in enumerate(labels)}
    return sorted(body, key=lambda row: position[row[0].text])


def _of_one_model(write: Writer, table: EstimateTable, labels: Sequence[str]) -> Grid:
    result, brief = write.result, write.view.brief
    if brief and _unnamed(result) and len(labels) > 2 and result.watched:
        table = table.of_metrics(*result.watched) or table
    rows, weak = _in_order(table, "group", labels), _weak(result, result.models[0], Part.SLICE)

    def cell(row: EstimateRow, *, bare: bool = False) -> Cell:
        return write.value(row, weak.get((row.group, row.metric), ""), bare=bare)

    if len(labels) <= 2:
        sized = {
            x.group: f"{x.group} (n={x.n:,})" if x.part is Part.SLICE else str(x.group)
            for x in rows
        }
        headings, body = pivot(
            (_names(x, write.title(x.metric))[1], sized[x.group], cell(x)) for x in rows
        )
    else:
        metrics = table.metrics
        narrow = metrics[1:] if brief and len(metrics) > 2 else []
        title = short_title if narrow and not write.clinical else write.title
        cells = ((*_names(x, title(x.metric)), cell(x, bare=x.metric in narrow)) for x in rows)
        headings, body = pivot(chain(_sizes(rows), cells))
        body = _in_label_order(labels, body)
    return Grid("", "", headings, body, [*legend(body, _WEAK), *why_undefined(rows)])


def _of_models(write: Writer, table: EstimateTable, labels: Sequence[str]) -> Grid:
    """One metric, with the models side by side, and their differences if those are few."""
    result, brief, (metric,) = write.result, write.view.brief, table.metrics
    models = best_first(result)[: _MOST_MODELS if brief else None]
    rank = {name: at for at, name in enumerate(dict.fromkeys([*models, result.baseline]))}
    rows = sorted(
        _in_order(table.of_models(*rank), "group", labels), key=lambda row: rank[row.model]
    )
    differences = result.differences.about(Part.SLICE).of_metrics(metric).of_groups(*labels)
    marked = marks(write, rows, differences)
    cells = [
        (
            *_names(x, x.model),
            write.value(x, marked.get((x.group, metric, x.model), ""), bare=brief),
        )
        for x in rows
    ]
    if len(result.pairs) <= (1 if brief else _MOST_PAIRS):
        cells += [(str(x.group), f"{x.a} - {x.b}", write.difference(x)) for x in differences]
    headings, body = pivot(chain(_sizes(rows), cells))
    captions = [*legend(body, meanings(write, "in that slice")), *why_undefined(rows)]
    return Grid("", write.title(metric), headings, _in_label_order(labels, body), captions)
