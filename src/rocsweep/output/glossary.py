"""The list of metrics, made from their declarations."""

from collections.abc import Sequence

import polars as pl
from rich.console import Group
from rich.padding import Padding
from rich.text import Text

from rocsweep.core.errors import InputError, nearest
from rocsweep.metrics import CATALOGUES
from rocsweep.output.formats import markdown_table

_KINDS = {"classes": "several classes", "labels": "several labels", "ranking": "rankings"}
_INTRODUCTIONS = {
    "counts": "These need hard predictions, or a threshold.",
    "scores": "These need only the order of the scores.",
    "probabilities": "These need scores from 0 to 1.",
    "several classes": "Any metric above also works for each class, or averaged with _macro, "
    "_micro or _weighted, as in f1_macro.",
    "several labels": "The averages work here too.",
    "rankings": "Each is computed for every judged query, and then averaged.",
}


def entries(names: Sequence[str] = ()) -> pl.DataFrame:
    """Every metric, or those named. Numbers in a name are examples: any others work too."""
    rows, known, found = [], [], set()
    for task, catalogue in CATALOGUES.items():
        asked = {name: each for name in names if (each := catalogue.get(name))}
        found |= set(asked)
        for metric in catalogue:
            name, *aliases = metric.examples
            known += metric.examples
            if not names or any(
                each.definition.startswith(metric.definition)
                and (not each.average or "_m" in each.key or "_w" in each.key)
                for each in asked.values()
            ):
                rows.append(
                    (
                        _KINDS.get(task, metric.family),
                        name,
                        ", ".join(aliases),
                        "{:.3g} to {:.3g}".format(*metric.range),
                        metric.better,
                        metric.definition,
                        metric.use,
                    )
                )
    for name in set(names) - found:
        raise InputError(f"There is no metric {name!r}.{nearest(name, known)}")
    return pl.DataFrame(
        rows, ["kind", "name", "aliases", "range", "better", "definition", "use"], orient="row"
    )


def for_terminal(rows: pl.DataFrame) -> Group:
    parts: list[Text | Padding] = []
    for (kind,), own in rows.group_by("kind", maintain_order=True):
        parts += [
            Text(kind.capitalize(), "bold underline"),
            Text(_INTRODUCTIONS[kind], "dim"),
            Text(),
        ]
        for row in own.iter_rows(named=True):
            better = f", {row['better']} is better" if row["better"] else ""
            aliases = f" ({row['aliases']})" if row["aliases"] else ""
            parts.append(
                Text.assemble(
                    (row["name"], "bold cyan"), aliases, (f"  {row['range']}{better}", "dim")
                )
            )
            parts.append(
                Padding(Text(f"{row['definition']}\nUse: {row['use']}"), (0, 0, 1, 4), expand=False)
            )
    return Group(*parts)


def as_markdown(rows: pl.DataFrame) -> str:
    parts = []
    for (kind,), own in rows.group_by("kind", maintain_order=True):
        lines = [
            [
                ", ".join(f"`{x}`" for x in [name, *aliases.split(", ")] if x),
                span,
                better or "",
                definition,
                use,
            ]
            for _, name, aliases, span, better, definition, use in own.iter_rows()
        ]
        table = markdown_table(["Names", "Range", "Better", "Definition", "When to use it"], lines)
        parts += [f"## {kind.capitalize()}", _INTRODUCTIONS[kind], table]
    return "\n\n".join(parts)
