"""Trying a call."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import ask, button, card, hold, open_view, said, until
from tests.support.script import Says
from tests.support.tools import BAD, GOOD, SLOPPY, WEATHER, tool


def check(page, arguments):
    page.get_by_label("Arguments").fill(arguments)
    button(page, "Check").click()
    return card(page, "Result")


@pytest.mark.parametrize(("mode", "got"), [("enforce", GOOD), ("shadow", SLOPPY), ("off", SLOPPY)])
def test_the_app_gets_what_the_tools_mode_gives_it(page, app, mode, got):
    app.register(WEATHER, mode=mode)
    open_view(page, app, "try")
    expect(said(check(page, SLOPPY.arguments), "App gets")).to_have_text(got.arguments)


def test_feedback_is_what_the_proxy_sends_in_the_apps_language(page, app, provider):
    app.configure(language="zh")
    app.register(WEATHER)
    ask(app, provider, Says(BAD), Says(GOOD))
    feedback = provider.requests[-1].json["messages"][-1]["content"]
    assert not feedback.isascii()
    open_view(page, app, "try")
    expect(said(check(page, BAD.arguments), "Model is told")).to_have_text(feedback)


def test_only_the_latest_answer_is_shown(page, app):
    app.register(WEATHER)
    open_view(page, app, "try")
    result = check(page, GOOD.arguments)
    expect(result).to_contain_text("Valid")
    held = hold(page, "**/admin/check?*")

    check(page, SLOPPY.arguments)
    expect(result).to_have_text("Result Checking…")
    check(page, BAD.arguments)
    until(page, lambda: len(held) == 2)
    held[1].continue_()
    expect(result).to_contain_text("Would be re-prompted")
    with page.expect_event("requestfinished"):
        held[0].continue_()
    page.get_by_text("Earlier calls").click()
    expect(page.get_by_label("History")).to_be_visible()
    expect(result).to_contain_text("Would be re-prompted")

    page.get_by_label("Arguments").fill("{}")
    expect(result).to_contain_text("Press Check")


def test_earlier_calls_are_history_for_rules(page, app):
    rule = {"name": "looked-up", "check": "calls.exists(c, c.result.id == args.id)", "message": "Look it up first."}
    app.register(tool("refund", id="string"), rules=[rule])
    open_view(page, app, "try")
    expect(check(page, '{"id": "A-17"}')).to_contain_text("Look it up first.")
    expect(card(page, "Result").locator(".badge")).to_have_text("Not checked")
    page.get_by_label("History").fill("- {name: get_order, args: {}, result: {id: A-17}}")
    expect(check(page, '{"id": "A-17"}').locator(".badge")).to_have_text("Valid")


def test_a_definition_has_its_fault_named_and_can_be_saved(page, app):
    open_view(page, app, "try")
    page.get_by_label("Tool", exact=True).fill("f")
    page.get_by_label("Its definition").fill("parameters: {type: object, properties: {n: {type: intger}}}")
    expect(check(page, '{"n": "3"}').get_by_role("alert")).to_contain_text("intger")

    page.get_by_label("Its definition").fill("parameters: {type: object, properties: {n: {type: integer}}}")
    expect(check(page, '{"n": "3"}')).to_contain_text("quoted-number")
    button(page, "Save this definition…").click()
    button(page, "Save").click()
    expect(page.locator(".notice")).to_contain_text("Saved f as version 1")
    assert app.admin("GET", "tools/f").json()["parameters"]["properties"] == {"n": {"type": "integer"}}


def test_an_example_that_comes_late_does_not_land_under_the_cursor(page, app):
    app.register(WEATHER)
    held = hold(page, "**/example?*")
    page.goto(f"{app.server.url}/ui#try?app={app.name}")
    until(page, lambda: held)
    box = page.get_by_label("Arguments")
    box.focus()
    held[0].continue_()
    expect(button(page, "Use an example")).to_be_enabled()
    page.keyboard.insert_text(GOOD.arguments)
    expect(box).to_have_value(GOOD.arguments)
