"""The manual's screenshots: ``python -m docs.make_screenshots [SCENE...]``, with no display."""

import os
import shutil
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from PyQt6.QtTest import QTest
from scipy.ndimage import gaussian_filter

from dprobws.pipeline.solution import Variant
from dprobws.session.session import Session
from dprobws.views.view import View, ViewKind
from dprobws_app.bundled import SAMPLE_IMAGES
from dprobws_app.gui.documents.samples import sample_session
from dprobws_app.gui.starting_labels import with_starting_labels
from tests.gui.user import User, scripted_user

IMAGES = Path(__file__).parent / "images"


def shoot(user: User, name: str) -> None:
    user.settle()
    QTest.qWait(50)
    user.window.grab().save(str(IMAGES / f"{name}.png"), quality=0)


def hero(user: User) -> None:
    user.begin(sample_session("coffee"))
    user.move((300, 355))
    shoot(user, "window")


def counting(user: User) -> None:
    user.begin(sample_session("nuclei"))
    user.window.theme.apply("light")
    user.keys("Ctrl+1", "F3")
    shoot(user, "window-counting")
    user.window.theme.apply("dark")


def review(user: User) -> None:
    """The quarters of the sample stand for a folder, and the lower left one teaches."""
    sample = sample_session("nuclei")
    user.begin(sample)  # Leaving edited work would ask about saving it.
    halves = slice(256, None), slice(256)
    with TemporaryDirectory() as name:
        (folder := Path(name) / "plate").mkdir()
        for number, (columns, rows) in enumerate(product(halves[::-1], halves), 1):
            Image.fromarray(sample.picture.pixels[rows, columns]).save(
                folder / f"well-{number}.png"
            )
        user.open(folder)
        user.keys("Ctrl+1")
        for centre in (82, 166), (152, 198), (98, 214), (126, 42):
            user.drag(centre)
        user.controller.select_label(2)
        user.drag((10, 140), (50, 190), (60, 230))
        for keys in "F3", "Shift+F3":
            user.keys(keys)
            user.settle()
        shoot(user, "window-review")
        user.window.opening.open_sample("nuclei")
        user.settle()


def direction(user: User) -> None:
    for _ in range(2):  # The table must not show the time that loading the kernels took.
        user.begin(sample_session("direction"))
    user.window.commands["directions"].trigger()
    user.keys("T")
    shoot(user, "window-direction")
    user.keys("T")
    user.window.grid.restore_views()


def why(user: User) -> None:
    user.begin(sample_session("astronaut"))
    user.window.grid.arrange(2, (View(ViewKind.LABELS, Variant("forest")), View(ViewKind.EDGES)))
    user.keys("W")
    user.drag((250, 420))
    shoot(user, "window-why")
    user.keys("B")


def volume(user: User) -> None:
    centres = np.array([(20, 30, 34), (24, 62, 80), (17, 70, 30)])
    voxels = np.moveaxis(np.indices((40, 96, 120)), 0, -1)
    balls = sum(np.linalg.norm(voxels - centre, axis=-1) < 15 for centre in centres)
    noise = np.random.default_rng(0).normal(0, 0.1, balls.shape)
    session = Session(gaussian_filter(balls * 1.0, 1.5) + noise, volume=True)
    user.begin(with_starting_labels(session))
    user.keys("Ctrl+3")
    for z, row, column in centres:
        user.window.slices.slider.setValue(z)
        if user.session.state.has_work:
            user.keys("N")
        user.drag((row, column))
    shoot(user, "window-volume")


def folder(user: User) -> None:
    with TemporaryDirectory() as place:
        photos = Path(place, "photos")
        photos.mkdir()
        for name in "astronaut", "coffee", "coins":
            shutil.copy(SAMPLE_IMAGES / f"{name}.png", photos)
        user.open(photos)
        user.keys("Ctrl+1", "Ctrl+Return")
        user.settle()
        for name in "drink", "tableware":
            user.window.classes.add(name)
        user.drag((150, 235), (135, 290), (150, 340))
        user.keys("Return", "2")
        user.drag((310, 360), (270, 365), (245, 350))
        user.keys("Return")
        user.drag((60, 205), (38, 290), (70, 380), (150, 390), (205, 300), (165, 210))
        user.keys("0")
        user.drag((60, 470), (200, 530), (340, 500))
        user.keys("X")
        shoot(user, "window-folder")
        user.keys("Ctrl+S")
        user.settle()
        user.window.opening.open_sample("coins")
        user.settle()


def proofreading(user: User) -> None:
    solved = sample_session("coins")
    labels = solved.result().labels
    session = with_starting_labels(Session(solved.picture))
    session.import_objects(np.where(labels == solved.state.background, 0, labels))
    user.begin(session)
    user.keys("Ctrl+1", "Shift+T")
    user.drag((125, 205))
    shoot(user, "window-proofreading")
    user.keys("Shift+T")


if __name__ == "__main__":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    with scripted_user((1366, 768)) as user:
        for scene in hero, counting, review, direction, why, folder, proofreading, volume:
            if scene.__name__ in sys.argv[1:] or not sys.argv[1:]:
                scene(user)
