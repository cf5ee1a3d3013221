"""Curves that a result makes only when asked, from rows that must not have changed meanwhile."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Generic, TypeVar, cast

import numpy as np
from xxhash import xxh3_64_intdigest

from rocsweep.core import threads
from rocsweep.core.errors import DataChangedError, InputError
from rocsweep.core.types import Array

Held = TypeVar("Held")
Made = TypeVar("Made")

_STRETCH = 1 << 19  # values that one thread sums at a time


class Borrowed(Generic[Held]):
    """Something that reads the caller's arrays, which were not copied."""

    def __init__(self, held: Held, arrays: Iterable[Array] = ()) -> None:
        self._held, self._arrays = held, list({id(each): each for each in arrays}.values())
        self._checksums = self._measure()

    def get(self) -> Held:
        if self._measure() != self._checksums:
            raise DataChangedError
        return self._held

    def _measure(self) -> list[int]:
        stretches = []
        for values in self._arrays:
            values = values.T if values.flags.f_contiguous else values
            height = max(_STRETCH * len(values) // max(values.size, 1), 1)
            stretches += [values[at : at + height] for at in range(0, len(values), height)]
        size = sum(each.size for each in self._arrays) / 8
        return threads.each(
            lambda part: xxh3_64_intdigest(np.ascontiguousarray(part).data), stretches, size
        )


class Deferred(ABC, Generic[Held]):
    """Makes each curve once. A pickle has the curves that figures draw, and none of the samples."""

    def __init__(self, samples: Borrowed[Mapping[str, Held]]) -> None:
        self._samples: Borrowed[Mapping[str, Held]] | None = samples
        self._made: dict[Hashable, object] = {}

    @abstractmethod
    def _make_all(self) -> None:
        """Ask for every curve that a figure may draw."""

    def _stored(self, made: object) -> object:
        """A curve as a pickle keeps it, or None if it does not."""
        return made

    def _once(self, key: Hashable, make: Callable[[Mapping[str, Held]], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make(self._checked())
        return cast(Made, self._made[key])

    def _checked(self) -> Mapping[str, Held]:
        if self._samples is None:
            raise InputError(
                "This result was pickled without that curve. Ask for it before you pickle the "
                "result, or evaluate the data again."
            )
        return self._samples.get()

    def __getstate__(self) -> dict[str, object]:
        if self._samples is None:
            return vars(self)
        with suppress(DataChangedError):
            self._make_all()
        stored = {key: self._stored(made) for key, made in self._made.items()}
        made = {key: each for key, each in stored.items() if each is not None}
        return {**vars(self), "_samples": None, "_made": made}
