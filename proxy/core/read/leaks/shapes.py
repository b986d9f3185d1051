"""Knows call tokens by their shape, for markup that no format reads: a damaged call, or that of a new model."""

import re

import regex

from proxy.core.read.lenient import Cut

_STEM = r"(?:[\w|｜/:.▁-]|(?<=｜) )"
_VALUE = r"""[\w."'-]"""
# A plain tag must speak of calls, or `<tool-tip>` would count. With a bar it is no HTML, and less will do.
_OF_CALLS = (
    r"(?:tool|function|func|fn)[_▁-]?(?:call|use|request|invo)"
    r"|(?:arg|param)_(?:key|value)|invoke[ >]|(?:function|parameter)="
)
_OF_TOOLS = r"tool|function|invoke|action|[_|｜]calls?[_>|｜]|_call|parameter"
_SPEAKS_OF_CALLS = rf"(?={_STEM}{{0,40}}?(?:{_OF_CALLS}))|(?={_STEM}{{0,40}}?[|｜])(?={_STEM}{{0,40}}?(?:{_OF_TOOLS}))"
# Most HTML tags fail this at once.
_NOT_SHORT = r"[^<> ]{6}"
_OF_RESULTS = rf"{_STEM}{{0,40}}?(?:response|result|output|list|declar)"

CALL_TOKEN = re.compile(
    rf"<(?={_NOT_SHORT})(?i:(?:{_SPEAKS_OF_CALLS})(?!{_OF_RESULTS})){_STEM}{{1,64}}+(?:(?: name)?={_VALUE}{{1,66}}+)?>"
    r"|\[/?(?:END_)?(?:TOOL|FUNCTION)_(?:CALL|REQUEST|USE)S?\]"
)
BEGUN_TOKEN = re.compile(
    rf"(?:<{_STEM}{{0,64}}+(?:(?<!<) (?:n|na|nam|name)?|(?: name)?={_VALUE}{{0,66}}+)?|\[/?[A-Z_]{{0,24}}+)\Z"
)
LONGEST_TOKEN = 140

_CLOSING = re.compile(r"(?i)^.[|｜]*/|(?<![a-z])(?:end|suffix|close|stop)|^<\w+[|｜]>|^<\|call\|>")
# What follows a token that is used. One that is only mentioned has a space and words after it.
_PAYLOAD = regex.compile(
    r"""\s*+(?:\{|\[\s*+["'{]|```)
    | (?:[ \t\r]*+\n\s*+)?
      (?: <[^/\s] | \w[\w.:=-]{0,200}+ (?:\( | \[[A-Z] | \ \w++=" | \s*+(?:[<{]|```) | \r?\n[\w"-]++[:=]) )""",
    regex.VERBOSE,
)
_SPACE_TO_END = re.compile(r"\s*+\Z")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_ENDS_OF_MARKUP = (">", "}", "]", ")", "```")
_ENDS_OF_SENTENCES = tuple(".!?:。！？：")


def opening_token(text: str, at: int) -> re.Match[str] | None:
    token = CALL_TOKEN.match(text, at)
    if token is None or _CLOSING.search(token[0].partition("=")[0]):
        return None
    return token


def has_payload(text: str, at: int, *, final: bool) -> bool:
    """Whether something like a call stands at `at`, behind a token. Unless `final`, raises Cut while it may."""
    payload = _PAYLOAD.match(text, at, partial=not final)
    if payload and payload.partial:
        raise Cut
    return payload is not None


def is_last_token(text: str, at: int, *, final: bool) -> bool:
    """Whether the reply ends in the token at `at`, other than as a sentence's last word."""
    token = CALL_TOKEN.match(text, at)
    if token is None or not _SPACE_TO_END.match(text, token.end()):
        return False
    if not final:
        raise Cut
    return not _is_in_sentence(text, at)


def ends_reply(text: str, at: int) -> bool:
    """Whether markup that begins at `at` seems to go on to the end, with no prose after it."""
    rest = text[at:].rstrip()
    is_one_paragraph = not _BLANK_LINE.search(rest)
    if _is_in_sentence(text, at):
        return rest.endswith(">") or (is_one_paragraph and rest.endswith(("}", "]")))
    return rest.endswith(_ENDS_OF_MARKUP) or (is_one_paragraph and not rest.endswith(_ENDS_OF_SENTENCES))


def _is_in_sentence(text: str, at: int) -> bool:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return bool(line.strip()) and line.endswith((" ", '"', "'", "“", "(", "*"))
