"""A session frozen at one moment, which any thread may solve or save while editing goes on."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import Box, checked_box
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.atomic import check_output
from dprobws.large_result import object_tiles
from dprobws.pipeline.pipeline import Pipeline, result_key
from dprobws.pipeline.solution import Inputs, Solution, Variant
from dprobws.plane import Plane
from dprobws.runtime.cache import cached_property
from dprobws.session.image_record import Source, describe_image
from dprobws.session.saved_results import SOLVE_FAILURES, VARIANTS, SavedResults
from dprobws.session.state import State
from dprobws.session.storage import write_work
from dprobws.tiles import Pixels

if TYPE_CHECKING:
    from dprobws.graph import Graph


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Taking one copies no pixels. Snapshots of one session share their solved work."""

    picture: Picture
    state: State
    pipeline: Pipeline
    source: Source = field(default_factory=Source)

    @cached_property
    def seeds(self) -> NDArray[np.int32]:
        """Read-only, and built on first use."""
        seeds = self.state.seeds.read()
        seeds.flags.writeable = False
        return seeds

    @property
    def in_regions(self) -> bool:
        """Whether the picture is too large to solve whole, so that results are `LargeResult`s."""
        return self.pipeline.in_regions

    @cached_property
    def inputs(self) -> Inputs:
        return self.state.inputs

    @cached_property
    def _saved(self) -> dict[Variant, SavedResults]:
        """The variants whose saved labels still apply."""
        saved = self.state.saved_results
        return dict.fromkeys(saved.valid_for(self.inputs), saved) if saved else {}

    def key(self, variant: Variant) -> Hashable:
        """Equal between two snapshots only if `variant` has the same result in both."""
        return result_key(self.inputs, variant), variant in self._saved, self.pipeline

    def prepare(self) -> None:
        """Do the work that needs no seeds. Raises `InputError` if the picture is too large."""
        with suppress(*(SOLVE_FAILURES if self._saved else ())):
            self.pipeline.warm_up(self.state.costs)

    def solve(self, variant: Variant) -> Solution:
        """The exact result, with the saved labels while they apply. It can be cancelled."""

        def solve_whole() -> Solution:
            if self.in_regions:
                raise InputError("the saved labels were solved whole")
            return self.pipeline.solve(self.inputs, variant)

        if saved := self._saved.get(variant):
            return saved.solve(variant, solve_whole)
        return self.pipeline.solve(self.inputs, variant)

    def cached(self, variant: Variant) -> Solution | None:
        """What `solve` would return, if it has been computed. This never waits."""
        if saved := self._saved.get(variant):
            return saved.cached(variant)
        return self.pipeline.cached(self.inputs, variant)

    def exact_labels(self) -> dict[Variant, NDArray[Any]]:
        """The labels of every variant that has been solved whole, or saved. This never waits."""
        solved = {variant: self.cached(variant) for variant in VARIANTS if not self.in_regions}
        labels = {variant: found.result.labels for variant, found in solved.items() if found}
        return labels | {variant: saved.labels[variant] for variant, saved in self._saved.items()}

    def region(self, label: int, variant: Variant) -> list[Pixels]:
        """A label's pixels in the exact result, in pieces. An object's need no whole solve."""
        state = self.state
        if label in state.accepted:
            return state.accepted.pieces(label)
        if label in state.reopened and variant not in self._saved:
            return self.pipeline.objects(self.inputs).tiles.pieces(label)
        if not state.is_used(label):
            return []
        result = self.solve(variant).result
        if self.in_regions:
            return object_tiles(result, [label]).pieces(label)
        mask = result.labels == label
        return [Pixels.of(mask)] if mask.any() else []

    def saved_differences(self) -> dict[Variant, int | None]:
        """In how many pixels saved labels differ from a fresh solve; None if that solve failed.

        Variants that agree, or have not been solved yet, are left out.
        """
        return {
            variant: saved.differences[variant]
            for variant, saved in self._saved.items()
            if saved.differences.get(variant, 0) != 0
        }

    def preview(
        self,
        variant: Variant,
        plane: Plane | None = None,
        region: Box | None = None,
        coarse: bool = False,
    ) -> Solution:
        """A quick result; see `Pipeline.preview`."""
        if region is not None and plane is not None:
            raise InputError("give a plane or a region, not both: a region may be one slice thick")
        box = None if region is None else checked_box(region, self.picture.spatial_shape)
        return self.pipeline.preview(self.inputs, variant, plane, box, coarse)

    def saved_preview(self, variant: Variant) -> Solution | None:
        """The saved labels without their probabilities, if they still apply."""
        saved = self._saved.get(variant)
        return saved.alone(variant, is_preview=True) if saved else None

    def graph(self, directed: bool = True) -> Graph:
        """The graph that `solve` solves."""
        return self.pipeline.graph(self.inputs, directed)

    def save(
        self,
        path: str | Path,
        expected: str | None = None,
        embed: bool = True,
        *,
        folder: Path | None = None,
        **notes: Any,
    ) -> str:
        """Write a project file, and return its revision for `Session.mark_saved`.

        Parameters
        ----------
        expected
            The revision that a file at `path` must have to be replaced. None replaces any file.
        embed
            Whether to store the image itself, or else a reference to its file. An image that is
            not in memory is never stored.
        folder
            Where a reference counts from, if not from the project's own folder.
        notes
            More entries for the manifest.
        """
        picture, path = self.picture, Path(path)
        check_output(path, filter(None, (picture.path, *picture.files)))
        image = describe_image(picture, self.source, folder or path.resolve().parent, embed)
        # With only accepted objects and a background, the labels follow from those in any release.
        state = self.state
        is_open = state.reopened or set(state.seeds.ids()) - {state.background}
        results = self.exact_labels() if is_open or not state.accepted else {}
        return write_work(
            path, image, state, results, self.in_regions and not results, expected, notes
        )
