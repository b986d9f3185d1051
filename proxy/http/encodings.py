"""Undoes a content encoding in small pieces, so that the reader can stop a body that inflates without end."""

import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PIECE = 256 * 1024
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"gzip": lambda: zlib.decompressobj(zlib.MAX_WBITS | 16),
    b"deflate": zlib.decompressobj,
    b"zstd": zstd.ZstdDecompressor,
}


class Decoder:
    """Raises ValueError for an encoding that it does not know, and for damaged data."""

    def __init__(self, encoding: bytes) -> None:
        self._name = _coding_in(encoding)
        if self._name not in (b"", *_DECOMPRESSORS):
            raise ValueError("the content encoding must be gzip, deflate or zstd")
        self._new = _DECOMPRESSORS.get(self._name)
        self._decompressor = self._new() if self._new else None

    @property
    def is_complete(self) -> bool:
        return self._decompressor is None or bool(self._decompressor.eof)

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._new is None or self._decompressor is None:
            yield data
            return
        has_more = bool(data)
        while has_more:
            if self._decompressor.eof:
                self._decompressor = self._new()
            piece, data = self._next_piece(self._decompressor, data)
            yield piece
            # A full piece may have left output behind, even with all input taken.
            has_more = bool(data) or (len(piece) == _PIECE and not self._decompressor.eof)

    def _next_piece(self, decompressor: Any, data: bytes) -> tuple[bytes, bytes]:
        """Also returns the input that is left."""
        try:
            piece = decompressor.decompress(data, _PIECE)
        except (zlib.error, zstd.ZstdError) as error:
            raise ValueError(f"the body is not valid {self._name.decode()}") from error
        if decompressor.eof:
            return piece, decompressor.unused_data
        # zstd keeps the rest itself.
        return piece, getattr(decompressor, "unconsumed_tail", b"")


def _coding_in(encoding: bytes) -> bytes:
    """The header is a list, in which `identity` says nothing. RFC 9110 has `x-gzip` as a name for `gzip`."""
    names = [name.strip() for name in encoding.lower().replace(b"x-gzip", b"gzip").split(b",")]
    return b",".join(name for name in names if name not in (b"", b"identity"))
