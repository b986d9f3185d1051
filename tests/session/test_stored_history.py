"""Rules see the turns that the provider keeps, as the app ran them."""

from uuid import uuid4

import openai
import pytest

from proxy.dialects.responses.stored import marked
from tests.support.retries import as_seen
from tests.support.script import Says, call, fails
from tests.support.sdks import Responses
from tests.support.shop import ASK, IN_ALL, LOOK_UP, TOOLS, WITHIN_TOTAL, refund


@pytest.fixture(params=["previous_response_id", "conversation", "references"])
def way(request):
    return request.param


@pytest.fixture
def turn(app, provider, stream, way):
    """Plays one turn, and sends only the result of the last."""
    app.register({"name": "refund"}, rules=[WITHIN_TOTAL | {"on_fail": "deny"}, IN_ALL | {"on_fail": "deny"}])
    provider.reads_back = True
    client, state = Responses(app.url, stream), {"conversation": f"conv_{uuid4().hex}"} if way == "conversation" else {}

    def turn(*replies, tools=TOOLS, result='{"id": "A-17", "total": 40}', said=None, **options):
        provider.play(*replies)
        client.history = [{"role": "user", "content": said}] if said else client.history
        seen = client.ask(*tools, **state, **options)
        results = [item | {"output": result} for item in client.results([made[0] for made in seen.raw])]
        kept = [{"type": "item_reference", "id": item["id"]} if "id" in item else item for item in client.history]
        client.history = (kept if way == "references" else []) + results
        if way == "previous_response_id":
            state[way] = seen.id
        return seen

    return turn


def test_a_rightful_refund_passes_and_earlier_ones_count(turn):
    turn(Says(LOOK_UP))
    turn(Says(call("ask_user", question="All of it?")))
    assert turn(Says(refund("15"))).calls == [("refund", {"order_id": "A-17", "amount": 15})]
    assert turn(Says(refund(25))).calls == [("refund", {"order_id": "A-17", "amount": 25})]
    assert turn(Says(refund(1))).outcome == "denied"


@pytest.mark.parametrize("way", ["previous_response_id", "references"])
@pytest.mark.parametrize("amount", [20, "20"], ids=["valid", "repaired"])
def test_a_call_that_never_ran_does_not_count(turn, amount):
    turn(Says(LOOK_UP))
    assert turn(Says(refund(20, reason=[])), Says(refund(amount))).outcome == "reprompted"
    assert turn(Says(refund(20))).calls == as_seen([refund(20)])
    assert turn(Says(refund(1))).outcome == "denied"


def test_the_history_is_fetched_only_for_a_call_that_needs_it(turn, provider):
    turn(Says(LOOK_UP))
    turn(Says(LOOK_UP))
    assert {request.method for request in provider.requests} == {"POST"}
    turn(Says(refund(5)))
    last = provider.requests[-1]
    assert (last.method, last.headers["authorization"]) == ("GET", "Bearer sk-test-key")


def test_if_it_cannot_be_fetched_the_app_gets_an_error_and_its_customer_no_text(turn, provider):
    turn(Says(LOOK_UP))
    provider.reads_back = False
    with pytest.raises(openai.APIError) as raised:
        turn(Says(refund(5)), fails(404))
    assert raised.value.code == "history_unavailable"


def test_a_tool_that_echoes_the_mark_of_a_re_prompt_hides_no_refund(turn):
    turn(Says(LOOK_UP))
    turn(Says(refund(40)), result=marked("Refunded."))
    assert turn(Says(refund(40))).outcome == "denied"


def test_a_call_counts_as_it_was_repaired_though_its_tool_is_no_longer_offered(app, turn):
    rule = {"check": 'calls.exists(c, c.name == "refund" && c.args.amount == 15)', "on_fail": "deny"}
    app.register({"name": "ask_user"}, rules=[rule])
    turn(Says(LOOK_UP))
    turn(Says(call("Refund", order_id="A-17", amount="15")))
    assert turn(Says(call("ask_user", question="More?")), tools=[ASK]).calls == [("ask_user", {"question": "More?"})]


@pytest.mark.parametrize("way", ["conversation"])
def test_a_conversation_goes_on_after_an_error_in_place_of_a_call(turn):
    turn(Says(LOOK_UP))
    with pytest.raises(openai.APIError) as raised:
        turn(Says(refund(41)), choice="forced")
    assert raised.value.code == "tool_call_denied"
    assert turn(Says(refund(40)), said="Then 40.").calls == as_seen([refund(40)])


@pytest.mark.parametrize("way", ["previous_response_id", "references"])
def test_a_question_of_ours_does_not_bring_back_a_stored_call(turn, app):
    app.configure(stopped_short="ask")
    turn(Says(LOOK_UP))
    assert turn(Says("Let me look it up."), Says(LOOK_UP)).calls == []
    turn(Says(call("ask_user", question="All of it?")), said="Go on.")
    assert turn(Says("Let me look it up."), Says(LOOK_UP)).calls == as_seen([LOOK_UP])


@pytest.mark.parametrize("way", ["previous_response_id"])
def test_nothing_is_asked_where_there_is_no_telling_what_has_run(turn, app, provider):
    app.configure(stopped_short="ask")
    turn(Says(LOOK_UP))
    provider.reads_back = False
    seen = turn(Says("Let me look it up."), Says(LOOK_UP))
    assert (seen.text, seen.calls, seen.report) == ("Let me look it up.", [], None)
