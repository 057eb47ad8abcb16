import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import dprobws
from dprobws.session.home import resume
from dprobws.session.image_record import read_source
from dprobws_app.cli.batching.pairing import pair_files


def assert_outputs(expected):
    for name, labels in expected.items():
        np.testing.assert_array_equal(dprobws.read_labels(f"out/{name}.png"), labels)


def test_bad_files_are_reported_and_the_rest_are_scored(folders, run, summary):
    Path("images/=broken.png").write_bytes(Path("image.png").read_bytes()[:99])
    shutil.copy("seeds.png", "seeds/=broken.png")
    shutil.copy("image.png", "images/alone.png")
    printed = run("batch images seeds -o out --truth truth --jobs 2", 1)
    alone, broken = printed.err.splitlines()
    assert "alone.png: no seeds" in alone and "=broken.png: the file is truncated" in broken
    assert "2 done, 0 skipped, 2 failed" in printed.out
    assert_outputs(folders)
    rows = summary()
    assert rows["'=broken.png"]["status"] == "failed"
    found, truth = folders["a"] == 7, dprobws.read_labels("truth.png") > 0
    assert float(rows["a.png"]["iou"]) == pytest.approx(
        np.sum(found & truth) / np.sum(found | truth)
    )


def test_only_what_has_changed_is_redone(folders, run, summary):
    def redone(flags=""):
        run(f"batch images seeds -o out --truth truth --jobs 1 {flags}")
        assert all(row["iou"] for row in summary().values())
        return [name for name, row in summary().items() if row["status"] == "done"]

    assert redone() == ["a.png", "é.TIF"]
    assert redone() == []
    dated = Path("seeds/a.png").stat()
    Image.fromarray(dprobws.read_labels("seeds.png") * 2).save("seeds/a.png")
    os.utime("seeds/a.png", ns=(dated.st_atime_ns, dated.st_mtime_ns))
    assert redone() == ["a.png"]
    Path("out/é.png").unlink()
    assert redone() == ["é.TIF"]
    for flags in "--force", "--mu 0.1", "":
        assert redone(flags) == ["a.png", "é.TIF"]
    Path("out/.dprobws-batch.jsonl").write_bytes(b'[1]\n\xff\n{"key": ')
    assert redone() == ["a.png", "é.TIF"]
    assert redone() == []


def test_projects_in_several_formats(disc, run):
    Path("work").mkdir()
    dprobws.Session(*disc).save("work/one.dprobws")
    run("batch work -o out --format labels.tif --format coco")
    assert Path("out/coco/one.json").exists()
    np.testing.assert_array_equal(
        dprobws.read_labels("out/labels/one.tif"), dprobws.segment(*disc).labels
    )
    assert "1 skipped" in run("batch work/one.dprobws -o out --format labels.tif --format coco").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("images seeds -o seeds", "holds inputs"),
        ("images seeds -o image.png", "cannot be made a folder"),
        ("images absent -o out", "no such file or folder"),
        ("images -o out", "no folder of seeds"),
        ("images work.dprobws -o out", "images: there are no .dprobws projects"),
        ("work.dprobws images -o out", "images: there are no .dprobws projects"),
        ("images projects -o out", "images: there are no .dprobws projects"),
        ("projects images seeds -o out", "images: there are no .dprobws projects"),
        ("images seeds -o out --format labels.jpg", ".png"),
        ("images seeds -o out --truth .", "no mask in it"),
    ],
)
def test_refusals(disc, folders, run, line, cause):
    Path("projects").mkdir()
    for path in "work.dprobws", "projects/work.dprobws":
        dprobws.Session(*disc).save(path)
    (message,) = run(f"batch {line}", 1).err.splitlines()
    assert cause in message and not Path("out").exists()


def test_pairing_within_one_folder_and_names_that_clash(tmp_path):
    for name in ["a.png", "a.jpg", "A_seeds.png", "b.png", "b-seeds.png", "b-seeds.tif"]:
        (tmp_path / name).touch()
    jpeg, png, doubtful = pair_files([tmp_path, tmp_path], None, None).pairings
    assert (jpeg.name, png.name) == ("a.jpg", "a.png")
    assert jpeg.files.seeds == png.files.seeds == tmp_path / "A_seeds.png"
    assert "b-seeds.png or b-seeds.tif" in doubtful.problem


