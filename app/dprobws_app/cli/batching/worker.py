"""A worker process's set-up. It runs before numpy is imported there, so it imports none."""

import os
import signal
import threading
from contextlib import AbstractContextManager, nullcontext, suppress
from multiprocessing.connection import Connection
from typing import Any

_THREAD_VARIABLES = (
    "DPROBWS_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
)
_LONGEST_WRITE_SECONDS = 2

_writing: "threading.Lock | None" = None  # Only in a worker, which runs one job at a time.


def prepare_worker(threads: int, parent_pipe: Connection) -> None:
    """The worker exits when the other end of `parent_pipe` closes, also if the parent is killed."""
    global _writing
    _writing = threading.Lock()
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers it.
    # A pool that has lost a worker terminates the others, and waits for them to end.
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=_exit).start())
    threading.Thread(target=_exit_on_close, args=(parent_pipe,), daemon=True).start()


def delaying_exit() -> AbstractContextManager[Any]:
    """A worker that is told to exit first finishes this block, so it leaves no temporary file."""
    return nullcontext() if _writing is None else _writing


def _exit_on_close(pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        pipe.recv_bytes()
    _exit()


def _exit() -> None:
    assert _writing
    _writing.acquire(timeout=_LONGEST_WRITE_SECONDS)
    os._exit(1)
