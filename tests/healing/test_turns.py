"""What goes up in place of turns whose roles, ids or contents upstream has refused."""

import json
import re

import pytest

from tests.support.playbook import Playbook
from tests.support.refusing import SYSTEM, USER, error, history_of, message, past_call, result, text_part
from tests.support.script import Says
from tests.support.tools import GOOD, OSLO

ALTERNATE = "Conversation roles must alternate user/assistant/user/assistant/..."
NINE = "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9."
UNKNOWN = "The request is not acceptable."
IMAGES = {
    "chat": {"type": "image_url", "image_url": {"url": "https://example.com/map.png"}},
    "responses": {"type": "input_image", "image_url": "https://example.com/map.png"},
    "messages": {"type": "image", "source": {"type": "url", "url": "https://example.com/map.png"}},
}


def named_or_guessed(wording):
    return pytest.mark.parametrize("wording", [wording, UNKNOWN], ids=["named", "guessed"])


def healed(play, wording, said, **request):
    """The second request, which upstream takes, and its healings."""
    played = play(error(wording), Says(GOOD), said=said, request=request)
    assert (played.calls, played.attempts) == ([OSLO], 2)
    return played.requests[1], played.report["healed"]


def step(api, call_id, text="Sunny."):
    return [past_call(api, call_id=call_id), result(api, text, call_id)]


def ids_in(received):
    return re.findall(r'"(?:id|call_id|tool_call_id|tool_use_id)": "([^"]*)"', json.dumps(history_of(received)))


@named_or_guessed("messages: text content blocks must be non-empty")
def test_what_is_empty_is_left_out_or_filled(play, wording):
    api = play.api
    words = message(api, "user", [text_part(api, " "), text_part(api, "Hello.")])
    said = [words, message(api, "assistant", []), message(api, "user", ""), *step(api, "a", "")]
    sent, healings = healed(play, wording, [*said, message(api, "assistant", "")])
    kept = [message(api, "user", [text_part(api, "Hello.")]), message(api, "assistant", "…"), message(api, "user", "…")]
    assert (history_of(sent), healings) == ([*kept, *step(api, "a", "(no output)")], ["empty-content"])


def test_an_empty_list_of_calls_and_empty_words_beside_a_call_go():
    spoken = message("chat", "assistant", "Yes?")
    said = [USER, spoken | {"tool_calls": []}, USER, past_call("chat") | {"content": ""}, result("chat")]
    sent, _ = healed(Playbook(), "Invalid 'messages[1].tool_calls': empty array.", said)
    assert history_of(sent) == [USER, spoken, USER, past_call("chat") | {"content": None}, result("chat")]


@named_or_guessed("Expected 'content' to be a string or an array")
def test_a_result_that_is_json_becomes_text(play, wording):
    sent, healings = healed(play, wording, [USER, *step(play.api, "a", {"rain": 2})])
    assert (history_of(sent), healings) == ([USER, *step(play.api, "a", '{"rain":2}')], ["result-text"])


@named_or_guessed("invalid string: surrogate U+D800..U+DBFF must be followed by U+DC00..U+DFFF")
def test_half_a_character_is_replaced_and_whole_ones_stay(play, wording):
    said = [USER, past_call(play.api, r'{"city": "\\ud83c \ud83c\udf27 \ud83c"}'), result(play.api, "🌧 \ud83c")]
    sent, healings = healed(play, wording, said)
    call = past_call(play.api, r'{"city": "\\ud83c \ud83c\udf27 �"}')
    assert (history_of(sent), healings) == ([USER, call, result(play.api, "🌧 �")], ["half-character"])


@named_or_guessed("messages.3.content.0: `tool_use` ids must be unique")
def test_a_repeated_id_is_replaced_in_its_call_and_its_result(play, wording):
    api = play.api
    sent, healings = healed(play, wording, [USER, *step(api, "a"), *step(api, "a", "Rain."), *step(api, "a", "Fog.")])
    _, _, second, _, third, _ = ids_in(sent)
    assert history_of(sent) == [USER, *step(api, "a"), *step(api, second, "Rain."), *step(api, third, "Fog.")]
    assert healings == ["past-id"]


def test_parallel_calls_with_one_id_get_their_results_in_order():
    api = "responses"
    calls = [past_call(api, call_id="a"), past_call(api, '{"city": "Lima"}', "a")]
    sent, _ = healed(Playbook(api), "Duplicate call_id", [USER, *calls, result(api, "1", "a"), result(api, "2", "a")])
    other = ids_in(sent)[1]
    renamed = [calls[0], calls[1] | {"call_id": other}, result(api, "1", "a"), result(api, "2", other)]
    assert history_of(sent) == [USER, *renamed]


