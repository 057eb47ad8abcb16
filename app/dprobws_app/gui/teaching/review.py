"""Apply to folder, and the bar that then leads through its images, the most doubtful first."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PyQt6.QtWidgets import QHBoxLayout, QWidget

from dprobws.datasets.progress import Status
from dprobws.errors import InputError
from dprobws.io.project import open_project
from dprobws.session.folder import PROPOSAL
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot
from dprobws.teaching.proposals import ProposalLog
from dprobws.tiles import LabelTiles
from dprobws.views.view import Style
from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.documents.opening import Opening
from dprobws_app.gui.documents.saving import Saving
from dprobws_app.gui.panels.grid import PanelGrid
from dprobws_app.gui.teaching.buttons import text_button
from dprobws_app.gui.teaching.given_seeds import GivenSeeds
from dprobws_app.gui.widgets import Note

if TYPE_CHECKING:
    from dprobws.datasets.apply import ApplyReport
    from dprobws.datasets.checking import Measured, Unchecked

_RINGED = 5
_LISTED_FAILURES = 8


class Review(QWidget):
    """What is left to check is read from the folder, so a review can be taken up at any time."""

    def __init__(
        self,
        controller: Controller,
        grid: PanelGrid,
        opening: Opening,
        saving: Saving,
        given: GivenSeeds,
    ) -> None:
        super().__init__()
        self._controller, self._grid, self._given = controller, grid, given
        self._opening, self._saving = opening, saving
        self.folder: Path | None = None
        """The folder that is being reviewed."""
        self._queue: list[Unchecked] = []
        self._usual_way_on, opening.go_on = opening.go_on, self._go_on
        self._measured: Measured = {}
        self._visited = 0
        self._zoomed_to: int | None = None
        self._usual_style: Style | None = None
        self.text = Note(wrap=True)
        self.text.setObjectName("")
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(10, 4, 8, 4)
        self._row.addWidget(self.text, 1)
        controller.opened.connect(self._follow)
        controller.changed.connect(self._sync)
        self.hide()

    def add_buttons(self, actions: Actions) -> None:
        go_on = text_button(actions["done"], self.confirm)
        go_on.setObjectName("offer")
        go_on.setToolTip("Open the next image to check. After the last, write the table")
        self._row.addWidget(text_button(actions["next doubtful"]))
        self._row.addWidget(go_on)
        self._row.addWidget(text_button(actions["end review"]))

    @property
    def current(self) -> "Unchecked | None":
        """The open image's place in the review."""
        path = self._controller.session.picture.path
        image = path and path.parent.resolve() / path.name
        return next((each for each in self._queue if each.image == image), None)

    @property
    def _left(self) -> list["Unchecked"]:
        statuses = self._opening.job.statuses
        return [each for each in self._queue if statuses.get(each.image) is Status.IN_PROGRESS]

    @property
    def doubtful_ids(self) -> list[int]:
        """The open image's proposed objects that still exist, the most doubtful first."""
        state, current = self._controller.session.state, self.current
        return [id for id in current.object_ids if id in state.seeds] if current else []

    def apply(self) -> None:
        """Segment the folder's other images like the open one, and start the review."""
        folder = self._open_folder()

        def work(snapshot: Snapshot) -> tuple["ApplyReport", "Measured", list["Unchecked"]]:
            from dprobws.datasets.apply import apply_to_folder
            from dprobws.datasets.checking import measured, unchecked

            report = apply_to_folder(folder, [snapshot])
            return report, measured(report), unchecked(folder)

        def finish(outcome: tuple["ApplyReport", "Measured", list["Unchecked"]]) -> None:
            report, self._measured, queue = outcome
            self._tell(report)
            self._begin(folder, queue)

        self._controller.slow_edits.run("Learning from this image", _finish_marking)
        self._once_saved(work, finish, "Learning from this image")

    def resume(self) -> None:
        folder = self._open_folder()

        def work(_: Snapshot) -> list["Unchecked"]:
            from dprobws.datasets.checking import unchecked

            return unchecked(folder)

        def finish(queue: list["Unchecked"]) -> None:
            if not queue:
                self._controller.status_message.emit("No proposed image here is left to check.")
            self._begin(folder, queue)

        self._once_saved(work, finish, "Looking for proposals")

    def next_object(self) -> None:
        """Zoom to the next doubtful object and select it, ready to be deleted or painted."""
        ids = self.doubtful_ids
        if not (current := self.current) or not ids:
            return
        later = (id for id in current.object_ids[self._visited :] if id in ids)
        id = next(later, ids[0])
        self._visited = current.object_ids.index(id) + 1
        self._controller.select_label(id)
        self._zoomed_to = id
        self._grid.go_to(self._controller.session.state.seeds.bounds(id))

    def confirm(self) -> None:
        """Mark the open image as done, and go on."""
        if self._controller.io_worker.busy:
            return
        if current := self.current:
            self._opening.job.set_done(current.image, True, self._go_on)
        else:
            self._go_on()

    def write_table(self) -> None:
        folder, known = self._open_folder(), self._measured

        def work(_: Snapshot) -> "ApplyReport":
            from dprobws.datasets.checking import update_tables

            return update_tables(folder, known)

        def finish(report: "ApplyReport") -> None:
            if not self._left:
                self._close()
            self._tell(report)

        self._once_saved(work, finish, "Measuring the folder")

    def end(self) -> None:
        """The table is written again, or it would lack the corrections."""
        self._close()
        self.write_table()

    def _close(self) -> None:
        self.folder, self._queue = None, []
        self._grid.highlight(None)
        self._controller.refresh()

    def _open_folder(self) -> Path:
        path = self._controller.session.picture.path
        assert path
        return path.parent.resolve()

    def _once_saved(
        self, work: Callable[[Snapshot], Any], done: Callable[[Any], None], stage: str
    ) -> None:
        """The jobs read the folder's projects, so the open image's must be up to date."""
        controller = self._controller

        def start() -> None:
            controller.io_worker.submit(partial(work, controller.session.snapshot()), done, stage)

        if self._saving.document.home:
            controller.slow_edits.when_done(partial(self._saving.before_leaving, start))
        else:
            controller.slow_edits.when_done(start)

    def _begin(self, folder: Path, queue: list["Unchecked"]) -> None:
        controller = self._controller
        self.folder, self._queue = folder if queue else None, queue
        if queue:
            self._opening.job.follow(controller.session.picture.path, controller.session.path, True)
            self._usual_style = self._usual_style or controller.style
            self._opening.open(queue[0].project)
        controller.refresh()

    def _go_on(self) -> None:
        """Open the next image to check. After the last, write the table."""
        if self.folder is None:
            self._usual_way_on()
        elif left := self._left:
            self._opening.open(left[0].project)
        else:
            self.write_table()

    def _tell(self, report: "ApplyReport") -> None:
        objects = sum(each.object_count for each in report.reviews)
        left = sum(each.doubt is not None for each in report.reviews)
        self._controller.status_message.emit(
            f"Wrote {objects:,} objects of {len(report.reviews):,} images to {report.table}"
            + (f" ({left:,} not checked yet)" if left else "")
        )
        if problems := [*report.failed.values(), *report.notes]:
            heading = f"Images left out of the table: {len(report.failed):,}."
            lines = [heading, *problems] if report.failed else problems
            self._controller.failed.emit(InputError("\n\n".join(lines[:_LISTED_FAILURES])))

    def _follow(self) -> None:
        session, self._visited = self._controller.session, 0
        if session.path:
            self._given.expect(partial(_if_proposed, session.path, session.state.seeds))
        if self.folder and not (session.picture.path and self._open_folder() == self.folder):
            self.folder, self._queue = None, []
        if self.current:  # Fills and seeds would cover what is to be checked.
            style = self._controller.style
            self._controller.style = replace(style, outline=True, show_seeds=False)

    def _restore_style(self) -> None:
        """Seeds come back with the first stroke, and fills when the review ends."""
        controller, usual = self._controller, self._usual_style
        if usual is None:
            return
        style = controller.style
        if self.folder is None:
            self._usual_style = None
            controller.set_style(replace(style, outline=usual.outline, show_seeds=usual.show_seeds))
        elif controller.session.is_painting and usual.show_seeds and not style.show_seeds:
            controller.set_style(replace(style, show_seeds=True))

    def _sync(self) -> None:
        self._restore_style()
        self.setVisible(self.folder is not None)
        state, current = self._controller.session.state, self.current
        if self._zoomed_to and not state.is_used(self._zoomed_to):
            self._zoomed_to = None
            self._grid.highlight(None)
        ringed = current.object_ids[:_RINGED] if current else []
        self._grid.set_rings([state.seeds.bounds(id) for id in ringed if id in state.seeds])
        if current:
            count = len({*state.seeds.ids(), *state.accepted.ids()} - {state.background})
            place = f"Checking {self._queue.index(current) + 1} of {len(self._queue)}"
            self.text.setText(f"{place}: {count:,} objects, the most doubtful ringed")
        elif self.folder:
            left = len(self._left)
            self.text.setText(f"Images left to check: {left:,}. This is not one of them.")


def _finish_marking(draft: Session) -> None:
    """Find the rest first, or a partly marked image would enter the table with too few objects."""
    from dprobws.datasets.completion import add_the_rest, is_partly_marked

    if is_partly_marked(draft.snapshot()):
        picture = draft.picture
        add_the_rest(draft, ProposalLog(picture, "found"), ProposalLog(picture, "given"))


def _if_proposed(project: Path, seeds: LabelTiles) -> LabelTiles | None:
    with suppress(InputError), open_project(project) as file:
        return seeds if PROPOSAL in file.manifest else None
    return None
