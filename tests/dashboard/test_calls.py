"""The list of calls tells the truth, and finds what is asked for."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import ask, button, card, link, open_view, rows, said, visit
from tests.support.script import Says, call
from tests.support.server import toolmend
from tests.support.tools import BAD, CLOCK, GOOD, SLOPPY, WEATHER, chat_request, tool

SCRIPT = "<script>window.ran = true</script><img src=x onerror='window.ran = true'>"
TIME = call("get_time", zone="UTC")


@pytest.fixture
def app(app):
    app.configure(journal="values", max_retries=1)
    return app


def open_call(page, app, name, journalled=1):
    app.journal(journalled)
    open_view(page, app, "calls", tool=name)
    rows(page).locator("summary").click()


def test_a_repair_shows_as_a_diff_with_its_explanation(page, app, provider):
    ask(app, provider, Says(SLOPPY))
    open_call(page, app, "get_weather")
    expect(page.locator("pre")).to_have_text([SLOPPY.arguments, GOOD.arguments])
    expect(page.locator("del")).to_have_text(['"', '"'])
    expect(said(page, "Model sent")).to_contain_text("quoted-number Took the quotes off a number.")


def test_a_repaired_name_shows_as_sent_and_as_delivered(page, app, provider):
    ask(app, provider, Says(call("getWeather", city="Oslo", days=3)))
    open_call(page, app, "get_weather")
    expect(said(page, "Model sent")).to_contain_text("getWeather")
    expect(said(page, "App got")).to_contain_text("get_weather")


def test_a_retried_call_shows_each_attempt_and_the_very_feedback(page, app, provider):
    ask(app, provider, Says(BAD), Says(GOOD))
    feedback = provider.requests[-1].json["messages"][-1]["content"]
    open_call(page, app, "get_weather")
    expect(page.locator("pre")).to_have_text([BAD.arguments, GOOD.arguments, GOOD.arguments])
    expect(said(page, "Model was told")).to_have_text(feedback)


def test_a_withdrawn_call_leads_to_what_the_app_got_instead(page, app, provider):
    ask(app, provider, Says(BAD), Says(TIME), tools=[WEATHER, CLOCK])
    open_call(page, app, "get_weather", journalled=2)
    expect(said(page, "App got")).to_contain_text("Nothing of this call")
    link(said(page, "App got"), "get_time").click()
    expect(said(rows(page).filter(has_text="UTC"), "App got")).to_contain_text(TIME.arguments)


def test_a_call_lost_with_its_sibling_says_so(page, app, provider):
    ask(app, provider, Says(BAD, TIME), Says(BAD, TIME), tools=[WEATHER, CLOCK])
    open_call(page, app, "get_time", journalled=2)
    expect(said(page, "App got")).to_contain_text("share one fate")


def test_a_denied_call_is_reached_from_its_rule(page, app, provider):
    rule = {"name": "short-range", "check": "args.days < 3", "message": "Too far.", "on_fail": "deny"}
    app.register(WEATHER, rules=[rule])
    ask(app, provider, Says(GOOD))
    app.journal(1)
    open_view(page, app, "overview")
    expect(page.locator(".totals .denied")).to_contain_text("1 call")
    link(card(page, "Rules"), "short-range").click()
    expect(rows(page)).to_contain_text(["Denied"])
    expect(rows(page)).to_contain_text(["short-range"])


def test_a_request_id_or_a_trace_id_opens_its_call_whatever_else_is_set(page, app, provider):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    provider.play(Says(SLOPPY))
    headers = {"traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
    response = app.post("chat/completions", json=chat_request(), headers=headers)
    app.journal(1)
    main = open_view(page, app, "calls", outcome="exhausted", tool="other")
    for wanted in (response.headers["x-toolmend-id"], trace):
        page.get_by_label("Request or trace id").fill("nonsense")
        expect(main).to_contain_text("Nothing has this id")
        page.get_by_label("Request or trace id").fill(f" {wanted} ")
        expect(page.locator(".facts")).to_contain_text(wanted)


def test_filters_offer_names_match_parts_and_can_be_cleared(page, app, provider):
    ask(app, provider, Says(GOOD), model="qwen3-8b")
    ask(app, provider, Says(TIME), tools=[CLOCK], model="llama-4")
    app.journal(2)
    main = open_view(page, app, "calls")
    offered = page.get_by_label("Model", exact=True).evaluate("box => [...box.list.options].map(o => o.value)")
    assert offered == ["llama-4", "qwen3-8b"]
    page.get_by_label("Tool", exact=True).fill("WEATH")
    expect(rows(page).locator("b")).to_have_text(["get_weather"])
    page.get_by_label("Model", exact=True).fill("llama")
    expect(main).to_contain_text("No call matches these filters")
    button(page, "Clear filters").click()
    expect(rows(page)).to_have_count(2)
    expect(page.get_by_label("Tool", exact=True)).to_have_value("")


def test_a_call_is_copied_as_a_case_that_passes(page, app, provider, tmp_path):
    app.register(WEATHER)
    ask(app, provider, Says(SLOPPY))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_call(page, app, "get_weather")
    button(page, "Copy as a test case").click()
    expect(page.locator(".detail")).to_contain_text("Copied")
    case = page.evaluate("navigator.clipboard.readText()")
    (tmp_path / "cases.yaml").write_text(case)
    (tmp_path / "tool.yaml").write_text(app.admin("GET", "tools/get_weather/text").json()["text"])
    assert "repaired" in case
    assert toolmend("test", "cases.yaml", "--tool", "tool.yaml", cwd=tmp_path).returncode == 0


def test_a_long_table_says_how_much_it_shows(page, app, provider):
    names = [f"tool_{number}" for number in range(12)]
    ask(app, provider, Says(*map(call, names)), tools=list(map(tool, names)))
    app.journal(12)
    open_view(page, app, "overview")
    tools = card(page, "Tools, worst first")
    expect(tools).to_contain_text("10 of 12 tools")
    button(tools, "Show all 12").click()
    expect(tools.locator("tbody tr")).to_have_count(12)


def test_a_share_is_rounded_once(page, app, provider):
    ask(app, provider, Says(*[SLOPPY] * 56, *[GOOD] * 198))
    app.journal(254)
    open_view(page, app, "overview")
    expect(page.locator(".totals .repaired b")).to_have_text("22.0%")


def test_what_a_model_wrote_is_shown_as_text(page, app, provider):
    app.configure(journal="values", max_retries=0)
    app.register(tool("f", **{SCRIPT: "integer"}) | {"description": SCRIPT})
    ask(
        app, provider, Says(call(SCRIPT, **{SCRIPT: SCRIPT})), tools=[tool(SCRIPT, **{SCRIPT: "integer"})], model=SCRIPT
    )
    app.journal(1)
    response = page.goto(f"{app.server.url}/ui#overview?app={app.name}")
    assert "default-src 'none'; script-src 'self'" in response.headers["content-security-policy"]
    for view in ("Overview", "Registry", "Calls"):
        expect(visit(page, view)).to_contain_text(SCRIPT)
        assert page.locator("main script, main img").count() == 0
    rows(page).locator("summary").click()
    expect(page.locator("pre")).to_contain_text(SCRIPT)
    assert page.evaluate("window.ran") is None
