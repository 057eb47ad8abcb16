import csv

import numpy as np
import pytest
import tifffile

import dprobws
from dprobws.labels import default_label
from dprobws.session.session import Session
from dprobws.teaching.film import Film
from dprobws.teaching.tracks import export_tracks
from dprobws_app.cli.main import main
from tests.teaching.films import CENTRES, SHAPE, centres_at, draw, save_film

BACKGROUND = 1


def first_seeds(count=5):
    """Disc number n has the id n + 2."""
    seeds = np.zeros(SHAPE, np.uint8)
    seeds[32] = BACKGROUND
    for id, (row, column) in enumerate(CENTRES[:count], 2):
        seeds[row - 1 : row + 2, column - 1 : column + 2] = id
    return seeds


@pytest.fixture
def path(tmp_path):
    path = save_film(tmp_path / "film.tif", length=6)
    session = Session(dprobws.read_image(path), first_seeds())
    session.set_background(BACKGROUND)
    session.save(tmp_path / "film.dprobws")
    return path


def correct(film, time, edit):
    """As the window does."""
    session, home, _, _ = film.frame(time)
    edit(session)
    home.write(session.snapshot())


def add(disc, time):
    return lambda session: session.paint([centres_at(time)[disc]], session.next_label_id, 2)


def ids_of_discs(film, time):
    labels = film.snapshot(time).solve(film.variant).result.labels
    return [int(labels[centre]) for centre in centres_at(time)]


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_an_earlier_correction_passes_through_a_later_one(path):
    film = Film(dprobws.read_image(path))
    correct(film, 4, lambda session: (add(5, 4)(session), session.delete_label(3)))
    correct(film, 2, lambda session: (add(6, 2)(session), session.delete_label(2)))
    for each in film, Film(dprobws.read_image(path)):
        assert each.key_frames() == [0, 2, 4]
        assert ids_of_discs(each, 1) == [2, 3, 4, 5, 6, 1, 1, 1]
        early = ids_of_discs(each, 3)[6]
        assert early > 7
        assert ids_of_discs(each, 3) == [1, 3, 4, 5, 6, 1, early, 1]
        assert ids_of_discs(each, 5) == [1, 1, 4, 5, 6, 7, early, 1]


def test_an_object_that_is_added_again_in_an_earlier_frame_is_one_track(path):
    film = Film(dprobws.read_image(path))
    correct(film, 4, add(5, 4))
    correct(film, 2, add(5, 2))
    labels = film.snapshot(5).solve(film.variant).result.labels
    assert len(np.unique(labels)) == 7
    assert ids_of_discs(film, 5)[5] == ids_of_discs(film, 2)[5] != BACKGROUND


@pytest.mark.parametrize("background", [3, None])
def test_a_frame_keeps_its_own_choice_of_background(path, background):
    def choose(session):
        session.set_label(default_label(BACKGROUND))
        session.set_background(background)

    film = Film(dprobws.read_image(path))
    correct(film, 2, choose)
    session = film.frame(2).session
    marked = [label.id for label in session.labels if label.background]
    assert marked == ([background] if background else [])


def test_a_label_that_is_shown_again_in_a_later_frame_stays_shown(path):
    film = Film(dprobws.read_image(path))
    correct(film, 0, lambda session: session.show_label(2, False))
    correct(film, 1, lambda session: session.show_label(2, True))
    assert film.frame(1).session.label(2).visible


def test_an_object_that_came_late_from_an_earlier_frame_stays_deleted(path):
    """Without it, the frame's seeds are just those that it was given the first time."""
    film = Film(dprobws.read_image(path))
    correct(film, 1, lambda session: session.rename_label(2, "first"))
    correct(film, 0, add(6, 0))
    late = ids_of_discs(film, 1)[6]
    assert late != BACKGROUND
    correct(film, 1, lambda session: session.delete_labels([late]))
    assert not Film(film.picture).frame(1).session.state.is_used(late)


def test_two_objects_that_one_earlier_object_covers_stay_two(path):
    """Joined, an accepted one had the other's seeds, and its project was refused as damaged."""

    def add_two(session):
        row, column = centres_at(1)[6]
        session.paint_object([(row, column - 2)], 20, 1)
        session.paint([(row, column + 2)], 21, 1)

    film = Film(dprobws.read_image(path))
    correct(film, 1, add_two)
    correct(film, 0, add(6, 0))
    state = film.frame(1).session.state
    assert state.accepted and not set(state.accepted.ids()) & set(state.seeds.ids())


def test_a_pixel_size_or_a_class_that_is_set_late_is_in_the_tracks(path):
    film, output = Film(dprobws.read_image(path)), path.with_name("tracks.csv")
    correct(film, 2, lambda session: session.set_pixel_size(0.5, "um"))
    correct(film, 3, lambda session: session.set_class(2, "cell"))
    export_tracks(output, film)
    rows = rows_of(output)
    assert len(rows) == 30 and rows[-5]["class"] == "cell"
    areas = [float(row["area_um2"]) for row in rows]
    assert areas == pytest.approx([int(row["area_px"]) / 4 for row in rows])


