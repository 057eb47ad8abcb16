import numpy as np
import pytest

from dprobws_app.gui.documents.samples import sample_session, samples


@pytest.mark.parametrize("name", samples())
def test_every_label_of_a_sample_has_seeds(name):
    session = sample_session(name)
    assert np.unique(session.seeds).tolist() == [0, *(label.id for label in session.labels)]


def test_direction_decides_the_spiral():
    session = sample_session("direction")
    rows, columns = np.indices((400, 400)) - 199.5
    radius = np.hypot(rows, columns)
    arms = np.where(np.cos(np.arctan2(rows, columns) - radius / 22) < 0, 1, 2)
    bright = session.picture.pixels > 160
    directed, undirected = (
        np.mean((session.result(directed=way).labels == arms)[bright]) for way in (True, False)
    )
    assert directed > 0.98 and undirected < 0.7


@pytest.mark.parametrize("name", samples())
def test_a_sample_previews_without_a_marked_background(name):
    """Among the nuclei, a short batch of tiles follows one with probabilities that round past 1."""
    session = sample_session(name)
    session.set_background(None)
    assert set(np.unique(session.preview().labels)) <= {label.id for label in session.labels}
