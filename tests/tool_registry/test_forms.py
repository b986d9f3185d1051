"""Vendors' forms of a tool, and the notes in them."""

import json

import pytest

from tests.support.tools import WEATHER
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool, read_tools

NAME, SCHEMA = WEATHER["name"], WEATHER["parameters"]
BEDROCK = {"toolSpec": {"name": NAME, "inputSchema": {"json": SCHEMA}}}
PYDANTIC_AI = {"name": NAME, "parameters_json_schema": SCHEMA, "kind": "function", "sequential": False, "strict": None}


@pytest.mark.parametrize(
    "source",
    [
        BEDROCK,
        BEDROCK["toolSpec"],
        {"toolSpec": {"name": NAME, "inputSchema": {"json": json.dumps(SCHEMA)}}},
        {"tools": [BEDROCK, {"cachePoint": {"type": "default"}}], "toolChoice": {"auto": {}}},
        {"modelId": "m", "messages": [], "toolConfig": {"tools": [BEDROCK, {"systemTool": {"name": "search"}}]}},
        {"tools": [{"functionDeclarations": [WEATHER]}], "toolConfig": {"functionCallingConfig": {"mode": "ANY"}}},
        {"name": NAME, "inputSchema": {"jsonSchema": SCHEMA}},
        PYDANTIC_AI,
        {"function_tools": [PYDANTIC_AI], "output_mode": "text"},
    ],
)
def test_each_form_gives_the_same_tool(source):
    assert [tool.document() for tool in read_tools(source)] == [WEATHER]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"inputSchema": {"yaml": SCHEMA}}, "inputSchema: is not a JSON Schema: 'yaml'"),
        ({"inputSchema": {"json": SCHEMA, "format_version": 2}}, "is not a JSON Schema"),
        ({"inputSchema": {"json": "{"}}, "not JSON"),
        ({"inputSchema": {"json": None}}, "wraps something"),
        ({"parameters": {"city": {"type": "string", "required": True}}}, "under `properties`"),
        ({"parameters": SCHEMA, "timeout": 5}, "timeout: unknown option"),
    ],
)
def test_what_cannot_be_read_is_refused(fields, reason):
    with pytest.raises(InvalidDocument, match=reason):
        read_tool({"name": NAME, **fields})


@pytest.mark.parametrize("schema", [{}, {"title": "Nothing", "$comment": "", "x-owner": "shop"}])
def test_a_schema_may_still_ask_for_nothing(schema):
    assert read_tool({"name": NAME, "parameters": schema}).parameters == schema


def test_notes_are_dropped_but_fields_and_values_keep_such_names():
    def document(**note):
        schema = {"properties": {"x-mode": {"enum": ["on"], "x-widget": "switch"}}}
        policy = {
            "fields": {"x-mode": {"value_aliases": {"x-on": "on"}, **note}},
            "rules": [{"check": "true", **note}],
            "fallback": {"name": "ask", "arguments": {"x-why": "cap"}, **note},
        }
        return {"name": NAME, "parameters": schema, "policy": policy | note, **note}

    assert read_tool(document(**{"x-owner": "shop"})).document() == document()
