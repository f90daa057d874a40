"""Hidden Markov models on the Trellis engine.

`fit` and `Model` work on arrays and frames, with named states and columns. The module `hmm` stands in for
hmmlearn's, and the module `spark` runs on a cluster.
"""

from . import base, hmm
from ._bridge import set_threads
from ._job import Progress
from .classifying import classify
from .errors import DataError, DataWarning, FitWarning, ImpossibleError, ModelError, OptionError, TrellisError
from .fitting import fit
from .hmm import from_hmmlearn
from .likelihood import Likelihood
from .model import Model
from .pages import Lesson, Page
from .path import Path
from .stream import Stream

__all__ = [
    "DataError",
    "DataWarning",
    "FitWarning",
    "ImpossibleError",
    "Lesson",
    "Likelihood",
    "Model",
    "ModelError",
    "OptionError",
    "Page",
    "Path",
    "Progress",
    "Stream",
    "TrellisError",
    "base",
    "classify",
    "fit",
    "from_hmmlearn",
    "hmm",
    "set_threads",
]
