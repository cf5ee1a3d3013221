"""Tells formats apart by their first bytes, so standard input and misnamed files work too."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from rocsweep.core.errors import InputError, needs_extra
from rocsweep.readers import arrays, delimited, documents, statistical
from rocsweep.readers.fields import flattened
from rocsweep.readers.files import File, FileOptions
from rocsweep.readers.sheet import Sheet, malformed, numbers_for, reading

_BINARY = {
    rb"PAR1": "parquet",
    rb"ARROW1": "arrow",
    rb"\xff\xff\xff\xff": "arrow stream",
    rb"\x93NUMPY|PK\x03\x04.{26}[^\0]*?\.npy": "numpy",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    **statistical.STARTS,
}


def binary_format(file: File) -> str | None:
    return next((x for start, x in _BINARY.items() if re.match(start, file.head, re.S)), None)


def open_sheet(file: File, wanted: Sequence[object], options: FileOptions) -> Sheet:
    """`wanted` are the names that will be asked for; they help to find a header."""
    kind = binary_format(file)
    if kind == "workbook":
        from rocsweep.readers.workbooks import open_workbook

        return open_workbook(file, wanted, options)
    if kind is None and documents.is_json(file := file.text(options.encoding)):
        with reading(file.name):
            return replace(
                documents.open_json(file, wanted, options.sheet), notes=file.notes, file=file
            )
    if kind is None:
        separator = delimited.likely_separator(file, wanted, options.header)
        return delimited.open_delimited(file, separator, wanted, options.header, options.encoding)
    with reading(file.name):
        sheet = replace(
            _open_binary(file, kind, wanted, options.encoding), seekable=True, file=file
        )
    if options.header is False and all(str(each).isdecimal() for each in wanted):
        return replace(sheet, names=numbers_for(len(sheet.names)), numbered=True)
    return sheet


def check_has_sheets(files: Sequence[File]) -> None:
    if not any(binary_format(file) == "workbook" or documents.is_json(file) for file in files):
        raise InputError(
            f"{files[0].name} is not a workbook, so it has no sheets. Leave `sheet` out."
        )


def _open_binary(file: File, kind: str, wanted: Sequence[object], encoding: str | None) -> Sheet:
    match kind:
        case "parquet":
            frame = pl.scan_parquet(file.content, glob=False, hive_partitioning=False)
        case "arrow":
            frame = pl.scan_ipc(file.content, glob=False, hive_partitioning=False)
        case "arrow stream":
            frame = pl.read_ipc_stream(file.read()).lazy()
        case "numpy":
            return arrays.open_numpy(file, wanted)
        case _:
            return statistical.open_statistical(file, kind, encoding)
    return Sheet.of(file.name, flattened(frame, wanted))


def open_delta(folder: str, wanted: Sequence[object]) -> Sheet:
    """The rows that are live in its latest version."""
    with needs_extra("delta", folder):
        from deltalake.exceptions import DeltaError

    try:
        with reading(folder):
            return Sheet.of(folder, flattened(pl.scan_delta(os.path.expanduser(folder)), wanted))
    except DeltaError as error:
        raise malformed(folder, error) from error
