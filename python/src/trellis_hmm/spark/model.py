"""Decoding and scoring on Spark."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import ml
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DoubleType, StringType, StructField, StructType

from .. import _queries
from .._data import Batch
from ..errors import DataError
from ..model import Model
from ._params import Shared, param
from ._rows import Block, Reader, use_own_cores

Answer = Callable[[Model, pa.Table, Block], list[Any]]


def _states(model: Model, batch: Batch) -> pa.Array:
    return pa.array(model.states).take(batch.in_row_order(_queries.path(model._handle, b"decode", batch)[1]))


def _probabilities(model: Model, verb: bytes, batch: Batch) -> pa.Array:
    _, probs = _queries.posteriors(model._handle, verb, batch, len(model.states))
    probs = batch.in_row_order(probs)
    return pa.ListArray.from_arrays(np.arange(0, probs.size + 1, len(model.states)), probs.ravel())


def _check_names(dataset: DataFrame, kept: list[StructField], added: list[StructField]) -> None:
    """Refuses a new column that Spark could not tell from another. By default its names ignore case."""
    case_matters = str(dataset.sparkSession.conf.get("spark.sql.caseSensitive")).lower() == "true"
    fold = str if case_matters else str.lower
    taken = {fold(field.name): field.name for field in kept}
    for field in added:
        if fold(field.name) in taken:
            raise DataError(
                f'column "{taken[fold(field.name)]}" is there already, and the result adds "{field.name}"; '
                "rename or drop it, or set another stateCol, filteredCol or smoothedCol"
            )
        taken[fold(field.name)] = field.name


class HMMModel(ml.Model, Shared):
    """A model that answers for a DataFrame. Its results come sorted within each sequence, and not in the input's order."""

    modelFile = param("modelFile", "the text of the model file")

    def __init__(self, model: Model | None = None, **columns: str) -> None:
        """`columns` sets sequenceCol, orderCol, every, dates, stateCol, filteredCol or smoothedCol."""
        super().__init__()
        if model is not None:
            self._set(modelFile=model.to_json())
            recorded = {"sequenceCol": model._schema.sequence, "orderCol": model._schema.time, "every": model._schema.every}
            self._setDefault(**{name: value for name, value in recorded.items() if value})
        self.setParams(**columns)

    def setParams(self, **columns: str) -> "HMMModel":
        self._set(**columns)
        return self

    @classmethod
    def from_json(cls, text: str | bytes, **columns: str) -> "HMMModel":
        """Takes the text of a model file."""
        return cls(Model.from_json(text), **columns)

    def to_json(self) -> str:
        """The text of the model file."""
        return str(self.getOrDefault("modelFile"))

    @property
    def model(self) -> Model:
        """The same model for one machine, with its `states` and `summary`."""
        return Model.from_json(self.to_json())

    def _ask(self, dataset: DataFrame, answer: Answer, added: list[StructField], keep_all: bool) -> DataFrame:
        model = self.model
        reader = Reader(
            *self._keys(), model._schema.numbers, list(model._schema.alphabets), self._optional("every"), self._optional("dates")
        )
        rows = reader.arrange(dataset, keep_all)
        kept = dataset.schema.fields if keep_all else [dataset.schema[reader.sequence]]
        _check_names(dataset, kept, added)
        schema = StructType([*kept, *added])
        names = schema.names

        def run(tables: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
            use_own_cores()
            for table in tables:
                block = reader.read(table, model._handle)
                with block.naming():
                    yield from pa.table(answer(model, table, block), names).to_batches(10_000)

        return reader.map(rows, run, schema)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        asked = (self._optional("filteredCol"), b"filter"), (self._optional("smoothedCol"), b"smooth")
        verbs = [verb for name, verb in asked if name]
        added = [StructField(self.getOrDefault("stateCol"), StringType())]
        added += [StructField(name, ArrayType(DoubleType())) for name, _ in asked if name]
        width = len(dataset.columns)

        def answer(model: Model, table: pa.Table, block: Block) -> list[Any]:
            probabilities = [_probabilities(model, verb, block.batch) for verb in verbs]
            return [*table.columns[:width], _states(model, block.batch), *probabilities]

        return self._ask(dataset, answer, added, keep_all=True)

    def score(self, dataset: DataFrame) -> DataFrame:
        """A row for each sequence: the sequence column, and `loglik`."""

        def answer(model: Model, _: pa.Table, block: Block) -> list[Any]:
            return [block.keys, _queries.score(model._handle, block.batch)[1:]]

        return self._ask(dataset, answer, [StructField("loglik", DoubleType())], keep_all=False)
