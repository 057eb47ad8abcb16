"""The table of cost models. It imports none of them, so that `--help` can list them at once."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from dprobws.costs.model import CostModel


class Preset(NamedTuple):
    model: str
    """``"module:Class"`` within this package."""
    description: str


PRESET_TABLE = {
    "auto": Preset(
        "auto:Auto", "Learns from the seeds what each label looks like, and which way is downhill"
    ),
    "sam": Preset(
        "sam.model:SamModel",
        "Segment Anything finds each object from a click or a stroke (needs the extra sam)",
    ),
    "gradient": Preset("edge_presets:Gradient", "The symmetric gradient: the undirected baseline"),
    "bright-objects": Preset(
        "intensity_presets:BrightObjects", "Bright objects on a dark background"
    ),
    "dark-objects": Preset("intensity_presets:DarkObjects", "Dark objects on a bright background"),
    "dark-boundaries": Preset(
        "intensity_presets:DarkBoundaries",
        "Regions divided by dark lines, such as membranes in electron micrographs",
    ),
    "bright-boundaries": Preset(
        "intensity_presets:BrightBoundaries",
        "Regions divided by bright lines, such as stained cell walls",
    ),
    "thin-lines": Preset(
        "thin_lines:ThinLines", "Bright or dark lines, such as vessels and cracks"
    ),
}
PRESET_DESCRIPTIONS = {name: preset.description for name, preset in PRESET_TABLE.items()}
BOUNDARY_MAP = Preset("edge_presets:BoundaryMap", "Another tool's boundary strength")


def model_class(preset: Preset) -> type[CostModel]:
    return pkgutil.resolve_name(f"{__package__}.{preset.model}")
