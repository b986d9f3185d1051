"""Schemas as libraries and people write them. A sloppy one never blocks a good call."""

import datetime
import json
from typing import Literal

import pytest
from pydantic import BaseModel

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from tests.support.checking import holding, verdict_on
from tool_registry.forms import read_tool
from tool_registry.tool import Tool


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ({"type": "dict"}, {}, 1),
        ({"type": "float"}, 1.5, "x"),
        ({"type": "STRING"}, "a", {}),
        ({"type": "string", "nullable": True}, None, {}),
        ({"type": ["string", "null"], "enum": ["F", "C"]}, None, "K"),
        ({"type": "integer", "enum": ["1", "2"]}, 1, 3),
        ({"type": "string", "enum": [1, 2]}, "1", "3"),
        ({"type": "object", "properties": {"a": {"type": "string"}, "required": ["a"]}}, {"a": "x"}, {}),
        ({"type": "number", "minimum": 0, "exclusiveMinimum": True}, 0.5, 0),
        ({"type": "object", "required": True, "properties": {"a": {"type": "string"}}}, {"a": "x"}, {"a": {}}),
        ({"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}, ["a", 1], ["a", "b"]),
        ({"type": "string", "pattern": r"^\p{L}+$"}, "Åse", "a1"),
        ({"type": "string", "pattern": r"^(?<year>\d{4})$"}, "2026", "2026\n"),
        ({"type": "number", "multipleOf": 0.01}, 19.99, 19.999),
        ({"format": "date"}, "2024-02-29", "2023-02-29"),
        ({"format": "date-time"}, "2026-01-31T09:30:00Z", "2026-01-31"),
        ({"format": "time"}, "09:30", "25:00"),
        ({"format": "email"}, "a@example.com", "a at example.com"),
        ({"format": "uri"}, "https://example.com/a", "example page"),
        ({"format": "uuid"}, "123e4567e89b12d3a456426614174000", "123"),
    ],
    ids=str,
)
def test_a_schema_is_read_as_its_author_meant(field, good, bad):
    assert verdict_on({"v": good}, holding(field)).outcome == "valid"
    assert verdict_on({"v": bad}, holding(field)).outcome == "invalid"


@pytest.mark.parametrize(
    "field",
    [{"$ref": "#/$defs/absent"}, {"$ref": "file:///etc/hostname"}, {"type": "mystery"}, {"pattern": "("}, {"enum": 3}],
    ids=str,
)
def test_what_cannot_be_read_is_unchecked_and_the_rest_still_binds(field):
    assert verdict_on({"v": "a"}, holding(field)).outcome == "unchecked"
    assert verdict_on({}, holding(field)).outcome == "invalid"


def test_a_reference_never_reaches_the_network(provider):
    assert verdict_on({"v": 1}, holding({"$ref": f"{provider.url}/schema.json"})).outcome == "unchecked"
    assert not provider.requests


class Task(BaseModel):
    due: datetime.date | None = None
    size: Literal["small", "large"]
    steps: list["Task"] = []


def test_a_recursive_pydantic_schema_guides_repairs():
    verdict = verdict_on({"size": "small", "due": None, "steps": {"Size": "LARGE"}}, Task.model_json_schema())
    assert Task.model_validate_json(verdict.arguments) == Task(size="small", steps=[Task(size="large")])


def test_a_zod_schema_that_points_into_its_own_properties():
    properties = {"a": {"type": "integer"}, "b": {"anyOf": [{"not": {}}, {"$ref": "#/properties/a"}]}}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "properties": properties}
    assert verdict_on({"b": "2"}, schema).arguments == '{"b": 2}'


def test_a_field_that_cannot_be_read_leaves_its_neighbours_in_force():
    schema = {"properties": {"user": "The user's name", "count": {"type": "integer"}}, "additionalProperties": False}
    assert verdict_on({"user": "a", "count": 1}, schema).outcome == "unchecked"
    assert verdict_on({"count": "many"}, schema).outcome == "invalid"


@pytest.mark.parametrize(
    ("more", "key", "field"),
    [({}, "user_name", "user_name"), ({}, "sk-4f9a07", "*"), ({"patternProperties": {"^x": {}}}, "Alice", "*")],
)
def test_an_undeclared_key_is_counted_by_name_only_if_it_is_not_data(more, key, field):
    (fault,) = verdict_on({"v": 1, key: 1}, holding({}, additionalProperties=False, **more)).faults
    assert fault.field == field


