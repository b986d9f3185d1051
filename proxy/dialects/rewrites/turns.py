"""Heals the order of a history's roles, for chat templates that insist on one."""

from itertools import groupby
from typing import Any

from proxy.core.model.reply import NOTHING_SAID
from proxy.dialects.envelope import Json, objects
from proxy.dialects.rewrites.histories import is_text
from proxy.dialects.rewrites.shape import Shape, without
from proxy.dialects.transcript import plain_text

_SYSTEM = ("system", "developer")
_OTHER_SIDE = {"user": "assistant", "assistant": "user"}


def without_developer(shape: Shape, body: Json) -> Json:
    return shape.with_entries(
        body, lambda entry: entry | {"role": "system"} if shape.role_of(entry) == "developer" else entry
    )


def one_system_text(shape: Shape, body: Json) -> Json:
    """All of it comes first, in its order."""
    entries = objects(body.get(shape.history))
    system, others = _system_and_others(shape, entries)
    outside = shape.system_outside(body)
    if not system or entries != body[shape.history]:
        return body
    contents = [entry.get("content") for entry in system]
    if shape.system and (outside or not shape.has_system_role):
        content = _joined([outside, *contents], shape.text_type)
        # Where parts have a type of their own, the field outside takes only a string.
        return body | {shape.system: plain_text(content) if shape.has_system_role else content, shape.history: others}
    if len(system) == 1:
        return body | {shape.history: [*system, *others]}
    return body | {shape.history: [system[0] | {"content": _joined(contents, shape.text_type)}, *others]}


def one_system_text_if_all_lasts(shape: Shape, body: Json) -> Json:
    """A later request that goes on from a stored one has its messages, but not the system text outside them."""
    if shape.system_outside(body) and shape.may_be_stored(body):
        return body
    return one_system_text(shape, body)


def _system_and_others(shape: Shape, entries: list[Json]) -> tuple[list[Json], list[Json]]:
    """A system message that does more than speak, such as add a tool, stays where it is."""
    system: list[Json] = []
    others: list[Json] = []
    for entry in entries:
        is_system_text = shape.role_of(entry) in _SYSTEM and all(map(is_text, objects(entry.get("content"))))
        (system if is_system_text else others).append(entry)
    return system, others


def with_system_text(shape: Shape, body: Json, text: str) -> Json:
    """It joins the system text that there is, since many templates take no second one."""
    entries = body.get(shape.history)
    first = entries[0] if isinstance(entries, list) and entries and isinstance(entries[0], dict) else {}
    outside = shape.system_outside(body)
    if shape.has_system_role and not outside and shape.role_of(first) in _SYSTEM:
        first = first | {"content": _joined([first.get("content"), text], shape.text_type)}
        return shape.with_history(body, lambda entries: [first, *entries[1:]])
    if shape.system:
        return body | {shape.system: _joined([outside, text], shape.text_type)}
    return shape.with_history(body, lambda entries: [shape.message("system", text), *entries])


def system_as_user(shape: Shape, body: Json) -> Json:
    """For a model that has no system role. The text opens the user's first turn."""
    given = body.get(shape.history)
    entries = [shape.message("user", given)] if isinstance(given, str) else objects(given)
    system, others = _system_and_others(shape, entries)
    contents = [shape.system_outside(body), *(entry.get("content") for entry in system)]
    if not any(contents):
        return body
    if not others or shape.role_of(others[0]) != "user":
        others.insert(0, shape.message("user", None))
    first = others.pop(0)
    first = first | {"content": _joined([*contents, first.get("content")], shape.text_type)}
    return without(body, shape.system or "") | {shape.history: [first, *others]}


def turns_after_results(shape: Shape, body: Json) -> Json:
    def rewrite(entries: list[Json]) -> list[Json]:
        healed: list[Json] = []
        for entry in entries:
            if healed and shape.role_of(healed[-1]) == "tool" and shape.role_of(entry) == "user":
                healed.append(shape.message("assistant", NOTHING_SAID))
            healed.append(entry)
        return healed

    return shape.with_history(shape.results_apart(body), rewrite)


def alternating(shape: Shape, body: Json) -> Json:
    """The user begins, and neither side speaks twice in a row."""

    def rewrite(entries: list[Json]) -> list[Json]:
        healed: list[Json] = []
        for role, run in groupby(entries, shape.role_of):
            same = list(run)
            healed += _as_one_turn(shape, same) if role in _OTHER_SIDE else same
        if shape.has_stored_turns(body):
            return healed
        start = next((at for at, entry in enumerate(healed) if entry.get("role") not in _SYSTEM), len(healed))
        if start == len(healed) or healed[start].get("role") != "user":
            healed.insert(start, shape.message("user", NOTHING_SAID))
        return healed

    return shape.with_history(body, rewrite)


def _as_one_turn(shape: Shape, messages: list[Json]) -> list[Json]:
    """Messages of one role become one. Where that would lose a field, such as a `name`, the other side says "…"."""
    groups = [[messages[0]]]
    for message in messages[1:]:
        own_fields = without(groups[-1][-1], "content", "id", "status", "type")
        if all(message.get(key) == value for key, value in own_fields.items() if value):
            groups[-1].append(message)
        else:
            groups += [[shape.message(_OTHER_SIDE[message["role"]], NOTHING_SAID)], [message]]
    text_type = shape.models_text_type if messages[0]["role"] == "assistant" else shape.text_type
    return [
        group[-1] | {"content": _joined([one.get("content") for one in group], text_type)} if group[1:] else group[0]
        for group in groups
    ]


def _joined(contents: list[Any], text_type: str) -> Any:
    """One string, unless a part is more than text."""
    parts: list[Any] = []
    for content in filter(None, contents):
        parts += content if isinstance(content, list) else [{"type": text_type, "text": content}]
    if all(is_text(part) and part.keys() == {"type", "text"} for part in parts):
        return "\n\n".join(part["text"] for part in parts)
    return parts
