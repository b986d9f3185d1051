"""One call as each model family writes it, the slips that they make, and markup that no format reads."""

import json

import pytest

from proxy.core.model.names import Names
from proxy.core.read.leaks.formats import FAMILIES
from proxy.core.read.leaks.recovery import recover
from tests.support.checking import NAMES, holding, leak_in, released_from, verdict_on
from tests.support.leaks import (
    ATEM,
    BEAM,
    DSML,
    HERMES,
    INVOKE,
    JSON_ARGUMENTS,
    JSON_CALL,
    MARKUP_SAMPLES,
    MUSE,
    assert_no_cut_gives_other_arguments,
    assert_streams_agree,
    calls_in,
)
from tests.support.tools import OSLO

QWEN = "<function=get_weather>\n<parameter=city>\nOslo\n</parameter>\n<parameter=days>\n3\n</parameter>\n</function>"
PAIRS = "<arg_key>city</arg_key>\n<arg_value>Oslo</arg_value>\n<arg_key>days</arg_key>\n<arg_value>3</arg_value>\n"
HUNYUAN = f"<tool_calls>\n<tool_call>get_weather<tool_sep>\n{PAIRS}</tool_call>\n</tool_calls>"
PYTHON = 'get_weather(city="Oslo", days=3)'
ACTION = f'{{"tool_call_id": "0", "tool_name": "get_weather", "parameters": {JSON_ARGUMENTS}}}'
K3 = (
    '<|open|>tools<|sep|><|open|>call tool="get_weather" index="1"<|sep|>'
    '<|open|>argument key="city" type="string"<|sep|>Oslo<|close|>argument<|sep|>'
    '<|open|>argument key="days" type="number"<|sep|>3<|close|>argument<|sep|>'
    "<|close|>call<|sep|><|close|>tools<|sep|>"
)


def prefixed(markup, prefix):
    return markup.replace("<", f"<{prefix}").replace(f"<{prefix}/", f"</{prefix}")


def minimax(name, elements):
    return f'<tool_call>\n<invoke name="{name}">{elements}</invoke>\n</tool_call>'.replace("<", "]<]minimax[>[<")


def plamo(part, inside):
    return f"<|plamo:begin_tool_{part}:plamo|>{inside}<|plamo:end_tool_{part}:plamo|>"


