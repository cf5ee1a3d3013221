import json
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from rocsweep.cli.commands import run
from rocsweep.core import threads

ROOT = Path(__file__).parent.parent

matplotlib.use("agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def reference():
    """Real data with answers from pROC, epiR and trec_eval, kept apart for their licences."""
    folder = ROOT.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the reference data are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def expected(reference):
    return lambda name: json.loads((reference / f"{name}.expected.json").read_text())


@pytest.fixture
def tiny_blocks(monkeypatch):
    """A few rows make many blocks, shared among three threads."""
    monkeypatch.setattr(threads, "BLOCK", 4)
    monkeypatch.setenv("ROCSWEEP_THREADS", "3")


@pytest.fixture
def command(capsys):
    def call(*arguments):
        status = run([str(each) for each in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def pytest_make_parametrize_id(val):
    """An archive holds the time it was made, and all workers must agree on each test's name."""
    return "bytes" if isinstance(val, bytes) else None
