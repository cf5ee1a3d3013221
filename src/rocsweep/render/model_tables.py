"""Tables of the models on all the data: their values, the leaderboard, and their differences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

from rocsweep.core.errors import listing
from rocsweep.metrics.titles import short_title
from rocsweep.render.decision_tables import gains_metrics
from rocsweep.render.grids import Cell, Grid, Writer, legend, pivot, why_undefined
from rocsweep.results import wording
from rocsweep.results.standings import best_first, gaps_of
from rocsweep.results.table import (
    OUT_OF_BAG,
    TEST,
    THRESHOLD,
    ComparisonRow,
    ComparisonTable,
    EstimateRow,
    EstimateTable,
    Part,
    group_name,
)

LEADERBOARD_FROM = 3  # models
_MOST_ON_SCREEN = 25
_WHERE = {
    Part.TEST: "on the test data",
    Part.ALL: "on these data",
    Part.CUT: "on these data",
    Part.OUT_OF_BAG: "on new data (out-of-bag)",
}


def values(write: Writer) -> Iterator[Grid]:
    result, options = write.result, write.result.options
    where = dict(_WHERE)
    if result.test is not None:
        where |= dict.fromkeys((Part.ALL, Part.CUT), "where it was chosen")
        if write.view.brief:
            del where[Part.OUT_OF_BAG]
    table = result.estimates.measured.about(*where).per_class(False)
    elsewhere = gains_metrics(result)
    table = table.of_metrics(*(x for x in table.metrics if x not in elsewhere))
    whole = table.of_groups(None, TEST, OUT_OF_BAG)
    caption = [f"Each value is followed by its {options.level * 100:g}% interval."] * bool(
        options.interval
    )

    def grid(title: str, rows: EstimateTable, across: Sequence[str]) -> Grid:
        cells = [
            (write.title(x.metric), name, write.value(x))
            for x, name in zip(rows, across, strict=True)
        ]
        headings, body = pivot(cells)
        body.sort(key=lambda row: row[0].text != write.title(THRESHOLD))
        return Grid("Results", title, headings, body, [*caption, *why_undefined(rows)])

    if len(result.models) >= LEADERBOARD_FROM:
        for part in (part for part in where if whole.about(part)):
            yield _leaderboard(write, whole.about(part), where[part] if whole.groups else "")
    elif whole.groups:
        for model in whole.models:
            rows = whole.of_models(model)
            yield grid(model, rows, [where[row.part] for row in rows])
    elif whole:
        yield grid("", whole, [row.model for row in whole])
    for model, own in result.summaries.items():
        if own.cuts and not own.decides and result.rule is None:
            rows = table.of_models(model).about(Part.CUT)
            yield from [grid(model, rows, [str(row.group) for row in rows])] if rows else ()
        for name in own.cuts if not own.decides and result.rule is not None else ():
            groups = (group_name(name, each) for each in (None, TEST, OUT_OF_BAG))
            rows = table.of_models(model).of_groups(*groups)
            yield grid(f"{model}, {name}", rows, [where[row.part] for row in rows])


def marks(
    write: Writer, rows: Sequence[EstimateRow], differences: ComparisonTable
) -> dict[tuple[object, ...], str]:
    """By group, metric and model: how it clearly differs from the baseline, or from the best."""
    result, best = write.result, dict[tuple[object, ...], tuple[float, str]]()
    for row in rows:
        if (metric := result.traits(row.metric)) and metric.better and not isnan(row.value):
            own = row.value * (1 if metric.better == "lower" else -1), row.model
            best[row.group, row.metric] = min(best.get((row.group, row.metric), own), own)
    found: dict[tuple[object, ...], str] = {}
    for gap in gaps_of(
        result, differences.where(differences.columns["p_adjusted"] < 1 - result.options.level)
    ):
        key = gap.row.group, gap.row.metric
        if key in best and result.baseline is not None:
            found[*key, gap.row.a] = "+" if gap.ahead == gap.row.a else "-"
        elif key in best and gap.ahead == best[key][1]:
            found[*key, gap.behind] = "*"
    return found


def meanings(write: Writer, where: str) -> dict[str, str]:
    baseline = write.result.baseline
    return {
        "*": f"clearly behind the best {where}",
        "+": f"clearly better than {baseline}",
        "-": f"clearly worse than {baseline}",
    }


def _leaderboard(write: Writer, table: EstimateTable, title: str) -> Grid:
    """A row for each model, the best first."""
    result, brief, models = write.result, write.view.brief, best_first(write.result)
    first = [x for x in dict.fromkeys([result.headline, *result.watched]) if x in table.metrics]
    metrics = list(
        dict.fromkeys([*first[: None if brief and result.by_default else 1], *table.metrics])
    )
    rows = {(row.model, row.metric): row for row in table}
    marked = marks(
        write, list(table), result.differences.about(Part.ALL, Part.TEST).of_models(None)
    )
    tops = {
        name: best_first(result, name)[0]
        for name in metrics
        if name and getattr(result.traits(name), "better", None)
    }

    def cell(model: str, metric: str | None) -> Cell:
        if metric is None or (row := rows.get((model, metric))) is None:
            return Cell("")
        top = rows.get((tops.get(metric, ""), metric))
        bare = brief and metric != metrics[0] and len(metrics) > 3
        found = write.value(row, marked.get((row.group, metric, model), ""), bare=bare)
        return replace(
            found,
            of="" if brief else found.of,
            best=top is not None and top.value == row.value and row.group is None,
        )

    shown = [
        x
        for at, x in enumerate(models)
        if not brief or at < _MOST_ON_SCREEN or x == result.baseline
    ]
    body = [[Cell(model), *(cell(model, metric) for metric in metrics)] for model in shown]
    headings = [
        short_title(x) if brief and not write.clinical else write.title(x)
        for x in map(str, metrics)
    ]
    captions = [*legend(body, meanings(write, "in that column")), *why_undefined(table)]
    if result.options.interval:
        captions.insert(0, f"Best first, with {result.options.level * 100:g}% intervals.")
    if len(shown) < len(models):
        captions.append(f"{len(shown)} of {len(models)} are shown. The other formats have all.")
    spare = len(metrics) - max(len(first), 1) if brief and result.by_default else 0
    return Grid("Leaderboard", title, ["", *headings], body, captions, spare)


def comparisons(write: Writer) -> Iterator[Grid]:
    """A screen shows only a lone pair, since other tables have marks for these."""
    result, brief = write.result, write.view.brief
    table = result.differences.about(Part.TEST if result.test else Part.ALL)
    sided = {each.name for each in result.metrics if each.better}
    # Two models always agree on what follows from the truth alone.
    rows = [
        x
        for x in table
        if not isnan(x.difference) and (x.metric in sided or x.model or x.difference)
    ]
    if brief and result.by_default and result.description.task == "binary":
        rows = [row for row in rows if row.metric in result.watched]
    rank = {name: at for at, name in enumerate(best_first(result))}
    models = sorted((x for x in rows if not x.model), key=lambda x: sorted((rank[x.a], rank[x.b])))
    slices = [] if brief and len(rank) > 1 else [row for row in rows if row.model]
    for section, own in (
        ("Comparisons" + " on the test data" * bool(result.test), models),
        ("Between slices", slices),
    ):
        pairs = list(dict.fromkeys(map(_pair, own)))
        if len(pairs) == 1:
            yield _of_one_pair(write, section, own)
        elif pairs and not brief:
            yield _of_many_pairs(write, section, own)


def _pair(row: ComparisonRow) -> str:
    return (f"{row.model}: " if row.model else "") + f"{row.a} - {row.b}"


def _p(row: ComparisonRow) -> Cell:
    return Cell(wording.p_value(row.p_adjusted), number=row.p_adjusted or 0)


def _on_factors(rows: Sequence[ComparisonRow]) -> list[str]:
    return ["An x marks a ratio, in place of a difference."] * any(
        x.ratio is not None for x in rows
    )


def _of_one_pair(write: Writer, section: str, rows: Sequence[ComparisonRow]) -> Grid:
    columns = {
        "": [Cell(write.title(x.metric)) for x in rows],
        "difference": list(map(write.difference, rows)),
    }
    if any(row.p is not None for row in rows):
        columns["p"] = list(map(_p, rows))
    moved, top = [], rows[0]
    if top.head_to_head is not None:
        tallies = (row.head_to_head for row in rows if row.head_to_head is not None)
        columns["won/tied/lost"] = [Cell(f"{x.wins}/{x.ties}/{x.losses}") for x in tallies]
        for verb, movers in (("gained", top.head_to_head.gained), ("lost", top.head_to_head.lost)):
            if movers:
                where = listing(f"{query} ({gap:+.2f})" for query, gap in movers)
                moved.append(f"{top.a} {verb} most {top.metric} against {top.b} on {where}.")
    body = list(zip(*columns.values(), strict=True))
    return Grid(section, _pair(top), list(columns), body, [*moved, *_on_factors(rows)])


def _of_many_pairs(write: Writer, section: str, rows: Sequence[ComparisonRow]) -> Grid:
    def with_p(row: ComparisonRow) -> Cell:
        p = "" if row.p_adjusted is None else wording.sentence_p(row.p_adjusted)
        return replace(write.difference(row), of=p)

    cells = ((_pair(row), write.title(row.metric), with_p(row)) for row in rows)
    adjusted = ["P-values allow for all the pairs, by Holm's method."] * any(
        x.p is not None for x in rows
    )
    return Grid(section, "", *pivot(cells), [*adjusted, *_on_factors(rows)])
