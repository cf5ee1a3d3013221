"""A result as text for a terminal. The user's words go in as `Text`, never as markup."""

from collections import Counter
from collections.abc import Iterator, Sequence
from io import StringIO
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from rocsweep.core.errors import listing
from rocsweep.render import case_tables, layout
from rocsweep.render.grids import Cell, Grid, View, visible
from rocsweep.render.names import shortened
from rocsweep.results.score_curves import ScoreCurves
from rocsweep.results.standings import best_first

if TYPE_CHECKING:
    from rocsweep.results.confusion import Confusion
    from rocsweep.results.gate import Gate
    from rocsweep.results.result import Result

_GAP, _MOST_CHECKS = 3, 6
_SHORTEST = 20  # that names are cut to, so that a table need not be split
_COLOURS = ("cyan", "yellow", "magenta", "green")
_STATUS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])  # a Braille character's bits, by place


def as_text(parts: RenderableType, width: int = 80) -> str:
    console = Console(file=StringIO(), width=width, force_terminal=False, force_jupyter=False)
    with console.capture() as captured:
        console.print(parts)
    return "\n".join(line.rstrip() for line in captured.get().rstrip().splitlines())


def _column(
    heading: str, cells: Sequence[Cell], joiner: str, room: int, *, words: bool
) -> list[Text]:
    """A heading and cells of one width, with values and limits lined up."""
    value, mark, low, high, share = (
        max(cell_len(visible(getattr(cell, part))) for cell in cells)
        for part in ("text", "mark", "low", "high", "of")
    )
    if any(cell.low.startswith("-") for cell in cells):
        joiner = " to "
    texts = [Text(visible(heading) + " " * mark, "bold")]
    for cell in cells:
        text = Text(visible(cell.text) if words else visible(cell.text).rjust(value))
        text.append(cell.mark.ljust(mark), "yellow")
        if low:
            limits = f"{cell.low.rjust(low)}{joiner}{cell.high}" if cell.low else ""
            text.append("  " + limits.ljust(low + len(joiner) + high), "dim")
        if share:
            text.append("  " + cell.of.rjust(share), "dim")
        texts.append(text)
    width = min(max(text.cell_len for text in texts), room)
    for text in texts:
        text.truncate(width, overflow="ellipsis")
        text.align("left" if low or words else "right", width)
    return texts


