"""Deciding on a phone, and releasing an entry of a limit."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.dashboard.browsing import OUT_OF_SIGHT, PHONE, button, link, open_view, said, settled
from tests.support.money import DAILY, LARGE, SCHEMALESS, as_caller, decide, paid, pay, used, waiting
from tests.support.script import Call, Says
from tests.support.shop import TOOLS, refund


@pytest.fixture
def desk(app, page):
    page.set_viewport_size(PHONE)
    app.configure(approval_wait=0)
    app.register(SCHEMALESS, rules=[LARGE], limits=[DAILY | {"max": 5000}])
    return app


def cards(page):
    return page.locator(".approvals > section.card")


def test_a_call_shows_up_by_itself_and_a_yes_wakes_its_request(page, desk, chat, provider):
    desk.configure(approval_wait=60)
    expect(open_view(page, desk, "approvals")).to_contain_text("Nothing waits")
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(pay, chat, provider, refund(900))
        for text in ("A manager decides.", "900", "ann", "Please help."):
            expect(cards(page)).to_contain_text(text)
        button(page, "Approve").click()
        page.get_by_label("A note for the record").fill("Saw the receipt.")
        assert not asking.done()
        button(page, "Yes, approve").click()
        assert paid(asking.result()) == [900]
    expect(cards(page)).to_contain_text("Approved by local")
    expect(cards(page)).to_contain_text("Saw the receipt.")

    desk.journal(1)
    link(page, "its request").click()
    expect(said(page, "Limits")).to_have_text("Within daily")
    link(said(page, "Approvals"), "approved").click()
    expect(settled(page)).to_contain_text("Approved and used")


def test_cards_keep_their_places_whoever_decides(page, desk, chat, provider):
    for amount in (300, 400, 500):
        pay(chat, provider, refund(amount))
    open_view(page, desk, "approvals")
    expect(cards(page)).to_have_count(3)
    places = "cards => cards.map(card => card.offsetTop)"
    before = cards(page).evaluate_all(places)
    button(cards(page).nth(1), "Refuse").click()
    button(page, "Yes, refuse").click()
    expect(cards(page).nth(1)).to_contain_text("Refused by local")
    decide(desk, waiting(desk)[-1])
    pay(chat, provider, refund(600))
    expect(cards(page).locator(".badge")).to_have_text(["Approved", "Refused", "Waiting", "Waiting"])
    assert cards(page).evaluate_all(places)[:3] == before
    assert [one["arguments"]["amount"] for one in waiting(desk)] == [600, 500]


def test_who_comes_second_is_told_so(page, desk, chat, provider):
    pay(chat, provider, refund(900))
    (approval,) = waiting(desk)
    open_view(page, desk, "approvals", id=approval["id"])
    button(page, "Approve").click()
    decide(desk, approval, "refuse")
    button(page, "Yes, approve").click()
    expect(page.get_by_role("alert")).to_contain_text("refused by local")
    expect(page.locator(".approvals .badge")).to_have_text("Refused")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_digit_and_character_is_shown_as_text_and_fits_a_phone(page, desk, chat, provider, scheme):
    reason = "<img src=x>\\u202e12" + "w" * 200
    provider.play(Says(Call("refund", f'{{"order_id": "7", "amount": 900.10000000000000001, "reason": "{reason}"}}')))
    chat.ask(*TOOLS, extra_headers=as_caller("ann", teams=[{"id": 12345678901234567890}]))
    page.emulate_media(color_scheme=scheme)
    open_view(page, desk, "approvals")
    shown = ["“7”", "900.10000000000000001", f"“<img src=x>⟨U+202E⟩12{'w' * 200}”", "“ann”", "12345678901234567890"]
    expect(page.locator(".values dd")).to_have_text(shown)
    expect(page.locator(".values dt").last).to_have_text("teams[0].id")
    assert min(button(page, name).bounding_box()["height"] for name in ("Approve", "Refuse")) >= 44
    for step in ("Approve", "Cancel"):
        assert page.evaluate(OUT_OF_SIGHT) == []
        assert [
            found["id"]
            for found in Axe().run(page).response["violations"]
            if found["impact"] in ("serious", "critical")
        ] == []
        button(page, step).click()


def test_an_entry_of_a_limit_is_released(page, desk, chat, provider):
    for amount in (100, 20.5):
        pay(chat, provider, refund(amount))
    open_view(page, desk, "limits")
    expect(page.locator("tbody td")).to_have_text(["ann", "120.5", "4879.5", "2"])
    link(page, "2").click()
    button(page, "Release").last.click()
    button(page, "Yes, release").click()
    expect(page.locator("tbody tr").last).to_contain_text("Released by local")
    assert (page.evaluate(OUT_OF_SIGHT), used(desk)) == ([], {("daily", "ann"): 20.5})
