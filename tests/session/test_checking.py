"""What one reply comes to before any retry: its names, its ending, and the calls that are not ours to read."""

import pytest

from proxy.core.check.arguments import check_all
from proxy.core.decide.comparison import compare_all
from proxy.core.model.findings import MAX_CALLS
from proxy.core.read.leaks.recovery import recover
from tests.support.chat_provider import completion, entry
from tests.support.playbook import Playbook
from tests.support.replies import GOOD_AS_JSON, GOOD_AS_MARKUP, finishing, refused
from tests.support.requests import choosing, one_at_a_time
from tests.support.retries import TIME, as_seen
from tests.support.script import Call, Says, Sends, call
from tests.support.tools import BAD, CLOCK, GOOD, OSLO, SLOPPY, WEATHER, tool

chat, responses = Playbook("chat"), Playbook("responses")
PURGE = tool("purge", older_than="integer")
WITH_PATCH = {"tools": [{"type": "function", "function": WEATHER}, {"type": "custom", "custom": {"name": "patch"}}]}


def patch(text, name="patch"):
    return {"id": f"call_{text}", "type": "custom", "custom": {"name": name, "input": text}}


def sending(*entries, finish="tool_calls"):
    return Sends(completion({"tool_calls": list(entries)}, finish=finish))


def inputs(played):
    """Each call's arguments as they stand on the wire, or a custom tool's input."""
    return [item.wire["custom"]["input"] if item.opaque else item.arguments for item in played.turn.calls]


def wire_ids(played):
    return [item.wire.get("call_id", item.wire.get("id")) for item in played.turn.calls]


@pytest.mark.parametrize("arguments", ["", " null "])
@pytest.mark.parametrize("finish", ["content_filter", "abort", None])
def test_no_arguments_in_a_reply_with_no_proper_end_are_no_call(arguments, finish):
    assert chat(finishing(finish, Call("purge", arguments)), tools=[PURGE]).calls == []


@pytest.mark.parametrize("finish", ["stop", "tool_calls"])
def test_no_arguments_in_a_reply_that_ended_are_an_empty_object(finish):
    assert chat(finishing(finish, Call("purge", "")), tools=[PURGE]).calls == [("purge", {})]


def test_a_whole_call_in_a_failed_reply_keeps_the_reason():
    played = chat(finishing("abort", SLOPPY))
    assert (played.calls, played.turn.reason, played.attempts) == ([OSLO], "abort", 1)


def test_a_recovered_call_has_an_id_and_is_announced():
    played = chat(Says(GOOD_AS_MARKUP))
    assert (played.turn.reason, played.repairs, all(wire_ids(played))) == ("tool_calls", ["leaked-call"], True)


@pytest.mark.parametrize("before", [[], [TIME], [TIME, TIME]], ids=["alone", "second", "third"])
def test_the_limit_cuts_only_the_last_call(play, before):
    cut = call("get_weather", city="Os", days=3)
    played = play(Says(*before, cut, cut=True), Says(*before, GOOD), tools=[WEATHER, CLOCK])
    assert (played.calls, played.attempts) == ([*as_seen(before), OSLO], 2)


def test_markup_that_the_limit_cut_twice_gives_length(play):
    played = play(Says(GOOD_AS_MARKUP, cut=True), max_retries=5)
    assert (played.calls, played.finish, played.attempts) == ([], "limit", 2)


@pytest.mark.parametrize(("tokens", "is_cut"), [(99, False), (100, True)])
def test_each_choice_has_the_token_limit_to_itself(tokens, is_cut):
    choices = [{"tool_calls": [entry(GOOD)]}] * 2
    reply = Sends(completion(*choices, usage={"prompt_tokens": 1, "completion_tokens": tokens}))
    assert chat(reply, request={"max_tokens": 50, "n": 2}, max_retries=0).calls == ([] if is_cut else [OSLO])


@pytest.mark.parametrize(("count", "delivered"), [(MAX_CALLS, MAX_CALLS), (MAX_CALLS + 1, 1)])
def test_a_reply_with_too_many_calls_is_asked_for_again(count, delivered):
    assert len(chat(Says(*[GOOD] * count), Says(GOOD)).calls) == delivered


def test_a_call_that_the_provider_calls_malformed_is_asked_for_again():
    played = chat(finishing("MALFORMED_FUNCTION_CALL", GOOD), Says(GOOD))
    assert (played.calls, played.attempts) == ([OSLO], 2)


@pytest.mark.parametrize(
    ("generation", "setting"),
    [(f"I won't run {GOOD_AS_MARKUP}", "all"), (GOOD_AS_JSON, "markup")],
    ids=["beside prose", "bare"],
)
def test_a_refused_generation_is_no_call_where_text_would_be_none(generation, setting):
    assert chat(refused(generation), Says("No."), recover_calls=setting).calls == []


