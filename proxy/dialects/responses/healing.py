"""Heals the history of a Responses request."""

from collections import Counter

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.rewrites.healings import Healing
from proxy.dialects.rewrites.histories import NO_RESULT, marked_content, set_apart, with_list, with_sound_arguments

CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")


def _past_arguments(items: list[Json]) -> list[Json]:
    return [with_sound_arguments(item) if item.get("type") == "function_call" else item for item in items]


def _is_call(item: Json) -> bool:
    """Of any kind: Codex answers a `local_shell_call` with a function's output."""
    return text_at(item, "type").endswith("_call")


def _is_result(item: Json) -> bool:
    return text_at(item, "type").endswith("_call_output")


def _is_reference(item: Json) -> bool:
    return item.get("type") in ("item_reference", None) and "id" in item and "role" not in item


def _without_orphan_results(body: Json) -> Json:
    is_continued = body.get("previous_response_id") or body.get("conversation")
    if is_continued or any(map(_is_reference, objects(body.get("input")))):
        return body  # the call may be among what the provider has stored
    return with_list(body, "input", _orphan_results)


def _orphan_results(items: list[Json]) -> list[Json]:
    healed: list[Json] = []
    texts: list[Json] = []
    made_up: list[Json] = []
    waiting: Counter[str] = Counter()
    for item in items:
        call_id = text_at(item, "call_id")
        if _is_call(item):
            waiting[call_id] += 1
        elif _is_result(item) and waiting[call_id]:
            waiting[call_id] -= 1
        elif item.get("type") in _RESULTS:
            content = marked_content(item.get("output"), "input_text")
            texts.append({"type": "message", "role": "user", "content": content})
            made_up.append(texts[-1])
            continue
        # Servers that turn items into chat messages want nothing between a call and its result.
        if not _is_result(item):
            healed += texts
            texts = []
        healed.append(item)
    return set_apart(healed + texts, made_up)


def _missing_results(items: list[Json]) -> list[Json]:
    unanswered = _unanswered(items)
    healed: list[Json] = []
    owed: list[Json] = []
    for position, item in enumerate(items):
        # What is owed goes after a turn's calls and their results.
        if not _is_result(item) and (_is_result(items[position - 1]) or not _is_call(item)):
            healed += owed
            owed = []
        healed.append(item)
        if position in unanswered:
            owed.append({"type": f"{item['type']}_output", "call_id": item.get("call_id"), "output": NO_RESULT})
    return healed + owed


def _unanswered(items: list[Json]) -> set[int]:
    """The positions of the calls that no later item answers."""
    unanswered: set[int] = set()
    results: Counter[str] = Counter()
    for position, item in reversed(list(enumerate(items))):
        call_id = text_at(item, "call_id")
        if _is_reference(item):
            break  # it may stand for the result of any call before it
        if _is_result(item):
            results[call_id] += 1
        elif _is_call(item) and results[call_id]:
            results[call_id] -= 1
        elif item.get("type") in CALLS:
            unanswered.add(position)
    return unanswered


def _as_function_items(items: list[Json]) -> list[Json]:
    return [_as_function_item(item) if text_at(item, "type").startswith("custom_tool_call") else item for item in items]


def _as_function_item(item: Json) -> Json:
    """A server that knows no custom calls made function calls, and the app got them as custom ones."""
    kept = {key: value for key, value in item.items() if key not in ("id", "input")}
    if _is_result(item):
        return kept | {"type": "function_call_output"}
    return kept | {"type": "function_call", "arguments": envelope.dumps({"input": item.get("input")}).decode()}


STEPS = {
    Healing.PAST_ARGUMENTS: lambda body: with_list(body, "input", _past_arguments),
    Healing.ORPHAN_RESULT: _without_orphan_results,
    Healing.MISSING_RESULT: lambda body: with_list(body, "input", _missing_results),
    Healing.CUSTOM_HISTORY: lambda body: with_list(body, "input", _as_function_items),
}
