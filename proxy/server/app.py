"""One worker: the gateway for proxied paths, FastAPI for the rest, and the chores beside them."""

import asyncio
import gc
import os
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from fastapi import Depends, FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.types import Message, Receive, Scope, Send

from proxy.admin.api import mount_admin
from proxy.admin.context import Admin
from proxy.admin.guard import guard_metrics
from proxy.config.loading import Configuration
from proxy.config.reloading import Reloader
from proxy.dashboard.pages import mount_dashboard
from proxy.dashboard.reference import mount_reference
from proxy.executor.checks import CheckExecutor
from proxy.http.headers import date_header
from proxy.http.paths import PROXIED
from proxy.http.upstream import Upstream
from proxy.journal.writer import JournalWriter
from proxy.ledger import ledger
from proxy.observe.logs import log
from proxy.observe.metrics import Metrics
from proxy.observe.tracing.switch import start_tracing
from proxy.server.bookkeeping import Bookkeeper
from proxy.server.callouts import Callouts
from proxy.server.chores import Chores, forget_dead_workers
from proxy.server.clearing import Clearing
from proxy.server.drain import Drain
from proxy.server.exchange import Services
from proxy.server.gateway import Gateway
from proxy.server.reloads import on_sighup, reload
from tool_registry.catalog import catalog_of
from tool_registry.errors import DatabaseUnavailable
from tool_registry.registry import Registry
from tool_registry.storage.continuations import ContinuationStore
from tool_registry.storage.database import Database
from tool_registry.storage.probe import probe_writes

_REFRESH_SECONDS = 0.5
_RELOAD_SECONDS = 0.5
_FLUSH_SECONDS = 0.5
_WAKE_SECONDS = 0.2
_PROBE_SECONDS = 3
_PRUNE_SECONDS = 600


