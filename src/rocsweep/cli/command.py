"""A command whose options are the arguments of a Python function."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any, Generic, TypeVar

import rich_click as click
from click.core import ParameterSource

from rocsweep.cli.flags import FLAGS, Flag
from rocsweep.cli.show import Output
from rocsweep.core.errors import InputError

Answer = TypeVar("Answer")


def examples(*commands: str) -> str:
    return "\n\n".join(["Examples:", *(f"rocsweep {command}" for command in commands)])


class _EachOnce(click.RichCommand):
    """Refuses an option that takes one value and was given several, where the last would win."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(
                    f"{option.opts[0]} was given {times} times, and takes one value. Keep one."
                )
        return super().parse_args(ctx, args)


@dataclass(frozen=True)
class Command(Generic[Answer]):
    load: Callable[[], Callable[..., Answer]]
    shown_by: Callable[[Answer, Output], int]  # which gives the exit status
    help: str
    examples: Sequence[str]
    outputs: Sequence[str] = ("format",)
    flags: Mapping[str, Flag] = field(default_factory=dict)  # that only it has, or has otherwise

    def built(self, name: str) -> click.Command:
        function = self.load()
        names = {*signature(function).parameters, *self.outputs}
        flags = {each: flag for each, flag in {**FLAGS, **self.flags}.items() if each in names}

        @click.pass_context
        def call(context: click.Context, /, **values: Any) -> None:
            given = {
                x: flags[x].parse(list(value) if isinstance(value, tuple) else value, x)
                for x, value in values.items()
                if context.get_parameter_source(x) is ParameterSource.COMMANDLINE
                and value not in (None, ())
            }
            if "data" in flags and "data" not in given:  # So a list of names can only be of files.
                given |= {
                    x: list(map(Path, own))
                    for x, own in given.items()
                    if flags[x].files and isinstance(own, list)
                }
            output = Output(**{x: given.pop(x) for x in self.outputs if x in given})  # type: ignore[arg-type]
            context.exit(self.shown_by(function(**given), output))

        return _EachOnce(
            name=name,
            callback=call,
            params=[flag.parameter(each) for each, flag in flags.items()],
            help=self.help,
            epilog=examples(*self.examples),
        )
