"""The live filter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _frames, _queries, _time
from ._bridge import Floats, Handle, count, raw

if TYPE_CHECKING:
    from .model import Model


class Stream:
    """Follows sequences as their rows arrive. It keeps a belief for each, and none of their rows.

    A sequence goes on wherever its name comes again. Rows without a sequence column belong to the sequence "1".
    Restored from a checkpoint, it leaves out the rows whose times that covers.
    After an error the stream is as it was. It pickles.
    """

    def __init__(self, model: "Model", checkpoint: str | bytes | None = None) -> None:
        self.model, self._handle = model, Handle(model._handle(b"stream"))
        self._like: object = None
        if checkpoint is not None:
            self._handle(b"restore", None, [raw(checkpoint)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Stream, (self.model, self.checkpoint())

    def checkpoint(self) -> str:
        """The beliefs as text, which `Model.stream` and the command's --checkpoint go on from."""
        return str(self._handle(b"checkpoint"))

    def _take(
        self, verb: bytes, data: object, sequence: str | None, lengths: object, when: _time.When, *shapes: tuple[int, ...]
    ) -> tuple[Any, list[Floats]]:
        """Takes rows in. It gives the data that were new, and for each shape an array with one such for each of their rows."""
        batch = self.model._schema.read(data, sequence, lengths, when, stream=self._handle)
        results = [np.empty((batch.steps, *shape)) for shape in shapes]
        if batch.steps or not batch.arranged:
            _queries.ask(self._handle, verb, batch, *results)
        if batch.arranged:
            _queries.ask(self._handle, b"note_times", batch, arranged=batch.arranged.number)
        self._like = data
        return batch.answered(data), [batch.in_row_order(result) for result in results]

    def _monitor(self, data: object, sequence: str | None, lengths: object, when: _time.When) -> tuple[Any, list[Floats]]:
        return self._take(b"push", data, sequence, lengths, when, (len(self.model.states),), ())

    def filter(self, data: object, *, sequence: str | None = None, lengths: object = None, **when: Any) -> Any:
        """Takes rows in, and gives P(state | its sequence so far) for each."""
        new, (probs, _) = self._monitor(data, sequence, lengths, when)
        return _frames.probabilities(new, self.model.states, probs)

    def monitor(self, data: object, *, sequence: str | None = None, lengths: object = None, **when: Any) -> Any:
        """`filter` as a table, with each row's `surprise`: minus its log-density given the rows before it."""
        new, (probs, surprises) = self._monitor(data, sequence, lengths, when)
        return _frames.table(new, _frames.probability_columns(self.model.states, probs) | {"surprise": surprises}, by_row=True)

    def residuals(self, data: object, *, sequence: str | None = None, lengths: object = None, **when: Any) -> Any:
        """Takes rows in, and gives a table of residual_<column>. Under a true model they are independent and standard normal."""
        names = self.model._residuals
        new, (residuals,) = self._take(b"residuals", data, sequence, lengths, when, (len(names),))
        return _frames.table(
            new, {f"residual_{name}": column for name, column in zip(names, residuals.T, strict=True)}, by_row=True
        )

    def observe(self, /, **row: object) -> dict[str, float]:
        """Takes in one row, given by column, and gives each state's probability, or nothing if a checkpoint covers the row."""
        _, (probs, _) = self._monitor({name: [value] for name, value in row.items()}, None, None, {})
        return dict(zip(self.model.states, probs[0].tolist(), strict=True)) if len(probs) else {}

    def scores(self) -> dict[str, float]:
        """Each sequence's log-likelihood so far."""
        reply = self._handle(b"stream_scores")
        return dict(zip(reply["names"] or (), reply["scores"] or (), strict=True))

    def forecast(self, steps: int = 1, quantiles: Sequence[float] = (0.05, 0.5, 0.95)) -> Any:
        """A table of what is expected after each sequence's last row, with the columns of the command's forecast."""
        names = list(self.scores())
        steps = count("steps", steps)
        levels = [float(level) for level in quantiles]
        numbers = np.empty((len(names) * steps, self._handle(b"forecast_width", levels)))
        reply = self._handle(b"forecast", {"names": names, "steps": steps, "levels": levels}, [numbers])
        cells = [np.repeat(names, steps), np.tile(np.arange(1, steps + 1), len(names)), *numbers.T]
        table = dict(zip(reply["columns"][: len(cells)], cells, strict=True))
        if reply["times"]:
            table.setdefault(reply["columns"][-1], _time.typed(reply["times"]))
        return _frames.table(self._like, table)
