"""Compiling, in the background, the kernels that the first picture did not need."""

import gc

from PyQt6.QtCore import QTimer

from dprobws_app.gui.controller import Controller
from dprobws_app.gui.documents.samples import sample_session
from dprobws_app.gui.worker import Worker

_NEVER = 2**30
_FREEZE_MS = 100


def warm_up_when_idle(controller: Controller) -> None:
    """After the first results, compile or load the kernels that they did not need.

    A full garbage collection would walk all that numba has loaded, and hold the window for a tenth
    of a second. So full collections are off until the kernels are loaded, which are then frozen.
    """
    usual = gc.get_threshold()
    gc.set_threshold(*usual[:2], _NEVER)
    worker = Worker(controller.failed.emit)

    def start() -> None:
        controller.solver.idle.disconnect(start)

        def finish(_nothing: None) -> None:
            worker.stop()
            gc.freeze()
            gc.set_threshold(*usual)

        worker.submit(_warm_up, finish)

    controller.solver.idle.connect(start)


def freeze_while_torch_loads(controller: Controller) -> None:
    """Keep the garbage collector off PyTorch's many objects, for the same reason."""
    solver, timer = controller.solver, QTimer(controller)
    timer.setInterval(_FREEZE_MS)
    timer.timeout.connect(gc.freeze)

    def follow() -> None:
        if not solver.is_encoding:
            timer.stop()
        elif solver.exact_worker.fraction:  # The network is running, so it has been loaded.
            timer.stop()
            solver.exact_worker.changed.disconnect(follow)
        elif not timer.isActive():
            timer.start()

    solver.exact_worker.changed.connect(follow)


def _warm_up() -> None:
    from dprobws.solvers.warm_up import warm_up

    for name in "coffee", "coins":  # Strokes and dots use different kernels.
        sample_session(name).preview()
    warm_up()
