"""Says whether a turn with no call should have had one."""

from proxy.core.check.quotations import copies_among, is_planted
from proxy.core.check.repeats import past_results, repeats
from proxy.core.model.budget import within_budget
from proxy.core.model.checked import CheckedTurn, FaultyReply
from proxy.core.model.context import Context, Terms
from proxy.core.model.findings import NO_CALL, STALLED, STOPPED_SHORT, Fault, Verdict
from proxy.core.model.history import PastCall, Results
from proxy.core.model.reply import Reply, Turn
from proxy.core.read.announcements import announces_a_call, hands_over
from proxy.core.read.leaks.shown import shown_in
from tool_registry.budget import OverBudget

# A model that has nothing to say still spends this many on ending its turn.
_TOKENS_OF_SILENCE = 4


def check_text_turn(turn: Turn, reply: Reply, context: Context, *, is_retry: bool) -> CheckedTurn:
    """Raises HistoryNeeded."""
    as_text = CheckedTurn(turn, turn.text or turn.refusal if is_retry else turn.text)
    if turn.finish not in ("stop", "limit") or not turn.repeatable or turn.ran_hosted_tool or turn.refusal:
        return as_text
    if not context.offers_tools or context.settings.mode != "enforce" or context.forbids_calls:
        return as_text
    if context.forces_a_call and not context.leaves_choice_to_agent:
        return as_text if is_retry or turn.finish == "limit" else _owing(turn, NO_CALL, Results())

    # The question has to be true about what has run, and its answer is held to that.
    if not is_retry and turn.finish == "stop" and _has_stalled(turn, reply, context):
        results = past_results(context)
        return as_text if results is None else _owing(turn, STALLED, results)
    if context.asks_after_a_stop and context.offered.by_name and not context.prompt.wants_json:
        try:
            return _as_stopped_short(turn, context) or as_text
        except OverBudget:
            return as_text
    return as_text


def _has_stalled(turn: Turn, reply: Reply, context: Context) -> bool:
    if turn.announced_calls:
        return True
    if turn.text.strip() or turn.has_other_content:
        return False
    # An agent stops at an empty reply, whatever the cause.
    if context.is_for_agent or context.asks_after_a_stop:
        return True
    # Ollama drops a call that it can't match to a tool. Only the count of tokens shows that there was one.
    return not (turn.reasoning or 0 < reply.output_tokens <= _TOKENS_OF_SILENCE)


def _as_stopped_short(turn: Turn, context: Context) -> CheckedTurn | None:
    size = len(turn.text)
    shown = within_budget(size, shown_in, turn.text, context.offered.names)
    # A reply that the token limit cut has no last words. A whole call in it still counts.
    is_due = turn.finish == "stop" and (context.forces_a_call or within_budget(size, announces_a_call, shown.prose))
    if not (is_due or shown.calls) or within_budget(size, hands_over, shown.prose):
        return None
    results = past_results(context)
    if results is None:
        return None

    recaps, others, their_marks = [], [], []
    have_run = repeats([(call.name, call.arguments) for call in shown.calls], results.ever)
    for call, marks, has_run in zip(shown.calls, shown.marks, have_run, strict=True):
        if has_run:
            recaps.append(PastCall("", call.name, call.arguments, result=""))
        else:
            others.append(call)
            their_marks.append(marks)
    if not is_due and copies_among(their_marks, context) == len(others):
        return None
    # To ask about a call that a result has put into the model's mouth would help whoever planted it.
    if is_planted(others, context):
        return None
    return _owing(turn, STOPPED_SHORT, Results(results.ever, [*results.of_this_task, *recaps]))


def _owing(turn: Turn, fault: Fault, results: Results) -> CheckedTurn:
    owed = FaultyReply("", "", Verdict("", faults=[fault]), Terms("enforce"), "enforce")
    return CheckedTurn(turn, turn.text, [owed], results=results)
