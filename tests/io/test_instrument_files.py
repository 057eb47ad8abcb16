"""The formats of microscopes, scanners and phones, from files that each test writes."""

import gzip
import json
import struct
import sys
import zlib
from functools import partial

import h5py
import imagecodecs
import nibabel
import numcodecs
import numpy as np
import pillow_heif
import pydicom
import pytest
import zarr
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset

from dprobws import InputError, open_picture, read_image, read_labels
from dprobws.io.images.reading import list_images, read_layout
from tests.io.links import symlink_or_skip
from tests.io.pictures import assert_reads_in_parts, noise, refusal_in_little_memory
from tests.io.raw_writers import write_czi_blocks, write_nd2

same = np.testing.assert_array_equal
STACK = noise((2, 3, 4, 21, 34))  # TCZYX
VOLUME = np.moveaxis(STACK[1], 0, -1)
AFFINE = np.array([[0, -0.7, 0, 10], [0.5, 0, 0, -20], [0, 0, 2, 30], [0, 0, 0, 1]])
needs_czi = pytest.mark.skipif(sys.version_info >= (3, 14), reason="pylibCZIrw has no wheels")


def assert_is_stack(path, names=("a", "b", "c"), **plane):
    picture = read_image(path, {"t": 1, **plane})
    same(picture.pixels, VOLUME, strict=True)
    assert (picture.spacing, picture.unit) == (pytest.approx((2, 0.7, 0.5)), "um")
    assert picture.channel_names == names
    assert_reads_in_parts(path, {"t": 1, **plane})
    assert_reads_in_parts(path, {"z": 2, **plane})


def create_czi(path, **options):
    if sys.version_info >= (3, 14):
        pytest.skip("pylibCZIrw has no wheels for this Python")
    from pylibCZIrw import czi

    return czi.create_czi(str(path), **options)


def write_czi(path):
    with create_czi(path, compression_options="zstd1:") as file:
        for scene, (t, c, z) in ((s, at) for s in (0, 1) for at in np.ndindex(STACK.shape[:3])):
            place = {"plane": {"T": t, "C": c, "Z": z}, "scene": scene}
            for left in 0, 17:  # A mosaic of two tiles.
                tile = STACK[t, c, z, :, left : left + 17] * np.uint16(scene)
                file.write(tile[..., None], (left + 100 * scene, -5), **place)
        sizes = {"scale_x": 0.5e-6, "scale_y": 0.7e-6, "scale_z": 2e-6}
        file.write_metadata(channel_names=dict(enumerate("abc")), **sizes)


def test_czi_scenes_and_mosaics(tmp_path):
    write_czi(tmp_path / "a.czi")
    assert read_layout(tmp_path / "a.czi").stacks == {"series": 2, "t": 2, "z": 4}
    assert_is_stack(tmp_path / "a.czi", series=1)


def test_czi_colours_are_rgb(tmp_path):
    rgb = noise((1100, 40, 3), np.uint8)
    with create_czi(tmp_path / "a.czi") as file:
        file.write(rgb[..., ::-1].copy())
    picture = read_image(tmp_path / "a.czi")
    same(picture.pixels, rgb)
    assert picture.spacing is None
    assert_reads_in_parts(tmp_path / "a.czi")


