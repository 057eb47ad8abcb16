"""What the window shows, and how much room it needs."""

import numpy as np
import tifffile
from PIL import Image

from dprobws.session.session import Session
from dprobws.views.view import ViewKind
from tests.gui.user import SMALL_SCREEN
from tests.teaching.films import CENTRES, draw


def listed(user, title):
    actions = user.window.commands.menus[title].actions()
    return {action.iconText() for action in actions if action.isVisible()}


def test_the_window_fits_a_small_screen_with_every_bar_showing(new_user, tmp_path):
    (folder := tmp_path / "films").mkdir()
    frames = np.stack([[draw(CENTRES)] * 3] * 2)
    tifffile.imwrite(folder / "a.tif", frames, imagej=True, metadata={"axes": "TZYX"})
    user = new_user()
    user.open(folder)
    user.controller.edit(Session.paint, [(1, 16, 14)], 1, 2)
    user.controller.edit(Session.set_truth, np.ones((3, 64, 120), np.uint8))
    user.keys("Ctrl+4", "L")
    for table in "T", "Shift+T":
        user.keys(table, "F5")
        user.settle()
        user.window.teaching.review.show()
        assert user.window.teaching.frames.isVisible() and user.window.slices.isVisible()
        least = user.window.minimumSizeHint()
        assert least.width() <= SMALL_SCREEN[0] and least.height() <= SMALL_SCREEN[1]
    assert {"Next slice", "Next frame"} <= listed(user, "View")


def test_menus_leave_out_what_belongs_to_other_kinds_of_work(seeded):
    assert len(seeded.window.menuBar().actions()) == 6
    assert not {"Next slice", "Next frame"} & listed(seeded, "View")
    assert not {"Next image", "Export tracks"} & listed(seeded, "File")


def test_error_maps_give_way_on_an_image_without_a_truth(new_user, discs, tmp_path):
    for name in "ab":
        Image.fromarray(discs).save(tmp_path / f"{name}.png")
    user = new_user()
    user.open(tmp_path / "a.png")
    user.controller.edit(Session.set_truth, np.ones(discs.shape[:2], np.uint8))
    user.window.commands["errors"].trigger()
    assert user.panels[0].view.kind is ViewKind.TRUTH
    user.open(tmp_path / "b.png")
    assert user.panels[0].view.kind is ViewKind.LABELS


def test_exporting_from_the_cut_out_view_offers_the_cut_out(seeded, tmp_path):
    seeded.move((20, 20))
    seeded.keys("Q")
    seeded.will("Export…", tmp_path / "out.png")
    seeded.keys("Ctrl+E")
    seeded.settle()
    assert Image.open(tmp_path / "out.png").mode == "RGBA"


def test_a_folder_job_gives_no_advice_on_options(new_user, tmp_path):
    Image.fromarray(draw(CENTRES)).save(tmp_path / "a.png")
    stack = np.stack([draw(CENTRES)] * 3)
    tifffile.imwrite(tmp_path / "b.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    user = new_user()
    user.open(tmp_path / "a.png")
    for centre in CENTRES[:3]:
        user.drag(centre)
    user.keys("Shift+F3")
    user.settle()
    assert user.read_error().endswith("3 planes along z, unlike the image that teaches")
