"""Accessibility, and narrow screens."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.dashboard.browsing import OUT_OF_SIGHT, PHONE, ask, button, card, link, open_view, rows, settled, visit
from tests.support.script import Says, call
from tests.support.tools import tool

JIRA = [f"mcp__atlassian_cloud__jira_issue_action_{number:02}" for number in range(60)]


def screens(page, demo):
    """Yields the name of each screen while it is shown."""
    page.goto(f"{demo}/ui")
    page.get_by_text("What the names mean").click()
    yield "overview"
    card(page, "Fields, worst first").locator("[data-title=Re-prompted] a").first.click()
    rows(page).first.locator("summary").click()
    button(page, "Copy as a test case").click()
    expect(page.get_by_role("group", name="The case")).to_be_visible()
    yield "calls"
    visit(page, "Suggestions")
    yield "suggestions"
    visit(page, "Registry")
    page.get_by_role("link", name="create_ticket").click()
    expect(card(page, "create_ticket")).to_be_visible()
    yield "registry"
    button(page, "Delete").click()
    yield "dialog"
    button(page, "Cancel").click()
    link(page, "Edit").click()
    box = page.get_by_label("Definition")
    box.fill(box.input_value().replace("- low", "- lowest"))
    button(page, "Replay the journal").click()
    expect(page.locator(".replay")).to_contain_text("Replayed")
    yield "editor"
    box.fill("name: [")
    expect(page.get_by_role("heading", name="Errors")).to_be_visible()
    yield "editor with errors"
    visit(page, "Try a call")
    page.get_by_label("Tool", exact=True).fill("create_ticket")
    page.get_by_label("Arguments").fill("{'title': 'Slow', 'priority': 'High'}")
    button(page, "Check").click()
    expect(card(page, "Result")).to_contain_text("enum-case")
    yield "trial"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(page, demo, scheme):
    page.emulate_media(color_scheme=scheme)
    # The dark scheme changes only colours.
    rules = {"runOnly": ["color-contrast", "link-in-text-block"]} if scheme == "dark" else {}
    found = []
    for name in screens(page, demo):
        settled(page)
        violations = Axe().run(page, options={"resultTypes": ["violations"], **rules}).response["violations"]
        serious = [violation for violation in violations if violation["impact"] in ("serious", "critical")]
        found += [(name, violation["id"], node["html"]) for violation in serious for node in violation["nodes"]]
    assert found == []


def test_nothing_scrolls_sideways_on_a_phone(page, demo):
    page.set_viewport_size(PHONE)
    for name in screens(page, demo):
        settled(page)
        assert page.evaluate(OUT_OF_SIGHT) == [], name


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 800}], ids=["phone", "desk"])
def test_sixty_long_names_can_be_told_apart_and_filtered(page, app, provider, size):
    tools = list(map(tool, JIRA))
    app.admin("PUT", "tools", json=tools).raise_for_status()
    ask(app, provider, Says(*map(call, JIRA)), tools=tools)
    app.journal(60)
    page.set_viewport_size(size)
    open_view(page, app, "overview")
    for view, label, entries in [
        ("Overview", "Filter tools", card(page, "Tools, worst first").locator("tbody tr")),
        ("Calls", "Tool", rows(page)),
        ("Registry", "Filter tools", page.get_by_role("navigation", name="Tools").get_by_role("link")),
    ]:
        visit(page, view)
        assert page.evaluate(OUT_OF_SIGHT) == [], view
        page.get_by_label(label, exact=True).fill("action_47")
        expect(entries).to_have_count(1)
        expect(entries).to_contain_text(JIRA[47])
