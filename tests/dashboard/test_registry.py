"""Adding, editing, deleting and rolling back tools."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import button, card, link, open_view, rows, settled
from tests.support.server import EXAMPLES
from tests.support.tools import CLOCK, WEATHER, tool

LARGEST = 9223372036854775807


def versions(app, name):
    return app.admin("GET", f"tools/{name}/versions").json()["data"]


def described(app, *descriptions):
    for description in descriptions:
        app.register(WEATHER | {"description": description})


def test_a_double_click_rolls_back_once_and_only_when_confirmed(page, app):
    described(app, "first", "second", "third")
    open_view(page, app, "registry")
    button(page.locator(".version", has_text="v2"), "Roll back to this").dblclick(delay=100)
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("del")).to_have_text(["description: third"])
    expect(dialog.locator("ins")).to_have_text(["description: second"])
    assert len(versions(app, "get_weather")) == 3

    button(dialog, "Roll back").dblclick(delay=100)
    expect(page.locator(".notice")).to_contain_text("version 2 held, as version 4")
    settled(page)
    assert [entry["description"] for entry in versions(app, "get_weather")] == ["first", "second", "third", "second"]


def test_escape_cancels_and_gives_the_focus_back(page, app):
    described(app, "first", "second")
    open_view(page, app, "registry")
    button(page, "Roll back to this").press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Roll back to this")).to_be_focused()
    assert len(versions(app, "get_weather")) == 2


def test_a_rollback_over_a_newer_version_says_to_refresh(page, app):
    described(app, "first", "second")
    open_view(page, app, "registry")
    described(app, "somebody else's")
    button(page, "Roll back to this").click()
    button(page, "Roll back").click()
    expect(page.get_by_role("alert")).to_contain_text("Refresh")
    assert len(versions(app, "get_weather")) == 3
    button(page.get_by_role("dialog"), "Refresh").click()
    expect(page.get_by_role("dialog").locator("del")).to_contain_text("somebody else's")


def test_two_changes_among_thirty_fields_are_two_lines_with_numbers_as_stored(page, app):
    fields = {f"field_{number}": {"type": "integer", "maximum": 5} for number in range(30)}
    app.register(tool("wide", **fields))
    changed = {"field_1": {"type": "integer", "maximum": 6}, "field_28": {"type": "integer", "maximum": LARGEST}}
    app.register(tool("wide", **fields | changed))
    open_view(page, app, "registry")
    page.get_by_text("What changed").click()
    expect(page.locator("ins")).to_contain_text(["maximum: 6", f"maximum: {LARGEST}"])
    expect(page.locator("ins, del")).to_have_count(4)


@pytest.mark.parametrize("form", ["YAML", "JSON"])
def test_an_edit_keeps_a_big_integer(page, app, form):
    app.register(tool("f", n={"type": "integer", "maximum": LARGEST}) | {"description": "before"})
    open_view(page, app, "registry", tool="f", edit="yaml")
    page.get_by_label("Format").select_option(label=form)
    box = page.get_by_label("Definition")
    expect(box).to_have_value(re.compile("^{" if form == "JSON" else "^name"))
    box.fill(box.input_value().replace("before", "after"))
    expect(page.locator("ins")).to_contain_text(["after"])
    button(page, "Save").click()
    expect(page.locator(".notice")).to_contain_text("version 2")
    assert versions(app, "f")[-1]["parameters"]["properties"]["n"]["maximum"] == LARGEST


def test_a_tool_is_added_with_errors_and_lint_at_their_lines(page, app):
    text = "name: count\nparameters:\n  type: object\n  properties:\n    n:\n      type: intger\n"
    open_view(page, app, "registry")
    link(page, "Add a tool").click()
    box = page.get_by_label("Definition")
    box.fill(text)
    expect(page.locator(".gutter .lost")).to_have_text("6")
    button(page, "Line 6").click()
    assert box.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)").strip() == "type: intger"
    button(page, "Save").click()
    expect(page.locator(".failure")).to_contain_text("Nothing was saved")

    box.fill(text.replace("intger", "integer"))
    expect(page.locator("li", has_text="missing-description").filter(has_text="/n")).to_contain_text("Line 5")
    button(page, "Save").click()
    expect(page.locator(".version", has_text="current")).to_contain_text("v1")


def test_the_example_of_a_policy_is_one(page, app):
    open_view(page, app, "registry", tool="book_trip", edit="yaml")
    page.get_by_text("An example of a policy").click()
    page.get_by_label("Definition").fill(page.locator(".policy-help pre").inner_text())
    button(page, "Save").click()
    expect(page.locator(".notice")).to_contain_text("Saved book_trip")


def test_adding_never_replaces_a_tool_of_that_name(page, app):
    app.register(CLOCK)
    open_view(page, app, "registry", edit="yaml")
    page.get_by_label("Definition").fill(json.dumps(tool("get_time")))
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("already a tool named get_time")
    assert len(versions(app, "get_time")) == 1


def test_an_edit_of_a_stale_version_is_refused_and_kept(page, app):
    described(app, "first")
    open_view(page, app, "registry", tool="get_weather", edit="yaml")
    box = page.get_by_label("Definition")
    box.fill(box.input_value().replace("first", "mine"))
    described(app, "theirs")
    button(page, "Save").click()
    button(page.get_by_role("alert"), "Refresh").click()
    expect(page.locator(".note ins")).to_contain_text("theirs")
    assert len(versions(app, "get_weather")) == 2

    button(page, "Let my text replace it").click()
    button(page, "Save").click()
    expect(page.locator(".notice")).to_contain_text("version 3")
    assert versions(app, "get_weather")[-1]["description"] == "mine"


def test_a_deleted_tool_says_so_and_can_be_restored(page, app):
    app.register(CLOCK)
    app.register(WEATHER)
    open_view(page, app, "registry", tool="get_weather")
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.locator(".notice")).to_contain_text("Deleted get_weather")
    page.reload()
    expect(card(page, "get_weather was deleted")).to_be_visible()
    expect(page.locator(".version")).to_have_count(2)
    button(page, "Restore version 1").click()
    button(page, "Restore").click()
    expect(page.locator(".version", has_text="current")).to_contain_text("v3")


def test_a_link_to_a_tool_that_never_was_shows_no_other(page, app):
    app.register(CLOCK)
    open_view(page, app, "registry", tool="nothing")
    expect(page.locator("main h2")).to_have_text(["nothing is not registered"])


@pytest.mark.parametrize("view", ["overview", "registry", "try"])
def test_a_link_to_a_deleted_app_has_a_way_back(page, app, view):
    app.server.http.delete(f"/admin/apps/{app.name}").raise_for_status()
    main = open_view(page, app, view)
    expect(main).to_contain_text(f"There is no app named {app.name}")
    link(page, "Leave this app").click()
    expect(main).not_to_contain_text("There is no app named")
    expect(settled(page).get_by_role("alert")).to_have_count(0)


def test_a_declared_tool_is_read_only_and_names_its_file(page, start):
    declared = sorted(EXAMPLES.glob("*.yaml"))[0]
    page.goto(f"{start('--tools', declared).url}/ui#registry?tool={declared.stem}&edit=yaml")
    expect(page.locator(".note")).to_contain_text(declared.name)
    expect(page.locator("textarea").or_(link(page, "Edit")).or_(button(page, "Delete"))).to_have_count(0)


def test_a_replay_leads_to_a_call_that_would_be_denied(page, demo):
    page.goto(f"{demo}/ui#registry?tool=get_weather&edit=yaml")
    box = page.get_by_label("Definition")
    rule = "{name: near, check: args.days < 7, message: Too far., on_fail: deny}"
    box.fill(f"{box.input_value()}\npolicy: {{rules: [{rule}]}}")
    button(page, "Replay the journal").click()
    link(page.locator(".replay p", has_text="Valid → Denied"), "See one").click()
    expect(rows(page).first).to_contain_text('"days": 7')
    page.go_back()
    expect(box).to_have_value(re.compile("on_fail: deny"))

    box.press_sequentially(" ")
    expect(page.locator(".replay")).not_to_contain_text("Denied")
