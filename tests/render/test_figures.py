import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from support import close, sample

import rocsweep as rs
from rocsweep.render import figures

TRUTH, SCORE = sample(80)
AWKWARD = {
    "one class": {"truth": [1, 1], "score": [0.2, 0.7]},
    "two rows": {"truth": [0, 1], "score": [0.2, 0.7]},
    "constant": {"truth": TRUTH, "score": np.full(80, 3.0)},
    "infinite": {"truth": [0, 1, 0, 1], "score": [-np.inf, np.inf, 0, 1]},
    "huge integers": {"truth": TRUTH, "score": 2**60 + (SCORE * 9).astype(int)},
    "lower, weighted and clustered": {
        "truth": TRUTH,
        "score": -SCORE,
        "lower": True,
        "weight": SCORE,
        "cluster": np.arange(80) // 2,
    },
    "hard, with slices": {
        "truth": TRUTH,
        "predicted": SCORE > 0.5,
        "by": np.arange(80) % 40,
        "interval": None,
    },
    "many classes": {"truth": np.arange(80) % 40, "predicted": np.arange(80) % 37},
    "labels": {"truth": TRUTH.reshape(-1, 4), "score": SCORE.reshape(-1, 4)},
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_still_make_a_report(case, tmp_path):
    result = rs.evaluate(**AWKWARD[case])
    result.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("<figure>") == len(figures.kinds(result))


def test_the_roc_figure_draws_the_curve_its_point_and_its_interval_and_sets_nothing_global():
    result, ax, before = (
        rs.evaluate(truth=TRUTH, score=SCORE),
        Figure().subplots(),
        dict(mpl.rcParams),
    )
    assert result.plot("roc", ax=ax) is ax
    _, line, point = ax.lines
    assert np.trapezoid(*line.get_data()[::-1]) == close(result["auc"].value)
    assert point.get_xydata()[0] == close(
        [1 - result["specificity"].value, result["sensitivity"].value]
    )
    assert ax.get_legend().get_texts()[0].get_text() == f"score, AUC {result['auc']}"
    assert len(ax.collections) == 1
    assert dict(mpl.rcParams) == before


def test_a_curve_of_many_points_is_thinned_for_drawing_only():
    curve = rs.sweep(*sample(300_000)).pr()
    (line,) = curve.plot(label="mine").lines
    assert len(line.get_xdata()) < 20_000 < len(curve) == 300_001
    assert (line.get_drawstyle(), line.get_label()) == ("steps-pre", "mine")


def test_names_stay_text_in_figures():
    result = rs.evaluate(truth=TRUTH, score={"$\\frac{$": SCORE, "_阳性<é>": SCORE**2})
    picture = figures.rendered(result, figures.Drawing("roc"), "svg").content.decode()
    assert "$\\frac{$, AUC" in picture
    assert "_阳性&lt;é&gt;, AUC" in picture


def test_an_unknown_figure_lists_those_there_are():
    with pytest.raises(rs.InputError, match="confusion, forest"):
        rs.evaluate(truth=TRUTH, predicted=TRUTH).plot("roc")


@pytest.mark.parametrize(
    ("kind", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_figures_are_written_in_each_format(command, examples, tmp_path, kind, start):
    runs = [examples / name for name in ("qrels.txt", "bm25.run", "dense.run")]
    assert (
        command("rank", *runs, "--figures", tmp_path / "new", "--figure-format", kind).status == 0
    )
    assert {path.stem for path in (tmp_path / "new").iterdir()} == {
        "cutoffs",
        "pr",
        "differences",
        "forest",
    }
    assert all(path.read_bytes().startswith(start) for path in (tmp_path / "new").iterdir())