def test_a_forced_reply_that_is_stored_is_not_asked_for_again():
    options = choosing(responses, "any")
    options["request"]["conversation"] = "conv_1"
    played = responses(Says("It is sunny."), **options)
    assert (played.text, played.attempts, played.error) == ("It is sunny.", 1, None)


def test_a_respelt_name_goes_out_as_offered(play):
    played = play(Says(Call("GetWeather", SLOPPY.arguments)))
    assert (played.calls, played.repairs) == ([OSLO], ["name-case", "quoted-number"])


@pytest.mark.parametrize(
    "sent", [Call("get_weather", SLOPPY.arguments, extra={"namespace": "met"}), Call("met.get_weather", GOOD.arguments)]
)
def test_a_call_goes_out_in_the_namespace_of_its_tool(sent):
    other = {"type": "function", **tool("get_weather", days="string")}
    tools = [other, {"type": "namespace", "name": "met", "tools": [{"type": "function", **WEATHER}]}]
    played = responses(Says(sent), request={"tools": tools})
    assert (played.calls, played.turn.calls[0].namespace) == ([OSLO], "met")


def test_a_repaired_call_keeps_a_namespace_that_is_its_own_name():
    played = responses(Says(Call(SLOPPY.name, SLOPPY.arguments, extra={"namespace": SLOPPY.name})))
    assert (played.calls, played.turn.calls[0].namespace) == ([OSLO], SLOPPY.name)


@pytest.mark.parametrize(
    ("sent", "options"),
    [
        (call("elsewhere"), {"unknown_tools": "pass"}),
        (call("elsewhere"), {"request": {"tools": [{"type": "function", **WEATHER}, {"type": "tool_search"}]}}),
        (Call("GetWeather", SLOPPY.arguments), {"policies": {"get_weather": {"mode": "shadow"}}}),
        (call("elsewhere"), {"mode": "shadow", "policies": {"get_weather": {"mode": "enforce"}}}),
    ],
    ids=["let through", "may have been searched for", "its tool is in shadow", "the app is in shadow"],
)
def test_a_call_that_is_not_ours_to_judge_goes_out_as_it_came(sent, options):
    played = responses(Says(sent), **options)
    assert (played.turn.calls[0].name, inputs(played), played.report) == (sent.name, [sent.arguments], None)


def test_markup_for_an_unknown_tool_is_never_let_through(play):
    assert play(Says(GOOD_AS_MARKUP.replace("get_weather", "elsewhere")), unknown_tools="pass").calls == []


@pytest.mark.parametrize(("mode", "counted"), [("shadow", ["repaired"]), ("off", [])])
def test_markup_for_a_tool_that_is_not_enforced_stays_text(play, mode, counted):
    played = play(Says(GOOD_AS_MARKUP), policies={"get_weather": {"mode": mode}})
    assert (played.calls, played.text, played.outcomes) == ([], GOOD_AS_MARKUP, counted)


@pytest.mark.parametrize(
    ("name", "finish"), [("patch", "tool_calls"), ("patch", "length"), ("patch", None), ("other", "stop")]
)
def test_a_custom_tools_input_is_never_read(name, finish):
    played = chat(sending(patch("{'a',", name), finish=finish), request=WITH_PATCH)
    assert (inputs(played), played.report) == (["{'a',"], None)


def test_a_function_call_to_a_custom_tool_has_only_its_name_repaired():
    played = chat(Says(Call("Patch", "{'a',")), request=WITH_PATCH)
    assert (played.turn.calls[0].name, inputs(played)) == ("patch", ["{'a',"])


def test_markup_for_a_custom_tool_is_no_call():
    assert chat(Says(GOOD_AS_MARKUP.replace("get_weather", "patch")), request=WITH_PATCH).calls == []


@pytest.mark.parametrize(("again", "attempts"), [("a", 2), ("b", 3)], ids=["repeated", "changed"])
def test_a_custom_call_that_a_retry_changes_is_asked_about(again, attempts):
    played = chat(sending(patch("a"), entry(BAD)), sending(patch(again), entry(GOOD)), request=WITH_PATCH)
    assert (inputs(played), played.attempts) == ([again, GOOD.arguments], attempts)


@pytest.mark.parametrize(
    "first",
    [
        [patch("a"), patch("b")],
        [entry(call("one")), entry(call("other"))],
        [entry(Call("one", "{a")), entry(Call("one", "{b"))],
    ],
    ids=["custom", "unknown tools", "unreadable"],
)
def test_calls_that_only_look_alike_are_not_merged(first):
    request = WITH_PATCH | {"parallel_tool_calls": False}
    assert chat(sending(*first), Says(GOOD), request=request, unknown_tools="pass").calls == [OSLO]


def test_copies_of_a_bad_call_count_as_one(play):
    played = play(Says(BAD, BAD), Says(GOOD), **one_at_a_time(play))
    assert (played.calls, played.outcomes) == ([OSLO], ["reprompted"])


