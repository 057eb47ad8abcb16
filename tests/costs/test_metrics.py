"""Scores against their definitions."""

from collections import Counter
from itertools import combinations
from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dprobws import InputError, metrics

label_maps = arrays(np.int64, (4, 5), elements=st.sampled_from([0, 1, 2, 10**9]))
masks = arrays(bool, (4, 5))


@given(masks, masks, masks)
def test_iou_and_dice(found, truth, scored):
    a, b = (set(np.flatnonzero(mask & scored)) for mask in (found, truth))
    assert metrics.iou(found, truth, scored) == (len(a & b) / len(a | b) if a | b else 1)
    expected = 2 * len(a & b) / (len(a) + len(b)) if a | b else 1
    assert metrics.dice(found, truth, scored) == pytest.approx(expected)


@given(label_maps, label_maps, masks)
def test_label_ious(found, truth, scored):
    expected = {i: metrics.iou(found == i, truth == i, scored) for i in set(truth[scored])}
    assert metrics.label_ious(found, truth, scored) == expected


@given(label_maps, label_maps, masks)
def test_adapted_rand_error_counts_pairs(found, truth, scored):
    a, b = (
        {pair for pair in combinations(np.flatnonzero(scored), 2) if len({*ids.take(pair)}) == 1}
        for ids in (found, truth)
    )
    expected = 1 - 2 * len(a & b) / (len(a) + len(b)) if a | b else 0
    assert metrics.adapted_rand_error(found, truth, scored) == pytest.approx(expected)


@given(label_maps, label_maps, masks)
def test_variation_of_information_is_two_conditional_entropies(found, truth, scored):
    def entropy(*maps):
        counts = Counter(zip(*(ids[scored] for ids in maps), strict=True)).values()
        return -sum(count / sum(counts) * log2(count / sum(counts)) for count in counts)

    expected = entropy(found, truth) - entropy(truth), entropy(found, truth) - entropy(found)
    assert metrics.variation_of_information(found, truth, scored) == pytest.approx(
        expected, abs=1e-9
    )


def test_boundary_f_forgives_the_tolerance_and_unscored_pixels():
    columns = np.tile(np.arange(40), (10, 1))
    truth, shifted = columns >= 20, columns >= 24
    assert metrics.boundary_f(shifted, truth, tolerance=4) == 1
    assert metrics.boundary_f(shifted, truth, tolerance=2) == 0
    assert metrics.boundary_f(shifted, truth, np.abs(columns - 20) > 4, tolerance=1) == 1
    assert metrics.boundary_f(truth & (columns < 35), truth, tolerance=1) == pytest.approx(2 / 3)
    assert metrics.boundary_f(columns < 0, truth) == 0


def test_shapes_must_match():
    with pytest.raises(InputError, match="shape"):
        metrics.iou(np.ones((2, 3)), np.ones((3, 2)))
