"""Segmenting and exporting one image. Jobs and outcomes are plain values that can be pickled."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from dprobws.errors import ConvergenceError, InputError, naming_file
from dprobws.image import Picture
from dprobws.io.atomic import refusal_to_replace
from dprobws.io.export.formats import FORMATS
from dprobws.io.export.measurements import Columns
from dprobws.io.export.writing import check_destination, export
from dprobws.pipeline.solution import Variant
from dprobws.result import Result
from dprobws.session.loading import InputFiles, NoSeedsError, Overrides, is_project, load_snapshot
from dprobws.session.state import State
from dprobws_app.cli.batching.stamps import Stamp, stamp
from dprobws_app.cli.batching.worker import delaying_exit
from dprobws_app.cli.terminal import saved_labels_note

if TYPE_CHECKING:
    from dprobws_app.cli.batching.teaching import Lesson

SUMMARY_NAME = "summary.csv"
SCORE_NAMES = ("iou", "dice", "boundary_f", "rand_error", "variation")


class Destination(NamedTuple):
    """Where one format goes. An empty `suffix` means the format's usual one."""

    format: str
    suffix: str
    folder: Path


@dataclass(frozen=True)
class Outcome:
    """How a job ended.

    Attributes
    ----------
    outputs
        The files written.
    rows
        The summary's cells for each method.
    image_files
        The files that the image came from, which a project or a set of files only refers to.
    review
        With ``--like``, the image's part of the two tables, in values that JSON takes.
    """

    status: Literal["done", "skipped", "failed", "no work"]
    outputs: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    image_files: list[str] = field(default_factory=list)
    note: str | None = None
    error: str | None = None
    review: dict[str, Any] | None = None


@dataclass(frozen=True)
class ImageJob:
    """All that a batch does for one image.

    Attributes
    ----------
    name
        The stem of its outputs.
    unmarked_outputs
        Files that may be replaced though they carry no mark (see `Journal.unmarked_outputs`).
    lesson
        With ``--like``, what takes the place of seeds.
    """

    name: str
    files: InputFiles
    overrides: Overrides
    methods: tuple[str, ...]
    destinations: tuple[Destination, ...]
    only: tuple[int, ...] | None = None
    unmarked_outputs: tuple[dict[Path, Stamp], ...] = ()
    lesson: "Lesson | None" = None

    def output_path(self, destination: Destination, usual_suffix: str) -> Path:
        path = destination.folder / (self.name + (destination.suffix or usual_suffix))
        tables = (SUMMARY_NAME, *(self.lesson.table_names if self.lesson else ()))
        return path.with_stem(self.files.source.name) if path.name.casefold() in tables else path

    def failure(self, cause: str) -> Outcome:
        return Outcome("failed", error=f"{self.files.source}: {cause}")


def plain_columns(columns: Columns, rows: Any) -> dict[str, Any]:
    """Some rows of a table, for `Outcome.review`."""
    return {name: (one.dtype.str, one[rows].tolist()) for name, one in columns.items()}


def image_files(picture: Picture) -> list[str]:
    return [str(path) for path in (picture.path, *picture.files) if path]


def run_job(job: ImageJob, work: Callable[[ImageJob], Outcome] | None = None) -> Outcome:
    """By default the `work` is one solve of the whole image."""
    try:
        return (work or _segment_and_export)(job)
    except (InputError, ConvergenceError) as error:
        if isinstance(error, NoSeedsError) and is_project(job.files.source):
            return Outcome("no work")
        return Outcome("failed", error=str(error))
    except MemoryError:
        return job.failure("there is not enough memory for it")
    except Exception as error:  # Whatever one file does, the others must still be run.
        return job.failure(repr(error))


def _segment_and_export(job: ImageJob) -> Outcome:
    started = time.perf_counter()
    lesson = job.lesson
    if lesson:
        snapshot, doubt, origin = lesson.load(job.files, job.overrides)
    else:
        snapshot, doubt, origin = load_snapshot(job.files, job.overrides), None, None
    picture, state = snapshot.picture, snapshot.state
    paths = [_checked_path(job, destination, picture) for destination in job.destinations]
    with naming_file(job.files.source):
        results = [snapshot.solve(Variant(method)).result for method in job.methods]
    note = saved_labels_note(snapshot) or origin
    review = None
    outputs: list[Path] = []
    if lesson:
        with delaying_exit():
            review = lesson.finish(snapshot, results[0], doubt, job.only)
        outputs += [Path(review["project"])] if review["project"] else []
    del snapshot  # Frees the pipeline's caches before the export needs memory.
    rows = [_row(result, state) for result in results]
    for destination, path in zip(job.destinations, paths, strict=True):
        with delaying_exit():
            written = export(
                path,
                results,
                picture,
                format=destination.format,
                labels=state.labels,
                only=job.only,
                inputs=job.files.paths,
                confirm_replace=lambda in_the_way: _require_ours(job, in_the_way),
                derived=True,
            )
        if FORMATS[destination.format].subject == "each" and job.only is None:
            _remove_outdated_masks(job, written)
        # Every method writes the same number of files.
        for row, first in zip(rows, written[:: len(written) // len(rows) or 1], strict=False):
            row.setdefault("output", str(first))
        outputs += written
    seconds = round(time.perf_counter() - started, 3)
    return Outcome(
        "done",
        outputs=list(map(str, outputs)),
        rows=[row | {"seconds": seconds} for row in rows],
        image_files=image_files(picture),
        note=note,
        review=review,
    )


def _checked_path(job: ImageJob, destination: Destination, picture: Picture) -> Path:
    """The name to export to. If that is a single file, a refusal comes now, before the solve."""
    format = FORMATS[destination.format]
    usual_suffix = (format.suffixes_for(picture.is_volume) or format.suffixes)[0]
    path = job.output_path(destination, usual_suffix)
    if len(job.methods) == 1 and format.subject != "each":
        check_destination(path, job.files.paths, derived=not _is_unmarked_output(job, path))
    return path


def _row(result: Result, state: State) -> dict[str, Any]:
    row: dict[str, Any] = {"method": result.method, "labels": len(result.label_ids)}
    if state.truth is not None:
        from dprobws.analysis.truth import Truth

        scores = Truth.matched(state.truth, state.seeds_and_objects(), state.labels).scores(
            result.labels
        )
        row |= {name: float(getattr(scores, name)) for name in SCORE_NAMES}
    return row


def _is_unmarked_output(job: ImageJob, path: Path) -> bool:
    return any(path in group and group[path] == stamp(path) for group in job.unmarked_outputs)


def _require_ours(job: ImageJob, paths: list[Path]) -> bool:
    if others := [path for path in paths if not _is_unmarked_output(job, path)]:
        raise refusal_to_replace(others)
    return True


def _remove_outdated_masks(job: ImageJob, written: list[Path]) -> None:
    """`export` removes the marked masks of labels that have gone. This removes unmarked ones."""
    for group in job.unmarked_outputs:
        if not group.keys().isdisjoint(written):
            for path in group.keys() - written:
                is_sibling = path.parent == written[0].parent and path.suffix == written[0].suffix
                if is_sibling and group[path] == stamp(path):
                    path.unlink()
