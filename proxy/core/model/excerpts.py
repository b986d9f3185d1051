"""Quoting what a model wrote, back to the model or to a person."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from tool_registry.values import dump

_MAX_LISTED = 50

CONTROL_TOKEN = re.compile(r"<[|｜][^<>\s]{1,40}[|｜]>|<\|tool_call>|<tool_call\|>|</?s>|</tool_call>|<end_of_turn>")
# Echoed into a prompt, these could end the tool result or open a new turn.
_NEVER_ECHOED = re.compile(
    rf"{CONTROL_TOKEN.pattern}|</?[|｜]|[|｜]>|<<\/?SYS>>|\[/?(?:INST|ARGS|TOOL_\w+|AVAILABLE_TOOLS|SYSTEM_PROMPT)\]"
    r"|</?(?:[\w:]*(?:tool|function)_(?:calls?|response)|think|escape|start_of_turn|bos|eos"
    r"|(?:arg|param)_(?:key|value)|ctrl\d+)>"
)
_MAX_NAME = 128


def excerpt(text: str, limit: int = 120) -> str:
    if len(text) > limit:
        text = f"{text[: limit * 3 // 4]}…{text[-limit // 4 :]}"
    return _NEVER_ECHOED.sub("…", text).encode(errors="replace").decode()


def listed(items: Iterable[str]) -> str:
    names = list(items)
    more = f", … ({len(names)} in all)" if len(names) > _MAX_LISTED else ""
    return ", ".join(excerpt(name, 80) for name in names[:_MAX_LISTED]) + more


def shown(value: Any) -> str:
    return excerpt(dump(_pruned(value, 3)))


def _pruned(value: Any, depth: int) -> Any:
    if isinstance(value, dict | list) and not depth:
        return "…"
    if isinstance(value, dict):
        return {key[:200]: _pruned(item, depth - 1) for key, item in islice(value.items(), 20)}
    if isinstance(value, list):
        return [_pruned(item, depth - 1) for item in value[:60]]
    return value[:200] + value[200:][-100:] if isinstance(value, str) else value


def printable(text: str) -> str:
    """A name for a label or a log line."""
    text = text[:_MAX_NAME]
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else "?" for c in text)
