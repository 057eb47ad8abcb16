"""The main window, which puts the parts together."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import QEvent, QSettings, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PyQt6.QtWidgets import (
    QAbstractSpinBox,
    QGridLayout,
    QLineEdit,
    QMainWindow,
    QMenuBar,
    QWidget,
)

from dprobws_app.gui.actions import Actions, Group
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.dialogs.messages import show_error
from dprobws_app.gui.documents.exchange import Exchange
from dprobws_app.gui.documents.opening import Opening
from dprobws_app.gui.documents.saving import Saving
from dprobws_app.gui.file_list import FileList
from dprobws_app.gui.guidance import Guidance
from dprobws_app.gui.inspection import Inspection
from dprobws_app.gui.measurements.table import ObjectTablePane
from dprobws_app.gui.menus.comparing import compare_menu, help_menu
from dprobws_app.gui.menus.editing import edit_menu, labels_menu, unlisted_commands
from dprobws_app.gui.menus.files import file_menu
from dprobws_app.gui.menus.objects import objects_menu, teaching_entries
from dprobws_app.gui.menus.viewing import view_menu
from dprobws_app.gui.objects.classes import Classes
from dprobws_app.gui.objects.editing import ObjectEditing
from dprobws_app.gui.panels.grid import PanelGrid
from dprobws_app.gui.panels.slices import SliceBar
from dprobws_app.gui.panels.table import ComparisonTable
from dprobws_app.gui.sidebar.labels import LabelList
from dprobws_app.gui.sidebar.objects import ClassChooser
from dprobws_app.gui.sidebar.sidebar import Sidebar
from dprobws_app.gui.status import StatusBar
from dprobws_app.gui.teaching.bars import Teaching
from dprobws_app.gui.theme import THEMES, ThemeSwitch, application_icon
from dprobws_app.gui.toolbar import ToolBar
from dprobws_app.gui.tools import Tools

_FIRST_SIZE = 1500, 940


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.controller = controller = Controller()
        self.tools = Tools(controller)
        self.grid = PanelGrid(controller, self.tools)
        self.slices = SliceBar(controller, self.grid)
        self.table, label_list = ComparisonTable(controller), LabelList(controller)
        self.saving = Saving(self, controller)
        self.exchange = Exchange(self, controller, self.saving)
        self.opening = Opening(self, controller, self.saving, self.exchange.import_objects)
        self.inspection = Inspection(controller, self.grid)
        self.teaching = Teaching(controller, self.grid, self.opening, self.saving)
        self.editing = ObjectEditing(controller, self.tools)
        self.classes = Classes(controller, self.tools)
        self.class_chooser = ClassChooser(controller, self.classes)
        self.object_table = ObjectTablePane(controller, self.grid, self.editing)
        self.theme = ThemeSwitch(self)
        self._may_close = False

        self.commands = commands = Actions(self)
        self._make_menus(label_list)
        self.sidebar = Sidebar(
            controller, commands, label_list, self.class_chooser, self.exchange.load_boundary_map
        )
        self.guidance = Guidance(controller, self.tools, commands)
        self.files = FileList(controller, self.opening.job, commands, self.opening.go_to)
        self.object_table.lay_out(commands)
        self.toolbar = ToolBar(controller, self.tools, commands)
        self.status = StatusBar(controller, commands["cancel"])
        self.teaching.add_buttons(commands, self.status)
        self._lay_out()

        self.setWindowIcon(application_icon())
        self.setAcceptDrops(True)
        for panel in self.grid.panels:
            panel.canvas.sliced.connect(self.slices.step)
        controller.opened.connect(self.grid.panels[0].canvas.setFocus)
        commands["box"].triggered.connect(self.sidebar.settings.segment_anything.turn_on)
        controller.changed.connect(self._sync)
        controller.failed.connect(partial(show_error, self))
        label_list.clicked.connect(self.grid.go_to_selection)
        self._restore()

    def start(self, path: Path | None) -> None:
        """Open `path` once the window is on screen."""
        QTimer.singleShot(0, partial(self.opening.start, path))

    def event(self, event: QEvent | None) -> bool:
        """Enter in a field that is being typed in belongs to the field."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            is_typing = isinstance(self.focusWidget(), QLineEdit | QAbstractSpinBox)
            if is_typing and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        self._hold(event, True)
        if event and (refusal := self.commands.refusal_of(event.keyCombination())):
            self.controller.status_message.emit(refusal)

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        self._hold(event, False)

    def changeEvent(self, event: QEvent | None) -> None:
        if event and event.type() == QEvent.Type.ActivationChange and not self.isActiveWindow():
            # The keys will be released in another window.
            self.grid.set_panning(False)
            self.controller.hide_overlays(False)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and (data := event.mimeData()) and (data.hasUrls() or data.hasImage()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event:
            self.opening.open_dropped(event.mimeData())

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and not self._may_close:
            event.ignore()
            # Queued behind any save or export that is still being written.
            leave = partial(self.saving.before_leaving, self.shut_down)
            self.controller.io_worker.submit(lambda: None, lambda _: leave(), "Closing")

    def shut_down(self) -> None:
        """Close with no more questions."""
        settings = QSettings()
        settings.setValue("window/geometry", self.saveGeometry())
        settings.setValue("window/theme", self.theme.name)
        settings.setValue("window/panels", self.grid.flat_count)
        for fold in self.sidebar.folds:
            settings.setValue(f"window/{fold.text()}", fold.isChecked())
        for worker in self.controller.workers:
            worker.stop()
        self.saving.close()
        self._may_close = True
        self.close()

    def _make_menus(self, label_list: LabelList) -> None:
        controller, tools, grid, exchange = self.controller, self.tools, self.grid, self.exchange
        teaching, editing, frames = self.teaching, self.editing, self.teaching.frames
        labels = labels_menu(controller, tools, label_list, editing)
        entries = {
            "File": file_menu(self, controller, grid, self.opening, self.saving, exchange, frames),
            "Edit": edit_menu(controller, tools, grid, self.opening, exchange, labels),
            "Objects": [
                *objects_menu(controller, tools, editing, self.classes, self.class_chooser),
                None,
                *teaching_entries(controller, teaching.finding, teaching.review),
            ],
            "View": view_menu(controller, grid, self.slices, frames, self.theme),
            "Compare": compare_menu(controller, tools, grid, self.inspection, exchange),
            "Help": help_menu(self, self.commands.menus),
        }
        bar = QMenuBar()
        for title, items in entries.items():
            bar.addMenu(self.commands.menu(Group(title, items)))
        self.setMenuBar(bar)
        for command in unlisted_commands(controller, tools, grid, self.editing, self.classes):
            self.commands.add(command)

    def _lay_out(self) -> None:
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        centre = QWidget()
        cells = QGridLayout(centre)
        cells.setContentsMargins(0, 0, 0, 0)
        cells.setSpacing(0)
        middle = self.guidance, self.grid, self.slices, self.teaching, self.table, self.object_table
        for row, widget in enumerate(middle):
            cells.addWidget(widget, row, 1)
        cells.addWidget(self.files, 0, 0, len(middle), 1)
        cells.addWidget(self.sidebar, 0, 2, len(middle), 1)
        cells.setRowStretch(middle.index(self.grid), 1)
        self.setCentralWidget(centre)

    def _restore(self) -> None:
        settings = QSettings()
        theme, count = settings.value("window/theme"), settings.value("window/panels", 4, int)
        self.theme.apply(theme if theme in THEMES else self.theme.name)
        for fold in self.sidebar.folds:
            fold.setChecked(settings.value(f"window/{fold.text()}", False, bool))
        self.grid.arrange(count if count in self.grid.views else self.grid.count)
        if not self.restoreGeometry(settings.value("window/geometry", b"")):
            self.resize(*_FIRST_SIZE)
            if (screen := self.screen()) and not screen.availableGeometry().contains(self.rect()):
                self.resize(screen.availableSize() * 0.9)
                self.setWindowState(Qt.WindowState.WindowMaximized)

    def _hold(self, event: QKeyEvent | None, down: bool) -> None:
        if event and not event.isAutoRepeat():
            if event.key() == Qt.Key.Key_V:
                self.controller.hide_overlays(down)
            elif event.key() == Qt.Key.Key_Space:
                self.grid.set_panning(down)

    def _sync(self) -> None:
        controller, history = self.controller, self.controller.session.history
        name = self.saving.name.name.replace("[*]", "[*][*]")
        self.setWindowTitle(f"{name}[*] – dprobws" if controller.is_open else "dprobws")
        self.setWindowModified(controller.session.has_unsaved_changes)
        for verb, step in ("Undo", history.undo_title), ("Redo", history.redo_title):
            self.commands[verb.lower()].setText(f"&{verb} {(step or '').lower()}".strip())
        self.commands.sync()
