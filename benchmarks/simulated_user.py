"""What a simulated user's corrections do: how many are needed, and how often they do harm.

    python -m benchmarks.simulated_user DATA [--only safety where_next]

A correction is a dot of radius 3 with the true label. `benchmarks/scores.py` defines the harms.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.image_sets import Case, print_header, print_row, read_cases
from benchmarks.peers import Array
from benchmarks.scores import deepest_error, sets_back, spoils, with_dot
from dprobws import Session
from dprobws.analysis.where_next import doubtful_regions
from dprobws.result import METHODS

CORRECTIONS = 5
GOAL, MOST_LOOKS = 0.9, 20

Pixel = tuple[int, ...]


def corrected(session: Session, case: Case, point: Pixel) -> Array:
    session.import_seeds(with_dot(session.seeds, case.truth, point))
    return session.result().labels


def print_safety(data: Path) -> None:
    """The user corrects the largest error."""
    print_header("", "IoU", f"After {CORRECTIONS} corrections", "Set back", "Spoil")
    for name in "outdoors", "scenes":
        scores, harms = [], []
        for case in read_cases(data, name):
            session = Session(case.image, case.seeds)
            first = before = session.result().labels
            for _ in range(CORRECTIONS):
                if point := deepest_error(before, case.truth):
                    after = corrected(session, case, point)
                    harms.append(
                        (sets_back(case, before, after), spoils(case, before, after, point))
                    )
                    before = after
            scores.append((case.score(first), case.score(before)))
        counts = (f"{count} of {len(harms)}" for count in np.sum(harms, 0))
        print_row(name, *(f"{mean:.3f}" for mean in np.mean(scores, 0)), *counts)


def follow_where_next(session: Session, case: Case) -> tuple[Pixel | None, int]:
    """The deepest error in the first suggested region that has one, and the looks that it took."""
    results = [session.result(method) for method in METHODS]
    regions = doubtful_regions(results)
    for looks, region in enumerate(regions, 1):
        truth = np.zeros_like(case.truth)
        truth[region.box] = case.truth[region.box]
        if point := deepest_error(results[0].labels, truth):
            return point, looks
    return None, MOST_LOOKS


def follow_largest_error(session: Session, case: Case) -> tuple[Pixel | None, int]:
    return deepest_error(session.result().labels, case.truth), 1


def effort(case: Case, choose: Callable[[Session, Case], tuple[Pixel | None, int]]) -> Array:
    """Dots and looks until the goal or the limit, and the IoU then."""
    session, dots, looks = Session(case.image, case.seeds), 0, 0
    labels = session.result().labels
    while case.score(labels) < GOAL and looks < MOST_LOOKS:
        point, taken = choose(session, case)
        looks += taken
        if point:
            labels, dots = corrected(session, case, point), dots + 1
    return np.array([dots, min(looks, MOST_LOOKS), case.score(labels) >= GOAL, case.score(labels)])


def print_where_next(data: Path) -> None:
    """A user who corrects only where the app points, beside one who knows the largest error."""
    print_header("", "Corrects", "Dots", "Looks", f"Reach {GOAL}", "IoU at the end")
    for name in "photos, sparse", "outdoors":
        for title, choose in (
            ("Where next?", follow_where_next),
            ("Largest error", follow_largest_error),
        ):
            runs = np.array([effort(case, choose) for case in read_cases(data, name)])
            dots, looks, reached, score = runs.mean(0)
            print_row(name, title, f"{dots:.1f}", f"{looks:.1f}", f"{reached:.0%}", f"{score:.3f}")


def main() -> None:
    parts = {"safety": print_safety, "where_next": print_where_next}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with photos/, outdoors/ and scenes/")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments.data)


if __name__ == "__main__":
    main()
