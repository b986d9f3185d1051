"""One request, over all its attempts. Events go in and commands come out; a driver does the waiting.

`_run` is the whole story. Each `yield` hands a command to the driver, and comes back with the event that answers it.
"""

import time
from dataclasses import replace

from proxy.dialects.base import Request, StreamFailed
from proxy.dialects.neutral import Delivery, FinalChoice, Reply
from proxy.errors import ProxyError, bad_upstream_reply
from proxy.healing.healer import Healer
from proxy.healing.refusals import Refusal
from proxy.session.attempt import Attempt, NoReply
from proxy.session.call_history import histories_of
from proxy.session.calls import CheckedTurn
from proxy.session.cap import decide_at_cap
from proxy.session.checking import ReplyChecker
from proxy.session.choice import ChoiceState
from proxy.session.commands import (
    Ask,
    Command,
    Data,
    Done,
    Emit,
    Event,
    Fetched,
    Head,
    Read,
    Record,
    Recorded,
    Remember,
    Steps,
    UpstreamLost,
)
from proxy.session.context import RequestContext
from proxy.session.denial import decide_on_denial, denied_calls
from proxy.session.endings import GONE_OUT, RequestEnd
from proxy.session.events import Ended, Origin
from proxy.session.failures import refuses_the_retry, unless_unreadable
from proxy.session.gate import through_gate
from proxy.session.output import OUTCOMES_OF_ERRORS, HeldOutput, MirroredOutput
from proxy.session.prevention import StrictTools, with_rules
from proxy.session.report import outcome_of, report_on, shown_usage
from proxy.session.stats import RequestStats, healing_ended, with_healing

_LIGHT_CHUNK_BYTES = 32 * 1024
_LIGHT_BODY_BYTES = 256 * 1024
_LIGHT_REQUEST_BYTES = 2**20


