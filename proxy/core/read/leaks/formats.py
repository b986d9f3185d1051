"""The call markup of each model family. A format is one row."""

from regex import escape

from proxy.core.read.leaks.bodies import GEMMA, JSON, NOTATION, PRINTED, PYTHON, STRIPPED_GEMMA, STRIPPED_GEMMA_CALL
from proxy.core.read.leaks.rows import (
    ANY_CALL,
    KEY,
    KEY_ATTRIBUTE,
    NAME,
    NAME_ATTRIBUTE,
    OBJECT,
    TAG,
    Family,
    Format,
    addressed,
    invokes,
    keyed_values,
    notation_in,
    wrapper,
)
from proxy.core.read.leaks.tags import ELEMENTS, MINIMAX, BeamTags, CdataTags, QwenTags, Tags

_DSML_PREFIXES = ("｜DSML｜", "｜DSML｜ ", "｜｜DSML｜｜", "｜｜DSML｜｜ ")
# Each Hunyuan checkpoint has a suffix of its own. With another one, the call counts as damaged.
_HUNYUAN_SUFFIXES = ("", ":opensource", ":6124c78e")

_HARMONY = r"\s*+(?:<\|constrain\|>)?\s*+\w{0,10}\s*+<\|message\|>"
_KIMI_ARGUMENTS = r"\s*+<\|tool_call_argument_begin\|>"
_K3_ARGUMENT = r' key="(?P<key>[^"&]{1,128})"(?: type="(?:(?P<string>string)|\w{1,16})")?<\|sep\|>'
_PLAMO_ARGUMENTS = escape(
    "<|plamo:end_tool_name:plamo|><|plamo:begin_tool_arguments:plamo|><|plamo:constrain|>json<|plamo:msg|>"
).replace("><", r">\s*+<")
# The same tag lists the tools in Qwen's prompt, and a definition has no "arguments".
_CALL_NOT_DEFINITION = r'\s*+(?=\[?\s*+\{\s*+"name":\s*+"[^"]{1,128}",\s*+"arguments")'
_SAME_NAME_IN_JSON = r'([\w.-]{1,128})(?=<\|content_invoke_tool_json\|>\s*+\{\s*+"name":\s*+"\1")'
_GEMMA_NAME = rf"(?:default_api:)?{NAME}"
# A message to one tool that invokes another has two readings.
_SAME_NAME_IN_ATEM = (
    r"(?!(?:self|user|commentary|developer)<)([\w.-]{1,128})<\|message\|>\s*+"
    r'(?=(?:<atem:function_calls>\s*+)?<atem:invoke name="\1")'
)

_BEAM = BeamTags("<rfl:parameter", KEY_ATTRIBUTE, "</rfl:parameter>", "<|call|>", or_ends="<|end|>").body
_QWEN = QwenTags("<parameter=", f"{KEY}>", "</parameter>", "</function>").body
_K3 = Tags("<|open|>argument", _K3_ARGUMENT, "<|close|>argument<|sep|>", "<|close|>call<|sep|>").body
_MINICPM = CdataTags("<param", KEY_ATTRIBUTE, "</param>", "</function>").body
_SOLAR = Tags("<|tool_arg:start|>", rf"{KEY}<\|tool_arg:value\|>", "<|tool_arg:end|>", "<|tool_call:end|>").body

