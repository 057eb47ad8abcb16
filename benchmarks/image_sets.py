"""The public image sets, with their seeds, truth and scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dprobws.metrics import label_ious


class ImageSet(NamedTuple):
    folder: str
    seed_folder: str
    background: int | None
    """The label that is not scored as an object."""


SETS = {
    "photos, sparse": ImageSet("photos", "sparse", 2),
    "photos, dense": ImageSet("photos", "dense", 2),
    "outdoors": ImageSet("outdoors", "seeds", 1),
    "scenes": ImageSet("scenes", "seeds", 1),
    "nuclei": ImageSet("nuclei", "seeds", 1),
    "membranes": ImageSet("membranes", "seeds", None),
}


class Case(NamedTuple):
    image: NDArray[Any]
    seeds: NDArray[Any]
    truth: NDArray[Any]
    """With the seeds' ids; 0 is not scored."""
    background: int | None

    def score(self, labels: NDArray[Any]) -> float:
        """The mean IoU of the objects."""
        ious = label_ious(labels, self.truth, self.truth != 0)
        return float(np.mean([iou for label, iou in ious.items() if label != self.background]))


def read_cases(data: Path, name: str) -> Iterator[Case]:
    folder, seed_folder, background = SETS[name]
    return read_folder(data / folder, seed_folder, background)


def read_folder(folder: Path, seed_folder: str, background: int | None) -> Iterator[Case]:
    for path in sorted((folder / "images").iterdir()):
        seeds, truth = (
            np.array(Image.open(folder / part / f"{path.stem}.png"))
            for part in (seed_folder, "truth")
        )
        if folder.name == "photos":
            truth = np.select([truth == 255, truth == 0], [1, 2])
        yield Case(np.array(Image.open(path)), seeds, truth, background)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
