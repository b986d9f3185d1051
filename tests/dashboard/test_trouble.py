"""Slow servers, outages, tokens, and screens with nothing to show."""

import json
import time

from playwright.sync_api import expect

from proxy.journal.entries import JournalEntry
from proxy.journal.writer import JournalWriter
from tests.dashboard.browsing import button, card, hold, link, open_view, rows, settled, until, visit
from tests.support.server import App
from tests.support.tools import CLOCK, WEATHER
from tool_registry.storage.database import Database


def enter(page, token):
    page.get_by_label("Admin token", exact=True).fill(token)
    button(page, "Open").click()


def test_one_apps_tools_never_show_under_anothers_name(page, app):
    other = App(app.server, f"{app.name}-b")
    app.register(WEATHER)
    other.register(CLOCK)
    main = open_view(page, app, "registry")
    held = hold(page, "**/admin/tools?*")
    page.get_by_label("App").select_option(other.name)
    expect(main).to_have_attribute("aria-busy", "true")
    expect(main).to_contain_text("Loading the tools")
    expect(main).not_to_contain_text("get_weather")
    until(page, lambda: held)
    held[0].continue_()
    expect(card(page, "get_time")).to_be_visible()


def test_a_hung_server_meets_a_time_limit_and_is_tried_again(page, app):
    page.clock.install()
    open_view(page, app, "calls")
    held = hold(page, "**/admin/stats?*")
    link(page, "Overview").click()
    until(page, lambda: held)
    page.clock.fast_forward(16_000)
    expect(page.get_by_role("alert")).to_contain_text("did not answer within 15 seconds")
    until(page, lambda: len(held) == 2)
    held[1].continue_()
    expect(card(page, "No traffic yet")).to_be_visible()


def test_an_outage_leaves_the_controls_and_ends_by_itself(page, demo):
    page.goto(f"{demo}/ui#calls")
    expect(rows(page)).to_have_count(25)
    page.route("**/admin/**", lambda route: route.abort())
    button(page, "Refresh").click()
    expect(page.get_by_role("alert")).to_contain_text("can't be reached. What you see is from before.")
    page.get_by_label("Period").select_option("7")
    page.get_by_label("Tool", exact=True).fill("payment")
    expect(rows(page)).to_have_count(0)

    page.unroute("**/admin/**")
    expect(rows(page).filter(has_text="send_payment")).to_have_count(25)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_label("Tool", exact=True)).to_be_focused()


def test_a_card_that_failed_says_so_and_the_others_show(page, app):
    app.register(WEATHER)
    error = {"error": {"code": "database_unavailable", "message": "the database is away"}}
    page.route("**/versions?*", lambda route: route.fulfill(status=503, json=error))
    open_view(page, app, "registry")
    expect(card(page, "History").get_by_role("alert")).to_contain_text("the database is away")
    expect(card(page, "Lint")).to_contain_text("open-object")


def test_a_refused_token_brings_the_prompt_over_the_page(page, start):
    page.goto(start("--admin-token", "sésame").url + "/ui#registry?edit=yaml")
    enter(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    enter(page, "sésame")
    box = page.get_by_label("Definition")
    box.fill(json.dumps(CLOCK))
    settled(page)

    page.evaluate("sessionStorage.setItem('token', 'since withdrawn')")
    box.press("Enter")
    enter(page, "sésame")
    expect(box).to_be_focused()
    expect(box).to_have_value(json.dumps(CLOCK) + "\n")
    settled(page)

    page.evaluate("sessionStorage.setItem('token', 'since withdrawn')")
    button(page, "Save").click()
    enter(page, "sésame")
    expect(page.locator(".version")).to_contain_text(["by admin"])


def test_an_apps_token_opens_that_app(page, start, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"apps": {"shop": {"admin_tokens": {"ci": "the-shops-own-token"}}, "other": {}}}))
    page.goto(start("--config", config).url + "/ui")
    enter(page, "the-shops-own-token")
    expect(page.locator("main")).to_contain_text("/apps/shop/v1")
    for view in ("Calls", "Suggestions", "Try a call", "Registry"):
        expect(visit(page, view).get_by_role("alert")).to_have_count(0)
    link(page, "Add a tool").click()
    button(page, "Save").click()
    expect(page.locator(".version")).to_contain_text(["by ci"])


def test_each_empty_screen_gives_the_next_step_for_the_app(page, app):
    open_view(page, app, "overview")
    for view in ("Overview", "Calls", "Suggestions"):
        expect(visit(page, view)).to_contain_text(f"{app.url}/v1")
    expect(visit(page, "Registry")).to_contain_text(f"--app {app.name}")
    expect(visit(page, "Try a call")).to_contain_text("no tool is registered")

    app.configure(journal="off")
    expect(visit(page, "Overview")).to_contain_text("The journal is off")


def journal_with_an_old_call(address):
    database = Database(address)
    database.migrate()
    place = {"app": "default", "api": "chat", "model": "m", "tool": "f", "tool_version": 0, "mode": "enforce"}
    cost = {"attempts": 1, "tokens": 0, "retry_tokens": 0, "seconds": 0, "retry_seconds": 0}
    at = time.time() - 3 * 86400
    entry = JournalEntry(request_id="old", at=at, outcome="valid", findings=[], counted_as=("f", "m"), **place, **cost)
    JournalWriter(database, print).write([entry])
    database.close()


def test_a_quiet_period_is_told_from_no_traffic(page, start, tmp_path):
    address = f"sqlite:///{tmp_path}/old.db"
    journal_with_an_old_call(address)
    page.goto(start("--database", address).url + "/ui#overview?days=1")
    for view in ("Overview", "Suggestions", "Calls"):
        expect(visit(page, view)).to_contain_text("No calls in this period")
    link(page, "Show all that is kept").click()
    expect(rows(page)).to_have_count(1)
