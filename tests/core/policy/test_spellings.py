"""A name or a key that the app could take for a guarded one does not get round the policy."""

import pytest

from tests.support.playbook import Playbook
from tests.support.responses_provider import Responses
from tests.support.results import exhausted, result_of, untouched
from tests.support.script import Says, Sends, call
from tests.support.shop import GET_ORDER, LIMIT, policy
from tests.support.tools import tool

GUARDED = [
    policy({"check": "args.amount > 0"}, name="positive") | {"match": ["*_order"]},
    policy(LIMIT),
    policy(LIMIT, name="place_order"),
    policy(LIMIT, name="shell"),
    policy(LIMIT, name="wires") | {"match": ["*_wire"]},
]
UNLISTED_PASS = {"tools": [GET_ORDER], "policies": GUARDED, "unknown_tools": "pass"}


@pytest.mark.parametrize("name", ["Refund", "re.fund", "shop:refund", "EU-Wire", "Place_order"])
def test_an_unlisted_tool_that_is_spelt_like_a_guarded_one_stays_back(name):
    assert result_of(Playbook()(Says(call(name, amount=9000)), **UNLISTED_PASS)) == exhausted()


def test_any_other_unlisted_tool_passes():
    made = call("refunds_report", amount=9000)
    assert result_of(Playbook()(Says(made), **UNLISTED_PASS)) == untouched(made)


@pytest.mark.parametrize(
    "item",
    [
        {"type": "function_call", "namespace": "refund", "name": "create", "arguments": '{"amount": 9000}'},
        {"type": "shell_call", "action": {"commands": ["pay 9000"]}},
    ],
    ids=["its namespace", "its type"],
)
def test_a_call_that_an_app_could_run_by_another_of_its_fields_stays_back(item):
    reply = Responses().whole(Says(), {"model": "m", "store": False})
    reply["output"] = [item | {"id": "item_1", "call_id": "call_1", "status": "completed"}]
    played = Playbook("responses")(Sends(reply), **UNLISTED_PASS, max_retries=0)
    assert result_of(played) == exhausted(attempts=1)


@pytest.mark.parametrize(
    "twin", [{"Amount": 9000}, {"tip": {"amount": 1, "Amount": 9000}}], ids=["at the top", "in a later field"]
)
def test_a_key_that_a_rule_reads_has_no_twin_in_another_case(twin):
    rule = {"check": "args.amount + args.tip.amount < 100"}
    made = call("refund", **{"amount": 1, "tip": {"amount": 1}} | twin)
    assert result_of(Playbook()(Says(made), tools=[tool("refund")], policies=[policy(rule)])) == exhausted()
