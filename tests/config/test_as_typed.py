"""Files as people type and save them: what is left blank, pasted from a page, or cut off."""

import json

import pytest

from proxy.audit.lines import Line, oldest_first
from proxy.audit.recordings import read_recording
from proxy.config.documents import read_document, without_json_extras
from proxy.config.loading import load_configuration, reload_configuration
from proxy.config.snapshot import Snapshot
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool
from tool_registry.lint import LintFinding, lint

NO_VALUE = "has no value; give one, or leave it out"
POLICY = """\
name: refund
policy:
  fields:
    iban: {grounded: [user, {tool: get_order, field: iban}], on_fail: approve}  # in Zürich too
  limits:
    - {sum: args.amount, per: caller.user, within: 24h, max: 500}
  checks:
    - url: http://127.0.0.1:9000/refunds
"""
AS_JSON = """\
// The same.
{"name": "refund", "policy": {
\t"fields": {"iban": {"grounded": ["user", {"tool": "get_order", "field": "iban"}], "on_fail": "approve"}},
\t"limits": [{"sum": "args.amount", "per": "caller.user", "within": "24h", "max": 500},], /* a day */
\t"checks": [{"url": "http://127.0.0.1:9000/refunds"}]}}
"""


def problems(text):
    with pytest.raises(InvalidDocument) as refusal:
        read_tool(read_document(text.encode()), "f")
    return refusal.value.problems


@pytest.mark.parametrize("text", [POLICY, AS_JSON], ids=["yaml", "json"])
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_policy_reads_the_same_however_it_was_saved(text, encoding, line_end):
    assert read_tool(read_document(text.replace("\n", line_end).encode(encoding))).document()["policy"] == {
        "fields": {"iban": {"grounded": ["user", {"tool": ["get_order"], "field": ["iban"]}], "on_fail": "approve"}},
        "limits": [{"sum": "args.amount", "per": "caller.user", "within": "24h", "max": 500}],
        "checks": [{"url": "http://127.0.0.1:9000/refunds"}],
    }


@pytest.mark.parametrize("name", ["toolmend.yaml", "toolmend.json"])
@pytest.mark.parametrize("text", ["", "\ufeff\r\n", "// none yet\n/* nor here */\n"])
def test_an_empty_config_file_is_valid_at_start_up_only(saved, name, text):
    path = saved(text, name)
    running = load_configuration({"config": str(path)})
    assert running.settings.model_copy(update={"config": None}) == load_configuration({}).settings
    with pytest.raises(InvalidDocument) as refusal:
        reload_configuration(running, Snapshot())
    assert refusal.value.problems == [(str(path), "is empty; write {} for a file with no settings")]


@pytest.mark.parametrize(
    "keyword", ["maximum", "minLength", "pattern", "enum", "type", "additionalProperties", "anyOf"]
)
def test_lint_names_a_keyword_with_no_value(keyword):
    text = f"parameters:\n  properties:\n    a:\n      title: A\n      {keyword}:\n"
    errors = [found for found in lint(read_tool(read_document(text.encode()), "f")) if found.severity == "error"]
    assert errors == [LintFinding("blank-keyword", "/a", f"`{keyword}` has no value, and so has no effect.")]


def test_a_keyword_that_runs_into_its_value_is_refused():
    assert problems("parameters: {properties: {a: {type: number, maximum:5}}}") == [
        ("parameters.properties.a.maximum:5", "needs a space after the colon")
    ]


def test_a_null_that_has_a_meaning_is_kept():
    fields = {"a": {"const": None, "default": None, "description": None}, "maximum": None, "b": {"properties": None}}
    schema = {"properties": fields, "required": None}
    tool = read_tool({"name": "f", "parameters": schema})
    assert (tool.parameters, [found for found in lint(tool) if found.severity == "error"]) == (schema, [])


@pytest.mark.parametrize(
    ("policy", "place"),
    [
        ("{max_repeats: }", "max_repeats"),
        ("{fields: {a: {grounded: }}}", "fields.a.grounded"),
        ("{fields: {a: {grounded_links: }}}", "fields.a.grounded_links"),
        ("{fields: {a: {grounded: [user, {tool: t, when: }]}}}", "fields.a.grounded.1.when"),
    ],
)
def test_a_guard_with_no_value_is_refused(policy, place):
    assert problems(f"policy: {policy}") == [(f"policy.{place}", NO_VALUE)]


def test_a_number_written_as_text_is_named():
    assert problems("policy:\n  limits:\n    - within: 1d\n      max: 1,000") == [
        ("policy.limits.0.max", "expected a number, with no quotes, commas or unit")
    ]


def test_a_no_break_space_is_named_with_its_own_line():
    cause = "mapping values are not allowed here; line 1 has a no-break space (U+00A0) in place of a space"
    assert problems("name:\xa0f\npolicy: {}") == [("line 2, column 7", f"not valid YAML: {cause}")]


# Searched again from each quote or `/*`, these would take hours.
@pytest.mark.parametrize(
    "text", ['{"a": "' + '\\"b\\", ' * 200_000, "{} " + "/* " * 500_000], ids=["string", "comment"]
)
def test_what_is_never_closed_stays_as_it_is(text):
    assert without_json_extras(text) == text


def test_a_recording_that_is_cut_off_is_named():
    line = json.dumps({"messages": [{"role": "tool", "content": json.dumps(["a"] * 200_000)}]})[:-9]
    with pytest.raises(ValueError) as refusal:
        read_recording(line.encode())
    assert str(refusal.value) == "is not JSON: Unterminated string starting at column 43; a conversation is one line"


def test_recordings_are_sorted_by_their_time_however_it_is_written(tmp_path):
    written = [
        b'\xef\xbb\xbf{"time": "2026-03-01T12:00:00Z", "messages": []}\r\n',
        b'{"time": "2026-03-01 12:30:00+02:00", "messages": [],} // earlier\n',
        b'{"time": 1772362800.5, "messages": []}\n',
        b'{"time": "0001-01-01T00:00:00Z", "messages": []}\n',
        b"not JSON\n",
    ]
    lines = [Line(tmp_path, number, data) for number, data in enumerate(written)]
    assert list(oldest_first(lines)) == [lines[number] for number in (3, 4, 1, 2, 0)]
