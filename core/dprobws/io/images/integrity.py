"""Checks for damage that the decoders miss, such as the zeros that an interrupted copy leaves."""

import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from dprobws.errors import InputError
from dprobws.io.images.image_file import TRUNCATED

LOSSLESS_WEBP = b"VP8L"
_LOSSY_WEBP = b"VP8 "

_ZEROS = bytes(16)
_GIF_END = b"\0;"
_BMP_END = b"\0\1"
_BMP_RUN_LENGTHS = (1, 2)  # The numbers of those kinds of compression.
_JPEG_START = b"\xff\xd8"
_JPEG_END = b"\xff\xd9"
# The markers that start a frame, and those that no segment follows.
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_WITHOUT_LENGTH = {0x00, 0x01, *range(0xD0, 0xDA), 0xFF}
_JPEG_2000_START = b"\xff\x4f\xff\x51"
_JP2_START = b"\0\0\0\x0cjP  "
_WEBP_HEADER_BYTES = 12
_WEBP_SLACK = 4  # More bytes than an encoder leaves unused.
# A sound lossy WebP ends in zeros if its last rows are flat, but in at most one for so many pixels.
_WEBP_PIXELS_PER_ZERO = 150

# LZW's special codes.
_RESET = 256
_END = 257
# After a reset the codes widen at fixed counts, so all of their places are known in advance.
_WIDTHS = np.repeat(np.array([9, 10, 11, 12], np.int32), [254, 512, 1024, 3400])
_ENDS = np.cumsum(_WIDTHS, dtype=np.int32)
_STARTS = _ENDS - _WIDTHS
_MASKS = (1 << _WIDTHS) - 1


def check_intact(image: Any, path: Path) -> None:
    """Check a file whose header Pillow has just read as `image`."""
    if image.format == "PNG":
        with Image.open(path, formats=["PNG"]) as unread:
            unread.verify()  # Compares the checksum of every chunk.
    elif image.format in ("JPEG", "MPO"):
        check_jpeg_end(path.read_bytes()[image.fp.tell() :])
    elif image.format == "AVIF":
        check_heif_end(path)
    elif image.format == "WEBP":
        _check_webp_end(path.read_bytes(), image.width * image.height)
    elif image.format == "BMP" and image.info["compression"] in _BMP_RUN_LENGTHS:
        _check_end(path.read_bytes(), _BMP_END)
    elif image.format == "GIF":
        _check_end(path.read_bytes(), _GIF_END)


def ends_in_zeros(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_ZEROS), 0))
        return file.read() == _ZEROS


def _check_end(data: bytes, mark: bytes) -> None:
    if data.endswith(_ZEROS) and not data.rstrip(b"\0").endswith(mark):
        raise InputError(TRUNCATED)


def webp_stream(data: bytes) -> tuple[bytes, bytes]:
    """The kind and the content of a still WebP's chunk of pixels. Both are empty if it has none."""
    start = _WEBP_HEADER_BYTES
    while start + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, start)
        if kind in (LOSSLESS_WEBP, _LOSSY_WEBP):
            return kind, data[start + 8 : start + 8 + size]
        start += 8 + size + size % 2
    return b"", b""


def _check_webp_end(data: bytes, pixel_count: int) -> None:
    kind, stream = webp_stream(data)
    if kind == _LOSSY_WEBP and stream.endswith(bytes(32 + pixel_count // _WEBP_PIXELS_PER_ZERO)):
        raise InputError(TRUNCATED)
    if kind == LOSSLESS_WEBP and stream.endswith(_ZEROS):
        # Sound data may end in zeros too, but then it needs them all.
        from imagecodecs import WebpError, webp_decode

        with suppress(WebpError):
            webp_decode(stream[:-_WEBP_SLACK])
            raise InputError(TRUNCATED)


def is_jpeg_2000(data: bytes) -> bool:
    return data.startswith((_JPEG_2000_START, _JP2_START))


def stated_values(data: bytes) -> int:
    """The pixels times channels that a JPEG's or JPEG 2000's header states; 0 for other data."""
    if data.startswith(_JPEG_START):
        at = len(_JPEG_START)
        while (at := data.find(b"\xff", at) + 1) and at + 9 <= len(data):
            marker, length, _, height, width, channels = struct.unpack_from(">BHBHHB", data, at)
            if marker in _JPEG_FRAMES:
                return int(height * width * channels)
            if marker not in _JPEG_WITHOUT_LENGTH:
                at += 1 + length
    elif is_jpeg_2000(data) and (at := data.find(_JPEG_2000_START)) >= 0:
        right, bottom, left, top, channels = struct.unpack_from(">8x4I16xH", data, at)
        return int((right - left) * (bottom - top) * channels)
    return 0


def check_heif_end(path: Path) -> None:
    """For HEIC and AVIF, in which only a box of padding, or EXIF, ends in many zeros."""
    data = path.read_bytes()
    zeros = bytes(512 if b"Exif" in data else 32)
    if data.endswith(zeros) and not data.rstrip(b"\0").endswith((b"free", b"skip")):
        raise InputError(TRUNCATED)


def check_jpeg_end(data: bytes) -> None:
    if data.endswith(_ZEROS) and _JPEG_END not in data:
        raise InputError(TRUNCATED)


def check_lzw(data: bytes) -> None:
    """Refuse a strip or tile in which a reset is followed by a code that is not yet defined.

    imagecodecs would follow a table entry that was never written, and crash the process.
    """
    if data[:1] != b"\x80":  # Not the reset that every stream has begun with since TIFF 6.
        raise InputError("the file is damaged, or uses the LZW variant from before 1992")
    # The four bytes that start at each byte, as one number.
    words = np.ndarray(len(data), ">u4", data + bytes(3), strides=(1,))
    bit = 9
    while count := int(_ENDS.searchsorted(min(8 * len(data) - bit, int(_ENDS[-1])), "right")):
        starts = _STARTS[:count] + bit % 8
        codes = (
            words[bit // 8 :][starts >> 3] >> (32 - _WIDTHS[:count] - (starts & 7)) & _MASKS[:count]
        )
        if codes[0] > _END:
            raise InputError("the file is damaged: its LZW data cannot be decoded")
        stop = int((codes >> 1 == _RESET >> 1).argmax())
        if codes[stop] not in (_RESET, _END) and data.endswith(_ZEROS):
            raise InputError("the file is damaged: its LZW data ends in zeros")
        if codes[stop] != _RESET:
            return
        bit += int(_ENDS[stop])
