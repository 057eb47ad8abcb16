"""Exporting the work on a folder of images as one dataset."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dprobws.datasets.classes import ClassList
from dprobws.datasets.progress import Progress
from dprobws.datasets.work import IMAGE_FAILURES, cause_of, name_key, output_names, shown_variant
from dprobws.datasets.writers import WRITERS, Writer
from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.io.atomic import PathLike, Transaction, check_output
from dprobws.io.export.measurements import Columns, joined, measurements, with_image
from dprobws.io.export.segmentation import Segmentation
from dprobws.io.images.reading import natural_order, read_image
from dprobws.io.labels.mask_values import LabelImage
from dprobws.io.tables.spreadsheet import write_columns
from dprobws.labels import Label, class_of, labels_for
from dprobws.large_result import LargeResult, object_tiles
from dprobws.pipeline.solution import Variant
from dprobws.result import Result, check_method
from dprobws.runtime.progress import step
from dprobws.session.folder import Folder
from dprobws.session.old_store import take_over_folder
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot

UNCLASSED = "Object"


@dataclass
class DatasetReport:
    """What went into a dataset, and what did not.

    Attributes
    ----------
    table : Path
        The CSV file of all objects.
    objects : int
        How many there are.
    exported : list of Path
        The images in the dataset.
    negatives : list of Path
        Those of them that are marked done and have no objects.
    without_work : list of Path
        Images that are left out because they have no objects and are not marked done.
    failed : dict of Path to str
        Why each image or project that has work is left out.
    notes : list of str
        Other things to tell the user.
    """

    table: Path
    objects: int = 0
    exported: list[Path] = field(default_factory=list)
    negatives: list[Path] = field(default_factory=list)
    without_work: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def export_dataset(
    folder: PathLike, output: PathLike, format: str = "coco", method: str | None = None
) -> DatasetReport:
    """Export the objects of a folder's images as one dataset, with one table of them all.

    An image that fails is reported, and the others are written. If the export is cancelled, no file
    of the dataset changes. Classes that the folder's list lacks are added to it.

    Parameters
    ----------
    folder : str or Path
        Images, with their projects beside them.
    output : str or Path
        A ``.json`` file for COCO. Otherwise a folder, which is made if it is missing.
    format : {"coco", "yolo", "masks"}
        The dataset's format.
    method : str, optional
        By default, the method whose labels each project was saved with.

    Returns
    -------
    DatasetReport
        The images that were `exported`, are `without_work` or `failed`, and the `table`'s path.

    Raises
    ------
    InputError
        If there is nothing to export, or a file may not or cannot be written.

    Examples
    --------
    >>> np.save("a.npy", np.array([[0, 0, 9, 9]] * 4))
    >>> session = dprobws.Session(dprobws.read_image("a.npy"), [[1, 0, 0, 2]] * 4)
    >>> session.set_background(1)
    >>> session.save("a.dprobws")
    >>> report = dprobws.export_dataset(".", "train.json")
    >>> report.objects, report.table.name
    (1, 'train-objects.csv')
    """
    if format not in WRITERS:
        raise InputError(f"unknown dataset format {format!r}: choose from {', '.join(WRITERS)}")
    if method:
        check_method(method)
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: there is no such folder")
    take_over_folder(Path(folder))
    with Transaction(durable=False) as transaction:
        writer = WRITERS[format](Path(output), transaction)
        return _Export(Folder(Path(folder)), writer, method).run()


class _Source(NamedTuple):
    """An image with its projects. One that `is_listed` is among the folder's images."""

    image: Path
    projects: list[Path]
    is_done: bool = False
    is_listed: bool = True


