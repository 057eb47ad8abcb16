import math
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import tifffile
from PIL import Image

import dprobws
from dprobws.boxes import box_shape
from dprobws.datasets.checking import update_tables
from dprobws.errors import InputError
from dprobws.io.images import large
from dprobws.pipeline.pipeline import BYTES_PER_PIXEL
from dprobws.tiling import files
from dprobws.tiling.layout import Layout
from dprobws.tiling.run import _worker_count
from dprobws.tiling.work_folder import WorkFolder
from tests.teaching.scenes import nuclei
from tests.tiling.outputs import labels_in, rows_in

LIKE = "segment slide.tif --like taught.dprobws"


@pytest.fixture
def is_large(slide, monkeypatch):
    """The slide counts as large, and stays in its file."""
    tifffile.imwrite("slide.tif", slide[0], tile=(32, 32))
    for module in files, large:
        monkeypatch.setattr(module, "SMALL_PIXELS", 30_000)


@pytest.fixture
def does_not_fit(slide, monkeypatch):
    def refuse(shape):
        raise InputError("it needs more memory")

    monkeypatch.setattr(files, "require_room", refuse)


def test_a_large_image_goes_by_tiles_unless_its_output_cannot(is_large, run):
    assert run(f"{LIKE} -o out.csv").out == "36 objects in 1 tile(s)\n"
    assert run(f"{LIKE} -o out.tif").out == ""
    assert tifffile.imread("out.tif").max() == 37


def test_an_image_that_does_not_fit_is_told_what_tiles_can_write(does_not_fit, run):
    assert "36 objects" in run(f"{LIKE} -o out.csv").out
    assert "more memory; runs in tiles write only labels as" in run(f"{LIKE} -o out.tif", 1).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{LIKE} -o out.csv --tile 64 --method all", "do not take --method all"),
        (f"{LIKE} -o out.csv --tile 8", "from 32 up"),
        (f"{LIKE} -o out.csv --tile 64 --channels 3", "no channel 3"),
        ("segment taught.dprobws -o out.csv --jobs 2", "go with --like"),
    ],
)
def test_what_tiles_cannot_do_is_refused(slide, run, line, message):
    assert message in run(line, 1).err
    assert not list(Path().glob("*out*"))


def test_two_runs_cannot_share_an_output(slide, run):
    with WorkFolder.beside(Path("out.csv").resolve()).claimed():
        assert "another run" in run(f"{LIKE} -o out.csv --tile 64", 1).err


def test_a_batch_takes_large_images_with_the_others(is_large, run):
    Path("images").mkdir()
    shutil.move("slide.tif", "images")
    Image.fromarray(nuclei(3, rows=2, columns=2)[0]).save("images/small.png")
    Path("images/broken.png").write_bytes(b"no image")
    line = "batch images --like taught.dprobws -o out -j 1"
    printed = run(line, 1)
    assert "40 objects" in printed.out and "broken.png" in printed.err
    assert labels_in("out/slide.ome.zarr").max() == 37 and Path("out/small.png").exists()
    rows = rows_in("out/objects.csv")
    assert [row["image"] for row in rows] == ["small.png"] * 4 + ["slide.tif"] * 36
    assert all(all(row.values()) and row["class"] == "Zellkörper" for row in rows)
    review = next(row for row in rows_in("out/review.csv") if row["image"] == "slide.tif")
    worst = max(rows[4:], key=lambda row: float(row["doubt"]))
    assert (review["objects"], review["most_doubtful_objects"].split()[0]) == ("36", worst["label"])
    assert "2 skipped" in run(line, 1).out
    assert rows_in("out/objects.csv") == rows


def test_a_folder_takes_large_images_with_the_others(is_large, taught):
    Path("images").mkdir()
    shutil.move("slide.tif", "images")
    Image.fromarray(nuclei(3, rows=2, columns=2)[0]).save("images/small.png")
    for _ in range(2):  # The outputs are not taken for images, and may be replaced.
        report = dprobws.apply_to_folder("images", [taught])
        counts = {review.image.name: review.object_count for review in report.reviews}
        assert counts == {"slide.tif": 36, "small.png": 4} and not report.failed
    assert labels_in("images/slide.tif-labels.ome.zarr").max() == 37
    rows = rows_in("images/objects.csv")
    assert [row["image"] for row in rows] == ["small.png"] * 4 + ["slide.tif"] * 36
    assert not update_tables(Path("images"), {}).failed
    assert rows_in("images/objects.csv")[4:] == rows[4:]


def test_the_users_own_work_on_a_slide_is_measured_and_exported(taught, tmp_path):
    pixels = np.lib.format.open_memmap(tmp_path / "slide.npy", "w+", np.uint8, (14_000, 14_000))
    del pixels
    session = dprobws.Session(dprobws.open_picture(tmp_path / "slide.npy"))
    session.set_background(1)
    session.paint_object([(9000, 9000), (9000, 9004)], label=7, radius=0)
    session.save(tmp_path / "slide.dprobws")
    report = dprobws.apply_to_folder(tmp_path, [taught])
    assert [(row["label"], row["area_px"]) for row in rows_in(report.table)] == [("7", "5")]
    assert dprobws.export_dataset(tmp_path, tmp_path / "a.json").objects == 1


@pytest.mark.parametrize(
    ("shape", "channels"), [((900, 4000, 4000), 1), ((40, 4000, 4000), 3), ((10**5, 10**5), 40)]
)
@pytest.mark.parametrize("context", [10, 60, 1200])
def test_default_tiles_on_two_cores_need_under_2_gib(monkeypatch, shape, channels, context):
    monkeypatch.setenv("DPROBWS_THREADS", "2")
    pixels = np.broadcast_to(np.uint8(0), (*shape, channels))
    teacher = Mock(context=lambda _: (context,) * len(shape), alignment=lambda _: (1,) * len(shape))
    layout = Layout.of(dprobws.Picture(pixels, is_volume=len(shape) == 3), teacher)
    window = math.prod(box_shape(layout.window(len(layout) // 2 + layout.counts[-1] // 2)))
    assert _worker_count(layout, None) * window * BYTES_PER_PIXEL[len(shape)] < 1.5 * 2**30
