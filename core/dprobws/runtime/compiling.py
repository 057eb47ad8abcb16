"""Sharing the compilation of kernels among processes, since numba compiles on one core.

A process locks a kernel while it compiles it, and the others then load it from the disk cache. When
a kernel of a first result is not in the cache, processes start on the other cores and compile the
kernels that come later. They read those from ``first_kernels.json``, which
``python -m dprobws_app.warm_up --list`` writes. A stale list only costs time.
"""

import atexit
import gc
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from dprobws.runtime import signatures
from dprobws.runtime.threads import single_threaded, thread_count

FIRST_KERNELS = Path(__file__).with_name("first_kernels.json")
_MOST_PROCESSES = 4  # With more, the slowest kernel would still take as long.
_LONGEST_WAIT_SECONDS = 60  # The process that holds the lock may have been suspended.

_processes: list[subprocess.Popen[bytes]] = []
_locked: list[Dispatcher] = []


def share_compiling(dispatcher: Any) -> None:
    """Make a kernel with a disk cache take part."""

    def compile(signature: Any) -> Any:
        # numba's own lock comes first, so only one thread of a process holds or awaits file locks.
        with global_compiler_lock:
            if _is_compiled(dispatcher, signature):
                return Dispatcher.compile(dispatcher, signature)
            # A kernel that another one calls must not take up other work, which could deadlock.
            groups = [] if _locked else _groups_from(dispatcher)
            _start_processes(groups)
            with _lock(dispatcher, seconds=0) as is_free:
                if is_free:
                    return _compile(dispatcher, signature)
            _compile_unlocked(groups[:1])
            with _lock(dispatcher, _LONGEST_WAIT_SECONDS):
                return _compile(dispatcher, signature)

    dispatcher.compile = compile


def _is_compiled(dispatcher: Any, signature: Any) -> bool:
    if signature in dispatcher.overloads:
        return True
    disk = dispatcher._cache
    with suppress(PermissionError):  # On Windows, while another process replaces the index.
        key = disk._index_key(signature, dispatcher.targetctx.codegen())
        return key in disk._cache_file._load_index()
    return False


def _compile(dispatcher: Any, signature: Any) -> Any:
    """The garbage collector is off meanwhile. Its passes would add an eighth to the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return Dispatcher.compile(dispatcher, signature)
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _lock(dispatcher: Any, seconds: float) -> Iterator[bool]:
    """Gives False if another process still holds the kernel's lock after `seconds`."""
    from filelock import FileLock, Timeout

    path = Path(dispatcher.stats.cache_path, f"{dispatcher.__name__}.lock")
    with ExitStack() as stack:
        is_free = True
        try:
            if dispatcher not in _locked:
                stack.enter_context(FileLock(path, timeout=seconds))
        except Timeout:
            is_free = False
        except (OSError, NotImplementedError):  # Some network disks have no locks.
            pass
        _locked.append(dispatcher)
        stack.callback(_locked.pop)
        yield is_free


@cache
def _listed() -> dict[str, list[Any]]:
    """For each group, its kernels' names and signatures, with the largest kernel first."""
    return json.loads(FIRST_KERNELS.read_bytes())


def _groups_from(dispatcher: Any) -> list[str]:
    """The first group that lists this kernel, and those after it."""
    name, groups = signatures.name_of(dispatcher.py_func), list(_listed())
    for position, group in enumerate(groups):
        if any(name == listed for listed, _ in _listed()[group]):
            return groups[position:]
    return []


def _start_processes(groups: list[str]) -> None:
    if _processes or not groups or getattr(sys, "frozen", False):
        return
    # -P: a script in the current folder, such as numpy.py beside a picture, must not run.
    command = [sys.executable, "-P", "-m", __name__, *groups]
    null = subprocess.DEVNULL
    with suppress(OSError):
        for _ in range(min(thread_count(), _MOST_PROCESSES) - 1):
            _processes.append(subprocess.Popen(command, stdin=null, stdout=null, stderr=null))


@atexit.register
def _stop_processes() -> None:
    for process in _processes:
        process.kill()
        process.wait()


def _compile_unlocked(groups: Iterable[str]) -> None:
    """Compile the listed kernels that no other process has compiled, or is compiling."""
    for name, arguments in (entry for group in groups for entry in _listed()[group]):
        with suppress(Exception):  # The list is stale. A kernel's own call reports real errors.
            dispatcher = signatures.look_up(name)
            signature = tuple(map(signatures.decode, arguments))
            with _lock(dispatcher, seconds=0) as is_free:
                if is_free and not _is_compiled(dispatcher, signature):
                    _compile(dispatcher, signature)


if __name__ == "__main__":
    gc.disable()
    from dprobws.runtime import compiling  # The kernels use that copy of this module.

    with single_threaded():
        compiling._compile_unlocked(sys.argv[1:])
