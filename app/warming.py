"""Compiling, in the background, the kernels that the first picture did not need."""

import gc

from dprobws.app.controller import Controller
from dprobws.app.documents.samples import sample_session
from dprobws.app.worker import Worker

_NEVER = 2**30


def warm_up_when_idle(controller: Controller) -> None:
    """Only after the first answers, since numba compiles one kernel at a time.

    A full garbage collection would walk all that numba has loaded, and hold the window for a tenth
    of a second. So there is none until the kernels are there, and later ones leave those out.
    """
    usual = gc.get_threshold()
    gc.set_threshold(*usual[:2], _NEVER)

    def start() -> None:
        controller.solver.idle.disconnect(start)
        worker = Worker(controller.failed.emit)

        def finish(_nothing: None) -> None:
            worker.stop()
            gc.freeze()
            gc.set_threshold(*usual)

        worker.submit(_warm_up, finish)

    controller.solver.idle.connect(start)


def _warm_up() -> None:
    from dprobws.core.solvers.warm_up import warm_up

    for name in "coffee", "coins":  # Strokes and dots take different paths through the costs.
        sample_session(name).preview()
    warm_up()
