"""Bringing a picture into the window: from a file, a folder, the clipboard, a sample or a crash."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QMimeData, QSettings
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QWidget

from dprobws.datasets.progress import Status
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.images.reading import IMAGE_SUFFIXES, read_layout
from dprobws.io.project import SUFFIX
from dprobws.session.folder import Folder
from dprobws.session.old_store import take_over_folder
from dprobws.session.session import Session
from dprobws.views.renderer import Renderer
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.dialogs.files import file_to_open, folder_to_open, start_in
from dprobws_app.gui.dialogs.messages import ask
from dprobws_app.gui.dialogs.planes import PlaneDialog, needs_choice
from dprobws_app.gui.documents.document import Document
from dprobws_app.gui.documents.encoding_ahead import EncodingAhead
from dprobws_app.gui.documents.folder_job import FolderJob, listed_folder
from dprobws_app.gui.documents.loading import (
    Selection,
    Survey,
    best_selection,
    image_document,
    is_slice_of_series,
    project_document,
    recovered_document,
    survey,
)
from dprobws_app.gui.documents.samples import sample_session, samples
from dprobws_app.gui.documents.saving import Saving
from dprobws_app.gui.keys import key_text
from dprobws_app.gui.starting_costs import with_starting_costs
from dprobws_app.gui.starting_labels import with_starting_labels

_RECENT_COUNT = 10
Read = Callable[[], tuple[Document, str] | None]
"""Gives a document and a message about it, or None if there is nothing to open."""


class Opening:
    """Files are read on a worker. The work in the window is only given up once that succeeds."""

    def __init__(
        self,
        window: QWidget,
        controller: Controller,
        saving: Saving,
        import_objects: Callable[[Path], object],
    ) -> None:
        self._import_objects = import_objects
        self._window, self._controller, self._saving = window, controller, saving
        self.job = FolderJob(controller)
        self.go_on: Callable[[], object] = self.step_unless_all_done
        """What follows when an image is marked done."""
        self._ahead = EncodingAhead(controller)
        self._unreadable: set[Path] = set()
        self._selections: dict[Path, Selection] = {}
        self._visited_folders: set[Path] = set()
        saving.saved.connect(self._remember)
        saving.superseded.connect(self.open)

    @property
    def recent(self) -> list[Path]:
        return [Path(text) for text in QSettings().value("recent", [], list)]

    def start(self, path: Path | None) -> None:
        """Offer what a crash left behind; otherwise open `path`, or the first sample."""

        def open_usual() -> None:
            return self.open(path) if path else self.open_sample(next(iter(samples())))

        def refused(error: Exception) -> None:
            message = f"{error}\n\nThe work is kept, and is offered again at the next start."
            self._controller.failed.emit(InputError(message))
            open_usual()

        for recovery in self._saving.autosave.abandoned():
            question = f"Recover your unsaved work on “{recovery.title}”?"
            detail = f"A copy was kept on {recovery.saved_at:%d %B at %H:%M}."
            match ask(self._window, question, detail, ["Recover", "Discard", "Later"]):
                case "Recover":
                    read = partial(recovered_document, recovery)
                    return self._load(_with_message(read), recovery.title, refused)
                case "Discard":
                    recovery.discard()
        return open_usual()

    def choose(self) -> None:
        def open_file_or_series(path: Path, is_slice: bool) -> None:
            if is_slice:
                question = f"“{path.name}” is one slice of a DICOM series. Open which?"
                match ask(self._window, question, "", ["The series", "This slice", "Cancel"]):
                    case "The series":
                        whole = partial(survey, path.parent, as_image=True)
                        return self._controller.io_worker.submit(whole, self._pick_plane, "Opening")
                    case "Cancel":
                        return None
            return self.open(path)

        suffixes = (SUFFIX, *IMAGE_SUFFIXES)
        if path := file_to_open(self._window, "Open", "Images and projects", suffixes):
            check, proceed = partial(is_slice_of_series, path), partial(open_file_or_series, path)
            self._controller.io_worker.submit(check, proceed, "Opening")

    def choose_folder(self) -> None:
        if path := folder_to_open(self._window):
            self.open(path)

    def open(self, path: Path) -> None:
        """Open a project, an image, or a folder at the image where the user left off.

        A COCO, labelme or ROI file is imported into the open picture.
        """
        path = path.parent if path.name == "zarr.json" else path
        self._unreadable.clear()
        if self._controller.is_open and _is_annotation(path):
            self._import_objects(path)
        elif path.suffix.lower() == SUFFIX:
            self._load(_with_message(partial(project_document, path.absolute())), path.name)
        else:
            look = partial(survey, path.absolute())
            self._controller.io_worker.submit(look, self._pick_plane, "Opening")

    def open_read(self, read: Read, name: str, is_wanted: Callable[[], bool]) -> None:
        """What is read is dropped if, by then, it is no longer wanted."""
        self._load(read, name, is_wanted=is_wanted)

    def open_sample(self, name: str) -> None:
        self._load(lambda: (Document(sample_session(name), name), samples()[name]["hint"]), name)

    def open_dropped(self, data: QMimeData | None) -> None:
        """Open the first file, or else the picture, that was dropped or is on the clipboard."""
        files = [url.toLocalFile() for url in data.urls() if url.isLocalFile()] if data else []
        if files:
            self.open(Path(files[0]))
        elif data and data.hasImage():
            image = QImage(data.imageData())
            name = "Pasted image"
            self._load(lambda: (Document(Session(_picture_of(image)), name), ""), name)
        else:
            self._controller.status_message.emit("There is no image or file to paste.")

    def step(self, move: int) -> None:
        """Go to the next (1) or previous (-1) image of the folder."""
        here = self._controller.session.picture.path
        if here is None or self._controller.io_worker.busy:
            return

        def find(folder: Folder) -> Path | None:
            following = folder.following(here, move)
            path = next((each for each in following if each not in self._unreadable), None)
            if path is None:
                self._controller.status_message.emit(
                    f"This is the folder's {'last' if move > 0 else 'first'} image."
                )
            return path

        self._go(here.parent, find, "the next image" if move > 0 else "the previous image")

    def go_to(self, image: Path) -> None:
        """Go to another image of the folder."""
        self._go(image.parent, lambda _: image, image.name)

    def finish_image(self) -> None:
        """Mark the image as done and go to the next."""
        if (image := self.job.image) is None or self._controller.io_worker.busy:
            return
        self.job.set_done(image, True, lambda: self.go_on() if self.job.image == image else None)

    def step_unless_all_done(self) -> None:
        if set(self.job.statuses.values()) == {Status.DONE}:
            keys = key_text("Ctrl+Shift+E")
            self._controller.status_message.emit(f"All done. {keys} exports the folder.")
        else:
            self.step(1)

    def _go(self, folder_path: Path, find: Callable[[Folder], Path | None], name: str) -> None:
        """An image with no work gets the present one's plane, labels and settings."""

        def read(like: Session) -> tuple[Document, str] | None:
            folder = listed_folder(folder_path)
            if (path := find(folder)) is None:
                return None
            try:
                plane = Selection(like.picture.plane, like.picture.axes)
                selection = self._selections.get(path.resolve())
                selection = selection or best_selection(path, read_layout(path), plane)
                document = image_document(path, selection, like)
            except InputError as error:
                self._unreadable.add(path)
                raise InputError(f"{error}. Stepping through the folder now skips it.") from error
            position = f"Image {folder.images.index(path) + 1} of {len(folder.images)}."
            return document, f"{position} {_about_home(document)}".strip()

        # Labels that are being accepted must not be carried over as open ones.
        controller = self._controller
        controller.slow_edits.when_done(lambda: self._load(partial(read, controller.session), name))

    def _pick_plane(self, found: Survey) -> None:
        path, layout, selection, starts_job = found
        if needs_choice(layout):
            dialog = PlaneDialog(self._window, path, layout, *selection)
            if not dialog.exec():
                return
            selection = Selection(dialog.plane, dialog.axes)

        def read() -> Document:
            return replace(image_document(path, selection), starts_job=starts_job)

        self._load(_with_message(read), path.name)

    def _load(
        self,
        read: Read,
        name: str,
        failed: Callable[[Exception], object] | None = None,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        def work() -> tuple[Document, str, Renderer] | None:
            if (found := read()) is None:
                return None
            document, message = found
            document.session = with_starting_labels(document.session)
            document.session = with_starting_costs(document.session, old.picture)
            picture = document.session.picture
            renderer = Renderer(picture)
            _ = renderer.automatic_contrast  # Measured here, off the interface thread.
            return document, message, renderer

        def arrive(loaded: tuple[Document, str, Renderer] | None) -> None:
            if loaded and is_wanted():
                self._saving.before_leaving(partial(replace_document, *loaded))

        def replace_document(document: Document, message: str, renderer: Renderer) -> None:
            if not is_wanted():
                return
            same_image = document.session.picture.path == old.picture.path
            if same_image and _revision(old) != revision:  # Saved since it was read.
                self._load(read, name, failed, is_wanted)
            else:
                self._show(document, message, renderer)

        old = self._controller.session
        revision = _revision(old)
        self._controller.io_worker.submit(work, arrive, f"Opening {name}", failed)

    def _show(self, document: Document, message: str, renderer: Renderer) -> None:
        session, picture = document.session, document.session.picture
        self._saving.begin(document)
        self.job.follow(picture.path, session.path, document.starts_job)
        self._controller.open(session, renderer)
        self._controller.status_message.emit(message)
        if path := (None if document.home else session.path) or picture.path:
            self._remember(path)
        if document.home and picture.path:
            self._selections[picture.path.resolve()] = Selection(picture.plane, picture.axes)
            if (folder := picture.path.parent) not in self._visited_folders:
                self._visited_folders.add(folder)
                self._saving.late_results.worker.submit(partial(take_over_folder, folder))

    def _remember(self, path: Path) -> None:
        start_in(path.parent)
        paths = dict.fromkeys([path, *self.recent])
        QSettings().setValue("recent", [str(each) for each in paths][:_RECENT_COUNT])


def _is_annotation(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in ("", SUFFIX, *IMAGE_SUFFIXES) or ".zarr" in path.suffixes:
        return False
    from dprobws.io.labels.objects import ANNOTATION_SUFFIXES  # It is slow to load.

    return suffix in ANNOTATION_SUFFIXES


def _with_message(read: Callable[[], Document]) -> Read:
    return lambda: (document := read(), _about_home(document))


def _about_home(document: Document) -> str:
    if (home := document.home) is None:
        return ""
    if home.path:
        return f"Work from {home.path.name}."
    problems = Folder(home.image.parent).problems(home.image)
    return f"{problems[0]}. That file is left as it is." if problems else ""


def _revision(session: Session) -> str | None:
    return session.known_revision(session.path) if session.path else None


def _picture_of(image: QImage) -> Picture:
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    if (bits := image.constBits()) is None:
        raise InputError("the picture on the clipboard cannot be read")
    pixels = np.frombuffer(bits.asstring(image.sizeInBytes()), np.uint8)
    pixels = pixels.reshape(image.height(), image.width(), 4)
    has_alpha = bool(pixels[..., 3].min() < 255)
    return Picture(pixels[..., : 3 + has_alpha].copy(), has_alpha=has_alpha)