def _lines(grid: Grid, width: int) -> Iterator[Text]:
    """The grid, cut into as many blocks of columns as the width needs."""
    headings = shortened(grid.headings[1:], width // 3 if len(grid.headings) > 2 else width // 2)

    def laid_out(joiner: str) -> list[list[Text]]:
        cells = zip(*(row[1:] for row in grid.rows), strict=True)
        return [
            _column(x, own, joiner, width // 2, words=grid.words)
            for x, own in zip(headings, cells, strict=True)
        ]

    columns = laid_out("-")
    room = width - sum(column[0].cell_len + 2 for column in columns[: len(columns) - grid.spare])
    labels = [grid.headings[0], *(row[0].text for row in grid.rows)]
    longest = min(room, width * 2 // 5) if grid.spare else room
    names = [Text(x) for x in shortened(labels, longest if room >= _SHORTEST else width * 2 // 5)]
    first = max(name.cell_len for name in names)
    for name in names:
        name.align("left", first)
    for joiner, gap in ((" to ", _GAP), ("-", _GAP), ("-", 2)):
        columns = laid_out(joiner)
        if first + sum(column[0].cell_len + gap for column in columns) <= width:
            break
    if (widest := max(column[0].cell_len for column in columns)) <= 5:  # a matrix of counts
        gap = 2
        for text in (text for column in columns for text in column):
            text.align("right", widest)
    block = [names]
    for at, column in enumerate(columns):
        if (
            len(block) > 1
            and sum(each[0].cell_len + gap for each in block) + column[0].cell_len > width
        ):
            yield from (Text(" " * gap).join(row) for row in zip(*block, strict=True))
            if len(columns) - at <= grid.spare:
                yield Text(
                    f"The other formats also have {listing(grid.headings[at + 1 :])}.", "dim"
                )
                return
            yield Text()
            block = [names]
        block.append(column)
    yield from (Text(" " * gap).join(row) for row in zip(*block, strict=True))


def _grid(grid: Grid, width: int) -> Group:
    title = grid.title if grid.section == "Results" else grid.full_title
    heading = [Text(visible(title), "bold underline")] if title else []
    body = list(_lines(grid, width)) if grid.rows else [Text("None.")]
    return Group(*heading, *body, *(Text(visible(caption), "dim") for caption in grid.captions))


def confusion(table: "Confusion") -> Group:
    return _grid(case_tables.confusion(table), 80)


def _roc(found: "Result", columns: int = 26, lines: int = 10) -> Group:
    """ROC curves in Braille dots, each character two dots wide and four high."""
    names = best_first(found)[: len(_COLOURS)]
    dots, owner = np.zeros((lines, columns), int), np.full((lines, columns), -1)
    for at, name in reversed(list(enumerate(names))):
        curve = found.sweep(name).thinned(100).roc()
        x, y, along = curve.x, curve.y, np.linspace(0, 2, 800)
        across = np.round(np.interp(along, x + y, x) * (2 * columns - 1)).astype(int)
        down = np.round((1 - np.interp(along, x + y, y)) * (4 * lines - 1)).astype(int)
        np.bitwise_or.at(dots, (down // 4, across // 2), _DOTS[down % 4, across % 2])
        owner[down // 4, across // 2] = at
    rows = [Text("ROC curve", "bold underline")]
    for line in range(lines):
        label = {0: "1", lines // 2 - 1: "sensitivity", lines - 1: "0"}.get(line, "")
        rows.append(Text.assemble((f"{label:>11} │", "dim")))
        chance = round((lines - line - 0.5) / lines * columns - 0.5)
        for at, (bits, model) in enumerate(zip(dots[line], owner[line], strict=True)):
            blank = ("·" if at == chance else " ", "dim")
            rows[-1].append(*((chr(0x2800 + bits), _COLOURS[model]) if bits else blank))
        if line < len(names):
            rows[-1].append(f"  ━ {visible(names[line])[:34]}", _COLOURS[line])
    axis = [f"{'':12}└{'─' * columns}", f"{'':13}0{'false positive rate':^{columns - 2}}1"]
    return Group(*rows, *(Text(line, "dim") for line in axis))


def _bullets(sentences: Sequence[tuple[str, str]], style: str = "") -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for mark, sentence in sentences:
        table.add_row(Text(mark, _STATUS.get(mark.lower(), style)), Text(visible(sentence)))
    return table


def _checks(gate: "Gate") -> list[RenderableType]:
    """Of many, those that do not pass come first."""
    checks = list(gate.checks)
    if len(checks) > _MOST_CHECKS:
        checks.sort(key=lambda check: ("fail", "inconclusive", "pass").index(check.status))
    shown, left = checks[:_MOST_CHECKS], Counter(x.status for x in checks[_MOST_CHECKS:])
    more = f"And {listing(f'{n:,} more: {status}' for status, n in left.items())}." * bool(left)
    after = (Text(visible(each), "dim") for each in (more, gate.caveat) if each)
    return [_bullets([(check.status.upper(), str(check)) for check in shown]), *after]


def result(found: "Result", *, decorated: bool, width: int = 80, view: View | None = None) -> Group:
    """`decorated` adds what only a terminal shows well."""
    page = layout.page(found, layout.brief(view))
    reading = (Text(visible(sentence)) for sentence in page.reading)
    parts: list[RenderableType] = [Group(Text(visible(page.summary), "bold"), *reading)]
    if page.verdicts:
        parts.append(Group(*(Text(visible(sentence)) for sentence in page.verdicts)))
    parts += [_grid(grid, width) for grid in page.grids]
    has_room = decorated and len(page.grids) <= 2 and not found.groupings
    if has_room and isinstance(found.curves, ScoreCurves) and found.curves.of_two_classes:
        parts.append(_roc(found))
    if page.remarks:
        parts.append(_bullets([("Note:", remark) for remark in page.remarks], "yellow"))
    if page.gate is not None:
        status = Text(f"Gate: {page.gate.status}", f"bold {_STATUS[page.gate.status]}")
        parts.append(Group(status, *_checks(page.gate)))
    return Group(*[each for part in parts for each in (part, Text())][:-1])
