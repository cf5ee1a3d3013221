"""The error raised for bad input, and the wording that its messages share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from numbers import Real


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and how to mend it."""


class DataChangedError(InputError):
    """More was asked of a result after the rows behind it had been changed."""

    def __str__(self) -> str:
        return (
            "The data have changed since this result was made, so more from them would not "
            "agree with its table. Evaluate them again, or evaluate a copy that you leave as it is."
        )


class IncompleteError(InputError):
    """The truth or the models were not named. It has some `arguments` that would fit the data."""

    def __init__(self, problem: str, arguments: Mapping[str, object]) -> None:
        super().__init__(problem, arguments)
        self.problem, self.arguments = problem, arguments

    def __str__(self) -> str:
        fitting = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return self.problem + (f" This would fit: {fitting}." if fitting else "")


class UndefinedWarning(RuntimeWarning):
    """Gives the reason when a function that returns a bare number returns NaN."""


@contextmanager
def needs_extra(extra: str, source: str) -> Iterator[None]:
    """Around the import of a library that is installed only with that extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"Reading {source} needs a library that is not installed. Run `pip install "
            f"{str(error.name).partition('.')[0]}`, or install rocsweep with its [{extra}] extra."
        ) from error


def is_share(value: object) -> bool:
    """Whether it is a number between 0 and 1."""
    return isinstance(value, Real) and 0 < float(value) < 1


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join the first few items with commas, and say how many more there are."""
    rest = iter(items)
    shown = ", ".join(map(str, islice(rest, most)))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def quoted(value: object, most: int = 40) -> str:
    """A value of the user's as Python writes it, cut short if it is long."""
    if isinstance(value, str):
        return repr(value if len(value) <= most else f"{value[:most]}...")
    return text if len(text := repr(value)) <= most else f"{text[:most]}..."


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """Write "1 row" or "2,000 rows"."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def nearest(name: str, known: Iterable[str]) -> str:
    """Suggest the known names closest to a misspelt one: a sentence after a space, or nothing."""
    from difflib import get_close_matches

    folded = {each.casefold(): each for each in known}
    close = get_close_matches(name.casefold(), folded, n=3)
    return f" Did you mean {' or '.join(repr(folded[each]) for each in close)}?" if close else ""
