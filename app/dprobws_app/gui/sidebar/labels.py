"""The list of labels."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from PyQt6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QSize,
    Qt,
)
from PyQt6.QtGui import QColor, QKeyEvent
from PyQt6.QtWidgets import QColorDialog, QListView, QSizePolicy

from dprobws.labels import PALETTE, Label
from dprobws.session.session import Session
from dprobws_app.gui.controller import Controller, given_name
from dprobws_app.gui.widgets import swatch

Role, Flag = Qt.ItemDataRole, Qt.ItemFlag
_FEWEST_ROWS = 4
_MOST_ROWS = 40
_ID = attrgetter("id")
_MOST_MARKED = 200  # Marking more rows would take a pause at each change.


class _Model(QAbstractListModel):
    """The session's labels, and the next object while it is selected."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self.labels: Sequence[Label] = ()
        self._controller = controller

    def show(self, labels: Sequence[Label]) -> None:
        """Rows are drawn on demand, so only their number has to be announced."""
        before, after = len(self.labels), len(labels)
        if after > before:
            self.beginInsertRows(QModelIndex(), before, after - 1)
            self.labels = labels
            self.endInsertRows()
        elif after < before:
            self.beginRemoveRows(QModelIndex(), after, before - 1)
            self.labels = labels
            self.endRemoveRows()
        self.labels = labels

    def row_of(self, id: int) -> int | None:
        row = bisect_left(self.labels, id, key=_ID)
        return row if row < len(self.labels) and self.labels[row].id == id else None

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.labels)

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        return super().flags(index) | Flag.ItemIsEditable | Flag.ItemIsUserCheckable

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        label = self.labels[index.row()]
        match role:
            case Role.DisplayRole:
                return self._text(label)
            case Role.EditRole:
                return label.name
            case Role.DecorationRole:
                return swatch(
                    self._controller.colour_of(label),
                    self._controller.session.is_accepted(label.id),
                )
            case Role.CheckStateRole:
                return Qt.CheckState.Checked if label.visible else Qt.CheckState.Unchecked
            case Role.ToolTipRole:
                return "Double-click to rename, untick to hide, or right-click for more."
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        label = self.labels[index.row()]
        if role == Role.CheckStateRole:
            self._controller.edit_label(label, Session.show_label, not label.visible)
        elif name := value.strip():
            self._controller.edit_label(label, Session.rename_label, name)
        return True

    def _text(self, label: Label) -> str:
        """The id is the label's key, and tells apart objects of one name."""
        state, found = (
            self._controller.session.state,
            self._controller.classes.find(label.class_name),
        )
        name, kind = label.name, found.name if found else label.class_name
        if kind and not label.background:
            is_plain = given_name(label) in (None, "Object", kind, label.class_name)
            name = kind if is_plain else f"{name}, {kind}"
        if self._controller.class_name:  # Number keys choose classes, so an id is no key.
            if label.background:
                return f"{name}  (key 0)"
            name, number = f"{name} #{label.id}", ""
        else:
            number = f"{label.id}   "
        note = ""
        if label.background and name.casefold() != "background":
            note = "background"
        elif label.id in state.accepted:
            note = "accepted"
        elif label.id in state.reopened:
            note = "reopened"
        elif not state.label_table.get(label.id):
            note = "next"
        return f"{number}{name}  ({note})" if note else number + name


class LabelList(QListView):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._model = _Model(controller)
        self._syncing = False
        self._shown: tuple[object, ...] = ()
        self.setModel(self._model)
        self._chosen = QItemSelectionModel(self._model)
        self.setSelectionModel(self._chosen)
        self._chosen.selectionChanged.connect(self._select)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setUniformItemSizes(True)
        self.setIconSize(QSize(16, 16))
        self.setEditTriggers(self.EditTrigger.DoubleClicked)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setMinimumHeight(self._height_of(_FEWEST_ROWS))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        controller.changed.connect(self._sync)

    def rename(self) -> None:
        self.edit(self.currentIndex())

    def recolour(self) -> None:
        if label := self._controller.label:
            for position, colour in enumerate(PALETTE):
                QColorDialog.setCustomColor(position, QColor(colour))
            chosen = QColorDialog.getColor(QColor(label.colour), self, "Colour of the label")
            if chosen.isValid():
                self._controller.edit_label(label, Session.recolour_label, chosen.name())

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in (Qt.Key.Key_Space, Qt.Key.Key_V):
            event.ignore()  # The window acts on these while they are held.
        else:
            super().keyPressEvent(event)

    def _height_of(self, rows: int) -> int:
        return rows * (self.fontMetrics().height() + 8) + 4

    def _select(self) -> None:
        if not self._syncing:
            rows = (index.row() for index in self.selectedIndexes())
            self._controller.select_labels(self._model.labels[row].id for row in rows)

    def _sync(self) -> None:
        controller, model, state = self._controller, self._model, self._controller.session.state
        selected, selection = controller.label, controller.selection
        if not controller.session.is_painting:  # Many objects get all the room that is left.
            rows = _MOST_ROWS if controller.shows_objects else max(len(state.labels), _FEWEST_ROWS)
            self.setMaximumHeight(self._height_of(min(rows, _MOST_ROWS)))
        shown = state.labels, state.accepted, selected, selection, controller.style.class_colours
        if shown == self._shown:
            return
        self._shown, self._syncing = shown, True
        labels = controller.session.labels
        if selected and not state.is_used(selected.id):  # It may be new, or have the chosen class.
            row = bisect_left(labels, selected.id, key=_ID)
            after = row + bool(state.label_table.get(selected.id))
            labels = (*labels[:row], selected, *labels[after:])
        model.show(labels)
        marked, found = QItemSelection(), map(model.row_of, selection[:_MOST_MARKED])
        indices = [model.index(row) for row in found if row is not None]
        for index in indices:
            marked.select(index, index)
        if indices and self.currentIndex() not in indices:
            self._chosen.setCurrentIndex(indices[0], QItemSelectionModel.SelectionFlag.NoUpdate)
        self._chosen.select(marked, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.scrollTo(self.currentIndex())
        if viewport := self.viewport():
            viewport.update()
        self._syncing = False
