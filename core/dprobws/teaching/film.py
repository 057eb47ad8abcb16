"""Following objects through a time series.

A frame that the user has worked on is a key frame, and has a project like any other plane. Every
other frame is computed from the one before it, so nothing else needs to be saved.
"""

import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.images.reading import read_image, read_layout
from dprobws.io.project import open_project
from dprobws.labels import default_label
from dprobws.pipeline.solution import Variant
from dprobws.runtime.progress import step
from dprobws.session.folder import Folder, ProjectInfo
from dprobws.session.home import Home
from dprobws.session.image_record import REFERENCE, Source, file_checksum, file_status
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot
from dprobws.session.state import PixelSize, State
from dprobws.session.storage import read_state
from dprobws.teaching.carrying import carried_state, with_corrections
from dprobws.teaching.proposals import ProposalLog
from dprobws.tiles import LabelTiles

_LONGEST_GAP = 3


class Frame(NamedTuple):
    """One frame, ready to be edited, with the seeds and the ids of the frame before it."""

    session: Session
    home: Home
    carried: LabelTiles | None
    earlier_ids: frozenset[int]


@dataclass(frozen=True, eq=False)
class _KeyFrame:
    state: State
    project: ProjectInfo | None = None

    @property
    def revision(self) -> Hashable:
        return self.project.revision if self.project else self.state


class _Packed:
    """A carried state with its seeds compressed, since a film has one for every frame."""

    def __init__(self, state: State) -> None:
        seeds = state.seeds.read(dtype=state.seeds.dtype)
        self._state = replace(state, seeds=LabelTiles(seeds.shape))
        self.has_objects = bool(set(state.seeds.ids()) - {state.background})
        self._bytes, self._dtype = zlib.compress(seeds.tobytes(), 1), seeds.dtype

    def unpacked(self) -> State:
        seeds = np.frombuffer(zlib.decompress(self._bytes), self._dtype)
        return replace(self._state, seeds=LabelTiles.of(seeds.reshape(self._state.seeds.shape)))


