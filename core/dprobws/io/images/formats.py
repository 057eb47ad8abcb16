"""The table of image formats: how each is recognised, and what opens it."""

import importlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from dprobws.errors import InputError, missing_extra
from dprobws.io.images.image_file import ImageFile

_SIGNATURE_BYTES = 2048
_ZARR_METADATA = "zarr.json", ".zgroup", ".zarray", ".zattrs"
_TIFF = rb"II[*+]\0|MM\0[*+]"


class Format(NamedTuple):
    """A row of the table.

    Attributes
    ----------
    suffixes
        Lower case, with spaces between them.
    signature
        A regular expression for the start of a file, or None if only the suffix tells.
    opener
        ``"module:function"`` in this package, imported on first use, or None if the format is not
        read. ``function(path, series)`` is a context manager that gives an `ImageFile`.
    """

    name: str
    suffixes: str
    signature: bytes | None
    opener: str | None = None

    def refusal(self) -> InputError:
        return InputError(
            f"the {self.name} format is not supported: convert the file to TIFF or PNG"
        )


CAMERA_RAW = Format(
    "camera raw",
    ".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .srf .orf .rw2 .raf .pef .srw .3fr .iiq .x3f",
    _TIFF + rb"|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|FOVb|.{4}ftypcrx|II.{4}HEAPCCDR",
)
_DICOM = Format("DICOM", ".dcm .dicom", rb".{128}DICM", "dicom:open_dicom")
_ZARR = Format("OME-Zarr", ".zarr", None, "ome_zarr:open_zarr")
FORMATS = (
    _DICOM,  # First, since it may begin as anything.
    Format("PNG", ".png", rb"\x89PNG", "pillow:open_with_pillow"),
    Format("JPEG", ".jpg .jpeg .jfif", rb"\xff\xd8\xff", "pillow:open_with_pillow"),
    Format(
        "TIFF",
        ".tif .tiff .btf .tf2 .tf8 .lsm .svs .stk",
        rb"(?!.{8}CR\x02\0)(?:" + _TIFF + rb")",  # Canon's raw files also begin as TIFF.
        "tiff:open_tiff",
    ),
    Format("WebP", ".webp", rb"RIFF.{4}WEBP", "pillow:open_with_pillow"),
    Format("BMP", ".bmp", rb"BM.{13}\0\0\0", "pillow:open_with_pillow"),
    Format("GIF", ".gif", rb"GIF8[79]a", "pillow:open_with_pillow"),
    Format("PNM", ".pgm .ppm .pnm", rb"P[2356][\s#]", "arrays:open_pnm"),
    Format("PNM", ".pbm", rb"P[14f]\s", "pillow:open_with_pillow"),
    Format(".npy", ".npy", rb"\x93NUMPY", "arrays:open_npy"),
    Format("OME companion", ".ome", rb"(?:\xef\xbb\xbf)?\s*(?=<).*<OME\s", "ome:open_companion"),
    CAMERA_RAW,
    Format("Zeiss CZI", ".czi", rb"ZISRAWFILE", "zeiss_czi:open_czi"),
    Format("Nikon ND2", ".nd2", rb"\xda\xce\xbe\x0a", "nikon_nd2:open_nd2"),
    Format("Leica LIF", ".lif", rb"\x70\0\0\0.{4}\x2a", "leica_lif:open_lif"),
    Format("Olympus", ".oib .oif .oir .vsi", rb"OLYMPUSRAWFORMAT"),
    _ZARR,
    Format("MATLAB", "", rb"MATLAB \d"),  # Before HDF5, in which it would be transposed.
    Format("HDF5", ".h5 .hdf5 .hdf", rb"(?:.{512}|.{1024})?\x89HDF\r\n", "hdf5:open_hdf5"),
    Format("Imaris", ".ims", rb"\x89HDF\r\n"),
    Format("NIfTI", ".nii .nii.gz", rb".{344}n[+i]1\0|.{4}n[+i]2\0|\x1f\x8b", "nifti:open_nifti"),
    Format("NRRD", ".nrrd", rb"NRRD000"),
    Format("MetaImage", ".mha .mhd", rb"ObjectType = Image"),
    Format("MRC", ".mrc .mrcs", rb".{208}MAP "),
    Format("Gatan DigitalMicrograph", ".dm3 .dm4", None),
    Format("FITS", ".fits", rb"SIMPLE  ="),
    Format("AVIF", ".avif", rb".{4}ftypavi[fs]", "pillow:open_with_pillow"),
    Format("HEIC", ".heic .heif", rb".{4}ftyp(?:hei[cxms]|hev[cx]|m[is]f1)", "heic:open_heic"),
    Format("JPEG 2000", ".jp2 .j2k", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    Format("Nikon ND2", ".nd2", rb"\0\0\0\x0cjP  ", "nikon_nd2:open_nd2"),  # Its first version.
    Format("JPEG XL", ".jxl", rb"\0\0\0\x0cJXL |\xff\x0a"),
    Format("OpenEXR", ".exr", rb"v/1\x01"),
    Format("Targa", ".tga", None),
    Format("Photoshop PSD", ".psd .psb", rb"8BPS"),
    Format("GIMP XCF", ".xcf", rb"gimp xcf"),
    Format("PDF", ".pdf", rb"%PDF-"),
    Format("PostScript", ".eps", rb"%!PS"),
    Format("SVG", ".svg", rb"\s*(?=<).*<svg\s"),
)


def suffixes_of(*, supported: bool) -> tuple[str, ...]:
    rows = (row for row in FORMATS if (row.opener is not None) == supported)
    return tuple(suffix for row in rows for suffix in row.suffixes.split())


def open_by_format(path: Path, series: int) -> AbstractContextManager[ImageFile]:
    found = _format_of(path)
    if found.opener is None:
        raise found.refusal()
    module, function = found.opener.split(":")
    with needing_formats_extra(f"the {found.name} format"):
        opener = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    return opener(path, series)


@contextmanager
def needing_formats_extra(what: str) -> Iterator[None]:
    """Turn a failed import into a message that says how to install the extra."""
    try:
        yield
    except ImportError as error:
        if error.name == "pylibCZIrw" and sys.version_info >= (3, 14):  # It has no wheels there.
            raise InputError(f"{what} needs Python 3.13 or earlier") from error
        raise missing_extra(what, "formats") from error


def is_zarr(folder: Path) -> bool:
    # Unlike `Path.is_file`, this never raises.
    return any(map(os.path.isfile, (folder / name for name in _ZARR_METADATA)))


def dicom_files(folder: Path) -> Iterator[Path]:
    """The DICOM files in a folder, whatever their names."""
    for path in sorted(folder.iterdir()):
        if path.is_file() and not path.name.startswith(".") and _is_signed(_DICOM, _head(path)):
            yield path


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SIGNATURE_BYTES)


