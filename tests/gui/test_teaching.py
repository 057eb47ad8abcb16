import csv

import numpy as np
import pytest
import tifffile
from PIL import Image

from dprobws.session.session import Session
from tests.teaching.films import CENTRES, draw, save_film


def count_objects(session):
    return len(np.unique(session.result().labels)) - 1


def mark_three(user):
    """All three dots have the same label."""
    user.window.tools.resize(3)
    user.keys("1")
    for centre in CENTRES[:3]:
        user.drag(centre)
    user.keys("2")
    user.drag((32, 2), (32, 110))
    user.settle()


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "plate").mkdir()
    for name, count in ("a", 8), ("b", 6), ("c", 7):
        Image.fromarray(draw(CENTRES[:count], seed=count)).save(folder / f"{name}.png")
    return folder


def test_find_the_rest_is_offered_and_is_one_step(user, folder):
    user.open(folder / "a.png")
    offer = user.window.teaching.finding.offer
    assert not offer.isVisible()
    mark_three(user)
    user.wait_for(offer.isVisible)
    before = user.session.seeds
    user.click(offer)
    user.settle()
    assert count_objects(user.session) == 8
    assert not offer.isVisible()
    user.keys("Ctrl+Z")
    assert np.array_equal(user.session.seeds, before)


def test_a_folder_becomes_one_table_with_the_corrections(user, folder):
    user.open(folder / "a.png")
    mark_three(user)
    user.keys("F3")
    user.settle()
    user.keys("Shift+F3")
    user.settle()
    review = user.window.teaching.review
    doubts = [float(row["doubt"]) for row in rows_of(folder / "review.csv") if row["doubt"]]
    assert review.isVisible() and review.current.doubt == pytest.approx(max(doubts))
    corrected = user.session.picture.path.name
    user.keys("Shift+J")
    assert user.controller.label.id == review.current.object_ids[0]
    user.controller.edit(Session.delete_label, user.controller.label.id)
    for _ in range(2):
        user.keys("Ctrl+Return")
        user.settle()
    assert not review.isVisible()
    expected = {"a.png": 8, "b.png": 6, "c.png": 7}
    expected[corrected] -= 1
    images = [row["image"] for row in rows_of(folder / "objects.csv")]
    assert {name: images.count(name) for name in expected} == expected
    assert {row["source"] for row in rows_of(folder / "review.csv")} == {"yours"}


def test_a_partly_marked_image_is_finished_before_the_folder_is_counted(user, folder):
    user.open(folder / "a.png")
    mark_three(user)
    user.keys("Shift+F3")
    user.settle()
    assert [row["image"] for row in rows_of(folder / "objects.csv")].count("a.png") == 8
    assert count_objects(Session.open(folder / "a.dprobws")) == 8


def test_ending_a_review_early_puts_the_corrections_in_the_table(user, folder):
    user.open(folder / "a.png")
    mark_three(user)
    for key in "F3", "Shift+F3":
        user.keys(key)
        user.settle()
    before = len(rows_of(folder / "objects.csv"))
    user.keys("Shift+J", "Del")
    user.window.commands["end review"].trigger()
    user.settle()
    assert len(rows_of(folder / "objects.csv")) == before - 1


def test_applying_can_be_cancelled_and_never_replaces_the_users_work(user, folder):
    user.open(folder / "b.png")
    user.drag(CENTRES[0])
    user.open(folder / "a.png")
    own = Session.open(folder / "b.dprobws").seeds
    mark_three(user)
    user.keys("Shift+F3")
    user.wait_for(lambda: user.controller.io_worker.busy)
    user.keys("Ctrl+.")
    user.settle()
    assert not user.window.teaching.review.isVisible()
    assert user.session.picture.path.name == "a.png"
    user.keys("Shift+F3")
    user.settle()
    assert user.session.picture.path.name == "c.png"
    assert np.array_equal(Session.open(folder / "b.dprobws").seeds, own)


def go_to_frame(user, time):
    frames = user.window.teaching.frames
    frames.slider.setValue(time)
    user.wait_for(lambda: not frames.is_moving)
    user.settle()
    assert user.session.picture.plane["t"] == time


def test_a_film_is_tracked_corrected_reopened_and_exported(user, new_user, tmp_path):
    path = save_film(tmp_path / "film.tif", finterval=2.5, tunit="min")
    user.open(path)
    mark_three(user)
    user.keys("F3")
    user.settle()
    user.wheel((40, 40), 2)
    zoom = user.panels[0].canvas.zoom
    go_to_frame(user, 2)
    assert user.panels[0].canvas.zoom == zoom
    user.controller.edit(Session.delete_label, 1)
    go_to_frame(user, 4)
    assert count_objects(user.session) == 7
    assert user.window.teaching.frames.slider.marks == [0, 2]

    later = new_user()
    later.open(path)
    go_to_frame(later, 1)
    assert count_objects(later.session) == 8
    later.will(tmp_path / "tracks.csv", tmp_path / "tracks.tif")
    for _ in range(2):
        later.keys("Ctrl+T")
        later.settle()
    rows = rows_of(tmp_path / "tracks.csv")
    assert [row["time_min"] for row in rows if row["label"] == "1"] == ["0", "2.5"]
    assert len(rows) == 2 * 8 + 3 * 7
    assert [len(np.unique(each)) for each in tifffile.imread(tmp_path / "tracks.tif")] == [
        9,
        9,
        8,
        8,
        8,
    ]


def test_planes_that_a_file_does_not_name_can_be_frames(user, tmp_path):
    frames = np.stack([draw(CENTRES, seed=seed) for seed in range(5)])
    tifffile.imwrite(tmp_path / "plain.tif", frames, photometric="minisblack", metadata=None)
    user.will(lambda dialog: user.choose(dialog.meaning, "Frames of a film"))
    user.open(tmp_path / "plain.tif")
    go_to_frame(user, 3)
    assert np.array_equal(user.session.picture.pixels, frames[3])
    assert user.window.teaching.frames.position.text() == "Frame 3 of 0–4"


def test_a_frame_that_arrives_after_paging_on_is_dropped(user, folder):
    user.open(save_film(folder / "a-film.tif"))
    frames = user.window.teaching.frames
    user.window.opening.go_to(folder / "b.png")
    frames._open(frames.film, 1)
    user.settle()
    assert user.session.picture.path.name == "b.png" and frames.film is None
