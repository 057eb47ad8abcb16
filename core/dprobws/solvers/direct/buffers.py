"""Arrays for kernels to work in."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from dprobws.solvers.arrays import Numbers

# Larger workspaces are few, and keeping them would raise the peak memory.
_LARGEST_KEPT_BYTES = 2**24


def aligned(count: int, number: np.dtype, make: Callable[..., Numbers] = np.zeros) -> Numbers:
    """An array that starts on a cache line, so that no SIMD vector straddles two."""
    padded = make(count + 16, number)
    skip = -padded.__array_interface__["data"][0] % 64 // number.itemsize
    return padded[skip : skip + count]


class Workspaces:
    """Zeroed arrays that are used again, since the system's fresh pages are slow. Thread-safe."""

    def __init__(self, number: np.dtype) -> None:
        self._number = number
        self._spare: dict[int, list[Numbers]] = defaultdict(list)

    def take(self, count: int) -> Numbers:
        """At least `count` zeros."""
        length = 2 ** int(count).bit_length()
        if length * self._number.itemsize > _LARGEST_KEPT_BYTES:
            return aligned(count, self._number)
        try:
            return self._spare[length].pop()
        except IndexError:
            return aligned(length, self._number)

    def give_back(self, zeros: Numbers) -> None:
        if len(zeros) in self._spare:
            self._spare[len(zeros)].append(zeros)
