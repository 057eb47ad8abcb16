import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QColorSpace, QDropEvent, QImage
from PyQt6.QtWidgets import QApplication

import dprobws
from dprobws.image import Picture
from dprobws.session.session import Session
from tests.gui.user import Button, Modifier


def test_with_no_file_a_sample_appears_solved(new_user):
    user = new_user()
    user.window.start(None)
    user.wait_for(lambda: user.controller.is_open)
    user.settle()
    assert len(user.controller.solver.solutions()) == 3 and not any(user.badges)
    assert not user.session.has_unsaved_changes


def test_a_saved_project_reopens_the_same(seeded, new_user, tmp_path):
    assert seeded.window.isWindowModified()
    seeded.will(tmp_path / "wörk")
    seeded.keys("Ctrl+S")
    seeded.settle()
    assert not seeded.window.isWindowModified()
    other = new_user()
    assert other.window.opening.recent == [tmp_path / "wörk.dprobws"]
    other.will(tmp_path / "wörk.dprobws")
    other.keys("Ctrl+O")
    other.settle()
    assert np.array_equal(other.frame(3), seeded.frame(3))


@pytest.mark.parametrize("answer", ["Cancel", "Discard", "Save"])
def test_closing_asks_about_unsaved_work(seeded, tmp_path, answer):
    seeded.will(answer, tmp_path / "work.dprobws")
    seeded.keys("Ctrl+Q")
    seeded.settle()
    assert seeded.window.isVisible() == (answer == "Cancel")
    assert (tmp_path / "work.dprobws").exists() == (answer == "Save")


def test_a_save_that_fails_keeps_the_window_open(seeded, tmp_path):
    seeded.session.path = tmp_path / "gone" / "work.dprobws"
    seeded.will("Save")
    seeded.keys("Ctrl+Q")
    seeded.settle()
    assert "gone" in seeded.read_error()
    assert seeded.window.isVisible() and seeded.session.has_unsaved_changes


@pytest.mark.parametrize("name", ["cut.png", "cut.dprobws"])
def test_a_damaged_file_is_named_and_costs_no_work(seeded, discs_file, name):
    session, damaged = seeded.session, discs_file.with_name(name)
    damaged.write_bytes(discs_file.read_bytes()[:200])
    seeded.open(damaged)
    assert name in seeded.read_error()
    assert seeded.session is session


def test_a_picture_too_large_for_memory_opens_in_regions(user, tmp_path, monkeypatch):
    Image.new("L", (2000, 2000)).save(tmp_path / "large.png")
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2**29))
    user.open(tmp_path / "large.png")
    assert user.session.picture.spatial_shape == (2000, 2000)
    assert user.session.snapshot().in_regions


def test_opening_another_picture_can_be_called_off(seeded, discs_file):
    session = seeded.session
    seeded.will("Cancel")
    seeded.open(discs_file)
    assert seeded.session is session


