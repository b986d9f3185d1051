"""Offers a custom tool as a function of one string. The check makes a custom call of a call to it."""

from proxy.dialects import envelope
from proxy.dialects.envelope import Json, object_at, text_at
from proxy.dialects.rewrites.shape import without
from proxy.dialects.rewrites.tool_lists import definition_of, with_chosen, with_each_tool


def as_functions(body: Json) -> Json:
    return with_chosen(with_each_tool(body, _tool), lambda choice: retyped(choice, definition_of(choice)))


def _tool(tool: Json) -> Json:
    custom = definition_of(tool)
    # Messages calls any tool of the app's own "custom".
    if tool.get("type") != "custom" or "input_schema" in tool:
        return tool
    about = "The tool's whole input, as plain text."
    form = object_at(custom, "format")
    grammar = object_at(form, "grammar") or form
    if definition := text_at(grammar, "definition"):
        about += f" It must follow this {text_at(grammar, 'syntax')} grammar:\n{definition}"
    fields = {"input": {"type": "string", "description": about}}
    parameters = {"type": "object", "properties": fields, "required": ["input"], "additionalProperties": False}
    return retyped(tool, without(custom, "format") | {"parameters": parameters})


def as_function_call(call: Json) -> Json:
    custom = definition_of(call)
    return without(custom, "input") | {"arguments": envelope.dumps({"input": custom.get("input")}).decode()}


def retyped(holder: Json, definition: Json) -> Json:
    """A custom tool, call or choice as a function's, with that definition."""
    if holder.get("type") != "custom":
        return holder
    if "custom" in holder:
        return without(holder, "custom") | {"type": "function", "function": definition}
    return definition | {"type": "function"}
