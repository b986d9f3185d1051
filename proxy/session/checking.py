"""Takes each turn of a reply to its calls, native or leaked, each with its verdict."""

from dataclasses import dataclass, replace

from proxy.dialects.neutral import Reply, Turn, UpstreamCallError, new_id
from proxy.dialects.usage import output_tokens
from proxy.repair.excerpts import excerpt
from proxy.repair.findings import CUT_OFF, MAX_CALLS, TOO_MANY, Call, Fault, Verdict
from proxy.repair.leaks.recovery import Leak, Standing
from proxy.session.call_limit import within_call_limit
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.commands import Steps
from proxy.session.context import RequestContext
from proxy.session.leaked import find_leak
from proxy.session.verdicts import check_calls

UNCONFIRMED = Fault("leaked", "unconfirmed")
# A model that has nothing to say still spends this many on ending its turn.
_TOKENS_OF_SILENCE = 4


@dataclass(frozen=True, slots=True)
class ReplyChecker:
    context: RequestContext
    reply: Reply
    is_retry: bool

    def check(self) -> Steps[list[CheckedTurn]]:
        turns = []
        for turn in self.reply.turns:
            turns.append((yield from self._check_turn(turn)))
        return turns

    def _check_turn(self, turn: Turn) -> Steps[CheckedTurn]:
        leak = yield from self._leak_in(turn)
        checked = yield from self._check_calls(leak.calls if leak else turn.calls)
        if not checked:
            return self._turn_without_calls(turn)
        hit_limit = not checked[-1].call.opaque and self._is_at_limit(turn)
        if hit_limit or _may_be_cut_at_once(checked[-1], turn):
            checked[-1] = _as_cut_off(checked[-1])
        checked = within_call_limit(checked, self.context.request)
        if leak is None:
            return CheckedTurn(turn, turn.text, checked, hit_limit)
        return _turn_with_leak(turn, leak, checked, hit_limit)

    def _turn_without_calls(self, turn: Turn) -> CheckedTurn:
        """A first reply may owe a call. A stand-in then bears the fault."""
        context = self.context
        could_do_better = turn.finish == "stop" and turn.repeatable and not turn.ran_hosted_tool
        if self.is_retry or not could_do_better or context.settings.mode != "enforce":
            return CheckedTurn(turn, turn.text, [])
        if context.forces_a_call:
            return CheckedTurn(turn, turn.text, [_owed_call(Fault("choice", "no-call"))])
        if self._may_have_lost_a_call(turn):
            return CheckedTurn(turn, turn.text, [_owed_call(Fault("syntax", "empty"))], is_empty=True)
        return CheckedTurn(turn, turn.text, [])

    def _may_have_lost_a_call(self, turn: Turn) -> bool:
        """Ollama drops a call that it can't match to a tool. Only the count of tokens shows that there was one."""
        if turn.text.strip() or turn.has_other_content or turn.reasoning or self.context.request.tool_choice == "none":
            return False
        return not 0 < output_tokens(self.reply.usage) <= _TOKENS_OF_SILENCE

    def _leak_in(self, turn: Turn) -> Steps[Leak | None]:
        if turn.calls or not turn.may_leak:
            return None
        return (yield from find_leak(turn.text, self.context, bare=self.context.recovers_bare_calls))

    def _check_calls(self, calls: list[Call]) -> Steps[list[CheckedCall]]:
        calls, error = yield from self._with_refused_calls(calls)
        if len(calls) > MAX_CALLS:
            error = UpstreamCallError(fault=TOO_MANY)
        if error and (not calls or error.fault.kind == "range"):
            calls = [_stand_in(calls, error)]
        checked = yield from check_calls(calls, self.context, is_retry=self.is_retry)
        if error and all(item.passes for item in checked):
            return [item.with_fault(error.fault) for item in checked]
        return checked

    def _with_refused_calls(self, calls: list[Call]) -> Steps[tuple[list[Call], UpstreamCallError | None]]:
        """A provider's error may quote the whole of what the model wrote, and that may have one reading."""
        error = self.reply.call_error
        if calls or error is None or not error.whole:
            return calls, error
        bare = self.context.settings.recover_calls == "all"
        leak = yield from find_leak(error.generation, self.context, bare=bare)
        if leak and leak.standing is Standing.ALONE:
            return leak.calls, None
        return [], error

    def _is_at_limit(self, turn: Turn) -> bool:
        if turn.finish == "limit":
            return True
        # Some servers close the JSON that the limit cut, and report an ordinary finish.
        limit = self.context.request.token_limit
        return limit is not None and output_tokens(self.reply.usage) >= limit * len(self.reply.turns)


def _turn_with_leak(turn: Turn, leak: Leak, checked: list[CheckedCall], hit_limit: bool) -> CheckedTurn:
    is_doubted = leak.standing is not Standing.ALONE
    if is_doubted:
        checked = [item.with_fault(UNCONFIRMED) for item in checked]
    if all(item.mode == "enforce" for item in checked):
        return CheckedTurn(turn, leak.text, checked, hit_limit, is_doubted=is_doubted)
    observed = tuple(replace(item, mode="shadow") for item in checked if item.mode != "off")
    return CheckedTurn(turn, turn.text, [], observed=observed)


def _may_be_cut_at_once(item: CheckedCall, turn: Turn) -> bool:
    """No arguments at all mean `{}` only in a reply that came to a proper end."""
    ended_properly = turn.finish in ("stop", "calls") and turn.finish_was_stated
    if ended_properly or item.call.opaque or item.stands_for_reply:
        return False
    return item.call.arguments.strip() in ("", "null")


def _owed_call(fault: Fault) -> CheckedCall:
    return CheckedCall(Call("", "", new_id(), fault=fault), Verdict("", faults=[fault]), "enforce")


def _stand_in(calls: list[Call], error: UpstreamCallError) -> Call:
    """One call that bears the fault of the whole reply."""
    fault = error.fault._replace(sent=excerpt(error.generation, 300) or None)
    return Call(calls[-1].name if calls else "", "", new_id(), fault=fault)


def _as_cut_off(item: CheckedCall) -> CheckedCall:
    if any(fault.code == CUT_OFF.code for fault in item.verdict.faults):
        return item
    return replace(item, verdict=replace(item.verdict, faults=[CUT_OFF], mended=None))
