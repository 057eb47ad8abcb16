"""Edits of seeds and objects, each from one state to the next. They keep the rules of `State`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dprobws.boxes import padded
from dprobws.errors import InputError
from dprobws.labels import Label, default_label
from dprobws.session import checks
from dprobws.session.state import State
from dprobws.tiles import LabelTiles, Pixels

_STROKE_MARGIN = 64  # Pixels beyond an object's box to which a stroke across it is followed.


def with_label(state: State, label: Label) -> State:
    """Add a label, or replace the one of its id. A new background takes the mark from the old."""
    label = checks.label(label)
    if label.background and (label.id in state.accepted or label.id in state.reopened):
        raise InputError(f"“{label.name}” is an object, so it cannot be the background")
    return state.changed(labels=state.label_table.updated([label]))


def with_seeds(state: State, sets: Iterable[Pixels], id: int) -> State:
    """Paint seeds, or erase them with 0. Accepted objects take none and give none."""
    if id in state.accepted:
        return state
    labels = state.label_table.including([id])
    seeds = state.seeds.filled(_outside(sets, state.accepted), id)
    return state if seeds is state.seeds else replace(state, seeds=seeds, labels=labels)


def with_pixels(state: State, sets: Iterable[Pixels], id: int) -> State:
    """Add pixels to an accepted object, or to a new one. Other objects keep theirs."""
    labels = state.label_table.including([id])
    free = list(_outside(_outside(sets, state.accepted), state.reopened))
    accepted = state.accepted.filled(free, id)
    if accepted is state.accepted:
        return state
    return replace(state, accepted=accepted, seeds=state.seeds.filled(free, 0), labels=labels)


def without_pixels(state: State, sets: Iterable[Pixels], id: int) -> State:
    own = (Pixels(box, mask & (state.accepted.read(box) == id)) for box, mask in sets)
    return state.changed(accepted=state.accepted.filled(own, 0))


def without_holes(state: State, ids: Iterable[int]) -> State:
    """Smaller objects go first, so that a ring inside another gets its own hole."""
    from scipy.ndimage import binary_fill_holes

    holes = []
    for id in ids:
        for box, mask in state.accepted.pieces(id):
            filled = binary_fill_holes(mask)
            if (hole := filled & ~mask).any():
                holes.append((np.count_nonzero(filled), id, Pixels(box, hole)))
    for _, id, pixels in sorted(holes, key=lambda entry: entry[:2]):
        state = with_pixels(state, [pixels], id)
    return state


def accepting(state: State, id: int, region: Sequence[Pixels]) -> State:
    """Fix `region` as the label's object, in place of its seeds and of any stored outline."""
    return replace(
        state,
        seeds=state.seeds.without([id]).filled(region, 0),
        accepted=state.accepted.filled(region, id),
        reopened=state.reopened.without([id]).filled(region, 0),
    )


def without_corrections(state: State, id: int) -> State:
    """Erase the background strokes that cross a reopened object, except on other such objects."""
    from scipy import ndimage

    if id not in state.reopened or not state.background:
        return state
    erased = []
    for piece in state.reopened.pieces(id):
        box = padded(piece.box, _STROKE_MARGIN, state.seeds.shape)
        outlines, painted = state.reopened.read(box), state.seeds.read(box) == state.background
        every_way = np.ones((3,) * painted.ndim)
        crossing = ndimage.binary_propagation(painted & (outlines == id), every_way, painted)
        erased.append(Pixels(box, crossing & np.isin(outlines, (0, id))))
    return state.changed(seeds=state.seeds.filled(erased, 0))


def reopening(state: State, id: int) -> State:
    reopened = state.reopened.overlaid(state.accepted.only(id))
    return replace(state, accepted=state.accepted.without([id]), reopened=reopened)


def relabelling(state: State, new_ids: dict[int, int]) -> State:
    """Give these labels' seeds and objects to others, or (0) erase them; and drop the labels."""
    return state.changed(
        seeds=state.seeds.relabelled(new_ids),
        accepted=state.accepted.relabelled(new_ids),
        reopened=state.reopened.relabelled(new_ids),
        labels=state.label_table.updated(removed=new_ids),
    )


def splitting(
    state: State, id: int, region: Pixels, parts: NDArray[Any]
) -> tuple[State, list[int]]:
    """Divide an object into `parts`, numbered from 1 over its box. Also returns their ids."""
    whole, unused = state.label_table.get(id), state.label_table.unused_ids()
    assert whole
    ids = [id, *(next(unused) for _ in range(int(parts.max()) - 1))]
    labels = state.label_table.updated(
        replace(_renumbered(whole, new), colour=default_label(new).colour) for new in ids[1:]
    )
    accepted = state.accepted.written([(region, np.take([0, *ids], parts))])
    return replace(state, labels=labels, accepted=accepted), ids


def importing(state: State, objects: LabelTiles, described: Iterable[Label]) -> State:
    """Add accepted objects. They keep their ids and pixels, so the work in their way moves."""
    if not objects:
        return state
    ids, old = objects.ids(), state.label_table
    offers = {label.id: replace(checks.label(label), background=False) for label in described}
    labels = old.updated(offers.get(id) or default_label(id) for id in ids)
    state = replace(
        state,
        seeds=state.seeds.outside(objects),
        accepted=state.accepted.outside(objects),
        reopened=state.reopened.outside(objects),
    )
    in_the_way = [
        label for id in ids if (label := old.get(id)) and (label.background or state.is_used(id))
    ]
    new_ids = dict(zip((label.id for label in in_the_way), labels.unused_ids(), strict=False))
    state = relabelling(state, new_ids)
    labels = labels.updated(_renumbered(label, new_ids[label.id]) for label in in_the_way)
    return replace(state, labels=labels, accepted=state.accepted.overlaid(objects))


def check_objects(state: State, labels: Sequence[Label], accepted: bool = False) -> None:
    """Refuse the background and, if they must be `accepted`, labels that are not."""
    for label in labels:
        if label.background:
            raise InputError(f"“{label.name}” is the background, and not an object")
        if accepted and label.id not in state.accepted:
            raise InputError(f"“{label.name}” is not an accepted object: accept it first")


def _renumbered(label: Label, id: int) -> Label:
    """With another id, which a name that only stated the old one follows."""
    is_plain = label.name == default_label(label.id).name
    return replace(label, id=id, name=default_label(id).name if is_plain else label.name)


def _outside(sets: Iterable[Pixels], objects: LabelTiles) -> Iterator[Pixels]:
    for box, mask in sets:
        yield Pixels(box, mask & (objects.read(box) == 0) if objects else mask)