def test_the_spacing_flag_replaces_a_pixel_size_that_a_frame_has(path):
    correct(Film(dprobws.read_image(path)), 2, lambda session: session.set_pixel_size(0.5, "um"))
    project, output = path.with_suffix(".dprobws"), path.with_name("tracks.csv")
    flags = ["--track", "--spacing", "3", "--unit", "mm"]
    assert main(["segment", str(project), "-o", str(output), *flags]) == 0
    assert {float(row["area_mm2"]) / int(row["area_px"]) for row in rows_of(output)} == {9}


def test_a_new_object_never_takes_the_id_of_one_that_has_gone(path):
    film = Film(dprobws.read_image(path))
    correct(film, 1, lambda session: session.delete_label(6))
    correct(film, 4, add(7, 4))
    assert ids_of_discs(film, 5)[7] > 6


def test_accepted_objects_without_a_background_label_are_followed(tmp_path):
    path = save_film(tmp_path / "film.tif", length=3)
    session = Session(dprobws.read_image(path))
    session.import_objects(sum(id * (draw([at]) > 100) for id, at in enumerate(CENTRES[:2], 5)))
    session.save(tmp_path / "film.dprobws")
    assert main(["segment", str(tmp_path / "film.dprobws"), "--track", "-o", f"{path}.csv"]) == 0
    rows = rows_of(tmp_path / "film.tif.csv")
    assert [row["label"] for row in rows] == ["5", "6"] * 3
    assert all(130 < int(row["area_px"]) < 210 for row in rows)


def test_the_command_follows_a_projects_corrections(path):
    correct(Film(dprobws.read_image(path)), 3, lambda session: session.delete_label(2))
    for project in "film.dprobws", "film (2).dprobws":
        output = path.with_name("tracks.csv")
        assert main(["segment", str(path.with_name(project)), "--track", "-o", str(output)]) == 0
        rows = rows_of(output)
        assert [row["frame"] for row in rows if row["label"] == "2"] == ["0", "1", "2"]
        assert not any(name.startswith("time") for name in rows[0])  # The file states no interval.
        for row in rows:
            _, column = centres_at(int(row["frame"]))[int(row["label"]) - 2]
            assert float(row["centroid_x"]) == pytest.approx(column, abs=1)


def test_the_command_tracks_from_seeds_in_the_files_time_unit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_film("film.tif", length=3, finterval=40, tunit="ms")
    np.save("seeds.npy", first_seeds(2))
    words = ["segment", "film.tif", "seeds.npy", "--background", "1"]
    assert main([*words, "-o", "tracks.csv"]) == 1
    assert "--plane t=0" in capsys.readouterr().err
    assert main([*words, "--track", "-o", "tracks.csv", "--only", "3"]) == 0
    rows = rows_of(tmp_path / "tracks.csv")
    assert [(row["time_ms"], row["label"]) for row in rows] == [
        ("0", "3"),
        ("40", "3"),
        ("80", "3"),
    ]

    assert main([*words, "--track", "--plane", "1", "-o", "labels.tif"]) == 0
    stack = tifffile.imread("labels.tif")
    assert [np.unique(frame).tolist() for frame in stack] == [[0], [0, 2, 3], [0, 2, 3]]
    picture = dprobws.read_image("labels.tif")
    assert (picture.plane, picture.time_step, picture.time_unit) == ({"t": 0}, 40, "ms")
    assert main([*words, "--track", "-o", "film.tif"]) == 1


def test_a_film_of_volumes_is_tracked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    time, z, y, x = np.indices((3, 16, 24, 40))
    inside = (z - 8) ** 2 + (y - 12) ** 2 + (x - 12 - 3 * time) ** 2 < 30
    noisy = 30 + 150 * inside + np.random.default_rng(0).integers(0, 10, inside.shape)
    tifffile.imwrite("film.tif", noisy.astype(np.uint8), imagej=True, metadata={"axes": "TZYX"})
    seeds = np.zeros(inside.shape[1:], np.uint8)
    seeds[8, 12, 12], seeds[8, 1] = 2, 1
    np.save("seeds.npy", seeds)
    assert (
        main(
            ["segment", "film.tif", "seeds.npy", "--background", "1", "--track", "-o", "labels.tif"]
        )
        == 0
    )
    found = tifffile.imread("labels.tif") == 2
    assert (found & inside).sum() / (found | inside).sum() > 0.85


def test_tracks_bridge_a_blank_frame_and_equal_frames_keep_their_own_work(tmp_path):
    path, still = tmp_path / "film.tif", draw(CENTRES)
    frames = np.stack([still, still, 0 * still, still, still])
    tifffile.imwrite(path, frames, imagej=True, metadata={"axes": "TYX"})
    film = Film(dprobws.read_image(path))
    correct(film, 0, lambda each: (each.import_seeds(first_seeds(2)), each.set_background(1)))
    correct(film, 4, lambda session: session.delete_label(2))
    found = [np.unique(film.snapshot(t).solve(film.variant).result.labels) for t in range(5)]
    assert [each.tolist() for each in found] == [[1, 2, 3], [1, 2, 3], [1], [1, 2, 3], [1, 3]]


def test_the_background_may_have_the_largest_id(tmp_path):
    film = Film(dprobws.read_image(save_film(tmp_path / "film.tif", length=2)))
    correct(film, 0, lambda each: (each.paint([CENTRES[0]], 1, 2), each.set_background(2)))
    assert ids_of_discs(film, 1) == [1] + [2] * 7
