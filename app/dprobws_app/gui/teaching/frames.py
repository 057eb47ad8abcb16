"""The bar under the panels that moves through a film."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QApplication, QHBoxLayout, QLabel, QWidget

from dprobws.image import Picture
from dprobws.plane import Plane
from dprobws.views.view import Style
from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.dialogs.files import file_to_save
from dprobws_app.gui.documents.document import Document
from dprobws_app.gui.documents.opening import Opening
from dprobws_app.gui.documents.saving import Saving
from dprobws_app.gui.panels.slices import MarkedSlider
from dprobws_app.gui.teaching.buttons import text_button
from dprobws_app.gui.teaching.given_seeds import GivenSeeds
from dprobws_app.gui.widgets import quietly

if TYPE_CHECKING:
    from dprobws.teaching.film import Film, Frame

_POLL_MS = 15


class FrameBar(QWidget):
    """Each frame opens as a document of its own. The `Film` is used on the I/O worker only."""

    def __init__(
        self, controller: Controller, opening: Opening, saving: Saving, given: GivenSeeds
    ) -> None:
        super().__init__()
        self._controller, self._opening, self._saving = controller, opening, saving
        self._given = given
        self.film: Film | None = None
        self._asked: int | None = None
        self._arriving: Frame | None = None
        self._key_frames: list[int] = []
        self._viewing: tuple[Style, Plane | None, int | None] = controller.style, None, None
        self.slider = MarkedSlider("Frame (Left and Right). Marks show the frames you worked on.")
        self.position = QLabel()
        self.position.setTextFormat(Qt.TextFormat.PlainText)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(10, 3, 8, 3)
        self._row.addWidget(QLabel("Time"))
        self._row.addWidget(self.slider, 1)
        self._row.addWidget(self.position)
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MS)
        self._timer.timeout.connect(self._catch_up)
        self.slider.valueChanged.connect(self._want)
        controller.opened.connect(self._follow)
        controller.changed.connect(self._sync)
        self.hide()

    def add_buttons(self, actions: Actions) -> None:
        self._row.addWidget(text_button(actions["export tracks"]))

    @property
    def time(self) -> int:
        """The frame that is open."""
        return self._controller.session.picture.plane.get("t", 0)

    @property
    def is_moving(self) -> bool:
        return self._timer.isActive()

    def step(self, frames: int) -> None:
        self.slider.setValue(self.slider.value() + frames)

    def export(self) -> None:
        film, controller = self.film, self._controller
        title, stem = "Export the tracks", f"{self._saving.stem}-tracks"
        if film is None or not (path := file_to_save(self, title, stem, (".csv", ".tif", ".npy"))):
            return

        def write() -> None:
            from dprobws.teaching.tracks import export_tracks

            export_tracks(path, film)

        def tell(_: None) -> None:
            controller.status_message.emit(f"Wrote {path}")

        self._saving.before_leaving(
            partial(controller.io_worker.submit, write, tell, f"Writing {path.name}")
        )

    def _want(self) -> None:
        self._show_position()
        self._timer.start()

    def _catch_up(self) -> None:
        """Open the slider's frame. Frames that it passes meanwhile are never opened."""
        controller, wanted = self._controller, self.slider.value()
        is_busy = any(
            each.busy
            for each in (controller.io_worker, controller.autosave_worker, controller.slow_edits)
        )
        if is_busy or controller.session.is_painting or QApplication.activeModalWidget():
            return
        if self.film and wanted not in (self.time, self._asked):
            self._open(self.film, wanted)
        else:  # It is there; or opening it failed, or was cancelled.
            self._timer.stop()
            self._asked = None
            with quietly(self.slider):
                self.slider.setValue(self.time)
            self._show_position()

    def _open(self, film: "Film", time: int) -> None:
        def read() -> tuple[Document, str]:
            self._arriving = frame = film.frame(time)
            self._key_frames = film.key_frames()
            document = Document(frame.session, film.path.name, frame.home)
            return document, _about(frame, time, self._key_frames)

        self._asked = time
        self._timer.start()
        # The user may have paged on to another image by the time that the frame is read.
        load = partial(self._opening.open_read, read, f"frame {time}", lambda: self.film is film)
        self._saving.before_leaving(load)

    def _follow(self) -> None:
        controller, picture = self._controller, self._controller.session.picture
        frame, self._arriving = self._arriving, None
        if frame and frame.home is self._saving.document.home:
            self._asked = None
            self._given.expect(lambda: frame.carried)
            style, controller.plane, label = self._viewing
            controller.style = replace(controller.style, contrast=style.contrast)
            # Not until all widgets have heard that the frame is open.
            if label and controller.session.state.label_table.get(label):
                QTimer.singleShot(0, partial(controller.select_label, label))
            return
        self.film = None
        if "t" in picture.plane and self._saving.document.home:
            controller.io_worker.submit(partial(_film_of, picture), self._begin, "Opening the film")

    def _begin(self, found: tuple["Film", list[int]]) -> None:
        film, key_frames = found
        if not film.holds(self._controller.session.picture):
            return
        self.film, self._key_frames, self._asked = film, key_frames, None
        with quietly(self.slider):
            self.slider.setMaximum(film.length - 1)
            self.slider.setValue(self.time)
        self._controller.refresh()
        if key_frames and key_frames[0] < self.time:  # Earlier frames have a say in this one.
            self._open(film, self.time)

    def _sync(self) -> None:
        controller, session = self._controller, self._controller.session
        self.setVisible(self.film is not None)
        label = controller.label
        self._viewing = controller.style, controller.plane, label.id if label else None
        edited = [self.time] if session.path or session.has_unsaved_changes else []
        if (marks := sorted({*self._key_frames, *edited})) != self.slider.marks:
            self.slider.marks = marks
            self.slider.update()
        self._show_position()

    def _show_position(self) -> None:
        if film := self.film:
            last = _position_text(film.picture, film.length - 1, film.length)
            self.position.setMinimumWidth(self.fontMetrics().horizontalAdvance(f"{last}.00"))
            self.position.setText(_position_text(film.picture, self.slider.value(), film.length))


def _film_of(picture: Picture) -> tuple["Film", list[int]]:
    from dprobws.teaching.film import Film  # It loads SciPy and scikit-image.

    film = Film(picture)
    return film, film.key_frames()


def _position_text(picture: Picture, time: int, length: int) -> str:
    text = f"Frame {time} of 0–{length - 1}"
    if picture.time_step and picture.time_unit:
        return f"{text}, {time * picture.time_step:.6g} {picture.time_unit}"
    return text


def _about(frame: "Frame", time: int, key_frames: list[int]) -> str:
    state = frame.session.state
    if frame.carried is None:
        is_early = key_frames and time < key_frames[0]
        return f"Objects are followed forward, from frame {key_frames[0]}." if is_early else ""
    unseeded = (each for each in state.labels if not (each.background or state.is_used(each.id)))
    lost = [label for label in unseeded if label.id in frame.earlier_ids]
    if not lost:
        return ""
    ids = ", ".join(str(label.id) for label in lost[:8]) + ("…" if len(lost) > 8 else "")
    return f"Lost in this frame: {ids}. If one is still there, select its label and click it."
