"""Names runs after their files or, where those say nothing, their tags."""

import re
from collections.abc import Sequence
from os.path import basename, commonprefix

from rocsweep.readers import paths
from rocsweep.readers.files import File


def _without_shared_ends(names: Sequence[str]) -> list[str]:
    """Only whole words go, and a number keeps its point."""
    words = [re.split(r"([-_ ]|(?<!\d)\.|\.(?!\d))", name) for name in names]
    start = len(commonprefix([each[:-1] for each in words]))
    end = len(commonprefix([each[:start:-1] for each in words]))
    return ["".join(each[start : len(each) - end]).strip("-_ .") for each in words]


def _tag(file: File) -> str:
    words = next(
        (
            x.split()
            for x in file.head[:2000].decode(errors="ignore").splitlines()
            if x[:1] not in "#"
        ),
        [],
    )
    return words[5] if len(words) >= 6 and words[1].upper() in ("Q0", "0") else ""


def names_of(files: Sequence[File]) -> list[str]:
    given = [file.name for file in files]
    stems = paths.short_names(given)
    bases = list(map(basename, given))
    by_folder = len(set(bases)) == len(bases) and not all(map(str.startswith, bases, stems))
    own = bases if by_folder else stems
    options = [own if len(own) == 1 else _without_shared_ends(own), list(map(_tag, files))]
    # Standard input, a shell's pipes and numbered files have no names to speak of.
    telling = (
        x
        for x in options
        if len(set(x)) == len(x) and all(re.search(r"[^\W\d_]", name) for name in x)
    )
    return next(telling, stems)
