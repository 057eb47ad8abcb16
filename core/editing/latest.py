"""A cache of one value, shared between threads."""

from collections.abc import Callable
from threading import Lock
from typing import Generic, TypeVar

from dprobws.core.progress import report

Value = TypeVar("Value")

_PATIENCE_SECONDS = 0.02


class Latest(Generic[Value]):
    """Remembers the value for the last key asked for, so memory does not grow with edits."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._entry: tuple[object, Value] | None = None

    def get(self, key: object, build: Callable[[], Value]) -> Value:
        """The value for `key`, built once however many threads ask. Waiting can be cancelled."""
        while not self._lock.acquire(timeout=_PATIENCE_SECONDS):
            report("Waiting for other work")
        try:
            if self._entry is None or self._entry[0] != key:
                self._entry = None  # Free the old value first: two may not fit.
                self._entry = key, build()
            return self._entry[1]
        finally:
            self._lock.release()
