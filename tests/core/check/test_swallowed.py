"""Fields that a server's parser has run together, and markup that a string may rightly hold."""

import json

import pytest

from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from tests.support.checking import verdict_on
from tests.support.readings import ASKED, TEXT, TEXTS, Case, assert_delivers, codes, record

PAGE, FIELD = record(body=TEXT, tags=TEXT), '<parameter name="tags">'


NOTE = {"type": "object", "properties": {"body": TEXT, "tags": TEXTS, "state": TEXT}, "required": ["body"]}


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


@pytest.mark.parametrize("case", SWALLOWED.values(), ids=SWALLOWED)
def test_what_the_app_gets(case):
    assert_delivers(case)


@pytest.mark.parametrize(
    "body",
    [
        'Done.</body>\n<parameter name="tags">["a"]',
        'Done.</parameter>\n<parameter name="tags">["a"]</parameter>',
        "Done.</body>\n<tags>a</tags>",
        "Done.\n<parameter=tags>\na",
        "Done.\n<parameter=other>\nb\n</parameter>\n<parameter=Tags>\na",
        "Done.<arg_key>tags</arg_key><arg_value>a",
        "Done.</arg_value><arg_key>tags</arg_key>",
        'Done.</｜DSML｜parameter>\n<｜DSML｜parameter name="tags" string="false">["a"]',
        'Done.<|"|>,tags:[<|"|>a',
        '<html><body>Hi</body></html></parameter>\n<parameter name="tags">["a"]',
    ],
)
def test_a_string_that_has_swallowed_an_absent_field_is_refused(body):
    assert codes(verdict_on({"body": body}, NOTE)) == ["swallowed-field"]
    assert verdict_on({"body": body, "tags": []}, NOTE).outcome == "valid"


@pytest.mark.parametrize(
    "body",
    [
        '<invoke name="note">\n<parameter name="body">Hi</parameter>\n<parameter name="tags">a</parameter>\n</invoke>',
        "<tool_call>note<arg_key>tags</arg_key><arg_value>a</arg_value></tool_call>",
        "<parameter=body>\nHi\n</parameter>\n<parameter=tags>\na\n</parameter>",
        '<suite>\n  <parameter name="tags" value="a"/>\n</suite>',
        "<note><body>Hi</body><tags>a</tags></note>",
        'Write <parameter name="tags"> before the list.',
        'Done.</body>\n<parameter name="colour">red',
    ],
)
def test_a_call_may_write_markup(body):
    assert verdict_on({"body": body}, NOTE).outcome == "valid"


@pytest.mark.parametrize("key", ["state<arg_key", "state</arg_key><arg_value>open", "<parameter=state", 'state">open'])
@pytest.mark.parametrize("unknown_keys", [None, "drop"])
def test_a_key_with_call_markup_is_refused(key, unknown_keys):
    spec = ToolSpec("f", json.dumps(NOTE).encode(), unknown_keys=unknown_keys)
    assert codes(check(json.dumps({"body": "Hi", key: "open"}), spec)) == ["markup-in-key"]
