"""Slides in the window, and sharp previews while zoomed in."""

import numpy as np
import pytest
from PyQt6.QtCore import Qt

import dprobws
from dprobws.analysis.why import forest_path
from dprobws.pipeline.solution import Variant
from dprobws.rendering.viewport import Viewport
from dprobws.session.session import Session
from dprobws.views.tasks import Request, Slots, detail_box
from dprobws.views.view import Scene, View, ViewKind
from dprobws_app.gui.documents.saving import AUTOSAVE_MS


@pytest.fixture
def slide(new_user, discs, tmp_path):
    """`discs` at the corner of 169 megapixels, with one click on the first."""
    pixels = np.lib.format.open_memmap(tmp_path / "slide.npy", "w+", np.uint8, (13_000, 13_000))
    pixels[:56, :80] = discs[..., 0]
    pixels.flush()
    user = new_user()
    user.open(tmp_path / "slide.npy")
    user.window.controller.edit(Session.paint, [(20, 20)], 1, 3)
    user.settle()
    return user


def test_a_slide_is_painted_accepted_and_saved(slide, tmp_path):
    (region,) = slide.window.controller.solver.solutions()[0].regions
    assert region.box == np.s_[0:256, 0:256]
    slide.window.commands["accept"].trigger()
    slide.settle()
    assert slide.session.state.accepted.pixels(1).mask.sum() == pytest.approx(np.pi * 144, rel=0.1)
    slide.window.commands["save"].trigger()
    slide.settle()
    assert Session.open(tmp_path / "slide.dprobws").accepted == (1,)


def test_a_slide_is_saved_soon_after_an_edit(slide, tmp_path):
    """The wait once grew with the picture's size, to minutes."""
    slide.controller.edit(Session.paint, [(36, 58)], 1, 3)
    assert slide.window.saving._timer.interval() <= AUTOSAVE_MS
    slide.wait_for(lambda: not slide.session.has_unsaved_changes)
    assert Session.open(tmp_path / "slide.dprobws").state.seeds.at((36, 58)) == 1


def test_what_a_slide_cannot_do_is_disabled_with_a_reason(slide):
    commands = slide.window.commands
    for name in "edges", "find the rest", "load truth", "figure", "copy", "import objects":
        assert not commands[name].isEnabled()
        assert commands[name].toolTip().startswith("This ")
    slide.keys("F3")
    assert slide.window.status.message.text() == commands["find the rest"].toolTip()


def test_why_follows_the_forest_of_a_working_region(slide, discs, tmp_path):
    pixels = np.lib.format.open_memmap(tmp_path / "far.npy", "w+", np.uint8, (13_000, 13_000))
    pixels[5000:5056, 7000:7080] = discs[..., 0]
    pixels.flush()
    slide.open(tmp_path / "far.npy")
    slide.controller.edit(Session.paint, [(5020, 7020)], 1, 3)

    def path_from(pixel):
        slide.controller.set_probe(pixel)
        slide.settle()
        return slide.controller.solver.shown.path.value

    path = path_from((5020, 7028))
    (region,) = slide.session.result("forest").regions
    snapshot = slide.session.snapshot()
    part = Session(snapshot.picture.cropped(region.box), snapshot.state.seeds.read(region.box))
    part.set_label(slide.session.label(2))
    start = np.array([side.start for side in region.box])
    alone = forest_path(part.result("forest"), part.snapshot().graph(), tuple((5020, 7028) - start))
    assert path.label == 1
    assert np.array_equal(path.pixels, alone.pixels + start)
    assert np.allclose(path.costs, alone.costs)
    assert path_from((10, 10)).label == 2


def test_a_large_lasso_is_filled_on_a_worker_and_an_export_waits_for_it(slide):
    tools, session = slide.window.tools, slide.session
    slide.keys("2", "F")
    tools.press((3000, 3000), erasing=False)
    for point in (3000, 5000), (5000, 5000), (5000, 3000):
        tools.drag(point)
    tools.release()
    assert not session.state.seeds.at((4000, 4000))
    seeds_at_dialog = []
    slide.will(
        lambda _: seeds_at_dialog.append(session.state.seeds.at((4000, 4000))), Qt.Key.Key_Escape
    )
    slide.keys("Ctrl+E")
    slide.settle()
    assert seeds_at_dialog == [2]
    assert session.history.undo_title == "Lasso"


def test_every_view_of_a_slide_is_that_of_its_region(slide):
    from dprobws.views.renderer import Renderer
    from dprobws.views.view import Style

    snapshot, box = slide.session.snapshot(), np.s_[0:256, 0:256]
    part = Session(snapshot.picture.cropped(box), snapshot.state.seeds.read(box))
    for label in slide.session.labels:
        part.set_label(label)
    viewport = Viewport.covering((256, 256), 3, 5, 200, 210, 1)
    style = Style(slide.window.controller.renderer.automatic_contrast)
    for kind in set(ViewKind) - {ViewKind.CUT_OUT}:  # Its squares follow the picture's size.
        view, frames = View(kind, Variant("power-watershed"), 1), []
        for each in snapshot, part.snapshot():
            scene = Scene(each.state, {variant: each.solve(variant) for variant in view.variants})
            frames.append(Renderer(each.picture).render(view, scene, viewport, style))
        assert np.array_equal(*frames), kind


def test_the_pixels_in_view_are_previewed_at_full_resolution():
    from dprobws.views.renderer import Renderer

    rows, columns = np.indices((1000, 1100))
    session = dprobws.Session(np.uint8(200 * (np.hypot(rows - 500, columns - 500) < 300)))
    session.paint([(500, 400), (500, 600)], 1, 8)
    session.paint([(50, 50), (50, 1000)], 2, 8)
    snapshot, slots, renderer = session.snapshot(), Slots(), Renderer(session.picture)
    assert detail_box(snapshot, Viewport.covering((1000, 1100))) is None

    def previews_and_errors(viewport):
        request = Request(snapshot, (View(),), None, False, None, detail_box(snapshot, viewport))
        exact = Scene(session.state, {Variant(): snapshot.solve(Variant())})
        for task in request.preview_tasks(slots):
            task.finish(preview := task.run())
            scenes = exact, Scene(session.state, {Variant(): preview})
            wanted, drawn = (renderer.render(View(), scene, viewport) for scene in scenes)
            yield preview.is_preview, bool((wanted != drawn).any())

    view, panned = (
        Viewport.covering((1000, 1100), at, at, at + 200, at + 200) for at in (205, 610)
    )
    assert list(previews_and_errors(view)) == [(True, True), (True, False)]
    assert list(previews_and_errors(panned)) == [(True, False)]
