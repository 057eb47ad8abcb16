"""Compiling, in the background, the kernels that the first picture did not need."""

import gc

from dprobws.app.controller import Controller
from dprobws.app.worker import Worker


def warm_up_when_idle(controller: Controller) -> None:
    """Only after the first answers, since numba compiles one kernel at a time."""

    def start() -> None:
        controller.solver.idle.disconnect(start)
        worker = Worker(controller.failed.emit)
        worker.submit(warm_up, lambda _: worker.stop())

    controller.solver.idle.connect(start)


def warm_up() -> None:
    from dprobws.core.solvers.warm_up import warm_up as warm_up_solvers

    warm_up_solvers()
    # A full collection would walk all that numba has loaded, and hold the window meanwhile.
    gc.freeze()
