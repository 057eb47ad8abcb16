"""A result on a finer grid, by joint bilateral upsampling (Kopf et al. 2007).

The four blocks around a pixel vote for their labels, by nearness, by likeness of colour and by
their confidence. The pixel takes all its values from the winning label's strongest block, so its
label is still the likeliest of its probabilities.
"""

import numpy as np
from numpy.typing import NDArray

from dprobws.features.filters import CHUNK, Floats
from dprobws.features.level import Level
from dprobws.features.ranges import Mask
from dprobws.result import Result
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_ranges

# The colour distance that halves a vote, in features of variance 1.
_BANDWIDTH = 0.5
_LEAST_MARGIN = 1e-3


def upsampled(result: Result, level: Level, seeded: Mask, guide: Level, ratio: float) -> Result:
    """A 2-D `result` on `level`, on the grid of `guide`, whose pixels are `ratio` times smaller.

    The `seeded` blocks keep all their pixels. A forest's parents do not carry over.
    """
    labels, sources = result.labels.astype(np.int64), np.empty(guide.shape, np.intp)
    blocks = labels, np.maximum(2 * result.confidence - 1, _LEAST_MARGIN), seeded, level.features
    run_ranges(
        lambda *rows: _choose_blocks(*blocks, guide.features, ratio, sources, *rows),
        len(sources),
        1 + CHUNK // sources.shape[1],
        "Previewing",
    )
    return result._at_nodes(sources)


@kernel
def _choose_blocks(
    labels: NDArray[np.int64],
    margins: Floats,
    seeded: Mask,
    colours: Floats,
    guide: Floats,
    ratio: float,
    sources: NDArray[np.intp],
    top: int,
    bottom: int,
) -> None:
    """Fill in some rows of `sources` with the flat index of each pixel's block."""
    height, width = labels.shape
    ids, votes, blocks = np.empty(4, np.int64), np.empty(4), np.empty(4, np.intp)
    for y in range(top, bottom):
        down = (y + 0.5) / ratio
        row = min(int(down), height - 1)
        down -= row + 0.5
        other_row = min(max(row + (1 if down > 0 else -1), 0), height - 1)
        for x in range(sources.shape[1]):
            across = (x + 0.5) / ratio
            column = min(int(across), width - 1)
            across -= column + 0.5
            other_column = min(max(column + (1 if across > 0 else -1), 0), width - 1)
            own, sources[y, x] = labels[row, column], row * width + column
            is_inside = own == labels[other_row, column] and own == labels[row, other_column]
            if is_inside or seeded[row, column]:
                continue
            for corner in range(4):
                i, weight = (other_row, abs(down)) if corner & 1 else (row, 1 - abs(down))
                j, share = (other_column, abs(across)) if corner & 2 else (column, 1 - abs(across))
                unlike = 0.0
                for plane in range(len(guide)):
                    unlike += (guide[plane, y, x] - colours[plane, i, j]) ** 2
                ids[corner], blocks[corner] = labels[i, j], i * width + j
                votes[corner] = weight * share * margins[i, j] / (_BANDWIDTH**2 + unlike)
            best = 0.0
            for corner in range(4):
                total = 1e-6 * votes[corner]  # Settles which of a label's blocks is taken.
                for other in range(4):
                    total += votes[other] if ids[other] == ids[corner] else 0.0
                if total > best:
                    best, sources[y, x] = total, blocks[corner]
