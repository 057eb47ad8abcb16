"""The settings that change the results."""

import math
from collections.abc import Callable
from dataclasses import replace

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QGridLayout, QPushButton, QWidget

from dprobws.costs.presets import PRESET_DESCRIPTIONS
from dprobws.costs.settings import CostSettings
from dprobws.session.session import Session
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.refusals import needs_all_pixels
from dprobws_app.gui.sidebar.section import Section
from dprobws_app.gui.sidebar.segment_anything import SegmentAnything
from dprobws_app.gui.widgets import Choice, Slider, Switch

_DECADE = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
_MU_STOPS = (0, *(round(m * 10.0**e, 3) for e in range(-2, 3) for m in _DECADE), 1000, math.inf)
_LEVELS = {"Not rounded": None, **{str(count): count for count in (256, 64, 32, 16, 12, 8, 4, 2)}}
_CHANNELS_ACROSS = 4
# The network comes last, so that the arrow keys do not start it on their way to another preset.
_PRESETS = sorted(PRESET_DESCRIPTIONS, key=lambda name: name == "sam")


class _CostSection(Section):
    @property
    def costs(self) -> CostSettings:
        return self.controller.session.costs

    def set_costs(self, costs: CostSettings, merge: bool = False) -> None:
        self.controller.edit(Session.set_costs, costs, merge)


class MainSettings(_CostSection):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.segment_anything = SegmentAnything(controller)
        self.preset = Choice(
            {_preset_title(name): name for name in _PRESETS},
            self.segment_anything.choose_preset,
            "The cost model, which turns the image into the graph's edge costs",
        )
        for position, name in enumerate(_PRESETS):
            self.preset.setItemData(
                position, PRESET_DESCRIPTIONS[name], Qt.ItemDataRole.ToolTipRole
            )
        self.mu = Slider(
            _MU_STOPS,
            lambda mu: controller.edit(Session.set_mu, mu, self.mu.continues),
            "mu: how closely DProbWS follows the image.\n"
            "At 0 it ignores the image, and at ∞ it is the power watershed.",
            lambda mu: "∞" if mu == math.inf else f"{mu:.4g}",
        )
        self.mu.track.sliderPressed.connect(lambda: controller.hold_slider(True))
        self.mu.track.sliderReleased.connect(lambda: controller.hold_slider(False))
        self.link = Switch(
            "Link similar regions",
            lambda linked: self.set_costs(replace(self.costs, link_similar=linked)),
            "Also select objects that look like the seeded ones but have no seed of their own",
        )
        self.form.addRow(self.segment_anything)
        self.form.addRow("Look for", self.preset)
        self.form.addRow("Sharpness", self.mu)
        self.form.addRow(self.link)

    def sync(self) -> None:
        session = self.controller.session
        self.preset.show_value(session.costs.preset)
        self.mu.show_value(session.mu)
        self.link.setChecked(bool(session.costs.link_similar))


class ExpertSettings(_CostSection):
    def __init__(self, controller: Controller, load_boundary_map: Callable[[], object]) -> None:
        super().__init__(controller)
        self._load_boundary_map = load_boundary_map
        self.direction: Slider = Slider(
            [step / 10 for step in range(31)],
            lambda to: self.set_costs(replace(self.costs, direction=to), self.direction.continues),
            "The strength of the directed terms. 0 gives an undirected graph.",
        )
        self.smoothing: Slider = Slider(
            [step / 4 for step in range(33)],
            lambda to: self.set_costs(replace(self.costs, smoothing=to), self.smoothing.continues),
            "Blur the image first, by this many pixels",
        )
        self.neighbours = Choice(
            {"4": 4, "8": 8},
            lambda count: self.set_costs(replace(self.costs, neighbours=count)),
            "8 adds the diagonals. Volumes have 6.",
        )
        self.levels = Choice(
            _LEVELS,
            lambda count: self.set_costs(replace(self.costs, levels=count)),
            "Round the edge costs to this many levels. Fewer make more ties between forests.",
        )
        self.channels: list[Switch] = []
        self._channel_box = QWidget()
        self._channel_grid = QGridLayout(self._channel_box)
        self._channel_grid.setContentsMargins(0, 0, 0, 0)
        self.boundary, self.reset = QPushButton(), QPushButton("Back to the defaults")
        self.boundary.clicked.connect(self._swap_boundary_map)
        self.reset.clicked.connect(lambda: controller.edit(_reset))
        self.form.addRow("Direction", self.direction)
        self.form.addRow("Smoothing", self.smoothing)
        self.form.addRow("Neighbours", self.neighbours)
        self.form.addRow("Cost levels", self.levels)
        self.form.addRow("Channels", self._channel_box)
        self.form.addRow(self.boundary)
        self.form.addRow(self.reset)
        controller.opened.connect(self._list_channels)

    def sync(self) -> None:
        costs = self.costs
        self.direction.show_value(costs.direction)
        self.smoothing.show_value(costs.smoothing)
        self.neighbours.show_value(costs.neighbours)
        self.neighbours.setEnabled(self.controller.plane is None)
        self.levels.show_value(costs.levels)
        for position, switch in enumerate(self.channels):
            switch.setChecked(costs.channels is None or position in costs.channels)
        has_map = costs.boundary_map is not None
        self.boundary.setText("Remove the boundary map" if has_map else "Load a boundary map…")
        refusal = needs_all_pixels(self.controller)
        self.boundary.setEnabled(not refusal)
        self.boundary.setToolTip(
            refusal or "Use another tool's boundary strength in place of the image"
        )

    def _list_channels(self) -> None:
        for switch in self.channels:
            switch.deleteLater()
        count = self.controller.session.picture.channel_count
        self.channels = [Switch(str(position), self._use_channels) for position in range(count)]
        for position, switch in enumerate(self.channels):
            self._channel_grid.addWidget(switch, *divmod(position, _CHANNELS_ACROSS))
        self.form.setRowVisible(self._channel_box, count > 1)

    def _use_channels(self, _checked: bool) -> None:
        ticked = tuple(at for at, switch in enumerate(self.channels) if switch.isChecked())
        if ticked:
            channels = ticked if len(ticked) < len(self.channels) else None
            self.set_costs(replace(self.costs, channels=channels))
        else:
            self.controller.status_message.emit("At least one channel must stay ticked.")
            self.sync()

    def _swap_boundary_map(self) -> None:
        if self.costs.boundary_map is None:
            self._load_boundary_map()
        else:
            self.set_costs(replace(self.costs, boundary_map=None))


def _preset_title(name: str) -> str:
    return "Segment Anything" if name == "sam" else name.replace("-", " ").capitalize()


def _reset(session: Session) -> None:
    session.set_costs(CostSettings())
    session.set_mu(None)
