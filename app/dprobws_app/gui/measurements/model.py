"""The measurements of objects as a Qt model. Sorting and filtering work on whole columns."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PyQt6.QtCore import QAbstractTableModel, QModelIndex, Qt

if TYPE_CHECKING:
    from dprobws.io.export.object_table import Column, ObjectTable

Role = Qt.ItemDataRole
# The columns that are read most come first. Each entry is the start of some columns' names.
_ORDER = ("label", "class", "area", "volume", "circularity", "sphericity", "mean_c", "touches")


class Filter(NamedTuple):
    """Sizes are in the unit of the table's `size_column`."""

    smallest: float = 0
    largest: float = math.inf
    with_border: bool = True


def size_column(table: ObjectTable) -> Column:
    """Area or volume: in the picture's unit if it has a pixel size, or else in pixels."""
    sizes = (one for name, one in table.columns.items() if name.startswith(("area", "volume")))
    return [one for one in sizes if not one.name.endswith("_fraction")][-1]


class ObjectModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table: ObjectTable | None = None
        self.columns: list[Column] = []
        self.rows: NDArray[np.intp] = np.zeros(0, np.intp)
        """The rows of `table` that pass the filter, in the order shown."""
        self._filter = Filter()
        self._sorted_by, self._descending = "label", False

    @property
    def ids(self) -> NDArray[Any]:
        return self.rows if self.table is None else self.table["label"][self.rows]

    @property
    def rejected_ids(self) -> list[int]:
        return [] if self.table is None else np.delete(self.table["label"], self.rows).tolist()

    def show(self, table: ObjectTable | None, filter: Filter) -> None:
        self.beginResetModel()
        self.table, self._filter = table, filter
        self.columns, self.rows = [], np.zeros(0, np.intp)
        if table is not None:
            self.columns = sorted(table.columns.values(), key=_place)
            if not any(table["class"]):
                self.columns = [each for each in self.columns if each.name != "class"]
            sizes = size_column(table).values
            passes = (filter.smallest <= sizes) & (sizes <= filter.largest)
            rows = np.flatnonzero(passes & (filter.with_border | ~table["touches_border"]))
            key = table.columns.get(self._sorted_by, self.columns[0]).values
            self.rows = rows[np.argsort(key[rows], kind="stable")][:: -1 if self._descending else 1]
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.columns):
            self._sorted_by = self.columns[column].name
            self._descending = order == Qt.SortOrder.DescendingOrder
            self.show(self.table, self._filter)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, way: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_title = way == Qt.Orientation.Horizontal and role == Role.DisplayRole
        return self.columns[section].title if is_title and section < len(self.columns) else None

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role != Role.DisplayRole:
            return None
        column = self.columns[index.column()]
        value = column.values.item(self.rows[index.row()])
        if column.name.endswith("_fraction"):
            return f"{value:.2%}"
        if isinstance(value, bool):
            return "yes" if value else ""
        return number_text(value) if isinstance(value, float) else str(value)


def number_text(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _place(column: Column) -> int:
    if column.name == "mean_confidence":
        return len(_ORDER)
    return next((at for at, start in enumerate(_ORDER) if column.name.startswith(start)), 99)
