"""A stream of probabilities, logits or hard predictions, of any number of classes or labels."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rocsweep.core.counts import tally
from rocsweep.core.errors import InputError
from rocsweep.core.types import Array
from rocsweep.prepare.request import Output
from rocsweep.readers.columns import to_numpy

_Pair = tuple[Hashable, Hashable]  # a truth and a prediction


class Form(NamedTuple):
    """What every batch of a stream must have in common."""

    kind: Output
    truth: tuple[int, ...]  # the shape of one row's
    output: tuple[int, ...]

    def __str__(self) -> str:
        return f"`{self.kind}` with rows of shape {self.output}, and truth of shape {self.truth}"


def _copied(values: object, name: str) -> Array:
    found = np.array(to_numpy(values))
    if found.dtype == object and all(isinstance(each, str) for each in found.flat):
        found = found.astype(str)
    masked = np.ma.is_masked(values)
    if masked or found.dtype.kind not in "biufU" or np.any(found != found):  # noqa: PLR0124
        raise InputError(f"`{name}` has missing values, or mixes kinds. Leave such rows out.")
    if found.ndim not in (1, 2):
        raise InputError(f"`{name}` has shape {found.shape}. Reshape it to a row for each case.")
    return found[:, 0] if found.shape[1:] == (1,) else found


def _distinct(values: Array) -> tuple[list[Hashable], Array]:
    """The different rows, and which of them each row is."""
    found, codes = np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)
    return [tuple(x) if values.ndim > 1 else x for x in found.tolist()], codes.ravel()


@dataclass
class OutputsStream:
    """Scores are kept. Hard predictions are tallied, so they take no more room as rows come."""

    form: Form
    rows: int = 0
    weighted: bool = False
    batches: list[tuple[Array, Array, Array | None]] = field(default_factory=list)
    tallies: dict[_Pair, Array] = field(default_factory=dict)  # rows, weight and squared weight

    @classmethod
    def of(cls, kind: Output, truth: object, output: object, weight: object) -> "OutputsStream":
        """One batch, checked."""
        actual, said = _copied(truth, "truth"), _copied(output, kind)
        mass = None if weight is None else _copied(weight, "weight")
        if len(said) != len(actual) or (mass is not None and mass.shape != (len(actual),)):
            raise InputError(f"`truth` has {len(actual):,} rows. Give as many of each other kind.")
        if mass is not None and (
            mass.dtype.kind == "U" or not np.all((mass >= 0) & (mass < 1e100))
        ):
            raise InputError("`weight` must hold numbers from 0 to 1e100. Mend the others.")
        stream = cls(Form(kind, actual.shape[1:], said.shape[1:]), len(actual), mass is not None)
        if kind != "predicted":
            if said.dtype.kind == "U":
                raise InputError(f"`{kind}` must hold numbers. Give labels as `predicted`.")
            stream.batches.append((actual, said, mass))
            return stream
        (truths, down), (answers, across) = _distinct(actual), _distinct(said)
        cells, codes = np.unique(down * len(answers) + across, return_inverse=True)
        each = np.ones(len(codes)) if mass is None else mass.astype(np.float64)
        sums = np.array([tally(codes, len(cells), x) for x in (np.sign(each), each, each**2)])
        for cell, own in zip(cells.tolist(), sums.T, strict=True):
            stream.tallies[truths[cell // len(answers)], answers[cell % len(answers)]] = own
        return stream

    def merge(self, other: "OutputsStream") -> None:
        if self.form != other.form:
            raise InputError(
                f"This is {other.form}, but earlier rows were {self.form}. Keep to one."
            )
        self.rows, self.weighted = self.rows + other.rows, self.weighted or other.weighted
        self.batches.extend(other.batches)
        for pair, sums in other.tallies.items():
            self.tallies[pair] = self.tallies.get(pair, 0) + sums

    def columns(self) -> dict[str, object]:
        """Arguments of `evaluate` that give the result of the rows so far."""
        if self.batches:
            truth, said, _ = zip(*self.batches, strict=True)
            weights = [np.ones(len(x)) if own is None else own for x, _, own in self.batches]
            weight = np.concatenate(weights) if self.weighted else None
            return {
                "truth": np.concatenate(truth),
                self.form.kind: np.concatenate(said),
                "weight": weight,
            }
        actual, answers = (np.array(each) for each in zip(*self.tallies, strict=True))
        n, mass, square = np.array(list(self.tallies.values())).T
        if not self.weighted:
            return {"truth": actual, "predicted": answers, "count": n}
        # One heavy row and n - 1 light ones have the same sums as the rows of the cell had.
        mean, others = mass / np.maximum(n, 1), np.maximum(n - 1, 0)
        spread = np.sqrt(np.maximum(square / np.maximum(n, 1) - mean**2, 0))
        light = np.maximum(mean - spread / np.sqrt(np.maximum(others, 1)), 0)
        return {
            "truth": np.concatenate([actual, actual]),
            "predicted": np.concatenate([answers, answers]),
            "weight": np.concatenate([mass - light * others, light]),
            "count": np.concatenate([n - others, others]),
        }
