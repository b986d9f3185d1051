"""Plays one made-up reply through a real session, so that a trial can't differ from the proxy."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Raw

from proxy.config.app_settings import AppSettings
from proxy.dialects import envelope
from proxy.dialects.chat.request import ChatRequest
from proxy.dialects.offers import OfferedTool, OfferedTools
from proxy.errors import ProxyError
from proxy.executor.checks import CheckExecutor
from proxy.healing.healer import Healer
from proxy.healing.memory import HealingMemory
from proxy.repair.contract import ToolSpec
from proxy.repair.findings import Call, Verdict
from proxy.repair.history import History
from proxy.repair.trial import Bench
from proxy.session import commands
from proxy.session.context import RequestContext
from proxy.session.endings import GONE_OUT, Ending
from proxy.session.events import CallEnded, Ended, Origin
from proxy.session.prevention import StrictTools
from proxy.session.profiles import with_profile
from proxy.session.session import Session
from tool_registry.budget import OverBudget
from tool_registry.tool import Mode

_HEAD = commands.Head(200, [(b"content-type", b"application/json")])


class Rehearsed(NamedTuple):
    """`delivered` is what the app gets. If the model would be asked again, there is `feedback` and no `ending`."""

    verdict: Verdict
    mode: Mode
    ending: Ending | None
    delivered: Call | None
    feedback: str | None = None


@dataclass(frozen=True)
class _Context(RequestContext):
    given_history: History

    @property
    def history(self) -> History:
        return self.given_history


@dataclass(frozen=True)
class Rehearsal:
    """For an answer, the call's arguments are the reply's text."""

    call: Call
    is_answer: bool
    bench: Bench
    history: History
    settings: AppSettings

    async def run(self, executor: CheckExecutor) -> Rehearsed:
        context = await asyncio.to_thread(self._context)
        if context.mode == "off":
            return self._unchecked()
        healer = Healer(HealingMemory(), context.settings, context.request)
        session = Session(context, Origin("", "", "chat", "", "off"), StrictTools(), healer)
        await _drive(session, self._reply(), executor)
        ended = session.close()
        return _rehearsed(ended) if ended.calls else self._unchecked()

    def _unchecked(self) -> Rehearsed:
        return Rehearsed(Verdict.unchecked(self.call.arguments), "off", "observed", self.call)

    def _context(self) -> _Context:
        body: dict[str, Any] = {"model": "trial", "messages": [{"role": "user", "content": "…"}]}
        if self.is_answer:
            form = {"name": self.call.name, "schema": Raw(self.bench.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        request = ChatRequest(envelope.dumps(body))
        # These two settings change only what goes upstream.
        settings = self.settings.model_copy(update={"strict": False, "inject_rules": False})
        settings = with_profile(settings, from_known_agent=False)
        return _Context(request, self._offered(), self.bench.catalog, settings, self.history)

    def _offered(self) -> OfferedTools:
        if self.is_answer:
            return OfferedTools([], open_ended=True)
        names = list(self.bench.catalog.tools)
        found = self.bench.trial(self.call.name, self.call.arguments).found
        # A name that only a pattern matches is offered too.
        if isinstance(found, ToolSpec) and found.name not in names:
            names.append(found.name)
        called = found.name if isinstance(found, ToolSpec) else None
        return OfferedTools([OfferedTool(name, self.bench.schema if name == called else b"null") for name in names])

    def _reply(self) -> bytes:
        function = {"name": self.call.name, "arguments": self.call.arguments}
        said: dict[str, Any] = {"tool_calls": [{"id": "call_trial", "type": "function", "function": function}]}
        finish = "tool_calls"
        if self.is_answer:
            said, finish = {"content": self.call.arguments}, "stop"
        choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": finish}
        return envelope.dumps({"id": "trial", "object": "chat.completion", "choices": [choice]})


async def _drive(session: Session, reply: bytes, executor: CheckExecutor) -> None:
    """Up to the delivery, or to the first re-prompt."""
    upstream = iter([_HEAD, commands.Data(reply), commands.End()])
    event: commands.Event | None = None
    while True:
        command = await asyncio.to_thread(_advance, session, event)
        event = None
        if isinstance(command, commands.Check):
            event = await _checked(command, executor)
        elif isinstance(command, commands.Ask | commands.Read):
            event = next(upstream, None)  # type: ignore[assignment]
            if event is None:
                return
        elif isinstance(command, commands.Done):
            return


def _advance(session: Session, event: commands.Event | None) -> commands.Command:
    # An error for the app is an ending like any other.
    with suppress(ProxyError):
        return session.advance(event)
    return commands.Done()


async def _checked(check: commands.Check, executor: CheckExecutor) -> commands.Event:
    try:
        return commands.Checked(await executor.run(check.size, check.work, *check.arguments))
    except OverBudget:
        return commands.TooCostly()


def _rehearsed(ended: Ended) -> Rehearsed:
    call = ended.calls[0]
    item = call.tries[0]
    if call.told:
        return Rehearsed(item.verdict, item.mode, None, None, call.told[0].text)
    gone_out = [other for other in (call, *ended.later_calls) if other.ending in GONE_OUT]
    return Rehearsed(item.verdict, item.mode, call.ending, _as_delivered(gone_out[0]) if gone_out else None)


def _as_delivered(call: CallEnded) -> Call:
    item = call.tries[0]
    return item.call if item.is_answer and item.verdict.faults else item.as_delivered()