VAGUE = {"type": "date"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def passes(value, schema):
    """Whether the call goes out as it came."""
    verdict = verdict_on(value, schema)
    return not verdict.faults and not verdict.repairs


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ({"oneOf": [VAGUE, {"type": "integer"}, {"minimum": 5}]}, [1, "a"], [7]),
        ({"oneOf": [{"$ref": "#/nowhere"}, "nonsense", {"type": "integer"}]}, [1, "a"], []),
        ({"not": {"properties": {"a": VAGUE}}, "required": ["a"]}, [{"a": 1}], [{}]),
        ({"not": {"const": 1}, "properties": {"a": VAGUE}}, [2], [1]),
        ({"if": {**VAGUE, "minimum": 0}, "then": {"const": 1}, "else": {"enum": [2, -2]}}, [1, 2, -2], [3, -1]),
        ({"contains": VAGUE, "maxContains": 1, "maxItems": 2}, [[1, 2]], [[], [1, 2, 3]]),
        ({"$ref": "#/nowhere", "unevaluatedProperties": False}, [{"a": 1}], []),
        ({"properties": {"a": VAGUE}, "unevaluatedProperties": False}, [{"a": 1}], [{"b": 1}]),
        ({"properties": ["a"], "required": ["a"], "additionalProperties": False}, [{"a": 1}], [{}]),
        ({"patternProperties": {"(": {}, "^n": {"const": 1}}, "additionalProperties": False}, [{"a": 2}], [{"n": 2}]),
        ({"prefixItems": 3, "items": {"const": 1}}, [[2, 1]], []),
        ({"allOf": [3, {"minimum": 1}]}, [1], [0]),
        ({"allOf": [{"$ref": "#/properties/v"}], "minimum": 1}, [1], [0]),
    ],
    ids=str,
)
def test_only_the_unreadable_branch_goes_unchecked(field, good, bad):
    schema = holding(field)
    assert {verdict_on({"v": value}, schema).outcome for value in good} == {"unchecked"}
    assert {verdict_on(call, schema).outcome for call in [{}, *({"v": value} for value in bad)]} == {"invalid"}


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\d{4}$", "1234", "１２３４"),
        (r"^[\w-.]+$", "a-b.c", "é"),
        (r"^\D[\W][^\d]$", "１é２", "1é２"),
        (r"\bcat\b", "écaté", "cats"),
        (r"^\s[\S]$", "\ufeff\x85", "\x85a"),
        (r"^a.b$", "a😀b", "a\rb"),
        (r"(?s)^a.b$", "a\nb", "ab"),
        (r"^[\uD83D\uDE00-\uD83D\uDE4F]$", "😀", "a"),
        (r"^[\uD800-\uDBFF][\uDC00-\uDFFF]$", "😀", "ab"),
        (r"^\u{1F600}\cJ$", "😀\n", "😀"),
        (r"^x{s}$", "x{s}", "x"),
        (r"^(?<q>')?a\k<q>$", "a", "'a"),
        (r"^(?:[]|[^])$", "\n", ""),
    ],
    ids=ascii,
)
def test_a_registered_pattern_is_ecma_262(pattern, good, bad):
    spec = ToolSpec("f", tool=Tool(name="f", parameters=holding({"pattern": pattern})))
    assert [check(json.dumps({"v": value}), spec).outcome for value in (good, bad)] == ["valid", "invalid"]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [(r"^\w+$", "张三", "Kim Lee"), (r"^[\w -]+$", "José Núñez", "a/b"), (r"^\W$", "é", "e"), (r"^\w\d$", "é1", "é１")],
)
def test_a_word_in_a_requests_pattern_may_be_of_any_script(pattern, good, bad):
    as_value, as_key = (
        holding({"pattern": pattern}),
        {"patternProperties": {pattern: {}}, "additionalProperties": False},
    )
    assert [verdict_on({"v": text}, as_value).outcome for text in (good, bad)] == ["valid", "invalid"]
    assert [verdict_on({text: 1}, as_key).outcome for text in (good, bad)] == ["valid", "invalid"]


@pytest.mark.parametrize(
    ("names", "good", "bad"),
    [
        ({"type": "number"}, "1.5", "window"),
        ({"type": "integer", "maximum": 20}, "12", "21"),
        ({"enum": [1, 2]}, "2", "3"),
        ({"maxLength": 2}, "12", "123"),
    ],
)
def test_a_key_that_has_to_be_a_number_is_read_as_one(names, good, bad):
    outcomes = [verdict_on({"v": {key: "Kim"}}, holding({"propertyNames": names})).outcome for key in (good, bad)]
    assert outcomes == ["valid", "invalid"]


