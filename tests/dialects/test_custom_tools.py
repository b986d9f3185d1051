"""Calls to a tool that takes plain text, in the forms that open models give them."""

import json

import pytest

from proxy.core.model.grammars import Grammar, rules_out_json
from tests.support import responses_provider
from tests.support.chat_provider import DONE, chunk, completion
from tests.support.playbook import Playbook
from tests.support.script import Call, Says, Sends, call, fails
from tests.support.sdks import Chat, Responses
from tests.support.tools import BAD, GOOD, WEATHER

PATCH = "*** Begin Patch\n*** Add File: a.txt\n+hi\n*** End Patch"
WRAPPED = json.dumps({"input": PATCH})
LARK = {"syntax": "lark", "definition": 'start: head line+\nhead: "*** Begin" LF\nline: /.+/ LF\n%import common.LF'}


def offers(api, name, grammar):
    if api == "chat":
        form = {"format": {"type": "grammar", "grammar": grammar}} if grammar else {}
        return [Chat.offer(WEATHER), {"type": "custom", "custom": {"name": name} | form}]
    form = {"format": {"type": "grammar"} | grammar} if grammar else {}
    return [Responses.offer(WEATHER), {"type": "custom", "name": name} | form]


@pytest.fixture(params=[(api, stream) for api in ("chat", "responses") for stream in (False, True)], ids=str)
def book(request):
    return Playbook(*request.param)


def play(book, *replies, name="apply_patch", grammar=LARK):
    return book(*replies, request={"tools": offers(book.api, name, grammar)})


def custom_call(book, name, text):
    if book.api == "responses":
        item = {"type": "custom_tool_call", "id": "ctc_1", "call_id": "a", "name": name, "input": text}
        whole = responses_provider.response([item])
        return Sends(list(responses_provider.events_of(whole)) if book.stream else whole)
    said = {"tool_calls": [{"index": 0, "id": "a", "type": "custom", "custom": {"name": name, "input": text}}]}
    return Sends([chunk(said), chunk({}, "tool_calls"), DONE] if book.stream else completion(said))


def custom_calls(played):
    return [(got.name, got.custom_input) for got in played.turn.calls if got.opaque]


@pytest.mark.parametrize(
    ("sent", "repairs"),
    [
        (call("apply_patch", input=PATCH), ["custom-call"]),
        (call("ApplyPatch", patch=PATCH), ["name-case", "custom-call"]),
        (Call("apply_patch", PATCH), ["custom-call"]),
        (Call("apply_patch", f'{{"input": "{PATCH}"}}'), ["raw-newline", "custom-call"]),
        (
            f"<tool_call>\n<function=apply_patch>\n<parameter=input>\n{PATCH}\n</parameter>\n</function>\n</tool_call>",
            ["leaked-call", "custom-call"],
        ),
    ],
    ids=["function", "name", "bare patch", "raw newlines", "markup"],
)
def test_a_function_call_becomes_the_custom_call(book, sent, repairs):
    played = play(book, Says(sent))
    assert (custom_calls(played), played.repairs, played.attempts) == ([("apply_patch", PATCH)], repairs, 1)
    assert b'"arguments"' not in played.body


@pytest.mark.parametrize("sent", [call("apply_patch", path="a", input=PATCH), call("apply_patch", input=[PATCH])])
def test_other_arguments_pass_as_they_came(book, sent):
    assert [got.arguments for got in play(book, Says(sent)).turn.calls] == [sent.arguments]


def test_a_call_that_the_limit_cut_is_not_made_a_custom_call(book):
    played = play(book, Says(call("apply_patch", input=PATCH[:30]), cut=True))
    assert (played.turn.calls, played.finish) == ([], "limit")


@pytest.mark.parametrize(
    ("name", "grammar", "meant"),
    [("apply_patch", None, PATCH), ("edit", LARK, PATCH), ("edit", None, WRAPPED)],
)
def test_json_is_unwrapped_only_where_the_tool_cannot_take_it(book, name, grammar, meant):
    played = play(book, custom_call(book, name, WRAPPED), name=name, grammar=grammar)
    assert custom_calls(played) == [(name, meant)]


def test_a_custom_calls_name_is_repaired(book):
    played = play(book, custom_call(book, "ApplyPatch", PATCH))
    assert (custom_calls(played), played.repairs) == ([("apply_patch", PATCH)], ["name-case"])


