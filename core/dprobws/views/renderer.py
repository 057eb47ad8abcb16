"""Drawing a view of the part of a picture that is on screen."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprobws.analysis.disagreement import dissent
from dprobws.image import Picture
from dprobws.rendering.colours import OPAQUE, Bytes, Packed, blend, levels, pack, rgb, unpack
from dprobws.rendering.contrast import Contrast
from dprobws.rendering.edges import edge_strength
from dprobws.rendering.lookup import Lookup
from dprobws.rendering.overlay import LabelColours, blended_colours, borders, faded, with_labels
from dprobws.rendering.tile_sampler import TileSampler
from dprobws.rendering.viewport import Viewport
from dprobws.runtime.cache import cached_property
from dprobws.tiles import LabelTiles
from dprobws.views.cut_out import draw_cut_out
from dprobws.views.legends import ALERT_COLOUR, ColourBar
from dprobws.views.sampling import Sampled
from dprobws.views.view import Scene, Style, View, ViewKind

_KEPT_VIEWPORTS = 2
_PLAIN = Style()
_WHITE = np.uint32(0xFFFFFF)
_OUTLINED_FROM = 150  # Samples across. With fewer, an outline one sample thick hides the fill.
_STRIPE_PERIOD = 10  # Samples.
_OBJECTS_POOLED_FROM = 16  # The stride from which small objects would fall between samples.
_MAP_OPACITY_GAIN = 1.6
_OUTLINE_TINT = np.uint32(0x50FFFFFF)  # Some white, so that dark colours show on dark pictures.
_ACCEPTED_FILL = 0.45  # Of the opacity of an open object.
# By level of the colour bar: clear where the result is sure, and never quite opaque.
_UNCERTAINTY_OPACITY = 0.8 * np.sqrt(np.linspace(0, 1, 256))


class Renderer:
    """Draws one picture's views. Share it among panels: they then colour the picture once."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self._picture_in: Callable[[Viewport, Contrast], Packed] = lru_cache(_KEPT_VIEWPORTS)(
            lambda viewport, contrast: contrast.packed(viewport.read(picture))
        )
        self._seeds_in = lru_cache(_KEPT_VIEWPORTS)(partial(_seeds_in, TileSampler(pooled_from=2)))
        self._accepted, self._solved = (TileSampler(_OBJECTS_POOLED_FROM) for _ in range(2))
        self._palette = lru_cache(1)(LabelColours)

    @cached_property
    def automatic_contrast(self) -> Contrast:
        return Contrast.automatic(self.picture)

    def render(self, view: View, scene: Scene, viewport: Viewport, style: Style = _PLAIN) -> Bytes:
        """A new ``(*viewport.shape, 4)`` array of opaque colours.

        A view whose solutions are missing, or preview another slice, shows no result.
        """
        under = self._picture_in(viewport, style.contrast or self.automatic_contrast)
        found = (scene.solutions.get(variant) for variant in view.variants)
        solutions = [each for each in found if each and each.plane in (None, viewport.plane)]
        state, drawn = scene.state, None
        palette = self._palette(state.label_table, style.class_colours)
        if len(solutions) == len(view.variants):
            shown = [Sampled(each, viewport, self._solved) for each in solutions]
            drawn = _overlaid(under, view, scene, shown, viewport, style, palette)
        if drawn is None:
            drawn = under.copy()
        if state.accepted and view.kind is ViewKind.LABELS:
            # From the state, so that an edit of an object shows before any solve.
            _draw_accepted(
                drawn, under, self._accepted.sample(state.accepted, viewport), palette, style
            )
        if style.show_seeds and state.seeds and not scene.cut_out:
            seeded, ids = self._seeds_in(state.seeds, viewport)
            colours = palette.colours(ids)
            drawn[seeded] = np.where(colours, colours, drawn[seeded])
        return unpack(drawn)


