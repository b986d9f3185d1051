"""Each lint finding, and a clean tool."""

import re

import pytest

from tests.support.server import ROOT
from tests.support.tools import tool
from tool_registry.forms import read_tool
from tool_registry.lint import lint
from tool_registry.lint_severities import SEVERITIES

SAID = {"description": "Three words here."}


def closed(**properties):
    return {"type": "object", "properties": properties, "required": [], "additionalProperties": False, **SAID}


def findings(parameters):
    return [
        (found.name, found.path) for found in lint(read_tool({"name": "book_trip", "parameters": parameters, **SAID}))
    ]


def text(**more):
    return {"type": "string", **SAID, **more}


@pytest.mark.parametrize(
    ("name", "path", "parameters"),
    [
        ("abbreviated-name", "/dest_addr", closed(dest_addr=text())),
        ("required-undeclared", "/", closed(city=text()) | {"required": ["citty"]}),
        ("misspelt-keyword", "/city", closed(city=text(min_length=1))),
        ("missing-description", "/city", closed(city={"type": "string"})),
        ("thin-description", "/city", closed(city=text(description="City"))),
        ("no-required", "/", {"type": "object", "properties": {"city": text()}, "additionalProperties": False}),
        ("open-object", "/", closed(city=text()) | {"additionalProperties": True}),
        ("no-properties", "/options", closed(options={"type": "object", **SAID})),
        ("list-without-items", "/stops", closed(stops={"type": "array", "maxItems": 3, **SAID})),
        ("list-without-max-items", "/stops", closed(stops={"type": "array", "items": text(), **SAID})),
        ("deep-nesting", "/trip/hotel", closed(trip=closed(hotel=closed(room=text())))),
        ("string-or-number", "/floor", closed(floor={"anyOf": [{"type": "string"}, {"type": "integer"}], **SAID})),
        ("number-as-string", "/guest_count", closed(guest_count=text())),
        ("date-without-format", "/start_date", closed(start_date=text())),
        ("choices-not-enum", "/seat", closed(seat=text(description="One of window, aisle or middle."))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_finding(name, path, parameters):
    assert findings(parameters) == [(name, path)]


def test_a_careful_tool_has_none():
    assert findings(closed(city=text(description="A city, such as 'Oslo' or 'Lima'."), day=text(format="date"))) == []


def test_an_enum_on_a_list_is_pointed_at_although_calls_get_past_it():
    assert ("enum-on-list", "/stops") in findings(closed(stops={"type": "array", "enum": ["Oslo"], **SAID}))


@pytest.mark.parametrize(
    ("check", "paths"),
    [
        ("args.price <= 100", ["/price"]),
        ("args.count * args.price < 5", ["/price"]),
        ("args.count > 0 && args.count < args.code", ["/code"]),
        ("calls.exists(c, args.price <= c.result.total)", ["/price"]),
        ("args.lines.all(line, 0 < line.price)", ["/lines/*/price"]),
        ("double(args.price) <= 100 && args.code > today && size(args.code) < 3 && args.price != null", []),
        ("args.lines.all(line, calls.exists(c, c.name == args.code && double(line.price) > c.result.least))", []),
    ],
)
def test_a_number_that_may_be_a_string_is_warned_of(check, paths):
    decimal = {"anyOf": [{"type": "number"}, {"type": "string"}]}
    lines = {"type": "array", "items": tool("_", price=decimal)["parameters"]}
    document = tool("f", price=decimal, count="integer", code="string", lines=lines)
    findings = lint(read_tool(document | {"policy": {"rules": [{"check": check}]}}))
    assert [finding.path for finding in findings if finding.name == "rule-on-string"] == paths


def test_the_manual_gives_each_finding_its_severity():
    rows = re.findall(r"^\| (`.*`) \| (info|warning|error) \|", (ROOT / "docs" / "tools.md").read_text("utf-8"), re.M)
    described = {name: severity for names, severity in rows for name in re.findall(r"`(.*?)`", names)}
    source = (ROOT / "tool_registry" / "lint.py").read_text("utf-8")
    assert described == {name: SEVERITIES[name] for name in re.findall(r'\(\s*"([a-z]+(?:-[a-z]+)+)",', source)}
