"""Heals the history of a Chat Completions request."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from proxy.core.model.reply import NOTHING_SAID
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.rewrites.healings import Healing
from proxy.dialects.rewrites.histories import NO_RESULT, marked_content, set_apart, with_list, with_sound_arguments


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


def _turns_after_results(messages: list[Json]) -> list[Json]:
    """Mistral refuses a user's turn straight after a tool's."""
    healed: list[Json] = []
    for message in messages:
        if healed and healed[-1].get("role") == "tool" and message.get("role") == "user":
            healed.append({"role": "assistant", "content": NOTHING_SAID})
        healed.append(message)
    return healed


def _missing_reasoning(messages: list[Json]) -> list[Json]:
    healed = []
    for message in messages:
        if message.get("role") == "assistant" and message.get("reasoning_content") is None:
            message = message | {"reasoning_content": ""}
        healed.append(message)
    return healed


_REWRITES = {
    Healing.PAST_ARGUMENTS: _past_arguments,
    Healing.LATE_RESULT: _late_results,
    Healing.ORPHAN_RESULT: _orphan_results,
    Healing.MISSING_RESULT: _missing_results,
    Healing.TURN_AFTER_RESULT: _turns_after_results,
    Healing.MISSING_REASONING: _missing_reasoning,
}
STEPS = {healing: partial(with_list, key="messages", rewrite=rewrite) for healing, rewrite in _REWRITES.items()}
