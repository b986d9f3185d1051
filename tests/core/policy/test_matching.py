"""Policies with no schema, patterns, and several policies for one tool."""

import pytest

from tests.support.playbook import Playbook
from tests.support.script import Says, call
from tests.support.shop import LIMIT, REFUND, amounts, policy, refund, shop
from tests.support.tools import tool
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool

chat = Playbook()
POSITIVE = {"check": "args.amount > 0"}


def matching(*rules, **options):
    return policy(*rules, name="money", **options) | {"match": ["re*nd", "*_wire"]}


@pytest.mark.parametrize(
    ("name", "fits"),
    [("send_wire", True), ("_wire", True), ("refund", True), ("money", True), ("rend", True), ("send_wire2", False)],
)
def test_a_pattern_fits_whole_names(name, fits):
    catalog = Catalog({"money": Registration(read_tool(matching(LIMIT)))})
    assert bool(catalog.find(name)) == fits


def test_a_policy_works_on_the_schema_in_the_request(play):
    fields = {
        "order_id": {"key_aliases": ["order"]},
        "reason": {"default_expr": "'none'"},
        "absent": {"critical": True},
    }
    played = shop(play, [matching(fields=fields)], Says(call("refund", order="A", amount="5")))
    assert played.calls == [("refund", {"order_id": "A", "amount": 5, "reason": "none"})]


def test_a_matched_tool_is_enforced_for_an_agent():
    assert shop(chat, [matching(POSITIVE)], Says(refund(-1)), profile="agent").calls == []
    assert shop(chat, [matching(LIMIT)], Says(call("send_wire", amount=500)), profile="agent").outcome == "denied"


@pytest.mark.parametrize("schema", [{}, tool("bash", command="string")], ids=["alone", "with a schema"])
def test_a_policy_holds_for_a_tool_whose_schema_only_the_provider_knows(schema):
    request = {"tools": [{"type": "bash_20250124", "name": "bash"}]}
    policies = [policy({"check": '!args.command.contains("rm ")', "on_fail": "deny"}, name="bash") | schema]
    play = Playbook("messages")
    assert play(Says(call("bash", command="rm x")), policies=policies, request=request).outcome == "denied"
    assert play(Says(call("bash", command="ls")), policies=policies, request=request).calls


@pytest.mark.parametrize(
    ("made", "outcome"),
    [(refund(5), None), (refund(500), "denied"), (refund(-1), "exhausted"), (refund(5, "long"), "exhausted")],
)
def test_all_policies_and_schemas_of_a_tool_hold(made, outcome):
    short = matching(LIMIT) | {"parameters": tool("_", amount="number", order_id={"pattern": "-"})["parameters"]}
    assert shop(chat, [REFUND | policy(POSITIVE), short], Says(made)).outcome == outcome


def test_the_strictest_option_wins():
    own = policy(POSITIVE, max_retries=3, on_exhausted="passthrough")
    played = shop(chat, [own, matching(max_retries=1, on_exhausted="error")], Says(refund(-1)))
    assert (played.attempts, played.error.code) == (2, "tool_call_invalid")
    assert shop(chat, [policy(mode="off"), matching(LIMIT)], Says(refund(500))).calls == []
    assert shop(chat, [own, matching(fields={"amount": {"critical": True}})], Says(refund("5"))).attempts > 1


def test_an_alias_with_two_meanings_is_not_applied():
    own, other = ({"amount": {"value_aliases": {"all": total, "one": 1}}} for total in (40, 50))
    policies = [policy(fields=own), matching(fields=other)]
    assert (amounts(shop(chat, policies, Says(refund("one")))), shop(chat, policies, Says(refund("all"))).calls) == (
        [1],
        [],
    )


def test_a_policy_in_shadow_does_not_soften_another():
    policies = [policy(POSITIVE), matching(LIMIT, mode="shadow")]
    assert shop(chat, policies, Says(refund(-1))).calls == []
    played = shop(chat, policies, Says(refund(500)))
    assert (amounts(played), played.first_calls[0].broken_rules) == ([500], [("money", "limit", True, False)])


def test_a_tool_with_no_schema_and_nothing_to_say_of_arguments_takes_none():
    assert read_tool({"name": "ping", "policy": {"max_retries": 1}}).parameters == {"type": "object", "properties": {}}
    assert "parameters" not in read_tool(policy(POSITIVE)).document()


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        (policy(LIMIT, LIMIT), "another rule has this name"),
        (policy({"check": "call.size() > 0"}), "unknown name 'call'"),
        (policy({"check": "size(calls)"}), "must give true or false"),
        (policy(fields={"a": {"default_expr": "calls[0].name"}}), "only a rule can"),
        (policy(fields={"a": {"grounded": ["assistant"]}}), "grounded.0"),
        (policy(fields={"a": {"key_aliases": ["b"]}, "b": {}}), "already means"),
        (policy(max_repeats=0), "max_repeats"),
        (policy() | {"match": ["a|b"]}, "match.0"),
        (REFUND | policy({"check": "calls.exists(c, c.args.id == args.order)"}), "args.order, which the schema lacks"),
    ],
)
def test_a_bad_policy_is_refused(document, problem):
    with pytest.raises(InvalidDocument, match=problem):
        read_tool(document)
