"""The parameters that the estimator hands on to its model."""

from typing import Any

from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable

from ..errors import OptionError


def param(name: str, doc: str, convert: Any = TypeConverters.toString) -> Param[Any]:
    return Param(Params._dummy(), name, doc, convert)


class Shared(Params, DefaultParamsReadable[Any], DefaultParamsWritable):
    sequenceCol = param("sequenceCol", "rows that share this column's value are one sequence")
    orderCol = param("orderCol", "orders the rows of a sequence")
    every = param("every", "if set, rows are this span apart in orderCol, as 1h or 5, and an absent row is a missing step", str)
    dates = param("dates", "dmy or mdy: whether the day or the month comes first, where text in orderCol does not show it")
    stateCol = param("stateCol", "transform puts the name of the Viterbi state here")
    filteredCol = param("filteredCol", "if set, transform puts each state's probability given the rows so far here")
    smoothedCol = param("smoothedCol", "if set, transform puts each state's probability given the whole sequence here")

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(stateCol="state")

    def _optional(self, name: str) -> Any:
        return self.getOrDefault(name) if self.isDefined(name) else None

    def _keys(self) -> tuple[str, str]:
        """The sequence column and the order column."""
        for name in ("sequenceCol", "orderCol"):
            if not self._optional(name):
                raise OptionError(f"set {name}: a DataFrame's rows have no order or grouping of their own")
        return self.getOrDefault("sequenceCol"), self.getOrDefault("orderCol")
