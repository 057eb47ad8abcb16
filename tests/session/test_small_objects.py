"""Previews of many small objects, for which the coarse grid is too coarse."""

import numpy as np
import pytest

from dprobws import PRESETS, CostSettings, Session
from dprobws.blocks import repeat_blocks
from dprobws.pipeline.solution import Variant
from dprobws.result import METHODS
from tests.costs.scenes import cells, cut_out, nuclei


def agreement(session, **options):
    preview, labels = session.snapshot().preview(Variant(), **options), session.result().labels
    return np.mean(repeat_blocks(preview.result.labels, [preview.step] * 2, labels.shape) == labels)


@pytest.mark.parametrize("scene", [nuclei(15, 19, 23), cells(16, 23)], ids=["nuclei", "cells"])
def test_nearly_all_pixels_have_their_final_label(scene):
    session = Session(*scene[:2])
    assert agreement(session, coarse=True) < 0.97 < agreement(session)


def test_strokes_on_a_photograph_stay_on_the_coarse_grid():
    image, seeds, _ = cut_out((400, 400))
    seeds[380, 5::10] = 2
    assert Session(image, seeds).preview().shape == (134, 134)


@pytest.mark.parametrize("method", METHODS)
def test_an_upsampled_preview_is_consistent_and_keeps_seeds_and_objects(method):
    image, seeds, _ = nuclei(9, 9, 43)
    session = Session(image, seeds)
    session.accept(2), session.accept(3)
    preview, accepted = session.preview(method), np.isin(session.result().labels, [2, 3])
    assert np.array_equal(preview.labels[seeds > 0], seeds[seeds > 0])
    assert np.array_equal(np.isin(preview.labels, [2, 3]), accepted)
    assert preview.probabilities.max(0) == pytest.approx(preview.confidence, abs=1e-5)
    assert preview.probability(9)[preview.labels == 9].min() > 0.2


@pytest.mark.parametrize("link_similar", [False, True])
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_previews_many_objects(preset, link_similar):
    image, seeds, _ = nuclei(9, 9, 43)
    session = Session(image, seeds, costs=CostSettings(preset, link_similar=link_similar))
    assert np.array_equal(np.unique(session.preview("forest").labels), np.arange(1, 83))
