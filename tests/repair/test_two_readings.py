"""What has two readings goes back to the model, and its neighbour with one reading is still repaired."""

import json

import pytest

from proxy.core.check.arguments import check
from proxy.core.feedback.messages import describe
from proxy.core.model.contract import ToolSpec
from tests.support.checking import holding, verdict_on
from tool_registry.tool import Tool

TEXT, WHOLE, NUMBER = ({"type": name} for name in ("string", "integer", "number"))
TEXTS = {"type": "array", "items": TEXT}
NOTE = {"type": "object", "properties": {"body": TEXT, "tags": TEXTS, "state": TEXT}, "required": ["body"]}


def codes(verdict):
    assert all(describe(fault, language) for fault in verdict.faults for language in ("en", "zh"))
    return [fault.code for fault in verdict.faults]


def delivered(verdict):
    assert verdict.faults == []
    return json.loads(verdict.arguments)


def under_policy(arguments, schema, **field):
    tool = Tool(name="f", parameters=schema, policy={"fields": {"v": field}})
    return check(json.dumps(arguments), ToolSpec("f", tool=tool))


@pytest.mark.parametrize(
    "sent",
    [
        '{\n"v": "rm -rf /srv/cache/"#old""\n}',
        '{\n"v": "<a href="#top">Top</a>"\n}',
        '{"v": "<a href="#top">Top</a>"}',
        '{\n"v": "<img src="//cdn/x.png">"\n}',
        '{\n"v": "git commit -m " # 12 is fixed""\n}',
        '{\n"v": "a", // b",\n"w": 1}',
        '{"v": "a"} # b"}',
        '{"v": "a" /* b", "w": "*/}',
        "{\n'v': 'grep ' # x' f'\n}",
    ],
)
def test_a_string_is_not_cut_at_a_quote_before_what_looks_like_a_comment(sent):
    assert codes(verdict_on(sent, {})) == ["comment"]


@pytest.mark.parametrize(
    "sent",
    [
        "{ /* same filter as before */ }",
        '{"v": { /* wie zuvor */ }}',
        '{"v": {} /* wie zuvor */}',
        "{} // wie zuvor",
        '{"v": [1, 2 /* and the other 48 */]}',
        '{"v": [1, /* 2 bis 49 */ 50]}',
        '{"v": (1, 2, # bis 49\n 50)}',
        '{"v": [\n#general,\n#random\n]}',
        '{"v": [#general, #random]}',
        '{"v": 1, /* usw. */}',
        '{"v": 1\n// usw.\n}',
        '{\n// usw.\n"v": 1}',
        '{"v": 1 /* other fields unchanged */}',
        '{"v": 1 /* 其余不变 */}',
        '{"v": 1, #w: 2,\n"x": 3}',
    ],
)
def test_a_comment_that_may_stand_for_values_is_not_dropped(sent):
    assert codes(verdict_on(sent, {})) == ["comment"]


@pytest.mark.parametrize(
    "sent",
    [
        '{"v": "a", // the "main" page\n"w": [1]}',
        '{"v": "a", # the user\'s page\n"w": [1] // days\n}',
        '{/* page */ "v": "a"/* url */, "w": /* days */ [1]}',
        '// the call\n{"v": "a", "w": [1]} // done',
    ],
)
def test_any_comment_is_a_reason_to_ask(sent):
    assert codes(verdict_on(sent, {})) == ["comment"]


@pytest.mark.parametrize("field", [WHOLE, NUMBER, {"type": "array", "items": WHOLE}, {"enum": [10, -250]}])
@pytest.mark.parametrize("sent", ["10.000", "-250.000"])
def test_a_dot_that_may_group_thousands_is_not_read_as_a_decimal_point(field, sent):
    assert verdict_on({"v": sent}, holding(field)).faults


def test_a_number_in_markup_has_a_decimal_point_only_where_it_may_have_decimals():
    assert verdict_on({"v": "10.000"}, holding(WHOLE), frozenset("v")).faults
    assert verdict_on({"v": "10.000"}, holding(NUMBER), frozenset("v")).arguments == '{"v": 10.000}'


@pytest.mark.parametrize("sent", ["0.125", "1234.567", "10.00", "10.0000"])
def test_a_dot_that_can_group_nothing_is_a_decimal_point(sent):
    assert verdict_on({"v": sent}, holding(NUMBER)).arguments == f'{{"v": {sent}}}'


@pytest.mark.parametrize(
    ("sent", "options"),
    [
        ("1M", "1m 1h 1d"),
        ("3m", "1W 3M all"),
        ("M", "m km ft"),
        ("mW", "kW MW"),
        ("mw", "kW MW"),
        ("Mb", "MB pages"),
        ("gb", "MB GB TB"),
        ("MBps", "Mbps Gbps"),
        ("mPa", "MPa psi"),
        ("Mm/s", "mm/s rpm"),
        ("nm", "Nm kNm"),
        ("-R", "-r -f"),
        ("%m", "%M %S"),
    ],
)
def test_case_that_carries_meaning_is_not_changed(sent, options):
    assert codes(verdict_on({"v": sent}, holding({"enum": options.split()}))) == ["enum"]


@pytest.mark.parametrize(
    ("sent", "options"),
    [("KG", "kg lb"), ("1H", "1h 1m"), ("gb", "GB US FR"), ("pm", "PM AM"), ("c", "C F"), ("4k", "4K 8K")],
)
def test_case_that_carries_none_is_repaired(sent, options):
    assert delivered(verdict_on({"v": sent}, holding({"enum": options.split()}))) == {"v": options.split()[0]}


