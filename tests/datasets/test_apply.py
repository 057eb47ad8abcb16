import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from dprobws import InputError, Session, apply_to_folder, export_dataset, read_image
from dprobws.datasets.progress import Progress
from dprobws.errors import Cancelled
from dprobws.runtime.progress import watching
from dprobws.session.folder import Folder
from dprobws_app.cli.main import main
from tests.datasets.test_export import rows_of

COUNTS = {"a.png": 6, "b.png": 4, "c.png": 2, "empty.png": 0}


def discs(count):
    rows, columns = np.indices((60, 90))
    inside = np.hypot(rows % 30 - 15, columns % 30 - 15) < 8
    inside &= rows // 30 * 3 + columns // 30 < count
    return (20 + 150 * inside + np.random.default_rng(count).integers(0, 9, inside.shape)).astype(
        "u1"
    )


@pytest.fixture
def like(photos, tmp_path):
    for name, count in COUNTS.items():
        Image.fromarray(discs(count)).save(photos / name)
    session = Session(discs(5))
    session.paint([(30, 0), (30, 89)], label=1, radius=1)
    session.paint([(15, 15)], label=2, radius=2)
    session.set_background(1)
    session.set_class(2, "nucleus")
    session.save(tmp_path / "like.dprobws")
    return session


def counts_in(folder):
    return {row["image"]: int(row["objects"]) for row in rows_of(folder / "review.csv")}


def keep_one_object(project):
    session = Session.open(project)
    for label in session.labels[2:]:
        session.delete_label(label.id)
    session.save()
    return project.read_bytes()


def test_a_folder_becomes_projects_and_a_table_in_order_of_doubt(photos, like):
    (photos / "torn.png").write_bytes(b"\x89PNG")
    report = apply_to_folder(photos, [like])
    assert counts_in(photos) == COUNTS and [*report.failed] == [photos / "torn.png"]
    doubts = [review.doubt for review in report.reviews]
    assert doubts == sorted(doubts, reverse=True)
    rows = [row for row in rows_of(report.table) if row["image"] == "a.png"]
    doubts = [float(row["doubt"]) for row in rows]
    assert doubts == sorted(doubts, reverse=True) and {row["class"] for row in rows} == {"nucleus"}
    labels = Session.open(photos / "a.dprobws").result().labels
    assert [int(row["area_px"]) for row in rows] == [
        np.sum(labels == int(r["label"])) for r in rows
    ]
    assert np.mean((labels > 1) == (discs(6) > 100)) > 0.98


def test_the_users_work_is_kept_and_reported(photos, like):
    apply_to_folder(photos, [like])
    edited, approved = keep_one_object(photos / "a.dprobws"), (photos / "b.dprobws").read_bytes()
    (photos / "c.dprobws").unlink()
    for name in "b.png", "c.png":
        Progress(Folder(photos)).set_done(photos / name)
    apply_to_folder(photos, [like])
    assert [(photos / f"{stem}.dprobws").read_bytes() for stem in "ab"] == [edited, approved]
    assert counts_in(photos) == COUNTS | {"a.png": 1, "c.png": 0}
    assert len([*photos.glob("*.dprobws")]) == 3


def test_accepted_objects_without_seeds_are_work(photos, like):
    session = Session(read_image(photos / "a.png"))
    session.import_objects((discs(1) > 100) * 7)
    session.save(photos / "a.dprobws")
    assert apply_to_folder(photos, [like]).reviews[-1].object_ids == [7]


def test_a_partly_marked_taught_image_is_counted_whole_unless_it_is_done(photos, like, tmp_path):
    session = Session(read_image(photos / "a.png"), like.seeds)
    session.set_background(1)
    session.save(photos / "a.dprobws")
    saved, out = session.path.read_bytes(), tmp_path / "out"
    words = ["batch", str(photos), "--like", str(session.path), "-o", str(out), "-j1", "--force"]
    for count in 6, 1:
        assert main(words) == 0 and counts_in(out) == COUNTS | {"a.png": count}
        assert len(np.unique(Image.open(out / "a.png"))) == 1 + count
        apply_to_folder(photos, [session], tmp_path / "library")
        assert counts_in(tmp_path / "library") == COUNTS | {"a.png": count}
        assert session.path.read_bytes() == saved and not (photos / ".dprobws-proposals").exists()
        Progress(Folder(photos)).set_done(photos / "a.png")


