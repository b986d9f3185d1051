"""What `grounded` takes for a value's source, CEL's list functions, and the warning about numbers in strings."""

import json
from datetime import UTC

import pytest

from proxy.core.checker import Checker
from proxy.core.model.history import History, Message
from proxy.core.model.settings import CheckSettings
from tests.support.tools import tool
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.cel.errors import EvaluationFailed
from tool_registry.expressions import Expression
from tool_registry.forms import read_tool
from tool_registry.lint import lint


def faults(arguments, *messages, field="v", **document):
    policy = {"fields": {field: {"grounded": ["user", "tool"]}}}
    checker = Checker(Catalog({"f": Registration(read_tool({"policy": policy, **document}, "f"))}), CheckSettings())
    history = History(tuple(Message(*pair) for pair in messages))
    verdict = checker.try_call("f", json.dumps(arguments), lambda: history).item.verdict
    return [(fault.path, fault.field) for fault in verdict.faults]


@pytest.mark.parametrize(
    ("value", "holding", "lacking"),
    [
        ("B-2", ["Cancel B-2.", '{"B-2": 1}', r'{"log": "ok\nB-2"}'], ["B-20", "b-2", "B 2", '{"id": "B-2-1"}']),
        ("Zoë", [r'{"n": "Zo\u00eb"}', r'Found: {"n": "Zo\u00eb", "m', r'{"j": "{\"n\": \"Zo\\u00eb\"}"}'], ["Zoe"]),
        ("C:\\tmp/a", [r'["C:\\tmp\/a"]', "in C:\\tmp/a"], [r'["C:\tmp/a"]']),
        ("nB", [], [r'["a \nB"]']),
        (234, ["[1,234]", '{"id": "234"}', "$234.00", "[2.34e2]"], ["1,234", "234A", "B-234", "[1234]"]),
        (1, ["1"], ["[true]"]),
        ("17", ['{"id": 17}', "[3,17]"], ["A-17", "[170]"]),
        ("", [], ["", '[""]']),
    ],
    ids=str,
)
def test_a_value_must_stand_whole(value, holding, lacking):
    assert [text for text in holding + lacking if not faults({"v": value}, ("tool", text))] == holding


def test_only_the_named_roles_count():
    assert faults({"v": "B-2"}, ("assistant", "B-2"), ("system", "B-2")) == [(("v",), "v")]


def test_each_item_is_faulted_on_its_own():
    arguments = {"v": [{"id": "A", "note": "x"}, {"id": "B"}, {"id": None}, {}]}
    assert faults(arguments, ("user", "A"), field="v.*.id") == [(("v", 1, "id"), "v.*.id")]
    assert faults(arguments, ("user", "A x")) == [(("v", 1, "id"), "v")]


def test_a_default_needs_no_source():
    assert faults({}, parameters=tool("f", v={"default": "main"})["parameters"]) == []


@pytest.mark.parametrize(
    "source",
    ["[0.1, 0.2].sum() == 0.3", "[].sum() == 0", "[1, 2].last() == 2", "[[1], 2, [[3]]].flatten() == [1, 2, [3]]"],
)
def test_list_functions(source):
    assert Expression(source).evaluate({}, UTC) is True


@pytest.mark.parametrize("source", ['["1"].sum()', "[true].sum()", "[].last()", '"ab".last()', "{}.flatten()"])
def test_list_functions_fail_on_other_values(source):
    with pytest.raises(EvaluationFailed):
        Expression(source).evaluate({}, UTC)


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
