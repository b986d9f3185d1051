"""What is particular to Ollama's own API. The playbook's scenarios run in it too."""

import json

import ollama
import pytest
from pydantic import BaseModel

from proxy.dialects.ollama.history import read_history
from tests.support import sdks
from tests.support.ollama_provider import entries, line
from tests.support.playbook import Playbook
from tests.support.refusing import USER, past_call, refusing
from tests.support.script import Says, Sends, call
from tests.support.shop import LIMIT
from tests.support.tools import BAD, GOOD, OSLO, SLOPPY, WEATHER, tool

PARSE_ERROR = {"error": "XML syntax error on line 3: unexpected EOF"}
ASKED = {"model": "m", "messages": [USER], "tools": [sdks.Ollama.offer(WEATHER)]}


@pytest.fixture
def play(stream):
    return Playbook("ollama", stream)


def lines_of(body):
    return [json.loads(text) for text in body.decode().splitlines()]


def test_it_streams_unless_told_not_to_and_one_upstream_serves_both_apis(app, provider):
    provider.play(Says(SLOPPY), Says(GOOD))
    response = app.server.http.post(f"{app.url}/api/chat", json=ASKED)
    made, last = lines_of(response.content)
    assert response.headers["content-type"] == "application/x-ndjson"
    assert made["message"]["tool_calls"][0]["function"] == {"index": 0, "name": OSLO[0], "arguments": OSLO[1]}
    assert last.items() >= {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}.items()
    assert sdks.Chat(app.url, stream=False).ask().calls == [OSLO]
    assert [request.path for request in provider.requests] == ["/api/chat", "/v1/chat/completions"]
    assert [entry["api"] for entry in app.journal(2)] == ["chat", "ollama"]


def test_a_parse_error_is_asked_for_again_however_it_comes(play):
    first = Sends([line(thinking="Hm."), PARSE_ERROR]) if play.stream else Sends(PARSE_ERROR, 500)
    played = play(first, Sends(PARSE_ERROR, 500), Says(GOOD))
    assert (played.calls, played.finish, played.attempts) == ([OSLO], "calls", 3)


def test_any_other_error_in_a_stream_reaches_the_app_as_it_came():
    failure = {"error": "an error was encountered while running the model"}
    played = Playbook("ollama", stream=True)(Sends([line(content="It is"), line(tool_calls=entries([GOOD])), failure]))
    assert (lines_of(played.body), played.attempts) == ([line(content="It is"), failure], 1)


def test_a_stream_with_no_last_line_gives_an_error_and_no_call(app, provider):
    provider.play(Sends([line(content="Hm."), line(tool_calls=entries([GOOD]))]))
    said, error = lines_of(app.server.http.post(f"{app.url}/api/chat", json=ASKED).content)
    assert said == line(content="Hm.")
    assert error == {"error": "upstream: the stream ended before the reply did", "code": "upstream_bad_reply"}


def test_a_last_line_may_hold_text_and_calls():
    last = line("stop", content="Looking.", tool_calls=entries([SLOPPY]))
    played = Playbook("ollama", stream=True)(Sends([last]))
    assert (played.text, played.calls) == ("Looking.", [OSLO])
    assert [each["done"] for each in lines_of(played.body)] == [False, False, True]


def test_no_line_breaks_where_the_sdk_would_split_it(app, provider):
    odd = "a\u2028b\u2029c\x85d"
    leaked = f'<tool_call>{{"name": "get_weather", "arguments": {{\n"city": "{odd}",\r\n"days": 3}}}}</tool_call>'
    provider.play(Says(BAD), Says(odd), Says(leaked))
    assert odd in sdks.Ollama(app.url, stream=True).ask().text
    assert sdks.Ollama(app.url, stream=True).ask().calls == [("get_weather", {"city": odd, "days": 3})]


def test_numbers_keep_their_digits_and_calls_without_ids_get_none(play):
    made = '{"function":{"name":"pay","arguments":{"amount":0.1234567890123456789012,"count":"2"}}}'
    body = json.dumps(line("stop", tool_calls=["CALL", "CALL"])).replace('"CALL"', made).encode()
    played = play(Sends([body] if play.stream else body), tools=[tool("pay", amount="number", count="integer")])
    assert [(item.arguments.replace(" ", ""), "id" in item.wire) for item in played.turn.calls] == [
        ('{"amount":0.1234567890123456789012,"count":2}', False)
    ] * 2


def test_a_reprompt_has_the_thinking_a_named_result_and_the_same_options(play):
    options = {"options": {"num_ctx": 8192}, "think": True, "keep_alive": "1h"}
    played = play(Says(BAD, thinking="Hm."), Says(GOOD), request=options)
    retry = played.requests[1].json
    _, said, result = retry["messages"]
    assert (said["thinking"], result["tool_name"], result["tool_call_id"]) == (
        "Hm.",
        OSLO[0],
        said["tool_calls"][0]["id"],
    )
    assert retry.items() >= options.items()


