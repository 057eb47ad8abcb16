"""Dividing the tree of fronts into jobs for threads, and placing the fronts in memory."""

import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from dprobws.runtime.kernels import kernel
from dprobws.runtime.progress import report
from dprobws.runtime.threads import run_all
from dprobws.solvers.arrays import Indices, Mask, Offsets
from dprobws.solvers.direct.factor import strip_count
from dprobws.solvers.direct.tree import Tree, front_shape, group_by

Value = TypeVar("Value")

# Multiplications per job: a share of the whole, but enough to hide Python's overhead, and few
# enough to stay in the cache.
_JOB_SHARE = 1 / 24
_LEAST_JOB_WORK = 2.5e7
_MOST_JOB_WORK = 1e9
# A factor of more entries keeps only the fronts with more than `_LEAST_JOB_WORK` below them. The
# rest hold about a third of a large grid's factor, and are the quickest to compute again.
_LARGEST_WHOLE_FACTOR = 2**28


class JobSizes(NamedTuple):
    """How many numbers each job needs."""

    workspace: Offsets
    kept_exits: Offsets
    other_exits: Offsets
    rows: Offsets
    """Of all its fronts together."""


class Schedule:
    """A job is a front with much work below it, and those of its subtrees that have little."""

    def __init__(self, tree: Tree) -> None:
        cut = _cut(tree, _LARGEST_WHOLE_FACTOR)
        job_of, self.sizes, self.depth, places, self.strip_starts, self.is_kept = cut
        self.job_of: Indices = job_of
        self.places: Offsets = places
        """Where each front's matrix lies in its job's workspace: right after its parent's."""
        self._starts, self._fronts = group_by(job_of, len(self.sizes.workspace))
        roots = self._fronts[self._starts[:-1]]
        self.roots: list[int] = roots.tolist()
        self._parents: list[int] = [-1, *job_of[tree.parents[roots[1:]]].tolist()]
        self.children: list[list[int]] = [[] for _ in roots]
        for job, parent in enumerate(self._parents[1:], 1):
            self.children[parent].append(job)
        self._leaves = [job for job, children in enumerate(self.children) if not children]

    def fronts(self, job: int) -> Indices:
        """A job's fronts, its root first."""
        return self._fronts[self._starts[job] : self._starts[job + 1]]

    def run_up(self, work: Callable[[int], None], stage: str) -> None:
        """Run each job after its children, on the thread that finishes the last of them."""
        unfinished = [len(children) for children in self.children]
        leaves, lock = self._leaves, threading.Lock()

        def climb(leaf: int) -> None:
            job = leaves[leaf]
            while True:
                work(job)
                job = self._parents[job]
                if job < 0:
                    return
                with lock:
                    unfinished[job] -= 1
                    if unfinished[job]:
                        return
                report(stage, leaf / len(leaves))

        run_all(climb, range(len(leaves)), stage)

    def run_down(self, work: Callable[[int, Value], Value], first: Value, stage: str) -> None:
        """Run each job on its parent's value. Depth first, so that few values are held at once."""
        waiting, locks = {0: first}, [threading.Lock() for _ in self.children]

        def descend(job: int) -> None:
            path = [job]
            while path[-1]:
                path.append(self._parents[path[-1]])
            for job in reversed(path):
                with locks[job]:
                    if job in waiting:
                        value = work(job, waiting.pop(job))
                        waiting.update(dict.fromkeys(self.children[job], value))

        run_all(descend, self._leaves, stage)


@kernel
def _cut(tree: Tree, largest_whole: int) -> tuple[Indices, JobSizes, int, Offsets, Offsets, Mask]:
    """Each front's job, the jobs' sizes, the depth, the places, and two fields of `Factor`."""
    count = len(tree.parents)
    work, depths = np.zeros(count), np.zeros(count, np.int64)
    entries = 0
    for front in range(count - 1, -1, -1):
        _, border, size, _ = front_shape(tree, front)
        entries += (size - border) * border
        work[front] += (size - border + 16.0) * size * size
        if front:
            work[tree.parents[front]] += work[front]
            depths[tree.parents[front]] = max(depths[tree.parents[front]], depths[front] + 1)
    job_work = min(max(_JOB_SHARE * work[0], _LEAST_JOB_WORK), _MOST_JOB_WORK)
    job_of, job = np.empty(count, np.int32), -1
    places, ends = np.empty(count, np.int64), np.empty(count, np.int64)
    workspace, is_kept = np.zeros(count, np.int64), np.empty(count, np.bool_)
    kept, others = np.zeros(count, np.int64), np.zeros(count, np.int64)
    rows, strip_starts = np.zeros(count, np.int64), np.zeros(count + 1, np.int64)
    for front in range(count):
        if front == 0 or work[front] >= job_work:
            job += 1
            job_of[front], places[front] = job, 0
        else:
            job_of[front], places[front] = job_of[tree.parents[front]], ends[tree.parents[front]]
        fixed, border, size, stride = front_shape(tree, front)
        ends[front] = places[front] + (size - fixed) * stride
        workspace[job_of[front]] = max(workspace[job_of[front]], ends[front])
        is_kept[front] = entries <= largest_whole or work[front] >= _LEAST_JOB_WORK or not front
        (kept if is_kept[front] else others)[job_of[front]] += (size - border) * border
        rows[job_of[front]] += size - fixed
        strip_starts[front + 1] = strip_starts[front] + strip_count(tree, front)
    sizes = JobSizes(workspace[: job + 1], kept[: job + 1], others[: job + 1], rows[: job + 1])
    return job_of, sizes, depths[0], places, strip_starts, is_kept
