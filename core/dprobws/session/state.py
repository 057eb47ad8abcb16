"""Everything that the user can change, as one immutable value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from dprobws.costs.settings import CostSettings, resolve_mu
from dprobws.image import Picture
from dprobws.labels import Label, default_label
from dprobws.pipeline.solution import Inputs
from dprobws.session import checks
from dprobws.session.label_table import LabelTable
from dprobws.session.saved_results import SavedResults
from dprobws.tiles import LabelTiles

_STATE_BYTES = 1000
_NO_OBJECTS = LabelTiles(())


class PixelSize(NamedTuple):
    spacing: tuple[float, ...]
    unit: str | None


@dataclass(frozen=True, eq=False)
class State:
    """States compare by identity, and share whatever an edit left alone.

    A label is accepted, reopened or neither, and objects do not overlap. No seed lies on an
    accepted object, or has its id. The background is never an object.
    """

    seeds: LabelTiles
    labels: Sequence[Label]
    """Held as a `LabelTable`."""
    costs: CostSettings
    mu: float | None = None
    """None is the default."""
    truth: NDArray[Any] | None = None
    saved_results: SavedResults | None = None
    """The labels that the project file held when it was opened."""
    accepted: LabelTiles = _NO_OBJECTS
    """The pixels of the accepted objects."""
    reopened: LabelTiles = _NO_OBJECTS
    """The pixels that each reopened object had while it was accepted."""
    pixel_size: PixelSize | None = None
    """What the user set in place of the picture's own."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", self.label_table)
        for name in "accepted", "reopened":
            if getattr(self, name) is _NO_OBJECTS:
                object.__setattr__(self, name, LabelTiles(self.seeds.shape))

    @property
    def label_table(self) -> LabelTable:
        return LabelTable.of(self.labels)

    @property
    def inputs(self) -> Inputs:
        objects = self.accepted or None, self.reopened or None
        return Inputs(self.seeds, self.costs, self.effective_mu, self.background, *objects)

    @property
    def effective_mu(self) -> float:
        return resolve_mu(self.mu)

    @property
    def background(self) -> int | None:
        """The id of the label that is marked as the background."""
        return self.label_table.background

    @property
    def has_work(self) -> bool:
        """Whether there are seeds or objects, and so a result."""
        return bool(self.seeds or self.accepted or self.reopened)

    def is_used(self, id: int) -> bool:
        """Whether a label has seeds or an object."""
        return id in self.seeds or id in self.accepted or id in self.reopened

    def seeds_and_objects(self) -> NDArray[Any]:
        """A new array of every pixel that the user has labelled. A truth is paired by these."""
        return self.reopened.overlaid(self.seeds).overlaid(self.accepted).read()

    def is_object(self, id: int) -> bool:
        """Whether a label is in use, and is not the background."""
        return id != self.background and self.is_used(id)

    @property
    def open_objects(self) -> list[int]:
        """The ids that `is_open_object` holds for, ascending."""
        return sorted({*self.seeds.ids(), *self.reopened.ids()} - {self.background or 0})

    def is_open_object(self, id: int) -> bool:
        """Whether a label is an object that strokes still change."""
        return id != self.background and (id in self.seeds or id in self.reopened)

    def calibrated(self, picture: Picture) -> Picture:
        """`picture` with the pixel size that the user set, if any."""
        if self.pixel_size in (None, (picture.spacing, picture.unit)):
            return picture
        return replace(picture, **self.pixel_size._asdict())

    def changed(self, **changes: Any) -> "State":
        """A state with these values; this one if it has them already."""
        pairs = ((getattr(self, name), value) for name, value in changes.items())
        return replace(self, **changes) if any(old != new for old, new in pairs) else self

    def bytes_beyond(self, other: "State") -> int:
        """The memory that keeping this state costs, beside `other`."""
        pairs = (self.truth, other.truth), (self.costs.boundary_map, other.costs.boundary_map)
        maps = sum(own.nbytes for own, theirs in pairs if own is not None and own is not theirs)
        shared = "seeds", "accepted", "reopened", "labels"
        parts = sum(getattr(self, name).bytes_beyond(getattr(other, name)) for name in shared)
        return _STATE_BYTES + maps + parts


def with_labels_for(labels: Iterable[Label], ids: list[int]) -> LabelTable:
    """`labels`, with a default one for each of `ids` that has none."""
    return LabelTable.of(labels).including(ids)


def adopting(labels: LabelTable, ids: list[int], offered: Iterable[Label]) -> LabelTable:
    """Labels for `ids` too, taking the name and colour on offer for any that is still a default."""
    labels = labels.including(ids)
    return labels.updated(
        replace(default_label(offer.id), name=offer.name, colour=offer.colour)
        for offer in map(checks.label, offered)
        if labels.get(offer.id) == default_label(offer.id)
    )
