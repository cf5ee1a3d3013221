"""Tells whether a file of judgements or a run is in TREC's form, in JSON or a table."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rocsweep.core.errors import InputError
from rocsweep.core.types import Label
from rocsweep.prepare.listing import Listing, ListingRole
from rocsweep.prepare.nested import from_nested
from rocsweep.prepare.run_columns import SPELLINGS, Names, Part, RisingScores, usual_column
from rocsweep.prepare.run_tables import from_table, listing_of
from rocsweep.readers import trec
from rocsweep.readers.files import BYTE_ORDER_MARK, File, FileOptions
from rocsweep.readers.formats import binary_format, open_sheet
from rocsweep.readers.names import matches
from rocsweep.readers.tables import Part as TablePart
from rocsweep.readers.tables import Table


def _headings(start: bytes, names: Names) -> list[str]:
    """Names of columns, if the text starts like a table and not like a TREC file."""

    def heading(words: Sequence[str], part: Part) -> Label:
        return (
            (names[part] if matches(names[part], words) else None)
            if part in names
            else usual_column(words, part)
        )

    for line in start.decode(errors="ignore").splitlines()[:10]:
        marks = r'\s*[,;\t|":]\s*' if line.startswith(("{", "[")) else r'\s*[,;\t|"]\s*'
        for words in (re.split(marks, line), line.split()):
            found = {part: name for part in SPELLINGS if (name := heading(words, part))}
            listed = "[" in line and found.keys() & {"relevant", "retrieved"}
            if (listed or ("query" in found and len(found) > 1)) and not line.startswith("#"):
                return [str(next(iter(found.values())))]
    return []


def from_file(file: File, role: ListingRole, names: Names, options: FileOptions) -> Listing:
    wanted = list(names.values())
    if not binary_format(file):
        file = file.text(options.encoding)
        start = file.head.removeprefix(BYTE_ORDER_MARK).lstrip()
        headings = _headings(start, names)
        rows = re.match(rb'{\s*"[^"]*"\s*:\s*[^\s{\[]', start) or (
            headings and re.search(rb"}\s*\n{", start)
        )
        if start.startswith(b"{") and not rows:
            return replace(from_nested(_json(file), role, file.name), notes=file.notes)
        if not headings:
            return _from_trec(file, role)
        wanted += headings
    return from_table(Table([TablePart(open_sheet(file, wanted, options))]), role, names, file.name)


def _from_trec(file: File, role: ListingRole) -> Listing:
    found, lines = trec.read(file, role), trec.first_lines(file)
    run = listing_of(file.name, found.query, found.doc, found.value, found.place)
    run = replace(
        run,
        tag=next((word for cell in lines[0][5:] for word in cell.split()), None),
        notes=file.notes,
    )
    if role == "qrels":
        return run
    if len(lines[0]) > 3:
        return (
            replace(run, notes=[*run.notes, RisingScores(file.name)])
            if trec.rise_with_ranks(lines)
            else run
        )
    # MS MARCO's three columns end in the rank, and those of other tools in the score.
    some = run.values[:100_000]
    if (some != np.floor(some)).any():
        return run
    pairs = pl.DataFrame({"query": run.query[: len(some)], "value": some})
    if some.min() not in (0, 1) or pairs.is_duplicated().any():
        raise InputError(
            f"It is unclear whether the third column of {file.name} holds ranks or scores. Add a "
            "header such as `qid docid score`, or check that the qrels come first."
        )
    return replace(run, column="rank")


def _json(file: File) -> object:
    def once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(found := dict(pairs)) < len(pairs):
            keys = pl.Series([key for key, _ in pairs])
            twice = keys.filter(keys.is_duplicated())[0]
            raise InputError(f"{file.name} has the key {twice!r} twice in one object. Keep one.")
        return found

    try:
        return json.loads(file.read(), object_pairs_hook=once_each)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{file.name} is not valid JSON: {error}. Save it again.") from error
