"""The errors that name each fault. They are searched in lower case, and with the keys of any JSON taken out.

One that names too much costs little: a healing changes only a request that has its fault.
"""

from proxy.dialects.rewrites.healings import Wording

# Some errors fit several faults.
_UNREADABLE_ITEM = Wording("llama.cpp", r"cannot determine type of 'item'")
_NO_OBJECT = Wording("Ollama", r"value looks like object")
_CONTENT_TYPE = Wording("Ollama", r"invalid message content type")
_UNREADABLE_SCHEMA = Wording("llama.cpp", r"unrecognized schema")
_NO_GRAMMAR = Wording("Ollama", r"invalid json schema in format")
_MUST_ALTERNATE = Wording("Mistral's and Gemma's templates, Bedrock, Anthropic", r"must alternate|should alternate")
_TWO_ROLES = Wording("Mistral's templates", r"only user and assistant roles")
_MISTRALS_ORDER = Wording(
    "Mistral",
    r"not the same number of function calls|unexpected role '\w+' after role"
    r"|expected last role user or tool|unexpected tool call id",
)
_TOOL_TYPE = Wording("llama.cpp, Ollama", r"'type' of tool must be|(unsupported|unknown) (responses )?tool type")

# Options

EMPTY_TOOLS = [
    Wording("vLLM, OpenAI, DashScope", r"tools\W.{0,40}(empty|too short|at least (1|one))|too short.{0,20}tools"),
    Wording("OpenAI", r"only allowed when .tools. are specified"),
]
CHOICE = [Wording("DeepSeek, DashScope, Anthropic, LM Studio", r"tool[_ ]?choice")]
FORMAT = [
    Wording("DeepSeek, Groq, OpenAI, LM Studio", r"response[_ ]format|text\.format"),
    Wording("servers of Messages", r"output_format|output_config|structured output"),
    Wording("others that name only its type", r"json_schema\W.{0,40}support|support.{0,40}\Wjson_schema"),
    Wording("Groq, Gemini", r"json mode|response mime type"),
]
ANSWERS_GRAMMAR = [_NO_GRAMMAR, Wording("llama.cpp", r"json schema conversion failed")]

# Past calls and their results

_MISSING_REASONING = Wording(
    "DeepSeek, Kimi", r"reasoning_content\W{1,3}(in the thinking|is missing|is required)|missing \W?reasoning_content"
)
_NOT_TAKEN = r"unsupported|not (supported|permitted|allowed|be included)|extra_forbidden|unknown|unrecognized"
MISSING_REASONING = [
    _MISSING_REASONING,
    Wording("others that speak of it", rf"\A(?!.*({_NOT_TAKEN}|tool.?choice|signature)).*(reasoning|thinking)"),
]
MISSING_THINKING = [
    Wording("DeepSeek, Kimi", r"reasoning_content is missing|\]\.thinking\W{1,3}in the thinking mode"),
]
# A server names only the first fault that it meets, and these come together.
BROKEN_HISTORY = [
    Wording("llama.cpp, Ollama", r"failed to parse (tool|function) call arguments|invalid tool call arguments"),
    Wording("vLLM, in the words of Python's json", r"line \d+ column \d+ \(char \d+\)"),
    Wording("SGLang", r"arguments\W{1,3}must be (a )?(valid )?json"),
    Wording("OpenAI, DeepSeek", r"must be followed by tool messages|must be a response to a prece"),
    Wording("OpenAI's Responses", r"no tool (output|call) found for"),
    Wording("Anthropic", r"ids were found without|unexpected .tool_use_id|tool_use\.input"),
    _NO_OBJECT,
    _MISTRALS_ORDER,
    _MISSING_REASONING,
    *MISSING_THINKING,
]
HALF_CHARACTER = [Wording("Anthropic, llama.cpp, Python's codecs", r"surrogate")]
MISSING_TYPE = [_UNREADABLE_ITEM, Wording("llama.cpp", r"missing tool call type")]
CUSTOM_HISTORY = [
    _UNREADABLE_ITEM,
    Wording("Ollama", r"(unknown|unsupported) input item type\W{1,6}custom_tool_call"),
    Wording("llama.cpp", r"unsupported tool call type"),
]
NO_TEXT = [
    Wording("llama.cpp, Ollama", r"(to|must) be a string or (an )?array"),
    _UNREADABLE_ITEM,
    _CONTENT_TYPE,
]
NINE_CHARACTER_ID = [Wording("Mistral and its templates", r"with (a )?length (of )?9")]
SOME_ID = [Wording("others that speak of one", r"call[_ ]ids?\b|tool_use\.id")]
ODD_ID = [Wording("OpenAI, Anthropic", r"[._]id\W{1,4}(string|empty string)")]
REPEATED_ID = [
    Wording("DeepSeek, OpenAI", r"duplicate.{0,40}(\b|_)ids?\b"),
    Wording("Anthropic", r"ids must be unique|must have a single result"),
]
ODD_NAME = [
    Wording("OpenAI, Anthropic", r"\.name\W{1,4}(string|empty string)"),
    Wording("Gemini, Mistral", r"invalid function name|function name (was|is invalid)"),
    Wording("Ollama", r"missing required 'name'"),
]
MISSING_SIGNATURE = [Wording("Gemini", r"thought.?signature")]

# Turns

