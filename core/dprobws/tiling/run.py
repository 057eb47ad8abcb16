"""A whole run: solve every tile, join their objects, and write the outputs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import psutil
from numpy.typing import NDArray

import dprobws
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.atomic import atomic_file
from dprobws.io.export.formats import ZARR, suffix_of
from dprobws.io.export.measurements import Columns
from dprobws.io.export.ome_zarr import LabelStore
from dprobws.io.export.writing import check_destination
from dprobws.io.tables.spreadsheet import append_columns, write_columns
from dprobws.result import check_method
from dprobws.runtime.memory import require_memory
from dprobws.runtime.threads import thread_count
from dprobws.teaching.recipe import Recipe
from dprobws.tiling.joining import NO_PAIRS, Numbering, find_pairs
from dprobws.tiling.layout import BYTES_PER_WORKER, CHUNK_SLICES, SMALLEST_TILE, Layout
from dprobws.tiling.sampling import sample_pieces
from dprobws.tiling.schedulers import Scheduler, on_cluster, on_threads
from dprobws.tiling.solving import TileSolver, TileSummary, reader
from dprobws.tiling.work_folder import WorkFolder
from dprobws.tiling.writing import measure_boundaries, table_parts, write_tile

# By default, the workers together take at most this share of the free memory.
_MEMORY_SHARE = 0.5


@dataclass(frozen=True)
class TileOptions:
    """As the arguments of `segment_in_tiles`."""

    method: str = "dprobws"
    tile: int | None = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_method(self.method)
        for name, least in ("tile", SMALLEST_TILE), ("workers", 1):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")


class TiledRun:
    """One image's tiles, once they are solved and joined. `solved` makes one."""

    def __init__(
        self, picture: Picture, solver: TileSolver, folder: WorkFolder, schedule: Scheduler
    ) -> None:
        self._picture, self._solver, self._layout = picture, solver, solver.layout
        self._folder, self._schedule = folder, schedule
        self._areas, self._has_boundaries = solver.recipe.teacher.areas, False
        self._summaries = self._solve()
        self._numbering = self._join()

    @property
    def object_count(self) -> int:
        return self._numbering.object_count

    @property
    def tile_count(self) -> int:
        return len(self._layout)

    @property
    def resumed_tiles(self) -> int:
        return sum(one.is_resumed for one in self._summaries)

    @property
    def doubt(self) -> float:
        """The tiles' mean, in which each counts by its objects."""
        counts, doubts, _ = zip(*self._summaries, strict=True)
        return float(np.average(doubts, weights=counts if any(counts) else None))

    def write_labels(self, store: LabelStore) -> None:
        layout, lookup = self._layout, self._numbering.lookup
        self._each_tile(
            "Writing the labels",
            lambda tile: partial(write_tile, tile, layout, self._folder, lookup(tile), store),
        )
        for level in range(1, store.level_count):
            smaller = replace(layout, shape=store.shape_at(level))
            tasks = (partial(store.reduce, smaller.box(at), level) for at in range(len(smaller)))
            self._schedule(f"Building level {level} of the pyramid", tasks, len(smaller))
        store.finish(self._areas)

    def write_table(
        self,
        file: BinaryIO,
        extend: Callable[[Columns, NDArray[Any]], Columns] | None = None,
        is_ascii: bool = True,
    ) -> None:
        """`extend` is given each part of the table with its doubts, and may add columns.

        `is_ascii` says whether the text in those is.
        """
        if not self._has_boundaries:
            self._each_tile("Measuring outlines", self._boundary_task)
            self._has_boundaries = True
        teacher = self._solver.recipe.teacher
        labels = (*teacher.areas, *(teacher.matcher.labels if teacher.matcher else ()))
        texts = [f"{label.name}{label.class_name}" for label in labels]
        parts = table_parts(self._folder, self._numbering, self._picture, self._areas)
        tables = (extend(*part) if extend else part[0] for part in parts)
        write_columns(file, next(tables), is_ascii and all(map(str.isascii, texts)))
        for columns in tables:
            append_columns(file, columns)

    def _solve(self) -> list[TileSummary]:
        solver, checksum = self._solver, self._solver.checksum()

        def task(tile: int) -> Callable[[], TileSummary]:
            read = reader(self._picture, self._layout.window(tile))
            return partial(solver.solve, tile, read, self._folder, checksum)

        return self._each_tile(f"Segmenting {len(self._layout):,} tile(s)", task)

    def _join(self) -> Numbering:
        counts = [one.object_count for one in self._summaries]
        tiles = np.flatnonzero(counts).tolist()
        shared = self._layout, self._folder, len(self._areas)
        tasks = (partial(find_pairs, tile, *shared) for tile in tiles)
        pairs = np.concatenate([NO_PAIRS, *self._schedule("Joining objects", tasks, len(tiles))])
        return Numbering.of(self._solver.recipe.teacher, counts, pairs)

    def _boundary_task(self, tile: int) -> Callable[[], None]:
        layout, spacing = self._layout, self._picture.spacing
        lookups = {at: self._numbering.lookup(at) for at in (tile, *layout.neighbours(tile))}
        return partial(measure_boundaries, tile, layout, self._folder, lookups, spacing)

    def _each_tile(self, stage: str, task: Callable[[int], Callable[[], Any]]) -> list[Any]:
        return self._schedule(stage, map(task, range(len(self._layout))), len(self._layout))


@contextmanager
def solved(
    picture: Picture,
    recipe: Recipe,
    outputs: Sequence[Path],
    options: TileOptions,
    inputs: Iterable[Path] = (),
    derived: bool = False,
) -> Iterator[TiledRun]:
    """Write `outputs`, which all `takes_tiles`. The block may then write more from the same run.

    The solved tiles stay beside the first output until the block succeeds.
    """
    inputs = [*inputs, *filter(None, (picture.path, *picture.files))]
    for path in outputs:
        check_destination(path, inputs, derived=derived)
    layout = Layout.of(picture, recipe.teacher, options.tile)
    folder, address = WorkFolder.beside(outputs[0].resolve()), options.scheduler
    with ExitStack() as stack:
        stack.enter_context(folder.claimed())
        stores = []
        for path in (path for path in outputs if suffix_of(path) in ZARR):
            store = LabelStore.create(
                path, picture, chunk=layout.chunk, depth=CHUNK_SLICES, inputs=inputs
            )
            stack.callback(store.discard)
            stores.append(store)
        schedule = stack.enter_context(
            on_cluster(address) if address else on_threads(_worker_count(layout, options.workers))
        )
        solver = tile_solver(picture, recipe, options.method, layout)
        run = TiledRun(picture, solver, folder, schedule)
        for store in stores:
            run.write_labels(store)
        for path in (path for path in outputs if suffix_of(path) not in ZARR):
            with atomic_file(path, inputs, derived=derived) as file:
                run.write_table(file)
        yield run


def tile_solver(picture: Picture, recipe: Recipe, method: str, layout: Layout) -> TileSolver:
    normalisation = recipe.teacher.normalisation(sample_pieces(picture, layout))
    calibration = picture.spacing, picture.unit
    return TileSolver(recipe, method, layout, normalisation, *calibration, dprobws.__version__)


def _worker_count(layout: Layout, wanted: int | None) -> int:
    each, pixels = layout.tile_bytes, layout.window_pixels
    budget = min(
        _MEMORY_SHARE * psutil.virtual_memory().available, BYTES_PER_WORKER * thread_count()
    )
    count = min(wanted or max(min(thread_count(), int(budget / each)), 1), len(layout))
    require_memory(count * each, count * pixels, f"Segmenting {count} tile(s) at a time")
    return count
