"""Sends a checked request's attempts upstream, in a form that upstream takes."""

import re
from functools import partial

from proxy.core.check.leaked import new_scanner
from proxy.core.model.context import Context
from proxy.core.model.names import Aliases
from proxy.core.model.reply import Reply
from proxy.dialects.base import Request, StreamFailed
from proxy.dialects.dialect import Dialect
from proxy.errors import ProxyError
from proxy.healing.healer import Healer
from proxy.healing.refusals import STATUSES, Refusal
from proxy.session.attempt import Attempt, NoReply
from proxy.session.host import QUICK_REQUEST_BYTES, Host
from proxy.session.output import Output
from proxy.session.prevention import with_rules
from proxy.session.shortcut import Begun

_QUICK_CHUNK_BYTES = 32 * 1024
_QUICK_BODY_BYTES = 256 * 1024
_NAMES_THE_USAGE_OPTION = re.compile(rb"stream_options|include_usage").search


class Asker:
    """Each way of asking raises NoReply, StreamFailed or ProxyError if it brings no reply."""

    def __init__(
        self, host: Host, dialect: Dialect, context: Context, healer: Healer, output: Output, begun: Begun | None
    ) -> None:
        self.attempts: list[Attempt] = []
        self.replies: list[Reply] = []
        self._host = host
        self._dialect = dialect
        self._context = context
        self._healer = healer
        self._output = output
        self._begun = begun

    async def ask_first(self, request: Request) -> Reply:
        """Afterwards `healer.given` is the request, before any healing, that re-prompts build on."""
        host, context, healer, settings = self._host, self._context, self._healer, self._host.settings
        if self._output.is_mirror:
            return await self._ask(request)
        if context.offers_tools or context.guarded_tools:
            request = request.enforceable()

        if context.offers_tools:
            healer.checked |= {"form", "arguments", "choice"}
        if context.answer_form and context.terms_of_answer(context.answer_form).mode == "enforce":
            healer.checked.add("answer")

        is_large = len(request.original) > _QUICK_BODY_BYTES
        if settings.inject_rules and context.offers_tools:
            request = await host.aside_if(is_large, with_rules, request, settings)
        strict = request
        # The strict form's nulls come out again only of calls that may be changed.
        if settings.strict and all(
            context.terms_of(tool).mode == "enforce" for tool in context.offered.by_name.values()
        ):
            strict = await host.aside(host.strict_tools.applied, request, settings)

        try:
            try:
                return await self._ask(await self._begin(strict))
            except NoReply as failure:
                if strict is request or failure.status not in (400, 422) or not healer.is_waiting:
                    raise
            reply = await self._ask(await self._begin(request))
            host.strict_tools.refused(request, settings)
            return reply
        except NoReply as refusal:
            return await self._ask_healed(refusal, is_retry=False)

    async def ask_again(self, request: Request) -> Reply:
        # A re-prompt is toolmend's own request, so it may ask what it costs.
        metered = request.asking_for_usage()
        try:
            try:
                return await self._ask(await self._begin(metered), is_retry=True)
            except NoReply as failure:
                if metered is request or not _NAMES_THE_USAGE_OPTION(failure.body):
                    raise
            return await self._ask(await self._begin(request), is_retry=True)
        except NoReply as refusal:
            return await self._ask_healed(refusal, is_retry=True)

    async def _begin(self, request: Request) -> Request:
        return await self._host.aside_if(self._healer.remembers, self._healer.begin, request)

    async def _ask_healed(self, first: NoReply, *, is_retry: bool) -> Reply:
        """Unless upstream takes a healed request, the first error stands."""
        healer, refusal = self._healer, first
        while healer.is_waiting and refusal.status in STATUSES:
            healed = await self._host.aside(healer.after, Refusal(refusal.status, refusal.body))
            if healed is None:
                break
            try:
                return await self._ask(healed, is_retry=is_retry)
            except (NoReply, ProxyError) as failure:
                if not healer.is_waiting:
                    raise
                if isinstance(failure, ProxyError):
                    break
                refusal = failure
        raise first

    async def _ask(self, request: Request, *, is_retry: bool = False) -> Reply:
        outcome = await self._attempt(request, is_retry)
        return outcome if isinstance(outcome, Reply) else await self._ask(outcome, is_retry=is_retry)

    async def _attempt(self, request: Request, is_retry: bool) -> Reply | Request:
        """Gives the request to send instead, if upstream took this one and left a part of it out."""
        host, output, attempt = self._host, self._output, Attempt(self._dialect, request, is_retry=is_retry)
        self.attempts.append(attempt)
        output.is_waiting = is_retry
        response = None
        try:
            begun, self._begun = self._begun, None
            if begun:
                attempt.began = begun.began
            response = begun.resumed() if begun else await host.send(request)
            if 200 <= response.status < 300:
                read = self._dialect.silent_refusal
                logged = read(request, response.headers) if read else None
                if logged and (healed := await host.aside(self._healer.after_silence, logged)):
                    return healed
                self._note_taken()
            attempt.begin(response.status, response.headers, partial(new_scanner, self._context))
            await output.attempt_began(attempt)

            # The first attempt's text goes on as it comes. In shadow mode all of upstream's bytes do.
            is_mirror, write = output.is_mirror, host.client.write
            while (is_mirror or not attempt.is_over) and (chunk := await response.read()):
                if len(chunk) + attempt.backlog > _QUICK_CHUNK_BYTES:
                    released = await host.aside(attempt.feed, chunk)
                else:
                    released = attempt.feed(chunk)
                if is_mirror:
                    await write(chunk)
                elif released and not is_retry:
                    await write(released)
            response.close()

            is_large = attempt.size > _QUICK_BODY_BYTES or len(request.original) > QUICK_REQUEST_BYTES
            released = await host.aside_if(is_large, attempt.end)
            if is_mirror:
                await output.finish(b"")
            elif released and not is_retry:
                await write(released)
            reply = await host.aside_if(is_large, attempt.read_reply)
        except (NoReply, StreamFailed, ProxyError) as failure:
            attempt.blame(failure)
            raise
        finally:
            if response:
                response.close()

        # Also where upstream's error was about the model's call.
        self._note_taken()
        if not is_retry:
            output.first_reply_read(attempt)
        if (sent := self._healer.sent) and sent.aliases:
            _restore_names(reply, sent.aliases)
        self.replies.append(reply)
        return reply

    def _note_taken(self) -> None:
        healer = self._healer
        if healer.is_waiting and (sent := healer.sent):
            self._context.went_up(frozenset(row.loosens for row in sent.applied if row.loosens), sent.aliases)
        healer.taken()


def _restore_names(reply: Reply, aliases: Aliases) -> None:
    """Before any check, so that it also holds for a tool that is not enforced."""
    for turn in reply.turns:
        for call in turn.calls:
            call.namespace, call.name = aliases.get((call.namespace, call.name), (call.namespace, call.name))
