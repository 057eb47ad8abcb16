"""Names and classes inside a PNG or TIFF label image, where other programs pass over them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dprobws.io.labels.descriptions import extra_field
from dprobws.labels import Label, default_label

PNG_KEY = "dprobws labels"
TIFF_TAG = 65_117  # From 65,000 on, tags are free for private use.


def embedded_text(labels: Iterable[Label]) -> str | None:
    """None if there is nothing to say: no label has a class, or a name of its own."""
    named = [one for one in labels if one.class_name or one.name != default_label(one.id).name]
    return json.dumps({PNG_KEY: list(map(extra_field, named))}) if named else None


def read_embedded(path: Path) -> list[dict[str, Any]]:
    """The extra field of each label that `embedded_text` wrote."""
    from PIL import PngImagePlugin

    from dprobws.io.images.tiff_pages import noticing_damage, open_pages

    if not path.is_file():
        return []
    text = None
    with path.open("rb") as file:
        start = file.read(4)
        file.seek(0)
        if start == b"\x89PNG":
            text = PngImagePlugin.PngImageFile(file).info.get(PNG_KEY)
        elif start[:2] in (b"II", b"MM"):
            with noticing_damage(), open_pages(path) as tiff:
                text = tiff.pages.first.tags.valueof(TIFF_TAG)
    return json.loads(text)[PNG_KEY] if isinstance(text, str) and PNG_KEY in text else []
