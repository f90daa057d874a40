"""Hands the columns that may hold times to the engine, which has all the rules for them."""

import datetime
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _columns
from ._bridge import Array, Handle, call, packed, raw
from .errors import DataError, OptionError

if TYPE_CHECKING:
    from ._data import Batch

#: The keywords time, every and dates.
When = Mapping[str, Any]
Encoded = tuple[str, list[Array | None]]

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def _clock_times(column: Any) -> Array:
    """What the clock showed, for a column with a zone."""
    library = _columns.library_of(column)
    if library == "pandas":
        return np.asarray(getattr(column, "dt", column).tz_localize(None))
    if library == "polars":
        return np.asarray(column.dt.replace_time_zone(None))
    import pyarrow.compute

    return np.asarray(pyarrow.compute.local_timestamp(column))


def _seconds(values: Array) -> tuple[Array, Array]:
    """Whole seconds, and their fractions, which are NaN where the value is missing."""
    unit = np.datetime_data(values.dtype)[0]
    if unit not in _TICKS_A_SECOND:
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    values = values.astype(f"{values.dtype.kind}8[{unit}]", copy=False)
    # In integers, this is several times faster than numpy's own change of unit.
    ticks, ticks_a_second = values.view(np.int64), _TICKS_A_SECOND[unit]
    whole = ticks // ticks_a_second
    fractions = (ticks - whole * ticks_a_second) / ticks_a_second
    fractions[np.isnat(values)] = np.nan
    return packed(whole, np.int64), packed(fractions)


def _encoded(column: Any, name: str) -> Encoded:
    """The kind and the arrays that bridge/time.go describes."""
    in_pandas_zone = getattr(getattr(column, "dtype", None), "tz", None) is not None
    if in_pandas_zone or _columns.has_zone(column):
        whole, fractions = _seconds(np.asarray(column.values if in_pandas_zone else column))
        offsets = _seconds(_clock_times(column))[0] - whole
        return "zoned", [whole, fractions, packed(offsets, np.int32), None]
    values = _columns.one_list(_columns.as_exact(column), f'column "{name}"')
    kind = values.dtype.kind
    if kind in "mM":
        return "local" if kind == "M" else "number", [*_seconds(values), None, None]
    if kind == "i":
        return "number", [packed(values, np.int64), np.zeros(len(values)), None, None]
    if kind == "f":
        usable = np.abs(values) < 2.0**63
        floors = np.floor(np.where(usable, values, 0))
        return "number", [packed(floors, np.int64), packed(np.where(usable, values - floors, np.nan)), None, None]
    cells = values.tolist()
    if set(map(type, cells)) != {str}:
        cells = ["" if _columns.is_missing(cell) else str(cell) for cell in cells]
    text = "\0".join([*cells, ""])
    if text.count("\0") != len(cells):
        raise DataError(f'column "{name}" has a NUL in its text')
    return "text", [None, None, None, raw(text.encode(errors="replace"))]


def _kind(column: Any, name: str) -> tuple[dict[str, str], list[Array | None]]:
    kind, arrays = _encoded(column, name)
    if kind == "number" and _are_compact_dates(arrays):
        kind, arrays = _encoded(np.asarray(column).astype(str), name)
    return {"name": name, "kind": kind}, arrays


def _are_compact_dates(arrays: Sequence[Any]) -> bool:
    """Whether whole numbers have eight digits, as 20240131 does. As text, the engine can tell whether they are dates."""
    whole, fractions = arrays[:2]
    return bool(len(whole) and not fractions.any() and whole.min() >= 10**7 and whole.max() < 10**8)


def with_index(data: Any, columns: Mapping[str, Any]) -> Mapping[str, Any]:
    """The columns, with each level of a pandas index that has a name or holds dates."""
    pandas, index = sys.modules.get("pandas"), getattr(data, "index", None)
    if pandas is None or not isinstance(index, pandas.Index):
        return columns
    levels = (index.get_level_values(level) for level in range(index.nlevels))
    dated = pandas.DatetimeIndex | pandas.PeriodIndex
    return {str(level.name or "index"): level for level in levels if level.name or isinstance(level, dated)} | dict(columns)


