"""Vendors' forms of a tool, notes in tool files, and config files among them."""

import json
import re

import pytest

from proxy.config.tool_files import load_tools
from tests.support.server import ROOT
from tests.support.tools import CLOCK, WEATHER
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool, read_tools
from tool_registry.lint_severities import SEVERITIES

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


@pytest.mark.parametrize(
    ("other", "names"),
    [
        ("max-retries: 1\ntools: [.]", [NAME]),
        ("apps: {shop: {tools: weather.json}}", [NAME]),
        (json.dumps({"mode": "shadow", "tools": [CLOCK]}), [CLOCK["name"], NAME]),
    ],
)
def test_a_config_file_in_a_folder_is_passed_over_unless_it_writes_tools_out(tmp_path, other, names):
    (tmp_path / "weather.json").write_text(json.dumps(WEATHER))
    (tmp_path / "settings.yaml").write_text(other)
    assert [tool.name for _, tool in load_tools([tmp_path])] == names


@pytest.mark.parametrize("text", ["nmae: f\nmode: shadow", "tools: [{nmae: f}]"])
def test_a_broken_tool_is_not_taken_for_a_config_file(tmp_path, text):
    (tmp_path / "tool.yaml").write_text(text)
    with pytest.raises(InvalidDocument, match="nmae"):
        load_tools([tmp_path])


def test_a_config_file_that_is_named_is_refused():
    with pytest.raises(InvalidDocument, match="is a config file"):
        load_tools([ROOT / "examples" / "toolmend.yaml"])


def test_the_manual_gives_each_finding_its_severity():
    rows = re.findall(r"^\| (`.*`) \| (info|warning|error) \|", (ROOT / "docs" / "tools.md").read_text("utf-8"), re.M)
    described = {name: severity for names, severity in rows for name in re.findall(r"`(.*?)`", names)}
    source = (ROOT / "tool_registry" / "lint.py").read_text("utf-8")
    assert described == {name: SEVERITIES[name] for name in re.findall(r'\(\s*"([a-z]+(?:-[a-z]+)+)",', source)}
