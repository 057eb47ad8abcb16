"""Random use of the window. ``DPROBWS_RANDOM_ACTIONS=3000`` makes a longer run.

``DPROBWS_RANDOM_SEED`` picks other actions. A seed does not fix when solves arrive, so a fault
may need several runs to come back. Each is printed with the actions that led to it.
``DPROBWS_RANDOM_IMAGE=film,slide`` spends all actions on those images.
"""

import os
import random
import sys
import traceback
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
import tifffile
from PIL import Image
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMessageBox,
)

from dprobws.errors import ConvergenceError, InputError
from dprobws.pipeline.working_regions import MARGIN
from dprobws.session.session import Session
from dprobws.teaching.film import Film
from dprobws.teaching.tracks import export_tracks
from dprobws_app.gui.dialogs.export import ExportDialog
from dprobws_app.gui.sidebar.segment_anything import SegmentAnything
from tests.gui.user import SMALL_SCREEN, Button, Modifier
from tests.teaching.films import CENTRES, draw, save_film

ACTIONS = int(os.environ.get("DPROBWS_RANDOM_ACTIONS", 120))
SEED = int(os.environ.get("DPROBWS_RANDOM_SEED", 0))
ONLY = os.environ.get("DPROBWS_RANDOM_IMAGE", "")
# The box needs Segment Anything, and `reopen` quits.
NEVER = {"box", "quit"}
COMMON_KEYS = ["Return", "Return", "Shift+Return", "Ctrl+Z", "Ctrl+Y", "B", "B", "Esc", "N", "0"]
MOVING_KEYS = ["PgUp", "PgDown", "Left", "Right", "Up", "Down"]
# These may arrive once other objects are selected.
SLOW_EDITS = "Merge", "Split", "Fill holes", "Import"
SLIDE_SHAPE = 320, 520
FAR_CORNER = 250, 390  # Of the slide's second group of nuclei, in a working region of its own.


class Work(NamedTuple):
    seeds: bytes
    accepted: bytes
    reopened: bytes
    labels: list
    settings: tuple

    @classmethod
    def of(cls, state):
        maps = (state.seeds, state.accepted, state.reopened)
        labels = [label for label in state.labels if label.background or state.is_used(label.id)]
        runs = (tiles.read().tobytes() for tiles in maps)
        return cls(*runs, labels, (state.effective_mu, state.costs.preset))


class Left(NamedTuple):
    """The work on a picture when the user left it, and the pixels seeded during that visit.

    A film's frame `is_behind` if an earlier one has changed since it last followed them.
    """

    state: object
    painted: np.ndarray
    is_behind: bool


