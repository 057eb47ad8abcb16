"""How numba kernels are compiled and cached."""

import hashlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_dir

from dprobws.runtime import compiling
from dprobws.runtime.link_only import LinkOnlyCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Any] = []
"""Those that Python calls, from the modules that have been imported."""
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_SUBKERNEL_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": LinkOnlyCompiler}
_SETTING_FOLDER = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _cached(numba.njit(**_OPTIONS)(function), function)


def fast_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that its loops vectorise. NaN and inf work."""
    fastmath = {"reassoc", "contract", "arcp", "nsz"}
    return _cached(numba.njit(fastmath=fastmath, **_OPTIONS)(function), function)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. It counts no references, so cannot allocate."""
    return cast(Function, numba.njit(**_SUBKERNEL_OPTIONS, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A `subkernel` so small and so hot that every caller gets its own copy."""
    return cast(Function, numba.njit(forceinline=True, **_SUBKERNEL_OPTIONS, **_OPTIONS)(function))


def _cached(dispatcher: Any, function: Function) -> Function:
    """Cache under a digest of the sources, since numba misses edits to a callee's file."""
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("dprobws")
    with _SETTING_FOLDER:
        usual = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(Path(root, "kernels", _source_digest(function.__module__)))
        with suppress(RuntimeError):  # Nothing is writable: compile in every process.
            dispatcher.enable_caching()
            compiling.share_compiling(dispatcher)
        numba.config.CACHE_DIR = usual
    KERNELS.append(dispatcher)
    return cast(Function, dispatcher)


@cache
def _source_digest(module_name: str) -> str:
    """A digest of a module and of the modules of ours that it takes names from."""
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
    origins = {str(getattr(value, "__module__", "")) for value in vars(module).values()}
    for origin in sorted(origins - {module_name}):
        if origin.startswith("dprobws."):
            digest.update(_source_digest(origin).encode())
    return digest.hexdigest()[:16]
