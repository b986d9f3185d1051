"""The figures, stories and previews say what the proxy did, or would do."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import OUT_OF_SIGHT, PHONE, ask, button, card, link, open_view, rows, said, settled, visit
from tests.support.script import Says, call, fails
from tests.support.shop import FOUND, LIMIT, LOOK_UP, REFUND, TOOLS, WITHIN_TOTAL, history, refund
from tests.support.tools import BAD, GOOD, WEATHER, tool

EMPTY = Says(tokens=(100, 30))
WX = tool("wx", ["days"], days={"type": "integer", "maximum": 7}, unit={"enum": ["c", "f"]})
WIRE = tool("send_wire", ["amount"], amount="number")
FALLBACK = {"name": "ask_user", "arguments": {"question": "How much?"}}
# The controls that are too small for a finger. A link in a sentence and a column of the chart are none.
TOO_SMALL = """() => [...document.querySelectorAll("a, button, select, summary, input:not([type=checkbox])")]
    .filter(e => e.checkVisibility() && !e.closest(".columns") && !(e.matches("a:not(.button)") && e.closest("p")))
    .filter(e => Math.min(e.getBoundingClientRect().width, e.getBoundingClientRect().height) < 43.9)
    .map(e => e.outerHTML.slice(0, 80))"""


def cell(within, name, title):
    return within.locator("tr", has_text=name).locator(f"td[data-title='{title}']")


def opened(page, app, **params):
    open_view(page, app, "calls", **params)
    if "id" not in params:
        rows(page).first.locator("summary").click()
    return rows(page).first


def tried(page):
    button(page, "Check").click()
    expect(card(page, "Result")).to_contain_text("Model sent")
    return card(page, "Result")


def test_a_known_day_has_the_same_figures_everywhere(page, app, provider):
    down = history("chat", (LOOK_UP, "Error: the shop is down."))
    day = [
        *[([Says("It is sunny.")], {"model": "talker"})] * 11,
        ([Says("Let me look that up.")], {"model": "talker"}),
        *[([Says(GOOD)], {})] * 3,
        *[([Says(BAD), Says(GOOD)], {})] * 2,
        ([Says(BAD), Says("Which day?")], {}),
        ([EMPTY, EMPTY], {}),
        ([fails(429)], {}),
        ([Says(LOOK_UP)], {"messages": down}),
        ([Says("Sorry.")], {"messages": history("chat", (LOOK_UP, {"error": "down"}))}),
    ]
    ids = [
        ask(app, provider, *replies, tools=[WEATHER, *TOOLS], **more).headers["x-toolmend-id"] for replies, more in day
    ]
    assert [len(app.journal(1, id=one)) for one in ids] == [1] * len(day)

    def metric(name, **labels):
        return app.metric(f"toolmend_{name}_total", model="m", **labels)

    models = {row["model"]: row for row in app.admin("GET", "stats").json()["models"]}
    model, turns = models["m"], models["m"]["turns"]
    without_call = sum(metric("turns", result=result) for result in ("words", "empty", "rejected"))
    assert without_call == metric("turns_without_call", tool="refund")
    figures = {
        "Turns": (10, turns["turns"], metric("turns")),
        "No call": (3, turns["no_call"], without_call),
        "Upstream failed": (1, turns["upstream_failed"], metric("turns", result="upstream-failed")),
        "Result was an error": (2, model["failed"], metric("fruitless_calls", result="failed")),
        "Repeated in vain": (1, model["repeated"], metric("fruitless_calls", result="repeated")),
        "Re-prompts that helped": (2, turns["recovered"], metric("reprompted_turns", result="recovered")),
    }
    assert model["retried"] == metric("retried_calls") == 4
    assert (turns["reprompts"], model["retry_tokens"]) == (metric("reprompts"), metric("reprompt_tokens")) == (4, 460)
    assert models["talker"]["turns"]["stopped_short"] == app.metric("toolmend_stopped_short_total") == 1

    for title, (expected, *others) in figures.items():
        assert others == [expected] * 2, title
        open_view(page, app, "overview")
        own = card(page, "Turns").locator("tr", has=page.locator("td.name:text-is('m')"))
        figure = own.locator(f"td[data-title='{title}'] a")
        assert figure.inner_text().splitlines()[-1].split(" of ")[0] == str(expected)
        figure.click()
        expect(rows(page)).to_have_count(expected)
    open_view(page, app, "overview")
    expect(cell(card(page, "Models"), "talker", "No call")).to_contain_text("12 of 12")
    page.get_by_label("Group turns").select_option("tools")
    expect(cell(card(page, "Turns"), "refund", "No call")).to_contain_text("15 of 22")


def test_words_alone_are_traffic(page, app, provider):
    ask(app, provider, Says("It is sunny."))
    app.journal(1, turn="any")
    expect(open_view(page, app, "overview").locator(".totals")).to_contain_text("1 of 1 turn")


def test_two_versions_of_a_requests_schema_stand_side_by_side(page, app, provider):
    app.configure(journal="values")
    ask(app, provider, Says(call("wx", days="3")), tools=[WX])
    for _ in range(2):
        ask(
            app,
            provider,
            Says(call("wx", days=3)),
            tools=[tool("wx", days={"type": "integer", "description": "1 to 7"})],
        )
    app.journal(3)
    view = open_view(page, app, "compare")
    valid = view.locator("tr", has=page.locator("td.name:text-is('Valid')")).locator("td.figure")
    assert sorted(valid.all_inner_texts()) == ["0.0% 0 of 1", "100.0% 2 of 2"]
    for summary in view.locator("summary").all():
        summary.focus()
        page.keyboard.press("Enter")
    expect(view).to_contain_text("description: 1 to 7")


def test_stories_name_whose_doing_it_was(page, app, provider):
    app.register({"name": "refund"}, rules=[LIMIT], fallback=FALLBACK)
    stories = {
        "toolmend made this call": [Says(refund(900))],
        "The reply was empty": [EMPTY, EMPTY],
        "Upstream answered the retry with 400": [Says(call("get_order")), fails(400)],
    }
    for words, replies in stories.items():
        request = ask(app, provider, *replies, tools=TOOLS).headers["x-toolmend-id"]
        app.journal(1, id=request)
        story = opened(page, app, id=request)
        expect(story).to_contain_text(words)
        assert not any(
            untrue in story.inner_text() for untrue in ("as the model sent it", "unnamed", "not JSON", "in words")
        )


def test_an_unreported_cost_and_a_denial_in_shadow_are_called_that(page, app, provider):
    ask(app, provider, Says(BAD), Says(GOOD, tokens=(0, 0)), stream=True)
    app.configure(mode="shadow")
    app.register({"name": "refund"}, rules=[LIMIT])
    for amount in (5, 900, 900):
        ask(app, provider, Says(refund(amount)), tools=TOOLS)
    app.journal(4)
    assert (
        app.server.samples("toolmend_reprompt_tokens_total", application=app.name),
        app.metric("toolmend_unreported_reprompts_total"),
    ) == ([], 1)
    view = open_view(page, app, "overview")
    expect(cell(card(page, "Models"), "m", "Added tokens")).to_have_text("not reported")
    expect(view.locator(".totals .denied")).to_have_text("Would be denied50.0%2 calls")
    assert "Denied" not in view.inner_text()
    link(card(page, "Rules"), "limit").click()
    expect(rows(page).locator("summary .badge")).to_have_text(["Would be denied", "Would be denied", "Valid"])


def test_a_field_with_two_kinds_of_fault_is_one_row(page, app, provider):
    app.configure(max_retries=0)
    for arguments in [{"days": "soon"}, {"days": 9}] * 2 + [{"days": 1, "unit": "k"}] * 3:
        ask(app, provider, Says(call("wx", **arguments)), tools=[WX])
    app.journal(7)
    open_view(page, app, "overview")
    expect(card(page, "Fields").locator("td.name")).to_have_text(["days", "unit"])
    expect(card(page, "Fields").locator("td[data-title=Calls]")).to_have_text(["4", "3"])


@pytest.mark.parametrize("is_registered", [True, False])
def test_a_recorded_call_is_tried_with_its_requests_schema(page, app, provider, is_registered):
    app.configure(journal="values")
    if is_registered:
        app.register(tool("wx", days="integer"))
    ask(app, provider, Says(call("wx", days=9)), Says("No."), tools=[WX])
    app.journal(1)
    link(opened(page, app), "Try this call").click()
    expect(tried(page)).to_contain_text("Would be re-prompted")
    expect(said(card(page, "Result"), "Model is told")).to_contain_text("7")


def test_a_rule_on_history_asks_for_it_and_replay_says_what_it_cannot_know(page, app, provider):
    app.configure(journal="values")
    app.register({"name": "refund"}, rules=[WITHIN_TOTAL | {"on_fail": "deny"}])
    for amount in (50, 5):
        ask(app, provider, Says(refund(amount)), tools=TOOLS, messages=history("chat", FOUND))
    app.journal(2)
    link(opened(page, app), "Try this call").click()
    expect(tried(page).locator("h2 .badge")).to_have_text("Not checked")
    hint = card(page, "Result").locator(".note code").first.inner_text()
    page.get_by_label("History for rules").fill(hint)
    expect(tried(page).locator("h2 .badge")).to_have_text("Valid")

    stricter = {"name": "refund", "policy": {"rules": [{"check": "size(calls) > 1"}]}}
    for draft, headline in ((REFUND, "1 call would end differently."), (stricter, "2 of 2 calls can't be predicted.")):
        open_view(page, app, "registry", tool="refund", edit="yaml")
        page.get_by_label("Definition").fill(json.dumps(draft))
        button(page, "Replay the journal").click()
        expect(page.locator(".replay .lead")).to_have_text(headline)


def test_replay_shows_what_the_app_would_get_instead(page, app, provider):
    app.configure(journal="values")
    app.register(WX, mode="shadow")
    ask(app, provider, Says(call("wx", days="3")), tools=[WX])
    app.journal(1)
    open_view(page, app, "registry", tool="wx", edit="yaml")
    page.get_by_label("Definition").fill(json.dumps(WX))
    button(page, "Replay the journal").click()
    page.get_by_text("call by call").click()
    expect(said(page.locator(".replay"), "As it is").locator("pre")).to_have_text('wx {"days": "3"}')
    expect(said(page.locator(".replay"), "With the draft").locator("pre")).to_have_text('wx {"days": 3}')


def test_a_pattern_shows_on_the_tools_that_it_reaches(page, app, provider):
    app.register({"name": "wires", "match": ["*_wire"]}, rules=[LIMIT], fields={"amount": {"critical": True}})
    app.register(WIRE, fields={"amount": {"key_aliases": ["sum"]}})
    ask(app, provider, Says(call("send_wire", amount=900)), tools=[WIRE])
    app.journal(1)
    open_view(page, app, "registry", tool="send_wire")
    expect(card(page, "The policy of wires applies too")).to_contain_text(LIMIT["check"])
    expect(card(page, "Lint")).to_contain_text("With the policy of wires")
    link(card(page, "The policy of wires"), "wires").click()
    expect(card(page, "Calls that it governed").locator("summary")).to_contain_text("send_wire")

    open_view(page, app, "try", tool="send_wire", arguments='{"amount": 900}')
    page.get_by_text("Another definition").click()
    page.get_by_label("Its definition").fill(json.dumps(WIRE))
    expect(tried(page).locator("h2 .badge")).to_have_text("Denied")


def test_a_verdict_names_a_shadow_rule_and_a_fallback_and_follows_the_policy(page, app):
    app.register(REFUND, rules=[LIMIT | {"mode": "shadow"}])
    open_view(page, app, "try", tool="refund", arguments=refund(900).arguments)
    expect(tried(page)).to_contain_text("It breaks limit, which is in shadow")
    visit(page, "Overview")
    app.register({"name": "all", "match": ["ref*"]}, rules=[LIMIT], fallback=FALLBACK)
    page.go_back()
    expect(card(page, "Result").locator("h2 .badge").first).to_have_text("Denied")
    expect(said(card(page, "Result"), "App gets")).to_contain_text("ask_user")
    expect(said(card(page, "Result"), "App gets")).to_contain_text("How much?")


def test_an_applied_suggestion_has_its_calls_and_can_be_applied_again(page, app, provider):
    app.configure(journal="values")
    for _ in range(10):
        ask(app, provider, Says(call("wx", days=1, unit="metric")), Says(call("wx", days=1, unit="c")), tools=[WX])
    app.journal(10)
    view = open_view(page, app, "suggestions")
    button(view, "Apply").click()
    expect(view).to_contain_text("Applied as version 1")
    link(view, "10 calls").click()
    expect(rows(page)).to_have_count(10)
    app.admin("DELETE", "tools/wx").raise_for_status()
    visit(page, "Suggestions")
    button(page, "Apply").click()
    expect(view).to_contain_text("Applied as version 3")


def test_older_calls_take_the_focus(page, demo):
    page.goto(f"{demo}/ui#calls")
    button(settled(page), "Show older calls").press("Enter")
    expect(rows(page).nth(25).locator("summary")).to_be_focused()


@pytest.mark.parametrize(
    "view", ["overview", "compare", "calls?turn=any", "suggestions", "registry", "registry?edit=yaml", "try"]
)
def test_a_phone_has_room_for_the_page_and_for_a_finger(page, demo, view):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto(f"{demo}/ui#{view}")
    expect(settled(page).locator(".card").first).to_be_visible()
    assert (page.evaluate(OUT_OF_SIGHT), page.evaluate(TOO_SMALL)) == ([], [])
