"""Slices by period and by band, missing values among them, and scans."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import close, numbers, sample

import rocsweep as rs

TRUTH, SCORE = sample(600)
TIMES = [datetime(2025, 12, 20, 23) + timedelta(hours=5 * at) for at in range(600)][::-1]
FRAME = pl.DataFrame(
    {
        "y": TRUTH,
        "p": SCORE,
        "ts": TIMES,
        "age": np.arange(600) % 80 + 10.0,
        "id": np.arange(600).astype(str),
    }
).with_columns(kind=pl.col("age").cast(int) % 3, user="u" + pl.col("id"))


def sizes(data=FRAME, **options):
    rows = rs.evaluate(data, truth="y", score="p", metrics="auc", **options).table
    return dict(rows.drop_nulls("group")["group", "n"].rows())


@pytest.mark.parametrize(
    ("period", "pattern"),
    [
        ("hour", "%Y-%m-%d %H:00"),
        ("day", "%Y-%m-%d"),
        ("week", "%G-W%V"),
        ("month", "%Y-%m"),
        ("year", "%Y"),
    ],
)
def test_periods_are_those_of_the_calendar_in_time_order(period, pattern):
    known = FRAME.sort("ts").group_by(pl.col("ts").dt.strftime(pattern), maintain_order=True).len()
    assert list(sizes(by=f"ts:{period}").items()) == known.rows()


@pytest.mark.parametrize("form", ["csv", "parquet", "pandas", "arrow", "zoned", "disk", "joined"])
def test_times_are_read_from_every_source(form, tmp_path):
    FRAME.write_csv(tmp_path / "a.csv")
    FRAME.write_parquet(tmp_path / "a.parquet")
    data, more = {
        "csv": (tmp_path / "a.csv", {}),
        "parquet": (tmp_path / "a.parquet", {}),
        "pandas": (FRAME.to_pandas(), {}),
        "arrow": (pa.table(FRAME), {}),
        "zoned": (FRAME.to_pandas().assign(ts=pd.DatetimeIndex(TIMES, tz="Asia/Tokyo")), {}),
        "disk": (pl.concat([FRAME] * 100).lazy(), {"memory": "1MB"}),
        "joined": ([FRAME["id", "y", "ts"], FRAME["id", "p"][::-1]], {"id": "id"}),
    }[form]
    times = 100 if form == "disk" else 1
    found = sizes(data, by="ts:quarter", **more)
    assert found == {"2025-Q4": 53 * times, "2026-Q1": 432 * times, "2026-Q2": 115 * times}


def test_a_band_starts_at_its_edge_and_a_missing_value_is_a_slice():
    data = FRAME.with_columns(age=pl.when(pl.col("age") != 10).then("age"))
    ages = FRAME["age"]
    assert list(sizes(data, by="age:65,40,200").items()) == [
        ("under 40", ((ages < 40) & (ages != 10)).sum()),
        ("40 to under 65", ages.is_between(40, 64).sum()),
        ("65 to under 200", (ages >= 65).sum()),
        ("(missing)", 8),
    ]


def test_a_column_whose_name_looks_like_bands_is_taken_as_it_is():
    assert list(sizes(FRAME.rename({"kind": "top:5"}), by="top:5")) == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("by", "cause"),
    [
        ("ts:fortnight", "hour, day, week"),
        ("age:week", "holds numbers"),
        ("ts:3,4", "holds times"),
        ("day:week", "year first"),
        ("user:1,2", "Bands need numbers"),
    ],
)
def test_what_cannot_be_binned_is_refused(by, cause):
    with pytest.raises(rs.InputError, match=cause):
        sizes(FRAME.with_columns(day=pl.lit("03/04/2026")), by=by)


@pytest.mark.parametrize("saved", [False, True])
def test_a_scan_slices_each_column_on_its_own(saved, tmp_path):
    FRAME.write_csv(path := tmp_path / "a.csv")
    result = rs.evaluate(path if saved else FRAME, truth="y", score="p", id="id", scan="*")
    groups = dict(result.table.drop_nulls("group")["group", "n"].rows())
    assert {name.split("=")[0] for name in groups} == {"ts", "age", "kind"}
    assert [n for name, n in groups.items() if name.startswith("age")] == pytest.approx(
        [150] * 4, abs=9
    )
    assert "ts=2026-W01" in groups
    assert "passed over user" in result.reading[0]
    alone = rs.evaluate(FRAME.filter(kind=2), truth="y", score="p", metrics="auc,recall,tnr")
    assert result.table.filter(group="kind=2")["value"].to_list() == close(
        numbers(alone, ["value"])
    )


def test_periods_get_a_line_figure():
    result = rs.evaluate(FRAME, truth="y", score="p", by="ts:month")
    (line,) = result.plot("trend").lines
    assert line.get_ydata() == close(
        result.table.drop_nulls("group").filter(metric="auc")["value"].to_numpy()
    )
