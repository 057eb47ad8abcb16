"""Time the whole `dprobws segment` process against a minimal scikit-image script, at 512x512.

    python -m benchmarks.command DATA
    python -m benchmarks.command DATA --first

With --first, it times the first result after installing instead, with no kernel compiled.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks.harness import photo_scenes, seconds

PEER = """
import sys
import numpy as np
from PIL import Image
from skimage.segmentation import random_walker
image, seeds = (np.array(Image.open(name)) for name in sys.argv[1:3])
labels = random_walker(image, seeds, mode="bf", channel_axis=-1)
Image.fromarray(labels.astype(np.uint8)).save(sys.argv[3])
"""

# Each of these prints the CPU time of its own process when it has the first result.
LIBRARY = """
import sys, time
import dprobws
dprobws.segment(dprobws.read_image(sys.argv[1]).pixels, dprobws.read_labels(sys.argv[2]))
print(time.process_time(), flush=True)
"""
COMMAND = """
import sys, time
from dprobws_app.cli.main import main
sys.argv[1:] = "segment", *sys.argv[1:3], "-o", sys.argv[3]
assert main() == 0
print(time.process_time(), flush=True)
"""
WINDOW = """
import time
from dprobws_app.gui.launch import launch
from dprobws_app.gui.window import MainWindow

def start(window, path, start=MainWindow.start):
    solver = window.controller.solver
    solver.arrived.connect(lambda: solver.solutions() and print(time.process_time(), flush=True))
    start(window, path)

MainWindow.start = start
launch(None)
"""


def time_first_result(title: str, code: str, *files: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        own = {"NUMBA_CACHE_DIR": folder, "XDG_DATA_HOME": folder, "XDG_CONFIG_HOME": folder}
        environment = {"QT_QPA_PLATFORM": "offscreen", **os.environ, **own}
        command = [sys.executable, "-c", code, *files]
        started = time.perf_counter()
        with psutil.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            cpu, wall = float(process.stdout.readline()), time.perf_counter() - started
            for each in *process.children(recursive=True), process:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
    print(f"first result, {title}: {wall:.1f} s, with {cpu:.1f} s of CPU in the main process")


def process_seconds(repeats: int, *words: str | Path) -> float:
    run = partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
    run()  # Compiles the kernels, and fills the disk cache.
    return seconds(run, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--first", action="store_true")
    arguments = parser.parse_args()
    timed = partial(process_seconds, arguments.repeats)

    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        image, seeds, out = (Path(folder, f"{name}.png") for name in ("image", "seeds", "out"))
        for pixels, strokes in photo_scenes(arguments.data, (512, 512), arguments.photos):
            Image.fromarray(pixels).save(image)
            Image.fromarray(strokes).save(seeds)
            if arguments.first:
                for title, code in ("library", LIBRARY), ("command", COMMAND), ("window", WINDOW):
                    time_first_result(title, code, image, seeds, out)
                return
            ours = timed("-m", "dprobws", "segment", image, seeds, "-o", out)
            peer = timed("-c", PEER, image, seeds, out)
            ratios.append(ours / peer)
            print(f"dprobws segment {ours:.2f} s, scikit-image {peer:.2f} s: {ratios[-1]:.2f}")
    print(f"median ratio {np.median(ratios):.2f}")
    print(f"dprobws --help {timed('-m', 'dprobws', '--help'):.3f} s")


if __name__ == "__main__":
    main()
