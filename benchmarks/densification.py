"""Clustering digits by commute times, on neighbour graphs, anchor graphs and densified graphs.

python -m benchmarks.densification DATA [--plot docs/images/densification.png]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import linear_sum_assignment

import dprobws

CLASS_COUNTS = (2, 4, 6, 8, 10)
BOUNDS = (1.25, 2, 4, 8, 16)
NEIGHBOURS = 5
SAMPLES_PER_ANCHOR = 4
FULL, SLOW = "full commute times", "slowest modes"

Scores = dict[tuple[str, int, str | float], list[float]]


def accuracy(clusters: np.ndarray, truth: np.ndarray) -> float:
    """The share that is right under the best one-to-one match of clusters to classes."""
    counts = np.zeros((clusters.max() + 1, truth.max() + 1))
    np.add.at(counts, (clusters, truth), 1)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(truth)


def neighbours(pixels: np.ndarray) -> dprobws.Graph:
    mean_length = dprobws.neighbour_graph(pixels, NEIGHBOURS).edges()[2].mean()
    return dprobws.undirected(dprobws.neighbour_graph(pixels, NEIGHBOURS, scale=mean_length))


def score_whole_set(pixels: np.ndarray, digits: np.ndarray, draws: int) -> None:
    """The two graphs that scale. Random projection stands in for the full commute times."""
    graph = neighbours(pixels)
    scores = defaultdict(list)
    for seed in range(draws):
        anchored = dprobws.anchor_graph(pixels, len(pixels) // SAMPLES_PER_ANCHOR, seed=seed)
        for reading, options in (FULL, (256, "random", seed)), (SLOW, (10, "spectral", seed)):
            for name, embedding in (
                ("neighbours", dprobws.commute_embedding(graph, *options)),
                ("anchors", anchored.commute_embedding(*options)),
            ):
                scores[reading, name].append(accuracy(embedding.clusters(10, seed), digits))
    for (reading, name), runs in scores.items():
        print(f"{reading:20}{name:12}{np.mean(runs):.2f} ± {np.std(runs):.2f}")


def trial(
    pixels: np.ndarray, truth: np.ndarray, classes: int, log_det: float
) -> Iterator[tuple[str, str | float, float]]:
    """Score every graph on one sample. A densified graph goes by its bound."""
    graph = neighbours(pixels)
    embedders = {
        "neighbours": partial(dprobws.commute_embedding, graph),
        "anchors": dprobws.anchor_graph(
            pixels, len(pixels) // SAMPLES_PER_ANCHOR
        ).commute_embedding,
    }
    for bound in BOUNDS:
        densified = dprobws.densify(graph, bound, log_det=log_det)
        embedders[bound] = partial(dprobws.commute_embedding, densified.graph)
        yield "joined pairs", bound, np.mean(densified.weights > 1e-3) / (1 - 1 / len(pixels))
    for name, embed in embedders.items():
        for reading, dimensions in (FULL, 2 * len(pixels)), (SLOW, classes):
            yield reading, name, accuracy(embed(dimensions, "spectral").clusters(classes), truth)


def plot(scores: Scores, path: Path) -> None:
    figure, panels = plt.subplots(
        2, len(CLASS_COUNTS), figsize=(12, 5.4), sharex=True, sharey=True, layout="constrained"
    )
    for reading, row in zip((FULL, SLOW), panels, strict=True):
        row[0].set_ylabel(f"accuracy, {reading}")
        for classes, panel in zip(CLASS_COUNTS, row, strict=True):
            lines = {
                "densified graph": BOUNDS,
                "neighbour graph": ["neighbours"] * len(BOUNDS),
                "anchor graph": ["anchors"] * len(BOUNDS),
            }
            for (label, names), style in zip(lines.items(), ("o-", "--", "-."), strict=True):
                runs = np.array([scores[reading, classes, name] for name in names])
                mean, error = runs.mean(axis=1), runs.std(axis=1, ddof=1) / runs.shape[1] ** 0.5
                panel.plot(BOUNDS, mean, style, label=label, markersize=4)
                panel.fill_between(BOUNDS, mean - error, mean + error, alpha=0.15)
            panel.axhline(1 / classes, color="grey", linestyle=":", label="one cluster for all")
            panel.set(xscale="log", ylim=(0, 1))
            panel.set_xticks(BOUNDS, map(str, BOUNDS))
            panel.minorticks_off()
    for classes, top, bottom in zip(CLASS_COUNTS, *panels, strict=True):
        top.set_title(f"{classes} classes")
        bottom.set_xlabel("bound")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds features/mnist_5k.csv.gz")
    parser.add_argument("--size", type=int, default=100, help="digits in each sample")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--log-det", type=float, default=1000, help="0 for the plain densifier")
    parser.add_argument("--whole", action="store_true", help="all digits, without densifiers")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    table = np.loadtxt(arguments.data / "features" / "mnist_5k.csv.gz", delimiter=",")
    pixels, digits = table[:, :-1], table[:, -1].astype(int)
    if arguments.whole:
        score_whole_set(pixels, digits, arguments.draws)
        return
    rng = np.random.default_rng(0)
    scores: Scores = defaultdict(list)
    for classes in CLASS_COUNTS:
        for _ in range(arguments.draws):
            pools = [np.flatnonzero(digits == digit) for digit in rng.permutation(10)[:classes]]
            rows = np.concatenate([rng.permutation(p)[: arguments.size // classes] for p in pools])
            for reading, name, score in trial(
                pixels[rows], digits[rows], classes, arguments.log_det
            ):
                scores[reading, classes, name].append(score)
    for reading, name in sorted(dict.fromkeys(key[::2] for key in scores), key=lambda key: key[0]):
        runs = np.array([scores[reading, classes, name] for classes in CLASS_COUNTS])
        line = f"{reading:20}{name!s:12}" + " ".join(f"{mean:.2f}" for mean in runs.mean(axis=1))
        if reading in (FULL, SLOW):
            gains = runs - [scores[reading, classes, "neighbours"] for classes in CLASS_COUNTS]
            line += f"  gain {gains.mean():+.3f} ± {gains.std(ddof=1) / gains.size**0.5:.3f}"
        print(line)
    if arguments.plot:
        plot(scores, arguments.plot)


if __name__ == "__main__":
    main()
