"""A DataFrame's rows, as batches of whole sequences."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from .. import _columns, _time
from .._bridge import Array, Handle, packed, set_threads
from .._data import Batch, no_column, side_by_side
from ..errors import DataError
from ._order import text_ranks

#: A table is cut at the first end of a sequence after so many bytes. Less would not fill the engine's lanes.
TABLE_BYTES = 16 << 20
#: Arrow knows no collation. So beside a collated sequence column, this last one has one spelling for each sequence.
_PLAIN_KEY = "trellis_hmm plain key"


def column(name: str) -> Column:
    """A name with a dot in it is not a path."""
    return F.col("`" + name.replace("`", "``") + "`")


def use_own_cores() -> None:
    """Other tasks are using the machine's other cores."""
    context = TaskContext.get()
    set_threads(context.cpus() if context else 0)


class Block(NamedTuple):
    """A batch, and where it came from."""

    batch: Batch
    #: Each sequence's value in the sequence column.
    keys: pa.Array
    #: In a sample, the steps that were cut from the front of each.
    skipped: Array | None = None

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Puts the true place into an error. The engine only numbers the sequences, since names would cost more than its work."""
        try:
            yield
        except DataError as error:
            if error.sequence and error.step and not hasattr(error, "_named"):
                number, old = int(error.sequence) - 1, f'sequence "{error.sequence}", step {error.step}'
                error.sequence = _columns.spell(self.keys[number].as_py())
                error.step += 0 if self.skipped is None else int(self.skipped[number])
                error.args = (str(error).replace(old, f'sequence "{error.sequence}", step {error.step}', 1),)
                vars(error)["_named"] = True
            raise


def _changes(values: Any) -> Array:
    """For each row but the first, whether it differs from the one before."""
    return np.asarray(pc.not_equal(values[1:], values[:-1]).fill_null(True))


def _first_absent(values: Any) -> int | None:
    row: int = pc.index(pc.is_null(values, nan_is_null=True), True).as_py()
    return None if row < 0 else row


@dataclass(frozen=True)
class Reader:
    """The columns that tell sequences apart and order their rows, and those that the engine reads."""

    sequence: str
    order: str
    numbers: Sequence[str]
    symbols: Sequence[str]
    every: str | None = None
    dates: str | None = None
    #: For a fit, its options. It also wants to know how the rows lie in time.
    fit: Mapping[str, Any] | None = None

    def arrange(self, frame: DataFrame, keep_all: bool = False) -> DataFrame:
        """The one shuffle and sort."""
        needed = dict.fromkeys([self.sequence, self.order, *self.numbers, *self.symbols])
        for name in needed:
            if name not in frame.columns:
                raise no_column(name, frame.columns)
            if "<" in (kind := frame.schema[name].dataType.simpleString()):
                raise DataError(f'column "{name}" holds {kind}, and must hold one value in each row')
        chosen = frame if keep_all else frame.select(*map(column, needed))
        key, key_type = column(self.sequence), frame.schema[self.sequence].dataType
        grouped = chosen.repartition(key)
        if isinstance(key_type, StringType) and not key_type.isUTF8BinaryCollation():
            grouped = grouped.withColumn(_PLAIN_KEY, F.min(F.collate(key, "UTF8_BINARY")).over(Window.partitionBy(key)))
        return grouped.sortWithinPartitions(key, column(self.order))

    def _keys(self, rows: pa.Table | pa.RecordBatch) -> Any:
        return rows[_PLAIN_KEY if _PLAIN_KEY in rows.column_names else self.sequence]

    def map(self, rows: DataFrame, work: Callable[[Iterator[pa.Table]], Iterator[pa.RecordBatch]], schema: Any) -> DataFrame:
        """Runs `work` on the tables of each partition of arranged rows."""
        names = rows.columns
        plain = rows.toDF(*(f"c{i}" for i in range(len(names))))  # mapInArrow takes a dot in a name for a path

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            tables = self.tables(batch.rename_columns(names) for batch in batches)
            return work(map(self._in_order, tables))

        return plain.mapInArrow(run, schema)

    def tables(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
        """Joins and cuts one partition's Arrow batches, so that no sequence is in two tables."""
        waiting, size = list[pa.RecordBatch](), 0
        for batch in batches:
            if size >= TABLE_BYTES and batch.num_rows:
                keys = pa.concat_arrays([self._keys(waiting[-1])[-1:], self._keys(batch)])
                if len(begins := np.flatnonzero(_changes(keys))):
                    yield pa.Table.from_batches([*waiting, batch[: begins[0]]])
                    waiting, size, batch = [], 0, batch[begins[0] :]
            if batch.num_rows:
                waiting, size = [*waiting, batch], size + batch.nbytes
        if waiting:
            yield pa.Table.from_batches(waiting)

    def _in_order(self, table: pa.Table) -> pa.Table:
        """Checks that each sequence's rows have one order, and gives them in it."""
        keys, order = self._keys(table), table[self.order]
        if _first_absent(keys) is not None:
            raise DataError(f'the sequence column "{self.sequence}" has a null; give each row a sequence, or drop those rows')
        row = _first_absent(order)
        if row is not None:
            raise self._disorder(keys[row], "a null")
        begins = _changes(keys)
        if pa.types.is_string(order.type) or pa.types.is_large_string(order.type):
            table, moves_on = self._by_value(table, begins)
        else:
            moves_on = _changes(order)
        repeated = np.flatnonzero(~(begins | moves_on))
        if len(repeated):
            row = int(repeated[0])
            raise self._disorder(keys[row], f"the repeated value {table[self.order][row].as_py()}")
        return table

    def _by_value(self, table: pa.Table, begins: Array) -> tuple[pa.Table, Array]:
        """Sorts each sequence again, since Spark puts the text "10" before "2". It also gives the order's `_changes`."""
        ranks = text_ranks(table[self.order], self.order, self.dates)
        rows = np.lexsort((ranks, np.cumsum(np.r_[False, begins])))
        table, ranks = table.take(rows), ranks[rows]
        order, by_letters = table[self.order], ranks == 0
        mixed = np.flatnonzero(~begins & (by_letters[1:] != by_letters[:-1]))
        if len(mixed):
            row = int(mixed[0])
            raise self._disorder(self._keys(table)[row], f'the text "{order[row]}" beside the value {order[row + 1]}')
        return table, np.where(by_letters[1:], _changes(order), ranks[1:] != ranks[:-1])

    def read(self, table: pa.Table, model: Handle | None = None) -> Block:
        """Packs a table of whole sequences."""
        keys = self._keys(table)
        begins = _changes(keys)
        firsts = np.r_[0, np.flatnonzero(begins) + 1]
        coded = [self._codes(table[name], name) for name in self.symbols]
        batch = Batch(
            table.num_rows,
            side_by_side([self._numbers(table[name], name) for name in self.numbers]),
            side_by_side([codes for _, codes in coded]),
            packed(np.diff(firsts, append=table.num_rows), np.intp),
            {"numbers": list(self.numbers), "symbols": list(self.symbols), "alphabets": [alphabet for alphabet, _ in coded]},
        )
        self._add_absent_steps(batch, table[self.order], model)
        return Block(batch, keys.take(firsts).combine_chunks())

    def _add_absent_steps(self, batch: Batch, order: pa.ChunkedArray, model: Handle | None) -> None:
        if not self.every and self.fit is None:
            return
        when = {"time": self.order, "every": self.every or "", "dates": self.dates}
        is_time = pa.types.is_temporal(order.type) or pa.types.is_integer(order.type) or pa.types.is_floating(order.type)
        _time.arrange(
            batch, {self.order: order}, [], when, model, "orderCol", fit=self.fit, onlydates=not (is_time or self.every)
        )
        batch.arranged = None  # a handle cannot leave its process

    def _disorder(self, key: pa.Scalar, fault: str) -> DataError:
        name = _columns.spell(key.as_py())
        error = DataError(f'sequence "{name}" has {fault} in the order column "{self.order}", so its rows have no one order')
        error.sequence = name
        return error

    @staticmethod
    def _numbers(values: pa.ChunkedArray, name: str) -> Array:
        try:
            return packed(values.cast(pa.float64(), safe=False).to_numpy())
        except pa.ArrowException as error:
            raise DataError(f'column "{name}" holds {values.type}, where numbers belong: {error}') from None

    @staticmethod
    def _codes(values: pa.ChunkedArray, name: str) -> tuple[list[str], Array]:
        encoded = values.combine_chunks().dictionary_encode(null_encoding="encode")
        alphabet, codes = _columns.coded(encoded.dictionary, f'column "{name}"')
        return alphabet, codes[encoded.indices.to_numpy()]
