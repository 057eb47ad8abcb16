"""Why a command cannot work on the open image. Each function gives "" if it can."""

import math

from dprobws.tiles import MAX_ARRAY_PIXELS
from dprobws_app.gui.controller import Controller


def needs_whole_graph(controller: Controller) -> str:
    if controller.in_regions:
        return "This image is solved only around its seeds, so it has no graph of the whole."
    return ""


def needs_whole_search(controller: Controller) -> str:
    if controller.in_regions:
        return "This image is too large to search here. Use: dprobws segment IMAGE --like PROJECT"
    return ""


def needs_all_pixels(controller: Controller) -> str:
    if math.prod(controller.session.picture.spatial_shape) > MAX_ARRAY_PIXELS:
        return f"This works on images of up to {MAX_ARRAY_PIXELS / 1e6:.0f} megapixels."
    return ""
