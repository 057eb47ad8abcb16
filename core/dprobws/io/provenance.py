"""The mark by which an exported file is recognised later.

A mark holds a checksum of the file's name and content, and the series that the file belongs to: the
output name from which its own was derived. PNG, JPEG and TIFF files carry it at their end, where
readers skip it. For other formats it is recorded in a hidden folder beside the file.
"""

import hashlib
import os
import re
import struct
import zlib
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

RECORDS_FOLDER = ".dprobws-exports"
FOLDER_MARK = ".dprobws"
"""The file by which an exported folder is recognised."""

_MARK = re.compile(rb"dprobws export ([0-9a-f]{16}) ([0-9a-f]{32})")
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_JPEG_END = b"\xff\xd9"
_ENDS = {".png": _PNG_END, ".jpg": _JPEG_END, ".jpeg": _JPEG_END, ".tif": b"", ".tiff": b""}
_RECORDED_IMAGE_SUFFIXES = (".npy", ".webp", ".nii", ".gz", ".pdf")
# Label images from before there were marks name only their software, near their start.
_SOFTWARE_TAG = re.compile(rb"tEXtSoftware\0dprobws|^(?:II|MM).*dprobws\0", re.DOTALL)
_PEEK_BYTES = 1024
_CHUNK_BYTES = 2**20


def is_export(path: str | os.PathLike[str]) -> bool:
    """Whether an image file is one that dprobws exported. It is cheap enough to ask of a folder."""
    path = Path(path)
    try:
        if path.is_dir():
            return (path / FOLDER_MARK).is_file()
        if path.suffix.lower() not in _ENDS:
            state = path.stat()
            return _is_recorded(path.absolute(), state.st_size, state.st_mtime_ns)
        with path.open("rb") as file:
            return bool(_SOFTWARE_TAG.search(file.read(_PEEK_BYTES)) or _MARK.search(_tail(file)))
    except OSError:
        return False


def is_unchanged_output(path: Path, series: str) -> bool:
    """Whether this file was written under this name for `series`, and is still as it was."""
    try:
        return _verified_series(path) == _series_key(series)
    except OSError:
        return False


def add_mark(file: BinaryIO, path: Path, series: str) -> bytes | None:
    """Mark the finished content of `path`, or return the mark if it has to be recorded instead.

    `series` is empty for a name that the user gave. Such a file is never replaced unasked, so it
    needs a mark only if it could be taken for an image to segment.
    """
    suffix = path.suffix.lower()
    if not series and suffix not in (*_ENDS, *_RECORDED_IMAGE_SUFFIXES):
        return None
    length = file.seek(0, os.SEEK_END) - len(_ENDS.get(suffix, b""))
    mark = b"dprobws export %s %s" % (_series_key(series), _checksum(file, length, path))
    if suffix not in _ENDS:
        return mark
    file.write(_ending(suffix, mark))
    return None


def record_path(path: Path) -> Path:
    return path.parent / RECORDS_FOLDER / _hash(path.name).hexdigest()[:32]


def record_with(path: Path, mark: bytes) -> bytes:
    """A record of `mark` and of the one before, in case the file itself is then not replaced."""
    return b"\n".join([*_recorded(path).splitlines()[-1:], mark])


@lru_cache(maxsize=2**14)
def _is_recorded(path: Path, size: int, modified: int) -> bool:
    return _verified_series(path) is not None


def _verified_series(path: Path) -> bytes | None:
    """The key of the file's series, if it has a mark whose checksum still holds."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        length = file.seek(0, os.SEEK_END)
        marks = list(_MARK.finditer(_tail(file) if suffix in _ENDS else _recorded(path)))
        if not marks:
            return None
        if suffix in _ENDS:
            length -= len(_ending(suffix, marks[-1][0]))
        checksum = _checksum(file, length, path)
    return next((mark[1] for mark in reversed(marks) if mark[2] == checksum), None)


def _ending(suffix: str, mark: bytes) -> bytes:
    """The last bytes of a marked file: the mark as a comment, and then the format's own end."""
    if suffix == ".png":
        chunk = b"tEXtComment\0" + mark
        mark = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    elif suffix in (".jpg", ".jpeg"):
        mark = b"\xff\xfe" + struct.pack(">H", len(mark) + 2) + mark
    return mark + _ENDS[suffix]


def _checksum(file: BinaryIO, length: int, path: Path) -> bytes:
    """Of the name and the first `length` bytes. An export that was renamed is the user's own."""
    digest = _hash(path.name)
    file.seek(0)
    for start in range(0, length, _CHUNK_BYTES):
        digest.update(file.read(min(_CHUNK_BYTES, length - start)))
    return digest.hexdigest()[:32].encode()


def _series_key(series: str) -> bytes:
    return _hash(series).hexdigest()[:16].encode()


def _hash(name: str) -> "hashlib._Hash":
    return hashlib.sha256(os.fsencode(name.casefold()))  # Windows and macOS ignore a name's case.


def _tail(file: BinaryIO) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _PEEK_BYTES))
    return file.read()


def _recorded(path: Path) -> bytes:
    record = record_path(path)
    return record.read_bytes() if record.is_file() else b""
