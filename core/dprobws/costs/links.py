"""Edges from pixels to labels that any cost model may need."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.blocks import border_mask
from dprobws.costs.model import Seeding
from dprobws.costs.terms import CostTerms, LabelCosts
from dprobws.features.ranges import Mask

# A link is taken about once in 200 steps: rarely enough for the grid to smooth away specks, and
# long before a walker could climb out of an object.
_LINK_COST = 4.0


def edges_to(labels: int | NDArray[Any], costs: Any, where: Mask) -> LabelCosts:
    """An edge from each pixel of `where`. `labels` and the float32 `costs` are maps or numbers."""
    if not isinstance(labels, np.ndarray):
        labels = np.full(where.shape, labels, np.min_scalar_type(labels))
    return LabelCosts(labels[None], np.where(where, costs, np.float32(np.inf))[None])


def links_to(resembles: NDArray[Any]) -> LabelCosts:
    """Link similar regions. `resembles` has the label that each pixel looks like, or 0."""
    return edges_to(resembles, np.float32(_LINK_COST), where=resembles != 0)


def with_background(terms: CostTerms, seeding: Seeding) -> CostTerms:
    """Link the border to a background that has no seeds, unless the model has linked it already."""
    seeds, background, own = seeding.seeds, seeding.background, terms.label_costs
    if background is None or (own and background in own.labels) or background in seeds:
        return terms
    links = edges_to(background, np.float32(0), where=border_mask(seeds.shape))
    return replace(terms, label_costs=own.joined(links) if own else links)
