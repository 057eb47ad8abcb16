"""The trained model, and the seeds that it proposes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.blocks import repeat_blocks
from dprobws.errors import InputError
from dprobws.features import regions
from dprobws.features.filters import Floats
from dprobws.features.ranges import Mask
from dprobws.features.regions import Regions
from dprobws.features.splitting import split_objects
from dprobws.image import Picture
from dprobws.labels import Label
from dprobws.teaching.appearance import Appearance, Grid
from dprobws.teaching.brightness import Normalisation
from dprobws.teaching.classifier import PixelClassifier
from dprobws.teaching.matching import Matcher, describe
from dprobws.teaching.notches import cut_at_notches
from dprobws.teaching.pixel_features import FEATURE_REACH
from dprobws.teaching.seeding import area_seeds, cores

RIM, CORE, BACKGROUND = range(3)
"""The pixel classes. The areas follow the background, in order."""

# An object has at least this share of the usual size, and this many blocks.
_SMALLEST_OBJECT = 0.08
_FEWEST_BLOCKS = 4
# A smaller one counts if the image's edge cuts it, and it is this many radii across.
_THINNEST_CUT = 0.25
# In radii, the blur of the probability of an object.
_BLUR = 0.07
# The least mean probability of an object's pixels, and the least probability of an area's seeds.
_OBJECT_PROBABILITY = 0.8
_AREA_PROBABILITY = 0.7
# A tile's context holds the neighbours of an object on its edge, up to this many radii away.
_NEIGHBOURHOOD = 5.0


class ProposedObject(NamedTuple):
    """One object that was found."""

    id: int
    """Its id in the seeds."""
    like: Label
    """The taught label that it resembles most, which gives its class."""
    confidence: float
    """From 0 to 1. It ranks objects for review, and is not a probability."""
    centre: tuple[int, ...]
    """A pixel of its seed. The tile that holds this pixel owns the object."""


@dataclass(frozen=True, eq=False)
class Proposal:
    """Seeds for one picture.

    Attributes
    ----------
    seeds
        The background and the areas have their taught ids, and each object has a new one.
    objects
        In order of id.
    confidence
        From 0 to 1, for the whole picture: the mean over objects, dropped ones included, or over
        pixels if there are none.
    background
        The background's label, which the taught session may not have marked as such.
    """

    seeds: NDArray[np.int32]
    objects: tuple[ProposedObject, ...]
    confidence: float
    background: Label


class Detection(NamedTuple):
    """What a pixel classifier finds on a grid of blocks."""

    probabilities: Floats
    objects: Regions
    """Numbered from 1."""

    @classmethod
    def of(cls, classifier: PixelClassifier, features: Floats, grid: Grid) -> "Detection":
        chances = classifier.probabilities(features)
        # Speckles would make ragged outlines, with false necks and notches.
        foreground = ndimage.gaussian_filter(
            chances[RIM] + chances[CORE], np.multiply(_BLUR, grid.radii)
        )
        objects = split_objects(foreground, chances[CORE], grid.radius, grid.spacing)
        objects = cut_at_notches(objects, grid)
        return cls(chances, regions.keep(objects, _large_enough(objects, grid)))

    @property
    def mean_probabilities(self) -> NDArray[np.float64]:
        """The mean probability of an object, in each; indexed by its number."""
        return regions.means(self.objects, self.probabilities[RIM] + self.probabilities[CORE])


@dataclass(frozen=True, eq=False)
class Teacher:
    """What `teach` has learnt. It never changes, and any thread may use it.

    Attributes
    ----------
    background, areas
        The labels that keep their ids.
    """

    background: Label
    areas: tuple[Label, ...]
    appearance: Appearance
    classifier: PixelClassifier
    matcher: Matcher | None

    @property
    def first_id(self) -> int:
        """The id of the first object in a proposal, unless another is asked for."""
        return max(label.id for label in (self.background, *self.areas)) + 1

    def normalisation(self, pieces: Sequence[Picture]) -> Normalisation:
        """One intensity scale for all tiles of an image, from some of them at full resolution."""
        return self.appearance.normalisation(pieces)

    def alignment(self, picture: Picture) -> tuple[int, ...]:
        """A tile must start at a multiple of this along each axis."""
        return self.appearance.scale.grid(picture).steps

    def context(self, picture: Picture) -> tuple[int, ...]:
        """The margin that a tile needs along each axis, in pixels: a multiple of `alignment`."""
        grid = self.appearance.scale.grid(picture)
        return tuple(
            step * (math.ceil((FEATURE_REACH + _NEIGHBOURHOOD) * radius) + 4)
            for step, radius in zip(grid.steps, grid.radii, strict=True)
        )

    def propose(
        self,
        picture: Picture,
        normalisation: Normalisation | None = None,
        origin: Sequence[int] | None = None,
        first_id: int | None = None,
        around: NDArray[Any] | None = None,
    ) -> Proposal:
        """Seeds for a picture, or for a tile of one.

        Tiles that share a `normalisation` and give their `origin` in the whole image get the same
        seeds, apart from the objects' ids, wherever they are `context` away from a cut edge.
        With `around`, the seeds that the picture already has, only the seeds to add are returned.
        """
        grid = self.appearance.scale.grid(picture)
        corner, misfit = np.divmod(origin or (0,) * len(grid.steps), grid.steps)
        if misfit.any():
            raise InputError(f"a tile must start at a multiple of {grid.steps}, not at {origin}")
        features = self.appearance.features(picture, normalisation)
        detection = Detection.of(self.classifier, features, grid)
        depths = regions.depths(detection.objects, grid.spacing)
        is_core = cores(detection.objects, depths)
        likes, confidences = self._judge(detection, features, depths, grid)
        occupied = np.append(False, confidences > 0)[detection.objects]
        overall = confidences if len(confidences) else detection.probabilities.max(0)
        if around is not None:
            stays = [0, *(label.id for label in (self.background, *self.areas))]
            marks = grid.any(~np.isin(around, stays))
            marked = regions.means(detection.objects, marks) > 0
            occupied |= marks | marked[detection.objects]
            # A stroke that only grazes an object does not reject it.
            crossed = grid.any(around > 0) & is_core
            taken = marked | (regions.means(detection.objects, crossed) > 0)
            confidences = np.where(taken[1:], 0, confidences)
        objects = regions.keep(detection.objects, np.append(False, confidences > 0))
        seeds = self._area_seeds(detection, occupied, grid, corner.tolist())
        first_id = first_id or self.first_id
        inner = np.where(is_core, objects, 0)
        seeds[inner > 0] = inner[inner > 0] + (first_id - 1)
        kept = np.flatnonzero(confidences > 0)
        proposed = tuple(
            ProposedObject(first_id + rank, likes[index], float(confidences[index]), centre)
            for rank, (index, centre) in enumerate(zip(kept, _centres(inner, grid), strict=True))
        )
        seeds = repeat_blocks(seeds, grid.steps, picture.spatial_shape)
        if around is not None:
            seeds = np.where(around > 0, 0, seeds)
        return Proposal(seeds, proposed, float(overall.mean()), self.background)

    def _judge(
        self, detection: Detection, features: Floats, depths: Floats, grid: Grid
    ) -> tuple[list[Label], NDArray[np.float64]]:
        """Each detected object's nearest label, and its confidence: 0 if it is to be dropped."""
        if self.matcher is None or not detection.objects.any():
            return [], np.zeros(detection.objects.max())
        descriptors = describe(
            detection.objects, features, self.appearance.channel_count, grid, depths
        )
        likes, agreement = self.matcher.match(descriptors)
        mean_probabilities = detection.mean_probabilities[1:]
        return likes, np.where(
            mean_probabilities > _OBJECT_PROBABILITY, mean_probabilities * agreement, 0
        )

    def _area_seeds(
        self, detection: Detection, occupied: Mask, grid: Grid, corner: Sequence[int]
    ) -> NDArray[np.int32]:
        seeds = np.zeros(occupied.shape, np.int32)
        labels = (self.background, *self.areas)
        for label, chances in zip(labels, detection.probabilities[BACKGROUND:], strict=True):
            area = chances > _AREA_PROBABILITY
            if label is self.background:
                area |= detection.objects > 0
            seeds[area_seeds(area & ~occupied, grid.radius, grid.spacing, corner)] = label.id
        return seeds


def _large_enough(objects: Regions, grid: Grid) -> Mask:
    """By number, the objects that are no specks. The image's edge may hide most of an object."""
    sizes = regions.sizes(objects)
    large = sizes >= _SMALLEST_OBJECT * grid.usual_size
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        starts, stops = np.array([(side.start, side.stop) for side in box]).T
        if starts.min() == 0 or (stops == objects.shape).any():
            large[number] |= ((stops - starts) / grid.radii).min() >= _THINNEST_CUT
    return large & (sizes >= _FEWEST_BLOCKS)


def _centres(inner: Regions, grid: Grid) -> list[tuple[int, ...]]:
    """The middle one of each region's pixels in reading order, at full resolution."""
    centres = []
    for number, box in enumerate(ndimage.find_objects(inner), 1):
        places = np.argwhere(inner[box] == number)
        middle = places[len(places) // 2] + [side.start for side in box]
        centres.append(tuple((middle * grid.steps).tolist()))
    return centres
