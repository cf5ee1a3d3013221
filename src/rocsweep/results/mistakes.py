"""The rows that a model was surest of, and got wrong."""

from collections.abc import Mapping

import numpy as np

from rocsweep.core.errors import InputError
from rocsweep.core.types import Array, Label
from rocsweep.results.confusion import INVALID
from rocsweep.samples.dataset import Origins
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.sample import Answers, RowSample, Sample


def _answers(name: str, sample: Sample, read: ClassifierInput) -> tuple[Answers, Array]:
    """And the rows that the model has."""
    if read.engine or not isinstance(sample, RowSample):
        raise InputError(
            f"Mistakes are listed only for rows in memory, and not on the {read.engine} engine. "
            "Raise `memory`, or evaluate a sample."
        )
    if (answers := sample.answers()) is None:
        raise InputError(f"{name} makes no mistakes until it has a `threshold`. Give one.")
    mass = sample.design.mass
    return answers, np.ones(len(answers.wrong), np.bool_) if mass is None else mass > 0


def worst(
    samples: Mapping[str, Sample],
    read: ClassifierInput,
    origins: Origins,
    n: int,
    baseline: str | None,
) -> list[dict[str, object]]:
    if not isinstance(n, int | np.integer) or n < 1:
        raise InputError(f"The number of mistakes is {n!r}. Give a whole number from 1 up.")
    titles: list[Label] = [*read.classes, INVALID]

    def titled(value: object) -> object:
        return (
            list(map(titled, value))
            if isinstance(value, list)
            else titles[value]
            if isinstance(value, int)
            else value
        )

    answered = {name: _answers(name, sample, read) for name, sample in samples.items()}
    right_before: Array | bool = True
    if baseline is not None:
        old, present = answered.pop(baseline)
        right_before = ~old.wrong & present
    found: list[dict[str, object]] = []
    for name, ((wrong, sureness, describe), present) in answered.items():
        rows = np.flatnonzero(wrong & present & right_before)
        rows = (
            rows[:n] if sureness is None else rows[np.argsort(-sureness[rows], kind="stable")[:n]]
        )
        read_as = rows if origins.kept is None else origins.kept[rows]
        ids = {column: list(values.gather(read_as)) for column, values in origins.ids.items()}
        for at, row in enumerate(rows.tolist()):
            said = {key: titled(value) for key, value in describe(row).items()}
            where = {"where": origins.place(row)} if origins.place and not ids else {}
            own = {column: values[at] for column, values in ids.items()}
            found.append({"model": name, "row": int(read_as[at]), **own, **where, **said})
    return found
