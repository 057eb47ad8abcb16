"""The View menu."""

from dataclasses import replace
from functools import partial

from dprobws.views.view import ViewKind
from dprobws_app.gui.actions import Command, Entry
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.panels.grid import LINKED, PanelGrid
from dprobws_app.gui.panels.slices import SliceBar
from dprobws_app.gui.teaching.frames import FrameBar
from dprobws_app.gui.theme import ThemeSwitch

_OPACITY_STEP = 0.1
_ZOOM_STEP = 1.5


def view_menu(
    controller: Controller, grid: PanelGrid, slices: SliceBar, frames: FrameBar, theme: ThemeSwitch
) -> list[Entry]:
    of_volume = partial(Command, listed=lambda: controller.plane)
    of_film = partial(Command, listed=lambda: frames.film)
    to_seeded, to_worked_on = slices.slider.step_to_mark, frames.slider.step_to_mark

    def layout(count: int, title: str, icon: str) -> Command:
        arrange, keys = partial(grid.arrange, count), f"Ctrl+{count}"
        return Command(
            f"{count} panels", title, arrange, keys, icon, checked=lambda: grid.count == count
        )

    def overlay(kind: ViewKind, key: str) -> Command:
        return Command(
            kind.name.lower(),
            kind.value.title,
            partial(grid.toggle, kind),
            key,
            tip=kind.value.tip,
            checked=lambda: grid.active.view.kind is kind,
        )

    def fade(by: float) -> None:
        opacity = round(min(max(controller.style.opacity + by, 0), 1), 2)
        controller.set_style(replace(controller.style, opacity=opacity))

    return [
        layout(1, "&One panel", "square-outline"),
        layout(2, "&Two panels", "view-split-vertical"),
        of_volume(
            "3 panels",
            "&Linked slices",
            partial(grid.arrange, LINKED),
            "Ctrl+3",
            "cube-outline",
            "A slice of the volume along each axis",
            checked=lambda: grid.count == LINKED,
        ),
        layout(4, "&Four panels", "view-grid-outline"),
        Command("restore views", "&Reset the panels", grid.restore_views),
        None,
        overlay(ViewKind.LABELS, "S"),
        overlay(ViewKind.PROBABILITY, "P"),
        overlay(ViewKind.UNCERTAINTY, "U"),
        overlay(ViewKind.CUT_OUT, "Q"),
        Command(
            "outline",
            "Out&lines",
            lambda: controller.set_style(
                replace(controller.style, outline=not controller.style.outline)
            ),
            "O",
            "vector-polygon",
            "Outlines without fills",
            checked=lambda: controller.style.outline,
        ),
        Command("fainter", "Fainter overlay", partial(fade, -_OPACITY_STEP), "A"),
        Command("stronger", "Stronger overlay", partial(fade, _OPACITY_STEP), "D"),
        None,
        Command("fit", "F&it the picture", grid.fit, "Ctrl+F", "fit-to-screen-outline"),
        Command("100%", "Zoom to 100%", grid.zoom_to_pixels, "Ctrl+0"),
        Command("zoom in", "Zoom in", partial(grid.zoom_by, _ZOOM_STEP), "Ctrl++ Ctrl+="),
        Command("zoom out", "Zoom out", partial(grid.zoom_by, 1 / _ZOOM_STEP), "Ctrl+-"),
        None,
        of_volume("next slice", "Next slice", partial(slices.step, 1), "Up"),
        of_volume("previous slice", "Previous slice", partial(slices.step, -1), "Down"),
        of_volume("next seeded", "Next with seeds", partial(to_seeded, 1), "Shift+Up"),
        of_volume("previous seeded", "Previous with seeds", partial(to_seeded, -1), "Shift+Down"),
        of_volume("axis", "Next viewing axis", slices.next_axis, "Z"),
        None,
        of_film("next frame", "&Next frame", partial(frames.step, 1), "Right"),
        of_film("previous frame", "&Previous frame", partial(frames.step, -1), "Left"),
        of_film("next key", "Next frame with work", partial(to_worked_on, 1), "Shift+Right"),
        of_film(
            "previous key", "Previous frame with work", partial(to_worked_on, -1), "Shift+Left"
        ),
        None,
        Command(
            "dark",
            "&Dark theme",
            lambda: theme.apply("light" if theme.name == "dark" else "dark"),
            checked=lambda: theme.name == "dark",
        ),
    ]
