"""Takes a worker's claims to the ledger, and lets a request wait for a person's decision."""

import asyncio
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from proxy.config.app_settings import AppSettings
from proxy.core.model.claims import Approval, Approvals, Claim, Clearance
from proxy.errors import ProxyError
from proxy.ledger import approvals
from proxy.ledger.ledger import Claimant, Taken
from proxy.observe.logs import log
from proxy.observe.metrics import Metrics
from proxy.server.callouts import Callouts
from proxy.times import iso
from tool_registry.apps import App
from tool_registry.errors import DatabaseUnavailable
from tool_registry.registry import Registry

_LEDGER_SECONDS = 10


class Clearing:
    def __init__(self, registry: Registry, callouts: Callouts, metrics: Metrics) -> None:
        self._registry = registry
        self._database = registry.database
        self._callouts = callouts
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        # One thread, so that giving back comes after taking even for a request that was cancelled in between.
        self._thread = ThreadPoolExecutor(1, "ledger")
        self._waiters: dict[asyncio.Future[dict[str, Approval]], set[str]] = {}
        self._counted_apps: set[str] = set()

    async def clear(self, app: str, request_id: str, settings: AppSettings, claim: Claim) -> Clearance:
        """Raises ProxyError."""
        claimant = Claimant(self._database, app, request_id, settings.approval_expiry)
        tell = partial(self._tell, claimant, claim, settings)
        taking = self._thread.submit(claimant.take, claim)
        # The request may be cancelled meanwhile, and a person has to hear of its approval all the same.
        taking.add_done_callback(lambda done: self._loop.call_soon_threadsafe(tell, done))
        try:
            async with asyncio.timeout(_LEDGER_SECONDS):
                return (await asyncio.wrap_future(taking)).clearance
        except (DatabaseUnavailable, TimeoutError):
            message = "toolmend: the call needs a limit or an approval, and the database is unavailable"
            raise ProxyError(503, "database_unavailable", message) from None

    async def decisions_on(self, clearance: Clearance, until: float) -> Approvals:
        """Waits for the first of them, until that time of the loop's clock."""
        keys = {one.id: key for key, one in clearance.approvals.items() if one.id and one.status == "waiting"}
        waiter: asyncio.Future[dict[str, Approval]] = self._loop.create_future()
        self._waiters[waiter] = set(keys)
        try:
            async with asyncio.timeout_at(until):
                return {keys[id]: approval for id, approval in (await waiter).items()}
        except TimeoutError:
            return {}
        finally:
            del self._waiters[waiter]

    async def has_the_same_tools(self, app: App) -> bool:
        try:
            await asyncio.to_thread(self._registry.refresh)
        except DatabaseUnavailable:
            return False
        then, now = app, self._registry.apps.get(app.name, App(app.name))
        return {one.tool.digest for one in then.tools.values()} == {one.tool.digest for one in now.tools.values()}

    async def give_back(self, app: str, request_id: str) -> None:
        def give_back() -> None:
            try:
                Claimant(self._database, app, request_id).give_back()
            except DatabaseUnavailable as error:
                fields = {"id": request_id, "app": app, "cause": str(error)}
                log.warning("a call that did not go out may still count", extra={"fields": fields})

        await asyncio.wait([self._loop.run_in_executor(self._thread, give_back)], timeout=_LEDGER_SECONDS)

    async def wake(self, is_draining: Callable[[], bool]) -> None:
        """A chore. One query serves all who wait here, and finds a decision whichever replica took it."""
        waiters = dict(self._waiters)
        decided: dict[str, Approval] = {}
        if waiters and not is_draining():
            ids = list(set().union(*waiters.values()))
            decided = await asyncio.to_thread(approvals.decided_among, self._database, ids)
        for waiter, awaited in waiters.items():
            found = {id: decided[id] for id in awaited if id in decided}
            if not waiter.done() and (found or is_draining()):
                waiter.set_result(found)

    async def count_waiting(self, apps: Iterable[str]) -> None:
        """A chore, for the apps with a policy that asks for approvals."""
        self._counted_apps.update(apps)
        if self._counted_apps:
            waiting = await asyncio.to_thread(approvals.waiting_by_app, self._database)
            for app in self._counted_apps:
                self._metrics.approvals_waiting(app).set(waiting.get(app, 0))

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)

    def _tell(self, claimant: Claimant, claim: Claim, settings: AppSettings, taking: Future[Taken]) -> None:
        if taking.cancelled() or taking.exception():
            return
        app, (clearance, newly_asked) = claimant.app, taking.result()
        for need in newly_asked:
            rule = need.rule
            about = {"id": clearance.approvals[need.key].id, "app": app, "policy": rule.policy, "rule": rule.name}
            self._metrics.approvals(app, rule.policy, rule.name, "asked").inc()
            log.info("approval_asked", extra={"fields": about | {"approval": about["id"], "id": claimant.request_id}})
            if settings.approval_webhook:
                # With no argument and nothing of the user's: a webhook often ends in a chat.
                about |= {"tool": need.tool, "message": need.message, "expires_at": iso(time.time() + claimant.expiry)}
                self._callouts.announce(app, settings.approval_webhook, about)
        for need in claim.needs if clearance.is_granted else ():
            if need.key in clearance.approvals:
                self._metrics.approvals(app, need.rule.policy, need.rule.name, "used").inc()
