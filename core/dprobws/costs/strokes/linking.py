"""The costs for strokes with `link_similar`: each colour leads to the label that has it.

The posterior on superpixels is of no use here, since it learns that unseeded objects are
background. The colours are those under the seeds.
"""

import numpy as np

from dprobws.costs.links import links_to
from dprobws.costs.model import Seeding
from dprobws.costs.seed_list import SeedList
from dprobws.costs.strokes.pixels import colour_distances
from dprobws.costs.strokes.region_graph import colour_kernel
from dprobws.costs.terms import CostTerms
from dprobws.features.level import Level
from dprobws.features.pyramid import Features

# The seeds have few colours: hence a wide kernel, and a likelihood that is raised to this power.
_BANDWIDTH = 0.15
_TEMPERING = 0.65
_LEAST_LINKED_PROBABILITY = 0.75
_GRADIENT_COST = 1.3
_COLOUR_COST = 14.0


def linking_terms(features: Features, level: Level, seeding: Seeding) -> CostTerms:
    palette, bins = features.palette.colours, features.bins(level)
    coarse_bins = features.bins(features.coarse)
    # Blocks would mix a thin object's colours with others, so only a window learns from them.
    listed = SeedList.of((seeding.whole or seeding).seeds)
    seeded_bins = (coarse_bins if seeding.whole else bins).take(listed.places)
    ids = listed.ids_with(seeding.background)
    counts = np.bincount(listed.ranks * len(palette) + seeded_bins, None, len(ids) * len(palette))
    counts = counts.reshape(len(ids), -1)
    # A background without seeds has the colours of the whole image.
    counts[len(listed.ids) :] = np.bincount(coarse_bins.ravel(), minlength=len(palette))
    shares = (counts / counts.sum(1, keepdims=True)).astype(np.float32)
    likelihood = (shares @ colour_kernel(palette, _BANDWIDTH)) ** _TEMPERING
    given_colour = likelihood / likelihood.sum(0)
    # Labels that look alike, such as two nuclei, count together against the others.
    overlaps = np.sqrt(shares) @ np.sqrt(shares).T
    is_clear = (overlaps @ given_colour).max(0) > _LEAST_LINKED_PROBABILITY
    links = links_to((ids[given_colour.argmax(0)] * is_clear).take(bins))
    colour_costs = _COLOUR_COST * colour_distances(given_colour)
    return CostTerms(_GRADIENT_COST, None, bins, colour_costs, label_costs=links)
