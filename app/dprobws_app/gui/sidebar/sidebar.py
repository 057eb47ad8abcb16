"""The sidebar: labels first, then the few settings that matter, with the rest folded away."""

from collections.abc import Callable
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QLabel, QScrollArea, QVBoxLayout, QWidget

from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.sidebar.costs import ExpertSettings, MainSettings
from dprobws_app.gui.sidebar.display import ContrastSettings, OverlaySettings
from dprobws_app.gui.sidebar.labels import LabelList
from dprobws_app.gui.sidebar.objects import ClassChooser, object_buttons
from dprobws_app.gui.widgets import Switch, button_for, row_of

_WIDTH_IN_CHARACTERS = 36
_LABEL_BUTTONS = ("add label", "background", "delete")
_LABEL_MENU = ("rename", "recolour", "hide", "background", "clear label", "delete")


class Sidebar(QScrollArea):
    def __init__(
        self,
        controller: Controller,
        actions: Actions,
        labels: LabelList,
        classes: ClassChooser,
        load_boundary_map: Callable[[], object],
    ) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedWidth(_WIDTH_IN_CHARACTERS * self.fontMetrics().horizontalAdvance("0"))
        self.labels = labels
        self.labels.addActions(actions[name] for name in _LABEL_MENU)
        counting = actions["label per click"]
        self.counting = Switch(
            counting.iconText(), lambda _: counting.trigger(), counting.toolTip()
        )
        counting.toggled.connect(self.counting.setChecked)
        self.settings, self.overlay = MainSettings(controller), OverlaySettings(controller)
        self.expert = ExpertSettings(controller, load_boundary_map)
        self.contrast = ContrastSettings(controller)
        self.folds: list[QAction] = []

        page = QWidget()
        self._column = QVBoxLayout(page)
        self._column.setContentsMargins(10, 4, 10, 6)
        buttons = (button_for(actions[name]) for name in _LABEL_BUTTONS)
        self.objects, self._object_heading = QWidget(), _heading("Objects")
        rows = QVBoxLayout(self.objects)
        rows.setContentsMargins(0, 4, 0, 0)
        rows.addWidget(self._object_heading)
        rows.addWidget(object_buttons(actions))
        rows.addWidget(row_of(_heading("Classes"), None, button_for(actions["add class"])))
        rows.addWidget(classes)
        self.objects.hide()
        self._column.addWidget(self.objects)
        self._add(row_of(_heading("Labels"), None, *buttons), self.labels, self.counting)
        self._add(
            _heading("Segmentation"), self.settings, *self._folded("More settings", self.expert)
        )
        self._add(
            _heading("Display"), self.overlay, *self._folded("Contrast and channels", self.contrast)
        )
        self._column.addStretch(1)
        self._column.setStretchFactor(self.labels, 100)  # Up to its own greatest height.
        self.setWidget(page)
        controller.changed.connect(partial(self._sync, controller))

    def _sync(self, controller: Controller) -> None:
        self.setEnabled(controller.is_open)
        self.objects.setVisible(controller.shows_objects)
        state = controller.session.state
        open_count, accepted = len(state.open_objects), state.accepted.count
        counts = [f"{open_count:,} open"] if open_count else []
        counts += [f"{accepted:,} accepted"] if accepted else []
        self._object_heading.setText(f"Objects ({', '.join(counts)})" if counts else "Objects")

    def _add(self, *widgets: QWidget) -> None:
        for widget in widgets:
            self._column.addWidget(widget)
        self._column.addSpacing(10)

    def _folded(self, title: str, content: QWidget) -> tuple[QWidget, QWidget]:
        fold = QAction(title, self)
        fold.setCheckable(True)
        fold.setProperty("icon_name", "chevron-right")
        fold.setProperty("checked_icon_name", "chevron-down")
        fold.toggled.connect(content.setVisible)
        content.hide()
        self.folds.append(fold)
        button = button_for(fold, with_text=True)
        button.setObjectName("fold")
        return button, content


def _heading(text: str) -> QLabel:
    heading = QLabel(text)
    heading.setObjectName("heading")
    return heading
