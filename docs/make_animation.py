"""The README's animation: ``python -m docs.make_animation``, with no display.

Each frame is a picture of the real window. Only the pointer and the caption are added.
"""

import os
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageQt
from PyQt6.QtCore import QPoint, QRect, Qt
from PyQt6.QtGui import QColor, QImage, QPainter, QPolygon
from PyQt6.QtWidgets import QDialog

from docs.make_screenshots import IMAGES
from dprobws.session.session import Session
from dprobws_app.gui.documents.samples import sample_session
from dprobws_app.gui.starting_labels import with_starting_labels
from tests.gui.user import User, scripted_user

SIZE = 1120, 680
CAPTION_HEIGHT = 40
STEP_PIXELS = 20
STEP_MS = 110
POINTER = QPolygon([QPoint(*at) for at in [(0, 0), (0, 19), (5, 14), (13, 14)]])


class Recording:
    def __init__(self, user: User) -> None:
        self.user = user
        self.caption = ""
        self.pointer: QPoint | None = None
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []

    def shoot(self, milliseconds: int, dialog: QDialog | None = None) -> None:
        if dialog is None:
            self.user.settle()
        width, height = SIZE
        frame = QImage(width, height + CAPTION_HEIGHT, QImage.Format.Format_RGB32)
        frame.fill(QColor("#0072b2"))
        with QPainter(frame) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.drawPixmap(0, 0, self.user.window.grab())
            if dialog:
                place = dialog.rect()
                place.moveCenter(QPoint(width * 3 // 5, height // 2))
                painter.fillRect(place.adjusted(-2, -2, 2, 2), QColor("#56b4e9"))
                painter.drawPixmap(place, dialog.grab())
            elif self.pointer:
                painter.setBrush(QColor("white"))
                painter.drawPolygon(POINTER.translated(self.pointer))
            font = painter.font()
            font.setPixelSize(20)
            painter.setFont(font)
            painter.setPen(QColor("white"))
            strip = QRect(0, height, width, CAPTION_HEIGHT)
            painter.drawText(strip, Qt.AlignmentFlag.AlignCenter, self.caption)
        self.frames.append(ImageQt.fromqimage(frame).convert("RGB"))
        self.durations.append(milliseconds)

    def stroke(self, *corners: tuple[int, int]) -> None:
        points = [np.array(corners[0])]
        for start, end in pairwise(np.array(corners)):
            steps = max(round(np.hypot(*(end - start)) / STEP_PIXELS), 1)
            points += list(np.linspace(start, end, steps + 1)[1:])
        self.user.press(points[0])
        for point in points:
            self.user.move(point)
            self.pointer = self.user.place(point)
            self.shoot(STEP_MS)
        self.user.release(points[-1])
        self.shoot(1100)


def cut_out_the_cup(recording: Recording, folder: Path) -> None:
    user = recording.user
    session = with_starting_labels(Session(sample_session("coffee").picture))
    session.recolour_label(1, "#00d9a0")  # The usual orange is the saucer's own colour.
    user.begin(session)
    recording.caption = "Paint on the object. Three methods follow the brush."
    recording.shoot(900)
    recording.stroke((40, 300), (55, 235), (105, 205), (165, 215), (240, 170))
    recording.caption = "Where it is wrong, paint there."
    recording.stroke((325, 225), (335, 300), (290, 360), (240, 400), (170, 425), (140, 380))

    recording.caption = "Export a cut-out, a mask or measurements."
    recording.pointer = None
    user.keys("Ctrl+1", "Q")
    user.move((-40, 0))
    recording.shoot(1200)
    user.will(lambda dialog: recording.shoot(1800, dialog), folder / "cup.png")
    user.keys("Ctrl+E")
    recording.shoot(2000)
    assert Image.open(folder / "cup.png").mode == "RGBA"


if __name__ == "__main__":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with scripted_user(SIZE) as user, TemporaryDirectory() as place:
        cut_out_the_cup(recording := Recording(user), Path(place))
    first, *rest = recording.frames
    options = {"duration": recording.durations, "loop": 0, "quality": 78, "minimize_size": True}
    first.save(IMAGES / "window.webp", save_all=True, append_images=rest, **options)
