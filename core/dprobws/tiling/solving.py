"""Segmenting one tile."""

import hashlib
import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

import dprobws
from dprobws.boxes import Box, box_shape, corner, overlap, whole_box
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.export.region_measures import RegionMeasures
from dprobws.labels import class_of
from dprobws.pipeline.pipeline import Pipeline
from dprobws.pipeline.solution import Variant
from dprobws.rendering.lookup import look_up
from dprobws.teaching.brightness import Normalisation
from dprobws.teaching.recipe import Recipe
from dprobws.teaching.teacher import Proposal
from dprobws.tiling.layout import Layout
from dprobws.tiling.work_folder import SolvedTile, WorkFolder


class TileSummary(NamedTuple):
    object_count: int
    doubt: float
    is_resumed: bool


@dataclass(frozen=True, eq=False)
class TileSolver:
    """All that a tile's result depends on, beside its pixels."""

    recipe: Recipe
    method: str
    layout: Layout
    normalisation: Normalisation
    spacing: tuple[float, ...] | None
    unit: str | None
    version: str

    def checksum(self) -> str:
        data = io.BytesIO()
        _ValuePickler(data).dump(self)
        return hashlib.sha256(data.getvalue()).hexdigest()

    def solve(
        self, tile: int, read: Callable[[], Picture], folder: WorkFolder, checksum: str
    ) -> TileSummary:
        """Save the tile, unless it is there from the same pixels and the same solver `checksum`."""
        if self.version != dprobws.__version__:
            raise InputError(f"a worker has dprobws {dprobws.__version__}, not {self.version}")
        if not folder.path.is_dir():
            raise InputError(f"a worker cannot see {folder.path}: it needs the same paths")
        picture = read()
        checksum += picture.fingerprint()
        earlier = folder.finished(tile, checksum)
        solved = earlier or self._solve_and_save(tile, picture, folder, checksum)
        return TileSummary(len(solved.doubts), float(solved.doubt), earlier is not None)

    def _solve_and_save(
        self, tile: int, picture: Picture, folder: WorkFolder, checksum: str
    ) -> SolvedTile:
        window, box = self.layout.window(tile), self.layout.box(tile)
        proposal, ids, confidence = self._segment(picture, corner(window))
        own, compared = overlap(window, box), overlap(window, self.layout.compared(tile))
        present = set(np.unique(ids[own]).tolist())
        objects = [one for one in proposal.objects if one.id in present]
        kept = [*(area.id for area in self.recipe.teacher.areas), *(one.id for one in objects)]
        numbers = {id: number for number, id in enumerate(kept, 1)}
        labels = look_up(ids, numbers, np.min_scalar_type(len(kept)))
        solved = SolvedTile(
            np.array(checksum),
            labels[compared],
            np.array([class_of(one.like) or "" for one in objects], str),
            np.array([1 - one.confidence for one in objects], float),
            np.array(1 - proposal.confidence),
        )
        measures = RegionMeasures.of(labels[own], picture.cropped(own), confidence[own])
        folder.save(tile, solved, measures.moved(corner(box)))
        return solved

    def _segment(
        self, picture: Picture, origin: tuple[int, ...]
    ) -> tuple[Proposal, NDArray[Any], NDArray[Any]]:
        """A window's seeds, ids and confidence."""
        shape, teacher = picture.spatial_shape, self.recipe.teacher
        small = tuple(map(min, shape, self.layout.margin))
        if small != shape and _is_constant(picture):  # Solving one corner is enough.
            proposal, ids, _ = self._segment(picture.cropped(whole_box(small)), origin)
            if ids.min() == ids.max():
                return proposal, *_filled(shape, ids.flat[0])
        proposal = teacher.propose(picture, self.normalisation, origin)
        if not proposal.objects:
            seeded = np.unique(proposal.seeds[proposal.seeds > 0]).tolist()
            if len(seeded) < 2:
                return proposal, *_filled(shape, (seeded or [teacher.background.id])[0])
        inputs = self.recipe.state(proposal).inputs
        result = Pipeline(picture).solve(inputs, Variant(self.method)).result
        return proposal, result.labels, result.confidence


def reader(picture: Picture, window: Box) -> Callable[[], Picture]:
    """Reads a window on any worker. Of an image in memory, only that window is sent there."""
    if picture.is_in_memory:
        picture = replace(picture, pixels=picture.pixels[window])
        window = whole_box(box_shape(window))
    return partial(picture.cropped, window)


def _is_constant(picture: Picture) -> bool:
    values = picture.channels
    first = values[(0,) * (values.ndim - 1)]
    return np.array_equal(values, np.broadcast_to(first, values.shape), equal_nan=True)


def _filled(shape: tuple[int, ...], id: int) -> tuple[NDArray[Any], NDArray[Any]]:
    return np.full(shape, id, np.int32), np.ones(shape, np.float32)


class _ValuePickler(pickle.Pickler):
    """Gives equal bytes for equal values, in any process. They are hashed, and never loaded."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fast = True  # Without the memo, equal values give equal bytes.

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, KDTree):  # Its own state holds memory addresses.
            return KDTree, (value.data,)
        return NotImplemented
