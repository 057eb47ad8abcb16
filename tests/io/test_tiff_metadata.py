"""The dialects of TIFF, other than sets of OME-TIFF files."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from dprobws import InputError, read_image, read_labels
from dprobws.io.images.reading import read_layout
from dprobws_app.cli.main import main

GREEN = np.zeros((3, 256), np.uint16)
GREEN[1] = np.arange(256) * 257


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 200, shape).astype(dtype)


def write(path, values, description, **options):
    """A TIFF with a description of another program's."""
    options.setdefault("photometric", "minisblack" if "colormap" not in options else "palette")
    tifffile.imwrite(path, values, description=description, metadata=None, **options)
    return path


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("options", [{"colormap": GREEN}, {"photometric": "miniswhite"}])
def test_a_display_table_in_ome_tiff_leaves_the_values_raw(tmp_path, options):
    xml, stored = tifffile.OmeXml(), noise(2, 6, 7)
    notes = {"Channel": {"Name": ["DAPI", "GFP"]}, "TimeIncrement": 0.0}
    xml.addimage(stored.dtype, stored.shape, (2, 1, 1, 6, 7, 1), axes="CYX", **notes)
    picture = read_image(write(tmp_path / "a.tif", stored, xml.tostring(), **options))
    assert_same(picture.pixels, np.moveaxis(stored, 0, -1))
    assert (picture.channel_names, picture.time_step) == (("DAPI", "GFP"), None)


def test_lsm_gives_raw_values_and_its_voxel_size(tmp_path):
    stored = noise(3, 6, 7)
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    sizes = {"DimensionX": 7, "DimensionY": 6, "DimensionZ": 3, "DimensionChannels": 1}
    steps = {"VoxelSizeX": 2e-7, "VoxelSizeY": 3e-7, "VoxelSizeZ": 2e-6, "DimensionTime": 1}
    for key, value in (sizes | steps | {"MagicNumber": 0x0400494C}).items():
        info[key] = value
    info["StructureSize"] = info.nbytes
    with tifffile.TiffWriter(tmp_path / "a.lsm") as tiff:
        for z, plane in enumerate(stored):
            tags = [] if z else [(34412, "B", info.nbytes, info.tobytes())]
            tiff.write(plane, colormap=GREEN, extratags=tags, metadata=None)
            tiff.write(noise(3, 2, 2), photometric="rgb", subfiletype=1, metadata=None)
    picture = read_image(tmp_path / "a.lsm")
    assert_same(picture.pixels, stored)
    assert (picture.spacing, picture.unit) == (pytest.approx((2, 0.3, 0.2)), "um")


def test_svs_gives_its_pixel_size_and_no_thumbnail(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        text = "Aperio Image Library v11\r\n32x32 |AppMag = 20|MPP = 0.4990"
        tiff.write(noise(32, 32, 3), tile=(16, 16), description=text, metadata=None)
        tiff.write(noise(8, 8, 3), description=text, metadata=None)
    picture = read_image(tmp_path / "a.svs")
    assert (picture.spacing, picture.unit, picture.plane) == ((0.499, 0.499), "um", {})


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"ome": True}])
@pytest.mark.parametrize("axes", ["CYX", "ZYX", "TYX", "ZCYX", "TZYX", "QTZYXC"])
def test_four_named_planes_are_not_alpha(tmp_path, axes, options):
    if "Q" in axes and "ome" in options:
        axes = axes[1:]
    lengths = {"Y": 6, "X": 7, "Q": 1}
    stored = noise(*(lengths.get(axis, 4) for axis in axes))
    tifffile.imwrite(tmp_path / "a.tif", stored, metadata={"axes": axes}, **options)
    picture = read_image(tmp_path / "a.tif", {"t": 3} if "T" in axes else None)
    expected = stored[tuple({"T": 3, "Q": 0}.get(axis, slice(None)) for axis in axes)]
    assert_same(picture.pixels, np.moveaxis(expected, -3, -1) if "CY" in axes else expected)
    assert not picture.has_alpha and picture.is_volume == ("Z" in axes)


