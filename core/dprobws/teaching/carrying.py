"""The work on one frame of a film, from the frame before it and the user's corrections."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from dprobws.errors import InputError
from dprobws.image import Picture
from dprobws.labels import default_label
from dprobws.pipeline.solution import Variant
from dprobws.session.snapshot import Snapshot
from dprobws.session.state import State
from dprobws.teaching.examples import read_example
from dprobws.teaching.proposals import Corrections
from dprobws.teaching.tracking import carry_over
from dprobws.tiles import LabelTiles


def carried_state(snapshot: Snapshot, following: Picture, variant: Variant) -> State:
    """Seeds and labels for the next frame.

    An object that is lost keeps its label for this one frame, where the user can seed it again.
    """
    state, shape = snapshot.state, following.spatial_shape
    seeds, background, table = np.zeros(shape, np.int32), state.background, state.label_table
    if state.has_work:
        labels = snapshot.solve(variant).result.labels
        if background is None:
            with suppress(InputError):  # Cells that fill the picture have no background.
                found = read_example(snapshot).background
                background, labels = found.id, np.where(labels == 0, found.id, labels)
                if not state.is_used(found.id):
                    table = table.updated([found])
        seeds = carry_over(snapshot.picture, labels, following, background)
    kept = [label for label in table if label.background or state.is_used(label.id)]
    # Every object has seeds of its own, so links would only join separate ones.
    costs = replace(state.costs, boundary_map=None, link_similar=False)
    return State(LabelTiles.of(seeds), kept, costs, state.mu, pixel_size=state.pixel_size)


def with_corrections(carried: State, own: State, corrections: Corrections | None) -> State:
    """A key frame's work, with any changes that were made to earlier frames since.

    Objects that the user has corrected in this frame stay as they are. The others are as carried.
    """
    if corrections is None:
        return own
    proposed, seeds, incoming = corrections.proposed, own.seeds.read(), carried.seeds.read()
    # A label whose mark as the background was taken away here is an object like any other.
    inherited = carried.background or 0
    background = own.background or (0 if own.label_table.get(inherited) else inherited)
    offered = set(np.unique(proposed).tolist())
    corrected = {label.id for label in own.labels if own.is_used(label.id)} | corrections.deleted
    corrected -= {*corrections.untouched, background}
    is_corrected = np.isin(seeds, list(corrected))
    objects = own.reopened.overlaid(own.accepted).read()

    # An object that was added here, and later in an earlier frame too, is one and the same.
    marks = np.where(is_corrected, seeds, objects)
    known = {*offered, *corrected, background}
    meets = (marks > 0) & (incoming > 0)
    same = {
        id: earlier
        for id, earlier in np.unique([marks[meets], incoming[meets]], axis=1).T.tolist()
        if id not in carried.seeds and earlier not in known
    }
    # Two objects of this frame stay two, even if one earlier object covers both.
    same = {id: earlier for earlier, id in {earlier: id for id, earlier in same.items()}.items()}
    stays = is_corrected
    if background:
        stays = stays | ((seeds == background) != (proposed == background))
    incoming[np.isin(incoming, [*corrected, *same.values()]) | (objects > 0)] = 0
    merged = LabelTiles.of(np.where(stays, seeds, incoming)).relabelled(same)

    table = own.label_table
    # The frame keeps its own background, or its lack of one, and the labels that it shows.
    takes_background = not own.background and inherited in merged
    described = [
        replace(label, background=False, visible=True)
        if table.get(label.id)
        else replace(label, background=label.background and takes_background)
        for label in carried.labels
        if label.id not in corrections.deleted
        and table.get(label.id) in (None, default_label(label.id))
    ]
    gone = [id for id in corrections.untouched - {background} if not carried.label_table.get(id)]
    return own.changed(
        seeds=own.seeds if merged.equals(own.seeds) else merged,
        accepted=own.accepted.relabelled(same),
        reopened=own.reopened.relabelled(same),
        labels=table.updated(described, removed=[*gone, *same]).including(merged.ids()),
    )
