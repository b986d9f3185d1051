"""Plays scripted replies through a session, with no server: replies in, decisions out.

Each scenario is then played again through `toolmend.wrap`, which has to ask and answer with the same bytes.
"""

import copy
import json
import random
import re
from dataclasses import dataclass, field
from functools import cache, partial
from unittest.mock import patch

import anthropic
import httpx
import httpx2
import ollama
import openai
from google import genai

import toolmend
from proxy.config.app_settings import AppSettings, with_profile
from proxy.core.checker import Checker
from proxy.core.dry_run import DryRun
from proxy.core.model.budget import QUICK_BYTES, run_here
from proxy.dialects.known import DIALECTS
from proxy.errors import ProxyError
from proxy.healing.memory import HealingMemory
from proxy.session.attempt import Attempt
from proxy.session.host import Host
from proxy.session.prevention import StrictTools
from proxy.session.serve import send_error, serve
from tests.support import chat_provider, gemini_provider, messages_provider, ollama_provider, responses_provider, sdks
from tests.support.provider import Received
from tests.support.script import END_OF_TEXT, INSIDE_CALL, Says
from tests.support.tools import WEATHER
from tool_registry.apps import Registration
from tool_registry.budget import OverBudget
from tool_registry.catalog import Catalog
from tool_registry.forms import read_tool

_DIALECTS = {dialect.name: dialect for dialect in DIALECTS}
_SIDES = {
    "chat": (chat_provider.Chat, sdks.Chat),
    "responses": (responses_provider.Responses, sdks.Responses),
    "messages": (messages_provider.Messages, sdks.Messages),
    "ollama": (ollama_provider.Ollama, sdks.Ollama),
    "gemini": (gemini_provider.Gemini, sdks.Gemini),
}
_JSON = [(b"content-type", b"application/json")]
_MOMENT = re.compile(rb'"created(_at)?":(\d+|"[^"]*")')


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
    record: object = None

    @property
    def first_calls(self):
        """The records of the first reply's calls."""
        return [call for call in self.record.calls() if call.end.source == "first-reply"]

    @property
    def outcomes(self):
        return [call.end.outcome for call in self.first_calls]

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
        dialect, (provider, sdk) = _DIALECTS[self.api], _SIDES[self.api]
        history = said if isinstance(said, list) else [{"role": "user", "content": said}]
        body = {"model": "m", "input" if self.api == "responses" else "messages": history, "stream": self.stream}
        route = dialect.route
        if self.api == "gemini":
            body = {"contents": sdks.Gemini.contents_of(history)}
            route = "/v1beta/models/m:" + ("streamGenerateContent" if self.stream else "generateContent")
        body |= {"tools": list(map(sdk.offer, tools))} if tools else {}
        body |= {"stream_options": {"include_usage": True}} if self.stream and self.api == "chat" else {}
        body = json.dumps(body | (request or {})).encode()
        by_name = {tool["name"]: tool for tool in tools}
        if isinstance(policies, dict):
            policies = [by_name[name] | {"policy": policy} for name, policy in policies.items()]
        registered = {document["name"]: _registration(json.dumps(document)) for document in policies or ()}
        # With the route, as a wrapped client knows it, so that both remember the same healings.
        upstream = settings.pop("upstream", "http://127.0.0.1:9").removesuffix("/v1") + route
        own = with_profile(AppSettings(upstream=upstream, **settings))
        host = _ScriptedHost(own, Checker(Catalog(registered), own), self, provider(), replies, body)
        played, healings, seed = host.played, _copy_of(self.healings), random.random()

        # With no room for a quick try, all work comes to the host, which can say that it is too costly.
        quick_bytes = patch("proxy.executor.steps.QUICK_BYTES", -1 if self.too_costly else QUICK_BYTES)
        # The wrapped client takes the shortcut where it can, so that is held to the long way too.
        long_way = patch("proxy.session.serve._may_take_the_shortcut", lambda *_: False)
        with _ids_from(seed), quick_bytes, long_way:
            try:
                _run(serve(host, dialect, body))
            except ProxyError as error:
                played.error = error
        played.status, played.headers, played.body = host.client.status, host.client.headers, host.client.body
        if played.status == 200 and not played.error:
            _read_as_the_app(played, dialect, body, host.url)
        elif played.error:
            _run(send_error(host.client, dialect, played.error))

        if not self.too_costly and all(isinstance(response, _Response) for response in host.responses):
            with _ids_from(seed), patch("toolmend._host._HEALINGS", healings):
                _assert_wrap_agrees(host, dialect, body, json.dumps(policies or []), settings)
        return played


@cache
def _registration(document):
    return Registration(read_tool(json.loads(document)))


def _run(steps):
    """Nothing here waits, so no loop is needed."""
    try:
        steps.send(None)
    except StopIteration:
        return
    raise AssertionError("the session waited")


def _ids_from(seed):
    return patch("secrets.token_bytes", random.Random(seed).randbytes)


def _copy_of(memory):
    twin = copy.copy(memory)
    twin._lessons = dict(memory._lessons)
    return twin


class _Response:
    def __init__(self, status, headers, chunks):
        self.status, self.headers, self.chunks = status, headers, chunks
        self._unread = iter(chunks)

    async def read(self):
        return next(self._unread, b"")

    def close(self):
        pass