class Session:
    def __init__(self, context: RequestContext, origin: Origin, strict_tools: StrictTools, healer: Healer) -> None:
        self._context = context
        self._strict_tools = strict_tools
        self._healer = healer
        self._origin = origin
        self._enforces = context.mode == "enforce"
        self._output = HeldOutput() if self._enforces else MirroredOutput()
        self._stats = RequestStats(origin)
        self._attempts: list[Attempt] = []
        self._choices: list[ChoiceState] = []
        self._is_recorded = False
        self._end = RequestEnd.CLIENT_LEFT
        """Unless the session gets to say otherwise."""
        self._steps: Steps[None] | None = self._run()

    def advance(self, event: Event | None = None) -> Command:
        """The next command, given the event that answers the last. Raises ProxyError if the client is to get one."""
        if self._steps is None:
            return Done()
        try:
            return self._steps.send(event)
        except StopIteration:
            return Done()

    def is_heavy(self, event: Event | None) -> bool:
        """Whether to advance on this event may take long enough to keep other requests waiting."""
        if not self._attempts:
            settings = self._context.settings
            is_large = len(self._context.request.original) > _LIGHT_BODY_BYTES
            return settings.strict or (is_large and (settings.inject_rules or self._healer.remembers))
        attempt = self._attempts[-1]
        if isinstance(event, Fetched):
            return True
        if isinstance(event, Data):
            return attempt.stream is not None and len(event.chunk) + attempt.backlog > _LIGHT_CHUNK_BYTES
        # Judging a reply may take the request's history too.
        is_large = attempt.size > _LIGHT_BODY_BYTES or len(attempt.request.original) > _LIGHT_REQUEST_BYTES
        return event is not None and (attempt.is_retry or is_large)

    @property
    def keeps_client_waiting(self) -> bool:
        return self._output.is_waiting

    def keep_alive(self) -> list[Command]:
        """For a client that has heard nothing for a while. These commands need no answer."""
        return list(self._output.keep_alive())

    def close(self) -> Ended:
        """Call this once, however the session ended."""
        self._steps = None
        ended = self._ended(self._end)
        for attempt in self._attempts:
            # Its traceback refers back to the attempt, and the cycle would keep the request in memory.
            attempt.failure = None
        return ended._replace(is_recorded=True) if self._is_recorded else ended

    def _ended(self, end: RequestEnd) -> Ended:
        ended = self._stats.ended(self._attempts, self._choices, end)
        return with_healing(ended, healing_ended(self._origin, self._healer))

    def _run(self) -> Steps[None]:
        try:
            reply = yield from self._ask_first()
            self._context.stored.first_reply = reply
            turns = yield from self._check(ReplyChecker(self._context, reply))
            self._choices = [ChoiceState(self._context, turn) for turn in turns]
            while choice := self._unsettled_choice():
                if denied := denied_calls(choice):
                    choice.decision = yield from decide_on_denial(denied, choice)
                elif choice.may_ask_again and self._retries < choice.max_retries:
                    yield from self._ask_again(choice)
                else:
                    yield from self._give_up(choice)
            yield from self._pass_the_gate()
            delivery = self._delivery()
            yield from self._keep_repairs(delivery)
            yield from self._output.deliver(self._context.request, delivery)
            self._end = RequestEnd.DELIVERED
        except (NoReply, StreamFailed, ProxyError) as failure:
            is_at_cap = isinstance(failure, ProxyError) and failure.code in OUTCOMES_OF_ERRORS
            self._end = RequestEnd.GAVE_UP if is_at_cap else RequestEnd.UPSTREAM_FAILED
            yield from self._leave_no_call_open()
            yield from self._output.fail(unless_unreadable(failure) if self._context.guarded_tools else failure)

    def _pass_the_gate(self) -> Steps[None]:
        """Nothing is delivered but the decisions as they stand after this."""
        decisions = []
        for choice in self._choices:
            if choice.decision and self._enforces:
                choice.decision = through_gate(choice.decision, self._context)
                decisions.append(choice.decision)
        error = next((decision.error for decision in decisions if decision.error), None)

        # A call that a rule could have denied is on disk before the app has it, or the app does not get it.
        if self._context.guarded_tools and self._origin.journal != "off":
            ended = self._ended(RequestEnd.GAVE_UP if error else RequestEnd.DELIVERED)
            calls = [*ended.calls, *ended.later_calls]
            if any(condition.denies for call in calls for item in call.tries for condition in item.conditions):
                self._is_recorded = isinstance((yield Record(calls)), Recorded)
                if not self._is_recorded and any(call.ending in GONE_OUT for call in calls):
                    raise ProxyError(503, "database_unavailable", "toolmend: the call could not be put in the journal")
        if error:
            raise error

    def _keep_repairs(self, delivery: Delivery) -> Steps[None]:
        """A rule that fetches this turn from the provider must see its calls as the app ran them."""
        repairs = self._context.request.repairs_to_keep(delivery.endings[0].calls) if delivery.report else {}
        if repairs and any(entry.tool.reads_history for entry in self._context.registered.tools.values()):
            yield Remember(repairs)

    def _leave_no_call_open(self) -> Steps[None]:
        """A provider that has stored the reply wants a result for each of its calls, though the app gets an error."""
        if self._enforces and self._replies:
            nothing = Delivery(self._replies[:1], [FinalChoice("", [], "stop")], None, {})
            if continuations := self._context.request.continuations_of(nothing):
                yield Remember(continuations)

    def _ask_first(self) -> Steps[Reply]:
        if not self._enforces:
            return (yield from self._ask(self._context.request))
        if self._context.offers_tools or self._context.guarded_tools:
            self._context.request.require_enforceable()
        try:
            return (yield from self._ask_with_prevention())
        except NoReply as refusal:
            return (yield from self._ask_healed(refusal))

    def _ask_with_prevention(self) -> Steps[Reply]:
        request, settings = self._context.request, self._context.settings
        plain = with_rules(request, settings) if self._context.offers_tools else request
        # The strict form's nulls come out again only of calls that may be changed.
        wants_strict = settings.strict and self._context.enforces_all
        strict = self._strict_tools.applied(plain, settings) if wants_strict else plain
        try:
            return (yield from self._open_with(self._healer.first(strict)))
        except NoReply as failure:
            if strict is plain or failure.head.status not in (400, 422):
                raise
        reply = yield from self._open_with(self._healer.first(plain))
        self._strict_tools.refused(plain, settings)
        return reply

    def _ask_healed(self, refusal: NoReply) -> Steps[Reply]:
        """Unless upstream takes the healed request, the client gets the first error."""
        healed = self._healer.second(Refusal(refusal.head.status, refusal.body))
        if healed is None:
            raise refusal
        try:
            return (yield from self._open_with(healed))
        except (NoReply, ProxyError) as failure:
            if self._healer.was_taken:
                raise
            if isinstance(failure, NoReply):
                self._healer.refused_again(Refusal(failure.head.status, failure.body))
        raise refusal

    def _open_with(self, request: Request) -> Steps[Reply]:
        """The first attempt. Re-prompts build on the form of the request that upstream took."""
        reply = yield from self._ask(request)
        self._healer.taken()
        # Calls are judged by the request as it was before any healing.
        if self._healer.given is not self._context.request:
            self._context = replace(self._context, request=self._healer.given)
        self._output.first_reply_read(self._attempts[-1])
        return reply

    def _ask_again(self, choice: ChoiceState) -> Steps[None]:
        request = yield from choice.next_request()
        retry_model = self._context.settings.retry_model
        if retry_model and self._retries == choice.max_retries:
            request = request.replacing(model=retry_model)
        try:
            reply = yield from self._ask(self._healer.later(request), is_retry=True)
        except (NoReply, StreamFailed, ProxyError) as failure:
            to_retry_model = request.model != self._origin.model
            if not refuses_the_retry(failure, to_retry_model=to_retry_model) and not choice.has_fallback:
                raise
            yield from self._give_up(choice)
            return
        turns = yield from self._check(ReplyChecker(self._context, reply, True, choice.latest.is_doubted))
        yield from choice.take(turns[0])

    def _ask(self, request: Request, *, is_retry: bool = False) -> Steps[Reply]:
        attempt, output = Attempt(request, is_retry=is_retry), self._output
        self._attempts.append(attempt)
        output.attempt_asked(attempt)
        event = yield Ask(request)
        if isinstance(event, Head):
            if 200 <= event.status < 300:
                self._healer.taken()
            attempt.begin(event, self._context.new_scanner)
            yield from output.attempt_began(attempt)
            event = yield Read()
        relayed = b""
        while isinstance(event, Data):
            relayed = output.to_emit(event.chunk, attempt.feed(event.chunk))
            if attempt.is_over and not output.reads_to_the_end:
                break
            event, relayed = (yield Read(relayed)), b""
        if isinstance(event, UpstreamLost):
            attempt.fail(event.error)
            raise event.error
        if relayed := relayed + output.to_emit(b"", attempt.end()):
            yield Emit(relayed)
        yield from output.attempt_ended()
        return self._healer.restored(attempt.read_reply())

    def _check(self, checker: ReplyChecker) -> Steps[list[CheckedTurn]]:
        began = time.perf_counter()
        if not checker.is_retry:
            self._stats.checks_began = began
        turns = yield from checker.check()
        self._stats.check_seconds += time.perf_counter() - began
        return turns

    def _give_up(self, choice: ChoiceState) -> Steps[None]:
        if choice.words:
            choice.end_in_words(choice.words)
            return
        if all(reply.call_error and reply.call_error.presumed for reply in self._replies):
            raise bad_upstream_reply("the stream ended before the reply did")
        choice.decision = yield from decide_at_cap(choice)

    def _unsettled_choice(self) -> ChoiceState | None:
        """The choices take turns."""
        unsettled = [choice for choice in self._choices if choice.decision is None]
        return min(unsettled, key=lambda choice: choice.retries, default=None)

    @property
    def _retries(self) -> int:
        """The cap counts requests, so the choices share it."""
        return sum(choice.retries for choice in self._choices)

    @property
    def _replies(self) -> list[Reply]:
        return [attempt.reply for attempt in self._attempts if attempt.reply]

    @property
    def _kept_replies(self) -> list[Reply]:
        discarded = [turn for choice in self._choices for turn in choice.discarded]
        return [reply for reply in self._replies if not any(turn is reply.turns[0] for turn in discarded)]

    def _delivery(self) -> Delivery:
        usages = [reply.usage for reply in self._replies if reply.usage]
        histories = [history for choice in self._choices for history in histories_of(choice, choice.decision)]
        finals = [choice.decision.final for choice in self._choices if choice.decision]
        report = report_on(histories, self._retries + 1, usages, self._healer.applied)
        kept = self._kept_replies
        usage = shown_usage(usages, kept[-1].usage, self._context.settings)
        return Delivery(kept, finals, usage, report, outcome_of(histories))