def test_case_carries_meaning_in_keys_and_aliases_too():
    assert codes(verdict_on({"power_mW": 5}, {"properties": {"power_MW": WHOLE}})) == ["misspelt-key"]
    assert under_policy({"v": "1M"}, holding(WHOLE), value_aliases={"1m": 60}).faults


@pytest.mark.parametrize("separator", [*"،؛、，；・·፣՝\u037e၊।•｜\u3000\u2028", " and ", " & ", " #"])
def test_text_with_a_separator_of_any_script_is_not_one_item(separator):
    assert verdict_on({"v": f"أحمد{separator}علي"}, holding(TEXTS)).faults


@pytest.mark.parametrize("sent", ["أحمد", "北京", "lib/net", "O’Brien", "v1.2"])
def test_text_with_no_separator_is_one_item(sent):
    assert delivered(verdict_on({"v": sent}, holding(TEXTS))) == {"v": [sent]}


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


def test_a_key_of_a_typed_map_stays_as_it_is():
    variables = {"properties": {"HTTP_PROXY": TEXT, "RETRIES": WHOLE}, "additionalProperties": TEXT}
    assert verdict_on({"http_proxy": "x"}, variables).outcome == "valid"
    assert delivered(verdict_on({"http_proxy": "x", "RETRIES": "3"}, variables)) == {"http_proxy": "x", "RETRIES": 3}
    assert codes(verdict_on({"retries": 3}, variables)) == ["misspelt-key"]
    assert delivered(verdict_on({"http_proxy": "x"}, variables | {"additionalProperties": {}})) == {"HTTP_PROXY": "x"}


@pytest.mark.parametrize(
    ("field", "default"),
    [(WHOLE, "any"), ({"type": "boolean"}, "either"), ({"anyOf": [NUMBER, {"type": "null"}]}, ""), (WHOLE, 0.1)],
)
def test_an_optional_field_that_holds_its_own_invalid_default_is_left_out(field, default):
    verdict = verdict_on({"v": default}, holding(field | {"default": default}, required=False))
    assert (delivered(verdict), [repair.name for repair in verdict.repairs]) == ({}, ["default-omitted"])


def test_no_other_invalid_value_is_left_out():
    year = WHOLE | {"default": "any"}
    optional = holding(year, required=False)
    assert verdict_on({"v": "all"}, optional).faults
    assert verdict_on({"v": 5}, holding(WHOLE | {"maximum": 3, "default": 5}, required=False)).faults
    assert verdict_on({"v": "any"}, holding({"enum": ["a"], "default": "any"}, required=False)).faults
    assert verdict_on({"v": "any"}, holding(year)).faults
    assert under_policy({"v": "any"}, optional, critical=True).faults
    assert under_policy({"v": "any"}, optional, default_expr="2020").faults
    assert delivered(verdict_on({"v": "5"}, holding(WHOLE | {"default": "5"}, required=False))) == {"v": 5}


@pytest.mark.parametrize("sent", ["São Paulo", "Milch und Eier", "red\u00a0wine", "a b"])
def test_text_with_spaces_is_no_list_of_one_unless_it_is_an_option(sent):
    assert codes(verdict_on({"v": sent}, holding(TEXTS))) == ["type"]
    options = {"type": "array", "items": {"enum": [sent, "other"]}}
    assert delivered(verdict_on({"v": sent}, holding(options))) == {"v": [sent]}


@pytest.mark.parametrize(
    ("written", "code"),
    [
        (r"Half is $\frac{1}{2}$.", "lost-backslash"),
        (r"$\beta$", "lost-backslash"),
        (r"3 \times 4", "lost-backslash"),
        (r"$a \neq b$", "lost-backslash"),
        (r"$\theta$ and $\rho$", "lost-backslash"),
        (r"5 \text{kg}", "lost-backslash"),
        (r"x \to y", "lost-backslash"),
        (r"(x\right)", "lost-backslash"),
        (r"\bword\b", "lost-backslash"),
        (r"\u5京", "escapes"),
        (r"\u京", "escapes"),
        (r"\ud917京", "half-character"),
        (r"<|\"|>Back at six<|\"|>", "delimiter"),
        (r"Back at six<|\"|>", "delimiter"),
    ],
)
def test_a_garbled_string_is_asked_about_at_any_depth(written, code):
    assert codes(verdict_on(f'{{"v": [{{"w": "{written}"}}]}}', {})) == [code]


@pytest.mark.parametrize(
    "meant",
    [
        "func f() {\n\text := path.Ext(p)\n\tfrac := 1\n}",
        "name\tprice\nfig\t$2\tan\t$3",
        "echo $a\ne $b",
        r"$\frac{1}{2} \times \beta$",
        "page one\f\npage two 😀",
        'Gemma writes <|"|> around its strings.',
    ],
)
def test_a_string_that_only_looks_garbled_is_valid(meant):
    assert verdict_on({"v": meant}, {}).outcome == "valid"


def test_a_control_character_that_is_spelt_out_is_meant():
    assert verdict_on(r'{"v": "ab\u0008c"}', {}).outcome == "valid"


@pytest.mark.parametrize("key", ["only.read", "Only.read", "tags[0]"])
def test_a_flattened_path_is_not_passed_over(key):
    schema = {"type": "object", "properties": {"only": {"type": "object"}, "tags": TEXTS, "read": {"type": "boolean"}}}
    assert codes(verdict_on({key: True}, schema)) == ["flattened-key"]
    assert verdict_on({"read.me": True}, schema).outcome == "valid"
