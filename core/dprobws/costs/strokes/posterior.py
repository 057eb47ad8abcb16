"""Each label's probability on each superpixel, from the strokes.

A label's score is a weighted sum of cues, and a softmax over the labels gives the probabilities.
A first estimate comes from the strokes' geometry. Each later round learns the labels' colours from
the round before, as GrabCut does (Rother, Kolmogorov and Blake 2004), and diffuses it up to edges.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from dprobws.costs.strokes.constants import PosteriorConstants
from dprobws.costs.strokes.region_graph import RegionGraph
from dprobws.costs.strokes.sorted_seeds import SortedSeeds
from dprobws.features.filters import Floats
from dprobws.runtime.kernels import fast_kernel
from dprobws.runtime.progress import report

_ROUNDS = 3
# Added to a length, as a share of the diagonal, or to a probability, before its logarithm is taken.
_FLOOR = 0.01
_MOST_POINTS = 200
# The weight of position beside colour in the two kernel densities.
_NEAR_POSITION_WEIGHT = 5.0
_WIDE_POSITION_WEIGHT = 1.5
_SEED_CONDUCTANCE = 3.3
_BARRIER_MARGIN = 1.5
# The softmax's temperature depends on the number of objects, counted up to this many.
_MANY_OBJECTS = 4
# A region counts toward a label's colours by this power of its probability, and a label's
# histogram is divided by this power of its total, which favours the smaller labels.
_MEMBERSHIP_POWER = 0.4
_BALANCE = 1.33
# Strokes that spread less than this share of the diagonal do not suggest a background.
_BACKGROUND_SPREAD = 0.04


class SeedCues(NamedTuple):
    """What the strokes say about each label and region. Each broadcasts to ``(labels, regions)``.

    Attributes
    ----------
    distance, relative_distance
        To the label's strokes; and, for objects, the same in units of the strokes' spread.
    spread, seed_count
        The radius of gyration of the label's strokes, and the number of regions that they touch.
    border_distance, border_geodesic, assumed_background
        For the background: the distances to the image's border, and whether it has no strokes.
    enclosure
        The label's share in a walk that ignores the image. Its weight is negative, which takes out
        the advantage that long strokes have in the diffusion.
    near_density, wide_density
        Kernel densities of the strokes in colour and position, at two ranges.
    barrier
        How far the best path from the label's strokes must depart from their colours, against the
        same for the nearest label. It counts only past a margin: where an outline is clear.
    background
        How far each label acts as the background, from 0 to 1.
    """

    distance: Floats
    relative_distance: Floats
    spread: Floats
    seed_count: Floats
    border_distance: Floats
    border_geodesic: Floats
    assumed_background: Floats
    enclosure: Floats
    near_density: Floats
    wide_density: Floats
    barrier: Floats
    background: Floats

    @classmethod
    def of(cls, graph: RegionGraph, seeds: SortedSeeds) -> "SeedCues":
        regions, seeded = graph.regions, seeds.counts > 0
        distance = _compare(seeds.points, regions.centres)[0]
        spread = np.sqrt([[points.var(0).sum()] for points in seeds.points]) + _FLOOR
        background = _background_weights(graph, seeds, distance, spread)
        extent = regions.centres.max(0) + regions.centres.min(0)
        flat = np.ptp(regions.centres, axis=0) == 0
        margins = np.minimum(regions.centres, extent - regions.centres) + flat
        plain = regions.contacts / (100 * graph.lengths + 0.5)
        near = np.c_[regions.colours, _NEAR_POSITION_WEIGHT * regions.centres]
        wide = np.c_[graph.descriptors, _WIDE_POSITION_WEIGHT * regions.centres]
        counts = seeded.sum(1, keepdims=True)
        densities = (counts * _compare([of[own] for own in seeded], of)[1] for of in (near, wide))
        unlike = _compare([regions.colours[own] for own in seeded], regions.colours)[0]
        likeness = (graph.region_noise / (unlike + graph.region_noise)).astype(np.float32)
        barriers = 1 / np.maximum(graph.connectedness(likeness, seeded), 1e-3)
        excess = np.maximum(np.log(barriers / barriers.min(0) / _BARRIER_MARGIN), 0)
        cues = (
            np.log(distance + _FLOOR),
            (1 - background) * np.log1p(distance / spread),
            np.log(spread),
            np.log(counts),
            background * np.log(margins.min(1) + _FLOOR),
            background * np.log(graph.border_geodesic + 0.5),
            background * seeds.is_assumed,
            np.log(graph.diffuse(plain, 10 * seeds.counts) + _FLOOR),
            *map(np.log, densities),
            excess * (1 + excess),
            background,
        )
        return cls(*(cue.astype(np.float32) for cue in cues))


class Posterior(NamedTuple):
    probabilities: Floats
    """``(labels, regions)``."""
    given_colour: Floats
    """``(labels, palette)``: the probability of each label, from the colour alone."""


def posterior(
    graph: RegionGraph, seeds: SortedSeeds, cues: SeedCues, c: PosteriorConstants
) -> Posterior:
    regions = graph.regions
    score = (
        c.relative_distance * cues.relative_distance
        + c.border_geodesic * cues.border_geodesic
        + c.first_spread * cues.spread
        + c.seed_count * cues.seed_count
        + c.barrier * cues.barrier
    )
    from_seeds = (
        c.distance * cues.distance
        + c.spread * cues.spread
        + c.border_distance * cues.border_distance
        + c.assumed_background * cues.assumed_background
        + c.enclosure * cues.enclosure
        + c.near_density * cues.near_density
        + c.wide_density * cues.wide_density
        + c.barrier * cues.barrier
    )
    seeded = seeds.counts / np.maximum(seeds.counts.sum(0), 1)
    restart = np.float32(np.exp(c.restart_rate) * len(regions)) * regions.areas
    usable = seeds.usable + np.float32(1e-3)
    examples = usable * regions.areas
    contacts = regions.contacts * np.minimum(usable[regions.tails], usable[regions.heads])
    for _ in range(_ROUNDS):
        report("Learning from the strokes")
        previous = softmax(score, 0) + np.float32(1e-6)
        given_colour = _colour_posterior(graph, previous**_MEMBERSHIP_POWER * examples)
        colour = np.ascontiguousarray((graph.histograms @ given_colour.T).T)
        change = np.abs(colour.take(regions.tails, 1) - colour.take(regions.heads, 1)).sum(0) / 2
        costs = c.contrast_cost * graph.contrasts + c.colour_cost * change
        conductances = contacts * (np.exp(-costs) + np.exp(c.least_conductance))
        diffused = graph.diffuse(conductances, restart * previous + _SEED_CONDUCTANCE * seeded)
        score = (
            from_seeds
            + c.colour * colour
            + c.diffused * np.log(diffused + _FLOOR)
            + c.previous * np.log(previous + _FLOOR / 10)
            + c.area * np.log(previous @ examples)[:, None]
            + c.similar * np.log((graph.similar @ previous.T).T + 5 * _FLOOR)
        )
    objects = np.clip(len(score) - 1, 1, _MANY_OBJECTS)
    probabilities = softmax(score * np.float32(np.exp(c.sharpness) * objects**c.many_objects), 0)
    # An object is in one piece with its strokes: what merely looks like it is background.
    limits = graph.connectedness(probabilities, seeded > 0) ** np.float32(c.connectedness)
    lost = np.maximum(probabilities - limits, 0) * (1 - cues.background) * cues.background.sum()
    probabilities += lost.sum(0) * cues.background / (cues.background.sum() + 1e-9) - lost
    # A region that a stroke crosses may still reach over an outline.
    probabilities += 0.9 * (seeded - probabilities) * seeded.any(0)
    return Posterior(probabilities, given_colour)


def _colour_posterior(graph: RegionGraph, weights: Floats) -> Floats:
    """Each label's probability given a palette colour, from ``(labels, regions)`` examples."""
    counts = (graph.histograms.T @ weights.T).T
    likelihood = counts / counts.sum(1, keepdims=True) ** _BALANCE @ graph.colour_kernel
    return likelihood / likelihood.sum(0)


