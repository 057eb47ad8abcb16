"""Directed graphs with a cost on every edge."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprobws.errors import InputError
from dprobws.runtime.cache import cached_property
from dprobws.runtime.threads import run_ranges

Step = tuple[int, ...]
Costs = NDArray[np.floating]
"""float64, or float32 in a graph that took such an array over, as those of images do."""

_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
# The move that each plane of a grid's costs stands for, by (plane count, axis count).
GRID_STEPS: dict[tuple[int, int], tuple[Step, ...]] = {
    (4, 2): _SIDES,
    (8, 2): (*_SIDES, (-1, -1), (-1, 1), (1, -1), (1, 1)),
    (6, 3): ((-1, 0, 0), (1, 0, 0), *((0, *side) for side in _SIDES)),
}
MAX_NODES = 2**30
_CHUNK = 2**18
_STAGE = "Building the graph"


def step_slices(step: Step) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Index the tails, and the heads, of the edges along `step` that stay inside a grid."""
    ends = {-1: slice(1, None), 0: slice(None), 1: slice(None, -1)}
    return tuple(ends[move] for move in step), tuple(ends[-move] for move in step)


def step_shift(step: Step, shape: tuple[int, ...]) -> int:
    """What `step` adds to a flat index."""
    return sum(move * math.prod(shape[axis + 1 :]) for axis, move in enumerate(step))


def fill_outward(plane: NDArray[Any], step: Step, value: float) -> None:
    """Set the entries of the pixels from which `step` leaves the grid."""
    for axis in np.flatnonzero(step):
        np.moveaxis(plane, axis, 0)[0 if step[axis] < 0 else -1] = value


