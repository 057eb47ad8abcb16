"""DProbWS on a large neighbour graph beside SciPy's solvers, and the forest beside networkx.

python -m benchmarks.large_graphs [--nodes 200000]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from benchmarks.harness import seconds
from dprobws import Graph, Problem, neighbour_graph, solve, solve_teleporting
from dprobws.solvers.arrays import FREE
from dprobws.solvers.iterative import solve_iteratively

CLASSES, DIMENSIONS, NEIGHBOURS = 10, 16, 10
MOST_STEPS = 1000
Peer = Callable[[sparse.csr_array, np.ndarray], np.ndarray]


def clusters(count: int) -> tuple[Graph, np.ndarray]:
    """Overlapping Gaussian classes, with a seed on one node in 500."""
    rng = np.random.default_rng(0)
    classes = np.arange(count) % CLASSES
    points = rng.normal(size=(CLASSES, DIMENSIONS))[classes] + rng.normal(size=(count, DIMENSIONS))
    seeds = np.where(np.arange(count) < max(CLASSES, count // 500), classes + 1, 0)
    return neighbour_graph(points, NEIGHBOURS), seeds


def linear_system(problem: Problem, mu: float) -> tuple[sparse.csr_array, np.ndarray]:
    """``I - P`` on the free nodes, and a column per label. Its diagonal is 1, as after Jacobi."""
    tails, heads, costs = problem.graph.edges()
    weights = sparse.csr_array(
        (np.exp(-mu * costs), (tails, heads)), (len(problem.node_labels),) * 2
    )
    free = problem.node_labels == FREE
    steps = sparse.diags_array(1 / weights[free].sum(axis=1)) @ weights[free]
    columns = steps @ (problem.node_labels[:, None] == np.arange(CLASSES))
    return sparse.eye_array(len(columns), format="csr") - steps[:, free], columns


def krylov(method: Callable[..., tuple[np.ndarray, int]], **options: float) -> Peer:
    return lambda matrix, columns: np.array([method(matrix, b, **options)[0] for b in columns.T])


def beside_scipy(graph: Graph, seeds: np.ndarray, peers: dict[str, Peer]) -> None:
    """Errors are against our iteration taken to 1e-8, which the LU rows check in turn."""
    problem = Problem(graph, seeds)
    free = problem.node_labels == FREE
    for mu in 1, 10:
        reference = solve_iteratively(
            problem.graph, problem.node_labels, CLASSES, mu, True, 1e-8
        ).table[:, free]
        system = linear_system(problem, mu)
        solvers = {"solve": lambda mu=mu: solve(graph, seeds, mu=mu).probabilities[:, free]}
        solvers |= {name: partial(peer, *system) for name, peer in peers.items()}
        for name, solver in solvers.items():
            start = time.perf_counter()
            found = solver()
            taken, error = time.perf_counter() - start, np.abs(found - reference).max()
            print(f"| {len(seeds):,} | {mu} | {name} | {taken:.2f} | {error:.0e} |", flush=True)


def networkx_forest_cost(graph: Graph, seeds: np.ndarray) -> float:
    """An arborescence of the reversed edges, from one root that stands for all the seeds."""
    nodes = np.where(seeds > 0, -1, np.arange(len(seeds)))
    tails, heads, costs = Problem(graph, seeds).graph.edges()
    kept = seeds[tails] == 0
    edges = zip(nodes[heads[kept]].tolist(), tails[kept].tolist(), costs[kept], strict=True)
    reverse = nx.MultiDiGraph()
    reverse.add_weighted_edges_from(edges)
    return nx.minimum_spanning_arborescence(reverse).size("weight")


def beside_networkx(count: int) -> None:
    graph, seeds = clusters(count)
    cost = solve(graph, seeds, "forest").forest_cost
    ours = seconds(partial(solve, graph, seeds, "forest"))
    start = time.perf_counter()
    their_cost = networkx_forest_cost(graph, seeds)
    theirs = time.perf_counter() - start
    print(f"\nForest of {count:,} nodes: {ours:.4f} s, networkx {theirs:.1f} s", end="; ")
    print(f"costs {cost:.6f} and {their_cost:.6f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=200_000)
    parser.add_argument("--lu-nodes", type=int, default=10_000, help="LU fills in past this")
    parser.add_argument("--networkx-nodes", type=int, default=1000)
    arguments = parser.parse_args()
    beside_networkx(arguments.networkx_nodes)

    small, large = clusters(arguments.lu_nodes), clusters(arguments.nodes)
    for problem in small, large:
        solve(*problem)  # Compiles or loads the kernels.
    print("\n| Nodes | mu | Solver | Seconds | Largest error |\n|---|---|---|---|---|")
    beside_scipy(*small, {"splu": lambda matrix, b: linalg.splu(matrix.tocsc()).solve(b).T})
    peers = {
        "bicgstab": krylov(linalg.bicgstab, maxiter=MOST_STEPS),
        "bicgstab, rtol 1e-8": krylov(linalg.bicgstab, rtol=1e-8, maxiter=MOST_STEPS),
        "gmres": krylov(linalg.gmres, restart=20, maxiter=MOST_STEPS // 20),
    }
    beside_scipy(*large, peers)
    print(f"\nTeleporting: {seconds(partial(solve_teleporting, *large), 1):.2f} s")
    print(f"Forest: {seconds(partial(solve, *large, 'forest'), 3):.2f} s")


if __name__ == "__main__":
    main()
