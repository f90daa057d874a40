"""Rows in time, and the doubts that stop a run. Each frame must give what its clean twin gives."""

import datetime
import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import trellis_hmm
from trellis_hmm import DataError, DataWarning, FitWarning, Model, OptionError, hmm

BLOCK = {"family": "gaussian", "columns": ["x"], "mean": [[0], [4]], "sd": [[1], [2]]}
MODEL = Model(states=["low", "high"], start=[0.8, 0.2], transition=[[0.9, 0.1], [0.3, 0.7]], emissions=[BLOCK])
X = np.array([0.25, -0.5, 0.75, 0.5, 4.5, 3.75, 5.25, 4.0])
DAYS = pd.date_range("2023-12-27", periods=len(X))
CLEAN = pd.DataFrame({"date": DAYS, "x": X})

TWINS = {
    "typed": CLEAN[::-1],
    "index": CLEAN.set_index("date").rename_axis(None)[::-1],
    "text": CLEAN.assign(date=DAYS.strftime("%d.%m.%Y"))[::-1],
    "compact": CLEAN.assign(date=DAYS.strftime("%Y%m%d").astype(int))[::-1],
    "objects": CLEAN.assign(date=DAYS.date)[::-1],
    "periods": CLEAN.assign(date=DAYS.to_period("D"))[::-1],
    "zoned": CLEAN.assign(date=DAYS.tz_localize("Asia/Tokyo"))[::-1],
    "polars": pl.from_pandas(CLEAN).with_columns(pl.col("date").dt.replace_time_zone("Asia/Tokyo")).reverse(),
    "arrow": pa.table(CLEAN.assign(date=DAYS.tz_localize("Asia/Tokyo"))[::-1]),
    "dict": {"date": DAYS.to_numpy()[::-1], "x": X[::-1]},
}


@pytest.mark.parametrize("name", TWINS)
def test_newest_first_gives_what_its_twin_gives(name):
    data = TWINS[name]
    assert MODEL.score(data) == pytest.approx(MODEL.score(X), rel=1e-12)
    assert MODEL.score(data, time="") == pytest.approx(MODEL.score(X[::-1]), rel=1e-12)
    assert_allclose(np.asarray(MODEL.filter(data)), MODEL.filter(X)[::-1], rtol=1e-12)
    assert list(MODEL.decode(data).segments()["state"]) == ["low", "high"]
    forecast = MODEL.forecast(data, 2)
    assert_allclose(forecast["mean_x"], MODEL.forecast(X, 2)["mean_x"], rtol=1e-12)
    last = pd.Timestamp(list(forecast["index" if name == "index" else "date"])[-1])
    assert last == pd.Timestamp("2024-01-05", tz="Asia/Tokyo" if name in ("zoned", "polars", "arrow") else None)


def test_absent_rows_are_missing_steps_in_each_sequence():
    kept = [7, 0, 5, 1, 2]
    one = pd.DataFrame({"visit": 5 * np.array(kept), "x": X[kept]}, index=list("abcde"))
    both = pd.concat([one.assign(id="p"), one.assign(id="q")]).sort_index()
    gappy = np.where(np.isin(np.arange(len(X)), kept), X, np.nan)
    got = MODEL.smooth(both, sequence="id", time="visit", every=5)
    assert list(got.index) == list(both.index)
    assert_allclose(got, np.repeat(MODEL.smooth(gappy)[kept], 2, axis=0), rtol=1e-12)
    assert MODEL.decode(one, time="visit", every=5).segments()["last"].iloc[-1] == len(X)


def test_doubts_about_time_name_the_keyword():
    with pytest.raises(DataError, match='dates="dmy"'):
        MODEL.score({"date": ["01/02/2024", "02/01/2024"], "x": X[:2]})
    with pytest.raises(DataError, match='row 1.*time="year"'):
        MODEL.score({"year": [2003, 2002, 2001], "x": X[:3]})
    with pytest.raises(DataError, match='row 8.*sequence="COLUMN"'):
        MODEL.score(pd.concat([CLEAN, CLEAN]))
    with pytest.raises(OptionError, match="every"):
        MODEL.score(X, every="1d")
    with pytest.raises(OptionError, match="evry"):
        MODEL.score(CLEAN, evry="1d")