def write_lif(path, data=STACK, channels=None, dimensions=None):
    """No library writes LIF. A channel is (tag, offset); a dimension (id, count, step, stride)."""
    t, c, z, y, x = STACK.strides
    channels = channels or [(0, at * c) for at in range(3)]
    dimensions = dimensions or [(1, 34, 5e-7, x), (2, 21, 7e-7, y), (3, 4, -2e-6, z), (4, 2, 9, t)]
    described = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="{tag}" Resolution="{8 * data.itemsize}" '
        f'NameOfMeasuredQuantity="" Min="0" Max="1" Unit="" LUTName="{name}" IsLUTInverted="0" '
        f'BytesInc="{offset}" BitInc="0"/>'
        for name, (tag, offset) in zip("abc", channels, strict=True)
    )
    axes = "".join(
        f'<DimensionDescription DimID="{id}" NumberOfElements="{count}" Origin="0" BitInc="0" '
        f'Length="{step * (count - 1)}" Unit="{"s" if id == 4 else "m"}" BytesInc="{stride}"/>'
        for id, count, step, stride in dimensions
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="all"><Children><Element Name="one">'
        f"<Data><Image><ImageDescription><Channels>{described}</Channels><Dimensions>{axes}"
        f'</Dimensions></ImageDescription></Image></Data><Memory Size="{data.nbytes}" '
        'MemoryBlockID="m"/></Element></Children></Element></LMSDataContainerHeader>'
    )
    head = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, data.nbytes, 0x2A, 1) + b"m\0"
    path.write_bytes(head + block + data.tobytes())


def test_lif(tmp_path):
    write_lif(tmp_path / "a.lif")
    assert_is_stack(tmp_path / "a.lif")
    assert read_image(tmp_path / "a.lif").time_step == 9


def test_lif_colours_in_padded_rows(tmp_path):
    bgr = noise((6, 8, 3), np.uint8)
    write_lif(tmp_path / "a.lif", bgr, [(3, 0), (2, 1), (1, 2)], [(1, 7, 1, 3), (2, 6, 1, 24)])
    same(read_image(tmp_path / "a.lif").pixels, bgr[:, :7, ::-1])


