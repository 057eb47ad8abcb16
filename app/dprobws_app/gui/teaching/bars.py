"""The bars under the panels for a film and for the review of a folder."""

from PyQt6.QtWidgets import QStatusBar, QVBoxLayout, QWidget

from dprobws_app.gui.actions import Actions
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.documents.opening import Opening
from dprobws_app.gui.documents.saving import Saving
from dprobws_app.gui.panels.grid import PanelGrid
from dprobws_app.gui.teaching.finding import Finding
from dprobws_app.gui.teaching.frames import FrameBar
from dprobws_app.gui.teaching.given_seeds import GivenSeeds
from dprobws_app.gui.teaching.review import Review


class Teaching(QWidget):
    """It takes no room until a film is open or a folder is reviewed."""

    def __init__(
        self, controller: Controller, grid: PanelGrid, opening: Opening, saving: Saving
    ) -> None:
        super().__init__()
        given = GivenSeeds(controller)
        self.finding = Finding(controller)
        self.review = Review(controller, grid, opening, saving, given)
        self.frames = FrameBar(controller, opening, saving, given)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.frames)
        column.addWidget(self.review)

    def add_buttons(self, actions: Actions, status: QStatusBar) -> None:
        self.review.add_buttons(actions)
        self.frames.add_buttons(actions)
        self.finding.offer.setToolTip(actions["find the rest"].toolTip())
        # There it neither covers the picture nor moves it, in the middle of a series of clicks.
        status.addPermanentWidget(self.finding.offer)
        self.finding.offer.hide()
