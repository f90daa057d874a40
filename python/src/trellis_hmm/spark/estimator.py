"""Fitting on Spark."""

import json
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.sql import DataFrame
from pyspark.sql.types import NumericType

from .. import _job
from .._bridge import Handle, call, encode
from .._request import Columns, States, request
from ..model import Model
from ._params import Shared, param
from ._rows import Reader
from ._source import Source
from .model import HMMModel


def _jsonable(value: object) -> Any:
    """Spark saves parameters as JSON."""
    return json.loads(encode(value))


def _columns(value: Columns) -> Any:
    return _jsonable(
        [{"columns": names, "family": family} for names, family in value.items()] if isinstance(value, Mapping) else value
    )


def _model_text(value: Model | HMMModel | str) -> str:
    return value if isinstance(value, str) else value.to_json()


class HMM(Estimator[HMMModel], Shared):
    """Learns a hidden Markov model from a DataFrame with a row for each step, in any order.

    The arguments are those of `trellis_hmm.fit`, and the columns of `HMMModel`. Any that is not a Spark parameter,
    such as `labels` or `max_iterations`, goes into the parameter `options`.
    """

    states = param("states", "the number of states", TypeConverters.toInt)
    maxStates = param("maxStates", "if set, BIC picks the number of states, from `states` to this", TypeConverters.toInt)
    columns = param("columns", "the emission blocks, as for trellis_hmm.fit", _columns)
    init = param("init", "a model to climb from, in place of states and columns: the text of its file", _model_text)
    options = param("options", "the other options of trellis_hmm.fit", _jsonable)

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self._setDefault(options={})
        self.setParams(**arguments)

    def setParams(self, *, states: States = None, **arguments: Any) -> "HMM":
        """Takes the constructor's arguments."""
        arguments |= {"states": states.start, "maxStates": states.stop - 1} if isinstance(states, range) else {"states": states}
        given = {name: value for name, value in arguments.items() if value is not None}
        self._set(**{name: value for name, value in given.items() if self.hasParam(name)})
        if others := {name: value for name, value in given.items() if not self.hasParam(name)}:
            self._set(options=self.getOrDefault("options") | others)
        return self

    def _fit(self, dataset: DataFrame) -> HMMModel:
        sequence, order = self._keys()
        init = Model.from_json(self.getOrDefault("init")) if self.isDefined("init") else None
        numeric = {f.name: isinstance(f.dataType, NumericType) for f in dataset.schema}
        columns = self._optional("columns")
        asked = request(
            list(numeric),
            numeric.__getitem__,
            self._optional("states"),
            columns,
            init._schema if init else None,
            self.getOrDefault("options") | {"sequence": sequence, "max_states": self._optional("maxStates")},
            order,
        )
        every = self._optional("every") or (init._schema.every if init else None)
        reader = Reader(sequence, order, asked.numbers, asked.symbols, every, self._optional("dates"), asked.options)
        with closing(Source(dataset, reader, init)) as source:
            sample, census = source.survey()
            args = {"options": asked.options, "steps": sum(census.steps.values()), "sequences": census.sequences}
            with sample.naming():
                number = call(b"fit_remote", init._handle.number if init else 0, sample.batch.layout | args, sample.batch.arrays)
                model = Model._of(_job.finish(Handle(number, holds=sample), expect=source.expect))
        model = model._timed(census.timing, census.warnings)
        _job.warn(model.summary, stacklevel=3)
        return self._copyValues(HMMModel(model))