def test_planar_rgba_that_is_renamed_as_channels_has_no_alpha(tmp_path):
    options = {"photometric": "rgb", "planarconfig": "separate", "software": "another"}
    tifffile.imwrite(tmp_path / "a.tif", noise(4, 6, 7), **options)
    assert read_image(tmp_path / "a.tif").has_alpha
    assert not read_image(tmp_path / "a.tif", axes="CYX").has_alpha


def test_an_unnamed_axis_leaves_the_named_ones_alone(tmp_path):
    stored = noise(5, 2, 6, 7)
    tifffile.imwrite(tmp_path / "a.tif", stored, metadata={"axes": "QCYX"})
    assert_same(read_image(tmp_path / "a.tif").pixels, np.moveaxis(stored, 1, -1))


PER_CM = {"resolution": (4000, 4000), "resolutionunit": "centimeter"}
SCIFIO = (
    "SCIFIO=0.43\naxes=X,Y,Z,Channel\nlengths=7,6,3,2\nscales=2.5,2.5,4.0,1.0\n"
    "units=\\u00B5m,\\u00B5m,{},null\nimages=6\nchannels=2\nslices=3\nframes=1\nunit=\\u00B5m"
)


@pytest.mark.parametrize(("z_unit", "spacing"), [("\\u00B5m", (4, 2.5, 2.5)), ("null", None)])
def test_scifio_keeps_its_own_order_and_scales(tmp_path, z_unit, spacing):
    stored = noise(2, 3, 6, 7)
    picture = read_image(write(tmp_path / "a.tif", stored, SCIFIO.format(z_unit), **PER_CM))
    assert_same(picture.pixels, np.moveaxis(stored, 0, -1))
    assert picture.spacing == spacing


@pytest.mark.parametrize("writer", ["SCIFIO=0.2", "ImageJ=", "ImageJ=1.53t"])
@pytest.mark.parametrize("unit", ["um", "micrometer"])
def test_a_resolution_per_centimetre_beside_a_unit_of_micrometres(tmp_path, writer, unit):
    picture = read_image(write(tmp_path / "a.tif", noise(6, 7), f"{writer}\nunit={unit}", **PER_CM))
    assert (picture.spacing, picture.unit) == (pytest.approx((2.5, 2.5)), "um")


def test_bio_formats_counts_samples_as_channels(tmp_path):
    text = "ImageJ=\nhyperstack=true\nimages={}\nchannels=3\nslices=1\nframes={}"
    frames = noise(2, 24, 32, 3)
    write(tmp_path / "a.tif", frames, text.format(6, 2), photometric="rgb")
    assert_same(read_image(tmp_path / "a.tif", {"t": 1}).pixels, frames[1])
    for step in 1, 2, 4:  # The levels of a pyramid.
        level = frames[0, ::step, ::step]
        write(tmp_path / "b.tif", level, text.format(3, 1), photometric="rgb", append="force")
    assert_same(read_image(tmp_path / "b.tif").pixels, frames[0])


def test_imagej_signed_values(tmp_path):
    signed = np.array([[-32768, -1000, 0, 32767]], np.int16)
    stored = (signed.astype(int) + 32768).astype(np.uint16)
    text = "ImageJ=1.53t\ncf=0\nc0=-32768.0\nc1=1.0\nvunit=Gray Value"
    assert_same(read_image(write(tmp_path / "a.tif", stored, text)).pixels, signed)


