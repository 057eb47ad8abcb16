"""Reading other tools' objects, against those tools' own rasterisation."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask
from roifile import ROI_TYPE, ImagejRoi
from skimage.measure import points_in_poly

from dprobws import InputError, Label, Picture, export
from dprobws.io.labels.objects import read_objects
from dprobws.labels import default_label
from tests.io.results import result_of

HEIGHT, WIDTH = SIZE = 37, 45
PICTURE = Picture(np.zeros(SIZE, np.uint8))
LABELS = (
    default_label(2),
    Label(7, "Tom 🐈: a\\b", "#123456", class_name="cat & co"),
    Label(40, "only a name", "#654321"),
    replace(default_label(300), class_name="cat & co"),
)


@pytest.fixture
def read_json(tmp_path):
    def read(document, picture=PICTURE):
        (tmp_path / "a.json").write_text(json.dumps(document), "utf-8-sig")
        return read_objects(tmp_path / "a.json", picture)

    return read


def coco(*segmentations, **more):
    return {
        "images": [{"id": 5, "file_name": "a.png", "height": HEIGHT, "width": WIDTH}],
        "categories": [{"id": 3, "name": "cat"}],
        "annotations": [
            {"id": 10 + n, "image_id": 5, "category_id": 3, "segmentation": segmentation} | more
            for n, segmentation in enumerate(segmentations)
        ],
    }


def square(start, stop):
    return [[start, start, stop, start, stop, stop, start, stop]]


def shape(kind, points, label="cat", group=None):
    return {"label": label, "shape_type": kind, "points": points, "group_id": group}


@pytest.mark.parametrize(
    "name", ["coco.json", "labelme.json", "rois.zip", "labels.png", "labels.tif"]
)
def test_round_trip(tmp_path, name):
    ids = np.random.default_rng(0).choice([0, 2, 7, 40, 300], SIZE)
    export(tmp_path / name, result_of(ids), PICTURE, format=name.split(".")[0], labels=LABELS)
    objects = read_objects(tmp_path / name, PICTURE)
    assert np.array_equal(objects.ids, ids)
    assert objects.labels == LABELS


@pytest.mark.parametrize("name", ["a.zip", "a.tif"])
def test_round_trip_of_a_volume(tmp_path, name):
    ids = np.random.default_rng(0).choice([0, 2, 7, 40, 300], (3, 8, 9))
    picture = Picture(np.zeros(ids.shape), is_volume=True)
    export(tmp_path / name, result_of(ids), picture, labels=LABELS)
    objects = read_objects(tmp_path / name, picture)
    assert np.array_equal(objects.ids, ids) and objects.labels == LABELS


def test_one_slice_takes_only_its_own_rois(tmp_path):
    ids = np.random.default_rng(0).integers(0, 3, (3, 8, 9))
    export(tmp_path / "a.zip", result_of(ids), Picture(ids, is_volume=True))
    objects = read_objects(tmp_path / "a.zip", Picture(ids[1], plane={"z": 1}))
    assert np.array_equal(objects.ids, ids[1])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_coco_polygons_and_runs_match_pycocotools(read_json):
    rng = np.random.default_rng(1)
    for trial in range(100):
        polygons = [
            rng.uniform(-8, 55, 2 * rng.integers(4, 9)).round(trial % 3).tolist()
            for _ in range(1 + trial % 2)
        ]
        packed = coco_mask.merge(coco_mask.frPyObjects(polygons, HEIGHT, WIDTH))
        expected = coco_mask.decode(packed)
        if not expected.any():
            continue
        changes = np.flatnonzero(np.diff(expected.T.ravel(), prepend=0))
        plain = np.diff(changes, prepend=0, append=expected.size).tolist()
        runs = ({"size": SIZE, "counts": counts} for counts in (packed["counts"].decode(), plain))
        for segmentation in (polygons, *runs):
            assert np.array_equal(read_json(coco(segmentation)).ids, 10 * expected)


def test_in_coco_the_smaller_object_is_on_top_and_boxes_are_noted(read_json):
    objects = read_json(coco(square(5, 10), square(0, 20), square(12, 14), []))
    assert np.bincount(objects.ids.ravel())[10:].tolist() == [25, 400 - 25 - 4, 4]
    assert [label.class_name for label in objects.labels] == ["cat"] * 3
    assert len(objects.notes) == 1


@pytest.mark.parametrize("id", [0, 900100259564, "a", 1])
def test_ids_that_cannot_be_kept_are_replaced(read_json, id):
    objects = read_json(coco(square(0, 5), square(10, 15), id=id))
    assert [label.id for label in objects.labels] == [1, 2]


@pytest.mark.parametrize("kind", [str, float])
def test_ids_may_be_written_as_text_or_with_a_point(read_json, kind):
    document = coco(square(0, 5), id=kind(4), image_id=kind(5), category_id=kind(3))
    assert [(one.id, one.class_name) for one in read_json(document).labels] == [(4, "cat")]


def test_coco_picks_the_image_by_its_name(read_json, tmp_path):
    document = coco(square(0, 5), square(10, 15))
    document["images"] = [
        {"id": id, "file_name": name}
        for id, name in [(4, "val/a.png"), (5, "C:\\train\\A.png"), (6, "train/aa.png")]
    ]
    document["annotations"][0]["image_id"] = 4
    picture = replace(PICTURE, path=tmp_path / "train" / "a.png")
    assert [label.id for label in read_json(document, picture).labels] == [11]
    for name, message in ("a.png", "2 of its 3"), ("b.png", "none of its 3"):
        with pytest.raises(InputError, match=message):
            read_json(document, replace(PICTURE, path=tmp_path / name))


def test_labelme_shapes_are_drawn_in_order_and_grouped(read_json):
    corners = [[-3.2, 4.7], [30.5, 2.2], [20.9, 40.1]]
    objects = read_json(
        {
            "shapes": [
                shape("polygon", corners, group=9),
                shape("circle", [[20.5, 12], [23.5, 16]], "dog"),
                shape("rectangle", [[44, 36], [40.5, 30]], group=9),
                shape("rectangle", [[19, 11], [21, 13]], "_background_"),
                shape("point", [[1, 1]]),
            ]
        }
    )
    expected = Image.new("L", (WIDTH, HEIGHT))
    draw = ImageDraw.Draw(expected)
    draw.polygon(list(map(tuple, corners)), 9, 9)
    draw.ellipse([15.5, 7, 25.5, 17], 1, 1)
    draw.rectangle([40.5, 30, 44, 36], 9, 9)
    draw.rectangle([19, 11, 21, 13], 0, 0)
    assert np.array_equal(objects.ids, expected)
    assert [(label.id, label.class_name) for label in objects.labels] == [(1, "dog"), (9, "cat")]


def test_a_roi_holds_the_pixels_whose_centres_are_inside(tmp_path):
    corners = np.random.default_rng(2).uniform(-5, 50, (9, 2)).astype(np.float32)
    ImagejRoi.frompoints(corners).tofile(tmp_path / "a.roi")
    centres = np.indices(SIZE)[::-1].reshape(2, -1).T + 0.5
    inside = points_in_poly(centres, corners).reshape(SIZE)
    assert np.array_equal(read_objects(tmp_path / "a.roi", PICTURE).ids, inside)


def test_ovals_and_rectangles_have_the_areas_that_imagej_measures(tmp_path):
    rois = [
        ImagejRoi(roitype=ROI_TYPE.OVAL, name="a", right=10, bottom=10, group=2),
        ImagejRoi(roitype=ROI_TYPE.RECT, name="b", left=40, right=50, top=-2, bottom=3),
        ImagejRoi(roitype=ROI_TYPE.LINE, name="c", x2=9, y2=9),
    ]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("__MACOSX/._a.roi", b"\0")
        for roi in rois:
            archive.writestr(f"{roi.name}.roi", roi.tobytes())
    objects = read_objects(tmp_path / "a.zip", PICTURE)
    assert np.bincount(objects.ids.ravel())[1:].tolist() == [80, 15]
    assert [(one.name, one.class_name) for one in objects.labels] == [("a", "Group 2"), ("b", None)]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_label_image_keeps_its_values(tmp_path, dtype):
    ids = np.kron(np.arange(256).reshape(16, 16), np.ones((5, 5))).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", ids)
    assert np.array_equal(read_objects(tmp_path / "a.tif", Picture(ids)).ids, ids)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([1], "neither COCO"),
        (coco({"size": [WIDTH, HEIGHT], "counts": "0"}), "rotated"),
        (coco({"size": SIZE, "counts": [5, 10**12]}), "add up"),
        (coco({"size": SIZE, "counts": "o" * 50}), "damaged"),
        (coco({"size": SIZE}), "has no 'counts'"),
        (coco(square(0, 1e30)), "coordinate"),
        (coco([square(0, 8000)[0] * 200]), "too long"),
        (coco(square(100, 110)), "none of its shapes"),
        ({"shapes": [], "imageHeight": 3, "imageWidth": 4}, "size is 4x3"),
        ({"shapes": [shape("circle", [[0, 0], [float("nan"), 0]])]}, "coordinate"),
        ({"shapes": [shape("mask", [[0, 0], [1, 1]]) | {"mask": "AAAA"}]}, "damaged"),
    ],
)
def test_refusals(read_json, document, message):
    with pytest.raises(InputError, match=f"a.json: .*{message}"):
        read_json(document)


@pytest.mark.parametrize("name", ["a.json", "a.zip", "a.roi", "a.png"])
def test_a_damaged_file_is_refused(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\3\4 not much")
    with pytest.raises(InputError, match=name):
        read_objects(tmp_path / name, PICTURE)
