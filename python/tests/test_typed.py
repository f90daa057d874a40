"""Typed values are the same symbols and keys in Python as in the command."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import trellis_hmm
from trellis_hmm import Model

pytestmark = pytest.mark.filterwarnings("ignore::trellis_hmm.FitWarning")

BIG = 2**62 + 1
CHAIN = {"states": ["a", "b"], "start": [0.8, 0.2], "transition": [[0.9, 0.1], [0.3, 0.7]]}
LEVEL = Model(CHAIN, emissions=[{"family": "gaussian", "columns": ["x"], "mean": [[0], [4]], "sd": [[1], [2]]}])
FLAGS = [True, True, False, True]
#: Each column, and its alphabet.
TYPED = {
    "flag": (pa.array([True, None, False]), ["false", "true"]),
    "id": (pa.array([BIG, None, BIG + 1]), [str(BIG), str(BIG + 1)]),
    "whole": (pa.array([-3.0, None, 2.5]), ["-3", "2.5"]),
    "single": (pa.array([0.1, None, 2], pa.float32()), ["0.1", "2"]),
    "price": (pa.array([Decimal(0), None, Decimal("1.5")], pa.decimal128(12, 8)), ["0.00000000", "1.50000000"]),
    "date": (pa.array([0, None, 1], pa.date32()), ["1970-01-01", "1970-01-02"]),
    "local": (pa.array([0, None, 250_000], pa.timestamp("us")), ["1970-01-01 00:00:00", "1970-01-01 00:00:00.25"]),
    "instant": (
        pa.array([0, None, 1], pa.timestamp("us", "Asia/Tokyo")),
        ["1970-01-01T00:00:00.000001Z", "1970-01-01T00:00:00Z"],
    ),
}


def alphabets(spec):
    return {block["columns"][0]: block["symbols"] for block in spec["emissions"]}


def categorical(symbols):
    block = {"family": "categorical", "columns": ["s"], "unknown": "other"}
    block |= {"symbols": [*symbols, "other"], "probs": [[0.7, 0.29, 0.01], [0.2, 0.79, 0.01]]}
    return Model(CHAIN, emissions=[block])


def test_every_library_spells_symbols_as_the_command_does(command, tmp_path):
    path = tmp_path / "typed.parquet"
    pq.write_table(pa.table({name: values for name, (values, _) in TYPED.items()}), path)
    want = {name: symbols for name, (_, symbols) in TYPED.items()}
    assert alphabets(json.loads(command("fit", path, "--states", 1, *(f"--column={name}:categorical" for name in TYPED)))) == want
    table = pq.read_table(path)
    nullable = pd.read_parquet(path, dtype_backend="numpy_nullable")
    for data in table, table.to_pydict() | {"single": table["single"]}, pl.read_parquet(path), nullable:
        assert alphabets(trellis_hmm.fit(data, 1, columns=dict.fromkeys(TYPED, "categorical")).to_dict()) == want


@pytest.mark.parametrize("symbols", [["true", "false"], ["True", "False"], ["TRUE", "FALSE"], ["1", "0"]])
def test_booleans_score_alike_under_any_spelling(symbols):
    model = categorical(symbols)
    want = model.score({"s": [symbols[not flag] for flag in FLAGS]})
    for column in FLAGS, np.array(FLAGS), pd.Series(FLAGS, dtype="boolean"), pl.Series(FLAGS), [str(f).upper() for f in FLAGS]:
        assert model.score({"s": column}) == want
    assert model.score({"s": [*FLAGS, np.nan]}) == pytest.approx(want)


@pytest.mark.parametrize(
    "symbols, column",
    [
        (["0.10000000149011612", "2"], np.array([0.1, 2], np.float32)),
        (["2020-01-01T00:00:00.000000", "2020-01-01T06:00:00.000000"], pd.to_datetime(["2020-01-01 00:00", "2020-01-01 06:00"])),
        (["2020-01-01 09:00:00+09:00", "2020-01-02 09:00:00+09:00"], pd.to_datetime(["2020-01-01", "2020-01-02"], utc=True)),
        (["2020-01-01", "2020-01-02"], pd.to_datetime(["2020-01-01", "2020-01-02"])),
    ],
)
def test_models_with_other_spellings_still_score(symbols, column):
    model = categorical(symbols)
    assert model.score({"s": column}) == model.score({"s": symbols})


def test_booleans_as_labels_covariates_and_sequences():
    flags = np.arange(40) % 5 < 2
    data = {"x": 4.0 * flags + np.sin(np.arange(40)), "truth": flags, "wet": np.arange(40) % 3 == 0}
    model = trellis_hmm.fit(data, columns="x", labels="truth", covariates="wet")
    assert model.states == ("false", "true")
    capitalised = Model.from_json(model.to_json().replace('true"', 'True"').replace('false"', 'False"'))
    assert capitalised.states == ("False", "True")
    assert capitalised.held_to("truth").score(data) == model.held_to("truth").score(data)
    assert capitalised.evaluate(data, "truth")["accuracy"] == 1

    first = LEVEL.stream()
    first.filter({"x": [4.0], "id": ["True"]}, sequence="id")
    resumed = LEVEL.stream(first.checkpoint())
    resumed.filter({"x": [0.5], "id": [True]}, sequence="id")
    assert resumed.scores() == pytest.approx({"true": LEVEL.score([4.0, 0.5])})


@pytest.mark.parametrize(
    "column",
    [
        [BIG, np.nan, BIG + 1],
        pd.Series([BIG, None, BIG + 1], dtype="Int64"),
        pd.Series([BIG, None, BIG + 1], dtype="int64[pyarrow]"),
        pd.Series([BIG, None, BIG + 1], dtype="UInt64").astype("category"),
        pl.Series([BIG, None, BIG + 1]),
        pl.Series([BIG, None, BIG + 1], dtype=pl.Int128),
        pa.array([BIG, None, BIG + 1]).dictionary_encode(),
        np.ma.masked_equal([BIG, 0, BIG + 1], 0),
    ],
    ids=lambda column: type(column).__module__,
)
def test_large_integers_with_gaps_stay_apart(column):
    model = categorical([str(BIG), str(BIG + 1)])
    assert model.score({"s": column}) == model.score(column) == model.score({"s": [str(BIG), None, str(BIG + 1)]})


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_large_keys_come_back_exactly(frame):
    ids = [2**63 + 1, 5, 2**63 + 2]
    data = frame({"id": ids if frame is dict else np.array(ids, np.uint64), "x": [0.5, 1.5, 2.5]})
    assert list(map(int, LEVEL.scores(data, sequence="id")["sequence"])) == ids
    assert list(map(int, LEVEL.decode(data, sequence="id").segments()["sequence"])) == ids
    assert list(map(int, LEVEL.simulate(data, sequence="id")["id"])) == ids


def test_rows_of_a_list_keep_their_keys():
    model = Model(CHAIN, emissions=[LEVEL.to_dict()["emissions"][0] | {"columns": ["1"]}])
    assert model.scores([[BIG, 0.5], [BIG + 1, 1.5]], sequence="0")["sequence"].tolist() == [BIG, BIG + 1]


def test_keys_keep_their_zone():
    table = pa.table({"id": pa.array([0, 1], pa.timestamp("ns", "Asia/Tokyo")), "x": [0.5, 1.5]})
    data = pl.from_arrow(table)
    assert LEVEL.scores(data, sequence="id")["sequence"].equals(data["id"], check_dtypes=True)
    assert LEVEL.decode(data, sequence="id").segments()["sequence"].equals(data["id"], check_dtypes=True)
    assert LEVEL.simulate(data, sequence="id")["id"].equals(data["id"], check_dtypes=True)
    for other in table, table.to_pandas():
        keys = list(LEVEL.scores(other, sequence="id")["sequence"])
        assert keys == table["id"].to_pylist() and keys[0].utcoffset() == datetime.timedelta(hours=9)


def test_the_command_prints_periods_as_pandas_does(command, tmp_path):
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-MON", "W-SAT", "D", "h", "15min", "s", "ms", "us", "ns"]
    moments = pd.to_datetime(["1960-11-30 01:02:03.000000000", "2020-02-05 10:20:30.123456789"])
    periods = {f"by {frequency}": moments.to_period(frequency) for frequency in frequencies}
    pd.DataFrame(periods | {"x": [0.5, 1.5]}).to_parquet(tmp_path / "periods.parquet")
    LEVEL.save(tmp_path / "model.json")
    lines = command("decode", tmp_path / "model.json", tmp_path / "periods.parquet").splitlines()
    assert [line.split(",")[:-2] for line in lines[1:]] == [[str(column[row]) for column in periods.values()] for row in (0, 1)]
