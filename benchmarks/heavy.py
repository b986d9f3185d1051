"""Requests and replies that would keep a worker busy for seconds, if it handled them in one piece."""

import gzip
import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks.traffic import Json
from benchmarks.wire import APIS, CHAT, MESSAGES, Api, chat_whole

_GOOD = '{"city": "Lisbon", "days": 3}'
_WHOLE = {"content-type": "application/json"}
_STREAMED = {"content-type": "text/event-stream"}
_GZIP = {"content-encoding": "gzip"}
_REPROMPTED = b'"outcome":"reprompted"'
_CALLED = b"forecast_0"


class Case(NamedTuple):
    """The provider gives the `replies` in turn, each with the `headers`. What the client gets must hold `expected`."""

    path: str
    request: Json
    headers: dict[str, str]
    replies: list[bytes]
    expected: bytes = _CALLED


def _request(api: Api, *, stream: bool = False) -> Json:
    return {"model": "mock", "stream": stream, **api.request("What is the weather?")}


def _sloppy(api: Api, *, stream: bool) -> Case:
    """2 MB with quoted numbers and no `days`. Where the API takes text, that is not even JSON.

    The retry leaves the stops out, so the model is asked to confirm it.
    """
    arguments = json.dumps({"city": "Lisbon", "stops": [{"name": "Sintra", "nights": "2"}] * 57_000})
    if api is not MESSAGES:
        arguments = arguments.replace('"', "'")
    if stream:
        replies = [api.events([], arguments), *[api.events([], _GOOD)] * 2]
        return Case(api.path, _request(api, stream=True), _STREAMED, replies, _REPROMPTED)
    return Case(api.path, _request(api), _WHOLE, [api.whole(arguments), *[api.whole(_GOOD)] * 2], _REPROMPTED)


def _large_object() -> Json:
    """Just under 8 MiB."""
    return {"city": "Lisbon", "days": 3, "stops": [{"name": "Sintra", "nights": 2}] * 250_000}


def _chat_object() -> Case:
    return Case(CHAT.path, _request(CHAT), _WHOLE, [chat_whole(_large_object())])


def _messages_object() -> Case:
    return Case(MESSAGES.path, _request(MESSAGES), _WHOLE, [MESSAGES.whole(json.dumps(_large_object()))])


def _many_repairs() -> Case:
    arguments = json.dumps({"city": "Lisbon", "days": 3, "stops": [{"nights": "2"}] * 250_000})
    return Case(CHAT.path, _request(CHAT), _WHOLE, [CHAT.whole(arguments)], b'"outcome":"repaired"')


def _many_large_calls() -> Case:
    """The journal keeps 64 KiB of each, twice."""
    reply = json.loads(CHAT.whole(json.dumps({"city": "Lisboa\n" * 9000, "days": "3"})))
    calls = reply["choices"][0]["message"]["tool_calls"]
    calls[:] = [calls[0] | {"id": f"call_{number}"} for number in range(100)]
    return Case(CHAT.path, _request(CHAT), _WHOLE, [json.dumps(reply).encode()], b'"outcome":"repaired"')


def _burst(api: Api) -> Case:
    return Case(api.path, _request(api, stream=True), _STREAMED, [api.events(["a "] * 100_000, _GOOD)])


def _large_request(first_arguments: str, expected: bytes) -> Case:
    turns = [{"role": role, "content": 'print("Lisbon")\n' * 50} for role in ("assistant", "user")]
    request = _request(CHAT) | {"messages": turns * 30_500}
    return Case(CHAT.path, request, _WHOLE, [CHAT.whole(first_arguments), CHAT.whole(_GOOD)], expected)


def _inflating(*, stream: bool) -> Case:
    if stream:
        events = CHAT.events(["a" * 20_000_000], _GOOD)
        return Case(CHAT.path, _request(CHAT, stream=True), _STREAMED | _GZIP, [gzip.compress(events)])
    reply = CHAT.whole(_GOOD).replace(b'"content": null', b'"content": "%b"' % (b"a" * 60_000_000))
    return Case(CHAT.path, _request(CHAT), _WHOLE | _GZIP, [gzip.compress(reply)])


CASES: dict[str, Callable[[], Case]] = {
    **{f"2 MB of sloppy arguments, {name}, whole": partial(_sloppy, api, stream=False) for name, api in APIS.items()},
    **{f"2 MB of sloppy arguments, {name}, streamed": partial(_sloppy, api, stream=True) for name, api in APIS.items()},
    "8 MiB of arguments as an object, Chat": _chat_object,
    "8 MiB of arguments as an object, Messages": _messages_object,
    "250,000 repairs in one call": _many_repairs,
    "100 calls of 70 KB": _many_large_calls,
    **{f"A burst of 100,000 events, {name}": partial(_burst, api) for name, api in APIS.items()},
    "A 60 MB request": partial(_large_request, _GOOD, _CALLED),
    "A 60 MB request, re-prompted": partial(_large_request, "{}", _REPROMPTED),
    "A gzip reply that inflates to 60 MB": partial(_inflating, stream=False),
    "A gzip stream that inflates to 20 MB": partial(_inflating, stream=True),
}
