"""A result as LaTeX tables, for a document that loads the booktabs package."""

import re

from rocsweep.render.exports import gate_lines
from rocsweep.render.grids import Cell, Grid, visible
from rocsweep.render.layout import Page

_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line break, these two would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
}
_LONG = 40  # rows, beyond which a table must be able to run over pages


def escaped(text: object) -> str:
    return visible(text).translate(str.maketrans(_ESCAPES))


def _number(text: str) -> str:
    return re.sub(r"^x(?=\d|inf)", r"$\\times$", re.sub(r"^-(?=\d|inf)", "$-$", escaped(text)))


def _cell(cell: Cell) -> str:
    text = rf"\textbf{{{_number(cell.text)}}}" if cell.best else _number(cell.text)
    text += f"$^{{{cell.mark}}}$" if cell.mark else ""
    within = [f"{_number(cell.low)} to {_number(cell.high)}" if cell.low else "", escaped(cell.of)]
    return text + (f" ({'; '.join(filter(None, within))})" if any(within) else "")


def _table(grid: Grid) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    columns = "l" + ("l" if grid.words else "r") * (len(grid.headings) - 1)
    caption = rf"\caption{{{escaped(' '.join([f'{grid.full_title}.', *grid.captions]))}}}"
    head = [r"\toprule", line(list(map(escaped, grid.headings))), r"\midrule"]
    body = [line([escaped(row[0].text), *map(_cell, row[1:])]) for row in grid.rows]
    if len(body) > _LONG:
        start = [rf"\begin{{longtable}}{{{columns}}}", caption + r" \\", *head, r"\endhead"]
        return "\n".join([*start, *body, r"\bottomrule", r"\end{longtable}"])
    start = [r"\begin{table}[htbp]", r"\centering", caption, rf"\begin{{tabular}}{{{columns}}}"]
    return "\n".join([*start, *head, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"])


def as_latex(page: Page) -> str:
    """Findings and remarks are comments, since a paper has its own words for them."""
    needs = "booktabs" + (" and longtable" if any(len(x.rows) > _LONG for x in page.grids) else "")
    words = [page.summary, *page.reading, *page.verdicts, *page.remarks, *gate_lines(page.gate)]
    # TeX reads ^^M as the end of a line, even in a comment.
    comments = (f"% {visible(x).replace('^^', '^ ^')}" for x in [f"Needs {needs}.", *words])
    return "\n\n".join(["\n".join(comments), *map(_table, page.grids)])
