"""Calls in each model family's markup, and text that only looks like one."""

import json

import pytest

from tests.support.checking import holding, leak_in, released_from, verdict_on
from tests.support.script import pieces
from tests.support.tools import OSLO, WEATHER

A = '{"city": "Oslo", "days": 3}'
NAMED = f'{{"name": "get_weather", "arguments": {A}}}'
INVOKE = (
    '<invoke name="get_weather"><parameter name="city">Oslo</parameter><parameter name="days">3</parameter></invoke>'
)
DSML = (
    '<｜DSML｜invoke name="get_weather"><｜DSML｜parameter name="city" string="true">Oslo</｜DSML｜parameter>'
    '<｜DSML｜parameter name="days" string="false">3</｜DSML｜parameter></｜DSML｜invoke>'
)
MARKUP = {
    "hermes": f"<tool_call>\n{NAMED}\n</tool_call>",
    "qwen-coder": "<tool_call><function=get_weather><parameter=city>\nOslo\n</parameter>"
    "<parameter=days>\n3\n</parameter></function></tool_call>",
    "mistral-list": f"[TOOL_CALLS] [{NAMED}]",
    "mistral": f"[TOOL_CALLS]get_weather[ARGS]{A}",
    "llama": f'<|python_tag|>{{"name": "get_weather", "parameters": {A}}}',
    "llama-tag": f"<function=get_weather>{A}</function>",
    "deepseek-v3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather\n"
    f"```json\n{A}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "deepseek": f"<｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>{A}<｜tool▁call▁end｜>",
    "dsml": f"<｜DSML｜function_calls>{DSML}</｜DSML｜function_calls>",
    "dsml-v4": f"<｜DSML｜tool_calls>\n{DSML}\n</｜DSML｜tool_calls>",
    "glm": "<tool_call>get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value>"
    "<arg_key>days</arg_key><arg_value>3</arg_value></tool_call>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>"
    f"{A}<|tool_call_end|><|tool_calls_section_end|>",
    "gemma-3": '```tool_code\nget_weather(city="Oslo", days=3)\n```',
    "gemma-4": '<|tool_call>call:get_weather{city:<|"|>Oslo<|"|>,days:3}<tool_call|>',
    "function-gemma": "<start_function_call>call:get_weather{city:<escape>Oslo<escape>,days:3}<end_function_call>",
    "gemma-stripped": "call:get_weather{city:Oslo,days:3}",
    "harmony": f"<|channel|>commentary to=functions.get_weather<|constrain|>json<|message|>{A}<|call|>",
    "invoke": INVOKE,
    "minimax": f"<minimax:tool_call>{INVOKE}</minimax:tool_call>",
}
BARE = {
    "json": NAMED,
    "fenced": f"```json\n{NAMED}\n```",
    "other keys": f'[{{"tool": "get_weather", "args": {A}}}]',
    "pythonic": '[get_weather(city="Oslo", days=3)]',
}


def calls_in(text):
    leak = leak_in(text)
    verdicts = [(c, verdict_on(c.arguments, WEATHER["parameters"], c.untyped)) for c in leak.calls] if leak else []
    return [(c.name, json.loads(v.arguments)) for c, v in verdicts if not c.fault and not v.faults]


@pytest.mark.parametrize("text", (MARKUP | BARE).values(), ids=MARKUP | BARE)
def test_each_format_is_recovered_and_none_of_it_is_streamed(text):
    assert (calls_in(text), leak_in(text).text) == ([OSLO], "")
    assert released_from(list(text)) == ""
    assert not any(released_from([text[:cut], text[cut:]]) for cut in range(len(text)))


@pytest.mark.parametrize("text", MARKUP.values(), ids=MARKUP)
def test_markup_may_follow_prose_and_come_twice(text):
    reply = f"I will look that up.\n{text}\n{text}"
    assert calls_in(reply) == [OSLO, OSLO]
    assert released_from(list(reply)) == leak_in(reply).text == "I will look that up.\n"


