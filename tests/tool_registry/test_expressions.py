"""Rules and computed defaults, whichever way a call spells its numbers and times."""

from datetime import UTC

import pytest

from proxy.core.check.arguments import check
from proxy.core.feedback.messages import fault_as_json
from proxy.core.model.contract import ToolSpec
from proxy.core.policy.history_rules import Proposal, check_in_conversation
from tests.support.tools import tool
from tool_registry.budget import Budget, OverBudget
from tool_registry.cel.errors import EvaluationFailed
from tool_registry.errors import InvalidDocument
from tool_registry.expressions import Expression
from tool_registry.forms import read_tool

ITEMS = {"type": "array", "items": {"type": "object", "properties": {"price": {"type": ["number", "null"]}}}}
TOOL = tool("f", a="number", b="number", c="number", text="string", items=ITEMS, caps={"type": "object"})


def checked(arguments, **policy):
    spec = ToolSpec("f", tool=read_tool(TOOL | {"policy": policy}))
    return check_in_conversation([Proposal("f", check(arguments, spec), spec)], None)[0]


@pytest.mark.parametrize(
    ("rule", "passes", "fails"),
    [
        ("args.a / args.b <= 0.5", '{"a": 1, "b": 2}', '{"a": 90, "b": 100}'),
        ("args.a % 2 == 0 && args.a * args.b < 100", '{"a": 4, "b": 1.5}', '{"a": 4, "b": 25.5}'),
        ("args.a * 2 > 1e-3", '{"a": 0.5}', '{"a": 0.0001}'),
        ("[1, 9][args.a] > args.b * 2", '{"a": 1, "b": 1.5}', '{"a": 0, "b": 1.5}'),
        (
            'timestamp(args.text).getHours("Europe/Paris") < 12',
            '{"text": "2026-07-01T09:30:00Z"}',
            '{"text": "2026-07-01T10:30:00Z"}',
        ),
        ('args.text != "size(1) / 2"', '{"text": "a"}', '{"text": "size(1) / 2"}'),
        (r'args.text.matches(r"^\pL+$")', '{"text": "Åse"}', r'{"text": "a\n"}'),
        ("args.items.all(i, i['price'] > 0)", '{"items": [{}]}', '{"items": [{}, {"price": -5}]}'),
        # Only an absent argument skips a rule.
        ('args.a <= {"USD": 100}[args.text]', '{"a": 1000}', '{"a": 1, "text": "GBP"}'),
        ('{"USD": 100}[args.text] >= args.a', '{"text": "GBP"}', '{"a": 1, "text": "GBP"}'),
        ('args.a <= {"USD": {"cap": 1}, "GBP": {}}[args.text].cap', '{"a": 9}', '{"a": 1, "text": "GBP"}'),
        ("args.a <= [10, 20][args.b]", '{"a": 99}', '{"a": 1, "b": 2}'),
        ("args.a <= args.caps[args.text]", '{"a": 1, "text": "x"}', '{"a": 1, "text": "x", "caps": {}}'),
        ("[10][args.a] > 1 && args.b > 1", '{"a": 0}', '{"a": 1}'),
        ("args.caps.x == null ? [10][args.a] > 1 : true", '{"a": 0, "caps": {}}', '{"a": 1, "caps": {"x": null}}'),
        ("args.caps.x > 1 && args.a > 1", '{"a": 2, "caps": {"x": null}}', '{"a": 0, "caps": {"x": null}}'),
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
    assert fault_as_json(fault)["message"].startswith("too small (could not be evaluated")


def test_a_misspelt_field_of_an_item_is_refused():
    with pytest.raises(InvalidDocument, match="prise"):
        checked("{}", rules=[{"check": "args.items.all(i, i.prise > 0)"}])


@pytest.mark.parametrize(
    "rule",
    [
        "1 + 2 * 3 == 7 && 7 - 2 - 1 == 4 && -5 % 3 == -2 && 0x10 == 16u",
        "(false ? 1 : true ? 2 : 3) == 2 // a comment",
        "[1, [2.0]] == [1.0, [2],] && [1] != [true] && 1 in {1: 2} && !(true in [1])",
        r"""'\x41\101\u0041' == "AAA" && size(b'é\xff') == 3 && r'\n' != '\n'""",
        "[1, 2, 3].map(n, n > 1, n * 2) == [4, 6] && [1, 2].exists_one(n, n > 1) && {'a': 1}.all(k, k == 'a')",
        "[1, 2].filter(n, n > 1) + [3] == [2, 3] && !has({'a': 1}.b)",
        "int('12') == 12 && int(-1.9) == -1 && double('1e3') == 1000 && bool('true') && bytes('a') == b'a'",
        "string(4 / 2) + string(1e-7) + string(true) + string(duration('90m')) == '20.0000001true1h30m0s'",
        "type(1) == int && type('a') == string && type(null) == null_type",
        "'abc'.startsWith('a') && 'abc'.endsWith('c') && 'abc'.contains('b')",
        "duration('-1h30m').getMinutes() == -90 && timestamp(0).getHours('-02:30') == 21",
        "timestamp('2026-03-01').getDayOfWeek() == 0 && timestamp('2026-03-01').getMonth() == 2",
        "timestamp('2026-03-30') - timestamp('2026-03-29') == duration('23h')",
        "string(timestamp('2026-07-01') + duration('1.5s')) == '2026-07-01T00:00:01.500+02:00'",
    ],
)
def test_the_language(rule):
    outcomes = [checked("{}", rules=[{"check": c}], timezone="Europe/Oslo").outcome for c in (rule, f"!({rule}\n)")]
    assert outcomes == ["valid", "invalid"]


@pytest.mark.parametrize(
    ("rule", "reason"),
    [("args.a >", "syntax error"), ("arg.a > 1", "'arg'"), ("len(args.text) > 1", "'len'"), ("1 < 'a'", "evaluated")],
)
def test_a_rule_that_can_never_work_is_refused(rule, reason):
    with pytest.raises(InvalidDocument, match=reason):
        checked("{}", rules=[{"check": rule}])


def test_a_table_that_lacks_today_may_be_registered():
    assert checked("{}", rules=[{"check": "{'1999-01-01': true}[today]"}]).outcome == "invalid"


@pytest.mark.parametrize(
    "rule",
    [
        "args.items.all(i, args.items.all(j, args.items.all(k, args.items.all(l, true))))",
        "[args.text]" + ".map(t, t + t)" * 60 + " != []",
    ],
    ids=["loops", "doubling"],
)
def test_a_runaway_rule_meets_the_budget(rule):
    spec = ToolSpec("f", tool=read_tool(TOOL | {"policy": {"rules": [{"check": rule}]}}))
    with pytest.raises(OverBudget), Budget(0.02):
        check('{"text": "a", "items": [' + ", ".join(["{}"] * 200) + "]}", spec)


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
