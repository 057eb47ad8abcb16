"""Zarr's codecs: none that runs code, and no decompression past the size of a chunk.

Zarr's own decompressors give as many bytes as the data asks for, so they are replaced.
"""

import asyncio
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import imagecodecs
import zarr
from numcodecs.abc import Codec
from zarr.abc.codec import BytesBytesCodec
from zarr.codecs import ShardingCodec

from dprobws.errors import InputError
from dprobws.io.images.image_file import TRUNCATED

_BLOSC_STORED_SIZE = slice(12, 16)
# A filter may store a value in up to 8 bytes, and checksums and a shard's index add a little.
_MOST_BYTES_PER_VALUE = 8
_SPARE_BYTES = 2**20


def _blosc_decode(data: bytes, out: int) -> Any:
    if int.from_bytes(data[_BLOSC_STORED_SIZE], "little") > len(data):
        raise InputError(TRUNCATED)  # Blosc would read on, past the end of the data.
    return imagecodecs.blosc_decode(data, numthreads=1, out=out)


_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    "blosc": _blosc_decode,
    "bz2": imagecodecs.bz2_decode,
    "gzip": imagecodecs.gzip_decode,
    "lz4": partial(imagecodecs.lz4_decode, header=True),
    "lzma": imagecodecs.lzma_decode,
    "zlib": imagecodecs.zlib_decode,
    "zstd": imagecodecs.zstd_decode,
}
# Compression, checksums and rearrangement. Zarr also offers codecs such as pickle.
_SAFE_CODECS = {
    *_DECOMPRESSORS,
    *("adler32", "crc32", "crc32c", "fletcher32"),
    *("bitround", "bytes", "delta", "sharding_indexed", "shuffle", "transpose"),
}


def check_codecs(metadata: dict[str, Any]) -> None:
    """Call this before Zarr sees an array's metadata."""
    codecs = [metadata.get(key) for key in ("codecs", "compressor", "filters")]
    if others := set(_codec_names(codecs)) - _SAFE_CODECS:
        raise InputError(f"the Zarr codec {min(others)!r:.40} is not supported, and is not run")


def most_bytes(chunk_shape: tuple[int, ...]) -> int:
    """The most that a sound chunk takes, at any stage of its decoding."""
    return 2 * _MOST_BYTES_PER_VALUE * math.prod(chunk_shape) + _SPARE_BYTES


def with_capped_codecs(array: Any) -> Any:
    metadata = array.metadata
    if metadata.zarr_format == 3:
        metadata = replace(metadata, codecs=tuple(map(_capped_in_version_3, metadata.codecs)))
    else:
        capped = partial(_capped_in_version_2, limit=most_bytes(array.chunks))
        filters = tuple(map(capped, metadata.filters or ()))
        metadata = replace(metadata, compressor=capped(metadata.compressor), filters=filters)
    return zarr.Array(zarr.AsyncArray(metadata, array.store_path))


def _capped_in_version_2(codec: Any, limit: int) -> Any:
    return _Capped2(codec.codec_id, limit) if codec and codec.codec_id in _DECOMPRESSORS else codec


def _capped_in_version_3(codec: Any) -> Any:
    if isinstance(codec, ShardingCodec):
        return replace(codec, codecs=tuple(map(_capped_in_version_3, codec.codecs)))
    name = codec.to_dict()["name"].removeprefix("numcodecs.")
    return _Capped3(name) if name in _DECOMPRESSORS else codec


@dataclass(frozen=True)
class _Capped2(Codec):
    name: str
    limit: int
    codec_id = "capped"

    def decode(self, buf: Any, out: Any = None) -> Any:
        return _DECOMPRESSORS[self.name](bytes(buf), out=self.limit)

    def encode(self, buf: Any) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class _Capped3(BytesBytesCodec):
    name: str
    is_fixed_size = False

    async def _decode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        decode = partial(_DECOMPRESSORS[self.name], out=most_bytes(chunk_spec.shape))
        data = await asyncio.to_thread(decode, chunk_data.to_bytes())
        return chunk_spec.prototype.buffer.from_bytes(data)

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError


def _codec_names(entry: Any) -> Iterator[str]:
    """The names in a list of codecs, and in those of its shards."""
    if isinstance(entry, list):
        for one in entry:
            yield from _codec_names(one)
    elif isinstance(entry, dict):
        yield from (
            str(entry[key]).removeprefix("numcodecs.") for key in ("id", "name") if key in entry
        )
        inner = entry.get("configuration") or {}
        yield from _codec_names([inner.get("id"), inner.get("codecs"), inner.get("index_codecs")])
    elif entry is not None:
        yield str(entry)
