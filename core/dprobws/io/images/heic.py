"""HEIC, through pillow-heif. Its images are series, the primary one first."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray

from dprobws.io.images.image_file import ImageFile, Index, check_series
from dprobws.io.images.integrity import check_heif_end
from dprobws.io.images.pillow import is_lossy_heif


@contextmanager
def open_heic(path: Path, series: int) -> Iterator[ImageFile]:
    """The decoder turns the image upright, and stretches 10 and 12 bits to 16."""
    check_heif_end(path)
    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    images = sorted(file, key=lambda image: not image.info["primary"])
    check_series(series, len(images))
    image = images[series]
    bands, _, depth = image.mode.partition(";")
    shape = (*image.size[::-1], len(bands))

    def load(index: Index) -> NDArray[Any]:
        values = np.asarray(image).reshape(shape)
        if image.premultiplied_alpha:
            alpha, full = values[..., -1:], np.iinfo(values.dtype).max
            colours = np.minimum(np.rint(values[..., :-1] / np.maximum(alpha, 1) * full), full)
            values = np.concatenate([colours.astype(values.dtype), alpha], axis=-1)
        return values[index]

    yield ImageFile(
        shape,
        "YXS",
        np.dtype(np.uint16 if depth else np.uint8),
        load,
        series=len(images),
        has_alpha=image.has_alpha,
        icc_profile=image.info.get("icc_profile"),
        lossy=is_lossy_heif(path),
    )
