"""Turning a table of commands into menus whose items keep themselves enabled and ticked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from PyQt6.QtCore import QKeyCombination
from PyQt6.QtGui import QAction, QKeySequence
from PyQt6.QtWidgets import QMenu, QWidget

from dprobws_app.gui.keys import key_text


@dataclass(frozen=True)
class Command:
    """One thing that the user can ask for.

    Attributes
    ----------
    keys
        Separated by spaces.
    icon
        The name of a Material Design icon.
    listed
        While it is false, the command is disabled and left out of its menu.
    refusal
        Why the command cannot work now, or "". It is then disabled, and its tooltip says why.
    """

    name: str
    title: str
    run: Callable[[], object]
    keys: str = ""
    icon: str = ""
    tip: str = ""
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    listed: Callable[[], object] | None = None
    refusal: Callable[[], str] | None = None

    @cached_property
    def tooltip(self) -> str:
        tip = self.tip or self.title.replace("&", "").removesuffix("…")
        return f"{tip}  ({key_text(self.keys.split()[0])})" if self.keys else tip


@dataclass(frozen=True)
class Group:
    """A menu of fixed entries."""

    title: str
    entries: Iterable["Entry"]


@dataclass(frozen=True)
class Submenu:
    """A menu whose items are rebuilt each time that it opens."""

    title: str
    items: Callable[[], Iterable[tuple[str, Callable[[], object]]]]


Entry = Command | Group | Submenu | None
"""None is a separator."""


class Actions:
    """The actions by name. They belong to the window, so their keys work everywhere in it."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._made: dict[str, tuple[Command, QAction]] = {}
        self.menus: dict[str, QMenu] = {}
        """Those of all groups, by title."""

    def __getitem__(self, name: str) -> QAction:
        return self._made[name][1]

    def add(self, command: Command) -> QAction:
        action = QAction(command.title, self._window)
        action.setIconText(action.iconText())  # Keep the button's text when the title changes.
        action.setShortcuts([QKeySequence(keys) for keys in command.keys.split()])
        action.setCheckable(command.checked is not None)
        action.setProperty("icon_name", command.icon)
        action.setIconVisibleInMenu(command.checked is None)
        action.setToolTip(command.tooltip)
        action.triggered.connect(lambda: self._run(command))
        self._window.addAction(action)
        self._made[command.name] = command, action
        return action

    def menu(self, group: Group) -> QMenu:
        self.menus[group.title] = menu = QMenu(f"&{group.title}", self._window)
        menu.setToolTipsVisible(True)
        menu.aboutToShow.connect(self.sync)
        for entry in group.entries:
            match entry:
                case Command():
                    menu.addAction(self.add(entry))
                case Group():
                    menu.addMenu(self.menu(entry))
                case Submenu():
                    menu.addMenu(self._submenu(entry))
                case None:
                    menu.addSeparator()
        return menu

    def sync(self) -> None:
        for command, action in self._made.values():
            if command.listed:
                action.setVisible(bool(command.listed()))
            if command.enabled or command.refusal:
                refusal = command.refusal() if command.refusal else ""
                action.setEnabled(not refusal and bool(not command.enabled or command.enabled()))
                action.setToolTip(refusal or command.tooltip)
            if command.checked:
                action.setChecked(bool(command.checked()))

    def refusal_of(self, keys: QKeyCombination) -> str:
        """Why the command with these keys is disabled, if it has a reason."""
        pressed = QKeySequence(keys)
        found = (each for each, action in self._made.values() if pressed in action.shortcuts())
        return next((command.refusal() for command in found if command.refusal), "")

    def _run(self, command: Command) -> None:
        command.run()
        self.sync()

    def _submenu(self, entry: Submenu) -> QMenu:
        menu = QMenu(entry.title, self._window)

        def fill() -> None:
            menu.clear()
            for title, run in entry.items():
                menu.addAction(title.replace("&", "&&"), run)
            if menu.isEmpty():
                menu.addSection("None yet")

        menu.aboutToShow.connect(fill)
        return menu
