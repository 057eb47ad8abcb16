"""Keeping the work: in the image's home, in a file that the user names, or in a safety copy."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QObject, QTimer, pyqtSignal
from PyQt6.QtWidgets import QWidget

from dprobws.io.export.formats import split_name
from dprobws.io.project import SUFFIX, ConflictError
from dprobws.pipeline.solution import Variant
from dprobws.session.autosave import Autosave
from dprobws.session.folder import Folder
from dprobws.session.home import Home, ReadOnlyFolderError
from dprobws.session.snapshot import Snapshot
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.dialogs.files import file_to_save
from dprobws_app.gui.dialogs.messages import ask
from dprobws_app.gui.dialogs.saving import ask_about_conflict, ask_for_project_folder
from dprobws_app.gui.documents.document import Document
from dprobws_app.gui.documents.late_results import LateResults
from dprobws_app.gui.widgets import single_shot

AUTOSAVE_MS = 1000
_PIXELS_PER_MS = 2000  # A large picture takes a while to write, so it is written less often.
_LONGEST_AUTOSAVE_MS = 10_000
_RETRY_MS = 200

Then = Callable[[], object] | None


class Saving(QObject):
    """Every write runs on the autosave worker, so that writes land in the order of the edits."""

    saved = pyqtSignal(Path)
    superseded = pyqtSignal(Path)
    """The user wants this project, as others have saved it, in place of the window's work."""

    def __init__(self, window: QWidget, controller: Controller) -> None:
        super().__init__(window)
        self.autosave = Autosave()
        self.late_results = LateResults(controller.autosave_worker)
        self._window, self._controller = window, controller
        self._worker = controller.autosave_worker
        self._document = Document(controller.session)
        self._has_copy = self._has_warned = False
        self._timer = single_shot(self, AUTOSAVE_MS, self._save_unasked)
        controller.changed.connect(self._watch)

    @property
    def document(self) -> Document:
        if self._document.session is not self._controller.session:
            self._document = Document(self._controller.session)
        return self._document

    @property
    def name(self) -> Path:
        """What the work is called: after its image if it has a home, or else after its project."""
        document = self.document
        project = None if document.home else document.session.path
        return project or document.session.picture.path or Path(document.name)

    @property
    def stem(self) -> str:
        """The start of the names that are suggested for exports."""
        return split_name(self.name)[0].removesuffix(".ome")

    def begin(self, document: Document) -> None:
        """Call this just before the controller opens the document's session."""
        old, self._document = self.document, document
        self._timer.stop()
        is_written = old.stored is not None and not old.session.has_unsaved_changes
        if old.home and is_written and self._controller.solver.live:
            self.late_results.complete(old.home, old.session.snapshot(), old.stored or set())
        self._drop_copy()
        if recovery := document.recovery:
            self._worker.submit(partial(self.autosave.adopt, recovery))
            self._has_copy = True

    def save(self, then: Then = None) -> None:
        document, session = self.document, self._controller.session
        session.finish_stroke()
        if self._controller.slow_edits.busy:
            self._controller.slow_edits.when_done(partial(self.save, then))
        elif not document.home:
            self._save_to(document, session.path, then)
        elif session.has_unsaved_changes or (session.path and not session.path.exists()):
            self._write_home(document, then or self._say_saved)
        elif session.path:
            self._say_saved()
        else:
            self._controller.status_message.emit("There is nothing to save yet.")

    def save_as(self) -> None:
        self._controller.session.finish_stroke()
        self._controller.slow_edits.when_done(partial(self._save_to, self.document, None, None))

    def before_leaving(self, leave: Callable[[], object]) -> None:
        """Call `leave` once the work is saved or given up, and never if the user backs out."""
        document, again = self.document, partial(self.before_leaving, leave)
        document.session.finish_stroke()
        if self._controller.slow_edits.busy:
            self._controller.slow_edits.when_done(again)
        elif self._worker.busy:  # A write under way changes what counts as saved.
            self._worker.when_idle(again)
        elif document.home and document.session.has_unsaved_changes:
            self._write_home(document, again, discard=leave)
        elif document.has_new_results:
            self._write_home(document, again)
        elif document.session.has_unsaved_changes:
            self._ask_to_save(document, "Its seeds, labels and settings are lost otherwise.", leave)
        else:
            leave()

    def close(self) -> None:
        self._timer.stop()
        self.late_results.worker.stop()
        self.autosave.close()

    # Saving without being asked

    def _watch(self) -> None:
        document, session = self.document, self._controller.session
        if not session.has_unsaved_changes:
            document.attempted = None
            self._drop_copy()
        if document.needs_writing and not self._timer.isActive():
            # Of an image that stays in its file, only the seeds and objects are written.
            picture = session.picture
            pixels = math.prod(picture.spatial_shape) if picture.is_in_memory else 0
            self._timer.start(min(AUTOSAVE_MS + pixels // _PIXELS_PER_MS, _LONGEST_AUTOSAVE_MS))

    def _save_unasked(self) -> None:
        document = self.document
        if not document.needs_writing:
            return
        if self._worker.busy or document.session.is_painting:
            self._timer.start(_RETRY_MS)
        elif document.home:
            self._write_home(document)
        else:
            self._write_copy(document)

    def _write_copy(self, document: Document) -> None:
        def warn(error: Exception) -> None:
            self._controller.status_message.emit(f"Autosave is not working, so save often. {error}")
            if not self._has_warned:
                self._has_warned = True
                self._controller.failed.emit(error)

        session, path = document.session, document.session.path
        document.attempted, self._has_copy = session.state, True
        revision = session.known_revision(path) if path else None
        write = partial(self.autosave.write, session.snapshot(), path, revision)
        self._worker.submit(write, failed=warn)

    def _drop_copy(self) -> None:
        if self._has_copy:
            self._has_copy = False
            self._worker.submit(self.autosave.discard)

    # The image's home

    def _write_home(
        self,
        document: Document,
        then: Then = None,
        discard: Then = None,
        how: Callable[[Home, Snapshot], Path] = Home.write,
    ) -> None:
        """`then` follows a success. `discard` is given when leaving, to go on without the work."""
        session, home = document.session, document.home
        assert home
        snapshot, is_edit = session.snapshot(), session.has_unsaved_changes
        document.attempted, folder = snapshot.state, home.image.parent.resolve()

        def write() -> tuple[set[Variant], Path, str]:
            return set(snapshot.exact_labels()), how(home, snapshot), home.revision

        def finish(written: tuple[set[Variant], Path, str]) -> None:
            document.stored, path, revision = written
            document.is_failing = False
            if path != session.path:
                place = f"{path.name}, beside the image" if path.parent == folder else path
                self._controller.status_message.emit(f"Your work is saved as you go, in {place}")
            session.mark_saved(snapshot, path, revision)
            self._controller.refresh()
            if then:
                then()

        def fail(error: Exception) -> None:
            if document is not self.document:
                return
            if not is_edit and document.stored is not None:  # Only results were to be added.
                document.stored = None
                if then:
                    then()
                return
            self._write_copy(document)
            if then or not document.is_failing:
                document.is_failing = True
                self._resolve(document, error, then, discard)

        self._worker.submit(write, finish, "Saving", fail)

    def _resolve(self, document: Document, error: Exception, then: Then, discard: Then) -> None:
        """Ask the user what to do about a home that could not be written."""
        session, home = document.session, document.home
        assert home
        retry = partial(self._write_home, document, then, discard)
        if session.is_painting:  # A dialog would swallow the end of the stroke.
            QTimer.singleShot(_RETRY_MS, partial(self._resolve, document, error, then, discard))
        elif isinstance(error, ConflictError) and home.path:
            match ask_about_conflict(self._window, home.path):
                case "Keep both":
                    retry(Home.write_new)
                case "Keep mine":
                    retry(partial(Home.write, overwrite=True))
                case "Keep theirs":
                    self._give_up(document, home.path, discard)
        elif isinstance(error, ReadOnlyFolderError) and (
            place := ask_for_project_folder(self._window, home.image.parent)
        ):
            move = partial(Folder(home.image.parent).keep_projects_in, place)
            document.is_failing = False
            self._worker.submit(move, lambda _: retry())
        elif discard:
            self._ask_to_save(document, str(error), discard)
        elif isinstance(error, ReadOnlyFolderError):
            self._controller.status_message.emit("This work is not saved: the folder is read-only.")
        else:
            self._controller.failed.emit(error)

    def _give_up(self, document: Document, theirs: Path, leave: Then) -> None:
        document.session.mark_saved(document.session.snapshot(), None, "")
        document.stored = None
        if leave:
            leave()
        else:
            self.superseded.emit(theirs)

    def _say_saved(self) -> None:
        self._controller.status_message.emit(f"Saved {self._controller.session.path}")

    # Files that the user names

    def _ask_to_save(self, document: Document, detail: str, leave: Callable[[], object]) -> None:
        question = f"Save your work on “{self.name.name}”?"
        match ask(self._window, question, detail, ["Save", "Discard", "Cancel"]):
            case "Save":
                path = None if document.home else document.session.path
                self._save_to(document, path, partial(self.before_leaving, leave), leave)
            case "Discard":
                leave()

    def _save_to(
        self,
        document: Document,
        path: Path | None,
        then: Then,
        discard: Then = None,
        overwrite: bool = False,
    ) -> None:
        """Write a self-contained project. It is a mere copy if the image has a working home."""
        session, snapshot = document.session, document.session.snapshot()
        is_copy = document.home is not None and not document.is_failing
        expected = session.known_revision(path) if path and not overwrite else None
        if path is None:  # The file dialog asks before it replaces a file.
            title = "Save a copy with the image inside" if is_copy else "Save project"
            stem = f"{self.stem}-copy" if is_copy else self.name.stem
            if (path := file_to_save(self._window, title, stem, [SUFFIX])) is None:
                return

        def write() -> tuple[set[Variant], str, Home | None]:
            stored, revision = set(snapshot.exact_labels()), snapshot.save(path, expected)
            return stored, revision, Home.at(path, revision, snapshot)

        def finish(written: tuple[set[Variant], str, Home | None]) -> None:
            stored, revision, home = written
            if is_copy and not home:
                message = f"Saved a copy as {path}. Later edits are kept beside the image."
            else:
                message = f"Saved {path}"
                document.home, document.is_failing = home, False
                document.stored = stored if home else None
                session.mark_saved(snapshot, path, revision)
            self.saved.emit(path)
            self._controller.status_message.emit(message)
            self._controller.refresh()
            if then:
                then()

        def fail(error: Exception) -> None:
            if not isinstance(error, ConflictError):
                self._controller.failed.emit(error)
                return
            match ask_about_conflict(self._window, path):
                case "Keep both":
                    self._save_to(document, None, then, discard)
                case "Keep mine":
                    self._save_to(document, path, then, discard, overwrite=True)
                case "Keep theirs":
                    self._give_up(document, path, discard)

        self._worker.submit(write, finish, "Saving", fail)
