"""Stroke-to-pixels latency, and the longest hold of the interface thread, in a real window.

    python -m benchmarks.window DATA [--sizes 512x512 4000x3000] [--window 1366x740] [--slide FILE]

It needs a display; ``xvfb-run -s "-screen 0 1920x1080x24"`` will do. T is the time of
scikit-image's exact random walker at 512², in the same run. Four panels are showing. The
photographs are files in a temporary folder, so that saving and paging are part of the work.
"""

import argparse
import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QApplication
from scipy.ndimage import gaussian_filter

from benchmarks.harness import exact_walker, photo_scenes, seconds
from dprobws.session.session import Session
from dprobws_app.gui.tools import MAX_BRUSH
from dprobws_app.gui.warm_up import warm_up_when_idle
from tests.gui.user import User, scripted_user

MOVES = 24
REACH = 100


@contextmanager
def longest_hold(name: str) -> Iterator[None]:
    """Print the longest gap in a 1 ms timer's ticks: by the clock, and in this thread's time."""
    ticks = [(time.perf_counter(), time.thread_time())]

    def tick() -> None:
        ticks.append((time.perf_counter(), time.thread_time()))

    timer = QTimer()
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start(1)
    yield
    tick()
    timer.stop()
    wall, own = 1000 * np.diff(ticks, axis=0).max(axis=0)
    print(f"  longest hold, {name:<32}{wall:5.0f} ms, own time {own:3.0f} ms", flush=True)


def until(user: User, start: float, condition: Callable[[], bool]) -> float:
    user.wait_for(condition)
    QApplication.processEvents()  # The repaint.
    return time.perf_counter() - start


def pause(user: User, duration: float = 1 / 60) -> None:
    end = time.perf_counter() + duration
    user.wait_for(lambda: time.perf_counter() > end)


def is_drawn(user: User) -> bool:
    """Whether the panels show the present edits, if only as previews."""
    controller = user.controller
    editing = controller.io_worker, controller.slow_edits, controller.solver.preview_worker
    return not any(each.busy for each in (*editing, controller.render_worker))


def at(user: User, shares: object) -> np.ndarray:
    """Points, from shares of the picture's height and width."""
    return np.multiply(shares, user.session.picture.spatial_shape)


def stroke(user: User) -> tuple[float, float]:
    """Median seconds from a move to its seeds, and to three previews. The button stays down."""
    canvas, points = user.panels[0].canvas, at(user, np.linspace((0.5, 0.1), (0.6, 0.9), MOVES))
    user.press(points[0])
    user.settle()
    seeds, previews = [], []
    for point in points[1:]:
        old, state, start = canvas.image.image, user.session.state, time.perf_counter()
        user.move(point)
        if user.session.state is not state:
            seeds.append(until(user, start, lambda old=old: canvas.image.image is not old))
            previews.append(until(user, start, lambda: is_drawn(user)))
    return float(np.median(seeds)), float(np.median(previews))


def sweep(user: User, points: np.ndarray) -> None:
    """A fast drag that waits for nothing."""
    user.press(points[0])
    for point in points:
        user.move(point)
        pause(user)
    user.release(points[-1])
    user.wait_for(lambda: is_drawn(user))


def lasso_everything(user: User) -> None:
    corners = [(0.005, 0.005), (0.005, 0.995), (0.995, 0.995), (0.995, 0.005), (0.005, 0.005)]
    user.keys("F")
    sweep(user, at(user, np.concatenate(np.linspace(corners[:-1], corners[1:], 8, axis=1))))
    user.keys("B")


def zoom(user: User, notches: int) -> None:
    """In and out again."""
    for way in [1] * notches + [-1] * notches:
        user.wheel(at(user, 0.5), way)
        pause(user)
    user.keys("Ctrl+F")


def press(user: User, *keys: str) -> None:
    for key in keys:
        user.keys(key)
        user.wait_for(lambda: is_drawn(user))


