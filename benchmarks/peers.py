"""The classic seeded segmenters, each with the settings that are worth trying."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import color, filters, segmentation

Array = NDArray[Any]
Segmenter = Callable[[Array, Array], Array]


def walker(image: Array, seeds: Array, beta: float) -> Array:
    """scikit-image's exact random walker."""
    with warnings.catch_warnings(action="ignore"):
        found = segmentation.random_walker(
            image / 255, seeds.astype(int), beta, "bf", channel_axis=-1 if image.ndim > 2 else None
        )
    return np.unique(seeds)[found]  # It renumbers the labels.


def gradient_watershed(image: Array, seeds: Array, sigma: float) -> Array:
    planes = np.moveaxis(color.rgb2lab(image), -1, 0) if image.ndim > 2 else [image / 255]
    squares = sum(filters.sobel(filters.gaussian(plane, sigma)) ** 2 for plane in planes)
    return segmentation.watershed(squares, seeds)


def dark_line_watershed(image: Array, seeds: Array, sigma: float) -> Array:
    grey = color.rgb2gray(image) if image.ndim > 2 else image / 255
    return segmentation.watershed(-filters.gaussian(grey, sigma), seeds)


def grab_cut(image: Array, seeds: Array, start: Segmenter | None = None) -> Array:
    """OpenCV's grabCut, 5 iterations, for label 1 against 2. Unseeded pixels start as background,
    or as `start` labels them."""
    guess = start(image, seeds) == 1 if start else np.zeros(seeds.shape, bool)
    states = cv2.GC_FGD, cv2.GC_BGD, cv2.GC_PR_FGD
    mask = np.select([seeds == 1, seeds == 2, guess], states, cv2.GC_PR_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(image, mask, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return np.where(np.isin(mask, (cv2.GC_FGD, cv2.GC_PR_FGD)), 1, 2)


GRAB_CUT = "OpenCV `grabCut`"
PEERS: dict[str, dict[str, Segmenter]] = {
    "scikit-image `watershed`, gradient": {
        f"sigma {sigma}": partial(gradient_watershed, sigma=sigma) for sigma in (0, 1, 2)
    },
    "the same on inverted intensity": {
        f"sigma {sigma}": partial(dark_line_watershed, sigma=sigma) for sigma in (1, 2)
    },
    GRAB_CUT: {
        "plain": grab_cut,
        "from the watershed": partial(grab_cut, start=partial(gradient_watershed, sigma=1)),
    },
    "scikit-image `random_walker`": {
        f"beta {beta}": partial(walker, beta=beta) for beta in (130, 3000, 20000)
    },
}