def test_each_method_names_its_own_output_and_a_suffix_is_a_format(folders, run):
    run("batch images seeds -o out --jobs 1 --method all --format TIF")
    with Path("out/summary.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["image"] == "a.png"]
    assert [row["output"] for row in rows] == [f"a-{row['method']}.tif" for row in rows]
    np.testing.assert_array_equal(dprobws.read_labels("out/a-dprobws.tif"), folders["a"])
    run("segment image.png seeds.png -o a.tif --format tiff")
    np.testing.assert_array_equal(dprobws.read_labels("a.tif"), folders["a"])


@pytest.mark.parametrize(
    ("image", "seeds"),
    [
        ("w1.ome.tif", "w1_seeds.png"),
        ("w1.OME.TIFF", "w1.png"),
        ("w1.ome.tif", "w1.ome_seeds.png"),
        ("w1.ome.btf", "w1_seeds.ome.tif"),
        ("w1.tif", "w1.ome.tif"),
        ("w1.lsm", "w1.png"),
        ("w1.svs", "w1.png"),
    ],
)
def test_microscope_files_are_paired_and_segmented(disc, run, summary, image, seeds):
    for folder in "images", "seeds":
        Path(folder).mkdir()
    tifffile.imwrite(f"images/{image}", disc[0])
    Image.fromarray(disc[1]).save(f"seeds/{seeds}")
    run("batch images seeds -o out")
    labels = dprobws.read_labels(f"out/{summary()[image]['output']}")
    np.testing.assert_array_equal(labels, dprobws.segment(*disc).labels)


def test_images_that_cannot_be_read_are_reported(folders, run, summary):
    for name in "b.psd", "c.oib", "a.oib", "notes.txt":
        Path("images", name).write_bytes(b"8BPS" if "psd" in name else b"something")
    printed = run("batch images seeds -o out -j 1", 1)
    assert "a.oib: left out" in printed.err and "notes.txt" not in printed.err
    rows = summary()
    assert "PSD" in rows["b.psd"]["error"] and "not supported" in rows["c.oib"]["error"]
    assert_outputs(folders)


def test_only_our_own_pdf_gets_no_note(folders, run):
    run("compare image.png seeds.png -o images/figure.pdf")
    Path("images/scan.pdf").write_bytes(b"%PDF-1.7")
    printed = run("batch images seeds -o out -j 1").err
    assert "scan.pdf: left out" in printed and "figure.pdf" not in printed


def test_exports_beside_the_images_are_neither_images_nor_seeds(disc, run, summary):
    Path("all").mkdir()
    Image.fromarray(disc[0]).save("all/a.tif")
    shutil.copy("seeds.png", "all/a_seeds.png")
    for output in "a.png", "a-labels.png", "cut.png --format cutout", "p.tif --format uncertainty":
        run(f"segment all/a.tif all/a_seeds.png -o all/{output}")
    run("batch all all -o out")
    assert {name: row["output"] for name, row in summary().items()} == {"a.tif": "a.png"}
    shutil.copy("seeds.png", "all/p_seeds.png")  # Seeds of its own make it an image.
    run("batch all all -o out")
    assert list(summary()) == ["a.tif", "p.tif"]


def test_folders_of_images_with_their_projects(disc, run, summary):
    for folder, name in ("one", "a"), ("one", "b"), ("one", "c"), ("one", "d"), ("two", "e"):
        Path(folder).mkdir(exist_ok=True)
        Image.fromarray(disc[0] + np.uint8("abcde".index(name))).save(f"{folder}/{name}.png")
        picture = dprobws.read_image(f"{folder}/{name}.png")
        if name != "c":
            session = dprobws.Session(picture, None if name == "d" else disc[1])
            session.save(f"{folder}/{name}.dprobws")
    run("segment one/a.dprobws -o one/a-cutout.png --format cutout")
    assert "3 done, 0 skipped, 0 failed, 2 with no work" in run("batch one two -o out -j 1").out
    assert_outputs(dict.fromkeys("abe", dprobws.segment(*disc).labels))
    assert summary()["d.dprobws"]["status"] == "no work"
    assert "1 with no work" in run("batch one/d.dprobws -o out", 1).out


def test_outputs_follow_images_that_were_renamed(folders, run, summary):
    Image.open("images/é.TIF").save("images/b.png")
    Path("images/é.TIF").unlink()
    for name, seeds in ("a", "a"), ("b", "é_seeds"):
        session, home = resume(*read_source(Path(f"images/{name}.png")))
        session.import_seeds(dprobws.read_labels(f"seeds/{seeds}.png"))
        home.write(session.snapshot())
    run("batch images -o out -j 1")
    assert_outputs({"a": folders["a"], "b": folders["é"]})
    for old, new in "bc", "ab":
        Path(f"images/{old}.png").rename(f"images/{new}.png")
    assert "no work" not in run("batch images -o out -j 1").out
    assert_outputs({"b": folders["a"], "c": folders["é"]})
    shutil.copy("truth.png", "images/c.png")
    run("batch images -o out -j 1", 1)
    assert [row["status"] for row in summary().values()] == ["skipped", "failed"]
