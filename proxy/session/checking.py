"""Takes each turn of a reply to its calls, native or leaked, each with its verdict."""

from dataclasses import dataclass, replace

from proxy.dialects.neutral import Reply, Turn, UpstreamCallError, new_id
from proxy.dialects.offers import OfferedTool
from proxy.dialects.usage import output_tokens
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import CUT_OFF, MAX_CALLS, TOO_MANY, Call
from proxy.session.agent import for_agent
from proxy.session.answers import check_answer_of, has_gone_out, owes_an_answer
from proxy.session.call_limit import within_call_limit
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps
from proxy.session.context import RequestContext
from proxy.session.gate import with_unchecked_rejected
from proxy.session.history_checks import turn_in_conversation
from proxy.session.leaked import as_leaked, find_leak, is_copied, leak_in_turn
from proxy.session.repeated_ids import with_unused_ids
from proxy.session.stalls import first_turn_without_calls
from proxy.session.verdicts import check_calls


@dataclass(frozen=True, slots=True)
class ReplyChecker:
    context: RequestContext
    reply: Reply
    is_retry: bool = False
    was_asked_about_markup: bool = False

    def check(self) -> Steps[list[CheckedTurn]]:
        turns = []
        for turn in self.reply.turns:
            checked = yield from self._check_turn(turn)
            checked = with_unchecked_rejected(checked, self.context)
            turns.append((yield from turn_in_conversation(checked, self.context)))
        return turns

    def _check_turn(self, turn: Turn) -> Steps[CheckedTurn]:
        context = self.context
        leak = None if turn.calls else (yield from leak_in_turn(turn, context))
        if context.answer_form and not (leak or self.reply.call_error) and owes_an_answer(turn, context):
            return (yield from self._check_answer(turn, context.answer_form))
        checked = yield from self._check_calls(leak.calls if leak else turn.calls)
        if not checked:
            return self._without_calls(turn)
        found = self._with_calls(turn, checked)
        if leak:
            found = yield from as_leaked(found, leak, context, was_asked=self.was_asked_about_markup)
        if context.is_for_agent:
            return replace(found, calls=for_agent(found.calls, context))
        return found

    def _without_calls(self, turn: Turn) -> CheckedTurn:
        if self.is_retry:
            return CheckedTurn(turn, turn.text or turn.refusal, [])
        return first_turn_without_calls(turn, self.reply, self.context)

    def _with_calls(self, turn: Turn, checked: list[CheckedCall]) -> CheckedTurn:
        *earlier, last = checked
        hit_limit = not last.call.opaque and self._is_at_limit(turn)
        if hit_limit or _may_be_cut_at_once(last, turn):
            last = _as_cut_off(last)
        calls = within_call_limit(with_unused_ids([*earlier, last], self.context), self.context)
        return CheckedTurn(turn, turn.text, calls, hit_limit)

    def _check_answer(self, turn: Turn, form: OfferedTool) -> Steps[CheckedTurn]:
        # Nothing of a retry has gone to the client, however it streamed.
        is_held = self.is_retry or not has_gone_out(turn)
        return check_answer_of(turn, form, self.context, hit_limit=self._is_at_limit(turn), is_held=is_held)

    def _check_calls(self, calls: list[Call]) -> Steps[list[CheckedCall]]:
        calls, error = yield from self._with_refused_calls(calls)
        if len(calls) > MAX_CALLS:
            error = UpstreamCallError(fault=TOO_MANY)
        if error and (not calls or error.fault.kind == "range"):
            calls = [_stand_in(calls, error)]
        checked = yield from check_calls(calls, self.context, is_retry=self.is_retry)
        return self._disowned(checked, error) if error else checked

    def _disowned(self, checked: list[CheckedCall], error: UpstreamCallError) -> list[CheckedCall]:
        """The provider's word counts where we find nothing wrong, or would leave that to an agent."""
        if self.context.is_for_agent or all(item.passes for item in checked):
            return [item if item.call.fault else item.with_fault(error.fault) for item in checked]
        return checked

    def _with_refused_calls(self, calls: list[Call]) -> Steps[tuple[list[Call], UpstreamCallError | None]]:
        """A provider's error may quote the whole of what the model wrote, and that may have one reading."""
        error = self.reply.call_error
        if calls or error is None or not error.whole:
            return calls, error
        bare = self.context.settings.recover_calls != "markup"
        leak = yield from find_leak(error.generation, self.context, bare=bare)
        if leak and leak.is_alone and not leak.is_fenced and not (yield from is_copied(leak, self.context)):
            return leak.calls, None
        return [], error

    def _is_at_limit(self, turn: Turn) -> bool:
        if turn.finish == "limit":
            return True
        # Some servers close the JSON that the limit cut, and report an ordinary finish.
        limit = self.context.request.token_limit
        return limit is not None and output_tokens(self.reply.usage) >= limit * len(self.reply.turns)


def _may_be_cut_at_once(item: CheckedCall, turn: Turn) -> bool:
    """No arguments at all mean `{}` only in a reply that came to a proper end."""
    ended_properly = turn.finish in ("stop", "calls") and turn.finish_was_stated
    if ended_properly or item.call.opaque or item.stands_for_reply:
        return False
    return item.call.arguments.strip() in ("", "null")


def _stand_in(calls: list[Call], error: UpstreamCallError) -> Call:
    """One call that bears the fault of the whole reply."""
    fault = error.fault._replace(sent=excerpt(error.generation, 300) or None)
    return Call(calls[-1].name if calls else "", "", new_id(), fault=fault)


def _as_cut_off(item: CheckedCall) -> CheckedCall:
    if any(fault.code == CUT_OFF.code for fault in item.verdict.faults):
        return item
    # What is there is denied whatever was to follow, and a retry must not bring less.
    faults = [CUT_OFF, *(fault for fault in item.verdict.faults if fault.denies and not fault.cause)]
    verdict = replace(item.verdict, arguments=item.call.arguments, faults=faults, mended=None, is_faithful=False)
    return replace(item, verdict=verdict)
