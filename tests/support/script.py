"""What a test tells the provider to do."""

import json
from dataclasses import dataclass, field


@dataclass
class Call:
    name: str
    arguments: str
    id: str | None = None
    extra: dict = field(default_factory=dict)


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments, ensure_ascii=False))


class Says:
    """One reply. A stream stops after its text until `gate` is set, and waits `pause` seconds inside a call."""

    def __init__(self, *parts, cut=False, thinking=None, hosted=False, tokens=(100, 10), gate=None, pause=0):
        self.text = "".join(part for part in parts if isinstance(part, str))
        self.calls = [part for part in parts if isinstance(part, Call)]
        self.cut, self.thinking, self.hosted, self.tokens = cut, thinking, hosted, tokens
        self.gate, self.pause = gate, pause


@dataclass
class Sends:
    """A response given whole: JSON, bytes, or a list of a stream's events."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def fails(status, message="no", **error):
    return Sends({"error": {"message": message, **error}}, status, {"x-should-retry": "false"})


END_OF_TEXT, INSIDE_CALL = object(), object()


def pieces(text, size=5):
    return [text[start : start + size] for start in range(0, len(text), size)]


def as_value(arguments):
    """Where arguments are an object, there is no way to carry broken JSON but as a string."""
    try:
        return json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments


def sse(event):
    if isinstance(event, bytes):
        return event
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


class Refused(Exception):
    """A request that a real provider would answer with 400."""


def require(condition, reason):
    if not condition:
        raise Refused(reason)
