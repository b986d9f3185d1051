"""What is particular to Gemini's own API. The playbook's scenarios run in it too."""

import json

import pytest
from google import genai

from proxy.dialects.gemini.array import ArraySplitter
from proxy.dialects.gemini.history import read_history
from tests.support import sdks
from tests.support.gemini_provider import SIGNATURE, UNSIGNED, call_parts, response
from tests.support.playbook import Playbook
from tests.support.provider import open_stream
from tests.support.replies import GOOD_AS_MARKUP
from tests.support.script import Says, Sends, call
from tests.support.server import eventually
from tests.support.shop import FOUND, LIMIT, REFUND, WITHIN_TOTAL, history, policy, refund
from tests.support.tools import BAD, GOOD, OSLO, SLOPPY, TICKET, WEATHER, asking_for

ASKED = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}], "tools": [sdks.Gemini.offer(WEATHER)]}
VERTEX = "/v1beta1/projects/p/locations/l/publishers/google/models/m"


@pytest.fixture
def play(stream):
    return Playbook("gemini", stream)


def sent(play, whole):
    return Sends([whole] if play.stream else whole)


def documents_of(played):
    return [json.loads(line.removeprefix(b"data: ")) for line in played.body.splitlines() if line]


def calls_in(candidate):
    parts = candidate["content"]["parts"]
    return [(part["functionCall"]["name"], part["functionCall"]["args"]) for part in parts if "functionCall" in part]


@pytest.mark.parametrize("suffix", ["", "/v1", "/v1beta", "/v1beta/openai"])
@pytest.mark.parametrize("model", ["/v1/models/m", "/v1beta/models/m", "/v1/publishers/google/models/m", VERTEX])
def test_the_clients_version_goes_up(app, provider, suffix, model):
    app.configure(upstream=provider.url.removesuffix("/v1") + suffix)
    provider.play(Says(SLOPPY), Sends({"totalTokens": 7}))
    reply = app.server.http.post(f"{app.url}{model}:generateContent", json=ASKED).json()
    app.server.http.post(f"{app.url}{model}:countTokens", json=ASKED).raise_for_status()
    assert calls_in(reply["candidates"][0]) == [OSLO]
    assert [request.path for request in provider.requests] == [f"{model}:generateContent", f"{model}:countTokens"]
    assert [(entry["api"], entry["model"]) for entry in app.journal(1)] == [("gemini", "m")]


def test_the_sdks_other_routes_keep_their_version_too(app, provider):
    app.configure(upstream=provider.url.removesuffix("/v1"))
    app.register({"name": "refund"}, rules=[LIMIT])
    provider.play(Sends({"models": [{"name": "models/m"}]}))
    client = genai.Client(api_key="key", http_options={"base_url": app.url, "api_version": "v1"})
    assert [model.name for model in client.models.list()] == ["models/m"]
    assert provider.requests[0].path == "/v1/models"


def test_a_key_in_the_query_goes_up_and_nowhere_else(start, provider, tmp_path):
    server, key = start("--journal", "values"), "AIza-key-of-the-app"
    provider.play(Says(BAD), Sends({"error": {"code": 500, "message": "no"}}, 500))
    assert server.http.post(f"/v1/models/m:generateContent?key={key}", json=ASKED).status_code == 500
    calls = eventually(lambda: server.http.get("/admin/calls").json()["data"])
    assert [request.path.partition("?")[2] for request in provider.requests] == [f"key={key}"] * 2
    kept = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert key not in " ".join([json.dumps(calls), server.http.get("/metrics").text, *kept])


def test_a_client_key_may_be_in_the_query_and_the_held_key_takes_its_place(start, provider, tmp_path):
    keys = {"upstream": provider.url, "client_keys": ["client-key-0123456789"], "upstream_key": "held-key-0123456789"}
    (tmp_path / "toolmend.yaml").write_text(json.dumps({"apps": {"shop": keys}}))
    post = start("--config", "toolmend.yaml").http.post
    provider.play(Says(GOOD))
    refused = post("/apps/shop/v1/models/m:generateContent?key=other", json=ASKED).json()["error"]
    assert (refused["code"], refused["status"], refused["details"][0]["reason"]) == (
        401,
        "UNAUTHENTICATED",
        "invalid_client_key",
    )
    post("/apps/shop/v1/models/m:generateContent?key=client-key-0123456789", json=ASKED).raise_for_status()
    (request,) = provider.requests
    assert (request.path, request.headers["x-goog-api-key"]) == ("/v1/models/m:generateContent", keys["upstream_key"])


CHUNKS = [response([{"text": 'A "}" and a \\ 让'}]), response(call_parts([SLOPPY])), response([{"text": ""}], "STOP")]


