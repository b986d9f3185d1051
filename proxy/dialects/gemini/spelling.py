"""Google takes a field's name in camel case or in snake case, and one object where a list is due."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from msgspec import Raw

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, objects

_NULL = Raw(b"null")


@cache
def snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def key_in(holder: Mapping[str, Any], name: str) -> str:
    """As the holder spells it. An SDK's dump may have one spelling as null."""
    return snake(name) if snake(name) in holder and holder.get(name) in (None, _NULL) else name


def field(holder: Any, *names: str) -> Any:
    for name in names:
        holder = holder.get(key_in(holder, name)) if isinstance(holder, dict) else None
    return holder


def with_field(holder: Json, name: str, value: Any) -> Json:
    return holder | {key_in(holder, name): value}


def listed(value: Any) -> list[Json]:
    return [value] if isinstance(value, dict) else objects(value)


def unread(raw: Raw | None) -> list[dict[str, Raw]]:
    """As `listed`, with each object's members left as they were written."""
    return [envelope.fields(item) for item in envelope.items(envelope.as_array(raw)) if bytes(item).startswith(b"{")]
