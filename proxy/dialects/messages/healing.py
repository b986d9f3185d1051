"""Heals the history of a Messages request. A turn with no fault stays as it is, for the sake of signed thinking."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from proxy.core.model.reply import NOTHING_SAID
from proxy.dialects.envelope import Json, objects, text_at
from proxy.dialects.rewrites.histories import NO_RESULT, as_object, marked_content, marked_text
from proxy.dialects.rewrites.shape import Change, Shape, with_each, with_list

_THINKING = ("thinking", "redacted_thinking")
_USERS_BLOCKS = ("text", "image", "document", "search_result")


def _past_arguments(messages: list[Json]) -> list[Json]:
    return list(map(_with_sound_calls, messages))


def _with_sound_calls(message: Json) -> Json:
    blocks, is_healed = [], False
    for block in objects(message.get("content")):
        if block.get("type") == "tool_use" and not isinstance(block.get("input"), dict):
            blocks.append(block | {"input": as_object(block.get("input")) or {}})
            is_healed = True
        # A signature covers the calls before it.
        elif not (is_healed and block.get("type") in _THINKING and block.get("signature", True)):
            blocks.append(block)
    return message | {"content": blocks} if is_healed else message


def _exchanges(messages: list[Json]) -> Iterator[tuple[list[Json], list[Json]]]:
    """The model's turn and the answer to it. Messages of one role in a row count as one turn."""
    said: list[Json] = []
    for is_models, run in groupby(messages, lambda message: message.get("role") == "assistant"):
        if is_models:
            said = list(run)
        else:
            yield said, list(run)
            said = []
    if said:
        yield said, []


def _ids(turn: list[Json], kind: str, key: str) -> Counter[str]:
    blocks = (block for message in turn for block in objects(message.get("content")))
    return Counter(text_at(block, key) for block in blocks if block.get("type") == kind)


def _late_results(messages: list[Json]) -> list[Json]:
    """Each result moves up to the latest call of its id, if that still waits for one."""
    exchanges = list(_exchanges(messages))
    waiting: dict[str, list[Json]] = {}
    for said, answer in exchanges:
        called = _ids(said, "tool_use", "id")
        for call_id in called:
            waiting.pop(call_id, None)
        for position, message in enumerate(answer):
            blocks, staying = objects(message.get("content")), []
            for block in blocks:
                home = waiting.pop(text_at(block, "tool_use_id"), None) if block.get("type") == "tool_result" else None
                if home is None:
                    staying.append(block)
                else:
                    home[:] = _with_results(home, [block])
            if len(staying) < len(blocks):
                answer[position] = message | {"content": staying or NOTHING_SAID}
        waiting |= dict.fromkeys(called - _ids(answer, "tool_result", "tool_use_id"), answer)
    return [message for said, answer in exchanges for message in said + answer]


def _orphan_results(messages: list[Json]) -> list[Json]:
    healed = []
    for said, answer in _exchanges(messages):
        waiting = _ids(said, "tool_use", "id")
        healed += said
        healed += [_without_orphans(message, waiting) for message in answer]
    return healed


def _without_orphans(message: Json, waiting: Counter[str]) -> Json:
    results, texts, others = [], [], []
    for block in objects(message.get("content")):
        call_id = text_at(block, "tool_use_id")
        if block.get("type") != "tool_result":
            others.append(block)
        elif waiting[call_id]:
            waiting[call_id] -= 1
            results.append(block)
        else:
            texts += _as_text(block.get("content"))
    return message | {"content": results + texts + others} if texts else message


def _as_text(output: Any) -> list[Json]:
    if isinstance(output, list) and all(block.get("type") in _USERS_BLOCKS for block in objects(output)):
        return objects(marked_content(output, "text"))
    return [{"type": "text", "text": marked_text(output)}]