@pytest.mark.parametrize("reason", ["load", "unload"])
def test_a_request_that_only_loads_the_model_is_answered_as_it_is(play, reason):
    sent = {"model": "m", "message": {"role": "assistant", "content": ""}, "done": True, "done_reason": reason}
    played = play(Sends(sent), said=[], request={"format": "json"}, inject_rules=True)
    assert json.loads(played.body).items() >= sent.items()
    assert [request.json["messages"] for request in played.requests] == [[]]


class Address(BaseModel):
    city: str
    floor: int


def test_the_sdks_schema_of_a_python_function_is_read_as_it_was_meant(app, provider):
    def ship(to: Address, ref: str | int, count: int):
        """Ship it."""

    provider.play(Says(call("ship", to={"city": "Oslo", "floor": 2}, ref=17, count="3")))
    reply = ollama.Client(app.url).chat("m", [USER], tools=[ship])
    assert reply.message.tool_calls[0].function.arguments == {"to": {"city": "Oslo", "floor": 2}, "ref": 17, "count": 3}


def test_past_arguments_that_are_a_text_are_healed(play):
    said = [USER, past_call("chat"), {"role": "tool", "content": "Sunny."}]
    played = play(refusing('"arguments": "', "Value looks like object, but can't find", Says(GOOD)), said=said)
    assert (played.calls, played.report["healed"]) == ([OSLO], ["past-arguments"])


@pytest.mark.parametrize(
    ("results", "paired"),
    [
        ([{"tool_name": "b"}, {"tool_name": "a"}, {"tool_name": "a"}], ["1", "0", "2"]),
        ([{}, {}, {}], ["0", "1", "2"]),
        ([{"tool_call_id": "c2"}, {"tool_name": "a"}, {}], ["1", "2", "0"]),
        ([{"tool_name": "other"}, {"tool_call_id": "other"}, {"name": "b"}], [None, "2", None]),
    ],
)
def test_results_are_paired_by_id_or_else_by_name_and_order(results, paired):
    calls = [{"id": f"c{at}", "function": {"name": name, "arguments": {}}} for at, name in enumerate("aba")]
    answers = [{"role": "tool", "content": str(at)} | result for at, result in enumerate(results)]
    history = read_history([{"role": "assistant", "tool_calls": calls}, *answers])
    assert [made.result for made in history.calls] == paired


@pytest.mark.parametrize("route", ["GET tags", "GET version", "POST show", "POST embed", "POST pull", "POST generate"])
def test_other_routes_are_forwarded_also_under_a_policy(app, provider, route):
    app.register({"name": "refund"}, rules=[LIMIT])
    method, name = route.split()
    provider.play(Sends({"models": []}))
    response = app.server.http.request(method, f"{app.url}/api/{name}", json={"model": "m", "format": ""})
    assert (response.json(), provider.requests[0].path) == ({"models": []}, f"/api/{name}")


def test_under_a_policy_an_answer_cannot_be_had_from_generate(app, provider):
    app.register({"name": "refund"}, rules=[LIMIT])
    with pytest.raises(ollama.ResponseError, match=r"^client: POST /api/generate may carry a call") as raised:
        ollama.Client(app.url).generate("m", "Hi", format="json")
    assert (raised.value.status_code, provider.requests) == (403, [])


def test_the_command_lines_greeting_is_answered(app):
    assert [app.server.http.head(url).status_code for url in ("/", app.url, f"{app.url}/")] == [200] * 3


def test_an_optional_parameter_of_a_function_keeps_its_null(app, provider):
    def book(day: int | None, seats: int):
        """Book it."""

    provider.play(Says(call("book", day=None, seats="2")))
    reply = ollama.Client(app.url).chat("m", [USER], tools=[book])
    assert reply.message.tool_calls[0].function.arguments == {"day": None, "seats": 2}


def test_a_schema_that_was_written_by_hand_is_not_loosened(play):
    offered = tool("order", item={"$ref": "#/$defs/Item"}, note={"type": "string", "description": "A note."})
    offered["parameters"]["$defs"] = {"Item": {"type": "object"}, "Unused": {"type": "object"}}
    played = play(Says(call("order", note={"x": 1})), Says(call("order", note="x")), tools=[offered])
    assert (played.calls, played.attempts) == ([("order", {"note": "x"})], 2)


def test_the_rest_of_an_answer_that_the_app_began_is_left_alone(play):
    said = [USER, {"role": "assistant", "content": '{"amount": '}]
    played = play(Says("5}"), tools=(), said=said, request={"format": "json"})
    assert (played.text, played.attempts) == ("5}", 1)


def test_lines_that_are_labelled_as_plain_json_are_a_stream():
    lines = [line(tool_calls=entries([SLOPPY])), line("stop")]
    assert Playbook("ollama", stream=True)(Sends("\n".join(map(json.dumps, lines)).encode())).calls == [OSLO]
