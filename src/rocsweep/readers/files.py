"""A file's content, as a path or bytes that Polars can read."""

import codecs
import mmap
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO

from rocsweep.core.errors import InputError
from rocsweep.core.machine import check_polars
from rocsweep.core.note import Note
from rocsweep.core.options import option

_HEAD, _CHUNK = 1 << 17, 1 << 22
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_EAST_ASIAN = ("big5hkscs", "cp932", "cp949", "gb18030", "shift_jis_2004")
_SURE = 0.012  # chardet's confidence, below which its guesses on short labels were often wrong


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    header: bool | None = option(
        None, "False if the first row is data, which numbers the columns from 1; True if it is not."
    )
    encoding: str | None = option(None, 'That of text files, such as `"cp1251"`, if it is known.')
    sheet: str | int | None = option(
        None, "A workbook's sheet, by name or by number from 1; or a JSON document's list of rows."
    )


@dataclass(frozen=True)
class Decoded(Note):
    file: str
    encoding: str

    def __str__(self) -> str:
        return f"{self.file} was read as {self.encoding}; `encoding` names another."


class Folder:
    """A private temporary folder, which is removed with this object or when Python exits."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="rocsweep-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class File:
    name: str
    content: Path | bytes
    notes: tuple[Note, ...] = ()
    folder: Folder | None = None  # that holds the content, and goes with this

    def __post_init__(self) -> None:
        check_polars()

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(_HEAD)

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @property
    def is_empty(self) -> bool:
        return not self.head.strip(BYTE_ORDER_MARK + b"\xff\xfe\0 \t\r\n")

    def open(self) -> IO[bytes]:
        return BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    def tail(self) -> bytes:
        with self.open() as stream:
            stream.seek(max(self.size - 4096, 0))
            return stream.read()

    def __contains__(self, part: bytes) -> bool:
        if isinstance(self.content, bytes):
            return part in self.content
        with self.open() as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as view:
            return view.find(part) >= 0

    def chunks(self, *, skip: int = 0, quoted: bool = False) -> Iterator[bytes]:
        """Whole lines after the first `skip`, a few megabytes at a time, with quotes closed."""
        size = self.size
        with self.open() as stream:
            for _ in range(skip):
                stream.readline()
            while (start := stream.tell()) < size:
                stream.seek(min(start + _CHUNK, size))  # Finding the end first saves a copy.
                length = stream.tell() + len(stream.readline()) - start
                stream.seek(start)
                if not (chunk := stream.read(length)):  # The file has shrunk.
                    return
                lines, marks = [chunk], chunk.count(b'"') if quoted and b'"' in chunk else 0
                while marks % 2 and len(lines) < 10_000 and (line := stream.readline()):
                    lines.append(line)
                    marks += line.count(b'"')
                yield b"".join(lines)

    def text(self, encoding: str | None = None) -> "File":
        """The file itself if it starts as Polars needs it to, and otherwise `decoded`."""
        start = self.head.rpartition(b"\n")[0] or self.head
        ends_plainly = b"\n" in self.head or b"\r" not in self.head
        if ends_plainly and b"\0" not in start and is_utf_8(start) and _codec(encoding) == "utf-8":
            return self
        return self.decoded(encoding)

    def decoded(self, encoding: str | None = None) -> "File":
        """The file as UTF-8 with plain line ends, whatever it was saved as."""
        content, codec = self.read(), _codec(encoding or self._likely_encoding())
        try:
            text = content.decode(codec)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"Line {line:,} of {self.name} is not text in {codec}. Mend that line, or name the "
                "file's `encoding`."
            ) from error
        if "\0" in text:
            raise self._not_text()
        plain = text.replace("\r\n", "\n").replace("\r", "\n").encode()
        notes = () if text.encode() == content else (Decoded(self.name, codec),)
        return File(self.name, plain, notes)

    def _likely_encoding(self) -> str:
        """chardet is shown each cell once, because a label repeated down a column misleads it."""
        import chardet

        with self.open() as stream:
            lines = b"\n".join(islice((line for line in stream if not line.isascii()), 5000))
        cells = [x for x in dict.fromkeys(re.split(rb'[\r\n\t,;"]', lines)) if not x.isascii()]
        guess = chardet.detect(
            self.head if b"\0" in self.head or not cells else b"\n".join(cells),
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            prefer_superset=True,
            # Lone letters such as the first of "µg" would pair up with the next into Chinese.
            exclude_encodings=None if re.search(rb"[\x80-\xff]{2}", lines) else _EAST_ASIAN,
        )
        if guess["confidence"] < _SURE:
            return "utf-8" if any(map(is_utf_8, cells)) else "cp1252"
        if guess["encoding"] is None:
            raise self._not_text()
        return guess["encoding"]

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.name} is neither text nor a known format of table. Save it as CSV or Parquet "
            "or, if it is text, name its `encoding`."
        )


def is_utf_8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content


def _codec(encoding: str | None) -> str:
    try:
        "".encode(name := codecs.lookup(encoding or "utf-8").name)  # Not all codecs are of text.
    except LookupError as error:
        raise InputError(
            f"`encoding` is {encoding!r}. Give one such as cp1252, shift_jis or gb18030."
        ) from error
    return name.removesuffix("-sig")
