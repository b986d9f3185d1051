"""The fields of a message, beside its text and calls, that a re-prompt may have to echo."""

import io
from collections import defaultdict
from typing import Any

from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.text_gate import new_buffer

_TEXTS = ("reasoning_content", "reasoning")
_LISTS = ("reasoning_details", "thinking_blocks", "executed_tools", "annotations")
_JOINED_IN_A_BLOCK = ("text", "summary", "thinking")


def reasoning_in(message: Json) -> str:
    """Gateways send the same text in several of these places, so the first that has any is taken."""
    places = [
        *(message.get(key) for key in _TEXTS),
        message.get("reasoning_details"),
        message.get("thinking_blocks"),
        [part for part in objects(message.get("content")) if part.get("type") == "thinking"],
    ]
    return next(filter(None, map(_plain_text, places)), "")


def _plain_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    # Mistral's `thinking` is itself a list of text parts.
    return "".join(_plain_text(block.get(key)) for block in objects(value) for key in _JOINED_IN_A_BLOCK)


class Reasoning:
    def __init__(self) -> None:
        self._texts: dict[str, io.StringIO] = defaultdict(new_buffer)
        self._lists: dict[str, list[Json]] = defaultdict(list)
        self._latest: Json = {}

    def add(self, key: str, value: Any) -> None:
        if key in (*_TEXTS, "refusal") and isinstance(value, str):
            self._texts[key].write(value)
        elif key in _LISTS and isinstance(value, list):
            self._lists[key].extend(objects(value))
        elif key in ("extra_content", "audio", "images"):
            self._latest[key] = value

    def fields(self) -> Json:
        lists = {key: _whole_blocks(pieces) for key, pieces in self._lists.items()}
        texts = {key: text.getvalue() for key, text in self._texts.items()}
        return self._latest | lists | texts


def _whole_blocks(pieces: list[Json]) -> list[Json]:
    groups: list[list[Json]] = []
    for piece in pieces:
        if groups and _continues(groups[-1][-1], piece):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    return list(map(_joined, groups))


def _continues(last: Json, piece: Json) -> bool:
    # A signature ends a block, and an encrypted block comes whole.
    if not last or last.get("signature") or "data" in piece:
        return False
    return last.get("type") == piece.get("type") and last.get("index") == piece.get("index")


def _joined(pieces: list[Json]) -> Json:
    block = {key: value for piece in pieces for key, value in piece.items() if value is not None}
    for key in _JOINED_IN_A_BLOCK:
        if key in pieces[0]:
            block[key] = "".join(text_at(piece, key) for piece in pieces)
    return block