def _compare(groups: list[Floats], points: Floats) -> tuple[Floats, Floats]:
    """As ``(groups, points)``: the distance to each group of points, and its kernel density."""
    columns = np.ascontiguousarray(points.T, np.float32)
    squares, densities = np.zeros((2, len(groups), len(points)), np.float32)
    for group, own_squares, own_densities in zip(groups, squares, densities, strict=True):
        sample = np.ascontiguousarray(group[:: 1 + len(group) // _MOST_POINTS], np.float32)
        _compare_group(sample, columns, own_squares, own_densities, np.empty_like(own_squares))
    return np.sqrt(squares), densities


@fast_kernel
def _compare_group(
    group: Floats, columns: Floats, least: Floats, densities: Floats, squares: Floats
) -> None:
    """Fill in each column's least squared distance and its density. `squares` is scratch space."""
    for member in range(len(group)):
        for at in range(len(squares)):
            squares[at] = 0
        for axis in range(len(columns)):
            position = group[member, axis]
            for at in range(len(squares)):
                squares[at] += (columns[axis, at] - position) ** 2
        weight = np.float32(1 / len(group))
        for at in range(len(squares)):
            least[at] = squares[at] if member == 0 or squares[at] < least[at] else least[at]
            densities[at] += weight / (squares[at] + np.float32(_FLOOR)) ** 2


def _background_weights(
    graph: RegionGraph, seeds: SortedSeeds, distance: Floats, spread: NDArray[np.floating]
) -> Floats:
    """How far each label acts as the background: if none is marked, by surrounding the others."""
    if seeds.background is not None:
        return np.eye(len(seeds.ids), dtype=np.float32)[:, [seeds.background]]
    nearness = softmax(-2 * np.log(distance + _FLOOR), 0)
    border_share = (nearness @ graph.border)[:, None] / max(graph.border.sum(), 1)
    odds = softmax(3 * np.log(spread) + 2 * np.log(border_share + 2 * _FLOOR), 0)
    return odds * np.minimum((spread - _FLOOR) / _BACKGROUND_SPREAD, 1)