def test_a_fit_records_its_time_as_the_command_does(command, tmp_path):
    days = pd.bdate_range("2020-01-01", periods=200).delete(range(100, 140))
    data = pd.DataFrame({"Date": days, "x": np.random.default_rng(1).normal(5 * (np.arange(160) // 20 % 2))})[::-1]
    data.to_csv(tmp_path / "prices.csv", index=False)
    with pytest.warns(FitWarning, match="a hole from 2020-05-19 to 2020-07-15"):
        got = trellis_hmm.fit(data, 2, columns="x")
    want = Model.from_json(command("fit", tmp_path / "prices.csv", "--states", 2, "--column", "x"))
    assert [got.to_dict()[field] for field in ("time", "timing")] == [want.to_dict()[field] for field in ("time", "timing")]
    assert got.summary["maximum"] == pytest.approx(want.summary["maximum"])
    with pytest.warns(DataWarning, match="hole"):
        got.score(data)
    spaced = trellis_hmm.fit(data, 2, time="Date", every="1wd")
    assert spaced.score(data) == pytest.approx(spaced.summary["loglik"]) != spaced.score(data, every="", time="")


def test_a_restored_stream_skips_what_it_has_had(command, tmp_path):
    data = CLEAN.assign(date=DAYS[[0, 1, 2, 2, 2, 3, 4, 5]])
    first = MODEL.stream()
    first.filter(data[:4])
    resumed = MODEL.stream(first.checkpoint())
    assert resumed.observe(date=datetime.date(2023, 12, 27), x=X[0]) == {}
    pd.testing.assert_frame_equal(resumed.filter(data[1:]), MODEL.filter(data)[4:])
    with pytest.raises(DataError, match="earlier"):
        resumed.filter(data[:1])
    MODEL.save(tmp_path / "m.json")
    data.to_csv(tmp_path / "all.csv", index=False)
    (tmp_path / "beliefs.json").write_text(first.checkpoint())
    rest = pd.read_csv(
        io.StringIO(command("filter", tmp_path / "m.json", tmp_path / "all.csv", "--checkpoint", tmp_path / "beliefs.json"))
    )
    assert_allclose(rest["p_low"], MODEL.filter(data)["p_low"][4:], rtol=1e-9)


def test_a_renamed_sequence_column_is_named():
    model = Model(MODEL.to_dict(), sequence="unit")
    data = CLEAN.assign(device=["a", "b"] * 4)
    with pytest.raises(DataError, match='"unit".*"device".*sequence=""'):
        model.score(data)
    others = CLEAN.assign(true_state="low", level=[0.5] * 8, row=range(8), year=2024)
    assert model.score(data, sequence="") == model.score(others) == MODEL.score(X)


def test_patterns_and_ranges_of_columns():
    counts = np.random.default_rng(1).poisson(2, (30, 4))
    data = pd.DataFrame(counts, columns=["n1", "n2", "n10", "other"]).assign(name="a")
    for columns in ("n*:poisson", "n1..n10:poisson"):
        assert trellis_hmm.fit(data, 1, columns=columns, sequence="name").columns == ["n1", "n2", "n10"]


def test_column_syntax_is_the_commands():
    rng = np.random.default_rng(1)
    data = {"a,b": rng.normal(size=30), "c:d": rng.poisson(2, 30), "z": rng.integers(0, 2, 30)}
    blocks = [{"columns": "a,b", "covariates": "z:categorical"}, "c:d:poisson"]
    model = trellis_hmm.fit(data, 1, columns=blocks)
    assert model.columns == ["a,b", "c:d", "z"]
    assert [block["family"] for block in model.to_dict()["emissions"]] == ["gaussian", "poisson"]
    with pytest.raises(DataError, match='"z" is named twice'):
        trellis_hmm.fit(data, 1, columns="z", covariates="z")
    with pytest.raises(DataError, match='"y" is not in the data'):
        trellis_hmm.fit(data, 1, columns="y")


def test_options_and_codes_are_not_passed_over():
    x = np.random.default_rng(1).normal(20, 1, 100)
    data = {"x": x, "y": np.abs(x), "z": x**2}
    with pytest.raises(OptionError, match="order"):
        trellis_hmm.fit(data, 1, columns="x", order=2)
    with pytest.warns(FitWarning, match='regress skips "y"'):
        trellis_hmm.fit(data, 1, columns=["x", "y:gamma"], regress="z")
    coded = np.r_[x, -999][:, None]
    with pytest.raises(DataError, match=r"keep=\[-999\]"):
        trellis_hmm.fit(coded, 1)
    with pytest.raises(DataError, match="-999"):
        hmm.GaussianHMM(1).fit(coded)
    assert trellis_hmm.fit(coded, 1, keep=-999).summary["steps"] == 101


def test_save_is_atomic_and_compresses(tmp_path):
    path = tmp_path / "m.json.gz"
    path.write_text("old")
    with path.open() as old:
        MODEL.save(path)
        assert old.read() == "old"  # so the file was replaced, and never cut short
    assert gzip.decompress(path.read_bytes()).decode() == Model.load(path).to_json() == MODEL.to_json()
    with pytest.raises(FileNotFoundError):
        MODEL.save(tmp_path / "nodir" / "m.json")
