"""What a row of the table of formats is, and the sets of rows that several model families share."""

from dataclasses import dataclass

import regex
from propcache import cached_property

from proxy.core.read.leaks.bodies import JSON, NOTATION, Body
from proxy.core.read.leaks.tags import Tags

NAME = r"(?P<name>\w[\w.-]{0,127})"
KEY = r"(?P<key>[^<>\n]{1,128})"
ANY_CALL = r"\s*+(?=[\[{]|```|\w[\w.-]{0,127}(?:\(|\s*+\{))"
OBJECT = r"\s*+(?=\{)"
TAG = r"\s*+(?=<)"
NAME_ATTRIBUTE = rf"""\s++name=["']{NAME}["']\s*+>"""
KEY_ATTRIBUTE = r"""\s++name=["'](?P<key>[^"'<>]{1,128})["'](?:\s++string="(?:(?P<string>true)|false)")?\s*+>"""


@dataclass(frozen=True)
class Format:
    """`head` must match after `opens`, and may capture the name. With no `body`, the row is an outer wrapper."""

    opens: str
    head: str
    body: Body | None = None
    closes: str | None = None
    opens_text_too: bool = False
    """The opener with no call behind it is no sign of a damaged call."""
    offered_only: bool = False
    """Other text may look like this, so it counts only if it names an offered tool."""

    @cached_property
    def pattern(self) -> regex.Pattern[str]:
        return regex.compile(self.head)


class Family:
    """`source` names the parsers that read these rows, as modules of vLLM or SGLang, or else where they are seen."""

    def __init__(self, name: str, source: str, *rows: Format) -> None:
        self.name = name
        self.source = source
        self.rows = rows


def is_word(opener: str) -> bool:
    """Such an opener also occurs in prose, so it counts only at the start of a line."""
    return opener[0].isalpha()


def wrapper(tag: str) -> Format:
    return Format(f"<{tag}>", TAG, closes=f"</{tag}>")


def notation_in(tag: str) -> Format:
    return Format(f"<{tag}>", ANY_CALL, NOTATION, f"</{tag}>")


def invokes(prefix: str, *wrappers: str) -> list[Format]:
    """`<invoke name="f">` with a JSON object or parameters in it, where every tag starts with `prefix`."""
    opens, closes = f"<{prefix}invoke", f"</{prefix}invoke>"
    parameters = Tags(f"<{prefix}parameter", KEY_ATTRIBUTE, f"</{prefix}parameter>", closes)
    return [
        *(wrapper(prefix + tag) for tag in wrappers),
        Format(opens, NAME_ATTRIBUTE + OBJECT, JSON, closes),
        Format(opens, NAME_ATTRIBUTE, parameters.body, closes),
    ]


def addressed(head: str, body: Body | None = None, closes: str | None = None) -> list[Format]:
    """A message `to=` a tool. The prompt holds the start of a reply's first message."""
    return [
        Format("<|start|>assistant", f" to={head}", body, closes, opens_text_too=True),
        Format("to=", head, body, closes, opens_text_too=True),
    ]


def keyed_values(call: str, spelling: str = "{}", stem: str = "arg") -> list[Format]:
    """A name, then pairs of `<arg_key>` and `<arg_value>`. `spelling` is how the family writes each tag."""
    tags = (call, f"{stem}_key", f"{stem}_type", f"{stem}_value", "tool_sep")
    call, key, kind, value, sep = map(spelling.format, tags)
    quoted = regex.escape
    stated_type = rf"<{quoted(kind)}>(?:(?P<string>string)|[^<>]{{1,64}})</{quoted(kind)}>\s*+"
    head = rf"{KEY}</{quoted(key)}>\s*+(?:{stated_type})?<{quoted(value)}>"
    opens, closes = f"<{call}>", f"</{call}>"
    body = Tags(f"<{key}>", head, f"</{value}>", closes).body
    return [
        Format(opens, rf"\s*+{NAME}\s*+(?:<{quoted(sep)}>|(?=<{quoted(key)}>))", body, closes),
        # No space before the name: "between <tool_call> and </tool_call>" calls nothing.
        Format(opens, rf"\n?{NAME}\s*+(?={quoted(closes)})", body, closes),
    ]
