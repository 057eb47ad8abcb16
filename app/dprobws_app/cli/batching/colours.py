"""One id for each stroke colour across a batch.

A file of coloured strokes is numbered by the colours that it holds. Read alone, a file without
green would give blue the id that green has in the others.
"""

import colorsys
import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dprobws.errors import InputError
from dprobws.io.images.reading import open_image, read_image
from dprobws.io.labels.reading import read_seeds
from dprobws.labels import colour_table, hex_colour
from dprobws.runtime.threads import run_all
from dprobws.session.loading import InputFiles, Overrides, seeds_plane
from dprobws_app.cli.batching.journal import Journal
from dprobws_app.cli.batching.stamps import digest
from dprobws_app.cli.terminal import showing_progress

_SAME_HUE = 0.03  # As a share of the colour circle.
_LEAST_PURE_SHARE = 0.5  # Of a stroke's pixels. With fewer, its colour may be a blend.


class SeedColours(NamedTuple):
    """The colours in one file of seeds.

    Attributes
    ----------
    ids
        The id of each colour when the file is read alone.
    is_indexed
        Whether those ids are palette indices.
    blended
        The colours of thin, soft strokes, which may be paler or darker than their brush.
    """

    ids: dict[str, int]
    is_indexed: bool = False
    blended: Sequence[str] = ()


def renumbering(
    files: Mapping[str, InputFiles], overrides: Overrides, journal: Journal
) -> dict[str, dict[int, int]]:
    """For each image whose seeds must be renumbered, the new id for each id in its file."""
    found = _read_all(files, overrides, journal)
    # Palette indices are ids, unless the files disagree about a colour. Then a program chose them.
    indexed = {pair for one in found.values() if one.is_indexed for pair in one.ids.items()}
    disagree = len(dict(indexed)) < len(indexed)
    painted = _by_brush({n: one for n, one in found.items() if disagree or not one.is_indexed})
    pairs = {pair for ids in painted.values() for pair in ids.items()}
    journal.record_colours(_new_ids(pairs, journal.colour_ids), {})
    return {
        name: {id: journal.colour_ids[colour] for colour, id in ids.items()}
        for name, ids in painted.items()
        if not ids.items() <= journal.colour_ids.items()
    }


def _by_brush(found: dict[str, SeedColours]) -> dict[str, dict[str, int]]:
    """Each file's ids by colour, with a blend replaced by the nearest brush colour of its hue."""
    brushes = {colour for one in found.values() for colour in one.ids.keys() - one.blended}
    ids = {name: dict(one.ids) for name, one in found.items()}
    blends = [(blend, name) for name, one in found.items() for blend in one.blended]
    for blend, name in sorted(blends, key=lambda pair: -np.ptp(_rgb(pair[0]))):  # Purest first.
        alike = sorted(b for b in brushes - ids[name].keys() if _have_one_hue(b, blend))
        if alike and blend not in brushes:
            brush = min(alike, key=lambda brush: math.dist(_rgb(brush), _rgb(blend)))
            ids[name][brush] = ids[name].pop(blend)
        else:
            brushes.add(blend)
    return ids


def _have_one_hue(*colours: str) -> bool:
    (hue, saturation, _), (other, other_saturation, _) = (
        colorsys.rgb_to_hsv(*_rgb(colour)) for colour in colours
    )
    if not saturation or not other_saturation:
        return saturation == other_saturation
    return abs(math.remainder(hue - other, 1)) < _SAME_HUE


def _rgb(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def _new_ids(pairs: set[tuple[str, int]], known: dict[str, int]) -> dict[str, int]:
    """Ids for new colours: those in their files if none clash, or else the next free ones."""
    own = {colour: id for colour, id in pairs if colour not in known}
    every = pairs | known.items()
    if len(every) == len(dict(every)) == len({id for _, id in every}):
        return own
    first = max(known.values(), default=0) + 1
    are_grey = all(np.ptp(_rgb(colour)) == 0 for colour in own)
    # As in one file: ids go by falling colour, or rising grey.
    in_order = sorted(own, reverse=not are_grey)
    return {colour: id for id, colour in enumerate(in_order, first)}


def _read_all(
    files: Mapping[str, InputFiles], overrides: Overrides, journal: Journal
) -> dict[str, SeedColours]:
    """The colours of each image's seeds. The journal spares a second run from reading them."""
    seeded = {name: (one.source, one.seeds) for name, one in files.items() if one.seeds}
    keys = {
        name: digest(paths, paths, overrides.plane, overrides.axes)
        for name, paths in seeded.items()
    }
    fresh = {}

    def read(name: str) -> None:
        with suppress(InputError):  # The image's job will report it.
            fresh[keys[name]] = _read_colours(*seeded[name], overrides)

    # The readers change the warning filters, which is not thread-safe, so restore them here.
    with showing_progress(), warnings.catch_warnings(action="ignore"):
        run_all(read, [n for n in keys if keys[n] not in journal.seed_colours], "Reading seeds")
    journal.record_colours({}, fresh)
    known = journal.seed_colours
    return {name: SeedColours(*known[key]) for name, key in keys.items() if key in known}


def _read_colours(image: Path, seeds: Path, overrides: Overrides) -> SeedColours:
    plane = seeds_plane(image, seeds, overrides)
    with open_image(seeds, plane, None) as file:
        palette = file.palette
        if file.holds_ids and (palette is not None or file.axes[-1] == "X"):
            return SeedColours({})
    mask = read_seeds(seeds, plane=plane)
    ids = {label.colour: label.id for label in mask.described}
    if palette is not None and all(
        id < len(palette) and palette[id, :3].tolist() == _rgb(colour) for colour, id in ids.items()
    ):
        return SeedColours(ids, is_indexed=True)
    if any(label.background for label in mask.described):  # VOC scribbles, which hold class ids.
        return SeedColours({})
    pixels, marked = read_image(seeds, plane).channels, mask.ids != 0
    if pixels.shape[:-1] != marked.shape:  # Its slices were saved as channels, so it holds ids.
        return SeedColours({})
    if not ids:
        return SeedColours(_grey_strokes(pixels, mask.ids))
    numbers, table = mask.ids[marked], colour_table(mask.described, max(ids.values()) + 1)
    is_pure = (pixels[marked][:, :3] == table[numbers, :3]).all(axis=1)
    pure, total = (np.bincount(numbers, weights, len(table)) for weights in (is_pure, None))
    is_blend = pure < _LEAST_PURE_SHARE * total
    return SeedColours(ids, blended=[colour for colour, id in ids.items() if is_blend[id]])


def _grey_strokes(pixels: NDArray[Any], ids: NDArray[Any]) -> dict[str, int]:
    """The id of each grey on a white or transparent ground. On black, the greys are the ids."""
    greys, is_transparent = pixels[..., 0], pixels.shape[-1] in (2, 4)
    if greys.dtype != np.uint8 or not (is_transparent or greys[ids == 0].all()):
        return {}
    numbers, values = ids[ids != 0], greys[ids != 0]
    used = np.unique(numbers).tolist()
    found = {hex_colour([values[numbers == id].min()] * 3): id for id in used}
    return found if len(found) == len(used) else {}
