"""Heals the history of a Responses request."""

from collections import Counter
from functools import partial

from proxy.dialects.base import Request
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.responses import namespaces
from proxy.dialects.responses.namespaces import CALLS
from proxy.dialects.responses.wire import is_plain_reasoning
from proxy.dialects.rewrites.custom_tools import as_function_call
from proxy.dialects.rewrites.histories import NO_RESULT, marked_content, set_apart, with_sound_arguments
from proxy.dialects.rewrites.shape import Shape, with_each, with_list, without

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


def _has_stored_turns(body: Json) -> bool:
    is_continued = body.get("previous_response_id") or body.get("conversation")
    return bool(is_continued) or any(map(_is_reference, objects(body.get("input"))))


def _without_orphan_results(body: Json) -> Json:
    if _has_stored_turns(body):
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
    if _is_result(item):
        return without(item, "id") | {"type": "function_call_output"}
    return without(as_function_call(item), "id") | {"type": "function_call"}


def _role_of(item: Json) -> str:
    if item.get("type") in _RESULTS:
        return "tool"
    return text_at(item, "role") if item.get("type") in ("message", None) else ""


def _typed(item: Json) -> Json:
    """The API lets a message go without its type, and llama.cpp only a user's."""
    return item | {"type": "message"} if _role_of(item) == "assistant" else item


def _distinct_item_ids(items: list[Json]) -> list[Json]:
    """An item needs no id of its own, unless it is only a reference."""
    seen = set()
    healed = []
    for item in items:
        item_id = text_at(item, "id")
        healed.append(without(item, "id") if item_id in seen and not _is_reference(item) else item)
        seen.add(item_id)
    return healed


def _without_reasoning(items: list[Json], *, keeps_plain: bool) -> list[Json]:
    kept = [item for item in items if item.get("type") != "reasoning" or (keeps_plain and is_plain_reasoning(item))]
    if len(kept) == len(items):
        return items
    # A provider knows an item by its id as one that came with reasoning.
    return [without(item, "id") if _is_call(item) or _role_of(item) == "assistant" else item for item in kept]


def silent_refusal(request: Request, headers: list[tuple[bytes, bytes]]) -> bytes | None:
    """llama.cpp offers the model only plain functions, in tools/server/server-chat.cpp."""
    if (b"server", b"llama.cpp") not in headers:
        return None
    if any(tool.get("type") in ("namespace", "custom") for tool in objects(request.get("tools"))):
        return b"unsupported Responses tool type skipped"
    return None


SHAPE = Shape(
    history="input",
    system="instructions",
    has_system_role=True,
    text_type="input_text",
    models_text_type="output_text",
    message_fields={"type": "message"},
    role_of=_role_of,
    with_calls=lambda item, change: change(item) if item.get("type") in CALLS else item,
    with_results=lambda item, change: change(item) if item.get("type") in _RESULTS else item,
    call_id="call_id",
    result_id="call_id",
    output="output",
    answer_formats=(("text", "format"),),
    answer_schemas=(("text", "format", "schema"),),
    takes_json_object=True,
    tool_choice=lambda is_forced: "required" if is_forced else "auto",
    has_stored_turns=_has_stored_turns,
    may_be_stored=lambda body: body.get("store") is not False,
    past_arguments=lambda body: with_list(body, "input", _past_arguments),
    orphan_results=_without_orphan_results,
    missing_results=lambda body: with_list(body, "input", _missing_results),
    missing_types=lambda body: with_each(body, "input", _typed),
    repeated_item_ids=lambda body: with_list(body, "input", _distinct_item_ids),
    sealed_reasoning=lambda body: with_list(body, "input", partial(_without_reasoning, keeps_plain=True)),
    past_reasoning=lambda body: with_list(body, "input", partial(_without_reasoning, keeps_plain=False)),
    custom_history=lambda body: with_list(body, "input", _as_function_items),
    flat_namespaces=namespaces.flattened,
    flat_names=namespaces.aliases,
)