def write_zarr(path, version="0.4", **options):
    root = zarr.create_group(path, zarr_format=2 if version == "0.4" else 3)
    root.create_array("s0", data=STACK, chunks=(1, 2, 2, 8, 16), **options)
    axes = [{"name": "t", "type": "time", "unit": "second"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    own, common = ([{"type": "scale", "scale": s}] for s in ([1, 1, 2, 0.7, 1], [9, 1, 1, 1, 0.5]))
    datasets = [{"path": "s0", "coordinateTransformations": own}]
    notes = {
        "multiscales": [{"axes": axes, "datasets": datasets, "coordinateTransformations": common}],
        "omero": {"channels": [{"label": name} for name in "abc"]},
    }
    root.attrs.update(notes if version == "0.4" else {"ome": {"version": version, **notes}})
    return root


@pytest.mark.parametrize(
    ("version", "options"), [("0.4", {}), ("0.5", {}), ("0.5", {"shards": (1, 2, 4, 16, 32)})]
)
def test_ome_zarr(tmp_path, version, options):
    write_zarr(tmp_path / "a.ome.zarr", version, **options)
    assert list_images(tmp_path) == [tmp_path / "a.ome.zarr"]
    path = (tmp_path / "a.ome.zarr").rename(tmp_path / "any name")
    assert_is_stack(path)
    assert (read_image(path).time_step, read_image(path).time_unit) == (9, "s")


def test_the_fields_of_a_plate_are_series(tmp_path):
    root = zarr.create_group(tmp_path / "plate.zarr", zarr_format=2)
    root.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/2"}]}
    for well in "A/1", "B/2":
        root.create_group(well).attrs["well"] = {"images": [{"path": "0"}]}
    write_zarr(tmp_path / "plate.zarr/B/2/0")
    assert_is_stack(tmp_path / "plate.zarr", series=1)


def test_a_zarr_pyramid_with_fewer_slices(tmp_path):
    root = zarr.create_group(tmp_path / "a.zarr")
    root.create_array("0", shape=(8, 6000, 6000), chunks=(1, 500, 500), dtype="u1", fill_value=200)
    coarse = noise((4, 2000, 2000), np.uint8)[:, :, :1].repeat(2000, axis=2)
    root.create_array("1", data=coarse, chunks=(1, 500, 500))
    datasets = [{"path": "0"}, {"path": "1"}]
    root.attrs["multiscales"] = [{"axes": list("zyx"), "datasets": datasets}]
    picture = open_picture(tmp_path / "a.zarr", {"z": 5})
    assert (picture.read(np.s_[:40, :40], level=1) == 200).all()
    same(picture.read(np.s_[:40, :4], level=2).ravel(), coarse[2, np.arange(0, 40, 4) // 3, 0])


def edit_json(path, change):
    notes = json.loads(path.read_text())
    change(notes)
    path.write_text(json.dumps(notes))


@pytest.mark.parametrize("place", ["filters", "compressor", "codecs", "shard"])
def test_a_zarr_codec_that_runs_code_is_refused(tmp_path, place):
    is_old = place in ("filters", "compressor")
    write_zarr(tmp_path / "a.zarr", "0.4" if is_old else "0.5")
    codecs = [{"name": "bytes"}, {"name": "numcodecs.pickle"}]
    change = {
        "filters": {"filters": [{"id": "pickle"}]},
        "compressor": {"compressor": {"id": "pickle"}},
        "codecs": {"codecs": codecs},
        "shard": {"codecs": [{"name": "sharding_indexed", "configuration": {"codecs": codecs}}]},
    }[place]
    metadata = tmp_path / "a.zarr/s0" / (".zarray" if is_old else "zarr.json")
    edit_json(metadata, lambda notes: notes.update(change))
    with pytest.raises(InputError, match="codec 'pickle' is not supported"):
        read_image(tmp_path / "a.zarr")


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_nothing_outside_a_zarr_folder_is_read(tmp_path, way):
    for name in "ab":
        write_zarr(tmp_path / f"{name}.zarr")
    if way == "link":
        chunk = tmp_path / "a.zarr/s0/0.0.0.0.0"
        chunk.unlink()
        symlink_or_skip(tmp_path / "b.zarr/s0/0.0.0.0.0", chunk)
    else:
        other = "../b.zarr/s0" if way == "relative" else str(tmp_path / "b.zarr/s0")
        edit_json(
            tmp_path / "a.zarr/.zattrs",
            lambda notes: notes["multiscales"][0]["datasets"][0].update(path=other),
        )
    with pytest.raises(InputError, match="outside its folder"):
        read_image(tmp_path / "a.zarr")


@pytest.mark.parametrize(
    ("shape", "chunks", "cause"),
    [
        ((10**8, 10**8), (512, 512), "too large"),
        ((10, 10), (10**5, 10**5), "too large"),
        ((10**5, 10**5), (30_000, 30_000), "unless it is saved with tiles"),
        ((5000, 5000), (1, 1), "too small"),
    ],
)
def test_a_zarr_array_that_would_exhaust_the_machine(tmp_path, shape, chunks, cause):
    zarr.create_array(tmp_path / "a.zarr", shape=shape, chunks=chunks, dtype="u1")
    with pytest.raises(InputError, match=cause):
        open_picture(tmp_path / "a.zarr")


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["a/labels"] = np.eye(5, dtype="u4") * 70_000
        file["a/not an image"] = np.arange(5)
        stored = STACK.transpose(0, 4, 3, 2, 1)
        data = file.create_dataset("b", data=stored, chunks=(1, 9, 8, 2, 1), compression="gzip")
        data.attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "txyzc"]})
        data.attrs["element_size_um"] = [2, 0.7, 0.5]


def test_hdf5_datasets_are_series(tmp_path):
    write_hdf5(tmp_path / "a.h5")
    same(read_labels(tmp_path / "a.h5"), np.eye(5) * 70_000)
    assert_is_stack(tmp_path / "a.h5", names=(), series=1)


@pytest.mark.parametrize("way", ["link", "storage", "virtual", "plug-in"])
def test_hdf5_reads_no_other_file_and_runs_no_plug_in(tmp_path, way):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["data"] = np.ones((8, 8), "u1")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["data"] = h5py.ExternalLink(other, "data")
        elif way == "storage":
            file.create_dataset("data", (8, 8), "u1", external=[(other, 0, 64)])
        elif way == "virtual":
            layout = h5py.VirtualLayout((8, 8), "u1")
            layout[:] = h5py.VirtualSource(other, "data", (8, 8))
            file.create_virtual_dataset("data", layout)
        else:
            file.create_dataset("data", (8, 8), "u1", compression=32001, allow_unknown_filter=True)
    with pytest.raises(InputError, match=r"are not read|is not run"):
        read_image(tmp_path / "a.h5")


def write_nifti(path, kind=nibabel.Nifti1Image):
    image = kind(STACK.transpose(4, 3, 2, 0, 1), AFFINE)
    image.header.set_xyzt_units("micron", "sec")
    image.to_filename(path)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_nifti(tmp_path, name, kind):
    write_nifti(tmp_path / name, kind)
    assert_is_stack(tmp_path / name, names=())
    np.testing.assert_allclose(read_image(tmp_path / name).affine, AFFINE, atol=1e-6)
    assert read_image(tmp_path / name, {"z": 3}).affine[2, 3] == 36


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_nifti_values_are_scaled(tmp_path, name):
    nibabel.Nifti1Image(STACK[0, 0] / 7 - 99, np.eye(4), dtype="i2").to_filename(tmp_path / name)
    picture = read_image(tmp_path / name)
    np.testing.assert_allclose(picture.pixels.T, nibabel.load(tmp_path / name).get_fdata(), 1e-6)
    assert picture.spacing is None


def write_dicom(path, values=STACK[0, 0], photometric="MONOCHROME2", bits=16, **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.SOPClassUID = pydicom.uid.CTImageStorage
    data.set_pixel_data(values, photometric, bits)
    data.update({"PixelSpacing": [0.7, 0.5], **tags})
    data.save_as(path, enforce_file_format=True)
    return data


def test_dicom_is_rescaled_and_white_is_high(tmp_path):
    path, values = tmp_path / "no suffix", STACK[0, 0, 0] >> 4
    write_dicom(path, values, bits=12, RescaleSlope=0.5, RescaleIntercept=-1024)
    picture = read_image(path)
    same(picture.pixels, values * 0.5 - 1024)
    assert (picture.spacing, picture.unit) == ((0.7, 0.5), "mm")
    write_dicom(path, values, "MONOCHROME1", 12)
    same(read_image(path).pixels, 4095 - values)


def test_dicom_frames_are_slices_or_a_film(tmp_path):
    path = tmp_path / "a.dcm"
    groups = [Dataset() for _ in range(4)]
    for z, group in enumerate(groups):
        group.PlanePositionSequence = [Dataset()]
        group.PlanePositionSequence[0].ImagePositionPatient = [0, 0, 3 * z]
        group.PixelValueTransformationSequence = [Dataset()]
        group.PixelValueTransformationSequence[0].RescaleSlope = z + 1
    upright = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    write_dicom(path, PerFrameFunctionalGroupsSequence=groups, **upright)
    same(read_image(path).pixels, STACK[0, 0] * np.arange(1, 5)[:, None, None])
    assert read_image(path).spacing == (3, 0.7, 0.5)
    assert_reads_in_parts(path)

    film = noise((3, 10, 12, 3), np.uint8)
    data = write_dicom(path, film, "RGB", 8, FrameTime=40)
    data.compress(pydicom.uid.RLELossless)
    data.save_as(path, enforce_file_format=True)
    same(read_image(path, 2).pixels, film[2])
    assert (read_image(path).time_step, read_image(path).time_unit) == (40, "ms")


def test_a_folder_of_dicom_slices_is_ordered_in_space(tmp_path):
    for name, z in zip("abcd", (2, 0, 3, 1), strict=True):
        place = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "SliceThickness": 5}
        write_dicom(tmp_path / name, STACK[0, 0, z], ImagePositionPatient=[7, 8, 2 * z], **place)
    picture = read_image(tmp_path)
    same(picture.pixels, STACK[0, 0])
    assert (picture.spacing, len(picture.files)) == ((2, 0.7, 0.5), 4)
    same(picture.affine @ [2, 0, 3, 1], [-8, -8, 6, 1])
    assert_reads_in_parts(tmp_path)
    (tmp_path / "d").unlink()
    assert read_image(tmp_path).spacing is None


def write_heic(path):
    pillow_heif.from_pillow(Image.fromarray(noise((64, 80, 3), np.uint8))).save(path)


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
def test_a_phones_picture_is_upright_and_no_seeds(tmp_path, name):
    image, exif = Image.new("RGB", (96, 64)), Image.Exif()
    image.paste("red", (0, 0, 48, 32))
    exif[274] = 6
    if name == "a.avif":
        image.save(tmp_path / name, exif=exif)
    else:
        pillow_heif.encode("RGB", image.size, image.tobytes(), tmp_path / name, exif=exif.tobytes())
    difference = read_image(tmp_path / name).pixels - np.rot90(image, -1).astype(int)
    assert np.abs(difference).mean() < 3
    with pytest.raises(InputError, match="lossy"):
        read_labels(tmp_path / name)


def test_ten_bits_are_kept(tmp_path):
    values = noise((64, 64, 3)) >> 6
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(values, 100, bitspersample=10))
    exact = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
    pillow_heif.encode("RGB;16", (64, 64), (values << 6).tobytes(), tmp_path / "a.heic", **exact)
    for name in "a.avif", "a.heic":
        same(read_image(tmp_path / name).pixels >> 6, values)


