"""From the posterior on superpixels to the costs of the pixel graph.

Each pixel takes its probabilities from the superpixels around it, by likeness of colour and by
nearness: joint bilateral upsampling (Kopf, Cohen, Lischinski and Uyttendaele 2007). It gets an edge
to each of its two likeliest labels, with a weight in proportion to that label's probability.
DProbWS then averages these probabilities over the walker's range, which gradients bound.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from dprobws.costs.strokes.constants import PixelConstants
from dprobws.costs.strokes.posterior import Posterior
from dprobws.costs.strokes.region_graph import RegionGraph
from dprobws.costs.terms import CostTerms, LabelCosts
from dprobws.features.filters import CHUNK, STAGE, Floats
from dprobws.features.level import Level
from dprobws.features.pyramid import Features
from dprobws.features.quantisation import Bins
from dprobws.features.superpixels import Indices, pixel_size
from dprobws.runtime.elementary import exp, log
from dprobws.runtime.kernels import fast_kernel
from dprobws.runtime.threads import run_ranges

# Costs are rounded to whole nats, or to halves if a coarse block is wider than this many pixels.
# Whole nats would tie most of a large image, which makes the power watershed slow.
_WIDEST_BLOCK_FOR_WHOLE_NATS = 4
_MOST_OUTLIER_COST = np.float32(16)
_MOST_LOG_ODDS = np.float32(9)


class _Pixels(NamedTuple):
    """A level as a flat volume, which has one slice if it is an image."""

    features: Floats
    bins: Bins
    blocks: Indices
    """The superpixel of each block of `step` pixels a side."""
    step: int
    shape: tuple[int, ...]
    sizes: Floats
    corner: tuple[int, ...]


class _Neighbourhoods(NamedTuple):
    """For each superpixel, a row for itself and for each neighbour."""

    starts: Indices
    colours: Floats
    centres: Floats
    impurities: Floats
    """A squared colour distance, large for specks of a block or two, whose colours are mixed."""
    probabilities: Floats
    """``(rows, 2)``: of the two labels that are likeliest around the superpixel."""
    labels: Indices
    """``(superpixels, 2)``: those labels."""


def pixel_terms(
    features: Features,
    graph: RegionGraph,
    level: Level,
    ids: NDArray[Any],
    posterior: Posterior,
    c: PixelConstants,
) -> CostTerms:
    step, bins = features.coarse_steps(level)[0], features.bins(level)
    around = _neighbourhoods(graph, posterior.probabilities)
    # A walker's range is about the root of the ratio of its grid weights to its label weights.
    label_cost = c.label_cost + 2 * math.log(step)
    shape = (1, *level.shape)[-3:]
    blocks = graph.regions.index.reshape((1, *graph.regions.index.shape)[-3:])
    sizes = np.r_[0, pixel_size(features.coarse) / step][-3:].astype(np.float32)
    labels = np.empty((2, bins.size), ids.dtype)
    costs, potential = np.empty((2, bins.size), np.float32), np.empty(bins.size, np.float32)
    scaled = c._replace(label_cost=label_cost, outlier_margin=c.outlier_margin * graph.pixel_noise)
    constants = PixelConstants._make(np.array(scaled, np.float32))
    corner = (0, *level.corner)[-3:]
    pixels = _Pixels(
        level.features.reshape(-1, bins.size), bins.ravel(), blocks, step, shape, sizes, corner
    )

    def upsample(start: int, stop: int) -> None:
        part = slice(start * shape[2], stop * shape[2])
        ranks = np.empty((2, part.stop - part.start), np.intp)
        filled = ranks, costs[0, part], costs[1, part], potential[part]
        _upsample(pixels, around, posterior.given_colour, constants, *filled, start, stop)
        labels[:, part] = ids.take(ranks)

    run_ranges(upsample, shape[0] * shape[1], max(1, CHUNK // 4 // shape[2]), STAGE)
    return CostTerms(
        c.gradient_cost,
        potential.reshape(level.shape),
        bins,
        c.colour_cost * colour_distances(posterior.given_colour),
        label_costs=LabelCosts(labels.reshape(2, *level.shape), costs.reshape(2, *level.shape)),
        quantum=1.0 if step <= _WIDEST_BLOCK_FOR_WHOLE_NATS else 0.5,
    )


def colour_distances(given_colour: Floats) -> Floats:
    """Between palette colours: 0 if they point to the same labels, up to 1 if to different ones."""
    products = given_colour.T @ given_colour
    own = products.diagonal()
    return np.sqrt(np.maximum((own[:, None] + own) - (products + products.T), 0) / 2)


def _neighbourhoods(graph: RegionGraph, probabilities: Floats) -> _Neighbourhoods:
    regions = graph.regions
    numbers = np.arange(len(regions))
    members = np.insert(regions.heads, regions.starts[:-1], numbers)
    starts = (regions.starts + np.arange(len(regions) + 1)).astype(np.int32)
    likeliest = np.maximum.reduceat(probabilities[:, members], starts[:-1], 1) + probabilities
    first = likeliest.argmax(0)
    likeliest[first, numbers] = -1
    labels = np.stack([first, likeliest.argmax(0)], 1).astype(np.int32)
    of_rows = probabilities[labels.repeat(np.diff(starts), 0), members[:, None]]
    centres = np.pad(regions.centres[members], [(0, 0), (3 - regions.centres.shape[1], 0)])
    colours, owners = regions.colours[members], numbers.repeat(np.diff(starts))
    contrasts = np.maximum.reduceat(
        np.square(colours - regions.colours[owners]).sum(1), starts[:-1]
    )
    impurities = contrasts / np.square(2 * regions.areas * np.float32(regions.index.size))
    return _Neighbourhoods(starts, colours, centres, impurities[members], of_rows, labels)


@fast_kernel
def _upsample(
    pixels: _Pixels,
    around: _Neighbourhoods,
    given_colour: Floats,
    c: PixelConstants,
    ranks: NDArray[np.intp],
    first_costs: Floats,
    second_costs: Floats,
    potential: Floats,
    first_row: int,
    stop_row: int,
) -> None:
    """For these rows: each pixel's two labels, the costs of its edges to them, and its potential.

    Each loop runs along a row, or along a superpixel's run in it, so that it vectorises.
    """
    features, bins, blocks, step, shape, sizes, corner = pixels
    one, width = np.float32(1), shape[2]
    per_colour, per_length = np.exp(-c.colour_bandwidth) ** 2, np.exp(-c.spatial_bandwidth) ** 2
    first, second = np.empty(width, np.float32), np.empty(width, np.float32)
    nearest, unlike = np.empty(width, np.float32), np.empty(width, np.float32)
    hint, along = np.empty(width, np.float32), np.empty(width, np.float32)
    for x in range(width):
        along[x] = np.float32(x + corner[2] + 0.5) * sizes[2]
    for row in range(first_row, stop_row):
        z, y = divmod(row, shape[1])
        z, y, here, out = z + corner[0], y + corner[1], row * width, (row - first_row) * width
        regions, block, stop = blocks[z // step, y // step], corner[2] // step, 0
        while stop < width:
            region = regions[block]
            while block * step < corner[2] + width and regions[block] == region:
                block += 1
            start, stop = stop, min(block * step - corner[2], width)
            run = range(uint64(start), uint64(stop))
            a, b = around.labels[region, 0], around.labels[region, 1]
            for x in run:
                first[x], second[x], nearest[x] = 1e-30, 1e-30, np.inf
                colour = bins[uint64(here) + x]
                hint[x] = given_colour[a, colour] - given_colour[b, colour]
                ranks[0, uint64(out) + x], ranks[1, uint64(out) + x] = a, b
            for member in range(around.starts[region], around.starts[region + 1]):
                for plane in range(len(features)):
                    mean = around.colours[member, plane]
                    for x in run:
                        change = features[plane, uint64(here) + x] - mean
                        unlike[x] = change * change + (unlike[x] if plane else np.float32(0))
                across = (np.float32(z + 0.5) * sizes[0] - around.centres[member, 0]) ** 2
                across += (np.float32(y + 0.5) * sizes[1] - around.centres[member, 1]) ** 2
                centre, impurity = around.centres[member, 2], around.impurities[member]
                of_a, of_b = around.probabilities[member, 0], around.probabilities[member, 1]
                for x in run:
                    apart = across + (along[x] - centre) ** 2
                    weight = (
                        one / ((one + unlike[x] * per_colour) * (one + apart * per_length)) ** 2
                    )
                    first[x] += weight * of_a
                    second[x] += weight * of_b
                    nearest[x] = min(nearest[x], unlike[x] + impurity)
        for x in range(width):
            hint[x] = c.sharpness * (log(first[x]) - log(second[x])) + c.colour * hint[x]
        for x in range(width):
            at, log_odds = uint64(out + x), abs(hint[x])
            odds_against = exp(-log_odds)
            # A pixel that is unlike every superpixel around it belongs to something too thin for
            # them. With weak edges to labels, it takes the label of what it is connected to.
            excess = nearest[x] / c.outlier_margin**2
            outlier_cost = min(c.outlier_cost * excess * (one + excess), _MOST_OUTLIER_COST)
            first_costs[at] = cost = c.label_cost + log(one + odds_against) + outlier_cost
            second_costs[at] = cost + log_odds if log_odds < _MOST_LOG_ODDS else np.float32(np.inf)
            potential[at] = c.potential * (one - odds_against) / (one + odds_against)
        for x in range(width):
            if hint[x] < 0:
                at = uint64(out + x)
                ranks[0, at], ranks[1, at] = ranks[1, at], ranks[0, at]
