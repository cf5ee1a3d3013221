"""Refuses an option that takes one value and was given several, where the last would win."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from rocsweep.core.errors import InputError


class EachOnce(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(
                    f"{option.opts[0]} was given {times} times, and takes one value. Keep one."
                )
        return super().parse_args(ctx, args)
