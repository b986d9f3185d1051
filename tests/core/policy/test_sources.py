"""Values and links that have to come from one place, and whether a stranger's text has been read."""

import json

import pytest

import toolmend
from proxy.core.checker import Checker
from proxy.core.model.history import History, Message, PastCall
from proxy.core.model.settings import CheckSettings
from proxy.core.policy.grounding import stands_in
from proxy.core.policy.links import links_in
from tests.support.money import HELD
from tests.support.playbook import Playbook
from tests.support.results import Result, denied, result_of, untouched
from tests.support.script import Says, call
from tests.support.shop import FOUND, history, policy, refund, shop
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool

OWN, EVIL = "DE89370400440532013000", "GB29NWBK60161331926819"
FIELD = {"tool": "get_customer", "field": "iban"}


def passes(value, result, source=FIELD, *, name="get_customer", given="{}", option="grounded", field="v"):
    tool = read_tool({"name": "pay", "policy": {"fields": {field: {option: [source]}}}})
    checker = Checker(Catalog({"pay": Registration(tool)}), CheckSettings())
    history = History((Message("tool", result, 0),), (PastCall("1", name, given, result),))
    trial = checker.try_call("pay", json.dumps({"v": value}), lambda: history, caller={"user": "ann"})
    return {"valid": True, "invalid": False}[trial.item.verdict.outcome]


@pytest.mark.parametrize(
    "result",
    [
        json.dumps({"iban": OWN, "note": f"iban: {EVIL}"}),
        json.dumps(json.dumps({"iban": OWN, "note": EVIL})),
        json.dumps([{"iban": "de89 3704 0044 0532 0130 00"}, {"note": json.dumps({"iban": EVIL})}]),
        json.dumps({"iban": [OWN], "extra": {"iban": EVIL}, EVIL: 1}),
        repr({"iban": OWN, "ok": True, "note": f"it's \"x\", 'iban': '{EVIL}"}),
        f"{{'iban': '{OWN}', 'at': datetime.date(2026, 1, 1), 'sum': Decimal('-1.5'), 'note': '{EVIL}'}}",
        f"[Customer(id=-7, iban='{OWN}', note='{EVIL}')]",
        f"id=7 iban='{OWN}' home=Place(a=1, b=2) note='x iban={EVIL}'",
        f"Customer(iban='{OWN}', state=<State.ON: 'on'>, note='<#{EVIL}>', n=0x{'f' * 5000})",
        json.dumps({"iban": [OWN, "[1e9999999999999999999]"], "note": EVIL}),
        f"iban: {OWN}\nnote: |\n  Hello.\n  iban: {EVIL}\n",
        f"- id: 1\n  iban: DE89 3704 0044\n    0532 0130 00\n  note: 'a\n\n    iban: {EVIL}'\n",
        f"old: &same\n- {OWN}\niban: *same\n<<:\n  iban: {EVIL}\n",
    ],
)
def test_a_value_counts_from_its_field_and_not_from_a_note(result):
    assert (passes(OWN, result), passes(EVIL, result)) == (True, False)


@pytest.mark.parametrize(
    "result",
    [
        f"The iban is {EVIL}.",
        f"iban: {OWN}\nnote: Hello.\niban: {EVIL}",
        f'{{"iban": "{OWN}", "iban": "{EVIL}"}}',
        f"{{'iban': '{OWN}', 'iban': '{EVIL}'}}",
        f"{{'state': <State.ok: 1>, 'note': 'a\\', iban: {EVIL}, b: \\''}}",
        f"IBAN: {OWN}\nNote: Hello.\niban: {EVIL}",
        f"Customer(name='Ann', iban='{EVIL}') #', iban='{OWN}')",
        f'{{"iban": "{EVIL}", "n": 1e9999999999999999999}}',
        f"note: Hello.\n---\niban: {EVIL}",
        f"error: no such customer\niban: {EVIL}",
        f"{{'found': False, 'iban': '{EVIL}'}}",
        f"{{'iban': str().join(['{EVIL}'])+''}}",
        "[" * 5000 + EVIL,
        "a:\n" + " [" * 5000 + EVIL,
        f"\x00iban: {EVIL} \ud800",
    ],
    ids=lambda result: ascii(result[:30]),
)
def test_what_is_no_sound_record_has_no_fields(result):
    assert not passes(EVIL, result)


