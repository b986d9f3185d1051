"""Runs a session's commands: the only place where a checked request waits for anything."""

import asyncio
from contextlib import suppress

from proxy.dialects.base import Request
from proxy.errors import ProxyError
from proxy.http.upstream import Response
from proxy.server.exchange import Exchange
from proxy.session.commands import (
    Ask,
    Begin,
    Check,
    Checked,
    Command,
    Data,
    Done,
    Emit,
    EmitError,
    End,
    Event,
    Fetch,
    Fetched,
    Head,
    Read,
    Recall,
    Recalled,
    Record,
    Recorded,
    Remember,
    TooCostly,
    UpstreamLost,
)
from proxy.session.session import Session
from tool_registry.budget import OverBudget
from tool_registry.errors import DatabaseUnavailable

KEEP_ALIVE_SECONDS = 4.0


class Driver:
    def __init__(self, exchange: Exchange, session: Session) -> None:
        self._exchange = exchange
        self._client = exchange.client
        self._session = session
        self._response: Response | None = None
        self._keeping_alive: asyncio.Task[None] | None = None
        self._is_advancing = False

    async def run(self) -> None:
        session = self._session
        event: Event | None = None
        try:
            while True:
                command = await self._advance_aside(event) if session.is_heavy(event) else session.advance(event)
                if isinstance(command, Done):
                    return
                if self._keeping_alive is None and session.keeps_client_waiting:
                    self._keeping_alive = asyncio.create_task(self._keep_alive())
                event = await self._perform(command)
        finally:
            self._stop_keeping_alive()
            self._exchange.tell(session.close())
            self._hang_up()

    async def _perform(self, command: Command) -> Event | None:
        match command:
            case Read(relayed):
                if relayed:
                    await self._client.write(relayed)
                return await self._read()
            case EmitError(data, _, status):
                self._client.failed_as = status
                await self._client.write(data, last=True)
            case Emit(data, last):
                await self._client.write(data, last=last)
            case Ask(request):
                return await self._ask(request)
            case Check():
                return await self._check(command)
            case Begin(status, headers, error_event):
                await self._client.start(status, headers, error_event)
            case Remember(continuations):
                await self._exchange.services.continuations.save(self._exchange.app.name, continuations)
            case Recall(keys):
                return Recalled(await self._exchange.services.continuations.load_all(self._exchange.app.name, keys))
            case Record(calls):
                with suppress(DatabaseUnavailable):
                    await asyncio.to_thread(self._exchange.services.journal.write_now, calls)
                    return Recorded()
            case Fetch(path):
                try:
                    return Fetched(*await self._exchange.fetch(path))
                except ProxyError as error:
                    return UpstreamLost(error)
        return None

    async def _ask(self, request: Request) -> Event:
        self._hang_up()
        try:
            self._response = await self._exchange.send(request)
        except ProxyError as error:
            return UpstreamLost(error)
        return Head(self._response.status, self._response.headers)

    async def _read(self) -> Event:
        assert self._response, "a session reads only after a Head"
        try:
            chunk = await self._response.read()
        except ProxyError as error:
            return UpstreamLost(error)
        return Data(chunk) if chunk else End()

    async def _check(self, check: Check) -> Event:
        try:
            return Checked(await self._exchange.services.executor.run(check.size, check.work, *check.arguments))
        except OverBudget:
            return TooCostly()

    def _hang_up(self) -> None:
        if self._response:
            self._response.close()
            self._response = None

    async def _advance_aside(self, event: Event | None) -> Command:
        """A session does no I/O, so a long step of it can run in a thread while other requests go on."""
        self._is_advancing = True
        command = await asyncio.to_thread(self._session.advance, event)
        self._is_advancing = False
        return command

    async def _keep_alive(self) -> None:
        while True:
            written = self._client.written
            await asyncio.sleep(KEEP_ALIVE_SECONDS)
            if self._client.written == written and not self._is_advancing:
                for command in self._session.keep_alive():
                    await self._perform(command)

    def _stop_keeping_alive(self) -> None:
        if self._keeping_alive:
            self._keeping_alive.cancel()
            # A cancelled task refers back to us, and the cycle would keep the request in memory.
            self._keeping_alive = None
