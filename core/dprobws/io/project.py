"""The container of a `.dprobws` project: a zip of a JSON manifest, .npy arrays and an image.

docs/reference/project-file.md describes the format. Nothing in it is ever run, and every size
is checked before memory is spent on it.
"""

import hashlib
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from dprobws.errors import InputError, reading_file
from dprobws.io.atomic import atomic_file
from dprobws.io.images.image_file import BEST_DEFLATE_RATIO, MAX_BYTES, SIZE_LIMIT
from dprobws.runtime.memory import require_memory
from dprobws.runtime.progress import report

SUFFIX = ".dprobws"
FORMAT = "dprobws project"
VERSION = 2
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_NESTING = 16
RESULTS_FOLDER = "results/"
NULL = type(None)

_MANIFEST = "project.json"
_CHUNK_BYTES = 2**22
_SAMPLE_BYTES = 2**14
_SAMPLE_COUNT = 8
_WORTHWHILE_RATIO = 0.95  # Data that is compressed already is stored as it is.
_LONGEST_TEXT = 4096


class ConflictError(InputError):
    """Another window or program has saved to this project file, so it is not replaced."""


def write_project(
    path: Path,
    manifest: Mapping[str, Any],
    members: Mapping[str, NDArray[Any] | bytes],
    expected: str | None = None,
) -> str:
    """Write a project atomically, and return its revision.

    Parameters
    ----------
    members
        Arrays, whose names get ``.npy``, and the bytes of other files.
    expected
        The revision that a file at `path` must have to be replaced. None replaces any file.
    """
    text = json.dumps({"format": FORMAT, "version": VERSION, **manifest}, indent=1, allow_nan=False)
    if len(text) > MAX_MANIFEST_BYTES:
        raise InputError(f"{path}: there are too many labels for a project file")
    with atomic_file(path) as file:
        with ZipFile(file, "w", compresslevel=1) as archive:
            archive.writestr(_MANIFEST, text, ZIP_DEFLATED)
            for name, content in members.items():
                _write_member(archive, name, content)
        # Checked last, since writing a large project takes a while.
        if expected is not None and path.exists() and read_revision(path) != expected:
            raise ConflictError(
                f"{path}: another window or program has saved to this file in the meantime: save "
                "under another name, or replace it with overwrite=True"
            )
    return _revision(json.loads(text), archive)


def read_revision(path: Path) -> str | None:
    """The revision of the project at `path`, or None if it cannot be read."""
    try:
        with open_project(path) as project:
            return project.revision
    except InputError:
        return None


def _revision(manifest: Mapping[str, Any], archive: ZipFile) -> str:
    work = {key: value for key, value in manifest.items() if key not in ("results", "saved_at")}
    members = [
        (entry.filename, entry.file_size, entry.CRC)
        for entry in archive.infolist()
        if entry.filename != _MANIFEST and not entry.filename.startswith(RESULTS_FOLDER)
    ]
    return hashlib.sha256(json.dumps([work, members]).encode()).hexdigest()


def _write_member(archive: ZipFile, name: str, content: NDArray[Any] | bytes) -> None:
    if isinstance(content, bytes):
        data, header = np.frombuffer(content, np.uint8), None
    else:
        array = np.ascontiguousarray(content)
        data, name = array.reshape(-1).view(np.uint8), f"{name}.npy"
        header = np.lib.format.header_data_from_array_1_0(array)
    starts = np.linspace(0, len(data), _SAMPLE_COUNT, endpoint=False, dtype=int)
    samples = [data[start : start + _SAMPLE_BYTES].data for start in starts]
    ratio = np.mean([len(zlib.compress(sample, 1)) / max(len(sample), 1) for sample in samples])
    archive.compression = ZIP_DEFLATED if ratio < _WORTHWHILE_RATIO else ZIP_STORED
    with archive.open(name, "w", force_zip64=True) as member:
        if header:
            np.lib.format.write_array_header_1_0(member, header)
        for start in range(0, len(data), _CHUNK_BYTES):
            report("Saving the project", start / len(data))
            member.write(data[start : start + _CHUNK_BYTES].data)


