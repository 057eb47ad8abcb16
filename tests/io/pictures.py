"""What the tests of image formats share."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest

from dprobws import InputError, open_picture, read_image
from dprobws.io.images import large


def noise(shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def assert_reads_in_parts(path, plane=None):
    """Opened as if it were large, the file gives the regions of what `read_image` gives."""
    whole = read_image(path, plane)
    with mock.patch.object(large, "SMALL_PIXELS", 0):
        picture = open_picture(path, plane)
    assert not picture.is_in_memory
    for name in [
        "spatial_shape",
        "dtype",
        "channel_count",
        "has_alpha",
        "spacing",
        "channel_names",
        "plane",
    ]:
        assert getattr(picture, name) == getattr(whole, name), name
    rng = np.random.default_rng(1)
    for level in 0, 0, 1, 2, 6:
        region = tuple(slice(*sorted(rng.integers(0, n + 3, 2))) for n in whole.spatial_shape)
        for part in region, None:
            np.testing.assert_array_equal(
                picture.read(part, level), whole.read(part, level), strict=True
            )


def refusal_in_little_memory(path, most=20e6):
    """Why a file is refused, while Python and NumPy hold at most `most` bytes."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as caught:
            read_image(path)
        assert tracemalloc.get_traced_memory()[1] < most
    finally:
        tracemalloc.stop()
    return str(caught.value)
