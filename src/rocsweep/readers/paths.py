"""Finds the files that a path, a glob or a folder stands for."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from rocsweep.core.errors import InputError, nearest
from rocsweep.readers.files import File
from rocsweep.readers.unpacking import open_file

# Folders whose log says which of their files are live, and what to give in place of those files.
_LOGGED = {
    "_delta_log": "a Delta table. Name that folder itself",
    "metadata/*.metadata.json": "an Iceberg table. Pass `polars.scan_iceberg(...)` as the data",
    ".hoodie": "a Hudi table. Pass it as a Spark frame, or export it",
}


def is_path(data: object) -> bool:
    """Whether `data` is a path, a glob or a list of them."""
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(each, str | os.PathLike) for each in paths)


def is_delta_table(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data, "_delta_log").expanduser().is_dir()


def find(paths: Any) -> list[File]:
    """The files that paths, folders and globs name, each once, without the parts that are empty."""
    found: dict[str, File] = {}
    for pattern in paths if isinstance(paths, list | tuple) else [paths]:
        files = [open_file(name) for name in _expand(os.fspath(pattern))]
        if all(file.is_empty for file in files):
            raise InputError(f"{files[0].name} is empty. Check the step that wrote it.")
        found |= {os.path.realpath(file.name): file for file in files if not file.is_empty}
    return list(found.values())


def _expand(pattern: str) -> list[str]:
    name = os.path.expanduser(pattern)
    if name == "-" or (os.path.exists(name) and not os.path.isdir(name)):
        return [name]
    found = [name] if os.path.isdir(name) else glob.glob(name, recursive=True)
    files = sorted(filter(os.path.isfile, found)) or sorted(
        x for each in found for x in _within(each)
    )
    if not files:
        beside = glob.glob(os.path.join(glob.escape(os.path.dirname(name)), "*"))
        hint = nearest(name, [x for x in beside[:2000] if x != name]) or " Check the path."
        raise InputError(f"There is no file {'in ' if found else ''}{pattern!r}.{hint}")
    for folder in {above for each in files for above in Path(each).absolute().parents}:
        for log, remedy in _LOGGED.items():
            if any(folder.glob(log)):
                raise InputError(f"{pattern} may include dead files, for {folder} is {remedy}.")
    return files


def _within(folder: str) -> list[str]:
    """At any depth, without the markers such as _SUCCESS that Spark and its kin leave."""
    names = glob.glob("**", root_dir=folder, recursive=True)
    shown = (x for x in names if not any(re.fullmatch("_[^=]*", part) for part in Path(x).parts))
    return [path for name in shown if os.path.isfile(path := os.path.join(folder, name))]


def partition_of(name: str) -> dict[str, str | None]:
    """The columns that folders such as `year=2024` give a file, as Hive writes them."""
    pairs = (part.split("=", 1) for part in Path(name).parent.parts if "=" in part[1:])
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


def short_names(names: Sequence[str]) -> list[str]:
    """What tells files apart: their stems or else their folders, their names or their paths."""
    paths = [Path(name) for name in names]
    options = (
        [Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", path.name)).stem for path in paths],
        [path.absolute().parent.name for path in paths],
        [path.name for path in paths],
    )
    return next((x for x in options if len(set(x)) == len(x) and all(x)), list(names))
