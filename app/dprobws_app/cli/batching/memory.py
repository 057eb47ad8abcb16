"""How many of a batch's jobs fit in memory at once."""

import math
from collections.abc import Iterable

import psutil

from dprobws.errors import InputError
from dprobws.io.images.planes import select
from dprobws.io.images.reading import open_image
from dprobws.io.project import open_project
from dprobws.pipeline.pipeline import BYTES_PER_PIXEL
from dprobws.session.image_record import ImageRecord
from dprobws.session.loading import is_project
from dprobws_app.cli.batching.job import ImageJob

_PROCESS_BYTES = 250 * 2**20  # A worker with its libraries and kernels loaded.


def jobs_that_fit(jobs: Iterable[ImageJob]) -> int:
    """At least 1. It counts the largest jobs, since those may happen to run together."""
    free, count = psutil.virtual_memory().available, 0
    for needed in sorted(map(_bytes_for, jobs), reverse=True):
        free -= needed + _PROCESS_BYTES
        count += free >= 0
    return max(count, 1)


def _bytes_for(job: ImageJob) -> int:
    """From the file's header. A file that cannot be read needs none, and its job reports it."""
    source = job.files.source
    try:
        if is_project(source):
            with open_project(source) as project:
                shape = ImageRecord.read(project).spatial_shape
        else:
            with open_image(source, job.overrides.plane, job.overrides.axes) as file:
                shape = select(file, job.overrides.plane).shape
    except InputError:
        return 0
    return BYTES_PER_PIXEL.get(len(shape), 0) * math.prod(shape)
