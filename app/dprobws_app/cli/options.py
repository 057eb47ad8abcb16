"""The options that `segment`, `compare` and `batch` share."""

import argparse
import math
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from dprobws.costs.presets import PRESET_DESCRIPTIONS
from dprobws.costs.sam.weights import DEFAULT_MODEL
from dprobws.costs.settings import CostSettings
from dprobws.errors import InputError
from dprobws.io.export.formats import FORMATS
from dprobws.result import METHODS

if TYPE_CHECKING:
    from dprobws.session.loading import Overrides


def overrides(arguments: argparse.Namespace) -> "Overrides":
    """What the flags of `add_settings` change. A bad value is refused before any file is read."""
    from dprobws.session.loading import Overrides

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    given.pop("boundary_map", None)  # It names a file, which is read with the other inputs.
    if "sam_model" in given and given.setdefault("preset", "sam") != "sam":
        raise InputError("--sam-model goes with --costs sam")
    if given.get("preset") == "sam":
        # The model is the flag's and never a project's, since it may be downloaded.
        given = {"sam_model": DEFAULT_MODEL, "may_download": True} | given
    costs, others = (
        {field.name: given[field.name] for field in fields(kind) if field.name in given}
        for kind in (CostSettings, Overrides)
    )
    CostSettings(**costs)
    if arguments.unit and not arguments.spacing:
        raise InputError("--unit goes with --spacing")
    return Overrides(costs, **others)


def add_files(parser: argparse.ArgumentParser, output: str, output_help: str) -> None:
    parser.usage = f"%(prog)s (IMAGE SEEDS | PROJECT) -o {output} [options]"
    parser.add_argument(
        "source",
        type=Path,
        metavar="IMAGE | PROJECT",
        help="a picture or a stack, or a .dprobws file",
    )
    parser.add_argument(
        "seeds",
        type=Path,
        metavar="SEEDS",
        nargs="?",
        help="a label image or coloured strokes; a stack of them makes a volume job",
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar=output, help=output_help
    )


def add_like(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--like",
        type=Path,
        action="append",
        metavar="PROJECT",
        help="in place of seeds, find objects like those in this project; it may be repeated",
    )


def add_exports(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", type=numbers, metavar="1,3", help="export only these labels")
    parser.add_argument(
        "--method",
        choices=(*METHODS, "all"),
        default="dprobws",
        metavar="M",
        help=f"{', '.join(METHODS)}, or all, which adds the method to each name (default: dprobws)",
    )


def methods(arguments: argparse.Namespace) -> tuple[str, ...]:
    return METHODS if arguments.method == "all" else (arguments.method,)


def add_settings(parser: argparse.ArgumentParser, boundary_help: str = "a file") -> None:
    """A flag for each field of `CostSettings` and of `Overrides`, stored under its name."""
    add = parser.add_argument_group("costs").add_argument
    add("--costs", dest="preset", metavar="C", help="a preset from the list below (default: auto)")
    add(
        "--sam-model",
        metavar="NAME",
        help=f"for --costs sam: a hub name or a folder (default: {DEFAULT_MODEL})",
    )
    add(
        "--mu",
        type=sharpness,
        metavar="X",
        help="how sharply DProbWS prefers cheap paths, from 0 to inf (default: 1)",
    )
    add(
        "--direction",
        type=float,
        metavar="X",
        help="strength of the directed terms; 0 is undirected (default: 1)",
    )
    add("--smoothing", type=float, metavar="PIXELS", help="blur the image first (default: 0)")
    add("--neighbours", "--neighbors", type=int, metavar="4|8", help="for 2-D images (default: 4)")
    add("--levels", type=int, metavar="N", help="round costs to N values, which makes ties")
    add("--channels", type=numbers, metavar="0,2", help="the channels to use, counting from 0")
    add(
        "--boundary-map",
        type=Path,
        metavar="PATH",
        help=f"{boundary_help} of another tool's boundary strength, to use in place of the image",
    )
    add(
        "--link-similar",
        action=argparse.BooleanOptionalAction,
        help="also select unseeded objects that look like seeded ones",
    )

    add = parser.add_argument_group("input").add_argument
    add(
        "--plane",
        type=plane,
        metavar="N",
        help="the plane of a stack, counting from 0; or by axis, as in t=2,z=5",
    )
    add(
        "--axes",
        metavar="ZYX",
        help="what the image's axes are, from T, Z, C, Y and X, if the file does not say",
    )
    add(
        "--spacing",
        type=spacing,
        metavar="[Z,]Y,X",
        help="the size of a pixel, in place of the file's",
    )
    add("--unit", help="the unit of --spacing, such as um")
    add(
        "--background",
        type=int,
        metavar="ID",
        help="the label to export as 0 and to leave out of scores; 0 for none",
    )
    parser.epilog = listing("presets", PRESET_DESCRIPTIONS) + (parser.epilog or "")


def list_formats(parser: argparse.ArgumentParser) -> None:
    titles = {f.name: f"{f.title} ({' '.join(f.suffixes)})" for f in FORMATS.values()}
    parser.epilog = f"{parser.epilog}\n\n{listing('formats', titles)}"


def listing(title: str, entries: dict[str, str]) -> str:
    return "\n".join([f"{title}:", *(f"  {name:<19}{text}" for name, text in entries.items())])


# Types of values. argparse's message for a bad value names the function.
def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"it must be 1 or more, not {text}")
    return int(text)


def sharpness(text: str) -> float:
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError(f"it runs from 0 to inf, not {text}")
    return float(text)


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.replace(",", " ").split()))


def spacing(text: str) -> tuple[float, ...]:
    steps = tuple(map(float, text.split(",")))
    if not all(0 < step < math.inf for step in steps):
        raise argparse.ArgumentTypeError(
            f"sizes must be above 0, with a point for decimals: {text}"
        )
    return steps


def plane(text: str) -> dict[str, int] | int:
    if "=" not in text:
        return int(text)
    pairs = (part.split("=") for part in text.lower().split(","))
    return {name.strip(): int(position) for name, position in pairs}
