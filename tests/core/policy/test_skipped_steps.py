"""The gate holds by itself: if an earlier step is skipped or goes wrong, the app gets an error and no call."""

from dataclasses import replace

import pytest

from proxy.core.decide.decide import conclude, decide
from proxy.core.decide.decisions import Clear
from proxy.core.dry_run import DryRun
from proxy.core.model.choice import Choice
from proxy.core.model.findings import TOO_COSTLY
from proxy.core.model.reply import FinalChoice
from proxy.core.policy.gate import through_gate
from proxy.errors import ProxyError
from tests.support.money import LARGE
from tests.support.playbook import Playbook
from tests.support.script import Sends
from tests.support.shop import LIMIT, LOOK_UP, TOOLS, policy, refund
from tests.support.steps import checked

OFTEN = {"within": "1h", "max": 5}
REFUSED = (422, "tool_call_invalid", "model: the call to refund was not shown to keep its policy", True)


def as_tuple(error):
    return error.status, error.code, str(error), error.final


def uncharged(item):
    return replace(item, verdict=replace(item.verdict, charges=()))


@pytest.mark.parametrize("beside", [[], [policy(name="get_order", limits=[OFTEN])]], ids=["alone", "after a claim"])
@pytest.mark.parametrize(
    ("document", "slip"),
    [
        (policy(LIMIT), lambda item: replace(item, mode="shadow")),
        (policy(LIMIT), lambda item: replace(item, spec=None)),
        (policy(LIMIT), lambda item: replace(item.with_fault(TOO_COSTLY), is_left_to_agent=True)),
        (policy(limits=[OFTEN]), uncharged),
        (policy(checks=[{"url": "http://127.0.0.1:9"}]), lambda item: item),
    ],
    ids=["only observed", "never read", "a fault let pass", "a limit not charged", "a service not asked"],
)
def test_a_call_that_was_not_shown_to_keep_its_policy_stays_back(document, slip, beside):
    turn, context = checked([document, *beside], LOOK_UP, refund(5))
    turn.items = [turn.items[0], slip(turn.items[1])]
    decision = decide(choice := Choice.of(turn), context)
    if isinstance(decision, Clear):
        decision = conclude(choice, context, decision, DryRun().clear(decision.claim))
    assert (as_tuple(decision.reply), decision.delivered) == (REFUSED, ())


def test_a_call_that_nobody_has_approved_stays_back():
    turn, context = checked([policy(LARGE)], refund(900))
    with pytest.raises(ProxyError) as raised:
        through_gate(FinalChoice("", turn.turn.calls, "calls"), turn.items, context)
    assert as_tuple(raised.value) == REFUSED


@pytest.mark.parametrize(("text", "addition"), [('{"amount": 9000}', ""), ("Here:", '{"amount": 9000')])
def test_text_that_the_app_could_take_for_a_guarded_answer_stays_back(text, addition):
    turn, context = checked([policy(LIMIT, name="Ticket")], LOOK_UP)
    context.guards_the_answer = True
    calls = turn.turn.calls
    beside_a_call = through_gate(FinalChoice(text, calls, "calls", addition), turn.items, context)
    assert beside_a_call == FinalChoice("", calls, "calls")
    with pytest.raises(ProxyError, match="the answer was not shown to keep its policy"):
        through_gate(FinalChoice(text, [], "stop", addition), [], context)


@pytest.mark.parametrize("status", [200, 202])
def test_a_success_that_is_no_reply_of_this_api_is_not_relayed(status):
    of_another_api = {"content": [{"type": "tool_use", "id": "1", "name": "refund", "input": {"amount": 9000}}]}
    played = Playbook()(Sends(of_another_api, status), tools=TOOLS, policies=[policy(LIMIT)])
    assert (played.error.status, played.calls, b"9000" in played.body) == (502, [], False)
