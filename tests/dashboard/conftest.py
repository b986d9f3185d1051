import os
import re
import shutil
import sys
from contextlib import contextmanager
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.server import COMMAND, environment, free_port, launch, needs

expect.set_options(timeout=30_000)

# With these, each test's window starts further renderers, which cost over half as much as loading the page.
UNUSED_FEATURES = ("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess")


@pytest.fixture(scope="package")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        start = partial(playwright.chromium.launch, executable_path=needs(found, "Chromium on PATH"))
        # Only the last such flag counts, so ours has to repeat Playwright's list.
        with start() as plain:
            command_line = plain.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
        disabled = re.findall(r"--disable-features=(\S+)", command_line)[-1:]
        yield start(args=["--disable-gpu", "--disable-features=" + ",".join([*disabled, *UNUSED_FEATURES])])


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


@contextmanager
def running_demo():
    port = free_port()
    command = [*COMMAND, "demo", "--ui", "--port", str(port)]
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        process = launch(command, environment(), stdout=pipe, stderr=sys.__stderr__)
    with open(reading, encoding="utf-8") as printed:
        try:
            assert any("/ui" in line for line in printed)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait(40)


@pytest.fixture(scope="session")
def demo():
    """Shared, so only for tests that change nothing."""
    with running_demo() as url:
        yield url


@pytest.fixture
def own_demo():
    with running_demo() as url:
        yield url