def test_an_array_is_split_alike_wherever_it_is_cut():
    array = json.dumps(CHUNKS, indent=1, ensure_ascii=False).encode()
    for cut in range(len(array)):
        splitter = ArraySplitter()
        assert [
            json.loads(event.data) for piece in (array[:cut], array[cut:]) for event in splitter.feed(piece)
        ] == CHUNKS


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_a_stream_without_events_is_one_array_however_it_ends(app, provider, is_cut_off):
    async def as_array(request):
        reply = await open_stream(request, {"content-type": "application/json"})
        for byte in json.dumps(CHUNKS[:2] if is_cut_off else CHUNKS, indent=2).encode():
            await reply.write(bytes([byte]))
        return reply

    provider.play(as_array)
    said, last = app.server.http.post(f"{app.url}/v1/models/m:streamGenerateContent", json=ASKED).json()
    assert said == CHUNKS[0]
    if is_cut_off:
        assert (list(last), last["error"]["code"]) == (["error"], 502)
    else:
        assert (calls_in(last["candidates"][0]), last["candidates"][0]["finishReason"]) == ([OSLO], "STOP")


def test_an_error_of_toolmends_is_one_that_the_sdk_raises(app, provider, stream):
    app.configure(on_exhausted="error", max_retries=0)
    provider.play(Says("Hm.", BAD))
    with pytest.raises(genai.errors.ClientError, match="/days: expected integer") as raised:
        sdks.Gemini(app.url, stream).ask()
    assert (raised.value.code, raised.value.details["error"]["details"][0]["reason"]) == (422, "tool_call_invalid")


@pytest.mark.parametrize(
    ("replies", "signature"),
    [([SLOPPY], SIGNATURE), ([BAD, GOOD], SIGNATURE), ([GOOD_AS_MARKUP], UNSIGNED)],
    ids=["repaired", "reprompted", "recovered"],
)
def test_a_call_goes_out_signed(play, replies, signature):
    played = play(*map(Says, replies))
    assert [(made.name, made.wire["thoughtSignature"]) for made in played.turn.calls] == [(OSLO[0], signature)]


def test_a_history_that_lost_its_signatures_is_healed(play):
    said = json.loads(json.dumps(history("gemini", FOUND)).replace("thoughtSignature", "lost"))
    refusal = Sends({"error": {"code": 400, "message": "Function call is missing a thought_signature"}}, 400)
    played = play(refusal, Says(GOOD), said=said)
    assert (played.calls, played.report["healed"]) == ([OSLO], ["missing-signature"])


def test_calls_without_ids_get_none_in_the_reply_or_the_reprompt(play):
    def bare(days):
        part = {
            "functionCall": {"name": OSLO[0], "args": {"city": "Oslo", "days": days}},
            "thoughtSignature": SIGNATURE,
        }
        return sent(play, response([part], "STOP"))

    played = play(bare("soon"), bare(3))
    assert played.calls == [OSLO]
    assert b'"id"' not in played.body + played.requests[1].body


SUBSET = {
    "type": "OBJECT",
    "required": ["min_items"],
    "defs": {
        "Pet": {"type": "OBJECT", "required": ["name"], "properties": {"name": {"type": "STRING", "max_length": "3"}}}
    },
    "properties": {
        "min_items": {"type": "ARRAY", "min_items": 1, "items": {"ref": "#/defs/Pet"}},
        "room": {"type": "INTEGER", "format": "enum", "enum": ["101", "102"]},
        "note": {"any_of": [{"type": "STRING"}, {"type": "BOOLEAN"}], "nullable": True},
    },
}
PETS = {"min_items": [{"name": "Rex"}], "room": 101, "note": None}


@pytest.mark.parametrize(
    ("change", "attempts"),
    [({}, 1), ({"min_items": []}, 2), ({"min_items": [{"name": "Rexes"}]}, 2), ({"room": 103}, 2), ({"note": [1]}, 2)],
)
def test_the_subset_of_openapi_is_read(play, change, attempts):
    tools = {"function_declarations": {"name": "board", "parameters": SUBSET}}
    played = play(Says(call("board", **PETS | change)), Says(call("board", **PETS)), request={"tools": tools})
    assert (played.calls, played.attempts) == ([("board", PETS)], attempts)


@pytest.mark.parametrize(
    "config",
    [
        {"response_mime_type": "application/json", "response_schema": SUBSET},
        {
            "responseFormat": [
                {"text": {"mimeType": "APPLICATION_JSON", "jsonSchema": {"properties": {"room": {"type": "integer"}}}}}
            ]
        },
    ],
)
def test_each_way_to_ask_for_an_answer_is_read(play, config):
    answer = Says(json.dumps(PETS | {"room": "101"}))
    played = play(answer, tools=(), request={"generationConfig": config}, structured_output="hold")
    assert json.loads(played.text) == PETS


