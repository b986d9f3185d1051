"""Nothing that was typed is lost unasked."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import button, hold, open_view, settled, until

TEXT = "# Ask Ann.\nname: t\nx-owner: billing\nparameters:\n  properties: {n: {type: integer}}\n"
EDITED = TEXT.replace("Ann", "Bo")


@pytest.fixture
def editor(page, app):
    app.admin("PUT", "tools/t", content=TEXT).raise_for_status()
    page.on("dialog", lambda dialog: dialog.accept())
    open_view(page, app, "registry", tool="t", edit="yaml")
    box = page.get_by_label("Definition", exact=True)
    expect(box).to_have_value(TEXT)
    box.fill(EDITED)
    return box


def stored(app):
    return app.admin("GET", "tools/t/text").json()["text"]


def test_an_edit_of_a_comment_is_saved(page, app, editor):
    expect(page.locator(".line-diff ins")).to_have_text("# Ask Bo.")
    button(page, "Save").click()
    expect(page.locator(".notice")).to_contain_text("Saved t as version 2")
    assert stored(app) == EDITED


def test_a_draft_outlasts_a_reload_and_another_site(page, app, editor):
    page.reload()
    expect(editor).to_have_value(EDITED)
    page.goto(f"{app.server.url}/healthz")
    page.go_back()
    expect(editor).to_have_value(EDITED)


def test_discarding_asks_first(page, editor):
    for answer, left in (("Keep it", EDITED), ("Discard", TEXT)):
        button(page, "Discard changes").click()
        button(page.get_by_role("dialog"), answer).click()
        expect(editor).to_have_value(left)


def test_a_tried_definition_asks_before_it_replaces_a_draft(page, app, editor):
    for answer, left in (("Keep it", EDITED), ("Replace", "name: t\n")):
        open_view(page, app, "try", tool="t")
        if answer == "Keep it":
            page.get_by_text("Another definition").click()
        page.get_by_label("Its definition").fill("name: t\n")
        button(page, "Save this definition…").click()
        button(page.get_by_role("dialog"), answer).click()
        open_view(page, app, "registry", tool="t", edit="yaml")
        expect(editor).to_have_value(left)


def test_what_is_typed_during_a_slow_save_stays(page, app, editor):
    held = hold(page, "**/admin/tools/t?*exact*")
    button(page, "Save").click()
    until(page, lambda: held)
    editor.fill(later := EDITED + "# And this.\n")
    held[0].continue_()
    expect(page.locator(".notice")).to_contain_text("version 2")
    expect(settled(page)).not_to_contain_text("while you were editing")
    expect(editor).to_have_value(later)
    page.unroute_all()
    button(page, "Save").click()
    expect(page.locator(".notice")).to_contain_text("version 3")
    assert stored(app) == later


def test_a_stale_tab_restores_nothing(page, app):
    app.admin("PUT", "tools/t", content=TEXT).raise_for_status()
    app.admin("DELETE", "tools/t").raise_for_status()
    button(open_view(page, app, "registry", tool="t"), "Restore version 1").click()
    app.admin("PUT", "tools/t", content=EDITED).raise_for_status()
    button(page.get_by_role("dialog"), "Restore").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was written")
    assert stored(app) == EDITED


def test_the_editor_names_a_misspelt_keyword_and_a_rename(page, editor):
    editor.fill(TEXT.replace("integer", "integer, maximun: 5"))
    expect(page.locator("main")).to_contain_text("Is maximum meant?")
    editor.fill(TEXT.replace("name: t", "name: u"))
    expect(page.get_by_role("alert")).to_contain_text("To rename it")
