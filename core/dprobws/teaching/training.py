"""Teaching: fitting the pixel classifier to segmented pictures, which may be partly marked.

Unmarked objects lie in what the segmentation calls background. So a first classifier learns the
background only from its seeds and from the surroundings of marked objects. What it then finds
elsewhere is no example of background for the second, final classifier (self-training).
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.blocks import repeat_blocks
from dprobws.errors import InputError
from dprobws.features import regions
from dprobws.features.filters import Floats
from dprobws.features.ranges import Mask
from dprobws.features.regions import Regions
from dprobws.labels import Label
from dprobws.session.snapshot import Snapshot
from dprobws.teaching.appearance import Appearance, Grid
from dprobws.teaching.classifier import PixelClassifier
from dprobws.teaching.examples import Example, read_examples
from dprobws.teaching.matching import Matcher, describe, kind_of
from dprobws.teaching.teacher import BACKGROUND, CORE, RIM, Detection, Teacher
from dprobws.teaching.variation import vary

_UNKNOWN = -1
_SAMPLES = 16_000
# A core is deeper than this share of its object's greatest depth.
_CORE_DEPTH = 0.4
# In radii, how far round an object its surroundings reach.
_SURROUNDINGS = 0.4
# An unmarked object is an example if its mean probability is above this.
_SURE = 0.85
# An object's fringe is background where it is below this share of the object's mean height.
_FRINGE = 0.35
# A found object counts as marked if this share of it lies on a marked one.
_OVERLAP = 0.3
# It is rejected if this share of it has seeds of the background or of an area.
_SEEDED_OVERLAP = 0.01
# Marked objects are clumps if they are this many times as large as the found ones.
_CLUMP = 1.4
# Unmarked objects were left out on purpose if they are at most this share of the marked ones.
MOST_LEFT_OUT = 0.15
# The shares of the samples.
_OBJECT_SHARE = 1.0
_NEAR_SHARE = 0.7
_FAR_SHARE = 0.5
_REJECTED_SHARE = 0.2

Group = tuple[Mask, float]
"""Blocks to sample, and their share of the samples."""


def teach(snapshots: Sequence[Snapshot]) -> Teacher:
    """Learn from segmented pictures of one kind. The same snapshots give the same teacher.

    The background and the areas keep the ids that they have in the first snapshot. Areas of the
    same name are one area.
    """
    if not snapshots:
        raise InputError("there is nothing to learn from: give at least one segmented image")
    return teach_examples([each for snapshot in snapshots for each in read_examples(snapshot)])


def teach_examples(examples: Sequence[Example], may_rescale: bool = True) -> Teacher:
    appearance, areas = Appearance.of(examples), _merged_areas(examples)
    lessons = [_Lesson.of(example, appearance, areas) for example in examples]
    count = BACKGROUND + 1 + len(areas)
    classifier = _fit(lessons, [lesson.first_targets() for lesson in lessons], count, appearance)
    matcher = None
    if any(example.object_labels for example in examples):
        found = [Detection.of(classifier, lesson.features, lesson.grid) for lesson in lessons]
        if may_rescale and any(map(_Lesson.has_clumps, lessons, found)):
            return teach_examples(list(map(_cut_to_found, examples, lessons, found)), False)
        targets = [lesson.targets(own) for lesson, own in zip(lessons, found, strict=True)]
        classifier = _fit(lessons, targets, count, appearance)
        matcher = _matcher(lessons, found, appearance.channel_count)
    return Teacher(examples[0].background, tuple(areas.values()), appearance, classifier, matcher)


def _merged_areas(examples: Sequence[Example]) -> dict[str, Label]:
    """The areas by name, each with an id of its own."""
    areas: dict[str, Label] = {}
    taken = {examples[0].background.id}
    for label in (label for example in examples for label in example.areas):
        if label.name not in areas:
            if label.id in taken:
                raise InputError(
                    f"label {label.id} is {label.name!r} in one taught image and something else "
                    "in another: give each area the same name and id in all of them"
                )
            areas[label.name] = label
            taken.add(label.id)
    return areas


@dataclass(frozen=True, eq=False)
class _Lesson:
    """An example on its grid of blocks."""

    grid: Grid
    features: Floats
    objects: Regions
    labels: list[Label]
    areas: NDArray[np.int32]
    """The pixel class of the background and of the areas, as segmented; otherwise unknown."""
    seeded: Mask
    """The seeds of the background and of the areas."""

    @classmethod
    def of(cls, example: Example, appearance: Appearance, areas: dict[str, Label]) -> "_Lesson":
        grid = appearance.scale.grid(example.picture)
        features = appearance.features(example.picture)
        segmented = grid.sample(example.segmented)
        classes = np.where(segmented == example.background.id, BACKGROUND, _UNKNOWN)
        for label in example.areas:
            classes[segmented == label.id] = BACKGROUND + 1 + list(areas).index(label.name)
        seeded = grid.any(example.seeds > 0) & (classes != _UNKNOWN)
        objects = grid.sample(example.objects)
        if appearance.brightness.direction is not None and not example.areas:
            height = np.tensordot(appearance.weights, features[: appearance.channel_count], 1)
            trimmed = _without_fringes(objects, height)
            classes[(objects > 0) & (trimmed == 0)] = BACKGROUND
            objects = trimmed
        present = regions.sizes(objects, len(example.object_labels)) > 0
        labels = [example.object_labels[index] for index in np.flatnonzero(present[1:])]
        return cls(grid, features, regions.keep(objects, present), labels, classes, seeded)

    def first_targets(self) -> tuple[NDArray[Any], list[Group]]:
        """The classes of the marked objects, of their surroundings, and of the seeds."""
        classes, marked = self._classes(self.objects), self.objects > 0
        groups = [
            (marked, _OBJECT_SHARE),
            (self._near(marked) & (classes >= BACKGROUND), _NEAR_SHARE),
        ]
        # Without objects nothing can be unmarked, and the whole segmentation counts.
        trusted = self.seeded if marked.any() else classes >= BACKGROUND
        return classes, groups + self._area_groups(classes, trusted)

    def targets(self, found: Detection) -> tuple[NDArray[Any], list[Group]]:
        """The classes of all pixels, given the objects that the first classifier found."""
        rejected = self.rejected(found)
        unmarked = (regions.means(found.objects, self.objects > 0) < _OVERLAP) & ~rejected
        unmarked[0] = False
        added = regions.keep(found.objects, unmarked & (found.mean_probabilities > _SURE))
        is_partly_marked = added.max() > MOST_LEFT_OUT * len(self.labels)
        if not is_partly_marked:
            added[:] = 0
        objects = np.where(
            (self.objects == 0) & (added > 0), added + len(self.labels), self.objects
        )
        classes = self._classes(objects)
        if is_partly_marked:
            doubtful = (found.objects > 0) & ~rejected[found.objects] & (objects == 0)
            classes[doubtful & ~self.seeded] = _UNKNOWN
        near, outside = self._near(objects > 0), classes >= BACKGROUND
        return classes, [
            (self.objects > 0, _OBJECT_SHARE / 4),
            (objects > 0, _OBJECT_SHARE * 3 / 4),
            (near & outside, _NEAR_SHARE),
            (rejected[found.objects] & outside, _REJECTED_SHARE),
            *self._area_groups(classes, outside),
        ]

    def has_clumps(self, found: Detection) -> bool:
        """Whether the marked objects are clumps: much larger than the found ones."""
        sizes = regions.sizes(found.objects)[1:][found.mean_probabilities[1:] > _SURE]
        return len(sizes) > 2 * len(self.labels) and bool(
            _CLUMP * np.median(sizes) < self.grid.usual_size
        )

    def rejected(self, found: Detection) -> Mask:
        """By number, the found objects that the user has marked as background or as an area."""
        seeded = regions.means(found.objects, self.seeded) > _SEEDED_OVERLAP
        return seeded & (regions.means(found.objects, self.objects > 0) < _OVERLAP)

    def _classes(self, objects: Regions) -> NDArray[Any]:
        deep = regions.relative_depths(objects, self.grid.spacing) > _CORE_DEPTH
        return np.where(objects > 0, np.where(deep, CORE, RIM), self.areas)

    def _near(self, mask: Mask) -> Mask:
        window = [2 * max(round(_SURROUNDINGS * radius), 1) + 1 for radius in self.grid.radii]
        return ndimage.maximum_filter(mask, window)

    def _area_groups(self, classes: NDArray[Any], where: Mask) -> list[Group]:
        numbers = range(BACKGROUND, classes.max() + 1)
        return [(where & (classes == number), _FAR_SHARE) for number in numbers]


def _cut_to_found(example: Example, lesson: _Lesson, found: Detection) -> Example:
    """Keep of each marked object the found objects that hold its seeds, if there are any."""
    pieces = repeat_blocks(found.objects, lesson.grid.steps, example.objects.shape)
    marks = (example.seeds > 0) & (example.objects > 0)
    kept = (regions.means(pieces, marks) > 0)[pieces]
    is_found = (regions.means(example.objects, kept & marks) > 0)[example.objects]
    return replace(example, objects=example.objects * (kept | ~is_found))


def _without_fringes(objects: Regions, height: Floats) -> Regions:
    """Objects without the dim halo that joins touching ones. Dim spots inside them stay."""
    bright = height > _FRINGE * regions.means(objects, height)[objects]
    trimmed = np.zeros_like(objects)
    for number, box in enumerate(ndimage.find_objects(objects), 1):
        if box:
            own = objects[box] == number
            trimmed[box][ndimage.binary_fill_holes(own & bright[box])] = number
    return trimmed


def _fit(
    lessons: Sequence[_Lesson],
    targets: Sequence[tuple[NDArray[Any], list[Group]]],
    count: int,
    appearance: Appearance,
) -> PixelClassifier:
    random = np.random.default_rng(0)
    total = sum(share for _, groups in targets for mask, share in groups if mask.any())
    samples, own_classes = [], []
    for lesson, (own, groups) in zip(lessons, targets, strict=True):
        flat = lesson.features.reshape(len(lesson.features), -1)
        for mask, share in groups:
            if mask.any():
                places = random.choice(np.flatnonzero(mask), round(_SAMPLES * share / total))
                samples.append(flat[:, places].T)
                own_classes.append(own.ravel()[places])
    features, classes = np.concatenate(samples), np.concatenate(own_classes)
    vary(features, classes == CORE, appearance, lessons[0].grid, random)
    return PixelClassifier.fit(features, classes, count)


def _matcher(lessons: Sequence[_Lesson], found: Sequence[Detection], channel_count: int) -> Matcher:
    marked, rejected, labels, kinds = [], [], [], []
    for lesson, own in zip(lessons, found, strict=True):
        false_objects = regions.keep(own.objects, lesson.rejected(own))
        marked.append(describe(lesson.objects, lesson.features, channel_count, lesson.grid))
        rejected.append(describe(false_objects, lesson.features, channel_count, lesson.grid))
        counts = Counter(label.id for label in lesson.labels)
        labels += lesson.labels
        kinds += [kind_of(label, counts[label.id] > 1) for label in lesson.labels]
    return Matcher.of(np.concatenate(marked), labels, kinds, np.concatenate(rejected))
