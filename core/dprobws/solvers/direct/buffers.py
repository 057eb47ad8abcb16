"""Arrays for kernels to work in."""

import threading
from collections.abc import Callable

import numpy as np

from dprobws.solvers.arrays import Numbers


def aligned(count: int, number: np.dtype, make: Callable[..., Numbers] = np.zeros) -> Numbers:
    """An array that starts on a cache line, so that no SIMD vector straddles two."""
    padded = make(count + 16, number)
    skip = -padded.__array_interface__["data"][0] % 64 // number.itemsize
    return padded[skip : skip + count]


class Pool:
    """Keeps arrays for the next job or solve, since the system's fresh pages are slow.

    Any thread may use it. The oldest arrays are dropped to stay within `most_bytes`.
    """

    def __init__(self, make: Callable[..., Numbers], most_bytes: int) -> None:
        self._make, self._most_bytes = make, most_bytes
        self._spare: list[Numbers] = []
        self._lock = threading.Lock()

    def take(self, count: int, number: np.dtype) -> Numbers:
        """An array of at least `count` numbers."""
        with self._lock:
            fitting = [
                (len(array), at)
                for at, array in enumerate(self._spare)
                if array.dtype == number and count <= len(array) <= 2 * count
            ]
            if fitting:
                return self._spare.pop(min(fitting)[1])
        # With room to spare, since the next stroke changes the sizes a little.
        return aligned(count + count // 8, number, self._make)

    def give_back(self, array: Numbers) -> None:
        if 0 < array.nbytes <= self._most_bytes:
            with self._lock:
                self._spare.append(array)
                while sum(one.nbytes for one in self._spare) > self._most_bytes:
                    del self._spare[0]


# Enough for about a megapixel. Arrays must be all zero when they go back to the first.
WORKSPACES = Pool(np.zeros, 100 * 2**20)
FACTORS = Pool(np.empty, 240 * 2**20)