@pytest.mark.parametrize(
    ("wording", "odd", "also_changes_plain_ids"),
    [
        (NINE, "call_2", True),
        ("Bad tool_call_id.", "call_2", True),
        ("Invalid 'input[3].call_id': string too long. Expected a string with maximum length 40", "c" * 41, False),
        ("messages.3.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'", "functions.w:0", False),
        (UNKNOWN, "functions.w:0", False),
    ],
)
def test_ids_are_fitted_in_the_same_way_on_every_turn(play, wording, odd, also_changes_plain_ids):
    said = [USER, *step(play.api, "call_1"), *step(play.api, odd)]
    sent, _ = healed(play, wording, said)
    first, _, second, _ = ids_in(sent)
    assert history_of(sent) == [USER, *step(play.api, first), *step(play.api, second)]
    assert (bool(re.fullmatch(r"\w{9}", second)), first != "call_1") == (True, also_changes_plain_ids)
    (later,) = play(Says(GOOD), said=[*said, *step(play.api, "abcdefghi")]).requests
    assert history_of(later) == [*history_of(sent), *step(play.api, "abcdefghi")]


def test_the_id_of_a_result_whose_call_is_stored_stays():
    said = [result("responses", call_id="stored.1"), *step("responses", "own.1")]
    played = Playbook("responses")(error(NINE), said=said, request={"previous_response_id": "r"})
    stored, own, answer = ids_in(played.requests[1])
    assert (stored, len(own), answer) == ("stored.1", 9, own)


@named_or_guessed("Invalid 'messages[1].tool_calls[0].function.name': string does not match pattern.")
def test_an_odd_name_of_a_past_call_is_fitted(play, wording):
    said = json.dumps([USER, *step(play.api, "a")])
    sent, healings = healed(play, wording, json.loads(said.replace("get_weather", "get weather()")))
    assert re.sub(r"get_weather___\w{8}", "get_weather", json.dumps(history_of(sent))) == said
    assert healings == ["past-name"]


@named_or_guessed("Function call is missing a thought_signature")
def test_only_a_first_call_that_lacks_geminis_signature_gets_the_stand_in(wording):
    def signed(call_id, signature):
        call, answer = step("chat", call_id)
        call["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": signature}}
        return [call, answer]

    said = [USER, *signed("a", "real"), *step("chat", "b")]
    sent, _ = healed(Playbook(), wording, said, model="gemini-3")
    assert history_of(sent) == [USER, *signed("a", "real"), *signed("b", "skip_thought_signature_validator")]


@named_or_guessed(ALTERNATE)
def test_the_user_begins_and_the_roles_take_turns(play, wording):
    def turn(role, content):
        return message(play.api, role, content)

    said = [turn("assistant", "Hello."), turn("assistant", "Yes?"), turn("user", "Rain?"), turn("user", "In Oslo.")]
    sent, healings = healed(play, wording, [*said, *step(play.api, "a"), turn("user", "And now?")])
    start = [turn("user", "…"), turn("assistant", "Hello.\n\nYes?"), turn("user", "Rain?\n\nIn Oslo.")]
    assert history_of(sent) == [*start, *step(play.api, "a"), turn("assistant", "…"), turn("user", "And now?")]
    assert healings == ["turn-after-result", "alternate-roles"]


def test_turns_of_different_speakers_are_not_joined():
    said = [USER | {"name": "kim"}, USER | {"name": "ada"}]
    sent, _ = healed(Playbook(), ALTERNATE, said)
    assert history_of(sent) == [said[0], message("chat", "assistant", "…"), said[1]]


def test_words_beside_a_result_get_a_turn_of_their_own():
    api, words = "messages", [text_part("messages", "Thanks.")]
    both = message(api, "user", result(api)["content"] + words)
    sent, _ = healed(Playbook(api), ALTERNATE, [USER, past_call(api), both])
    assert history_of(sent)[2:] == [result(api), message(api, "assistant", "…"), message(api, "user", words)]


def with_system(api, text, said):
    """The fields of a request whose system text stands where its API has it."""
    if api == "chat":
        return {"messages": [SYSTEM | {"content": text}, *said]}
    return {"instructions": text, "input": said} if api == "responses" else {"system": text, "messages": said}


def system_and_history(received):
    return {key: received.json[key] for key in ("system", "instructions", "messages", "input") if key in received.json}


@named_or_guessed("System message must be at the beginning.")
def test_all_system_text_is_joined_at_the_start(play, wording):
    late = message(play.api, "system", [text_part(play.api, "Use metres.")])
    sent, healings = healed(play, wording, [], store=False, **with_system(play.api, "Be brief.", [USER, late]))
    assert system_and_history(sent) == with_system(play.api, "Be brief.\n\nUse metres.", [USER])
    assert healings == ["second-system"]


