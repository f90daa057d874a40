"""Learning a model from data in memory."""

import warnings
from typing import Any

from . import _columns, _job, _time
from ._data import columns_of, gather, named_columns
from ._request import Columns, States, request
from .errors import DataWarning, OptionError
from .model import Model


def fit(
    data: object,
    states: States = None,
    *,
    columns: Columns = None,
    sequence: str | None = None,
    lengths: object = None,
    time: str | None = None,
    every: str | float | None = None,
    dates: str | None = None,
    init: Model | None = None,
    progress: _job.Watcher | None = None,
    **options: Any,
) -> Model:
    """Learns a model by Baum-Welch, as the command's fit does. Doubts about it come as a `FitWarning`.

    states: how many to search for. A range picks among them by BIC.
    columns: a list of emission blocks. Each is "NAMES[:FAMILY]", a tuple of names, or a dict of "columns", "family"
        and that family's options. A dict from names to families will do too. A plain array is one block.
    time, every, dates: what orders the rows, and the span between them, as for the command's flags.
    init: a model to climb from, in place of `states` and `columns`.
    progress: called with a `Progress` after each round and iteration.
    options: labels, covariates, covariance, start, hold, priors, intervals, max_iterations, seed, and the others of
        docs/python.md.
    """
    if not isinstance(init, Model | None):
        raise OptionError(f"init is a {type(init).__name__}, and must be a Model; Model.load reads one from a file")
    found = columns_of(data, init.columns if init else None)
    if columns is None and init is None and named_columns(data) is None:
        columns = [tuple(found)]
    schema = init._schema if init else None
    if schema:
        named = [time, schema.time, options.get("labels"), options.get("weights")]
        sequence = schema.sequence_in(found, sequence, lengths, named)
    asked = request(
        found, lambda name: _columns.holds_numbers(found[name]), states, columns, schema, options | {"sequence": sequence}, time
    )
    batch, handle = gather(found, asked.numbers, asked.symbols, sequence, lengths), init._handle if init else None
    every_column = _time.with_index(data, found)
    unused = [name for name in every_column if name != sequence and name not in asked.explained]
    _time.arrange(batch, every_column, unused, {"time": time, "every": every, "dates": dates}, handle, fit=asked.options)
    model = Model._of(_job.finish(_job.start(batch, asked.options, handle), progress))
    model = model._timed({} if time == "" else batch.timing, batch.warnings)
    for warning in () if batch.timing else batch.warnings:
        warnings.warn(warning, DataWarning, stacklevel=2)
    _job.warn(model.summary, stacklevel=2)
    return model