def test_a_proofread_mask_can_teach(photos, like):
    session = Session(discs(5))
    session.import_objects(ndimage.label(discs(5) > 100)[0])
    apply_to_folder(photos, [session])
    assert counts_in(photos) == COUNTS


def test_empty_and_damaged_projects_are_not_replaced(photos, like):
    Session(read_image(photos / "a.png"), mu=3).save(photos / "a.dprobws")
    (photos / "b.dprobws").write_bytes(b"PK")
    report = apply_to_folder(photos, [like])
    assert counts_in(photos) == COUNTS and "b.dprobws" in report.notes[0]
    assert Session.open(photos / "a.dprobws").mu == 3
    assert (photos / "b.dprobws").read_bytes() == b"PK"


def test_work_saved_during_the_job_is_kept_and_cancelling_stops_it(photos, like):
    def interfere(stage, fraction):
        if stage == "a.png":
            (photos / "a.dprobws").write_bytes(b"mine")
        if stage == "c.png":
            raise Cancelled

    with watching(interfere), pytest.raises(Cancelled):
        apply_to_folder(photos, [like])
    assert (photos / "a.dprobws").read_bytes() == b"mine"
    assert {path.stem for path in photos.iterdir() if path.suffix != ".png"} == {"a", "b"}


def test_a_table_of_the_users_is_not_replaced(photos, like):
    (photos / "objects.csv").write_text("mine")
    with pytest.raises(InputError, match="not replaced"):
        apply_to_folder(photos, [like])


def test_batch_resumes_and_follows_corrections(photos, like, tmp_path, capsys):
    out = tmp_path / "out"
    words = ["batch", str(photos), "--like", str(like.path), "-o", str(out), "-j", "1"]
    assert main(words) == 0
    assert counts_in(out) == COUNTS and len([*photos.iterdir()]) == len(COUNTS)
    assert len(np.unique(Image.open(out / "b.png"))) == 1 + 4
    table = (out / "objects.csv").read_bytes()
    assert main(words) == 0 and (out / "objects.csv").read_bytes() == table
    assert "0 done, 4 skipped" in capsys.readouterr().out
    edited = keep_one_object(out / "a.dprobws")
    assert main([*words, "--force"]) == 0 and (out / "a.dprobws").read_bytes() == edited
    assert counts_in(out) == COUNTS | {"a.png": 1}
    report = export_dataset(out, tmp_path / "train.json")
    assert (report.objects, report.failed) == (7, {})
    assert rows_of(report.table)[-1]["image"] == "../photos/c.png"


def test_the_projects_of_a_batch_keep_its_pixel_size(photos, like, tmp_path):
    words = ["batch", str(photos), "--like", str(like.path), "-o", str(tmp_path / "out"), "-j1"]
    assert main([*words, "--spacing", "0.5", "--unit", "um"]) == 0
    picture = Session.open(tmp_path / "out/b.dprobws").picture
    assert (picture.spacing, picture.unit) == ((0.5, 0.5), "um")


def test_segment_like(photos, like, tmp_path, capsys):
    words = ["segment", str(photos / "b.png"), "-o", str(tmp_path / "b.csv"), "--like"]
    assert main([*words, str(like.path), "--like", str(like.path), "--spacing", "2"]) == 0
    rows = rows_of(tmp_path / "b.csv")
    assert [float(row["area_units2"]) / int(row["area_px"]) for row in rows] == [4] * 4
    Session(discs(1)).save(tmp_path / "blank.dprobws")
    assert main([*words, str(tmp_path / "blank.dprobws")]) == 1
    assert "blank.dprobws: there is nothing to learn" in capsys.readouterr().err
