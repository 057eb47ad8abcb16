"""What the jobs that go through a folder share."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dprobws.errors import ConvergenceError, InputError, without_options
from dprobws.pipeline.solution import Variant
from dprobws.session.saved_results import VARIANTS
from dprobws.session.snapshot import Snapshot

IMAGE_FAILURES = (InputError, ConvergenceError, MemoryError, ImportError)
"""What one image may raise without stopping the others."""


def cause_of(error: Exception, image: Path) -> str:
    """One line that names a file."""
    text = without_options(error) or "there is not enough memory for it"
    return text if text.startswith(str(image.parent)) else f"{image}: {text}"


def shown_variant(snapshot: Snapshot) -> Variant:
    """The first variant whose labels were saved or solved, which the user has therefore seen."""
    known = snapshot.exact_labels()
    return next((variant for variant in VARIANTS if variant in known), VARIANTS[0])


def output_names(sources: Sequence[Path]) -> list[str]:
    """Stems; where those clash, whole names; and where even those do, numbered names."""
    stems = Counter(name_key(source.stem) for source in sources)
    names, taken = [], set()
    for source in sources:
        name = base = source.stem if stems[name_key(source.stem)] == 1 else source.name
        repeats = 1
        while name_key(name) in taken:
            repeats += 1
            name = f"{base}~{repeats}"
        taken.add(name_key(name))
        names.append(name)
    return names


def name_key(name: str) -> str:
    """File systems differ on case, and on how they store an accent."""
    return unicodedata.normalize("NFC", name).casefold()
