"""Signed requests to an owner's own services: a policy's checks, and the word that an approval waits."""

import asyncio
from contextlib import closing
from typing import Any

from proxy.core.policy.checks import MAX_ANSWER_BYTES, Answer, Question, read_answer
from proxy.errors import ProxyError
from proxy.http.upstream import Upstream
from proxy.ledger.secrets import stored_secret
from proxy.observe.logs import log
from proxy.observe.metrics import Metrics
from proxy.signing import signed_headers
from tool_registry.errors import DatabaseUnavailable
from tool_registry.storage.database import Database
from tool_registry.values import dump

_WEBHOOK_SECONDS = 10
_PAUSES_BEFORE_WEBHOOKS = (0, 2, 10, 60)


class Callouts:
    def __init__(self, upstream: Upstream, database: Database, metrics: Metrics) -> None:
        self.secret: str | None = None
        """The one that a setting gives, for all apps."""
        self._upstream = upstream
        self._database = database
        self._metrics = metrics
        self._stored: dict[str, str] = {}
        self._announcing: set[asyncio.Task[None]] = set()

    async def ask(self, app: str, question: Question, body: bytes) -> Answer:
        try:
            answer = read_answer(*await self._post(app, question.check.url, body, question.check.timeout))
        except _Failed as failure:
            answer = Answer(None, str(failure))
        rule, result = question.rule, {True: "ok", False: "failed", None: "unavailable"}[answer.ok]
        self._metrics.service_checks(app, rule.policy, rule.name, result).inc()
        if answer.ok is None:
            fields = {"app": app, "policy": rule.policy, "check": rule.name, "cause": answer.message}
            log.warning("a check is unavailable", extra={"fields": fields})
        return answer

    def announce(self, app: str, url: str, approval: dict[str, Any]) -> None:
        """In the background. The approval waits whether or not anybody hears of it."""
        task = asyncio.create_task(self._announce(app, url, approval))
        self._announcing.add(task)
        task.add_done_callback(self._announcing.discard)

    async def close(self) -> None:
        if self._announcing:
            _, unfinished = await asyncio.wait(self._announcing, timeout=1)
            for task in unfinished:
                task.cancel()

    async def _announce(self, app: str, url: str, approval: dict[str, Any]) -> None:
        body = dump({"type": "approval.waiting", "data": approval}).encode()
        for pause in _PAUSES_BEFORE_WEBHOOKS:
            await asyncio.sleep(pause)
            try:
                status, _ = await self._post(app, url, body, _WEBHOOK_SECONDS, approval["id"])
                cause = None if 200 <= status < 300 else f"it answered with status {status}"
            except _Failed as failure:
                cause = str(failure)
            self._metrics.approval_webhooks(app, "failed" if cause else "sent").inc()
            if cause is None:
                return
            log.warning("a webhook failed", extra={"fields": {"app": app, "approval": approval["id"], "cause": cause}})

    async def _post(
        self, app: str, url: str, body: bytes, seconds: float, message_id: str | None = None
    ) -> tuple[int, bytes]:
        """No cause names the address, since the app is told it."""
        try:
            if not self.secret and app not in self._stored:
                self._stored[app] = await asyncio.to_thread(stored_secret, self._database, app)
            headers = signed_headers(body, self.secret or self._stored[app], message_id)
            async with asyncio.timeout(seconds):
                with closing(await self._upstream.send("POST", url, headers, body, seconds + 1)) as response:
                    said = b""
                    while len(said) <= MAX_ANSWER_BYTES and (chunk := await response.read()):
                        said += chunk
                    return response.status, said
        except TimeoutError:
            raise _Failed(f"it did not answer within {seconds:g} s") from None
        except ProxyError as error:
            raise _Failed("it can't be reached" if error.code == "upstream_unreachable" else "it broke off") from None
        except DatabaseUnavailable:
            raise _Failed("the database, which has the signing secret, is unavailable") from None


class _Failed(Exception):
    pass