# What ImageJ 1.53t gives for the stored values 0, 40 and 255.
@pytest.mark.parametrize(
    ("function", "coefficients", "expected"),
    [
        (0, [-5, 2], [-5, 75, 505]),
        (1, [1, 2, 0.01], [1, 97, 1161.25]),
        (2, [1, 2, 0.01, 0.0001], [1, 103.4, 2819.387]),
        (3, [1, 2, 0.01, 0.0001, 1e-06], [1, 105.96, 7047.638]),
        (4, [3, 0.01], [3, 4.475474, 38.42131]),
        (5, [2, 1.5], [0, 505.9644, 8144.047]),
        (6, [4, 0.5], [-4000, 11.98293, 19.39247]),
        (7, [10, 2, 50, 300], [10, 123.1707, 289.2632]),
        (8, [20, 2, 1.5, 30], [0, 91.84285, 2.855343]),
        (9, [1, 2, 10], [np.nan, 7.802395, 12.00252]),
        (10, [10, 2, 50, 200], [0, 21.65063, 0]),
        (11, [100, 0.02, 5], [105, 49.9329, 5.609674]),
        (12, [5, 100, 120, 30], [5.031869, 7.713723, 5.003806]),
        (13, [100, 0.02, 5], [5, 60.0671, 104.3903]),
        (21, [], [2.70757, 0.8044802, 0]),
    ],
)
def test_imagej_calibration_functions(tmp_path, function, coefficients, expected):
    lines = [f"c{number}={value}" for number, value in enumerate(coefficients)]
    text = "\n".join(["ImageJ=1.53t", f"cf={function}", *lines, "vunit=x"])
    path = write(tmp_path / "a.tif", np.array([[0, 40, 255]], np.uint8), text)
    np.testing.assert_allclose(read_image(path).pixels[0], expected, rtol=1e-5)
    assert read_labels(path).tolist() == [[0, 40, 255]]


def test_an_imagej_palette_is_colours_only_if_it_says_so(tmp_path):
    stored = noise(6, 7)
    path = write(tmp_path / "a.tif", stored, "ImageJ=1.53t\n", colormap=GREEN)
    assert_same(read_image(path).pixels, stored)
    write(path, stored, "ImageJ=1.53t\n8bitcolor=true", colormap=GREEN)
    assert_same(read_image(path).pixels, np.dstack([0 * stored, stored, 0 * stored]))


def test_imagej_negative_spacing_time_step_and_channel_names(tmp_path):
    notes = {"axes": "TZCYX", "unit": "um", "spacing": -3, "finterval": 1.5, "tunit": "min"}
    path = tmp_path / "a.tif"
    for labels, names in (["a", "b"] * 6, ("a", "b")), (list("abcdefghijkl"), ()):
        metadata = notes | {"Labels": labels}
        tifffile.imwrite(path, noise(2, 3, 2, 6, 7), imagej=True, metadata=metadata)
        picture = read_image(path)
        assert (picture.spacing, picture.time_step, picture.time_unit) == ((3, 1, 1), 1.5, "min")
        assert picture.channel_names == names


@pytest.mark.parametrize("axis", "TCZ")
@pytest.mark.parametrize(
    ("dialect", "notes"),
    [
        ("imagej", {"unit": "um"}),
        ("imagej", {"unit": "um", "spacing": 1}),
        ("ome", {"PhysicalSizeX": 1, "PhysicalSizeY": 1, "PhysicalSizeZ": 1}),
    ],
)
def test_time_and_channels_are_never_a_length(tmp_path, axis, dialect, notes):
    path, metadata = tmp_path / "a.tif", notes | {"axes": f"{axis}YX"}
    tifffile.imwrite(path, noise(5, 6, 7), metadata=metadata, **{dialect: True})
    picture = read_image(path, axes="ZYX")
    assert picture.is_volume
    assert (picture.spacing, picture.unit) == (((1, 1, 1), "um") if axis == "Z" else (None, None))
    assert read_image(path, 2, "ZYX").spacing == (1, 1)


def test_ome_modulo_is_a_stack_of_its_own(tmp_path):
    stored = noise(3, 2, 6, 7)
    tifffile.imwrite(tmp_path / "a.tif", stored, ome=True, metadata={"axes": "ZAYX"})
    assert read_layout(tmp_path / "a.tif").stacks == {"z": 3, "a": 2}
    assert_same(read_image(tmp_path / "a.tif", {"a": 1}).pixels, stored[:, 1])


