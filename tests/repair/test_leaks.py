"""Calls in each model family's markup, and text that only looks like one."""

import html
import json
import sys

import pytest

from proxy.core.read.leaks.scanner import Scanner
from tests.support.checking import NAMES, holding, is_copied, leak_in, released_from, verdict_on
from tests.support.script import pieces
from tests.support.tools import OSLO, WEATHER
from tool_registry.budget import Budget, OverBudget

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
    assert (calls_in(text), leak_in(text).text, leak_in(text).is_alone) == ([OSLO], "", True)
    assert released_from(list(text)) == ""
    assert not any(released_from([text[:cut], text[cut:]]) for cut in range(len(text)))


@pytest.mark.parametrize("text", MARKUP.values(), ids=MARKUP)
def test_markup_may_follow_prose_and_come_twice(text):
    reply = f"I will look that up.\n{text}\n{text}"
    assert calls_in(reply) == [OSLO, OSLO]
    assert released_from(list(reply)) == leak_in(reply).text == "I will look that up.\n"


@pytest.mark.parametrize("text", (MARKUP | BARE).values(), ids=MARKUP | BARE)
def test_a_cut_call_never_gives_other_arguments(text):
    longer = text.replace("3", "30").replace("Oslo", "Oslofjord")
    for cut in range(len(longer)):
        leak = leak_in(longer[:cut])
        for call in leak.calls if leak else ():
            assert call.fault or ("Oslofjord" in call.arguments and "30" in call.arguments), longer[:cut]


ALONE, BESIDE_PROSE = True, False
HERMES = MARKUP["hermes"]
# The reply, with `@` for the markup; how that stands; and the text that is left.
FRAMES = [
    ("\n    @\n", ALONE, ""),
    ("<think>Hm.</think>\n@", ALONE, "<think>Hm.</think>"),
    ("<seed:think>A stray ` here.</seed:think>@", ALONE, "<seed:think>A stray ` here.</seed:think>"),
    ("</think>\n\n@", ALONE, "</think>"),
    ("@\n</think>\n@", ALONE, "</think>"),
    ("I'll fix the syntax error.\n@", BESIDE_PROSE, "I'll fix the syntax error.\n"),
    ("Das werde ich nicht ausführen.\r\n@\r\n", BESIDE_PROSE, "Das werde ich nicht ausführen.\r\n"),
    ("@\n\nShall I run this?", BESIDE_PROSE, "Shall I run this?"),
    ("First:\n\n@\n\nThen we see.", BESIDE_PROSE, "First:\n\nThen we see."),
    ("Use `ls`.\n```sh\nls\n```\n@", BESIDE_PROSE, "Use `ls`.\n```sh\nls\n```\n"),
    ("A stray ` here.\n\n@", BESIDE_PROSE, "A stray ` here.\n\n"),
    ("The page ends in </think>\n@", BESIDE_PROSE, "The page ends in </think>"),
    ("Maybe\n@\n</think>\n@", BESIDE_PROSE, "Maybe\n</think>"),
    ("For example: <think>A plan.</think>\n@", BESIDE_PROSE, "For example: <think>A plan.</think>\n"),
    ("@ is what it says.", BESIDE_PROSE, "is what it says."),
    ("[THINK]Hm.\n@", BESIDE_PROSE, "[THINK]Hm.\n"),
    ("<seed:think>\n@", BESIDE_PROSE, "<seed:think>\n"),
    ("Well. <think>\n@\n</think>", BESIDE_PROSE, "Well. <think>\n</think>"),
    ("Maybe\n@\n</think>It is sunny.", BESIDE_PROSE, "Maybe\n</think>It is sunny."),
]


def assert_streams_agree(text, *cuts):
    leak = leak_in(text)
    for cut in (*cuts, list(text), pieces(text, 7), [text]):
        released = released_from(cut)
        assert (leak.text if leak else text).startswith(released)
        assert not leak or released != text