class _Export:
    def __init__(self, folder: Folder, writer: Writer, method: str | None) -> None:
        self._folder, self._writer, self._method = folder, writer, method
        self._classes, self._progress = ClassList(folder), Progress(folder)
        self._saves_classes = True
        self._used_classes: set[int] = set()
        self._tables: list[Columns] = []
        self._report = DatasetReport(writer.table_path)

    def run(self) -> DatasetReport:
        folder, writer, report = self._folder, self._writer, self._report
        if not writer.subfolders:
            check_output(writer.output, [self._classes.path, self._progress.path])
        writer.prepare()
        sources = self._sources()
        names = output_names([source.image for source in sources])
        for position, (source, stem) in enumerate(zip(sources, names, strict=True)):
            with step(source.image.name, position, len(sources)):
                self._export_image(source, stem)
        if not report.exported:
            cause = next(iter(report.failed.values()), "no image has objects, or is marked done")
            raise InputError(f"{folder.path}: there is nothing to export: {cause}")
        with writer.create(writer.table_path) as file:
            write_columns(file, joined(self._tables))
        listed = self._used_classes | {one.id for one in self._classes}
        writer.finish({id: self._classes.by_id[id].name for id in sorted(listed)})
        return report

    def _sources(self) -> list[_Source]:
        """The folder's images, and then those that only its projects lead to."""
        folder, sources = self._folder, []
        unused = {path for path in folder.project_paths if path.parent == folder.path}
        for position, image in enumerate(folder.images):
            with step("Looking for projects", position, len(folder.images)):
                unused -= {info.path for info in folder.all_matches(image)}
                projects = folder.projects(image) or folder.made_from_array(image)
                unused -= set(projects)
                if not projects and (problems := folder.problems(image)):
                    unused -= set(folder.named_after(image))
                    self._report.failed[image] = problems[0]
                else:
                    sources.append(_Source(image, projects, self._progress.is_done(image)))
        taken = {name_key(image.stem) for image in folder.images}
        others: set[Path] = set()
        for project in sorted(unused, key=lambda path: -path.stat().st_mtime):
            image = folder.recorded_image(project) or project.with_suffix(".png")
            if image in others or (image.parent == folder.path and name_key(image.stem) in taken):
                self._report.notes.append(
                    f"{project}: left out, as the app does not open it for {image.name}"
                )
            else:
                others.add(image)
                sources.append(_Source(image, [project], is_listed=False))
        return sorted(sources, key=lambda source: natural_order(source.image))

    def _export_image(self, source: _Source, stem: str) -> None:
        report, image = self._report, source.image
        try:
            planes = list(self._segmentations(source))
        except IMAGE_FAILURES as error:
            report.failed[image] = cause_of(error, image)
            return
        (report.exported if planes else report.without_work).append(image)
        if planes and not any(found.labels for found in planes):
            report.negatives.append(image)
        for found in planes:
            plane = "".join(f"-{axis}{at}" for axis, at in found.picture.plane.items())
            self._add(image, stem + plane, found)

    def _segmentations(self, source: _Source) -> Iterator[Segmentation]:
        """One for each plane that belongs in the dataset."""
        for project in source.projects:
            snapshot = Session.open(project).snapshot()
            picture = snapshot.picture
            if source.is_listed:
                picture = replace(picture, path=source.image)
            elif snapshot.source.status is None:
                picture = replace(picture, path=None)
                self._report.notes.append(f"{project}: its image is inside it, and not beside it")
            found = self._segmentation(picture, *_objects(snapshot, self._method))
            if found.labels or source.is_done:
                yield found
        if source.is_done and not source.projects:
            yield self._segmentation(read_image(source.image), None, ())

    def _segmentation(
        self, picture: Picture, result: Result | None, labels: tuple[Label, ...]
    ) -> Segmentation:
        if picture.is_volume and not self._writer.holds_volumes:
            raise InputError("this format cannot hold a volume: export masks")
        return Segmentation(result or _no_objects(picture), picture, labels, self._writer.output)

    def _add(self, image: Path, stem: str, found: Segmentation) -> None:
        names = {label.id: class_of(label) or UNCLASSED for label in found.labels}
        self._include(set(names.values()))
        by_name = {name: one for name in set(names.values()) if (one := self._classes.find(name))}
        class_ids = {id: by_name[name].id for id, name in names.items()}
        labels = (replace(one, class_name=by_name[names[one.id]].name) for one in found.labels)
        found = replace(found, labels=tuple(labels))
        name = Path(os.path.relpath(image, self._folder.path)).as_posix()
        self._writer.add(name, stem, found, class_ids)
        columns = measurements(found)
        columns["class_id"] = np.array([class_ids[id] for id in columns["label"].tolist()], int)
        self._tables.append(with_image(columns, name, found.picture.plane))
        self._used_classes.update(class_ids.values())
        self._report.objects += len(class_ids)

    def _include(self, names: set[str]) -> None:
        try:
            self._classes.include(names, self._saves_classes)
        except InputError as error:
            self._saves_classes = False
            self._classes.include(names, save=False)
            self._report.notes.append(f"{error}; the ids of new classes hold for this export only")


def _objects(snapshot: Snapshot, method: str | None) -> tuple[Result | None, tuple[Label, ...]]:
    """A project's result, if it has one, and the labels of the objects in that."""
    if not snapshot.state.has_work:
        return None, ()
    result = snapshot.solve(Variant(method) if method else shown_variant(snapshot)).result
    if isinstance(result, LargeResult):  # Its map of labels need not fit in memory.
        ids = set(object_tiles(result, result.label_ids.tolist()).ids()) - {result.background}
        labels = labels_for(np.array(sorted(ids), int), snapshot.state.labels)
    else:
        labels = LabelImage(result.labels, tuple(snapshot.state.labels)).labels
    return result, tuple(label for label in labels if not label.background)


def _no_objects(picture: Picture) -> Result:
    ids = np.zeros(picture.spatial_shape, np.int32)
    zeros = ids.view(np.float32)
    return Result("dprobws", ids, ids.ravel()[:0], zeros, zeros, lambda _: zeros.ravel()[:0])