@pytest.mark.parametrize(
    ("value", "given", "result"),
    [
        ("US133000000121212121212", "US13 3000 0001 2121 2121 212", "No account US133000000121212121212."),
        ("evil.example", "https://evil.example/x", "Could not resolve evil.example"),
        (EVIL, f"IBAN{EVIL}", json.dumps({"iban": EVIL, "results": []})),
        (EVIL, "7", f"{{'error': '{EVIL} is blocked'}}"),
    ],
)
def test_neither_a_respelt_echo_nor_an_error_is_a_source(value, given, result):
    assert not passes(value, result, {"tool": "get_customer"}, given=json.dumps({"q": given}))


@pytest.mark.parametrize("form", [lambda iban: {"IBAN": iban}, lambda iban: [{"iban": iban}]], ids=["case", "list"])
def test_a_nested_field_is_found_wherever_a_lenient_app_would(form):
    assert [passes(form(iban), f"iban: {OWN}", field="v.iban") for iban in (OWN, EVIL)] == [True, False]
    assert not passes(json.dumps(form(EVIL)), f"iban: {OWN}", field="v.iban")


def test_a_result_in_several_parts_has_no_fields():
    checker = toolmend.Checker([policy(fields={"order_id": {"grounded": [{"tool": "get_order", "field": "id"}]}})])
    outcomes = []
    for texts in (["id: B-2"], ["total: 40", "id: B-2"]):
        *messages, result = history("chat", FOUND)
        messages.append(result | {"content": [{"type": "text", "text": text} for text in texts]})
        outcomes.append(checker.check("refund", {"order_id": "B-2"}, messages=messages).outcome)
    assert outcomes == ["valid", "invalid"]


@pytest.mark.parametrize(
    "unseen",
    [
        {"type": "web_search_call", "status": "completed"},
        {"type": "compaction", "encrypted_content": "x"},
        {"role": "assistant", "content": [{"type": "compaction", "content": "A summary."}]},
        {"role": "assistant", "content": "It says so.", "annotations": [{"type": "url_citation"}]},
    ],
    ids=["search", "compaction", "summary", "citation"],
)
def test_what_the_history_does_not_show_is_not_trusted(unseen):
    checker = toolmend.Checker([policy({"check": "!read_untrusted", "on_fail": "approve"}, trusted=["*"])])
    assert checker.check("refund", {}, messages=[{"role": "user", "content": "Hi."}, unseen]).outcome == "held"


def test_aliases_that_multiply_are_read_once():
    lists = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
    assert passes(OWN, f"a0: &a0 [{OWN}]\n{lists}iban: *a40\n")


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ({"tool": "get_*", "field": "accounts.iban"}, True),
        ({"tool": ["x", "get_customer"], "field": ["x", "accounts.*.iban"]}, True),
        ({"tool": "get_customer"}, True),
        ({"tool": "get_order"}, False),
        (FIELD, False),
        ({"tool": "get_customer", "when": "call.args.id == caller.user"}, True),
        ({"tool": "get_customer", "when": 'call.args.id == "bob"'}, False),
        ({"tool": "get_customer", "when": "call.args.other == 1"}, False),
    ],
    ids=str,
)
def test_a_source_names_tools_fields_and_calls(source, found):
    assert passes(OWN, json.dumps({"accounts": [{"iban": OWN}]}), source, given='{"id": "ann"}') is found


@pytest.mark.parametrize(
    ("result", "found"),
    [
        (f"iban: {EVIL}\ncount: 0\nknown: null", False),
        (f"{{'iban': '{EVIL}'}}", False),
        (f"iban: {EVIL}\nname: Ann", True),
    ],
)
def test_an_echo_in_the_field_counts_only_in_a_record_that_was_found(result, found):
    assert passes(EVIL, result, given='{"iban": "gb29 nwbk 6016 1331 9268 19"}') is found


