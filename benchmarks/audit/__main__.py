"""Runs the audit and prints its tables: `python -m benchmarks.audit --help`."""

import argparse
import os
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from importlib import import_module
from multiprocessing import get_context

import numpy as np
import polars as pl

from benchmarks.audit import decisions, many_classes, one_by_one, two_classes

# Designs come in pairs. Fix a method on the first of each, before you run the second.
DESIGNS = [
    *two_classes.designs(),
    *many_classes.designs(),
    *one_by_one.designs(),
    *decisions.designs(),
]
HALVES = {"tuning": DESIGNS[::2], "held-out": DESIGNS[1::2], "both": DESIGNS}
_KINDS = {
    "interval": "Cover",
    "test": "False alarms",
    "gate": "Passes at the margin",
    "bar": "Passes of a bar at the true value",
    "plan": "Share of the promise",
}


def run(design, effort, usual):
    warnings.simplefilter("ignore")
    rows = design.run(np.random.default_rng(zlib.crc32(repr(design).encode())), effort, usual)
    judged = ("shortfall", "misses", "too_wide")
    half = "tuning" if design in HALVES["tuning"] else "held-out"
    return [asdict(x) | {name: getattr(x, name) for name in judged} | {"half": half} for x in rows]


def markdown(frame):
    def cell(value):
        return (
            ""
            if value is None
            else f"{100 * value:.1f}"
            if isinstance(value, float)
            else str(value)
        )

    for line in [frame.columns, ["---"] * frame.width, *frame.fill_nan(None).rows()]:
        print("|", " | ".join(map(cell, line)), "|")
    print()


def summary(rows, kind):
    def worst(name):
        values = pl.col(name).fill_nan(None)
        return values.min() if kind in ("interval", "plan") else values.max()

    return (
        rows.filter(kind=kind)
        .group_by(Designs="family", maintain_order=True)
        .agg(
            Rows=pl.len(),
            Median=pl.median("rate"),
            Worst=worst("rate"),
            Missed=pl.sum("misses"),
            **{
                "Usual: median": pl.col("usual").fill_nan(None).median(),
                "Usual: worst": worst("usual"),
            },
        )
    )


def main():
    parser = argparse.ArgumentParser(description="Check the level of intervals, tests and gates.")
    parser.add_argument(
        "text", nargs="?", default="", help="run only the designs that mention this"
    )
    parser.add_argument("--half", choices=HALVES, default="both")
    parser.add_argument("--effort", type=float, default=1, help="scale the number of samples")
    parser.add_argument(
        "--no-usual", action="store_true", help="skip the usual practice, which is slow"
    )
    parser.add_argument("--csv", help="also write every row to this file")
    asked = parser.parse_args()
    designs = [each for each in HALVES[asked.half] if asked.text in f"{each!r} {each}"]
    os.environ |= dict.fromkeys(("ROCSWEEP_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS"), "1")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        found = pool.map(
            partial(
                import_module(__spec__.name).run, effort=asked.effort, usual=not asked.no_usual
            ),
            designs,
        )
        rows = pl.DataFrame([row for each in found for row in each])
    if asked.csv:
        rows.write_csv(asked.csv)
    print(f"{len(designs)} designs, {len(rows):,} rows.\n")
    for kind, title in _KINDS.items():
        print(f"### {title}\n")
        markdown(summary(rows, kind))
    regular = rows.filter("regular", pl.col("kind") != "bar")
    print(f"Of {len(regular)} regular rows, {regular['too_wide'].sum()} cover more than 97.5%.\n")
    print("### The worst rows\n")
    worst = rows.sort("shortfall", descending=True).head(12)
    markdown(worst.select("half", "kind", "design", "metric", "rate", "usual"))


if __name__ == "__main__":
    main()
