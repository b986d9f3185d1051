"""Steps that many browser tests take."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.support.tools import chat_request

PHONE = {"width": 390, "height": 844}
# The text of whatever sticks out of the screen, is cut off, or has to be scrolled sideways.
OUT_OF_SIGHT = """() => [...document.querySelectorAll("body *:not(textarea, input, select, .unseen, .findings)")]
    .filter(e => e.getBoundingClientRect().right > innerWidth || (e.clientWidth && e.scrollWidth > e.clientWidth + 1))
    .map(e => e.tagName + " " + e.textContent.slice(0, 40))"""


def settled(page):
    main = page.locator("main")
    expect(main).to_have_attribute("aria-busy", "false")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return main


def open_view(page, app, view, **params):
    page.goto(f"{app.server.url}/ui#{view}?{urlencode({'app': app.name, **params})}")
    return settled(page)


def visit(page, view):
    views = page.get_by_role("navigation", name="Views")
    views.get_by_role("link", name=view).click()
    expect(views.locator("[aria-current]")).to_have_text(view)
    return settled(page)


def card(page, title):
    return page.locator("section.card", has=page.get_by_role("heading", name=title))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def said(within, term):
    """What stands beside a term, such as "App got"."""
    return within.locator(f"dt:text-is('{term}') + dd")


def rows(page):
    return page.locator(".calls > details")


def ask(app, provider, *replies, tools=(), **fields):
    provider.play(*replies)
    return app.post("chat/completions", json=chat_request(*tools, **fields))


def hold(page, pattern):
    """Leaves matching requests unanswered, as a hung server would. Each can be let through later."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    return held


def until(page, condition):
    """Routes are handled only while Playwright waits."""
    for _ in range(1500):
        if condition():
            return
        page.wait_for_timeout(20)
    raise AssertionError("the condition never came true")
