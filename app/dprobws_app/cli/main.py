"""The `dprobws` command: it opens the app, or runs one of `COMMANDS`."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from dprobws import __version__
from dprobws.errors import ConvergenceError, InputError
from dprobws_app.cli import interrupts
from dprobws_app.cli.terminal import one_line

COMMANDS = {
    "segment": "segment an image, a volume or a project, and export the result",
    "compare": "draw the three methods side by side, with scores if given the truth",
    "batch": "segment a folder of images or projects",
    "dataset": "export a folder of images and projects as COCO, YOLO or masks",
    "graph": "label the nodes of a directed graph",
}
_FAILED = 1
_MISUSED = 2
_OBJECTS_PER_COLLECTION = 100_000


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_MISUSED, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(words: Sequence[str] | None = None) -> int:
    """Run a command line, by default this process's, and return the exit status."""
    is_process = words is None
    words = sys.argv[1:] if words is None else words
    try:
        if not words or words[0] not in COMMANDS:
            return _open_app(words)
        if is_process:
            _prepare_process()
        return _run_command(words[0], words[1:])
    except (InputError, ConvergenceError, OSError) as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("there is not enough memory for this job")
    except KeyboardInterrupt:
        interrupts.announce()
        return interrupts.EXIT_STATUS


def _prepare_process() -> None:
    interrupts.install()
    # Redirected output on Windows has a legacy encoding, which cannot hold every file name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports create many permanent objects. By default, the garbage collector's passes over them
    # take a sixth of a short run.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)


def _run_command(name: str, words: Sequence[str]) -> int:
    command = import_module(f"dprobws_app.cli.{name}")
    parser = _new_parser(f"dprobws {name}", command.__doc__)
    command.add_arguments(parser)
    return command.run(parser.parse_intermixed_args(words)) or 0


def _open_app(words: Sequence[str]) -> int:
    listing = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    parser = _new_parser("dprobws", "Seeded segmentation by the Directed Probabilistic Watershed.")
    parser.usage = "dprobws [IMAGE | FOLDER | PROJECT]\n       dprobws COMMAND ..."
    parser.epilog = f"commands, each with its own --help:\n{listing}"
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="IMAGE | FOLDER | PROJECT",
        help="open this in the app",
    )
    arguments, extra = parser.parse_known_args(words)
    path = arguments.path
    if path and not path.exists():
        commands = "" if path.suffix else f", nor a command ({', '.join(COMMANDS)})"
        raise InputError(f"{path}: there is no such file{commands}")
    if extra:
        parser.error(f"the app opens one file, and takes no options: {' '.join(extra)}")
    from dprobws_app.gui.launch import launch

    return launch(path)


def _new_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = _Parser(
        name, description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--version", action="version", version=f"dprobws {__version__}")
    return parser


def _fail(message: str) -> int:
    print(one_line(message), file=sys.stderr)
    return _FAILED
