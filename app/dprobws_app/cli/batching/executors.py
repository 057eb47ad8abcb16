"""Running jobs on this machine's cores, or on a Dask cluster."""

import multiprocessing
import signal
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from dprobws.runtime.threads import thread_count
from dprobws.tiling.schedulers import connect
from dprobws_app.cli.batching.job import ImageJob, Outcome, run_job
from dprobws_app.cli.batching.memory import jobs_that_fit
from dprobws_app.cli.batching.worker import prepare_worker

Finished = Generator[tuple[ImageJob, Outcome], None, None]
_POLL_SECONDS = 0.2  # On Windows, Ctrl+C does not interrupt a wait.
_MOST_PROCESSES_ON_WINDOWS = 61  # The limit of `ProcessPoolExecutor`.


def process_count(wanted: int | None, jobs: int) -> int:
    """By default, one process for each core."""
    count = min(wanted or thread_count(), jobs)
    return min(count, _MOST_PROCESSES_ON_WINDOWS) if sys.platform == "win32" else count


def run_locally(jobs: list[ImageJob], wanted_processes: int | None) -> Finished:
    """The processes share out the cores. Closing the generator stops them."""
    processes = process_count(wanted_processes, len(jobs))
    if processes > 1 and not wanted_processes:
        processes = min(processes, jobs_that_fit(jobs))
    if processes <= 1:  # Another process would only add the time of its imports.
        yield from ((job, run_job(job)) for job in jobs)
        return
    waiting = {job.name: job for job in jobs}
    while waiting:
        try:
            with _process_pool(processes) as pool:
                for job, outcome in _run_on(pool, list(waiting.values())):
                    yield waiting.pop(job.name), outcome
        except BrokenExecutor:
            # Most likely memory ran out. One at a time the jobs may fit, and if one does not, it
            # is the first that is still waiting.
            if processes == 1:
                job = waiting.pop(next(iter(waiting)))
                yield job, job.failure("its process died, perhaps out of memory")
            processes = 1


def run_on_cluster(jobs: list[ImageJob], address: str) -> Finished:
    """The workers must have this package, and see the files at the same paths."""
    with connect(address) as client:
        yield from _run_on(client.get_executor(pure=False), jobs)


@contextmanager
def _process_pool(processes: int) -> Iterator[Executor]:
    context = multiprocessing.get_context("spawn")  # A fork would copy other threads' locks.
    workers_end, our_end = context.Pipe(duplex=False)
    threads = max(1, thread_count() // processes)
    pool = ProcessPoolExecutor(processes, context, prepare_worker, (threads, workers_end))
    try:
        yield pool
    finally:
        our_end.close()  # Tells the workers to exit.
        pool.shutdown()
        workers_end.close()


def _run_on(executor: Executor, jobs: list[ImageJob]) -> Finished:
    futures: dict[Future[Outcome], ImageJob] = {}
    ended: SimpleQueue[Future[Outcome]] = SimpleQueue()
    for job in jobs:
        with _ctrl_c_blocked():
            future = executor.submit(run_job, job)
        futures[future] = job
        future.add_done_callback(ended.put)
    while futures:
        with suppress(Empty):
            future = ended.get(timeout=_POLL_SECONDS)
            job = futures.pop(future)
            yield job, _outcome_of(job, future)


def _outcome_of(job: ImageJob, future: Future[Outcome]) -> Outcome:
    if future.cancelled():
        return job.failure("its task was cancelled on the cluster, or the scheduler was lost")
    error = future.exception()
    if isinstance(error, BrokenExecutor):
        raise error
    return job.failure(repr(error)) if error else future.result()


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A worker started here inherits the block, so Ctrl+C cannot make it print a traceback."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
