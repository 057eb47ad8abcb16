"""Time and peak memory from pixels to labels, against image size, beside the peers.

python -m benchmarks.scaling DATA --plot docs/images/scaling.png
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from skimage import color, filters
from skimage.segmentation import watershed

from benchmarks.harness import exact_walker, in_new_process, peak_gib, photo_scenes, seconds
from benchmarks.peers import grab_cut
from dprobws import segment

SHAPES = (256, 256), (512, 512), (1024, 1024), (1500, 2000), (3000, 4000)
WALKER = "scikit-image random walker, exact"
# Each tool, and the most pixels that it is given.
TOOLS: dict[str, tuple[Callable[..., Any], float]] = {
    "DProbWS": (segment, np.inf),
    "Power watershed": (partial(segment, method="power-watershed"), np.inf),
    "Forest": (partial(segment, method="forest"), np.inf),
    WALKER: (exact_walker, 1.1e6),
    "OpenCV grabCut": (grab_cut, 1.1e6),
    "scikit-image watershed": (
        lambda image, seeds: watershed(filters.sobel(color.rgb2gray(image)), seeds),
        np.inf,
    ),
}


def measure(data: Path, tool: str, shape: tuple[int, int], dots: int = 0) -> tuple[float, float]:
    """Warm seconds, and the first run's peak GiB. With `dots`, that many labels are the seeds."""
    run = TOOLS[tool][0]
    run(*next(photo_scenes(data, (256, 256), 1)))
    image, seeds = next(photo_scenes(data, shape, 1))
    if dots:
        seeds = np.zeros_like(seeds)
        for label, (y, x) in enumerate(np.random.default_rng(0).integers(0, shape, (dots, 2)), 1):
            seeds[y : y + 5, x : x + 5] = label
    first, peak = seconds(partial(run, image, seeds), 1), peak_gib()
    return seconds(partial(run, image, seeds), 5 if first < 2.5 else 1), peak


def plot(figures: dict[str, list[tuple[float, ...]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2), 1):
        for position, (tool, rows) in enumerate(figures.items()):
            table = np.array(rows)
            axes.loglog(table[:, 0], table[:, column], "o-" if position < 3 else "s--", label=tool)
        axes.set(xlabel="Megapixels", ylabel=("Seconds", "Peak memory, GiB")[column - 1])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds photos/")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    figures: dict[str, list[tuple[float, ...]]] = {}
    for tool, (_, most) in TOOLS.items():
        figures[tool] = [
            (shape[0] * shape[1] / 1e6, *in_new_process(measure, arguments.data, tool, shape))
            for shape in SHAPES
            if shape[0] * shape[1] <= most
        ]
        cells = (f"{time:.2f} s, {memory:.2f} GiB" for _, time, memory in figures[tool])
        print(f"| {tool} | {' | '.join(cells)} |", flush=True)
    print(f"12 megapixels take {figures['DProbWS'][-1][1] / figures[WALKER][1][1]:.1f} T")
    for shape, (_, two, _) in zip(SHAPES[1::3], figures["DProbWS"][1::3], strict=True):
        many, memory = in_new_process(measure, arguments.data, "DProbWS", shape, 100)
        print(f"100 labels at {shape}: {many / two:.1f} times the time of 2, {memory:.1f} GiB")
    if arguments.plot:
        plot(figures, arguments.plot)


if __name__ == "__main__":
    main()
