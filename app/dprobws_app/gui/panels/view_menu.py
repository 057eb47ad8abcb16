"""The button at the top of a panel that chooses what it shows."""

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QMenu, QPushButton

from dprobws.pipeline.solution import DIRECTED, Variant
from dprobws.views.view import View, ViewKind
from dprobws_app.gui.controller import Controller
from dprobws_app.gui.refusals import needs_whole_graph

_UNDIRECTED = tuple(Variant(variant.method, directed=False) for variant in DIRECTED)
_METHOD_TIPS = {
    "dprobws": "Directed Probabilistic Watershed: weighs every way of joining pixels to seeds.\n"
    "Exports use it, unless you choose another method.",
    "power-watershed": "Directed Power Watershed: weighs only the cheapest ways.\n"
    "Stripes show each label's share where they tie.",
    "forest": "Minimum spanning in-forest: one cheapest way, as in a classic watershed.",
}


class ViewButton(QPushButton):
    chosen = pyqtSignal(View)

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._of_graph: dict[QAction, View] = {}
        self.setObjectName("view")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMinimumWidth(60)
        self.choices = menu = QMenu(self)
        self.setMenu(menu)
        menu.aboutToShow.connect(self._sync)
        self._offer(menu, View(ViewKind.IMAGE), *(View(variant=each) for each in DIRECTED))
        menu.addSeparator()
        maps = (
            ViewKind.PROBABILITY,
            ViewKind.LABEL_PROBABILITY,
            ViewKind.BLEND,
            ViewKind.UNCERTAINTY,
        )
        for kind in maps:
            self._offer_methods(kind.value.title, kind, DIRECTED[:2] + _UNDIRECTED[:2])
        self._offer_methods(ViewKind.CUT_OUT.value.title, ViewKind.CUT_OUT, DIRECTED)
        self._offer_methods("Undirected", ViewKind.LABELS, _UNDIRECTED)
        menu.addSeparator()
        kinds = ViewKind.DISAGREEMENT, ViewKind.DIRECTION, ViewKind.TIES, ViewKind.EDGES
        self._offer(menu, *map(View, kinds), View(ViewKind.EDGES, _UNDIRECTED[0]))
        menu.addSeparator()
        self._offer(menu, View(ViewKind.TRUTH))
        self._offer_methods(ViewKind.ERRORS.value.title, ViewKind.ERRORS, DIRECTED + _UNDIRECTED)

    def show_view(self, view: View) -> None:
        self.setText(view.title)
        self.setToolTip(f"{_tip(view)}\n\nClick to choose what this panel shows.")

    def _offer(self, menu: QMenu, *views: View) -> None:
        menu.setToolTipsVisible(True)
        for view in views:
            action = QAction(view.title, menu)
            action.setToolTip(_tip(view))
            action.triggered.connect(lambda _checked, view=view: self.chosen.emit(view))
            menu.addAction(action)
            if view.kind.value.needs_graph:
                self._of_graph[action] = view

    def _sync(self) -> None:
        refusal = needs_whole_graph(self._controller)
        for action, view in self._of_graph.items():
            action.setEnabled(not refusal)
            action.setToolTip(refusal or _tip(view))

    def _offer_methods(self, title: str, kind: ViewKind, variants: tuple[Variant, ...]) -> None:
        menu = QMenu(title, self.choices)
        self.choices.addMenu(menu)
        self._offer(menu, *(View(kind, variant) for variant in variants))


def _tip(view: View) -> str:
    return (
        _METHOD_TIPS[view.variant.method] if view.kind is ViewKind.LABELS else view.kind.value.tip
    )
