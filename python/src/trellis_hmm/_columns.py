"""One column of any library, as numbers or as codes."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ._bridge import Array, call, packed
from .errors import DataError

MISSING = -1
#: From here on, neighbouring integers are one float.
_EXACT_IN_FLOATS = 2**53
#: The engine spells these, so that they are the same symbols as in a file.
_RESPELT = (bool, np.bool_, datetime.datetime, datetime.time, np.datetime64)


def as_array(values: object, what: str = "the data") -> Array:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    if type(getattr(values, "dtype", None)).__name__.endswith("Int128"):  # Polars cannot give these to numpy
        return _objects(values)
    try:
        array = np.asarray(values)
        # numpy would spell the NaN in ["a", nan] as text.
        return np.asarray(values, object) if array.dtype.kind == "U" and isinstance(values, Sequence) else array
    except ValueError:
        raise DataError(f"{what} have rows of different lengths; join sequences end to end, and give their lengths") from None


def as_exact(values: Any) -> Array:
    """`as_array` for symbols and keys. numpy makes floats of integers and booleans that have a gap among them."""
    array = as_array(values)
    if array.dtype != np.float64 or isinstance(values, np.ndarray):
        return array
    has_booleans = isinstance(values, Sequence) and not {bool, np.bool_}.isdisjoint(map(type, values))
    return _objects(values) if has_booleans or (np.abs(array) >= _EXACT_IN_FLOATS).any() else array


def _objects(values: Any) -> Array:
    if hasattr(values, "to_pylist"):  # pyarrow
        return np.array(values.to_pylist(), object)
    return np.array(values.to_list() if hasattr(values, "to_list") else values, object)


def library_of(column: object) -> str:
    return type(column).__module__.partition(".")[0]


def has_zone(column: Any) -> bool:
    """Whether a Polars or pyarrow column holds instants, which numpy gets in UTC and without their zone."""
    arrow_type = getattr(column, "type", None)
    arrow_type = getattr(arrow_type, "value_type", arrow_type)
    return bool(getattr(getattr(column, "dtype", None), "time_zone", None) or getattr(arrow_type, "tz", None))


def take(column: Any, rows: Array) -> Any:
    """Some rows of a column, unchanged, for a table of results. They are an array, or a series for a Polars series."""
    library = library_of(column)
    if library == "polars":
        return column.gather(rows)
    if has_zone(column):
        return _objects(column.take(rows))
    values = as_exact(column.take(rows)) if library in ("pandas", "pyarrow") else as_exact(column)[rows]
    if values.dtype != object or set(map(type, values)) not in ({str}, {int}):
        return values
    typed = np.array(values.tolist())
    return values if typed.dtype.kind == "f" else typed


def is_missing(value: object) -> bool:
    try:
        return value is None or bool(value != value or value == "")
    except TypeError:  # pandas.NA has no truth value
        return True


def holds_numbers(column: Any) -> bool:
    """Whether fitting should take the column as numbers, if nobody says."""
    if str(getattr(column, "dtype", "")) == "category":
        return False
    values = as_exact(column)
    if values.dtype.kind != "O":
        return values.dtype.kind not in "USb"
    return not any(isinstance(value, str | bytes | bool | np.bool_) and value != "" for value in values.tolist())


def numbers(values: Array, what: str) -> Array:
    """float64, with NaN for what is missing."""
    if values.dtype.kind in "fiub":
        return packed(values)
    if values.dtype.kind not in "OUS":
        raise DataError(f"{what} holds {values.dtype}, where real numbers belong")
    out = np.empty(values.shape)
    for at, value in enumerate(values.ravel().tolist()):
        try:
            out.flat[at] = np.nan if is_missing(value) else float(value)
        except (TypeError, ValueError, OverflowError):
            raise DataError(f"{what} has {value!r} at row {at * len(values) // values.size}, where a number belongs") from None
    return out


def _printed(value: object) -> str:
    """All the digits that the value's own type holds. A whole number is the same symbol in a column of floats."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.float32 | np.float16):
        return np.format_float_positional(np.float32(value), trim="-")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, Decimal):
        return format(value, "f")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def spellings(values: Sequence[object], utc: bool = False) -> list[str]:
    """Each value as the command reads it from a typed file, or "" if it is missing. `utc` says that numpy's times are in UTC."""
    texts = ["" if is_missing(value) else _printed(value) for value in values]
    typed = [i for i, value in enumerate(values) if isinstance(value, _RESPELT) and texts[i]]
    if typed:
        zone = "Z" if utc else ""
        respelt = call(b"spell", args=[texts[i] + zone for i in typed])
        for i, text in zip(typed, respelt, strict=True):
            texts[i] = text
    return texts


def spell(value: object) -> str:
    return spellings([value])[0]


def distinct(values: Array, what: str) -> tuple[list[Any], Array]:
    """The different values, and each row's index among them. Numbers are sorted; the rest keep their order."""
    if values.dtype.kind in "fiumM":
        found, index = np.unique(values, return_inverse=True)
        keeps_type = values.dtype.kind in "mM" or values.dtype.type in (np.float16, np.float32)
        return list(found) if keeps_type else found.tolist(), index
    rows = values.tolist()
    try:
        table = {value: code for code, value in enumerate(dict.fromkeys(rows))}
    except TypeError as error:
        raise DataError(f"{what} holds a value that cannot be a symbol: {error}") from None
    return list(table), np.fromiter(map(table.__getitem__, rows), np.intp, len(rows))


def recode(texts: Sequence[str], index: Array) -> tuple[list[str], Array]:
    """An alphabet and int32 codes, from each row's index among some texts. An empty text is missing."""
    alphabet: dict[str, int] = {}
    table = [alphabet.setdefault(text, len(alphabet)) if text else MISSING for text in texts]
    return list(alphabet), np.array(table, np.int32)[index]


def coded(column: object, what: str) -> tuple[list[str], Array]:
    """A column's alphabet, and its int32 codes."""
    found, index = distinct(one_list(as_exact(column), what), what)
    return recode(spellings(found, has_zone(column)), index)


def one_list(values: Array, what: str) -> Array:
    if values.ndim != 1:
        raise DataError(f"{what} must be one list of values, and has the shape {values.shape}")
    return values


def as_codes(values: Array, symbols: int) -> Array | None:
    """The values themselves as int32, if they are all integers from 0 to symbols - 1."""
    kind = values.dtype
    if kind.kind not in "iu" or not kind.isnative or values.size == 0:
        return None
    # Read as unsigned, a negative number is huge, so one pass checks both ends.
    limit = min(symbols, 1 << (8 * kind.itemsize - 1))
    return packed(values, np.int32) if values.view(f"u{kind.itemsize}").max() < limit else None
