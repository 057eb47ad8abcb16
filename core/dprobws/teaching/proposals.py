"""Remembering which seeds were proposed, so that the user's corrections can be told from them.

Proposed seeds are ordinary seeds, and a project does not say who made them. So the last few
proposals for a picture are kept in a hidden folder beside its project. Without that record, all
seeds count as the user's own.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.project import field, open_project, write_project
from dprobws.session.folder import Folder
from dprobws.session.runs import decode_runs, encode_runs
from dprobws.session.state import State
from dprobws.tiles import LabelTiles

FOLDER_NAME = ".dprobws-proposals"
Origin = Literal["found", "given", "followed"]
"""Seeds are found by learning from the picture itself, or given by another image or frame.

"followed" holds one proposal: the one that a frame's saved work was made from.
"""

_KEPT = 8
_LEAST_SHARE = 0.1  # With less of a proposal left, it was undone or cleared, and not corrected.


@dataclass(frozen=True, eq=False)
class Corrections:
    """How seeds differ from those that were proposed.

    Attributes
    ----------
    untouched
        The proposed labels whose seeds are exactly as they were.
    deleted
        The proposed labels that have neither seeds nor an object now.
    """

    proposed: NDArray[np.int32]
    untouched: frozenset[int]
    deleted: frozenset[int]

    @classmethod
    def of(cls, state: State, proposal: LabelTiles) -> "Corrections":
        proposed, seeds, ids = proposal.read(), state.seeds.read(), frozenset(proposal.ids())
        differs = proposed != seeds
        touched = np.union1d(proposed[differs], seeds[differs]).tolist()
        deleted = frozenset(id for id in ids if not state.is_used(id))
        return cls(proposed, ids.difference(touched), deleted)


class ProposalLog:
    """The proposals for one picture. One that has no file has them in memory only."""

    def __init__(self, picture: Picture, origin: Origin) -> None:
        self._proposals: list[LabelTiles] = []
        self._path = None
        if picture.path:
            key = json.dumps([picture.path.name, sorted(picture.plane.items()), origin])
            name = hashlib.sha256(key.encode()).hexdigest()[:32]
            self._path = Folder(picture.path.parent).project_folder / FOLDER_NAME / name
            with suppress(InputError), open_project(self._path) as file:
                self._proposals = [
                    decode_runs(file.array(str(number)), picture.spatial_shape)
                    for number in range(min(field(file.manifest, "proposals", int), _KEPT))
                ]

    def add(self, proposal: LabelTiles) -> None:
        """Record a proposal. If that cannot be written, it is still kept in memory."""
        if proposal:
            others = [each for each in self._proposals if not each.equals(proposal)]
            self._keep([proposal, *others][:_KEPT])

    def replace(self, proposal: LabelTiles) -> None:
        """Record a proposal, even an empty one, in place of all others."""
        if len(self._proposals) != 1 or not self._proposals[0].equals(proposal):
            self._keep([proposal])

    def _keep(self, kept: list[LabelTiles]) -> None:
        self._proposals = kept
        if self._path:
            with suppress(InputError, OSError):
                self._path.parent.mkdir(exist_ok=True)
                runs = {str(number): encode_runs(each) for number, each in enumerate(kept)}
                write_project(self._path, {"proposals": len(kept)}, runs)

    def corrections(self, state: State) -> Corrections | None:
        """Against the proposal that the seeds came from: after an undo, that is not the last."""
        seeds, differences = state.seeds.read(), {}
        for proposal in self._proposals:
            proposed = proposal.read()
            is_left = seeds[proposed > 0] == proposed[proposed > 0]
            if is_left.sum() >= _LEAST_SHARE * is_left.size:
                differences[proposal] = np.count_nonzero(seeds != proposed)
        if not differences:
            return None
        return Corrections.of(state, min(differences, key=differences.__getitem__))