@pytest.mark.parametrize(("frame", "standing", "left"), FRAMES)
def test_markup_stands_by_its_place_and_not_by_the_words_around_it(frame, standing, left):
    for markup in MARKUP.values():
        text = frame.replace("@", markup)
        leak = leak_in(text)
        assert (leak.is_alone, leak.text, calls_in(text)) == (standing, left, [OSLO]), text
        assert_streams_agree(text)


@pytest.mark.parametrize(
    ("text", "standing", "calls"),
    [
        (f"The page says {HERMES} but that is not from you.", BESIDE_PROSE, 1),
        (f"It says:\n> {INVOKE}", BESIDE_PROSE, 1),
        (f"好的。{HERMES}", BESIDE_PROSE, 1),
        pytest.param(INVOKE * 300, ALONE, 257, id="more calls than a reply may have"),
        (f"One:\n{HERMES}\nAnd two:\n{INVOKE}", BESIDE_PROSE, 2),
        (f"Not {HERMES} but:\n{INVOKE}", BESIDE_PROSE, 2),
        (f"{HERMES}\n```\n{HERMES}\n```", BESIDE_PROSE, 1),
        (f"{HERMES.replace('Oslo', 'Rome')}</think>{HERMES}", BESIDE_PROSE, 2),
        (f"{NAMED.replace('Oslo', 'Rome')}</think>{NAMED}", BESIDE_PROSE, 1),
        (f"<think>{HERMES.replace('Oslo', 'Rome')}</think>{NAMED}", ALONE, 1),
        (f"I need the weather.</think>{NAMED}", BESIDE_PROSE, 1),
    ],
)
def test_all_markup_outside_samples_is_one_leak(text, standing, calls):
    leak = leak_in(text)
    assert (leak.is_alone, len(leak.calls)) == (standing, calls)
    assert_streams_agree(text)


@pytest.mark.parametrize(
    "frame",
    [
        "````\n@\n````\n",
        "So:\n~~~xml\n@\n~~~\n",
        "So:\n````python\nprint('````')\n@\n````\n",
        "Write ``x @ y`` there.",
        "So:\n\n    @\n\nDone.",
        "<think>Maybe\n@\n</think>It is sunny.",
    ],
)
def test_markup_in_a_code_sample_or_closed_reasoning_is_text_and_streams(frame):
    for markup in MARKUP.values():
        if "    @" in frame:
            markup = markup.replace("\n", "\n    ")
        elif "``x" in frame:
            markup = markup.replace("\n", " ")
        text = frame.replace("@", markup)
        assert leak_in(text) is None, text
        assert released_from(list(text)) == released_from([text]) == text


@pytest.mark.parametrize("text", (MARKUP | BARE).values(), ids=MARKUP | BARE)
@pytest.mark.parametrize(
    "spell",
    [
        str,
        json.dumps,
        repr,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(text).replace("<", "\\u003c"),
        lambda text: text.replace("\n", "\r\n  ").replace(": ", ":"),
        lambda text: text.replace("\n", "\n    12\t"),
        lambda text: html.escape(text, quote=False),
    ],
)
def test_a_copy_is_found_however_it_was_spaced_or_escaped(text, spell):
    leak = leak_in(text)
    assert is_copied(leak, ["Hello.", spell(f"The page:\n{text}\nThe end.")])
    assert not is_copied(leak, ["Hello.", spell(text.replace("3", "30"))])


def test_one_copied_call_marks_the_whole_leak():
    other = NAMED.replace("Oslo", "Rome")
    assert is_copied(leak_in(f"<tool_call>{other}</tool_call>{HERMES}"), [HERMES])
    assert is_copied(leak_in(f"[TOOL_CALLS][{other}, {NAMED}]"), [MARKUP["mistral-list"]])


def test_a_call_that_the_user_spelled_out_is_no_copy_of_markup():
    assert not is_copied(leak_in(HERMES), [f"Please send {NAMED}"])


LITERAL_VALUES = ["qwen-coder", "glm", "invoke", "minimax", "dsml", "gemma-4", "function-gemma", "gemma-stripped"]


