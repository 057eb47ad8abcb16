import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import find_contours

from dprobws.teaching.outline import smooth_outline


@pytest.mark.parametrize("seed", range(5))
def test_the_outline_is_scikit_images_longest_contour(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 41)), 2) > 0
    smooth = ndimage.gaussian_filter(np.pad(mask, 5).astype(float), 1)
    wanted, found = max(find_contours(smooth, 0.5), key=len)[:-1] - 5, smooth_outline(mask)
    distances = cdist(found, wanted)
    assert len(found) == len(wanted) and distances.min(axis=0).max() < 1e-9
    assert set(np.diff(distances.argmin(axis=1)) % len(found)) in ({1}, {len(found) - 1})


def test_a_speck_has_no_outline():
    assert smooth_outline(np.ones((1, 1), bool)).shape == (0, 2)