def check_suspects(lost: str, others: Mapping[str, Any]) -> None:
    """Refuses data that lack a model's sequence column, if one of the others could name sequences."""
    rows = call(b"suspect_rows")
    for name, column in others.items():
        first = column.iloc[:rows] if hasattr(column, "iloc") else column[:rows]
        if np.ndim(first) == 1:
            head, arrays = _kind(first, name)
            call(b"check_suspect", 0, head | {"lost": lost}, arrays)


def arrange(
    batch: "Batch",
    columns: Mapping[str, Any],
    unused: Sequence[str],
    when: When,
    owner: Handle | None = None,
    option: str = "time",
    **args: Any,
) -> None:
    """Puts a batch into the order of time, if its columns have one. `owner` is its model or its stream.

    `option` is the keyword that named the time, and `args` has more fields of the engine's arrangeArgs.
    """
    for name in when.keys() - {"time", "every", "dates"}:
        raise OptionError(f"there is no option {name!r}")
    given = {name: str(value) for name, value in when.items() if value is not None}
    if not batch.steps or not unused and not given and owner is None:
        return
    number, request = owner.number if owner else 0, given | {"columns": list(columns), "unused": list(unused), "option": option}
    heads, arrays = [], list[Array | None]()
    for name in call(b"time_candidates", number, request):
        if name not in columns:
            raise DataError(f'column "{name}" is not in the data, whose columns are {list(columns)[:12]}')
        if len(columns[name]) != batch.steps:
            raise DataError(f'column "{name}" has {len(columns[name])} rows, and the others have {batch.steps}')
        head, own = _kind(columns[name], name)
        heads.append(head)
        arrays += own
    order = None if batch.order is None else packed(batch.order, np.intp)
    reply = call(
        b"arrange", number, batch.layout | args | {"when": request, "candidates": heads}, [*batch.arrays, order, *arrays]
    )
    batch.warnings = reply["warnings"]
    if "handle" in reply:
        batch.arranged, batch.timing = Handle(reply["handle"]), reply["timing"]
        if "steps" in reply:
            _adopt(batch, batch.arranged, reply["steps"], reply["sequences"])


def _adopt(batch: "Batch", arranged: Handle, steps: int, sequences: int) -> None:
    def room(values: Array | None) -> Array | None:
        return None if values is None else np.empty((steps, values.size // batch.steps), values.dtype)

    rows, kept, lengths = np.empty(steps, np.intp), np.empty(sequences, np.intp), np.empty(sequences, np.intp)
    numbers, codes = room(batch.numbers), room(batch.codes)
    arranged(b"fill_arranged", None, [rows, kept, numbers, codes, lengths])
    if sequences < batch.sequences:
        names = batch.layout.get("names") or [str(number + 1) for number in range(batch.sequences)]
        batch.layout["names"] = [names[sequence] for sequence in kept]
    batch.rows, batch.steps, batch.numbers, batch.codes, batch.lengths = batch.steps, steps, numbers, codes, lengths
    batch.order = rows if batch.order is None else np.where(rows < 0, rows, batch.order[rows])


def typed(texts: Sequence[str]) -> Array:
    """The engine's times as numbers or dates, where they are those."""
    if all(text.lstrip("-").replace(".", "", 1).isdigit() for text in texts):
        return np.array(texts).astype(np.float64 if any("." in text for text in texts) else np.int64)
    if all(len(text) > len("2024-01-31 09:30:00") and text[-6] in "+-" for text in texts):
        return np.array([_zoned(text) for text in texts], object)
    try:
        return np.array(texts, "datetime64[us]")
    except ValueError:  # a quarter, or a time of day
        return np.array(texts)


def _zoned(text: str) -> datetime.datetime:
    return datetime.datetime.strptime(text, "%Y-%m-%d %H:%M:%S.%f%z" if "." in text else "%Y-%m-%d %H:%M:%S%z")
