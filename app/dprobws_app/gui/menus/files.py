"""The File menu."""

from functools import partial

from PyQt6.QtWidgets import QWidget

from dprobws.datasets.progress import Status
from dprobws.session.session import Session
from dprobws_app.gui.actions import Command, Entry, Submenu
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.dialogs.pixel_size import set_pixel_size
from dprobws_app.gui.documents.dataset import export_folder
from dprobws_app.gui.documents.exchange import Exchange
from dprobws_app.gui.documents.opening import Opening
from dprobws_app.gui.documents.samples import samples
from dprobws_app.gui.documents.saving import Saving
from dprobws_app.gui.menus.kinds import on_file, on_picture, on_work
from dprobws_app.gui.panels.grid import PanelGrid
from dprobws_app.gui.refusals import needs_all_pixels
from dprobws_app.gui.teaching.frames import FrameBar


def file_menu(
    window: QWidget,
    controller: Controller,
    grid: PanelGrid,
    opening: Opening,
    saving: Saving,
    exchange: Exchange,
    frames: FrameBar,
) -> list[Entry]:
    of_picture, of_work, of_folder = (
        on_picture(controller),
        on_work(controller),
        on_file(controller),
    )
    of_seeds = partial(Command, enabled=lambda: controller.session.state.seeds)
    of_import = partial(of_picture, refusal=partial(needs_all_pixels, controller))

    def why_no_dataset() -> str:
        statuses = opening.job.statuses.values()
        is_untouched = statuses and all(each is Status.UNTOUCHED for each in statuses)
        if is_untouched and not controller.session.state.has_work:
            return "There is nothing to export until an image has objects, or is marked as done."
        return ""

    return [
        Command("open", "&Open…", opening.choose, "Ctrl+O", "folder-open-outline"),
        Command(
            "open folder",
            "Open &folder…",
            opening.choose_folder,
            "Ctrl+Shift+O",
            tip="Work through a folder of images, or open an OME-Zarr or DICOM folder as one image",
        ),
        Submenu(
            "Open &recent", lambda: [(str(p), partial(opening.open, p)) for p in opening.recent]
        ),
        Submenu(
            "Open a sa&mple",
            lambda: [(s["title"], partial(opening.open_sample, n)) for n, s in samples().items()],
        ),
        of_folder("previous", "&Previous image", partial(opening.step, -1), "PgUp", "chevron-left"),
        of_folder("next", "&Next image", partial(opening.step, 1), "PgDown", "chevron-right"),
        Command(
            "done",
            "Done, ne&xt",
            opening.finish_image,
            "Ctrl+Return Ctrl+Enter",
            "check-all",
            "Mark this image as done and go to the next",
            listed=lambda: opening.job.image,
        ),
        Command(
            "not done",
            "No&t done after all",
            opening.job.unmark,
            listed=lambda: opening.job.is_done,
        ),
        None,
        of_picture("save", "&Save project", saving.save, "Ctrl+S", "content-save-outline"),
        of_picture("save as", "Save &as, with the image…", saving.save_as, "Ctrl+Shift+S"),
        Command(
            "recompute",
            "Re&compute the saved labels",
            partial(controller.edit, Session.recompute),
            "Shift+F5",
            tip="Replace the labels that were saved in the project by those of this release",
            listed=lambda: controller.session.snapshot().saved_differences(),
        ),
        None,
        of_work(
            "export",
            "&Export…",
            lambda: exchange.export_results(grid.method),
            "Ctrl+E",
            "export-variant",
            "Export masks, cut-outs, outlines or measurements",
        ),
        of_folder(
            "export folder",
            "Export the fo&lder…",
            partial(export_folder, window, controller, saving),
            "Ctrl+Shift+E",
            "folder-arrow-right-outline",
            "All its images as one dataset: COCO, YOLO or masks",
            refusal=why_no_dataset,
        ),
        Command(
            "export tracks",
            "Export trac&ks…",
            frames.export,
            "Ctrl+T",
            tip="Export all frames: a table with a row per object and frame, or a label stack",
            listed=lambda: frames.film,
        ),
        of_seeds("export seeds", "Export see&ds…", exchange.export_seeds),
        None,
        of_import(
            "import objects",
            "Import o&bjects…",
            exchange.import_objects,
            "Ctrl+Shift+I",
            tip="Proofread a label image, a COCO or labelme file, or ImageJ ROIs",
        ),
        of_import("import seeds", "&Import seeds…", exchange.import_seeds, "Ctrl+I"),
        of_picture(
            "pixel size",
            "Pixel si&ze…",
            partial(set_pixel_size, window, controller),
            icon="ruler-square",
            tip="Set the size of a pixel, for measurements and exports",
        ),
        None,
        Command("quit", "&Quit", window.close, "Ctrl+Q"),
    ]
