"""The result of a solver."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.runtime.cache import cached_property
from dprobws.runtime.memory import require_memory

Probabilities = NDArray[np.float32]
ProbabilityRows = Callable[[int | None], Probabilities]
"""Builds the flat probabilities of one label, by its position in the label ids, or of all."""

METHOD_TITLES = {
    "dprobws": "DProbWS",
    "power-watershed": "Directed Power Watershed",
    "forest": "Minimum in-forest",
}
METHODS = tuple(METHOD_TITLES)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")


def check_mu(mu: float) -> float:
    if not isinstance(mu, Real) or not float(mu) >= 0:
        raise InputError(f"mu must be a number from 0 to infinity, not {mu!r:.40}")
    return float(mu)


class Summary(NamedTuple):
    """The nodes' label probabilities, summarised in flat arrays. Labels count from 0."""

    best: NDArray[np.int32]
    """The likeliest label, or -1 where no seed can be reached."""
    confidence: NDArray[np.float32]
    """The probability of that label."""
    entropy: NDArray[np.float32]
    """In nats."""
    table: NDArray[np.float32]
    """``(labels, nodes)`` probabilities; it has no rows unless they were asked for."""


@dataclass(frozen=True, eq=False)
class Result:
    """One method's answer. Maps have the shape of the seeds.

    Attributes
    ----------
    method : str
        ``"dprobws"``, ``"power-watershed"`` or ``"forest"``.
    labels : array of int
        The caller's own ids; 0 where no seed can be reached.
    label_ids : array of int
        The ids in the seeds and in the graph's label edges, ascending.
    confidence : array of float32
        The probability of the label that each pixel was given.
    parents : array of int32 or None
        Forest only: each node's successor as a flat index; -1 at seeds and at nodes that reach
        none. A label edge leads to its label's first seed, or to -1 if there is none.
    forest_cost : float or None
        Forest only: the sum of the costs of those edges.
    tied : array of bool or None
        Power watershed only: true where minimum forests disagree on the label.

    Examples
    --------
    >>> graph = dprobws.Graph.from_weights([[0, 0, 0], [3, 0, 1], [0, 0, 0]])
    >>> result = dprobws.solve(graph, [7, 0, 9])
    >>> result.labels.tolist(), result.confidence.tolist()
    ([7, 7, 9], [1.0, 0.75, 1.0])
    """

    method: str
    labels: NDArray[Any] = field(repr=False)
    label_ids: NDArray[Any]
    confidence: NDArray[np.float32] = field(repr=False)
    _entropy: NDArray[np.float32] = field(repr=False)
    _rows: ProbabilityRows = field(repr=False)
    parents: NDArray[np.int32] | None = field(default=None, repr=False)
    forest_cost: float | None = None
    tied: NDArray[np.bool_] | None = field(default=None, repr=False)
    _is_seed: NDArray[np.bool_] | None = field(default=None, repr=False)  # Cut-outs keep these.

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the maps."""
        return self.labels.shape

    @cached_property
    def probabilities(self) -> NDArray[np.float32]:
        """``(len(label_ids), *shape)``; all zero where no seed can be reached.

        With many labels this is built on first use, which takes another solve.
        """
        count = len(self.label_ids)
        what = f"A probability map for each of {count} labels"
        require_memory(4 * count * self.labels.size, self.labels.size, what)
        return self._rows(None).reshape(count, *self.labels.shape)

    def probability(self, label: int) -> NDArray[np.float32]:
        """One label's map, without building the others. An id not in `label_ids` has zeros.

        Parameters
        ----------
        label : int
            A label id.

        Examples
        --------
        >>> graph = dprobws.Graph.from_weights([[0, 0, 0], [3, 0, 1], [0, 0, 0]])
        >>> dprobws.solve(graph, [7, 0, 9]).probability(9).tolist()
        [0.0, 0.25, 1.0]
        """
        positions = np.flatnonzero(self.label_ids == label)
        if not len(positions):
            return np.zeros(self.labels.shape, np.float32)
        if "probabilities" in self.__dict__:
            return self.probabilities[positions[0]]
        return self._rows(int(positions[0])).reshape(self.labels.shape)

    @cached_property
    def uncertainty(self) -> NDArray[np.float32]:
        """The entropy of each pixel's label distribution, scaled to [0, 1]."""
        most = np.float32(math.log(max(len(self.label_ids), 2)))
        return np.minimum(self._entropy / most, 1)  # Rounding can pass 1 at an even split.

    def _at_nodes(self, nodes: NDArray[np.intp]) -> "Result":
        """The values at these flat indices, in their shape, without what describes a forest."""
        return Result(
            self.method,
            self.labels.take(nodes),
            self.label_ids,
            self.confidence.take(nodes),
            self._entropy.take(nodes),
            lambda position: self._rows(position).take(nodes.ravel(), -1),
            tied=None if self.tied is None else self.tied.take(nodes),
        )