FAMILIES = (
    Family("hermes", "vLLM hermes, granite4, ernie45; SGLang qwen25, trinity", notation_in("tool_call")),
    Family("hermes-list", "vLLM jamba, hunyuan_a13b", notation_in("tool_calls")),
    Family("longcat", "vLLM longcat", notation_in("longcat_tool_call")),
    Family("nemotron", "vLLM nemotron_json", notation_in("TOOLCALL")),
    Family("olmo", "vLLM olmo3", notation_in("function_calls")),
    Family(
        "granite",
        "vLLM granite, granite_20b_fc",
        notation_in("function_call"),
        Format("<|tool_call|>", ANY_CALL, NOTATION),
    ),
    Family("phi", "vLLM phi4mini", Format("functools", r"(?=\[\s*+\{)", NOTATION, opens_text_too=True)),
    Family("apertus", "SGLang apertus2509", Format("<|tools_prefix|>", ANY_CALL, NOTATION, "<|tools_suffix|>")),
    Family("cohere", "SGLang cohere_command4", Format("<|START_ACTION|>", ANY_CALL, NOTATION, "<|END_ACTION|>")),
    Family("lfm", "vLLM lfm2", Format("<|tool_call_start|>", ANY_CALL, NOTATION, "<|tool_call_end|>")),
    Family("pangu", "vLLM pangu", Format("[unused11]", ANY_CALL, NOTATION, "[unused12]", opens_text_too=True)),
    Family(
        "internlm",
        "SGLang internlm",
        Format("<|action_start|>", rf"\s*+<\|plugin\|>{OBJECT}", NOTATION, "<|action_end|>"),
    ),
    Family(
        "inkling",
        "SGLang inkling",
        Format("<|message_model|>", _SAME_NAME_IN_JSON, opens_text_too=True),
        Format("<|content_invoke_tool_json|>", OBJECT, NOTATION, "<|end_message|>"),
    ),
    Family(
        "gigachat",
        "SGLang gigachat3, gigachat35",
        Format("<|message_sep|>", r"\s*+(?=function call<)", closes="<|message_sep|>", opens_text_too=True),
        Format("function call<|role_sep|>", OBJECT, NOTATION),
        Format("<|function_call|>", OBJECT, NOTATION),
        *invokes("｜GCML｜", "tool_calls"),
    ),
    Family("glm", "vLLM glm47_moe, poolside_v1; SGLang ling3, spark25", *keyed_values("tool_call")),
    Family("xing", "SGLang xing4_0", *keyed_values("tool_call", stem="param")),
    Family("ergo", "vLLM ergo; SGLang ergo_tokenizer", Format("<ctrl3>", OBJECT, NOTATION, "<ctrl4>")),
    Family("iquest", "SGLang iquest_q1", *keyed_values("iquest_tool_call")),
    Family(
        "hunyuan",
        "SGLang hunyuan; vLLM hy_v3, hy_v4",
        *(wrapper(f"tool_calls{suffix}") for suffix in _HUNYUAN_SUFFIXES),
        *(row for suffix in _HUNYUAN_SUFFIXES if suffix for row in keyed_values("tool_call", "{}" + suffix)),
    ),
    Family(
        "k2-horizon",
        "vLLM k2_horizon",
        wrapper("ifm|tool_calls"),
        notation_in("ifm|tool_call"),
        *keyed_values("tool_call", "ifm|{}"),
    ),
    Family(
        "qwen-coder",
        "vLLM qwen3_engine, step3p5; SGLang mimo",
        wrapper("tool_call"),
        Format("<function=", rf"{NAME}>{TAG}", _QWEN, "</function>"),
    ),
    Family(
        "qwen-tools",
        "vLLM qwen2_5_coder",
        Format("<tools>", _CALL_NOT_DEFINITION, NOTATION, "</tools>", opens_text_too=True),
    ),
    Family("seed-oss", "vLLM seed_oss", wrapper("seed:tool_call")),
    Family(
        "llama",
        "vLLM llama, llama4_pythonic",
        Format("<|python_tag|>", ANY_CALL, NOTATION),
        Format("<|python_start|>", ANY_CALL, NOTATION, "<|python_end|>"),
        Format("<function=", rf"{NAME}>?{OBJECT}", JSON, "</function>"),
    ),
    Family(
        "mistral",
        "vLLM mistral",
        Format("[TOOL_CALLS]", rf"\s*+{NAME}(?:\[CALL_ID\]\w++)?\[ARGS\]", JSON),
        Format("[TOOL_CALLS]", ANY_CALL, NOTATION),
    ),
    Family(
        "deepseek",
        "vLLM deepseekv3, deepseekv31",
        Format("<｜tool▁calls▁begin｜>", TAG, closes="<｜tool▁calls▁end｜>"),
        Format("<｜tool▁call▁begin｜>", rf"function<｜tool▁sep｜>{NAME}\s*+```(?:json)?{OBJECT}", JSON, "```"),
        Format("<｜tool▁call▁begin｜>", rf"{NAME}<｜tool▁sep｜>{OBJECT}", JSON, "<｜tool▁call▁end｜>"),
    ),
    Family(
        "dsml",
        "vLLM deepseekv32_engine, deepseekv4_engine, deepseekv41_engine",
        *(row for prefix in _DSML_PREFIXES for row in invokes(prefix, "function_calls", "tool_calls", "calls")),
    ),
    Family(
        "kimi",
        "vLLM kimi_k2",
        Format("<|tool_calls_section_begin|>", r"\s*+(?=<|functions\.)", closes="<|tool_calls_section_end|>"),
        Format(
            "<|tool_call_begin|>",
            rf"\s*+(?:functions\.)?{NAME}(?::(?P<number>\d{{1,9}}))?{_KIMI_ARGUMENTS}",
            JSON,
            "<|tool_call_end|>",
        ),
        Format("functions.", rf"{NAME}:(?P<number>\d{{1,9}}){_KIMI_ARGUMENTS}", JSON, opens_text_too=True),
    ),
    Family(
        "kimi-k3",
        "SGLang kimik3",
        Format("<|open|>response<|sep|>", TAG, opens_text_too=True),
        Format("<|close|>response<|sep|>", TAG, closes="<|close|>message<|sep|>", opens_text_too=True),
        Format("<|open|>tools<|sep|>", TAG, closes="<|close|>tools<|sep|>"),
        Format("<|open|>call", rf' tool="{NAME}"(?: index="\d++")?<\|sep\|>', _K3, "<|close|>call<|sep|>"),
    ),
    Family("gemma-3", "Google's prompt format", Format("```tool_code", ANY_CALL, NOTATION, "```")),
    Family(
        "gemma-4",
        "vLLM gemma4_engine, functiongemma",
        Format("<|tool_call>", rf"call:{_GEMMA_NAME}(?=[{{(])", GEMMA, "<tool_call|>"),
        Format("<start_function_call>", rf"call:{_GEMMA_NAME}(?=[{{(])", GEMMA, "<end_function_call>"),
        Format("call:", rf"{_GEMMA_NAME}(?=\{{)", STRIPPED_GEMMA, opens_text_too=True, offered_only=True),
        Format("call:", rf"{_GEMMA_NAME}(?=\()", STRIPPED_GEMMA_CALL, opens_text_too=True, offered_only=True),
    ),
    Family(
        "gemini",
        "Gemini's replies, in which the tools belong to `default_api`",
        Format("default_api:", rf"{NAME}(?=\{{)", STRIPPED_GEMMA, opens_text_too=True, offered_only=True),
        Format("default_api:", rf"{NAME}(?=\()", STRIPPED_GEMMA_CALL, opens_text_too=True, offered_only=True),
        Format("default_api.", rf"{NAME}(?=\()", PYTHON, opens_text_too=True, offered_only=True),
        Format("print(default_api.", rf"{NAME}(?=\()", PRINTED, opens_text_too=True, offered_only=True),
    ),
    # Before harmony, whose header takes any content type.
    Family(
        "beam",
        "SGLang beam",
        *addressed(rf"{NAME}<\|channel\|>\w++ <\|constrain\|>xml<\|message\|>", _BEAM, "<|call|>"),
    ),
    Family(
        "harmony",
        "vLLM gptoss",
        Format("<|start|>assistant", r"(?=<\|channel\|>\w++ to=)", opens_text_too=True),
        Format("<|channel|>", rf"\w++ to=(?:functions\.)?{NAME}{_HARMONY}", JSON, "<|call|>", opens_text_too=True),
        *addressed(rf"(?:functions\.)?{NAME}<\|channel\|>\w++{_HARMONY}", JSON, "<|call|>"),
    ),
    Family("invoke", "Anthropic's prompt format", *invokes("", "function_calls")),
    Family("minimax", "vLLM minimax_m2", wrapper("minimax:tool_call")),
    Family(
        "minimax-m3",
        "SGLang minimax_m3",
        Format(MINIMAX, rf"\s*+<tool_call>\s*+(?={escape(MINIMAX)})"),
        Format(MINIMAX, rf"\s*+<invoke{NAME_ATTRIBUTE}", ELEMENTS, f"{MINIMAX}</tool_call>"),
    ),
    Family("dots", "SGLang dots", wrapper("dots_function_call"), notation_in("dots_function_call")),
    Family("ernie", "SGLang ernie55", wrapper("ernie:tool_call")),
    Family(
        "muse",
        "vLLM muse; SGLang muse_glimmer",
        *addressed(_SAME_NAME_IN_ATEM),
        *invokes("atem:", "function_calls"),
    ),
    Family(
        "step3",
        "SGLang step3",
        Format("<｜tool_calls_begin｜>", TAG, closes="<｜tool_calls_end｜>"),
        Format("<｜tool_call_begin｜>", rf"\s*+function<｜tool_sep｜>{TAG}", closes="<｜tool_call_end｜>"),
        *invokes("steptml:"),
    ),
    Family(
        "minicpm",
        "SGLang minicpm5",
        Format("<function name=", rf"""["']{NAME}["']\s*+>{TAG}""", _MINICPM, "</function>", offered_only=True),
    ),
    Family("solar", "vLLM solar_open2", Format("<|tool_call:start|>", rf"{NAME}{TAG}", _SOLAR, "<|tool_call:end|>")),
    Family(
        "plamo",
        "vLLM plamo3",
        Format("<|plamo:begin_tool_requests:plamo|>", TAG),
        Format("<|plamo:begin_tool_request:plamo|>", TAG),
        Format("<|plamo:begin_tool_name:plamo|>", NAME + _PLAMO_ARGUMENTS, JSON, "<|plamo:end_tool_arguments:plamo|>"),
    ),
)
FORMATS = tuple(row for family in FAMILIES for row in family.rows)


def _headers(*recipients: str) -> list[str]:
    return [f"{start}to={to}<|message|>" for start in ("", "<|start|>assistant ") for to in recipients]


# Muse's messages that go to no tool. Markup in them is text, as vLLM's parser has it.
TEXT_MESSAGES = frozenset(_headers("self", "user", "commentary", "developer"))
# The model may begin its next message without ending the last.
MESSAGE_ENDS = frozenset(("<|eom|>", "<|eot|>", "<|message|>", *TEXT_MESSAGES))

REASONING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "<think:opensource>": "</think:opensource>",
    "[THINK]": "[/THINK]",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|plamo:begin_think:plamo|>": "<|plamo:end_think:plamo|>",
    "<|channel|>analysis<|message|>": "<|end|>",
    "<ctrl1>": "<ctrl2>",
    **dict.fromkeys(_headers("self"), "<|eom|>"),
}
