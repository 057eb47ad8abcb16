"""The list of controls, and the box about the program."""

import sys
from collections.abc import Iterable, Mapping
from html import escape

from PyQt6.QtCore import QSize
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QDialog, QMessageBox, QTextBrowser, QVBoxLayout, QWidget

import dprobws
from dprobws_app.gui.keys import gesture_text, key_text

_COLUMNS = (
    ("Mouse and keys", "Tools", "Labels"),
    ("File", "Edit", "Solving", "Compare"),
    ("View",),
    ("Objects",),
)


def show_controls(window: QWidget, menus: Mapping[str, Iterable[QAction]]) -> None:
    """The list is read from the menus, so it always matches them."""
    groups = {"Mouse and keys": _gestures()} | {
        title: [(each.iconText(), _keys(each)) for each in actions if each.shortcuts()]
        for title, actions in menus.items()
    }
    cells = ("".join(_table(title, groups[title]) for title in column) for column in _COLUMNS)
    page = QTextBrowser()
    page.setLineWrapMode(QTextBrowser.LineWrapMode.NoWrap)
    row = "".join(f"<td style='white-space: nowrap'>{cell}</td>" for cell in cells)
    page.setHtml(f"<table cellspacing=14><tr>{row}</tr></table>")
    dialog = QDialog(window)
    dialog.setWindowTitle("Controls")
    QVBoxLayout(dialog).addWidget(page)
    if document := page.document():
        document.setTextWidth(-1)
        dialog.resize(document.size().toSize() + QSize(60, 40))
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()


def show_about(window: QWidget) -> None:
    QMessageBox.about(
        window,
        "About dprobws",
        f"<h3>dprobws {dprobws.__version__}</h3>"
        "<p>Seeded segmentation on directed pixel graphs, by the Directed Probabilistic Watershed "
        "of Fita Sanmartín, Damrich and Hamprecht.</p>"
        "<p>The window is built on PyQt6, whose licence, GPL-3.0, binds anyone "
        "who distributes it.</p>",
    )


def _gestures() -> list[tuple[str, str]]:
    return [
        ("Paint, erase", "Left drag, right drag"),
        ("Drop the stroke in progress", key_text("Esc")),
        ("Brush size", gesture_text("Shift", "wheel")),
        ("Pan", "Middle drag, Space+drag"),
        ("Zoom at the pointer", "Wheel, pinch" if sys.platform == "darwin" else "Wheel"),
        ("Choose a class, or else a label", "1 to 9"),
        ("Select the background", "0"),
        ("Select an object; one more", f"Click; {gesture_text('Shift', 'click')}"),
        ("Repair the selected object", "Drag out; right drag"),
        ("Pick the label under the pointer", f"I  or  {gesture_text('Alt', 'click')}"),
        ("Hide the overlays", "Hold V"),
        ("Move through slices", gesture_text("Ctrl", "wheel")),
    ]


def _keys(action: QAction) -> str:
    """Both Enter keys have one name."""
    return "  or  ".join(dict.fromkeys(map(key_text, action.shortcuts())))


def _table(title: str, rows: list[tuple[str, str]]) -> str:
    lines = (
        f"<tr><td>{escape(what)}&emsp;</td><td><b>{escape(keys)}</b></td></tr>"
        for what, keys in rows
    )
    return f"<h3>{title}</h3><table>{''.join(lines)}</table>"
