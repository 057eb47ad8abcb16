"""OME-Zarr labels, read back from their JSON and chunks by the specification, without zarr."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest

from dprobws import InputError, Label, Picture, read_image, read_labels
from dprobws.boxes import whole_box
from dprobws.io.export.ome_zarr import LabelStore, check_folder_output
from dprobws.tiles import LabelTiles
from tests.io.pictures import noise

IDS = noise((3, 70, 45), np.uint32)
PICTURE = Picture(IDS, (2.0, 0.7, 0.5), "um", is_volume=True)


def decode(folder):
    notes = json.loads((folder / ".zarray").read_text())
    shape, chunks = np.array(notes["shape"]), np.array(notes["chunks"])
    counts = -(-shape // chunks)
    values = np.zeros(counts * chunks, notes["dtype"])
    for place in np.ndindex(*counts):
        data = imagecodecs.blosc_decode(folder.joinpath(*map(str, place)).read_bytes())
        box = tuple(map(slice, place * chunks, place * chunks + chunks))
        values[box] = np.frombuffer(data, values.dtype).reshape(chunks)
    return values[tuple(map(slice, shape))]


def write(path, ids=IDS):
    store = LabelStore.create(path, PICTURE, chunk=16)
    store.write_tiles(LabelTiles.of(ids))
    store.finish()


def test_many_workers_write_a_pyramid_with_the_images_scale(tmp_path):
    path = tmp_path / "out.ome.zarr"
    store = pickle.loads(pickle.dumps(LabelStore.create(path, PICTURE, chunk=16, depth=2)))
    regions = [np.s_[z : z + 2, y : y + 16, :] for z in (0, 2) for y in range(0, 70, 16)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda region: store.write(region, IDS[region]), regions))
    for level in range(1, store.level_count):
        store.reduce(whole_box(store.shape_at(level)), level)
    assert not path.exists()
    store.finish([Label(5, "cell", "#102030")])

    assert list(tmp_path.iterdir()) == [path]
    (name,) = json.loads((path / "labels/.zattrs").read_text())["labels"]
    notes = json.loads((path / "labels" / name / ".zattrs").read_text())
    assert notes["image-label"]["colors"] == [{"label-value": 5, "rgba": [16, 32, 48, 255]}]
    (pyramid,) = notes["multiscales"]
    assert pyramid["axes"] == [{"name": n, "type": "space", "unit": "micrometer"} for n in "zyx"]
    for step, dataset in zip((1, 2, 4, 8), pyramid["datasets"], strict=True):
        assert dataset["coordinateTransformations"][0]["scale"] == [2, 0.7 * step, 0.5 * step]
        found = decode(path / "labels" / name / dataset["path"])
        np.testing.assert_array_equal(found, IDS[:, ::step, ::step], strict=True)
    np.testing.assert_array_equal(read_image(path).pixels, IDS)


def test_parts_of_chunks_and_ids_that_would_wrap_are_refused(tmp_path):
    store = LabelStore.create(tmp_path / "a.zarr", PICTURE, np.uint16, chunk=16)
    with pytest.raises(ValueError, match="whole chunks"):
        store.write(np.s_[:1, :16, :15], IDS[:1, :16, :15])
    with pytest.raises(InputError, match="does not fit in uint16"):
        store.write(np.s_[:, :, :], IDS)


def test_a_folder_is_replaced_only_if_all_in_it_is_ours(tmp_path):
    path = tmp_path / "a.zarr"
    write(path)
    write(path, IDS % 7)
    with pytest.raises(InputError, match="one of the inputs"):
        check_folder_output(path, [path / "labels"])
    (path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt was added"):
        write(path)
    np.testing.assert_array_equal(read_labels(path), IDS % 7)
    with pytest.raises(InputError, match="did not make this"):
        write(path / "labels")