class RandomUser:
    def __init__(self, new_user, folder, outputs):
        self.new_user, self.folder, self.outputs = new_user, folder, outputs
        self.random = random.Random(SEED)
        self.actions, self.faults, self.checks = [], {}, Counter()
        self.exports, self.left = [], {}
        self.export_path = None
        # A timer is silent within its own call, and an answer may bring up another dialog.
        self.timer = QTimer(interval=5, timeout=lambda: QTimer.singleShot(0, self.answer))
        self.timer.start()
        self.start(folder)

    def start(self, path):
        self.user = self.new_user()
        self.window, self.controller = self.user.window, self.user.controller
        self.document, self.states, self.selection = None, [], ()
        self.controller.failed.connect(self.check_error)
        self.controller.changed.connect(self.check_change)
        self.window.opening.open(path)
        self.settle()

    def settle(self):
        frames = self.window.teaching.frames
        self.user.settle()
        self.user.wait_for(lambda: not (frames.is_moving or QApplication.activeModalWidget()))
        self.user.settle()

    def fault(self, text):
        if text not in self.faults:
            self.faults[text] = self.actions[-12:]
            print(f"FAULT at action {len(self.actions)}: {text}\n{self.actions[-12:]}", flush=True)

    # What must hold

    def check_error(self, error):
        is_clear = isinstance(error, InputError | ConvergenceError)
        if not is_clear or "project is damaged" in str(error):
            self.fault("".join(traceback.format_exception(error)))

    def check_change(self):
        document = self.window.saving.document
        state = document.session.state
        if document is not self.document:
            self.remember_work()
            self.document, self.states = document, []
            # A frame that is opened as a file shows as it was saved, and follows the others later.
            self.has_followed = self.window.teaching.frames.film is not None
            self.check_work()
        elif not any(state is each for each in self.states):  # Or else it is an undo or redo.
            self.check_accepted(self.states[-1], state)
        if not self.states or state is not self.states[-1]:
            self.states.append(state)
        self.selection = self.controller.selection

    def check_accepted(self, before, after):
        old, new = before.accepted.read(), after.accepted.read()
        differs = old != new
        changed = {*old[differs].tolist(), *new[differs].tolist()} & set(before.accepted.ids())
        title = self.controller.session.history.undo_title or ""
        self.checks["accepted"] += bool(before.accepted)
        others = changed - {*self.selection, *self.controller.selection}
        if others and not title.startswith(SLOW_EDITS):
            self.fault(f"{title} changed accepted objects that were not selected")

    def place(self):
        picture = self.document.session.picture
        return picture.path, picture.plane.get("t", 0), picture.spatial_shape

    def remember_work(self):
        if not (self.document and self.document.home) or len(self.states) < 2:
            return
        session, place = self.document.session, self.place()
        for at, left in self.left.items():
            if at[0] == place[0] and at[1] > place[1]:
                self.left[at] = left._replace(is_behind=True)
        before = self.left.pop(place, None)
        if session.history.undo_title:
            first, last = self.states[0].seeds.read(), session.state.seeds.read()
            # Without a record, the frame may be behind too.
            is_behind = (
                bool(place[1]) and not self.has_followed and (not before or before.is_behind)
            )
            self.left[place] = Left(session.state, (last != first) & (last != 0), is_behind)

    def check_work(self):
        if not (self.document.home and (left := self.left.get(self.place()))):
            return
        now = self.document.session.state
        if left.is_behind and self.has_followed:
            # Objects may be renumbered to match an earlier frame's, but no correction may go.
            self.checks["corrections"] += 1
            same = {
                "seeds": now.seeds.read()[left.painted].all(),
                "accepted": np.array_equal(now.accepted.read() > 0, left.state.accepted.read() > 0),
                "reopened": np.array_equal(now.reopened.read() > 0, left.state.reopened.read() > 0),
                "settings": Work.of(now).settings == Work.of(left.state).settings,
            }
        else:
            self.checks["frame" if self.place()[1] else "work"] += 1
            pairs = zip(Work._fields, Work.of(now), Work.of(left.state), strict=True)
            same = {name: found == kept for name, found, kept in pairs}
        if differing := [name for name, is_same in same.items() if not is_same]:
            self.fault(f"the work on {self.place()} is not as it was left: {differing}")

    def check_size(self):
        least = self.window.minimumSizeHint()
        if least.width() > SMALL_SCREEN[0] or least.height() > SMALL_SCREEN[1]:
            self.fault(f"the window needs {least.width()} x {least.height()} pixels")

    def check_exports(self):
        for path, snapshot, method in self.exports:
            if path.exists():
                state = snapshot.state
                fresh = Session.from_state(snapshot.picture, state, None, snapshot.in_regions)
                labels = fresh.result(method).labels
                self.checks["slide export" if snapshot.in_regions else "export"] += 1
                expected = np.where(labels == (state.background or 0), 0, labels)
                if not np.array_equal(found := np.load(path), expected):
                    count = (found != expected).sum() if found.shape == expected.shape else "all"
                    name = f"{path.name}, of {snapshot.picture.path},"
                    self.fault(f"{name} differs from a fresh {method} solve in {count} pixels")

    # Dialogs

    def answer(self):
        if (dialog := QApplication.activeModalWidget()) is None:
            return
        if isinstance(dialog, QMessageBox):
            button = self.random.choice([b for b in dialog.buttons() if "Details" not in b.text()])
            self.actions.append(f"{dialog.text()} [{button.text()}]")
            if " --" in dialog.text() + dialog.informativeText():
                self.fault(f"advice on the command's options: {dialog.text()}")
            button.click()
        elif self.export_path and isinstance(dialog, ExportDialog):
            dialog.format.setCurrentIndex(0)
            dialog.accept()
        elif isinstance(dialog, QFileDialog):
            self.choose_file(dialog)
        elif self.random.random() < 0.2:
            dialog.reject()
        else:
            for choice in dialog.findChildren(QComboBox):
                self.choose_item(choice)
            if isinstance(dialog, QInputDialog):
                dialog.setTextValue(self.random.choice(["cell", "Zelle <b>", "", "cell "]))
            dialog.accept()

    def choose_item(self, choice):
        if choice.isEnabled() and choice.count():
            index = self.random.randrange(choice.count())
            choice.setCurrentIndex(index)
            choice.activated.emit(index)

    def choose_file(self, dialog):
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            path = self.export_path or self.outputs / f"file-{len(self.actions)}"
        elif dialog.fileMode() == QFileDialog.FileMode.Directory:
            path = self.folder if dialog.windowTitle() == "Open a folder" else self.outputs
        else:
            files = [*self.folder.iterdir(), *self.outputs.iterdir()]
            path = self.random.choice(sorted(filter(os.path.isfile, files)))
        self.actions.append(f"{dialog.windowTitle()}: {path.name}")
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        if dialog.isVisible():
            dialog.reject()

    # Actions

    def act(self):
        weights = {
            self.stroke: 30,
            self.key: 18,
            self.command: 30,
            self.widget: 6,
            self.move_on: 14 if self.window.teaching.frames.film else 7,
            self.export: 3,
            self.settle: 8,
            self.reopen: 1,
        }
        self.user.wait_for(lambda: not QApplication.activeModalWidget())
        self.user.activate()
        (action,) = self.random.choices(list(weights), list(weights.values()))
        self.actions.append(action.__name__)
        action()
        self.check_size()
        self.checks["actions on the slide"] += self.controller.in_regions

    def point(self):
        corner = self.random.choice([(0, 0), FAR_CORNER]) if self.controller.in_regions else (0, 0)
        if self.random.random() < 0.6:
            point = [at + self.random.randint(-4, 4) for at in self.random.choice(CENTRES)]
        else:
            point = [self.random.randint(-2, 66), self.random.randint(-2, 122)]
        return point[0] + corner[0], point[1] + corner[1]

    def stroke(self):
        user, chance = self.user, self.random.random
        shown = [number for number, panel in enumerate(user.panels) if panel.isVisible()]
        panel, point = self.random.choice(shown), self.point()
        if (plane := user.panels[panel].canvas.plane) and plane.axis:
            point = point[0] % 3, point[1] % 64
        canvas = user.panels[panel].canvas
        if self.window.tools.tool.name in ("WHY", "SPLIT", "ERASER") and chance() < 0.2:
            user.keys("B")
        if not canvas.rect().contains(canvas.mapFrom(self.window, user.place(point, panel))):
            self.window.grid.fit()
            return
        button = Button.RightButton if chance() < 0.15 else Button.LeftButton
        modifier = Modifier.ShiftModifier if chance() < 0.1 else Modifier.NoModifier
        self.actions[-1] += f" {self.window.tools.tool.name} {button.name} {point}"
        user.press(point, panel, button, modifier)
        for _ in range(self.random.choice([0, 0, 1, 3])):
            point = tuple(at + self.random.randint(-12, 12) for at in point)
            user.move(point, panel)
            if chance() < 0.08:
                self.key(COMMON_KEYS + MOVING_KEYS)
        user.release(point, panel, button)

    def key(self, keys=COMMON_KEYS):
        self.actions.append(key := self.random.choice(keys))
        self.user.keys(key)

    def move_on(self):
        self.key(MOVING_KEYS + (["Left", "Right"] * 4 if self.window.teaching.frames.film else []))
        if self.random.random() < 0.5:
            self.settle()

    def command(self):
        made = self.window.commands._made
        name = self.random.choice([n for n in made if made[n][1].isEnabled() and n not in NEVER])
        self.actions[-1] = name
        made[name][1].trigger()

    def widget(self):
        kinds = QAbstractButton, QComboBox
        parts = self.window.sidebar, self.window.object_table, self.window.grid
        widgets = [each for part in parts for each in part.findChildren(kinds)]
        widget = self.random.choice([each for each in widgets if each.isVisible()])
        if isinstance(widget, QComboBox):
            self.choose_item(widget)
            self.actions[-1] += f" {widget.currentText()}"
        elif not (hasattr(widget, "menu") and widget.menu()):
            self.actions[-1] += f" {widget.text()}"
            widget.click()

    def export(self):
        if self.window.commands["export tracks"].isEnabled() and self.random.random() < 0.5:
            self.export_film()
        elif (action := self.window.commands["export"]).isEnabled():
            self.export_path = path = self.outputs / f"labels-{len(self.actions)}.npy"

            def expect():
                snapshot = self.controller.session.snapshot()
                self.exports.append((path, snapshot, self.window.grid.method))

            # The export must hold the edits under way, and nothing that comes after them.
            self.controller.slow_edits.when_done(expect)
            action.trigger()
            self.user.wait_for(lambda: not self.controller.slow_edits.busy)
            self.export_path = None

    def export_film(self):
        """The window's film has kept frames through all edits. A new one reads the projects."""
        self.settle()
        self.export_path = path = self.outputs / f"tracks-{len(self.actions)}.npy"
        self.window.commands["export tracks"].trigger()
        self.settle()
        self.export_path = None
        if path.exists():
            self.checks["tracks"] += 1
            export_tracks(fresh := path.with_stem("fresh"), Film(self.controller.session.picture))
            if not np.array_equal(np.load(path), np.load(fresh)):
                self.fault(f"{path.name} differs from the tracks of the saved projects")

    def reopen(self):
        self.window.close()
        self.settle()
        if not self.window.isVisible():
            self.remember_work()
            path = self.controller.session.picture.path
            self.start(path if path and path.parent == self.folder else self.folder)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Its slide counts as too large to read or to solve whole."""
    (folder := tmp_path / "images").mkdir()
    photo = np.stack([draw(CENTRES[::step], seed=step, radius=10) for step in (1, 2, 3)], -1)
    Image.fromarray(photo).save(folder / "a-photo.png")
    Image.fromarray(draw(CENTRES)).save(folder / "b-nuclei.png")
    save_film(folder / "c-film.tif", length=3)
    volume = np.stack([draw(CENTRES, seed=radius, radius=radius) for radius in (4, 7, 5)])
    tifffile.imwrite(folder / "d-volume.tif", volume, imagej=True, metadata={"axes": "ZYX"})
    slide = np.random.default_rng(0).integers(15, 25, SLIDE_SHAPE, np.uint8)
    for row, column in (0, 0), FAR_CORNER:
        slide[row : row + 64, column : column + 120] = draw(CENTRES)
    with tifffile.TiffWriter(folder / "e-slide.ome.tif") as file:
        file.write(slide, subifds=1, tile=(64, 64), compression="zlib")
        file.write(slide[::2, ::2], subfiletype=1, tile=(64, 64), compression="zlib")
    monkeypatch.setattr("dprobws.io.images.large.SMALL_PIXELS", slide.size - 1)
    monkeypatch.setattr("dprobws.session.image_record.has_room", lambda _shape: False)
    monkeypatch.setitem(MARGIN, 2, 32)
    for path in list(folder.iterdir()):
        if not any(word in path.name for word in ONLY.split(",")):
            path.unlink()
    return folder


def test_random_actions_break_nothing(new_user, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(SegmentAnything, "turn_on", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    (outputs := tmp_path / "outputs").mkdir()
    user = RandomUser(new_user, folder, outputs)
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: user.check_error(error))
    try:
        for _ in range(ACTIONS):
            user.act()
        user.settle()
        user.export()
        user.reopen()
    finally:
        user.timer.stop()
    user.check_exports()
    print(dict(user.checks))
    assert not user.faults
    assert ONLY or all(user.checks[kind] for kind in ("accepted", "work", "export"))
