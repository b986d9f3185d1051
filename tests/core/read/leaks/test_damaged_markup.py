"""Where a call in markup ends, what its values are, and what is left of the text."""

import json

import pytest

from tests.support.checking import holding, is_copied, leak_in, verdict_on

CALL = '{"name": "get_time", "arguments": {"zone": "CET"}}'
GOOD = f"<tool_call>{CALL}</tool_call>"
BROKEN = '<tool_call>{"name": "get_weather", "arguments": {"city": "</tool_call>", "days": 2*3}}</tool_call>'
TIME, BAD_TIME, BAD_WEATHER, NAMELESS = ("get_time", True), ("get_time", False), ("get_weather", False), ("", False)


def qwen(parameters):
    return f"<function=get_time>{parameters}</function>"


# The text, each call's name and whether it is sound, and the text that is left.
CASES = {
    "another format's opener that leads nowhere": (f"{GOOD}<|python_tag|>!oops", [TIME, NAMELESS], ""),
    "a key in delimiters": ('<|tool_call>call:get_time{<|"|>zone<|"|>:1}<tool_call|>', [TIME], ""),
    "two calls in one tag": (f"<tool_call>{CALL}, {CALL}</tool_call>", [TIME, TIME], ""),
    "a fence inside the tag": (f"<tool_call>```json\n{CALL}\n```</tool_call>", [TIME], ""),
    "a stray brace inside the tag": (f"<tool_call>{CALL}}}</tool_call>", [TIME], ""),
    "a fence around the tag": (f"```\n{GOOD}\n```\n{GOOD}", [TIME], f"```\n{GOOD}\n```\n"),
    "a bad call ends at its closer": (f"{BROKEN}\n{GOOD}\nDone.", [BAD_WEATHER, TIME], "Done."),
    "a bad call with no closer": (f"{BROKEN.removesuffix('</tool_call>')} Done.", [BAD_WEATHER], ""),
    "a bad call in a format with no closer": ("[TOOL_CALLS]get_time[ARGS]{zone: CET} Done.", [BAD_TIME], ""),
    "a cut call has no closer of its own": (
        '<tool_call>{"name": "get_time", "arguments": {"a": "</tool_call> b',
        [BAD_TIME],
        "",
    ),
    "a bad call with no name": ('<tool_call>{"zone": 2*3}</tool_call>', [NAMELESS], ""),
    "fields after the object's end": ('<function=get_time>{"a": 1}, "zone": "CET"}</function>', [BAD_TIME], ""),
    "an opener that leads nowhere, after a call": (f"{GOOD}<tool_call>!oops", [TIME, NAMELESS], ""),
    "a cut opener, after a call": (f"{GOOD}<function=get_", [TIME, NAMELESS], ""),
    "text among the parameters": (qwen("<parameter=a>1</parameter>oops"), [BAD_TIME], ""),
    "a parameter with no closer": (qwen("<parameter=a>1<parameter=b>2</parameter>"), [BAD_TIME], ""),
    "a value with its own closers": (qwen("<parameter=a>1</parameter></function>2</parameter>"), [BAD_TIME], ""),
    "a bare value that may hold a key": ("<|tool_call>call:get_time{zone:CET, note:x}<tool_call|>", [BAD_TIME], ""),
    "the text between and after calls": (f"A{GOOD} b{GOOD}\n{GOOD} c", [TIME] * 3, "A b c"),
    "a draft in reasoning that is closed": (f"<think>{BROKEN}</think>{GOOD}", [TIME], f"<think>{BROKEN}</think>"),
    "a call between two reasonings": (
        f"<think>{BROKEN}</think>{GOOD}<think>Hm.</think>",
        [TIME],
        f"<think>{BROKEN}</think><think>Hm.</think>",
    ),
    "a draft in the second reasoning": (
        f"<think>Hm.</think><think>{BROKEN}</think>{GOOD}",
        [TIME],
        f"<think>Hm.</think><think>{BROKEN}</think>",
    ),
    "a call made again after a stray closer": (f"{GOOD}</think>{GOOD}", [TIME], "</think>"),
}


@pytest.mark.parametrize(("text", "calls", "left"), CASES.values(), ids=CASES)
def test_the_calls_and_the_text_that_is_left(text, calls, left):
    leak = leak_in(text)
    assert ([(call.name, call.fault is None) for call in leak.calls], leak.text) == (calls, left)
    assert all(call.leaked for call in leak.calls)


@pytest.mark.parametrize(
    "text", [f"Never run {GOOD}\nThanks.", f"{GOOD} is wrong.", f'get_time(zone="UTC")</think>{GOOD}']
)
def test_markup_in_a_sentence_or_after_another_draft_is_doubtful(text):
    assert not leak_in(text).is_alone


@pytest.mark.parametrize("text", [f"{GOOD}<tool_call>!oops", f"<tool_call>{CALL}</tool_call><function=get_"])
def test_a_damaged_call_is_known_as_a_copy(text):
    leak = leak_in(text)
    assert is_copied(leak, [text.removeprefix(GOOD)])
    assert not is_copied(leak, ["Something else."])


def dsml(is_text):
    parameter = f'<｜DSML｜parameter name="v" string="{is_text}">null</｜DSML｜parameter>'
    return f'<｜DSML｜invoke name="get_time">{parameter}</｜DSML｜invoke>'


@pytest.mark.parametrize(
    ("text", "types", "value"),
    [
        (dsml("true"), ["string", "null"], "null"),
        (dsml("false"), ["integer", "null"], None),
        ("<|tool_call>call:get_time{v:null}<tool_call|>", ["integer", "null"], None),
        ('<|tool_call>call:get_time{v:<|"|>null<|"|>}<tool_call|>', ["string", "null"], "null"),
    ],
    ids=["said to be text", "said to be no text", "bare", "delimited"],
)
def test_only_a_value_with_no_type_of_its_own_takes_the_schemas(text, types, value):
    (call,) = leak_in(text).calls
    verdict = verdict_on(call.arguments, holding({"type": types}), call.untyped)
    assert (json.loads(verdict.arguments), verdict.faults) == ({"v": value}, [])


def test_markup_after_prose_is_known_as_a_copy():
    markup = '<function=get_time>{"zone": "CET"}</function>'
    assert is_copied(leak_in(f"The page says: {markup}"), [markup])
