"""Rules and computed defaults, whichever way a call spells its numbers and times."""

import pytest

from proxy.repair.check import check
from proxy.repair.contract import ToolSpec
from tests.support.tools import tool
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool

ITEMS = {"type": "array", "items": {"type": "object", "properties": {"price": {"type": ["number", "null"]}}}}
TOOL = tool("f", a="number", b="number", c="number", text="string", items=ITEMS)


def checked(arguments, **policy):
    return check(arguments, ToolSpec("f", tool=read_tool(TOOL | {"policy": policy})))


@pytest.mark.parametrize(
    ("rule", "passes", "fails"),
    [
        ("args.a / args.b <= 0.5", '{"a": 1, "b": 2}', '{"a": 90, "b": 100}'),
        ("args.a % 2 == 0", '{"a": 4.0}', '{"a": 5}'),
        ("size(args.items) * args.a <= 3", '{"a": 2.5, "items": [{}]}', '{"a": 2.5, "items": [{}, {}]}'),
        ("args.text.size() <= 3", '{"text": "北京市"}', '{"text": "Oslo"}'),
        ("timestamp(args.text) > timestamp(today)", '{"text": "2199-01-01T09:00"}', '{"text": "1999-01-01"}'),
        ("args.items.all(i, i.price > 0)", '{"items": [{}, {"price": 5}]}', '{"items": [{}, {"price": -5}]}'),
        (
            "args.items.all(i, i.price > 0)",
            '{"items": [{"price": null}]}',
            '{"items": [{"price": null}, {"price": 0}]}',
        ),
    ],
)
def test_a_rule_means_what_it_says(rule, passes, fails):
    assert [checked(sent, rules=[{"check": rule}]).outcome for sent in (passes, fails)] == ["valid", "invalid"]


@pytest.mark.parametrize(
    ("expression", "value"), [("args.b / 2", "1.5"), ("args.a * args.b", "3.3"), ("args.b / 3", "1")]
)
def test_a_computed_default_is_neither_truncated_nor_noisy(expression, value):
    verdict = checked('{"a": 1.1, "b": 3}', fields={"c": {"default_expr": expression}})
    assert verdict.arguments == f'{{"a": 1.1, "b": 3, "c": {value}}}'


def test_a_rule_that_cannot_be_evaluated_is_broken_and_says_so():
    (fault,) = checked('{"text": "a"}', rules=[{"check": "args.text > 3", "message": "too small"}]).faults
    assert fault.detail.startswith("too small (could not be evaluated")


def test_a_misspelt_field_of_an_item_is_refused():
    with pytest.raises(InvalidDocument, match="prise"):
        checked("{}", rules=[{"check": "args.items.all(i, i.prise > 0)"}])
