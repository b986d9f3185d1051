"""From the worst field to its fix, on the demo's traffic."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import button, card, link, rows, said, settled, visit

POLICY = "\npolicy: {fields: {priority: {value_aliases: {中: medium}}}}\n"


def click(target):
    target.click()


def tab_to_and_press(target):
    page = target.page
    expect(target).to_be_visible()
    settled(page)
    for _ in range(300):
        if target.evaluate("element => element === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError("Tab never reaches it")


@pytest.mark.parametrize("use", [click, tab_to_and_press], ids=["mouse", "keyboard"])
def test_from_the_worst_field_to_its_fix(page, own_demo, use):
    page.goto(f"{own_demo}/ui")
    worst = card(page, "Fields, worst first").locator("tbody tr").first
    expect(worst).to_contain_text("priority")
    figure = worst.locator("[data-title=Re-prompted] a")
    reprompted = figure.inner_text()
    use(figure)

    expect(page.get_by_role("heading", name=f"{reprompted} calls", exact=True)).to_be_visible()
    use(rows(page).first.locator("summary"))
    expect(said(page, "Attempt 1")).to_contain_text("中")
    expect(said(page, "Model was told")).to_contain_text("priority")
    expect(said(page, "App got")).to_contain_text("medium")

    use(link(page, "Change the policy"))
    use(page.get_by_label("Definition"))
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(POLICY)
    use(button(page, "Replay the journal"))
    expect(page.locator(".replay")).to_contain_text(f"{reprompted} calls: Re-prompted → Repaired")
    use(button(page, "Save"))
    expect(page.locator(".notice")).to_contain_text("Saved create_ticket as version 2")
    expect(page.locator(".version", has_text="current")).to_contain_text("v2")

    page.go_back()
    page.go_back()
    use(link(page, "Try this call"))
    use(button(page, "Check"))
    expect(said(page, "App gets").locator("ins")).to_have_text("medium")


def test_a_suggestion_is_applied_once_and_the_others_stay(page, own_demo):
    page.goto(f"{own_demo}/ui#suggestions")
    advice = page.locator("section", has_text="say that days is required")
    expect(advice).to_be_visible()
    button(page.locator("section", has_text='"location"'), "Apply").dblclick()
    expect(link(page, "See its history")).to_be_focused()
    link(page, "See its history").click()
    expect(page.locator(".version")).to_have_count(2)

    expect(visit(page, "Suggestions")).not_to_contain_text('"location"')
    expect(advice).to_be_visible()


LINKED_FIGURES = """links => links.map(link => [link.getAttribute("href"), link.title, link.innerText])"""


def total_behind(page, address):
    page.evaluate("address => { location.hash = address }", address)
    expect(page.locator(".calls, .empty")).to_be_visible()
    settled(page)
    heading = page.locator("main h2").first.inner_text()
    page.go_back()
    expect(page.get_by_role("search")).to_have_count(0)
    return number_in(heading)


def number_in(text):
    return int(re.search(r"\d[\d,]*", text)[0].replace(",", ""))


@pytest.mark.parametrize("period", [pytest.param("", marks=pytest.mark.thorough), "?days=1"])
def test_figures_open_exactly_the_calls_that_they_count(page, demo, period):
    page.goto(f"{demo}/ui#overview{period}")
    expect(page.locator(".totals")).to_be_visible()
    totals = page.locator(".totals a", has_text=re.compile("calls?$")).evaluate_all(LINKED_FIGURES)
    expected = {address: number_in(text.splitlines()[-1]) for address, _, text in totals}
    counts = ":is([data-title=Calls], [data-title=Repaired], [data-title=Re-prompted], [data-title=Lost]) a"
    for address, title, text in page.locator(f"tbody tr:first-child {counts}").evaluate_all(LINKED_FIGURES):
        expected[address] = number_in(title or text)
    address, title, _ = page.locator(".columns a").evaluate_all(LINKED_FIGURES)[3]
    expected[address] = sum(map(number_in, title.splitlines()[1:]))

    assert len(expected) >= 14
    assert {address: total_behind(page, address) for address in expected} == expected


def test_a_suggestions_figures_open_their_calls(page, demo):
    page.goto(f"{demo}/ui#suggestions")
    expect(link(page, "Edit the tool").first).to_be_visible()
    # The number of re-prompts saved is no count of calls.
    figures = page.locator("main p a", has_not_text="re-prompt").evaluate_all(LINKED_FIGURES)
    expected = {address: number_in(text) for address, _, text in figures}
    assert len(expected) >= 8
    assert {address: total_behind(page, address) for address in expected} == expected


def test_overview_and_calls_count_one_period(page, demo):
    page.goto(f"{demo}/ui#overview?days=0.5")
    counted = card(page, "Tools, worst first").locator("tr", has_text="get_weather").locator("[data-title=Calls]")
    calls = counted.inner_text()
    visit(page, "Calls")
    page.get_by_label("Tool", exact=True).fill("get_weather")
    expect(page.locator("main h2")).to_have_text([f"{calls} calls"])


@pytest.mark.parametrize(
    ("tool", "sign", "term", "text"),
    [
        ("book_delivery", "changed", "Changed", "a retry changed it"),
        ("track_parcel", "request healed", "Request healed", "past-arguments"),
        ("CallSummary", "answer", "App got", "mood"),
        ("refund", "broke small-refund", "Broken rules", "in shadow"),
    ],
)
def test_a_call_shows_what_else_befell_it(page, demo, tool, sign, term, text):
    page.goto(f"{demo}/ui#calls?tool={tool}")
    rows(page).locator("summary", has_text=sign).first.click()
    expect(said(page, term)).to_contain_text(text)


def test_models_show_what_reprompts_add(page, demo):
    model = page.request.get(f"{demo}/admin/stats").json()["models"][0]
    page.goto(f"{demo}/ui")
    row = card(page, "Models").locator("tbody tr").first
    shown = row.locator("[data-title='Added tokens']").inner_text()
    assert float(shown.removesuffix("a call")) == pytest.approx(model["retry_tokens"] / model["calls"], abs=0.051)
    expect(row.locator("[data-title='Added wait']")).to_have_text(re.compile(r"<?[\d.]+ m?s a call"))


def test_the_arrows_move_through_the_chart(page, demo):
    page.goto(f"{demo}/ui")
    page.locator(".columns [tabindex='0']").press("ArrowLeft")
    expect(page.locator(".columns a").nth(-2)).to_be_focused()


def test_the_example_is_valid_for_each_tool(page, demo):
    page.goto(f"{demo}/ui#try")
    for name, field in [("send_payment", "amount"), ("get_weather", "days"), ("create_ticket", "priority")]:
        page.get_by_label("Tool", exact=True).fill(name)
        expect(page.get_by_label("Arguments")).to_have_value(re.compile(json.dumps(field)))
        button(page, "Check").click()
        expect(card(page, "Result").locator(".badge")).to_have_text("Valid")
