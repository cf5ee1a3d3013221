"""Reads TREC's qrels and run files: columns separated by white space, with no header."""

import re
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from rocsweep.core.errors import InputError
from rocsweep.core.types import Array
from rocsweep.readers.files import BYTE_ORDER_MARK, File, is_utf_8
from rocsweep.readers.places import Place
from rocsweep.readers.sheet import RAGGED, reading

# The positions of the query, the document and the value, and the least number of columns.
_QRELS, _SHORT, _RUN = (0, 2, 3, 4), (0, 1, 2, 3), (0, 2, 4, 5)
_SHAPE = {"qrels": "query, 0, document, grade", "run": "query, Q0, document, rank, score, tag"}


_SPACE = b"\x1f"  # stands for a space within an id, while lines are split


def _data_lines(file: File) -> list[str]:
    lines = TextIOWrapper(BytesIO(file.head), "utf-8-sig", errors="ignore")
    return list(islice((line for line in lines if line.strip() and line.lstrip()[0] != "#"), 300))


def _tabs(line: str) -> int:
    """The least number of tabs between the columns, or 0 if any white space separates them."""
    cells = [cell.strip() for cell in line.strip().split("\t")]
    mixed = re.match(r"\S+ +Q?0\b", cells[0]) or (cells[1:2] and re.match(r"Q?0 ", cells[1]))
    return 0 if mixed or len(cells) in (1, 2, 5) or "" in cells else min(len(cells), 5) - 1


def first_lines(file: File) -> list[list[str]]:
    """The fields of some lines at the start."""
    lines = _data_lines(file) or [""]
    return [line.strip().split("\t" if _tabs(lines[0]) else None) for line in lines]


def rise_with_ranks(lines: list[list[str]]) -> bool:
    """Whether a run's scores clearly go the other way than its ranks say."""
    try:
        rows = sorted((line[0], float(line[3]), float(line[4])) for line in lines)
    except (ValueError, IndexError):
        return False
    steps = [
        b[2] - a[2] for a, b in pairwise(rows) if a[0] == b[0] and a[1] < b[1] and a[2] != b[2]
    ]
    return sum(step > 0 for step in steps) > 0.9 * len(steps)


class Lines(NamedTuple):
    query: pl.Series
    doc: pl.Series
    value: Array
    place: Place


def read(file: File, role: str) -> Lines:
    width, tabs = len(first_lines(file)[0]), _tabs(next(iter(_data_lines(file)), ""))
    if width >= 6 if role == "qrels" else width == 4:
        other = "run" if role == "qrels" else "qrels"
        raise InputError(
            f"{file.name} was given as the {role}, but has the {width} columns of a {other} file "
            f"({_SHAPE[other]}). The arguments may be in the wrong order: qrels come first."
        )
    shape = _SHORT if width == 3 else _RUN if role == "run" else _QRELS
    parts, line = [], 1
    lines: list[range | pl.Series] = []
    values = np.empty(0)
    with reading(file.name):
        for chunk in _chunks(file, tabs):
            if not chunk.isascii() and not is_utf_8(chunk):
                return read(file.decoded(), role)
            if (frame := _tidy(chunk, shape)) is not None:
                lines.append(range(line, line := line + frame.height))
            else:
                frame = _forgiving(chunk, shape, line, file, role)
                lines.append(frame["line"])
                line += chunk.count(b"\n")
            if tabs and _SPACE in chunk:
                spaced = pl.col("query", "doc").str.replace_all(_SPACE.decode(), " ")
                frame = frame.with_columns(spaced)
            parts.append(frame.select("query", "doc").rechunk())
            values.resize(len(values) + frame.height, refcheck=False)  # in place, where it can be
            values[len(values) - frame.height :] = frame["value"].to_numpy()

    def place(row: int) -> str:
        return f"line {next(islice(chain.from_iterable(lines), row, None))} of {file.name}"

    ids = pl.concat(parts, rechunk=False)
    return Lines(ids["query"], ids["doc"], values, place)


def _chunks(file: File, tabs: int) -> Iterator[bytes]:
    """Whole lines, with tabs as spaces. In a line of so many `tabs`, a space is part of an id."""
    spaced = re.compile(rb"(?m)^(?=[^\n]* )(?:[^\t\n]*\t){%d}.*" % tabs)

    def kept_whole(line: re.Match[bytes]) -> bytes:
        return b"\t".join(cell.strip().replace(b" ", _SPACE) for cell in line[0].split(b"\t"))

    for chunk in file.chunks():
        text = chunk.removeprefix(BYTE_ORDER_MARK)
        text = spaced.sub(kept_whole, text) if tabs and b" " in text else text
        yield text.translate(bytes.maketrans(b"\t", b" ")) if b"\t" in text else text


def _parse(
    chunk: bytes, shape: tuple[int, ...], kinds: dict[str, pl.DataType], extra: int
) -> pl.DataFrame:
    names = [str(at) for at in range(shape[3] + extra)]
    names[shape[0]], names[shape[1]], names[shape[2]] = "query", "doc", "value"
    return pl.read_csv(
        chunk,
        separator=" ",
        has_header=False,
        quote_char=None,
        schema={name: kinds.get(name, pl.String()) for name in names},
        raise_if_empty=False,
        **RAGGED,
    )


def _tidy(chunk: bytes, shape: tuple[int, ...]) -> pl.DataFrame | None:
    """The lines if each has its columns one space apart and nothing is amiss; otherwise None."""
    extra = shape != _RUN  # Words may follow a run's columns, but not those of qrels.
    try:
        frame = _parse(chunk, shape, {"value": pl.Float64()}, extra)
    except pl.exceptions.ComputeError:
        return None
    nulls = frame.null_count().row(0)
    if (
        any(nulls[: shape[3]])
        or (extra and nulls[-1] < frame.height)
        or frame["value"].is_nan().any()
    ):
        return None
    # Polars 1 passes over blank lines at the top, which would shift the lines' numbers.
    odd = chunk.startswith((b"#", b"\n", b"\r")) or (b"#" in chunk and b"\n#" in chunk)
    return None if odd else frame


def _forgiving(
    chunk: bytes, shape: tuple[int, ...], line: int, file: File, role: str
) -> pl.DataFrame:
    text = np.frombuffer(chunk, np.uint8)
    space = text == ord(" ")
    after_gap = np.append(True, space[:-1] | (text[:-1] == ord("\n")))
    # A first line of its own keeps Polars from skipping blank lines at the top.
    frame = _parse(b"#\n" + text[~(space & after_gap)].tobytes(), shape, {}, 1)
    surplus = frame.columns[-1]
    number = pl.col("value").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    frame = frame.with_row_index("line", line - 1).with_columns(number=number.fill_nan(None))
    bad = pl.col("number").is_null() | (pl.col(surplus).is_not_null() & (shape != _RUN))
    frame = frame.filter(~pl.col("query").str.starts_with("#"))  # Blank lines go too, being null.
    if not (wrong := frame.filter(bad)).is_empty():
        at = wrong["line"][0]
        shown = chunk.split(b"\n", at - line + 1)[at - line].decode().strip()
        raise InputError(
            f"Line {at} of {file.name} is malformed: {shown[:100]!r}. Each line of the {role} "
            f"needs these columns, with a number for the {'score' if role == 'run' else 'grade'}: "
            f"{_SHAPE[role]}."
        )
    return frame.with_columns(value="number")
