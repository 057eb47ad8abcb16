"""Summarising probabilities one label at a time, so that no table of them is needed."""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from dprobws.result import Summary
from dprobws.runtime.elementary import log
from dprobws.runtime.kernels import fast_kernel, inlined


@fast_kernel
def add_label(summary: Summary, label: int, probabilities: NDArray[np.float32]) -> None:
    """Update every node's running argmax, maximum and entropy with one more label."""
    for node in range(len(probabilities)):
        add_probability(summary, node, label, probabilities[node])


@inlined
def add_probability(summary: Summary, node: Any, label: int, probability: Any) -> None:
    """`add_label` for one node."""
    best, confidence, at = summary.best, summary.confidence, uint64(node)
    best[at] = label if probability > confidence[at] else best[at]
    confidence[at] = max(probability, confidence[at])
    # Rounding can lift a certain label just past 1, where its term would turn negative.
    summary.entropy[at] += max(-probability * log(probability), np.float32(0))
