"""The colours under each label's seeds, and how the objects' differ from the background's."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.costs.seed_list import SeedList
from dprobws.features.filters import Floats
from dprobws.features.level import Level
from dprobws.features.ranges import sample_places

Colours = NDArray[np.floating]

_SAMPLES = 2**11
# Added to each variance, as a share of their sum, so that a faint plane of noise has no say.
_RIDGE = 0.2
# A micrograph has next to nothing on the far side of its background, so that counts this much.
_FAR_SIDE_WEIGHT = 4


class ObjectColours(NamedTuple):
    """How the objects differ from what lies between them."""

    ground: Colours
    """The colour of the background, or the image's mean colour if the objects fill the image."""
    contrast: Colours
    """From that colour to the objects' mean colour."""
    covariance: Colours
    """Of the image's colours."""

    def heights(self, level: Level) -> Floats:
        """The image along Fisher's discriminant: 0 at the ground's colour, 1 at the objects'."""
        ridge = (_RIDGE * np.trace(self.covariance) + 1e-9) * np.eye(len(self.contrast))
        axis = np.linalg.solve(self.covariance + ridge, self.contrast)
        axis /= max(axis @ self.contrast, 1e-9)
        heights = np.full(level.shape, -axis @ self.ground, np.float32)
        for plane, weight in zip(level.features, axis, strict=False):
            heights += plane * np.float32(weight)
        return heights

    def likeness(self, colours: Colours, clutter: float) -> float:
        """The share of the objects' squared distance from the ground that the contrast explains."""
        distance = np.square(colours - self.ground).sum(1).mean() + clutter
        return float(np.square(self.contrast).sum() / (distance + 1e-6))

    def one_sidedness(self, colours: Colours) -> float:
        """1 if all colours lie on the line from the ground through the objects, and else less."""
        offsets = colours - self.ground
        along = offsets @ self.contrast / (np.linalg.norm(self.contrast) + 1e-6)
        signed = np.where(along > 0, 1, -_FAR_SIDE_WEIGHT) * np.square(along)
        return float(signed.sum() / (np.square(offsets).sum() + 1e-6))


class SeedColours(NamedTuple):
    """The colours under each label's seeds, by rank, and those of the whole image."""

    listed: SeedList
    means: Colours
    variances: Colours
    sample: Colours
    """``(pixels, planes)``."""
    median: Colours
    covariance: Colours

    @classmethod
    def of(cls, level: Level, seeds: NDArray[Any]) -> "SeedColours":
        """Seeds in a margin, or where there is no data, count as having the median colour."""
        listed, flat = SeedList.of(seeds), level.features.reshape(len(level.features), -1)
        sample = flat.take(sample_places(flat.shape[1], _SAMPLES, level.valid), 1).T
        median = np.median(sample, 0)
        colours = flat.take(listed.places, 1)
        if level.valid is not None:
            colours[:, ~level.valid.take(listed.places)] = median[:, None]
        means = np.stack([listed.means(plane) for plane in colours], 1)
        variances = listed.means(np.square(colours).sum(0)) - np.square(means).sum(1)
        covariance = np.atleast_2d(np.cov(sample.T, bias=True))
        return cls(listed, means, np.maximum(variances, 0), sample, median, covariance)

    def rank(self, label: int | None) -> int:
        """-1 if the label has no seeds."""
        ranks = np.flatnonzero(self.listed.ids == label)
        return int(ranks[0]) if len(ranks) else -1

    def on_background(self, rank: int) -> tuple[ObjectColours, float]:
        """The other labels against one, or against the median for -1; and how alike they are."""
        others = np.arange(len(self.means)) != rank
        ground = self.median if rank < 0 else self.means[rank]
        if rank < 0:
            clutter = 2 * np.median(np.square(self.sample - ground).sum(1))
        else:
            clutter = self.variances[rank]
        appearance = ObjectColours(ground, self.means[others].mean(0) - ground, self.covariance)
        clutter += self.variances[others].mean()
        return appearance, appearance.likeness(self.means[others], clutter)
