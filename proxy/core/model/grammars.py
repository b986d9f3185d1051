"""Reads just enough of a custom tool's grammar to tell that its input can't be a JSON object."""

import re
from typing import NamedTuple

from tool_registry.budget import tick


class Grammar(NamedTuple):
    """`syntax` is `lark` or `regex`, or None for a tool that takes any text."""

    syntax: str | None = None
    definition: str = ""


_RULE = re.compile(r"^[ \t]*+[?!]?(\w++)(?:\.\d++)?[ \t]*+:(.*+(?:\s*+\|.*+)*+)", re.M)
# A literal that can't open JSON, or a name; and neither of them optional.
_FIRST_ITEM = re.compile(r'\s*+(?:"[^"\\{\s](?:[^"\\]|\\.)*+"i?+|(?P<name>\w++))(?!\s*+[?*~])')
_PLAIN_START = re.compile(r"\^?+(?:\w|\\[dw*]|\[[\w-]++\](?<!-\]))(?![?*]|\{[0,])", re.ASCII)


def rules_out_json(grammar: Grammar) -> bool:
    """False wherever the grammar is not plain about how it begins."""
    if grammar.syntax == "regex":
        return "|" not in grammar.definition and _PLAIN_START.match(grammar.definition) is not None
    if grammar.syntax != "lark":
        return False

    # Every way into the grammar has to begin with a literal.
    rules = dict(_RULE.findall(grammar.definition))
    waiting, seen = ["start"], {"start"}
    while waiting:
        # A bar in a group or a literal only adds an alternative that has to pass too.
        for alternative in rules.get(waiting.pop(), "").split("|"):
            tick()
            first = _FIRST_ITEM.match(alternative)
            if first is None:
                return False
            if first["name"] and first["name"] not in seen:
                seen.add(first["name"])
                waiting.append(first["name"])
    return True
