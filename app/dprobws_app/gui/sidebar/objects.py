"""The buttons for objects, and the list of classes."""

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QAction, QColor
from PyQt6.QtWidgets import (
    QColorDialog,
    QGridLayout,
    QInputDialog,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from dprobws.datasets.classes import ObjectClass
from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.objects.classes import Classes
from dprobws_app.gui.widgets import swatch, wide_button

_BUTTONS = ("accept", "reopen", "merge", "split", "pixels", "object table")
_MOST_ROWS = 5
_CLASS_KEYS = 9


def object_buttons(actions: Actions) -> QWidget:
    holder = QWidget()
    cells = QGridLayout(holder)
    cells.setContentsMargins(0, 0, 0, 0)
    cells.setSpacing(2)
    for position, name in enumerate(_BUTTONS):
        cells.addWidget(wide_button(actions[name]), *divmod(position, 3))
    return holder


class ClassChooser(QListWidget):
    """A click chooses a class, as its number key does."""

    def __init__(self, controller: Controller, classes: Classes) -> None:
        super().__init__()
        self._classes = classes
        self._shown: tuple[ObjectClass, ...] = ()
        self.setIconSize(QSize(16, 16))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setToolTip("Click to give this class to the selected object and to the next ones")
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        edits = {
            "Rename…": self._rename,
            "Change colour…": self._recolour,
            "Remove": classes.remove,
        }
        for title, edit in edits.items():
            action = QAction(title, self)
            action.triggered.connect(lambda _, edit=edit: edit(self._shown[self.currentRow()]))
            self.addAction(action)
        self.clicked.connect(lambda index: classes.choose(self._shown[index.row()]))
        controller.changed.connect(self._sync)
        self.hide()

    def add(self) -> None:
        if name := self._ask_for_name("Add a class", ""):
            self._classes.add(name)

    def _rename(self, one: ObjectClass) -> None:
        if name := self._ask_for_name("Rename the class", one.name):
            self._classes.rename(one, name)

    def _recolour(self, one: ObjectClass) -> None:
        colour = QColorDialog.getColor(QColor(one.colour), self, "Colour of the class")
        if colour.isValid():
            self._classes.recolour(one, colour.name())

    def _ask_for_name(self, title: str, name: str) -> str:
        prompt = "The kind of object, such as person or nucleus:"
        name, confirmed = QInputDialog.getText(self.window(), title, prompt, text=name)
        return name.strip() if confirmed else ""

    def _sync(self) -> None:
        offered, current = self._classes.offered, self._classes.current
        if offered != self._shown:
            self._shown = offered
            self.clear()
            for number, one in enumerate(offered, 1):
                key = str(number) if number <= _CLASS_KEYS else " "
                self.addItem(QListWidgetItem(swatch(one.colour), f"{key}   {one.name}"))
            self.setVisible(bool(offered))
            self.setFixedHeight(min(len(offered), _MOST_ROWS) * self.sizeHintForRow(0) + 4)
        self.setCurrentRow(offered.index(current) if current in offered else -1)