PLAMO = plamo("name", "get_weather") + plamo("arguments", f"<|plamo:constrain|>json<|plamo:msg|>{JSON_ARGUMENTS}")
# A family's name, and after a space what is particular to the sample.
SAMPLES = {
    "hermes object in parentheses": f"<tool_call>get_weather({JSON_ARGUMENTS})</tool_call>",
    "hermes-list": f"<tool_calls>[{JSON_CALL}]</tool_calls>",
    "longcat": f"<longcat_tool_call>\n{JSON_CALL}\n</longcat_tool_call>",
    "nemotron": f"<TOOLCALL>[{JSON_CALL}]</TOOLCALL>",
    "olmo": f"<function_calls>{PYTHON}</function_calls>",
    "granite": f"<|tool_call|>[{JSON_CALL}]",
    "granite 20b": f"<function_call> {JSON_CALL}",
    "phi": f"functools[{JSON_CALL}]",
    "apertus": f'<|tools_prefix|>[{{"get_weather": {JSON_ARGUMENTS}}}]<|tools_suffix|>',
    "cohere": f"<|START_ACTION|>[{ACTION}]<|END_ACTION|>",
    "lfm": f"<|tool_call_start|>[{PYTHON}]<|tool_call_end|>",
    "pangu": f"[unused11][{JSON_CALL}][unused12]",
    "internlm": f"<|action_start|> <|plugin|>\n{JSON_CALL}<|action_end|>",
    "inkling": f"<|message_model|>get_weather<|content_invoke_tool_json|>{JSON_CALL}<|end_message|>",
    "gigachat": f"<|message_sep|>\n\nfunction call<|role_sep|>\n{JSON_CALL}",
    "gigachat inline": f"<|function_call|>{JSON_CALL}",
    "gigachat gcml": f"<｜GCML｜tool_calls>{DSML.replace('DSML', 'GCML')}</｜GCML｜tool_calls><|message_sep|>",
    "iquest": f"<iquest_tool_call>get_weather{PAIRS}</iquest_tool_call>",
    "hunyuan": HUNYUAN,
    "hunyuan suffix": HUNYUAN.replace(">", ":opensource>"),
    "k2-horizon": prefixed(HUNYUAN.replace("<tool_sep>", ""), "ifm|"),
    "k2-horizon json": f"<ifm|tool_calls><ifm|tool_call>{JSON_CALL}</ifm|tool_call></ifm|tool_calls>",
    "qwen-coder no closers": f"<tool_call>\n{QWEN}\n</tool_call>".replace("</parameter>\n", ""),
    "qwen-coder one closer": f"<tool_call>\n{QWEN}\n</tool_call>".replace("</parameter>\n", "", 1),
    "qwen-tools": f"<tools>\n{JSON_CALL}\n</tools>",
    "seed-oss": f"<seed:tool_call>\n{QWEN}\n</seed:tool_call>",
    "llama pythonic": f"<|python_start|>[{PYTHON}]<|python_end|>",
    "dsml spaced": f"<｜DSML｜calls>{DSML}</｜DSML｜calls>".replace("｜DSML｜", "｜DSML｜ "),
    "dsml doubled": MARKUP_SAMPLES["dsml-v4"].replace("｜", "｜｜"),
    "dsml json": f'<｜DSML｜invoke name="get_weather">\n{JSON_ARGUMENTS}\n</｜DSML｜invoke>',
    "kimi no openers": f"functions.get_weather:0<|tool_call_argument_begin|>{JSON_ARGUMENTS}<|tool_call_end|>",
    "kimi-k3": K3,
    "kimi-k3 message": f"<|open|>response<|sep|><|close|>response<|sep|>{K3}<|close|>message<|sep|>",
    "gemma-4 parentheses": '<|tool_call>call:get_weather(city=<|"|>Oslo<|"|>, days=3)<tool_call|>',
    "gemma-4 equals": "<|tool_call>call:get_weather{city='Oslo', days=3}<tool_call|>",
    "gemma-4 stripped": f"call:{PYTHON}",
    "minimax-m3": minimax("get_weather", "<city>Oslo</city><days>3</days>"),
    "dots": f"<dots_function_call>\n{INVOKE}\n</dots_function_call>",
    "dots json": f"<dots_function_call>{JSON_CALL}</dots_function_call>",
    "ernie": f"<ernie:tool_call>\n{INVOKE}\n</ernie:tool_call>",
    "muse": "<|start|>assistant to=get_weather<|message|>" + ATEM,
    "muse first message": MUSE,
    "beam": BEAM,
    "beam no closer": BEAM.replace("</rfl:parameter>", "", 1),
    "harmony first message": f"to=functions.get_weather<|channel|>commentary json<|message|>{JSON_ARGUMENTS}<|call|>",
    "ergo": f"<ctrl3>{JSON_CALL}<ctrl4>",
    "xing": f"<tool_call>get_weather{PAIRS.replace('arg_', 'param_')}</tool_call>",
    "gemini": f"default_api.{PYTHON}",
    "gemini printed": f"print(default_api.{PYTHON})",
    "gemini colon": "default_api:get_weather{city:Oslo,days:3}",
    "gemini colon and parentheses": f"default_api:{PYTHON}",
    "gemini delimited": "call:default_api:get_weather{city:<ctrl46>Oslo<ctrl46>,days:3}",
    "step3": f"<｜tool_calls_begin｜><｜tool_call_begin｜>function<｜tool_sep｜>{prefixed(INVOKE, 'steptml:')}"
    "<｜tool_call_end｜><｜tool_calls_end｜>",
    "minicpm": '<function name="get_weather"><param name="city"><![CDATA[Oslo]]></param>'
    '<param name="days">3</param></function>',
    "solar": "<|tool_call:start|>get_weather\n<|tool_arg:start|>city<|tool_arg:value|>Oslo<|tool_arg:end|>\n"
    "<|tool_arg:start|>days<|tool_arg:value|>3<|tool_arg:end|>\n<|tool_call:end|>",
    "plamo": plamo("requests", plamo("request", PLAMO)),
    "invoke in an unknown wrapper": f"<acme:tool_call>\n{INVOKE}\n</acme:tool_call>",
}
each_sample = pytest.mark.parametrize("text", SAMPLES.values(), ids=SAMPLES)


def test_every_family_has_a_sample():
    assert {family.name for family in FAMILIES} <= {name.split()[0] for name in SAMPLES | MARKUP_SAMPLES}


@each_sample
def test_a_call_is_recovered_as_markup_and_none_of_it_is_streamed(text):
    leak = recover(text, NAMES, bare=False)
    assert (leak.text, leak.is_alone, len(leak.calls), calls_in(text)) == ("", True, 1, [OSLO])
    assert released_from(list(text)) == ""
    reply = f"One moment.\n{text}\n{text}"
    assert calls_in(reply) == [OSLO, OSLO]
    assert released_from(list(reply)) == leak_in(reply).text == "One moment.\n"
    assert leak_in(f"So:\n~~~\n{text}\n~~~\n") is None


@each_sample
def test_a_cut_call_never_gives_other_arguments(text):
    assert_no_cut_gives_other_arguments(text)


@pytest.mark.parametrize(
    "name", ["hunyuan suffix", "kimi-k3", "minimax-m3", "minicpm", "solar", "step3", "seed-oss", "xing", "beam"]
)
@pytest.mark.parametrize("rest", ["", " more", "\n\nmore\n"])
def test_a_value_that_holds_its_own_closers_is_never_shortened(name, rest):
    start, closers = SAMPLES[name].rsplit("3", 1)
    assert any(call.fault for call in leak_in(f"{start}3{closers}{rest}{closers}").calls)


