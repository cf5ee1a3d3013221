"""The rows that a model was surest of, and got wrong."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.parts import AtHand, Parts
from rocsweep.core.types import Array, Label
from rocsweep.results.confusion import INVALID
from rocsweep.samples.dataset import Origins, Traceable
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.sample import Answers, RowSample, Sample

Case: TypeAlias = dict[str, object]


class _Mistake(NamedTuple):
    order: tuple[float, int]  # the worst come first
    origin: Case
    said: Case


_Ranked: TypeAlias = dict[str, list[_Mistake]]


def _answers(name: str, sample: RowSample) -> tuple[Answers, Array]:
    """And the rows that the model has."""
    if (answers := sample.answers()) is None:
        raise InputError(f"{name} makes no mistakes until it has a `threshold`. Give one.")
    mass = sample.design.mass
    return answers, np.ones(len(answers.wrong), np.bool_) if mass is None else mass > 0


def _of_part(names: Sequence[str], n: int, baseline: str | None, part: Sequence[Any]) -> _Ranked:
    origins, *samples = part
    answered = {name: _answers(name, x) for name, x in zip(names, samples, strict=True)}
    right_before: Array | bool = True
    if baseline is not None:
        old, present = answered.pop(baseline)
        right_before = ~old.wrong & present
    found: _Ranked = {name: [] for name in answered}
    for name, ((wrong, sureness, describe), present) in answered.items():
        rows = np.flatnonzero(wrong & present & right_before)
        doubt = np.zeros(len(rows)) if sureness is None else -sureness[rows]
        read_as = rows if origins.kept is None else origins.kept[rows]
        numbers = read_as if origins.numbers is None else np.asarray(origins.numbers)[read_as]
        first = np.lexsort((numbers, doubt))[:n]
        ids = {column: list(x.gather(read_as[first])) for column, x in origins.ids.items()}
        for at, each in enumerate(first):
            row, number = int(rows[each]), int(numbers[each])
            where = {"where": origins.place(int(read_as[each]))} if origins.place else {}
            own = {column: values[at] for column, values in ids.items()}
            origin = {"model": name, "row": number, **own, **where}
            found[name].append(_Mistake((doubt[each], number), origin, describe(row)))
    return found


def _worst_of_both(n: int, a: _Ranked, b: _Ranked) -> _Ranked:
    return {name: sorted(a[name] + b[name], key=lambda each: each.order)[:n] for name in a}


def worst(
    samples: Mapping[str, Sample],
    read: ClassifierInput,
    origins: Traceable,
    n: int,
    baseline: str | None,
) -> list[dict[str, object]]:
    if not isinstance(n, int | np.integer) or n < 1:
        raise InputError(f"The number of mistakes is {n!r}. Give a whole number from 1 up.")
    if callable(origins):
        again = origins()
        return worst(again.models, read, again.origins, n, baseline)
    parts = [each.parts for each in samples.values() if isinstance(each, RowSample)]
    if read.engine == "bins":
        raise InputError("A stream in bins keeps no rows to list. Leave out `bins`.")
    located: Parts[Origins] = AtHand(origins) if isinstance(origins, Origins) else origins
    found = located.beside(parts).total(
        partial(_of_part, list(samples), n, baseline), partial(_worst_of_both, n)
    )
    titles: list[Label] = [*read.classes, INVALID]

    def titled(value: object) -> object:
        if isinstance(value, list):
            return list(map(titled, value))
        return titles[value] if isinstance(value, int) else value

    cases = [each for own in found.values() for each in own]
    for each in cases if read.engine == "Spark" else ():
        if "where" in each.origin:
            raise InputError("The rows of a Spark frame have no position. Name a column in `id`.")
        del each.origin["row"]
    return [x.origin | {key: titled(value) for key, value in x.said.items()} for x in cases]