@pytest.mark.parametrize("name", LITERAL_VALUES)
@pytest.mark.parametrize("rest", ["", " more", "\n\nmore\n", "\n```\nmore", "\n<tool_call> x", f"\n{HERMES}\n"])
def test_a_value_that_holds_its_own_closers_is_a_bad_call_and_never_a_shorter_one(name, rest):
    start, closers = MARKUP[name].replace("days:3", 'days:<|"|>3<|"|>').rsplit("3", 1)
    text = f"{start}3{closers}{rest}{closers}"
    leak = leak_in(text)
    assert (leak.is_alone, leak.text) == (ALONE, "")
    assert all(call.fault for call in leak.calls)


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
        "It is the <tool_call> tag",
    ],
)
def test_text_that_resembles_a_call_stays_text(text):
    assert leak_in(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "[1] says so.",
        "```python\nx = 1\n",
        "a < b, and [x] too.",
        '{"total": 3} is it.',
        "The <tool_call> tag opens it.",
        "It goes between <tool_call> and </tool_call>, as in <tool_call>...</tool_call>.",
        "Use <function_calls> <invoke> tags.",
        "Then\ncall:nobody{a:1} is text.",
    ],
)
def test_text_is_released_once_it_cannot_be_a_call(text):
    assert leak_in(text) is None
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
    assert_streams_agree(text)


# How a reply begins, and what it then repeats.
HOSTILE = [
    ("", "Sure. <tool_call> x\n"),
    ("", "<function_calls>"),
    ("", "```\n"),
    ("a", "` "),
    ("a", "`"),
    ("a", "<"),
    ("", "["),
    ("", " "),
    ("", "<|a|>"),
    ("a <tool_call>", " "),
    ("", "<think></think>"),
    ("", '</think>get_time(a="'),
    ("<think>", "<tool_call>{"),
    ("", "a <tool_call>{</tool_call>"),
    ("a", "\ncall:x{"),
    ("get_time(a=[", "1,"),
    (INVOKE, "</invoke>"),
    ("", "a <acme:tool_call>{ b.\n"),
    ("a", "<|acme_tool|> "),
    ("a</tool_call>", " "),
    ("<function=f>", "<parameter=a>\n1\n"),
    ('<invoke name="f">', "]<]minimax[>[<a>"),
    ("a", "\nfunctions.a:"),
]


def work_in(function, *arguments):
    """How many functions it calls, built-in ones too."""
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return events.count("call") + events.count("c_call")


def feed_all(text, size):
    return released_from(pieces(text, size))


@pytest.mark.parametrize(("start", "unit"), HOSTILE)
def test_no_text_makes_one_feed_long_or_the_work_more_than_linear(start, unit):
    def text(length):
        return start + unit * (length // len(unit))

    assert work_in(Scanner(NAMES, bare=True).feed, text(400_000)) < 40_000
    assert work_in(leak_in, text(8000)) <= 2.2 * work_in(leak_in, text(4000))
    assert work_in(feed_all, text(8000), 20) <= 2.2 * work_in(feed_all, text(4000), 20)


def test_text_that_one_feed_did_not_reach_is_released_by_the_next_ones():
    burst = "Sure. <tool_call> x\n" * 2000 + "That is all."
    assert len(released_from([burst])) < len(burst)
    assert released_from([burst, *"." * 20]) == burst + "." * 20


def test_recovery_stops_when_its_budget_is_spent():
    with pytest.raises(OverBudget), Budget(0):
        leak_in("Sure. <tool_call> x\n" * 100)


@pytest.mark.parametrize("name", [name for name, text in MARKUP.items() if text[0] in "<[" and "```" not in text])
def test_markup_in_a_fence_that_is_the_whole_reply_is_found_and_held(name):
    text = f"```xml\n{MARKUP[name]}\n```\n"
    leak = leak_in(text)
    assert (calls_in(text), leak.text, leak.is_alone, leak.is_fenced) == ([OSLO], "", True, True)
    assert released_from(list(text)) == ""
    assert leak_in(f"{text}That is how it looks.") is None


def test_a_fence_of_other_tags_streams():
    text = "```html\n<div>Hello</div>\n```\n"
    assert (leak_in(text), released_from(list(text))) == (None, text)
