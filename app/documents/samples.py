"""The pictures that come with the program, with starter seeds."""

import json
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from dprobws.core.costs.settings import resolve_costs
from dprobws.core.editing.session import Session
from dprobws.core.editing.state import State
from dprobws.core.editing.tiles import SeedTiles
from dprobws.core.files.images import read_image
from dprobws.core.files.masks import read_labels
from dprobws.core.labels import Label

_FOLDER = Path(str(files("dprobws.sample_images")))


@cache
def samples() -> dict[str, dict[str, Any]]:
    """By name, with the one for a first launch first."""
    return json.loads((_FOLDER / "samples.json").read_text(encoding="utf-8"))


def sample_session(name: str) -> Session:
    sample = samples()[name]
    # With no path, nothing suggests saving into the installation.
    picture = replace(read_image(_FOLDER / f"{name}.png"), path=None)
    seeds = SeedTiles.of(read_labels(_FOLDER / f"{name}-seeds.png"))
    labels = tuple(Label(**label) for label in sample["labels"])
    return Session.from_state(picture, State(seeds, labels, resolve_costs(sample["costs"])))
