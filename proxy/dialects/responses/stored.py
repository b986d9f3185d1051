"""Reads back what the provider has stored of a conversation. Each `yield` is a path to GET, and comes back as JSON."""

import hashlib
from collections.abc import Generator
from typing import Any
from urllib.parse import quote

from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.transcript import plain_text

Reading = Generator[str, Any, list[Json]]


def marked(text: str, call_id: str = "") -> str:
    """For each result and note of ours that the provider stores, since those are no part of the app's conversation.

    The mark depends on the call's id, so a model can't have a tool echo one and so hide a call that has run.
    """
    digest = hashlib.sha256(f"{call_id}\0{text}".encode(errors="replace")).hexdigest()
    return f"{text}\n[toolmend {digest[:12]}]"


def repair_key(item: Json) -> str:
    """The provider has a call as the model sent it. What the app got in its place is kept under this key."""
    return "\0".join(text_at(item, key) for key in ("call_id", "name", "arguments"))


def of_chain(response_id: str) -> Reading:
    """Oldest first. Some providers list the earlier turns among a response's input too."""
    items: list[Json] = []
    while response_id:
        response = yield f"/responses/{quote(response_id, safe='')}"
        if not isinstance(response, dict) or not isinstance(response.get("output"), list):
            raise ValueError
        items[:0] = (yield from of_input(response_id)) + objects(response["output"])
        response_id = text_at(response, "previous_response_id")
        if conversation := text_at(object_at(response, "conversation"), "id"):
            items[:0] = yield from of_conversation(conversation)
    return items


def of_input(response_id: str) -> Reading:
    return _listed(f"/responses/{quote(response_id, safe='')}/input_items")


def of_conversation(conversation: str) -> Reading:
    return _listed(f"/conversations/{quote(conversation, safe='')}/items")


def _listed(path: str) -> Reading:
    items: list[Json] = []
    after = ""
    while True:
        page = yield f"{path}?order=asc&limit=100{after}"
        if not isinstance(page, dict) or not isinstance(page.get("data"), list):
            raise ValueError
        items += objects(page["data"])
        if not page.get("has_more"):
            return items
        if not items:
            raise ValueError
        after = f"&after={quote(text_at(page, 'last_id') or text_at(items[-1], 'id'), safe='')}"


def as_the_app_has_it(items: list[Json]) -> list[Json]:
    """Without repeats, and without our re-prompts and the calls that those answered, which never ran."""
    kept: list[Json] = []
    seen: set[str] = set()
    for item in items:
        if item_id := text_at(item, "id"):
            if item_id in seen:
                continue
            seen.add(item_id)
        call_id, text = text_at(item, "call_id"), plain_text(item.get("output", item.get("content")))
        if text != marked(text.rpartition("\n")[0], call_id) or item.get("role") == "assistant":
            kept.append(item)
        elif call_id:
            calls = [at for at, other in enumerate(kept) if other.get("call_id") == call_id and "output" not in other]
            if calls:
                del kept[calls[-1]]
    return kept
