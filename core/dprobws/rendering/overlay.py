"""Label maps as colours to lay over a picture."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.image import Picture
from dprobws.labels import Label
from dprobws.rendering.colours import Bytes, Packed, blend, levels, pack, rgb, unpack
from dprobws.rendering.contrast import Contrast
from dprobws.rendering.lookup import Lookup, look_up

# Neutral, since a label's own colour may well be that of a class.
_BACKGROUND_COLOUR = "#f2f2f2"
_UNCLASSED_COLOUR = "#a0a0a0"


@dataclass(frozen=True, eq=False)
class ClassColours:
    """A colour for each name that a class has or had."""

    by_name: Mapping[str, str]

    def of(self, label: Label) -> str:
        if label.background:
            return _BACKGROUND_COLOUR
        return self.by_name.get(label.class_name or "", _UNCLASSED_COLOUR)


class LabelColours:
    """The colours of some labels. Hidden labels, and ids that are no label's, are transparent.

    With `classes`, a label has its class's colour in place of its own.
    """

    def __init__(self, labels: Iterable[Label], classes: ClassColours | None = None) -> None:
        shown = [label for label in labels if label.visible]
        digits = "".join((classes.of(each) if classes else each.colour)[1:] for each in shown)
        colours = pack(np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 3))
        ids, is_object = [each.id for each in shown], [not each.background for each in shown]
        self._all = Lookup(ids, colours)
        self._objects = Lookup(ids, np.where(is_object, colours, 0))

    def colours(self, ids: NDArray[Any], opacity: float = 1.0) -> Packed:
        return faded(self._all(ids), opacity)

    def object_colours(self, ids: NDArray[Any], opacity: float = 1.0) -> Packed:
        """The background stays clear, so that objects stand out and those that were missed show."""
        return faded(self._objects(ids), opacity)


def faded(colours: Packed, opacity: float) -> Packed:
    """Opaque colours with less alpha. Transparent ones stay so."""
    return colours & np.uint32(round(255 * opacity) << 24 | 0xFFFFFF)


def borders(ids: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels with a different id beside, above or below them, within each slice."""
    border = np.zeros(ids.shape, bool)
    across, down = ids[..., 1:] != ids[..., :-1], ids[..., 1:, :] != ids[..., :-1, :]
    border[..., 1:] = across
    border[..., :-1] |= across
    border[..., 1:, :] |= down
    border[..., :-1, :] |= down
    return border


def with_labels(
    under: Packed, ids: NDArray[Any], palette: LabelColours, opacity: float, outline: bool
) -> Packed:
    """Regions filled, or only outlined. A thin line gets twice the opacity, to be as visible."""
    if not outline:
        return blend(under, palette.object_colours(ids, opacity))
    drawn, border = under.copy(), borders(ids)
    drawn[border] = blend(under[border], palette.object_colours(ids[border], min(1, 2 * opacity)))
    return drawn


def blended_colours(
    ids: NDArray[Any], confidence: NDArray[Any], labels: Sequence[Label], opacity: float
) -> Packed:
    """Each pixel's label, weighted by its probability, mixed with the mean of the other labels.

    For two labels this is exactly the expected colour. It needs no map per label.
    """
    colours = np.reshape([rgb(label.colour) for label in labels], (-1, 3))
    others = pack(np.rint((colours.sum(axis=0) - colours) / max(len(labels) - 1, 1)))
    other_colours = {label.id: other for label, other in zip(labels, others.tolist(), strict=True)}
    own = LabelColours(labels).colours(ids, opacity)
    alpha = unpack(own)[..., 3].copy()
    unpack(own)[..., 3] = levels(confidence)
    mixed = blend(look_up(ids, other_colours, np.uint32), own)
    unpack(mixed)[..., 3] = alpha
    return mixed


def overlay_image(
    picture: Picture,
    label_map: NDArray[Any],
    labels: Sequence[Label],
    opacity: float = 0.5,
    outline: bool = False,
) -> Bytes:
    """The whole picture, or every slice of a volume, in RGB with its labels drawn over it."""
    under = Contrast.automatic(picture).packed(picture.channels)
    return unpack(with_labels(under, label_map, LabelColours(labels), opacity, outline))[..., :3]
