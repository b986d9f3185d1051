"""Replies that are a series of messages, each to a tool, to the user or to the model itself."""

import pytest

from tests.support.checking import leak_in, released_from
from tests.support.leaks import ATEM, BEAM, HERMES, JSON_CALL, MUSE, assert_streams_agree, calls_in
from tests.support.tools import OSLO

NEXT = "<|start|>assistant"
DRAFT = ATEM.replace("Oslo", "Rome")


@pytest.mark.parametrize(
    ("before", "markup", "calls"),
    [
        ("", f" {BEAM}", 1),
        ("", f" {BEAM.removesuffix('<|call|>')}<|end|>{NEXT} {BEAM}", 2),
        ("<|channel|>analysis<|message|>Hm.<|end|>", f"{NEXT} {BEAM}", 1),
        ("", f" {MUSE}{NEXT} {MUSE}", 2),
        (f" to=self<|message|>Not {DRAFT}, then.<|eom|>", f"{NEXT} {MUSE}", 1),
        (f"{NEXT} to=self<|message|>A stray ` here.<|eom|>", f"{NEXT} {MUSE}", 1),
        ("<ctrl1>Hm.<ctrl2>", f"<ctrl3>{JSON_CALL}<ctrl4>", 1),
    ],
)
def test_messages_to_tools_are_calls_also_after_reasoning(before, markup, calls):
    text = before + markup
    leak = leak_in(text)
    assert (calls_in(text), leak.text, leak.is_alone) == ([OSLO] * calls, before, True)
    assert all(released_from([text[:cut], text[cut:]]) == before for cut in range(len(text)))


@pytest.mark.parametrize("recipient", ["self", "user", "commentary"])
@pytest.mark.parametrize("start", [" ", f"{NEXT} ", f" to=self<|message|>Hm.<|eom|>{NEXT} "])
@pytest.mark.parametrize("end", ["", "<|eom|>", "<|eot|>"])
def test_markup_in_a_message_to_no_tool_is_text_and_streams(recipient, start, end):
    text = f"{start}to={recipient}<|message|>{ATEM}{end}"
    assert (leak_in(text), released_from(list(text))) == (None, text)


@pytest.mark.parametrize(
    "text",
    [
        f" to=commentary<|message|>Not {DRAFT}<|eom|>{NEXT} {MUSE}",
        f" {MUSE}{NEXT} to=user<|message|>Not {HERMES}<|eot|>",
        f" to=self<|message|>It has no end {MUSE}",
        f" to=get_time<|message|>{ATEM}<|eom|>",
    ],
)
def test_a_call_beside_words_or_under_another_name_is_for_the_model_to_confirm(text):
    assert (calls_in(text), leak_in(text).is_alone) == ([OSLO], False)
    assert_streams_agree(text)


def test_a_beam_value_keeps_all_but_the_newlines_of_its_tags():
    assert calls_in(BEAM.replace("Oslo", "\n Oslo\n")) == [("get_weather", {"city": "\n Oslo\n", "days": 3})]


@pytest.mark.parametrize(
    "text", [BEAM.replace("Oslo\n</rfl:parameter>", "Oslo\nand\n"), BEAM.removesuffix("<|call|>")], ids=["open", "cut"]
)
def test_a_beam_call_whose_ends_are_not_plain_is_a_bad_call(text):
    assert [bool(call.fault) for call in leak_in(text).calls] == [True]
