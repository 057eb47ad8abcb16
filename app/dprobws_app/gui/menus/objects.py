"""The Objects menu."""

from functools import partial

from dprobws_app.gui.actions import Command, Entry
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.menus.kinds import on_file, on_picture, on_work, tool_command
from dprobws_app.gui.objects.classes import Classes
from dprobws_app.gui.objects.editing import ObjectEditing
from dprobws_app.gui.refusals import needs_whole_search
from dprobws_app.gui.sidebar.objects import ClassChooser
from dprobws_app.gui.teaching.finding import APPLY_KEY, FIND_KEY, Finding
from dprobws_app.gui.teaching.review import Review
from dprobws_app.gui.tools import Tool, Tools


def objects_menu(
    controller: Controller,
    tools: Tools,
    editing: ObjectEditing,
    classes: Classes,
    chooser: ClassChooser,
) -> list[Entry]:
    of_picture = on_picture(controller)
    return [
        of_picture(
            "accept",
            "&Accept",
            editing.finish,
            "Return Enter",
            "check",
            "Fix the object's pixels, so that no later stroke changes them, and start the next",
        ),
        of_picture("accept all", "Accept a&ll", editing.accept_all, "Shift+Return Shift+Enter"),
        Command(
            "reopen",
            "&Reopen",
            editing.reopen,
            "R",
            "lock-open-variant-outline",
            "Repair the selected object with seeds. It changes only near your strokes.",
            enabled=lambda: (
                controller.label and controller.session.is_accepted(controller.label.id)
            ),
        ),
        None,
        Command(
            "merge",
            "&Merge",
            editing.merge,
            "M",
            "vector-union",
            "Join the selected objects. The first keeps its id and class.",
            enabled=lambda: len(controller.selection) > 1,
        ),
        tool_command(tools, Tool.SPLIT),
        tool_command(tools, Tool.PIXELS),
        Command(
            "fill holes",
            "&Fill holes",
            editing.fill_holes,
            icon="format-color-fill",
            tip="Fill the holes of the selected objects, or else of all accepted ones",
            enabled=lambda: controller.session.state.accepted,
        ),
        None,
        of_picture(
            "add class",
            "Add a &class…",
            chooser.add,
            "Shift+N",
            "plus",
            "Add a kind of object. All images of a folder share the list.",
        ),
        Command(
            "by class",
            "Colour &by class",
            lambda: classes.set_colour_by_class(not classes.colour_by_class),
            "Shift+C",
            "palette-outline",
            "Colour objects by their class, or else each (instance) in its own colour",
            listed=lambda: classes.offered,
            checked=lambda: classes.offered and classes.colour_by_class,
        ),
        None,
        of_picture(
            "object table",
            "M&easure",
            partial(controller.toggle_table, "objects"),
            "Shift+T",
            "ruler",
            "A table of the objects: count, size, shape and intensity",
            checked=lambda: controller.table == "objects",
        ),
    ]


def teaching_entries(controller: Controller, finding: Finding, review: Review) -> list[Entry]:
    of_folder, too_large = on_file(controller), partial(needs_whole_search, controller)
    of_review = partial(Command, listed=lambda: review.folder)
    return [
        on_work(controller)(
            "find the rest",
            "F&ind the rest",
            finding.find,
            FIND_KEY,
            "auto-fix",
            "Seed every other object that is like those you have marked",
            refusal=too_large,
        ),
        of_folder(
            "apply to folder",
            "Apply to f&older",
            review.apply,
            APPLY_KEY,
            "folder-multiple-image",
            "Segment the folder's other images like this one. Your own work is kept",
            enabled=lambda: controller.session.state.has_work,
            refusal=too_large,
        ),
        of_folder("review", "Re&view the folder's proposals", review.resume),
        of_folder(
            "folder table",
            "&Write the folder's table",
            review.write_table,
            tip="Write objects.csv for the whole folder, with your corrections so far",
        ),
        of_review(
            "next doubtful",
            "Next &doubtful object",
            review.next_object,
            "Shift+J",
            tip="Zoom to the next doubtful object, and select it",
            enabled=lambda: review.current,
        ),
        of_review(
            "end review",
            "E&nd the review",
            review.end,
            tip="Write objects.csv with your corrections so far, and stop checking",
        ),
    ]
