"""Heals the history of a Chat Completions request."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from proxy.core.model.reply import NOTHING_SAID
from proxy.dialects.chat.signatures import with_stand_in
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.rewrites.custom_tools import as_function_call, retyped
from proxy.dialects.rewrites.healings import Rewrite
from proxy.dialects.rewrites.histories import NO_RESULT, marked_content, set_apart, with_sound_arguments
from proxy.dialects.rewrites.shape import Change, Shape, with_each, with_list, without

_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def _past_arguments(messages: list[Json]) -> list[Json]:
    healed = []
    for message in messages:
        if legacy := object_at(message, "function_call"):
            message = message | {"function_call": with_sound_arguments(legacy)}
        if calls := objects(message.get("tool_calls")):
            message = message | {"tool_calls": list(map(_sound_call, calls))}
        healed.append(message)
    return healed


def _sound_call(call: Json) -> Json:
    function = object_at(call, "function")
    return call | {"function": with_sound_arguments(function)} if function else call


def _exchanges(messages: list[Json]) -> Iterator[list[Json]]:
    """Each message with the results that follow it. Only those can answer its calls."""
    exchange: list[Json] = []
    for message in messages:
        if exchange and message.get("role") != "tool":
            yield exchange
            exchange = []
        exchange.append(message)
    if exchange:
        yield exchange


def _call_ids(message: Json) -> Counter[str]:
    return Counter(text_at(call, "id") for call in objects(message.get("tool_calls")))


def _late_results(messages: list[Json]) -> list[Json]:
    """Each result moves up to the latest call of its id, if that still waits for one."""
    exchanges: list[list[Json]] = []
    waiting: dict[str, list[list[Json]]] = {}
    for message in messages:
        if message.get("role") != "tool" or not exchanges:
            exchanges.append([message])
            waiting |= {call_id: [exchanges[-1]] * count for call_id, count in _call_ids(message).items()}
        elif homes := waiting.get(text_at(message, "tool_call_id")):
            homes.pop().append(message)
        else:
            exchanges[-1].append(message)
    moved = [message for exchange in exchanges for message in exchange]
    # A server would go on with a turn of the model's that is left at the end.
    if moved and moved[-1] is not messages[-1] and moved[-1].get("role") == "assistant":
        moved.append({"role": "user", "content": NOTHING_SAID})
    return set_apart(moved, [after for result, after in pairwise(messages) if result.get("role") == "tool"])


def _orphan_results(messages: list[Json]) -> list[Json]:
    healed, made_up = [], []
    for exchange in _exchanges(messages):
        waiting, texts = _call_ids(exchange[0]), []
        for message in exchange:
            call_id = text_at(message, "tool_call_id")
            if message.get("role") != "tool":
                healed.append(message)
            elif waiting[call_id]:
                waiting[call_id] -= 1
                healed.append(message)
            else:
                texts.append({"role": "user", "content": marked_content(message.get("content"), "text")})
        healed += texts
        made_up += texts
    return set_apart(healed, made_up)


def _missing_results(messages: list[Json]) -> list[Json]:
    healed = []
    for exchange in _exchanges(messages):
        answered = Counter(text_at(result, "tool_call_id") for result in exchange[1:])
        unanswered = (_call_ids(exchange[0]) - answered).elements()
        healed += exchange
        healed += [{"role": "tool", "tool_call_id": call_id, "content": NO_RESULT} for call_id in unanswered]
    return healed


def _missing_reasoning(messages: list[Json]) -> list[Json]:
    healed = []
    for message in messages:
        if message.get("role") == "assistant" and message.get("reasoning_content") is None:
            message = message | {"reasoning_content": ""}
        healed.append(message)
    return healed


def _uneven_reasoning(messages: list[Json]) -> list[Json]:
    return _missing_reasoning(messages) if any("reasoning_content" in message for message in messages) else messages


def _without_reasoning(messages: list[Json]) -> list[Json]:
    return [without(message, *_REASONING_FIELDS) for message in messages]


def _missing_signatures(body: Json) -> Json:
    return with_each(body, "messages", lambda message: with_stand_in(message, text_at(body, "model")))


def _with_calls(message: Json, change: Change) -> Json:
    return with_each(message, "tool_calls", change)


def _of_calls(change: Change) -> Rewrite:
    return lambda body: with_each(body, "messages", lambda message: _with_calls(message, change))


def _of_messages(rewrite: Callable[[list[Json]], list[Json]]) -> Rewrite:
    return partial(with_list, key="messages", rewrite=rewrite)


SHAPE = Shape(
    history="messages",
    system=None,
    has_system_role=True,
    text_type="text",
    models_text_type="text",
    message_fields={},
    role_of=lambda message: text_at(message, "role"),
    with_calls=_with_calls,
    with_results=lambda message, change: change(message) if message.get("role") == "tool" else message,
    call_id="id",
    result_id="tool_call_id",
    output="content",
    answer_formats=(("response_format",),),
    answer_schemas=(
        ("response_format", "json_schema", "schema"),
        ("response_format", "schema"),
        ("json_schema",),
        ("guided_json",),
        ("structured_outputs", "json"),
    ),
    takes_json_object=True,
    tool_choice=lambda is_forced: "required" if is_forced else "auto",
    has_stored_turns=lambda body: False,
    may_be_stored=lambda body: False,
    past_arguments=_of_messages(_past_arguments),
    late_results=_of_messages(_late_results),
    orphan_results=_of_messages(_orphan_results),
    missing_results=_of_messages(_missing_results),
    missing_types=_of_calls(lambda call: call if call.get("type") else call | {"type": "function"}),
    missing_reasoning=_of_messages(_missing_reasoning),
    uneven_reasoning=_of_messages(_uneven_reasoning),
    past_reasoning=_of_messages(_without_reasoning),
    missing_signatures=_missing_signatures,
    geminis_missing_signatures=lambda body: _missing_signatures(body) if "gemini" in text_at(body, "model") else body,
    custom_history=_of_calls(lambda call: retyped(call, as_function_call(call))),
)
