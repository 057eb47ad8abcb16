"""Where label maps differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def agreement(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The share of pixels with the same label."""
    return np.count_nonzero(first == second) / first.size


def disagreement(maps: Sequence[NDArray[Any]]) -> NDArray[np.bool_]:
    """True where the maps do not all have the same label."""
    differ = np.zeros(maps[0].shape, bool)
    for other in maps[1:]:
        differ |= other != maps[0]
    return differ


def dissent(maps: Sequence[NDArray[Any]]) -> NDArray[np.uint8]:
    """0 where all agree; ``2 + i`` where map ``i`` stands alone against the rest; 1 otherwise."""
    differ = disagreement(maps)
    codes = differ.astype(np.uint8)
    if len(maps) > 2:
        disputed = [labels[differ] for labels in maps]
        found = np.ones(len(disputed[0]), np.uint8)
        for alone in range(len(maps)):
            found[~disagreement(disputed[:alone] + disputed[alone + 1 :])] = 2 + alone
        codes[differ] = found
    return codes
