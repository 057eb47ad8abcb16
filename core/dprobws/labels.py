"""What a label is called and how it is drawn."""

import colorsys
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Okabe and Ito's colours, then three of Paul Tol's: people who are colour-blind tell them apart.
PALETTE = (
    "#e69f00",
    "#0072b2",
    "#009e73",
    "#cc79a7",
    "#f0e442",
    "#56b4e9",
    "#d55e00",
    "#882255",
    "#999933",
    "#332288",
)
MAX_LABELS = 65_535
_NUMBERED_NAME = re.compile(r"(Label|Object)?[\d\s-]*")
MAX_NAME_LENGTH = 200
_GOLDEN_TURN = 0.618033988749895


@dataclass(frozen=True)
class Label:
    """One label. `colour` is ``"#rrggbb"``; the `background` label is exported as 0.

    `class_name` says what kind of object it is, such as ``"person"``. Many labels may share one.

    Examples
    --------
    >>> dprobws.Label(1, "Ground", "#404040", background=True).rgb
    (64, 64, 64)
    """

    id: int
    name: str
    colour: str
    visible: bool = True
    background: bool = False
    class_name: str | None = None

    @property
    def rgb(self) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(self.colour[1:])
        return red, green, blue


def hex_colour(rgb: Iterable[int]) -> str:
    return "#" + bytes(map(int, rgb)).hex()


def default_label(id: int) -> Label:
    """A label with a plain name. Past the palette, successive ids differ in hue and lightness."""
    id = int(id)
    if 0 < id <= len(PALETTE):
        return Label(id, f"Label {id}", PALETTE[id - 1])
    rgb = colorsys.hls_to_rgb(id * _GOLDEN_TURN % 1, (0.42, 0.56, 0.7)[id % 3], 0.75)
    return Label(id, f"Label {id}", hex_colour(round(255 * part) for part in rgb))


def labels_for(ids: Iterable[int], known: Iterable[Label] = ()) -> tuple[Label, ...]:
    """A label for each id: the one among `known`, or else the default."""
    by_id = {label.id: label for label in known}
    return tuple(by_id.get(int(id)) or default_label(id) for id in ids)


def border_counts(ids: NDArray[Any]) -> Counter[int]:
    """Each id's pixels on the picture's border, which tells a background that nobody has marked."""
    border = np.concatenate([ids[..., [0, -1], :].ravel(), ids[..., [0, -1]].ravel()])
    return Counter(border.tolist())


def colour_table(labels: Iterable[Label], size: int) -> NDArray[np.uint8]:
    """``(size, 4)`` RGBA colours to index by id. Id 0 and hidden labels have no alpha."""
    table = np.zeros((size, 4), np.uint8)
    for label in labels_for(range(1, size), labels):
        table[label.id] = (*label.rgb, 255 * label.visible)
    return table


def class_of(label: Label) -> str | None:
    """An object without a class goes by its name, unless that only numbers it."""
    return label.class_name or (None if _NUMBERED_NAME.fullmatch(label.name) else label.name)
