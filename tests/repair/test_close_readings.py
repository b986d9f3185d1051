"""Calls on either side of a repair's condition.

Each row is a schema, the arguments, what the app gets or else ASKED, and the policy if the tool is registered.
"""

import json
from typing import Any, NamedTuple

import pytest

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from proxy.core.model.findings import MAX_ARGUMENT_BYTES
from tests.support.checking import holding, verdict_on
from tool_registry.forms import read_tool

ASKED = None
TEXT, WHOLE, NUMBER, FLAG = ({"type": name} for name in ("string", "integer", "number", "boolean"))
DROP, CRITICAL = {"unknown_keys": "drop"}, {"critical": True}
OBJECT = {"type": "object"}


class Case(NamedTuple):
    schema: dict
    sent: Any
    delivered: dict | None
    policy: dict | None = None
    untyped: str = ""


def record(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def closed(*required, **fields):
    return record(*required, **fields) | {"additionalProperties": False}


def list_of(items):
    return {"type": "array", "items": items}


def either(*branches):
    return {"anyOf": list(branches)}


def fields(**policies):
    return {"fields": {name.replace("__", "."): policy for name, policy in policies.items()}}


def aliases(**targets):
    return fields(v={"value_aliases": targets})


def kind(name, **more):
    return record("kind", kind={"const": name}, **more)


ARGUMENTS = {
    "null is no arguments": Case(record(v=TEXT), "null", {}),
    "an encoded empty text is no arguments": Case(record(v=TEXT), '""', {}),
    "an encoded empty text gets no default": Case(holding(TEXT | {"default": "all"}), '""', ASKED),
    "encoded three times": Case(holding(WHOLE), json.dumps(json.dumps('{"v": 1}')), {"v": 1}),
    "encoded after a space": Case(holding(WHOLE), json.dumps(' {"v": 1}'), {"v": 1}),
    "a list is no object": Case({}, "[1]", ASKED),
    "a text that holds a list is no object": Case({}, '"[1]"', ASKED),
    "undefined in a list": Case({}, '{"v": [undefined]}', ASKED),
    "undefined for a required field": Case(holding({}), '{"v": undefined}', ASKED),
    "undefined under a bare type": Case(holding({"type": "array"}), '{"v": [undefined]}', ASKED),
    "undefined under a bare object": Case(holding({"type": "object"}), '{"v": {"a": [undefined]}}', ASKED),
    "undefined under no keywords": Case(holding({"title": "V"}), '{"v": undefined}', ASKED),
}
VALUES = {
    "a keyword after a description": Case(holding({"description": "V"} | WHOLE), {"v": "x"}, ASKED),
    "a wrong item where null is right": Case(holding(list_of({"type": ["integer", "null"]})), {"v": ["x"]}, ASKED),
    "a wrong value where null is right": Case({"properties": {"v": {"type": ["integer", "null"]}}}, {"v": "x"}, ASKED),
    "a described boolean": Case(holding(FLAG), {"v": {"type": "boolean", "description": "true"}}, {"v": True}),
    "a word is not null": Case(holding({"type": ["boolean", "null"]}), {"v": "maybe"}, ASKED),
    "a list as text, after a space": Case(holding(list_of(WHOLE)), {"v": " [1]"}, {"v": [1]}),
    "a word for no value is no item": Case(holding(list_of(TEXT)), {"v": "None"}, ASKED),
    "a flat list for a list of lists": Case(holding(list_of(list_of(WHOLE))), {"v": [1, 2]}, ASKED),
    "an object is an item": Case(holding(list_of(record(x=WHOLE))), {"v": {"x": 1}}, {"v": [{"x": 1}]}),
    "an empty object is no item": Case(holding(list_of(record(x=WHOLE))), {"v": {}}, ASKED),
    "an object of other keys is no item": Case(holding(list_of(record(x=WHOLE))), {"v": {"0": {"x": 1}}}, ASKED),
    "an item is the first of its list": Case(
        holding({"type": "array", "prefixItems": [{"enum": ["a, b"]}, WHOLE]}), {"v": "a, b"}, {"v": ["a, b"]}
    ),
    "an item that does not fit is no second reading": Case(
        holding(either(FLAG, list_of(WHOLE))), {"v": "true"}, {"v": True}
    ),
    "a number out of range is still a second reading": Case(
        holding(either(WHOLE | {"maximum": 1}, list_of(TEXT))), {"v": "5"}, ASKED
    ),
}
UNIONS = {
    "two readings are not null": Case(
        holding(either(holding(WHOLE), holding(list_of(TEXT)), {"type": "null"})), {"v": {"v": "1"}}, ASKED
    ),
    "a tag sent as a number": Case(either(kind("1"), kind("2")), {"kind": 2}, {"kind": "2"}),
    "valid in one branch as it is": Case(
        either(record(userId=TEXT), record(user_id=TEXT)), {"user_id": "a"}, {"user_id": "a"}
    ),
    "valid, with a misspelt key": Case(
        either(record(userId=TEXT), record("n", n=WHOLE)), {"user_id": "a"}, {"userId": "a"}
    ),
    "valid, and misspelt alike in both": Case(
        either(record(userId=TEXT), record(userId=TEXT, n=WHOLE)), {"user_id": "a"}, {"userId": "a"}
    ),
    "valid, and misspelt in two ways": Case(either(record(userId=TEXT), record(UserID=TEXT)), {"user_id": "a"}, ASKED),
    "valid, and one respelling does not fit": Case(
        either(record(userId=TEXT), record(UserID=WHOLE)), {"user_id": "a"}, {"userId": "a"}
    ),
    "valid, and no respelling fits": Case(either(record(userId=FLAG), record(UserID=WHOLE)), {"user_id": "a"}, ASKED),
    "valid, with a respelling that breaks it": Case(
        either(record(userId=WHOLE), record("n", n=WHOLE)), {"user_id": "a"}, ASKED
    ),
    "valid, with two defaults to choose from": Case(
        either(record(a=WHOLE | {"default": 1}), record(b=WHOLE | {"default": 2})), {}, {}, {}
    ),
    "one branch fits once repaired": Case(either(record("n", n=WHOLE), record("f", f=FLAG)), {"n": "1"}, {"n": 1}),
    "two branches fit once repaired": Case(either(holding(WHOLE), holding(list_of(TEXT))), {"v": "1"}, ASKED),
    "a dropped key does not choose the branch": Case(
        either(closed("a", a=WHOLE), closed("b", b=WHOLE)), {"a": 1, "c": 2}, ASKED, DROP
    ),
    "a tag chooses the branch for a default": Case(
        either(record("kind", "n", kind={"const": "a"}, n=WHOLE | {"default": 1}), kind("b")),
        {"kind": "A"},
        {"kind": "a", "n": 1},
    ),
    "a choice among options is no tag": Case(
        either(
            record("n", mode={"enum": ["x", "y"]}, n=WHOLE | {"default": 1}), record("m", mode={"enum": ["p", "q"]})
        ),
        {"mode": "x"},
        ASKED,
    ),
    "a number is no tag": Case(
        either(record("kind", kind={"const": 1}), record("kind", kind={"const": 2})), {"kind": "2"}, {"kind": 2}
    ),
    "lists have no tag": Case(holding(either(list_of(WHOLE), list_of(FLAG))), {"v": ["1"]}, {"v": [1]}),
}
UNIT = {"enum": ["C", "F"], "default": "C"}
KEYS = {
    "a key that two fields resemble": Case(record(userId=TEXT, user_id=TEXT), {"UserID": "a"}, ASKED),
    "a key beside the field that it resembles": Case(record(v=TEXT), {"v": "a", "V": "b"}, {"v": "a", "V": "b"}),
    "the same, where keys are kept": Case(
        record(v=TEXT), {"v": "a", "V": "b"}, {"v": "a", "V": "b"}, {"unknown_keys": "keep"}
    ),
    "the same, where keys are dropped": Case(record(v=TEXT), {"v": "a", "V": "b"}, ASKED, DROP),
    "an alias beside its field": Case(record(v=TEXT), {"v": "a", "w": "b"}, ASKED, fields(v={"key_aliases": ["w"]})),
    "a reserved word that two fields resemble": Case(record("from_", From=TEXT, from_=TEXT), {"from": "a"}, ASKED),
    "a default beside a renamed key": Case(
        record("unit", unit=UNIT, userId=TEXT), {"user_id": "a"}, {"userId": "a", "unit": "C"}
    ),
    "a number that no absent field claims is dropped": Case(record(a=WHOLE, b=WHOLE), {"a": 1, "x": 2}, {"a": 1}, DROP),
    "an object that no absent field claims is dropped": Case(record(a=WHOLE), {"x": {"b": 1}}, {}, DROP),
    "a required field under another case claims nothing": Case(holding(WHOLE), {"V": 1, "x": 2}, {"v": 1}, DROP),
    "nothing is dropped from a critical object": Case(
        holding(record(a=WHOLE)), {"v": {"a": 1, "x": 2}}, ASKED, DROP | fields(v=CRITICAL)
    ),
    "an entry of a map keeps its key": Case(
        record(ID=WHOLE) | {"additionalProperties": TEXT}, {"id": "7"}, {"id": "7"}
    ),
}
DEFAULTS = {
    "a registered default is filled": Case(record(v=WHOLE | {"default": 5}), {}, {"v": 5}, {}),
    "a registered null is not": Case(record(v={"type": ["integer", "null"], "default": None}), {}, {}, {}),
    "an invalid default is not": Case(holding(WHOLE | {"default": "any"}), {}, ASKED),
    "a critical field gets none": Case(holding(WHOLE | {"default": 5}), {}, ASKED, fields(v=CRITICAL)),
    "a default gets its own defaults": Case(
        record(v=record(n=WHOLE | {"default": 1}) | {"default": {}}),
        {},
        {"v": {"n": 1}},
        fields(v__n={"key_aliases": ["m"]}),
    ),
    "a null for a critical field is not left out": Case(record(v=WHOLE), {"v": None}, ASKED, fields(v=CRITICAL)),
    "nor is undefined": Case(record(v=WHOLE), '{"v": undefined}', ASKED, fields(v=CRITICAL)),
    "a placeholder may be an item": Case(record(v=list_of(WHOLE) | {"default": "any"}), {"v": "any"}, ASKED),
    "a placeholder may be a wrong option": Case(record(v=WHOLE | {"enum": [1], "default": "any"}), {"v": "any"}, ASKED),
    "a required field has no placeholder": Case(holding(NUMBER | {"default": "any"}), {"v": "any"}, ASKED),
}
ALIASES = {
    "an alias of a boolean": Case(holding({}), {"v": True}, {"v": "on"}, aliases(true="on")),
    "an alias in another case": Case(holding(TEXT), {"v": "Urgent"}, {"v": "high"}, aliases(urgent="high", meh="low")),
    "an alias that is a number": Case(holding(TEXT), {"v": 1}, {"v": "high"}, aliases(**{"1": "high"})),
    "the exact alias of two alike": Case(holding(TEXT), {"v": "ab"}, {"v": "x"}, aliases(ab="x", AB="y")),
    "two aliases alike": Case(holding(TEXT), {"v": "Ab"}, {"v": "Ab"}, aliases(ab="x", AB="y")),
    "a target is not respelt": Case(holding(TEXT), {"v": "Low"}, {"v": "Low"}, aliases(low="x", meh="Low")),
    "a unit among units": Case(holding(TEXT), {"v": "mw"}, {"v": "mw"}, aliases(MW="mega", kW="kilo")),
}
COMPUTED = {
    "a default of an object is not one of each item": Case(
        holding(either(record(w=record(n=WHOLE)), list_of(record(n=WHOLE)))),
        {"v": [{}]},
        {"v": [{}]},
        fields(v__w__n={"default_expr": "1"}),
    ),
    "a computed default wins over the schema's": Case(
        record(v=WHOLE | {"default": 5}), {}, {"v": 2}, fields(v={"default_expr": "1 + 1"})
    ),
    "one default reads a later one": Case(
        record(a=WHOLE, b=WHOLE, c=WHOLE, d=WHOLE, e=WHOLE),
        {"e": 1},
        dict.fromkeys("abcde", 1),
        fields(**{name: {"default_expr": f"args.{source}"} for name, source in zip("abcd", "bcde", strict=True)}),
    ),
    "a default that reads an absent field": Case(
        record(a=WHOLE, b=WHOLE), {}, {}, fields(a={"default_expr": "args.b"})
    ),
    "a default of the wrong type": Case(
        record(a=WHOLE, b={}), {"b": "x"}, {"b": "x"}, fields(a={"default_expr": "args.b"})
    ),
    "a default of null": Case(record(a={}, b={}), {"b": None}, {"b": None}, fields(a={"default_expr": "args.b"})),
    "a default beside a key that may hold it": Case(holding(WHOLE), {"w": 7}, ASKED, fields(v={"default_expr": "1"})),
    "an optional default beside any key": Case(
        record(v=WHOLE), {"w": 7}, {"w": 7, "v": 1}, fields(v={"default_expr": "1"})
    ),
    "a required default": Case(holding(WHOLE), {}, {"v": 1}, fields(v={"default_expr": "1"})),
    "a default in each item that lacks it": Case(
        record(v=list_of(record(n=WHOLE))),
        {"v": [{}, {"n": 5}, {}]},
        {"v": [{"n": 1}, {"n": 5}, {"n": 1}]},
        {"fields": {"v.*.n": {"default_expr": "1"}}},
    ),
    "no object is made for a default": Case(record(v=record(n=WHOLE)), {}, {}, fields(v__n={"default_expr": "1"})),
    "a default in a critical object": Case(
        record(v=record(n=WHOLE)), {"v": {}}, {"v": {}}, fields(v=CRITICAL, v__n={"default_expr": "1"})
    ),
    "a default of the branch that fits": Case(
        holding(either(kind("a", n=WHOLE), kind("b"))),
        {"v": {"kind": "a"}},
        {"v": {"kind": "a", "n": 1}},
        fields(v__n={"default_expr": "1"}),
    ),
    "a default of another branch": Case(
        holding(either(kind("a", n=WHOLE), kind("b"))),
        {"v": {"kind": "b"}},
        {"v": {"kind": "b"}},
        fields(v__n={"default_expr": "1"}),
    ),
    "a rule that cannot be evaluated": Case(holding(WHOLE), {"v": 5}, ASKED, {"rules": [{"check": "[1][args.v] > 0"}]}),
    "a rule after one that is skipped": Case(
        record(v=WHOLE, w=WHOLE), {"v": 0}, ASKED, {"rules": [{"check": "args.w > 0"}, {"check": "args.v > 0"}]}
    ),
}
UNTYPED = {
    "beside a value that has a type": Case(
        record(v=WHOLE, w={"type": ["string", "integer"]}), {"v": "1", "w": "2"}, {"v": 1, "w": "2"}, untyped="v"
    ),
    "text that may be a number": Case(holding({"type": ["string", "integer"]}), {"v": "1"}, ASKED, untyped="v"),
    "text for a text": Case(holding(TEXT), {"v": "true"}, {"v": "true"}, untyped="v"),
    "quotes are part of the text": Case(holding(TEXT), {"v": '"a"'}, {"v": '"a"'}, untyped="v"),
    "null for an optional number": Case(record(v=WHOLE), {"v": "null"}, {}, untyped="v"),
    "null for a nullable number": Case(holding({"type": ["integer", "null"]}), {"v": "null"}, {"v": None}, untyped="v"),
    "text that fits nothing is not left out": Case(record(v=WHOLE), {"v": "true"}, ASKED, untyped="v"),
    "a critical number": Case(holding(NUMBER), {"v": "1.250"}, {"v": 1.25}, fields(v=CRITICAL), "v"),
    "thousands for a whole number": Case(holding(WHOLE), {"v": "10.000"}, ASKED, untyped="v"),
    "under a misspelt key": Case(record(userId=TEXT), {"user_id": "1"}, {"userId": "1"}, untyped="user_id"),
    "beside a field that is spelt alike": Case(record(v=TEXT, V=WHOLE), {"v": "1"}, {"v": "1"}, untyped="v"),
    "an entry of a map": Case(
        {"additionalProperties": {"type": ["integer", "null"]}}, {"v": "null"}, {"v": None}, untyped="v"
    ),
}
SYMBOLS = {
    "a month is no minute": Case(holding({"enum": ["m", "all", "auto"]}), {"v": "M"}, ASKED),
    "a minute is no month": Case(holding({"enum": ["M", "all", "auto"]}), {"v": "m"}, ASKED),
    "a unit after a number": Case(holding({"enum": ["5 MB", "all", "auto"]}), {"v": "5 mb"}, ASKED),
    "a time of day": Case(holding({"enum": ["5 PM", "noon", "night"]}), {"v": "5 pm"}, {"v": "5 PM"}),
    "a country beside one other": Case(holding({"enum": ["GB", "FR"]}), {"v": "gb"}, {"v": "GB"}),
    "a unit that is spelt right": Case(holding({"enum": ["Max MB", "Min kB"]}), {"v": "max MB"}, {"v": "Max MB"}),
    "a flag that is spelt right": Case(holding({"enum": ["ls -R"]}), {"v": "LS -R"}, {"v": "ls -R"}),
}
PAGE, FIELD = record(body=TEXT, tags=TEXT), '<parameter name="tags">'


def body(text, *, passes):
    return Case(PAGE, {"body": text}, {"body": text} if passes else ASKED)


SWALLOWED = {
    "an element after the value's own closer": body("a</body><tags>b", passes=False),
    "a closer at the very start": body("</body><tags>b</tags>", passes=False),
    "a closer before the same element again": body("a</body><tags>b</tags><body>c</body>", passes=False),
    "an element that is whole": body("<body>a</body><tags>b</tags>", passes=True),
    "an element before the closer": body("<tags>b</tags></body>", passes=True),
    "a field before the closer": body(f"{FIELD}b</parameter></body>", passes=True),
    "a field left open before a call": body(f"a{FIELD}b<invoke", passes=False),
    "a field on an indented line": body(f"a\n  {FIELD}b", passes=False),
    "a field of a call that is written out": body(f'<invoke name="f">{FIELD}b', passes=True),
    "a field in backticks": body(f"Write `{FIELD}`", passes=True),
    "a field in quotes": body(f'Write "{FIELD}"', passes=True),
    "a field in single quotes": body(f"Write '{FIELD}'", passes=True),
    "a field of a map": Case(PAGE | {"additionalProperties": TEXT}, {"body": "a</body><tags>b", "Tags": "c"}, ASKED),
    "a field under another case": Case(
        PAGE, {"body": "a</body><tags>b", "Tags": "c"}, {"body": "a</body><tags>b", "tags": "c"}
    ),
    "a declared key that looks like markup": Case(record(**{"a</b>": TEXT}), {"a</b>": "c"}, {"a</b>": "c"}),
}
WRAPPERS = {
    "under an operator that negates": Case(holding(WHOLE), {"$not": {"v": 1}}, ASKED),
    "a usual name, around mostly other keys": Case(
        holding(WHOLE), {"args": {"v": 1, "a": 2, "b": 3}}, {"v": 1, "a": 2, "b": 3}
    ),
    "a usual name that is an alias": Case(
        record(v=WHOLE, tuning=OBJECT),
        {"args": {"v": 1}},
        {"tuning": {"v": 1}},
        fields(tuning={"key_aliases": ["args"]}),
    ),
    "a part of a field's name": Case(record("v", v=WHOLE, extra_command_args=OBJECT), {"args": {"v": 1}}, ASKED),
    "a field's name and more": Case(record("v", v=WHOLE, arg=OBJECT), {"arguments": {"v": 1}}, ASKED),
    "nearly a field's name": Case(record("v", v=WHOLE, argv=OBJECT), {"args": {"v": 1}}, ASKED),
    "unlike any field's name": Case(record("v", v=WHOLE, tuning=OBJECT), {"args": {"v": 1}}, {"v": 1}),
    "valid, where keys are kept": Case(
        record(v=WHOLE), {"args": {"v": 1}}, {"args": {"v": 1}}, {"unknown_keys": "keep"}
    ),
    "valid, as an entry of a map": Case(
        either(record(v=WHOLE) | {"additionalProperties": OBJECT}, holding(WHOLE)),
        {"args": {"v": 1}},
        {"args": {"v": 1}},
    ),
    "under the tool's name": Case(holding(WHOLE), {"f": {"v": 1}}, {"v": 1}),
    "beside the tool's name": Case(holding(WHOLE), {"name": "f", "arguments": '{"v": 1}'}, {"v": 1}),
    "beside another name": Case(holding(WHOLE), {"name": "g", "arguments": {"v": 1}}, ASKED),
    "beside another key": Case(holding(WHOLE), {"arguments": {"v": 1}, "dry_run": True}, ASKED),
    "under a key that negates": Case(holding(WHOLE), {"not": {"v": 1}}, ASKED),
    "around a list": Case(holding(WHOLE), {"arguments": [1]}, ASKED),
    "where any key is taken": Case({"minProperties": 2}, {"arguments": {"v": 1, "w": 2}}, ASKED),
}
CASES = ARGUMENTS | VALUES | UNIONS | KEYS | DEFAULTS | ALIASES | COMPUTED | UNTYPED | SYMBOLS | SWALLOWED | WRAPPERS


def spec_of(schema, policy, strict=False):
    schema = {"type": "object"} | schema
    tool = None if policy is None else read_tool({"name": "f", "parameters": schema, "policy": policy})
    return ToolSpec("f", json.dumps(schema).encode(), tool, strict=strict)


def delivered_by(verdict):
    return ASKED if verdict.faults else json.loads(verdict.arguments)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_what_the_app_gets(case):
    text = case.sent if isinstance(case.sent, str) else json.dumps(case.sent)
    verdict = check(text, spec_of(case.schema, case.policy), frozenset(case.untyped.split()))
    assert delivered_by(verdict) == case.delivered
    # A change with no named repair would never reach the app.
    is_changed = case.delivered is not ASKED and case.delivered != case.sent
    assert verdict.repairs or case.untyped or not is_changed


def test_the_strict_forms_null_is_left_out_even_of_a_critical_field_but_not_of_a_required_one():
    spec = spec_of(record("a", a=WHOLE | {"default": 1}, b=WHOLE), fields(b=CRITICAL), strict=True)
    assert delivered_by(check('{"a": 2, "b": null}', spec)) == {"a": 2}
    assert delivered_by(check('{"a": null, "b": 1}', spec)) is ASKED


def test_of_two_defaults_the_registered_one_counts():
    registered = read_tool({"name": "f", "parameters": holding(WHOLE | {"default": 2})})
    spec = ToolSpec("f", json.dumps(holding(WHOLE | {"default": 1})).encode(), registered)
    assert delivered_by(check("{}", spec)) == {"v": 2}


@pytest.mark.parametrize(("spare", "codes"), [(0, []), (1, ["too-large"])])
def test_the_limit_on_arguments_counts_bytes(spare, codes):
    text = '{"v":"' + "😀" * (MAX_ARGUMENT_BYTES // 4 - 2) + " " * spare + '"}'
    assert [fault.code for fault in verdict_on(text, holding(TEXT)).faults] == codes


def test_the_strict_forms_null_takes_the_default_of_a_field_that_only_the_registry_requires():
    registered = read_tool({"name": "f", "parameters": holding(WHOLE | {"default": 2})})
    spec = ToolSpec("f", json.dumps({"properties": {"v": WHOLE}}).encode(), registered, strict=True)
    assert delivered_by(check('{"v": null}', spec)) == {"v": 2}


def test_an_alias_of_itself_is_no_repair():
    assert check('{"v": "high"}', spec_of(holding(TEXT), aliases(high="high"))).outcome == "valid"


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_rule_has_the_same_today_as_a_default(zone):
    policy = fields(v={"default_expr": "today"}) | {"timezone": zone, "rules": [{"check": "args.v == today"}]}
    assert check("{}", spec_of(holding(TEXT), policy)).outcome == "repaired"
