"""The status bar: what is under the pointer, and what the window is waiting for."""

from collections import Counter
from functools import lru_cache, partial
from operator import attrgetter

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QLabel, QProgressBar, QStatusBar

from dprobws.analysis.readout import Reading, readings
from dprobws.analysis.table import short_title
from dprobws.image import Picture, size_text
from dprobws.labels import default_label
from dprobws.session.label_table import LabelTable
from dprobws.session.session import Session
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.dialogs.pixel_size import unit_text
from dprobws_app.gui.widgets import Note, button_for, row_of, single_shot

_FIRST_SOLVE = "Loading the solvers. The first launch compiles them, which takes a while"
_PROGRESS_DELAY_MS = 250  # Work that ends sooner would only make the bar flicker.
_MESSAGE_MS = 8000
_CHANNELS_SHOWN = 6
_GAP = "   ·   "


def position_text(pixel: tuple[int, ...]) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip("xyz", reversed(pixel), strict=False))


def reading_text(reading: Reading, session: Session, with_share: bool = True) -> str:
    if not reading.label:
        return "no seed in reach"
    labels = session.state.label_table
    label = labels.get(reading.label) or default_label(reading.label)
    name = label.name
    if label.class_name and not label.background:
        name = f"{label.class_name} #{label.id}"
    elif _name_counts(labels)[name] > 1:
        name = f"{name} #{label.id}"
    if reading.variant.method == "forest" or not with_share:
        return name
    about = "≈" if reading.is_preview else ""
    return f"{name} {about}{reading.probability:.0%}"


@lru_cache(1)
def _name_counts(labels: LabelTable) -> Counter[str]:
    return Counter(map(attrgetter("name"), labels))


class StatusBar(QStatusBar):
    def __init__(self, controller: Controller, cancel: QAction) -> None:
        super().__init__()
        self._controller = controller
        self._read: tuple[object, str] = None, ""
        """The renderer and the pixel that were last read from a file, and the values."""
        self._is_reading = False
        self.readout, self.message, self.stage = Note(), Note(), QLabel()
        self.message.setObjectName("message")
        self.message.setSizePolicy(self.stage.sizePolicy())
        self.message.setMinimumWidth(1)
        self._bar = QProgressBar()
        self._bar.setFixedWidth(110)
        self._bar.setTextVisible(False)
        self.waiting = row_of(self.stage, self._bar, button_for(cancel))
        self.stage.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizeGripEnabled(False)
        self.setContentsMargins(6, 0, 4, 0)
        self.setMinimumHeight(self.waiting.sizeHint().height() + 6)
        self.addWidget(self.message)
        self.addWidget(self.readout, 1)
        self.addPermanentWidget(self.waiting)
        self.waiting.hide()
        self.message.hide()

        self._delay = single_shot(self, _PROGRESS_DELAY_MS, self.waiting.show)
        self._expiry = single_shot(self, _MESSAGE_MS, lambda: self._show_message(""))
        controller.status_message.connect(self._show_message)
        controller.opened.connect(lambda: self._show_message(""))
        controller.changed.connect(self._show_readout)
        controller.pointed.connect(self._show_readout)
        controller.pointed.connect(self._let_message_expire)
        controller.io_worker.changed.connect(self._show_progress)
        controller.slow_edits.worker.changed.connect(self._show_progress)
        controller.solver.exact_worker.changed.connect(self._show_progress)

    def _show_message(self, text: str) -> None:
        self.message.setText(text)
        self.message.setVisible(bool(text))
        self._expiry.stop()

    def _let_message_expire(self) -> None:
        """A message stays until the pointer moves, so that one who looked away still sees it."""
        if self.message.text() and not self._expiry.isActive():
            self._expiry.start()

    def _show_progress(self) -> None:
        controller, solver = self._controller, self._controller.solver
        first = (each for each in (controller.io_worker, controller.slow_edits.worker) if each.busy)
        worker = next(first, solver.exact_worker)
        if not worker.busy:
            self._delay.stop()
            self.waiting.hide()
            return
        loading = worker is solver.exact_worker and not solver.kernels_loaded
        self.stage.setText(f"{_FIRST_SOLVE if loading else worker.stage}…")
        self._bar.setMaximum(100 if worker.fraction and not loading else 0)
        self._bar.setValue(round(100 * worker.fraction))
        if not self._delay.isActive() and self.waiting.isHidden():
            self._delay.start()

    def _show_readout(self) -> None:
        controller, session = self._controller, self._controller.session
        if session.is_painting and controller.label and controller.label.visible:
            self._show_message("")
        if not (pixel := controller.pixel_at(controller.pointer)):
            self.readout.setText(_summary(session.picture) if controller.is_open else "")
            return
        parts = [
            position_text(pixel),
            self._values_at(pixel),
            *(
                f"{short_title(reading.variant)}: {reading_text(reading, session)}"
                for reading in readings(controller.solver.solutions(), pixel)
            ),
        ]
        self.readout.setText(_GAP.join(filter(None, parts)))

    def _values_at(self, pixel: tuple[int, ...]) -> str:
        """From a file they come later, since reading one pixel may decode a large piece."""
        picture = self._controller.session.picture
        if picture.is_in_memory:
            return _values_text(picture, pixel)
        wanted = self._controller.renderer, pixel

        def take(text: str) -> None:
            self._read, self._is_reading = (wanted, text), False
            self._show_readout()

        if self._read[0] != wanted and not self._is_reading:
            self._is_reading = True
            # Drawing reports a file that cannot be read.
            read = partial(_values_text, picture, pixel)
            self._controller.render_worker.submit(read, take, failed=lambda _: take(""))
        return self._read[1] if self._read[0] == wanted else "value …"


def _values_text(picture: Picture, pixel: tuple[int, ...]) -> str:
    values = picture.read(tuple(slice(at, at + 1) for at in pixel)).ravel()
    names = picture.channel_names
    shown = values[:_CHANNELS_SHOWN].tolist()
    texts = [f"{value:.6g}" if isinstance(value, float) else str(value) for value in shown]
    if names:
        texts = [f"{name} {text}" for name, text in zip(names, texts, strict=False)]
    if len(values) > len(shown):
        texts.append("…")
    return ", ".join(texts) if names else f"value {', '.join(texts)}"


def _summary(picture: Picture) -> str:
    count = picture.channel_count
    parts = [
        size_text(picture.spatial_shape).replace("x", " × "),
        f"{count} {'channel' if count == 1 else 'channels'}, {picture.dtype}",
        *(f"{axis} = {position}" for axis, position in picture.plane.items()),
    ]
    if picture.channel_names:
        parts.insert(2, ", ".join(picture.channel_names))
    if picture.spacing and picture.unit:
        sizes = " × ".join(f"{size:.4g}" for size in reversed(picture.spacing))
        parts.append(f"pixels of {sizes} {unit_text(picture.unit)}")
    return _GAP.join(parts)
