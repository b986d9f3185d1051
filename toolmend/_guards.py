"""A policy's checks, limits and approvals, in the user's own process."""

import inspect
import json
import threading
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from ssl import SSLContext
from typing import TYPE_CHECKING, Any

import httpx

from proxy.core.dry_run import DryRun
from proxy.core.model.claims import Approval as Standing
from proxy.core.model.claims import Approvals, Claim, Clearance, Need
from proxy.core.model.context import Context
from proxy.core.policy.checks import MAX_ANSWER_BYTES, Answer, Question, read_answer
from proxy.observe.logs import log
from proxy.signing import checked_secret, signed_headers
from tool_registry.catalog import Catalog
from tool_registry.policy import Check, Limit

if TYPE_CHECKING:
    from tool_registry.storage.database import Database

_PRUNE_SECONDS = 3600


@dataclass(frozen=True)
class Approval:
    """A call that broke a rule with `on_fail: approve`."""

    tool: str
    arguments: dict[str, Any]
    arguments_json: str
    caller: dict[str, Any] | None
    rule: str
    message: str
    detail: str
    """The values that have no source, or why the rule could not be evaluated."""
    last_words: str
    """The user's."""


Approve = Callable[[Approval], bool | Awaitable[bool | None] | None]


class Guards:
    """What one `wrap` or `Checker` was given for them."""

    def __init__(self, tools: Catalog, approve: Approve | None, database: str | None, secret: str | None) -> None:
        tests = [rule.test for entry in tools.tools.values() for rule in entry.tool.conditions]
        has_limits = any(isinstance(test, Limit) for test in tests)
        if has_limits and database is None:
            raise ValueError('a policy has limits, which outlast a process; give database="sqlite:///FILE"')
        if any(isinstance(test, Check) for test in tests) and secret is None:
            raise ValueError("a policy has checks, whose requests are signed; give signing_secret")
        self.approve = approve
        self.secret = secret and checked_secret(secret)
        self.database = _opened(database) if database and has_limits else None
        self.pruned_at = 0.0


class Errand:
    """One request's dealings with them. Its methods block."""

    def __init__(self, guards: Guards, request_id: str | None = None) -> None:
        self._guards = guards
        self._id = request_id or uuid.uuid4().hex[:24]
        # A thread that takes may outlive the task that started it.
        self._lock = threading.Lock()
        self._has_given_back = False

    def ask(self, question: Question, context: Context, attempt: int = 1) -> Answer:
        check, body = question.check, question.body(context, app="default", request_id=self._id, attempt=attempt)
        deadline, said = time.monotonic() + check.timeout, b""
        headers = signed_headers(body, self._guards.secret or "")
        try:
            # Not on the SDK's client, whose credentials are for the provider.
            with httpx.stream(
                "POST", check.url, content=body, headers=headers, timeout=check.timeout, verify=_certificates()
            ) as response:
                for chunk in response.iter_raw():
                    said += chunk
                    if len(said) > MAX_ANSWER_BYTES or time.monotonic() > deadline:
                        break
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
            answer = read_answer(response.status_code, said)
        except httpx.TimeoutException:
            answer = Answer(None, f"it did not answer within {check.timeout:g} s")
        except (httpx.HTTPError, httpx.InvalidURL):
            answer = Answer(None, "it can't be reached")
        if answer.ok is None:
            log.warning(
                "the check %s of %s is unavailable: %s", question.rule.name, question.rule.policy, answer.message
            )
        return answer

    def clear(self, claim: Claim, decided: Approvals) -> Clearance:
        """Raises DatabaseUnavailable."""
        database = self._guards.database
        if database is None or not claim.charges:
            return DryRun().clear(claim, decided)

        from proxy.ledger.ledger import Claimant, prune

        if time.time() > self._guards.pruned_at + _PRUNE_SECONDS:
            self._guards.pruned_at = time.time()
            prune(database, None)
        with self._lock:
            assert not self._has_given_back
            return Claimant(database, "default", self._id).take(claim, decided).clearance

    def decisions_on(self, claim: Claim, clearance: Clearance) -> Approvals:
        """For a callback that is not awaited."""
        return decision_of(*self.put_to_the_callback(claim, clearance))

    def put_to_the_callback(self, claim: Claim, clearance: Clearance) -> tuple[Need, Any]:
        """The first need that waits, and what the callback returns for it."""
        need = next(need for need in clearance.to_approve if clearance.status_of(need) == "waiting")
        if self._guards.approve is None:
            return need, None
        arguments, caller = json.loads(need.arguments), json.loads(claim.caller)
        asked = Approval(
            need.tool, arguments, need.arguments, caller, need.rule.name, need.message, need.detail, claim.last_words
        )
        return need, self._guards.approve(asked)

    def give_back(self) -> None:
        if self._guards.database:
            from proxy.ledger.ledger import Claimant

            with self._lock:
                self._has_given_back = True
                Claimant(self._guards.database, "default", self._id).give_back()


def decision_of(need: Need, answer: Any) -> Approvals:
    if inspect.iscoroutine(answer):
        answer.close()
    if answer is not None and not isinstance(answer, bool):
        raise TypeError(f"approve must return True, False or None, and returned {type(answer).__name__}")
    return {} if answer is None else {need.key: Standing("approved" if answer else "refused")}


@cache
def _opened(address: str) -> "Database":
    """Once, since some programs wrap a client anew for each request."""
    from tool_registry.storage.database import Database

    database = Database(address)
    database.migrate()
    return database


@cache
def _certificates() -> SSLContext:
    return httpx.create_ssl_context()
