"""Rules about the source that keep it safe to change."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent.parent / "src"

MISTAKES = [
    "sample.estimatte([], Detail.VALUE)",
    'sample.estimate([], "value")',
    "dataset.models['a'].take(np.arange(3))",
    "read.rows.lackng",
    'read.columns.get("wieght")',
    'Proportion("hello", of=1, undefined="")',
    'metric("x", better="lowr")',
    'metric("x", rnage=(0, 1))',
    'SamplingError(1, 1, "logit")',
    "next(iter(result.estimates)).vlaue",
    "rocsweep.evaluate(truht=[0, 1])",
    "rocsweep.evalute",
]
PRELUDE = """import numpy as np
import rocsweep
from rocsweep.metrics.of_counts import metric
from rocsweep.metrics.ratio import Proportion
from rocsweep.samples.dataset import Dataset
from rocsweep.samples.description import ClassifierInput
from rocsweep.samples.sample import Detail, Sample
from rocsweep.stats.statistic import SamplingError
sample: Sample
dataset: Dataset[Sample]
read: ClassifierInput
result: rocsweep.Result
"""


def test_mypy_finds_each_planted_mistake(tmp_path):
    api = pytest.importorskip("mypy.api", reason="the lint extra is not installed")
    (planted := tmp_path / "planted.py").write_text(PRELUDE + "\n".join(MISTAKES))
    settings = ["--config-file", str(SOURCE.parent / "pyproject.toml"), "--follow-imports=silent"]
    report, _, _ = api.run(
        [*settings, "--cache-dir", str(SOURCE.parent / ".mypy_cache"), str(planted)]
    )
    lines = {
        int(line) - PRELUDE.count("\n") - 1
        for line in re.findall(r"planted.py:(\d+): error", report)
    }
    assert lines == set(range(len(MISTAKES))), report


def test_no_code_outside_the_metrics_tests_a_metrics_name():
    test = re.compile(r"""\b(metric|base|[mxy])\.(key|name)(\.\w+\(| (==|!=|in|not in) [("'{\[])""")
    files = [path for path in SOURCE.rglob("*.py") if "metrics" not in path.parts]
    assert len(files) > 100
    assert [path.name for path in files if test.search(path.read_text())] == []
