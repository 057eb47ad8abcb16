"""What a small mark does: it gives its label to the superpixels around it, and to no others."""

import numpy as np
from scipy.special import expit

from dprobws.costs.strokes.constants import CorrectionConstants
from dprobws.costs.strokes.region_graph import RegionGraph
from dprobws.costs.strokes.sorted_seeds import SortedSeeds
from dprobws.features.filters import Floats

# A mark's effect fades between these distances, as shares of the image's diagonal.
_FULL_REACH = 0.1
_REACH = 0.14
# The least share that it takes of the superpixels under it.
_OWN_SHARE = 0.9


def corrected(
    graph: RegionGraph, seeds: SortedSeeds, prior: Floats, c: CorrectionConstants
) -> Floats:
    """`prior`, from the strokes, with the small marks taken in. Their order does not matter."""
    if not seeds.small:
        return prior
    regions, winners, free = graph.regions, prior.argmax(0), seeds.counts.sum(0) == 0
    shares, claims = np.zeros_like(prior), np.zeros_like(prior)
    for label, own, centre in seeds.small:
        distance = np.linalg.norm(regions.centres - centre, axis=1)
        # A mark tends to be put in the middle of an error, which ends where its label begins.
        error_radius = np.clip(distance[winners == label].min(initial=_REACH), 0.01, _REACH)
        near = np.flatnonzero(distance < _REACH)
        distance, geodesic = distance[near], graph.geodesic(own)[near] + 0.2
        unlike = graph.descriptors[near] - graph.descriptors[own].mean(0)
        log_odds = (
            c.bias
            + c.geodesic * np.log(geodesic)
            + c.relative_distance * distance / error_radius
            + c.colour_distance * np.log(np.linalg.norm(unlike, axis=1) + 0.1)
            + c.prior * np.log(prior[label, near] + 0.01)
        )
        fading = np.minimum((_REACH - distance) / (_REACH - _FULL_REACH), 1)
        shares[label, near] = np.maximum(shares[label, near], expit(log_odds) * fading * free[near])
        shares[label, own] = np.maximum(shares[label, own], _OWN_SHARE)
        claim = fading / (geodesic * (distance + 0.01)) ** 2
        claims[label, near] = np.maximum(claims[label, near], claim)
    # Where marks of several labels reach, the nearest counts most, so none undoes another.
    shares *= claims / (claims.sum(0) + 1e-12)
    return prior * (1 - shares.sum(0)) + shares
