"""A message's `content`: a string or, as Mistral sends it, a list of text and thinking parts."""

from itertools import groupby
from typing import Any

from proxy.dialects.envelope import Json, objects, text_at


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(text_at(part, "text") for part in objects(content))


def with_text(content: Any, text: str) -> Any:
    """The content with that text in place of its own. Its other parts stay."""
    if not isinstance(content, list):
        return text or None
    if text == text_of(content):
        return content or None
    return [*beside_text(content), *_text_parts(text)] or None


def beside_text(content: Any) -> list[Json]:
    return [part for part in objects(content) if "text" not in part]


def assembled(streamed_parts: list[Json], text: str) -> Any:
    """The content of a whole message, from its text and the other parts of its deltas."""
    if not streamed_parts:
        return text
    parts: list[Json] = []
    for is_thinking, run in groupby(streamed_parts, key=lambda part: part.get("type") == "thinking"):
        pieces = list(run)
        parts += [_one_thought(pieces)] if is_thinking else pieces
    return [*parts, *_text_parts(text)]


def _one_thought(pieces: list[Json]) -> Json:
    fields = {key: value for piece in pieces for key, value in piece.items() if value is not None}
    return fields | {"thinking": _text_parts("".join(text_of(piece.get("thinking")) for piece in pieces))}


def _text_parts(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text else []