def test_an_enum_as_plain_text_is_no_json_answer(play):
    config = {"responseMimeType": "text/x.enum", "responseSchema": {"type": "STRING", "enum": ["low"]}}
    played = play(Says("low"), tools=(), request={"generationConfig": config})
    assert (played.text, played.attempts) == ("low", 1)


def test_an_answer_that_is_resumed_goes_out_in_its_parts(play):
    asking = asking_for("gemini", TICKET["parameters"])
    start = play(
        sent(play, response([{"text": '{"title": '}], "CONTINUATION", continuationToken="dA==")), request=asking
    )
    rest = play(Says('"Leak", "priority": "low"}'), request=asking | {"continuationToken": "dA=="})
    assert (json.loads(start.text + rest.text), start.attempts, rest.attempts) == (
        {"title": "Leak", "priority": "low"},
        1,
        1,
    )
    assert (
        documents_of(start)[-1]["candidates"][0].items()
        >= {"finishReason": "CONTINUATION", "continuationToken": "dA=="}.items()
    )


def test_a_malformed_call_leaves_no_trace_in_the_reply(play):
    broken = sent(play, response([], "MALFORMED_FUNCTION_CALL", finishMessage="Malformed function call: print("))
    for replies, calls in (([broken, Says(GOOD)], [OSLO]), ([broken], [])):
        played = play(*replies)
        (candidate,) = documents_of(played)[-1]["candidates"]
        assert (played.calls, candidate["finishReason"], "finishMessage" in candidate) == (calls, "STOP", False)


@pytest.mark.parametrize("policies", [None, [policy(LIMIT)]], ids=["plain", "guarded"])
@pytest.mark.parametrize(
    "reply", [{"promptFeedback": {"blockReason": "SAFETY"}}, response([{"text": ""}], "TOO_MANY_TOOL_CALLS")]
)
def test_a_filtered_reply_is_forwarded(play, reply, policies):
    played = play(sent(play, reply), policies=policies)
    assert (documents_of(played), played.attempts) == ([reply], 1)


def test_each_candidate_is_checked(play):
    both = response(call_parts([SLOPPY]), "STOP")
    both["candidates"].append(response(call_parts([BAD]), "STOP", index=1)["candidates"][0])
    played = play(sent(play, both), Says(GOOD), request={"generationConfig": {"candidateCount": 2}})
    assert [(each["index"], calls_in(each)) for each in documents_of(played)[-1]["candidates"]] == [
        (0, [OSLO]),
        (1, [OSLO]),
    ]
    assert played.requests[1].json["generationConfig"] == {"candidateCount": 1}


def test_a_call_in_the_other_spelling_is_held_to_its_policy(play):
    part = {"function_call": {"name": "refund", "args": {"order_id": "A-17", "amount": 900}}}
    played = play(sent(play, response([part], "STOP")), tools=[REFUND], policies=[policy(LIMIT)])
    assert (played.outcome, b"function_call" in played.body) == ("denied", False)


def test_arguments_are_not_streamed_in_pieces(play):
    config = {"functionCallingConfig": {"mode": "AUTO", "streamFunctionCallArguments": True}}
    piece = {"functionCall": {"name": OSLO[0], "partialArgs": [{"jsonPath": "$.days", "numberValue": 3}]}}
    played = play(sent(play, response([piece], "STOP")), request={"toolConfig": config})
    assert played.requests[0].json["toolConfig"] == {"functionCallingConfig": {"mode": "AUTO"}}
    assert (played.error.code, b"partialArgs" in played.body) == ("upstream_bad_reply", False)


def test_with_cached_content_registered_tools_are_checked_and_the_history_is_unknown(play):
    cached = {"tools": (), "request": {"cachedContent": "cachedContents/1"}, "inject_rules": True}
    played = play(Says(SLOPPY), policies=[WEATHER], **cached)
    assert (played.calls, played.requests[0].json.keys()) == ([OSLO], {"contents", "cachedContent"})
    ruled = play(Says(refund(5)), policies=[REFUND | policy(WITHIN_TOTAL)], said=history("gemini", FOUND), **cached)
    assert (ruled.error.code, "cached content" in ruled.error.message) == ("history_unavailable", True)


