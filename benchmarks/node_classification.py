"""Figure 3 of the DProbWS paper: accuracy against the share of nodes that are seeds.

python -m benchmarks.node_classification DATA [--plot docs/images/node-classification.png]
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfTransformer

import dprobws
from benchmarks.label_baselines import Scorer, arw, gtg, llud

TENTHS = np.arange(1, 10)
STYLES = {
    "DProbWS": ("#0072b2", "o-"),
    "DProbWS, teleporting": ("#56b4e9", "o--"),
    "DProbWS, teleporting, undirected": ("#555555", ":"),
    "ARW": ("#d55e00", "s-"),
    "ARW, teleporting": ("#e69f00", "s--"),
    "GTG": ("#009e73", "^-"),
    "LLUD": ("#cc79a7", "d-"),
}


class Task(NamedTuple):
    title: str
    graph: dprobws.Graph
    truth: np.ndarray
    """Classes from 1."""
    eta: float = 1e-2


def tasks(data: Path) -> Iterator[Task]:
    pixels, digits = load_digits(return_X_y=True)
    yield Task("Digits", dprobws.neighbour_graph(pixels, 5), digits + 1, eta=1e-6)

    news = data / "features" / "20news"
    words = TfidfTransformer().fit_transform(sparse.load_npz(news / "train_counts.npz"))
    groups = np.loadtxt(news / "labels.csv", str, delimiter=",", skiprows=1, usecols=1)
    truth = np.unique(groups, return_inverse=True)[1] + 1
    yield Task("20 Newsgroups", dprobws.neighbour_graph(words, 5), truth)

    def network(folder: str) -> tuple[dprobws.Graph, np.ndarray]:
        tables = data / "graphs" / folder
        named = dprobws.read_graph(tables / "edges.csv", tables / "labels.csv")
        return named.graph, named.seeds

    email, truth = network("email-eu-core")
    tails, heads, costs = email.edges()
    without_loops = np.where(tails == heads, np.inf, costs)
    yield Task("Email", dprobws.Graph.from_edges(len(truth), tails, heads, without_loops), truth)
    cora, truth = network("cora")
    yield Task("Cora, cited to citing", cora.reversed(), truth)
    yield Task("CiteSeer, lower id to higher", *network("citeseer-networkrepository"))
    yield Task("CiteSeer, citing to cited", *network("citeseer"))


def methods(task: Task) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """Each goes from seeds to labels, with 0 for a node that it learns nothing about."""
    tails, heads, costs = task.graph.edges()
    weights = sparse.csr_array((np.exp(-costs), (tails, heads)), shape=(len(task.truth),) * 2)
    both_ways = dprobws.undirected(task.graph)

    def labelling(score: Scorer) -> Callable[[np.ndarray], np.ndarray]:
        def labels(seeds: np.ndarray) -> np.ndarray:
            scores = score(np.eye(task.truth.max() + 1)[seeds, 1:])
            return np.where(np.ptp(scores, axis=1) > 0, scores.argmax(axis=1) + 1, 0)

        return labels

    return {
        "DProbWS": lambda seeds: dprobws.solve(task.graph, seeds).labels,
        "DProbWS, teleporting": lambda seeds: (
            dprobws.solve_teleporting(task.graph, seeds, task.eta).labels
        ),
        "DProbWS, teleporting, undirected": lambda seeds: (
            dprobws.solve_teleporting(both_ways, seeds, task.eta).labels
        ),
        "ARW": labelling(arw(weights)),
        "ARW, teleporting": labelling(arw(weights, task.eta)),
        "GTG": labelling(gtg(weights)),
        "LLUD": labelling(llud(weights, task.eta)),
    }


def draw_seeds(truth: np.ndarray, tenths: int, rng: np.random.Generator) -> np.ndarray:
    """That share of each class, rounded up."""
    seeds = np.zeros_like(truth)
    for label in range(1, truth.max() + 1):
        members = rng.permutation(np.flatnonzero(truth == label))
        seeds[members[: -(-len(members) * tenths // 10)]] = label
    return seeds


def measure(task: Task, draws: int) -> dict[str, np.ndarray]:
    """Each method's accuracy over all nodes of known class, as ``(shares, draws)``."""
    rng = np.random.default_rng(0)
    seeds = [[draw_seeds(task.truth, tenths, rng) for _ in range(draws)] for tenths in TENTHS]
    known = task.truth > 0
    found = {
        name: np.array([[method(draw)[known] for draw in share] for share in seeds])
        for name, method in methods(task).items()
    }
    unreached = np.mean(found["DProbWS"][0] == 0)
    print(f"{task.title}: {known.sum():,} nodes; {unreached:.0%} reach no seed at a share of 0.1")
    return {name: np.mean(labels == task.truth[known], axis=2) for name, labels in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds graphs/ and features/")
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    figure, panels = plt.subplots(2, 3, figsize=(12, 7.2), sharex=True, layout="constrained")
    for task, panel in zip(tasks(arguments.data), panels.flat, strict=True):
        for name, runs in measure(task, arguments.draws).items():
            means, (colour, line) = runs.mean(axis=1), STYLES[name]
            print(f"  {name:34}" + " ".join(f"{mean:.3f}" for mean in means), flush=True)
            width = 2.6 if name.startswith("DProbWS") else 1  # So that it shows under the others.
            style = {"fmt": line, "color": colour, "markersize": 2.8 * width, "linewidth": width}
            panel.errorbar(TENTHS / 10, means, runs.std(axis=1), label=name, elinewidth=1, **style)
        panel.set_title(task.title)
    figure.supylabel("accuracy over all nodes", fontsize="medium")
    for panel in panels[-1]:
        panel.set_xlabel("share of nodes that are seeds")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
    if arguments.plot:
        figure.savefig(arguments.plot, dpi=100)


if __name__ == "__main__":
    main()
