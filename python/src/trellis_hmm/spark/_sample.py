"""The bounded sample on which the driver races its starts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from .. import _columns
from .._bridge import Array
from .._data import Batch, side_by_side
from ..errors import DataError
from ._rows import Block

#: The sample has about so many values, in so many windows. Growing to whole sequences can triple that.
VALUES, WINDOWS = 1 << 20, 256
MOST_SYMBOLS = 1 << 20


def window(block: Block, row: int, width: int) -> Block:
    """About `width` steps from `row` on. It grows to whole sequences, where that adds less than as much again at each end."""
    batch = block.batch
    assert batch.lengths is not None
    cuts, end = np.r_[0, np.cumsum(batch.lengths)], min(row + width, batch.steps)
    first, last = np.searchsorted(cuts, row, "right") - 1, np.searchsorted(cuts, end)
    begin, end = int(cuts[first] if row - cuts[first] < width else row), int(cuts[last] if cuts[last] - end < width else end)
    starts = np.clip(cuts[first : last + 1], begin, end)
    numbers = None if batch.numbers is None else batch.numbers[begin:end].copy()
    # A whole alphabet can be larger than the window, so each keeps only the symbols that it has.
    coded = []
    for alphabet, column in zip(batch.layout["alphabets"], _each(batch.codes), strict=True):
        used, index = np.unique(column[begin:end], return_inverse=True)
        coded.append(_columns.recode(["" if code == _columns.MISSING else alphabet[code] for code in used], index))
    layout = batch.layout | {"alphabets": [alphabet for alphabet, _ in coded]}
    cut = Batch(end - begin, numbers, side_by_side([codes for _, codes in coded]), np.diff(starts), layout)
    return Block(cut, block.keys.take(np.arange(first, last)), starts[:-1] - cuts[first:last])


def _each(values: Array | None) -> list[Array]:
    """The columns of a batch's numbers or codes."""
    return [] if values is None else list(values.reshape(len(values), -1).T)


@dataclass
class Census:
    """What the driver must know of all the rows. It merges in any order."""

    #: By partition.
    steps: dict[int, int] = field(default_factory=dict)
    sequences: int = 0
    alphabets: dict[str, set[str]] = field(default_factory=dict)
    #: For each column and sign, the highest value and where it is: -(partition, row). A symbol is -1 if missing, or else 0.
    extremes: dict[tuple[int, int], tuple[float, int, int]] = field(default_factory=dict)
    #: How the rows of the first block lie in time, and the first doubts about that.
    timing: dict[str, Any] | None = None
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, batch: Batch, partition: int, first_row: int) -> "Census":
        alphabets = dict(zip(batch.layout["symbols"], map(set, batch.layout["alphabets"]), strict=True))
        census = cls({partition: batch.steps}, batch.sequences, alphabets, timing=batch.timing, warnings=batch.warnings)
        for i, values in enumerate(_each(batch.numbers) + [np.minimum(codes, 0) for codes in _each(batch.codes)]):
            for sign in () if np.isnan(values).all() else (-1, 1):
                row = int(np.nanargmax(sign * values))
                census.extremes[i, sign] = sign * float(values[row]), -partition, -first_row - row
        return census

    def merge(self, other: "Census") -> "Census":
        self.sequences += other.sequences
        self.timing, self.warnings = self.timing or other.timing, self.warnings or other.warnings
        for partition, steps in other.steps.items():
            self.steps[partition] = self.steps.get(partition, 0) + steps
        for key, extreme in other.extremes.items():
            self.extremes[key] = max(extreme, self.extremes.get(key, extreme))
        for name, symbols in other.alphabets.items():
            self.alphabets.setdefault(name, set()).update(symbols)
            if len(self.alphabets[name]) > MOST_SYMBOLS:
                raise DataError(f'column "{name}" has more than {MOST_SYMBOLS} different values, which is the limit')
        return self

    def plan(self, columns: int) -> dict[int, list[tuple[int, int]]]:
        """For each partition, the first row and the width of its windows.

        Few data are taken whole. Otherwise most windows are evenly spaced, and others hold each column's extremes, so that
        the sample has the range of the whole.
        """
        total, partitions = sum(self.steps.values()), sorted(self.steps)
        if total * columns <= VALUES:
            return {partition: [(0, steps)] for partition, steps in self.steps.items()}
        firsts, width = np.cumsum([0, *(self.steps[p] for p in partitions)]), max(VALUES // WINDOWS // columns, 16)
        windows: dict[int, list[tuple[int, int]]] = {}
        for row in (total * k // WINDOWS for k in range(WINDOWS)):
            at = int(np.searchsorted(firsts, row, "right")) - 1
            windows.setdefault(partitions[at], []).append((row - int(firsts[at]), width))
        for _, (_, partition, row) in sorted(self.extremes.items()):
            windows.setdefault(-partition, []).append((-row, width // columns + 1))
        return windows


def take(blocks: Iterable[Block], windows: Sequence[tuple[int, int]]) -> Iterator[Block]:
    """Cuts a partition's windows out of its blocks."""
    first = 0
    for block in blocks if windows else ():
        for row, width in windows:
            if (begin := max(row, first)) < (end := min(row + width, first + block.batch.steps)):
                yield window(block, begin - first, end - begin)
        first += block.batch.steps


def join(windows: Sequence[Block], census: Census) -> Block:
    """One block, with the alphabets of all the data."""
    parts = [block.batch for block in windows]
    alphabets, codes = [sorted(census.alphabets[name]) for name in parts[0].layout["symbols"]], []
    for i, alphabet in enumerate(alphabets):
        place = {symbol: code for code, symbol in enumerate(alphabet)}
        tables = (np.array([*map(place.get, part.layout["alphabets"][i]), _columns.MISSING], np.int32) for part in parts)
        codes.append(np.concatenate([table[_each(part.codes)[i]] for table, part in zip(tables, parts, strict=True)]))

    def joined(arrays: Iterable[Array | None]) -> Array | None:
        present = [array for array in arrays if array is not None]
        return np.concatenate(present) if present else None

    numbers, lengths = joined(part.numbers for part in parts), joined(part.lengths for part in parts)
    batch = Batch(
        sum(part.steps for part in parts), numbers, side_by_side(codes), lengths, parts[0].layout | {"alphabets": alphabets}
    )
    return Block(batch, pa.concat_arrays([block.keys for block in windows]), joined(block.skipped for block in windows))