@pytest.mark.parametrize(
    ("first", "pointer"),
    [
        ({"nullable": True, "anyOf": [{"type": "string"}, {"type": "integer"}]}, "anyOf/1"),
        ({"nullable": True, "oneOf": [{"properties": {"a/b": {"type": "integer"}}}]}, "oneOf/0/properties/a~1b"),
        ({"items": [{"type": "integer"}]}, "items/0"),
        ({"items": [], "additionalItems": {"type": "integer"}}, "additionalItems"),
    ],
    ids=str,
)
def test_a_reference_points_into_the_schema_as_it_was_written(first, pointer):
    schema = {"properties": {"first": first, "v": {"$ref": f"#/properties/first/{pointer}"}}}
    assert [verdict_on({"v": value}, schema).outcome for value in (1, "1", "a")] == ["valid", "repaired", "invalid"]


def test_a_recursive_reference_leads_to_the_outermost_anchor():
    tree = {"properties": {"n": {"type": "integer"}, "child": {"$recursiveRef": "#"}}, "$recursiveAnchor": True}
    assert verdict_on({"child": {"n": "1"}}, tree).arguments == '{"child": {"n": 1}}'
    counted = {"$recursiveAnchor": True, "$ref": "tree", "required": ["n"], "$defs": {"tree": {"$id": "tree", **tree}}}
    assert [passes({"n": 1, "child": child}, counted) for child in ({"n": 2}, {})] == [True, False]


@pytest.mark.parametrize(("draft", "outcome"), [({"$schema": DRAFT_7}, "valid"), ({}, "invalid")])
def test_the_siblings_of_a_reference_bind_only_after_draft_7(draft, outcome):
    schema = holding({"$ref": "#/definitions/n", "maximum": 1}, definitions={"n": {"type": "integer"}}, **draft)
    assert verdict_on({"v": 2}, schema).outcome == outcome
    assert verdict_on({"v": "a"}, schema).outcome == "invalid"


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ({"type": "array", "enum": [["a"]]}, [["a"]], [[]]),
        ({"type": "string", "enum": []}, ["a"], [{}]),
        ({"type": "string", "enum": [], "nullable": True}, ["a", None], [{}]),
        ({"enum": []}, [], ["a"]),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, [1, 1.5], ["a"]),
        ({"oneOf": [{"type": "integer"}, {"minimum": 2}]}, [1, 2.5], [3]),
        (
            {"properties": {"a": {}}, "required": ["a", "b"], "additionalProperties": False},
            [{"a": 1}, {"a": 1, "b": 2}],
            [{"b": 2}, {"a": 1, "c": 3}],
        ),
        (
            {"format": "uri"},
            ["file:///home/My Files/a b.txt", "https://example.com/a b", "/My Files/a.txt", r"C:\My Files\a.txt"],
            ["see https://example.com", "https://example.com or so", "note: call me", "example.com/a", "/a\n"],
        ),
    ],
    ids=str,
)
def test_a_slip_in_a_schema_blocks_no_good_call(field, good, bad):
    assert [value for value in [*good, *bad] if passes({"v": value}, holding(field))] == good


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ({"type": "array", "items": {"type": "string"}, "enum": ["a", "b"]}, [[], ["b", "a"]], [["c"]]),
        ({"type": ["array", "string"], "enum": ["a"]}, ["a", ["a"]], ["c", ["c"]]),
    ],
    ids=str,
)
def test_an_enum_on_a_list_is_that_of_its_items_once_the_tool_is_registered(field, good, bad):
    schema = holding(field)
    spec = ToolSpec("f", json.dumps(schema).encode(), read_tool({"name": "f", "parameters": schema}))
    assert [value for value in [*good, *bad] if not check(json.dumps({"v": value}), spec).faults] == good
    assert not passes({"v": good[-1]}, schema)


@pytest.mark.parametrize(
    ("parameters", "fields"),
    [
        (holding({"type": "string", "pattern": r"^\w+$", "default": "北京"}), {"v": {"value_aliases": {"a": "上海"}}}),
        (holding({"type": "array", "enum": ["a"], "default": ["a"]}), {}),
        (holding({"pattern": "a{s}", "default": "a"}), {}),
        (holding({"$recursiveRef": "#", "default": {}}), {}),
        (
            holding({"$ref": "#/$defs/any", "properties": {"a": {}}}, **{"$defs": {"any": {}}, "$schema": DRAFT_7}),
            {"v.a": {"critical": True}},
        ),
    ],
)
def test_a_tool_loads_under_either_reading_of_its_schema(parameters, fields):
    assert read_tool({"name": "f", "parameters": parameters, "policy": {"fields": fields}}).parameters == parameters


def test_the_patterns_that_evaluate_keys_are_ecma_262_too():
    keys = {"patternProperties": {r"^\d$": {}, r"^\p{Lu}$": {}}}
    schema = holding({"allOf": [{"$ref": "#/$defs/keys"}], "unevaluatedProperties": False}, **{"$defs": {"keys": keys}})
    assert [verdict_on({"v": {key: 1}}, schema).outcome for key in "1É１"] == ["valid", "valid", "invalid"]
