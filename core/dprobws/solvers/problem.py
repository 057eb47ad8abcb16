"""A graph with seeds, and the three methods that solve it."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dprobws.errors import InputError
from dprobws.graph import Graph, first_seeds
from dprobws.result import Probabilities, ProbabilityRows, Result, Summary, check_method, check_mu
from dprobws.runtime.cache import cached_property
from dprobws.seeds import check_seeds
from dprobws.solvers.absorption import AbsorptionSolver
from dprobws.solvers.arborescence.contraction import contract
from dprobws.solvers.arborescence.forest import Attachment, Forest, attach_groups, expand
from dprobws.solvers.arborescence.groups import Contraction
from dprobws.solvers.arborescence.power import find_ties, pose_ties
from dprobws.solvers.arrays import FREE, Edges, Indices, Mask, Numbers
from dprobws.solvers.reach import prune

# Past this product of mu and any difference of costs, floats cannot tell mu from infinity.
_AS_GOOD_AS_INFINITE = 2.0**30


def solve(graph: Graph, seeds: ArrayLike, method: str = "dprobws", mu: float = 1.0) -> Result:
    """Label every node of a directed graph from a few seeds.

    Every other node picks one out-edge such that following them ends at a seed: an in-forest.

    - ``"dprobws"`` draws forests with probability proportional to ``exp(-mu * cost)``, and gives
      the probability that a node's tree ends at each label [1]. With symmetric costs this is the
      random walker [2].
    - ``"power-watershed"`` is the limit of infinite `mu`: the share of all minimum forests. It
      extends [3] to directed graphs.
    - ``"forest"`` is one minimum forest [4].

    Parameters
    ----------
    graph : Graph
        The directed graph.
    seeds : array of int
        A label id for each node, and 0 for no seed. It gives the result its shape.
    method : {"dprobws", "power-watershed", "forest"}
        What to compute.
    mu : float
        The inverse temperature of ``"dprobws"``, from 0 to infinity.

    Returns
    -------
    Result
        Labels, probabilities, and what is particular to the method.

    References
    ----------
    1. Fita Sanmartín, Damrich and Hamprecht, "Directed Probabilistic Watershed", NeurIPS 2021.
    2. Grady, "Random Walks for Image Segmentation", IEEE TPAMI 2006.
    3. Couprie, Grady, Najman and Talbot, "Power Watershed", IEEE TPAMI 2011.
    4. Edmonds, "Optimum Branchings", 1967; Tarjan, "Finding Optimum Branchings", 1977.

    Examples
    --------
    >>> graph = dprobws.Graph.from_weights([[0, 0, 0], [3, 0, 1], [0, 0, 0]])
    >>> dprobws.solve(graph, [7, 0, 9]).probabilities[:, 1]
    array([0.75, 0.25], dtype=float32)
    """
    return Problem(graph, seeds).solve(method, mu)


class Problem:
    """One graph and one set of seeds. Work that methods or values of `mu` share is done once.

    Parameters
    ----------
    graph : Graph
        The directed graph.
    seeds : array of int
        A label id for each node, and 0 for no seed.

    Examples
    --------
    >>> graph = dprobws.Graph.from_weights([[0, 0, 0], [3, 0, 1], [0, 0, 0]])
    >>> problem = dprobws.Problem(graph, [7, 0, 9])
    >>> [problem.solve(mu=mu).confidence.item(1) for mu in (0, 1)]
    [0.5, 0.75]
    """

    def __init__(self, graph: Graph, seeds: ArrayLike) -> None:
        named = graph.label_edges.ids
        only_label_edges = len(named) and np.size(seeds) and not np.any(seeds)
        seeds = np.zeros(np.shape(seeds), np.uint8) if only_label_edges else check_seeds(seeds)
        on_other_grid = seeds.ndim > 1 and graph.steps and seeds.shape != graph.shape
        if seeds.size != graph.node_count or on_other_grid:
            raise InputError(f"the seeds have shape {seeds.shape}, but the graph {graph.shape}")
        self._is_seed = seeds != 0
        seeded = np.flatnonzero(self._is_seed)
        self.shape = seeds.shape
        ids = seeds.ravel()[seeded]
        if named.max(initial=0) > np.iinfo(ids.dtype).max:
            ids = ids.astype(named.dtype)
        ids = np.append(ids, named.astype(ids.dtype))
        # Sorting millions of seeds would be slow and hold the GIL, so each run gives one id.
        self.label_ids = np.unique(np.append(ids[:1], ids[1:][ids[1:] != ids[:-1]]))
        positions = np.searchsorted(self.label_ids, ids)
        node_labels = np.full(seeds.size + len(named), FREE, np.int32)
        node_labels[seeded], node_labels[seeds.size :] = np.split(positions, [len(seeded)])
        self.graph, self.node_labels = prune(graph, node_labels)

    def solve(self, method: str = "dprobws", mu: float = 1.0) -> Result:
        """Solve by one method; see `dprobws.solve`.

        Parameters
        ----------
        method : {"dprobws", "power-watershed", "forest"}
            What to compute.
        mu : float
            The inverse temperature of ``"dprobws"``, from 0 to infinity.

        Examples
        --------
        >>> graph = dprobws.Graph.from_weights([[0, 0, 0], [3, 0, 1], [0, 0, 0]])
        >>> dprobws.Problem(graph, [7, 0, 9]).solve("forest").parents.tolist()
        [-1, 0, -1]
        """
        check_method(method)
        if method == "forest":
            return self._forest_result()
        if method == "power-watershed" or self.is_limit(check_mu(mu)):
            return self._power_result(method)
        return self._dprobws_result(float(mu))

    def is_limit(self, mu: float) -> bool:
        """Whether `mu` is so large that only minimum forests count."""
        if mu < 1e6 or mu == math.inf:
            return mu == math.inf
        costs = np.unique(np.concatenate(Edges.of(self.graph).costs))
        gap = np.diff(costs[costs < math.inf]).min(initial=math.inf)
        return mu * float(gap) > _AS_GOOD_AS_INFINITE

    @cached_property
    def contraction(self) -> Contraction:
        """The Chu-Liu/Edmonds contraction, which the forest and the power watershed share."""
        return contract(Edges.of(self.graph), self.node_labels)

    @cached_property
    def _attachment(self) -> Attachment:
        return attach_groups(self.contraction.outer, self.node_labels)

    @cached_property
    def forest(self) -> Forest:
        """One minimum in-forest."""
        count = self.graph.node_count
        ends = np.empty(0, np.int64)
        if len(self.node_labels) > count:
            ends = first_seeds(
                np.maximum(self.node_labels[:count] + 1, 0), self.node_labels[count:] + 1
            )
        return expand(Edges.of(self.graph), self.contraction, self._attachment, ends)

    @cached_property
    def _absorption(self) -> AbsorptionSolver:
        return AbsorptionSolver(self.graph, self.node_labels, len(self.label_ids))

    def _dprobws_result(self, mu: float) -> Result:
        if len(self.label_ids) > 1:
            return self._result("dprobws", *self._absorption.solve(mu))
        best = np.where(
            self.node_labels[: self.graph.node_count] >= FREE, np.int32(0), np.int32(-1)
        )
        return self._result("dprobws", _certain(best), partial(_one_hot, best, 1))

    def _forest_result(self) -> Result:
        best, forest = self._attachment.best[: self.graph.node_count], self.forest
        extras = {"parents": forest.parents.reshape(self.shape), "forest_cost": forest.cost}
        return self._result(
            "forest", _certain(best), partial(_one_hot, best, len(self.label_ids)), **extras
        )

    def _power_result(self, method: str) -> Result:
        found, attachment, count = self.contraction, self._attachment, len(self.label_ids)
        is_tied, best = find_ties(found.outer, attachment), attachment.best[: self.graph.node_count]
        tied = is_tied[: len(best)]
        summary, certain_rows = _certain(best), partial(_one_hot, best, count)
        if not tied.any():
            return self._result(method, summary, certain_rows, tied=tied.reshape(self.shape))
        walker, mu, places = pose_ties(self.graph, found, attachment, is_tied, count)
        tie_summary, tie_rows = walker.solve(mu)
        summary = summary._replace(best=summary.best.copy())
        for whole, part in zip(summary[:3], tie_summary[:3], strict=True):
            whole[tied] = part[places]
        rows = partial(_with_ties, certain_rows, tied, tie_rows, places)
        return self._result(method, summary, rows, tied=tied.reshape(self.shape))

    def _result(
        self, method: str, summary: Summary, rows: ProbabilityRows, **extras: Any
    ) -> Result:
        ids = np.append(self.label_ids, self.label_ids.dtype.type(0))
        maps = ids.take(summary.best), summary.confidence, summary.entropy
        labels, confidence, entropy = (part.reshape(self.shape) for part in maps)
        extras["_is_seed"] = self._is_seed
        return Result(method, labels, self.label_ids, confidence, entropy, rows, **extras)


def _certain(best: Indices) -> Summary:
    no_table = np.empty((0, len(best)), np.float32)
    return Summary(best, (best >= 0).astype(np.float32), np.zeros(len(best), np.float32), no_table)


def _one_hot(best: Indices, label_count: int, position: int | None) -> Probabilities:
    positions = np.arange(label_count)[:, None] if position is None else np.array(position)
    return np.equal(best, positions, out=np.empty((*positions.shape[:1], len(best)), np.float32))


def _with_ties(
    certain: ProbabilityRows,
    tied: Mask,
    ties: ProbabilityRows,
    places: Numbers,
    position: int | None,
) -> Probabilities:
    table = certain(position)
    table[..., tied] = ties(position)[..., places]
    return table
