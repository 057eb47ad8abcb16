"""Runs in tiles, on real micrographs that are tiled into large images.

    python -m benchmarks.whole_image DATA --agreement 4 --megapixels 10 170 1000 --workers 1 2

``DATA/plates/PLATE`` has ``images`` and ``seeds``. Each run is a new process, and its time leaves
out the teaching. Large images go to the folder for temporary files, at about 0.5 GB a gigapixel.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import coo_array

import dprobws
from benchmarks.harness import in_new_process, peak_gib
from dprobws.errors import Cancelled
from dprobws.pipeline.solution import Variant
from dprobws.runtime.progress import watching
from dprobws.session.loading import InputFiles, Overrides
from dprobws.teaching.recipe import Recipe
from dprobws.tiling.layout import Layout
from dprobws.tiling.run import TileOptions, solved

_PIECE = 256


def write_mosaic(plate: Path, megapixels: float, path: Path) -> None:
    """A square of the plate's images, turned and mirrored at random."""
    images = [dprobws.read_image(one).pixels for one in sorted((plate / "images").iterdir())]
    corners = [image[:_PIECE, :_PIECE] for image in images if min(image.shape[:2]) >= _PIECE]
    pieces = [
        np.rot90(one, turn)[::flip] for one in corners for turn in range(4) for flip in (1, -1)
    ]
    count, random = round(math.sqrt(megapixels * 1e6) / _PIECE), np.random.default_rng(0)

    def chunks() -> Iterator[NDArray[Any]]:
        for _ in range(count**2):
            yield np.ascontiguousarray(pieces[random.integers(len(pieces))])

    shape = (count * _PIECE, count * _PIECE, *pieces[0].shape[2:])
    layout = {"tile": (_PIECE, _PIECE), "compression": "zstd", "bigtiff": True}
    tifffile.imwrite(path, chunks(), shape=shape, dtype=pieces[0].dtype, **layout)


def teach(plate: Path) -> Recipe:
    image = min((plate / "images").iterdir())
    seeds = np.asarray(Image.open(plate / "seeds" / f"{image.stem}.png"))
    session = dprobws.Session(dprobws.read_image(image).pixels, seeds)
    session.set_background(1)
    return Recipe.of([session.snapshot()])


def f1(found: NDArray[Any], wanted: NDArray[Any], least_iou: float) -> float:
    """0 is the background in both."""
    found, wanted = found.ravel().astype(np.intp), wanted.ravel().astype(np.intp)
    both = (found > 0) & (wanted > 0)
    shared = coo_array((np.ones(both.sum()), (found[both], wanted[both])))
    shared.sum_duplicates()
    sizes = np.bincount(found), np.bincount(wanted)
    ious = shared.data / (sizes[0][shared.row] + sizes[1][shared.col] - shared.data)
    return float(2 * np.sum(ious > least_iou) / sum(np.count_nonzero(one[1:]) for one in sizes))


def agreement(plate: Path, image: Path, tile: int | None) -> str:
    recipe, output = teach(plate), image.with_name("agreement.ome.zarr")
    with solved(dprobws.open_picture(image), recipe, [output], TileOptions(tile=tile)) as run:
        tiled = dprobws.read_image(output).pixels
    snapshot, _ = recipe.load(InputFiles(image), Overrides())
    whole = snapshot.solve(Variant()).result.labels
    whole = np.where(whole == recipe.teacher.background.id, 0, whole)
    counts = f"{run.object_count:,} objects against {len(np.unique(whole)) - 1:,} in one solve"
    scores = (f"F1 {f1(tiled, whole, iou):.4f} at IoU {iou}" for iou in (0.5, 0.9))
    return f"{run.tile_count} tiles: {counts}; {', '.join(scores)}"


def timed(plate: Path, image: Path, folder: Path, options: TileOptions, most: int | None) -> str:
    """With `most`, the run stops after that many tiles, and the peak is given after each."""
    recipe, picture = teach(plate), dprobws.open_picture(image)
    tiles, peaks = len(Layout.of(picture, recipe.teacher, options.tile)), []

    def watch(stage: str, fraction: float) -> None:
        if most and stage.startswith("Segmenting") and fraction:
            peaks.append(f"{peak_gib():.2f}")
            if len(peaks) == most:
                raise Cancelled

    started = time.perf_counter()
    with suppress(Cancelled), watching(watch), tempfile.TemporaryDirectory(dir=folder) as own:
        outputs = [Path(own, "labels.ome.zarr"), Path(own, "objects.csv")]
        with solved(picture, recipe, outputs, options) as run:
            seconds, area = time.perf_counter() - started, math.prod(picture.spatial_shape) / 1e6
            return (
                f"{area:,.0f} MP, {options.workers} worker(s): {seconds:,.1f} s, "
                f"{seconds / area:.2f} s/MP, {peak_gib():.2f} GiB, {run.object_count:,} objects"
            )
    return f"GiB after each of the first {most} of {tiles:,} tiles: {' '.join(peaks)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--plate", default="dense")
    add("--agreement", type=float, metavar="MP", help="compare with one solve at this size")
    add("--megapixels", type=float, nargs="*", default=[], help="time mosaics of these sizes")
    add("--images", type=Path, nargs="*", default=[], help="time these files of the plate's kind")
    add("--workers", type=int, nargs="+", default=[2])
    add("--tile", type=int)
    add("--first", type=int, metavar="N", help="stop after N tiles, and give only the memory")
    arguments = parser.parse_args()
    plate = arguments.data / "plates" / arguments.plate
    with tempfile.TemporaryDirectory() as name:
        folder, mosaic = Path(name), Path(name, "mosaic.tif")
        if arguments.agreement:
            write_mosaic(plate, arguments.agreement, mosaic)
            # A later process would inherit this one's peak memory.
            print(in_new_process(agreement, plate, mosaic, arguments.tile), flush=True)
        for source in [*arguments.megapixels, *arguments.images]:
            if not isinstance(source, Path):
                write_mosaic(plate, source, mosaic)
            image = source if isinstance(source, Path) else mosaic
            for workers in arguments.workers:
                options = TileOptions(tile=arguments.tile, workers=workers)
                print(
                    in_new_process(timed, plate, image, folder, options, arguments.first),
                    flush=True,
                )


if __name__ == "__main__":
    main()
