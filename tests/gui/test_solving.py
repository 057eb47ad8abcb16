import math
import threading

import numpy as np
import pytest
from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtTest import QTest

import dprobws
from dprobws.errors import InputError
from dprobws.pipeline.solution import Solution
from dprobws.result import Result
from dprobws.runtime.progress import report
from dprobws.session.snapshot import Snapshot
from dprobws.views.renderer import Renderer
from dprobws.views.view import Scene, View, ViewKind
from tests.gui.user import PATIENCE, Button

CURRENT = ["", "", "", ""]


def assert_panels_equal_a_fresh_solve(user):
    user.settle()
    session, controller = user.session, user.controller
    assert user.badges == CURRENT
    for position, panel in enumerate(user.panels):
        view, solutions = controller.with_selection(panel.view), {}
        for variant in view.variants if session.seeds.any() else ():
            pixels, costs = session.picture.pixels, session.costs
            result = dprobws.segment(
                pixels,
                session.seeds,
                variant.method,
                costs,
                session.mu,
                None,
                session.state.background,
            )
            solutions[variant] = Solution(variant, result, 0.0)
        scene, viewport = Scene(session.state, solutions), panel.canvas.in_view()
        fresh = Renderer(session.picture).render(view, scene, viewport, controller.style)
        assert np.array_equal(user.frame(position), fresh), view


@pytest.fixture
def gate(monkeypatch):
    """Exact solves wait, cancellably, until it is set."""
    gate, solve = threading.Event(), Snapshot.solve

    def wait_and_solve(snapshot, variant):
        while not gate.wait(0.002):
            report("Waiting", 0.5)
        return solve(snapshot, variant)

    monkeypatch.setattr(Snapshot, "solve", wait_and_solve)
    return gate


@pytest.mark.parametrize("seed", range(3))
def test_after_random_edits_every_panel_equals_a_fresh_solve(seeded, seed):
    user, rng, sidebar = seeded, np.random.default_rng(seed), seeded.window.sidebar

    def stroke(**how):
        user.drag(*rng.integers(0, (56, 80), (3, 2)), panel=rng.integers(4), **how)

    def step(widget):
        QTest.keyClick(widget, (Qt.Key.Key_Up, Qt.Key.Key_Down)[rng.integers(2)])

    keys = [
        "1",
        "2",
        "3",
        "N",
        "X",
        "B",
        "B",
        "F",
        "]",
        "[",
        "H",
        "G",
        "O",
        "A",
        "P",
        "U",
        "S",
        "Del",
    ]
    edits = [
        *[stroke] * 4,
        *[lambda: user.keys(str(rng.choice(keys)))] * 3,
        lambda: stroke(button=Button.RightButton),
        lambda: user.keys(str(rng.choice(["Ctrl+Z", "Ctrl+Z", "Ctrl+Y"]))),
        lambda: step(sidebar.settings.mu.track),
        lambda: step(rng.choice([sidebar.settings.preset, sidebar.expert.levels])),
        lambda: step(sidebar.expert.direction.track),
    ]
    for _ in range(3):
        for _ in range(20):
            rng.choice(edits)()
            QTest.qWait(int(rng.integers(4)))
        assert_panels_equal_a_fresh_solve(user)


def test_panels_follow_the_brush_with_previews_that_are_marked(seeded):
    before = seeded.frame(3)
    seeded.keys("N")
    seeded.press((36, 58))
    seeded.settle()
    assert seeded.badges == ["Preview"] * 4
    assert not np.array_equal(seeded.frame(3)[30, 58], before[30, 58])
    seeded.release((36, 58))
    assert_panels_equal_a_fresh_solve(seeded)


def test_moving_mu_solves_only_dprobws_and_ends_at_the_power_watershed(seeded):
    solver, track = seeded.controller.solver, seeded.window.sidebar.settings.mu.track
    before = solver.solutions()
    QTest.keyClick(track, Qt.Key.Key_End)
    seeded.settle()
    after = solver.solutions()
    assert seeded.session.mu == math.inf
    assert after[0] is not before[0] and after[1:] == before[1:]
    assert np.array_equal(after[0].result.labels, after[1].result.labels)


