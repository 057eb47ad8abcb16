"""What the timed benchmarks share: a clock, photographs with strokes, and the peer to beat."""

import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.segmentation import random_walker

Scene = tuple[NDArray[Any], NDArray[Any]]


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median time of `work`, which should be warm."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_gib() -> float:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    """The process ends in order, as a terminated one would leave its semaphores behind."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(work, *arguments).result()


def photo_scenes(data: Path, shape: tuple[int, int], count: int) -> Iterator[Scene]:
    """Photographs from ``data/photos`` with their sparse strokes, stretched to `shape`.

    Fine noise stands in for the grain that enlarging smooths away.
    """
    paths = sorted((data / "photos" / "images").iterdir())
    for path in paths[:: len(paths) // count][:count]:
        photo = Image.open(path).convert("RGB")
        pixels = np.asarray(photo.resize(shape[::-1], Image.Resampling.BICUBIC))
        if shape[0] * shape[1] > 2 * photo.width * photo.height:
            grain = np.random.default_rng(0).integers(-2, 3, pixels.shape, np.int16)
            pixels = np.clip(pixels + grain, 0, 255).astype(np.uint8)
        strokes = Image.open(data / "photos" / "sparse" / f"{path.stem}.png")
        yield pixels, np.array(strokes.resize(shape[::-1], Image.Resampling.NEAREST))


def exact_walker(image: NDArray[Any], seeds: NDArray[Any]) -> NDArray[Any]:
    """scikit-image's exact random walker on a colour image."""
    with warnings.catch_warnings(action="ignore"):
        return random_walker(image, seeds, mode="bf", channel_axis=-1)
