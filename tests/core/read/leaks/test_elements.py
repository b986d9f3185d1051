"""Calls in tags that the model has made up, and documents that only look like them."""

import json

import pytest

from tests.support.checking import leak_in, released_from
from tests.support.leaks import HERMES, JSON_ARGUMENTS, assert_streams_agree, calls_in
from tests.support.tools import OSLO

FIELDS = "\n  <city>Oslo</city>\n  <days>3</days>\n"
NAMED = f"<get_weather>{FIELDS}</get_weather>"
CALLS = [
    NAMED,
    f"<get_weather>\n{JSON_ARGUMENTS}\n</get_weather>",
    "<get_weather><parameter=city>\nOslo\n</parameter><days><![CDATA[3]]></days></get_weather>",
    '<call_record tool="get_weather"><parameter name="city">Oslo</parameter><days>3</days></call_record>',
    f"<tool_use id='1' name='get_weather'>{JSON_ARGUMENTS}</tool_use>",
    f"<tool_call>\n{NAMED}\n</tool_call>",
]


def read(text):
    leak = leak_in(text)
    return [(call.name, call.fault.code if call.fault else json.loads(call.arguments)) for call in leak.calls]


@pytest.mark.parametrize("text", CALLS)
def test_a_tag_that_names_a_tool_is_a_call_and_none_of_it_is_streamed(text):
    assert (calls_in(text), leak_in(text).text, leak_in(text).is_alone) == ([OSLO], "", True)
    assert not any(released_from([text[:cut], text[cut:]]) for cut in range(len(text)))


@pytest.mark.parametrize("text", CALLS)
def test_it_stands_by_its_place_as_other_markup_does(text):
    reply = f"One moment.\n{text}{text}\n{HERMES}"
    assert (calls_in(reply), leak_in(reply).is_alone) == ([OSLO] * 3, False)
    assert released_from(list(reply)) == leak_in(reply).text == "One moment.\n"
    assert leak_in(f"<think>Hm.</think>{text}").is_alone

    fenced = f"```xml\n{text}\n```"
    assert (calls_in(fenced), leak_in(fenced).may_be_sample, released_from(list(fenced))) == ([OSLO], True, "")


@pytest.mark.parametrize("text", CALLS[:-1])
def test_a_cut_one_is_never_a_good_call(text):
    for cut in range(len(text)):
        leak = leak_in(text[:cut])
        assert leak is None or all(call.fault for call in leak.calls), text[:cut]


def test_an_answer_in_xml_could_be_the_same_unless_a_known_wrapper_is_around_it():
    assert [leak_in(text).may_be_sample for text in CALLS] == [True] * 5 + [False]


def test_a_tool_may_have_no_arguments():
    assert (read("<get_time></get_time>"), leak_in("<get_time></get_time>").is_alone) == ([("get_time", {})], True)


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("<search><query>rain</query></search>", ("search", {"query": "rain"})),
        ('<summary>{"text": "Done."}</summary>', ("summary", {"text": "Done."})),
        ('<example tool="get_time"><zone>CET</zone></example>', ("get_time", {"zone": "CET"})),
        ('<tool_result name="get_time">{"zone": "CET"}</tool_result>', ("get_time", {"zone": "CET"})),
        ("<get_time><zone>CET</zone><hour>9</hour></get_time>", ("get_time", {"zone": "CET", "hour": "9"})),
    ],
)
def test_what_may_be_a_document_or_a_result_is_for_the_model_to_confirm(text, call):
    assert (read(text), leak_in(text).is_alone) == ([call], False)
    assert_streams_agree(text)


@pytest.mark.parametrize(
    "inside",
    [
        "<zone>CET</zone><zone>CET</zone>",
        "<zone><item>CET</item></zone>",
        "<zone>\n  CET\n</zone>",
        "<zone>A &amp; B</zone>",
        "<zone>CET</zone> but not now",
        "<zone>CET</get_time><get_time><zone>UTC</zone>",
        "<zone>a</zone></get_time> b</zone>",
        '{"zone": "CET"} but not now',
    ],
)
def test_what_has_a_second_reading_is_a_bad_call(inside):
    assert read(f"<get_time>{inside}</get_time>") == [("get_time", "markup")]


@pytest.mark.parametrize(
    "text",
    [
        "<details>\n<summary>More</summary>\nText.\n</details>",
        "<summary>\n<b>Done.</b>\n</summary>",
        '<summary>{"total": 3}</summary>',
        '<form name="search">\n<label>Find</label>\n</form>',
        '<tool name="get_time">\n<description>The time.</description>\n</tool>',
        '<think>{"thought": "Hm."}</think>It is noon.',
        "<get_time> is the tag.",
        "<get_date><zone>CET</zone></get_date>",
        "It was <get_time><zone>CET</zone></get_time> once.",
        f"So:\n```xml\n{NAMED}\n```\nThat is all.",
        "```html\n<summary><b>More</b></summary>\n```\n",
    ],
)
def test_a_document_or_a_mention_is_text_and_streams(text):
    assert (leak_in(text), released_from(list(text))) == (None, text)


@pytest.mark.parametrize("text", ["It ends in\n<div", "<summary>", "<summary>\n<te"])
def test_a_reply_that_ends_within_a_tag_is_text(text):
    assert leak_in(text) is None
