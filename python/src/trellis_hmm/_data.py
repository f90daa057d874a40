"""Arrays and frames, as batches for the engine."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _columns, _time
from ._bridge import Array, Handle, packed
from .errors import DataError, DataWarning


@dataclass
class Batch:
    """Steps × columns of numbers and of codes, with each sequence's steps together."""

    steps: int
    numbers: Array | None = None
    codes: Array | None = None
    lengths: Array | None = None
    #: Columns, alphabets and sequence names. Without columns, they are the model's own.
    layout: dict[str, Any] = field(default_factory=dict)
    #: The row that each step came from, or -1 for an absent one, if the rows have moved.
    order: Array | None = None
    #: Each sequence's value in the sequence column, as `_columns.take` gives them.
    keys: Any = None
    #: The data's rows, if time has added steps or left rows out.
    rows: int | None = None
    #: For rows with a time: the engine's arrangement, what a model records of it, and any doubts.
    arranged: Handle | None = None
    timing: dict[str, Any] | None = None
    warnings: Sequence[str] = ()

    @property
    def arrays(self) -> tuple[Array | None, ...]:
        return self.numbers, self.codes, self.lengths

    @property
    def sequences(self) -> int:
        return 1 if self.lengths is None else len(self.lengths)

    @property
    def names(self) -> Any:
        return np.arange(1, self.sequences + 1) if self.keys is None else self.keys

    def in_row_order(self, results: Array) -> Array:
        if self.order is None:
            return results
        if self.rows is not None and (self.rows != self.steps or self.order.min(initial=0) < 0):
            present = np.flatnonzero(self.order >= 0)
            return np.asarray(results[present[np.argsort(self.order[present], kind="stable")]])
        rows = np.empty_like(results)
        rows[self.order] = results
        return rows

    def answered(self, data: Any) -> Any:
        """The data, less the rows of a pandas frame that a checkpoint covers."""
        if self.order is None or self.rows is None or not hasattr(data, "iloc"):
            return data
        present = self.order[self.order >= 0]
        return data if len(present) == self.rows else data.iloc[np.sort(present)]


def checked_lengths(lengths: object) -> Array | None:
    """The engine checks that they add up."""
    if lengths is None:
        return None
    values = _columns.as_array(lengths, "the lengths")
    whole = values.dtype.kind in "iu" or values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and (values % 1 == 0).all()
    if values.ndim != 1 or values.size == 0 or not whole:
        raise DataError(f"lengths must list a whole number for each sequence, and is {values.dtype} of shape {values.shape}")
    return packed(values, np.intp)


def matrix(data: object) -> Array:
    """Steps × columns."""
    values = _columns.as_array(data)
    if values.ndim not in (1, 2) or values.size == 0:
        raise DataError(f"the data must be steps × columns, with at least one of each, and have the shape {values.shape}")
    return values if values.ndim == 2 else values[:, None]


def named_columns(data: Any) -> dict[str, Any] | None:
    """The columns of a frame, a mapping or a record array. A plain array has no names."""
    if isinstance(data, np.ndarray):
        names = data.dtype.names
    elif isinstance(data, Mapping):
        names = tuple(data)
    else:
        names = getattr(data, "column_names" if hasattr(type(data), "column_names") else "columns", None)
    return None if names is None else {str(name): data[name] for name in names}


def columns_of(data: Any, names: Sequence[str] | None = None) -> dict[str, Any]:
    """Names an array's columns as given if it has so many, and otherwise 0, 1, …"""
    if (columns := named_columns(data)) is not None:
        return columns
    if names is None and isinstance(name := getattr(data, "name", None), str) and name:
        return {name: data}
    values = matrix(_columns.as_exact(data))
    if names is None or len(names) != values.shape[1] or all(name.isdigit() for name in names):
        names = [str(i) for i in range(values.shape[1])]
    return dict(zip(names, values.T, strict=True))


def no_column(name: str, available: Iterable[str]) -> DataError:
    return DataError(f'column "{name}" is not in the data, whose columns are {list(available)[:12]}')


def _numbers(column: object, what: str) -> Array:
    return _columns.numbers(_columns.one_list(_columns.as_array(column), what), what)


def gather(
    columns: Mapping[str, Any], numbers: Sequence[str], symbols: Sequence[str], sequence: str | None, lengths: object
) -> Batch:
    named = [*symbols, sequence] if sequence else symbols
    for name in (*numbers, *named):
        if name not in columns:
            raise no_column(name, columns)
    values = {name: _numbers(columns[name], f'column "{name}"') for name in numbers}
    coded = {name: _columns.coded(columns[name], f'column "{name}"') for name in named}
    rows = {name: len(column) for name, column in values.items()} | {name: len(codes) for name, (_, codes) in coded.items()}
    if len(set(rows.values())) != 1:
        raise DataError(f"the columns must be equally long, and their rows are {rows}" if rows else "the data have no columns")
    batch = Batch(
        max(rows.values()),
        side_by_side([values[name] for name in numbers]),
        side_by_side([coded[name][1] for name in symbols]),
        checked_lengths(lengths),
        {"numbers": list(numbers), "symbols": list(symbols), "alphabets": [coded[name][0] for name in symbols]},
    )
    if sequence and lengths is not None:
        raise DataError("give a sequence column or lengths, not both")
    if sequence and batch.steps:
        names, codes = coded[sequence]
        if (codes == _columns.MISSING).any():
            raise DataError(f'the sequence column "{sequence}" has no value at row {np.argmin(codes)}')
        _group(batch, columns[sequence], names, codes)
    return batch


