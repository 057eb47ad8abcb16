"""Scheduling the pipeline's work, so that the panels follow edits and say when they lag behind."""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from dprobws.boxes import Box
from dprobws.costs.sam.weights import MissingModel
from dprobws.errors import InputError
from dprobws.pipeline.solution import DIRECTED, Solution
from dprobws.session.state import State
from dprobws.views.tasks import Request, Slot, Slots, Task
from dprobws.views.view import Scene, View
from dprobws_app.gui.worker import Worker

_NO_MODEL = (
    "This work uses Segment Anything, whose model is not on this computer. To make changes, "
    "download the model or untick Segment Anything."
)


class SolveStatus(Enum):
    CURRENT = ""
    PREVIEW = "Preview"
    SOLVING = "Solving…"
    PAUSED = "Out of date"
    FAILED = "Failed"


class LiveSolver(QObject):
    """Runs the tasks of the newest request. It keeps only what is on screen; the pipeline caches.

    Exact work runs on one thread and previews on another, so neither waits for the other.
    """

    arrived = pyqtSignal()
    idle = pyqtSignal()
    """Everything that was asked for is there."""

    def __init__(self, failed: Callable[[Exception], object]) -> None:
        super().__init__()
        self.exact_worker, self.preview_worker = Worker(failed), Worker(failed)
        self.download_worker, self.ahead_worker = Worker(failed), Worker(failed)
        """They download Segment Anything, and encode the next picture ahead of time."""
        self.live = True
        self.kernels_loaded = False
        self._report = failed
        self.reset()

    @property
    def workers(self) -> tuple[Worker, ...]:
        return self.exact_worker, self.preview_worker, self.download_worker, self.ahead_worker

    def reset(self) -> None:
        """Forget the last picture."""
        self.shown = Slots()
        self._request: Request | None = None
        self._previews_only = False
        self._tasks: dict[Slot[Any], Task[Any]] = {}
        self._running: Task[Any] | None = None
        self._failed: list[Task[Any]] = []
        self._override: bool | None = None
        self._encoding_error: Exception | None = None
        self.exact_worker.cancel()
        self.preview_worker.cancel()

    def follow(self, request: Request, previews_only: bool) -> None:
        """Work toward `request`, in place of any earlier one."""
        self._tasks = {task.slot: task for task in request.exact_tasks(self.shown)}
        if self._request and self._request.snapshot.state is not request.snapshot.state:
            self._override = None
            self._failed = [task for task in self._failed if task in self._tasks.values()]
        self._request, self._previews_only = request, previews_only
        for slot in self.shown:
            if slot not in self._tasks:
                slot.value = slot.key = None
        for variant, slot in self.shown.solutions.items():
            if slot in self._tasks and (solution := request.snapshot.cached(variant)):
                self._tasks[slot].finish(solution)
        self._advance()

    def look_at(self, detail: Box | None) -> None:
        """Change only the box that previews show at full resolution."""
        if self._request:
            self._request = replace(self._request, detail=detail)
            if not all(task.is_done for task in self._tasks.values()):
                self._advance()

    def override(self, solving: bool) -> None:
        """Solve now, or stop, whatever `live` says, until the next edit."""
        self._override, self._failed = solving, []
        self._advance()
        self.arrived.emit()

    def is_current(self, slot: Slot[Any]) -> bool:
        return slot not in self._tasks or self._tasks[slot].is_done

    @property
    def is_encoding(self) -> bool:
        return self._running is not None and self._running.slot is self.shown.encoding

    @property
    def encoding_error(self) -> Exception | None:
        """Why Segment Anything cannot read the picture."""
        return (
            self._encoding_error if self._tasks.get(self.shown.encoding) in self._failed else None
        )

    def solutions(self) -> list[Solution]:
        """Those of the three methods, leaving out exact ones that are out of date."""
        return [
            slot.value
            for slot in (self.shown.solutions[variant] for variant in DIRECTED)
            if slot.value
            and (self.is_current(slot) or (slot.value.is_preview and self._is_solving))
        ]

    def scene(self, view: View, state: State) -> Scene:
        """Only what `view` is drawn from, so that a panel is not redrawn for another's sake."""
        shown, used = self.shown, self.shown.of(view)
        solution, label_map = shown.solutions[view.variant].value, shown.label_maps[view.variant]
        if label_map in used and not self.is_current(label_map):
            # Drawing it from an exact solution now would make the renderer solve, and hold it up.
            used = used if solution and solution.is_preview else []
        cut_out = shown.cut_outs[view.variant]
        return Scene(
            state,
            {key: s.value for key, s in shown.solutions.items() if s in used and s.value},
            {key: s.value for key, s in shown.graphs.items() if s in used and s.value},
            shown.truth.value if shown.truth in used else None,
            cut_out.value if cut_out in used and self.is_current(cut_out) else None,
        )

    def status(self, view: View) -> SolveStatus:
        stale = [slot for slot in self.shown.of(view) if not self.is_current(slot)]
        if not stale:
            return SolveStatus.CURRENT
        if any(self._tasks[slot] in self._failed for slot in stale):
            return SolveStatus.FAILED
        if not self._is_solving:
            return SolveStatus.PAUSED
        solutions = (self.shown.solutions[variant].value for variant in view.variants)
        previewed = any(solution and solution.is_preview for solution in solutions)
        return SolveStatus.PREVIEW if previewed else SolveStatus.SOLVING

    @property
    def _is_solving(self) -> bool:
        return self.live if self._override is None else self._override

    def _is_due(self, task: Task[Any]) -> bool:
        return self._is_solving and not task.is_done and task not in self._failed

    def _advance(self) -> None:
        if self._request is None:
            return
        due = list(filter(self._is_due, self._tasks.values()))
        if self._running and self._running not in due:
            self._running = None
            self.exact_worker.cancel()
        # A round of previews is never cancelled: under a moving brush none would ever finish.
        if self.kernels_loaded and not self.preview_worker.busy:
            for task in self._request.preview_tasks(self.shown, self._previews_only):
                if self._tasks.get(task.slot) in due and self._is_due(task):
                    self._submit(self.preview_worker, task)
        # The pixels in view get every core first, since the exact result takes far longer.
        waits = self._previews_only or (self._request.detail and self.preview_worker.busy)
        if not due:
            self.idle.emit()
        elif not self._running and not waits:
            self._running = due[0]
            self._submit(self.exact_worker, due[0])

    def _submit(self, worker: Worker, task: Task[Any]) -> None:
        worker.submit(task.run, partial(self._take, task), task.stage, partial(self._fail, task))

    def _take(self, task: Task[Any], value: Any) -> None:
        if task is self._running:
            self._running = None
            # Previews wait for the first exact result, or they would compete with its compiling.
            # Behind an encoding that would be too long, so then they follow the warm-up.
            is_encoded_next = self.shown.encoding in self._tasks
            self.kernels_loaded |= (
                isinstance(value, Solution) or len(self._tasks) == 1 or is_encoded_next
            )
        # A late preview must not replace the exact solution.
        if not self.is_current(task.slot):
            task.finish(value)
        self._advance()
        self.arrived.emit()

    def _fail(self, task: Task[Any], error: Exception) -> None:
        if task is self._running:
            self._running = None
        # The sidebar says if the network is missing. That stops no stored labels from showing.
        shown = self.shown
        quiet = (shown.warm_up, shown.encoding) if shown.encoding in self._tasks else ()
        if task.slot is shown.encoding:
            is_missing = isinstance(error, MissingModel)
            self._encoding_error = InputError(_NO_MODEL) if is_missing else error
        # Tasks fail together, so one message is enough.
        if task.slot not in quiet and all(each.slot in quiet for each in self._failed):
            self._report(self.encoding_error or error)
        self._failed.append(task)
        self._advance()
        self.arrived.emit()
