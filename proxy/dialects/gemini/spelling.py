"""Google takes a field's name in camel case or in snake case, and one object where a list is due."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec import Raw

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, objects
from proxy.dialects.offers import definitions


@cache
def snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def key_in(holder: Mapping[str, Any], name: str) -> str:
    """As the holder spells it. An SDK's dump may have one spelling as null."""
    return snake(name) if holder.get(name) is None and snake(name) in holder else name


def field(holder: Any, *names: str) -> Any:
    for name in names:
        holder = holder.get(key_in(holder, name)) if isinstance(holder, dict) else None
    return holder


def with_field(holder: Json, name: str, value: Any) -> Json:
    return holder | {key_in(holder, name): value}


def listed(value: Any) -> list[Json]:
    return [value] if isinstance(value, dict) else objects(value)


def as_array(raw: Raw | None) -> Raw:
    start = bytes(memoryview(raw)[:1]) if raw else b""
    if raw and start == b"[":
        return raw
    return Raw(envelope.dumps([raw] if start == b"{" else []))


def unread(raw: Raw | None) -> list[dict[str, Raw]]:
    """As `listed`, with each object's members left as they were written."""
    return definitions(as_array(raw))
