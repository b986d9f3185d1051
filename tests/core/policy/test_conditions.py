"""A rule means what it says, and so do the manual's own."""

import pytest

from proxy.config.documents import read_document
from tests.support.manual import examples_in
from tests.support.playbook import Playbook
from tests.support.results import denied, exhausted, result_of, untouched
from tests.support.script import Says, call
from tests.support.server import ROOT
from tests.support.shop import FOUND, LOOK_UP, amounts, history, policy, refund, shop
from tests.support.tools import tool
from tool_registry.errors import InvalidDocument

chat = Playbook()
ANYTHING = tool("act")


def outcome(check, arguments, on_fail="deny", **options):
    rules = [policy({"check": check, "on_fail": on_fail}, name="act", **options)]
    played = chat(Says(call("act", **arguments)), tools=[ANYTHING], policies=rules, max_retries=0)
    return "passes" if played.calls else played.outcome


@pytest.mark.parametrize("approval", [{}, {"approved": None}], ids=["absent", "null"])
@pytest.mark.parametrize(
    "check",
    [
        "args.amount <= 500 || args.approved",
        "args.approved || args.amount <= 500",
        "!(args.amount > 500 && !args.approved)",
        "args.approved ? true : args.amount <= 500",
        "args.amount <= 500 || (args.approved && args.amount <= 10000)",
        "!(args.amount > 500 && (!args.approved || args.amount > 10000))",
        "args.amount <= 500 || has(args.approved)",
        "args.amount <= 500 || args.approved != false",
        "[args.amount].all(a, a <= 500 || args.approved)",
        "size(calls) > 0 || args.amount <= 500 || args.approved",
    ],
)
def test_an_absent_field_excuses_no_part_that_is_false(check, approval):
    assert outcome(check, {"amount": 9000, **approval}) == "denied"
    assert outcome(check, {"amount": 9000, **approval}, "reprompt") == "exhausted"
    assert outcome(check, {"amount": 40, **approval}, "reprompt") == "passes"
    assert outcome(check, {"amount": 9000, "approved": True}) == "passes"


def test_only_has_lets_a_deny_rule_pass_over_a_field():
    assert outcome("args.tip <= 20", {}) == "denied"
    assert outcome("args.items.all(i, i.price <= 20)", {"items": [{"cost": 90}]}) == "denied"
    assert outcome("args.tip <= 20", {}, "reprompt") == "passes"
    assert outcome("!has(args.tip) || args.tip <= 20", {}) == "passes"


@pytest.mark.parametrize("check", ["args.a / args.b > 1", "!(args.b / args.b > 1)", "args.a % args.b != 1"])
def test_a_division_by_zero_denies(check):
    assert outcome(check, {"a": 4, "b": 2}) == "passes"
    assert outcome(check, {"a": 4, "b": 0}) == "denied"


def test_the_model_does_not_choose_the_zone_of_a_time():
    check, night = "timestamp(args.at).getHours() >= 9", {"at": "2027-01-04T10:00:00+09:00"}
    assert outcome(check, night) == "denied"
    assert outcome(check, night, timezone="Asia/Tokyo") == "passes"


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"^\d+$", "12", "١٢"),
        (r"^\w+$", "ab", "åb"),
        (r"\brm\b", "årm x", "arm x"),
        (r"[;&&|]", "a & b", "a b"),
        (r"^\Q1+1\E$", "1+1", "11"),
    ],
)
def test_patterns_are_those_of_re2(pattern, matching, other):
    check = f'args.text.matches(r"{pattern}")'
    assert [outcome(check, {"text": text}) for text in (matching, other)] == ["passes", "denied"]


@pytest.mark.parametrize("line", ["check: ! (args.amount > 500)", "check: !has(args.x)", "- {check: ! args.urgent}"])
def test_a_negation_that_yaml_would_swallow_is_refused(line):
    with pytest.raises(InvalidDocument, match="in quotes"):
        read_document(line.encode())
    assert read_document(b"check: args.a != 1 && !args.b") == {"check": "args.a != 1 && !args.b"}


def manuals(*, confirming=False):
    document = read_document(examples_in(ROOT / "docs/rules.md")[0].text.encode())
    if confirming:
        del document["policy"]["rules"][-1]["mode"]
    return [document]


def test_the_manuals_example_refunds_an_order_once(play):
    assert amounts(shop(play, manuals(), Says(refund(30), refund(10)), past=[FOUND])) == [30, 10]
    assert result_of(shop(play, manuals(), Says(refund(30), refund(25)), past=[FOUND])) == exhausted()
    assert result_of(shop(play, manuals(), Says(refund(40)), past=[FOUND, (refund(40), "Refunded.")])) == exhausted()
    assert result_of(shop(play, manuals(), Says(refund(-15), refund(55)), past=[FOUND])) == exhausted()


@pytest.mark.parametrize(
    ("result", "counts"),
    [
        ({"error": "The bank is down."}, False),
        ({"success": False}, False),
        ("Error: the bank is down.", False),
        ({"error": None, "status": "paid"}, True),
        ("Refunded, with no error.", True),
        ("Exception approved: refunded.", True),
    ],
)
def test_the_manuals_limit_counts_no_refund_that_failed(result, counts):
    past = [(LOOK_UP, {"id": "A-17", "total": 900}), (refund(300), result)]
    played = shop(chat, manuals(), Says(refund(300)), past=past)
    refusal = denied("Refunds of more than 500 in all need a manager.")
    assert result_of(played) == (refusal if counts else untouched(refund(300)))


def test_a_result_that_is_marked_as_an_error_has_failed():
    said = history("messages", (refund(300), "The bank is down."))
    said[-1]["content"][0]["is_error"] = True
    rules = [policy({"check": "calls.exists(c, c.failed)"}, name="act")]
    played = Playbook("messages")(Says(call("act")), tools=[ANYTHING], policies=rules, said=said)
    assert result_of(played) == untouched(call("act"))


@pytest.mark.parametrize(("said", "goes"), [("Yes!", True), ("no, I did not say yes", False), ("yes, but wait", False)])
def test_the_manuals_confirmation_takes_only_a_yes(said, goes):
    played = shop(chat, manuals(confirming=True), Says(refund(5)), past=[FOUND, said])
    assert result_of(played) == (untouched(refund(5)) if goes else exhausted())


def test_a_null_that_a_rule_allows_for_passes():
    assert outcome("args.tip == null || args.tip <= 20", {"tip": None}) == "passes"
    assert outcome("!has(args.tip) || args.tip <= 20", {"tip": None}) == "passes"
    assert outcome("args.mode != 'force'", {"mode": None}) == "passes"
    assert outcome("!has(args.owner)", {"owner": None}) == "denied"


def test_a_field_that_a_rule_reads_has_no_twin_at_any_depth():
    twins = {"amount": 1, "Amount": 9000}
    assert outcome("args.detail.amount <= 500", {"detail": twins}) == "exhausted"
    assert outcome("args.items.all(i, i.amount <= 500)", {"items": [twins]}) == "exhausted"
    assert outcome("args.detail.amount <= 500", {"detail": {"amount": 1}, "headers": twins}) == "passes"


def test_in_the_manuals_example_a_slip_is_asked_about_and_not_denied():
    assert amounts(shop(chat, manuals(), Says(call("refund", order_id="A-17")), Says(refund(20)), past=[FOUND])) == [20]