def test_a_guess_moves_no_system_message_out_of_what_the_provider_stores():
    played = Playbook("responses")(error(UNKNOWN), request=with_system("responses", "Use metres.", [SYSTEM, USER]))
    assert (played.status, played.attempts) == (400, 1)


@pytest.mark.parametrize("api", ["chat", "responses"])
@named_or_guessed("developer is not one of ['system', 'assistant', 'user', 'tool', 'function']")
def test_a_developers_message_becomes_a_system_message(api, wording):
    sent, healings = healed(Playbook(api), wording, [SYSTEM | {"role": "developer"}, USER])
    assert (history_of(sent), healings) == ([SYSTEM, USER], ["developer-role"])


def test_a_model_with_no_system_role_gets_that_text_from_the_user_and_the_injected_rules_too(play):
    request = with_system(play.api, "Be brief.", [USER])
    played = play(error("System role not supported"), Says(GOOD), request=request, inject_rules=True)
    (history,) = system_and_history(played.requests[1]).values()
    assert [turn["role"] for turn in history] == ["user"]
    assert re.fullmatch(r"Be brief\.\n\nWhen you call a tool: .*\n\nPlease help\.", history[0]["content"])


def test_injected_rules_make_no_second_system_message_in_responses():
    (sent,) = Playbook("responses")(Says(GOOD), said=[SYSTEM, USER], inject_rules=True).requests
    assert ("instructions" in sent.json, history_of(sent)[1:]) == (False, [USER])
    assert history_of(sent)[0]["content"].startswith("Be brief.\n\nWhen you call a tool: ")


@named_or_guessed("Image URLs are only allowed for messages with role 'user'")
def test_an_image_in_a_result_follows_it_marked_as_a_tools(play, wording):
    api = play.api
    played = play(
        error(wording), error("Stop.", 429), said=[USER, *step(api, "a", [text_part(api, "Map."), IMAGES[api]])]
    )
    *before, after = history_of(played.requests[1])
    assert before[:3] == [USER, *step(api, "a", "Map.\n[What else the tool gave follows the results.]")]
    begins, image, _ = after["content"]
    assert (after["role"], image, "not the user's words" in begins["text"]) == ("user", IMAGES[api], True)


def test_an_image_waits_for_the_other_results_of_its_step():
    api = "responses"
    calls = [past_call(api, call_id=name) for name in "ab"]
    said = [USER, *calls, result(api, [IMAGES[api]], "a"), result(api, call_id="b")]
    sent, _ = healed(Playbook(api), "Output of tool call should be 'Input text'", said)
    assert [item.get("call_id") or item["role"] for item in history_of(sent)] == ["user", "a", "b", "a", "b", "user"]


@pytest.mark.parametrize(
    "wording",
    [
        "messages.1.assistant.reasoning_content: property 'messages.1.assistant.reasoning_content' is unsupported",
        '{"type": "extra_forbidden", "loc": ["body", "messages", 1, "assistant", "reasoning_content"]}',
        "What is reasoning_content?",
    ],
)
def test_past_reasoning_is_left_out(wording):
    said = [USER, past_call("chat") | {"reasoning_content": "Hm."}, result("chat")]
    sent, healings = healed(Playbook(), wording, said)
    assert (history_of(sent), healings) == ([USER, past_call("chat"), result("chat")], ["past-reasoning"])


def test_thinking_blocks_are_left_out_for_a_server_that_knows_none():
    thought = past_call("messages")
    thought["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": "x"})
    sent, _ = healed(Playbook("messages"), "unknown variant `thinking`", [USER, thought, result("messages")])
    assert history_of(sent) == [USER, past_call("messages"), result("messages")]


def test_llama_cpp_loses_only_the_reasoning_that_it_cannot_read():
    sealed = {"type": "reasoning", "encrypted_content": "x"}
    plain = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]}
    said = [USER, sealed, *step("responses", "a"), plain, *step("responses", "b")]
    sent, _ = healed(Playbook("responses"), "item['content'] is not an array", said)
    assert history_of(sent) == [item for item in said if item is not sealed]


def test_llama_cpp_is_told_the_type_of_an_assistants_message():
    said = [USER, {"role": "assistant", "content": "Yes?"}, USER]
    sent, healings = healed(Playbook("responses"), "Cannot determine type of 'item'", said)
    assert (history_of(sent), healings) == ([USER, message("responses", "assistant", "Yes?"), USER], ["missing-type"])
