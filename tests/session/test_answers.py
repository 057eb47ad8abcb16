import math
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dprobws import InputError, Picture, Plane, Session, segment
from dprobws.blocks import shrink_seeds
from dprobws.costs.auto import Auto
from dprobws.costs.settings import CostSettings
from dprobws.errors import Cancelled
from dprobws.features.level import Level
from dprobws.features.pyramid import Features
from dprobws.pipeline.coarse_seeds import CoarseSeeds
from dprobws.pipeline.solution import DIRECTED, Variant
from dprobws.result import METHODS
from dprobws.runtime.progress import watching


def assert_same(result, expected):
    assert np.array_equal(result.labels, expected.labels)
    assert np.array_equal(result.probabilities, expected.probabilities)


@pytest.mark.parametrize("method", METHODS)
def test_the_result_is_that_of_segment_whatever_came_before(session, image, method):
    session.result(method)
    session.paint([(120, 10), (120, 60)], 3, 5)
    session.preview(method)
    session.set_mu(math.inf)
    session.result(method)
    session.undo()
    session.set_mu(2.5)
    session.paint([(120, 30)], 0, 8)
    session.preview(method)
    assert_same(session.result(method), segment(image, session.seeds, method, mu=2.5))


def test_the_undirected_twin_has_no_direction(session, image):
    expected = segment(image, session.seeds, costs=CostSettings(direction=0))
    assert_same(session.result(directed=False), expected)


def test_the_session_and_its_snapshots_keep_their_own_data(image):
    expected_image = image.copy()
    session = Session(image)
    session.paint([(70, 70)], 1, 2)
    session.paint([(3, 3)], 2, 2)
    snapshot, seeds = session.snapshot(), session.seeds.copy()
    image[:] = 0
    session.paint([(0, 0), (139, 149)], 3, 40)
    assert_same(snapshot.solve(Variant()).result, segment(expected_image, seeds))
    with pytest.raises(ValueError, match="read-only"):
        session.seeds[0, 0] = 1


def test_each_piece_of_work_is_done_once(session, monkeypatch):
    calls = Counter()

    def count(owner, name):
        original = getattr(owner, name)

        def counted(self, *args):
            calls[f"{owner.__name__}.{name}"] += 1
            return original(self, *args)

        monkeypatch.setattr(owner, name, counted)

    def solve_all():
        return [session.result(method) for method in METHODS]

    count(Features, "__init__")
    count(Auto, "fit")
    first = solve_all()
    session.rename_label(1, "disc")
    session.recolour_label(1, "#ffffff")
    session.set_truth(session.seeds)
    assert solve_all() == first
    session.set_mu(4)
    assert [a is b for a, b in zip(solve_all(), first, strict=True)] == [False, True, True]
    assert calls == {"Features.__init__": 1, "Auto.fit": 1}
    session.set_costs(CostSettings(direction=0.5, levels=9))
    assert solve_all()[0] is not first[0]
    session.result(directed=False)
    assert calls == {"Features.__init__": 1, "Auto.fit": 1}
    session.paint([(130, 5)], 2, 2)
    solve_all()
    assert calls == {"Features.__init__": 1, "Auto.fit": 2}


def test_threads_solve_old_snapshots_while_painting_goes_on(session, image):
    with ThreadPoolExecutor(3) as pool:
        jobs = []
        for turn, variant in enumerate(2 * DIRECTED):
            session.paint([(120, 10 + 15 * turn)], 2 + turn % 2, 3)
            snapshot = session.snapshot()
            preview = pool.submit(snapshot.preview, variant)
            jobs.append((snapshot, variant, preview, pool.submit(snapshot.solve, variant)))
    for snapshot, variant, preview, exact in jobs:
        assert preview.result().is_preview
        assert_same(exact.result().result, segment(image, snapshot.seeds, variant.method))


def test_a_preview_and_a_solve_that_race_share_one_coarse_grid(image, monkeypatch):
    features, shrunk = Features(Picture(np.tile(image, (2, 2)))), Level.shrunk
    both_building = threading.Barrier(2, timeout=60)

    def shrink_together(level, steps):
        both_building.wait()
        return shrunk(level, steps)

    monkeypatch.setattr(Level, "shrunk", shrink_together)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: features.coarse, range(2))
    assert first is second is features.coarse


def test_a_cancelled_solve_can_be_repeated(session, image):
    def cancel(stage, fraction):
        raise Cancelled

    with watching(cancel), pytest.raises(Cancelled):
        session.result()
    assert_same(session.result(), segment(image, session.seeds))


def test_without_seeds_there_is_a_message(image):
    session = Session(image)
    session.snapshot().prepare()
    for ask in session.result, session.preview:
        with pytest.raises(InputError, match="no seeds"):
            ask()


@pytest.mark.parametrize(("shape", "step"), [((300, 270), 7), ((300, 270), 1), ((40, 70, 50), 3)])
def test_small_seeds_kept_up_equal_those_made_afresh(shape, step):
    session = Session(np.zeros(shape, np.uint8), volume=len(shape) == 3)
    small, rng = CoarseSeeds(shape), np.random.default_rng(1)
    for turn in range(25):
        plane = Plane(turn % 3, rng.integers(40)) if len(shape) == 3 else None
        session.paint(rng.uniform(0, max(shape), (2, 2)), rng.integers(4), turn % 9, plane)
        if turn % 5 == 4:
            session.undo()
        assert np.array_equal(
            small.of(session.state.seeds, step), shrink_seeds(session.seeds, step)
        )


def test_a_preview_is_small_keeps_one_pixel_seeds_and_resembles_the_result(image):
    session = Session(np.kron(image, np.ones((4, 4), np.uint8)))
    session.paint([(260, 240), (300, 320)], 1, 0)
    session.paint([(20, 20), (20, 560), (520, 560)], 2, 0)
    preview = session.snapshot().preview(Variant())
    assert preview.step > 1
    exact = session.result().labels[:: preview.step, :: preview.step]
    assert np.mean(preview.result.labels == exact) > 0.97
    session.paint([(501, 33)], 3, 0)
    assert session.preview().labels[501 // preview.step, 33 // preview.step] == 3


@pytest.fixture
def ball():
    inside = np.linalg.norm(np.indices((20, 24, 28)) - 11.0, axis=0) < 7
    pixels = inside + np.random.default_rng(0).normal(0, 0.05, inside.shape)
    session = Session(pixels, spacing=(2, 1, 1))
    session.paint([(11, 9, 9), (11, 13, 13)], 1, 1)
    session.paint([(11, 1, 1), (11, 1, 26), (11, 22, 26)], 2, 1)
    return session, inside


def test_a_volume_is_solved_with_its_spacing(ball):
    session, _ = ball
    expected = segment(session.picture.pixels, session.seeds, "forest", spacing=(2, 1, 1))
    assert session.result("forest").forest_cost == expected.forest_cost


@pytest.mark.parametrize(
    "plane", [Plane(0, 11), Plane(0, 7), Plane(0, 0), Plane(1, 8), Plane(2, 15)]
)
def test_a_slice_preview_heeds_seeds_on_other_slices(ball, plane):
    session, inside = ball
    preview = session.preview(plane=plane)
    assert np.mean((preview.labels == 1) == inside.take(plane.position, plane.axis)) > 0.97
