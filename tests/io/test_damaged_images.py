import struct
import zlib
from contextlib import suppress

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from dprobws import InputError, read_image
from dprobws.io.images.reading import UNSUPPORTED_SUFFIXES, list_images
from tests.io.pictures import refusal_in_little_memory

RGB = np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8)
STACK = np.random.default_rng(0).integers(0, 255, (6, 24, 32), np.uint8)
ZYX = {"axes": "ZYX"}
WRITERS = {
    **{f"a.{s}": Image.fromarray(RGB).save for s in ("png", "jpg", "gif", "bmp", "webp", "ppm")},
    "deep.png": lambda path: imagecodecs.imwrite(path, RGB * np.uint16(200)),
    "a.avif": Image.fromarray(RGB).save,
    "lossless.webp": lambda path: Image.fromarray(255 // (RGB // 8 + 1)).save(path, lossless=True),
    "a.npy": lambda path: np.save(path, STACK),
    "lzw.tif": lambda path: tifffile.imwrite(path, RGB, compression="lzw", tile=(16, 16)),
    "pillow.tif": lambda path: Image.fromarray(RGB).save(path, compression="tiff_lzw"),
    "jpeg.tif": lambda path: tifffile.imwrite(path, RGB, compression="jpeg"),
    "pages.tif": lambda path: tifffile.imwrite(path, STACK, compression="zlib", metadata=None),
    "imagej.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True, metadata=ZYX),
    "ome.tif": lambda path: tifffile.imwrite(path, STACK, ome=True, metadata=ZYX),
}


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_image(path)
    message = str(caught.value)
    assert message.startswith(str(path)) and "\n" not in message
    return message


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused_unless_all_its_pixels_are_there(tmp_path, name, capfd):
    path = tmp_path / name
    WRITERS[name](path)
    whole, pixels = path.read_bytes(), read_image(path).pixels
    path.write_bytes(whole[: len(whole) // 2])
    assert "truncated" in refusal(path)
    for length in np.linspace(0, len(whole) - 1, 40, dtype=int):
        path.write_bytes(whole[:length])
        with suppress(InputError):
            np.testing.assert_array_equal(read_image(path).pixels, pixels)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("codes", [[256, 508], [256, 1, 2, 256, 508]])
def test_lzw_data_that_would_crash_the_decoder(tmp_path, codes):
    bits = "".join(f"{code:09b}" for code in [*codes, 258, 259, 257]).ljust(80, "0")
    strips = iter([int(bits, 2).to_bytes(10)])
    tifffile.imwrite(tmp_path / "a.tif", strips, shape=(4, 4), dtype="u1", compression="lzw")
    assert "LZW data" in refusal(tmp_path / "a.tif")


def test_long_lzw_streams_pass_the_check(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (300, 300), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.tif", compression="tiff_lzw")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, pixels)


def huge_png(path, side):
    Image.new("RGB", (1, 1)).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


def huge_tiff(path, side):
    tifffile.imwrite(path, RGB, compression="zlib", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            tiff.pages[0].tags[tag].overwrite(side)


def huge_npy(path, side):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (side, side)}
        np.lib.format.write_array_header_1_0(file, header)


def huge_pgm(path, side):
    path.write_text(f"P5 {side} {side} 255\n")


@pytest.mark.parametrize("side", [13_000, 1_000_000])
@pytest.mark.parametrize("write", [huge_png, huge_tiff, huge_npy, huge_pgm])
def test_an_oversized_image_is_refused_before_memory_is_spent(tmp_path, write, side):
    write(tmp_path / "a.png", side)
    message = refusal_in_little_memory(tmp_path / "a.png")
    assert "too large" in message and "160,000,000" in message


def test_what_is_not_an_image(tmp_path):
    assert "folder" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "a.png")
    (tmp_path / "a.png").touch()
    assert "empty" in refusal(tmp_path / "a.png")
    (tmp_path / "a.png").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    assert "PostScript" in refusal(tmp_path / "a.png")
    (tmp_path / "a.png").write_text("Not found")
    assert "not a PNG" in refusal(tmp_path / "a.png")
    assert "damaged" not in refusal((tmp_path / "a.png").rename(tmp_path / "a.txt"))
    (tmp_path / "a.zarr").mkdir()
    assert "Zarr" in refusal(tmp_path / "a.zarr")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([[{}, {}]], object), "real numbers"),
        (np.zeros((3, 3), complex), "real numbers"),
        (np.zeros(5), "axes"),
        (np.zeros((0, 5)), "empty"),
    ],
)
def test_arrays_that_are_not_images(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in refusal(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "name",
    [
        "a.png",
        "deep.png",
        "a.jpg",
        "a.gif",
        "a.webp",
        "lzw.tif",
        "jpeg.tif",
        "pages.tif",
        "a.avif",
        "lossless.webp",
        "ome.tif",
    ],
)
def test_a_file_that_ends_in_zeros_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    whole = path.read_bytes()
    for kept in np.linspace(len(whole) / 2, len(whole) - 40, 30, dtype=int):
        path.write_bytes(whole[:kept].ljust(len(whole), b"\0"))
        assert "damaged" in (message := refusal(path)) or "truncated" in message


def test_a_tiff_whose_tags_are_zeros_is_called_damaged(tmp_path):
    path = tmp_path / "a.tif"
    WRITERS["pillow.tif"](path)  # Its tags follow its pixels.
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert "damaged" in refusal(path)


@pytest.mark.parametrize("options", [{}, {"quality": 100}, {"lossless": True, "method": 0}])
@pytest.mark.parametrize("textured_rows", [0, 32, 200, 400])
def test_a_sound_webp_may_end_in_zeros(tmp_path, options, textured_rows):
    pixels = np.full((600, 320, 3), 255, np.uint8)
    pixels[:textured_rows] = np.tile(RGB, (25, 10, 1))[:textured_rows]
    Image.fromarray(pixels).save(tmp_path / "a.webp", **options)
    assert read_image(tmp_path / "a.webp").pixels.shape == pixels.shape


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "I;16"])
def test_any_changed_byte_of_a_png_is_noticed(tmp_path, mode):
    path = tmp_path / "a.png"
    Image.fromarray(RGB[:4, :5, 0]).convert(mode).save(path)
    whole = path.read_bytes()
    for at in range(whole.index(b"IDAT"), whole.index(b"IEND") - 4):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert "damaged" in refusal(path)


