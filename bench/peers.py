"""The peers. Each maps an operation to a call that returns its log-probability."""

import ctypes
import logging
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from workloads import Workload

# Where Trellis is kept from AVX-512, so is the C code.
MACHINE = ["-march=native", *(["-mno-avx512f"] if "cpu.avx512f=off" in os.environ.get("GODEBUG", "") else [])]
OPERATIONS = ("score", "decode", "smooth", "em")
Calls = dict[str, Callable[[], float]]

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def hmmlearn_model(work: Workload) -> Any:
    from hmmlearn import hmm  # here, so that C alone needs only numpy

    options = {"n_iter": 1, "init_params": "", "implementation": "scaling"}
    shape = work.shape
    if shape.family == "categorical":
        model = hmm.CategoricalHMM(shape.states, n_features=shape.width, **options)
        model.emissionprob_ = work.emission["probs"].copy()
    else:
        full = shape.family == "full"
        model = hmm.GaussianHMM(shape.states, "full" if full else "diag", covars_prior=0, **options)
        model.n_features = shape.width
        model.means_ = work.emission["mean"].copy()
        model.covars_ = work.emission["cov"] if full else work.emission["sd"] ** 2
    model.startprob_, model.transmat_ = work.start.copy(), work.transition.copy()
    return model


def hmmlearn_calls(work: Workload) -> Calls:
    """hmmlearn with implementation="scaling", its faster setting."""
    x = work.observations.reshape(len(work.observations), -1)
    model = hmmlearn_model(work)
    return {
        "score": lambda: model.score(x, work.lengths),
        "decode": lambda: model.decode(x, work.lengths)[0],
        "smooth": lambda: model.score_samples(x, work.lengths)[0],
        "em": lambda: hmmlearn_model(work).fit(x, work.lengths).monitor_.history[-1],
    }


def baseline_calls(work: Workload, folder: Path) -> Calls:
    """baseline.c, compiled for this workload, with every buffer allocated beforehand."""
    n, width = work.shape.states, work.shape.width
    family = ("categorical", "gaussian", "full").index(work.shape.family)
    library = folder / "baseline.so"
    flags = ["-O3", *MACHINE, "-ffast-math", "-fPIC", f"-DN={n}", f"-DW={width}", f"-DFAMILY={family}"]
    # Linked apart: -ffast-math at link time would flush denormals for the whole process.
    subprocess.run(["gcc", *flags, "-c", Path(__file__).with_name("baseline.c"), "-o", folder / "b.o"], check=True)
    subprocess.run(["gcc", "-shared", folder / "b.o", "-o", library, "-lm"], check=True)

    table = mean = whiten = log_norm = np.ones(1)
    if family == 0:
        table = work.emission["probs"].T
    elif family == 1:
        mean, whiten = work.emission["mean"].T, 1 / work.emission["sd"].T
        log_norm = np.log(whiten).sum(0) - width * np.log(2 * np.pi) / 2
    else:
        inverse = np.linalg.inv(np.linalg.cholesky(work.emission["cov"]))
        mean, whiten = work.emission["mean"].T, inverse.transpose(1, 2, 0)
        log_norm = np.linalg.slogdet(inverse)[1] - width * np.log(2 * np.pi) / 2

    steps, longest = len(work.observations), work.lengths.max()
    log_transition = np.log(np.maximum(work.transition, 1e-300))
    moments = n * width if family == 0 else n * (width + 2) ** 2
    inputs = [work.start, work.transition, work.transition.T, np.log(work.start), log_transition]
    inputs += [table, np.log(table), mean, whiten, log_norm, work.observations, work.lengths]
    scratch = [np.zeros(steps * n), np.zeros(longest * n), np.zeros(n * n), np.zeros(moments)]
    scratch += [np.zeros(longest * n, np.uint16), np.zeros(steps, np.int32)]
    arrays = [np.ascontiguousarray(a) for a in inputs + scratch]
    fields = [a.ctypes.data for a in arrays]
    fields.insert(len(inputs), len(work.lengths))
    job = (ctypes.c_int64 * len(fields))(*fields)
    job.arrays = arrays  # type: ignore[attr-defined]  # keeps the buffers alive

    def bind(name: str) -> Callable[[], float]:
        function = getattr(ctypes.CDLL(str(library)), name)
        function.restype = ctypes.c_double
        return lambda: function(job)

    return {name: bind(name) for name in OPERATIONS}
