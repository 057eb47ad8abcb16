"""The window's side of Segment Anything, with a stand-in for the network and for the hub."""

import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtWidgets import QApplication

from dprobws.costs.sam import weights
from dprobws.costs.sam.prompts import MASK_SIDE
from dprobws.errors import InputError
from dprobws.runtime.progress import report
from dprobws.session.session import Session

SIDEBAR = "dprobws_app.gui.sidebar.segment_anything"
FIRST, SECOND = (20, 20), (36, 58)


class Fake:
    """Its network selects the disc nearest to the prompt. Clearing `may_go_on` holds all work."""

    def __init__(self, folder):
        self.folder, self.is_installed, self.has_model = folder, True, False
        self.download_error = self.load_error = None
        self.downloads, self.encodings = [], 0
        self.may_go_on = threading.Event()
        self.may_go_on.set()

    def download(self, model, again):
        self.downloads.append(model)
        while not self.may_go_on.wait(0.01):
            report("Downloading", 0.5)
        if self.download_error:
            raise self.download_error
        self.has_model, self.load_error = True, None

    def load_network(self, _folder):
        if self.load_error:
            raise self.load_error
        return self

    def encode(self, _rgb, progress):
        while not self.may_go_on.wait(0.01):
            progress(0.5)
        self.encodings += 1

    def decode(self, _embedding, prompt, _mask=None):
        place = np.mean([(point.y * 56, point.x * 80) for point in prompt], 0)
        row, column = min(FIRST, SECOND, key=lambda centre: np.hypot(*(centre - place)))
        rows, columns = (np.indices((MASK_SIDE, MASK_SIDE)) + 0.5) / MASK_SIDE
        logits = 4 * (12 - np.hypot(rows * 56 - 0.5 - row, columns * 80 - 0.5 - column))
        return np.tile(logits.clip(-12, 12).astype("f4"), (4, 1, 1)), np.full(4, 0.9, "f4")


@pytest.fixture
def fake(monkeypatch, tmp_path):
    fake = Fake(tmp_path)
    for module in weights.__name__, SIDEBAR:
        monkeypatch.setattr(f"{module}.is_installed", lambda: fake.is_installed)
    monkeypatch.setattr(weights, "_local_folder", lambda _: fake.folder if fake.has_model else None)
    monkeypatch.setattr(f"{SIDEBAR}.download_weights", fake.download)
    monkeypatch.setattr("dprobws.costs.sam.encoding.preload_torch", lambda: None)
    network = SimpleNamespace(load_network=fake.load_network)
    monkeypatch.setitem(sys.modules, "dprobws.costs.sam.network", network)
    yield fake
    fake.may_go_on.set()


@pytest.fixture
def photos(discs, tmp_path):
    """Two photographs, a grey micrograph, and another photograph."""
    (tmp_path / "photos").mkdir()
    for name, pixels in zip("abcd", (discs, discs + 1, discs[..., 0], discs + 2), strict=True):
        Image.fromarray(pixels).save(tmp_path / "photos" / f"{name}.png")
    return tmp_path / "photos"


@pytest.fixture
def user(new_user, fake, photos):
    user = new_user()
    user.open(photos / "a.png")
    user.window.tools.resize(3)
    return user


def section(user):
    return user.window.sidebar.settings.segment_anything


def tick(user, *replies):
    user.will(*replies)
    user.click(section(user).switch)
    user.settle()


def is_disc(mask, centre):
    distances = np.hypot(*(np.indices(mask.shape) - np.reshape(centre, (2, 1, 1))))
    return mask[distances < 10].all() and not mask[distances > 14].any()


def test_it_is_only_offered_until_the_user_chooses_it(user, fake, photos):
    fake.has_model = True
    user.open(photos / "b.png")
    assert section(user).isVisible()
    assert (user.session.costs.preset, fake.encodings) == ("auto", 0)
    user.open(photos / "c.png")
    assert not section(user).isVisible()


def test_it_asks_once_and_then_starts_photographs_with_it(user, new_user, fake, photos):
    questions = []
    user.will(lambda box: questions.append(box.text()))
    tick(user)
    assert questions == ["Download Segment Anything (156 MB)?"]
    assert not fake.downloads
    assert not section(user).switch.isChecked()
    tick(user, "Download")
    user.drag(FIRST)
    user.settle()
    assert is_disc(user.session.result().labels == 1, FIRST)

    later = new_user()
    for name, preset in ("b.png", "sam"), ("c.png", "auto"), ("d.png", "sam"):
        later.open(photos / name)
        assert later.session.costs.preset == preset
        assert not later.session.has_unsaved_changes
    tick(later)
    later.open(photos / "b.png")
    assert later.session.costs.preset == "auto"
    assert fake.downloads == [weights.DEFAULT_MODEL]


