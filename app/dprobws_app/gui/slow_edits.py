"""Edits that may need a solve. They run on a worker, in order, while the user paints on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dprobws.errors import InputError
from dprobws.large_result import object_tiles
from dprobws.pipeline.solution import Variant
from dprobws.session.session import Session
from dprobws.session.state import State
from dprobws.tiles import Pixels
from dprobws_app.gui.worker import Worker


@dataclass(eq=False)
class _Edit:
    """`change` edits a draft of the session, and what it returns goes to `done`."""

    stage: str
    change: Callable[[Session], Any]
    asked_in: State
    done: Callable[[Any], object] | None = None
    accepted_ids: Sequence[int] = ()
    draft: Session | None = None
    """When accepting, the session at the key press. Other edits take it as their turn comes."""
    earlier: list[dict[int, list[Pixels]]] = field(default_factory=list)
    """The regions accepted since `draft` was taken."""


class SlowEdits:
    """`session` gives the window's present session, and `changed` is called after each edit."""

    def __init__(
        self,
        session: Callable[[], Session],
        changed: Callable[[], object],
        failed: Callable[[Exception], object],
    ) -> None:
        self.worker = Worker(failed)
        self._session, self._changed, self._failed = session, changed, failed
        self._edits: list[_Edit] = []
        self._finished: tuple[Session, Any] | None = None
        self._waiting: list[Callable[[], object]] = []

    @property
    def busy(self) -> bool:
        return bool(self._edits)

    @property
    def accepting(self) -> set[int]:
        """The labels that are on their way to being accepted."""
        return {id for edit in self._edits for id in edit.accepted_ids}

    def run(
        self,
        stage: str,
        change: Callable[[Session], Any],
        done: Callable[[Any], object] | None = None,
    ) -> None:
        """Make `change` one undo step. It is made again if the user edits in the meantime."""
        self._add(_Edit(stage, change, self._session().state, done))

    def accept(self, ids: Sequence[int], variant: Variant) -> None:
        """Accept the exact result of the seeds as they are now, whatever is painted next."""
        draft = self._session().draft()
        change = partial(_accept, ids=ids, variant=variant)
        self._add(_Edit("Accepting", change, draft.state, None, ids, draft))

    def take_back(self) -> Sequence[int] | None:
        """Drop the newest edit if the user has made none since, and give the ids it accepted."""
        if not self._edits or self._edits[-1].asked_in is not self._session().state:
            return None
        ids = self._edits.pop().accepted_ids
        if not self._edits:
            self.cancel()
        return ids

    def cancel(self) -> None:
        self._edits, self._finished, self._waiting = [], None, []
        self.worker.cancel()

    def when_done(self, then: Callable[[], object]) -> None:
        """Call `then` once every edit is in the session, and never if one fails or is cancelled."""
        if self._edits:
            self._waiting.append(then)
        else:
            then()

    def _add(self, edit: _Edit) -> None:
        self._edits.append(edit)
        if len(self._edits) == 1:
            self._start()

    def _start(self) -> None:
        edit = self._edits[0]
        draft = edit.draft or self._session().draft()

        def work() -> tuple[Session, Any]:
            for regions in edit.earlier:
                draft.accept_regions(regions)
            return draft, edit.change(draft)

        self.worker.submit(work, self._arrive, edit.stage, self._fail)

    def _arrive(self, finished: tuple[Session, Any]) -> None:
        self._finished = finished
        self.commit()

    def commit(self) -> None:
        """Take over a finished edit, unless that would cut a stroke in two: then call again."""
        session = self._session()
        if self._finished is None or session.is_painting:
            return
        (draft, outcome), self._finished = self._finished, None
        edit, before = self._edits[0], session.state
        if not session.apply(draft):
            if edit.draft:  # The regions stand, and only have to enter the present state.
                edit.draft, edit.earlier, edit.change = None, [], partial(_enter, regions=outcome)
            self._start()
            return
        del self._edits[0]
        for later in self._edits:
            if edit.accepted_ids and later.draft:
                later.earlier.append(outcome)
            if later.asked_in is before:
                later.asked_in = session.state
        if self._edits:
            self._start()
        if edit.done:
            edit.done(outcome)
        self._changed()
        while self._waiting and not self._edits:
            self._waiting.pop(0)()

    def _fail(self, error: Exception) -> None:
        del self._edits[0]
        self._waiting.clear()
        if self._edits:
            self._session().finish_stroke()
            self._start()
        self._changed()
        self._failed(error)


def _accept(draft: Session, ids: Sequence[int], variant: Variant) -> dict[int, list[Pixels]]:
    snapshot = draft.snapshot()
    if len(ids) == 1:
        regions = {id: region for id in ids if (region := snapshot.region(id, variant))}
    else:  # In tiles, finding a label's pixels does not take a pass over the picture.
        tiles = object_tiles(snapshot.solve(variant).result, list(ids))
        regions = {id: tiles.pieces(id) for id in ids if id in tiles}
    if not regions:
        raise InputError("Nothing is left of this object. Paint on it, or delete it.")
    return _enter(draft, regions)


def _enter(draft: Session, regions: dict[int, list[Pixels]]) -> dict[int, list[Pixels]]:
    draft.accept_regions(regions)
    return regions
