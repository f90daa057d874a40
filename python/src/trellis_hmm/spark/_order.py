"""The order of a column of text."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa

from .. import _time
from .._bridge import Array
from .._data import Batch


def _number(text: str) -> Decimal | None:
    """A Decimal, since a float would make neighbours of 19 digits equal."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def sort_values(texts: Sequence[str]) -> list[Decimal | None]:
    """The value by which each text is ordered. None leaves it in Spark's order, which is that of its letters."""
    return [_number(text) for text in texts]


def _date_ranks(texts: pa.Array, name: str, dates: str | None) -> Array | None:
    """The rank from 1 of each of some different texts, if they are dates."""
    batch = Batch(len(texts), np.zeros(len(texts)), layout={"numbers": [name]})
    _time.arrange(batch, {name: texts}, [], {"time": name, "dates": dates}, onlydates=True)
    return batch.in_row_order(np.arange(1, len(texts) + 1)) if batch.arranged else None


def text_ranks(column: pa.ChunkedArray, name: str, dates: str | None) -> Array:
    """Each row's rank from 1 among the values of a column without nulls, or 0 if it has no value."""
    encoded = column.combine_chunks().dictionary_encode()
    by_date = _date_ranks(encoded.dictionary, name, dates)
    if by_date is not None:
        return np.asarray(by_date[np.asarray(encoded.indices)])
    values = sort_values(encoded.dictionary.to_pylist())
    ordered = sorted({value for value in values if value is not None})
    ranks: dict[Decimal | None, int] = {value: rank for rank, value in enumerate(ordered, 1)}
    table = np.array([ranks.get(value, 0) for value in values])
    return table[np.asarray(encoded.indices)]
