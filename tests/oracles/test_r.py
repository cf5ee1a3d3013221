"""Values from rms 8.1.1, epiR 2.0.91 and pROC 1.19.1, on the aSAH data (Turck et al., 2010)."""

import numpy as np
import polars as pl
import pytest
from support import close

import rocsweep as rs


@pytest.fixture
def asah(reference):
    data = pl.read_csv(reference / "asah.csv").with_columns(
        risk=pl.col("s100b") / (pl.col("s100b") + 0.3)
    )
    return {"data": data, "truth": "outcome", "positive": "Poor"}


def test_the_smooth_calibration_curve_is_that_of_lrm_with_a_spline(asah):
    result = rs.evaluate(**asah, probabilities="risk", preset="calibration")
    expected = [
        [0.1176470588, 0.1723493032, 0.0378796733, 0.5241284881],
        [0.3180077760, 0.2474330425, 0.1507894254, 0.3784159685],
        [0.5498597871, 0.5106916731, 0.3355318944, 0.6832647773],
        [0.7619047619, 0.9185614903, 0.5989350648, 0.9883978096],
    ]
    found = result.calibration_curve().to_numpy()[[0, 39, 69, 99]]
    assert found == close(np.array(expected), 1e-5)
    assert result["oe_ratio"].value == close(0.9785171028, 1e-9)


def test_the_bands_of_a_rating_are_those_of_epi_tests(asah):
    bands = rs.evaluate(**asah, score="wfns").bands()
    assert bands["band"].to_list() == list("12345")
    expected = [  # the risk and the likelihood ratio, and then their lower and upper limits
        [0.051282051, 0.094924192, 0.014177955, 0.024115574, 0.168856400, 0.373642460],
        [0.37500000, 1.05365854, 0.22933887, 0.57579398, 0.54745593, 1.92811377],
        [0.250000000, 0.585365854, 0.045587261, 0.062915292, 0.699358157, 5.446262329],
        [0.50000000, 1.75609756, 0.27999564, 0.71266284, 0.72000436, 4.32726171],
        [0.81818182, 7.90243902, 0.61483393, 2.86880025, 0.92693115, 21.76817386],
    ]
    found = bands.select(f"{x}{end}" for end in ("", "_low", "_high") for x in ("risk", "lr"))
    assert found.to_numpy() == close(np.array(expected), 1e-7)


def test_the_ends_of_a_grey_zone_are_among_procs_coordinates(asah):
    floors = {"sensitivity": 0.9, "specificity": 0.9}
    result = rs.threshold(**asah, score="s100b", at_least=floors, grey_zone=True, interval=None)
    out, within = result.group("rule-out"), result.group("rule-in")
    assert (out["sensitivity"].value, out["specificity"].value) == close((37 / 41, 16 / 72))
    assert (within["sensitivity"].value, within["specificity"].value) == close((16 / 41, 65 / 72))


def test_the_true_rate_is_that_of_epi_prev_where_the_test_is_known():
    known = rs.evaluate(counts=(9 * 10**8, 5 * 10**7, 10**8, 95 * 10**7))
    found = known.true_rate(50, 400)
    assert (found.value, found.low, found.high) == close((0.08823529, 0.05425309, 0.1306107), 1e-5)


def test_the_decision_curve_is_that_of_dcurves(asah):
    """From version 1.1.7 of its Python package."""
    curve = rs.evaluate(**asah, probabilities="risk").decision_curve()[[9, 29, 59]]
    assert curve["threshold"].to_list() == [0.1, 0.3, 0.6]
    assert curve["net_benefit"].to_list() == close([0.28318584, 0.14032870, 0.03097345], 1e-7)
    assert curve["treat_all"].to_list() == close([0.29203540, 0.08975980, -0.59292035], 1e-7)
