"""The bar of the commands that are used all the time."""

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtWidgets import QLabel, QSizePolicy, QToolBar, QWidget

from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.keys import gesture_text
from dprobws_app.gui.tools import MAX_BRUSH, Tools
from dprobws_app.gui.widgets import Slider, button_for

_SIZES = sorted({round(MAX_BRUSH ** (step / 60)) for step in range(61)})
_WITH_TEXT = ("open", "export", "live", "why", "where next")


class ToolBar(QToolBar):
    def __init__(self, controller: Controller, tools: Tools, actions: Actions) -> None:
        super().__init__("Tools")
        self._actions = actions
        self.setMovable(False)
        self.setIconSize(QSize(20, 20))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        tip = f"The brush's diameter ([ and ], or {gesture_text('Shift', 'wheel')})"
        self.brush_size = Slider(_SIZES, tools.resize, tip, "{} px".format)
        self.brush_size.setFixedWidth(170)
        controller.changed.connect(lambda: self.brush_size.show_value(tools.size))
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

        self._add("open", "previous", "next", "export", None, "undo", "redo", None)
        self._add("brush", "eraser", "lasso", "box", QLabel(" "), self.brush_size, None)
        self._add("why", "where next", "live", gap, "fit", None)
        self._add("1 panels", "2 panels", "3 panels", "4 panels")

    def _add(self, *items: str | QWidget | None) -> None:
        for item in items:
            if item is None:
                self.addSeparator()
            elif isinstance(item, QWidget):
                self.addWidget(item)
            else:
                self._add_button(item)

    def _add_button(self, name: str) -> None:
        """It shows while its command is listed. That of live solving shows only while it is off."""
        action = self._actions[name]
        button = button_for(action, with_text=name in _WITH_TEXT)
        button.setIconSize(self.iconSize())
        if place := self.addWidget(button):
            action.changed.connect(
                lambda: place.setVisible(
                    not action.isChecked() if name == "live" else action.isVisible()
                )
            )
