"""A first reply with no call, where one is owed. A stand-in for that call bears the fault."""

from proxy.dialects.neutral import Reply, Turn, new_id
from proxy.dialects.usage import output_tokens
from proxy.repair.findings import Call, Fault, Verdict
from proxy.session.calls import CheckedCall, CheckedTurn
from proxy.session.context import RequestContext

# A model that has nothing to say still spends this many on ending its turn.
_TOKENS_OF_SILENCE = 4


def first_turn_without_calls(turn: Turn, reply: Reply, context: RequestContext) -> CheckedTurn:
    if not _could_do_better(turn, context):
        return CheckedTurn(turn, turn.text, [])
    if context.forces_a_call and not context.leaves_faults_to_agent:
        return CheckedTurn(turn, turn.text, [_owed_call(Fault("choice", "no-call"))])
    if turn.announced_calls or _is_empty(turn, reply, context):
        return CheckedTurn(turn, turn.text, [_owed_call(Fault("syntax", "stalled"))], has_stalled=True)
    return CheckedTurn(turn, turn.text, [])


def _could_do_better(turn: Turn, context: RequestContext) -> bool:
    if turn.finish != "stop" or not turn.repeatable or turn.ran_hosted_tool or turn.refusal:
        return False
    return context.offers_tools and context.settings.mode == "enforce" and context.request.tool_choice != "none"


def _is_empty(turn: Turn, reply: Reply, context: RequestContext) -> bool:
    if turn.text.strip() or turn.has_other_content:
        return False
    # An agent stops at an empty reply, whatever the cause.
    if context.is_for_agent:
        return True
    # Ollama drops a call that it can't match to a tool. Only the count of tokens shows that there was one.
    return not turn.reasoning and not 0 < output_tokens(reply.usage) <= _TOKENS_OF_SILENCE


def _owed_call(fault: Fault) -> CheckedCall:
    return CheckedCall(Call("", "", new_id(), fault=fault), Verdict("", faults=[fault]), "enforce")
