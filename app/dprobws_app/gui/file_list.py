"""The list of a folder's images, left of the panels."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QAbstractListModel, QModelIndex, QPoint, QSize, Qt
from PyQt6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap
from PyQt6.QtWidgets import QFrame, QListView, QProgressBar, QVBoxLayout

from dprobws.datasets.progress import Status
from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.documents.folder_job import FolderJob
from dprobws_app.gui.widgets import Note, wide_button

Role = Qt.ItemDataRole
_WIDTH_IN_CHARACTERS = 23
_TIPS = {Status.UNTOUCHED: "Not started", Status.IN_PROGRESS: "Started", Status.DONE: "Done"}


class _Model(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.images: list[Path] = []
        self.statuses: dict[Path, Status] = {}
        self._icons = {status: _mark(status) for status in Status}

    def show(self, statuses: dict[Path, Status]) -> None:
        images, self.statuses = list(statuses), statuses
        if images == self.images:
            self.dataChanged.emit(self.index(0), self.index(len(images) - 1))
        else:
            self.beginResetModel()
            self.images = images
            self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.images)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        image = self.images[index.row()]
        match role:
            case Role.DisplayRole:
                return image.name
            case Role.DecorationRole:
                return self._icons[self.statuses[image]]
            case Role.ToolTipRole:
                return _TIPS[self.statuses[image]]
        return None


class FileList(QFrame):
    def __init__(
        self,
        controller: Controller,
        job: FolderJob,
        actions: Actions,
        go_to: Callable[[Path], object],
    ) -> None:
        super().__init__()
        self.setObjectName("files")
        self.setFixedWidth(_WIDTH_IN_CHARACTERS * self.fontMetrics().horizontalAdvance("0"))
        self._job, self._model = job, _Model()
        self._title, self.progress, self._bar = Note(), Note(), QProgressBar()
        self._title.setObjectName("heading")
        self._bar.setTextVisible(False)
        self.view = QListView()
        self.view.setModel(self._model)
        self.view.setUniformItemSizes(True)
        self.view.setIconSize(QSize(16, 16))
        self.view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.view.clicked.connect(lambda index: self._click(self._model.images[index.row()], go_to))
        column = QVBoxLayout(self)
        column.setContentsMargins(8, 8, 8, 6)
        for widget in self._title, self.progress, self._bar, self.view:
            column.addWidget(widget)
        for name in "done", "export folder":
            column.addWidget(wide_button(actions[name]))
        job.changed.connect(self._sync)
        job.changed.connect(actions.sync)
        controller.failed.connect(self._mark_current)
        self.hide()

    def _click(self, image: Path, go_to: Callable[[Path], object]) -> None:
        """The highlight moves once the image is shown, which may fail or be called off."""
        self._mark_current()
        if image != self._job.image:
            go_to(image)

    def _sync(self) -> None:
        job = self._job
        self.setVisible(job.path is not None)
        self._title.setText(job.path.name if job.path else "")
        if job.statuses is not self._model.statuses:
            self._model.show(job.statuses)
            counts, total = Counter(job.statuses.values()), len(job.statuses)
            self.progress.setText(f"{counts[Status.DONE]:,} of {total:,} done")
            self._bar.setMaximum(max(total, 1))
            self._bar.setValue(counts[Status.DONE])
        self._mark_current()

    def _mark_current(self) -> None:
        image = self._job.image
        if image and image in self._model.statuses:
            self.view.setCurrentIndex(self._model.index(self._model.images.index(image)))


def _mark(status: Status) -> QIcon:
    """A ring, a dot or a tick, which differ in shape as well as in colour."""
    square, icon = QPixmap(32, 32), QIcon()
    square.fill(Qt.GlobalColor.transparent)
    with QPainter(square) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if status is Status.DONE:
            painter.setPen(QPen(QColor("#009e73"), 5))
            painter.drawPolyline(QPoint(5, 17), QPoint(13, 25), QPoint(27, 7))
        else:
            painter.setPen(QPen(QColor("#808890"), 2))
            if status is Status.IN_PROGRESS:
                painter.setBrush(QColor("#e69f00"))
            painter.drawEllipse(8, 8, 16, 16)
    for mode in QIcon.Mode.Normal, QIcon.Mode.Selected:
        icon.addPixmap(square, mode)
    return icon
