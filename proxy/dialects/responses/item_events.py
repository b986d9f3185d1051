"""The events that tell of an output item, where upstream's own won't do."""

from proxy.dialects.envelope import Json, object_at, objects, text_at

_INPUT_KEYS = {"function_call": "arguments", "custom_tool_call": "input"}


def of_whole_item(item: Json, index: int) -> list[Json]:
    at = {"item_id": item.get("id"), "output_index": index}
    kind = text_at(item, "type")
    opening, inner = item, []
    if kind in _INPUT_KEYS:
        opening = item | {_INPUT_KEYS[kind]: "", "status": "in_progress"}
        inner = _of_call(item, kind, at)
    elif kind == "apply_patch_call":
        opening, inner = _of_patch(item, at)
    elif kind == "shell_call":
        opening, inner = _of_shell_call(item, index)
    elif kind == "message":
        opening = item | {"content": [], "status": "in_progress"}
        for position, content in enumerate(objects(item.get("content"))):
            inner += _of_content(content, at | {"content_index": position})
    return [{"type": "response.output_item.added", "output_index": index, "item": opening}, *inner, done(item, index)]


def done(item: Json, index: int) -> Json:
    return {"type": "response.output_item.done", "output_index": index, "item": item}


def retold(event: Json, message: Json) -> Json:
    """An event that repeats a message's text, as it is once the text has changed."""
    contents, position = objects(message.get("content")), event.get("content_index", 0)
    content = contents[position] if type(position) is int and 0 <= position < len(contents) else {}
    by_event: dict[str, Json] = {
        "response.output_item.done": {"item": message},
        "response.content_part.done": {"part": content},
        "response.output_text.done": {"text": text_at(content, "text"), "logprobs": []},
    }
    return event | by_event.get(text_at(event, "type"), {})


def _of_call(item: Json, kind: str, at: Json) -> list[Json]:
    key = _INPUT_KEYS[kind]
    return [
        {"type": f"response.{kind}_{key}.delta", **at, "delta": item.get(key)},
        {"type": f"response.{kind}_{key}.done", **at, "name": item.get("name"), key: item.get(key)},
    ]


def _of_patch(item: Json, at: Json) -> tuple[Json, list[Json]]:
    operation = object_at(item, "operation")
    if "diff" not in operation:
        return item, []
    events = [
        {"type": "response.apply_patch_call_operation_diff.delta", **at, "delta": operation["diff"]},
        {"type": "response.apply_patch_call_operation_diff.done", **at, "diff": operation["diff"]},
    ]
    return item | {"operation": operation | {"diff": ""}, "status": "in_progress"}, events


def _of_shell_call(item: Json, index: int) -> tuple[Json, list[Json]]:
    action = object_at(item, "action")
    if not isinstance(action.get("commands"), list):
        return item, []
    events = []
    for position, command in enumerate(action["commands"]):
        at = {"output_index": index, "command_index": position}
        events += [
            {"type": "response.shell_call_command.added", **at, "command": ""},
            {"type": "response.shell_call_command.delta", **at, "delta": command},
            {"type": "response.shell_call_command.done", **at, "command": command},
        ]
    return item | {"action": action | {"commands": []}, "status": "in_progress"}, events


def _of_content(content: Json, at: Json) -> list[Json]:
    text = content.get("text")
    emptied = content | {"text": ""} if text else content
    events = [{"type": "response.content_part.added", **at, "part": emptied}]
    if content.get("type") == "output_text":
        events.append({"type": "response.output_text.delta", **at, "delta": text, "logprobs": []})
        events.append({"type": "response.output_text.done", **at, "text": text, "logprobs": []})
    return [*events, {"type": "response.content_part.done", **at, "part": content}]
