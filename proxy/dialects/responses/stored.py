"""Reads back what the provider has stored of a conversation. Each `yield` is a path to GET, and comes back as JSON."""

from collections.abc import Generator
from typing import Any
from urllib.parse import quote

from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.transcript import plain_text

Reading = Generator[str, Any, list[Json]]

OWN_MARK = "\n[toolmend]"
"""Ends each result and note of ours that the provider stores, since those are no part of the app's conversation."""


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
        if (
            not plain_text(item.get("output", item.get("content"))).endswith(OWN_MARK)
            or item.get("role") == "assistant"
        ):
            kept.append(item)
        elif call_id := text_at(item, "call_id"):
            calls = [at for at, other in enumerate(kept) if other.get("call_id") == call_id and "output" not in other]
            if calls:
                del kept[calls[-1]]
    return kept
