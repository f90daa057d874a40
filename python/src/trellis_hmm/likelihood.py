"""The log-likelihood and its gradient, for optimisers and samplers."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _columns, _queries, _time
from ._bridge import Floats, Handle, packed
from ._data import columns_of, gather
from ._request import request
from .errors import DataWarning, OptionError
from .model import Model

_OPTIONS = ("labels", "unlabelled_weight", "weights", "keep", "start", "end", "ties", "hold", "priors")


class Likelihood:
    """The log-likelihood of some data, as a function of a model's free parameters.

    Their list never changes, and they have no constraints: a positive number appears as its log, for example.
    Declared zeros and held parameters are not among them. An array may be read in place, so the data must not
    change while the likelihood is in use.
    """

    def __init__(
        self,
        model: Model,
        data: object,
        *,
        sequence: str | None = None,
        lengths: object = None,
        time: str | None = None,
        every: str | float | None = None,
        dates: str | None = None,
        **options: Any,
    ) -> None:
        """`options` are labels, unlabelled_weight, weights, keep, start, end, ties, hold and priors, as for `fit`."""
        if not isinstance(model, Model):
            raise OptionError(f"model is a {type(model).__name__}, and must be a Model")
        for name in options:
            if name not in _OPTIONS:
                raise OptionError(f"a likelihood has no option {name!r}; it takes {', '.join(_OPTIONS)}")
        schema = model._schema
        found = columns_of(data, model.columns)
        named = [time, schema.time, options.get("labels"), options.get("weights")]
        sequence = schema.sequence_in(found, sequence, lengths, named)
        options["sequence"] = sequence
        asked = request(found, lambda name: _columns.holds_numbers(found[name]), None, None, schema, options, time)
        batch = gather(found, asked.numbers, asked.symbols, sequence, lengths)
        every_column = _time.with_index(data, found)
        unused = [name for name in every_column if name != sequence and name not in asked.explained]
        when = {"time": time, "every": every, "dates": dates}
        _time.arrange(batch, every_column, unused, when, model._handle, fit=asked.options)
        for warning in batch.warnings or ():
            warnings.warn(warning, DataWarning, stacklevel=2)

        chosen = {name: asked.options[name] for name in _OPTIONS if name in asked.options}
        number, names, values = _queries.ask(model._handle, b"likelihood", batch, options=chosen)
        self._handle = Handle(number, holds=batch)
        self._values: Floats = np.array(values, np.float64)
        #: The names of the free parameters, such as "volume.mean[s1]" and "log transition[s1][s2]".
        self.names: tuple[str, ...] = tuple(names)

    def __repr__(self) -> str:
        return f"<trellis_hmm.Likelihood of {len(self.names)} free parameters>"

    @property
    def values(self) -> Floats:
        """A copy of the free parameters of the model that the likelihood was made from."""
        return self._values.copy()

    def __call__(self, values: ArrayLike) -> tuple[float, Floats]:
        """The log-likelihood at these values, and its gradient. Both include the log of any prior."""
        gradient = np.empty(len(self.names))
        loglik = self._handle(b"gradient", None, [_vector(values), gradient])
        return float(loglik), gradient

    def negative(self, values: ArrayLike) -> tuple[float, Floats]:
        """Minus the log-likelihood and its gradient, for `scipy.optimize.minimize(..., jac=True)`."""
        loglik, gradient = self(values)
        return -loglik, -gradient

    def model(self, values: ArrayLike) -> Model:
        """The model at these values."""
        return Model._of(Handle(self._handle(b"model_at", None, [_vector(values)])))


def _vector(values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:
        raise OptionError("the values must be a flat list of real numbers, and these are ragged") from None
    if array.ndim != 1 or array.dtype.kind not in "fiu":
        raise OptionError(
            f"the values must be a flat list of real numbers, and these are {array.dtype} in the shape {array.shape}"
        )
    return packed(array)
