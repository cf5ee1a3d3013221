"""The columns of a Spark frame that are wanted: by name, by dotted path, or out of vectors."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, NoReturn

from rocsweep.core.errors import InputError
from rocsweep.core.types import Label
from rocsweep.prepare.request import LabelRules
from rocsweep.prepare.selection import PlannedColumns
from rocsweep.readers.columns import Wanted
from rocsweep.readers.frames import NamedColumns
from rocsweep.readers.text import meaning

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame


class SparkTable(NamedColumns):
    """Only its executors read it."""

    source = "the Spark frame"

    def __init__(self, frame: "DataFrame", wanted: Sequence[Label]) -> None:
        if getattr(frame, "isStreaming", False):
            raise InputError("A streaming frame has no end. Evaluate each batch in `foreachBatch`.")
        paths = (str(name) for name in wanted if name not in frame.columns)
        nested = [path for path in paths if "." in path and path.split(".")[0] in frame.columns]
        self.frame, self.names, self.notes = frame, [*frame.columns, *nested], []

    def read(self, wanted: Sequence[Wanted]) -> NoReturn:
        raise TypeError("the driver does not read a Spark frame")

    def keyed(self, wanted: Sequence[Wanted], ids: Sequence[Wanted]) -> NoReturn:
        self.read(wanted)

    def peek(self) -> Mapping[str, Sequence[object]]:
        self.read([])

    def needed(
        self, planned: PlannedColumns, ids: Sequence[Wanted], rules: LabelRules
    ) -> "DataFrame":
        scores = {
            x.name for own in planned.models if own.kind == "score" for x in own.group.columns
        }
        columns = (
            self._column(str(each.name), rules if each.name in scores else None)
            for each in (*planned.wanted, *ids)
        )
        return self.frame.select([each.alias(f"c{at}") for at, each in enumerate(columns)])

    def _column(self, name: str, rules: LabelRules | None) -> "Column":
        """With `rules` it is a score, which of a vector for two classes is the positive one's."""
        from pyspark.errors import AnalysisException
        from pyspark.sql import functions as sql

        root, *steps = [name] if name in self.frame.columns else name.split(".")
        column = sql.col("`" + root.replace("`", "``") + "`")
        column = reduce(getitem, (int(x) if x.isdecimal() else x for x in steps), column)
        try:
            held = self.frame.select(column).schema[0].dataType
        except AnalysisException as error:
            raise InputError(
                f"There is no field {name!r} in {self.source}. Check its schema."
            ) from error
        if type(held).__name__ == "VectorUDT":
            from pyspark.ml.functions import vector_to_array

            column = vector_to_array(column)
        elif held.typeName() != "array":
            return column
        if rules is None:
            return column
        first = self.frame.select(sql.size(column)).where(column.isNotNull()).first()
        positive = meaning(next(iter(rules.positives), 1))
        return (
            column[int(positive == 1)] if first and first[0] == 2 and positive in (0, 1) else column
        )
