"""What Trellis raises and warns of."""


class TrellisError(ValueError):
    """Bad data, a bad model or bad options."""


class DataError(TrellisError):
    """Data that cannot be used. Where one step is at fault, `sequence` names its sequence and `step` counts from 1."""

    sequence: str | None = None
    step: int | None = None


class ImpossibleError(DataError):
    """Data that no path of the model can explain."""


class ModelError(TrellisError):
    """A fault in a model's parameters, or in its file."""


class OptionError(TrellisError):
    """Options that make no sense."""


class FitWarning(UserWarning):
    """A fit that deserves a second look, such as one with a collapsed state."""


class DataWarning(UserWarning):
    """Data with something that the model cannot see, such as a long hole in their times."""
