"""The table of objects under the panels, with its totals and filters."""

from __future__ import annotations

import math
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import QItemSelection, QItemSelectionModel, QRegularExpression, Qt
from PyQt6.QtGui import QRegularExpressionValidator
from PyQt6.QtWidgets import (
    QHeaderView,
    QLabel,
    QLineEdit,
    QPushButton,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from dprobws.datasets.classes import ClassList
from dprobws.large_result import LargeResult
from dprobws.pipeline.solution import Variant
from dprobws.plane import Plane
from dprobws.session.snapshot import Snapshot
from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.measurements.model import Filter, ObjectModel, number_text, size_column
from dprobws_app.gui.objects.editing import ObjectEditing, counted
from dprobws_app.gui.panels.grid import PanelGrid
from dprobws_app.gui.panels.markers import area_of
from dprobws_app.gui.widgets import Note, Switch, button_for, row_of

if TYPE_CHECKING:
    from dprobws.io.export.object_table import ObjectTable

_ROWS_SHOWN = 6
_CLASSES_SHOWN = 5


class ObjectTablePane(QWidget):
    """It measures the first panel's exact result, and is greyed out while it is out of date."""

    def __init__(self, controller: Controller, grid: PanelGrid, editing: ObjectEditing) -> None:
        super().__init__()
        self._controller, self._grid = controller, grid
        self._measured: object = None
        self._marked: object = None
        self.model, self.view, self.summary = ObjectModel(), QTableView(), Note()
        self.summary.setObjectName("")
        self._size_title = QLabel()
        self.smallest, self.largest = self._size_box(), self._size_box()
        tip = "Leave out the objects that the picture's border cuts"
        self.off_border = Switch("Not at the border", lambda _: self._filter(), tip)
        self.delete_rest = QPushButton()
        self.delete_rest.setToolTip("Delete the objects that the filters leave out")
        self.delete_rest.clicked.connect(lambda: editing.delete(self.model.rejected_ids))
        self._set_up_view()
        controller.opened.connect(self._forget)
        controller.changed.connect(self._sync)
        self.hide()

    def lay_out(self, actions: Actions) -> None:
        """Call this once the actions exist, one of which shows this table."""
        buttons = (
            button_for(actions[name], with_text=True) for name in ("fill holes", "pixel size")
        )
        sizes = self._size_title, self.smallest, QLabel("to"), self.largest, QLabel(" ")
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 4, 6, 4)
        column.setSpacing(3)
        column.addWidget(row_of(*sizes, self.off_border, self.delete_rest, None, *buttons))
        column.addWidget(self.view)
        column.addWidget(self.summary)

    def _size_box(self) -> QLineEdit:
        box = QLineEdit()
        box.setPlaceholderText("any")
        box.setValidator(QRegularExpressionValidator(QRegularExpression(r"[0-9]*\.?[0-9]*"), box))
        box.setFixedWidth(72)
        box.textChanged.connect(lambda: self._filter())
        box.returnPressed.connect(box.clearFocus)
        return box

    def _set_up_view(self) -> None:
        view, height = self.view, self.fontMetrics().height() + 5
        view.setModel(self.model)
        self._header, rows = (
            QHeaderView(Qt.Orientation.Horizontal),
            QHeaderView(Qt.Orientation.Vertical),
        )
        self._header.setSectionsClickable(True)
        self._header.setResizeContentsPrecision(_ROWS_SHOWN)
        self._header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        view.setHorizontalHeader(self._header)
        view.setVerticalHeader(rows)
        rows.setMinimumSectionSize(height)
        rows.setDefaultSectionSize(height)
        rows.hide()
        view.setSortingEnabled(True)
        view.setShowGrid(False)
        view.setSelectionBehavior(view.SelectionBehavior.SelectRows)
        view.setMinimumHeight(3 * height)  # On a small screen, the panels come first.
        view.setMaximumHeight((_ROWS_SHOWN + 2) * height)
        self._chosen = QItemSelectionModel(self.model)
        view.setSelectionModel(self._chosen)
        self._is_marking = False
        self._chosen.selectionChanged.connect(self._select)
        self.model.modelReset.connect(self._show_totals)

    def _forget(self) -> None:
        self._measured = None
        self._controller.measure_worker.cancel()
        self._show(None)

    def _sync(self) -> None:
        controller = self._controller
        self.setVisible(controller.table == "objects")
        if self.isHidden() or controller.session.is_painting or not controller.views:
            return
        snapshot, variant = controller.session.snapshot(), controller.views[0].variant
        wanted = snapshot.key(variant), snapshot.state.labels, snapshot.picture
        is_solved = not snapshot.state.has_work or snapshot.cached(variant)
        if wanted != self._measured and is_solved and not controller.measure_worker.busy:
            measure = partial(_measure, snapshot, variant, controller.classes)
            take, fail = partial(self._take, wanted), partial(self._fail, wanted)
            controller.measure_worker.submit(measure, take, "Measuring", fail)
        is_current = wanted == self._measured
        if self.model.table is None:
            self.summary.setText("No objects yet." if is_current else "Waiting for the result…")
        self.summary.setEnabled(is_current)
        self.delete_rest.setEnabled(is_current)
        self.view.setStyleSheet("" if is_current else "color: palette(placeholder-text)")
        self._mark_selection()

    def _take(self, measured: object, table: ObjectTable | None) -> None:
        self._measured = measured
        self._show(table)
        self._sync()

    def _fail(self, measured: object, error: Exception) -> None:
        self._take(measured, None)
        self._controller.failed.emit(error)

    def _filter(self) -> None:
        self._show(self.model.table)

    def _show(self, table: ObjectTable | None) -> None:
        titles = [column.title for column in self.model.columns]
        sizes = _number(self.smallest, 0), _number(self.largest, math.inf)
        self.model.show(table, Filter(*sizes, not self.off_border.isChecked()))
        if titles != [column.title for column in self.model.columns]:
            self.view.resizeColumnsToContents()

    def _show_totals(self) -> None:
        table, rows = self.model.table, self.model.rows
        left_out = 0 if table is None else len(table) - len(rows)
        self.delete_rest.setText(f"Delete the other {left_out:,}")
        self.delete_rest.setVisible(left_out > 0)
        self._marked = None
        self._mark_selection()
        if table is None:
            self._size_title.setText("Size")
            return
        size = size_column(table)
        self._size_title.setText(size.title)
        extent, _, unit = size.title.removesuffix(")").partition(" (")
        count = counted(len(table))
        parts = [f"{len(rows):,} of {count}" if left_out else count]
        classes = Counter(filter(None, table["class"][rows].tolist()))
        parts += (f"{name} {number:,}" for name, number in classes.most_common(_CLASSES_SHOWN))
        if len(rows):
            sizes = size.values[rows]
            share = table[f"{extent.lower()}_fraction"][rows].sum()
            total, mean = number_text(float(sizes.sum())), number_text(float(sizes.mean()))
            parts.append(f"{extent.lower()} {total} {unit}, {share:.1%} of the image")
            parts.append(f"mean {mean} {unit}")
        self.summary.setText("   ·   ".join(parts))

    def _mark_selection(self) -> None:
        """Show the controller's selection in the rows."""
        model, selection = self.model, self._controller.selection
        if selection == self._marked:
            return
        self._marked, rows = selection, np.flatnonzero(np.isin(model.ids, selection))
        ranges = QItemSelection()
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
            ranges.select(model.index(run[0], 0), model.index(run[-1], len(model.columns) - 1))
        self._is_marking = True
        self._chosen.select(ranges, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._is_marking = False
        if len(rows) == 1:
            self.view.updateGeometries()  # After a reset, Qt only learns the rows' extent later.
            self.view.scrollTo(model.index(rows[0], max(self.view.columnAt(1), 0)))

    def _select(self) -> None:
        """Select the rows' objects, and go to a single one."""
        if self._is_marking:
            return
        spans = self._chosen.selection()
        rows = [
            row
            for at in range(len(spans))
            for row in range(spans[at].top(), spans[at].bottom() + 1)
        ]
        ids = tuple(dict.fromkeys(self.model.ids[rows].tolist()))
        self._marked = ids
        self._controller.select_labels(ids)
        if len(ids) == 1:
            self._jump(self.model.rows[rows[0]])

    def _jump(self, row: int) -> None:
        table, plane = self.model.table, self._controller.plane
        assert table is not None
        axes = "zyx" if plane else "yx"
        box = tuple(
            slice(int(table[f"min_{a}"][row]), int(table[f"max_{a}"][row]) + 1) for a in axes
        )
        if plane:
            centre = table[f"centroid_{axes[plane.axis]}"][row]
            self._controller.set_plane(Plane(plane.axis, round(centre)))
        self._grid.camera.show(area_of(box, plane), self._grid.active.canvas.screen_size)


def _number(box: QLineEdit, default: float) -> float:
    return float(box.text()) if box.text().strip(".") else default


def _measure(snapshot: Snapshot, variant: Variant, classes: ClassList) -> ObjectTable | None:
    from dprobws.io.export.object_table import measure_objects  # It loads numba.

    if not snapshot.state.has_work:
        return None
    result, labels = snapshot.solve(variant).result, snapshot.state.labels
    labels = classes.with_current_names(labels)
    if isinstance(result, LargeResult):
        from dprobws.io.export.sparse_table import measure_sparse

        unfinished = {id for region in result.regions for id in region.unfinished}
        whole = [each for each in labels if not each.background and each.id not in unfinished]
        return measure_sparse(result, snapshot.picture, whole)
    return measure_objects(result.labels, snapshot.picture, labels, result.confidence)