class Worker:
    _gateway: Gateway
    _drain: Drain
    _callouts: Callouts

    def __init__(self, configuration: Configuration, clock: Callable[[], float] = time.time) -> None:
        """`clock` dates the journal's entries."""
        self._settings = configuration.settings
        self._reloader = Reloader(configuration)
        self._database = Database(self._settings.database)
        self._registry = Registry(self._database, configuration.declared)
        self.metrics = Metrics()
        self._journal = JournalWriter(self._database, self.metrics.journal_dropped.inc)
        self._bookkeeper = Bookkeeper(self.metrics, self._journal, clock)
        self._continuations = ContinuationStore(self._database)
        self._executor = CheckExecutor()
        self._api = FastAPI(
            title="toolmend", version=version("toolmend"), lifespan=self._lifespan, docs_url=None, redoc_url=None
        )
        self._api.get("/healthz", tags=["probes"], summary="Whether the process is alive")(self._health)
        # Ollama's command line asks its base URL whether anybody is there.
        for root in ("/", "/apps/{app}", "/apps/{app}/"):
            self._api.api_route(root, methods=["GET", "HEAD"], include_in_schema=False)(self._health)
        self._api.get("/readyz", tags=["probes"], summary="Whether it wants new requests")(self._readiness)
        self._api.get("/metrics", tags=["probes"], summary="Prometheus metrics", dependencies=[Depends(guard_metrics)])(
            self._exposition
        )
        mount_admin(self._api, Admin(self._settings, self._registry, self._database, self._executor, self.metrics))
        mount_dashboard(self._api)
        mount_reference(self._api)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and PROXIED.match(scope["path"]):
            await self._gateway(scope, receive, send)
        else:
            await self._api(scope, receive, partial(_send_dated, send))

    async def flush_journal(self) -> None:
        await asyncio.to_thread(self._journal.flush)

    @asynccontextmanager
    async def _lifespan(self, _: FastAPI) -> AsyncIterator[dict[str, Drain]]:
        await asyncio.to_thread(self._registry.refresh)
        upstream, chores, tracing = Upstream(), Chores(), start_tracing()
        self._callouts = callouts = Callouts(upstream, self._database, self.metrics)
        callouts.secret = self._settings.signing_secret
        clearing = Clearing(self._registry, callouts, self.metrics)
        services = Services(
            upstream, self._executor, self._continuations, self.metrics, self._bookkeeper, callouts, clearing, tracing
        )
        self._gateway = Gateway(self._settings, self._registry, services)
        self._drain = Drain(self._gateway.open_requests, self._executor, self._settings.drain_seconds)
        self._drain.install()
        chores.every(_REFRESH_SECONDS, "reading the registry", self._refresh)
        chores.every(_FLUSH_SECONDS, "writing the journal", self.flush_journal)
        chores.every(_PROBE_SECONDS, "probing the database", lambda: asyncio.to_thread(probe_writes, self._database))
        chores.every(_PRUNE_SECONDS, "pruning", lambda: self._prune(chores))
        chores.every(_WAKE_SECONDS, "looking for decisions", lambda: clearing.wake(lambda: self._drain.draining))
        chores.every(_PROBE_SECONDS, "counting approvals", lambda: clearing.count_waiting(self._apps_with_approvals()))
        self._follow_files(chores)
        # Start-up's objects live for ever, and each full collection would walk them again.
        gc.freeze()
        # A request leaves no cycles behind, so frequent collections would only walk those that are still open.
        gc.set_threshold(10_000)
        # While a thread works on a heavy request, the loop waits this long after each of its system calls.
        sys.setswitchinterval(0.001)
        log.info("ready", extra={"fields": {"pid": os.getpid()}})
        yield {"drain": self._drain}
        await self._executor.close()
        await chores.stop()
        with suppress(DatabaseUnavailable):
            await self.flush_journal()
        await self._continuations.save_waiting()
        await clearing.close()
        await callouts.close()
        await upstream.close()
        self._database.close()
        if tracing:
            await asyncio.to_thread(tracing.close)

    def _follow_files(self, chores: Chores) -> None:
        on_sighup(self._reloader.request)
        if self._reloader.current.snapshot.stamps:
            chores.every(
                _RELOAD_SECONDS, "reloading", lambda: reload(self._reloader, self._configure, self.metrics.config_valid)
            )

    def _configure(self, configuration: Configuration) -> None:
        """It never waits, so a request gets all of the old configuration or all of the new."""
        self._registry.declare(configuration.declared)
        self._settings = configuration.settings
        self._gateway.configure(self._settings)
        self._callouts.secret = self._settings.signing_secret
        self._api.state.admin = replace(self._api.state.admin, settings=self._settings)

    async def _refresh(self) -> None:
        try:
            await asyncio.to_thread(self._registry.refresh)
        except DatabaseUnavailable:
            self.metrics.database_up.set(0)
            raise
        self.metrics.database_up.set(0 if self._database.refuses_writes else 1)
        await self._continuations.save_waiting()

    def _apps_with_approvals(self) -> list[str]:
        return [app.name for app in self._registry.apps.values() if catalog_of(app).asks_approvals]

    async def _prune(self, chores: Chores) -> None:
        await asyncio.to_thread(ledger.prune, self._database, self._settings.journal_days)
        await asyncio.to_thread(self._continuations.prune)
        while not chores.stopping and await asyncio.to_thread(self._journal.prune, self._settings.journal_days):
            await asyncio.sleep(0.1)

    async def _health(self) -> dict[str, str]:
        return {"status": "ok"}

    async def _readiness(self) -> JSONResponse:
        # The database plays no part: the last known registry keeps serving without it.
        if self._drain.draining:
            return JSONResponse({"status": "draining"}, 503)
        return JSONResponse({"status": "ready"})

    def _exposition(self) -> Response:
        forget_dead_workers()
        return Response(self.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def _send_dated(send: Send, message: Message) -> None:
    """uvicorn's own `Date` is off, because it would stand beside upstream's on a proxied response."""
    if message["type"] == "http.response.start":
        message["headers"] = [*message.get("headers", ()), date_header()]
    await send(message)
