"""The model's constants. `python -m benchmarks.fit_sam` fits the weights of the cues."""

from typing import Any, NamedTuple


class MaskCues(NamedTuple):
    """The evidence for one of the network's masks. A softmax of the weighted sums averages them."""

    missed: Any
    """The logarithm of the share of the label's seeds that it misses."""
    trespass: Any
    """The logarithm of the number of other labels' seeds in it, per seed of its own."""
    stability: Any
    """The share of its area that stays when the threshold is raised from -1 to 1."""
    area: Any
    """A logarithm."""
    reach: Any
    """How far it goes beyond a stroke. The network tends to stop at a part of an object."""
    expected_iou: Any
    is_unambiguous: Any
    """Whether it is the first mask of its answer."""
    is_whole: Any
    """Whether it is the second, which is mostly the largest."""
    is_refined: Any
    """Whether an earlier mask was part of the prompt."""


class CorrectionCues(NamedTuple):
    """The evidence that a cell is on a contradicted seed's side. The weighted sum is a logit."""

    bias: Any
    before: Any
    """The logit for that side so far."""
    asked_again: Any
    """The same, when the seed is added to the prompt."""
    alone: Any
    """The logit of the object at the seed, when that is the whole prompt."""
    alone_if_apart: Any
    """The same, if the seed is so far from the mask that it may be on another object."""
    part: Any
    """The logit of the smallest part at the seed."""
    distance: Any
    """From the seed: a logarithm, in cells."""
    relative_distance: Any
    """The same in units of the seed's way to the outline, as errors are marked in their middle."""
    colour_distance: Any


class LogitConstants(NamedTuple):
    """From logits to the costs of the pixel graph."""

    bias: float = 0.2
    """Added to every object's logits, since the network draws outlines a little tight."""
    sharpness: float = 2.1
    """Log odds per unit of logit, near the outline of a lone object of ordinary quality."""
    saturation: float = 4.5
    """Beyond this, log odds grow only as a logarithm: a whole part may be wrong."""
    quality: float = 0.45
    """Logits are divided by this power of the error that the network expects of itself."""
    crowding: float = 0.25
    """They are also divided by this power of the number of objects, up to six."""
    label_cost: float = -1.0
    """Of a sure pixel's edge to its label, where a mask's cell is one pixel."""
    doubt_cost: float = 1.0
    """Times the logarithm of the margin between the two probabilities."""
    gradient_cost: float = 2.0
    potential: float = 1.0


LOGIT_CONSTANTS = LogitConstants()
STROKE_WEIGHTS = MaskCues(-0.9, -1.8, 9.4, 0.5, 3.4, 1.5, 2.2, 3.0, 4.3)
DOT_WEIGHTS = MaskCues(-0.5, -1.1, 6.7, 0.4, 0.0, 0.9, 0.0, 4.8, 0.0)
CORRECTION_WEIGHTS = CorrectionCues(3.94, 0.58, 0.24, 0.01, 0.34, 0.09, -0.18, -1.06, -0.35)
