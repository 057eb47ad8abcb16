"""Time the whole `dprobws segment` process against a minimal scikit-image script, at 512x512.

python -m benchmarks.command DATA
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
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


def process_seconds(repeats: int, *words: str | Path) -> float:
    run = partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
    run()  # Compiles the kernels, and fills the disk cache.
    return seconds(run, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    timed = partial(process_seconds, arguments.repeats)

    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        image, seeds, out = (Path(folder, f"{name}.png") for name in ("image", "seeds", "out"))
        for pixels, strokes in photo_scenes(arguments.data, (512, 512), arguments.photos):
            Image.fromarray(pixels).save(image)
            Image.fromarray(strokes).save(seeds)
            ours = timed("-m", "dprobws", "segment", image, seeds, "-o", out)
            peer = timed("-c", PEER, image, seeds, out)
            ratios.append(ours / peer)
            print(f"dprobws segment {ours:.2f} s, scikit-image {peer:.2f} s: {ratios[-1]:.2f}")
    print(f"median ratio {np.median(ratios):.2f}")
    print(f"dprobws --help {timed('-m', 'dprobws', '--help'):.3f} s")


if __name__ == "__main__":
    main()
