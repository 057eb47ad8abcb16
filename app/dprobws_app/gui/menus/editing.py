"""The Edit menu, and the keys that are in no menu."""

import sys
from collections.abc import Callable
from functools import partial

from PyQt6.QtWidgets import QApplication

from dprobws.session.session import Session
from dprobws_app.gui.actions import Command, Entry, Group
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.documents.exchange import Exchange
from dprobws_app.gui.documents.opening import Opening
from dprobws_app.gui.menus.kinds import on_picture, tool_command
from dprobws_app.gui.objects.classes import Classes
from dprobws_app.gui.objects.editing import ObjectEditing
from dprobws_app.gui.panels.grid import PanelGrid
from dprobws_app.gui.refusals import needs_all_pixels
from dprobws_app.gui.sidebar.labels import LabelList
from dprobws_app.gui.tools import Tool, Tools

# Mac keyboards have a "delete" key, which Qt calls Backspace.
_DELETE_KEYS = "Backspace Del" if sys.platform == "darwin" else "Del"


def edit_menu(
    controller: Controller,
    tools: Tools,
    grid: PanelGrid,
    opening: Opening,
    exchange: Exchange,
    labels: list[Entry],
) -> list[Entry]:
    def paste() -> None:
        if clipboard := QApplication.clipboard():
            opening.open_dropped(clipboard.mimeData())

    of_cut_out = partial(
        Command,
        enabled=lambda: controller.session.state.has_work and not controller.plane,
        refusal=partial(needs_all_pixels, controller),
    )
    copy = exchange.copy_cut_out
    return [
        Command(
            "undo",
            "&Undo",
            controller.undo,
            "Ctrl+Z",
            "undo",
            enabled=lambda: controller.session.history.undo_title or controller.slow_edits.busy,
        ),
        Command(
            "redo",
            "&Redo",
            partial(controller.edit, Session.redo),
            "Ctrl+Shift+Z Ctrl+Y",
            "redo",
            enabled=lambda: controller.session.history.redo_title,
        ),
        None,
        of_cut_out("copy", "&Copy cut-out", lambda: copy(grid.method), "Ctrl+C"),
        of_cut_out(
            "copy hard",
            "Copy with a &hard edge",
            lambda: copy(grid.method, soft=False),
            "Ctrl+Shift+C",
        ),
        Command("paste", "&Paste image", paste, "Ctrl+V"),
        None,
        Group("Tools", _tools_menu(tools)),
        Group("Labels", labels),
        Group("Solving", _solving_menu(controller)),
        None,
        Command(
            "clear",
            "Clear &all seeds",
            partial(controller.edit, Session.clear_seeds),
            enabled=lambda: controller.session.state.seeds,
        ),
    ]


def _tools_menu(tools: Tools) -> list[Entry]:
    return [
        *(tool_command(tools, tool) for tool in (Tool.BRUSH, Tool.ERASER, Tool.LASSO, Tool.BOX)),
        None,
        Command("larger", "L&arger brush", partial(tools.grow, 1), "] ."),
        Command("smaller", "S&maller brush", partial(tools.grow, -1), "[ ,"),
    ]


def _solving_menu(controller: Controller) -> list[Entry]:
    solver = controller.solver
    return [
        Command(
            "live",
            "&Live solving",
            lambda: controller.set_live(not solver.live),
            "L",
            "flash-outline",
            tip="Solve after every edit",
            checked=lambda: solver.live,
        ),
        Command("solve", "&Solve now", partial(solver.override, True), "F5"),
        Command("cancel", "&Cancel", controller.cancel, "Ctrl+."),
    ]


def labels_menu(
    controller: Controller, tools: Tools, label_list: LabelList, editing: ObjectEditing
) -> list[Entry]:
    of_label = partial(Command, enabled=lambda: controller.is_open and controller.label)

    def selected(change: Callable[[Session, int], object]) -> Callable[[], object]:
        return lambda: controller.edit_label(controller.label, change) if controller.label else None

    hide = selected(lambda session, id: session.show_label(id, not session.label(id).visible))
    mark = selected(
        lambda session, id: session.set_background(None if session.label(id).background else id)
    )
    clear = selected(Session.clear_seeds)

    def why_not_background() -> str:
        state, label = controller.session.state, controller.label
        if label and (label.id in state.accepted or label.id in state.reopened):
            return "An accepted object cannot be the background. Delete it, and its pixels will be."
        return ""

    return [
        on_picture(controller)("add label", "&Add a label", controller.add_label, "N", "plus"),
        Command("swap", "&Swap the last two", controller.swap_labels, "X"),
        Command(
            "label per click",
            "&New label at each click",
            lambda: tools.set_label_per_click(not tools.label_per_click),
            "C",
            tip="For counting: each click starts another object like the selected one",
            checked=lambda: tools.label_per_click,
        ),
        None,
        of_label("rename", "&Rename", label_list.rename, "F2", "pencil-outline"),
        of_label("recolour", "Change &colour…", label_list.recolour, icon="palette-outline"),
        of_label(
            "hide",
            "&Hide",
            hide,
            "H",
            checked=lambda: controller.label and not controller.label.visible,
        ),
        of_label(
            "background",
            "Mark as &background",
            mark,
            "G",
            "checkerboard",
            tip="Mark as background: exports write it as 0, and cut-outs leave it clear",
            checked=lambda: controller.label and controller.label.background,
            refusal=why_not_background,
        ),
        of_label("clear label", "Clear its s&eeds", clear),
        of_label("delete", "&Delete", editing.delete, _DELETE_KEYS, "trash-can-outline"),
    ]


def unlisted_commands(
    controller: Controller, tools: Tools, grid: PanelGrid, editing: ObjectEditing, classes: Classes
) -> list[Command]:
    """Keys that have no item in a menu."""

    def select(number: int) -> None:
        """The class at this place; without classes, the label with this id or at this place."""
        labels = controller.session.state.label_table
        if classes.offered:
            if number <= len(classes.offered):
                classes.choose(classes.offered[number - 1])
            else:
                controller.status_message.emit(f"There is no class {number}. 0 is the background.")
        elif labels.get(number):
            controller.select_label(number)
        elif number <= len(labels):
            controller.select_label(labels[number - 1].id)

    def select_background() -> None:
        if background := controller.session.state.background:
            controller.select_label(background)
        else:
            controller.status_message.emit("No label is the background. Select one, and press G.")

    def escape() -> None:
        editing.escape()
        grid.highlight(None)
        controller.set_probe(None)

    return [
        Command("pick", "", lambda: tools.pick(controller.pointer), "I"),
        Command("label 0", "", select_background, "0"),
        Command("escape", "", escape, "Esc"),
        *(Command(f"label {key}", "", partial(select, key), str(key)) for key in range(1, 10)),
    ]
