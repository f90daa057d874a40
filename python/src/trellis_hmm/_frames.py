"""Results as tables, in the library that the data came in."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._bridge import Array


def _library(like: object) -> str | None:
    return next(
        (name for base in type(like).__mro__ if (name := base.__module__.partition(".")[0]) in ("pandas", "polars")), None
    )


def table(like: Any, columns: Mapping[str, Any], by_row: bool = False) -> Any:
    """A pandas or Polars frame if `like` is one, and otherwise a dict of arrays. `by_row` keeps pandas' index."""
    library = _library(like)
    if library == "pandas":
        return sys.modules[library].DataFrame(columns, index=like.index if by_row else None)
    if library == "polars":
        return sys.modules[library].DataFrame({name: _for_polars(column) for name, column in columns.items()})
    return dict(columns)


def _for_polars(column: Any) -> Any:
    """Polars finds the type of objects in a list, but not in an array."""
    return column.tolist() if isinstance(column, np.ndarray) and column.dtype == object else column


def probability_columns(states: Sequence[str], probs: Array) -> dict[str, Array]:
    return {f"p_{state}": column for state, column in zip(states, probs.T, strict=True)}


def probabilities(like: object, states: Sequence[str], probs: Array) -> Any:
    """A frame of p_<state> for a frame, and otherwise the array itself."""
    return table(like, probability_columns(states, probs), by_row=True) if _library(like) else probs
