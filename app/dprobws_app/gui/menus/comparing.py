"""The Compare and Help menus."""

from collections.abc import Mapping
from functools import partial

from PyQt6.QtWidgets import QMenu, QWidget

from dprobws.session.session import Session
from dprobws.views.view import View, ViewKind
from dprobws_app.gui.actions import Command, Entry
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.dialogs.help import show_about, show_controls
from dprobws_app.gui.documents.exchange import Exchange
from dprobws_app.gui.inspection import Inspection
from dprobws_app.gui.menus.kinds import on_picture, on_work, tool_command
from dprobws_app.gui.panels.grid import PanelGrid
from dprobws_app.gui.refusals import needs_all_pixels, needs_whole_graph
from dprobws_app.gui.tools import Tool, Tools


def compare_menu(
    controller: Controller,
    tools: Tools,
    grid: PanelGrid,
    inspection: Inspection,
    exchange: Exchange,
) -> list[Entry]:
    of_work, too_large = on_work(controller), partial(needs_all_pixels, controller)
    of_truth = partial(Command, listed=lambda: controller.session.truth is not None)

    def show_first(kind: ViewKind) -> Command:
        show = partial(grid.show_first, View(kind))
        refusal = partial(needs_whole_graph, controller) if kind.value.needs_graph else None
        return Command(
            kind.name.lower(), kind.value.title, show, tip=kind.value.tip, refusal=refusal
        )

    return [
        Command(
            "table",
            "&Table of the methods",
            partial(controller.toggle_table, "methods"),
            "T",
            tip="Each method's time, agreement and scores",
            checked=lambda: controller.table == "methods",
        ),
        *map(show_first, (ViewKind.DISAGREEMENT, ViewKind.TIES, ViewKind.EDGES)),
        Command("directions", "Directed beside &undirected", grid.compare_directions),
        None,
        tool_command(tools, Tool.WHY),
        of_work(
            "where next",
            "Where &next?",
            inspection.go_to_doubt,
            "J",
            "target",
            tip="Where next? Jump to the largest doubtful or disputed region",
        ),
        None,
        on_picture(controller)(
            "load truth", "&Load ground truth…", exchange.load_truth, refusal=too_large
        ),
        of_truth("errors", "&Error maps", grid.compare_errors),
        of_truth(
            "drop truth", "&Remove ground truth", partial(controller.edit, Session.set_truth, None)
        ),
        None,
        of_work("figure", "Save as a &figure…", exchange.save_figure, refusal=too_large),
    ]


def help_menu(window: QWidget, menus: Mapping[str, QMenu]) -> list[Entry]:
    def list_controls() -> None:
        show_controls(window, {title: menu.actions() for title, menu in menus.items()})

    return [
        Command("controls", "&Controls", list_controls, "F1"),
        Command("about", "&About", partial(show_about, window)),
    ]