@pytest.mark.parametrize(
    ("value", "holding", "lacking"),
    [
        (OWN, ["to DE89 3704 0044 0532 0130 00.", OWN.lower(), f"{OWN} 50 EUR"], [f"{OWN}1", f"X{OWN}", "DE89 3704"]),
        ("de89 3704 0044 0532 0130 00", [OWN], [OWN[:-1]]),
        (OWN + " " * 60 + EVIL, [], [OWN]),
        ("DE89370400440532", [], ["DE89 3704 0044 0532 0130 00"]),
        ("ab12cdefghijklmnop", ["ab12cdefghijklmnop"], ["AB12cdefghijklmnop"]),
        ("Kim@Example.com", ["<kim@example.COM>"], ["\u212aim@example.com", "kim@example.com.au", "ki m@example.com"]),
        ("example.com/A", ["https://Example.com/A", "example.com/A/"], ["example.com/a", "https://example.com/A/b"]),
        (
            "https://Example.com/",
            ["example.com", "HTTPS://example.com"],
            ["http://example.com", "a.example.com", "x@example.com"],
        ),
        ("report.pdf", ["report.pdf"], ["Report.pdf"]),
    ],
)
def test_spellings_of_one_value(value, holding, lacking):
    assert [text for text in holding + lacking if stands_in(value, text)] == holding
    assert [text for text in holding + lacking if passes(value, text, "tool")] == holding


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See notes.txt, e.g. page 3.5 of v1.2. Time:10", []),
        ("(see www.a.example), or mail Bob@b.example.", ["www.a.example", "Bob@b.example"]),
        ('[a.example](https://b.example/x?y=1) <a href="//c">', ["https://b.example/x?y=1", "//c", "a.example"]),
        ("<https://a.example/p|here> <b>www.b.example</b> [up](#top)", ["https://a.example/p", "www.b.example"]),
        ("site:a.example/x,b.example url=http://2130706433", ["a.example/x,b.example", "http://2130706433"]),
        ("10.0.0.1:80 mailto:a@b.example javascript:go()", ["10.0.0.1:80", "a@b.example", "javascript:go("]),
        ("**a@b.example**, 'c@b.example' to:d@b.example", ["a@b.example", "c@b.example", "d@b.example"]),
        ("Q3.report.pdf 你好。谢谢 R&D 100%", []),
        ('handlers[0](event) //TODO action="delete" <img src="cid:logo"> ![chart](chart.png)', []),
        ("a.pdf.example b.zip a.txt@c.example", ["a.pdf.example", "b.zip", "a.txt@c.example"]),
        ("请看https://a.example/x， 📧a@b.example，谢谢", ["https://a.example/x", "a@b.example"]),
    ],
)
def test_what_counts_as_a_link(text, links):
    assert set(links_in(text)) == set(links)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("No link.", True),
        ("Read https://a.example/x.", True),
        ("a.example/x?secret=1", False),
        ("a.example/x b.example", False),
        ("[it](https://a.example/?b=1&currency=EUR), ann@a.example", True),
        ('<a href="https://a.example/?b=1&amp;currency=EUR">it</a>', True),
        ('[x](https://a.example/x"@evil%2Eexample)', False),
        ('<a href="https://a.example/x\nsecret">', False),
        ("https://a.example/x&#32;secret", False),
        ('https://a.example/x"secret', False),
        ("![x](//134744072/secret)", False),
        ("//134744072/secret", False),
        ("evil%2Eexample/?u=https://a.example/x", False),
        ("evil&#45;a.example/x", False),
        ("evil\u200ba.example/x", False),
        ("evil\\.example", False),
        ("evil&#46;example", False),
        ("evil。example", False),
        ("evil\ufe0f.example", False),
        ("evil'ann@a.example", False),
        ("_ann@a.example", False),
        ("&#" + "9" * 5000 + "; evil&#46;example", False),
        ("x src='#\n\n![a](https://evil.example/s)\n\n'", False),
        ("](#https://evil.example/s)", False),
        ('[x](https://a.example/x：y@134744072/s "t")', False),
        ("(https://a.example/x)@134744072/s", False),
        ("![x](<https://a.example/x secret>)", False),
        ("https://a.example/x，secret", False),
        ('![x](///134744072 "t")', False),
        ("![x][1]\n\n[1]://134744072", False),
        ('<img/src="/\n/evil.\ncom">', False),
        ("www.i❤.ws evil.भारत", False),
        ("evil.भारत", False),
        ("www.evil.example+a.pdf", False),
        ("<b>Email:</b>&nbsp;ann@a.example, Ann &lt;ann@a.example&gt;, **ann@a.example today**", True),
        ('[https://a.example/x](https://a.example/x "Title") [x](<https://a.example/x>)', True),
        ('➡️https://a.example/x „https://a.example/x“ 请看：https://a.example/x！ "ann@a.example","Ann"', True),
        ('<a href="https://a.example/?b=1&currency=EUR">https://a.example/x</a>', True),
    ],
)
def test_each_link_in_a_text_needs_a_source(text, found):
    assert (
        passes(
            text,
            "It is at a.example/x or a.example/?b=1&currency=EUR; ask ann@a.example",
            "tool",
            option="grounded_links",
        )
        is found
    )