@pytest.mark.parametrize(
    ("given", "result", "is_error"),
    [
        ({"output": "fine"}, "fine", False),
        ({"result": {"total": 40}}, '{"total":40}', False),
        ({"total": 40}, '{"total":40}', False),
        ({"error": "no such order"}, '{"error":"no such order"}', True),
    ],
)
def test_rules_see_a_result_as_the_function_gave_it(given, result, is_error):
    contents = [
        {"parts": {"text": "Hi"}},
        *(
            {"role": "model", "parts": [part]}
            for part in ({"text": "Hm", "thought": True}, {"text": "Loo"}, {"text": "k."})
        ),
        {"role": "model", "parts": [{"function_call": {"name": "get_order"}}]},
        {"role": "user", "parts": [{"function_response": {"name": "get_order", "response": given}}]},
    ]
    read = read_history({"parts": [{"text": "Be brief."}]}, contents)
    assert [message[:2] for message in read.messages] == [
        ("system", "Be brief."),
        ("user", "Hi"),
        ("assistant", "Look."),
        ("tool", result),
    ]
    assert [(made.result, made.is_error) for made in read.calls] == [(result, is_error)]


FORBIDDEN = response(call_parts([refund(900)]))


@pytest.mark.parametrize(
    "event",
    [
        json.dumps(FORBIDDEN).encode() + b"\n\n",
        b": " + json.dumps(FORBIDDEN).encode() + b"\n\n",
        {"response": FORBIDDEN},
    ],
)
def test_a_call_outside_a_proper_chunk_does_not_get_past_its_policy(event):
    stream = Sends([event, response([{"text": "Done."}], "STOP")])
    played = Playbook("gemini", stream=True)(stream, tools=[REFUND], policies=[policy(LIMIT)])
    assert (played.status, played.error, b"functionCall" in played.body) == (200, None, False)


@pytest.mark.parametrize("key", ["response_json_schema", "_responseJsonSchema"])
def test_a_null_in_one_spelling_does_not_hide_an_answers_schema_in_the_other(play, key):
    config = {"responseMimeType": "application/json", "responseJsonSchema": None, key: {"title": "refund"}}
    request = {"generationConfig": None, "generation_config": config}
    played = play(
        lambda _: sent(play, response([{"text": '{"amount": 900}'}], "STOP")),
        tools=(),
        policies=[policy(LIMIT)],
        request=request,
    )
    assert (played.error.code, b"900" in played.body) == ("tool_call_denied", False)


def test_a_retrys_call_is_signed_if_its_signature_stood_on_another_part(play):
    parts = [{"text": "", "thoughtSignature": SIGNATURE}, {"functionCall": {"name": OSLO[0], "args": OSLO[1]}}]
    played = play(Says(BAD), sent(play, response(parts, "STOP")))
    assert [made.wire["thoughtSignature"] for made in played.turn.calls] == [UNSIGNED]


def test_a_malformed_candidate_does_not_condemn_another(play):
    both = response(call_parts([BAD]), "MALFORMED_FUNCTION_CALL")
    both["candidates"].append(response(call_parts([GOOD]), "STOP", index=1)["candidates"][0])
    played = play(sent(play, both), Says(GOOD))
    assert (list(map(calls_in, documents_of(played)[-1]["candidates"])), played.attempts) == ([[OSLO]] * 2, 2)


def test_the_citations_of_every_chunk_arrive():
    cited = [response(call_parts([GOOD]), citationMetadata={"a": 1}), response([], "STOP", citationMetadata={"b": 2})]
    played = Playbook("gemini", stream=True)(Sends(cited))
    assert [chunk["candidates"][0]["citationMetadata"] for chunk in documents_of(played)] == [{"a": 1}, {"b": 2}]


def test_a_fine_tuned_model_of_openais_is_no_path_of_geminis(app, provider):
    app.configure(upstream=provider.url.replace("/v1", "/paas/v4"))
    provider.play(Sends({}))
    app.server.http.get(f"{app.url}/v1/models/ft:gpt-4o:org::abcXyz12")
    assert provider.requests[0].path == "/paas/v4/models/ft:gpt-4o:org::abcXyz12"


@pytest.mark.parametrize(
    ("other", "attempts", "calls"),
    [
        ({"mcpServers": [{"name": "bank"}]}, 1, []),
        ({"mcp_servers": {"name": "bank"}}, 1, []),
        ({"mcpServers": [], "googleSearch": {}}, 2, [OSLO]),
    ],
)
def test_nothing_is_asked_again_where_an_mcp_tool_may_have_run_unseen(play, other, attempts, calls):
    played = play(Says(BAD), Says(GOOD), request={"tools": [*ASKED["tools"], other]})
    assert (played.attempts, calls_in(documents_of(played)[-1]["candidates"][0])) == (attempts, calls)
