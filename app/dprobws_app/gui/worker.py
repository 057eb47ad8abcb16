"""Running work off the interface thread."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread
from typing import Any

from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal

from dprobws.errors import Cancelled
from dprobws.runtime.progress import watching

_REPORT_SECONDS = 0.1
_NICENESS = 10


@dataclass(eq=False)
class _Call:
    work: Callable[[], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[Exception], object] | None
    stage: str
    started: bool = False
    cancelled: bool = False


class Worker(QObject):
    """A thread that runs calls in order, and hands their results to the interface thread.

    A cancelled call stops at its next progress report, and its result is dropped.
    """

    changed = pyqtSignal()
    """`busy`, `stage` or `fraction` has changed."""
    _posted = pyqtSignal(object)

    def __init__(self, failed: Callable[[Exception], object]) -> None:
        super().__init__()
        self.stage = ""
        self.fraction = 0.0
        self._failed = failed
        self._is_stopped = False
        self._calls: list[_Call] = []
        self._waiting: list[Callable[[], object]] = []
        self._queue: SimpleQueue[_Call | None] = SimpleQueue()
        self._posted.connect(self._run_posted, Qt.ConnectionType.QueuedConnection)
        # A daemon, so that quitting never waits for the compiler.
        Thread(target=self._serve, name="dprobws-worker", daemon=True).start()

    @property
    def busy(self) -> bool:
        return bool(self._calls)

    def submit(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], object] | None = None,
        stage: str = "",
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Queue `work`. Its result goes to `done`, and its exception to `failed`."""
        if self._is_stopped:  # A timer may still fire in a closed window.
            return
        call = _Call(work, done, failed, stage)
        self._calls.append(call)
        self._queue.put(call)
        if len(self._calls) == 1:
            self._announce()

    def when_idle(self, then: Callable[[], object]) -> None:
        """Call `then` once no call is left, and never if the calls are cancelled."""
        if self._calls:
            self._waiting.append(then)
        else:
            then()

    def cancel(self, *, running: bool = True) -> None:
        """Drop the calls that wait, and unless told otherwise the one that runs."""
        for call in self._calls:
            call.cancelled |= running or not call.started
        self._waiting.clear()
        self._calls = [call for call in self._calls if not call.cancelled]
        self._announce()

    def stop(self) -> None:
        self._is_stopped = True
        self.cancel()
        self._queue.put(None)

    def _serve(self) -> None:
        # With every core busy, the interface thread would wait its turn. Only Linux has a niceness
        # for each thread, which the solvers' threads inherit.
        if sys.platform == "linux":
            os.nice(_NICENESS)
        while call := self._queue.get():
            call.started = True
            if not call.cancelled:
                self._run(call)
            del call  # An idle thread must not keep a closed picture alive.

    def _run(self, call: _Call) -> None:
        last_report = time.monotonic()

        def watch(stage: str, fraction: float) -> None:
            nonlocal last_report
            if call.cancelled:
                raise Cancelled
            if time.monotonic() - last_report > _REPORT_SECONDS:
                last_report = time.monotonic()
                self._posted.emit(lambda: self._progress(call, stage, fraction))

        outcome: Any
        try:
            with watching(watch):
                receiver, outcome = call.done, call.work()
        except Cancelled:
            receiver, outcome = None, None
        except Exception as error:
            receiver, outcome = call.failed or self._failed, error
        if not self._is_stopped:  # Qt may have deleted this object with the closed window.
            self._posted.emit(lambda: self._finish(call, receiver, outcome))

    def _run_posted(self, function: Callable[[], None]) -> None:
        function()

    def _progress(self, call: _Call, stage: str, fraction: float) -> None:
        if call in self._calls:
            self.stage, self.fraction = stage, fraction
            self.changed.emit()

    def _finish(self, call: _Call, receiver: Callable[[Any], object] | None, outcome: Any) -> None:
        if call not in self._calls:
            return
        self._calls.remove(call)
        # Deferred, so that the progress bar stays if the receiver submits more work.
        QTimer.singleShot(0, self._announce)
        try:
            if receiver:
                receiver(outcome)
        finally:
            while self._waiting and not self._calls:
                self._waiting.pop(0)()

    def _announce(self) -> None:
        self.stage, self.fraction = self._calls[0].stage if self._calls else "", 0.0
        self.changed.emit()
