"""Policies with no schema, patterns, and several policies for one tool."""

from functools import partial

import pytest

from tests.support.playbook import Playbook
from tests.support.results import (
    denied,
    exhausted,
    repaired,
    result_of,
    untouched,
)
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
    assert result_of(shop(chat, [matching(POSITIVE)], Says(refund(-1)), profile="agent")) == exhausted()
    wired = shop(chat, [matching(LIMIT)], Says(call("send_wire", amount=500)), profile="agent")
    assert result_of(wired) == denied(LIMIT["message"])


@pytest.mark.parametrize("schema", [{}, tool("bash", command="string")], ids=["alone", "with a schema"])
def test_a_policy_holds_for_a_tool_whose_schema_only_the_provider_knows(schema):
    request = {"tools": [{"type": "bash_20250124", "name": "bash"}]}
    rule = {"check": '!args.command.contains("rm ")', "on_fail": "deny", "message": "No deleting."}
    play = partial(Playbook("messages"), policies=[policy(rule, name="bash") | schema], request=request)
    assert result_of(play(Says(call("bash", command="rm x")))) == denied("No deleting.")
    assert result_of(play(Says(call("bash", command="ls")))) == untouched(call("bash", command="ls"))


@pytest.mark.parametrize(
    ("made", "result"),
    [
        (refund(5), untouched(refund(5))),
        (refund(500), denied(LIMIT["message"])),
        (refund(-1), exhausted()),
        (refund(5, "long"), exhausted()),
    ],
)
def test_all_policies_and_schemas_of_a_tool_hold(made, result):
    short = matching(LIMIT) | {"parameters": tool("_", amount="number", order_id={"pattern": "-"})["parameters"]}
    assert result_of(shop(chat, [REFUND | policy(POSITIVE), short], Says(made))) == result


def test_the_strictest_option_wins():
    own = policy(POSITIVE, max_retries=3, on_exhausted="passthrough")
    played = shop(chat, [own, matching(max_retries=1, on_exhausted="error")], Says(refund(-1)))
    assert (played.attempts, played.error.code) == (2, "tool_call_invalid")
    assert result_of(shop(chat, [policy(mode="off"), matching(LIMIT)], Says(refund(500)))) == denied(LIMIT["message"])
    critical = matching(fields={"amount": {"critical": True}})
    assert result_of(shop(chat, [own, critical], Says(refund("5")))) == exhausted(attempts=4)


def test_an_alias_with_two_meanings_is_not_applied():
    own, other = ({"amount": {"value_aliases": {"all": total, "one": 1}}} for total in (40, 50))
    policies = [policy(fields=own), matching(fields=other)]
    assert result_of(shop(chat, policies, Says(refund("one")))) == repaired(refund(1))
    assert result_of(shop(chat, policies, Says(refund("all")))) == exhausted()


def test_a_policy_in_shadow_does_not_soften_another():
    policies = [policy(POSITIVE), matching(LIMIT, mode="shadow")]
    assert result_of(shop(chat, policies, Says(refund(-1)))) == exhausted()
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