def _overlaid(
    under: Packed,
    view: View,
    scene: Scene,
    shown: list[Sampled],
    viewport: Viewport,
    style: Style,
    palette: LabelColours,
) -> Packed | None:
    """A new array, or None if the view has nothing to add to the picture."""

    truth, legend = scene.truth, view.kind.value.legend
    # Maps need more opacity than flat fills to be read.
    map_opacity = min(1, _MAP_OPACITY_GAIN * style.opacity)

    def mapped(values: NDArray[Any], opacity: ArrayLike = map_opacity) -> Packed:
        assert isinstance(legend, ColourBar)
        colours = pack(legend.colours, np.rint(np.multiply(opacity, 255)))
        return blend(_grey(under), colours.take(levels(values)))

    def marked(codes: NDArray[Any]) -> Packed:
        assert isinstance(legend, list)
        colours = pack([rgb(mark.colour) for mark in legend]).take(codes - 1, mode="clip")
        return np.where(codes == 0, _grey(under, dimmed=True), colours)

    def regions(ids: NDArray[Any]) -> Packed:
        if style.outline or max(viewport.shape) < _OUTLINED_FROM:
            return with_labels(under, ids, palette, style.opacity, style.outline)
        return _filled_and_outlined(under, ids, palette, style.opacity)

    match view.kind:
        case ViewKind.TRUTH if truth:
            return regions(truth.as_labels(viewport.sample(truth.values)))
        case ViewKind.EDGES if graph := scene.graphs.get(view.variant.directed):
            return mapped(edge_strength(graph, viewport))
    if not shown:
        return None
    result = shown[0]
    ids = result.labels
    match view.kind:
        case ViewKind.LABELS:
            drawn = regions(_open_only(ids, scene.state.accepted))
            if (tied := result.tied) is not None and tied.any():
                stripes = tied & (_stripe_phase(viewport) > result.confidence)
                colours = _other_colours(ids[stripes], result.label_ids, palette, map_opacity)
                drawn[stripes] = blend(under[stripes], colours)
            return drawn
        case ViewKind.CUT_OUT:
            return draw_cut_out(under, ids, scene.state, scene.cut_out, viewport)
        case ViewKind.BLEND:
            confidence, present = result.confidence, scene.labels_in(result.solution)
            return blend(under, blended_colours(ids, confidence, present, map_opacity))
        case _ if view.kind.value.follows_label and (label := scene.probability_label(view)):
            return mapped(result.probability(label.id))
        case ViewKind.PROBABILITY:
            # Where the background wins, no object has more than it has, or than what it leaves.
            own = result.confidence
            drawn = mapped(np.where(ids == scene.state.background, np.minimum(own, 1 - own), own))
            if view.label and view.label != scene.state.background:
                drawn[borders(ids == view.label)] = pack(rgb(ALERT_COLOUR))
            return drawn
        case ViewKind.UNCERTAINTY:
            return mapped(result.bits, map_opacity * _UNCERTAINTY_OPACITY)
        case ViewKind.DISAGREEMENT | ViewKind.DIRECTION:
            return marked(dissent([each.labels for each in shown]))
        case ViewKind.TIES if (tied := result.tied) is not None:
            return marked(tied.view(np.uint8))
        case ViewKind.ERRORS if truth:
            return marked(truth.errors(ids, viewport.sample(truth.values)))
    return None


def _open_only(ids: NDArray[Any], accepted: LabelTiles) -> NDArray[Any]:
    """`ids`, with 0 for the accepted objects."""
    return np.where(_membership(accepted)(ids), 0, ids) if accepted else ids


@lru_cache(1)
def _membership(tiles: LabelTiles) -> Lookup:
    ids = tiles.ids()
    return Lookup(ids, np.ones(len(ids), bool))


def _draw_accepted(
    drawn: Packed, under: Packed, ids: NDArray[Any], palette: LabelColours, style: Style
) -> None:
    """A faint fill, and an outline on the object's own pixels, so that its extent is exact."""
    inside = ids != 0
    own, border = ids[inside], borders(ids)[inside]
    solid = palette.object_colours(own)
    selected = np.isin(own, np.fromiter(style.selected, np.int64)) & (solid != 0)
    colours = faded(solid, 0 if style.outline else _ACCEPTED_FILL * style.opacity)
    edge = solid[border]
    tinted = np.where(edge, blend(edge, np.full_like(edge, _OUTLINE_TINT)), edge)
    colours[border] = faded(tinted, min(1, 2 * style.opacity))
    colours[border & selected] = _WHITE | OPAQUE
    drawn[inside] = blend(under[inside], colours)


def _filled_and_outlined(
    under: Packed, ids: NDArray[Any], palette: LabelColours, opacity: float
) -> Packed:
    """The outline is white outside each object, to show on a picture of the label's colour."""
    colours = palette.object_colours(ids, opacity)
    border = borders(colours)
    edge = colours[border]
    colours[border] = np.where(edge, edge, _WHITE) | OPAQUE
    return blend(under, colours)


def _stripe_phase(viewport: Viewport) -> NDArray[np.float32]:
    """A diagonal sawtooth from 0 to 1. Where it exceeds p are stripes that cover 1 - p."""
    rows, columns = (np.array(span) // span.step for span in (viewport.rows, viewport.columns))
    phases = (np.arange(_STRIPE_PERIOD, dtype=np.float32) + 0.5) / _STRIPE_PERIOD
    band = phases[np.add.outer(np.arange(_STRIPE_PERIOD), columns) % _STRIPE_PERIOD]
    return band[rows % _STRIPE_PERIOD]


def _other_colours(
    ids: NDArray[Any], label_ids: NDArray[Any], palette: LabelColours, opacity: float
) -> Packed:
    """Of two labels, the colour of the one that is not in `ids`. Of more, white for all others."""
    if len(label_ids) == 2:
        first, second = map(int, label_ids)
        return palette.colours(np.where(ids == first, second, first), opacity)
    return np.full(ids.shape, _WHITE | round(255 * opacity) << 24, np.uint32)


def _grey(pixels: Packed, dimmed: bool = False) -> Packed:
    """The green channel as grey, halved if `dimmed`, so that only the overlay has colour."""
    green = (pixels >> 8) & 0xFF
    return (green >> 1 if dimmed else green) * np.uint32(0x010101) | OPAQUE


def _seeds_in(
    sampler: TileSampler, seeds: LabelTiles, viewport: Viewport
) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Which samples hold a seed, and their ids. Any seed in a sample's block counts."""
    ids = sampler.sample(seeds, viewport)
    seeded = ids != 0
    return seeded, ids[seeded]
