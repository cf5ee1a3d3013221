"""The `rocsweep` command."""

import gc
import os
import sys


def main() -> None:
    """Run the command, turning bad input, Ctrl-C and a closed pipe into exit statuses."""
    gc.set_threshold(50_000)  # Importing makes many objects, and next to no garbage.
    try:
        from rocsweep.cli.commands import run

        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 141
    except OSError as error:
        print(f"Error: the output could not be written: {error}.", file=sys.stderr, flush=True)
        os._exit(2)
    if status in (130, 141):
        os._exit(status)  # Neither wait for threads at work nor flush to a pipe that is gone.
    gc.freeze()  # There is no need to look for garbage on the way out.
    sys.exit(status)
