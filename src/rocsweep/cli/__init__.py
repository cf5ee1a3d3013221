"""The `rocsweep` command."""

import os
import sys


def main() -> None:
    """Run the command, turning bad input, Ctrl-C and a closed pipe into exit statuses."""
    try:
        from rocsweep.cli.commands import run

        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    if status in (130, 141):
        os._exit(status)  # Neither wait for threads at work nor flush to a pipe that is gone.
    sys.exit(status)
