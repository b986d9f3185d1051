"""Bounds the names that clients and models can put into metrics and statistics."""

import re

from proxy.repair.names import qualified
from proxy.session.calls import CheckedCall

OTHER = "other"
_MAX_LENGTH = 128


def printable(text: str) -> str:
    text = text[:_MAX_LENGTH]
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else "?" for c in text)


def tool_name(item: CheckedCall) -> str:
    if item.tool:
        return printable(qualified(item.tool.namespace, item.tool.name))
    # A name that no request offered may have run on into the arguments, so only its first word is kept.
    word = re.match(r"[\w.-]{1,64}", item.call.name)
    return word[0] if word else "(unnamed)"


class Labels:
    """The metrics and the journal's statistics share these caps, so that they count alike."""

    def __init__(self) -> None:
        self._models = Capped(100)
        self._fields = Capped(500)
        self._tools = Capped(250)
        # Invented names have their own cap, so that they can't crowd out the real tools.
        self._invented_tools = Capped(30)

    def model(self, name: str) -> str:
        return self._models(printable(name))

    def field(self, name: str) -> str:
        return self._fields(printable(name))

    def tool(self, item: CheckedCall) -> str:
        name = tool_name(item)
        if item.tool is None:
            return self._invented_tools(name)
        return name if item.version else self._tools(name)


class Capped:
    """Lets the first `limit` distinct values through, and turns the rest into `other`."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._seen: set[str] = set()

    def __call__(self, value: str) -> str:
        if value not in self._seen:
            if len(self._seen) >= self._limit:
                return OTHER
            self._seen.add(value)
        return value