def test_work_is_recovered_after_a_crash(new_user, discs_file, tmp_path):
    crash = f"""
import os, pathlib, dprobws
from PyQt6.QtWidgets import QApplication
from dprobws_app.gui.documents import saving
from dprobws.session import folder
from tests.gui.user import User
data = pathlib.Path({str(tmp_path / ".data")!r})
folder.user_data_path = lambda _: data
saving.AUTOSAVE_MS = 0
application = QApplication([])
user = User()
user.controller.solver.live = False
user.begin(dprobws.Session(dprobws.read_image({str(discs_file)!r})))
user.drag((20, 20))
user.wait_for(lambda: any(data.glob("autosave/*/work.dprobws")))
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", crash], check=True)
    user = new_user()
    user.will("Recover")
    user.window.opening.start(None)
    user.settle()
    user.wait_for(lambda: not user.session.has_unsaved_changes)
    user.settle()
    assert dprobws.Session.open(tmp_path / "discs.dprobws").seeds[20, 20] == 1
    assert not list(tmp_path.glob(".data/autosave/*/*.dprobws"))


def test_each_image_of_a_folder_keeps_its_seeds(user, discs_file):
    shutil.copy(discs_file, discs_file.with_name("more discs.png"))
    user.open(discs_file.parent)
    user.drag((20, 20))
    visited = []
    for key in "PgDown", "PgDown", "PgUp":
        user.keys(key)
        user.settle()
        visited.append((user.session.picture.path.stem, user.session.seeds[20, 20]))
    assert visited == [("more discs", 0), ("more discs", 0), ("discs", 1)]


def test_a_damaged_image_does_not_bar_the_way_through_a_folder(user, discs_file):
    discs_file.with_name("empty.png").touch()
    shutil.copy(discs_file, discs_file.with_name("last.png"))
    user.open(discs_file)
    user.keys("PgDown")
    user.settle()
    assert "empty.png" in user.read_error()
    user.keys("PgDown")
    user.settle()
    assert user.session.picture.path.name == "last.png"


def test_a_file_can_be_dropped_and_an_image_pasted(user, discs, discs_file):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(discs_file))])
    how = Qt.DropAction.CopyAction, data, Button.LeftButton, Modifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(200, 200), *how))
    user.settle()
    assert user.session.picture.path == discs_file
    QApplication.clipboard().setImage(QImage(str(discs_file)).copy(0, 0, 33, 20))
    user.keys("Ctrl+V")
    user.settle()
    assert np.array_equal(user.session.picture.pixels, discs[:20, :33])


def test_an_export_is_never_stale(seeded, discs, tmp_path):
    seeded.keys("L", "N")
    seeded.drag((36, 58))
    seeded.will(Qt.Key.Key_Return, tmp_path / "mask")
    seeded.keys("Ctrl+E")
    seeded.settle()
    written = np.array(Image.open(tmp_path / "mask.png"))
    assert np.array_equal(written, dprobws.segment(discs, seeded.session.seeds).labels)
    assert written[30, 58] == 3


@pytest.mark.parametrize("answer", ["Cancel", "Replace"])
def test_exporting_all_methods_asks_before_replacing(seeded, tmp_path, answer):
    (tmp_path / "out-forest.csv").write_text("precious")

    def choose(dialog):
        seeded.choose(dialog.format, "Measurements per label")
        seeded.choose(dialog.methods, "All three, a file each")

    seeded.will(choose, tmp_path / "out", answer)
    seeded.keys("Ctrl+E")
    seeded.settle()
    assert len(list(tmp_path.glob("out-*.csv"))) == (3 if answer == "Replace" else 1)
    assert ("precious" in (tmp_path / "out-forest.csv").read_text()) == (answer == "Cancel")


def test_the_cut_out_goes_to_the_clipboard(seeded, discs):
    seeded.keys("G", "Ctrl+C")
    seeded.settle()
    image = QApplication.clipboard().image()
    assert image.pixelColor(20, 25).getRgb() == (*discs[25, 20], 255)
    assert image.pixelColor(4, 50).getRgb() == (0, 0, 0, 0)


def test_the_clipboard_keeps_the_colour_profile(user, discs):
    space = QColorSpace(QColorSpace.NamedColorSpace.DisplayP3)
    user.begin(Session(Picture(discs, icc_profile=bytes(space.iccProfile()))))
    user.drag((20, 20))
    user.keys("Ctrl+C")
    user.settle()
    assert QApplication.clipboard().image().colorSpace() == space


def test_the_cut_out_view_shows_what_is_copied(seeded, discs):
    def copied_alpha(keys):
        seeded.keys(keys)
        seeded.settle()
        image = QApplication.clipboard().image()
        return np.array([[image.pixelColor(x, y).alpha() for x in range(80)] for y in range(56)])

    seeded.move((5, 5))
    seeded.keys("G", "Q")
    hard, soft = copied_alpha("Ctrl+Shift+C"), copied_alpha("Ctrl+C")
    assert set(hard.flat) == {0, 255}
    assert len(set(soft.flat)) > 2
    shown = seeded.frame(0)[..., :3]
    assert np.array_equal(shown[soft == 255], discs[soft == 255])
    assert set(shown[soft == 0].flat) == {110, 160}


def test_exported_seeds_come_back(seeded, tmp_path):
    seeds = seeded.session.seeds
    seeded.will(tmp_path / "seeds.png", tmp_path / "seeds.png")
    for command in "export seeds", "clear", "import seeds":
        seeded.window.commands[command].trigger()
        seeded.settle()
        assert seeded.session.seeds.any() == (command != "clear")
    assert np.array_equal(seeded.session.seeds, seeds)


def test_a_boundary_map_takes_the_place_of_the_image(seeded, tmp_path):
    wall = np.zeros((56, 80), np.uint8)
    wall[8:41, 8:35] = 255
    wall[9:40, 9:34] = 0
    Image.fromarray(wall).save(tmp_path / "wall.png")
    seeded.will(tmp_path / "wall.png")
    seeded.window.sidebar.expert.boundary.click()
    seeded.settle()
    assert (seeded.controller.solver.solutions()[2].result.labels[9:40, 9:34] == 1).all()


def test_the_window_is_as_it_was_left(new_user):
    first = new_user()
    first.keys("Ctrl+2")
    first.window.commands["dark"].trigger()
    first.window.sidebar.folds[0].trigger()
    first.leave()
    window = new_user().window
    assert (window.grid.count, window.theme.name) == (
        2,
        "light",
    ) and window.sidebar.expert.isVisible()


def test_a_window_with_no_picture_survives_every_key(new_user):
    user = new_user()
    user.keys(*"BEFWNXCHGSPUOADLJTZ123[]", "Del", "Esc", "F5", "Up", "PgDown", "Ctrl+Z", "Ctrl+0")
    user.drag((0, 0))
    user.settle()
    assert not user.session.has_unsaved_changes