WRITERS = {
    "a.czi": write_czi,
    "a.lif": write_lif,
    "a.h5": write_hdf5,
    "a.nii": write_nifti,
    "a.nii.gz": write_nifti,
    "a.dcm": write_dicom,
    "a.heic": write_heic,
}


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused_in_one_line(tmp_path, name, share):
    path = tmp_path / name
    WRITERS[name](path)
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match=name) as refusal:
        read_image(path, {"t": 1} if "nii" in name else None)
    assert "\n" not in str(refusal.value)


def test_an_interrupted_copy_of_a_heic_file(tmp_path):
    write_heic(path := tmp_path / "a.heic")
    path.write_bytes(path.read_bytes()[:-600] + bytes(600))
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


def test_a_compressed_file_that_is_not_nifti(tmp_path):
    (tmp_path / "a.tif.gz").write_bytes(gzip.compress(bytes(1000)))
    with pytest.raises(InputError, match="unpack it"):
        read_image(tmp_path / "a.tif.gz")


def test_without_the_extra_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    write_hdf5(tmp_path / "a.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.delitem(sys.modules, "dprobws.io.images.hdf5", raising=False)
    with pytest.raises(InputError, match=r'HDF5 format needs .* pip install "\.\[formats\]"'):
        read_image(tmp_path / "a.h5")


@pytest.mark.parametrize(("loops", "compressed"), [("TPZ", False), ("PNZ", True), ("ZPT", False)])
def test_nd2_loops_in_any_order(tmp_path, loops, compressed):
    frames = np.stack([0 * STACK, STACK]).transpose(0, 1, 3, 4, 5, 2)  # PTZYXC
    order = ["PTZ".index(axis) for axis in loops.replace("N", "T")]
    write_nd2(
        tmp_path / "a.nd2", frames.transpose(*order, 3, 4, 5).copy(), loops, "abc", compressed
    )
    picture = read_image(tmp_path / "a.nd2", {"series": 1, "t": 1})
    same(picture.pixels, VOLUME, strict=True)
    assert (picture.spacing, picture.channel_names) == ((2, 0.5, 0.5), ("a", "b", "c"))
    assert picture.time_step == 9
    assert_reads_in_parts(tmp_path / "a.nd2", {"series": 1, "t": 1})


@pytest.mark.parametrize("components", [1, 3, 4, 6])
def test_nd2_components_in_padded_rows_and_an_early_stop(tmp_path, components):
    frames = noise((3, 6, 7, components), np.uint8)
    write_nd2(tmp_path / "a.nd2", frames, "T", "ab" if components == 6 else "a", acquired=2)
    wanted = frames[1][..., [2, 1, 0, 5, 4, 3][:components]] if components % 3 == 0 else frames[1]
    same(read_image(tmp_path / "a.nd2", 1).channels, wanted)
    same(read_image(tmp_path / "a.nd2", 2).channels, 0 * wanted)


def test_a_stitched_nd2_frame_may_be_of_any_size(tmp_path, monkeypatch):
    monkeypatch.setattr("dprobws.io.images.levels.MAX_BYTES", 1000)
    write_nd2(tmp_path / "a.nd2", noise((60, 71, 3), np.uint8), "", "a")
    assert_reads_in_parts(tmp_path / "a.nd2")


@needs_czi
def test_czi_planes_need_not_start_at_0_or_be_alike_in_all_scenes(tmp_path):
    blocks = [
        (STACK[1, c, z], {"X": 99 * scene, "Y": 0, "C": c + 1, "Z": z + 4, "T": 2, "S": scene}, 1)
        for scene, depth in ((0, 4), (1, 2))
        for c, z in np.ndindex(3, depth)
    ]
    write_czi_blocks(tmp_path / "a.czi", blocks)
    same(read_image(tmp_path / "a.czi").pixels, VOLUME)
    same(read_image(tmp_path / "a.czi", {"series": 1}).pixels, VOLUME[:2])


@needs_czi
@pytest.mark.parametrize("factor", [2, 3])
def test_a_czi_slide_is_read_from_the_blocks_in_view(tmp_path, factor):
    """The blocks' values tell their level. All others at full resolution are then destroyed."""
    path, side, count = tmp_path / "a.czi", 1000, 6
    blocks = [
        (np.full((side, side), 10 * level + 1, np.uint8), {"X": x - 70, "Y": y, "C": 0}, step)
        for level, step in enumerate([1, factor, 6])
        for y in range(0, count * side, step * side)
        for x in range(0, count * side, step * side)
    ]
    write_czi_blocks(path, blocks)
    head, *parts = path.read_bytes().split(b"ZISRAWSUBBLOCK")
    is_kept = [at >= count**2 or max(divmod(at, count)) < 2 for at in range(len(parts))]
    marks = [b"ZISRAWSUBBLOCK" if kept else b"x" * 14 for kept in is_kept]
    path.write_bytes(head + b"".join(map(bytes.__add__, marks, parts)))
    slide = open_picture(path)
    assert (slide.spatial_shape, slide.is_in_memory) == ((6000, 6000), False)
    same(slide.read(np.s_[500:1020, 900:1020]), np.full((520, 120, 1), 1))
    same(slide.read(np.s_[2000:5000, 3000:], level=2), np.full((750, 750, 1), 11))
    same(slide.overview().pixels, np.full((750, 750), 21))
    with pytest.raises(InputError, match="damaged"):
        slide.read(np.s_[4000:4010, 4000:4010])


@needs_czi
@pytest.mark.parametrize(("segment", "offset"), [(b"ZISRAWDIR", 188), (b"ZISRAWSUB", 76)])
def test_a_czi_block_that_would_crash_the_reader(tmp_path, segment, offset):
    write_czi_blocks(path := tmp_path / "a.czi", [(STACK[0, 0, 0], {"X": 0, "Y": 0, "C": 0}, 1)])
    data = bytearray(path.read_bytes())
    struct.pack_into("<i", data, data.index(segment) + offset, -(2**29))
    path.write_bytes(data)
    with pytest.raises(InputError, match="description of a block"):
        read_image(path)


def test_dicom_slices_that_recur_are_time_points(tmp_path):
    for t, z in np.ndindex(2, 4):
        place = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "ImagePositionPatient": [0, 0, z]}
        write_dicom(tmp_path / f"{9 - t}{z}", STACK[t, 0, z], InstanceNumber=4 * t + z, **place)
    assert read_layout(tmp_path).stacks == {"t": 2, "z": 4}
    picture = read_image(tmp_path, {"t": 1})
    same(picture.pixels, STACK[1, 0])
    assert picture.spacing == (1, 0.7, 0.5)


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (
            pydicom.uid.JPEGLosslessSV1,
            partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=16),
        ),
        (pydicom.uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    ],
)
def test_dicom_in_lossless_jpeg(tmp_path, syntax, encode, is_signed):
    values = STACK[0, 0, 0].view("i2" if is_signed else "u2")
    data, stream = write_dicom(path := tmp_path / "a.dcm", values), encode(STACK[0, 0, 0])
    data.file_meta.TransferSyntaxUID = syntax
    data.PixelData = pydicom.encaps.encapsulate([bytes(stream)])
    data.save_as(path, enforce_file_format=True)
    same(read_image(path).pixels, values, strict=True)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