@pytest.mark.parametrize(
    "value",
    [
        "\nTags:\nlike\n<parameter=days>\n3\n</parameter>\n</function>",
        "\nEnd it with </function> and then",
        "\nOslo\n<parameter=days>\n3",
        "\nOslo\n\n</function>",
    ],
)
def test_a_value_with_no_closer_is_not_ended_by_a_guess(value):
    assert all(call.fault for call in leak_in(f"<function=get_weather>\n<parameter=city>{value}").calls)


def test_the_leaves_of_nested_elements_get_their_types_from_the_schema():
    (call,) = leak_in(minimax("get_time", "<v><item><zip>0150</zip><n>2</n></item></v>")).calls

    def verdict(count):
        item = {"type": "object", "properties": {"zip": {"type": "string"}, "n": count}}
        return verdict_on(call.arguments, holding({"type": "array", "items": item}), call.untyped)

    assert json.loads(verdict({"type": "integer"}).arguments) == {"v": [{"zip": "0150", "n": 2}]}
    assert [fault.path for fault in verdict({}).faults] == [("v", 0, "n")]


@pytest.mark.parametrize("text", [MARKUP_SAMPLES["kimi"], SAMPLES["kimi no openers"], f"get_weather:0{JSON_ARGUMENTS}"])
@pytest.mark.parametrize("before", ["", "</think>"])
def test_a_kimi_call_keeps_its_id(text, before):
    assert [call.id for call in leak_in(before + text).calls] == ["functions.get_weather:0"]


UNREADABLE = [
    "<|acme_tool_begin|>get_weather<|acme_sep|>city=Oslo<|acme_tool_end|>",
    '<acme:tool_call>{"fn": "get_weather", "with": ["Oslo"]}</acme:tool_call>',
    '<｜XML｜invoke name="get_weather"><｜XML｜city>Oslo</｜XML｜city></｜XML｜invoke>',
    '<tool_use name="get_weather">\n<city unit="name">Oslo</city>\n</tool_use>',
    "<|function_begin|>get_weather\ncity: Oslo",
    f"[TOOL_REQUEST]{JSON_CALL}[END_TOOL_REQUEST]",
    "<tool_call>get_weathercity</arg_key><arg_value>Oslo</arg_value></tool_call>",
    "<parameter=city>\nOslo\n</parameter>\n</function>",
    HUNYUAN.replace(">", ":0a1b2c>"),
    K3.replace("<|open|>call", "call"),
    '<｜DSML｜ calls><｜DSML｜ parameter name="city">Oslo</｜DSML｜ parameter></｜DSML｜ calls>',
    "<tool_call>",
]


@pytest.mark.parametrize("markup", UNREADABLE)
@pytest.mark.parametrize("before", ["", "One moment.\n\n", "One moment."])
def test_a_reply_that_ends_in_tokens_that_we_cannot_read_is_a_damaged_call(markup, before):
    leak = leak_in(before + markup)
    assert (leak.text, [bool(call.fault) for call in leak.calls]) == (before, [True])
    assert released_from(list(before + markup)) == before


@pytest.mark.parametrize("markup", UNREADABLE[:-1])
@pytest.mark.parametrize("frame", ["{good}\n{bad}", "{bad}\n{good}", "{good}\n\nAnd:\n{bad}\n\nThat is all."])
def test_a_good_call_does_not_go_out_without_the_one_that_we_cannot_read(markup, frame):
    text = frame.format(good=HERMES, bad=markup)
    assert any(call.fault for call in leak_in(text).calls)
    assert_streams_agree(text)


@pytest.mark.parametrize(
    "text",
    [
        "<div><tool-tip>Help</tool-tip><call-to-action>Buy</call-to-action></div>",
        "<tools>\n<tool>hammer</tool>\n</tools>",
        '<tools>\n{"name": "get_weather", "description": "The weather."}\n</tools>',
        '<function name="area"><param name="r">radius</param></function>',
        '<tool_response>{"degrees": 4}</tool_response>',
        "A call starts with <|acme_tool_begin|> and ends with <|acme_tool_end|>",
        'It writes <acme:tool_call>{"a": 1}</acme:tool_call> for a call.',
        "<|acme_tool_begin|>name<|acme_tool_end|>\n\nThat is the whole format.",
        f"Like so:\n```\n{UNREADABLE[0]}\n```",
        "It is sunny.<|im_end|>",
        'Gemini writes default_api.get_weather(city="Oslo") for it.',
        'So:\ndefault_api:get_weather is its name.\nprint(default_api.other(city="Oslo"))',
        "default_api.get_weather(city, days) gives the forecast.",
        "Set\nto=get_weather in the form.",
        "functools.partial binds arguments.\nfunctions.py has more, as in x[1]",
    ],
)
def test_prose_html_and_samples_are_no_damaged_calls(text):
    assert leak_in(text) is None


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("<tool_call>get_time", ("", "get_time")),
        ("default_api:get_time", ("", "get_time")),
        ("get_time</arg_value></tool_call>", ("", "get_time")),
        ("get_time<arg_key>zone", None),
    ],
)
def test_tags_around_a_name_are_dropped_and_arguments_in_it_are_not(name, tool):
    assert Names([("", "get_time")]).resolve(name)[0] == tool
