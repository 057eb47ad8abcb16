"""Taking accepted and reopened objects out of a problem, and putting them into its result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import corner
from dprobws.image import Picture
from dprobws.pipeline.solution import REST, Inputs, Repair
from dprobws.result import Probabilities, Result
from dprobws.tiles import SEED_TYPE, LabelTiles, Pixels


@dataclass(frozen=True, eq=False)
class Objects:
    """What is settled before the solve, and the seeds that are left for it."""

    tiles: LabelTiles
    """The accepted objects, and the reopened ones as repaired."""
    seeds: LabelTiles
    background: int | None
    repairs: Sequence[Repair] = ()

    @classmethod
    def of(cls, picture: Picture, inputs: Inputs) -> Objects:
        accepted = inputs.accepted or LabelTiles(inputs.seeds.shape)
        if not inputs.reopened:
            return cls(accepted, inputs.seeds, inputs.background)
        from dprobws.pipeline.repair import repairs

        solved = repairs(picture, inputs)
        repaired = inputs.reopened.written(
            (Pixels(box, np.ones(labels.shape, bool)), np.where(labels == REST, 0, labels))
            for box, labels, *_ in solved
        )
        seeds = inputs.seeds.without(inputs.reopened.ids())
        return cls(accepted.overlaid(repaired), seeds, inputs.background, solved)

    @property
    def needs_solve(self) -> bool:
        """False if there are objects, and all else can only be the background or nothing."""
        return not self.tiles or any(id != self.background for id in self.seeds.ids())

    def added_to(
        self, solved: Result | None, method: str, ids: NDArray[Any] | None, is_preview: bool = False
    ) -> Result:
        """The whole result, from that of the open labels and the objects' `ids` on the same grid.

        `solved` is None if no solve was needed, and `ids` if there are no objects. A preview
        shows repairs without their doubt.
        """
        if ids is None:
            assert solved
            return solved
        solved = solved or _unreached(method, ids.shape)
        open_ids = np.union1d(solved.label_ids, [self.background or 0]).astype(SEED_TYPE)
        open_ids = open_ids[open_ids > 0]
        label_ids = np.union1d(open_ids, np.array(self.tiles.ids(), SEED_TYPE))
        # Pixels that objects cut off from every seed are no object, and so the background.
        certain = ids.astype(SEED_TYPE)
        if self.background:
            np.copyto(certain, self.background, where=(ids == 0) & (solved.labels == 0))
        is_certain = certain != 0

        def rows(position: int | None) -> Probabilities:
            if position is not None:
                id = label_ids[position]
                return np.where(is_certain, certain == id, solved.probability(id)).ravel()
            table = np.zeros((len(label_ids), certain.size), np.float32)
            if len(solved.label_ids):
                own = np.searchsorted(label_ids, solved.label_ids)
                table[own] = np.where(is_certain, 0, solved.probabilities).reshape(len(own), -1)
            places = np.flatnonzero(is_certain)
            table[np.searchsorted(label_ids, certain.take(places)), places] = 1
            return table

        result = replace(
            solved,
            labels=np.where(is_certain, certain, solved.labels).astype(SEED_TYPE, copy=False),
            label_ids=label_ids,
            confidence=np.maximum(solved.confidence, is_certain),
            _rows=rows,
        )
        competing = len(open_ids)
        if self.repairs and method == "dprobws" and not is_preview:
            result = _with_doubt(result, ids, self.repairs)
            competing = max(competing, *(len(repair.ids) for repair in self.repairs))
        # `uncertainty` divides by the logarithm of the number of labels. Leave out accepted ones.
        scale = math.log(max(len(label_ids), 2)) / math.log(max(competing, 2))
        return replace(result, _entropy=result._entropy * np.float32(scale))


def _unreached(method: str, shape: tuple[int, ...]) -> Result:
    """The result of a graph without seeds."""
    zeros = np.zeros(shape, np.float32)
    extras: dict[str, dict[str, Any]] = {
        "forest": {"parents": np.broadcast_to(np.int32(-1), shape), "forest_cost": 0.0},
        "power-watershed": {"tied": np.zeros(shape, bool)},
    }
    labels, no_ids = np.zeros(shape, SEED_TYPE), np.empty(0, SEED_TYPE)
    no_rows = np.empty((0, zeros.size), np.float32)
    return Result(method, labels, no_ids, zeros, zeros, lambda _: no_rows, **extras.get(method, {}))


class _Doubt(NamedTuple):
    """The pixels at which a repair is not certain, as flat indices, and their probabilities."""

    places: NDArray[np.intp]
    sources: NDArray[np.intp]
    """For each, the nearest pixel of no object, whose labels share out `rest`."""
    rest: Probabilities
    own: dict[int, Probabilities]
    """By reopened label."""

    @classmethod
    def of(cls, repair: Repair, object_ids: NDArray[Any]) -> _Doubt:
        from scipy import ndimage

        def flat(points: Any) -> NDArray[np.intp]:
            placed = [at + start for at, start in zip(points, corner(repair.box), strict=True)]
            return np.ravel_multi_index(placed, object_ids.shape)

        doubtful, taken = repair.probabilities.max(0) < 1, object_ids[repair.box] != 0
        own = dict(zip(repair.ids.tolist(), repair.probabilities[:, doubtful], strict=True))
        rest = own.pop(REST, np.zeros(np.count_nonzero(doubtful), np.float32))
        sources = places = flat(np.nonzero(doubtful))
        if not taken.all():
            sources = flat(ndimage.distance_transform_edt(taken, None, False, True)[:, doubtful])
        return cls(places, sources, rest, own)


def _with_doubt(result: Result, object_ids: NDArray[Any], repairs: Sequence[Repair]) -> Result:
    """`result`, in which repaired objects are certain, with the repairs' probabilities."""
    from scipy.special import entr

    doubts = [_Doubt.of(repair, object_ids) for repair in repairs]
    confidence, entropy = result.confidence.copy(), result._entropy.copy()
    for places, sources, rest, own in doubts:
        is_object = object_ids.take(places) != 0
        best = np.max([np.zeros_like(rest), *own.values()], 0)
        confidence.flat[places] = np.where(is_object, best, rest * confidence.take(places))
        entropy.flat[places] = sum(map(entr, [rest, *own.values()])) + rest * entropy.take(sources)

    def rows(position: int | None) -> Probabilities:
        table = result._rows(position)
        wanted = result.label_ids if position is None else result.label_ids[[position]]
        maps = table.reshape(len(wanted), -1)
        for places, sources, rest, own in doubts:
            maps[:, places] = rest * maps[:, sources]
            for id, probability in own.items():
                maps[np.ix_(wanted == id, places)] += probability
        return table

    return replace(result, confidence=confidence, _entropy=entropy, _rows=rows)
