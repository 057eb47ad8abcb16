"""Running tasks with Dask, on threads or on a cluster.

A task may run twice if its worker is lost, so it must write the same files each time.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from dprobws.errors import Cancelled, InputError, missing_extra
from dprobws.runtime.progress import report, watching
from dprobws.runtime.threads import single_threaded

Value = TypeVar("Value")

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2  # On Windows, Ctrl+C does not interrupt a wait.
# At most this many tasks per thread are submitted at a time, since they may hold pixels.
_TASKS_AHEAD = 3


class Scheduler(Protocol):
    def __call__(self, stage: str, tasks: Iterable[Callable[[], Value]], count: int) -> list[Value]:
        """The values of `count` tasks, in order. It reports `stage`, so it can be cancelled."""


@contextmanager
def on_threads(workers: int) -> Iterator[Scheduler]:
    from dask.threaded import get
    from threadpoolctl import threadpool_limits

    is_over = threading.Event()

    def stop_if_over(*_: object) -> None:
        if is_over.is_set():
            raise Cancelled

    def perform(task: Callable[[], Value]) -> Value:
        with watching(stop_if_over):
            return _on_one_thread(task)

    def run(stage: str, tasks: Iterable[Callable[[], Value]], count: int) -> list[Value]:
        def after_task(key: Any, value: Any, graph: Any, state: Any, worker: Any) -> None:
            report(stage, len(state["finished"]) / count)

        report(stage)
        # Dask starts with the key that is last as text. In reading order, tiles that follow each
        # other share the image's cached strips, and a compressed stream is never read backwards.
        graph: Any = {
            (stage, f"{count - at:012}"): (partial(perform, task),) for at, task in enumerate(tasks)
        }
        callbacks = [(None, None, None, after_task, None)]
        return list(get(graph, list(graph), pool=pool, callbacks=callbacks))

    with threadpool_limits(1), ThreadPoolExecutor(workers, "dprobws-tiles") as pool:
        try:
            yield run
        finally:
            is_over.set()


@contextmanager
def on_cluster(address: str) -> Iterator[Scheduler]:
    with connect(address) as client:
        yield partial(_run_on_cluster, client)


def connect(address: str) -> Any:
    """A client of the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: cannot reach a Dask scheduler there: {error}") from error


def _run_on_cluster(
    client: Any, stage: str, tasks: Iterable[Callable[[], Value]], count: int
) -> list[Value]:
    """The scheduler gives a lost worker's tasks to another, or waits until there is one."""
    from distributed import KilledWorker

    waiting = enumerate(tasks)
    running: dict[Any, int] = {}
    values: dict[int, Value] = {}
    ended: SimpleQueue[Any] = SimpleQueue()
    try:
        while len(values) < count:
            threads = sum(client.nthreads().values())
            report(stage if threads else "Waiting for a worker", len(values) / count)
            for at, task in islice(waiting, max(_TASKS_AHEAD * max(threads, 1) - len(running), 0)):
                future = client.submit(_on_one_thread, task, pure=False)
                running[future] = at
                future.add_done_callback(ended.put)
            with suppress(Empty):
                future = ended.get(timeout=_POLL_SECONDS)
                values[running.pop(future)] = future.result()
    except KilledWorker as error:
        raise InputError(
            "one tile ended several workers, perhaps for lack of memory: try a smaller --tile"
        ) from error
    except (CancelledError, OSError) as error:
        raise InputError(
            f"the work on the cluster was cut off ({error}): run it again to resume"
        ) from error
    return [values[at] for at in range(count)]


def _on_one_thread(task: Callable[[], Value]) -> Value:
    with single_threaded():
        return task()
