"""What the commands on objects do: accept, reopen, merge, split, delete and fill holes."""

from functools import partial

from dprobws.pipeline.solution import Variant
from dprobws.session.session import Session
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.keys import key_text
from dprobws_app.gui.tools import Tool, Tools


class ObjectEditing:
    def __init__(self, controller: Controller, tools: Tools) -> None:
        self._controller, self._tools = controller, tools
        self._say = controller.status_message.emit

    @property
    def selected(self) -> list[int]:
        """The selected labels that are objects."""
        return list(filter(self._controller.session.state.is_object, self._controller.selection))

    def finish(self) -> None:
        """Enter: split by the dots, or else accept the object in hand. Then start the next."""
        controller, tools = self._controller, self._tools
        if tools.tool in (Tool.BOX, Tool.LASSO) and controller.slow_edits.busy:
            controller.slow_edits.when_done(self.finish)
            return
        controller.session.finish_stroke()
        state, under_way = controller.session.state, controller.slow_edits.accepting

        def is_open(id: int) -> bool:
            return state.is_open_object(id) and id not in under_way

        left = list(filter(is_open, state.open_objects))
        if tools.tool is Tool.SPLIT:
            self._split()
        elif tools.label_per_click or len(left) <= 1:
            self._accept(left)
        elif chosen := list(filter(is_open, controller.selection)):
            self._accept(chosen)
        elif recent := controller.recent_label(is_open):
            self._accept([recent])
        else:
            self._say(f"Select the object to accept, or press {key_text('Shift+Return')} for all.")

    def accept_all(self) -> None:
        controller = self._controller
        controller.session.finish_stroke()
        under_way = controller.slow_edits.accepting
        self._accept([id for id in controller.session.state.open_objects if id not in under_way])

    def reopen(self) -> None:
        if label := self._controller.label:
            self._tools.choose(Tool.BRUSH)
            self._controller.edit(Session.reopen, label.id)

    def merge(self) -> None:
        controller, ids = self._controller, self.selected
        if len(ids) < 2:
            return

        def tell(_: object) -> None:
            self._say(f"Merged {len(ids):,} objects into object {ids[0]}.")

        controller.slow_edits.run("Merging", partial(Session.merge, labels=ids), tell)
        controller.select_label(ids[0])

    def delete(self, ids: list[int] | None = None) -> None:
        """By default the selected labels."""
        controller, state = self._controller, self._controller.session.state
        ids = list(filter(state.label_table.get, controller.selection if ids is None else ids))
        if not ids:
            return
        controller.session.delete_labels(ids)
        if state.accepted or state.reopened:
            controller.start_next_object()
            self._say(f"Deleted {counted(len(ids))}. {key_text('Ctrl+Z')} undoes it.")
        else:
            controller.select_labels(controller.selection[:1])

    def fill_holes(self) -> None:
        """Those of the selected accepted objects or, if there are none, of all."""
        ids = list(filter(self._controller.session.is_accepted, self._controller.selection))
        where = "the selection" if ids else "all accepted objects"

        def fill(draft: Session) -> bool:
            before = draft.state
            draft.fill_holes(ids or None)
            return draft.state is not before

        def tell(found: bool) -> None:
            self._say(f"Filled the holes in {where}." if found else f"No holes in {where}.")

        self._controller.slow_edits.run("Filling holes", fill, tell)

    def escape(self) -> None:
        """Step back: from a stroke or dots, from a tool for objects, and from a selected object."""
        controller, tools = self._controller, self._tools
        if controller.session.is_painting or tools.lasso:
            tools.cancel()
        elif tools.tool in (Tool.SPLIT, Tool.PIXELS):
            tools.choose(Tool.BRUSH)
        elif controller.label and controller.session.is_accepted(controller.label.id):
            controller.start_next_object()

    def _accept(self, ids: list[int]) -> None:
        controller, session = self._controller, self._controller.session
        state = session.state
        if not ids:
            if state.accepted:
                controller.start_next_object()
            else:
                self._say("Paint a stroke on an object first.")
        elif not state.background and not state.accepted and state.seeds.count == 1:
            # A single label fills the whole picture.
            self._say("No label is the background. Select one for it, and press G.")
        else:
            variant = controller.views[0].variant if controller.views else Variant()
            controller.slow_edits.accept(ids, variant)
            controller.start_next_object(session.label(ids[0]))

    def _split(self) -> None:
        controller, dots = self._controller, self._tools.dots
        if len(dots) < 2 or not (id := controller.session.state.accepted.at(dots[0])):
            self._say("Click once in each part of an accepted object first.")
            return

        def tell(ids: list[int]) -> None:
            if controller.selection[0] in ids[1:]:  # A part took the next object's id.
                controller.start_next_object()
            self._say(f"Split object {id} into {', '.join(map(str, ids))}.")

        self._tools.choose(Tool.BRUSH)
        controller.slow_edits.run("Splitting", lambda draft: draft.split(id, dots), tell)


def counted(count: int) -> str:
    return "1 object" if count == 1 else f"{count:,} objects"
