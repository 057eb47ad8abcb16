"""A volume's Markov chain, laid out for red-black sweeps.

Rows and slices are padded to odd lengths. A voxel's *place* is its flat index in the padded volume,
so its six neighbours all have places of the other parity, or *colour*. The two colours are stored
apart, and cut into *runs* of consecutive places, so a sweep reads memory in order and vectorises.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.graph import Graph, step_shift
from dprobws.runtime.kernels import kernel
from dprobws.runtime.threads import run_ranges
from dprobws.solvers.arrays import FREE, Edges, Indices, Offsets
from dprobws.solvers.direct.weights import edge_weights
from dprobws.solvers.simd.vectors import SINGLE

Singles = NDArray[np.float32]

STAGE = "Preparing the solver"
RUN = 16
"""The places of each colour in a run."""
EXIT = 6
"""The row of `Stencil.transitions` that follows those of the steps to neighbours."""
_CHUNK = 2**18


class Stencil(NamedTuple):
    """A place that holds no free node has no steps, and an exit of 1."""

    shifts: Offsets
    """What each step adds to a place."""
    margin: int
    """The runs at either end that hold no voxel, so that no step leaves the arrays."""
    transitions: Singles
    """``(colour, run, 7, RUN)``: the probability of each step, then that of absorption."""
    nodes: Indices
    """The free node at each place, or -1."""


class Sources(NamedTuple):
    """The right-hand sides: 1 at a label's seeds, and the probability of each edge to it."""

    starts: Offsets
    """Label ``i`` has the entries from ``[i]`` up to ``[i + 1]``. A place may occur twice."""
    places: Indices
    values: Singles


def build_stencil(
    graph: Graph, node_labels: Indices, label_count: int, mu: float
) -> tuple[Stencil, Sources]:
    """The graph is a pruned volume with no listed edges."""
    depth, height, width = graph.shape
    padded = depth, height | 1, width | 1
    shifts = np.array([step_shift(step, padded) for step in graph.steps])
    margin = int(shifts.max()) // (2 * RUN) + 1
    run_count = math.ceil(math.prod(padded) / (2 * RUN)) + 2 * margin
    first = 2 * RUN * margin
    places = np.arange(first, first + math.prod(padded), dtype=np.int32)
    places = places.reshape(padded)[:, :height, :width].ravel()

    transitions = np.zeros((2, run_count, EXIT + 1, RUN), np.float32)
    transitions[:, :, EXIT] = 1
    stencil = Stencil(shifts, margin, transitions, np.full(2 * RUN * run_count, -1, np.int32))
    weights = edge_weights(Edges.of(graph), mu, SINGLE).reshape(-1, graph.node_count)
    run_ranges(
        lambda start, stop: _fill_stencil(weights, node_labels, places, stencil, start, stop),
        graph.node_count,
        _CHUNK,
        STAGE,
    )
    sources = _sort_by_label(
        weights[EXIT:], graph.label_edges.heads, node_labels, places, label_count
    )
    return stencil, Sources(*sources)


@kernel
def _fill_stencil(
    weights: Singles, node_labels: Indices, places: Indices, stencil: Stencil, start: int, stop: int
) -> None:
    """Fill in a range of nodes, and turn the weights of their label edges into probabilities."""
    transitions, nodes = stencil.transitions, stencil.nodes
    for node in range(np.uint64(start), np.uint64(stop)):
        if node_labels[node] != FREE:
            continue
        to_neighbours = to_labels = 0.0
        for plane in range(EXIT):
            to_neighbours += weights[plane, node]
        for plane in range(EXIT, len(weights)):
            to_labels += weights[plane, node]
        scale, place = 1 / (to_neighbours + to_labels), np.int64(np.uint32(places[node]))
        colour, run, lane = place % 2, place // (2 * RUN), place // 2 % RUN
        for plane in range(EXIT):
            transitions[colour, run, plane, lane] = scale * weights[plane, node]
        for plane in range(EXIT, len(weights)):
            weights[plane, node] *= scale
        transitions[colour, run, EXIT, lane], nodes[place] = scale * to_labels, node


@kernel
def _sort_by_label(
    to_labels: Singles, heads: Indices, node_labels: Indices, places: Indices, label_count: int
) -> tuple[Offsets, Indices, Singles]:
    """The fields of `Sources`, by a counting sort: the first pass counts, and the second fills."""
    node_count = len(places)
    starts = np.zeros(label_count + 2, np.int64)
    sorted_places, values = np.empty(0, np.int32), np.empty(0, np.float32)
    for is_filling in False, True:
        for node in range(node_count):
            is_free = node_labels[node] == FREE
            for plane in range(len(to_labels) if is_free else 1):
                label, value = node_labels[node], np.float32(1)
                if is_free:
                    label = node_labels[node_count + heads[plane, node]]
                    value = to_labels[plane, node]
                if label < 0 or value == 0:
                    continue
                if is_filling:
                    at = starts[label + 1]
                    sorted_places[at], values[at], starts[label + 1] = places[node], value, at + 1
                else:
                    starts[label + 2] += 1
        if not is_filling:
            for label in range(label_count):
                starts[label + 2] += starts[label + 1]
            sorted_places, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    return starts[:-1], sorted_places, values
