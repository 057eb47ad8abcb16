"""Seeded damage to each kind of file: it gives a result, or one line that names the file."""

import json
import zlib

import numpy as np
import pytest

import dprobws
from dprobws.io.labels.objects import read_objects
from tests.io import test_damaged_images, test_instrument_files
from tests.io.pictures import noise
from tests.io.raw_writers import write_nd2

IMAGES = {
    **test_damaged_images.WRITERS,
    **test_instrument_files.WRITERS,
    "a.nd2": lambda path: write_nd2(path, noise((2, 9, 10, 3)), "Z", compressed=True),
}
EXPORTS = {"coco": "a.json", "labelme": "a.json", "rois": "a.zip", "labels": "a.tif"}
ODD_VALUES = [0, -1, 0.5, 999_999, 2**63, 1e308, None, "", "../a", [], {}, [[1e6, 1e6]]]
TRIES = 30


def damaged_bytes(data, rng):
    """Cut off, ending in zeros, with changed bytes, or with a huge number, mostly in a header."""
    data, at = bytearray(data), rng.integers(min(len(data), rng.choice([400, 10**9])))
    match rng.integers(4):
        case 0:
            del data[at:]
        case 1:
            data[at:] = bytes(len(data) - at)
        case 2:
            data[at] ^= rng.integers(1, 256)
        case 3:
            data[at : at + 4] = b"\xff\xff\xff\x7f"
    return data


def damaged_json(data, rng):
    """With an odd value in place of one entry."""
    holder = document = json.loads(data)
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = keys[rng.integers(len(keys))]
        if not (isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9):
            holder[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
            return json.dumps(document).encode()
        holder = holder[key]


def assert_copes(path, read, capfd, part=None):
    part = part or path
    sound, rng, refused = (
        part.read_bytes(),
        np.random.default_rng(zlib.crc32(path.name.encode())),
        0,
    )
    read(path)
    for _ in range(TRIES):
        damage = damaged_json if sound.startswith(b"{") and rng.random() < 0.8 else damaged_bytes
        part.write_bytes(damage(sound, rng))
        try:
            read(path)
        except dprobws.InputError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)
            refused += 1
    assert refused
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", IMAGES)
def test_images(tmp_path, name, capfd):
    IMAGES[name](tmp_path / name)
    assert_copes(tmp_path / name, dprobws.read_image, capfd)


@pytest.mark.parametrize("name", ["a.gif", "a.npy", "imagej.tif"])
def test_label_images(tmp_path, name, capfd):
    IMAGES[name](tmp_path / name)
    assert_copes(tmp_path / name, dprobws.read_labels, capfd)


@pytest.mark.parametrize("part", ["zarr.json", "s0/zarr.json", "s0/c/0/0/0/0/0"])
def test_ome_zarr(tmp_path, part, capfd):
    test_instrument_files.write_zarr(path := tmp_path / "a.zarr", "0.5", shards=(1, 2, 4, 24, 48))
    assert_copes(
        path, lambda path: dprobws.open_picture(path).read(np.s_[:2, :8, :8]), capfd, path / part
    )


@pytest.fixture
def session():
    image, seeds = np.zeros((20, 30)), np.zeros((20, 30), int)
    image[5:12, 4:20], seeds[0, 0], seeds[8, 8] = 1, 1, 2
    session = dprobws.Session(image, seeds)
    session.set_background(1)
    session.set_class(2, "cell")
    return session


@pytest.mark.parametrize("format", EXPORTS)
def test_annotations(tmp_path, session, format, capfd):
    path, picture = tmp_path / EXPORTS[format], session.picture
    dprobws.export(path, session.result(), picture, format=format, labels=session.labels)
    assert_copes(path, lambda path: read_objects(path, picture), capfd)


def test_projects(tmp_path, session, capfd):
    session.save(tmp_path / "a.dprobws")
    assert_copes(tmp_path / "a.dprobws", dprobws.Session.open, capfd)


@pytest.mark.parametrize("kind", ["circle", "polygon"])
def test_a_shape_far_outside_the_image_is_not_traced(tmp_path, session, kind):
    points = [[0, 0], [999_999, 0], [5, 5]][: 2 if kind == "circle" else 3]
    document = {"shapes": [{"label": "a", "shape_type": kind, "points": points}]}
    if kind == "polygon":
        shape = {"image_id": 1, "segmentation": [np.ravel(points).tolist()]}
        document = {"images": [{"id": 1}], "annotations": [shape]}
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(dprobws.InputError, match="far outside"):
        read_objects(tmp_path / "a.json", session.picture)
