"""Encoding a view once, in the background, and remembering what was decoded from it.

Both caches are keyed by the pixels that the network sees. An embedding therefore outlives any
change of settings, and can be made before the picture is opened.
"""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray
from PIL import Image

from dprobws.costs.sam.preload import preload_torch
from dprobws.costs.sam.prompts import INPUT_SIDE, MASK_SIDE, Prompt
from dprobws.costs.sam.weights import first_line
from dprobws.errors import Cancelled, InputError
from dprobws.features.filters import Floats
from dprobws.runtime.cache import cached_property
from dprobws.runtime.progress import report

if TYPE_CHECKING:
    from dprobws.costs.sam.network import Embedding, Network

_KEPT_EMBEDDINGS = 12  # Of 17 MB each.
_KEPT_ANSWERS = 1024  # Of 0.25 MB each.
_STEPS_PER_LOGIT = 8
_POLL_SECONDS = 0.05
_STAGE = "Segment Anything is reading the image"
_ONE_AT_A_TIME = threading.Lock()


class Answer(NamedTuple):
    """What `Network.decode` returns, with the logits in one byte each."""

    rounded: NDArray[np.int8]
    expected_ious: Floats

    @property
    def logits(self) -> Floats:
        return self.rounded * np.float32(1 / _STEPS_PER_LOGIT)


class Encoding:
    """One view's embedding. Cancelling a wait does not stop the work, so no stroke restarts it."""

    def __init__(self, folder: Path, rgb: NDArray[np.uint8]) -> None:
        self._folder, self._rgb, self.name = folder, rgb, _name(folder, rgb)
        self._encoded: tuple[Network, Embedding] | None = None
        self._failure: Exception | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._fraction, self._waiting, self._is_wanted = 0.0, 0, False

    @property
    def is_ready(self) -> bool:
        return self._encoded is not None

    @cached_property
    def colours(self) -> Floats:
        """The mean colour of each cell of a mask."""
        return np.asarray(Image.fromarray(self._rgb).reduce(INPUT_SIDE // MASK_SIDE), np.float32)

    def start(self) -> None:
        """Begin in the background, unless it is done, under way or has failed."""
        with self._lock:
            self._is_wanted = True
            if not (self._encoded or self._failure or (self._thread and self._thread.is_alive())):
                self._thread = threading.Thread(target=self._encode, name="dprobws-encoder")
                self._thread.start()

    def stop(self) -> None:
        """Give up the work, unless a thread is waiting for it."""
        self._is_wanted = self._waiting > 0

    def wait(self, stage: str = _STAGE) -> None:
        """Return when it is ready. This reports progress, so it can be cancelled."""
        with self._lock:
            self._waiting += 1
            self._failure = None
        try:
            while not self.is_ready:
                if self._failure:
                    raise self._failure
                report(stage, self._fraction)
                self.start()
                if self._thread:
                    self._thread.join(_POLL_SECONDS)
        finally:
            with self._lock:
                self._waiting -= 1

    def _answer_key(self, prompt: Prompt, mask: Floats | None = None) -> Hashable:
        return self.name, prompt, None if mask is None else _digest(mask)

    @cached(LRUCache(_KEPT_ANSWERS), _answer_key, threading.Lock())
    def decode(self, prompt: Prompt, mask: Floats | None = None) -> Answer:
        """The answer to a prompt. It must be ready."""
        assert self._encoded
        network, embedding = self._encoded
        logits, expected_ious = network.decode(embedding, prompt, mask)
        rounded = np.clip(np.rint(logits * _STEPS_PER_LOGIT), -127, 127)
        return Answer(rounded.astype(np.int8), expected_ious)

    def _encode(self) -> None:
        try:
            with _ONE_AT_A_TIME:
                self._advance(0)
                preload_torch()
                from dprobws.costs.sam.network import load_network

                network = load_network(self._folder)
                self._encoded = network, network.encode(self._rgb, self._advance)
        except Cancelled:
            pass
        except (ImportError, OSError) as error:
            self._failure = InputError(f"Segment Anything cannot start: {first_line(error)}")
        except Exception as error:  # It is raised again in the threads that wait.
            self._failure = error

    def _advance(self, fraction: float) -> None:
        self._fraction = fraction
        is_exiting = not threading.main_thread().is_alive()
        if not self._waiting and (is_exiting or not self._is_wanted):
            raise Cancelled


def _digest(values: NDArray[np.generic]) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(values).data).digest()


def _name(folder: Path, rgb: NDArray[np.uint8]) -> Hashable:
    return folder, _digest(rgb)


@cached(LRUCache(_KEPT_EMBEDDINGS), _name, threading.Lock())
def encoding_of(folder: Path, rgb: NDArray[np.uint8]) -> Encoding:
    """The same object for the same model and pixels. It has not necessarily been started."""
    return Encoding(folder, rgb)