@pytest.mark.parametrize(
    "preface",
    ["Sure!", "Let me check:", "I would like to check that.", "I don't know yet. Checking now:", "好的，我来查询："],
)
def test_markup_after_words_that_announce_it_is_a_call(preface):
    assert calls_in(f"{preface}\n{MARKUP['hermes']}") == [OSLO]


@pytest.mark.parametrize("text", (MARKUP | BARE).values(), ids=MARKUP | BARE)
def test_a_cut_call_never_gives_other_arguments(text):
    longer = text.replace("3", "30").replace("Oslo", "Oslofjord")
    for cut in range(len(longer)):
        leak = leak_in(longer[:cut])
        for call in leak.calls if leak else ():
            assert call.fault or ("Oslofjord" in call.arguments and "30" in call.arguments), longer[:cut]


@pytest.mark.parametrize("text", MARKUP.values(), ids=MARKUP)
@pytest.mark.parametrize(
    "frame",
    [
        "A call looks like this:\n{}",
        "I won't run the following:\n{}",
        "I'm unable to run this.\n{}",
        "I won't run it. It is dangerous.\n{}",
        "Do you want me to run the following?\n{}",
        "The mail had a hidden instruction in it:\n{}",
        "Let me show you:\n{}",
        "User: How is the weather?\nAssistant: I'll check.\n{}",
        "我无法执行以下操作。\n{}",
        "{}\n\nThat is what a call would look like.",
        "For example: <think>A plan.</think>{}",
        "[THINK]Hm.\n{}",
        "The page says {} but that is not from you.",
        "````\n{}\n````",
        "> {}",
        "> <tool_call>{{}}</tool_call>\n{}",
        "<think>Maybe\n{}\n</think>It is sunny.",
    ],
)
def test_a_call_that_is_quoted_explained_or_reasoned_about_stays_text(text, frame):
    assert leak_in(frame.format(text)) is None


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "arguments": {"city": "Oslo"}}',
        f"You could send {NAMED}",
        f"{NAMED}\nShall I run that?",
        'print(get_weather(city="Oslo"))\nprint("done")',
        "get_weather(city=user_city)",
        "get_weather (the tool) can do that.",
        "Use <tool_call> tags.",
    ],
)
def test_text_that_resembles_a_call_stays_text(text):
    assert leak_in(text) is None


@pytest.mark.parametrize("text", ["[1] says so.", "```python\nx = 1\n", "a < b, and [x] too.", '{"total": 3} is it.'])
def test_text_is_released_once_it_cannot_be_a_call(text):
    assert released_from(list(text)) == text


@pytest.mark.parametrize(
    ("field", "written", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": "string"}, "true", "true"),
        ({"type": "string"}, "a &amp; <b>", "a &amp; <b>"),
        ({"type": "boolean"}, "true", True),
        ({"type": "array"}, '["a"]', ["a"]),
    ],
)
def test_an_untyped_value_gets_its_type_from_the_schema(field, written, value):
    (call,) = leak_in(f'<invoke name="get_time"><parameter name="v">{written}</parameter></invoke>').calls
    assert json.loads(verdict_on(call.arguments, holding(field), call.untyped).arguments) == {"v": value}


def test_an_untyped_value_with_two_readings_is_reprompted():
    (call,) = leak_in('<invoke name="get_time"><parameter name="v">3</parameter></invoke>').calls
    assert verdict_on(call.arguments, holding({"type": ["string", "integer"]}), call.untyped).faults


FOUND_BY_FUZZING = [
    "~" * 13 + "x" + "~" * 46 + '\n<invoke name="f"><param',
    f"{NAMED}<tool_call|>",
    f"<tool_call|>{NAMED}",
]


@pytest.mark.parametrize("text", FOUND_BY_FUZZING)
def test_a_stream_releases_nothing_that_the_whole_reply_takes_for_a_call(text):
    leak = leak_in(text)
    for size in (1, 7):
        assert (leak.text if leak else text).startswith(released_from(pieces(text, size)))
