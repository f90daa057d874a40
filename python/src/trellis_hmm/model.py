"""A model, and the questions that it answers."""

import json
import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _frames, _queries, _time
from ._bridge import Array, Floats, Handle, call, count, encode, raw, write_file
from ._columns import spell, take
from ._data import Batch, Field, Schema, columns_of, gather
from .errors import ModelError, OptionError
from .pages import Lesson, Page
from .path import Path
from .stream import Stream


def _loaded(text: str | bytes) -> Handle:
    return Handle(call(b"load", arrays=[raw(text)]))


class Model:
    """A checked hidden Markov model. It never changes, threads may share it, and it pickles.

    `data` is a pandas or Polars frame, a dict of columns, or an array of steps × `columns`. Rows that share a value
    in the column `sequence` are one sequence; or `lengths` cuts the rows into sequences. None and NaN are missing values.
    Dates that are named like a time order each sequence's rows. The keywords `time`, `every` and `dates` say more.
    A table comes back as a frame of the data's library, or else as a dict of arrays.
    """

    _held: "tuple[Model, str] | None" = None

    def __init__(self, spec: Mapping[str, Any] | None = None, /, **fields: object) -> None:
        """Takes the fields of a model file, as a dict or as keywords. Arrays may stand for lists."""
        try:
            text = encode({"format": "trellis/1", **(spec or {}), **fields})
        except OptionError as error:
            raise ModelError(*error.args) from None
        self._adopt(_loaded(text))

    def _adopt(self, handle: Handle) -> "Model":
        description = handle(b"describe")
        fields = [Field(**field) for field in description["numbers"] + description["symbols"]]
        self._handle, self._schema = handle, Schema(fields, description["sequence"], model=handle)
        self._schema.time, self._schema.every = description["time"], description["every"]
        self._residuals: list[str] = description["residuals"] or []
        #: The states' names. Results number them in this order.
        self.states: tuple[str, ...] = tuple(description["states"])
        #: The `fit` field of the model file, if the model was fitted.
        self.summary: dict[str, Any] | None = description["summary"]
        return self

    @classmethod
    def _of(cls, handle: Handle) -> "Model":
        return cls.__new__(cls)._adopt(handle)

    def _timed(self, timing: Mapping[str, Any] | None, warnings: Sequence[str]) -> "Model":
        """The model with the timing of its training data, if they had one, and with any doubts about it in its summary."""
        if timing is None:
            return self
        return self._of(Handle(self._handle(b"with_timing", {"timing": timing, "warnings": warnings})))

    def __reduce__(self) -> tuple[Any, ...]:
        return (Model.held_to, self._held) if self._held else (Model.from_json, (self.to_json(),))

    def __repr__(self) -> str:
        return f"<trellis_hmm.Model with states {list(self.states)} over {self.columns}>"

    @classmethod
    def from_json(cls, text: str | bytes) -> "Model":
        """Reads the text of a model file."""
        return cls._of(_loaded(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Reads a model file."""
        return cls.from_json(pathlib.Path(path).read_bytes())

    def to_json(self) -> str:
        """The text of the model file."""
        return str(self._handle(b"save"))

    def to_dict(self) -> dict[str, Any]:
        """A copy of the model file's fields. `Model` takes them back."""
        return dict(json.loads(self.to_json()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file atomically: a failure leaves an existing one as it was."""
        write_file(path, self.to_json())

    @property
    def columns(self) -> list[str]:
        """The columns that data must have, in the order that an array has them: numbers, then symbols."""
        return list(self._schema.columns)

    def held_to(self, labels: str) -> "Model":
        """The model with one more column, which names each row's state where that is known.

        Its queries allow only the paths that agree.
        """
        model = self._of(Handle(self._handle(b"held_to", labels)))
        model._held = self, labels
        return model

    def long_run_shares(self) -> Floats:
        """The share of time that each state holds in the limit."""
        return _queries.long_run(self._handle, len(self.states))[0]

    def expected_stays(self) -> Floats:
        """The mean number of steps that each state lasts."""
        return _queries.long_run(self._handle, len(self.states))[1]

    def score(self, data: object, *, sequence: str | None = None, lengths: object = None, **when: Any) -> float:
        """The log-likelihood of all the data."""
        return float(_queries.score(self._handle, self._schema.read(data, sequence, lengths, when))[0])

    def scores(self, data: object, *, sequence: str | None = None, lengths: object = None, **when: Any) -> Any:
        """A table of each sequence's log-likelihood: sequence, loglik."""
        batch = self._schema.read(data, sequence, lengths, when)
        return _frames.table(data, {"sequence": batch.names, "loglik": _queries.score(self._handle, batch)[1:]})

    def decode(
        self,
        data: object,
        *,
        sequence: str | None = None,
        lengths: object = None,
        posterior: bool = False,
        max_delay: int | None = None,
        **when: Any,
    ) -> Path:
        """The most probable path. Ties go to the lowest state.

        `posterior` takes each row's most probable state alone. `max_delay` answers each row from the best path
        at most so many rows later, as a live decoder would.
        """
        batch, logprob = self._schema.read(data, sequence, lengths, when), None
        if max_delay is None:
            scores, steps = _queries.path(self._handle, b"decode_posterior" if posterior else b"decode", batch)
            logprob = None if posterior else float(scores[0])
        elif posterior:
            raise OptionError("give posterior or max_delay, not both")
        else:
            steps = np.empty(batch.steps, np.int32)
            _queries.ask(self._handle, b"delayed", batch, steps, None, delay=count("max_delay", max_delay))
        return Path(logprob, steps, self.states, batch, data)

    def best_paths(self, data: object, k: int, *, sequence: str | None = None, **when: Any) -> list[Path]:
        """The k most probable paths of one sequence, the best first. There are fewer if no more are possible."""
        batch = self._schema.read(data, sequence, None, when)
        paths = np.empty((count("k", k), batch.steps), np.int32)
        logprobs = _queries.ask(self._handle, b"best_paths", batch, paths, count=k)
        return [Path(logprob, paths[i], self.states, batch, data) for i, logprob in enumerate(logprobs)]

    def draw_paths(
        self, data: object, k: int, *, sequence: str | None = None, lengths: object = None, seed: int = 1, **when: Any
    ) -> list[Path]:
        """k paths, each drawn with its probability given the data."""
        batch = self._schema.read(data, sequence, lengths, when)
        paths = np.empty((count("k", k), batch.steps), np.int32)
        _queries.ask(self._handle, b"draw_paths", batch, paths, count=k, seed=count("seed", seed, 0))
        return [Path(None, steps, self.states, batch, data) for steps in paths]

    def _probabilities(self, data: object, batch: Batch, probs: Floats) -> Any:
        return _frames.probabilities(data, self.states, batch.in_row_order(probs))

    def filter(self, data: object, *, sequence: str | None = None, lengths: object = None, **when: Any) -> Any:
        """P(state | the rows so far): a frame of p_<state> for a frame, and otherwise an array of rows × states."""
        batch = self._schema.read(data, sequence, lengths, when)
        return self._probabilities(data, batch, _queries.posteriors(self._handle, b"filter", batch, len(self.states))[1])

    def smooth(
        self, data: object, *, sequence: str | None = None, lengths: object = None, lag: int | None = None, **when: Any
    ) -> Any:
        """P(state | the whole sequence), or given the rows up to `lag` steps later. It is shaped as `filter`'s."""
        batch = self._schema.read(data, sequence, lengths, when)
        if lag is None:
            _, probs = _queries.posteriors(self._handle, b"smooth", batch, len(self.states))
        else:
            probs = np.empty((batch.steps, len(self.states)))
            _queries.ask(self._handle, b"delayed", batch, None, probs, delay=count("lag", lag, 0))
        return self._probabilities(data, batch, probs)

    def stream(self, checkpoint: str | bytes | None = None) -> Stream:
        """A live filter that has seen nothing, or that goes on from a checkpoint's text."""
        return Stream(self, checkpoint)

    def residuals(self, data: object, *, sequence: str | None = None, lengths: object = None, **when: Any) -> Any:
        """`Stream.residuals`, from the start of each sequence."""
        return self.stream().residuals(data, sequence=sequence, lengths=lengths, **when)

    def forecast(
        self,
        data: object,
        steps: int = 1,
        *,
        quantiles: Sequence[float] = (0.05, 0.5, 0.95),
        sequence: str | None = None,
        lengths: object = None,
        **when: Any,
    ) -> Any:
        """`Stream.forecast`, after these data."""
        stream = self.stream()
        stream._take(b"push", data, sequence, lengths, when)
        return stream.forecast(steps, quantiles)

    def evaluate(
        self,
        data: object,
        labels: str,
        *,
        sequence: str | None = None,
        lengths: object = None,
        posterior: bool = False,
        **when: Any,
    ) -> dict[str, Any]:
        """Compares `decode` with a column of true states. The result has `accuracy`, and `confusion`: `labels` × `states`."""
        batch = self._schema.read(data, sequence, lengths, when, labels)
        return dict(_queries.ask(self._handle, b"evaluate", batch, labels=labels, posterior=posterior))

    def report(
        self,
        data: object,
        *,
        sequence: str | None = None,
        lengths: object = None,
        time: str | None = None,
        title: str = "",
        order_by: str | None = None,
        **when: Any,
    ) -> Page:
        """The states drawn on the data, with checks of the fit. `time` only labels the axis, and `order_by` orders."""
        batch = self._schema.read(data, sequence, lengths, when | {"time": order_by}, time, option="order_by")
        return Page(_queries.ask(self._timed(batch.timing, ())._handle, b"report", batch, title=title, axis=time))

    def explain(
        self,
        data: object,
        *,
        sequence: str | None = None,
        lengths: object = None,
        pick: object = "",
        first: int = 1,
        steps: int = 12,
        digits: int = 5,
        **when: Any,
    ) -> Lesson:
        """Works through the algorithms on the sequence named `pick`, or on the first, for so many steps from `first`."""
        window = {"sequence": spell(pick), "from": first, "steps": steps, "digits": digits}
        return Lesson(*_queries.ask(self._handle, b"explain", self._schema.read(data, sequence, lengths, when), **window))

    def sample(self, steps: int, *, seed: int = 1) -> dict[str, Array]:
        """Makes up one sequence: a dict of `true_state` and the model's columns."""
        drawn = self._room(count("steps", steps))
        self._handle(b"sample", count("seed", seed, 0), drawn)
        return self._made_up(*drawn)

    def simulate(self, like: object, *, sequence: str | None = None, lengths: object = None, seed: int = 1, **when: Any) -> Any:
        """`sample` as a table with the sequences and the covariates of `like`, whose other columns are not read."""
        given, columns = Schema([f for f in self._schema.fields if f.given], ""), columns_of(like, self.columns)
        sequence = self._schema.sequence_in(columns, sequence, lengths, [when.get("time"), self._schema.time])
        # Without covariates, any column tells the number of rows.
        batch = gather(
            columns,
            given.numbers,
            list(given.alphabets if given.columns else columns)[: len(given.columns) or 1],
            sequence,
            lengths,
        )
        self._schema.arrange(batch, _time.with_index(like, columns), sequence, when)
        drawn = self._room(batch.steps)
        _queries.ask(self._handle, b"simulate", batch, *drawn, seed=count("seed", seed, 0))
        keys = {sequence: take(columns[sequence], np.arange(batch.steps))} if sequence else {}
        return _frames.table(like, keys | self._made_up(*map(batch.in_row_order, drawn)), by_row=True)

    def _room(self, steps: int) -> tuple[Array, Array, Array]:
        numbers = sum(f.symbols is None for f in self._schema.fields)
        return _queries.room_for_sample(steps, numbers, len(self._schema.fields) - numbers)

    def _made_up(self, states: Array, numbers: Array, codes: Array) -> dict[str, Array]:
        columns = zip(self._schema.fields, [*numbers.T, *codes.T], strict=True)
        named = {f.name: values if f.symbols is None else np.array(f.symbols)[values] for f, values in columns}
        return {"true_state": np.array(self.states)[states]} | named
