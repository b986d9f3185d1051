"""Takes from a request what it demands of the server, where the check of the reply demands the same."""

from proxy.core.model.prompt import OfferedTool, OfferedTools, ToolChoice
from proxy.dialects import envelope
from proxy.dialects.effects import UNLISTED_TOOLS
from proxy.dialects.envelope import Json, object_at, objects, text_at
from proxy.dialects.rewrites.shape import Path, Shape, with_object, without
from proxy.dialects.rewrites.tool_lists import definition_of, tools_in, with_tools
from proxy.dialects.rewrites.turns import with_system_text
from proxy.dialects.tool_choice import read_tool_choice

_ASK_FOR_JSON = "Give your answer as JSON, with nothing before or after it."


def without_empty_tools(shape: Shape, body: Json) -> Json:
    """Servers also refuse the options for tools where there are none."""
    if tools_in(body) or any(body.get(key) is not None for key in UNLISTED_TOOLS):
        return body
    body = without(body, *(key for key in ("tools", "functions") if not body.get(key)))
    # A stored turn may have added tools. And to force a call where none can be made is the app's own mistake.
    if shape.has_stored_turns(body) or read_tool_choice(body.get("tool_choice")).mode == "forced":
        return body
    return without(body, "tool_choice", "parallel_tool_calls")


def only_chosen_tools(shape: Shape, body: Json) -> Json:
    """A choice of some tools becomes a choice of any, and the others are not offered."""
    choice = read_tool_choice(body.get("tool_choice"))
    if not choice.chosen or any(entry.kind == "builtin" for entry in choice.chosen):
        return body
    offers = OfferedTools(offer for tool in tools_in(body) for offer, _ in _members(tool))

    def permitted(tools: list[Json]) -> list[Json]:
        kept = []
        for tool in tools:
            if members := [member for offer, member in _members(tool) if choice.permits(offer, offers)]:
                kept.append(tool | {"tools": members} if tool.get("type") == "namespace" else tool)
        return kept

    narrowed = with_tools(body, permitted)
    # To choose a tool that is not there is the app's own mistake.
    return _with_choice(shape, narrowed, choice) if tools_in(narrowed) else body


def _members(tool: Json) -> list[tuple[OfferedTool, Json]]:
    if tool.get("type") != "namespace":
        return [(OfferedTool(text_at(definition_of(tool), "name"), None), tool)]
    namespace = text_at(tool, "name")
    return [(OfferedTool(text_at(member, "name"), None, namespace), member) for member in objects(tool.get("tools"))]


def unforced(shape: Shape, body: Json) -> Json:
    choice = read_tool_choice(body.get("tool_choice"))
    return _with_choice(shape, body, ToolChoice("auto")) if choice == ToolChoice("forced") else body


def _with_choice(shape: Shape, body: Json, choice: ToolChoice) -> Json:
    written = shape.tool_choice(choice.mode == "forced")
    if isinstance(written, dict):
        written = without(object_at(body, "tool_choice"), "name") | written
    return body | {"tool_choice": written}


def as_json_object(shape: Shape, body: Json) -> Json:
    """The server still sees to it that the answer is JSON, and the model reads the schema in the system text."""
    for path in shape.answer_formats if shape.takes_json_object else ():
        asked = _at(body, path)
        if _schema_of(asked).get("type") == "object":
            body = with_object(body, path, lambda _: {"type": "json_object"})
            return with_system_text(shape, body, _request_for(asked))
    return body


def format_in_words(shape: Shape, body: Json) -> Json:
    for path in shape.answer_formats:
        asked = _at(body, path)
        if asked.get("type") in ("json_schema", "json_object"):
            return with_system_text(shape, _without_path(body, path), _request_for(asked))
    return body


def _at(body: Json, path: Path) -> Json:
    for key in path:
        body = object_at(body, key)
    return body


def _without_path(holder: Json, path: Path) -> Json:
    """Nor with an object that this leaves empty."""
    key, rest = path[0], path[1:]
    inner = _without_path(holder[key], rest) if rest else None
    return holder | {key: inner} if inner else without(holder, key)


def _schema_of(asked: Json) -> Json:
    return object_at(object_at(asked, "json_schema") or asked, "schema")


def _request_for(asked: Json) -> str:
    lines = [_ASK_FOR_JSON, text_at(object_at(asked, "json_schema") or asked, "description")]
    if schema := _schema_of(asked):
        lines.append(f"It must fit this JSON Schema: {envelope.dumps(schema).decode()}")
    return "\n".join(filter(None, lines))
