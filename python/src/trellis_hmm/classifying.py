"""Choosing a model for each sequence."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _frames
from ._bridge import call
from ._data import Schema
from .errors import OptionError
from .model import Model


def classify(
    data: object,
    models: Mapping[str, Model],
    *,
    priors: Mapping[str, float] | None = None,
    sequence: str | None = None,
    lengths: object = None,
    **when: Any,
) -> Any:
    """A table of each sequence's most probable `class` among the named models, and p_<class>.

    `priors` are weights, and equal by default.
    """
    if not models or priors is not None and set(priors) != set(models):
        raise OptionError("give at least one model, and a prior for each of them or for none")
    names, batch = (
        list(map(str, models)),
        Schema.joint([model._schema for model in models.values()]).read(data, sequence, lengths, when),
    )
    classes = [
        {"name": str(name), "handle": m._handle.number, "prior": priors[name] if priors else 0} for name, m in models.items()
    ]
    best, probs = np.empty(batch.sequences, np.int32), np.empty((batch.sequences, len(models)))
    for warning in call(b"classify", 0, batch.layout | {"classes": classes}, (*batch.arrays, best, probs)) or ():
        warnings.warn(warning, stacklevel=2)
    return _frames.table(
        data, {"sequence": batch.names, "class": np.array(names)[best]} | _frames.probability_columns(names, probs)
    )
