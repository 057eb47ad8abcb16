"""Many objects of one kind: recognising them, outlining them, and being honest about it."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure
from skimage.graph import MCP_Geometric
from sklearn.metrics import roc_auc_score

from dprobws import CostSettings, Picture, Session, segment
from dprobws.blocks import shrink_seeds
from dprobws.costs.instances import recognise
from dprobws.costs.marks import Marks
from dprobws.costs.model import Seeding
from dprobws.costs.nearest_seeds import nearest_seeds
from dprobws.costs.seed_list import SeedList
from dprobws.features.pyramid import Features
from dprobws.metrics import iou
from dprobws.result import METHODS
from tests.costs.scenes import cells, curves, cut_out, mean_iou, mosaic, nuclei
from tests.costs.test_no_data import sample


def instance_weight(features, seeding):
    return recognise(features.coarse, seeding.on_coarse_grid(features)).weight


def weight(image, seeds, background=None):
    return instance_weight(Features(Picture(image)), Seeding(seeds, background))


def test_the_two_nearest_labels_agree_with_dijkstra():
    rng = np.random.default_rng(0)
    slowness = 1 + 3 * ndimage.gaussian_filter(rng.random((40, 50)), 2).astype(np.float32)
    seeds = np.zeros(slowness.shape, np.int32)
    seeds.flat[rng.choice(seeds.size, 12, replace=False)] = np.arange(12) % 5 + 1
    search = MCP_Geometric(slowness, sampling=(2, 1))
    expected = np.array([search.find_costs(np.argwhere(seeds == k))[0].copy() for k in range(1, 6)])
    found = nearest_seeds(seeds, slowness, (2, 1), 1e3, slowness, slowness, passes=4)
    assert found.distances == pytest.approx(np.sort(expected, 0)[:2], rel=1e-4)
    assert np.array_equal(found.labels, np.argsort(expected, 0)[:2] + 1)


@pytest.mark.parametrize("shape", [(40, 50), (1, 30), (30, 1), (9, 10, 11), (6, 1, 7)])
@pytest.mark.parametrize("share", [0, 0.2, 0.6, 1])
def test_marks_are_the_pieces_that_scikit_image_finds(shape, share):
    rng = np.random.default_rng(0)
    seeds = rng.choice([7, 7, 7, 3, 300], shape) * (rng.random(shape) < share)
    listed, pieces = SeedList.of(seeds), measure.label(seeds)
    marks, regions = Marks.of(listed), measure.regionprops(pieces)
    assert np.array_equal(marks.numbers + 1, pieces[seeds != 0])
    assert listed.ids[marks.ranks].tolist() == [seeds[*each.coords[0]] for each in regions]
    assert marks.centres.ravel() == pytest.approx(np.ravel([each.centroid for each in regions]))
    assert marks.radii() ** 2 == pytest.approx([each.coords.var(0).sum() for each in regions])


def test_instances_are_recognised_and_other_seeds_are_not():
    image, seeds, _ = nuclei()
    assert weight(image, seeds) == weight(image, seeds.clip(0, 2)) == 1
    assert weight(*cells()[:2]) == weight(*sample("coins")) == 1
    assert weight(*cut_out()[:2]) == weight(*mosaic(150)[:2]) == weight(*sample("coffee")) == 0


@pytest.mark.parametrize(("scene", "background"), [(nuclei, None), (nuclei, 99), (cells, None)])
def test_the_weight_rises_by_small_steps(scene, background):
    image, seeds, _ = scene()
    if background:
        seeds = seeds * (seeds > 1)
    weights = [weight(image, seeds * (seeds <= last), background) for last in range(2, 21)]
    # One nucleus among many is evidence enough, and one cell is not.
    assert weights[0] == pytest.approx(int(scene is nuclei), abs=0.01) and weights[-1] == 1
    assert np.abs(np.diff(weights)).max() < 0.4


@pytest.mark.parametrize("name", ["coffee", "astronaut"])
def test_a_click_on_a_photograph_has_no_weight(name):
    features = Features(Picture(sample(name)[0]))
    for y, x in np.random.default_rng(0).integers(0, 120, (30, 2)):
        seeds = np.zeros(features.coarse.shape, np.uint8)
        seeds[y, x] = 2
        assert instance_weight(features, Seeding(seeds, 1)) == 0


def test_the_weight_is_the_same_for_a_preview():
    image, seeds = sample("coins")
    seeds = seeds * np.isin(seeds, [*np.unique(seeds)[1:4], np.bincount(seeds[seeds > 0]).argmax()])
    features = Features(Picture(image))
    coarse = shrink_seeds(seeds, features.coarse_step)
    assert 0 < instance_weight(features, Seeding(coarse)) == weight(image, seeds) < 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("costs", "sign"), [("auto", 1), ("bright-objects", 1), ("dark-objects", -1)]
)
def test_a_background_without_seeds_takes_all_but_the_marked_objects(costs, sign, method):
    image, seeds, truth = nuclei()
    seeds, truth = np.where(seeds % 2, 0, seeds).astype(np.uint8), np.where(truth % 2, 300, truth)
    labels = segment(sign * image, seeds, method, costs, background=300).labels
    assert mean_iou(labels, truth) > 0.85
    assert iou(labels == 300, truth == 300) > 0.95


@pytest.mark.parametrize("costs", ["dark-boundaries", "gradient", "map"])
def test_it_takes_the_cells_that_have_no_seed(costs):
    _, seeds, truth = cells()
    image = (truth > 0) + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    chosen = [3, 7, 19]
    if costs == "map":
        costs = CostSettings(boundary_map=truth == 0)
    labels = segment(image, seeds * np.isin(seeds, chosen), costs=costs, background=50).labels
    assert mean_iou(labels, np.where(np.isin(truth, [0, *chosen]), truth, 50)) > 0.9


@pytest.mark.parametrize("fill", [0, 255, np.nan])
def test_coins_in_a_margin_are_as_without_it(fill):
    image, seeds = sample("coins")
    widths = [(size // 5,) * 2 for size in image.shape]
    padded = np.pad(image.astype(float), widths, constant_values=fill)
    usual, framed = (
        np.bincount(segment(*scene).labels.ravel())
        for scene in [(image, seeds), (padded, np.pad(seeds, widths))]
    )
    coins = usual < usual.max()
    assert framed[coins] == pytest.approx(usual[coins], rel=0.05)


def test_a_dot_on_a_dark_organelle_gives_its_cell():
    image, seeds, truth = cells(9, 20)
    large = np.s_[63:120, 63:120]
    radius = np.hypot(*(np.indices((57, 57)) - 28))
    noise = np.random.default_rng(0).normal(0, 0.1, radius.shape)
    image[large] = np.select([radius < 6, radius < 8], [0.4, 0.25], 0.7) + noise
    truth[large], seeds[large] = 100, 100 * (radius < 2)
    assert iou(segment(image, seeds).labels[truth > 0] == 100, truth[truth > 0] == 100) > 0.9


def test_a_background_dot_removes_the_object_under_it_and_no_other():
    image, seeds, truth = nuclei()
    costs = CostSettings(link_similar=True)
    kept = (seeds <= 6) * seeds.clip(0, 2)
    labels = segment(image, np.where(seeds == 14, 1, kept), costs=costs).labels
    assert np.mean(labels[truth == 14] == 1) > 0.95
    assert iou(labels == 2, (truth > 1) & (truth != 14)) > 0.85


def test_labels_that_split_a_clump_take_no_linked_objects():
    image, seeds, truth = nuclei()
    image[52:59, 33:55] = 0.7
    seeds = np.select([seeds == 13, seeds == 14], [3, 4], seeds * (seeds <= 2))
    labels = segment(image, seeds, costs=CostSettings(link_similar=True)).labels
    assert set(labels[(truth > 1) & (truth != 13) & (truth != 14)]) <= {1, 2}
    assert np.mean(labels[truth == 13] == 3) > 0.8 and np.mean(labels[truth == 14] == 4) > 0.8


def test_doubt_lies_where_the_errors_are():
    image, seeds, truth = nuclei()
    result = segment(image + np.random.default_rng(0).normal(0, 0.1, image.shape), seeds)
    wrong = result.labels != truth
    assert roc_auc_score(wrong.ravel(), -result.confidence.ravel()) > 0.88
    assert np.mean(result.confidence[wrong] > 0.99) < 0.2


def test_a_preview_of_hundreds_of_small_objects():
    image, seeds, truth = nuclei(20, 20, 25)
    preview = Session(image, seeds).preview().labels
    assert mean_iou(preview, truth) > 0.8


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("background", [None, 1])
def test_a_dot_follows_its_line_to_the_end(sign, method, background):
    image, seeds, truth = curves()
    if background:
        seeds = seeds * (seeds != background)
    labels = segment(sign * image, seeds, method, "thin-lines", background=background).labels
    assert np.mean(labels[truth == 2] == 2) > 0.9
    assert ndimage.distance_transform_edt(truth != 2)[labels == 2].max() < 8


def test_a_line_is_followed_in_a_preview_and_links_add_the_others():
    image, seeds, truth = curves()
    preview = Session(image, seeds, costs="thin-lines").preview().labels
    assert np.mean(preview[truth[::2, ::2] == 2] == 2) > 0.95
    linked = segment(image, seeds, costs=CostSettings("thin-lines", link_similar=True)).labels
    assert linked[210, 150] == linked[270, 150] == 2 != linked[240, 150]