def _is_signed(row: Format, head: bytes) -> bool:
    return bool(row.signature and re.match(row.signature, head, re.DOTALL))


def _format_of(path: Path) -> Format:
    """The content decides. The suffix chooses among formats that begin alike, or have no mark."""
    named = [row for row in FORMATS if path.name.lower().endswith(tuple(row.suffixes.split()))]
    if path.is_dir():
        if is_zarr(path):
            return _ZARR
        if _ZARR in named:
            raise InputError("this is damaged, or not an OME-Zarr folder: it has no metadata")
        if any(dicom_files(path)):
            return _DICOM
    if path.exists() and not path.is_file():
        raise InputError("this is a folder or a device, not an image file")
    if not (head := _head(path)):
        raise InputError("the file is empty")
    if signed := [row for row in FORMATS if _is_signed(row, head)]:
        return next((row for row in signed if row in named), signed[0])
    if path.name in _ZARR_METADATA:
        raise InputError("this is a part of a Zarr image: open the folder that holds it")
    if _ZARR in named or path.name.lower().endswith((".ozx", ".zarr.zip")):
        raise InputError("OME-Zarr is read from a folder: unpack this file if it is an archive")
    if named and not named[0].opener:
        return named[0]
    if named:
        raise InputError(f"this is damaged, or not a {named[0].name} file")
    raise InputError("this is not a PNG, JPEG or TIFF file, nor of another known image format")