class LabelEdges(NamedTuple):
    """Edges straight from nodes to labels: ``k`` planes of them, each with one entry per node."""

    ids: NDArray[Any]
    """The labels, ascending."""
    heads: NDArray[np.int32]
    """``(k, node_count)``: positions in `ids`."""
    costs: Costs
    """``(k, node_count)``; infinite where there is no edge."""
    nodes: NDArray[np.int64]
    """The node that stands for each label in `Graph.edges`, or -1."""

    @classmethod
    def none(cls) -> LabelEdges:
        no_ids = np.empty(0, np.int64)
        return cls(no_ids, np.empty((0, 0), np.int32), np.empty((0, 0)), no_ids)


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A directed graph. A walker moves from tail to head with weight ``exp(-mu * cost)``.

    Build one with `from_edges`, `from_weights` or `from_grid`. Edges between neighbours in a grid,
    and edges to labels, are held as planes of costs; all others are listed by tail. Nodes are flat
    C-order indices. An infinite cost is a missing edge. Costs may be negative, but not NaN.

    Examples
    --------
    >>> dprobws.Graph.from_grid(np.ones((4, 2, 3)))
    Graph(shape=(2, 3), 4 neighbours, 0 listed edges)
    """

    shape: tuple[int, ...]
    steps: tuple[Step, ...]
    """The move that each plane of `grid_costs` stands for."""
    grid_costs: Costs
    """``(len(steps), *shape)``; infinite where the edge is missing or would leave the grid."""
    listed_starts: NDArray[np.int64]
    """Node ``i`` has the listed edges from ``[i]`` up to ``[i + 1]``. Empty if none is listed."""
    listed_heads: NDArray[np.int32]
    listed_costs: NDArray[np.float64]
    label_edges: LabelEdges = field(default_factory=LabelEdges.none)

    @classmethod
    def from_edges(cls, n: int, tails: ArrayLike, heads: ArrayLike, costs: ArrayLike) -> Graph:
        """A graph from a list of edges. Parallel edges all count.

        Parameters
        ----------
        n : int
            The number of nodes.
        tails, heads : array of int
            The node that each edge leaves, and the node that it enters.
        costs : array
            The cost of each edge.

        Examples
        --------
        >>> dprobws.Graph.from_edges(3, [0, 1], [1, 2], [0.5, 2.0]).node_count
        3
        """
        if not isinstance(n, int | np.integer) or not 0 < n <= MAX_NODES:
            raise InputError(f"a graph has from 1 to {MAX_NODES:,} nodes, not {n!r}")
        return cls._unlisted((), np.empty((0, n))).with_edges(tails, heads, costs)

    @classmethod
    def from_weights(cls, matrix: Any) -> Graph:
        """A graph whose edge ``i -> j`` has weight ``matrix[i, j]``, so cost ``-log`` of that.

        Parameters
        ----------
        matrix : array or SciPy sparse array, shape (n, n)
            Finite weights that are not negative; 0 for no edge.

        Examples
        --------
        >>> dprobws.Graph.from_weights([[0, 1], [0, 0]]).edges()
        (array([0]), array([1]), array([0.]))
        """
        from scipy import sparse  # Images never need it, and it is slow to import.

        shape = np.shape(matrix)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise InputError(f"a weight matrix must be square, not of shape {shape}")
        entries = sparse.coo_array(matrix if sparse.issparse(matrix) else _reals(matrix, "weights"))
        weights = _reals(entries.data, "weights")
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise InputError("weights must be finite and not negative")
        with np.errstate(divide="ignore"):
            return cls.from_edges(shape[0], entries.row, entries.col, 0.0 - np.log(weights))

    @classmethod
    def from_grid(cls, costs: ArrayLike, *, copy: bool = True) -> Graph:
        """A grid, from the cost of each move out of each pixel.

        Parameters
        ----------
        costs : array
            ``(4, H, W)`` for up, down, left and right; ``(8, H, W)`` to add up-left, up-right,
            down-left and down-right; or ``(6, Z, H, W)`` with the two z moves first. Edges that
            leave the grid are ignored.
        copy : bool
            If false, the graph takes over a C-ordered array of floats, and changes its border.

        Examples
        --------
        >>> dprobws.Graph.from_grid(np.ones((6, 2, 3, 4))).shape
        (2, 3, 4)
        """
        planes = _planes(costs, copy)
        steps = GRID_STEPS.get((len(planes), planes.ndim - 1)) if planes.ndim else None
        if steps is None or not 0 < planes[0].size <= MAX_NODES:
            raise InputError(
                f"grid costs must be (4, H, W), (8, H, W) or (6, Z, H, W), not {planes.shape}"
            )
        for plane, step in zip(planes, steps, strict=True):
            fill_outward(plane, step, np.inf)
        _check_costs(planes)
        return cls._unlisted(steps, planes)

    @classmethod
    def _unlisted(cls, steps: tuple[Step, ...], planes: Costs) -> Graph:
        nothing = np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0)
        return cls(planes.shape[1:], steps, planes, *nothing)

    def with_edges(self, tails: ArrayLike, heads: ArrayLike, costs: ArrayLike) -> Graph:
        """This graph with more edges, between any of its nodes.

        Parameters
        ----------
        tails, heads : array of int
            The node that each edge leaves, and the node that it enters.
        costs : array
            The cost of each edge.

        Examples
        --------
        >>> dprobws.Graph.from_grid(np.ones((4, 2, 3))).with_edges([0], [5], [2.0])
        Graph(shape=(2, 3), 4 neighbours, 1 listed edges)
        """
        added = self._nodes(tails, "tails"), self._nodes(heads, "heads"), _reals(costs, "costs")
        if added[0].ndim != 1 or len({part.shape for part in added}) > 1:
            shapes = ", ".join(str(part.shape) for part in added)
            raise InputError(f"tails, heads and costs must be lists of one length, not {shapes}")
        _check_costs(added[2])
        pairs: Any = zip(self.listed_edges(), added, strict=True)
        all_tails, all_heads, all_costs = (np.append(*pair) for pair in pairs)
        present = np.flatnonzero(all_costs < np.inf)
        order = present[np.argsort(all_tails[present], kind="stable")]
        starts = np.cumsum(np.bincount(all_tails[order] + 1, minlength=self.node_count + 1))
        return replace(
            self, listed_starts=starts, listed_heads=all_heads[order], listed_costs=all_costs[order]
        )

    def with_label_edges(
        self,
        labels: ArrayLike,
        costs: ArrayLike,
        seeds: ArrayLike | None = None,
        *,
        copy: bool = True,
    ) -> Graph:
        """This graph with edges straight from nodes to labels, in place of any that it had.

        Such an edge acts as an edge to a seed of that label, like a terminal link in a graph cut.
        The label needs no seed.

        Parameters
        ----------
        labels : array of int, shape (k, *shape)
            Up to ``k`` label ids for each node. Every id above 0 is among a result's `label_ids`,
            even if all its costs are infinite. 0 is allowed only at an infinite cost.
        costs : array, shape (k, *shape)
            The cost of each edge; infinite for no edge.
        seeds : array of int, optional
            Lets `edges` list each of these edges as an edge to its label's first seed. Solving
            does not need it.
        copy : bool
            If false, the graph keeps a C-ordered `costs` of floats without copying it.

        Examples
        --------
        >>> graph = dprobws.Graph.from_edges(2, [1], [0], [0.0])
        >>> graph = graph.with_label_edges([[0, 5]], [[np.inf, 0.0]])
        >>> result = dprobws.solve(graph, [1, 0])
        >>> result.label_ids.tolist(), result.probabilities[:, 1].tolist()
        ([1, 5], [0.5, 0.5])
        """
        labels, planes = np.asarray(labels), _planes(costs, copy)
        if labels.shape != planes.shape or labels.shape[1:] not in (self.shape, (self.node_count,)):
            raise InputError(
                f"labels and costs must both be k planes of shape {self.shape}, "
                f"not {labels.shape} and {planes.shape}"
            )
        if labels.dtype.kind not in "iu" or labels.min(initial=0) < 0:
            raise InputError("labels must be integers, and not negative")
        _check_costs(planes)
        if not labels.all() and np.any((labels == 0) & (planes < np.inf)):
            raise InputError("0 is no label: give its edges an infinite cost")
        ids, heads = _label_positions(labels)
        if not len(ids):
            return replace(self, label_edges=LabelEdges.none())
        if seeds is not None and np.size(seeds) != self.node_count:
            raise InputError(f"the seeds have shape {np.shape(seeds)}, but the graph {self.shape}")
        nodes = first_seeds(np.ravel(0 if seeds is None else seeds), ids)
        flat = len(planes), self.node_count
        kind = np.result_type(planes, self.grid_costs)
        planes, grid = planes.astype(kind, copy=False), self.grid_costs.astype(kind, copy=False)
        edges = LabelEdges(ids, heads.reshape(flat), planes.reshape(flat), nodes)
        return replace(self, grid_costs=grid, label_edges=edges)

    def without_listed_edges(self) -> Graph:
        """This graph with only its grid and its label edges."""
        return replace(self._unlisted(self.steps, self.grid_costs), label_edges=self.label_edges)

    def reversed(self) -> Graph:
        """The graph with every edge reversed. Its in-forests are this graph's out-forests.

        Examples
        --------
        >>> dprobws.Graph.from_edges(2, [0], [1], [3.0]).reversed().edges()
        (array([1]), array([0]), array([3.]))
        """
        planes = np.full_like(self.grid_costs, np.inf)
        for plane, step in zip(self.grid_costs, self.steps, strict=True):
            at_tails, at_heads = step_slices(step)
            planes[self.steps.index(tuple(-move for move in step))][at_heads] = plane[at_tails]
        grid = self._unlisted(self.steps, planes)
        tails, heads, costs = self._off_grid_edges()
        return grid.with_edges(heads, tails, costs) if len(costs) else grid

    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
        """The tail, head and cost of every edge between nodes.

        A label edge is listed as an edge to its label's first seed, if `with_label_edges` was given
        one. Otherwise it ends at no node, and is left out.

        Returns
        -------
        tails, heads, costs : array
            One entry for each edge.

        Examples
        --------
        >>> dprobws.Graph.from_grid(np.ones((4, 1, 2))).edges()
        (array([1, 0]), array([0, 1]), array([1., 1.]))
        """
        parts: list[tuple[NDArray[Any], ...]] = []
        for plane, shift in zip(self.grid_costs, self.shifts, strict=True):
            present = np.flatnonzero(plane < np.inf)
            parts.append((present, present + shift, plane.ravel()[present]))
        tails, heads, costs = map(np.concatenate, zip(*parts, self._off_grid_edges(), strict=True))
        return tails.astype(np.int64, copy=False), heads.astype(np.int64, copy=False), costs

    @property
    def node_count(self) -> int:
        """The number of nodes."""
        return math.prod(self.shape)

    @cached_property
    def is_whole_grid(self) -> bool:
        """Whether this is a grid with no edge missing, so that every node reaches every other."""
        inner = zip(self.grid_costs, map(step_slices, self.steps), strict=True)
        return bool(self.steps) and all(
            plane[at_tails].max(initial=0) < np.inf for plane, (at_tails, _) in inner
        )

    @cached_property
    def shifts(self) -> NDArray[np.int64]:
        """What each of the `steps` adds to a flat index."""
        return np.array([step_shift(step, self.shape) for step in self.steps], np.int64)

    def __repr__(self) -> str:
        grid = f"{len(self.steps)} neighbours, " if self.steps else ""
        return f"Graph(shape={self.shape}, {grid}{len(self.listed_costs)} listed edges)"

    def listed_edges(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]:
        """Like `edges`, but without the grid and the label edges."""
        degrees = np.diff(self.listed_starts)
        tails = np.repeat(np.arange(len(degrees), dtype=np.int32), degrees)
        return tails, self.listed_heads, self.listed_costs

    def _off_grid_edges(self) -> tuple[NDArray[Any], ...]:
        """The listed edges, and the label edges that end at a node."""
        _, positions, costs, nodes = self.label_edges
        present = np.nonzero((costs < np.inf) & (nodes >= 0)[positions])
        to_labels = present[1], nodes[positions[present]], costs[present]
        pairs: Any = zip(self.listed_edges(), to_labels, strict=True)
        return tuple(np.append(*pair) for pair in pairs)

    def _nodes(self, values: ArrayLike, name: str) -> NDArray[np.int32]:
        nodes = np.asarray(values)
        if nodes.dtype.kind not in "iuf" or (nodes.dtype.kind == "f" and np.any(nodes % 1)):
            raise InputError(f"{name} must be whole node numbers")
        if nodes.size and not 0 <= nodes.min() <= nodes.max() < self.node_count:
            raise InputError(f"{name} must lie between 0 and {self.node_count - 1}")
        return nodes.astype(np.int32, copy=False)


def first_seeds(seeds: NDArray[Any], ids: NDArray[Any]) -> NDArray[np.int64]:
    """The index of each id's first occurrence in flat `seeds`, or -1. `ids` ascend."""
    seeded = np.flatnonzero(seeds != 0)
    _, known, first = np.intersect1d(ids, seeds[seeded], return_indices=True)
    nodes = np.full(len(ids), -1, np.int64)
    nodes[known] = seeded[first]
    return nodes


