"""Says whether a turn with no call should have had one."""

from proxy.core.check.leaked import is_copied
from proxy.core.check.repeats import Results, repeats, results_in
from proxy.core.model.budget import within_budget
from proxy.core.model.checked import CheckedTurn, FaultyReply
from proxy.core.model.context import Context, Terms
from proxy.core.model.findings import NO_CALL, STALLED, STOPPED_SHORT, Fault, Verdict
from proxy.core.model.reply import Reply, Turn
from proxy.core.read.announcements import announces_a_call, hands_over
from proxy.core.read.leaks.shown import Shown, shown_in
from tool_registry.budget import OverBudget

# A model that has nothing to say still spends this many on ending its turn.
_TOKENS_OF_SILENCE = 4


def check_text_turn(turn: Turn, reply: Reply, context: Context, *, is_retry: bool) -> CheckedTurn:
    """Raises HistoryNeeded."""
    as_text = CheckedTurn(turn, turn.text or turn.refusal if is_retry else turn.text)
    if turn.finish != "stop" or not turn.repeatable or turn.ran_hosted_tool or turn.refusal:
        return as_text
    if not context.offers_tools or context.settings.mode != "enforce" or context.forbids_calls:
        return as_text
    if context.forces_a_call and not context.leaves_choice_to_agent:
        return as_text if is_retry else _owing(turn, NO_CALL)

    if not is_retry and _has_stalled(turn, reply, context):
        fault = STALLED
    elif context.asks_after_a_stop and _stops_short(turn.text, context):
        fault = STOPPED_SHORT
    else:
        return as_text
    # The question has to be true about what has run, and its answer is held to that.
    results = results_in(context)
    return as_text if results is None else _owing(turn, fault, results)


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


def _stops_short(text: str, context: Context) -> bool:
    if context.prompt.wants_json or not context.offered.by_name:
        return False
    try:
        shown = within_budget(len(text), shown_in, text, context.offered.names)
        if shown.calls and _are_new(shown, context):
            return not within_budget(len(text), hands_over, shown.prose)
        return within_budget(len(text), announces_a_call, shown.prose)
    except OverBudget:
        return False


def _are_new(shown: Shown, context: Context) -> bool:
    """Not a recap of what has run, which a model may word a little differently, and not a quotation."""
    results = results_in(context)
    if results is None or is_copied(shown.marks, context):
        return False
    return not all(repeats(call.name, call.arguments, results.ever, or_nearly=True) for call in shown.calls)


def _owing(turn: Turn, fault: Fault, results: Results | None = None) -> CheckedTurn:
    owed = FaultyReply("", "", Verdict("", faults=[fault]), Terms("enforce"), "enforce")
    return CheckedTurn(turn, turn.text, [owed], have_run=results.of_this_task if results else ())
