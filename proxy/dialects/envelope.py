"""The JSON around the calls. Parts that toolmend does not change stay as `Raw` bytes."""

import json
import re
from typing import Any, TypedDict

import msgspec
from msgspec import Raw

from tool_registry.values import Number, dump

Json = dict[str, Any]

_ANY = msgspec.json.Decoder()
_FIELDS = msgspec.json.Decoder(dict[str, Raw])
_ITEMS = msgspec.json.Decoder(list[Raw])
# What msgspec refuses is hidden while it splits the bytes, and then put back.
_REFUSED = re.compile(rb"\\u(?=[dD][89a-fA-F])|(?<=[\s:,\[])(?:NaN|-?Infinity)(?=[\s,\]}])")
_MASKS = {b"\\u": rb"\ufdd0\ufdd1", b"NaN": b"0.00e-90210", b"Infinity": b"0.00e-90211", b"-Infinity": b"0.00e-90212"}
_EMPTY_ARRAY = re.compile(rb"\[\s*\]")
_ENCODER = msgspec.json.Encoder(decimal_format="number")


# msgspec is the fast path. It refuses lone surrogates, NaN and a BOM, which providers accept and send.
def loads(data: bytes | Raw) -> Any:
    try:
        return _ANY.decode(data)
    except ValueError:
        return _loads_slowly(data)


def fields(data: bytes | Raw, decoder: "msgspec.json.Decoder[Any]" = _FIELDS) -> dict[str, Raw]:
    """An object's members, unread. Raises ValueError for anything but an object."""
    try:
        return dict(decoder.decode(data))
    except ValueError:
        return {key: _unmasked(raw) for key, raw in _decode_masked(data, decoder).items()}


def items(data: Raw) -> list[Raw]:
    try:
        return _ITEMS.decode(data)
    except ValueError:
        return list(map(_unmasked, _decode_masked(data, _ITEMS)))


def only(*keys: str) -> "msgspec.json.Decoder[Any]":
    """A decoder for `fields` that skips all other members."""
    return msgspec.json.Decoder(TypedDict("Fields", dict.fromkeys(keys, Raw), total=False))  # type: ignore[operator]


def dumps(value: Any) -> bytes:
    try:
        return _ENCODER.encode(value)
    except (UnicodeEncodeError, TypeError):
        return dump(value).encode()


def compact(raw: Raw) -> bytes:
    """The same JSON with no space between its tokens, each of which keeps its spelling."""
    try:
        return msgspec.json.format(raw, indent=-1)
    except ValueError:
        return bytes(raw)


def appended(array: Raw, more: list[Any]) -> Raw:
    """The array with more items, and its own bytes as they were."""
    if not more:
        return array
    # A view, since each copy of a 60 MB conversation keeps other requests waiting.
    unclosed = memoryview(array)[:-1]
    separator = b"" if _EMPTY_ARRAY.fullmatch(memoryview(array)) else b","
    return Raw(b"".join([unclosed, separator, dumps(more)[1:]]))


def as_array(raw: Raw | None) -> Raw:
    """A lone object becomes its one item, and anything else none."""
    start = bytes(memoryview(raw)[:1]) if raw else b""
    if raw and start == b"[":
        return raw
    return Raw(dumps([raw] if start == b"{" else []))


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def object_at(value: Any, key: str) -> Json:
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def text_at(value: Json, key: str) -> str:
    found = value.get(key)
    return found if isinstance(found, str) else ""


def arguments_text(value: Any) -> str:
    """Arguments as a string, from servers that send an object or null."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    # `json.dumps` is quicker, but never lets go of the interpreter: 8 MiB would stall every other request.
    return dump(value)


def _loads_slowly(data: bytes | Raw) -> Any:
    return json.loads(bytes(data).decode("utf-8-sig", errors="replace"), parse_int=_integer)


def _integer(digits: str) -> int | Number:
    return int(digits) if len(digits) < 100 else Number(digits)


def _decode_masked(data: bytes | Raw, decoder: "msgspec.json.Decoder[Any]") -> Any:
    return decoder.decode(_REFUSED.sub(lambda found: _MASKS[found[0]], bytes(data).removeprefix(b"\xef\xbb\xbf")))


def _unmasked(raw: Raw) -> Raw:
    data = bytes(raw)
    for original, mask in _MASKS.items():
        data = data.replace(mask, original)
    return Raw(data)