def test_a_projects_settings_stay(user, discs, photos):
    tick(user, "Download")
    Session(discs).save(photos / "plain.dprobws")
    user.open(photos / "plain.dprobws")
    assert user.session.costs.preset == "auto"


def test_paging_finds_the_next_photograph_encoded_and_skips_micrographs(user, fake):
    tick(user, "Download")
    assert fake.encodings == 2
    seen = []
    for _ in range(3):
        user.keys("PgDown")
        user.settle()
        seen.append((user.session.costs.preset, fake.encodings))
    assert seen == [("sam", 2), ("auto", 2), ("sam", 3)]


def test_default_costs_preview_while_the_image_is_encoded(user, fake):
    fake.has_model = True
    fake.may_go_on.clear()
    user.click(section(user).switch)
    user.wait_for(lambda: user.controller.solver.exact_worker.fraction == 0.5)
    user.drag(FIRST)
    user.wait_for(lambda: set(user.badges) == {"Preview"})
    assert "reading the image" in user.window.status.stage.text()
    fake.may_go_on.set()
    user.settle()
    assert set(user.badges) == {""}


def test_boxes_and_enters_take_effect_in_order_while_the_image_is_encoded(user, fake):
    fake.has_model = True
    fake.may_go_on.clear()
    user.keys("Ctrl+B")
    user.wait_for(lambda: user.controller.solver.is_encoding)
    for corners in ((7, 7), (33, 33)), ((49, 71), (23, 45)):
        user.drag(*corners)
        user.keys("Return")
    fake.may_go_on.set()
    user.settle()
    first, second = user.session.accepted
    labels = user.session.result().labels
    assert is_disc(labels == first, FIRST)
    assert is_disc(labels == second, SECOND)


def test_a_box_downloads_nothing_without_consent(user, fake):
    user.will("Not now")
    user.keys("Ctrl+B")
    user.settle()
    user.drag((7, 7), (33, 33))
    user.settle()
    assert "needs Segment Anything" in user.window.status.message.text()
    assert not (fake.downloads or user.session.state.has_work)


def test_a_cancelled_or_failed_download_changes_nothing(user, fake, photos):
    fake.may_go_on.clear()
    user.will("Download")
    user.click(section(user).switch)
    user.wait_for(lambda: section(user).bar.value() == 50)
    user.click(section(user).cancel)
    assert not section(user).switch.isChecked()
    fake.download_error = InputError("could not download it")
    fake.may_go_on.set()
    tick(user, "Download")
    assert user.read_error() == "Could not download it"
    assert not section(user).switch.isChecked()
    assert user.session.costs.preset == "auto"


def test_a_missing_extra_gives_the_command(user, fake):
    fake.is_installed = False
    tick(user, "Copy the command")
    assert QApplication.clipboard().text().endswith("run setup sam")
    assert user.session.costs.preset == "auto"


@pytest.mark.parametrize("lack", ["is_installed", "has_model"])
def test_without_it_a_project_shows_and_exports_its_labels(user, fake, photos, lack):
    tick(user, "Download")
    user.drag(FIRST)
    user.settle()
    labels = user.session.result().labels
    user.session.snapshot().save(photos / "kept.dprobws")
    setattr(fake, lack, False)
    user.open(photos / "kept.dprobws")
    assert set(user.badges) == {""}
    assert np.array_equal(user.controller.solver.solutions()[0].result.labels, labels)
    assert section(user).repair.isVisible()
    user.keys("Ctrl+Shift+C")
    user.settle()
    assert QApplication.clipboard().image().pixelColor(20, 20).alpha() == 255
    user.drag(SECOND)
    user.settle()
    assert ("download the model" if lack == "has_model" else "run setup sam") in user.read_error()
    assert len(fake.downloads) == 1


def test_a_damaged_model_can_be_downloaded_again(user, fake):
    fake.has_model, fake.load_error = True, InputError("it is damaged")
    tick(user)
    assert section(user).note.text() == "it is damaged"
    user.will("Download")
    user.click(section(user).repair)
    user.settle()
    user.drag(FIRST)
    user.settle()
    assert is_disc(user.session.result().labels == 1, FIRST)
    assert not section(user).repair.isVisible()