EMPTY_CONTENT = [
    Wording("Anthropic", r"must (be|have) non-empty|must contain non-whitespace"),
    Wording("Bedrock, Kimi", r"is blank|(message|content).{0,60}(must not|cannot) be empty"),
    Wording("OpenAI", r"tool_calls\W{1,4}empty array"),
    Wording("llama.cpp, Mistral", r"must (contain|have) (either )?.?content|expected 'content' or 'tool_calls'"),
    _UNREADABLE_ITEM,
    _CONTENT_TYPE,
]
RESULT_IMAGE = [
    Wording("OpenAI", r"image urls are only allowed"),
    Wording("DeepSeek", r"uploaded an unsupported image"),
    Wording("llama.cpp", r"output of tool call should be"),
]
UNKNOWN_ROLE = [
    Wording("DeepSeek, DashScope", r"\Wdeveloper\W(?!instruction)"),
    Wording("Qwen's templates", r"unexpected message role"),
    _TWO_ROLES,
    _MUST_ALTERNATE,
]
SECOND_SYSTEM = [
    Wording("Qwen's templates", r"system messages? must be|(one|multiple) system message"),
    Wording("Mistral", r"unexpected role 'system'"),
    _TWO_ROLES,
    Wording("servers of Messages", r"input should be 'user' or 'assistant'|unexpected role \W{1,2}system"),
    _MUST_ALTERNATE,
]
NO_SYSTEM = [
    Wording("Gemma's template, OpenAI", r"system role (is )?not supported|does not support 'system'"),
    Wording("Gemini", r"developer instruction is not enabled"),
    Wording("others that name the role", r"support system (messages|prompts)|system (messages|prompts) are not"),
]
ONLY_TWO_ROLES = [_MUST_ALTERNATE, _TWO_ROLES]
USER_AFTER_RESULT = [_MISTRALS_ORDER, _MUST_ALTERNATE]
OUT_OF_TURN = [
    Wording("DeepSeek, llama.cpp", r"successive user or assistant|2 or more assistant messages"),
    Wording("Qwen's templates, Bedrock, Anthropic", r"no user query found|must (start with a|use the) \W{0,2}user"),
    _MUST_ALTERNATE,
]
SEALED_REASONING = [
    Wording("llama.cpp", r"item\['content'\] is (not an array|empty)"),
    Wording("OpenAI, vLLM", r"encrypted content"),
]
_REASONING = r"(reasoning_content|reasoning_details|thinking_blocks|['`\"](reasoning|thinking)\\?['`\"])"
PAST_REASONING = [
    Wording("Groq, Cerebras", rf"{_REASONING}.{{0,80}}({_NOT_TAKEN})"),
    Wording("Mistral", rf"({_NOT_TAKEN}).{{0,80}}{_REASONING}"),
]
REASONING_FIELD = [Wording("others that name the field", r"reasoning_(content|details)")]

# Tools

NAMESPACES = [_TOOL_TYPE, Wording("vLLM's harmony, LM Studio", r"tool type namespace not supported|tools\.\d+\.type")]
CUSTOM_TOOLS = [
    _TOOL_TYPE,
    Wording("vLLM's harmony, LM Studio", r"tool type custom not supported|tools\.\d+\.type"),
    Wording("others that name the type", r"['`\"]custom\\?['`\"]|custom tool|type\W{1,3}custom|only function tools"),
    Wording("others that miss its function", r"missing required parameter\W{1,4}tools\[\d+\]\.function\\?'"),
]

# Schemas

REFERENCE = [
    Wording("Gemini", r"reference to undefined schema|unknown name \W{1,3}(ref|defs)\b"),
    Wording("llama.cpp", r"unsupported ref|error resolving ref"),
    Wording("others that name the keyword", r"\$ref|\$defs"),
]
BOOLEAN_SCHEMA = [
    Wording("Ollama", r"cannot unmarshal bool"),
    Wording("Kimi", r"property schema for .{1,80} must be an object"),
    _UNREADABLE_SCHEMA,
    _NO_GRAMMAR,
]
ODD_REQUIRED = [Wording("Ollama", r"\.required of type")]
GRAMMAR = [
    Wording("llama.cpp, LM Studio", r"pattern must start with|(parse|parsing) grammar"),
    _UNREADABLE_SCHEMA,
    _NO_GRAMMAR,
]
ODD_ENUM = [Wording("Gemini, Ollama", r"\.enum(\[\d+\]|\W{1,3}only allowed| of type)")]
ODD_SHAPE = [
    Wording("OpenAI, Anthropic", r"array schema missing items|(anyof|oneof|allof).{0,40} at the top level"),
    Wording("Kimi", r"at path 'root': when using anyof"),
    _UNREADABLE_SCHEMA,
]
ROOT_TYPE = [
    Wording("OpenAI, DeepSeek", r"schema must be a json schema of"),
    Wording("Anthropic, Kimi, Ollama", r"(input_schema|parameters)\.type\b"),
]
NO_TYPE = [Wording("Kimi, OpenAI, Gemini", r"type is not defined|must have a 'type' key|specify the schema type")]
NO_PROPERTIES = [
    Wording("OpenAI, LM Studio", r"object schema missing properties|parameters\W{1,8}properties"),
    _NO_OBJECT,
]
EMPTY_PROPERTIES = [Wording("Gemini", r"should be non-empty for object type")]

# No guess helps with these.

BEYOND_HEALING = [
    Wording("many", r"context[ _](length|window|size)|prompt is too long|out of memory|api key"),
    Wording("OpenAI, Azure", r"content[ _](filter|policy)"),
]
VOIDED_THINKING = [Wording("Anthropic", r"invalid .signature. in .thinking")]
