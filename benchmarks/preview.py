"""How closely previews follow the brush, and how well they foretell the result.

    python -m benchmarks.preview DATA [--sizes 512x512 4000x3000] [--photos 3] [--cells]

T is the time of scikit-image's exact random walker on a 512x512 photograph, in the same run.
"""

import argparse
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Scene, exact_walker, photo_scenes, seconds
from benchmarks.image_sets import Case, print_header, print_row, read_cases, read_folder
from dprobws import Session, propose_seeds
from dprobws.pipeline.solution import Variant
from dprobws.rendering.viewport import Viewport

STROKES = 15
WIDE_BRUSH_RADIUS = 250


def agreement(session: Session) -> float:
    """The share of pixels whose label in the preview is their final one."""
    preview, labels = session.snapshot().preview(Variant()), session.result().labels
    enlarged = Viewport.covering(labels.shape).sample(preview.result.labels, preview.step)
    return float(np.mean(enlarged == labels))


def measure(scene: Scene) -> tuple[float, float, float]:
    """Paint plus preview (median), the longest hold by a wide brush, and the agreement."""
    session, shape = Session(*scene), scene[1].shape
    share = agreement(session)

    rng, latencies, holds = np.random.default_rng(0), [], []
    for stroke in range(STROKES):
        start = rng.uniform(0, shape)
        started = time.perf_counter()
        session.paint([start, start + rng.normal(0, max(shape) / 20, 2)], 1 + stroke % 2, 4)
        session.preview()
        latencies.append(time.perf_counter() - started)

    session.begin_stroke(1, WIDE_BRUSH_RADIUS)
    for point in np.linspace((0, 0), shape, STROKES):
        started = time.perf_counter()
        session.extend_stroke([point])
        session.snapshot()
        holds.append(time.perf_counter() - started)
    holds += [seconds(step, 1) for step in (session.finish_stroke, session.undo, session.redo)]
    return float(np.median(latencies)), max(holds), share


def measure_zoomed(scene: Scene) -> tuple[float, float]:
    """A correction and the preview of 512² around an outline (median), and its agreement."""
    session = Session(*scene)
    labels = session.result().labels
    outline = np.argwhere(labels[:, 1:] != labels[:, :-1])
    centre = outline[len(outline) // 2]
    top, left = np.clip(centre - 256, 0, np.subtract(labels.shape, 512))
    view = np.s_[top : top + 512, left : left + 512]
    share = float(np.mean(session.preview(region=view).labels == labels[view]))

    def correct(stroke: int) -> None:
        session.paint([centre + 9 * stroke], 1 + stroke % 2, 4)
        session.preview(region=view)

    times = [seconds(partial(correct, stroke), 1) for stroke in range(STROKES)]
    return float(np.median(times)), share


def mosaic(cases: list[Case]) -> Scene:
    """The first four images of the most crowded one's size, as one. No ids are shared."""
    shape = max(cases, key=lambda case: case.seeds.max()).image.shape
    cases = [case for case in cases if case.image.shape == shape][:4]
    images, seeds = [case.image for case in cases], []
    for number, case in enumerate(cases):
        is_object = (case.seeds != 0) & (case.seeds != case.background)
        seeds.append(case.seeds + 1000 * number * is_object.astype(np.int32))
    image, marks = (
        np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])]) for parts in (images, seeds)
    )
    return image, marks


def small_cell_scenes(data: Path) -> Iterator[tuple[str, list[Scene]]]:
    """Micrographs with a dot on every cell or with proposed seeds, and mosaics of them."""
    for name in "nuclei", "membranes":
        cases = list(read_cases(data, name))
        yield name, [case[:2] for case in cases]
        yield f"{name}, mosaic", [mosaic(cases)]
    for plate in sorted((data / "plates").iterdir()):
        cases = list(read_folder(plate, "seeds", background=1))
        like = [Session(*cases[0][:2])]
        yield f"{plate.name} plate", [case[:2] for case in cases]
        proposed = [(case.image, propose_seeds(case.image, like)) for case in cases[1:]]
        yield f"{plate.name} plate, proposed", proposed
        yield f"{plate.name} plate, mosaic", [mosaic(cases)]


def measure_small_cells(scene: Scene) -> tuple[int, float, float]:
    """The number of labels, a dot and its preview (median), and the agreement."""
    session, seeds = Session(*scene), scene[1]

    def add_dot() -> None:
        place = next(places)
        session.paint([place], int(seeds[*place]), 4)
        session.preview()

    share = agreement(session)
    places = iter(np.random.default_rng(0).permutation(np.argwhere(seeds)))
    return len(np.unique(seeds)) - 1, seconds(add_dot), share


def print_small_cells(data: Path) -> None:
    print_header("Images", "Labels", "Paint and preview", "Longest", "Agreement, mean", "Least")
    for name, scenes in small_cell_scenes(data):
        labels, times, shares = np.array([measure_small_cells(scene) for scene in scenes]).T
        print_row(
            name,
            f"{labels.min():.0f} to {labels.max():.0f}",
            *(f"{1000 * each:.0f} ms" for each in (np.median(times), times.max())),
            *(f"{each:.1%}" for each in (shares.mean(), shares.min())),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", nargs="+", default=["512x512", "1024x1024", "4000x3000"])
    parser.add_argument("--photos", type=int, default=3)
    parser.add_argument("--cells", action="store_true", help="measure many small cells instead")
    options = parser.parse_args()
    if options.cells:
        print_small_cells(options.data)
        return

    small = photo_scenes(options.data, (512, 512), min(options.photos, 3))
    unit = np.median([seconds(partial(exact_walker, *scene), 1) for scene in small])
    print(f"T = {unit:.2f} s\n")
    print("| Size | Paint and preview | Longest hold, 500-pixel brush | Agreement, mean | Least |")
    print("|---|---|---|---|---|")
    for size in options.sizes:
        width, height = map(int, size.split("x"))
        scenes = photo_scenes(options.data, (height, width), options.photos)
        latencies, holds, agreements = np.array([measure(scene) for scene in scenes]).T
        times = (
            f"{1000 * t:.1f} ms, T/{unit / t:.0f}" for t in (np.median(latencies), holds.max())
        )
        print(
            f"| {size} | {' | '.join(times)} | {agreements.mean():.1%} | {agreements.min():.1%} |"
        )
    scenes = photo_scenes(options.data, (height, width), options.photos)
    latencies, agreements = np.array([measure_zoomed(scene) for scene in scenes]).T
    print(
        f"\nZoomed in on {size}: T/{unit / np.median(latencies):.1f} for the 512² in view, "
        f"with {agreements.mean():.1%} of the final labels (least {agreements.min():.1%})"
    )


if __name__ == "__main__":
    main()