def test_a_held_call_stays_a_function_call_for_upstream_and_runs_once(book):
    patch = call("apply_patch", input=PATCH)
    played = play(book, Says(patch, BAD, thinking="Hm."), Says(call("apply_patch", patch=PATCH), GOOD))
    assert [got.name for got in played.turn.calls] == ["apply_patch", "get_weather"]
    assert custom_calls(played) == [("apply_patch", PATCH)]
    assert b"custom_tool_call" not in played.requests[1].body


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("stored", [False, True])
def test_upstream_accepts_the_next_turn(app, provider, stream, stored):
    provider.play(Says(call("apply_patch", input=PATCH), thinking="Hm."), Says("Done."))
    request = {"model": "m", "tools": offers("responses", "apply_patch", LARK), "store": stored}
    answer = app.post("responses", json=request | {"input": "Hi", "stream": stream})
    first = json.loads(answer.text.rpartition("data: ")[2])["response"] if stream else answer.json()
    result = {"type": "custom_tool_call_output", "call_id": first["output"][-1]["call_id"], "output": "ok"}
    history = {"previous_response_id": first["id"], "input": [result]}
    if not stored:
        history = {"input": [{"role": "user", "content": "Hi"}, *first["output"], result]}
    assert app.post("responses", json=request | history).status_code == 200


@pytest.mark.parametrize(
    "wording", ["Cannot determine type of 'item'", 'input[1]: unknown input item type: "custom_tool_call"', "'role'"]
)
def test_a_server_that_knows_only_functions_gets_its_own_call_back(wording):
    def server(received):
        return fails(400, wording) if b"custom_tool_call" in received.body else Says("Done.")

    past = {"type": "custom_tool_call", "call_id": "a", "name": "apply_patch", "input": PATCH}
    said = [
        {"role": "user", "content": "Hi"},
        past,
        {"type": "custom_tool_call_output", "call_id": "a", "output": "ok"},
    ]
    played = Playbook("responses")(server, said=said, request={"tools": offers("responses", "apply_patch", LARK)})
    assert (played.text, played.report["healed"]) == ("Done.", ["custom-history"])
    assert json.loads(played.requests[1].json["input"][1]["arguments"]) == {"input": PATCH}


@pytest.mark.parametrize(
    ("syntax", "definition", "is_ruled_out"),
    [
        ("lark", 'start: a | b\na: "SELECT" x\nb: C\nC: "drop"i', True),
        ("lark", 'start: a\n  | b\na: "SELECT"\nb: "{" /.*/', False),
        ("lark", 'start: "#"? body\nbody: /.+/', False),
        ("lark", 'start: a "x"\na: "y" |', False),
        ("lark", "start: SOURCE\nSOURCE: /[\\s\\S]+/", False),
        ("lark", "start: IMPORTED", False),
        ("regex", r"^\d{4}-\d\d$", True),
        ("regex", r"[a-z]+", True),
        ("regex", r"a?.*", False),
        ("regex", r"yes|.*", False),
    ],
)
def test_a_grammar_rules_json_out_only_if_its_start_is_plain(syntax, definition, is_ruled_out):
    assert rules_out_json(Grammar(syntax, definition)) == is_ruled_out


@pytest.mark.parametrize("is_new", [True, False])
def test_a_question_brings_a_new_patch_and_not_the_one_that_has_run(book, is_new):
    if book.api == "responses":
        past = [{"type": "custom_tool_call", "call_id": "p", "name": "apply_patch", "input": PATCH}]
        past += [{"type": "custom_tool_call_output", "call_id": "p", "output": "Done."}]
    else:
        made = {"id": "p", "type": "custom", "custom": {"name": "apply_patch", "input": PATCH}}
        past = [{"role": "assistant", "tool_calls": [made]}, {"role": "tool", "tool_call_id": "p", "content": "Done."}]
    patch = PATCH.replace("a.txt", "b.txt") if is_new else PATCH
    played = book(
        Says("Let me add the other file."),
        custom_call(book, "apply_patch", patch),
        said=[{"role": "user", "content": "Add two files."}, *past],
        request={"tools": offers(book.api, "apply_patch", LARK)},
        stopped_short="ask",
    )
    assert (custom_calls(played), played.attempts) == ([("apply_patch", patch)] if is_new else [], 2)
