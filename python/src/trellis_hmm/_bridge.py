"""Calls into the Go engine. The verbs are in bridge/main.go."""

import ctypes
import functools
import json
import operator
import os
from collections.abc import Sequence
from importlib import resources
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .errors import DataError, ImpossibleError, ModelError, OptionError

Array = NDArray[Any]
Floats = NDArray[np.float64]

_ERRORS = {"data": DataError, "impossible": ImpossibleError, "model": ModelError, "option": OptionError}
_orphaned = False


def _orphan() -> None:
    global _orphaned
    _orphaned = True


@functools.cache
def _engine() -> ctypes.CDLL:
    """Loads on first use, so that a process which has only imported the package can still fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_orphan)
    with resources.as_file(resources.files("trellis_hmm") / "engine.so") as path:  # Spark may ship the package as a zip
        engine = ctypes.CDLL(str(path))
    engine.trellis_call.argtypes = [ctypes.c_char_p, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int]
    engine.trellis_call.restype = ctypes.c_void_p
    engine.trellis_free.argtypes, engine.trellis_free.restype = [ctypes.c_void_p], None
    return engine


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"{value!r} is not a number, text, a list or a dict")


def encode(value: object) -> bytes:
    """JSON, in which arrays are lists."""
    try:
        return json.dumps(value, default=_plain, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise OptionError(f"only finite numbers, text, lists and dicts can be used here: {error}") from None


def raw(text: str | bytes) -> Array:
    return np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8)


def packed(values: object, dtype: type[np.generic] = np.float64) -> Array:
    """The values as Go reads them. They are copied only if they are not so already."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.aligned else array.copy()


def call(verb: bytes, handle: int = 0, args: object = None, arrays: Sequence[Array | None] = ()) -> Any:
    """Runs a verb without the GIL. Each array must be `packed` with the type that the verb expects."""
    if _orphaned:  # Go's threads did not come along, and a call would wait for them for ever
        raise RuntimeError(
            "trellis_hmm cannot run in a process that was forked after its parent had used it; "
            'use multiprocessing.get_context("spawn") or "forkserver", or joblib'
        )
    engine, words = _engine(), list[int]()
    for array in arrays:
        words += (0, 0) if array is None else (array.ctypes.data, array.nbytes)
    table = (ctypes.c_size_t * len(words))(*words)
    address = engine.trellis_call(verb, handle, None if args is None else encode(args), table, len(arrays))
    if not address:
        return None
    try:
        reply = json.loads(ctypes.string_at(address))
    finally:
        engine.trellis_free(address)
    return _raise(**reply["error"]) if "error" in reply else reply["value"]


def _raise(kind: str, message: str, place: dict[str, Any] | None, errno: int) -> NoReturn:
    if errno:
        raise OSError(errno, message)
    error = _ERRORS.get(kind, RuntimeError)(message)
    if place and isinstance(error, DataError):
        error.sequence, error.step = place["Sequence"], place["Step"]
    raise error


class Handle:
    """A Go object, which lives until this one is closed or dropped. It may read what it `holds` until then."""

    def __init__(self, number: int, holds: object = None) -> None:
        self.number, self._holds = number, holds

    def __call__(self, verb: bytes, args: object = None, arrays: Sequence[Array | None] = ()) -> Any:
        return call(verb, self.number, args, arrays)

    def close(self) -> None:
        if not _orphaned:
            self(b"release")

    __del__ = close

    def __reduce__(self) -> NoReturn:
        raise TypeError("a handle is valid only in the process that made it")


def count(name: str, value: Any, least: int = 1) -> int:
    """Checks a whole number before it sizes an array."""
    if not isinstance(value, int | np.integer) or value < least:
        raise OptionError(f"{name} is {value!r}, and must be a whole number, at least {least}")
    return operator.index(value)


def write_file(path: str | os.PathLike[str], text: str) -> None:
    """Writes atomically, and compresses a file whose name ends in .gz or .zst."""
    call(b"write_file", arrays=[raw(os.fsencode(path)), raw(text)])


def set_threads(threads: int) -> None:
    """Caps the cores that this process uses. 0, the default, means all. It changes no bit of a result."""
    call(b"threads", 0, min(count("threads", threads, 0), 1024))
