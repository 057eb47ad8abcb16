"""Importing seeds, objects, ground truth and boundary maps, and exporting results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate

from numpy.typing import NDArray
from PyQt6.QtGui import QColorSpace, QImage
from PyQt6.QtWidgets import QApplication, QWidget

from dprobws.image import Picture
from dprobws.io.export.formats import FORMATS
from dprobws.io.export.writing import cut_out, export, export_seeds, suffixes_at
from dprobws.io.images.reading import IMAGE_SUFFIXES
from dprobws.io.labels.reading import read_boundary_map, read_seeds, read_truth, same_plane
from dprobws.pipeline.solution import Variant
from dprobws.session.session import Session
from dprobws.views.view import ViewKind
from dprobws_app.gui.controller import Arguments, Controller
from dprobws_app.gui.dialogs.export import ExportDialog
from dprobws_app.gui.dialogs.files import file_to_open, file_to_save
from dprobws_app.gui.dialogs.messages import ask, tell
from dprobws_app.gui.documents.saving import Saving
from dprobws_app.gui.objects.editing import counted
from dprobws_app.gui.starting_labels import import_seeds

if TYPE_CHECKING:
    from dprobws.io.labels.shapes import ImportedObjects


class _InTheWay(Exception):
    """An export of several files would replace some that the file dialog did not ask about."""


def _after_edits(
    command: Callable[Concatenate[Exchange, Arguments], None],
) -> Callable[Concatenate[Exchange, Arguments], None]:
    """Make an export wait for edits that are still on their way, such as a merge."""

    @wraps(command)
    def waiting(self: Exchange, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        self._controller.slow_edits.when_done(partial(command, self, *arguments, **options))

    return waiting


class Exchange:
    """Exports solve the seeds as they were when asked, so never hold a preview."""

    def __init__(self, window: QWidget, controller: Controller, saving: Saving) -> None:
        self._window, self._controller, self._saving = window, controller, saving
        self._format = "labels"
        self._inputs: dict[str, Path] = {}
        controller.opened.connect(self._inputs.clear)

    def import_seeds(self) -> None:
        def adopt(mask: Any) -> None:
            self._controller.edit(import_seeds, mask.ids, mask.described)

        self._import("Import seeds", _on_plane(read_seeds), adopt)

    def import_objects(self, path: Path | None = None) -> None:
        from dprobws.io.labels.objects import ANNOTATION_SUFFIXES, read_objects

        controller = self._controller

        def adopt(found: ImportedObjects) -> None:
            if not found.labels:
                tell(
                    self._window, "The file has no objects for this image.", "\n".join(found.notes)
                )
                return
            add = partial(Session.import_objects, mask=found.ids, labels=found.labels)
            controller.slow_edits.run("Importing objects", add, lambda _: announce(found))

        def announce(found: ImportedObjects) -> None:
            controller.imported.emit()
            controller.start_next_object()
            text = f"Imported {counted(len(found.labels))}."
            controller.status_message.emit(text)
            if found.notes:
                tell(self._window, text, "\n".join(found.notes))

        kinds, suffixes = (
            "Label images, COCO, labelme and ROIs",
            (*IMAGE_SUFFIXES, *ANNOTATION_SUFFIXES),
        )
        self._import("Import objects", read_objects, adopt, kinds, suffixes, path)

    def load_truth(self) -> None:
        def adopt(values: NDArray[Any]) -> None:
            self._controller.session.set_truth(values)
            self._controller.table = "methods"
            self._controller.refresh()

        self._import("Load ground truth", _on_plane(read_truth), adopt)

    def load_boundary_map(self) -> None:
        def adopt(values: NDArray[Any]) -> None:
            costs = replace(self._controller.session.costs, boundary_map=values)
            self._controller.edit(Session.set_costs, costs)

        self._import("Load a boundary map", read_boundary_map, adopt)

    @_after_edits
    def export_results(self, method: str) -> None:
        # All is taken before the dialogs, behind which another image may finish loading.
        snapshot, inputs = self._controller.session.snapshot(), self._protected()
        stem = self._saving.stem
        labels = self._controller.classes.with_current_names(snapshot.state.labels)
        shows_cut_out = self._controller.views[0].kind is ViewKind.CUT_OUT
        is_other = shows_cut_out and FORMATS[self._format].subject != "cut-out"
        dialog = ExportDialog(
            self._window, snapshot, "cutout" if is_other else self._format, (method,)
        )
        if not dialog.exec():
            return
        chosen, methods, only = dialog.format.value, dialog.methods.value, dialog.only.value
        self._format = chosen.name
        options = {"format": chosen.name, "labels": labels, "only": only}

        def write(path: Path, may_replace: bool = False) -> list[Path]:
            def confirm(taken: list[Path]) -> bool:
                if may_replace:
                    return True
                raise _InTheWay(taken, partial(write, path, True))

            results = [snapshot.solve(Variant(each)).result for each in methods]
            return export(
                path, results, snapshot.picture, inputs=inputs, confirm_replace=confirm, **options
            )

        suffixes = suffixes_at(chosen, snapshot.picture.spatial_shape)
        self._save("Export", f"{stem}-{chosen.name}", suffixes, write)

    @_after_edits
    def export_seeds(self) -> None:
        snapshot, inputs = self._controller.session.snapshot(), self._protected("Import seeds")

        def write(path: Path) -> None:
            export_seeds(
                path, snapshot.state.seeds, snapshot.picture, snapshot.state.labels, inputs
            )

        suffixes = suffixes_at(FORMATS["labels"], snapshot.picture.spatial_shape)
        self._save("Export seeds", f"{self._saving.stem}-seeds", suffixes, write)

    @_after_edits
    def save_figure(self) -> None:
        from dprobws.views.figure import FIGURE_SUFFIXES, save_comparison

        controller, inputs = self._controller, self._protected()
        views = [controller.with_selection(view) for view in controller.views]
        style = replace(controller.style, class_colours=None, selected=frozenset())
        scene = controller.session.snapshot(), controller.plane, style, views

        def write(path: Path) -> None:
            save_comparison(path, *scene, inputs)

        self._save("Save the comparison", f"{self._saving.stem}-comparison", FIGURE_SUFFIXES, write)

    @_after_edits
    def copy_cut_out(self, method: str, soft: bool = True) -> None:
        snapshot = self._controller.session.snapshot()

        def cut() -> QImage:
            result = snapshot.solve(Variant(method)).result
            pixels = cut_out(result, snapshot.picture, snapshot.state.labels, soft=soft)
            height, width = pixels.shape[:2]
            image = QImage(pixels.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()
            if profile := snapshot.picture.icc_profile:
                image.setColorSpace(QColorSpace.fromIccProfile(profile))
            return image

        def hand_over(image: QImage) -> None:
            if clipboard := QApplication.clipboard():
                clipboard.setImage(image)
                self._controller.status_message.emit(
                    f"Copied the cut-out by {Variant(method).title}."
                )

        self._controller.io_worker.submit(cut, hand_over, "Cutting out")

    def _protected(self, but: str = "") -> list[Path]:
        project = self._controller.session.path
        inputs = [path for use, path in self._inputs.items() if use != but]
        return [*inputs, project] if project else inputs

    def _import(
        self,
        title: str,
        read: Callable[..., Any],
        adopt: Callable[[Any], None],
        kinds: str = "Images",
        suffixes: tuple[str, ...] = IMAGE_SUFFIXES,
        path: Path | None = None,
    ) -> None:
        session = self._controller.session
        if not (path := path or file_to_open(self._window, title, kinds, suffixes)):
            return

        def arrive(value: Any) -> None:
            if self._controller.session is session:
                adopt(value)
                self._inputs[title] = path

        work = partial(read, path, session.picture)
        self._controller.io_worker.submit(work, arrive, f"Reading {path.name}")

    def _save(
        self, title: str, stem: str, suffixes: tuple[str, ...], write: Callable[[Path], Any]
    ) -> None:
        path = file_to_save(self._window, title, stem, suffixes)
        if path:
            self._write(path, partial(write, path))

    def _write(self, path: Path, write: Callable[[], list[Path] | None]) -> None:
        def say(files: list[Path] | None) -> None:
            first, *rest = files or [path]
            others = f" and {len(rest)} more" if rest else ""
            self._controller.status_message.emit(f"Wrote {first}{others}")

        def fail(error: Exception) -> None:
            if not isinstance(error, _InTheWay):
                self._controller.failed.emit(error)
                return
            taken, write_anyway = error.args
            names = "\n".join(file.name for file in taken[:10])
            question = f"Replace {len(taken)} of the files in {path.parent}?"
            if ask(self._window, question, names, ["Replace", "Cancel"]) == "Replace":
                self._write(path, write_anyway)

        self._controller.io_worker.submit(write, say, f"Writing {path.name}", fail)


def _on_plane(read: Callable[..., Any]) -> Callable[[Path, Picture], Any]:
    """Make a reader of masks pick from a stack the plane that the picture came from."""
    return lambda path, picture: read(path, picture.spatial_shape, same_plane(path, picture.plane))