def no_data(path, values, text):
    tifffile.imwrite(path, values, extratags=[(42113, "s", 0, text)])
    return path


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        ("f4", -9999, "-9999"),
        ("f4", -99.9, "-99.9"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.finfo("f8").min, "-1.79769313486232e+308"),
        ("f4", np.nan, "nan"),
        ("i2", -32768, "-32768"),
        ("u2", 65535, "65535"),
        ("u1", 0, "0"),
    ],
)
def test_declared_no_data_becomes_nan(tmp_path, dtype, value, text):
    stored = noise(6, 7, dtype=dtype)
    assert_same(read_image(no_data(tmp_path / "a.tif", stored, text)).pixels, stored)
    expected = stored.astype(float)
    stored[:2], expected[:2] = value, np.nan
    found = read_image(no_data(tmp_path / "a.tif", stored, text)).pixels
    np.testing.assert_array_equal(found, expected)


def test_no_data_spares_pure_colours_and_labels(tmp_path):
    path = no_data(tmp_path / "a.tif", np.array([[[255, 0, 0], [0, 0, 0]]], np.uint8), "0")
    np.testing.assert_array_equal(read_image(path).pixels, [[[255, 0, 0], [np.nan] * 3]])
    assert read_labels(no_data(path, np.array([[0, 2]], np.uint8), "0")).tolist() == [[0, 2]]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_a_colour_profile_is_kept_while_it_describes_the_pixels(tmp_path, suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    path, image = tmp_path / f"a.{suffix}", Image.fromarray(noise(6, 7, 3))
    image.save(path, icc_profile=profile)
    assert read_image(path).icc_profile == profile
    if suffix in ("jpg", "tif"):
        for mode in "CMYK", "L":
            image.convert(mode).save(path, icc_profile=profile)
            assert read_image(path).icc_profile is None


def test_an_unknown_compression_is_not_called_damage(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(6, 7))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.THUNDERSCAN)
    with pytest.raises(InputError, match="compression THUNDERSCAN is not supported"):
        read_image(tmp_path / "a.tif")


def test_a_time_series_with_a_stack_of_seeds_has_no_calibrated_volume(tmp_path):
    frames, seeds = noise(5, 12, 14), np.zeros((5, 12, 14), np.uint8)
    seeds[0, 0, 0], seeds[-1, -1, -1] = 1, 2
    image, marks, table = (tmp_path / name for name in ("a.tif", "seeds.npy", "a.csv"))
    tifffile.imwrite(image, frames, imagej=True, metadata={"axes": "TYX", "unit": "um"})
    np.save(marks, seeds)
    assert main(["segment", str(image), str(marks), "-o", str(table)]) == 0
    assert "volume_voxels" in table.read_text() and "um3" not in table.read_text()
    command = ["segment", str(image), str(marks), "-o", str(table), "--spacing=2,1,1", "--unit=um"]
    assert main(command) == 1
    assert main([*command, "--axes=ZYX"]) == 0 and "volume_um3" in table.read_text()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("dtype", "axis"), [("u1", 0), ("u2", 0), ("f4", 0), ("u2", -1)])
def test_the_last_of_four_unnamed_planes_is_alpha_only_if_it_looks_so(tmp_path, dtype, axis):
    planes = np.random.default_rng(0).integers(0, 200, (20, 30, 4)).astype(dtype)
    for is_alpha in False, True:
        if is_alpha:
            planes[..., 3] = (planes[..., 3] > 99) * (1 if dtype == "f4" else np.iinfo(dtype).max)
        tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(planes, -1, axis), photometric="rgb")
        picture = read_image(tmp_path / "a.tif")
        np.testing.assert_array_equal(picture.pixels, planes)
        assert picture.has_alpha == is_alpha
