"""The one writer of exports, figures, tables and projects.

A file is written beside its destination and then renamed, so it is either whole or as it was. A
name that the user gave may replace any file but an input. A name that the program derived replaces
only an unchanged file that the same export wrote before (see `provenance`).
"""

import errno
import io
import os
import platform
import re
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

from dprobws.errors import InputError
from dprobws.io import provenance

PathLike = str | os.PathLike[str]

_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
# The second form, without host and process, is that of earlier releases.
_PARTIAL_NAME = re.compile(r"\.[0-9a-f]{12}(?:-([0-9a-f]{8})-(\d{1,10}))?\.partial(?:\.\w+)?")
_ABANDONED_AFTER_SECONDS = 24 * 3600
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_WINDOWS_FILE_IN_USE = (5, 32, 33)  # Access denied, sharing violation, lock violation.


def check_output(path: PathLike, inputs: Iterable[PathLike] = (), *, derived: bool = False) -> None:
    """Raise `InputError` unless `atomic_file` may write `path`. Call it before long work."""
    target = Path(path)
    with _writing(target):
        if not target.parent.is_dir():
            raise InputError(f"{path}: the folder {target.parent} does not exist")
        if not target.exists():
            return
        if not target.is_file():
            raise InputError(f"{path}: this is a folder or a device, not a file")
        if _is_among(target, inputs):
            raise InputError(f"{path}: this file is one of the inputs, so choose another name")
        if not os.access(target, os.W_OK):
            raise InputError(f"{path}: this file is read-only")
        if derived and is_in_the_way(target, target.name):
            raise refusal_to_replace([target])


def is_in_the_way(path: Path, series: str) -> bool:
    """Whether there is a file at a derived name that is not an unchanged output of `series`."""
    return path.exists() and not provenance.is_unchanged_output(path, series)


def refusal_to_replace(paths: list[Path]) -> InputError:
    others = f" (and {len(paths) - 1} more)" if len(paths) > 1 else ""
    return InputError(
        f"{paths[0]}{others}: this file already exists, and this export did not write it or it has "
        "changed since, so it is not replaced: move it, or choose another output"
    )


@contextmanager
def atomic_file(
    path: PathLike, inputs: Iterable[PathLike] = (), *, derived: bool = False
) -> Iterator[BinaryIO]:
    """Give a seekable binary file whose content becomes `path` if the block succeeds.

    Parameters
    ----------
    path : str or Path
        The destination.
    inputs : iterable of str or Path
        Files that must not be replaced.
    derived : bool
        The program chose this name, not the user.

    Raises
    ------
    InputError
        If `path` may not be replaced, or the system refuses any part of the write.
    """
    path, inputs = Path(path), list(inputs)
    check_output(path, inputs, derived=derived)
    series = path.name if derived else ""
    with Transaction(inputs) as transaction, transaction.create(path, series) as file:
        yield file


class Transaction:
    """Files that all take their places when the ``with`` block succeeds, or else none does.

    Unless it is `durable`, a new file is not waited for until it is on the disk. One that replaces
    another always is.
    """

    def __init__(self, inputs: Iterable[PathLike] = (), durable: bool = True) -> None:
        self._inputs, self._durable = list(inputs), durable
        self._temporaries: dict[Path, Path] = {}  # By destination.
        self._outdated: list[Path] = []
        self._cleaned_folders: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if failure is None:
                self._commit()
        finally:
            for temporary in self._temporaries.values():
                with suppress(OSError):
                    temporary.unlink()

    @contextmanager
    def create(self, path: Path, series: str = "") -> Iterator[BinaryIO]:
        """Give the file that will become `path`, and then mark it as an output of `series`.

        Whether a derived name `is_in_the_way` is for the caller to settle first.
        """
        check_output(path, self._inputs)
        with _writing(path):
            with self._stage(path) as file:
                yield file
                mark = provenance.add_mark(file, path, series)
            if mark:
                record = provenance.record_path(path)
                record.parent.mkdir(exist_ok=True)
                with self._stage(record, path.parent) as file:
                    file.write(provenance.record_with(path, mark))

    def remove_outdated(self, paths: Iterable[Path], series: str) -> None:
        """Delete, with the rest, those of `paths` that are unchanged outputs of `series`."""
        self._outdated += [
            path
            for path in paths
            if provenance.is_unchanged_output(path, series) and not _is_among(path, self._inputs)
        ]

    @contextmanager
    def _stage(self, path: Path, folder: Path | None = None) -> Iterator[BinaryIO]:
        target = path.resolve()  # Write through a link, not over it.
        folder = folder.resolve() if folder else target.parent
        if folder not in self._cleaned_folders:
            self._cleaned_folders.add(folder)
            _remove_abandoned_files(folder)
        temporary = folder / f".{os.urandom(6).hex()}-{_HOST}-{os.getpid()}.partial"
        self._temporaries[target] = temporary
        with temporary.open("x+b") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            with _CheckedFile(file) as checked:
                try:
                    yield cast(BinaryIO, checked)
                finally:
                    if checked.failure:  # The cause, whatever the encoder made of it.
                        raise checked.failure
            if self._durable or target.exists():
                file.flush()
                os.fsync(file.fileno())

    def _commit(self) -> None:
        paths = [*self._outdated, *self._temporaries]
        for path in paths if len(paths) > 1 else ():
            with _writing(path), suppress(FileNotFoundError):
                path.rename(path)  # Changes nothing, but fails on Windows if the file is in use.
        for path in self._outdated:
            with _writing(path):
                path.unlink(missing_ok=True)
                provenance.record_path(path).unlink(missing_ok=True)
        # Records go first, so that a crash leaves no output without its record.
        for target, temporary in reversed(self._temporaries.items()):
            with _writing(target):
                temporary.replace(target)


class _CheckedFile(io.BufferedIOBase):
    """A file that has no descriptor, and remembers a failed write.

    Given a path or a descriptor, numpy and Pillow write from C and can miss that the disk is full.
    Without one, every byte passes through `write`.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            count = self._file.write(data)
            self._file.flush()
        except OSError as error:
            self.failure = error
            raise
        return count

    def read(self, size: int | None = -1) -> bytes:
        return self._file.read(-1 if size is None else size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    readable = writable = seekable


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into an `InputError` that names the file and the cause."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if error.errno in _DISK_FULL:
            cause = f"the disk is full, or has no space for a file of this size ({cause})"
        elif getattr(error, "winerror", None) in _WINDOWS_FILE_IN_USE:
            cause = f"it seems to be open in another program, so close it there ({cause})"
        raise InputError(f"{path}: cannot be written: {cause}") from error


def _is_among(path: Path, files: Iterable[PathLike]) -> bool:
    return any(Path(file).exists() and path.samefile(file) for file in files)


def _remove_abandoned_files(folder: Path) -> None:
    """Delete the temporary files of saves that were killed."""
    with suppress(OSError):
        for match in filter(None, map(_PARTIAL_NAME.fullmatch, os.listdir(folder))):  # noqa: PTH208
            import psutil

            path = folder / match[0]
            with suppress(OSError, OverflowError):
                ended = match[1] == _HOST and not psutil.pid_exists(int(match[2]))
                if ended or time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder: {error.strerror}") from error
