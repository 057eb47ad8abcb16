"""The table under the panels: each method's time, agreement and scores."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from dprobws.analysis.table import Comparison
from dprobws_app.gui.controller import Controller

_EMPTY = Comparison(("Method",), [("Paint seeds to compare the methods.",), ("",), ("",)])


class ComparisonTable(QTableWidget):
    """Greyed out while its figures are older than the seeds."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._shown: Comparison | None = None
        self._columns = QHeaderView(Qt.Orientation.Horizontal)
        self._columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._columns.setMinimumSectionSize(64)
        self.setHorizontalHeader(self._columns)
        self._rows = QHeaderView(Qt.Orientation.Vertical)
        self._rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.setVerticalHeader(self._rows)
        self._rows.hide()
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setShowGrid(False)
        controller.changed.connect(self._sync)
        self.hide()

    def _sync(self) -> None:
        controller = self._controller
        self.setVisible(controller.table == "methods")
        self.setEnabled(controller.solver.is_current(controller.solver.shown.table))
        table = controller.solver.shown.table.value or _EMPTY
        if table is self._shown:
            return
        self._shown = table
        self.clearSpans()
        self.setRowCount(len(table.rows))
        self.setColumnCount(len(table.header))
        self.setHorizontalHeaderLabels(table.header)
        for row, cells in enumerate(table.rows):
            for column, text in enumerate(cells):
                item = QTableWidgetItem(text)
                if column:
                    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                self.setItem(row, column, item)
        if table.note:
            last = len(table.rows)
            self.insertRow(last)
            self.setSpan(last, 0, 1, len(table.header))
            self.setItem(last, 0, QTableWidgetItem(table.note))
        self.setFixedHeight(self._columns.sizeHint().height() + self._rows.length() + 8)
