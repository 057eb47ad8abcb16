"""Where a result is most likely to be wrong, and so where another stroke would help most."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dprobws.analysis.disagreement import disagreement
from dprobws.boxes import Box, corner, moved
from dprobws.large_result import LargeResult
from dprobws.result import Result
from dprobws.runtime.progress import report

_MOST_SAMPLES = 200_000
# Doubt is averaged over this share of the diagonal, so that a patch outranks a thin outline.
_REACH = 0.006
# A region is where that average is above this share of its peak.
_LEVEL = 0.7
# Its greatest radius, in reaches.
_MOST_REACHES = 12
_LEAST_DOUBT = 0.05
# What it adds to a pixel's doubt that the methods differ there.
_DISPUTED = 0.15


class DoubtfulRegion(NamedTuple):
    pixel: tuple[int, ...]
    """The most doubtful place in it."""
    box: Box
    area: int


def doubtful_regions(results: Sequence[Result], count: int = 10) -> list[DoubtfulRegion]:
    """The likeliest errors of the first result, in order. The others count where they differ."""
    from scipy import ndimage

    if not results:
        return []
    if large := [result for result in results if isinstance(result, LargeResult)]:
        return _in_working_regions(large, count)
    report("Looking for doubtful regions")
    shape = results[0].labels.shape
    stride = math.ceil((math.prod(shape) / _MOST_SAMPLES) ** (1 / len(shape)))
    sample = (slice(None, None, stride),) * len(shape)
    doubt = np.where(results[0].labels[sample], 1 - results[0].confidence[sample], 0)
    doubt += np.float32(_DISPUTED) * disagreement([result.labels[sample] for result in results])
    reach = max(_REACH * math.hypot(*doubt.shape), 1)
    remaining = ndimage.gaussian_filter(doubt, reach)
    regions: list[DoubtfulRegion] = []
    while len(regions) < count and (height := remaining.max()) > _LEAST_DOUBT:
        peak = np.array(np.unravel_index(remaining.argmax(), remaining.shape))
        start = np.maximum(peak - int(_MOST_REACHES * reach), 0)
        window = tuple(map(slice, start, peak + int(_MOST_REACHES * reach) + 1))
        pieces, _ = ndimage.label(remaining[window] > _LEVEL * height)
        inside = pieces == pieces[tuple(peak - start)]
        places = np.argwhere(inside) + start
        pixel = places[(doubt[window] * remaining[window])[inside].argmax()] * stride
        stops = np.minimum((places.max(0) + 1) * stride, shape)
        box = tuple(map(slice, (places.min(0) * stride).tolist(), stops.tolist()))
        regions.append(
            DoubtfulRegion(tuple(pixel.tolist()), box, len(places) * stride ** len(shape))
        )
        remaining[window][ndimage.distance_transform_edt(~inside) < 2 * reach] = 0
    return regions


def _in_working_regions(results: Sequence[LargeResult], count: int) -> list[DoubtfulRegion]:
    """The likeliest error of each working region, then the second of each, and so on."""
    ranked = []
    for box in (region.box for region in results[0].regions if region.result):
        found = doubtful_regions([result.cropped(box) for result in results], count)
        for rank, (pixel, own, area) in enumerate(found):
            place = tuple(np.add(pixel, corner(box)).tolist())
            ranked.append((rank, DoubtfulRegion(place, moved(own, corner(box)), area)))
    return [region for _, region in sorted(ranked, key=lambda entry: entry[0])][:count]
