"""The usual names of the columns of judgements and runs, and which way their scores run."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.note import Note
from rocsweep.core.types import Label
from rocsweep.prepare.listing import Listing

Part: TypeAlias = Literal["query", "doc", "grade", "score", "relevant", "retrieved"]
# The columns that the user named; the others are found by their usual names.
Names: TypeAlias = Mapping[Part, str]

# The usual names of each column, without case or punctuation, most telling first.
SPELLINGS: dict[Part, str] = {
    "query": "queryid qid topicid topic questionid query userid user uid",
    "doc": "docid docno documentid corpusid did pid passageid itemid doc document item",
    "grade": "grade relevance rel label judgement judgment relevancescore relevant score",
    "score": "score similarity sim prediction pred rank position distance dist",
    "relevant": "relevant relevantids relevantdocs relevantdocids expected expectedids gold "
    "goldids positives groundtruth referencecontextids",
    "retrieved": "retrieved retrievedids retrieveddocs retrieveddocids results ranking "
    "recommendations predictions retrievedcontextids",
}


@lru_cache(typed=True)
def _bare(name: Label) -> str:
    return re.sub(r"[\W_]", "", str(name)).casefold()


def usual_column(names: Sequence[Label], part: Part) -> Label:
    bare = {_bare(name): name for name in reversed(names)}
    return next((bare[each] for each in SPELLINGS[part].split() if each in bare), None)


@dataclass(frozen=True)
class LowerFirst(Note):
    run: str
    what: str

    def __str__(self) -> str:
        return f"In {self.run}, a lower {self.what} comes first."


@dataclass(frozen=True)
class RisingScores(Note):
    source: str

    def __str__(self) -> str:
        return (
            f"THE SCORES of {self.source} RISE WITH ITS RANKS. As in trec_eval, the highest score "
            "came first, which reverses those ranks. If they are distances, give `lower`."
        )


def best_first(run: Listing, name: str, lower: bool | None) -> Listing:
    """The run with its best documents highest. `lower` is None if the user did not say."""
    column, some = _bare(run.column or ""), run.values[:10_000]
    whole = some.min() >= 0 and bool((some == np.floor(some)).all())
    # PageRank is no rank, and its values are not whole.
    rank = column in ("rank", "position", "pos") or (
        column.endswith(("rank", "position")) and whole
    )
    if run.ordered and lower:
        raise InputError(f"{run.name} lists documents in order, so `lower` does not apply to it.")
    if lower is None and column.endswith(("distance", "dist")):
        raise InputError(
            f"{run.column!r} of {run.name} is named like a distance. If lower is better, give "
            "`lower`; otherwise rename it."
        )
    if not (lower or rank):
        return run
    notes = [x for x in run.notes if not isinstance(x, RisingScores)]
    notes.append(LowerFirst(name, run.column or "score"))
    return replace(run, values=np.subtract(0, run.values, dtype=np.float64), notes=notes)
