"""What all dialects of TIFF share: the tags of a page."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from dprobws.errors import InputError
from dprobws.io.images.calibration import Calibration, from_density
from dprobws.io.images.image_file import MAX_PLANES, OUR_MARK, ImageFile, Index, StoredLevel
from dprobws.io.images.integrity import ends_in_zeros
from dprobws.io.images.levels import check_chunk
from dprobws.io.images.tiff_colour import palette_of, to_grey_or_rgb
from dprobws.io.logged_damage import refusing_logged_damage

_LOST = "the file is truncated or damaged: some of its pages or tags are lost"
_ALPHAS = ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
# The tags without which tifffile would assume another layout, or other colours.
_PIXEL_TAGS = {
    tifffile.TIFF.TAGS[name]
    for name in (
        "BitsPerSample",
        "SampleFormat",
        "ExtraSamples",
        "ColorMap",
        "JPEGTables",
        "ImageDescription",
        "StripOffsets",
        "StripByteCounts",
        "TileOffsets",
        "TileByteCounts",
    )
}
_DENSITY_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "um",
}


@contextmanager
def noticing_damage() -> Iterator[None]:
    """Refuse a broken chain of pages or a lost tag, which tifffile only logs."""
    with refusing_logged_damage("tifffile", _is_damage, _LOST):
        yield


def _is_damage(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    tags = map(int, re.findall(r"TiffTag (\d+) @", message))
    is_harmless = "TiffTag" in message and _PIXEL_TAGS.isdisjoint(tags)
    return record.levelno >= logging.ERROR and not is_harmless


def open_pages(path: Path) -> tifffile.TiffFile:
    """Open one file. Call it while `noticing_damage`."""
    # tifffile would follow metadata to other files; `ome` does that, within one folder.
    tiff = tifffile.TiffFile(path, is_ome=False, is_mmstack=False, is_ndtiff=False)
    with ExitStack() as on_failure:
        on_failure.enter_context(tiff)
        if not tiff.pages or not tiff.pages.first.shape:
            raise InputError("the file is truncated or damaged: it holds no image")
        if len(tiff.pages) > MAX_PLANES:
            raise InputError(f"the file has too many pages: the limit is {MAX_PLANES:,}")
        if ends_in_zeros(path) and _has_lost_tags(tiff):
            raise InputError(_LOST)
        on_failure.pop_all()
    return tiff


def _has_lost_tags(tiff: Any) -> bool:
    """Whether zeros stand for the last page's tags, or for the end of the OME metadata."""
    last, text = tiff.pages.get(len(tiff.pages) - 1).aspage(), tiff.pages.first.description
    tag = tiff.pages.first.tags.get("ImageDescription")
    is_cut = "<OME " in text and "OME>" not in text
    is_blank = tag is not None and not text and tag.valueoffset + tag.count == tiff.filehandle.size
    has_lengths = any(name in last.tags for name in ("StripByteCounts", "TileByteCounts"))
    return is_cut or is_blank or not has_lengths


def describe(
    page: Any,
    levels: list[StoredLevel],
    axes: str,
    measured: bool,
) -> ImageFile:
    """An image whose pages are all like `page`, as far as the standard tags tell.

    If its values are `measured`, a palette or "white is zero" is only a table for display.
    """
    if page.dtype is None:
        raise InputError(f"{page.bitspersample}-bit samples of this kind are not supported")
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise InputError(f"TIFF compression {name!s:.40} is not supported")
    check_chunk(page.shape, page.chunks, page.dtype)

    @noticing_damage()
    def load(decode: Callable[[Index], NDArray[Any]], index: Index) -> NDArray[Any]:
        kept = [axis for axis, part in zip(axes, index, strict=True) if isinstance(part, slice)]
        sample_axis = kept.index("S") if "S" in kept else None
        return to_grey_or_rgb(decode(index), sample_axis, page, measured)

    levels = [level._replace(load=partial(load, level.load)) for level in levels]
    orientation = int(page.tags.valueof("Orientation", 1))
    no_data = page.tags.valueof("GDAL_NODATA")
    across, down = page.resolution
    density_unit = _DENSITY_UNITS.get(page.resolutionunit)
    converted = page.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)
    return ImageFile.of(
        levels,
        axes,
        page.dtype,
        # tifffile saves any four planes as RGBA by default, but records their real axis.
        has_alpha="S" in axes and page.extrasamples in _ALPHAS,
        palette=None if measured else palette_of(page),
        no_data=float(no_data.replace(",", ".")) if no_data else None,
        orientation=lambda: orientation,
        calibration=from_density(across, down, density_unit) if density_unit else Calibration(),
        icc_profile=None if converted else page.iccprofile,
        lossy=page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG),
        holds_ids=measured or page.software == OUR_MARK or page.parent.is_shaped,
    )