class Film:
    """The frames of the time series that a picture belongs to. Use it from one thread at a time.

    Parameters
    ----------
    picture
        Any frame. Its position along the other axes holds for all frames.
    start
        The work on that frame, in place of any that is saved.
    use_projects
        Whether the projects beside the film are its key frames.
    adjust
        Changes each frame's settings before it is solved.
    variant
        The method whose result is carried on.
    pixel_size
        In place of any that the key frames have.
    """

    def __init__(
        self,
        picture: Picture,
        start: State | None = None,
        use_projects: bool = True,
        adjust: Callable[[Snapshot], Snapshot] = lambda snapshot: snapshot,
        variant: Variant | None = None,
        pixel_size: PixelSize | None = None,
    ) -> None:
        if picture.path is None or "t" not in picture.plane:
            raise InputError(
                "it is no time series; if its planes are frames, say so, as in --axes TYX"
            )
        self.picture, self.path = picture, picture.path
        self.length = read_layout(self.path, picture.plane, picture.axes).stacks.get("t", 1)
        self.variant = variant or Variant()
        self._start, self._use_projects, self._adjust = start, use_projects, adjust
        self._pixel_size = pixel_size
        self._status = file_status(self.path)
        self._checksum = None if picture.files else file_checksum(self.path)
        self._keys: dict[int, _KeyFrame] = {}
        self._listed: Hashable = None
        self._carried: dict[int, _Packed] = {}
        self._last: tuple[int, Snapshot] | None = None

    def holds(self, picture: Picture) -> bool:
        """Whether `picture` is one of these frames, from the file as it still is."""
        same_file = picture.path == self.path and file_status(self.path) == self._status
        return same_file and picture.axes == self.picture.axes and self._is_frame(picture.plane)

    def key_frames(self) -> list[int]:
        """The frames that have saved work, ascending."""
        self._read_keys()
        return sorted(self._keys)

    def frame(self, time: int) -> Frame:
        """A frame with its seeds. This follows the objects through any frames before it."""
        first = min(self.key_frames(), default=time)
        missing = [each for each in range(first + 1, time + 1) if each not in self._carried]
        for position, each in enumerate(missing):
            with step(f"Following the objects to frame {each}", position, len(missing)):
                self._carry_to(each)
        return self._assemble(time)

    def snapshot(self, time: int) -> Snapshot:
        """A frame as it is solved."""
        self.frame(time)
        assert self._last
        return self._last[1]

    def calibrated(self, picture: Picture) -> Picture:
        """A frame with the film's one pixel size: that of the last key frame that has one set."""
        if self._pixel_size:
            return replace(picture, **self._pixel_size._asdict())
        states = (self._keys[time].state for time in sorted(self._keys, reverse=True))
        return next((state.calibrated(picture) for state in states if state.pixel_size), picture)

    def _is_frame(self, plane: dict[str, int]) -> bool:
        return "t" in plane and plane | {"t": 0} == self.picture.plane | {"t": 0}

    def _read(self, time: int) -> Picture:
        if file_status(self.path) != self._status:
            raise InputError(f"{self.path}: it has changed or gone since it was opened")
        return read_image(self.path, self.picture.plane | {"t": time}, self.picture.axes)

    def _carry_to(self, time: int) -> None:
        """A few frames in which everything is lost, such as blank ones, are bridged."""
        earlier = range(time - 1, time - 2 - _LONGEST_GAP, -1)
        source = next(
            (each for each in earlier if each in self._keys or self._carried[each].has_objects),
            time - 1,
        )
        if self._last is None or self._last[0] != source:
            self._assemble(source)
        assert self._last
        state = carried_state(self._last[1], self._read(time), self.variant)
        self._carried[time] = _Packed(state)

    def _assemble(self, time: int) -> Frame:
        picture, key, packed = self._read(time), self._keys.get(time), self._carried.get(time)
        carried = packed.unpacked() if packed else None
        if key and carried:
            corrections = ProposalLog(picture, "followed").corrections(key.state)
            state = with_corrections(carried, key.state, corrections)
        else:
            state = key.state if key else carried or self._empty(picture)
        source = Source(self._status, self._checksum)
        session, home = Session.from_state(picture, self._reserved(state), source), Home(self.path)
        if key and (info := key.project):
            session.mark_saved(session.snapshot(), info.path, info.revision)
            home = Home(self.path, info.path, info.revision, info.image.storage != REFERENCE)
        if carried:
            seeds = carried.seeds
            home.after_write = lambda: ProposalLog(picture, "followed").replace(seeds)
        self._last = time, self._adjust(session.snapshot())
        earlier_ids = frozenset(label.id for label in carried.labels) if carried else frozenset()
        return Frame(session, home, carried.seeds if carried else None, earlier_ids)

    def _empty(self, picture: Picture) -> State:
        """The start of a frame that comes before all work, with the first key frame's settings."""
        if not self._keys:
            return Session(picture).state
        first = self._keys[min(self._keys)].state
        labels = [label for label in first.labels if label.background]
        costs = replace(first.costs, boundary_map=None)
        return State(LabelTiles(first.seeds.shape), labels, costs, first.mu)

    def _reserved(self, state: State) -> State:
        """With a spare label above all key frames' ids, so that a new object reuses none."""
        used = (
            max(tiles.ids(), default=0)
            for key in self._keys.values()
            for tiles in (key.state.seeds, key.state.accepted, key.state.reopened)
        )
        if state.label_table.largest_id >= (largest := max(used, default=0)):
            return state
        return replace(state, labels=state.label_table.updated([default_label(largest + 1)]))

    def _read_keys(self) -> None:
        """Read the projects that have changed, and forget what was computed from them."""
        folder = Folder(self.path.parent)
        listed = [(path, file_status(path)) for path in folder.named_after(self.path)]
        if tuple(listed) == self._listed:
            return
        keys = {}
        for info in folder.matches(self.path) if self._use_projects else ():
            record = info.image
            if self._is_frame(record.plane) and record.spatial_shape == self.picture.spatial_shape:
                keys[record.plane["t"]] = self._key_from(info)
        if self._start:
            keys[self.picture.plane["t"]] = _KeyFrame(self._start)
        old, new = ({(t, key.revision) for t, key in of.items()} for of in (self._keys, keys))
        if old != new:
            changed = min(time for time, _ in old ^ new)
            self._carried = {t: state for t, state in self._carried.items() if t <= changed}
            self._last = None
        self._keys, self._listed = keys, tuple(listed)

    def _key_from(self, info: ProjectInfo) -> _KeyFrame:
        known = self._keys.get(info.image.plane["t"])
        if known and known.revision == info.revision:
            return _KeyFrame(known.state, info)
        with open_project(info.path) as project:
            return _KeyFrame(read_state(project, self.picture), info)
