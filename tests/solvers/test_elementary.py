"""The kernels' own logarithm and exponential, against NumPy's."""

import numba
import numpy as np

from dprobws.runtime.elementary import exp, log


def test_they_agree_with_numpy():
    apply = numba.njit(lambda function, values: np.array([function(x) for x in values]))
    powers = np.linspace(-80, 0, 5001, dtype=np.float32)
    np.testing.assert_allclose(apply(exp, powers), np.exp(powers.astype(float)), rtol=1e-5)
    values = np.geomspace(1e-30, 1e30, 5001, dtype=np.float32)
    np.testing.assert_allclose(apply(log, values), np.log(values.astype(float)), 2e-7, 1e-7)