def _missing_results(messages: list[Json]) -> list[Json]:
    healed = []
    for said, answer in _exchanges(messages):
        unanswered = (_ids(said, "tool_use", "id") - _ids(answer, "tool_result", "tool_use_id")).elements()
        results = [{"type": "tool_result", "tool_use_id": call_id, "content": NO_RESULT} for call_id in unanswered]
        healed += said
        healed += _with_results(answer, results) if results else answer
    return healed


def _with_results(answer: list[Json], results: list[Json]) -> list[Json]:
    if not answer or answer[0].get("role") != "user":
        return [{"role": "user", "content": results}, *answer]
    first = answer[0]
    text = text_at(first, "content")
    blocks = [{"type": "text", "text": text}] if text.strip() else objects(first.get("content"))
    # Results come before all other blocks.
    content = sorted(blocks + results, key=lambda block: block.get("type") != "tool_result")
    return [first | {"content": content}, *answer[1:]]


def _without_orphan_results(body: Json) -> Json:
    # A thread's earlier calls are with the provider.
    return body if body.get("thread") else with_list(body, "messages", _orphan_results)


def _missing_thinking(messages: list[Json]) -> list[Json]:
    healed = []
    for message in messages:
        blocks = objects(message.get("content"))
        kinds = {text_at(block, "type") for block in blocks}
        if "tool_use" in kinds and kinds.isdisjoint(_THINKING):
            message = message | {"content": [{"type": "thinking", "thinking": "", "signature": ""}, *blocks]}
        healed.append(message)
    return healed


def _without_thinking(message: Json) -> Json:
    blocks = objects(message.get("content"))
    kept = [block for block in blocks if block.get("type") not in _THINKING]
    return message | {"content": kept or NOTHING_SAID} if len(kept) < len(blocks) else message


def _results_apart(messages: list[Json]) -> list[Json]:
    """A step's results make one message, and the user's words beside them others."""
    healed = []
    for said, answer in _exchanges(messages):
        results, words = [], []
        for message in answer:
            blocks = objects(message.get("content"))
            results += [block for block in blocks if block.get("type") == "tool_result"]
            if _role_of(message) != "tool":
                words.append(message)
            elif others := [block for block in blocks if block.get("type") != "tool_result"]:
                words.append(message | {"content": others})
        healed += [*said, {"role": "user", "content": results}, *words] if results else said + answer
    return healed


def _role_of(message: Json) -> str:
    has_results = any(block.get("type") == "tool_result" for block in objects(message.get("content")))
    return "tool" if has_results else text_at(message, "role")


def _with_blocks(kind: str, message: Json, change: Change) -> Json:
    return with_each(message, "content", lambda block: change(block) if block.get("type") == kind else block)


SHAPE = Shape(
    history="messages",
    system="system",
    has_system_role=False,
    text_type="text",
    models_text_type="text",
    message_fields={},
    role_of=_role_of,
    with_calls=lambda message, change: _with_blocks("tool_use", message, change),
    with_results=lambda message, change: _with_blocks("tool_result", message, change),
    call_id="id",
    result_id="tool_use_id",
    output="content",
    answer_formats=(("output_format",), ("output_config", "format")),
    answer_schemas=(("output_format", "schema"), ("output_config", "format", "schema")),
    takes_json_object=False,
    tool_choice=lambda is_forced: {"type": "any" if is_forced else "auto"},
    has_stored_turns=lambda body: bool(body.get("thread")),
    may_be_stored=lambda body: bool(body.get("thread")),
    past_arguments=lambda body: with_list(body, "messages", _past_arguments),
    late_results=lambda body: with_list(body, "messages", _late_results),
    orphan_results=_without_orphan_results,
    missing_results=lambda body: with_list(body, "messages", _missing_results),
    results_apart=lambda body: with_list(body, "messages", _results_apart),
    missing_thinking=lambda body: with_list(body, "messages", _missing_thinking),
    past_reasoning=lambda body: with_each(body, "messages", _without_thinking),
)
