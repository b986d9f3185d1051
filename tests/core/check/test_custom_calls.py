"""Calls to a tool that takes plain text, which is not ours to read."""

import pytest

from tests.support.chat_provider import completion, entry
from tests.support.playbook import Playbook
from tests.support.replies import GOOD_AS_MARKUP
from tests.support.results import exhausted, inputs, result_of
from tests.support.script import Call, Says, Sends, call
from tests.support.tools import BAD, GOOD, OSLO, WEATHER

chat = Playbook("chat")
WITH_PATCH = {"tools": [{"type": "function", "function": WEATHER}, {"type": "custom", "custom": {"name": "patch"}}]}


def patch(text, name="patch"):
    return {"id": f"call_{text}", "type": "custom", "custom": {"name": name, "input": text}}


def sending(*entries, finish="tool_calls"):
    return Sends(completion({"tool_calls": list(entries)}, finish=finish))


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
    assert result_of(chat(Says(GOOD_AS_MARKUP.replace("get_weather", "patch")), request=WITH_PATCH)) == exhausted()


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


def test_a_custom_tools_input_in_a_functions_form_goes_out_as_its_input():
    assert inputs(chat(Says(call("patch", input="a")), request=WITH_PATCH)) == ["a"]


def test_copies_of_a_custom_call_are_merged():
    copies = [{"id": name, "type": "custom", "custom": {"name": "sh", "input": "ls"}} for name in "ab"]
    request = {"tools": [{"type": "custom", "custom": {"name": "sh"}}], "parallel_tool_calls": False}
    played = Playbook()(Sends(completion({"tool_calls": copies})), request=request)
    assert (inputs(played), played.repairs, played.attempts) == (["ls"], ["repeated-call"], 1)
