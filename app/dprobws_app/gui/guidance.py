"""The lines above the panels: what a click or key does now, and lasting notices."""

from PyQt6.QtWidgets import QVBoxLayout, QWidget

from dprobws.session.snapshot import Snapshot
from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.keys import gesture_text, key_text
from dprobws_app.gui.objects.editing import counted
from dprobws_app.gui.tools import Tool, Tools
from dprobws_app.gui.widgets import Note, button_for, row_of

_MANY_OBJECTS = 8  # With this many open, the user is counting, and not accepting one by one.


class Guidance(QWidget):
    def __init__(self, controller: Controller, tools: Tools, actions: Actions) -> None:
        super().__init__()
        self._controller, self._tools = controller, tools
        self.advice, self.notice = Note(), Note(wrap=True)
        self.advice.setObjectName("advice")
        self.notice.setObjectName("")
        self._notice_row = row_of(self.notice, button_for(actions["recompute"]))
        self._notice_row.setObjectName("notice")
        self._notice_row.setContentsMargins(8, 2, 4, 2)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for row in self._notice_row, self.advice:
            column.addWidget(row)
            row.hide()
        controller.changed.connect(self._sync)

    def _sync(self) -> None:
        controller = self._controller
        if controller.session.is_painting:  # The picture must not move under the brush.
            return
        self.notice.setText(saved_labels_notice(controller.session.snapshot()))
        self._notice_row.setVisible(bool(self.notice.text()))
        self.advice.setVisible(controller.shows_objects)
        self.advice.setText(advice(controller, self._tools))


def saved_labels_notice(snapshot: Snapshot) -> str:
    if not (differences := snapshot.saved_differences()):
        return ""
    if count := max(count or 0 for count in differences.values()):
        detail = f"Recomputing, or a new stroke, may change {count:,} pixels."
    else:
        detail = "They cannot be recomputed here, so they have no probabilities."
    return f"These are the labels that you saved. {detail}"


def advice(controller: Controller, tools: Tools) -> str:
    state, label = controller.session.state, controller.label
    if tools.tool is Tool.SPLIT:
        if len(tools.dots) < 2:
            return "Click once in each part of the object. Esc cancels."
        return f"Enter splits it in {len(tools.dots)}. A right click takes a dot back."
    if len(controller.selection) > 1:
        return (
            f"{counted(len(controller.selection))} are selected. M merges them; Del deletes them."
        )
    if tools.tool is Tool.PIXELS:
        if label and label.id in state.accepted:
            return f"Drag to add pixels to object {label.id}; right-drag to remove them. Esc ends."
        return "Click an object to change its pixels, or paint a new one. Esc ends."
    if label and label.id in state.accepted:
        return (
            f"Object {label.id}: drag out of it to add, right-drag to take away. K splits it. "
            f"{gesture_text('Shift', 'click')} selects more. Esc lets go."
        )
    if label and label.id in state.reopened:
        return f"Repairing object {label.id}: drag to add, right-drag to take away. Enter accepts."
    if len(state.open_objects) >= _MANY_OBJECTS:
        return "N and a click add an object. I selects the one under the pointer; Del deletes it."
    if label and label.background:
        return "Paint on what is not the object. X goes back to the object, and Enter accepts it."
    if label and label.id in state.seeds:
        return "Enter accepts it. Where it takes too much, press 0 (background) and paint there."
    if state.costs.uses_network:
        which = "the next" if state.accepted else "an"
        return f"Click {which} object, or drag a box ({key_text('Ctrl+B')}). Enter accepts it."
    if state.accepted:
        return "Paint a stroke on the next object, or click an accepted one to change it."
    if controller.in_regions:
        return "Zoom in, and paint a stroke on an object. Enter accepts it and starts the next."
    return "Paint a stroke on an object, and press Enter. To count, click a few and press F3."
