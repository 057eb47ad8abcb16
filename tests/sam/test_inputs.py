"""What the network is shown and asked. None of this needs the extra."""

import numpy as np
import pytest

from dprobws import InputError, Picture, segment
from dprobws.costs.sam.background import likely_background
from dprobws.costs.sam.marks import find_marks
from dprobws.costs.sam.prompts import corners_of
from dprobws.costs.sam.views import Views
from dprobws.costs.sam.windows import choose_windows, window_around

SQUARE = np.pad(np.ones((20, 20)), 20)


def shown(pixels, channels=None):
    views = Views(Picture(pixels), channels)
    return views.rgb(views.whole).astype(int)


@pytest.mark.parametrize("dtype, low, high", [("u2", 900, 1400), ("f4", -1e-3, 2e-3), ("?", 0, 1)])
def test_grey_images_of_any_range_fill_the_networks_range(dtype, low, high):
    rgb = shown((low + SQUARE * (high - low)).astype(dtype))
    assert rgb[512, 512].tolist() == [255] * 3
    assert rgb[100, 100].tolist() == [0] * 3


def test_every_chosen_channel_is_seen():
    pixels = np.zeros((60, 60, 8), np.uint16)
    pixels[..., 7] = 500 * SQUARE
    assert shown(pixels)[512, 512].max() == 255
    assert shown(pixels, [7])[512, 512].min() == 255
    assert shown(pixels, [0, 1]).max() == 0


def test_volumes_are_refused():
    seeds = np.zeros((4, 8, 8), int)
    seeds[0, 0, :2] = 1, 2
    with pytest.raises(InputError, match="2-D"):
        segment(np.zeros(seeds.shape), seeds, costs="sam")


def marks_of(seeds, background=None):
    return find_marks(seeds, 1 / np.array(seeds.shape), background)


def test_a_dot_is_a_correction_only_beside_a_stroke_or_for_the_background():
    seeds = np.zeros((180, 180), int)
    seeds[10, 10:90], seeds[20:22, 20:22], seeds[50:52, 50:52], seeds[90, 90] = 2, 2, 3, 1
    kinds = [(mark.label, mark.is_dot, mark.is_correction) for mark in marks_of(seeds, 1)]
    assert kinds == [(2, False, False), (2, True, True), (3, True, False), (1, True, True)]


def test_the_background_surrounds_the_rest_and_a_tissue_has_none():
    seeds = np.zeros((100, 100), int)
    seeds[50, 50], seeds[5, 50] = 1, 2
    seeds[95, 50] = 2
    assert likely_background(marks_of(seeds)) == 2
    seeds[10::20, 10::20] = np.arange(3, 28).reshape(5, 5)
    seeds[seeds == 2] = 0
    assert likely_background(marks_of(seeds)) is None


def test_windows_hold_their_objects_and_are_few():
    rng, shape = np.random.default_rng(0), (3000, 4000)
    starts, sizes = rng.uniform(0, (2400, 3400), (200, 2)), rng.uniform(1, 600, (200, 2))
    boxes = dict(enumerate(np.stack([starts, starts + sizes], 1)))
    chosen = choose_windows(boxes, shape)
    assert len({str(window) for window in chosen.values()}) == 8
    alone = {label: window_around(box, shape) for label, box in boxes.items()}
    for label, window in [*chosen.items(), *alone.items()]:
        start, stop = corners_of(window)
        assert (start <= boxes[label][0]).all()
        assert (boxes[label][1] <= stop).all()
    assert window_around(np.array([[100, 100], [2900, 3000]]), shape) is None
