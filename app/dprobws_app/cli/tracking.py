"""The `--track` flag of `dprobws segment`."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dprobws.errors import InputError, naming_file
from dprobws_app.cli.terminal import print_note, showing_progress

if TYPE_CHECKING:
    from dprobws.session.loading import InputFiles, Overrides


def add_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--track",
        action="store_true",
        help="follow the objects through a time series, from its first frame or from --plane; "
        "OUT is a .csv with a row per object and frame, or a .tif or .npy stack of labels",
    )


def run(
    arguments: argparse.Namespace, files: "InputFiles", overrides: "Overrides", inputs: list[Path]
) -> int:
    from dprobws.pipeline.solution import Variant
    from dprobws.session.folder import Folder
    from dprobws.session.loading import is_project, load_snapshot, with_overrides
    from dprobws.teaching.film import Film
    from dprobws.teaching.recipe import Recipe
    from dprobws.teaching.tracks import export_tracks

    if arguments.method == "all" or files.boundary_map or arguments.format:
        raise InputError("--track takes one --method, and neither --format nor --boundary-map")
    has_projects = is_project(files.source)
    if not has_projects:
        overrides = replace(overrides, plane=_first_frame(files.source, overrides))
    with showing_progress():
        if arguments.like:
            start, _ = Recipe.of_projects(arguments.like).load(files, overrides)
        else:
            start = load_snapshot(files, overrides)
        adjust = partial(with_overrides, files=files, overrides=overrides)
        variant = Variant(arguments.method)
        pixel_size = start.state.pixel_size if overrides.spacing else None
        with naming_file(files.source):
            film = Film(start.picture, start.state, has_projects, adjust, variant, pixel_size)
        export_tracks(arguments.output, film, arguments.only, inputs)
    for problem in Folder(film.path.parent).problems(film.path) if has_projects else ():
        print_note(f"not used: {problem}")
    return 0


def _first_frame(image: Path, overrides: "Overrides") -> dict[str, int]:
    from dprobws.io.images.planes import named_plane
    from dprobws.io.images.reading import read_layout

    layout = read_layout(image, overrides.plane, overrides.axes)
    with naming_file(image):
        if "t" not in layout.stacks:
            raise InputError("it has no time axis; if its planes are frames, add --axes TYX")
        return {"t": 0} | named_plane(layout, overrides.plane)
