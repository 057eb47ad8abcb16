"""PNG, JPEG, WebP, AVIF, BMP, GIF and bitmaps."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from dprobws.errors import InputError
from dprobws.io.images.calibration import from_density
from dprobws.io.images.image_file import OUR_MARK, SIZE_LIMIT, ImageFile, Index, check_size
from dprobws.io.images.integrity import LOSSLESS_WEBP, check_intact, webp_stream

# Naming them keeps out the formats for which Pillow starts other programs, such as PostScript.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "AVIF")
_PNG_DEPTH_AT = 24
_PNG_COLOUR_TYPE_AT = 25
_PNG_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}
_HEIF_HEADER_BYTES = 2**16
# A colour box whose matrix is the identity: the values were not converted from RGB.
_HEIF_UNCONVERTED = re.compile(rb"colrnclx.{4}\0\0", re.DOTALL)
_AV1_DEPTH = re.compile(rb"av1C\x81.(.)", re.DOTALL)

# Without a handler, libpng's remarks on valid files would be printed.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


@contextmanager
def open_with_pillow(path: Path, series: int) -> Iterator[ImageFile]:
    try:
        image = Image.open(path, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise InputError(f"the image is too large: {SIZE_LIMIT}") from None
    except UnidentifiedImageError:
        raise InputError("the header is damaged, or of a variant that is not supported") from None
    with image:
        yield _describe(image, path)


def _describe(image: Image.Image, path: Path) -> ImageFile:
    with path.open("rb") as file:
        head = file.read(_PNG_COLOUR_TYPE_AT + 1)
    # Pillow cuts 16-bit PNG to 8 bits, unless it is plain grey.
    deep = image.format == "PNG" and head[_PNG_DEPTH_AT] == 16
    # A phone's JPEG may hold a preview or a depth map as further frames.
    frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    mode = _plain_mode(image, frames)
    channels = _PNG_CHANNELS[head[_PNG_COLOUR_TYPE_AT]] if deep else Image.getmodebands(mode)
    if deep and "transparency" in image.info:  # One colour is transparent; the decoder adds alpha.
        channels += 1
    shape = (frames, image.height, image.width, channels)
    avif_bits = _avif_bits(path) if image.format == "AVIF" and frames == 1 else 8
    dtype = np.dtype(
        np.uint16 if deep or avif_bits > 8 else {"1": bool, "F": np.float32}.get(mode, np.uint8)
    )
    check_size(shape[1:3], channels, dtype)  # Reading a palette decodes the image.
    check_intact(image, path)

    def load(index: Index) -> NDArray[Any]:
        if avif_bits > 8:  # Pillow would cut it to 8 bits. Stretched, white is still white.
            import imagecodecs

            values = imagecodecs.avif_decode(path.read_bytes()).reshape(shape)
            return (values << (16 - avif_bits) | values >> (2 * avif_bits - 16))[index]
        if deep and channels > 1:
            import imagecodecs

            return imagecodecs.png_decode(path.read_bytes())[None][index]
        picked = np.arange(frames)[index[0]]
        planes = np.stack([_frame(image, int(frame), mode) for frame in picked.flat])
        return planes.reshape(*picked.shape, *shape[1:])[(..., *index[1:])]

    across, down = image.info.get("dpi", (0, 0))
    return ImageFile(
        shape,
        "TYXS",
        dtype,
        load,
        has_alpha=channels in (2, 4),
        orientation=lambda: image.getexif().get(ExifTags.Base.Orientation, 1),
        palette=_palette(image) if mode == "P" else None,
        calibration=from_density(float(across), float(down), "inch"),
        icc_profile=None if image.mode == "CMYK" else image.info.get("icc_profile"),
        lossy=_is_lossy(image, path),
        holds_ids=image.info.get("Software") == OUR_MARK,
    )


def _plain_mode(image: Image.Image, frames: int) -> str:
    if image.mode == "P" and frames > 1:  # Each frame may bring its own palette.
        return "RGBA"
    if image.mode in ("L", "RGB") and "transparency" in image.info:
        return image.mode + "A"
    return "RGB" if image.mode in ("CMYK", "YCbCr") else image.mode


def _frame(image: Image.Image, frame: int, mode: str) -> NDArray[Any]:
    image.seek(frame)
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _palette(image: Image.Image) -> NDArray[np.uint8]:
    """Pillow keeps a palette's transparency in several ways, so let it colour every index."""
    image.load()
    swatch = image.crop((0, 0, 256, 1))
    swatch.frombytes(bytes(range(256)))
    return np.asarray(swatch.convert("RGBA"))[0]


def _is_lossy(image: Image.Image, path: Path) -> bool:
    if image.format == "AVIF":
        return is_lossy_heif(path)
    if image.format == "WEBP":
        return webp_stream(path.read_bytes())[0] != LOSSLESS_WEBP
    return image.format in ("JPEG", "MPO")


def is_lossy_heif(path: Path) -> bool:
    """For HEIC and AVIF. Neither says so, but encoders keep RGB only when asked to be lossless."""
    return not _HEIF_UNCONVERTED.search(_heif_header(path))


def _avif_bits(path: Path) -> int:
    found = _AV1_DEPTH.search(_heif_header(path))
    flags = found[1][0] >> 5 & 3 if found else 0
    return {2: 10, 3: 12}.get(flags, 8)


def _heif_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEIF_HEADER_BYTES)
