"""What `grounded` takes for a value's source: a text of the right role that holds it whole."""

import json
from decimal import Decimal

import pytest

from proxy.core.checker import Checker
from proxy.core.model.history import History, Message
from proxy.core.model.settings import CheckSettings
from proxy.core.policy.grounding import stands_in
from tests.support.results import exhausted, result_of, untouched
from tests.support.script import Says, call
from tests.support.shop import policy, refund, shop
from tests.support.tools import tool
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.forms import read_tool


def faults(arguments, *messages, field="v", **document):
    policy = {"fields": {field: {"grounded": ["user", "tool"]}}}
    checker = Checker(Catalog({"f": Registration(read_tool({"policy": policy, **document}, "f"))}), CheckSettings())
    history = History(tuple(Message(*pair) for pair in messages))
    verdict = checker.try_call("f", json.dumps(arguments), lambda: history).item.verdict
    return [(fault.path, fault.field) for fault in verdict.faults]


@pytest.mark.parametrize(
    ("value", "holding", "lacking"),
    [
        (
            "B-2",
            ["B-2", "order B-2.", "(B-2)", "B-1,B-2,B-3", "订单B-2已发货"],
            ["B-20", "AB-2", "B-2-1", "B-2.5", "b-2"],
        ),
        ("20", ["room 20", '{"id": "20"}'], ["B-20", "200", "20,000", "1,20", "20.5"]),
        (
            "a@example.com",
            ["mail a@example.com."],
            ["xa@example.com", "x+a@example.com", "x.a@example.com", "a@example.com.au"],
        ),
        ("北京", ["我在北京工作"], ["我在南京"]),
        ("/tmp/a", ["rm /tmp/a now"], ["/tmp/a/b", "/var/tmp/a", "/tmp/ab"]),
        (
            5,
            ["5", "within 5 km", "$5.00", "4, 5 or 6", "有5个"],
            ["15", "5A", "5-A", "5.5", "0.5", ".5", "-5", "B-5", "2026-05-01", "5:30"],
        ),
        (-5, ["at -5 degrees"], ["5", "3-5"]),
        (1000, ["1,000", "1000."], ["1,0000", "10000"]),
        (Decimal("0.6"), ["0.60"], ["10.6"]),
        (Decimal("12.5"), ["12,50", "12.50"], ["1250", "112,50"]),
        (12, ["12, 50"], ["12,50"]),
        (50, ["12, 50"], ["12,50"]),
        (250, ["1, 250"], ["1 250", "1,250", "1'250"]),
        (25, ["1,25,3"], ["1,25,000"]),
        ("250", ["room 250"], ["1 250"]),
        (1250, ["1 250", "1\u00a0250", "1.250,00"], ["12,50"]),
        ("http://www.x.example", ["see www.x.example."], ["www.x.example.org", "https://www.x.example"]),
        ("", [], ["", "a b"]),
    ],
    ids=str,
)
def test_whole_values(value, holding, lacking):
    assert [text for text in holding + lacking if stands_in(value, text)] == holding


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
    ("result", "is_grounded"),
    [
        ("No order Z-99.", False),
        ({"error": "not found", "id": "Z-99"}, False),
        ({"status": 404, "id": "Z-99"}, False),
        ({"query": "Z-99", "results": [], "count": 0, "message": "Nothing found"}, False),
        ({"detail": [{"input": "Z-99", "type": "value_error"}]}, False),
        ({"id": "Z-99", "total": 9}, True),
        ({"orders": [{"id": "Z-99", "status": "shipped"}]}, True),
    ],
)
def test_a_tool_that_only_echoes_a_value_does_not_ground_it(play, result, is_grounded):
    grounded = [policy(fields={"order_id": {"grounded": ["tool"]}})]
    played = shop(play, grounded, Says(refund(5, "Z-99")), past=[(call("get_order", id="Z-99"), result)])
    assert result_of(played) == (untouched(refund(5, "Z-99")) if is_grounded else exhausted())
