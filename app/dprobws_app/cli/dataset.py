"""Export a folder of images, with their projects, as one dataset and one table of all objects.

An image with no objects is left out, unless it is marked done.

examples:
  dprobws dataset photos -o train.json --format coco
  dprobws dataset photos -o for-yolo --format yolo
  dprobws dataset plate -o plate-masks --format masks
"""

import argparse
import sys
from pathlib import Path

from dprobws.datasets.formats import DATASET_FORMATS
from dprobws.errors import InputError
from dprobws.result import METHODS
from dprobws_app.cli import options
from dprobws_app.cli.terminal import one_line, print_note, showing_progress

_MOST_NAMES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="images, with their projects beside them")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="a .json file for coco; a folder for the other formats",
    )
    add(
        "--format",
        type=str.lower,
        choices=DATASET_FORMATS,
        metavar="F",
        help="a format from the list below (default: coco, if OUT ends in .json)",
    )
    add(
        "--method",
        choices=METHODS,
        metavar="M",
        help=f"{', '.join(METHODS)} (default: the one that each project was saved with)",
    )
    parser.epilog = options.listing("formats", DATASET_FORMATS)


def run(arguments: argparse.Namespace) -> int:
    from dprobws.datasets.export import export_dataset

    output = arguments.output
    if not arguments.format and output.suffix.lower() != ".json":
        raise InputError(f"{output}: choose {' or '.join(DATASET_FORMATS)} with --format")
    with showing_progress():
        report = export_dataset(
            arguments.folder, output, arguments.format or "coco", arguments.method
        )
    for note in report.notes:
        print_note(note)
    for error in report.failed.values():
        print(one_line(error), file=sys.stderr)
    if idle := [image.name for image in report.without_work]:
        more = f" and {len(idle) - _MOST_NAMES:,} more" if len(idle) > _MOST_NAMES else ""
        print(f"no work: {', '.join(idle[:_MOST_NAMES])}{more}")
    print(
        f"{len(report.exported)} exported ({len(report.negatives)} without objects), "
        f"{len(idle)} with no work, {len(report.failed)} failed: see {output} and {report.table}"
    )
    return 1 if report.failed else 0
