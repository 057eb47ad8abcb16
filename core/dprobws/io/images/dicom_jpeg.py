"""A pydicom plug-in for lossless JPEG, 12-bit JPEG and JPEG-LS, through imagecodecs."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

_JPEG = uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1
_JPEG_LS = uid.JPEGLSLossless, uid.JPEGLSNearLossless
_END = b"\xff\xd9"
_MOST_PADDING = 1024


def register() -> None:
    for decoder in map(get_decoder, (*_JPEG, *_JPEG_LS)):
        if "dprobws" not in decoder.available_plugins:
            decoder.add_plugin("dprobws", (__name__, decode_frame.__name__))


def is_available(syntax: str) -> bool:
    """pydicom asks this of every plug-in."""
    return True


def decode_frame(data: bytes, runner: Any) -> bytes:
    if _END not in data[-_MOST_PADDING:]:  # One decoder would fill in the rest, and one would hang.
        raise EOFError("the frame ends before its pixels do")
    out: Any = bytearray(2 * runner.rows * runner.columns * runner.samples_per_pixel)
    if runner.transfer_syntax in _JPEG_LS:
        values = imagecodecs.jpegls_decode(data, out=out)
    else:
        kept = "RGB" if runner.samples_per_pixel == 3 else None  # pydicom converts the colours.
        values = imagecodecs.jpeg8_decode(data, colorspace=kept, outcolorspace=kept, out=out)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * values.itemsize)
    return values.tobytes()
