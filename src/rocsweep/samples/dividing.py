"""Takes the rows of each slice or fold from several models, wherever the rows are."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from rocsweep.core.ordering import rows_by_group
from rocsweep.core.stored import Divided, Stored
from rocsweep.core.types import Array
from rocsweep.samples.dataset import Grouping
from rocsweep.samples.sample import RowSample

Model = TypeVar("Model", bound=RowSample)


def members(codes: Array, groups: int) -> Iterator[tuple[int, Array]]:
    """Each group that occurs, and its rows."""
    order, starts = rows_by_group(codes, groups)
    return (
        (at, order[starts[at] : starts[at + 1]]) for at in np.flatnonzero(np.diff(starts)).tolist()
    )


def divided(
    models: Mapping[str, Model], grouping: Grouping, *, fetch: bool = True
) -> Iterator[dict[str, Model]]:
    """The models on each group in turn. A stored group that fits in memory is `fetch`ed."""
    names, groups = list(models), len(grouping.labels)
    if grouping.stored is None:
        for _, rows in members(grouping.codes, groups):
            yield {name: sample.take(rows) for name, sample in models.items()}
        return

    def divide(part: Sequence[Any]) -> Divided:
        codes, *samples = part
        return Divided((at, [x.take(rows) for x in samples]) for at, rows in members(codes, groups))

    store = grouping.stored.beside([x.stored for x in models.values() if x.stored]).split(divide)
    for group in range(groups):
        own: Stored[Sequence[Model]] = Stored(store.only(group))
        parts = own.at_hand() if fetch else own
        yield {x: models[x].of_parts(parts.map(itemgetter(at))) for at, x in enumerate(names)}