ZARR_COMPRESSORS = [
    *((2, numcodecs.get_codec({"id": name})) for name in ("blosc", "bz2", "lz4", "lzma", "zlib")),
    (3, zarr.codecs.GzipCodec()),
    (3, zarr.codecs.ZstdCodec()),
]


@pytest.mark.parametrize(("version", "codec"), ZARR_COMPRESSORS)
def test_a_zarr_chunk_is_not_decompressed_past_its_size(tmp_path, version, codec):
    for name, values in ("a", STACK[0, 0, 0]), ("b", np.zeros((3000, 4000), "u2")):
        options = {"zarr_format": version, "compressors": codec, "chunks": values.shape}
        array = zarr.create_array(tmp_path / name, data=values, fill_value=1, **options)
    same(read_image(tmp_path / "a").pixels, STACK[0, 0, 0])
    chunk = array.metadata.encode_chunk_key((0, 0))
    sound = (tmp_path / "a" / chunk).read_bytes()
    for data in (tmp_path / "b" / chunk).read_bytes(), sound[: len(sound) // 2]:
        (tmp_path / "a" / chunk).write_bytes(data)
        assert "truncated" in refusal_in_little_memory(tmp_path / "a", most=12e6)


def test_an_hdf5_chunk_is_not_inflated_past_its_size(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        data = file.create_dataset("a", (400, 400), "u1", chunks=(400, 400), compression="gzip")
        data.id.write_direct_chunk((0, 0), zlib.compress(bytes(70_000_000)))
    assert "damaged" in refusal_in_little_memory(tmp_path / "a.h5")


def test_hdf5_chunks_that_were_never_written(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in "ab":
            data = file.create_dataset(
                name, (600, 400), "u1", chunks=(200, 200), compression="gzip"
            )
        data[:200] = values = noise((200, 400), np.uint8)
    same(read_image(tmp_path / "a.h5").pixels, np.zeros((600, 400)))
    same(read_image(tmp_path / "a.h5", {"series": 1}).pixels, np.pad(values, [(0, 400), (0, 0)]))


def test_an_hdf5_heap_that_would_hang_the_reader(tmp_path):
    write_hdf5(path := tmp_path / "a.h5")
    data = bytearray(path.read_bytes())
    data[data.index(b"GCOL") + 24] += 48
    path.write_bytes(data)
    with pytest.raises(InputError, match="attributes cannot be read"):
        read_image(path, {"series": 1})


def test_hdf5_after_a_user_block_unless_it_is_matlab(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w", userblock_size=512) as file:
        file["a"] = STACK[0, 0, 0]
    same(read_image(path).pixels, STACK[0, 0, 0])
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3".ljust(512) + path.read_bytes()[512:])
    with pytest.raises(InputError, match="MATLAB format is not supported"):
        read_image(tmp_path / "a.mat")
