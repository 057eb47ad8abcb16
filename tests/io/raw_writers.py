"""Writers for what no library writes: ND2, and CZI with a pyramid."""

import struct
import zlib

import imagecodecs
import numpy as np

_ND2_MAP = b"ND2 CHUNK MAP SIGNATURE 0000001!"
_ND2_LOOPS = {"T": 1, "P": 2, "Z": 4, "N": 8}  # N is time, as NIS-Elements saves it in phases.


def _variant(name, value):
    """An entry of ND2's binary metadata. A list is a level whose entries have no names."""
    kind = {bool: 1, int: 3, float: 6, str: 8, bytes: 9, dict: 11, list: 11}[type(value)]
    head = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if isinstance(value, str):
        return head + f"{value}\0".encode("utf-16-le")
    if isinstance(value, bytes):
        return head + struct.pack("<Q", len(value)) + value
    if kind != 11:
        return head + struct.pack({1: "<?", 3: "<I", 6: "<d"}[kind], value)
    entries = value.items() if isinstance(value, dict) else [("", one) for one in value]
    body = b"".join(_variant(*entry) for entry in entries)
    sizes = struct.pack("<IQ", len(value), len(head) + 12 + len(body))
    return head + sizes + body + bytes(8 * len(value))


def _loop(axis, count):
    period = {"uiCount": count, "dStart": 0.0, "dPeriod": 9000.0, "dDuration": 0.0}
    return {
        "T": period,
        "N": {"pPeriod": [period], "pPeriodValid": b"\1"},
        "P": {"Points": [{"dPosX": 100.0 * at} for at in range(count)]},
        "Z": {"uiCount": count, "dZStep": 2.0, "dZHigh": 2.0 * (count - 1), "iType": 2},
    }[axis]


def write_nd2(path, frames, loops, names="abc", compressed=False, acquired=None):
    """`frames` is ``(*loops, Y, X, components)``. A pixel is 0.5 um, a slice 2 um, a period 9 s."""
    *counts, height, width, components = frames.shape
    rows = frames.reshape(-1, height, width * components).view(np.uint8)
    rows = np.pad(rows, [(0, 0), (0, 0), (0, -rows.shape[-1] % 4)])[:acquired]
    bits = 8 * frames.itemsize
    attributes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": rows.shape[-1]}
    attributes |= {"uiComp": components, "uiBpcInMemory": bits, "uiBpcSignificant": bits}
    attributes |= {"uiSequenceCount": len(rows), "eCompression": 0 if compressed else 2}
    probe = {"pFluorescentProbe": {"m_sName": ""}}
    planes = {
        f"a{at}": {"sDescription": name, "uiCompCount": components // len(names), **probe}
        for at, name in enumerate(names)
    }
    picture = {"bCalibrated": True, "dCalibration": 0.5}
    picture["sPicturePlanes"] = {"uiCount": len(names), "sPlaneNew": planes}
    chunks = {
        "ImageAttributesLV!": _variant("SLxImageAttributes", attributes),
        "ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
    }
    experiment = None
    for axis, count in reversed(list(zip(loops, counts, strict=True))):
        inner = {"ppNextLevelEx": [experiment]} if experiment else {}
        experiment = {"eType": _ND2_LOOPS[axis], "uLoopPars": _loop(axis, count), **inner}
    if experiment:
        chunks["ImageMetadataLV!"] = _variant("SLxExperiment", experiment)
    for at, frame in enumerate(rows):
        data = zlib.compress(frame.tobytes()) if compressed else frame.tobytes()
        chunks[f"ImageDataSeq|{at}!"] = struct.pack("<d", 1000.0 * at) + data

    def chunk(name, data):
        return struct.pack("<IIQ", 0x0ABECEDA, len(name), len(data)) + name + data

    file = bytearray(chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0")))
    places = b""
    for name, data in chunks.items():
        places += name.encode() + struct.pack("<QQ", len(file), len(data))
        file += chunk(name.encode().ljust(4072 if "Data" in name else 0, b"\0"), data)
    places += _ND2_MAP + struct.pack("<Q", len(file))
    path.write_bytes(file + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", places))


def write_czi_blocks(path, blocks, jpeg_xr=False):
    """Each block is its pixels, its place such as ``{"X": 0, "Y": 0, "C": 0}``, and its factor."""

    def segment(name, data):
        data += bytes(-len(data) % 32)
        return struct.pack("<16sqq", name, len(data), len(data)) + data

    start, body, entries = 32 + 512, bytearray(), []
    for pixels, place, factor in blocks:
        sizes = {"Y": pixels.shape[0], "X": pixels.shape[1]}
        kind = {"u1": 0, "u2": 1, "f4": 2}[pixels.dtype.str[1:]] + 3 * (pixels.ndim == 3)
        entry = struct.pack(
            "<2siqiiB5xi", b"DV", kind, start + len(body), 0, 4 * jpeg_xr, factor > 1, len(place)
        )
        for axis, at in place.items():
            stored = sizes.get(axis, 1)
            size = stored * factor if axis in sizes else 1
            entry += struct.pack("<4siifi", axis.encode(), at, size, 0, stored)
        data = imagecodecs.jpegxr_encode(pixels) if jpeg_xr else pixels.tobytes()
        head = (struct.pack("<iiq", 0, 0, len(data)) + entry).ljust(256, b"\0")
        body += segment(b"ZISRAWSUBBLOCK", head + data)
        entries.append(entry)
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    xml = b"<ImageDocument><Metadata/></ImageDocument>"
    places = start + len(body), start + len(body) + len(directory)
    header = struct.pack("<ii8x32xiqqiq", 1, 0, 0, *places, 0, 0).ljust(512, b"\0")
    notes = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    path.write_bytes(segment(b"ZISRAWFILE", header) + body + directory + notes)
