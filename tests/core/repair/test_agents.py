"""The repairs that only an agent's calls get, and the faulty calls that it may be given."""

import json

import pytest

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from tests.support.checking import holding, verdict_on
from tests.support.readings import codes
from tool_registry.tool import Tool

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
WRITE = {"type": "object", "properties": {"file_path": TEXT, "content": TEXT}, "required": ["file_path", "content"]}


def for_agent(arguments, schema, name="f", untyped=(), **registered):
    tool = Tool.model_validate({"name": name, "parameters": schema} | registered) if registered else None
    return check(arguments, ToolSpec(name, json.dumps(schema).encode(), tool, for_agent=True), frozenset(untyped))


@pytest.mark.parametrize(
    ("field", "sent", "got"),
    [
        (WHOLE, "60000.0", "60000"),
        (WHOLE, "6e4", "60000"),
        (WHOLE, '"60000.0"', "60000"),
        ({"type": "array", "items": {"type": ["integer", "null"]}}, "[1.0, null]", "[1, null]"),
        ({"type": "number"}, "60000.0", "60000.0"),
        ({"anyOf": [WHOLE, {"type": "number"}]}, "2.0", "2.0"),
        ({}, "2.0", "2.0"),
    ],
)
def test_an_integer_loses_its_point(field, sent, got):
    verdict = for_agent(f'{{"v": {sent}}}', holding(field))
    assert (verdict.arguments, verdict.faults) == (f'{{"v": {got}}}', [])
    assert ("whole-number" in [repair.name for repair in verdict.repairs]) == (sent != got)


def test_a_number_that_codex_reads_as_an_integer_loses_its_point():
    schema = {"type": "object", "properties": {"yield_time_ms": {"type": "number"}}}
    sent = ('{"yield_time_ms": 60000.0}', '{"yield_time_ms": 0.5}')
    got = [for_agent(arguments, schema, "exec_command").arguments for arguments in sent]
    assert got == ['{"yield_time_ms": 60000}', '{"yield_time_ms": 0.5}']


def test_other_apps_get_neither_repair():
    assert verdict_on('{"v": 60000.0}', holding(WHOLE)).outcome == "valid"
    assert codes(check('{"path": "a", "content": "b"}', ToolSpec("Write", json.dumps(WRITE).encode()))) == ["required"]


def test_the_keys_of_the_text_editor_tool_are_aliases():
    verdict = for_agent('{"path": "a", "file_text": "b"}', WRITE, "Write")
    assert (verdict.arguments, verdict.faults) == ('{"file_path": "a", "content": "b"}', [])


@pytest.mark.parametrize(
    ("name", "schema", "registered"),
    [
        ("upload", WRITE, {}),
        ("Write", WRITE | {"properties": WRITE["properties"] | {"path": TEXT}}, {}),
        ("Write", WRITE, {"policy": {"fields": {"file_path": {"key_aliases": ["file"]}}}}),
        ("Write", WRITE, {"policy": {"unknown_keys": "reprompt"}}),
    ],
)
def test_a_built_in_alias_yields_to_the_schema_and_the_policy(name, schema, registered):
    verdict = for_agent('{"path": "a", "content": "b"}', schema, name, **registered)
    assert verdict.faults and not verdict.repairs


def test_sure_repairs_are_kept_beside_a_fault():
    verdict = for_agent("{'path': 'a', 'mode': 1,}", WRITE, "Write")
    assert (verdict.partly_repaired, verdict.is_faithful) == ('{"file_path": "a", "mode": 1}', True)


@pytest.mark.parametrize(
    ("sent", "field", "more"),
    [
        ('{"v": undefined}', TEXT, {}),
        ('{"v": [undefined]}', TEXT, {}),
        ('{"v": "12"}', {"type": ["string", "integer"]}, {"untyped": ["v"]}),
        ('{"size": 9}', TEXT, {"policy": {"mode": "enforce"}}),
    ],
)
def test_arguments_with_a_stand_in_are_not_faithful(sent, field, more):
    schema = {"type": "object", "properties": {"v": field, "limit": WHOLE | {"default": 5}}, "required": ["v"]}
    verdict = for_agent(sent, schema, **more)
    assert verdict.partly_repaired is not None and not verdict.is_faithful


def test_a_critical_integer_keeps_its_point():
    verdict = for_agent('{"v": 5.0}', holding(WHOLE), policy={"fields": {"v": {"critical": True}}})
    assert (verdict.arguments, verdict.repairs) == ('{"v": 5.0}', [])


def test_a_shipped_alias_needs_its_field_to_be_declared():
    assert for_agent('{"path": "a"}', holding(TEXT, required=False), "Read").arguments == '{"path": "a"}'
