"""Some readers only log the damage that they meet, and carry on with a guess."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dprobws.errors import InputError


@contextmanager
def refusing_logged_damage(
    logger: str, is_damage: Callable[[logging.LogRecord], bool], message: str
) -> Iterator[None]:
    """Silence what this thread logs there, and raise `message` if any of it `is_damage`."""
    reader, records = threading.get_ident(), []

    def note(record: logging.LogRecord) -> bool:
        if record.thread == reader:
            records.append(is_damage(record))
        return record.thread != reader

    logging.getLogger(logger).addFilter(note)
    try:
        yield
    finally:
        logging.getLogger(logger).removeFilter(note)
    if any(records):
        raise InputError(message)
