"""Segment every image in a folder with the seeds of the same name, or every project.

A bad file is reported and the rest carry on. Outputs that are still current are skipped.
FOLDER/summary.csv gets a row for each image. With --like, FOLDER also gets a project for each
image, objects.csv and review.csv; an image that has a project of yours is reported from that.
A large image is segmented in tiles, and gets .ome.zarr labels and a table in place of a project.

examples:
  dprobws batch images seeds -o results --truth masks
  dprobws batch images seeds -o results --format labels.tif --format measurements
  dprobws batch images_with_projects -o results --method all
  dprobws batch images --like first.dprobws -o results
"""

import argparse
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from dprobws.errors import InputError
from dprobws.io.export.formats import FORMATS, SUFFIXES, choose_format, suffix_of
from dprobws_app.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s (IMAGES SEEDS | IMAGES --like PROJECT | PROJECT ...) -o FOLDER [options]"
    )
    add = parser.add_argument
    add(
        "sources",
        type=Path,
        nargs="+",
        metavar="IMAGES SEEDS | PROJECT",
        help="a folder of images and a folder of seeds; or projects, or folders of them",
    )
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="made if it is missing")
    add(
        "--format",
        action="append",
        metavar="F[.SUFFIX]",
        help="a format from the list below (default: labels); with several, each gets a subfolder",
    )
    add("--truth", type=Path, metavar="MASKS", help="a folder of masks to score against")
    add("--force", action="store_true", help="redo the outputs that are current, too")
    add(
        "-j",
        "--jobs",
        type=options.count,
        metavar="N",
        help="images at a time (default: one per core, as far as memory allows)",
    )
    add("--scheduler", metavar="ADDRESS", help="hand the jobs to this Dask scheduler")
    options.add_like(parser)
    options.add_exports(parser)
    options.add_settings(parser, "a folder")
    options.list_formats(parser)


def run(arguments: argparse.Namespace) -> int:
    from dprobws_app.cli.batching.colours import renumbering
    from dprobws_app.cli.batching.executors import run_locally, run_on_cluster
    from dprobws_app.cli.batching.job import Destination, ImageJob, Outcome
    from dprobws_app.cli.batching.journal import Journal
    from dprobws_app.cli.batching.pairing import pair_files
    from dprobws_app.cli.batching.summary import SummaryTable

    # Paths are absolute, because a cluster's workers have working folders of their own.
    folder, sources = arguments.output.resolve(), [path.resolve() for path in arguments.sources]
    truth, boundary_maps = (p and p.resolve() for p in (arguments.truth, arguments.boundary_map))
    overrides, methods = options.overrides(arguments), options.methods(arguments)
    formats = dict.fromkeys(map(_format_and_suffix, arguments.format or ["labels"]))
    destinations = tuple(
        Destination(name, suffix, folder / name if len(formats) > 1 else folder)
        for name, suffix in formats
    )
    listing = pair_files(sources, truth, boundary_maps, takes_seeds=not arguments.like)
    teaching = None
    if arguments.like:
        from dprobws_app.cli.batching.teaching import BatchTeaching

        teaching = BatchTeaching(arguments.like, listing, folder, overrides)
    _make_folders({destination.folder for destination in destinations}, listing.input_folders)
    journal = Journal(folder)
    summary = SummaryTable(folder, listing, follows_old_journal=journal.is_old)

    sound = {one.name: one.files for one in listing.pairings if not one.problem}
    seed_ids = {} if teaching else renumbering(sound, overrides, journal)
    waiting = []
    for name, files, problem in listing.pairings:
        own = replace(overrides, seed_ids=seed_ids.get(name))
        job = ImageJob(name, files, own, methods, destinations, arguments.only)
        job = teaching.prepare(job) if teaching and not problem else job
        if problem:
            summary.add(name, Outcome("failed", error=problem))
        elif (outcome := journal.look_up(job)) and not arguments.force:
            summary.add(name, replace(outcome, status="skipped"))
        else:
            waiting.append(replace(job, unmarked_outputs=journal.unmarked_outputs(name)))

    address = arguments.scheduler
    large: list[ImageJob] = []
    if teaching:
        waiting, large = teaching.by_size(waiting)
    runs = [run_on_cluster(waiting, address) if address else run_locally(waiting, arguments.jobs)]
    if large:
        from dprobws_app.cli.batching.large_images import run_in_tiles

        runs.append(run_in_tiles(large, folder, arguments.jobs, address))
    for running in runs:
        with closing(running):
            for job, outcome in running:
                if outcome.status == "done":
                    journal.record(job, outcome)
                summary.add(job.name, outcome)
    if teaching:
        teaching.write_tables(summary.outcomes)
    return 0 if summary.finish() else 1


def _format_and_suffix(text: str) -> tuple[str, str]:
    """What "mask", "mask.tif" or "tif" asks for. An empty suffix means the format's usual one."""
    text = text.lower().lstrip(".")
    if text in FORMATS:
        return text, ""
    is_suffix = f".{text}" in SUFFIXES
    example = Path(f"name.{text}" if is_suffix else text)
    name = text if is_suffix else text.partition(".")[0]
    return choose_format(example, name).name, suffix_of(example)


def _make_folders(outputs: set[Path], inputs: list[Path]) -> None:
    from dprobws.io.atomic import make_folder

    for folder in outputs:
        if folder.exists() and any(map(folder.samefile, inputs)):
            raise InputError(
                f"{folder}: this folder holds inputs, so choose another for the outputs"
            )
    for folder in outputs:
        make_folder(folder)
