"""A server's complaint about the model's call is a bad call. Its complaint about the request is not."""

import pytest

from tests.support import gemini_provider, messages_provider, responses_provider
from tests.support.chat_provider import DONE, chunk, completion
from tests.support.playbook import Playbook
from tests.support.responses_provider import response
from tests.support.script import Says, Sends, fails
from tests.support.tools import GOOD, OSLO

every_api = pytest.mark.parametrize("api", ["chat", "responses", "messages"])
PEG = "The model produced output that does not match the expected peg-native format"
BEDROCK = "Model produced invalid sequence as part of ToolUse."
BAD_CALLS = [
    {"message": PEG},
    {"message": PEG.replace("native", "gemma4")},
    {"message": f"litellm.InternalServerError: OpenAIException - {PEG}"},
    {"message": "XML syntax error on line 4: element <parameter> closed by </function>"},
    {"message": "failed to parse XML: XML syntax error on line 1: unexpected EOF"},
    {"message": "failed to parse JSON: unexpected end of JSON input"},
    {"message": "invalid character ']' after object key:value pair"},
    {"message": "tool 'z' not found"},
    {"message": "EOF"},
    {"message": "incomplete GLM tool call: <tool_call>get"},
    {"message": "mismatched arg_key and arg_value counts: 1 keys, 0 values"},
    {"message": "empty Glimmer function name"},
    {"message": 'undeclared Glimmer function "z"'},
    {"message": "parse Glimmer call to w: no name"},
    {"message": 'Glimmer recipient "a" does not match ATEM invoke "b"'},
    {"message": "failed to parse Laguna JSON tool call arguments: unexpected end"},
    {"message": "empty Laguna tool call name"},
    {"message": 'llama-server returned invalid tool call arguments for "w": unexpected end of JSON input'},
    {"message": f"An error occurred (ModelErrorException) when calling the ConverseStream operation: {BEDROCK}"},
    {"message": f'litellm.APIError: BedrockException - {{"message":"{BEDROCK}"}}'},
    {"message": 'unexpected tokens remaining in message header: Some("to=functions.w")'},
    {"message": "Unexpected token 12606 while expecting start token 200006"},
    {"message": "no", "type": "malformed_tool_call"},
    {"message": "no", "code": "incomplete_tool_call"},
]


def broken_stream(api, error):
    if api == "chat":
        return Sends([chunk({"role": "assistant"}), {"error": error}])
    if api == "messages":
        return Sends([{"type": "message_start", "message": {"content": []}}, {"type": "error", "error": error}])
    begun = {"type": "response.created", "response": response([], status="in_progress")}
    return Sends([begun, {"type": "response.failed", "response": response([], status="failed", error=error)}])


@every_api
@pytest.mark.parametrize("error", BAD_CALLS, ids=str)
def test_the_model_is_asked_again(api, error):
    assert Playbook(api)(fails(500, **error), Says(GOOD)).calls == [OSLO]
    assert Playbook(api, stream=True)(fails(500, **error), Says(GOOD)).calls == [OSLO]
    assert Playbook(api, stream=True)(broken_stream(api, error), Says(GOOD)).calls == [OSLO]


@every_api
@pytest.mark.parametrize(
    ("status", "message"),
    [
        (500, "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101] parse error"),
        (500, f'Failed to parse messages: Missing content; messages = [{{"text": "{PEG}"}}]'),
        (400, "invalid tool call arguments"),
        (400, "failed to parse JSON: unexpected end of input"),
        (400, "invalid character '}' after object key"),
        (502, "invalid character '<' looking for beginning of value"),
        (400, "tool 'z' not found in provided tools"),
        (400, "EOF"),
        (500, 'Post "http://127.0.0.1:9/completion": EOF'),
        (404, "model 'z' not found"),
    ],
)
def test_any_other_error_reaches_the_app(api, status, message):
    played = Playbook(api)(fails(status, message), Says(GOOD))
    assert (played.status, played.attempts) == (status, 1)


@pytest.mark.parametrize("finish", ["error", "stop", None])
@pytest.mark.parametrize("form", ["whole", "streamed", "error event"])
def test_openrouter_gives_geminis_finish_beside_its_own(form, finish):
    sent = completion({}, finish=finish) if form == "whole" else chunk({"content": ""}, finish)
    sent["choices"][0]["native_finish_reason"] = "MALFORMED_FUNCTION_CALL"
    if form == "error event":
        sent["error"] = {"message": "Provider returned error"}
    played = Playbook("chat", form != "whole")(Sends(sent if form == "whole" else [sent, DONE]), Says(GOOD))
    assert (played.calls, played.finish) == ([OSLO], "calls")
    assert b"MALFORMED" not in played.body


def test_llama_cpp_sends_a_bare_error_in_a_messages_stream():
    error = b'event: error\ndata: {"code": 500, "type": "server_error", "message": "%b"}\n\n' % PEG.encode()
    broken = Sends([{"type": "message_start", "message": {"content": []}}, error])
    assert Playbook("messages", stream=True)(broken, Says(GOOD)).calls == [OSLO]


def ended_by(api, stream, reason):
    if api == "chat":
        return [chunk({"role": "assistant"}), chunk({}, reason), DONE] if stream else completion({}, finish=reason)
    if api == "gemini":
        return [gemini_provider.response([], reason)] if stream else gemini_provider.response([], reason)
    if api == "messages":
        whole = messages_provider.message([], reason)
        return list(messages_provider.events_of(whole)) if stream else whole
    whole = response([], status="incomplete", incomplete_details={"reason": reason})
    return list(responses_provider.events_of(whole)) if stream else whole


@pytest.mark.parametrize("reason", ["UNEXPECTED_TOOL_CALL", "malformed_function_call", "malformed_tool_use"])
@pytest.mark.not_in("ollama")
def test_a_reason_for_ending_may_report_a_bad_call(play, reason):
    played = play(Sends(ended_by(play.api, play.stream, reason)), Says(GOOD))
    assert (played.calls, played.finish, played.attempts) == ([OSLO], "calls", 2)


def test_litellm_keeps_geminis_finish_in_a_field_of_its_own(stream):
    sent = (
        chunk({"content": "Let me see."}, "stop") if stream else completion({"content": "Let me see."}, finish="stop")
    )
    sent["choices"][0]["provider_specific_fields"] = {"native_finish_reason": "UNEXPECTED_TOOL_CALL"}
    played = Playbook("chat", stream)(Sends([sent, DONE] if stream else sent), Says(GOOD))
    assert (played.calls, played.finish) == ([OSLO], "calls")
    assert b"UNEXPECTED" not in played.body
