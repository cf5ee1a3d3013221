"""Times rocsweep and its peers in turns, checks that they agree, and prints a row."""

import compileall
import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

import rocsweep

ONLY = ""
COMMAND = str(Path(sys.executable).with_name("rocsweep"))
# Runs a command from a small parent, since a child's peak memory starts at its parent's.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def wanted(work):
    return ONLY in work


def sample(size, share=0.3, seed=0):
    """Boolean truth, float64 probabilities and their logits."""
    random = np.random.default_rng(seed)
    truth = random.random(size) < share
    logits = random.normal(size=size) + truth - 0.5
    return truth, expit(logits), logits


def short(size):
    return (
        f"{size // 10**6}M" if size >= 10**6 else f"{size // 1000}k" if size > 1000 else f"{size:,}"
    )


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def row(work, ours, beside, ratio, target, met):
    print(
        f"| {work} | {ours} | {beside} | {ratio} | {target}{'' if met else ' **missed**'} |",
        flush=True,
    )


def timed(calls, rounds=5, patience=8):
    """Each call's least time and its answer. Past `patience`, a call gets only two rounds."""
    times, answers = [[] for _ in calls], [None] * len(calls)
    for turn in range(rounds):
        for at, call in enumerate(calls):
            if turn >= 2 and sum(times[at]) > patience:
                continue
            began = time.perf_counter()
            while True:
                start = time.perf_counter()
                answers[at] = call()
                times[at].append(time.perf_counter() - start)
                if time.perf_counter() - began > 0.1:
                    break
    return [min(each) for each in times], answers


def flat(answer):
    parts = answer if isinstance(answer, tuple | list) else [answer]
    return np.concatenate([np.ravel(np.asarray(part, float)) for part in parts])


def race(work, ours, peers, target, tolerance=1e-9, rounds=5, compare=flat):
    """The fastest peer's time over ours. With no `tolerance`, the answers are not compared."""
    if not wanted(work):
        return None
    (mine, *theirs), (answer, *answers) = timed([ours, *peers.values()], rounds)
    for name, other in zip(peers, answers, strict=True) if tolerance is not None else ():
        np.testing.assert_allclose(
            compare(answer), compare(other), tolerance, tolerance, err_msg=f"{work}: {name}"
        )
    best, name = min(zip(theirs, peers, strict=True))
    row(
        work,
        duration(mine),
        f"{name} {duration(best)}",
        f"{best / mine:.1f}x",
        f"{target:.2g}x",
        best / mine >= target,
    )
    return mine


def within(work, ours, name, yardstick, most):
    """For work that has no peer: how many times a yardstick it takes."""
    if wanted(work):
        (mine, unit), _ = timed([ours, yardstick])
        row(
            work,
            duration(mine),
            f"{name} {duration(unit)}",
            f"{mine / unit:.1f} times",
            f"at most {most}",
            mine <= most * unit,
        )


@cache
def _compiled():
    compileall.compile_dir(Path(rocsweep.__file__).parent, quiet=1)


def process(*arguments):
    _compiled()
    return subprocess.run(
        list(map(str, arguments)), check=True, capture_output=True, text=True
    ).stdout


def script(code, *arguments):
    """What a Python script prints, as JSON, from a fresh process."""
    return json.loads(process(sys.executable, "-c", code, *arguments))


def values(*arguments):
    """The values that the command prints as JSON, from a fresh process."""
    document = json.loads(process(COMMAND, *arguments, "--format", "json"))
    return [each["value"] for each in document["results"]]


def peak_megabytes(*arguments):
    return script(_PEAK, *arguments) * (1 if sys.platform == "darwin" else 1024) / 1e6
