"""The loop: ask, check, decide, and ask again or deliver."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from proxy.core.decide.claims import stands_as_judged
from proxy.core.decide.decide import conclude, decide
from proxy.core.decide.decisions import GONE_OUT, AskAgain, Clear, Ending, Final, GiveUp
from proxy.core.decide.outcomes import call_ends
from proxy.core.decide.retries import with_retry
from proxy.core.feedback.reprompt import Told
from proxy.core.model.checked import CheckedTurn
from proxy.core.model.choice import Choice
from proxy.core.model.claims import Approvals, Claim, Clearance
from proxy.core.model.context import Context
from proxy.core.model.reply import FinalChoice, Reply
from proxy.core.policy.checks import note_answer, questions_about
from proxy.core.policy.history import HistoryNeeded
from proxy.dialects.base import Request, StreamFailed
from proxy.dialects.delivery import Delivery
from proxy.dialects.dialect import Dialect
from proxy.dialects.envelope import object_at, text_at
from proxy.errors import ProxyError, bad_upstream_reply
from proxy.executor.steps import in_steps
from proxy.healing.healer import Healer
from proxy.records import Origin, RequestRecord
from proxy.session.asking import Asker
from proxy.session.attempt import NoReply
from proxy.session.host import QUICK_REQUEST_BYTES, Host
from proxy.session.output import Output
from proxy.session.report import report_on, shown_usage
from proxy.session.shortcut import Begun
from proxy.session.stored_history import fetch_history

T = TypeVar("T")

_QUICK_REPLY_BYTES = 256 * 1024


@dataclass(slots=True)
class _Course:
    """How far one choice has come. `request` holds its re-prompts so far."""

    choice: Choice
    request: Request
    decision: Final | None = None
    retries: int = 0
    told: tuple[Told, ...] = ()


class Session:
    def __init__(
        self,
        host: Host,
        dialect: Dialect,
        request: Request,
        context: Context,
        healer: Healer,
        origin: Origin,
        begun: Begun | None = None,
    ) -> None:
        self._host = host
        self._dialect = dialect
        self._request = request
        self._context = context
        self._healer = healer
        self._output = Output(host, is_mirror=context.mode != "enforce")
        self._asker = Asker(host, dialect, context, healer, self._output, begun)
        self._record = RequestRecord(origin, began=begun.began if begun else time.perf_counter())
        self._courses: list[_Course] = []
        self._has_claims = False
        """Whether limits or approvals may have been taken for calls that have not gone out."""
        self._may_have_waited = False
        self._is_large = len(request.original) > QUICK_REQUEST_BYTES

    async def run(self) -> None:
        """Raises ProxyError for an error that is toolmend's to word."""
        lost_as: Ending | None = "client-left"  # unless we get to say otherwise
        try:
            reply = await self._asker.ask_first(self._request)
            self._request = self._healer.given
            self._context.prompt.strict_tools = self._request.strict_tools
            self._courses = [_Course(Choice.of(turn), self._request) for turn in await self._check(reply)]
            error = await self._settle()
            self._note_calls(with_error=error is not None)
            if self._context.guarded_tools:
                await self._journal_first()
            if not error and not self._output.is_mirror:
                await self._deliver()
        except (NoReply, StreamFailed, ProxyError) as failure:
            lost_as = "upstream-failed"
            await self._fail(failure)
            # Its frames refer back to it, and that cycle would keep the request in memory.
            failure.__traceback__ = failure.__context__ = None
        else:
            lost_as = None
            if error:
                await self._fail(error)
        finally:
            self._record.lost_as = lost_as
            if lost_as:
                self._note_calls(with_error=True)
                for end in self._record.ends:
                    if end.ending not in ("observed", "left-as-text"):
                        end.ending = lost_as
            self._note_attempts()
            self._host.report(self._record)
            await self._give_back()

    async def _settle(self) -> ProxyError | None:
        """Until each choice has its decision. They take turns, and share the cap, since that counts requests."""
        waiting, retries, error = list(self._courses), 0, None
        while waiting:
            course = waiting.pop(0)
            decision = await self._think(decide, course.choice, self._context, retries)
            if isinstance(decision, AskAgain):
                retries += 1
                if await self._ask_again(course, decision):
                    waiting.append(course)
                    continue
                decision = await self._think(decide, course.choice, self._context, retries, False)
            if isinstance(decision, Clear):
                decision = await self._clear(course.choice, decision)
            assert isinstance(decision, Final)

            is_given_up = isinstance(decision, GiveUp)
            if is_given_up and all(reply.call_error and reply.call_error.presumed for reply in self._asker.replies):
                raise bad_upstream_reply("the stream ended before the reply did")
            course.decision = decision
            if isinstance(decision.reply, ProxyError):
                error = error or decision.reply
                if is_given_up:
                    break

        # While one choice waited for a person, the verdicts on the others grew old too.
        if self._may_have_waited and len(self._courses) > 1 and not error:
            going = [course.decision for course in self._courses if course.decision and course.decision.delivered]
            if going and not await self._stands(going):
                message = "policy: the rules or the time changed while the reply awaited approval; ask again"
                return ProxyError(422, "tool_call_held", message, final=True)
        return error

    async def _ask_again(self, course: _Course, decision: AskAgain) -> bool:
        """False if that failed, and the app is better served by what there is than by upstream's error."""
        turn, text, results, note, told = decision.reprompt
        course.request = await self._host.aside(course.request.followed_by, turn, text, results, note)
        course.retries += 1
        course.told += tuple(told)

        request, retry_model = course.request, self._host.settings.retry_model
        if retry_model and decision.is_last:
            request = request.for_model(retry_model)
        try:
            reply = await self._asker.ask_again(request)
        except (NoReply, StreamFailed, ProxyError) as failure:
            # An error about something that toolmend put into the request is no use to the app.
            status = failure.status if isinstance(failure, NoReply) else 0
            is_our_doing = 400 <= status < 500 if request.model != self._request.model else status in (400, 413)
            if is_our_doing or course.choice.text_reply or course.choice.latest.answer:
                return False
            raise
        retry = (await self._check(reply, course.choice.latest))[0]
        # By itself, since a function that needs more time starts over, and validators are to run once.
        course.choice = await self._think(with_retry, course.choice, retry, self._context)
        return True

    async def _check(self, reply: Reply, asked_about: CheckedTurn | None = None) -> list[CheckedTurn]:
        began, record = time.perf_counter(), self._record
        record.checks_began = record.checks_began or began
        self._is_large = self._is_large or self._asker.attempts[-1].size > _QUICK_REPLY_BYTES
        turns = await self._think(self._host.checker.check, reply, self._context, asked_about)
        record.check_seconds += time.perf_counter() - began
        if self._context.registered and (questions := questions_about(turns)):
            self._output.is_waiting = True
            answers = await self._host.ask_checks(questions, self._context, len(self._asker.replies))
            for question, answer in zip(questions, answers, strict=True):
                note_answer(question, answer)
        return turns

    async def _clear(self, choice: Choice, asked: Clear) -> Final:
        self._output.is_waiting = True
        # A mirror's calls have already gone out.
        self._has_claims = not self._output.is_mirror
        try:
            clearance = await self._clearance_for(asked)
        except ProxyError:
            if any(need.is_enforced for need in asked.claim.needs):
                raise
            # A limit in shadow stops nothing, even when it can't be read.
            asked, clearance = Clear(Claim([]), asked.if_granted), Clearance([], {})
        self._may_have_waited |= bool(clearance.approvals)
        # It notes the clearance on the calls, so it must not start over.
        return conclude(choice, self._context, asked, clearance)

    async def _clearance_for(self, asked: Clear) -> Clearance:
        """After a wait for a person, nothing is taken unless the verdict on the calls still stands."""
        host, claim = self._host, asked.claim
        decided: Approvals = {}
        while True:
            clearance = await host.clear(claim, decided)
            if not (clearance.may_yet_be_granted and (latest := await host.decisions_on(claim, clearance))):
                return clearance
            if not await self._stands([asked.if_granted]):
                return clearance.with_refusals_among(latest)
            decided = {**decided, **latest}

    async def _stands(self, decisions: list[Final]) -> bool:
        if not await self._host.has_the_same_tools():
            return False
        for decision in decisions:
            if not await self._think(stands_as_judged, decision.delivered, self._context):
                return False
        return True

    async def _give_back(self) -> None:
        if self._has_claims:
            self._has_claims = False
            await self._host.give_back()

    async def _think(self, function: Callable[..., T], *arguments: Any) -> T:
        """Runs a function of the core, and gets it what it turns out to need: more time, or the stored history."""
        host = self._host
        try:
            return await in_steps(host.run_slow, function, *arguments, aside=host.aside if self._is_large else None)
        except HistoryNeeded:
            self._context.stored_history = await fetch_history(host, self._request, self._asker.replies[0])
        return await self._think(function, *arguments)

    async def _journal_first(self) -> None:
        """A call that a rule could have stopped is on disk before the app has it, or the app does not get it."""
        record = self._record
        tries = [item for end in record.ends for item in end.tries]
        rules = [rule for item in tries for rule in item.conditions]
        if record.origin.journal == "off" or not any(rule.denies or rule.asks_approval for rule in rules):
            return
        self._note_attempts()
        record.is_journalled = await self._host.journal_now(record)
        if not record.is_journalled and any(end.ending in GONE_OUT for end in record.ends):
            raise ProxyError(503, "database_unavailable", "toolmend: the call could not be put in the journal")

    async def _deliver(self) -> None:
        host, request, kept = self._host, self._request, self._asker.replies
        usages = [reply.usage for reply in kept if reply.usage]
        # An app that has not asked for usage may not be ready for its chunk, which has no choices.
        if usages and not kept[0].usage and request.asking_for_usage() is not request:
            usages = []
        finals, retries = [], 0
        for course in self._courses:
            assert course.decision and isinstance(course.decision.reply, FinalChoice)
            finals.append(course.decision.reply)
            retries += course.retries
            for turn in course.decision.discarded:
                kept = [reply for reply in kept if reply.turns[0] is not turn]
        outcome, report = report_on(self._record.ends, retries + 1, usages, self._healer.applied)
        usage = shown_usage(usages, kept[-1].usage, self._dialect.usage, host.settings)
        delivery = Delivery(kept, finals, usage, report, outcome)

        data = await host.aside_if(self._is_large, self._output.ending_for, request, delivery)
        continuations = request.continuations_of(delivery)
        # A rule that fetches this turn from the provider must see its calls as the app ran them.
        repairs = request.repairs_to_keep(finals[0].calls) if report else None
        if repairs and self._context.registered.reads_history:
            continuations |= repairs
        # The next request may reach another replica the moment that the client has this reply.
        if continuations:
            await host.remember(continuations)
        # From here on the app may have the calls, however the connection ends.
        self._has_claims = False
        await self._output.deliver(data, delivery)

    async def _fail(self, failure: NoReply | StreamFailed | ProxyError) -> None:
        # First, since the app may send the request again the moment that it has the error.
        await self._give_back()
        # A provider that has stored the reply wants a result for each of its calls, though the app gets an error.
        if self._asker.replies and not self._output.is_mirror:
            nothing = Delivery(self._asker.replies[:1], [FinalChoice("", [], "stop")], None, {})
            if continuations := self._request.continuations_of(nothing):
                await self._host.remember(continuations)
        # A success that is no reply of this API may hold a call in another's form.
        if self._context.guarded_tools and isinstance(failure, NoReply) and 200 <= failure.status < 300:
            cause = text_at(object_at(failure.error(), "error"), "message")
            failure = bad_upstream_reply(
                cause or "answered with something that is no reply, and so can't be held to a policy"
            )
        await self._output.fail(failure)

    def _note_calls(self, *, with_error: bool) -> None:
        """With an error no call goes out, whatever was decided for its own choice."""
        self._record.ends = ends = []
        self._record.turns = [checked.turn for course in self._courses[:1] for checked in course.choice.turns]
        for position, course in enumerate(self._courses):
            decision = course.decision
            if decision is None or (with_error and isinstance(decision.reply, FinalChoice)):
                decision = GiveUp(FinalChoice("", [], "stop"), "cap")
            for end in call_ends(course.choice, decision, course.retries, course.told):
                end.choice = position
                ends.append(end)

    def _note_attempts(self) -> None:
        record = self._record
        record.attempts = [attempt.record(record.origin.model) for attempt in self._asker.attempts]
        record.healing = self._healer.record()
        record.seconds = time.perf_counter() - record.began
