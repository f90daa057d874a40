"""Turns a user's arguments into the engine's FitOptions, and the columns to read for them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._bridge import call, count
from ._data import Schema, no_column
from .errors import OptionError

States = int | range | None
Column = str | Sequence[str] | Mapping[str, Any]
Columns = str | Sequence[Column] | Mapping[Any, str | None] | None


@dataclass
class Request:
    options: dict[str, Any]
    numbers: list[str]
    symbols: list[str]
    #: Those of them that are not covariates.
    explained: set[str]


def _blocks(columns: Columns, available: Collection[str]) -> Iterator[dict[str, Any]]:
    if isinstance(columns, Mapping):
        columns = [{"columns": names, "family": family} for names, family in columns.items()]
    for column in [columns] if isinstance(columns, str) else columns or ():
        block = dict(column) if isinstance(column, Mapping) else {"columns": column}
        names = block.get("columns", ())
        if isinstance(names, str):
            # As in the command, a name with a colon or a comma is taken whole where the data have it.
            if names not in available and ":" in names:
                names, _, block["family"] = names.rpartition(":")
            names = [names] if names in available else names.split(",")
        yield block | {"columns": [str(name) for name in (names if isinstance(names, Sequence) else [names])]}


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _fit_options(states: States, options: Mapping[str, Any]) -> dict[str, Any]:
    """Spells as FitOptions does what Python says in its own way."""
    fit: dict[str, Any] = {"seed": 1} | {name: value for name, value in options.items() if value is not None}
    if isinstance(states, range):
        if states.step != 1 or not states:
            raise OptionError(f"states is {states}, and must count up by one, as range(2, 7) does")
        fit |= {"states": states[0], "max_states": states[-1]}
    elif states is not None:
        fit["states"] = count("states", states)
    if "max_iterations" in fit:
        fit["max_iterations"] = count("max_iterations", fit["max_iterations"], 0) or -1
    if isinstance(fit.get("intervals"), bool):
        fit["intervals"] = "information" if fit["intervals"] else ""
    if "keep" in fit:
        fit["keep"] = np.ravel(fit["keep"])
    return fit | {name: _listed(fit[name]) for name in ("end", "hold") if name in fit}


def request(
    available: Collection[str],
    holds_numbers: Callable[[str], bool],
    states: States,
    columns: Columns,
    init: Schema | None,
    options: Mapping[str, Any],
    time: str | None,
) -> Request:
    """`options` holds fields of FitOptions, `regress`, and the options of families, which go to the blocks that take them."""
    known, fit = call(b"families"), _fit_options(states, options)
    symbolic = {f.name: f.symbols is not None for f in init.fields} if init else {}

    def take(name: str, as_symbols: bool | None = None) -> str:
        if name not in available:
            raise no_column(name, available)
        symbolic.setdefault(name, not holds_numbers(name) if as_symbols is None else as_symbols)
        return name

    def take_covariates(names: str | Sequence[str] | None) -> list[str]:
        return [take(name) if name in available else take(name.removesuffix(":categorical"), True) for name in _listed(names)]

    fit["covariates"], regress = take_covariates(fit.get("covariates")), take_covariates(fit.pop("regress", None))
    for role, as_symbols in (("labels", True), ("weights", False)):
        if role in fit:
            take(fit[role], as_symbols)
    roles = [fit.get("sequence") or "", *(time or "").split(",")]
    if columns is None and init is None:
        columns = [name for name in available if name not in roles and name not in symbolic]
        if len(columns) != 1:
            raise OptionError(f"the data have the columns {columns[:12]}; say which to model with columns=")
    fit["shared"] = {name: fit.pop(name) for name in known["options"] if name in fit and name != "covariates"}
    fit["shared"]["covariates"] = regress
    blocks = list(_blocks(columns, available))
    for block in blocks:
        if not set(block["columns"]) <= set(available):
            wanted = {"names": block["columns"], "columns": list(available), "taken": [*roles, *symbolic]}
            block["columns"] = call(b"expand_names", args=wanted)
        for name in block["columns"]:
            take(name, known["symbolic"].get(block.get("family")))
        block["covariates"] = take_covariates(block.get("covariates"))
    numbers, symbols = ([name for name in symbolic if symbolic[name] == kind] for kind in (False, True))
    given = {*fit["covariates"], *regress, *(name for block in blocks for name in block["covariates"])}
    given |= {f.name for f in init.fields if f.given} if init else set()
    return Request(fit | {"blocks": blocks or None}, numbers, symbols, symbolic.keys() - given)
