"""The operator's place is kept: focus, typed text, loaded pages, open rows and scroll positions."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import ask, button, card, link, open_view, rows, settled, visit
from tests.support.script import Says
from tests.support.tools import GOOD, SLOPPY, tool


def scrolled(page):
    return page.evaluate("scrollY")


@pytest.fixture
def reading(page, app, provider):
    """Two pages of calls are loaded, and the last call is open."""
    app.configure(journal="values")
    ask(app, provider, Says(*[SLOPPY] * 60))
    app.journal(60)
    open_view(page, app, "calls")
    button(page, "Show older calls").click()
    expect(rows(page)).to_have_count(50)
    rows(page).last.locator("summary").click()
    link(page, "Try this call").scroll_into_view_if_needed()
    assert scrolled(page) > 1000


def test_tab_from_one_filter_to_the_next_loses_nothing(page, demo):
    page.goto(f"{demo}/ui#calls")
    page.get_by_label("Tool", exact=True).press_sequentially("ticket")
    page.keyboard.press("Tab")
    page.keyboard.type("large", delay=80)
    settled(page)
    model = page.get_by_label("Model", exact=True)
    expect(model).to_have_value("large")
    expect(model).to_be_focused()
    expect(rows(page).filter(has_text="create_ticket").filter(has_text="large-model")).to_have_count(25)

    page.reload()
    expect(model).to_have_value("large")


def test_a_filter_change_keeps_pages_open_rows_and_scroll(page, reading):
    top = scrolled(page)
    with page.expect_response("**/admin/calls?*days=1*"):
        page.get_by_label("Period").select_option("1")
    settled(page)
    expect(rows(page)).to_have_count(50)
    expect(link(page, "Try this call")).to_be_in_viewport()
    assert scrolled(page) == top


def test_refresh_adds_new_calls_and_keeps_those_being_read(page, app, provider, reading):
    ask(app, provider, Says(*[GOOD] * 30))
    app.journal(90)
    button(page, "Refresh").press("Enter")
    expect(rows(page)).to_have_count(80)
    expect(link(page, "Try this call")).to_be_in_viewport()
    expect(button(page, "Refresh")).to_be_focused()


def test_back_returns_to_the_very_place(page, reading):
    top = scrolled(page)
    link(page, "Try this call").click()
    page.get_by_label("Arguments").fill("half a thought")
    page.go_back()
    expect(link(page, "Try this call")).to_be_focused()
    settled(page)
    expect(rows(page)).to_have_count(50)
    assert scrolled(page) == top

    page.go_forward()
    expect(page.get_by_label("Arguments")).to_have_value("half a thought")


def test_a_link_opens_its_screen_at_the_top(page, demo):
    page.goto(f"{demo}/ui#calls")
    expect(rows(page)).to_have_count(25)
    visit(page, "Overview")
    model = link(card(page, "Models"), "large-model")
    model.scroll_into_view_if_needed()
    assert scrolled(page) > 0
    model.click()
    expect(rows(page)).to_have_count(25)
    assert scrolled(page) == 0


def test_the_list_of_tools_stays_where_it_was_scrolled(page, app):
    app.admin("PUT", "tools", json=[tool(f"tool_{number:02}") for number in range(60)]).raise_for_status()
    open_view(page, app, "registry")
    tools = page.get_by_role("navigation", name="Tools")
    chosen = tools.get_by_role("link", name="tool_45")
    chosen.scroll_into_view_if_needed()
    top = tools.evaluate("list => list.scrollTop")
    chosen.click()
    expect(card(page, "tool_45")).to_be_visible()
    expect(chosen).to_be_focused()
    assert tools.evaluate("list => list.scrollTop") == top > 0

    visit(page, "Calls")
    page.go_back()
    expect(card(page, "tool_45")).to_be_visible()
    assert tools.evaluate("list => list.scrollTop") == top
