"""The entry point of the densifiers, which certify their answers by a dual solution."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from dprobws.errors import ConvergenceError, InputError
from dprobws.graph import Graph
from dprobws.graphs.checks import check_kind
from dprobws.graphs.densifiers.cut import solve_cut
from dprobws.graphs.densifiers.pairs import Optimum, Pairs
from dprobws.graphs.densifiers.spectral import solve_log_det, solve_spectral
from dprobws.graphs.weights import undirected_weights
from dprobws.solvers.arrays import Doubles

MAX_NODES = {"cut": 24, "spectral": 100, "log-det": 300}
_GAP = 1e-4
_STEPS = np.append(0, 2.0 ** np.arange(-24, 2))
_NEGLIGIBLE = 1e-8  # Edges that allow less weight than this are lost in the solvers' tolerances.


@dataclass(frozen=True, eq=False)
class HumbleEmbedding:
    """The dual of a densifier: points that keep most pairs much farther apart than edges are.

    With ``rho`` the squared distances and ``E`` their mean over the graph's edges, by weight, a
    pair's margin is ``rho - bound * E``. Sums run over unordered pairs.

    Attributes
    ----------
    embedding : array
        A row per node. For the cut densifier each column is one cut, scaled.
    slacks : array, shape (n, n)
        How far each pair's margin falls short of 1.
    value : float
        The sum of the slacks. No graph within the bound weighs more.
    humility : float
        The sum of the margins, each capped at 1: the number of pairs less `value`.

    Examples
    --------
    >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> dense = dprobws.densify(path, 2, "cut")
    >>> round(dense.dual.value, 3)
    3.0
    """

    embedding: Doubles
    slacks: Doubles
    value: float
    humility: float


@dataclass(frozen=True, eq=False)
class Densifier:
    """A densified graph.

    Attributes
    ----------
    graph : Graph
        Undirected, with cost ``-log(weight)``.
    weights : array, shape (n, n)
        The same as a symmetric matrix in [0, 1].
    total_weight : float
        Their sum over unordered pairs, ``m(H)``.
    dual : HumbleEmbedding
        The dual solution that limits that sum.

    Examples
    --------
    >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> dense = dprobws.densify(path, 2, "cut")
    >>> dense.weights.round(3)[0]
    array([0., 1., 1.])
    """

    graph: Graph
    weights: Doubles
    total_weight: float
    dual: HumbleEmbedding


def densify(
    graph: Graph, bound: float, kind: str = "spectral", *, log_det: float = 0.0
) -> Densifier:
    """The heaviest graph ``H``, with weights up to 1, that an undirected graph ``G`` bounds.

    With ``m`` the total weight, ``kind="cut"`` asks ``cut_H(S) / m(H) <= bound * cut_G(S) / m(G)``
    of every set ``S``, and ``"spectral"`` asks the same of the Laplacians, in the semidefinite
    order. ``G`` has weights ``exp(-cost)``; their scale and self-loops make no difference.

    `total_weight` is within 0.01% of ``dual.value``, or `ConvergenceError` is raised. A positive
    `log_det` gives up weight for an embedding of larger volume; the paper uses 1000.

    Parameters
    ----------
    graph : Graph
        An undirected graph.
    bound : float
        At least 1. The larger, the denser the answer.
    kind : {"spectral", "cut"}
        The constraint. The first needs the extra ``dprobws[densify]``, unless `log_det` is set.
    log_det : float
        The weight of the log-determinant term.

    References
    ----------
    Escolano, Curado and Hancock, "Commute Times in Dense Graphs", S+SSPR 2016.
    Hardt, Srivastava and Tulsiani, "Graph Densification", ITCS 2012.

    Examples
    --------
    >>> path = dprobws.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> dense = dprobws.densify(path, 2, "cut")
    >>> round(dense.total_weight, 3)
    3.0
    """
    _check_arguments(graph.node_count, bound, kind, log_det)
    given = undirected_weights(graph, "densifying").toarray()
    np.fill_diagonal(given, 0)
    if not given.any():
        raise InputError("densifying needs an edge between two different nodes")
    given /= given.max()
    pairs = Pairs(np.where(given * bound < _NEGLIGIBLE, 0, given), bound)
    if bound == 1:
        solution = _unchanged(pairs)
    elif log_det:
        solution = solve_log_det(pairs, log_det)
    else:
        solution = solve_cut(pairs) if kind == "cut" else solve_spectral(pairs)
    weights = _within_bound(pairs, solution, given)
    total, dual = float(weights.sum() / 2), _dual(pairs, solution.embedding, given)
    if not log_det and not dual.value - total <= _GAP * dual.value:
        raise ConvergenceError(
            f"the {kind} densifier's weight, {total:.6g}, is short of its dual's, {dual.value:.6g}"
        )
    return Densifier(Graph.from_weights(weights), weights, total, dual)


def _check_arguments(count: int, bound: float, kind: str, log_det: float) -> None:
    check_kind(kind, ("spectral", "cut"))
    if not 0 <= log_det < np.inf:
        raise InputError(f"log_det must be finite and not negative, not {log_det!r}")
    program = "log-det" if log_det else kind
    if count > MAX_NODES[program]:
        raise InputError(
            f"the {program} densifier takes at most {MAX_NODES[program]} nodes, not {count:,}: "
            "anchor_graph densifies at any size"
        )
    if not 1 <= bound < np.inf:
        raise InputError(
            f"bound must be finite and at least 1, not {bound!r}: below 1 only the empty graph fits"
        )
    if log_det and (kind == "cut" or bound == 1):
        raise InputError("log_det needs the spectral densifier and a bound above 1")


def _unchanged(pairs: Pairs) -> Optimum:
    """A bound of 1 admits only the given graph, which leaves solvers no room to work in.

    Its dual is a regular simplex, with both ends of the heaviest edge at one corner.
    """
    corners = np.eye(len(pairs.matrix)) * np.sqrt(pairs.total / 2)
    heaviest = pairs.weights.argmax()
    corners[pairs.first[heaviest]] = corners[pairs.second[heaviest]]
    return Optimum(pairs.weights, 1, corners)


def _within_bound(pairs: Pairs, solution: Optimum, given: Doubles) -> Doubles:
    """Blend in the given graph, whose own bound is 1, to remove the solver's slight violations."""
    found = pairs.to_matrix(solution.weights)
    excess = solution.bound - pairs.bound
    share = excess / (solution.bound - 1) if excess > 0 else 0
    blend = (1 - share) * found / found.sum() + share * given / given.sum()
    negligible = pairs.matrix != given
    blend[negligible] = np.maximum(blend, given / given.sum())[negligible]
    return blend / blend.max()


def _dual(pairs: Pairs, embedding: Doubles, given: Doubles) -> HumbleEmbedding:
    """Any embedding is a valid dual, once its slacks are taken from its own distances."""
    edge_shares = squareform(given) / squareform(given).sum()

    def margins(points: Doubles) -> Doubles:
        squares = pdist(points, "sqeuclidean")
        return squares - pairs.bound * (edge_shares @ squares)

    # Pairs across a missing or weak bridge add little weight, so solvers leave them too close.
    # Separating them costs little: move each side away, as far as lowers the value most.
    islands = pairs.components == np.unique(pairs.components)[:, None]
    current = margins(embedding)
    for side in np.vstack([islands, pairs.basis.T > 0])[..., None] * 1.0:
        steps = max(1 - current.min(), 0) * _STEPS
        trials = current + steps[:, None] * margins(side)
        best = np.argmin(np.maximum(1 - trials, 0).sum(axis=1) + _GAP**2 * (steps > 0))
        if best:
            embedding = np.hstack([embedding, side * np.sqrt(steps[best])])
            current = trials[best]
    slacks = np.maximum(1 - margins(embedding), 0)
    value = float(slacks.sum())
    return HumbleEmbedding(embedding, squareform(slacks), value, len(slacks) - value)
