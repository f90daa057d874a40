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

    def add(self, name: str, numeric: bool, covariate: bool) -> None:
        (self.numbers if numeric else self.symbols).append(name)
        if not covariate:
            self.explained.add(name)


def _blocks(columns: Columns) -> Iterator[dict[str, Any]]:
    """Each block as a dict, with either the text that the engine parses or a list of names."""
    if isinstance(columns, Mapping):
        columns = [{"columns": names, "family": family} for names, family in columns.items()]
    for column in [columns] if isinstance(columns, str) else columns or ():
        block = dict(column) if isinstance(column, Mapping) else {"columns": column}
        names = block.pop("columns", ())
        if isinstance(names, str):
            block["text"] = names
        else:
            block["columns"] = [str(name) for name in (names if isinstance(names, Sequence) else [names])]
        yield block | {"covariates": _listed(block.get("covariates"))}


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
    fit = _fit_options(states, options)
    fit["covariates"] = _listed(fit.get("covariates"))
    fit["shared"] = {name: fit.pop(name) for name in call(b"family_options") if name in fit and name != "covariates"}
    fit["shared"]["covariates"] = _listed(fit.pop("regress", None))
    table = {"columns": list(available), "time": time, "sequence": fit.get("sequence")}
    model = init.model.number if init and init.model else 0
    selected = call(b"select_columns", model, table | {"blocks": list(_blocks(columns)), "options": fit})
    fit["blocks"] = selected["blocks"]
    fit["covariates"] = selected["covariates"]
    fit["shared"]["covariates"] = selected["regress"]

    asked = Request(fit, [], [], set())
    for field in init.fields if init else ():
        asked.add(field.name, field.symbols is None, field.given)
    for column in selected["columns"] or ():
        name = column["name"]
        if name not in available:
            raise no_column(name, available)
        numeric = column["kind"] == "numbers" if column["kind"] else holds_numbers(name)
        asked.add(name, numeric, column["covariate"])
    return asked
