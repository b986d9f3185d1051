"""Schemas as libraries and people write them. A sloppy one never blocks a good call."""

import datetime
from typing import Literal

import pytest
from pydantic import BaseModel

from tests.support.checking import holding, verdict_on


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