def test_one_label_s_map_among_many_is_solved_before_it_is_drawn(seeded, monkeypatch):
    seeded.keys("C")
    for column in range(10, 70, 10):
        seeded.drag((5, column))
    seeded.settle()
    release, probability = threading.Event(), Result.probability

    def slow(result, label):
        release.wait(PATIENCE)
        return probability(result, label)

    monkeypatch.setattr(Result, "probability", slow)
    seeded.window.grid.set_view(seeded.panels[1], View(ViewKind.LABEL_PROBABILITY))
    seeded.wait_for(lambda: seeded.badges[:2] == ["", "Solving…"])
    seeded.wait_for(lambda: not seeded.controller.render_worker.busy)
    release.set()
    assert_panels_equal_a_fresh_solve(seeded)


def test_a_drag_of_the_mu_slider_is_one_undo_step(seeded):
    track, first = seeded.window.sidebar.settings.mu.track, seeded.session.mu
    x = 7 + (track.width() - 14) * track.value() // track.maximum()
    QTest.mousePress(track, Button.LeftButton, pos=QPoint(x, track.height() // 2))
    for shift in 10, 20, 30:
        QTest.mouseMove(track, QPoint(x + shift, track.height() // 2))
    QTest.mouseRelease(track, Button.LeftButton)
    assert seeded.session.mu > 2 * first
    seeded.keys("Ctrl+Z")
    assert seeded.session.mu == first


def test_with_live_off_solutions_are_marked_until_asked_for(seeded):
    seeded.keys("L")
    seeded.drag((36, 58))
    seeded.settle()
    assert seeded.badges == ["Out of date"] * 4
    assert not seeded.controller.solver.solutions()
    seeded.keys("F5")
    assert_panels_equal_a_fresh_solve(seeded)


def test_a_long_solve_shows_progress_and_can_be_cancelled(seeded, gate):
    seeded.drag((36, 58))
    seeded.wait_for(seeded.window.status.waiting.isVisible)
    assert "" not in seeded.badges
    seeded.keys("Ctrl+.")
    seeded.settle()
    assert seeded.badges == ["Out of date"] * 4
    gate.set()
    seeded.drag((5, 5))
    assert_panels_equal_a_fresh_solve(seeded)


def test_undo_works_during_a_solve(seeded, gate):
    seeded.drag((36, 58))
    seeded.keys("Ctrl+Z")
    gate.set()
    assert_panels_equal_a_fresh_solve(seeded)
    assert not seeded.session.seeds[36, 58]


@pytest.mark.parametrize("error", [InputError("too large"), ZeroDivisionError("too large")])
def test_a_failed_solve_is_reported_once_and_the_work_goes_on(seeded, monkeypatch, error):
    def fail(snapshot, variant):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(Snapshot, "solve", fail)
        seeded.drag((36, 58))
        seeded.settle()
        assert "too large" in seeded.read_error().lower()
        assert seeded.badges == ["Failed"] * 4
    seeded.drag((5, 5))
    assert_panels_equal_a_fresh_solve(seeded)


def test_the_settings_reach_the_solver(seeded):
    sidebar = seeded.window.sidebar
    sidebar.folds[0].trigger()
    seeded.choose(sidebar.settings.preset, "Bright objects")
    seeded.choose(sidebar.expert.neighbours, "8")
    seeded.click(sidebar.settings.link)
    seeded.click(sidebar.expert.channels[1])
    costs = seeded.session.costs
    chosen = costs.preset, costs.neighbours, costs.link_similar, costs.channels
    assert chosen == ("bright-objects", 8, True, (0, 2))
    assert_panels_equal_a_fresh_solve(seeded)
