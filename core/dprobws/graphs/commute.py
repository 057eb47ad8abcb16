"""Exact commute times, by state reduction that never subtracts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dprobws.errors import InputError
from dprobws.graph import Graph
from dprobws.graphs.weights import Integers, grouped, step_costs, strong_components
from dprobws.runtime.kernels import kernel
from dprobws.runtime.memory import require_memory
from dprobws.runtime.progress import report
from dprobws.solvers.arrays import Doubles

MAX_EXACT_NODES = 20_000
_BYTES_PER_PAIR = 56
# A probability that underflowed matters only if it leads to a wait this long.
_LONGEST_PLAIN_TIME = np.finfo(float).eps ** 2 / np.finfo(float).tiny
# Past this, the rounding of logarithms would exceed the accuracy of the short times.
_LONGEST_LOG_TIME = 2e4


class _Arithmetic(NamedTuple):
    """Operations on non-negative numbers, held either plainly or as logarithms."""

    zero: float
    add: np.ufunc
    divide: np.ufunc
    matmul: Callable[[Doubles, Doubles], Doubles]


def commute_times(graph: Graph) -> Doubles:
    """The expected number of steps from each node to each other and back, as ``(n, n)``.

    The walker follows out-edges, self-loops included, in proportion to ``exp(-cost)``. A time is
    infinite where it may never complete the trip: between nodes that cannot reach each other, and
    among nodes from which it can stray for good. On a connected undirected graph the times are
    the effective resistances times the sum of all degrees.

    Every entry keeps its relative accuracy, however much the weights differ. Takes ``O(n³)`` time.

    Parameters
    ----------
    graph : Graph
        Any graph of at most 20,000 nodes.

    References
    ----------
    Grassmann, Taksar and Heyman, "Regenerative Analysis and Steady State Distributions for Markov
    Chains", Operations Research 1985.

    Examples
    --------
    >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> dprobws.commute_times(path)[0]
    array([0., 4., 8.])
    """
    count = graph.node_count
    if count > MAX_EXACT_NODES:
        raise InputError(
            f"exact commute times take at most {MAX_EXACT_NODES:,} nodes, not {count:,}: "
            "use commute_embedding"
        )
    require_memory(_BYTES_PER_PAIR * count**2, count, "A table of commute times", "nodes")
    tails, heads, costs = step_costs(graph)
    components = strong_components(count, tails, heads)
    leaking = set(components[tails[components[tails] != components[heads]]])
    total = components.max() + 1
    times = np.full((count, count), np.inf)
    parts = zip(grouped(components, total), grouped(components[tails], total), strict=True)
    for component, (nodes, edges) in enumerate(parts):
        if len(nodes) > 1 and component not in leaking:
            ends = np.searchsorted(nodes, tails[edges]), np.searchsorted(nodes, heads[edges])
            times[np.ix_(nodes, nodes)] = _round_trips(len(nodes), ends, costs[edges])
    np.fill_diagonal(times, 0)
    return times


def _round_trips(count: int, ends: tuple[Integers, Integers], costs: Doubles) -> Doubles:
    """Commute times in a closed, strongly connected set; on logarithms if floats underflow."""
    with np.errstate(all="ignore"):
        transitions = np.zeros((1, count, count))
        np.add.at(transitions[0], ends, np.exp(-costs))
        plain = _Arithmetic(0.0, np.add, np.divide, np.matmul)
        hitting = _hitting_times(transitions, np.ones((1, count, 1)), plain)[0]
        if hitting.max() < _LONGEST_PLAIN_TIME:
            return hitting + hitting.T
        transitions.fill(-np.inf)
        np.logaddexp.at(transitions[0], ends, -costs)
        # Contiguous copies let one compiled kernel serve every slice.
        logs = _Arithmetic(
            -np.inf, np.logaddexp, np.subtract, lambda a, b: _log_matmul(a.copy(), b.copy())
        )
        hitting = _hitting_times(transitions, np.zeros((1, count, 1)), logs)[0]
        if hitting.max() < _LONGEST_LOG_TIME:
            return np.exp(np.logaddexp(hitting, hitting.T))
    raise InputError("commute times overflow, since the costs differ by thousands: scale them down")


def _hitting_times(transitions: Doubles, holding_times: Doubles, by: _Arithmetic) -> Doubles:
    """Expected time from every node to every other, in a stack of walks of one size.

    A walker at `i` spends ``holding_times[i]`` and moves by ``transitions[i]``. The walk censored
    to one half of the nodes has the same hitting times among them. The other half's times follow
    from where, and when, the walker first enters that half.
    """
    size = transitions.shape[1]
    if size == 1:
        return np.full_like(transitions, by.zero)
    half = (size + 1) // 2  # The halves overlap if they must, so that they stack.
    splits = (np.s_[:half], np.s_[half:]), (np.s_[-half:], np.s_[:-half])
    entries, censored = [], []
    for kept, rest in splits:
        onward = np.concatenate([transitions[:, :, kept], holding_times], axis=2)
        entries.append(_first_exits(transitions[:, rest, rest], onward[:, rest], by))
        censored.append(by.add(onward[:, kept], by.matmul(transitions[:, kept, rest], entries[-1])))
    smaller = np.concatenate(censored)
    halves = np.split(_hitting_times(smaller[..., :-1], smaller[..., -1:], by), 2)
    times = np.empty_like(transitions)
    for (kept, rest), entry, within in zip(splits, entries, halves, strict=True):
        times[:, kept, kept] = within
        times[:, rest, kept] = by.add(entry[..., -1:], by.matmul(entry[..., :-1], within))
    return times


def _first_exits(inside: Doubles, exits: Doubles, by: _Arithmetic) -> Doubles:
    """Where a walker first leaves a set of nodes and, in the last column, the time that it takes.

    The last column of `exits` holds the holding times. A pivot is the sum of a node's exits, never
    one minus its chance of staying, so small weights stay accurate.
    """
    size = inside.shape[1]
    if size == 1:
        return by.divide(exits, by.add.reduce(exits[..., :-1], axis=2, keepdims=True))
    report("Finding commute times")
    cut, rest = size // 2, size - size // 2
    beyond = np.concatenate([inside[:, :, cut:], exits], axis=2)
    first = _first_exits(inside[:, :cut, :cut], beyond[:, :cut], by)
    reduced = by.add(beyond[:, cut:], by.matmul(inside[:, cut:, :cut], first))
    second = _first_exits(reduced[..., :rest], reduced[..., rest:], by)
    first = by.add(first[..., rest:], by.matmul(first[..., :rest], second))
    return np.concatenate([first, second], axis=1)


@kernel
def _log_matmul(left: Doubles, right: Doubles) -> Doubles:
    """``log(exp(left) @ exp(right))`` for stacks of matrices, skipping negligible terms."""
    product = np.full((len(left), left.shape[1], right.shape[2]), -np.inf)
    for matrix, row in np.ndindex(product.shape[:2]):
        largest, sums = product[matrix, row], np.zeros(right.shape[2])
        present = np.flatnonzero(left[matrix, row] > -np.inf)
        for k in present:
            for column in range(len(sums)):
                term = left[matrix, row, k] + right[matrix, k, column]
                largest[column] = max(largest[column], term)
        for k in present:
            for column in range(len(sums)):
                below = left[matrix, row, k] + right[matrix, k, column] - largest[column]
                sums[column] += np.exp(below) if below > -50 else 0.0
        for column in range(len(sums)):
            largest[column] += np.log(sums[column])
    return product