@pytest.mark.parametrize(
    ("suffix", "head", "name"),
    [
        (".pdf", b"%PDF-1.7", "PDF"),
        (".psd", b"8BPS", "PSD"),
        (".cr2", b"II*\0\x10\0\0\0CR\x02\0", "camera raw"),
        (".raf", b"FUJIFILMCCD-RAW", "camera raw"),
    ],
)
def test_an_unsupported_format_is_named_by_content_or_suffix(tmp_path, suffix, head, name):
    for file, content in (f"a{suffix}", head), ("a.png", head), (f"B{suffix.upper()}", b"other"):
        (tmp_path / file).write_bytes(content)
        assert f"{name} format is not supported" in refusal(tmp_path / file)
    assert len(list_images(tmp_path, UNSUPPORTED_SUFFIXES)) == 2


def test_camera_raw_files_that_are_tiffs(tmp_path):
    tifffile.imwrite(tmp_path / "a.NEF", RGB)
    tifffile.imwrite(tmp_path / "dng.tif", RGB, extratags=[(50706, "B", 4, b"\1\4\0\0")])
    with tifffile.TiffWriter(tmp_path / "preview first.tif") as tiff:
        tiff.write(RGB, subifds=1, subfiletype=1, metadata=None)
        tiff.write(STACK[0], photometric="cfa", metadata=None)
    for path in tmp_path.iterdir():
        assert "camera raw" in refusal(path)


def test_fewer_compressed_pages_than_the_metadata_says(tmp_path):
    options = {"description": "ImageJ=1.53t\nimages=9\nslices=9", "metadata": None}
    tifffile.imwrite(tmp_path / "a.tif", STACK, compression="zlib", **options)
    assert "truncated" in refusal(tmp_path / "a.tif")


@pytest.mark.parametrize("compression", ["jpeg", "jpeg2000", "png", "webp", "zlib", "zstd"])
def test_a_tile_is_not_decoded_past_its_size(tmp_path, compression):
    options = {"compression": compression, "photometric": "rgb"}
    side = 1600 if compression == "jpeg2000" else 3200
    tifffile.imwrite(
        tmp_path / "b.tif", np.zeros((side, side, 3), "u1"), tile=(side, side), **options
    )
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        start, length = tiff.pages.first.dataoffsets[0], tiff.pages.first.databytecounts[0]
    tiles = iter([(tmp_path / "b.tif").read_bytes()[start : start + length]])
    tifffile.imwrite(
        tmp_path / "a.tif", tiles, shape=(16, 16, 3), dtype="u1", tile=(16, 16), **options
    )
    assert "damaged" in refusal_in_little_memory(tmp_path / "a.tif", most=6e6)


def test_pages_that_were_lost_to_zeros(tmp_path):
    first, *others = map(Image.fromarray, STACK)
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=others)
    whole = path.read_bytes()
    for kept in np.linspace(len(whole) // 6, len(whole) * 5 // 6 - 8, 30, dtype=int):
        path.write_bytes(whole[:kept].ljust(len(whole), b"\0"))
        assert "damaged" in refusal(path)


def test_a_run_length_bmp_that_ends_in_zeros(tmp_path):
    Image.new("L", (32, 24)).save(path := tmp_path / "a.bmp")
    head = bytearray(path.read_bytes()[: -32 * 24])
    head[30] = 1
    rows = b"".join(bytes([32, grey, 0, 0]) for grey in range(24)) + b"\0\1"
    path.write_bytes(head + rows)
    assert read_image(path).pixels[::-1, 0].tolist() == list(range(24))
    path.write_bytes(head + rows[:40].ljust(len(rows), b"\0"))
    assert "truncated" in refusal(path)
