"""Driving the window with mouse and key events, as the windowing system would send them."""

import os
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import numpy as np
from PyQt6.QtCore import QPoint, QPointF, Qt, QTimer
from PyQt6.QtGui import QKeySequence, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QAbstractButton, QApplication, QLineEdit, QMessageBox

from dprobws.views.renderer import Renderer
from dprobws_app.gui.launch import start_application
from dprobws_app.gui.window import MainWindow

Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier
PATIENCE = 300  # Seconds; the first solve may compile.
SMALL_SCREEN = 1366, 690  # What a 1366 x 768 screen leaves, below a title bar and above a task bar.


@contextmanager
def scripted_user(size):
    """A user for scripts, whose settings and autosaved copies stay out of the real ones."""
    with TemporaryDirectory() as home:
        os.environ.update(XDG_CONFIG_HOME=home, XDG_DATA_HOME=home)
        _application = start_application()
        user = User(size)
        yield user
        user.leave()


class User:
    """Points are (row, column) in the picture."""

    def __init__(self, size=(1366, 740)):
        self.window = MainWindow()
        self.controller, self.panels = self.window.controller, self.window.grid.panels
        self.window.setWindowState(Qt.WindowState.WindowNoState)
        self.window.resize(*size)
        self.window.show()
        self._replies = []
        self._watch = QTimer(interval=5, timeout=self._reply)
        self._watch.start()
        self.activate()

    @property
    def session(self):
        return self.controller.session

    @property
    def badges(self):
        return [panel.badge.text() for panel in self.panels if panel.isVisible()]

    def activate(self):
        def is_active():  # A dialog may take the focus meanwhile.
            self.window.activateWindow()
            return self.window.isActiveWindow()

        self.wait_for(is_active)

    def leave(self):
        self._watch.stop()
        self.window.shut_down()

    def begin(self, session):
        self.controller.open(session, Renderer(session.picture))
        self.settle()

    def open(self, path):
        self.window.opening.open(path)
        self.settle()

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        QApplication.processEvents()
        while not condition():
            assert time.monotonic() < deadline, "the window never got there"
            time.sleep(0.001)
            QApplication.processEvents()

    def settle(self):
        self.wait_for(lambda: not any(worker.busy for worker in self.controller.workers))
        if self.window.isVisible() and not QApplication.activeModalWidget():
            self.activate()

    def keys(self, *sequences):
        for sequence in sequences:
            keys = QKeySequence(sequence)[0]
            QTest.keyClick(self.window.windowHandle(), keys.key(), keys.keyboardModifiers())

    def hold(self, key, down):
        (QTest.keyPress if down else QTest.keyRelease)(self.window.windowHandle(), key)

    def place(self, point, panel=0):
        canvas = self.panels[panel].canvas
        on_canvas = canvas.to_screen.map(QPointF(point[1] + 0.5, point[0] + 0.5))
        return canvas.mapTo(self.window, on_canvas.toPoint())

    def move(self, point, panel=0):
        QTest.mouseMove(self.window.windowHandle(), self.place(point, panel))

    def press(self, point, panel=0, button=Button.LeftButton, modifier=Modifier.NoModifier):
        self.move(point, panel)
        QTest.mousePress(self.window.windowHandle(), button, modifier, self.place(point, panel))

    def release(self, point, panel=0, button=Button.LeftButton, modifier=Modifier.NoModifier):
        QTest.mouseRelease(self.window.windowHandle(), button, modifier, self.place(point, panel))

    def drag(self, *points, panel=0, **how):
        self.press(points[0], panel, **how)
        for point in points[1:]:
            self.move(point, panel)
        self.release(points[-1], panel, **how)

    def wheel(self, point, notches, modifier=Modifier.NoModifier):
        canvas = self.panels[0].canvas
        at = QPointF(canvas.mapFrom(self.window, self.place(point)))
        turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(at, at, QPoint(), turn, Button.NoButton, modifier, phase, False)
        QApplication.sendEvent(canvas.viewport(), event)

    def click(self, widget):
        QTest.mouseClick(widget, Button.LeftButton, pos=QPoint(8, widget.height() // 2))

    def choose(self, choice, title):
        """Pick an item of a drop-down list with the arrow keys."""
        target = choice.findText(title)
        assert target >= 0, f"{title} is not offered"
        while choice.currentIndex() != target:
            below = choice.currentIndex() < target
            QTest.keyClick(choice, Qt.Key.Key_Down if below else Qt.Key.Key_Up)

    def frame(self, panel):
        return np.array(self.panels[panel].canvas.image.image)

    def will(self, *replies):
        """Answer the next dialogs: with a button's text, a key, a path to type, or a function."""
        self._replies += replies

    def read_error(self):
        box = QApplication.activeModalWidget()
        assert isinstance(box, QMessageBox), "no message is showing"
        text = box.text()
        box.accept()
        self.settle()
        return text

    def _reply(self):
        dialog = QApplication.activeModalWidget()
        if not dialog or not self._replies:
            return
        reply = self._replies.pop(0)
        if isinstance(reply, str):
            buttons = {each.text(): each for each in dialog.findChildren(QAbstractButton)}
            self.click(buttons[reply])
        elif isinstance(reply, Qt.Key):
            QTest.keyClick(dialog.focusWidget(), reply)
        elif callable(reply):
            reply(dialog)
            dialog.accept()
        else:
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(reply))
            dialog.accept()
