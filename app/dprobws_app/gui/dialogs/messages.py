"""Errors and questions. Their text is never read as HTML, since it holds names of files."""

import traceback
from collections.abc import Sequence

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QMessageBox, QWidget

from dprobws.errors import ConvergenceError, InputError, without_options

Icon, Role = QMessageBox.Icon, QMessageBox.ButtonRole


def show_error(window: QWidget, error: BaseException) -> None:
    """Say what went wrong, and return at once. A message that is showing is not repeated."""
    expected = isinstance(error, InputError | ConvergenceError)
    if expected:
        text = _as_sentence(without_options(error))
    elif isinstance(error, MemoryError):
        text = "There is not enough memory for that. Your work is still here."
    else:
        text = f"Something went wrong, but your work is still here.\n\n{error!r:.300}"
    if any(box.isVisible() and box.text() == text for box in window.findChildren(QMessageBox)):
        return
    box = _box(window, Icon.Warning, text)
    if not expected:
        box.setDetailedText("".join(traceback.format_exception(error)))
    box.setStandardButtons(QMessageBox.StandardButton.Ok)
    box.open()


def _as_sentence(message: str) -> str:
    """The library's messages start in lower case, or with a file's name, which must stay."""
    names_file = any(sign in message.partition(": ")[0] for sign in "./\\") and ": " in message
    return message if names_file else message[:1].upper() + message[1:]


def tell(window: QWidget, text: str, detail: str) -> None:
    """Show how a long job went, and return at once."""
    box = _box(window, Icon.Information, text)
    box.setInformativeText(detail)
    box.setStandardButtons(QMessageBox.StandardButton.Ok)
    box.open()


def ask(window: QWidget, text: str, detail: str, answers: Sequence[str]) -> str:
    """Return one of `answers`: the usual one comes first, and the one for Esc last."""
    box = _box(window, Icon.Question, text)
    box.setInformativeText(detail)
    roles = Role.AcceptRole, *[Role.DestructiveRole] * (len(answers) - 2), Role.RejectRole
    buttons = [box.addButton(answer, role) for answer, role in zip(answers, roles, strict=True)]
    box.setDefaultButton(buttons[0])
    chosen = [answers[-1]]
    box.buttonClicked.connect(lambda button: chosen.append(answers[buttons.index(button)]))
    box.exec()
    return chosen[-1]


def _box(window: QWidget, icon: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(icon, "dprobws", text, parent=window)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box