@pytest.mark.parametrize(
    ("work", "replies"),
    [
        (check_all, [GOOD]),
        (recover, [GOOD_AS_MARKUP]),
        (compare_all, [BAD, GOOD]),
        (compare_all, [f"Like this: {GOOD_AS_MARKUP}", GOOD]),
    ],
    ids=["arguments", "markup", "a retry", "a confirmation"],
)
def test_what_is_too_costly_to_check_is_no_call(work, replies):
    played = Playbook(too_costly=(work,))(*map(Says, replies))
    assert (played.calls, played.error) == ([], None)


@pytest.mark.parametrize("other", [GOOD, call("elsewhere")], ids=["valid", "unchecked"])
def test_calls_that_needed_nothing_have_no_report(other):
    assert chat(Says(GOOD, other), unknown_tools="pass").report is None


def test_the_repairs_of_a_withdrawn_call_are_not_listed(play):
    assert play(Says(SLOPPY, BAD), Says("Which day?")).repairs == []


@pytest.mark.parametrize(("usage", "prompt"), [("single", 100), ("summed", 250)])
def test_usage_shows_what_the_retry_cost(usage, prompt):
    played = chat(Says(BAD), Says(GOOD, tokens=(150, 7)), usage=usage)
    assert (played.usage["prompt_tokens"], played.usage["completion_tokens"]) == (prompt, 17)
    assert played.report["usage"] == {"prompt_tokens": 250, "completion_tokens": 17, "total_tokens": 267}


def test_markup_that_ends_before_its_arguments_is_no_call(play):
    assert play(Says("[TOOL_CALLS]purge[ARGS]"), tools=[PURGE]).calls == []


def test_markup_with_null_for_arguments_is_a_call_with_none(play):
    assert play(Says("[TOOL_CALLS]purge[ARGS]null"), tools=[PURGE]).calls == [("purge", {})]


def test_notation_with_no_markup_is_a_call_to_an_offered_tool(play):
    assert play(Says('get_weather(city="Oslo", days=3)')).calls == [OSLO]


def test_copies_that_cannot_be_read_are_merged_by_their_text():
    copy = Call("elsewhere", "{a")
    assert inputs(chat(Says(copy, copy), **one_at_a_time(chat), unknown_tools="pass")) == ["{a"]


def test_a_custom_tools_input_in_a_functions_form_goes_out_as_its_input():
    assert inputs(chat(Says(call("patch", input="a")), request=WITH_PATCH)) == ["a"]


SEARCHING = {"tools": [{"type": "function", **WEATHER}, {"type": "tool_search"}]}


@pytest.mark.parametrize(
    ("text", "delivered"),
    [('[TOOL_CALLS]deferred[ARGS]{"a": 1}', [("deferred", {"a": 1})]), ("[TOOL_CALLS]deferred[ARGS][1]", [])],
    ids=["sound", "no object"],
)
def test_markup_for_a_tool_that_may_have_been_searched_for_must_be_sound(text, delivered):
    assert responses(Says(text), request=SEARCHING).calls == delivered


def test_a_tool_that_the_provider_defines_has_only_its_name_repaired():
    messages, bash = Playbook("messages"), {"tools": [{"type": "bash_20250124", "name": "bash"}]}
    assert messages(Says(call("Bash", command=1)), request=bash).calls == [("bash", {"command": 1})]
    assert messages(Says('[TOOL_CALLS]bash[ARGS]{"command": "ls"}'), request=bash).calls == []


@pytest.mark.parametrize(("setting", "delivered"), [("pass", [("get_time", {"zone": "1"})]), ("reprompt", [])])
def test_an_unlisted_tool_that_may_pass_is_held_to_its_registration(setting, delivered):
    options = {"tools": [CLOCK], "policies": {"get_time": {}}, "request": WITH_PATCH, "unknown_tools": setting}
    assert chat(Says(call("get_time", zone=1)), **options).calls == delivered


def test_bare_arguments_for_the_one_tool_allowed_are_a_named_repair(play):
    played = play(Says(TIME.arguments), said=f"Use {TIME.arguments}", **choosing(play, "named"))
    assert (played.calls, played.repairs, all(wire_ids(played))) == (as_seen([TIME]), ["leaked-call"], True)


IN_THE_NAME = Call("get_time<arg_key>zone</arg_key><arg_value>CET</arg_value>", "{}")


def test_a_call_that_the_server_left_in_the_name_is_that_call(play):
    played = play(Says(IN_THE_NAME), tools=[CLOCK])
    assert (played.calls, played.repairs) == (as_seen([TIME]), ["call-in-name"])


def test_a_call_in_the_name_is_not_changed_for_a_tool_in_shadow_mode(play):
    played = play(Says(IN_THE_NAME), Says(TIME), tools=[CLOCK], policies={"get_time": {"mode": "shadow"}})
    assert (played.calls, played.attempts) == (as_seen([TIME]), 2)