def side_by_side(columns: Sequence[Array]) -> Array | None:
    return None if not columns else columns[0] if len(columns) == 1 else np.stack(columns, axis=1)


def _group(batch: Batch, column: object, names: Sequence[str], codes: Array) -> None:
    """Brings each sequence's rows together, and numbers the sequences in order of appearance."""
    _, firsts = np.unique(codes, return_index=True)
    appearance = np.argsort(firsts)
    ids = np.argsort(appearance)[codes]
    batch.keys, batch.lengths = _columns.take(column, firsts[appearance]), np.bincount(ids)
    batch.layout["names"] = [names[code] for code in appearance.tolist()]
    if (ids[1:] < ids[:-1]).any():
        batch.order = np.argsort(ids, kind="stable")
        batch.numbers, batch.codes = (None if part is None else part[batch.order] for part in (batch.numbers, batch.codes))


class Field(NamedTuple):
    name: str
    symbols: list[str] | None
    #: A covariate. Several blocks may each have a field for it.
    given: bool


class Schema:
    """The columns that a model reads, and the one that told its sequences apart."""

    def __init__(self, fields: Sequence[Field], sequence: str, in_place: bool = True, model: Handle | None = None) -> None:
        self.fields, self.sequence, self.model = fields, sequence, model
        #: The model's time column, and the span between its rows, or "".
        self.time, self.every = "", ""
        self.numbers = list(dict.fromkeys(f.name for f in fields if f.symbols is None))
        self.alphabets = {f.name: f.symbols for f in fields if f.symbols is not None}
        self.columns = [*self.numbers, *self.alphabets]
        # An array in the model's order can be read in place, unless the model picks its columns by number.
        positional = not all(map(str.isdigit, self.columns)) or _are_numerals(self.columns)
        self._width = len(fields) if in_place and positional and len(fields) == len(self.columns) else 0
        coded = not self.numbers and all(map(_are_numerals, self.alphabets.values()))
        self._numerals = min(map(len, self.alphabets.values()), default=0) if coded else 0

    @classmethod
    def joint(cls, schemas: Sequence["Schema"]) -> "Schema":
        fitted = next((schema for schema in schemas if schema.sequence), schemas[0])
        return cls([f for schema in schemas for f in schema.fields], fitted.sequence, in_place=False, model=fitted.model)

    def sequence_in(
        self, columns: Mapping[str, Any], sequence: str | None, lengths: object, named: Iterable[object]
    ) -> str | None:
        """The column that was asked for, or else the model's own. `named` has the columns that other arguments name."""
        if not self.sequence or sequence is not None or lengths is not None:
            return sequence
        if self.sequence in columns:
            return self.sequence
        spared = [*self.columns, *named]
        _time.check_suspects(self.sequence, {name: column for name, column in columns.items() if name not in spared})
        return None

    def read(
        self,
        data: object,
        sequence: str | None,
        lengths: object,
        when: _time.When,
        text: str | None = None,
        stream: Handle | None = None,
        option: str = "time",
    ) -> Batch:
        """`text` names one more column to read, as symbols. The rest is as for `_time.arrange`."""
        plain = type(data) is np.ndarray and sequence is None and text is None and not when
        batch = self._in_place(data) if plain and isinstance(data, np.ndarray) else None
        if batch:
            batch.lengths = checked_lengths(lengths)
            return batch
        columns, symbols = columns_of(data, self.columns), [*dict.fromkeys([*self.alphabets, *filter(None, [text])])]
        sequence = self.sequence_in(columns, sequence, lengths, [text, when.get("time"), self.time])
        batch = gather(columns, self.numbers, symbols, sequence, lengths)
        self.arrange(batch, _time.with_index(data, columns), sequence, when, stream, option)
        return batch

    def arrange(
        self,
        batch: Batch,
        columns: Mapping[str, Any],
        sequence: str | None,
        when: _time.When,
        stream: Handle | None = None,
        option: str = "time",
    ) -> None:
        """Puts a batch of these columns into the order of time."""
        used = {sequence, *(f.name for f in self.fields if not f.given)}
        unused = [name for name in columns if name not in used]
        if unused or when or self.time:
            _time.arrange(batch, columns, unused, when, stream or self.model, option)
        for warning in batch.warnings:
            warnings.warn(warning, DataWarning, stacklevel=4)

    def _in_place(self, data: Array) -> Batch | None:
        values = matrix(data)
        if values.shape[1] != self._width or values.dtype.kind not in "fiu":
            return None
        if not self.alphabets:
            return Batch(len(values), packed(values))
        codes = _columns.as_codes(values, self._numerals)
        return None if codes is None else Batch(len(values), codes=codes)


def _are_numerals(names: list[str]) -> bool:
    return names == list(map(str, range(len(names))))
