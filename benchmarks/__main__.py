"""Prints each suite's table: `python -m benchmarks [SUITE[:TEXT]...]`.

TEXT keeps only the rows that mention it. The exit status is 1 if an answer disagrees with a peer's.
"""

import sys
import warnings
from importlib import import_module

from benchmarks import harness

SUITES = (
    "binary",
    "evaluation",
    "inference",
    "files",
    "ranking",
    "classes",
    "decisions",
    "scale",
    "corners",
    "features",
)

warnings.filterwarnings("ignore", module="sklearn")  # Tiny slices leave some rates undefined.
for argument in sys.argv[1:] or SUITES:
    name, _, harness.ONLY = argument.partition(":")
    suite = import_module(f"benchmarks.{name}")
    print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
    print(
        "| Work | rocsweep | Beside | Ratio | Target |\n| --- | --- | --- | --- | --- |", flush=True
    )
    suite.run()
