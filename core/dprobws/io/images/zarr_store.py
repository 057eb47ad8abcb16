"""Opening the arrays of a Zarr folder without leaving it, and without codecs that run code."""

import json
import math
from pathlib import Path, PureWindowsPath
from typing import Any

import zarr
from numpy.typing import NDArray
from zarr.storage import LocalStore

from dprobws.errors import InputError
from dprobws.io.images.image_file import Index, StoredLevel, box_of, chunks_in
from dprobws.io.images.levels import chunked_level
from dprobws.io.images.zarr_codecs import check_codecs, most_bytes, with_capped_codecs

_MAX_METADATA_BYTES = 2**24
_IDENTIFYING_CHUNKS = 31


class Store:
    """A folder in version 2 or 3 of Zarr. Its nodes are named by paths from its root."""

    def __init__(self, folder: Path) -> None:
        self.root = folder.resolve()

    def attributes(self, node: str) -> dict[str, Any]:
        """A group's OME metadata, which version 0.5 keeps under "ome"."""
        found = self._json(node, "zarr.json").get("attributes") or self._json(node, ".zattrs")
        return found.get("ome", found)

    def is_array(self, node: str) -> bool:
        return "shape" in (self._json(node, "zarr.json") or self._json(node, ".zarray"))

    def array(self, node: str) -> Any:
        newer = self._json(node, "zarr.json")
        metadata = newer or self._json(node, ".zarray")
        if "shape" not in metadata:
            raise InputError(f"part of it is missing: there is no array at {node!r:.80}")
        self._json(node, ".zattrs")  # Zarr reads it, so it too must pass the checks.
        check_codecs(metadata)
        store = LocalStore(self._inside(node), read_only=True)
        return with_capped_codecs(zarr.open_array(store, mode="r", zarr_format=3 if newer else 2))

    def level(self, node: str, array: Any) -> StoredLevel:
        stored = array.shards or array.chunks

        def read(index: Index) -> NDArray[Any]:
            for place in chunks_in(box_of(array.shape, index)[0], stored):
                path = self._file(node, array.metadata.encode_chunk_key(place))
                if path and path.stat().st_size > most_bytes(stored):
                    raise InputError(f"it is damaged: the chunk at {place} is far too long")
            return array[index]

        return chunked_level(array.shape, array.dtype, array.chunks, read)

    def sample_of_files(self, node: str, array: Any) -> tuple[Path, ...]:
        """The array's metadata and evenly spaced chunks, found without listing them all."""
        sizes = zip(array.shape, array.shards or array.chunks, strict=True)
        counts = [math.ceil(length / size) for length, size in sizes]
        names = ["zarr.json", ".zarray"]
        for step in range(_IDENTIFYING_CHUNKS if all(counts) else 0):
            number, place = (math.prod(counts) - 1) * step // (_IDENTIFYING_CHUNKS - 1), []
            for count in reversed(counts):
                number, position = divmod(number, count)
                place.append(position)
            names.append(array.metadata.encode_chunk_key(tuple(place[::-1])))
        return tuple(filter(None, (self._file(node, name) for name in dict.fromkeys(names))))

    def _inside(self, *parts: str) -> Path:
        # Checked as text first, since on Windows resolving a name can reach another computer.
        if not any(PureWindowsPath(part).anchor for part in parts):
            path = self.root.joinpath(*parts).resolve()
            if path.is_relative_to(self.root):
                return path
        raise InputError(
            f"part of it is outside its folder, and is not read: {'/'.join(parts)!r:.80}"
        )

    def _file(self, node: str, name: str) -> Path | None:
        path = self._inside(node, name)
        if path.is_file():
            return path
        if path.exists():
            raise InputError(f"it is damaged: {name} is not a file")
        return None

    def _json(self, node: str, name: str) -> dict[str, Any]:
        path = self._file(node, name)
        if path and path.stat().st_size > _MAX_METADATA_BYTES:
            raise InputError(f"{name} is too large: the limit is {_MAX_METADATA_BYTES >> 20} MiB")
        return json.loads(path.read_bytes()) if path else {}
