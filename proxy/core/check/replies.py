"""Everything that is checked of a reply, in its order."""

from proxy.core.check.calls import check_calls
from proxy.core.check.turns import check_turn
from proxy.core.model.checked import Checked, CheckedTurn
from proxy.core.model.context import Context
from proxy.core.model.reply import Call, Reply
from proxy.core.policy.gate import unless_uncheckable
from proxy.core.policy.history import in_conversation
from proxy.core.policy.validators import validated


def check_reply(reply: Reply, context: Context, earlier: CheckedTurn | None = None) -> list[CheckedTurn]:
    """For a retry, `earlier` is the turn that the model was asked about. Raises HistoryNeeded and ProxyError."""
    turns = [check_turn(turn, reply, context, earlier) for turn in reply.turns]
    if not context.registered:
        return turns

    context.has_unseen_text |= any(turn.ran_hosted_tool or turn.cites_sources for turn in reply.turns)
    for turn in turns:
        if context.guarded_tools:
            turn.items = [unless_uncheckable(item, context) for item in turn.items]
        turn.items = in_conversation(turn.items, context)
        turn.observed = in_conversation(turn.observed, context)
    # A step above may have the caller start over, so the user's own code waits until all of them are done.
    for turn in turns:
        turn.items = list(map(validated, turn.items))
        turn.observed = list(map(validated, turn.observed))
    return turns


def check_fallback(call: Call, context: Context) -> Checked:
    """A policy's own call is held to all that a model's is."""
    (item,) = in_conversation(check_calls([call], context, is_retry=True), context)
    return validated(item)
