"""Plays scripted replies through a session, with no server: replies in, decisions out."""

import json
from dataclasses import dataclass, field
from functools import cache

from proxy.config.app_settings import AppSettings
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.messages.request import MessagesRequest
from proxy.dialects.responses.request import ResponsesRequest
from proxy.errors import ProxyError
from proxy.healing.healer import Healer
from proxy.healing.memory import HealingMemory
from proxy.session import commands
from proxy.session.attempt import Attempt
from proxy.session.context import RequestContext
from proxy.session.events import Origin
from proxy.session.prevention import StrictTools
from proxy.session.profiles import with_profile
from proxy.session.session import Session
from tests.support import chat_provider, messages_provider, responses_provider, sdks
from tests.support.provider import Received
from tests.support.script import END_OF_TEXT, INSIDE_CALL, Says, sse
from tests.support.tools import WEATHER
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.forms import read_tool

_DIALECTS = {
    "chat": (ChatRequest, chat_provider.Chat, sdks.Chat),
    "responses": (ResponsesRequest, responses_provider.Responses, sdks.Responses),
    "messages": (MessagesRequest, messages_provider.Messages, sdks.Messages),
}
_JSON, _EVENTS = [(b"content-type", b"application/json")], [(b"content-type", b"text/event-stream")]


@dataclass
class Played:
    """What upstream was asked, and what the app got."""

    requests: list = field(default_factory=list)
    status: int = 0
    headers: list = field(default_factory=list)
    body: bytes = b""
    error: ProxyError | None = None
    turn: object = None
    usage: dict | None = None
    ended: object = None

    @property
    def calls(self):
        return [(call.name, json.loads(call.arguments)) for call in self.turn.calls] if self.turn else []

    @property
    def text(self):
        return self.turn.text

    @property
    def finish(self):
        return self.turn.finish

    @property
    def report(self):
        documents = [line.removeprefix(b"data: ") for line in self.body.split(b"\n") if b'"toolmend"' in line]
        return json.loads(documents[-1])["toolmend"] if documents else None

    @property
    def outcome(self):
        return self.report and self.report["outcome"]

    @property
    def repairs(self):
        return [repair["repair"] for repair in self.report["repairs"]]

    @property
    def attempts(self):
        return len(self.requests)

    def told(self, retry):
        """All that the model was told in that re-prompt, counted from 1."""
        return "\n".join(self.requests[retry].feedback)


@dataclass(frozen=True)
class Playbook:
    api: str = "chat"
    stream: bool = False
    too_costly: tuple = ()
    """The functions that run out of their budget."""
    healings: HealingMemory = field(default_factory=HealingMemory)

    def __call__(self, *replies, tools=(WEATHER,), policies=None, said="Please help.", request=None, **settings):
        """The last reply is given for as long as the model is asked. A reply may also be a function of the request.

        `request` has further fields for the request, and `policies` registers tools by their names.
        It may also be a list of documents.
        """
        kind, provider, sdk = _DIALECTS[self.api]
        history = said if isinstance(said, list) else [{"role": "user", "content": said}]
        body = {"model": "m", "input" if self.api == "responses" else "messages": history, "stream": self.stream}
        body |= {"tools": list(map(sdk.offer, tools))} if tools else {}
        body |= {"stream_options": {"include_usage": True}} if self.stream and self.api == "chat" else {}
        asked = kind(json.dumps(body | (request or {})).encode())
        by_name = {tool["name"]: tool for tool in tools}
        if isinstance(policies, dict):
            policies = [by_name[name] | {"policy": policy} for name, policy in policies.items()]
        registered = {document["name"]: _registration(json.dumps(document)) for document in policies or ()}
        context = RequestContext.of(
            asked, Catalog(registered), with_profile(AppSettings(**settings), from_known_agent=False)
        )
        healer = Healer(self.healings, context.settings, asked)
        session = Session(context, Origin("id", "app", self.api, "m", "summary"), StrictTools(), healer)
        played = Played()
        try:
            _drive(session, played, provider(), replies, self.too_costly)
        except ProxyError as error:
            played.error = error
        played.ended = session.close()
        if played.status == 200 and not played.error:
            _read_as_the_app(played, asked)
        return played


@cache
def _registration(document):
    return Registration(read_tool(json.loads(document)))


def _drive(session, played, provider, replies, too_costly):
    event, chunks = None, iter(())
    while True:
        match session.advance(event):
            case commands.Done():
                return
            case commands.Ask(request):
                played.requests.append(received := Received("POST", "", {}, request.body))
                reply = replies[min(played.attempts, len(replies)) - 1]
                event, chunks = _response(reply(received) if callable(reply) else reply, provider, received.json)
            case commands.Read(relayed):
                played.body += relayed
                chunk = next(chunks, None)
                event = commands.End() if chunk is None else commands.Data(chunk)
            case commands.Check(_, work, arguments):
                event = commands.TooCostly() if work in too_costly else commands.Checked(work(*arguments))
            case commands.Begin(status, headers, _):
                played.status, played.headers, event = status, headers, None
            case commands.Emit(data, _):
                played.body += data
                event = None
            case commands.Record(_):
                event = commands.Recorded()
            case _:
                event = None


def _response(reply, provider, request):
    if isinstance(reply, ProxyError):
        return commands.UpstreamLost(reply), iter(())
    if isinstance(reply, Says):
        provider.validate(request)
        status, body = (
            200,
            list(provider.events(reply, request)) if request["stream"] else provider.whole(reply, request),
        )
    else:
        status, body = reply.status, reply.body
    if isinstance(body, list):
        return commands.Head(status, _EVENTS), (sse(event) for event in body if event not in (END_OF_TEXT, INSIDE_CALL))
    return commands.Head(status, _JSON), iter([body if isinstance(body, bytes) else json.dumps(body).encode()])


def _read_as_the_app(played, request):
    reader = Attempt(request, is_retry=False)
    reader.begin(commands.Head(200, played.headers), None)
    reader.feed(played.body)
    reader.end()
    try:
        reply = reader.read_reply()
    except Exception as error:
        played.error = error
    else:
        played.turn, played.usage = reply.turns[0], reply.usage
