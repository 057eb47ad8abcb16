"""Find the rest, as an edit of a session: it adds the seeds and labels, and heeds corrections."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dprobws.datasets.progress import Progress
from dprobws.labels import Label, class_of, default_label
from dprobws.pipeline.solution import Variant
from dprobws.session.folder import Folder
from dprobws.session.session import Session
from dprobws.session.snapshot import Snapshot
from dprobws.session.state import State
from dprobws.teaching.examples import Example, read_example, require_whole
from dprobws.teaching.proposals import Corrections, ProposalLog
from dprobws.teaching.rest import find_rest
from dprobws.teaching.training import MOST_LEFT_OUT, teach_examples
from dprobws.tiles import LabelTiles

TITLE = "Find the rest"


class Completion(NamedTuple):
    """How many objects are new, how many earlier finds were dropped, and how many there are."""

    added: int
    dropped: int
    total: int


def add_the_rest(session: Session, found: ProposalLog, given: ProposalLog) -> Completion:
    """Seed every other object like the marked ones, each with a label of its own, in one step.

    Earlier finds that the user has not touched are made afresh, and keep their ids. Proposed
    objects that the user has deleted become background seeds, so they teach what is no object.
    """
    require_whole(session.snapshot())
    before, first_id = session.state, session.next_label_id
    earlier = found.corrections(before)
    with session.one_step(TITLE):
        # Links would make unseeded objects part of the seeded ones.
        session.set_costs(replace(session.costs, link_similar=False))
        _reject_deleted(session, [each for each in (earlier, given.corrections(before)) if each])
        withdrawn = _withdraw(session, earlier) if earlier else {}
        example = read_example(session.snapshot())
        retired = example.background.id, *(earlier.deleted if earlier else ())
        first_id = max(first_id, max(retired) + 1)
        proposal = teach_examples([example]).propose(
            session.picture, first_id=first_id, around=example.seeds
        )
        own, labels = _one_label_per_object(session.state, example, first_id)
        next_id = max([first_id - 1, *(label.id for label in labels)]) + 1
        new_ids = np.arange(first_id + len(proposal.objects), dtype=np.int32)
        added = 0
        for each in proposal.objects:
            old = withdrawn.pop(int(earlier.proposed[each.centre]), None) if earlier else None
            label = old or default_label(next_id + added)
            added += old is None
            new_ids[each.id] = label.id
            labels.append(replace(label, class_name=class_of(each.like)))
        proposed = new_ids[proposal.seeds]
        for label in (proposal.background, *labels):
            session.set_label(label)
        session.delete_labels(withdrawn)
        session.import_seeds(np.where(proposed > 0, proposed, own))
    found.add(LabelTiles.of(proposed))
    areas = {proposal.background.id, *(label.id for label in example.areas)}
    total = sum(
        session.state.is_used(label.id) for label in session.labels if label.id not in areas
    )
    return Completion(added, len(withdrawn), total)


def is_partly_marked(snapshot: Snapshot) -> bool:
    """Whether only some objects of a taught image are marked, so that its count would be too low.

    That is never so if it is marked done, or if its seeds come from a proposal: then the user has
    left the others out on purpose.
    """
    picture, state = snapshot.picture, snapshot.state
    if snapshot.in_regions or state.costs.link_similar:
        return False
    if picture.path and Progress(Folder(picture.path.parent)).is_done(picture.path):
        return False
    logs = ProposalLog(picture, "found"), ProposalLog(picture, "given")
    if any(log.corrections(state) for log in logs):
        return False
    marked = sum(state.is_used(label.id) for label in state.labels if not label.background)
    return len(find_rest(snapshot).objects) > MOST_LEFT_OUT * marked


def with_the_rest(snapshot: Snapshot) -> Snapshot:
    """A taught image as it is counted: with the rest, if it is partly marked. Nothing is saved."""
    if not is_partly_marked(snapshot):
        return snapshot
    session = Session.from_state(snapshot.picture, snapshot.state, snapshot.source)
    unsaved = replace(snapshot.picture, path=None)
    add_the_rest(session, ProposalLog(unsaved, "found"), ProposalLog(unsaved, "given"))
    return session.snapshot()


def _reject_deleted(session: Session, corrections: list[Corrections]) -> None:
    """An object that a neighbour has taken over was a part of that, and is no background."""
    background = session.state.background
    if background is None or not any(each.deleted for each in corrections):
        return
    seeds = session.seeds.copy()
    is_free = (session.snapshot().solve(Variant()).result.labels == background) & (seeds == 0)
    for each in corrections:
        places = np.where(np.isin(each.proposed, list(each.deleted)), each.proposed, 0)
        ids = np.unique(places[places > 0])
        rejected = ids[ndimage.mean(is_free, places, ids) > 0.5] if len(ids) else ids
        seeds[np.isin(places, rejected) & is_free] = background
    session.import_seeds(seeds)


def _withdraw(session: Session, earlier: Corrections) -> dict[int, Label]:
    """Erase the untouched seeds of an earlier find, and return the labels that are left empty."""
    state, seeds = session.state, session.seeds
    own = [label for label in state.labels if label.id not in earlier.untouched]
    own = [label for label in own if state.is_used(label.id) and not label.background]
    if not own:  # The found objects are then the only examples, so they stay.
        return {}
    classes = {None, *(label.class_name or label.name for label in own)}
    withdrawn = {
        label.id: label
        for label in map(session.label, earlier.untouched - {state.background})
        if label.name == default_label(label.id).name and label.class_name in classes
    }
    is_proposed = np.isin(seeds, [*withdrawn, state.background or 0]) & (seeds == earlier.proposed)
    session.import_seeds(np.where(is_proposed, 0, seeds))
    return withdrawn


def _one_label_per_object(
    state: State, example: Example, first_id: int
) -> tuple[NDArray[np.int32], list[Label]]:
    """The seeds, after giving a label to each object that shared one; and the objects' labels."""
    seeds, labels, seen, id = state.seeds.read(), [], Counter[int](), first_id
    boxes = ndimage.find_objects(example.objects)
    for number, (label, box) in enumerate(zip(example.object_labels, boxes, strict=False), 1):
        seen[label.id] += 1
        if seen[label.id] == 1:
            labels.append(replace(label, class_name=class_of(label)))
        elif box and label.id not in state.accepted and label.id not in state.reopened:
            seeds[box][(example.objects[box] == number) & (seeds[box] == label.id)] = id
            labels.append(replace(default_label(id), class_name=class_of(label)))
            id += 1
    return seeds, labels
