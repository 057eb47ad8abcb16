"""Segment an image, a volume or a project, and export the result.

examples:
  dprobws segment photo.jpg strokes.png -o labels.png
  dprobws segment photo.jpg strokes.png -o object.png --format cutout
  dprobws segment stack.tif seeds.tif -o nuclei.csv --background 1
  dprobws segment work.dprobws -o result.json --format coco
  dprobws segment next.tif --like first.dprobws -o cells.csv
  dprobws segment film.tif seeds.png --track -o tracks.csv
  dprobws segment slide.ome.tif --like corner.dprobws -o cells.ome.zarr
"""

import argparse
from typing import TYPE_CHECKING

from dprobws.errors import InputError, naming_file
from dprobws.io.export.formats import choose_format
from dprobws_app.cli import options, tracking
from dprobws_app.cli.terminal import print_note, saved_labels_note, showing_progress

if TYPE_CHECKING:
    from dprobws.session.loading import InputFiles
    from dprobws.teaching.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_files(parser, "OUT", "the file to write; its suffix picks the format")
    parser.usage = "%(prog)s (IMAGE SEEDS | IMAGE --like PROJECT | PROJECT) -o OUT [options]"
    options.add_like(parser)
    tracking.add_flag(parser)
    parser.add_argument(
        "--format", metavar="F", help="a format from the list below, where the suffix does not say"
    )
    options.add_exports(parser)
    add = parser.add_argument_group(
        "tiles", "With --like, a large image is segmented in tiles. Any of these asks for that."
    ).add_argument
    add("--tile", type=options.count, metavar="N", help="its side (default: 768; in 3-D, 128)")
    add("-j", "--jobs", type=options.count, metavar="N", help="at a time (default: one per core)")
    add("--scheduler", metavar="ADDRESS", help="hand the tiles to this Dask scheduler")
    options.add_settings(parser)
    options.list_formats(parser)


def run(arguments: argparse.Namespace) -> int:
    from dprobws.io.export.writing import check_destination, export
    from dprobws.pipeline.solution import Variant
    from dprobws.session.loading import InputFiles, load_snapshot

    output = arguments.output
    files = InputFiles(arguments.source, arguments.seeds, arguments.boundary_map)
    inputs = [*files.paths, *(arguments.like or ())]
    check_destination(output, inputs)
    overrides = options.overrides(arguments)
    if _asks_for_tiles(arguments) and (arguments.track or not arguments.like):
        raise InputError("--tile, --jobs and --scheduler go with --like, and not with --track")
    if arguments.track:
        return tracking.run(arguments, files, overrides, inputs)
    if arguments.like:
        from dprobws.teaching.recipe import Recipe

        with showing_progress():
            recipe = Recipe.of_projects(arguments.like)
        if _needs_tiles(arguments, recipe, files):
            return _run_in_tiles(arguments, recipe, files)
        with showing_progress():
            snapshot, _ = recipe.load(files, overrides)
    else:
        snapshot = load_snapshot(files, overrides)
    picture, labels = snapshot.picture, snapshot.state.labels
    choose_format(output, arguments.format, picture.is_volume)  # Refuse before the long part.
    with showing_progress():
        with naming_file(files.source):
            results = [snapshot.solve(Variant(name)).result for name in options.methods(arguments)]
        note = saved_labels_note(snapshot)
        del snapshot  # Frees the pipeline's caches before the export needs memory.
        export(
            output,
            results,
            picture,
            format=arguments.format,
            labels=labels,
            only=arguments.only,
            inputs=inputs,
        )
    if note:
        print_note(f"{files.source}: {note}")
    return 0


def _asks_for_tiles(arguments: argparse.Namespace) -> bool:
    return bool(arguments.tile or arguments.jobs or arguments.scheduler)


def _needs_tiles(arguments: argparse.Namespace, recipe: "Recipe", files: "InputFiles") -> bool:
    from dprobws.tiling.files import needs_tiles, obstacle_to_tiles

    overrides, outputs = options.overrides(arguments), [(arguments.output, arguments.format)]
    methods = options.methods(arguments)
    obstacle = obstacle_to_tiles(recipe, files, overrides, outputs, methods, arguments.only)
    return needs_tiles(recipe, files, overrides, obstacle, _asks_for_tiles(arguments))


def _run_in_tiles(arguments: argparse.Namespace, recipe: "Recipe", files: "InputFiles") -> int:
    from dprobws.tiling.files import open_for_tiles
    from dprobws.tiling.run import TileOptions, solved

    how = TileOptions(arguments.method, arguments.tile, arguments.jobs, arguments.scheduler)
    picture, recipe = open_for_tiles(recipe, files.source, options.overrides(arguments))
    with (
        showing_progress(in_logs=True),
        solved(picture, recipe, [arguments.output], how, arguments.like) as run,
    ):
        resumed = f" ({run.resumed_tiles:,} from an earlier run)" if run.resumed_tiles else ""
    print(f"{run.object_count:,} objects in {run.tile_count:,} tile(s){resumed}")
    return 0