def measure_photographs(user: User, data: Path, folder: Path, width: int, height: int) -> None:
    print(f"{width}x{height}")
    scenes = list(photo_scenes(data, (height, width), 2))
    for number, (pixels, _) in enumerate(scenes):
        Image.fromarray(pixels).save(folder / f"{number}.tif")
    with longest_hold("opening"):
        user.open(folder)
    user.controller.edit(Session.import_seeds, scenes[0][1])
    user.window.tools.resize(max(width, height) // 60)
    with longest_hold("a stroke"):
        seeds, previews = stroke(user)
    with longest_hold("results arriving, and saving"):
        start = time.perf_counter()
        user.release(at(user, (0.6, 0.9)))
        exact = until(user, start, lambda: not any(user.badges))
        press(user, "Ctrl+S")
        user.settle()
    with longest_hold("accepting"):
        press(user, "Return")
    with longest_hold("selecting, reopening, deleting"):
        press(user, "1", "R", "Ctrl+Z", "Del", "Ctrl+Z", "Ctrl+Z")
    user.window.tools.resize(MAX_BRUSH)
    with longest_hold(f"a {MAX_BRUSH}-pixel brush"):
        sweep(user, at(user, np.linspace((0.1, 0.1), (0.3, 0.9), MOVES)))
    with longest_hold("zooming during a solve"):
        zoom(user, 12)
    with longest_hold("a lasso round the image"):
        lasso_everything(user)
    with longest_hold("undo and redo"):
        press(user, "Ctrl+Z", "Ctrl+Y", "Ctrl+Z", "Ctrl+Z")
    with longest_hold("paging"):
        for key in "PgDown", "PgUp", "PgDown":
            before = user.session
            user.keys(key)
            user.wait_for(lambda before=before: user.session is not before and is_drawn(user))
    user.settle()
    print(
        f"  from a move to its seeds {1000 * seeds:.0f} ms, to previews {1000 * previews:.0f} ms; "
        f"from the release to three exact results {exact:.2f} s"
    )


def object_near(user: User, centre: np.ndarray) -> np.ndarray:
    """The place within a panel of `centre` that differs most from its surroundings."""
    box = tuple(slice(middle - REACH, middle + REACH) for middle in centre)
    values = gaussian_filter(user.session.picture.read(box).mean(-1), 4)
    place = np.unravel_index(np.abs(values - np.median(values)).argmax(), values.shape)
    return centre - REACH + place


def measure_slide(user: User, slide: Path, folder: Path) -> None:
    """It is opened through a link, so that no project is written beside it."""
    print(slide.name)
    (link := folder / slide.name).symlink_to(slide.resolve())
    canvas, before = user.panels[0].canvas, user.session
    with longest_hold("opening"):
        start = time.perf_counter()
        user.window.opening.open(link)
        user.wait_for(lambda: user.session is not before)
        first = until(user, start, lambda: canvas.image.image is not None)
        user.settle()
    with longest_hold("pointing and zooming"):
        for point in at(user, np.linspace((0.1, 0.1), (0.9, 0.9), MOVES)):
            user.move(point)
            pause(user)
        zoom(user, 20)
    user.move(at(user, 0.5))
    spot = object_near(user, at(user, 0.5).astype(int))
    with longest_hold("painting and accepting"):
        press(user, "Ctrl+0")
        sweep(user, spot + np.linspace((0, 0), (2, 2), 3))
        press(user, "Return", "Ctrl+S")
        user.settle()
    assert user.session.state.accepted, "nothing was accepted"
    print(f"  from opening to the first frame {first:.2f} s")


def size(text: str) -> tuple[int, int]:
    width, height = map(int, text.split("x"))
    return width, height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=size, nargs="*", default=[(512, 512), (4000, 3000)])
    parser.add_argument("--window", type=size, default=(1366, 740))
    parser.add_argument("--slide", type=Path, help="a large pyramidal image")
    arguments = parser.parse_args()

    scene = next(photo_scenes(arguments.data, (512, 512), 1))
    unit = seconds(lambda: exact_walker(*scene), 3)
    print(f"T = {unit:.2f} s, so a hold may last T/40 = {1000 * unit / 40:.0f} ms")
    with TemporaryDirectory() as place, scripted_user(arguments.window) as user:
        warm_up_when_idle(user.controller)
        user.begin(Session(*scene))
        user.wait_for(gc.get_freeze_count)  # The last thing that warming up does.
        for width, height in arguments.sizes:
            (folder := Path(place, f"{width}x{height}")).mkdir()
            measure_photographs(user, arguments.data, folder, width, height)
        if arguments.slide:
            measure_slide(user, arguments.slide, Path(place))


if __name__ == "__main__":
    main()