class _Client:
    id, trace_id, status, failed_as, headers, body = "id", None, 0, 0, (), b""

    async def start(self, status, headers, error_event=None):
        self.status, self.headers, self._error_event = status, headers, error_event

    async def write(self, data, *, last=False):
        self.body += data

    async def fail(self, error_body):
        self.body += self._error_event(error_body)


class _ScriptedHost(Host):
    def __init__(self, settings, checker, playbook, provider, replies, body):
        self.client, self.app_name, self.checker = _Client(), "app", checker
        self.settings, self.callers = settings, []
        self.url = settings.upstream + ("?alt=sse" if ":stream" in settings.upstream else "")
        self.healings, self.strict_tools = playbook.healings, StrictTools()
        self.played, self.responses = Played(), []
        self._too_costly, self._provider, self._replies, self._body = playbook.too_costly, provider, replies, body

    async def send(self, request, *, readable=True):
        url, sent = (request.url, request.body) if request else (self.url, self._body)
        self.played.requests.append(received := Received("POST", url, {}, sent))
        reply = self._replies[min(self.played.attempts, len(self._replies)) - 1]
        reply = reply(received) if callable(reply) else reply
        if isinstance(reply, ProxyError):
            self.responses.append(reply)
            raise reply
        if isinstance(reply, Says):
            asked = received.json
            self._provider.validate(asked)
            say = self._provider.events if received.is_streamed else self._provider.whole
            status, body = 200, say(reply, asked)
        else:
            status, body = reply.status, reply.body
        if isinstance(body, bytes | dict):
            response = _Response(status, _JSON, [body if isinstance(body, bytes) else json.dumps(body).encode()])
        else:
            kind, frame = received.framing
            chunks = [frame(event) for event in body if event not in (END_OF_TEXT, INSIDE_CALL)]
            response = _Response(status, [(b"content-type", kind.encode())], chunks)
        self.responses.append(response)
        return response

    async def get(self, path):
        self.responses.append(response := _Response(404, _JSON, []))
        return response

    async def run_slow(self, size, work, arguments):
        if work in self._too_costly:
            raise OverBudget
        return run_here(size, work, arguments)

    async def recall(self, keys):
        return {}

    async def remember(self, continuations):
        pass

    async def forget(self, keys):
        pass

    async def ask_checks(self, questions, context, attempt):
        raise AssertionError("a check needs a server")

    async def clear(self, claim, decided):
        # As a wrapped client with no callback has it: nobody decides.
        return DryRun().clear(claim)

    async def give_back(self):
        pass

    async def journal_now(self, record):
        return True

    def report(self, record):
        self.played.record = record


def _read_as_the_app(played, dialect, body, url):
    reader = Attempt(dialect, dialect.read_request(body, url), is_retry=False)
    reader.begin(200, played.headers, None)
    reader.feed(played.body)
    reader.end()
    try:
        reply = reader.read_reply()
    except Exception as error:
        played.error = error
    else:
        played.turn, played.usage = reply.turns[0], reply.usage


@dataclass
class _Rerun:
    """The responses that the session got, for the wrapped client to get too."""

    responses: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    outcomes: list = field(default_factory=list)

    def answer(self, request, http=httpx2):
        if request.method == "POST":
            self.requests.append(request.content)
        response = self.responses.pop(0)
        return http.Response(response.status, headers=response.headers, content=iter(response.chunks))


_RERUN = _Rerun()


@cache
def _sdk(api):
    url, http = "http://127.0.0.1:9", httpx2.Client(transport=httpx2.MockTransport(_RERUN.answer))
    if api == "ollama":
        return ollama.Client(url, transport=httpx.MockTransport(partial(_RERUN.answer, http=httpx)))
    if api == "gemini":
        return genai.Client(api_key="sk-test-key", http_options={"base_url": url, "httpx_client": http})
    kind, path = (anthropic.Anthropic, "") if api == "messages" else (openai.OpenAI, "/v1")
    return kind(api_key="sk-test-key", base_url=url + path, http_client=http)


@cache
def _wrapped(api, policies, settings):
    """Its HTTP client."""
    sdk = toolmend.wrap(
        _sdk(api),
        json.loads(policies),
        on_call=lambda result: _RERUN.outcomes.append(result.outcome),
        **json.loads(settings),
    )
    return sdk._api_client._httpx_client if api == "gemini" else sdk._client


def _assert_wrap_agrees(host, dialect, body, policies, settings):
    _RERUN.responses, _RERUN.requests, _RERUN.outcomes = list(host.responses), [], []
    http = _wrapped(dialect.name, policies, json.dumps(settings))
    with patch("toolmend._host._CONTINUATIONS", {}), patch("toolmend._host._STRICT_TOOLS", StrictTools()):
        response = http.post(host.url, content=body)
    played = host.played
    assert _RERUN.requests == [request.body for request in played.requests]
    assert (response.status_code, _MOMENT.sub(b"", response.content)) == (
        host.client.status,
        _MOMENT.sub(b"", host.client.body),
    )
    assert _RERUN.outcomes == [call.end.outcome for call in (played.record.calls() if played.record else ())]
