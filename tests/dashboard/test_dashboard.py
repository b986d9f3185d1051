"""The dashboard, in a real browser."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.script import Says, call
from tests.support.server import COMMAND, environment, free_port, needs
from tests.support.tools import GOOD, SLOPPY, chat_request, tool

SCRIPT = "<script>window.ran = true</script><img src=x onerror='window.ran = true'>"
VIEWS = ("Overview", "Calls", "Suggestions", "Registry", "Try a call")

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs(found, "Chromium on PATH"))


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the content policy, or a request to another host."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: "Policy" in message.text and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
    yield page
    page.close()
    assert not problems


@pytest.fixture
def demo():
    port = free_port()
    command = [*COMMAND, "demo", "--ui", "--port", str(port)]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert any("/ui" in line for line in process.stdout)
            yield f"http://127.0.0.1:{port}/ui"
        finally:
            process.terminate()


def visit(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.get_by_role("navigation").locator("[aria-current]")).to_have_text(view)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    return page.locator("main")


def test_from_a_glance_to_a_fix_and_back(page, demo):
    page.goto(demo)
    expect(page.locator("section", has_text="Fields, worst first").locator("tbody tr").first).to_contain_text(
        "priority"
    )
    expect(page.locator("section", has_text="Models")).to_contain_text("large-model")

    visit(page, "Suggestions").locator("section", has_text="中").get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="See its history").click()
    expect(page.locator(".version", has_text="current")).to_contain_text("v2")
    expect(page.locator("section", has_text="Lint")).to_contain_text("open-object")

    page.locator("main").get_by_role("link", name="Try a call").click()
    page.get_by_label("Arguments").fill('{"title": "Slow", "priority": "中"}')
    page.get_by_role("button", name="Check").click()
    expect(page.locator("ins")).to_have_text("medium")

    page.go_back()
    page.get_by_role("button", name="Roll back to this").click()
    expect(page.locator(".version", has_text="current")).to_contain_text("v3")

    expect(visit(page, "Calls").locator("details")).to_have_count(25)
    page.get_by_role("button", name="Show older calls").click()
    expect(page.locator("details")).to_have_count(50)
    page.get_by_label("Outcome").select_option("exhausted")
    expect(page.locator(".badge:not(.exhausted)")).to_have_count(0)


def test_a_call_shows_its_repair_as_a_diff(page, app, provider):
    app.configure(journal="values")
    provider.play(Says(SLOPPY))
    app.post("chat/completions", json=chat_request())
    app.journal(1)
    page.goto(f"{app.server.url}/ui#calls?app={app.name}")
    page.locator("summary").click()
    expect(page.locator("pre")).to_have_text([SLOPPY.arguments, GOOD.arguments])
    expect(page.locator("del")).to_have_text(['"', '"'])


def test_what_a_model_wrote_is_shown_as_text(page, app, provider):
    app.configure(journal="values", max_retries=0)
    app.register(tool("f", **{SCRIPT: "integer"}) | {"description": SCRIPT})
    provider.play(Says(call(SCRIPT, **{SCRIPT: SCRIPT})))
    app.post("chat/completions", json=chat_request(tool(SCRIPT, **{SCRIPT: "integer"}), model=SCRIPT))
    app.journal(1)
    response = page.goto(f"{app.server.url}/ui#overview?app={app.name}")
    assert "default-src 'none'; script-src 'self'" in response.headers["content-security-policy"]
    for view in ("Overview", "Registry", "Calls"):
        expect(visit(page, view)).to_contain_text(SCRIPT)
        assert page.locator("main script, main img").count() == 0
    page.locator("summary").click()
    expect(page.locator("pre")).to_contain_text(SCRIPT)
    assert page.evaluate("window.ran") is None


def test_it_asks_for_the_token_and_then_says_what_to_do_first(page, start):
    page.goto(start("--admin-token", "sésame").url + "/ui")
    for token, answer in [("wrong", "not accepted"), ("sésame", "No calls yet")]:
        page.get_by_label("Admin token").fill(token)
        page.get_by_role("button", name="Open").click()
        expect(page.locator("main")).to_contain_text(answer)
    hints = ("base_url", "newest first", "--journal values", "toolmend tools put", "no tool is registered")
    for view, hint in zip(VIEWS, hints, strict=True):
        expect(visit(page, view)).to_contain_text(hint)
    page.get_by_label("Tool", exact=True).fill("f")
    page.get_by_label("Arguments").fill('{"n": "3"}')
    page.get_by_label("Its definition").fill("parameters: {properties: {n: {type: integer}}}")
    page.get_by_role("button", name="Check").click()
    expect(page.locator("main")).to_contain_text("quoted-number")
