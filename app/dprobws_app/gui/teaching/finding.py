"""Find the rest, and the button that offers it once a few objects are marked."""

from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QPushButton

from dprobws.blocks import connected_pieces
from dprobws.image import Picture
from dprobws.session.session import Session
from dprobws.session.state import State
from dprobws.teaching.proposals import ProposalLog
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.keys import key_text
from dprobws_app.gui.widgets import single_shot

if TYPE_CHECKING:
    from dprobws.datasets.completion import Completion

FIND_KEY, APPLY_KEY = "F3", "Shift+F3"
_PAUSE_MS = 300
_FEWEST_OBJECTS = 3
_MOST_LABELS = 20  # Whoever has marked more has seen the offer for long enough.
_MOST_PIXELS = 2_000_000  # SciPy holds the GIL, and so the window, while it looks through them.
_LONGEST_DAB = 3  # A mark that is longer, relative to its width, is a stroke across an area.


class Finding:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._log: ProposalLog | None = None
        self._may_offer = False
        self._judged: State | None = None
        self.offer = QPushButton(f"Find the rest  ({FIND_KEY})")
        self.offer.setObjectName("offer")
        self.offer.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.offer.clicked.connect(self.find)
        self._pause = single_shot(self.offer, _PAUSE_MS, self._judge)
        controller.opened.connect(self._reset)
        controller.changed.connect(self._watch)

    def find(self) -> None:
        controller = self._controller
        was_linked = controller.session.costs.link_similar
        self.offer.hide()

        def work(draft: Session) -> tuple[ProposalLog, "Completion"]:
            from dprobws.datasets.completion import add_the_rest  # It loads scikit-image.

            found = self._log or ProposalLog(draft.picture, "found")
            return found, add_the_rest(draft, found, ProposalLog(draft.picture, "given"))

        def finish(outcome: tuple[ProposalLog, "Completion"]) -> None:
            self._log, completion = outcome
            picture = controller.session.picture
            controller.status_message.emit(_summary(completion, was_linked, picture))

        controller.slow_edits.run("Finding the rest", work, finish)

    def _reset(self) -> None:
        """Work that a file came with was finished by someone, or was proposed."""
        session = self._controller.session
        is_fresh = session.picture.path is None or not session.state.has_work
        self._log, self._may_offer = None, is_fresh and session.state.seeds.count <= _MOST_LABELS
        self.offer.hide()

    def _watch(self) -> None:
        if self._controller.session.state is not self._judged:
            self._pause.start()

    def _judge(self) -> None:
        controller, session = self._controller, self._controller.session
        if session.is_painting:
            return
        self._judged = state = session.state

        def show(helps: bool) -> None:
            if state is controller.session.state:
                self.offer.setVisible(helps and not controller.slow_edits.busy)

        may_offer = self._may_offer and not controller.in_regions
        if self._log or not may_offer or state.seeds.count > _MOST_LABELS:
            show(False)
        else:
            controller.render_worker.submit(partial(_is_counting, state), show)


def _is_counting(state: State) -> bool:
    """Whether several separate objects are marked, with dots or by accepting them."""
    from scipy import ndimage

    if not (state.accepted or state.background is None or state.background in state.seeds):
        return False
    count = len(state.accepted.ids())
    for id in set(state.seeds.ids()) - {state.background}:
        for _, mask in state.seeds.pieces(id):
            if mask.size > _MOST_PIXELS:
                continue
            marks = connected_pieces(mask)
            for number, box in enumerate(ndimage.find_objects(marks), 1):
                own = marks[box] == number
                count += max(own.shape) ** 2 <= _LONGEST_DAB * int(own.sum())
    return count >= _FEWEST_OBJECTS


def _summary(completion: "Completion", was_linked: bool, picture: Picture) -> str:
    added, dropped, total = completion
    parts = [f"Found {added:,} more" if added else "Found no more"]
    if dropped:
        parts.append(f" and dropped {dropped:,}")
    parts.append(f": {total:,} {'object' if total == 1 else 'objects'}." if total else ".")
    if was_linked:
        parts.append(" “Link similar regions” is now off.")
    parts.append(f" After corrections, {FIND_KEY} learns again.")
    if "t" in picture.plane:
        parts.append(f" {key_text('Right')} follows them to the next frame.")
    elif picture.path:
        parts.append(f" {key_text(APPLY_KEY)} does the folder.")
    return "".join(parts)
