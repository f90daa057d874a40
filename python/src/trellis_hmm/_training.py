"""How hmmlearn's classes fit: plain EM if any parameter is given, or else a search."""

import itertools
import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _job, _queries
from ._bridge import Array, Handle, count
from ._data import Batch
from ._estimator import Unset
from .errors import ImpossibleError, OptionError

if TYPE_CHECKING:
    from .base import BaseHMM

_log = logging.getLogger("trellis_hmm")

# Programs filter their logs by these two messages, so they are worded as hmmlearn prints them.
_OVERWRITTEN = (
    "Even though the %r attribute is set, it will be overwritten during initialization because 'init_params' contains %r"
)
_TOO_FEW = "Fitting a model with %d free scalar parameters with only %d data points will result in a degenerate solution."


def rough(states: int) -> dict[str, Any]:
    """The options of a search that only makes a start, and need not be thorough. Many states cost more for each start."""
    return {"starts": max(4, 72 // states), "max_iterations": 50, "no_floors": True}


def fit(hmm: "BaseHMM", X: Array, lengths: object) -> None:
    count("n_components", hmm.n_components), count("n_iter", hmm.n_iter, 0)
    given = _given(hmm)
    hmm._survey(X, hmm._features() if next(iter(hmm._emissions)) in given else None)
    batch = hmm._batch(X, lengths)
    if (free := hmm._free_parameters()) > X.size:
        _log.warning(
            _TOO_FEW,
            free,
            X.size,
        )
    hmm.monitor_._reset()
    if not given:
        _search(hmm, batch)
        return
    if missing := "".join(set(hmm._attributes) - given):
        _complete(hmm, batch, missing)
    _iterate(hmm, batch)


def _given(hmm: "BaseHMM") -> set[str]:
    present = {letter: name for letter, name in hmm._attributes.items() if getattr(hmm, name, None) is not None}
    for letter, name in present.items():
        if letter in hmm.init_params:
            _log.warning(_OVERWRITTEN, name.lstrip("_"), letter)
    return set(present) - set(hmm.init_params)


def _assign(hmm: "BaseHMM", parameters: dict[str, Array], letters: str) -> None:
    for letter, value in parameters.items():
        if letter in letters:
            setattr(hmm, hmm._attributes[letter], value)


def spread(name: str, prior: object, shape: tuple[int, ...]) -> Array:
    """A prior in its whole shape."""
    try:
        return np.broadcast_to(np.asarray(prior, float), shape)
    except (TypeError, ValueError):
        raise OptionError(f"{name} must be a number, or numbers that broadcast to the shape {shape}") from None


def pseudocounts(name: str, prior: Any, shape: tuple[int, ...]) -> Array | None:
    """What a Dirichlet prior adds to the counts, if anything."""
    return None if isinstance(prior, float | int) and prior == 1 else spread(name, prior, shape) - 1


def _rules(hmm: "BaseHMM", plain: bool) -> dict[str, Any]:
    n, prior = hmm.n_components, hmm._prior(plain)
    held = {
        letter: "0." + (field if field in hmm._table_shapes() else "SD").lower() for letter, (_, field) in hmm._emissions.items()
    }
    hold = [name for letter, name in (held | {"s": "start", "t": "transition"}).items() if letter not in hmm.params]
    weighty = any(table is not None and np.count_nonzero(table) for name, table in prior.items() if name != "mean")
    priors = {
        "start": pseudocounts("startprob_prior", hmm.startprob_prior, (n,)),
        "transition": pseudocounts("transmat_prior", hmm.transmat_prior, (n, n)),
        "blocks": [prior] if weighty else None,  # any prior keeps a search from sorting its states
    }
    return {"hold": hold, "priors": priors, "start": "free", "no_floors": True, "keep": np.ravel(hmm.keep)}


def _limits(hmm: "BaseHMM") -> dict[str, Any]:
    limits: dict[str, Any] = {}
    if not isinstance(hmm.n_iter, Unset):
        limits["max_iterations"] = hmm.n_iter or -1
    if not isinstance(hmm.tol, Unset) and 0 < hmm.tol < np.inf:
        limits["tolerance"] = hmm.tol
    return limits


def _iterate(hmm: "BaseHMM", batch: Batch) -> None:
    """The loop is here because the monitor, which users subclass, says when it ends."""
    model, rules = hmm._model(), _rules(hmm, plain=True)
    try:
        for _ in range(hmm.n_iter):
            number, loglik = _queries.ask(model, b"reestimate", batch, options=rules)
            model = Handle(number)
            hmm.monitor_.report(loglik)
            if hmm.monitor_.converged:
                break
    finally:  # Ctrl-C keeps the iterations so far
        _assign(hmm, hmm._parameters(model), hmm.params)


def _start_search(hmm: "BaseHMM", batch: Batch, options: dict[str, Any]) -> Handle:
    request = {"states": hmm.n_components, "blocks": [hmm._fit_block()], "seed": hmm._search_seed(), "keep": np.ravel(hmm.keep)}
    return _job.start(replace(batch, layout=hmm._layout()), request | options, None)


def _search(hmm: "BaseHMM", batch: Batch) -> None:
    """Fits everything. Nothing was given, so there is nothing for `params` to hold, but for an even start."""
    monitor, letters = hmm.monitor_, "".join(hmm._attributes)
    options: dict[str, Any] = _limits(hmm) | {"hold": [], "start": "free" if "s" in hmm.params else "uniform"}
    stand_in = hmm._searchable(batch)
    job = _start_search(hmm, stand_in, _rules(hmm, plain=False) | options)
    if stand_in is not batch:
        _assign(hmm, hmm._parameters(_job.finish(job)), letters)
        job = _job.start(batch, _rules(hmm, plain=True) | options, hmm._check())
    model = _job.finish(job, lambda p: monitor.report(p.loglik) if p.stage == "finishing" else None)
    _assign(hmm, hmm._parameters(model), letters)
    summary = model(b"describe")["summary"]
    if not monitor.history:
        monitor.report(summary["loglik"])
    monitor.iter, monitor._verdict = summary["iterations"], summary["converged"]
    _job.warn(summary, stacklevel=4)


def _complete(hmm: "BaseHMM", batch: Batch, missing: str) -> None:
    """Sets the parameters that were not given. A search places the states; in all else they begin alike."""
    n, place, stand_in = hmm.n_components, next(iter(hmm._emissions)), hmm._searchable(batch)
    _assign(hmm, {"s": np.full(n, 1 / n), "t": np.full((n, n), 1 / n)}, missing)
    onward = n > 1 and not np.tril(hmm._checked("t", (n, n)), -1).any()
    guesses = hmm._guesses(stand_in, missing.replace(place, "") if onward else missing)
    _assign(hmm, guesses, missing)
    if place in missing:
        if place not in guesses:
            options = rough(n) | {"topology": "left-to-right" if onward else ""}
            guesses = hmm._parameters(_job.finish(_start_search(hmm, stand_in, options)))
        _match(hmm, batch, place, guesses[place])


def _match(hmm: "BaseHMM", batch: Batch, letter: str, rows: Array) -> None:
    """Deals rows out to the states, and swaps pairs while that suits the given parameters better."""

    def score(dealt: Array) -> float:
        _assign(hmm, {letter: dealt}, letter)
        try:
            return float(_queries.score(hmm._check(), batch)[0])
        except ImpossibleError:
            return -np.inf

    best, improved = score(rows), True
    while improved:
        improved = False
        for i, j in itertools.combinations(range(len(rows)), 2):
            swapped = rows.copy()
            swapped[[i, j]] = rows[[j, i]]
            if (loglik := score(swapped)) > best + 1e-3:  # and not by rounding, in a chain that treats them alike
                best, rows, improved = loglik, swapped, True
    _assign(hmm, {letter: rows}, letter)
