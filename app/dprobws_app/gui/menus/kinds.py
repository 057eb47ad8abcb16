"""Kinds of command that several menus have."""

from collections.abc import Callable
from functools import partial

from dprobws_app.gui.actions import Command
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.tools import Tool, Tools


def on_picture(controller: Controller) -> Callable[..., Command]:
    return partial(Command, enabled=lambda: controller.is_open)


def on_work(controller: Controller) -> Callable[..., Command]:
    """Commands that need seeds or objects."""
    return partial(Command, enabled=lambda: controller.session.state.has_work)


def on_file(controller: Controller) -> Callable[..., Command]:
    """Commands that need the picture's folder, which a sample or a pasted image lacks."""
    return partial(Command, listed=lambda: controller.session.picture.path)


def tool_command(tools: Tools, tool: Tool) -> Command:
    choose = partial(tools.choose, tool)
    name, shown = tool.name.lower(), (tool.key, tool.icon, tool.tip)
    return Command(name, tool.title, choose, *shown, checked=lambda: tools.tool is tool)
