"""What stands behind an editor: drafts, texts, diffs, examples, replays and deleted tools."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy.admin.examples import example_for
from proxy.config.documents import read_document, read_file
from proxy.config.writing import as_text
from proxy.core.check.arguments import check
from proxy.core.model.contract import ToolSpec
from tests.support.script import Says, call
from tests.support.server import EXAMPLES, toolmend
from tests.support.tools import BAD, GOOD, SLOPPY, TICKET, WEATHER, asking_for, chat_request, tool
from tool_registry.forms import read_tool

MISSPELT = {
    "yaml": ("name: f\nparameters:\n  properties:\n    a.b:\n      type: intger\n", 5, 7),
    "saved": ("\ufeffname: f\r\ninput_schema:\r\n  # note\r\n  properties:\r\n    a: {type: intger}\r\n", 5, 9),
    "json": (
        '{"function": {"name": "f", // note\n\t"parameters": {"properties": {"a": {\n\t"type": "intger",}}}}}',
        3,
        2,
    ),
    "syntax": ("name: f\nparameters: {\n", 3, 1),
    "rule": ("name: f\npolicy:\n  rules:\n    - check: 'true'\n    - check: args.a >\n", 5, 7),
}


def draft(app, route, document, **fields):
    text = document if isinstance(document, str) else as_text(document)
    return app.admin("POST", f"drafts/{route}", json={"text": text, **fields})


@pytest.mark.parametrize(("text", "line", "column"), MISSPELT.values(), ids=MISSPELT)
def test_an_error_has_its_place(app, text, line, column):
    checked = draft(app, "check", text).json()
    assert (checked["ok"], [(error["line"], error["column"]) for error in checked["errors"]]) == (
        False,
        [(line, column)],
    )
    assert draft(app, "replay", text).status_code == 422


def test_a_draft_gets_lint_a_diff_and_an_example_and_is_not_saved(app):
    app.register(WEATHER)
    text = app.admin("GET", "tools/get_weather/text").json()["text"].replace("minimum: 1", "minimum: 2")
    checked = draft(app, "check", text, name="get_weather").json()
    (warning,) = [found for found in checked["warnings"] if found["path"] == "/days"]
    assert text.splitlines()[warning["line"] - 1].strip() == "days:"
    assert [line["text"].strip() for line in checked["diff"] if line["change"] != "same"] == [
        "minimum: 1",
        "minimum: 2",
    ]
    assert (checked["version"], json.loads(checked["example"])["days"]) == (1, 2)
    assert app.admin("GET", "tools/get_weather").json()["version"] == 1


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_a_diff_marks_only_what_changed_and_numbers_are_as_stored(app, form):
    fields = {f"field_{number}": {"type": "integer"} for number in range(30)}
    app.register(tool("wide", **fields))
    app.register(tool("wide", **fields | {"field_3": {"type": "string"}, "field_20": {"maximum": 2**63 - 1}}))
    lines = app.admin("GET", "tools/wide/diff", {"from": 1, "format": form}).json()["lines"]
    assert [line["change"] for line in lines if line["change"] != "same"] == ["removed", "added"] * 2
    text = app.admin("GET", "tools/wide/text", {"format": form}).json()["text"]
    assert "9223372036854775807" in text
    assert app.admin("PUT", "tools/wide", content=text).json()["write"] == "unchanged"


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
_LOOKALIKES = st.sampled_from(["yes", "1e3", "0o7", "2026-01-31", "null", "<<", "=", "1_000", "a\n b\n", "\x85"])


@given(st.dictionaries(st.text() | _LOOKALIKES, st.lists(_SCALARS | _LOOKALIKES), max_size=4))
def test_a_text_reads_back_as_its_document(document):
    for form in ("yaml", "json"):
        assert json.dumps(read_document(as_text({"a": document}, form).encode())) == json.dumps({"a": document})


def test_a_deleted_tool_is_listed_and_restored(app):
    app.register(WEATHER)
    app.admin("DELETE", "tools/get_weather")
    (deleted,) = app.admin("GET", "deleted-tools").json()["data"]
    assert {line["change"] for line in app.admin("GET", "tools/get_weather/diff", {"from": 1}).json()["lines"]} == {
        "removed"
    }
    assert "city" in app.admin("GET", "tools/get_weather/text", {"version": 1}).json()["text"]
    app.admin("POST", "tools/get_weather/rollback", json={"version": deleted["restore_version"]}).raise_for_status()
    assert app.admin("GET", "deleted-tools").json()["data"] == []


_HARD = [
    {"type": "string", "pattern": r"^[A-Z]{2}\d{2}-[a-z]+$", "minLength": 12},
    {"type": "number", "exclusiveMinimum": 0.1, "exclusiveMaximum": 0.2},
    {"type": "integer", "minimum": 1001, "multipleOf": 7},
    {"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 3, "uniqueItems": True},
    {"anyOf": [{"type": "null"}, {"type": "string", "format": "date-time"}]},
    {"type": "object", "properties": {"next": {"$ref": "#/properties/a"}}},
    {"type": "array", "prefixItems": [{"type": "boolean"}, {"type": "string", "format": "uuid"}]},
]


@pytest.mark.parametrize(
    "document",
    [
        *(tool("f", ["a"], a=schema) for schema in _HARD),
        *map(read_file, sorted(EXAMPLES.iterdir())),
        tool("f", ["a", "b"], a="integer", b="integer") | {"policy": {"rules": [{"check": "args.a < args.b"}]}},
    ],
)
def test_an_example_is_valid(document):
    registered = read_tool(document)
    arguments, is_valid = example_for(registered)
    assert is_valid
    assert check(arguments, ToolSpec(registered.name, tool=registered)).outcome == "valid"


def test_an_example_that_no_rule_lets_pass_says_so(app):
    app.register(WEATHER, rules=[{"check": "size(calls) > 0"}])
    assert app.admin("GET", "tools/get_weather/example").json()["valid"] is False


def ask(app, provider, *replies, **fields):
    provider.reset()
    provider.play(*map(Says, replies))
    app.post("chat/completions", json=chat_request(**fields))


@pytest.mark.parametrize("named", [{"name": "get_weather"}, {"name": "getters", "match": ["get_*"]}], ids=str)
def test_a_draft_is_replayed_on_the_journals_calls(app, provider, named):
    ask(app, provider, GOOD)
    app.configure(journal="values")
    for replies in [(GOOD,), (SLOPPY,), (BAD, GOOD), (BAD, GOOD), (call("get_weather", city="Lima", days=7),)]:
        ask(app, provider, *replies)
    app.journal(6)
    rules = [{"check": "args.days < 7", "on_fail": "deny"}]
    policy = {"fields": {"days": {"value_aliases": {"soon": 2}}}, "rules": rules}
    replay = draft(app, "replay", named | {"policy": policy}).json()
    assert replay["before"] == {"valid": 2, "repaired": 1, "reprompted": 2, "denied": 0, "held": 0, "unchecked": 0}
    assert replay["after"] == {"valid": 1, "repaired": 3, "reprompted": 0, "denied": 1, "held": 0, "unchecked": 0}
    assert (replay["total"], [(left["reason"], left["calls"]) for left in replay["skipped"]]) == (6, [("no-values", 1)])

    rules.append({"name": "asked", "check": "size(calls) > 0"})
    replay = draft(app, "replay", named | {"policy": policy}).json()
    assert (replay["after"]["denied"], replay["unpredictable"], "asked" in replay["notes"][0]) == (1, 4, True)
    assert [(move["from"], move["to"], move["calls"]) for move in replay["possible_changes"]] == [
        ("reprompted", "repaired", 2)
    ]


def test_journalled_calls_are_cases_that_pass(app, provider, tmp_path):
    ask(app, provider, GOOD)
    app.configure(journal="values")
    for replies in [(GOOD,), (SLOPPY,), (call("GetWeather", city="a\n 'b'", days=3),), (BAD, GOOD)]:
        ask(app, provider, *replies)
    ask(app, provider, '```\n{"title": "Slow", "priority": "low"}\n```', **asking_for("chat", TICKET["parameters"]))
    *cases, bare = [app.admin("GET", f"calls/{row['number']}/case") for row in app.journal(6)]
    assert bare.json()["error"]["code"] == "values_not_kept"
    (tmp_path / "cases.yaml").write_text("".join(case.json()["text"] for case in cases), encoding="utf-8")
    (tmp_path / "tools.json").write_text(json.dumps([WEATHER, TICKET]))
    result = toolmend("test", tmp_path / "cases.yaml", "--tool", tmp_path / "tools.json")
    assert (result.returncode, result.stdout.strip()) == (0, "5 of 5 cases passed.")
