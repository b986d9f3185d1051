"""Keeps the keys that toolmend holds out of what it shows and relays. Providers quote a key in their errors."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote, unquote

from proxy.errors import bad_upstream_reply
from proxy.http.encodings import Decoder
from proxy.http.headers import for_client, header
from proxy.http.upstream import Response

HIDDEN = "***"
_QUERY_VALUE = re.compile(r"(?<=[?&])(?!api-version=)([^=&]*=)([^&]+)")
_NAMES_A_KEY = re.compile("key|token|secret|auth|pass|sig|code", re.I)
# A local server's key may be a word, such as `ollama`. That is no secret, and must not be cut out of a model's text.
_SHORTEST_SECRET = 12


def without_secrets(url: str, key: str | None) -> str:
    """An upstream's address, as it may be shown."""
    url = _QUERY_VALUE.sub(rf"\1{HIDDEN}", url)
    return url.replace(key, HIDDEN) if key and len(key) >= _SHORTEST_SECRET else url


@lru_cache(maxsize=256)
def secrets_of(url: str, key: str | None) -> tuple[bytes, ...]:
    """In each spelling that a response may use, the longest first."""
    held = [unquote(value) for name, value in _QUERY_VALUE.findall(url) if _NAMES_A_KEY.search(name)] + [key or ""]
    spellings = set()
    for secret in held:
        if len(secret) >= _SHORTEST_SECRET:
            in_json = json.dumps(secret)[1:-1]
            spellings |= {secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="")}
    return tuple(sorted((spelling.encode() for spelling in spellings), key=len, reverse=True))


class MaskedResponse(Response):
    """Each secret becomes as many stars, so that a `content-length` stays right."""

    def __init__(self, response: Response, secrets: tuple[bytes, ...]) -> None:
        self._plain = response
        self._secrets = secrets
        self._tail = b""
        self._pieces: Iterator[bytes] = iter(())
        encoding = header(response.headers, b"content-encoding")
        try:
            self._decoder = Decoder(encoding)
        except ValueError as error:
            response.close()
            raise bad_upstream_reply(str(error)) from error
        headers = for_client(response.headers, decoded=True) if encoding else response.headers
        self.status = response.status
        self.headers = [(name, self._masked(value)) for name, value in headers]

    async def read(self) -> bytes:
        while piece := await self._next_piece():
            data = self._masked(self._tail + piece)
            # The end of this piece may be the start of a secret.
            ready = len(data) if data.endswith(b"\n") else len(data) - self._begun_length(data)
            data, self._tail = data[:ready], data[ready:]
            if data:
                return data
        rest, self._tail = self._tail, b""
        return rest

    def close(self) -> None:
        self._plain.close()

    async def _next_piece(self) -> bytes:
        try:
            while not (piece := next(filter(None, self._pieces), b"")):
                chunk = await self._plain.read()
                if not chunk:
                    break
                self._pieces = self._decoder.feed(chunk)
        except ValueError as error:
            raise bad_upstream_reply(str(error)) from error
        return piece

    def _begun_length(self, data: bytes) -> int:
        return max(n for secret in self._secrets for n in range(len(secret)) if data.endswith(secret[:n]))

    def _masked(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, b"*" * len(secret))
        return data
