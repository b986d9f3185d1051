"""The call markup of each model family. A format is one row."""

from dataclasses import dataclass
from functools import cached_property

import regex

from proxy.repair.leaks.bodies import GEMMA, JSON, NOTATION, STRIPPED_GEMMA, Body, tagged


@dataclass(frozen=True)
class Format:
    """`head` must match after `opens`, and may capture the name. With no `body`, the row is an outer wrapper."""

    name: str
    opens: str
    head: str
    body: Body | None = None
    closes: str | None = None
    opens_text_too: bool = False
    """The opener with no call behind it is no sign of a damaged call."""

    @cached_property
    def pattern(self) -> regex.Pattern[str]:
        return regex.compile(self.head)


def is_word(opener: str) -> bool:
    """Such an opener also occurs in prose, so it counts only at the start of a line and before an offered tool."""
    return opener[0].isalpha()


_NAME = r"(?P<name>\w[\w.-]{0,127})"
_ANY_CALL = r"\s*+(?=[\[{]|```|\w[\w.-]{0,127}(?:\(|\s*+\{))"
_OBJECT = r"\s*+(?=\{)"
_FENCED_OBJECT = rf"\s*+```(?:json)?{_OBJECT}"
_INVOKE = rf"""\s++name=["']{_NAME}["']\s*+>"""
_PARAMETER = r"""\s++name=["'](?P<key>[^"'<>]{1,128})["'](?:\s++string="(?P<string>true|false)")?\s*+>"""
_HARMONY = r"\s*+(?:<\|constrain\|>)?\s*+\w{0,10}\s*+<\|message\|>"
_QWEN_TAGS = tagged("<parameter=", r"(?P<key>[^<>\n]{1,128})>", "</parameter>", "</function>", on_own_lines=True)
_GLM_TAGS = tagged("<arg_key>", r"(?P<key>[^<>\n]{1,128})</arg_key>\s*+<arg_value>", "</arg_value>", "</tool_call>")
_INVOKE_TAGS = tagged("<parameter", _PARAMETER, "</parameter>", "</invoke>")
_DSML_TAGS = tagged("<｜DSML｜parameter", _PARAMETER, "</｜DSML｜parameter>", "</｜DSML｜invoke>")

FORMATS = (
    Format("hermes", "<tool_call>", _ANY_CALL, NOTATION, "</tool_call>"),
    Format("hermes-list", "<tool_calls>", _ANY_CALL, NOTATION, "</tool_calls>"),
    Format("granite", "<function_call>", _ANY_CALL, NOTATION, "</function_call>"),
    Format("glm", "<tool_call>", rf"\s*+{_NAME}\s*+(?=<arg_key>)", _GLM_TAGS, "</tool_call>"),
    # No space before the name: "between <tool_call> and </tool_call>" calls nothing.
    Format("glm-no-arguments", "<tool_call>", rf"\n?{_NAME}\s*+(?=</tool_call>)", _GLM_TAGS, "</tool_call>"),
    Format("qwen-wrapper", "<tool_call>", r"\s*+(?=<function=)", closes="</tool_call>"),
    Format("qwen-coder", "<function=", rf"{_NAME}>\s*+(?=<)", _QWEN_TAGS, "</function>"),
    Format("llama-tag", "<function=", rf"{_NAME}>?{_OBJECT}", JSON, "</function>"),
    Format("llama", "<|python_tag|>", _ANY_CALL, NOTATION),
    Format("mistral", "[TOOL_CALLS]", rf"\s*+{_NAME}(?:\[CALL_ID\]\w++)?\[ARGS\]", JSON),
    Format("mistral-list", "[TOOL_CALLS]", _ANY_CALL, NOTATION),
    Format("deepseek-wrapper", "<｜tool▁calls▁begin｜>", r"\s*+(?=<)", closes="<｜tool▁calls▁end｜>"),
    Format("deepseek-v3", "<｜tool▁call▁begin｜>", rf"function<｜tool▁sep｜>{_NAME}{_FENCED_OBJECT}", JSON, "```"),
    Format("deepseek", "<｜tool▁call▁begin｜>", rf"{_NAME}<｜tool▁sep｜>{_OBJECT}", JSON, "<｜tool▁call▁end｜>"),
    Format("dsml-wrapper", "<｜DSML｜function_calls>", r"\s*+(?=<)", closes="</｜DSML｜function_calls>"),
    Format("dsml-v4-wrapper", "<｜DSML｜tool_calls>", r"\s*+(?=<)", closes="</｜DSML｜tool_calls>"),
    Format("dsml", "<｜DSML｜invoke", _INVOKE, _DSML_TAGS, "</｜DSML｜invoke>"),
    Format("kimi-wrapper", "<|tool_calls_section_begin|>", r"\s*+(?=<)", closes="<|tool_calls_section_end|>"),
    Format(
        "kimi",
        "<|tool_call_begin|>",
        rf"\s*+(?:functions\.)?{_NAME}(?::\d++)?\s*+<\|tool_call_argument_begin\|>",
        JSON,
        "<|tool_call_end|>",
    ),
    Format("gemma-3", "```tool_code", _ANY_CALL, NOTATION, "```"),
    Format("gemma-4", "<|tool_call>", rf"call:{_NAME}(?=\{{)", GEMMA, "<tool_call|>"),
    Format("function-gemma", "<start_function_call>", rf"call:{_NAME}(?=\{{)", GEMMA, "<end_function_call>"),
    Format("gemma-stripped", "call:", rf"{_NAME}(?=\{{)", STRIPPED_GEMMA, opens_text_too=True),
    Format("harmony-wrapper", "<|start|>assistant", r"(?=<\|channel\|>\w++ to=)", opens_text_too=True),
    Format(
        "harmony", "<|channel|>", rf"\w++ to=(?:functions\.)?{_NAME}{_HARMONY}", JSON, "<|call|>", opens_text_too=True
    ),
    Format(
        "harmony-role",
        "<|start|>assistant",
        rf" to=(?:functions\.)?{_NAME}<\|channel\|>\w++{_HARMONY}",
        JSON,
        "<|call|>",
        opens_text_too=True,
    ),
    Format("minimax-wrapper", "<minimax:tool_call>", r"\s*+(?=<)", closes="</minimax:tool_call>"),
    Format("invoke-wrapper", "<function_calls>", r"\s*+(?=<)", closes="</function_calls>"),
    Format("invoke", "<invoke", _INVOKE, _INVOKE_TAGS, "</invoke>"),
)

REASONING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|end|>",
}
