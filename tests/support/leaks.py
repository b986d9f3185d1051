"""One good call in each of the main leak formats, and what is read from such a text."""

import json

from tests.support.checking import NAMES, leak_in, released_from, verdict_on
from tests.support.script import pieces
from tests.support.tools import WEATHER

JSON_ARGUMENTS = '{"city": "Oslo", "days": 3}'
JSON_CALL = f'{{"name": "get_weather", "arguments": {JSON_ARGUMENTS}}}'
INVOKE = (
    '<invoke name="get_weather"><parameter name="city">Oslo</parameter><parameter name="days">3</parameter></invoke>'
)
DSML = (
    '<｜DSML｜invoke name="get_weather"><｜DSML｜parameter name="city" string="true">Oslo</｜DSML｜parameter>'
    '<｜DSML｜parameter name="days" string="false">3</｜DSML｜parameter></｜DSML｜invoke>'
)
ATEM = f"<function_calls>{INVOKE}</function_calls>".replace("<", "<atem:").replace("<atem:/", "</atem:")
MUSE = f"to=get_weather<|message|>{ATEM}<|eom|>"
BEAM = (
    'to=get_weather<|channel|>analysis <|constrain|>xml<|message|><rfl:parameter name="city">\nOslo\n</rfl:parameter>'
    '<rfl:parameter name="days">\n3\n</rfl:parameter><|call|>'
)
MARKUP_SAMPLES = {
    "hermes": f"<tool_call>\n{JSON_CALL}\n</tool_call>",
    "qwen-coder": "<tool_call><function=get_weather><parameter=city>\nOslo\n</parameter>"
    "<parameter=days>\n3\n</parameter></function></tool_call>",
    "mistral-list": f"[TOOL_CALLS] [{JSON_CALL}]",
    "mistral": f"[TOOL_CALLS]get_weather[ARGS]{JSON_ARGUMENTS}",
    "llama": f'<|python_tag|>{{"name": "get_weather", "parameters": {JSON_ARGUMENTS}}}',
    "llama-tag": f"<function=get_weather>{JSON_ARGUMENTS}</function>",
    "deepseek-v3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get_weather\n"
    f"```json\n{JSON_ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "deepseek": f"<｜tool▁call▁begin｜>get_weather<｜tool▁sep｜>{JSON_ARGUMENTS}<｜tool▁call▁end｜>",
    "dsml": f"<｜DSML｜function_calls>{DSML}</｜DSML｜function_calls>",
    "dsml-v4": f"<｜DSML｜tool_calls>\n{DSML}\n</｜DSML｜tool_calls>",
    "glm": "<tool_call>get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value>"
    "<arg_key>days</arg_key><arg_value>3</arg_value></tool_call>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.get_weather:0<|tool_call_argument_begin|>"
    f"{JSON_ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "gemma-3": '```tool_code\nget_weather(city="Oslo", days=3)\n```',
    "gemma-4": '<|tool_call>call:get_weather{city:<|"|>Oslo<|"|>,days:3}<tool_call|>',
    "function-gemma": "<start_function_call>call:get_weather{city:<escape>Oslo<escape>,days:3}<end_function_call>",
    "gemma-stripped": "call:get_weather{city:Oslo,days:3}",
    "harmony": f"<|channel|>commentary to=functions.get_weather<|constrain|>json<|message|>{JSON_ARGUMENTS}<|call|>",
    "invoke": INVOKE,
    "minimax": f"<minimax:tool_call>{INVOKE}</minimax:tool_call>",
}
BARE_SAMPLES = {
    "json": JSON_CALL,
    "fenced": f"```json\n{JSON_CALL}\n```",
    "other keys": f'[{{"tool": "get_weather", "args": {JSON_ARGUMENTS}}}]',
    "printed": '```python\nprint(default_api.get_weather(city="Oslo", days=3))\n```',
    "pythonic": '[get_weather(city="Oslo", days=3)]',
}


def _tool_of(call):
    tool, _ = NAMES.resolve(call.name)
    return tool[1] if tool else call.name


def calls_in(text):
    leak = leak_in(text)
    verdicts = [(c, verdict_on(c.arguments, WEATHER["parameters"], c.untyped)) for c in leak.calls] if leak else []
    return [(_tool_of(c), json.loads(v.arguments)) for c, v in verdicts if not c.fault and not v.faults]


HERMES = MARKUP_SAMPLES["hermes"]


def assert_streams_agree(text, *cuts):
    leak = leak_in(text)
    for cut in (*cuts, list(text), pieces(text, 7), [text]):
        released = released_from(cut)
        assert (leak.text if leak else text).startswith(released)
        assert not leak or released != text


def assert_no_cut_gives_other_arguments(text):
    longer = text.replace("3", "30").replace("Oslo", "Oslofjord")
    for cut in range(len(longer)):
        leak = leak_in(longer[:cut])
        for call in leak.calls if leak else ():
            assert call.fault or ("Oslofjord" in call.arguments and "30" in call.arguments), longer[:cut]
