"""What hmmlearn's five classes share: their attributes as a model in the engine, and its queries."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, TypeVar

import numpy as np

from . import _columns, _queries, _training
from ._bridge import Array, Floats, Handle, call, count, packed
from ._data import Batch, checked_lengths, matrix
from ._estimator import Estimator, not_fitted
from .errors import DataError, ImpossibleError, ModelError, OptionError
from .model import Model
from .monitor import ConvergenceMonitor

__all__ = ["DECODER_ALGORITHMS", "BaseHMM", "ConvergenceMonitor"]

DECODER_ALGORITHMS = frozenset({"viterbi", "map"})

Self = TypeVar("Self", bound="BaseHMM")
RandomState = int | np.integer[Any] | np.random.RandomState | np.random.Generator | None


def _build(start: Array, moves: Array, tables: dict[str, Array], **block: object) -> Handle:
    shapes = [{"field": field, "shape": table.shape} for field, table in tables.items()]
    return Handle(call(b"build", 0, block | {"tables": shapes}, [packed(t) for t in (start, moves, *tables.values())]))


class BaseHMM(Estimator, ABC):
    """X is steps × features. `lengths` cuts its rows into sequences."""

    n_components: int
    startprob_prior: Any
    transmat_prior: Any
    algorithm: str
    random_state: RandomState
    n_iter: int
    tol: float
    verbose: bool
    params: str
    init_params: str
    implementation: str
    n_features: Any
    startprob_: Any
    transmat_: Any
    #: Numbers that a search takes as data, though they look like codes for a missing value, as -999 does.
    keep: Any = ()

    _family: ClassVar[str]
    #: For each letter of `params` that is about emissions, its attribute and the family's field.
    #: The first is the one that tells the states apart.
    _emissions: ClassVar[dict[str, tuple[str, str]]]

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments untouched, as scikit-learn's clone requires."""
        vars(self).update({name: value for name, value in arguments.items() if name not in ("self", "__class__")})
        self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_built"}

    # What each family provides, or may change.

    @abstractmethod
    def _prior(self, plain: bool) -> dict[str, Any]:
        """The block's emission.Prior, for plain EM or for a search."""

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the emission attributes, by letter."""
        return {letter: (self.n_components, self.n_features) for letter in self._emissions}

    def _table_shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the family's tables, by field."""
        return {self._emissions[letter][1]: shape for letter, shape in self._shapes().items()}

    def _tables(self) -> dict[str, Array]:
        return {self._emissions[letter][1]: self._checked(letter, shape) for letter, shape in self._shapes().items()}

    def _from_tables(self, tables: dict[str, Array]) -> dict[str, Array]:
        return {letter: tables[field] for letter, (_, field) in self._emissions.items()}

    def _block(self) -> dict[str, Any]:
        """The block's fields other than its tables."""
        return {"columns": [str(i) for i in range(self.n_features)]}

    def _fit_block(self) -> dict[str, Any]:
        return self._block() | {"family": self._family}

    def _layout(self) -> dict[str, Any]:
        """Names the data's columns for a search, which has no model to name them."""
        return {"numbers": self._block()["columns"]}

    def _free_emissions(self) -> int:
        return sum(math.prod(shape) for shape in self._shapes().values())

    def _read(self, X: object) -> Batch:
        values = _columns.numbers(matrix(X), "X")
        if values.shape[1] != self.n_features:
            raise DataError(f"X has {values.shape[1]} features, and the model has {self.n_features}")
        return Batch(len(values), values)

    def _survey(self, X: Array, features: int | None) -> None:
        """Sets `n_features` before a fit. `features` is that of the parameters which the fit starts from."""
        self.n_features = features or X.shape[1]

    def _searchable(self, batch: Batch) -> Batch:
        """The data, or a stand-in for those that a search would refuse."""
        return batch

    def _guesses(self, batch: Batch, letters: str) -> dict[str, Array]:
        """Starting values for those of the letters that the family has its own way to guess."""
        return {}

    def _observations(self, states: Array, numbers: Floats, codes: Array, seed: int) -> Array:
        return numbers

    # From attributes to the engine, and back.

    @property
    def _attributes(self) -> dict[str, str]:
        return {"s": "startprob_", "t": "transmat_"} | {letter: name for letter, (name, _) in self._emissions.items()}

    def _value(self, letter: str) -> Floats:
        name = self._attributes[letter]
        if (value := getattr(self, name, None)) is None:
            raise not_fitted(f"this {type(self).__name__} has no {name.lstrip('_')}; set it, or call fit")
        try:
            return packed(value)
        except (TypeError, ValueError) as error:
            raise ModelError(f"{name.lstrip('_')} must be an array of numbers: {error}") from None

    def _checked(self, letter: str, shape: tuple[int, ...]) -> Floats:
        value = self._value(letter)
        if value.shape != shape or not value.size:
            raise ModelError(
                f"{self._attributes[letter].lstrip('_')} has the shape {value.shape}, and must have the shape {shape}"
            )
        return value

    def _features(self) -> int:
        return int(self._value(next(iter(self._emissions))).shape[-1])

    def _check(self, start: Floats | None = None) -> Handle:
        """Checks the attributes, and makes a model of them."""
        n = count("n_components", self.n_components)
        chain = self._checked("s", (n,)) if start is None else start, self._checked("t", (n, n))
        self.n_features = getattr(self, "n_features", None) or self._features()
        try:
            return _build(*chain, self._tables(), family=self._family, block=self._block(), symbols=self.n_features)
        except ModelError as error:
            raise self._reworded(error) from None

    def _reworded(self, error: ModelError) -> ModelError:
        fields = {f"emissions[0].{field.lower()}": name.lstrip("_") for name, field in self._emissions.values()}
        message = str(error)
        for field, name in (fields | {"emissions[0].sd": "covars_", "transition": "transmat_", "start": "startprob_"}).items():
            if message.startswith((f"{field}:", f"{field}[")):
                return ModelError(name + message.removeprefix(field))
        return error

    def _settings(self) -> object:
        return self.n_components, getattr(self, "n_features", None)

    def _model(self) -> Handle:
        """The model of the attributes as they are now. They can change in place, so each call compares their bytes."""
        values = [self._value(letter) for letter in ("t", "s", *self._emissions)]
        shapes = [value.shape for value in values]
        key, copies, model = vars(self).get("_built", (None, None, None))
        if key != (self._settings(), shapes) or not all(map(bytearray.__eq__, copies, values)):
            model = self._check()
            self._built = (self._settings(), shapes), [bytearray(value.data) for value in values], model
        assert isinstance(model, Handle)
        return model

    def _parameters(self, model: Handle) -> dict[str, Array]:
        """A model's parameters by letter, shaped as the attributes."""
        chain = {"s": np.empty(self.n_components), "t": np.zeros((self.n_components, self.n_components))}
        tables = {field: np.empty(shape) for field, shape in self._table_shapes().items()}
        model(b"tables", list(tables), [*chain.values(), *tables.values()])
        return chain | self._from_tables(tables)

    def _batch(self, X: object, lengths: object) -> Batch:
        batch = self._read(X)
        batch.lengths = checked_lengths(lengths)
        return batch

    def _seed(self, random_state: RandomState) -> int:
        if random_state is None:
            random_state = np.random.randint(2**31)  # so that np.random.seed has its usual effect
        if isinstance(random_state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(random_state.bytes(8), "little")
        return count("random_state", random_state, 0)

    def _search_seed(self) -> int:
        return 1 if self.random_state is None else self._seed(self.random_state)

    def _free_parameters(self) -> int:
        return self.n_components**2 - 1 + self._free_emissions()

    # hmmlearn's methods.

    def fit(self: Self, X: object, lengths: object = None) -> Self:
        """Learns the parameters that `params` names.

        If any is set that `init_params` does not name, it runs hmmlearn's plain EM from there. Otherwise it searches
        from many starts, to convergence; an `n_iter` that was passed caps each run.
        """
        _training.fit(self, matrix(X), lengths)
        return self

    def score(self, X: object, lengths: object = None) -> float:
        """The log-likelihood, which is -inf for impossible data."""
        try:
            return float(_queries.score(self._model(), self._batch(X, lengths))[0])
        except ImpossibleError:
            return -math.inf

    def score_samples(self, X: object, lengths: object = None) -> tuple[float, Floats]:
        """The log-likelihood, and the states' posterior probabilities at each step."""
        scores, probs = _queries.posteriors(self._model(), b"smooth", self._batch(X, lengths), self.n_components)
        return float(scores[0]), probs

    def predict_proba(self, X: object, lengths: object = None) -> Floats:
        """The states' posterior probabilities at each step."""
        return self.score_samples(X, lengths)[1]

    def decode(self, X: object, lengths: object = None, algorithm: str | None = None) -> tuple[float, Array]:
        """The best path's log-probability, and its states.

        "map" takes each step's most probable state, and gives the sum of those states' probabilities.
        """
        algorithm = algorithm or self.algorithm
        if algorithm not in DECODER_ALGORITHMS:
            raise OptionError(f'algorithm is {algorithm!r}, and must be "viterbi" or "map"')
        scores, states = _queries.path(
            self._model(), b"decode" if algorithm == "viterbi" else b"decode_posterior", self._batch(X, lengths)
        )
        return float(scores[0]), states.astype(np.intp)

    def predict(self, X: object, lengths: object = None) -> Array:
        """The states of `decode`."""
        return self.decode(X, lengths)[1]

    def sample(self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None) -> tuple[Array, Array]:
        """Makes up observations and their states. The first is in `currstate`, if that is given."""
        model, seed = self._model(), self._seed(self.random_state if random_state is None else random_state)
        if currstate is not None:
            if count("currstate", currstate, 0) >= self.n_components:
                raise OptionError(f"currstate is {currstate}, and the states are 0 to {self.n_components - 1}")
            model = self._check(start=np.eye(1, self.n_components, currstate)[0])
        numbers, symbols = (0, 1) if self._family == "categorical" else (self.n_features, 0)
        states, values, codes = _queries.room_for_sample(count("n_samples", n_samples), numbers, symbols)
        model(b"sample", seed, (states, values, codes))
        return self._observations(states, values, codes, seed), states.astype(np.intp)

    def aic(self, X: object, lengths: object = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._free_parameters()

    def bic(self, X: object, lengths: object = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return -2 * self.score(X, lengths) + math.log(self._read(X).steps) * self._free_parameters()

    def get_stationary_distribution(self) -> Floats:
        """The stationary distribution. If there are several, it is the one reached from an even start."""
        n = count("n_components", self.n_components)
        rates = {"Rate": np.ones((n, 1))}  # a model needs some block
        try:
            chain = _build(np.full(n, 1 / n), self._checked("t", (n, n)), rates, family="poisson", block={"columns": ["0"]})
        except ModelError as error:
            raise self._reworded(error) from None
        return _queries.long_run(chain, n)[0]

    def to_model(self) -> Model:
        """The same parameters as a `trellis_hmm.Model`, whose states and columns are named 0, 1, …"""
        return Model._of(self._model())