def _label_positions(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The ids above 0, ascending, and each entry's position among them. 0 gets position 0."""
    largest = int(labels.max(initial=0))
    if largest > labels.size:
        ids = np.unique(labels[labels > 0])
        return ids, np.searchsorted(ids, labels).astype(np.int32)
    # A look-up table avoids sorting millions of entries.
    flat, present = labels.reshape(-1), np.zeros(largest + 1, bool)
    heads = np.empty(len(flat), np.int32)

    def mark(start: int, stop: int) -> None:
        part = flat[start:stop]
        present[part[0]] = present[part[1:][part[1:] != part[:-1]]] = True

    run_ranges(mark, len(flat), _CHUNK, _STAGE)
    present[0] = False
    positions = np.maximum(np.cumsum(present, dtype=np.int32) - 1, 0)

    def look_up(start: int, stop: int) -> None:
        heads[start:stop] = positions[flat[start:stop]]

    run_ranges(look_up, len(flat), _CHUNK, _STAGE)
    return np.flatnonzero(present), heads


def _planes(costs: ArrayLike, copy: bool) -> Costs:
    if not copy and isinstance(costs, np.ndarray) and costs.dtype == np.float32:
        return np.ascontiguousarray(costs)
    return _reals(costs, "costs", copy)


def _reals(values: ArrayLike, name: str, copy: bool = False) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return array.astype(np.float64, order="C", copy=copy)


def _check_costs(costs: Costs) -> None:
    if not costs.min(initial=np.inf) > -np.inf:
        raise InputError("costs must not be NaN or minus infinity")
