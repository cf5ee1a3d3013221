"""Opens a file, a pipe or standard input, and unpacks what is compressed."""

import errno
import os
import re
import sys
from importlib import import_module
from math import inf
from pathlib import Path
from typing import IO

from rocsweep.core.errors import InputError, listing
from rocsweep.readers.files import File, Folder

# The bytes that an archive may unpack to: this many, and so many more for each of its own.
MOST_UNPACKED, _MOST_RATIO = 16 << 30, 100
_HELD = 1 << 23  # More than this is unpacked to a temporary file.
_ZIP = b"PK\x03\x04"
# The first bytes of each kind of compression, and the module that opens it.
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}


def open_file(name: str) -> File:
    """`-` is standard input."""
    try:
        if name == "-":
            return _unpacked(_holding(File("standard input", b""), sys.stdin.buffer, inf))
        if os.path.isfile(name):
            return _unpacked(File(name, Path(name)))
        with open(name, "rb") as pipe:  # It can be read only once.
            return _unpacked(_holding(File(name, b""), pipe, inf))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each kind of compression has errors of its own.
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {reason}.") from error


def _unpacked(file: File) -> File:
    for start, module in _COMPRESSIONS.items():
        if re.match(start, file.head):
            with file.open() as packed, import_module(module).open(packed) as stream:
                return _holding(file, stream)
    if not file.head.startswith(_ZIP):
        return file
    from zipfile import ZipFile

    with file.open() as packed, ZipFile(packed) as archive:
        members = [x for x in archive.namelist() if not re.search(r"^__MACOSX|(^|/)\.|/$", x)]
        workbook = {"[Content_Types].xml", "mimetype"} & set(members)
        if workbook or all(each.endswith(".npy") for each in members):
            return file
        if len(members) > 1:
            raise InputError(
                f"{file.name} holds {listing(members, 4)}. Unpack it, and name the table."
            )
        return _holding(file, archive.open(members[0]))


def _holding(file: File, stream: IO[bytes], most: float | None = None) -> File:
    """The file with the stream's bytes in place of its own."""
    most = MOST_UNPACKED + _MOST_RATIO * file.size if most is None else most
    if len(part := stream.read(_HELD)) < _HELD:
        return File(file.name, part)
    folder = Folder()
    with (path := folder.path / "unpacked").open("wb") as copy:
        while part:
            copy.write(part)
            if copy.tell() > most:
                raise OSError(
                    errno.EFBIG, "it unpacks to more than 16 GB; unpack it yourself first"
                )
            part = stream.read(_HELD)
    return File(file.name, path, folder=folder)
