"""Small controls that show a value from the controller and report only the user's changes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PyQt6.QtCore import QObject, QSignalBlocker, Qt, QTimer
from PyQt6.QtGui import QAction, QColor, QIcon, QPainter, QPen, QPixmap, QWheelEvent
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QSlider,
    QToolButton,
    QWidget,
)

quietly = QSignalBlocker


class Note(QLabel):
    """Faint text that never widens the window. It may hold a user's words, so is never HTML."""

    def __init__(self, text: str = "", wrap: bool = False) -> None:
        super().__init__(text)
        self.setObjectName("note")
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setWordWrap(wrap)


class _IgnoresWheel:
    """Scrolling the sidebar must not change the settings that pass under the pointer."""

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event:
            event.ignore()


class Choice(_IgnoresWheel, QComboBox):
    """A list of titles, each standing for a value."""

    def __init__(
        self, values: Mapping[str, Any], chosen: Callable[[Any], object], tip: str
    ) -> None:
        super().__init__()
        self._values = list(values.values())
        self.addItems(values)
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.activated.connect(lambda position: chosen(self._values[position]))

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()]

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else -1)


class Switch(QCheckBox):
    def __init__(self, title: str, switched: Callable[[bool], object], tip: str = "") -> None:
        super().__init__(title)
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(switched)


class _Track(_IgnoresWheel, QSlider):
    pass


class Slider(QWidget):
    """A slider over ascending `stops`, with its value written beside it.

    While `moved` is called, `continues` says whether the same drag has moved it before.
    """

    def __init__(
        self,
        stops: Sequence[float],
        moved: Callable[[Any], object],
        tip: str,
        text: Callable[[float], str] = "{:g}".format,
    ) -> None:
        super().__init__()
        self.continues = False
        self._stops, self._moved, self._text = stops, moved, text
        self.track, self._value = _Track(Qt.Orientation.Horizontal), QLabel()
        self.track.setMaximum(len(stops) - 1)
        self.track.setPageStep(max(1, len(stops) // 10))
        self.track.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setToolTip(tip)
        widths = (self.fontMetrics().horizontalAdvance(text(stop)) for stop in stops)
        self._value.setMinimumWidth(max(34, *widths))
        self._value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        row_of(self.track, self._value, on=self)
        self.track.valueChanged.connect(self._report)
        self.track.sliderReleased.connect(self._end_drag)

    def show_value(self, value: float) -> None:
        self._value.setText(self._text(value))
        if not self.track.isSliderDown():
            with quietly(self.track):
                self.track.setValue(sum(stop < value for stop in self._stops))

    def _end_drag(self) -> None:
        self.continues = False

    def _report(self, position: int) -> None:
        self._moved(self._stops[position])
        self.continues = self.track.isSliderDown()


def swatch(colour: str, hollow: bool = False) -> QIcon:
    """A square of `colour`, which selecting does not tint."""
    square, icon = QPixmap(32, 32), QIcon()
    square.fill(Qt.GlobalColor.transparent)
    with QPainter(square) as painter:
        painter.setPen(QPen(QColor(colour), 8 if hollow else 32, join=Qt.PenJoinStyle.MiterJoin))
        painter.drawRect(square.rect())
    for mode in QIcon.Mode.Normal, QIcon.Mode.Selected:
        icon.addPixmap(square, mode)
    return icon


def button_for(action: QAction, with_text: bool = False) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    if with_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def wide_button(action: QAction) -> QToolButton:
    """With its text, and as wide as its place."""
    button = button_for(action, with_text=True)
    button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return button


def single_shot(parent: QObject, milliseconds: int, run: Callable[[], object]) -> QTimer:
    """A timer that has not been started."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(run)
    return timer


def row_of(*widgets: QWidget | None, on: QWidget | None = None) -> QWidget:
    """Widgets side by side. None stands for a gap that stretches."""
    holder = QWidget() if on is None else on
    row = QHBoxLayout(holder)
    row.setContentsMargins(0, 0, 0, 0)
    row.setSpacing(4)
    for widget in widgets:
        if widget is None:
            row.addStretch()
        else:
            row.addWidget(widget)
    return holder
