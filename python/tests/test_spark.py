"""Spark beside one machine, on a cluster of two executor processes."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyspark.errors import PythonException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import SparkSession
from pyspark.sql.functions import collate
from test_api import SHOP, numbers_in
from test_typed import TYPED, alphabets

import trellis_hmm
from trellis_hmm import DataError, ImpossibleError, Model
from trellis_hmm.spark import HMM, HMMModel, _rows, _sample, _source

pytestmark = pytest.mark.filterwarnings("ignore:.*not converged", "ignore::FutureWarning")

KEYS = {"sequenceCol": "shop", "orderCol": "day"}
START = Model(SHOP.to_dict(), transition=[[0.6, 0.4], [0.5, 0.5]])
TEN = {"plain": True, "max_iterations": 10, "tolerance": 1e-300}


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "SPARK_HOME": str(Path(pyspark.__file__).parent),
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
        }.items():
            patch.setenv(name, value)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.executorEnv.PYTHONPATH": str(Path(trellis_hmm.__file__).parents[1]),
            "spark.sql.shuffle.partitions": "4",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
            "spark.locality.wait": "0",
        }
        with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def rows():
    """In order, with nulls, and one sequence a thousand times as long as the rest."""
    lengths, rng = [6] * 100 + [1, 6000], np.random.default_rng(1)
    frame = pd.concat(
        (pd.DataFrame(SHOP.sample(n, seed=i)).assign(shop=f"shop {i:03}", day=3 * np.arange(n)) for i, n in enumerate(lengths)),
        ignore_index=True,
    )
    for name in ("umbrella", "temperature", "true_state"):
        frame[name] = frame[name].mask(rng.random(len(frame)) < 0.1)
    return frame.astype({"visitors": int}).assign(**{"wind.speed": rng.normal(size=len(frame))})


def scattered(spark, rows):
    return spark.createDataFrame(pa.Table.from_pandas(rows.sample(frac=1, random_state=1), preserve_index=False))


@pytest.fixture(scope="module")
def frame(spark, rows):
    return scattered(spark, rows).repartition(3).cache()


@pytest.fixture(scope="module")
def fitted(frame):
    return HMM(init=START, **KEYS, **TEN).fit(frame)


def assert_same(got, want):
    assert got.states == want.states
    assert_allclose(numbers_in(got.to_dict()), numbers_in(want.to_dict()), rtol=1e-9, atol=1e-12)


def test_ten_iterations_equal_one_machine_s(fitted, rows):
    assert fitted.model.summary["iterations"] == 10
    assert_same(fitted.model, trellis_hmm.fit(rows, init=START, time="day", **TEN))


def test_transform_and_score(fitted, frame, rows):
    model = fitted.copy().setParams(filteredCol="now", smoothedCol="hindsight")
    got, local = model.transform(frame).toArrow().to_pandas().sort_values(["shop", "day"], ignore_index=True), fitted.model
    pd.testing.assert_frame_equal(got[rows.columns], rows, check_dtype=False)
    assert_array_equal(got.state, local.decode(rows).names)
    assert_allclose(np.stack(got.now), local.filter(rows), atol=1e-12)
    assert_allclose(np.stack(got.hindsight), local.smooth(rows), atol=1e-12)
    assert dict(model.score(frame).collect()) == pytest.approx(dict(local.scores(rows).to_numpy()), rel=1e-12)


def test_a_search_on_a_sample_reaches_the_same_optimum(frame, rows, monkeypatch):
    monkeypatch.setattr(_sample, "VALUES", 4000)
    monkeypatch.setattr(_sample, "WINDOWS", 8)
    options = {"states": 2, "columns": ["umbrella", "temperature", "visitors:poisson"]}
    got, want = HMM(**options, **KEYS).fit(frame).model, trellis_hmm.fit(rows, sequence="shop", **options)
    assert got.summary["converged"] and got.summary["steps"] == len(rows)
    assert got.summary["maximum"] == pytest.approx(want.summary["maximum"], abs=1e-3)
    assert got.score(rows) == pytest.approx(got.summary["loglik"], rel=1e-9)


def test_labels_and_covariates(frame, rows):
    options = {"labels": "true_state", "covariates": ["wind.speed"], "columns": ["temperature"], "tolerance": 1e-3}
    got, want = HMM(**options, **KEYS).fit(frame).model, trellis_hmm.fit(rows, sequence="shop", **options)
    assert set(got.states) == {"rain", "dry"} and "wind.speed" in got.columns
    assert got.summary["maximum"] == pytest.approx(want.summary["maximum"], abs=1e-2)


def test_a_pipeline_saves_and_loads(frame, rows, tmp_path):
    Pipeline(stages=[HMM(init=START, stateCol="weather", max_iterations=0, **KEYS)]).save(str(tmp_path / "estimator"))
    Pipeline.load(str(tmp_path / "estimator")).fit(frame).save(str(tmp_path / "model"))
    loaded = PipelineModel.load(str(tmp_path / "model"))
    assert Model.from_json(loaded.stages[0].to_json()).score(rows) == START.score(rows)
    assert loaded.transform(frame).columns == [*rows.columns, "weather"]


def test_a_tree_merges_in_order(frame, monkeypatch):
    monkeypatch.setattr(_source, "FAN_IN", 3)
    source = _source.Source(frame, _rows.Reader("shop", "day", ["wind.speed"], []), None)
    assert source.reduce(lambda partition, _: [partition], list.__add__) == [0, 1, 2, 3]
    source.close()


def test_tables_hold_whole_sequences(monkeypatch):
    monkeypatch.setattr(_rows, "TABLE_BYTES", 40)
    keys = np.repeat(np.arange(12), [4, 4, 1, 30, 1, 1, 2, 5, 8, 1, 9, 2])
    batches = pa.table({"id": keys}).to_batches(4)
    tables = [
        table["id"].to_numpy() for table in _rows.Reader("id", "t", [], []).tables([*batches[:3], batches[0][:0], *batches[3:]])
    ]
    assert len(tables) > 3 and sum(len(set(table)) for table in tables) == 12
    assert_array_equal(np.concatenate(tables), keys)


@pytest.mark.parametrize(
    "column, value, error, message",
    [
        ("day", None, DataError, 'sequence "shop 001" has a null in the order column "day"'),
        ("day", 0, DataError, 'sequence "shop 001" has the repeated value 0'),
        ("shop", None, DataError, 'sequence column "shop" has a null'),
        ("visitors", -1, DataError, 'sequence "shop 001", step 3, column "visitors"'),
        ("visitors", 1, ImpossibleError, 'sequence "shop 001", step 3 is impossible'),
    ],
)
def test_faults_name_the_sequence(spark, rows, column, value, error, message):
    bad = rows[:18].assign(visitors=0).convert_dtypes()
    bad.loc[8, column] = value
    never = Model(SHOP.to_dict(), emissions=[{"family": "poisson", "columns": ["visitors"], "rate": [[0], [0]]}])
    with pytest.raises(error, match=message):
        HMM(init=never, **KEYS).fit(scattered(spark, bad))
    if error is ImpossibleError:
        with pytest.raises(PythonException, match=message):
            HMMModel(never, orderCol="day").transform(scattered(spark, bad)).collect()


def test_a_fault_in_the_sample_has_its_true_step(spark, rows, monkeypatch):
    monkeypatch.setattr(_sample, "VALUES", 100)
    monkeypatch.setattr(_sample, "WINDOWS", 4)
    bad = rows.assign(visitors=rows.visitors.mask(rows.day == 3 * 4999, -1))
    with pytest.raises(DataError, match='sequence "shop 101", step 5000, column "visitors"'):
        HMM(states=2, columns="visitors:poisson", **KEYS).fit(scattered(spark, bad))


def test_a_missing_column_is_refused_at_once(fitted, frame):
    with pytest.raises(DataError, match='column "day" is not in the data'):
        HMM(states=2, columns=["wind.speed"], **KEYS).fit(frame.drop("day"))
    with pytest.raises(DataError, match='column "umbrella" is not in the data'):
        fitted.transform(frame.drop("umbrella"))


@pytest.fixture(scope="module")
def level():
    block = {"family": "gaussian", "columns": ["x"], "mean": [[0], [4]], "sd": [[1], [2]]}
    return Model(states=["low", "high"], start=[0.8, 0.2], transition=[[0.9, 0.1], [0.3, 0.7]], emissions=[block])


XS = [0.25, 4.5, -0.5, 3.75]


def test_text_that_holds_numbers_orders_as_numbers(spark, level):
    orders = {
        "counts": ["-3", "2", "9.5", "10"],
        "nanoseconds": ["999999999999999998", "999999999999999999", "1000000000000000000", "1000000000000000001"],
        "dates": ["2023-12-31", "2024-01-02", "2024-01-10", "2024-02-01"],
    }
    data = scattered(spark, pd.concat(pd.DataFrame({"shop": shop, "day": days, "x": XS}) for shop, days in orders.items()))
    model = HMMModel(level, **KEYS)
    assert dict(model.score(data).collect()) == pytest.approx(dict.fromkeys(orders, level.score(XS)))
    decoded = model.transform(data).collect()
    assert {shop: [row.day for row in decoded if row.shop == shop] for shop in orders} == orders


@pytest.mark.parametrize("days, message", [(["1", "2", "02"], "repeated value 02"), (["2", "10", "n/a"], 'text "n/a" beside')])
def test_text_without_one_order_is_refused(spark, level, days, message):
    with pytest.raises(DataError, match=message):
        HMM(init=level, **KEYS).fit(scattered(spark, pd.DataFrame({"shop": "a", "day": days, "x": XS[:3]})))


@pytest.mark.filterwarnings("ignore:.*collapsed")
def test_a_collated_key_is_one_sequence(spark, level):
    shops = ["ab", "AB", "ab", "Ab"]
    data = scattered(spark, pd.DataFrame({"shop": shops, "day": range(4), "x": XS}))
    data = data.withColumn("shop", collate("shop", "UTF8_LCASE"))
    model = HMM(init=level, max_iterations=0, **KEYS).fit(data)
    assert model.model.summary["loglik"] == pytest.approx(level.score(XS))
    assert dict(model.score(data).collect()) == pytest.approx({"AB": level.score(XS)})
    assert model.transform(data).collect() == list(zip(shops, range(4), XS, level.decode(XS).names, strict=True))


def test_new_columns_clash_in_any_case(spark, level):
    data = spark.createDataFrame([("a", 1, 0.5, "NY")], "LogLik string, day int, x double, State string")
    model = HMMModel(level, sequenceCol="LogLik", orderCol="day")
    with pytest.raises(DataError, match='column "State" is there already'):
        model.transform(data)
    with pytest.raises(DataError, match='column "LogLik" is there already'):
        model.score(data)
    spark.conf.set("spark.sql.caseSensitive", "true")
    try:
        assert model.transform(data).columns == [*data.columns, "state"]
    finally:
        spark.conf.unset("spark.sql.caseSensitive")


def test_typed_symbols_are_spelt_as_in_the_command(spark, tmp_path):
    path = str(tmp_path / "typed.parquet")
    pq.write_table(pa.table({name: values for name, (values, _) in TYPED.items()} | {"shop": ["a"] * 3, "day": range(3)}), path)
    model = HMM(states=1, columns=dict.fromkeys(TYPED, "categorical"), **KEYS).fit(spark.read.parquet(path)).model
    assert alphabets(model.to_dict()) == {name: symbols for name, (_, symbols) in TYPED.items()}


def ancestors(pid):
    while pid > 1:
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
        yield pid


@pytest.mark.skipif(sys.platform != "linux", reason="finds the executor through /proc")
def test_losing_an_executor_changes_nothing(spark, frame, fitted, monkeypatch):
    expect, passes = _source.Source.expect, []

    def expect_and_kill(source, tasks):
        passes.append(tasks)
        if len(passes) == 5:
            # A worker may end with its task, but its parent lives on.
            line = list(ancestors(source.blocks.mapPartitions(lambda _: [os.getppid()]).first()))
            ours = line[: line.index(os.getpid())]  # only a process that this one started
            executor = next(pid for pid in ours if b"CoarseGrainedExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_bytes())
            os.kill(executor, signal.SIGKILL)
        return expect(source, tasks)

    monkeypatch.setattr(_source.Source, "expect", expect_and_kill)
    assert HMM(init=START, **KEYS, **TEN).fit(frame).to_json() == fitted.to_json()
    assert len(passes) > 5


def test_text_dates_order_the_rows_and_absent_days_are_steps(spark):
    days = pd.date_range("2023-12-20", periods=60).delete([20, 21, 22, 40])
    x = np.random.default_rng(1).normal(4 * (np.arange(len(days)) // 8 % 2))
    local = pd.DataFrame({"shop": "a", "day": days.strftime("%m/%d/%Y"), "x": x})
    frame = spark.createDataFrame(local.sample(frac=1, random_state=1))
    got = HMM(states=2, columns=["x"], every="1d", smoothedCol="p", **KEYS).fit(frame)
    want = trellis_hmm.fit(local, 2, columns=["x"], sequence="shop", time="day", every="1d")
    assert_allclose(got.model.summary["maximum"], want.summary["maximum"], rtol=1e-8)
    assert got.model.to_dict()["timing"] == want.to_dict()["timing"] == {"every": "1d", "step_seconds": 86400}
    result = HMMModel(want, smoothedCol="p").transform(frame).toPandas()  # the model has the columns and the span
    assert list(result["day"]) == list(local["day"])
    assert_allclose(np.stack(result["p"]), want.smooth(local), atol=1e-12)
