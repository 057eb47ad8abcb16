"""Sampling sparse tiles and pictures in files, against the same on whole arrays."""

import numpy as np
import pytest

import dprobws
from dprobws import Plane
from dprobws.rendering.tile_sampler import TileSampler
from dprobws.rendering.viewport import Viewport
from dprobws.tiles import LabelTiles, Pixels


def pooled(ids, viewport):
    flat = ids[viewport.box].squeeze(viewport.plane.axis) if viewport.plane else ids[viewport.box]
    step = viewport.stride
    rows, columns = (range(0, size, step) for size in flat.shape)
    return np.array([[flat[r : r + step, c : c + step].max() for c in columns] for r in rows])


@pytest.mark.parametrize("stride", [1, 3, 7, 32, 200])
@pytest.mark.parametrize("plane", [None, Plane(0, 35), Plane(2, 40)])
def test_samples_follow_edits(stride, plane):
    rng, shape = np.random.default_rng(stride), (70, 90, 100) if plane else (300, 290)
    viewport = Viewport.covering(shape, 11, 25, 281, 275, stride, plane)
    tiles, pooling, picking = LabelTiles(shape), TileSampler(2), TileSampler(1000)
    for id in 1, 5, 0, 300, 2, 0:
        box = tuple(slice(rng.integers(0, 30), rng.integers(45, size + 1)) for size in shape)
        mask = rng.random([part.stop - part.start for part in box]) < rng.choice([0.002, 0.5, 1])
        tiles = tiles.filled([Pixels(box, mask)], id)
        assert np.array_equal(pooling.sample(tiles, viewport), pooled(tiles.read(), viewport))
        assert np.array_equal(picking.sample(tiles, viewport), viewport.sample(tiles.read()))


@pytest.mark.parametrize("plane", [Plane(0, 3), Plane(1, 64), Plane(2, 32)])
def test_a_picture_in_its_file_is_sampled_as_one_in_memory(tmp_path, monkeypatch, plane):
    monkeypatch.setattr("dprobws.io.images.large.SMALL_PIXELS", 0)
    pixels = np.random.default_rng(0).integers(0, 255, (40, 90, 100), np.uint8)
    np.save(tmp_path / "stack.npy", pixels)
    picture = dprobws.open_picture(tmp_path / "stack.npy")
    assert not picture.is_in_memory
    for stride in 1, 2, 4:
        viewport = Viewport.covering(pixels.shape, 9, 13, 38, 77, stride, plane)
        assert np.array_equal(viewport.read(picture)[..., 0], viewport.sample(pixels))


def test_one_label_is_bounded_and_kept_without_reading_the_whole():
    ids = np.zeros((700, 600), np.int32)
    ids[5:650, 140:590], ids[300:400, 200:300], ids[690, 3] = 300, 2, 2
    tiles = LabelTiles.of(ids)
    assert tiles.bounds(300) == np.s_[5:650, 140:590]
    assert tiles.bounds(2) == np.s_[300:691, 3:300]
    assert np.array_equal(tiles.only(300).read(), np.where(ids == 300, 300, 0))
    assert np.array_equal(
        tiles.relabelled({300: 2, 2: 7}).read(), np.select([ids == 300, ids == 2], [2, 7])
    )
