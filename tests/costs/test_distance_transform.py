import numpy as np
import pytest
from scipy import ndimage

from dprobws.features import distance_transform
from dprobws.features.regions import distance_to


@pytest.mark.parametrize("seed", range(30))
def test_distances_match_scipy(seed, monkeypatch):
    monkeypatch.setattr(distance_transform, "CHUNK", 64)
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 7, 30], 2 + seed % 2)
    mask = (rng.random(shape) < rng.choice([0, 0.01, 0.3, 0.95])).T
    mask.flat[rng.integers(mask.size)] = True
    spacing = rng.choice([0.1, 1, 2.7], mask.ndim)
    expected = ndimage.distance_transform_edt(~mask, spacing)
    np.testing.assert_allclose(distance_to(mask, spacing), expected, rtol=1e-6)


def test_the_distance_from_nothing_is_the_diagonal():
    assert np.all(distance_to(np.zeros((3, 2), bool), (1, 2)) == 5)
