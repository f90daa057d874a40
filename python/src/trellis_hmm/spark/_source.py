"""Training data in Spark's cache, as a source for the engine's EM loop."""

import functools
import operator
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame

from .. import _queries
from .._bridge import Array, Handle, call, packed, raw
from ..errors import DataError, TrellisError
from ..model import Model
from . import _sample
from ._rows import Block, Reader, use_own_cores

T = TypeVar("T")

#: The most results that one task, or the driver, merges.
FAN_IN = 32


def _pack(reader: Reader, init: Model | None, tables: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
    def row(value: object) -> pa.RecordBatch:
        return pa.RecordBatch.from_pydict({"block": [pickle.dumps(value)]})

    try:
        for table in tables:
            block = reader.read(table, init._handle if init else None)
            if (batch := block.batch).codes is not None:  # every iteration moves these bytes from the JVM to Python
                batch.codes = batch.codes.astype(np.min_scalar_type(-1 - max(map(len, batch.layout["alphabets"]))))
            batch.order = None  # a fit gives no result for each row
            yield row(block)
    except TrellisError as error:
        yield row(error)


def _unpack(stored: bytes) -> Block:
    block: Block | TrellisError = pickle.loads(stored)
    if isinstance(block, TrellisError):
        raise block
    if block.batch.codes is not None:
        block.batch.codes = packed(block.batch.codes, np.int32)
    return block


def _or_error(work: Callable[[], T]) -> T | TrellisError:
    """Bad data travel as a result: Spark would run a failed task again, and then bury the message."""
    try:
        return work()
    except TrellisError as error:
        return error


def _merged(merge: Callable[[Any, Any], Any], results: Iterable[tuple[int, Any]]) -> Any:
    values = [value for _, value in sorted(results, key=lambda result: result[0])]
    errors = [value for value in values if isinstance(value, TrellisError)]
    return errors[0] if errors else _or_error(lambda: functools.reduce(merge, values))


class Source:
    """Shuffles, sorts and packs a frame once. Close it to free the cache."""

    def __init__(self, frame: DataFrame, reader: Reader, init: Model | None) -> None:
        self._columns = len(reader.numbers) + len(reader.symbols)
        blocks = reader.map(reader.arrange(frame), functools.partial(_pack, reader, init), "block binary")
        self.blocks: RDD[bytes] = blocks.rdd.map(lambda row: bytes(row[0])).persist(StorageLevel.MEMORY_AND_DISK)

    def close(self) -> None:
        self.blocks.unpersist()

    def reduce(self, work: Callable[[int, Iterator[Block]], T], merge: Callable[[T, T], T]) -> T:
        """Runs `work` on each partition, and merges the results in a tree.

        treeReduce merges in order of arrival. This order is fixed, so a lost executor changes no bit.
        """
        results: RDD[tuple[int, Any]] = self.blocks.mapPartitionsWithIndex(
            lambda i, stored: [(i, _or_error(lambda: work(i, map(_unpack, stored))))]
        )
        fan_in = FAN_IN
        while (count := results.getNumPartitions()) > fan_in:
            groups = results.groupBy(lambda result: result[0] // fan_in, -(-count // fan_in), lambda group: group)
            results = groups.mapValues(functools.partial(_merged, merge))
        collected = results.collect()
        total: T | TrellisError = _merged(merge, collected) if collected else DataError("the data have no rows")
        if isinstance(total, TrellisError):
            raise total
        return total

    def survey(self) -> tuple[Block, _sample.Census]:
        """A bounded sample, and the census of the whole."""

        def count(partition: int, blocks: Iterator[Block]) -> _sample.Census:
            census = _sample.Census()
            for block in blocks:
                census.merge(_sample.Census.of(block.batch, partition, census.steps.get(partition, 0)))
            return census

        census = self.reduce(count, _sample.Census.merge)
        if not census.steps:
            raise DataError("the data have no rows")
        plan = census.plan(self._columns)

        windows = self.reduce(lambda partition, blocks: list(_sample.take(blocks, plan.get(partition, ()))), operator.add)
        return _sample.join(windows, census), census

    def expect(self, tasks: list[str]) -> Array:
        """Each task's statistics of all the data, end to end, from one pass."""

        def run(_: int, blocks: Iterator[Block]) -> Array:
            use_own_cores()
            loaded = [call(b"task", arrays=[raw(task)]) for task in tasks]
            sums = [(Handle(number), np.zeros(size)) for number, size in loaded]
            for block in blocks:
                with block.naming():
                    for task, stats in sums:
                        _queries.ask(task, b"expect", block.batch, stats)
            return np.concatenate([stats for _, stats in sums])

        return self.reduce(run, np.add)
