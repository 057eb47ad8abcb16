"""Progress and notes on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from dprobws.runtime.progress import Watcher, watching

if TYPE_CHECKING:
    from dprobws.session.snapshot import Snapshot

_SECONDS_BEFORE_SHOWN = 1
_SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress(in_logs: bool = False) -> Iterator[None]:
    """A bar for work that takes a while. Pipes and logs get nothing, or `in_logs` a few lines."""
    if not sys.stderr.isatty():
        with watching(_logger()) if in_logs else nullcontext():
            yield
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(
        total=1, bar_format=layout, leave=False, delay=_SECONDS_BEFORE_SHOWN, miniters=0
    ) as bar:

        def show(stage: str, fraction: float) -> None:
            bar.set_description_str(stage, refresh=False)
            bar.update(fraction - bar.n)

        with watching(show):
            yield


def _logger() -> Watcher:
    last_line, last_time = "", time.monotonic()

    def log(stage: str, fraction: float) -> None:
        nonlocal last_line, last_time
        line = f"dprobws: {stage}: {fraction:.0%}"
        if line != last_line and time.monotonic() - last_time > _SECONDS_BETWEEN_LINES:
            print(line, file=sys.stderr, flush=True)
            last_line, last_time = line, time.monotonic()

    return log


def one_line(message: str) -> str:
    """A message as the commands print it. A file's name may hold line breaks."""
    return " ".join(["dprobws:", *message.splitlines()])


def print_note(message: str) -> None:
    print(one_line(f"note: {message}"), file=sys.stderr)


def saved_labels_note(snapshot: "Snapshot") -> str | None:
    """What to tell the user if a project's saved labels were used in place of other ones."""
    differences = list(snapshot.saved_differences().values())
    if None in differences:
        return "it cannot be solved here, so its saved labels are used, with a probability of 1"
    if differences:
        count = max(filter(None, differences))
        return f"its saved labels are used; this version would change {count:,} pixels"
    return None
