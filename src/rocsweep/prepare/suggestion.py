"""When the truth or the models are not named: the columns, and arguments that would fit them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rocsweep.core.errors import IncompleteError, listing
from rocsweep.core.types import Label
from rocsweep.prepare.indicators import has_convention
from rocsweep.prepare.labels import in_order, is_blank
from rocsweep.prepare.opening import several_tables
from rocsweep.prepare.planning import names_in
from rocsweep.prepare.request import INCOMPLETE, Columns, LabelRules
from rocsweep.readers.files import FileOptions
from rocsweep.readers.frames import NamedColumns, open_data
from rocsweep.readers.names import matches
from rocsweep.readers.text import folded, is_number, meaning

_TRUTH = r"^y$|truth|true|gold|actual|label|target|outcome|diagnos|class|status|answer"
_OUTPUT = r"pred|prob|score|logit|risk|^p($|[_\d])"
_MARK = r"correct|exact_match|(^|\.)(acc|acc_norm|em)$"
_ID = r"[a-z]I[Dd]$|(?i:(^|[_ .])id$|^(index|idx|unnamed: 0|)$)"

Arguments = dict[str, object]
Values = Mapping[str, Sequence[Label]]  # the first few of each column


def incomplete(
    data: object, given: Columns, rules: LabelRules, options: FileOptions
) -> IncompleteError:
    """Of several tables, the truth is looked for in the first and a model in the last."""
    sources = list((several_tables(data) or {"": data}).values())
    tables = [open_data(each, [], options) for each in sources[:1] + sources[1:][-1:]]
    if options.header is None and all(is_number(str(name)) for name in tables[0].names):
        error = incomplete(data, given, rules, replace(options, header=False))
        return IncompleteError(error.problem, {"header": False, **error.arguments})
    first, last = _values(tables[0]), _values(tables[-1])
    found: Arguments = {"id": _id(first, last)} if len(tables) > 1 and given.id is None else {}
    taken = [found.get("id"), *names_in({"id": given.id, **given.outputs})]
    first, last = (
        {x: own[x] for x in own if x not in taken and not re.search(_ID, x)}
        for own in (first, last)
    )
    marks = [name for name, own in last.items() if _is(_MARK, name) and set(own) <= {0, 1}]
    if marks and given.truth is None and not given.outputs:
        found["correct"] = marks[0]
    elif (truth := _truth(first, given)) is not None:
        classes = in_order(set(first[truth]))
        others = {name: own for name, own in last.items() if name != truth or len(tables) > 1}
        model = {} if given.outputs else _model(others, classes)
        found |= {"truth": truth} if given.truth is None else {}
        if len(classes) == 2 and not has_convention(classes) and rules.positive is None:
            found["positive"] = min(classes, key=first[truth].count)
        found = found | model if model or given.outputs else {}
    return IncompleteError(" ".join([INCOMPLETE, *map(_columns_of, tables)]), found)


def _columns_of(table: NamedColumns) -> str:
    names = (repr(name) for name in table.names if name != "")
    return f"The columns of {table.source} are {listing(names, 20)}."


def _values(table: NamedColumns) -> Values:
    """The columns that hold numbers or text, without their missing values."""
    found = {}
    for name, cells in table.peek().items():
        plain = [
            each for each in cells if isinstance(each, str | int | float) and not is_blank(each)
        ]
        if plain:
            found[name] = list(map(meaning, plain))
    return found


def _is(pattern: str, name: str) -> bool:
    return bool(re.search(pattern, folded(name)))


def _has_fractions(values: Sequence[Label]) -> bool:
    return any(isinstance(each, float) for each in values)


def _id(first: Values, last: Values) -> str:
    unique = [name for name, own in first.items() if name in last and len(set(own)) == len(own)]
    return next((name for name in unique if re.search(_ID, name)), next(iter(unique), "row"))


def _truth(columns: Values, given: Columns) -> str | None:
    def is_of_classes(values: Sequence[Label]) -> bool:
        return 2 <= len(set(values)) <= max(len(values) // 2, 3) and not _has_fractions(values)

    def merit(name: str) -> tuple[bool, bool, int]:
        return not _is(_OUTPUT, name), _is(_TRUTH, name), -len(set(columns[name]))

    if given.truth is not None:
        return next(
            (x for x in columns for name in names_in(given.truth) if matches(name, [x])), None
        )
    return max((x for x, own in columns.items() if is_of_classes(own)), key=merit, default=None)


def _model(columns: Values, classes: Sequence[Label]) -> Arguments:
    """A column for each class; or else the likeliest score or hard prediction."""
    kinds = {}
    for name, own in columns.items():
        if 2 * sum(each in classes for each in own) > len(own):
            kinds[name] = "predicted"
        elif not any(isinstance(each, str) for each in own):
            start = re.sub(rf"(?i){re.escape(str(classes[0]))}\W*$", "", name)
            if start and sum(each.startswith(start) for each in columns) == len(classes):
                return {"logits" if "logit" in folded(start) else "probabilities": f"{start}*"}
            if len(classes) == 2:
                kinds[name] = "logits" if "logit" in folded(name) else "score"

    def merit(name: str) -> tuple[bool, bool]:
        shares = all(isinstance(each, int | float) and 0 <= each <= 1 for each in columns[name])
        return _is(_OUTPUT, name), shares and _has_fractions(columns[name])

    best = max(kinds, key=merit, default=None)
    return {} if best is None else {kinds[best]: best}