class ProjectFile:
    """An open project. Get one from `open_project`."""

    def __init__(self, path: Path, archive: ZipFile) -> None:
        self.path = path.absolute()
        self._archive = archive
        self._file_size = path.stat().st_size
        self.manifest = self._read_manifest()

    @property
    def revision(self) -> str:
        """A checksum of the work in the file. Saved results and the time of saving do not count."""
        return _revision(self.manifest, self._archive)

    def read_bytes(self, name: str) -> bytes:
        entry = self._entry(name)
        if entry.file_size > MAX_BYTES:
            raise InputError(f"its {name} is too large: {SIZE_LIMIT}")
        require_memory(entry.file_size, entry.file_size, f"its {name}", "bytes")
        with self._archive.open(entry) as member:
            return member.read(entry.file_size)

    def header(self, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """An array's shape and type, without reading its values."""
        with self._archive.open(self._entry(f"{name}.npy")) as member:
            return self._read_header(member, name)[:2]

    def array(self, name: str) -> NDArray[Any]:
        with self._archive.open(self._entry(f"{name}.npy")) as member:
            shape, dtype, order = self._read_header(member, name)
            count = math.prod(shape)
            require_memory(count * dtype.itemsize, count, f"its {name}", "values")
            data = np.empty(count * dtype.itemsize, np.uint8)
            for start in range(0, len(data), _CHUNK_BYTES):
                report("Opening the project", start / len(data))
                chunk = data[start : start + _CHUNK_BYTES]
                if member.readinto(chunk.data) != len(chunk):  # type: ignore[attr-defined]
                    raise damaged(f"{name}.npy ends early")
        return data.view(dtype).reshape(shape, order=order)

    def _read_header(
        self, member: IO[bytes], name: str
    ) -> tuple[tuple[int, ...], np.dtype[Any], Any]:
        if np.lib.format.read_magic(member) != (1, 0):
            raise damaged(f"{name}.npy is not in version 1.0 of the .npy format")
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind not in "biuf":
            raise damaged(f"{name}.npy does not hold plain numbers")
        size = math.prod(shape) * dtype.itemsize
        if size > MAX_BYTES:
            raise InputError(f"its {name} is too large: {SIZE_LIMIT}")
        # With the sizes equal, reading the array reaches the end, where the checksum is tested.
        if member.tell() + size != self._entry(f"{name}.npy").file_size:
            raise damaged(f"{name}.npy is not as long as its header says")
        return shape, dtype, "F" if fortran else "C"

    def _entry(self, name: str) -> ZipInfo:
        try:
            entry = self._archive.getinfo(name)
        except KeyError:
            raise damaged(f"{name} is missing") from None
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise damaged(f"{name} is neither stored nor deflated")
        if entry.file_size > BEST_DEFLATE_RATIO * self._file_size:
            raise damaged(f"{name} claims more data than the file can hold")
        return entry

    def _read_manifest(self) -> dict[str, Any]:
        if _MANIFEST not in self._archive.namelist():
            raise InputError(f"this is not a dprobws project: it has no {_MANIFEST}")
        entry = self._entry(_MANIFEST)
        if entry.file_size > MAX_MANIFEST_BYTES:
            raise InputError(
                f"{_MANIFEST} is too large: the limit is {MAX_MANIFEST_BYTES >> 20} MiB"
            )
        with self._archive.open(entry) as member:
            manifest = _parsed(member.read(MAX_MANIFEST_BYTES))
        if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
            raise InputError("this is not a dprobws project")
        version = manifest.get("version")
        if type(version) is not int or version < 1:
            raise damaged("it states no version")
        if version > VERSION:
            raise InputError(
                f"this project was saved by a newer release, in version {version} of the format, "
                f"and this one reads up to version {VERSION}: update dprobws"
            )
        return manifest


@contextmanager
def open_project(path: Path) -> Iterator[ProjectFile]:
    """Whatever goes wrong inside the block becomes an `InputError` that names the file."""
    with reading_file(path):
        if path.exists() and not path.is_file():
            raise InputError("this is a folder or a device, not a project file")
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                raise InputError("this is not a dprobws project, or it is damaged")
            with ZipFile(file) as archive:
                yield ProjectFile(path, archive)


def damaged(cause: str) -> InputError:
    return InputError(f"the project is damaged: {cause}")


def field(record: Any, name: str, *kinds: type) -> Any:
    """A value of the manifest, checked to be of one of `kinds`. A missing one is null."""
    if not isinstance(record, dict) or type(value := record.get(name)) not in kinds:
        raise damaged(f"{name!r:.40} is missing or of the wrong kind")
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        raise damaged(f"{name!r:.40} is too long")
    return value


def _parsed(text: bytes) -> Any:
    too_deep = InputError(f"{_MANIFEST} is nested too deeply: the limit is {MAX_NESTING} levels")
    try:
        manifest = json.loads(text)
    except RecursionError:
        raise too_deep from None
    level = [manifest]
    for _ in range(MAX_NESTING):
        groups = (
            v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list)
        )
        level = [value for group in groups for value in group]
    if level:
        raise too_deep
    return manifest
