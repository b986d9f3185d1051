"""Reads tools in the forms that vendors write them."""

from typing import Any

from pydantic import ValidationError

from tool_registry.envelopes import unwrapped_schema, unwrapped_tool, without_notes
from tool_registry.errors import InvalidDocument
from tool_registry.soundness import problems_of
from tool_registry.tool import Tool

SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
# Keys that say nothing about a call's arguments, and those that the admin API adds to a tool it returns.
_ABOUT_ARGUMENTS = ("fields", "rules", "limits", "checks", "max_repeats")
_IGNORED = (
    frozenset(
        (
            "type",
            "strict",
            "cache_control",
            "defer_loading",
            "input_examples",
            "eager_input_streaming",
            "allowed_callers",
        )
    )
    | frozenset(
        ("title", "annotations", "outputSchema", "output_schema", "_meta", "icons", "execution", "async", "$schema")
    )
    | frozenset(("app", "version", "source", "updated_at", "warnings", "write", "deleted", "author", "file"))
)
# The rest of Pydantic AI's ToolDefinition. In another form, such a key is more likely a mistake.
_OF_PYDANTIC_AI = frozenset(
    "outer_typed_dict_key sequential kind metadata timeout durable ui_visibility unless_native with_native tool_kind "  # noqa: SIM905
    "unless_tool_kind return_schema include_return_schema toolset_id capability_id".split()
)
_LIST_KEYS = (
    *("tools", "functions", "functionDeclarations", "function_declarations", "function_tools"),
    *("toolConfig", "toolConfiguration", "data", "result"),
)
# Bedrock lists these among its tools.
_NO_FUNCTIONS = ("cachePoint", "systemTool")


def read_tool(source: Any, name: str | None = None) -> Tool:
    """One tool in any vendor's form, checked. `name` is the name that it must have, and may leave out."""
    tool = read_form(source, name)
    if problems := problems_of(tool):
        raise InvalidDocument(problems)
    return tool


def read_form(source: Any, name: str | None = None) -> Tool:
    """As `read_tool`, but with the schema and the policy's fit left unchecked."""
    if not isinstance(source, dict):
        raise InvalidDocument([("", "expected a tool: an object with a name and parameters")])
    given = without_notes(unwrapped_tool(source))
    ignored = _IGNORED | _OF_PYDANTIC_AI if "parameters_json_schema" in given else _IGNORED
    fields = {key: value for key, value in given.items() if key not in ignored and value is not None}

    # Each vendor has its own name for the schema.
    schemas = [unwrapped_schema(fields.pop(key), key) for key in SCHEMA_KEYS if key in fields]
    if len(schemas) > 1:
        raise InvalidDocument([("parameters", f"give only one of {', '.join(SCHEMA_KEYS)}")])
    if "properties" in fields:
        raise InvalidDocument([("properties", "this is a bare schema; put it under `parameters`")])

    # To the vendors, a tool with no schema takes no arguments. One that speaks of them means the offered schema.
    policy = fields.get("policy")
    is_about_arguments = isinstance(policy, dict) and any(map(policy.get, _ABOUT_ARGUMENTS))
    if schemas:
        fields["parameters"] = schemas[0]
    elif not is_about_arguments and "match" not in fields:
        fields["parameters"] = {"type": "object", "properties": {}}

    if name is not None and fields.setdefault("name", name) != name:
        reason = (
            f"says {fields['name']!r}, but this is the tool {name!r}. To rename it, add a new tool and delete this one"
        )
        raise InvalidDocument([("name", reason)])
    try:
        return Tool.model_validate(fields)
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from error


def read_tools(source: Any) -> list[Tool]:
    """The function tools of one tool, a list, a saved request body or an MCP `tools/list` result."""
    entries = _entries(source)
    tools, problems = [], []
    for position, entry in enumerate(entries, 1):
        try:
            tools.append(read_tool(entry))
        except InvalidDocument as error:
            problems += error.inside(_label(entry, position)).problems if len(entries) > 1 else error.problems
    if problems or not tools:
        raise InvalidDocument(problems or [("", "holds no function tools")])
    refuse_repeats(tools)
    return tools


def refuse_repeats(tools: list[Tool]) -> None:
    seen: dict[str, Tool] = {}
    for tool in tools:
        if seen.setdefault(tool.name, tool) != tool:
            raise InvalidDocument([(tool.name, "is defined twice, in different ways")])


def _entries(source: Any) -> list[Any]:
    if isinstance(source, list):
        return [entry for item in source for entry in _entries(item)]
    if not isinstance(source, dict) or any(key in source for key in SCHEMA_KEYS):
        return [source]
    for key in _LIST_KEYS:
        if isinstance(source.get(key), list | dict):
            return _entries(source[key])
    if any(key in source for key in _NO_FUNCTIONS):
        return []
    # Hosted and custom tools have no schema to register.
    return [source] if source.get("type", "function") in ("function", "object") else []


def _label(entry: Any, position: int) -> str:
    named = unwrapped_tool(entry) if isinstance(entry, dict) else {}
    return str(named.get("name", f"tool {position}"))
