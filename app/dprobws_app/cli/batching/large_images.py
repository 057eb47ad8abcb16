"""The images of ``batch --like`` that are segmented in tiles, each with all the workers."""

import time
from functools import partial
from pathlib import Path

from dprobws.datasets.large_images import segment_to_table, table_path
from dprobws.errors import InputError
from dprobws.io.export.formats import FORMATS, ZARR
from dprobws.tiling.files import needs_tiles, obstacle_to_tiles, open_for_tiles
from dprobws.tiling.run import TileOptions
from dprobws_app.cli.batching.executors import Finished
from dprobws_app.cli.batching.job import ImageJob, Outcome, image_files, run_job
from dprobws_app.cli.terminal import showing_progress


def is_large(job: ImageJob) -> bool:
    """True also if the image cannot be opened or segmented at all, which its job then reports."""
    assert job.lesson
    try:
        return not job.lesson.target.is_the_users and _needs_tiles(job)
    except InputError:
        return True


def run_in_tiles(
    jobs: list[ImageJob], folder: Path, workers: int | None, scheduler: str | None
) -> Finished:
    for job in jobs:
        options = TileOptions(job.methods[0], None, workers, scheduler)
        outcome = run_job(job, partial(_segment, folder=folder, options=options))
        is_named = not outcome.error or outcome.error.startswith(str(job.files.source))
        yield job, outcome if is_named else job.failure(str(outcome.error))


def _outputs(job: ImageJob) -> list[tuple[Path, str | None]]:
    usual = {name: format.suffixes[0] for name, format in FORMATS.items()} | {"labels": ZARR[0]}
    return [(job.output_path(one, usual[one.format]), one.format) for one in job.destinations]


def _needs_tiles(job: ImageJob) -> bool:
    assert job.lesson
    shared = job.lesson.recipe, job.files, job.overrides
    obstacle = obstacle_to_tiles(*shared, _outputs(job), job.methods, job.only)
    return needs_tiles(*shared, obstacle)


def _segment(job: ImageJob, folder: Path, options: TileOptions) -> Outcome:
    assert job.lesson
    started, image = time.perf_counter(), job.files.source
    _needs_tiles(job)  # Raises if neither way can work.
    picture, recipe = open_for_tiles(job.lesson.recipe, image, job.overrides)
    paths, table = [path for path, _ in _outputs(job)], table_path(folder, image)
    with showing_progress(in_logs=True):
        run = segment_to_table(picture, recipe, folder, paths, options, job.files.paths)
    seconds = round(time.perf_counter() - started, 3)
    label_count = 1 + len(recipe.teacher.areas) + run.object_count
    row = {"method": options.method, "labels": label_count, "output": str(paths[0])}
    return Outcome(
        "done",
        outputs=list(map(str, [*paths, table])),
        rows=[row | {"seconds": seconds}],
        image_files=image_files(picture),
        note=f"it was segmented in {run.tile_count:,} tiles, so it has no project",
        review={"doubt": run.doubt, "table": str(table)},
    )