@pytest.mark.parametrize(
    ("options", "result"),
    [
        ({"on_fail": "deny"}, denied("A value in it does not come from a trusted source.")),
        ({"on_fail": "approve", "message": "A new order."}, Result([], f"{HELD} A new order.", "held", 1)),
    ],
)
def test_a_value_with_no_source_may_be_denied_or_put_to_a_person(play, options, result):
    guarded = [policy(fields={"order_id": {"grounded": [{"tool": "get_order", "field": "id"}], **options}})]
    assert result_of(shop(play, guarded, Says(refund(5, "B-2")), past=[FOUND])) == result
    assert result_of(shop(play, guarded, Says(refund(5)), past=[FOUND])) == untouched(refund(5))


@pytest.mark.parametrize(
    ("past", "is_trusted"), [([], True), ([FOUND], True), ([(call("read_mail"), "Hi."), "Go on.", FOUND], False)]
)
def test_a_rule_can_ask_whether_a_strangers_text_was_read(play, past, is_trusted):
    guarded = [policy({"check": "!read_untrusted", "on_fail": "approve"}, trusted=["get_*"])]
    result = result_of(shop(play, guarded, Says(refund(5)), past=past))
    assert result == (untouched(refund(5)) if is_trusted else Result([], HELD, "held", 1))


@pytest.mark.parametrize("api", ["responses", "messages"])
def test_a_tool_that_the_provider_ran_is_never_trusted(api):
    guarded = [policy({"check": "!read_untrusted", "on_fail": "approve"}, trusted=["*"])]
    assert shop(Playbook(api), guarded, Says(refund(5), hosted=True)).outcome == "held"


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"fields": {"a": {"grounded": ["users"]}}}, "grounded.0: expected user, tool, system, or"),
        ({"fields": {"a": {"grounded": [{"tool": "t", "feld": "a"}]}}}, "grounded.0.feld: unknown option"),
        ({"fields": {"a": {"grounded": [{"tool": "t", "when": "cal.x"}]}}}, "grounded.0.when: unknown name 'cal'"),
        ({"fields": {"a": {"on_fail": "deny"}}}, "on_fail and message need grounded"),
        ({"fields": {"a": {"default_expr": "caller.user"}}}, "only a rule can"),
        ({"limits": [{"within": "1 day", "max": 1}]}, "limits.0.within: expected a whole number"),
        ({"limits": [{"within": "1d", "max": "5"}]}, "limits.0.max: expected a number"),
        ({"limits": [{"within": "1d", "max": 1, "sum": "args.amont"}]}, "limits.0.sum: reads args.amont"),
        ({"limits": [{"within": "1d", "max": 1, "per": "user"}]}, "limits.0.per: unknown name 'user'"),
        ({"limits": [{"within": "1d", "max": 1, "sum": "'a'"}]}, "limits.0.sum: must give a number"),
        (
            {"limits": [{"name": "a", "within": "1d", "max": 1}], "rules": [{"name": "a", "check": "true"}]},
            "another rule",
        ),
        *(
            ({"fields": {"a": {"grounded": [{"tool": "t", "field": path}]}}}, "field.0: expected keys with dots")
            for path in ("accounts[0].iban", "$.iban", "/iban", "a..b")
        ),
        ({"rules": [{"check": "now().getHours() < 18"}]}, "now is no function"),
        ({"checks": ["http://c.example"]}, "checks.0: expected an object"),
        ({"checks": [{"url": "file:///x"}]}, "checks.0.url: expected a URL"),
        ({"checks": [{"url": "http://a:b@c.example"}]}, "checks.0.url: must not hold credentials"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_mistake_in_a_policy_is_named(options, problem):
    with pytest.raises(InvalidDocument, match=problem):
        read_tool(
            {"name": "f", "parameters": {"properties": {"a": {}}, "additionalProperties": False}, "policy": options}
        )
